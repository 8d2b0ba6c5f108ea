"""Pairs of a source and its title, as a network's inputs."""

import numpy as np

from sklattn._data.batches import batch_width
from sklattn._generation.controls import Controls
from sklattn._nn.block import Inputs
from sklattn._nn.copying import STEM, links
from sklattn._nn.inputs import Encoded
from sklattn._text.corpus import END, UNKNOWN, Corpus
from sklattn._text.hashes import word_hashes


class Pairs:
    """Sources with their titles, or with the starts of titles, in one set of codes."""

    def __init__(
        self, text: Encoded, titles: Corpus, controls: Controls | None, few_shapes: bool
    ) -> None:
        self.text, self.titles, self.head = text, titles, text.spec.head
        self.controls = controls
        self.points = text.spec.body.points
        self.few_shapes = few_shapes
        self.stems = word_hashes(titles.words, STEM).astype(np.uint32)
        self.n_title_words = np.where(titles.empty, 0, titles.lengths)
        #: A title that fills every step of a feature-wise decoder has none left for its end.
        self.n_steps = np.minimum(self.n_title_words + 1, text.spec.max_title_steps)

    def title_codes(self, rows: np.ndarray, steps: int) -> np.ndarray:
        """Return the titles of `rows`, with `END` after each."""
        codes = self.titles.padded(rows, steps)
        return np.where(codes == UNKNOWN, END, codes)

    def inputs(self, rows: np.ndarray, width: int, controls: Controls | None = None) -> Inputs:
        """Return the inputs with which the network scores whole titles in one pass.

        Any `controls` are those of `rows`, and replace the pairs' own.
        """
        steps = batch_width(self.n_steps[rows], self.text.spec.max_title_steps, self.few_shapes)
        titles = self.title_codes(rows, steps)
        previous = np.pad(titles, ((0, 0), (1, 0)))[:, :-1]
        inputs = self.text.inputs(rows, width) | self.text.lookup(previous, "title_")
        inputs["targets"], found = self.targets(rows, width, steps)
        if self.points:
            source = self.text.corpus.padded(rows, width)
            inputs |= {"links": links(source, previous, self.stems), "sources": found[..., None]}
        if self.controls:
            prefixes = np.broadcast_to(titles[:, None], (len(rows), steps, steps))
            controls = controls or self.controls[rows]
            own, due = self.control_inputs(controls, source, prefixes, np.arange(steps)[None])
            inputs["source_marks"] = controls.source_marks(source)
            inputs |= own | {"is_due": (due == titles).astype(np.float32)}
        return inputs

    def control_inputs(
        self, controls: Controls, source: np.ndarray, titles: np.ndarray, lengths: np.ndarray
    ) -> tuple[Inputs, np.ndarray]:
        """Return what `Controls.progress` gives, with its first result among the inputs."""
        lengths = np.broadcast_to(lengths, titles.shape[:2])
        features, due = controls.progress(source, titles, lengths)
        return {"controls": features} | self.text.lookup(due, "due_"), due

    def targets(self, rows: np.ndarray, width: int, steps: int) -> tuple[np.ndarray, np.ndarray]:
        """Return each title word's output, or -1 if it must be copied, and where it can be from."""
        title, source = self.title_codes(rows, steps), self.text.corpus.padded(rows, width)
        targets = self.text.ids[title]
        targets[targets >= self.head.n_outputs] = UNKNOWN
        found = (title[:, :, None] == source[:, None]) & (title[:, :, None] != END)
        if self.points:
            targets[(targets == UNKNOWN) & found.any(axis=2)] = -1
        return targets, found

    def target_counts(self) -> np.ndarray:
        """Return how often the titles hold each of the network's outputs."""
        ids = self.text.ids[self.titles.codes]
        ids[ids >= self.head.n_outputs] = UNKNOWN
        counts = np.bincount(ids, minlength=self.head.n_outputs)
        counts[END] = len(self.titles)
        return counts

    def step_mask(self, rows: np.ndarray, steps: int) -> np.ndarray:
        """Return which of `steps` steps belong to each title."""
        return np.arange(steps) < self.n_steps[rows, None]


def hide_copies(inputs: Inputs, share: float, random: np.random.Generator) -> None:
    """In that `share` of a batch's rows, make unknown a token that both sides hold, in place.

    A small alphabet has no rare tokens, from which a pointer would learn to copy unseen ones.
    """
    found = inputs["sources"][..., 0]
    for row in np.flatnonzero((random.random(len(found)) < share) & found.any(axis=(1, 2))):
        places = found[row, random.choice(np.flatnonzero(found[row].any(axis=1)))]
        steps = found[row, :, places.argmax()]
        inputs["targets"][row, steps] = -1
        unknown = UNKNOWN * (np.arange(inputs["words"].shape[2]) == 0)
        inputs["words"][row, places] = inputs["title_words"][row, 1:][steps[:-1]] = unknown
