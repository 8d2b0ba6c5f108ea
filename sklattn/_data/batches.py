"""Batches of rows of similar length.

With `few_shapes`, they are padded further, for a back end that compiles once per shape.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from sklattn._data.windows import Windows
from sklattn._limits import MAX_GPU_STEPS

#: A batch of no rows would cost as much as this many rows.
_BATCH_COST = 12
#: Past this many steps, a batch has the fewer rows the longer they are, to bound its memory.
LONG_ROW = 1000
#: An input of this name turns a supervised network's dropout off for that batch.
NO_DROPOUT = "no_dropout"


def round_up(value: int, steps_per_doubling: int = 1) -> int:
    """Round up to a power of two, or to one of a few even steps between two of them."""
    unit = max(1, 2 ** (int(value) - 1).bit_length() // (2 * steps_per_doubling))
    return -(-int(value) // unit) * unit


def batch_width(lengths: np.ndarray, limit: int, few_shapes: bool) -> int:
    """Return the steps to pad a training batch to: as few as the back end allows."""
    return bucket_width(max(lengths.max(), 8), limit, 1) if few_shapes else int(lengths.max())


def few_token_shapes(inputs: dict[str, Any]) -> dict[str, Any]:
    """Pad an encoder's inputs, whose sizes the words do not fix, to powers of two."""

    def padded(name: str, values: Any) -> Any:
        if not (axes := {"window": (0, 1), "token": (1,)}.get(name.partition("_")[0])):
            return values
        sizes = enumerate(values.shape)
        return np.pad(values, [(0, round_up(n) - n if axis in axes else 0) for axis, n in sizes])

    return {name: padded(name, values) for name, values in inputs.items()}


def rows_per_batch(batch_size: int, steps: int) -> int:
    return max(1, batch_size * LONG_ROW // max(steps, LONG_ROW))


@dataclass(frozen=True)
class Batches:
    """The batches of each epoch, which depend on the seed and the epoch's number alone.

    `make` turns row numbers, a width and the rows' first steps (or None for their start) into
    ``(inputs, targets, row weights)``. With `windows`, a long row shows one stretch each epoch.
    """

    rows: np.ndarray
    lengths: np.ndarray
    max_length: int
    make: Callable[[np.ndarray, int, np.ndarray | None], Any]
    batch_size: int
    seed: int
    windows: Windows | None = None
    few_shapes: bool = False
    drops: bool = True

    @cached_property
    def _steps(self) -> np.ndarray:
        return np.minimum(self.lengths, self.windows.size) if self.windows else self.lengths

    @cached_property
    def _long_batches(self) -> list[np.ndarray]:
        """The batches of long rows, which are the same in each epoch."""
        rows, batches = self.rows[self._steps[self.rows] > LONG_ROW], []
        rows = rows[np.argsort(-self._steps[rows], kind="stable")]
        while len(rows):
            size = rows_per_batch(self.batch_size, int(self._steps[rows[0]]))
            batches.append(rows[:size])
            rows = rows[size:]
        return batches

    @cached_property
    def _short_rows(self) -> np.ndarray:
        return self.rows[self._steps[self.rows] <= LONG_ROW]

    def __len__(self) -> int:
        return len(self._long_batches) - (-len(self._short_rows) // self.batch_size)

    def rows_of(self, epoch: int) -> list[np.ndarray]:
        random = np.random.default_rng([self.seed, epoch])
        rows, batches = self._short_rows, list(self._long_batches)
        if len(rows):
            # The jitter changes a row's companions from one epoch to the next. More only pads.
            key = (self._steps[rows] + 8) * np.exp(random.normal(0, 0.05, len(rows)))
            batches += np.array_split(rows[np.argsort(key)], len(self) - len(batches))
        return [batches[i] for i in random.permutation(len(batches))]

    def epoch(self, epoch: int) -> Iterator[Any]:
        random = np.random.default_rng([self.seed, epoch, 1])
        for rows in self.rows_of(epoch):
            if self.windows and self.lengths[rows].max() > self.windows.size:
                width, starts = self.windows.size, self.windows.starts(rows, random)
            else:
                width = batch_width(self.lengths[rows], self.max_length, self.few_shapes)
                starts = None
            inputs, *rest = self.make(rows, width, starts)
            yield inputs if self.drops else inputs | {NO_DROPOUT: np.ones(len(rows), "f4")}, *rest


def bucket_width(length: int, max_length: int, n_buckets: int) -> int:
    """Return the steps that a row is padded to, whatever its neighbours."""
    return min(round_up(max(length, 4), n_buckets), max_length, max(length, MAX_GPU_STEPS))


def bucketed_batches(
    lengths: np.ndarray, max_length: int, most_rows: Callable[[int], int], n_buckets: int
) -> Iterator[tuple[np.ndarray, int]]:
    """Yield the rows and the width of each batch, which has at most ``most_rows(width)``.

    A row's width follows from its own length, so its neighbours do not change its sums.
    """
    by_width: dict[int, list[int]] = defaultdict(list)
    for row, length in enumerate(lengths.tolist()):
        by_width[bucket_width(length, max_length, n_buckets)].append(row)
    for width, rows in by_width.items():
        size = most_rows(width)
        for start in range(0, len(rows), size):
            yield np.array(rows[start : start + size]), width


def sorted_batches(
    lengths: np.ndarray, most_rows: Callable[[int], int]
) -> Iterator[tuple[np.ndarray, int]]:
    """Yield the same, in the fewest steps: a batch grows until its padding costs as a new one."""
    order = np.argsort(-lengths, kind="stable")
    while len(order):
        width = int(lengths[order[0]])
        padding = np.cumsum(width - lengths[order[: most_rows(width)]])
        size = np.searchsorted(padding, _BATCH_COST * width, side="right")
        yield order[:size], width
        order = order[size:]
