"""Sampling over a step function."""

from collections.abc import Callable

import numpy as np

from sklattn._generation.search.beam_search import Hypothesis, Rules, Step, log
from sklattn._text.corpus import END

#: Samples that draw a token at once, which takes several sorted copies of their rows.
_SAMPLES_AT_ONCE = 256

#: ``draw(p, nodes, uniforms)`` returns a token for each of `nodes`, which are rows of `p`.
Draw = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


def sample(
    step: Step, draws: np.ndarray, rules: Rules, draw: Draw, fixed: bool = False
) -> list[list[Hypothesis]]:
    """Sample sequences, given uniform `draws` of shape (rows, samples, max_length).

    Samples that agree so far share one beam, and ended ones have none, unless the number of
    beams must be `fixed`. One that has no way on is dropped. The scores are untempered.
    """
    n_rows, n_samples, _ = draws.shape
    found: list[list[Hypothesis]] = [[] for _ in range(n_rows)]
    rows, parents = np.arange(n_rows), np.zeros((n_rows, n_samples if fixed else 1), dtype=np.int64)
    prefixes = np.zeros((*parents.shape, 0), dtype=np.int64)
    # For each live sample: its number, the place of its row in `rows`, and its beam.
    at, which = np.divmod(np.arange(n_rows * n_samples), n_samples)
    beam, totals = np.zeros_like(at), np.zeros(len(at))
    for steps in range(1, rules.max_length + 1):
        p = rules.apply(step(rows, prefixes, parents), rows, prefixes)
        nodes, uniforms = at * p.shape[1] + beam, draws[rows[at], which, steps - 1]
        tokens = draw(p.reshape(-1, p.shape[2]), nodes, uniforms)
        totals = totals + log(p[at, beam, tokens])
        ended = (tokens == END) | (steps == rules.max_length)
        for i in np.flatnonzero(ended & (totals > -np.inf)):
            written = prefixes[at[i], beam[i]].tolist() + [int(tokens[i])] * int(tokens[i] != END)
            found[rows[at[i]]].append((rules.score(totals[i], steps), written))
        if not (live := ~ended & (totals > -np.inf)).any():
            break
        at, which, beam, totals, tokens = (a[live] for a in (at, which, beam, totals, tokens))
        branches = nodes[live] * p.shape[2] + tokens
        _, first, node = np.unique(branches, return_index=True, return_inverse=True)
        kept, starts, index = np.unique(at[first], return_index=True, return_inverse=True)
        own = np.arange(len(first)) - starts[index]
        parents, last = np.zeros((2, len(kept), n_samples if fixed else own.max() + 1), np.int64)
        parents[index, own], last[index, own] = beam[first], tokens[first]
        prefixes = np.concatenate([prefixes[kept[:, None], parents], last[..., None]], axis=2)
        rows, at, beam = rows[kept], index[node], own[node]
    return [sorted(own, reverse=True) for own in found]


def even_draws(n_samples: int, n_steps: int) -> np.ndarray:
    """Return fixed draws that cover each step's range evenly, so that few samples are typical.

    All rows share them, so that a row's title does not depend on its place in X.
    """
    draws = np.tile((np.arange(n_samples) + 0.5) / n_samples, (n_steps, 1))
    return np.random.default_rng(0).permuted(draws, axis=1).T


def nucleus(temperature: float, top_p: float) -> Draw:
    """Return a draw from the likeliest tokens that add up to `top_p`."""

    def some(p: np.ndarray, nodes: np.ndarray, uniforms: np.ndarray) -> np.ndarray:
        used, nodes = np.unique(nodes, return_inverse=True)  # samples that agree so far share a row
        order = np.argsort(-p[used], axis=1)
        ranked = log(np.take_along_axis(p[used], order, axis=1)).astype(np.float64)
        mass = np.exp((ranked - np.maximum(ranked[:, :1], -1e30)) / temperature).cumsum(axis=1)
        kept = mass[np.arange(len(used)), (mass < top_p * mass[:, -1:]).sum(axis=1)]
        goals = uniforms * kept[nodes]
        return order[nodes, [mass[n].searchsorted(goals[i]) for i, n in enumerate(nodes)]]

    def draw(p: np.ndarray, nodes: np.ndarray, uniforms: np.ndarray) -> np.ndarray:
        parts = np.array_split(np.arange(len(nodes)), 1 + len(nodes) // _SAMPLES_AT_ONCE)
        return np.concatenate([some(p, nodes[part], uniforms[part]) for part in parts])

    return draw


def unsorted_draw(p: np.ndarray, nodes: np.ndarray, uniforms: np.ndarray) -> np.ndarray:
    """Draw from all tokens, which needs no sorting."""
    used, nodes = np.unique(nodes, return_inverse=True)
    sums = p[used].cumsum(axis=1)
    goals = (uniforms * sums[nodes, -1]).astype(sums.dtype)
    return np.array([sums[node].searchsorted(goals[i]) for i, node in enumerate(nodes)])
