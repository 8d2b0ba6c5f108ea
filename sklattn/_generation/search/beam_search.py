"""Beam search over a step function, in NumPy."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sklattn._generation.search.grammar import ConstraintProcessor
from sklattn._generation.search.phrases import Phrases
from sklattn._text.corpus import END

#: Up to this many, repeated maxima are faster than a partition.
_FEW_BEAMS = 32

#: ``step(rows, prefixes, parents)`` returns the next token's probabilities, of shape
#: (rows, beams, tokens). `rows` numbers the rows that are not done, `prefixes` is
#: (rows, beams, length so far), and ``parents[r, b]`` is the beam of the previous call
#: that ``prefixes[r, b]`` extends.
Step = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]

#: A score and the tokens, without `END`.
Hypothesis = tuple[float, list[int]]


@dataclass(frozen=True)
class Rules:
    """What a sequence may be, and how it is scored.

    `forced` is (rows, steps): the tokens that each row must start with, then 0.
    With the defaults, the search is plain.
    """

    max_length: int
    min_length: int = 0
    no_repeat_ngram_size: int = 0
    length_penalty: float = 0.0
    forced: np.ndarray | None = None
    processor: ConstraintProcessor | None = None
    phrases: Phrases | None = None

    def apply(self, p: np.ndarray, rows: np.ndarray, prefixes: np.ndarray) -> np.ndarray:
        """Set what may not follow `prefixes` to 0, in place."""
        length, n = prefixes.shape[2], self.no_repeat_ngram_size
        if self.phrases:
            self.phrases.apply(p, rows, prefixes, self.max_length - length)
        if n and length >= n:
            ngrams = np.lib.stride_tricks.sliding_window_view(prefixes, n, axis=2)
            repeats = (ngrams[..., :-1] == prefixes[:, :, None, length - n + 1 :]).all(axis=-1)
            row, beam, at = np.nonzero(repeats)
            p[row, beam, ngrams[row, beam, at, -1]] = 0
        if self.processor:
            self.processor.apply(p, rows, prefixes, self.max_length - length)
        if length < self.min_length:  # a sequence with no other way on may still end
            p[p[..., 1:].max(axis=-1) > 0, END] = 0
        if self.forced is not None and length < self.forced.shape[1]:
            tokens = self.forced[rows, length]
            p[tokens > 0] = 0
            p[tokens > 0, :, tokens[tokens > 0]] = 1
        return p

    def score(self, log_p: float, steps: int) -> float:
        """Return the score of a sequence that took `steps` steps, its end included."""
        return float(log_p) / steps**self.length_penalty


def beam_search(step: Step, n_rows: int, beam_size: int, rules: Rules) -> list[list[Hypothesis]]:
    """Return the sequences that each row has finished, best first.

    A row is done when `beam_size` have ended that no live beam scores above.
    """
    rows = np.arange(n_rows)
    prefixes = np.zeros((n_rows, beam_size, 0), dtype=np.int64)
    parents = np.zeros((n_rows, beam_size), dtype=np.int64)
    totals = np.full((n_rows, beam_size), -np.inf, dtype=np.float32)
    totals[:, 0] = 0
    found: list[list[Hypothesis]] = [[] for _ in range(n_rows)]

    def finish(chosen: np.ndarray, log_p: np.ndarray, steps: int) -> None:
        for at, beam in zip(*np.nonzero(chosen & (log_p > -np.inf)), strict=True):
            score = rules.score(log_p[at, beam], steps)
            found[rows[at]].append((score, prefixes[at, beam].tolist()))
        for row in rows[chosen.any(axis=1)]:
            found[row] = sorted(found[row], key=lambda hypothesis: -hypothesis[0])

    def can_improve(row: int, total: float, steps: int) -> bool:
        bar = found[row][beam_size - 1][0] if len(found[row]) >= beam_size else -np.inf
        return rules.score(total, steps) > bar

    for steps in range(1, rules.max_length + 1):
        p = rules.apply(step(rows, prefixes, parents), rows, prefixes)
        ends = log(p[..., END]) + totals
        p[..., END] = 0
        if rules.processor and rules.processor.includes:
            finish(ends > -np.inf, ends, steps)
            parents, chosen, totals = _by_progress(rules.processor, p, totals, rows, prefixes)
        else:
            parents, chosen, totals = _likeliest(p, totals)
            # An end counts if it is among the step's best candidates, ends included.
            bar = np.sort(np.concatenate([totals, ends], axis=1), axis=1)[:, -beam_size, None]
            finish(ends >= bar, ends, steps)
        extended = np.take_along_axis(prefixes, parents[..., None], axis=1)
        prefixes = np.concatenate([extended, chosen[..., None]], axis=2)
        live = [can_improve(row, totals[i].max(), steps) for i, row in enumerate(rows.tolist())]
        rows, prefixes, parents, totals = rows[live], prefixes[live], parents[live], totals[live]
        if not len(rows):
            return found
    finish(np.isfinite(totals), totals, rules.max_length)
    return found


def _likeliest(p: np.ndarray, totals: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the parents, the tokens and the totals of the next beams."""
    (n_rows, beam_size), shares = totals.shape, p.reshape(totals.size, -1)
    tokens = np.broadcast_to(np.arange(shares.shape[1]), shares.shape)
    if beam_size <= min(_FEW_BEAMS, shares.shape[1]):  # spare the others a logarithm
        tokens, shares = _top(shares, beam_size)
    best, totals = _top((log(shares) + totals.reshape(-1, 1)).reshape(n_rows, -1), beam_size)
    parents = best // tokens.shape[1]
    beams = np.arange(n_rows)[:, None] * beam_size + parents
    return parents, tokens[beams, best % tokens.shape[1]], totals


