"""The whole phrases of a source, and what it costs a title to leave them.

A *join* is a token that does not go on with the stretch of the source that the title is copying.
"""

import numpy as np

from sklattn._generation.search.boundaries import INSIDE, boundaries, previous
from sklattn._generation.search.grammar import Grammar

#: A join's probability is multiplied by its own power of the cost, and by this.
_JOIN_FACTOR = 0.5
#: An end's probability is raised to this power, so that a title stops where the network is sure.
_END_POWER = 2
#: A copy below this probability costs too, or titles would run on into sentences.
_UNLIKELY = 0.2
#: No power is taken of less, as that would underflow, which is slow.
_LEAST = 1e-3


class Phrases:
    """For one batch, whose tokens stand for `codes` (rows, tokens), with those `sources`."""

    def __init__(
        self,
        grammar: Grammar,
        codes: np.ndarray,
        sources: np.ndarray,
        gaps: np.ndarray,
        join_cost: float,
    ) -> None:
        self._grammar, self._codes, self._sources, self._cost = grammar, codes, sources, join_cost
        self._own = boundaries(grammar, np.take_along_axis(codes, sources, axis=1), gaps)
        #: What each token is multiplied by as a join.
        self._joins, rows = np.ones(codes.shape, np.float32), np.arange(len(codes))[:, None]
        self._joins[rows, sources] = INSIDE
        np.maximum.at(self._joins, (rows, sources), self._own.enters)
        self._joins *= _JOIN_FACTOR

    def apply(self, p: np.ndarray, rows: np.ndarray, prefixes: np.ndarray, left: int) -> None:
        """Lower `p` (rows, beams, tokens) in place, for titles that may take `left` more tokens."""
        grammar, own, codes = self._grammar, self._own, self._codes[rows]
        leaving, ending = np.ones((2, *p.shape[:2]), np.float32)
        if prefixes.shape[2]:
            at = self._ends_of_stretch(rows, prefixes)
            last = np.take_along_axis(codes, prefixes[..., -1], 1)
            follows, is_copy = previous(at) * own.goes_on[rows, None], at.any(axis=2)
            ending[grammar.leads_on[last] | grammar.dangles[last]] = INSIDE
            leaving[is_copy] = (at * own.leaves[rows, None]).max(axis=2)[is_copy]
            ending[is_copy] = (at * own.ends[rows, None]).max(axis=2)[is_copy]
        else:
            follows = (own.starts * (own.starts > INSIDE))[rows, None].repeat(p.shape[1], axis=1)
        row, beam, step = np.nonzero(follows)
        copied = row, beam, self._sources[rows[row], step]
        copies = p[copied] * follows[row, beam, step]
        copies[own.needs[rows[row], step] > left] *= INSIDE
        if prefixes.shape[2]:
            copies *= np.clip(p[copied] / _UNLIKELY, _LEAST, 1) ** 2
        row, token = np.nonzero(grammar.finishes[codes])
        ends = p[row, :, token] ** _END_POWER * ending[row]
        likely = np.flatnonzero(p > _LEAST)
        costly = p.flat[likely] ** (1 + self._cost)
        p *= _LEAST**self._cost
        p.flat[likely] = costly
        p *= self._joins[rows, None]
        p *= leaving[..., None]
        p[copied], p[row, :, token] = 0, ends
        np.maximum.at(p, copied, copies)

    def _ends_of_stretch(self, rows: np.ndarray, prefixes: np.ndarray) -> np.ndarray:
        """Weigh in (rows, beams, steps) where each prefix's stretch since its last join may end.

        A stretch may stand at several places of its source. The most natural has the weight 1.
        """
        sources, own = self._sources[rows, None], self._own
        at = (sources == prefixes[..., :1]) * own.starts[rows, None]
        for tokens in prefixes.transpose(2, 0, 1)[1:]:
            same = sources == tokens[..., None]
            at = previous(at) * same * own.goes_on[rows, None]
            at = np.where(at.any(axis=2, keepdims=True), at, same * own.enters[rows, None])
        return at / np.maximum(at.max(axis=2, keepdims=True), 1e-30)
