"""No targets in; a distribution over words out."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
from scipy import special

from sklattn._limits import MAX_VALUES
from sklattn._model.fitted import Fitted, tokenize
from sklattn._model.tasks.base import Task
from sklattn._nn.inputs import Encoded
from sklattn._text.corpus import UNKNOWN, Corpus


@dataclass(frozen=True)
class Autoencoding(Task):
    """The text is its own target, or a teacher's vector is."""

    kind: ClassVar[str] = "autoencoding"
    #: Undo the standardising of a teacher's vectors, unless those had unit length.
    centre: np.ndarray | None = None
    spread: float = 1.0

    @classmethod
    def from_teacher(cls, vectors: np.ndarray) -> tuple[Self, np.ndarray]:
        """Return the task whose answers are like `vectors`, and the targets."""
        lengths = np.linalg.norm(vectors, axis=1)
        if np.allclose(lengths[lengths > 0], 1, atol=1e-3):
            return cls(), vectors.astype(np.float32)
        centre = vectors.mean(axis=0)
        spread = float(np.sqrt(vectors.var(axis=0).sum())) or 1.0
        task = cls(centre.astype(np.float32), spread)
        return task, ((vectors - centre) / spread).astype(np.float32)

    def vectors(self, codes: np.ndarray) -> np.ndarray:
        """Return what ``transform`` gives for the network's `codes`."""
        return codes if self.centre is None else codes * np.float32(self.spread) + self.centre


def word_probabilities(model: Fitted[Autoencoding], text: Encoded) -> np.ndarray:
    """Return each row's distribution over the vocabulary."""
    n_rows, n_words = len(text.corpus), len(model.tokenizer.vocabulary_)
    if n_rows * n_words > MAX_VALUES:
        raise ValueError(
            f"{n_rows:,} rows by {n_words:,} words is past the limit of "
            f"{MAX_VALUES:,} values. Predict in chunks, or use transform."
        )
    result = np.empty((n_rows, n_words), dtype=np.float32)
    for rows, logits in model.engine(text).run("logits", text.inputs, text.corpus.lengths):
        result[rows] = special.softmax(logits[:, :n_words], axis=1)
    return result


def hidden_word_score(model: Fitted[Autoencoding], text: Encoded) -> float:
    """Return the mean log-probability of every second word, given the others."""
    corpus, n_words = text.corpus, len(model.tokenizer.vocabulary_)
    half, total, count = model.encode(_shown_words(corpus, model.spec.max_length)), 0.0, 0
    for rows, logits in model.engine(half).run("logits", half.inputs, half.corpus.lengths):
        ids = text.ids[corpus.padded(rows, corpus.lengths[rows].max())][:, 1::2]
        log_p = np.take_along_axis(special.log_softmax(logits[:, :n_words], axis=1), ids, 1)
        total += float(log_p[ids > UNKNOWN].sum())
        count += int((ids > UNKNOWN).sum())
    return total / count if count else -float(np.log(n_words))


def _shown_words(corpus: Corpus, max_length: int) -> Corpus:
    if (source := corpus.source) is None:
        rows = np.split(corpus.codes, corpus.offsets[1:-1])
        return Corpus.build([corpus.words[code] for code in codes[::2]] for codes in rows)
    words = (source.locate(row, max_length)[::2] for row in range(len(source)))
    cells = np.array([[" ".join(word[3] for word in row)] for row in words], dtype=object)
    return tokenize(replace(source, cells=cells), max_length, with_source=True)