def _by_progress(
    processor: ConstraintProcessor,
    p: np.ndarray,
    totals: np.ndarray,
    rows: np.ndarray,
    prefixes: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the same, with the beams shared among all stages of the included phrases.

    The likeliest beams alone would put every phrase off until the title had no more room.
    """
    parents, chosen = np.zeros((2, *totals.shape), dtype=np.int64)
    following, best = np.full_like(totals, -np.inf), _top(p.reshape(totals.size, -1).copy(), 4)[0]
    for at, row in enumerate(rows):
        stages: dict[int, list[tuple[float, int, int]]] = defaultdict(list)
        for beam in np.flatnonzero(totals[at] > -np.inf).tolist():
            prefix = prefixes[at, beam]
            likeliest = best[at * totals.shape[1] + beam].tolist()
            for token in {*likeliest, *processor.wanted(row, prefix)}:
                if p[at, beam, token] > 0:
                    cost = -totals[at, beam] - np.log(p[at, beam, token])
                    stages[processor.owed(row, [*prefix, token])].append((cost, beam, token))
        # Titles that owe nothing take every second place.
        turns = sorted(
            (rank * (len(stages) - 1 if owed else 1), owed, *candidate)
            for owed, candidates in stages.items()
            for rank, candidate in enumerate(sorted(candidates))
        )
        for index, (*_, cost, beam, token) in enumerate(turns[: totals.shape[1]]):
            parents[at, index], chosen[at, index], following[at, index] = beam, token, -cost
    return parents, chosen, following


def log(p: np.ndarray) -> np.ndarray:
    """Return the logarithm, without a warning for 0."""
    with np.errstate(divide="ignore"):
        return np.log(p)


def _top(values: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the places and values of each row's `k` largest, and maybe overwrite them.

    For the usual few beams, repeated maxima are much faster than a partition.
    """
    if k > _FEW_BEAMS:
        indices = np.argpartition(values, -k, axis=1)[:, -k:]
        largest = np.take_along_axis(values, indices, axis=1)
        order = np.argsort(-largest, axis=1)
        return np.take_along_axis(indices, order, 1), np.take_along_axis(largest, order, 1)
    rows = np.arange(len(values))
    indices = np.empty((len(values), k), np.int64)
    largest = np.empty((len(values), k), values.dtype)
    for i in range(k):
        indices[:, i] = values.argmax(axis=1)
        largest[:, i] = values[rows, indices[:, i]]
        values[rows, indices[:, i]] = -np.inf
    return indices, largest
