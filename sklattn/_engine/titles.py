"""Connect a title network to sources and titles: in training, and as a step function."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from sklattn._engine.batches import batch_width, fill, inference_batches
from sklattn._engine.inference import Runner
from sklattn._engine.search import END, Hypothesis, Rules, Step
from sklattn._text.copying import STEM, last_links, links
from sklattn._text.corpus import UNKNOWN, Corpus
from sklattn._text.features import Encoded, word_hashes

_HYPOTHESES_PER_BATCH = 256

#: Searches the given rows of X with a step function and rules.
Search = Callable[[Step, np.ndarray, Rules], list[list[Hypothesis]]]


class Pairs:
    """Sources with their titles, or with the starts of titles, in one set of codes."""

    def __init__(self, text: Encoded, titles: Corpus) -> None:
        self.text, self.titles, self.spec = text, titles, text.spec
        self.points = text.spec.attention == "pointer"
        self.stems = word_hashes(titles.words, STEM).astype(np.uint32)
        self.n_title_words = titles.lengths * ~titles.empty
        #: A title that fills every step has no step left for its end.
        self.n_steps = np.minimum(self.n_title_words + 1, self.spec.max_output_length)

    def title_codes(self, rows: np.ndarray, steps: int) -> np.ndarray:
        """Return the titles of `rows`, with `END` after each."""
        codes = self.titles.padded(rows, steps)
        return np.where(codes == UNKNOWN, END, codes)

    def inputs(self, rows: np.ndarray, width: int) -> dict[str, np.ndarray]:
        """Return the inputs with which the network judges whole titles in one pass."""
        title = self.title_codes(rows, batch_width(self.n_steps[rows], self.spec.max_output_length))
        previous = np.pad(title, ((0, 0), (1, 0)))[:, :-1]
        inputs = self.text.inputs(rows, width) | self.text.lookup(previous, "title_")
        targets = self.text.ids[title]
        targets[targets >= self.spec.n_outputs] = UNKNOWN
        if self.points:
            source = self.text.corpus.padded(rows, width)
            found = (title[:, :, None] == source[:, None]) & (title[:, :, None] != END)
            targets[(targets == UNKNOWN) & found.any(axis=2)] = -1
            inputs |= {"links": links(source, previous, self.stems), "sources": found[..., None]}
        return inputs | {"targets": targets}

    def target_counts(self) -> np.ndarray:
        """Return how often the titles hold each of the network's outputs."""
        ids = self.text.ids[self.titles.codes]
        ids[ids >= self.spec.n_outputs] = UNKNOWN
        counts = np.bincount(ids, minlength=self.spec.n_outputs)
        counts[END] = len(self.titles)
        return counts

    def real_steps(self, rows: np.ndarray, steps: int) -> np.ndarray:
        """Return which of `steps` steps belong to each title."""
        return np.arange(steps) < self.n_steps[rows, None]

    def search(
        self, runner: Runner, n_writable: int, beams: int, rules: Rules, search: Search
    ) -> Iterator[tuple[int, list[tuple[float, list[str]]]]]:
        """Yield each row with its scored titles, which start with the row's given words.

        The first `n_writable` codes must be the ids of the network's output.
        """
        lengths, words = self.text.corpus.lengths, self.titles.words
        max_rows = max(8, _HYPOTHESES_PER_BATCH // beams)
        for filled, n_real, width in inference_batches(lengths, self.spec.max_length, max_rows):
            stepper, rows = (
                _Stepper(self, runner, filled, width, n_writable, beams),
                filled[:n_real],
            )
            found = search(stepper, rows, replace(rules, forced=stepper.forced))
            for row, codes, hypotheses in zip(rows, stepper.codes, found, strict=False):
                yield row, [(score, [words[c] for c in codes[t]]) for score, t in hypotheses]


class _Stepper:
    """The step function of one batch. It caches the source's memory and the decoder's state.

    A row's tokens are the words that the network can write, then one token per
    word of the source and of the forced start. A word that stands twice among
    those uses its first token, so that its probabilities add up.
    """

    def __init__(
        self,
        pairs: Pairs,
        runner: Runner,
        rows: np.ndarray,
        width: int,
        n_writable: int,
        beams: int,
    ) -> None:
        self.pairs, self.n_writable, self.step = pairs, n_writable, runner.function("step")
        self.memory, state = runner.function("begin")(pairs.text.inputs(rows, width))
        self.running = np.arange(len(rows))  # the rows that `memory` holds
        self.state = [np.repeat(part, beams, axis=0) for part in map(np.asarray, state)]
        self.source = pairs.text.corpus.padded(rows, width)
        start = pairs.title_codes(rows, int(pairs.n_title_words[rows].max()))
        own = np.concatenate([self.source, start], axis=1)
        self.codes = np.concatenate([np.tile(np.arange(n_writable), (len(rows), 1)), own], axis=1)
        tokens = own.copy()
        for row_tokens, row_codes in zip(tokens, own, strict=True):
            _, first, inverse = np.unique(row_codes, return_index=True, return_inverse=True)
            np.copyto(row_tokens, n_writable + first[inverse], where=row_codes >= n_writable)
        self.copy_tokens, self.forced = tokens[:, :width], tokens[:, width:]

    def __call__(self, rows: np.ndarray, prefixes: np.ndarray, parents: np.ndarray) -> np.ndarray:
        n_rows, beams = parents.shape
        titles = self.codes[rows[:, None, None], prefixes]
        if not titles.shape[2]:
            titles = np.zeros((n_rows, beams, 1), dtype=int)
        inputs = self.pairs.text.lookup(titles[..., -1], "title_")
        if self.pairs.points:
            inputs["links"] = last_links(self.source[rows], titles, self.pairs.stems)
        emitted = self._advance(rows, inputs, parents)

        p = np.zeros((n_rows, beams, self.codes.shape[1]), dtype=np.float32)
        p[..., : self.n_writable] = emitted["words"][..., : self.n_writable]
        p[..., END] += 1e-30  # every title must be able to end
        if self.pairs.points:
            starts = np.arange(0, p.size, p.shape[2]).reshape(n_rows, beams, 1)
            places = starts + self.copy_tokens[rows, None]
            np.add.at(p.reshape(-1), places.ravel(), emitted["copies"].ravel())
        p[..., UNKNOWN] = 0
        with np.errstate(divide="ignore"):
            return np.log(p, out=p)

    def _advance(
        self, rows: np.ndarray, inputs: dict[str, np.ndarray], parents: np.ndarray
    ) -> dict[str, np.ndarray]:
        """Run the network one step for `rows`, and keep their new state."""
        from sklattn._backend import as_tensors

        needed = fill(rows)
        if len(needed) < len(self.running):  # copying the memory costs as much as a step
            kept = self._places(needed)
            self.memory = as_tensors({name: np.asarray(v)[kept] for name, v in self.memory.items()})
            self.running = needed
        # A row that is done idles on another row's inputs until then.
        places, filled = self._places(rows), np.zeros_like(self.running)
        filled[places] = np.arange(len(rows))
        first = rows[:, None] * parents.shape[1]
        emitted, state = self.step(
            self.memory,
            {name: part[filled] for name, part in inputs.items()},
            [part[(first + parents)[filled].ravel()] for part in self.state],
        )
        beams = np.arange(parents.shape[1])
        for old, new in zip(self.state, state, strict=True):
            old[first + beams] = np.asarray(new)[places[:, None] * len(beams) + beams]
        return {name: np.asarray(part)[places] for name, part in emitted.items()}

    def _places(self, rows: np.ndarray) -> np.ndarray:
        """Return where the memory holds each of `rows`."""
        return (rows[:, None] == self.running).argmax(axis=1)
