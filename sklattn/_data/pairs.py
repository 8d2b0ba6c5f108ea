"""Sources with their titles, as a title network's inputs."""

from __future__ import annotations

import numpy as np

from sklattn._data.batches import batch_width
from sklattn._data.encoded import Encoded
from sklattn._text.copying import STEM, links
from sklattn._text.corpus import END, UNKNOWN, Corpus
from sklattn._text.hashes import word_hashes


class Pairs:
    """Sources with their titles, or with the starts of titles, in one set of codes."""

    def __init__(self, text: Encoded, titles: Corpus, few_shapes: bool = False) -> None:
        self.text, self.titles, self.head = text, titles, text.spec.head
        self.points = text.spec.body.points
        self.few_shapes = few_shapes
        self.stems = word_hashes(titles.words, STEM).astype(np.uint32)
        self.n_title_words = titles.lengths * ~titles.empty
        #: A title that fills every step of a feature-wise decoder has none left for its end.
        self.n_steps = np.minimum(self.n_title_words + 1, text.spec.max_title_steps)

    def title_codes(self, rows: np.ndarray, steps: int) -> np.ndarray:
        """Return the titles of `rows`, with `END` after each."""
        codes = self.titles.padded(rows, steps)
        return np.where(codes == UNKNOWN, END, codes)

    def inputs(self, rows: np.ndarray, width: int) -> dict[str, np.ndarray]:
        """Return the inputs with which the network judges whole titles in one pass."""
        steps = batch_width(self.n_steps[rows], self.text.spec.max_title_steps, self.few_shapes)
        title = self.title_codes(rows, steps)
        previous = np.pad(title, ((0, 0), (1, 0)))[:, :-1]
        inputs = self.text.inputs(rows, width) | self.text.lookup(previous, "title_")
        targets = self.text.ids[title]
        targets[targets >= self.head.n_outputs] = UNKNOWN
        if self.points:
            source = self.text.corpus.padded(rows, width)
            found = (title[:, :, None] == source[:, None]) & (title[:, :, None] != END)
            targets[(targets == UNKNOWN) & found.any(axis=2)] = -1
            inputs |= {"links": links(source, previous, self.stems), "sources": found[..., None]}
        return inputs | {"targets": targets}

    def target_counts(self) -> np.ndarray:
        """Return how often the titles hold each of the network's outputs."""
        ids = self.text.ids[self.titles.codes]
        ids[ids >= self.head.n_outputs] = UNKNOWN
        counts = np.bincount(ids, minlength=self.head.n_outputs)
        counts[END] = len(self.titles)
        return counts

    def real_steps(self, rows: np.ndarray, steps: int) -> np.ndarray:
        """Return which of `steps` steps belong to each title."""
        return np.arange(steps) < self.n_steps[rows, None]
