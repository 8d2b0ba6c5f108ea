"""The whole phrases of a source, and what it costs a title to leave them.

A *join* is a token that does not go on with the stretch of the source that the title is copying.
"""

import numpy as np

from sklattn._generation.search.grammar import Grammar

#: A join's probability is multiplied by its own power of the cost, and by this.
_JOIN_FACTOR = 0.5
#: The factor at any cost for entering a phrase after its start, or leaving it before its end.
_INSIDE_FACTOR = 0.02
#: An end's probability is raised to this power, so that a title stops where the network is sure.
_END_POWER = 1.5
#: Where joins cost, so does a copy below this probability, or titles would run on into sentences.
_UNLIKELY = 0.2
#: No power is taken of less, as that would underflow, which is slow.
_LEAST = 1e-3


class Phrases:
    """For one batch, whose tokens stand for `codes` (rows, tokens), with those `sources`."""

    def __init__(
        self, grammar: Grammar, codes: np.ndarray, sources: np.ndarray, join_cost: float
    ) -> None:
        self._grammar, self._codes, self._sources, self._cost = grammar, codes, sources, join_cost
        words = np.take_along_axis(codes, sources, axis=1)
        around = np.pad(words, ((0, 0), (1, 1)))
        before, after = around[:, :-2], around[:, 2:]
        #: These four are about each step of each source.
        self._may_start = grammar.separates[before] & grammar.wordlike[words]
        self._may_end = grammar.separates[after] & ~(
            grammar.leads_on[words] & grammar.wordlike[after]
        )
        self._may_leave = self._may_end | grammar.separates[words]
        self._goes_on = ~grammar.stops[before]
        #: What each token is multiplied by as a join.
        self._entries = np.ones(codes.shape, np.float32)
        for steps, factor in [(~grammar.separates[words], _INSIDE_FACTOR), (self._may_start, 1)]:
            self._entries[np.nonzero(steps)[0], sources[steps]] = factor
        self._entries *= _JOIN_FACTOR ** min(join_cost, 1)

    def apply(self, p: np.ndarray, rows: np.ndarray, prefixes: np.ndarray) -> None:
        """Lower `p` (rows, beams, tokens) in place, for the joins and the ends after `prefixes`."""
        grammar, sources, codes = self._grammar, self._sources[rows], self._codes[rows]
        leaving, ending = np.ones((2, *p.shape[:2]), np.float32)
        follows = self._may_start[rows, None].repeat(p.shape[1], axis=1)
        if prefixes.shape[2]:
            at, last = (
                _ends_of_stretch(sources, prefixes),
                np.take_along_axis(codes, prefixes[..., -1], 1),
            )
            follows = np.roll(at, 1, axis=2) & self._goes_on[rows, None]
            is_copy = at.any(axis=2) & ~grammar.finishes[last]
            leaving[is_copy & ~(at & self._may_leave[rows, None]).any(axis=2)] = _INSIDE_FACTOR
            is_inside = np.where(
                is_copy, ~(at & self._may_end[rows, None]).any(axis=2), grammar.leads_on[last]
            )
            ending[is_inside | grammar.dangles[last]] = _INSIDE_FACTOR
        row, beam, step = np.nonzero(follows)
        copied = row, beam, sources[row, step]
        row, token = np.nonzero(grammar.finishes[codes])
        copies, ends = p[copied], p[row, :, token] ** _END_POWER * ending[row]
        if prefixes.shape[2]:  # to say a word twice is to enter it again
            p[*np.indices(p.shape[:2]), prefixes[..., -1]] *= _INSIDE_FACTOR
        if self._cost:
            copies *= np.minimum(copies / _UNLIKELY, 1) if prefixes.shape[2] else 1
            p *= np.maximum(p, _LEAST) ** self._cost
        p *= self._entries[rows, None]
        p *= leaving[..., None]
        p[copied], p[row, :, token] = copies, ends


def _ends_of_stretch(sources: np.ndarray, prefixes: np.ndarray) -> np.ndarray:
    """Mark in (rows, beams, steps) where each prefix's stretch since its last join ends."""
    at = np.zeros((*prefixes.shape[:2], sources.shape[1]), bool)
    for tokens in prefixes.transpose(2, 0, 1):
        same = sources[:, None] == tokens[..., None]
        at[..., 1:] = at[..., :-1] & same[..., 1:]
        at[..., 0] = False
        at |= same & ~at.any(axis=2, keepdims=True)
    return at
