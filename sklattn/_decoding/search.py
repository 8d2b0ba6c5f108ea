"""Beam search and sampling over a step function, in NumPy."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sklattn._text.corpus import END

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
    """

    max_length: int
    min_length: int = 0
    no_repeat_ngram_size: int = 0
    length_penalty: float = 0.0
    forced: np.ndarray | None = None

    def apply(self, p: np.ndarray, rows: np.ndarray, prefixes: np.ndarray) -> np.ndarray:
        """Set what may not follow `prefixes` to 0, in place."""
        length, n = prefixes.shape[2], self.no_repeat_ngram_size
        if n and length >= n:
            ngrams = np.lib.stride_tricks.sliding_window_view(prefixes, n, axis=2)
            repeats = (ngrams[..., :-1] == prefixes[:, :, None, length - n + 1 :]).all(axis=-1)
            row, beam, at = np.nonzero(repeats)
            p[row, beam, ngrams[row, beam, at, -1]] = 0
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
    """Return each row's best finished sequences, best first and at most `beam_size`.

    A row is done when that many have ended and no live beam scores above the worst of them.
    """
    rows = np.arange(n_rows)
    prefixes = np.zeros((n_rows, beam_size, 0), dtype=np.int64)
    parents = np.zeros((n_rows, beam_size), dtype=np.int64)
    totals = np.full((n_rows, beam_size), -np.inf, dtype=np.float32)
    totals[:, 0] = 0
    found: list[list[Hypothesis]] = [[] for _ in range(n_rows)]

    def finish(chosen: np.ndarray, log_p: np.ndarray, steps: int) -> None:
        for at, beam in zip(*np.nonzero(chosen & (log_p > -np.inf)), strict=True):
            ended = found[rows[at]]
            ended.append((rules.score(log_p[at, beam], steps), prefixes[at, beam].tolist()))
            ended.sort(key=lambda hypothesis: -hypothesis[0])
            del ended[beam_size:]

    def can_improve(row: int, total: float, steps: int) -> bool:
        bar = found[row][-1][0] if len(found[row]) == beam_size else -np.inf
        return rules.score(total, steps) > bar

    for steps in range(1, rules.max_length + 1):
        p = rules.apply(step(rows, prefixes, parents), rows, prefixes)
        ends = _log(p[..., END]) + totals
        p[..., END] = 0
        # Only each beam's best tokens can go on, so only they need a logarithm.
        tokens, shares = _top(p.reshape(totals.size, -1), min(beam_size, p.shape[2]))
        candidates = _log(shares) + totals.reshape(-1, 1)
        best, totals = _top(candidates.reshape(len(rows), -1), beam_size)
        # An end counts if it is among the step's best candidates, ends included.
        bar = np.sort(np.concatenate([totals, ends], axis=1), axis=1)[:, -beam_size, None]
        finish(ends >= bar, ends, steps)
        parents = best // tokens.shape[1]
        chosen = np.take_along_axis(tokens.reshape(len(rows), -1), best, axis=1)
        extended = np.take_along_axis(prefixes, parents[..., None], axis=1)
        prefixes = np.concatenate([extended, chosen[..., None]], axis=2)
        live = [can_improve(row, totals[i, 0], steps) for i, row in enumerate(rows.tolist())]
        rows, prefixes, parents, totals = rows[live], prefixes[live], parents[live], totals[live]
        if not len(rows):
            return found
    finish(np.isfinite(totals), totals, rules.max_length)
    return found


def _log(p: np.ndarray) -> np.ndarray:
    with np.errstate(divide="ignore"):
        return np.log(p)


def _top(values: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the places and values of each row's `k` largest, and overwrite them.

    For the usual few beams, repeated maxima are much faster than a partition.
    """
    rows = np.arange(len(values))
    places, largest = np.empty((len(values), k), np.int64), np.empty((len(values), k), values.dtype)
    for i in range(k):
        places[:, i] = values.argmax(axis=1)
        largest[:, i] = values[rows, places[:, i]]
        values[rows, places[:, i]] = -np.inf
    return places, largest


def sample(
    step: Step, draws: np.ndarray, rules: Rules, temperature: float, top_p: float
) -> list[list[Hypothesis]]:
    """Sample sequences, given uniform `draws` of shape (rows, samples, max_length).

    The scores are the model's own, before `temperature` and `top_p`.
    """
    n_rows, n_samples, _ = draws.shape
    rows = np.arange(n_rows)
    prefixes = np.zeros((n_rows, n_samples, 0), dtype=np.int64)
    parents = np.tile(np.arange(n_samples), (n_rows, 1))
    totals, steps = np.zeros((n_rows, n_samples)), np.zeros((n_rows, n_samples), dtype=int)
    live = np.ones((n_rows, n_samples), dtype=bool)
    for draw in draws.transpose(2, 0, 1):
        log_p = _log(rules.apply(step(rows, prefixes, parents), rows, prefixes)).astype(np.float64)
        log_p[~live, END] = 0
        order = np.argsort(-log_p, axis=-1, kind="stable")
        ranked = np.take_along_axis(log_p, order, axis=-1)
        mass = np.exp((ranked - ranked[..., :1]) / temperature).cumsum(axis=-1)
        n_kept = (mass < top_p * mass[..., -1:]).sum(axis=-1, keepdims=True)
        rank = (mass < draw[..., None] * np.take_along_axis(mass, n_kept, -1)).sum(
            -1, keepdims=True
        )
        tokens = np.take_along_axis(order, rank, axis=-1) * live[..., None]
        totals += np.take_along_axis(log_p, tokens, axis=-1)[..., 0]
        steps += live
        live &= tokens[..., 0] != END
        prefixes = np.concatenate([prefixes, tokens], axis=2)
        if not live.any():
            break
    return [
        sorted(
            ((rules.score(t, n), p[p != END].tolist()) for t, n, p in zip(*row, strict=True)),
            reverse=True,
        )
        for row in zip(totals, steps, prefixes, strict=True)
    ]
