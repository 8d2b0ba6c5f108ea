"""A title network as the step function of a search."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from sklattn._generation.pairs import Pairs
from sklattn._nn.copying import last_links
from sklattn._nn.cost import refuse_past_limit, values_to_search
from sklattn._nn.engine import Engine
from sklattn._nn.spec import N_LINKS
from sklattn._text.corpus import END, Corpus

#: More spread NumPy's overhead further, but spill from the processor's cache.
_HYPOTHESES_PER_BATCH = 256


def step_functions(
    pairs: Pairs, spare: Corpus, engine: Engine, n_writable: int, beams: int, rows: np.ndarray
) -> "Iterator[tuple[np.ndarray, StepFunction]]":
    """Yield each batch of `rows`, with its step function for searches of up to `beams` beams.

    The first `n_writable` codes of `pairs` must be the ids of the network's output.
    """
    lengths = pairs.text.corpus.lengths[rows]
    cost = partial(values_to_search, pairs.text.spec, beams=beams)
    refuse_past_limit(cost(int(lengths.max())), "beam_size, n_best or max_length")
    for some, width in engine.batches(lengths, max(1, _HYPOTHESES_PER_BATCH // beams), cost):
        filled = engine.fill(rows[some])
        yield rows[some], StepFunction(pairs, spare, engine, filled, width, n_writable)


class StepFunction:
    """The step function of one batch. It caches the source's memory and the decoder's state.

    A row's tokens are the words that the network can write, then one token per word of the
    source, of the forced start and of the row's `spare` words. A word that stands twice among
    those uses its first token, so that its probabilities add up. Empty prefixes start a new search.
    """

    def __init__(
        self,
        pairs: Pairs,
        spare: Corpus,
        engine: Engine,
        rows: np.ndarray,
        width: int,
        n_writable: int,
    ) -> None:
        self.pairs, self.n_writable, self.engine = pairs, n_writable, engine
        self._begun = engine.function("begin")(pairs.text.inputs(rows, width))
        self.source = pairs.text.corpus.padded(rows, width)
        start = pairs.title_codes(rows, int(pairs.n_title_words[rows].max()))
        own = np.hstack([self.source, start, spare.padded(rows, int(spare.lengths[rows].max()))])
        self.codes = np.concatenate([np.tile(np.arange(n_writable), (len(rows), 1)), own], axis=1)
        tokens = own.copy()
        for row_tokens, row_codes in zip(tokens, own, strict=True):
            _, first, inverse = np.unique(row_codes, return_index=True, return_inverse=True)
            np.copyto(row_tokens, n_writable + first[inverse], where=row_codes >= n_writable)
        self.copy_tokens, self.forced = tokens[:, :width], tokens[:, width : width + start.shape[1]]
        self.controls = pairs.controls and pairs.controls[rows]
        if self.controls:
            self._source_marks = self.controls.source_marks(self.source)

    def _restart(self) -> None:
        (self.memory, state), (n_rows, width) = self._begun, self.source.shape
        self.running = self.last = np.arange(n_rows)  # the rows that `memory` and `state` hold
        self.state = [np.asarray(part)[:, None] for part in state]
        self.links = np.zeros((n_rows, 1, width if self.pairs.points else 0, N_LINKS), dtype=bool)

    def __call__(self, rows: np.ndarray, prefixes: np.ndarray, parents: np.ndarray) -> np.ndarray:
        n_rows, beams = parents.shape
        titles = self.codes[rows[:, None, None], prefixes]
        if not titles.shape[2]:
            self._restart()
            titles = np.zeros((n_rows, beams, 1), dtype=int)
        origins, self.last = (np.searchsorted(self.last, rows)[:, None], parents), rows
        inputs = self.pairs.text.lookup(titles[..., -1], "title_")
        if self.pairs.points:
            earlier = self.links[origins]
            self.links = last_links(self.source[rows], titles, self.pairs.stems, earlier)
            inputs["links"] = self.links
        if self.controls:
            told, length = self.controls[rows], np.array(prefixes.shape[2])
            own, due = self.pairs.control_inputs(told, self.source[rows], titles, length)
            inputs |= own | {"source_marks": self._source_marks[rows]}
        emitted = self._advance(rows, inputs, [part[origins] for part in self.state])

        p = np.empty((n_rows, beams, self.codes.shape[1]), dtype=np.float32)
        p[..., self.n_writable :] = 0
        p[..., : self.n_writable] = emitted["words"][..., : self.n_writable]
        p[..., END] += 1e-30  # every title must be able to end
        if self.pairs.points:
            starts = np.arange(0, p.size, p.shape[2]).reshape(n_rows, beams, 1)
            indices = starts + self.copy_tokens[rows, None]
            np.add.at(p.reshape(-1), indices.ravel(), emitted["copies"].ravel())
        if self.controls:
            at, beam = np.nonzero(due)
            tokens = (self.codes[rows[at]] == due[at, beam, None]).argmax(axis=1)
            p[at, beam, tokens] += emitted["due"][at, beam, 0]
        return p

    def _advance(
        self, rows: np.ndarray, inputs: dict[str, np.ndarray], state: Sequence[np.ndarray]
    ) -> dict[str, np.ndarray]:
        """Run the network one step for `rows`, and keep their new state."""
        needed = self.engine.fill(rows)
        if len(needed) < len(self.running):
            kept = (needed[:, None] == self.running).argmax(axis=1)
            memory = {name: np.asarray(part)[kept] for name, part in self.memory.items()}
            self.memory, self.running = self.engine.as_tensors(memory), needed
        indices: slice | np.ndarray = slice(None)
        filled = indices
        if not np.array_equal(rows, self.running):
            # Where the engine needs more rows than are left, those idle on another row's inputs.
            indices, filled = (rows[:, None] == self.running).argmax(axis=1), 0 * self.running
            filled[indices] = np.arange(len(rows))
        inputs = {name: part[filled] for name, part in inputs.items()}
        before = [part[filled].reshape(-1, *part.shape[2:]) for part in state]
        emitted, after = self.engine.function("step")(self.memory, inputs, before)
        shapes = ((-1, *part.shape[1:]) for part in state)
        self.state = [own[indices] for own in map(np.reshape, map(np.asarray, after), shapes)]
        return {name: np.asarray(part)[indices] for name, part in emitted.items()}
