"""Which rows go together: the validation split, and batches of similar length."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

#: Inference pads batches to a multiple of this, so that all rows meet the same kernels.
_ROW_MULTIPLE = 8
_STEPS_PER_INFERENCE_BATCH = 8192


def round_up(value: int, steps_per_doubling: int = 1) -> int:
    """Round up to a power of two, or to one of a few even steps between two of them."""
    unit = max(1, 2 ** (int(value) - 1).bit_length() // (2 * steps_per_doubling))
    return -(-int(value) // unit) * unit


def batch_width(lengths: np.ndarray, limit: int) -> int:
    """Return the steps to pad a training batch to: as few as the back end allows."""
    from sklattn._backend import FEW_SHAPES

    return min(round_up(max(lengths.max(), 8)), limit) if FEW_SHAPES else int(lengths.max())


def split_rows(
    groups: np.ndarray, strata: np.ndarray, fraction: float, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return training and validation rows. A group stays whole, and each stratum trains.

    A stratum of two or more groups is on both sides, unless so many are rare that
    this would hold out far more than `fraction`.
    """
    _, first, groups = np.unique(groups, return_index=True, return_inverse=True)
    order = random.permutation(len(first))
    order = order[np.argsort(strata[first][order], kind="stable")]
    members = np.split(order, np.flatnonzero(np.diff(strata[first][order])) + 1)
    at_least = int(len(members) <= max(2, 2 * fraction * len(first)))
    held = np.zeros(len(first), dtype=bool)
    for stratum in members:
        share = int(fraction * len(stratum) + random.random())
        held[stratum[: min(max(share, at_least), len(stratum) - 1)]] = True
    # Equal texts with different labels could take a label's only rows with them.
    held[groups[~np.isin(strata, strata[~held[groups]])]] = False
    return np.flatnonzero(~held[groups]), np.flatnonzero(held[groups])


@dataclass(frozen=True)
class Batches:
    """The batches of each epoch, which depend on the seed and the epoch's number alone.

    `make` turns row numbers and a width into ``(inputs, targets, row weights)``.
    With a `window`, a longer row shows a random stretch of that many steps each epoch.
    """

    rows: np.ndarray
    lengths: np.ndarray
    max_length: int
    make: Callable[[np.ndarray, int], Any]
    batch_size: int
    seed: int
    window: int | None = None

    def __len__(self) -> int:
        return -(-len(self.rows) // self.batch_size)

    def plan(self, epoch: int) -> list[np.ndarray]:
        """Return the rows of each batch."""
        random = np.random.default_rng([self.seed, epoch])
        # The jitter changes a row's companions from one epoch to the next. It is a few
        # words even for short texts, whose exact length often gives their class away.
        key = (self.lengths[self.rows] + 60) * np.exp(random.normal(0, 0.05, len(self.rows)))
        batches = np.array_split(self.rows[np.argsort(key)], len(self))
        return [batches[i] for i in random.permutation(len(batches))]

    def batch(self, rows: np.ndarray) -> Any:
        """Return the batch of `rows`."""
        return self.make(rows, batch_width(self.lengths[rows], self.max_length))

    def epoch(self, epoch: int) -> Iterator[Any]:
        """Yield the batches of one epoch."""
        random = np.random.default_rng([self.seed, epoch, 1])
        for rows in self.plan(epoch):
            inputs, *rest = self.batch(rows)
            if self.window and self.lengths[rows].max() > self.window:
                last = np.maximum(self.lengths[rows] - self.window, 0)
                # Drawn past both ends, so that the first and last words are not seldom seen.
                starts = random.integers(-self.window // 2, last + self.window // 2 + 1)
                steps = starts.clip(0, last)[:, None] + np.arange(self.window)
                each_row = np.arange(len(rows))[:, None]
                inputs = {name: values[each_row, steps] for name, values in inputs.items()}
            yield inputs, *rest


def inference_batches(
    lengths: np.ndarray, max_length: int, max_rows: int = 512
) -> Iterator[tuple[np.ndarray, int, int]]:
    """Yield ``(rows, n_real, width)``; the rows past `n_real` only fill the batch.

    A row's width follows from its own length, so its result does not depend on
    its neighbours even in the last bits.
    """
    from sklattn._backend import FEW_SHAPES

    distinct, inverse = np.unique(lengths, return_inverse=True)
    ladder = [min(round_up(max(n, 4), 1 if FEW_SHAPES else 4), max_length) for n in distinct]
    widths = np.array(ladder)[inverse]
    for width in sorted(set(ladder)):
        rows = np.flatnonzero(widths == width)
        size = min(max_rows, round_up(max(_STEPS_PER_INFERENCE_BATCH // width, _ROW_MULTIPLE)))
        for start in range(0, len(rows), size):
            batch = rows[start : start + size]
            yield fill(batch), len(batch), width


def fill(rows: np.ndarray) -> np.ndarray:
    """Repeat `rows` up to a size at which inference runs."""
    from sklattn._backend import FEW_SHAPES

    size = -(-len(rows) // _ROW_MULTIPLE) * _ROW_MULTIPLE
    return np.resize(rows, round_up(size) if FEW_SHAPES else size)
