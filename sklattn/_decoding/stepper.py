"""A title network as the step function of a search."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from sklattn import _memory
from sklattn._data.pairs import Pairs
from sklattn._decoding.search import Hypothesis, Rules, Step
from sklattn._runtime.engine import Engine
from sklattn._spec import N_LINKS
from sklattn._text.copying import last_links
from sklattn._text.corpus import END, UNKNOWN

_HYPOTHESES_PER_BATCH = 256

#: Searches the given rows of X with a step function and rules.
Search = Callable[[Step, np.ndarray, Rules], list[list[Hypothesis]]]
#: A score and the words.
Title = tuple[float, list[str]]


def find_titles(
    pairs: Pairs, engine: Engine, n_writable: int, beams: int, rules: Rules, search: Search
) -> Iterator[tuple[int, list[Title]]]:
    """Yield each row with its scored titles, which start with the row's given words.

    The first `n_writable` codes of `pairs` must be the ids of the network's output.
    """
    text, words = pairs.text, pairs.titles.words
    max_rows = max(1, _HYPOTHESES_PER_BATCH // beams)
    cost = partial(_memory.values_to_search, text.spec, beams=beams)
    _memory.refuse_past_limit(
        cost(int(text.corpus.lengths.max())), "beam_size, n_best or max_length"
    )
    for rows, width in engine.batches(text.corpus.lengths, max_rows, cost):
        stepper = _Stepper(pairs, engine, engine.fill(rows), width, n_writable, beams)
        found = search(
            stepper, rows, replace(rules, forced=stepper.forced, sources=stepper.copy_tokens)
        )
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
        engine: Engine,
        rows: np.ndarray,
        width: int,
        n_writable: int,
        beams: int,
    ) -> None:
        self.pairs, self.n_writable, self.engine = pairs, n_writable, engine
        self.memory, state = engine.function("begin")(pairs.text.inputs(rows, width))
        self.running = np.arange(len(rows))  # the rows that `memory` holds
        self.state = [np.repeat(part, beams, axis=0) for part in map(np.asarray, state)]
        self.source = pairs.text.corpus.padded(rows, width)
        self.links = np.zeros((len(rows), beams, width * pairs.points, N_LINKS), dtype=bool)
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
            earlier = self.links[rows[:, None], parents]
            inputs["links"] = last_links(self.source[rows], titles, self.pairs.stems, earlier)
            self.links[rows] = inputs["links"]
        emitted = self._advance(rows, inputs, parents)

        p = np.empty((n_rows, beams, self.codes.shape[1]), dtype=np.float32)
        p[..., self.n_writable :] = 0
        p[..., : self.n_writable] = emitted["words"][..., : self.n_writable]
        p[..., END] += 1e-30  # every title must be able to end
        if self.pairs.points:
            starts = np.arange(0, p.size, p.shape[2]).reshape(n_rows, beams, 1)
            places = starts + self.copy_tokens[rows, None]
            np.add.at(p.reshape(-1), places.ravel(), emitted["copies"].ravel())
        p[..., UNKNOWN] = 0
        return p

    def _advance(
        self, rows: np.ndarray, inputs: dict[str, np.ndarray], parents: np.ndarray
    ) -> dict[str, np.ndarray]:
        """Run the network one step for `rows`, and keep their new state."""
        needed = self.engine.fill(rows)
        if len(needed) < len(self.running):
            kept = (needed[:, None] == self.running).argmax(axis=1)
            memory = {name: np.asarray(part)[kept] for name, part in self.memory.items()}
            self.memory, self.running = self.engine.as_tensors(memory), needed
        # Where the engine needs more rows than are left, those idle on another row's inputs.
        places, filled = (rows[:, None] == self.running).argmax(axis=1), np.zeros_like(self.running)
        filled[places] = np.arange(len(rows))
        first, beams = rows[:, None] * parents.shape[1], np.arange(parents.shape[1])
        emitted, state = self.engine.function("step")(
            self.memory,
            {name: part[filled] for name, part in inputs.items()},
            [part[(first + parents)[filled].ravel()] for part in self.state],
        )
        for old, new in zip(self.state, state, strict=True):
            old[first + beams] = np.asarray(new)[places[:, None] * len(beams) + beams]
        wanted = slice(None) if np.array_equal(rows, self.running) else places
        return {name: np.asarray(part)[wanted] for name, part in emitted.items()}
