"""What a decoder is told of the title that is wanted: its specificity, and phrases to write.

Only the decoder is told, so one encoding of a source serves any request.
These inputs are part of the saved format.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sklattn._generation.detail import PER_WORD
from sklattn._generation.overlap import begun, find
from sklattn._nn.spec import N_CONTROLS, N_SOURCE_MARKS
from sklattn._text.corpus import PAD

Phrases = Sequence[tuple[int, ...]]

#: About the specificity of a usual title, which brings the inputs near 1.
_USUAL_SPECIFICITY = 7.5


@dataclass(frozen=True)
class Controls:
    """The demands on some rows."""

    #: For each code, how much its word adds to a title's specificity.
    weights: np.ndarray
    #: For each row, the specificity that is wanted, or NaN.
    specificity: np.ndarray
    #: For each row, the phrases that the title must hold, as codes.
    phrases: Sequence[Phrases]

    @classmethod
    def free(cls, weights: np.ndarray, n_rows: int) -> "Controls":
        """Return controls that ask for nothing."""
        return cls(weights, np.full(n_rows, np.nan), [()] * n_rows)

    def __getitem__(self, rows: np.ndarray) -> "Controls":
        return Controls(self.weights, self.specificity[rows], [self.phrases[row] for row in rows])

    def source_marks(self, source: np.ndarray) -> np.ndarray:
        """Describe each word of `source` (rows, steps), along a new last axis.

        The marks are its weight, whether a phrase holds it, and whether the first word of a
        phrase stands one or two places after it.
        """
        marks = np.zeros((*source.shape, N_SOURCE_MARKS), np.float32)
        marks[..., 0] = self.weights[source]
        for row, phrases in enumerate(self.phrases):
            for phrase in phrases:
                marks[row, (source[row, :, None] == phrase).any(axis=1), 1] = 1
                marks[row, :-1, 2][source[row, 1:] == phrase[0]] = 1
                marks[row, :-2, 3][source[row, 2:] == phrase[0]] = 1
        return marks

    def progress(
        self, source: np.ndarray, titles: np.ndarray, lengths: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return how far some unfinished titles have come, and the code that each owes next.

        `titles` is (rows, queries, steps), of which each query has written its `lengths`.
        A title that owes no phrase has `PAD` as that code.
        """
        is_written = np.arange(titles.shape[2]) < lengths[..., None]
        features = np.zeros((*titles.shape[:2], N_CONTROLS), np.float32)
        asked = np.flatnonzero(~np.isnan(self.specificity))
        if len(asked):
            written = np.where(is_written, titles, PAD)[asked]
            wanted = self.specificity[asked, None] / _USUAL_SPECIFICITY
            left = wanted - self._reached(source[asked], written) / _USUAL_SPECIFICITY
            columns = np.broadcast_arrays(1, wanted, left, np.tanh(8 * left))
            features[asked, :, :4] = np.stack(columns, axis=-1)
        due = np.full(titles.shape[:2], PAD)
        for row, phrases in enumerate(self.phrases):
            for query in range(titles.shape[1] if phrases else 0):
                words = titles[row, query, is_written[row, query]].tolist()
                if missing := [phrase for phrase in phrases if find(phrase, words) is None]:
                    done, phrase = max(((begun(p, words), p) for p in missing), key=lambda a: a[0])
                    due[row, query] = phrase[done]
                    features[row, query, 4:] = 1, done > 0, phrase[done] in source[row], 0
                else:
                    features[row, query, -1] = 1
        return features, due

    def _reached(self, source: np.ndarray, titles: np.ndarray) -> np.ndarray:
        """Return the specificity of `titles` (rows, queries, steps)."""
        titles = np.sort(titles, axis=2)
        counts = np.diff(titles, axis=2, prepend=PAD) > 0  # each word once
        in_source = np.zeros((len(source), len(self.weights)), dtype=bool)
        np.put_along_axis(in_source, source, True, axis=1)
        counts &= in_source[np.arange(len(source))[:, None, None], titles]
        n_words = np.sum(titles != PAD, axis=2)
        return np.sum(self.weights[titles] * counts, axis=2) + PER_WORD * n_words
