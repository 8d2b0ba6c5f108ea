"""The features of `_data/side_columns.py`."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sklattn._data.side_columns import (
    FAR,
    KNOTS,
    MAX_DIGITS,
    Categories,
    SideColumns,
    n_categories,
    with_truths,
)
from sklattn._onnx import ops
from sklattn._onnx.blake2b import blake2b
from sklattn._onnx.characters import CELL_END, Cells, folded, matching
from sklattn._onnx.tensor import Tensor


def side_features(side: SideColumns, columns: list[Tensor], n_rows: Tensor) -> Tensor:
    """Return the features. A column of numbers is a vector, and one of categories holds UTF-8."""
    numbers = [own for own, known in zip(columns, side.categories, strict=True) if known is None]
    by_column = [_of_numbers(*pair) for pair in zip(numbers, side.quantiles.T, strict=True)]
    blocks = [block for kind in zip(*by_column, strict=True) for block in kind]
    pairs = zip(columns, side.categories, strict=True)
    blocks += [_one_hot(own, known, n_rows) for own, known in pairs if known]
    return ops.concatenate([block.astype(np.float32) for block in blocks], axis=1)


def _of_numbers(values: Tensor, quantiles: np.ndarray) -> tuple[Tensor, Tensor, Tensor]:
    is_missing, ranks = ops.isnan(values), np.linspace(0, 1, len(quantiles))
    values = ops.where(is_missing, np.median(quantiles), values)
    spread = quantiles.std() if np.ptp(quantiles) else 1.0
    standard = ops.maximum(ops.minimum((values - quantiles.mean()) / spread, FAR), -FAR)
    # As scikit-learn's: among equal quantiles the middle rank, and at the ends exactly 0 and 1.
    known = np.maximum.accumulate(np.percentile(quantiles, 100 * ranks))
    inside = ops.maximum(ops.minimum(values, known[-1]), known[0])
    rank = (ops.interp(inside, known, ranks) - ops.interp(-inside, -known[::-1], -ranks[::-1])) / 2
    rank = ops.where(values == known[0], 0, ops.where(values >= known[-1], 1, rank))
    rank = ops.where(values < known[0], 0, rank).astype(np.float32)
    curve = ops.relu(1 - ops.abs(rank[:, None] * (KNOTS - 1) - np.arange(KNOTS)))
    return is_missing[:, None], standard[:, None], curve


def _one_hot(column: Tensor, known: Categories, n_rows: Tensor) -> Tensor:
    """A name is looked for as it is spelled, and then as its number is."""
    names, known = _Names.of(column), with_truths(known)
    is_named = names.without_outer_spaces()
    digests = blake2b(
        ops.concatenate([names.points, names.points]),
        ops.concatenate([is_named, names.as_number(is_named)]),
        ops.concatenate([names.rows, names.rows + n_rows]),
        2 * n_rows,
    )
    keys = [int.from_bytes(bytes.fromhex(name), "little", signed=True) for name in known]
    found = ops.look_up(digests, keys, list(known.values()), -1)
    numbers = ops.where(found[:n_rows] < 0, found[n_rows:], found[:n_rows])
    return numbers[:, None] == np.arange(n_categories(known))


@dataclass(frozen=True)
class _Names:
    """The characters of all rows' names, without letter case, and the row of each."""

    points: Tensor
    rows: Tensor
    is_end: Tensor

    @classmethod
    def of(cls, column: Tensor) -> Self:
        points = folded(Cells.decode([column]).points, str.casefold)
        is_end = points == CELL_END
        return cls(points, ops.cumsum(is_end, exclusive=True), is_end)

    def _so_far(self, truths: Tensor) -> Tensor:
        """Count the `truths` of each character's row, up to that character."""
        counts = ops.cumsum(truths)
        return counts - ops.shifted(counts[self.is_end], -1)[self.rows]

    def _in_all(self, truths: Tensor) -> Tensor:
        return self._so_far(truths)[self.is_end][self.rows]

    def _from_here(self, truths: Tensor) -> Tensor:
        return self._in_all(truths) - self._so_far(truths) + truths.astype(np.int64)

    def without_outer_spaces(self) -> Tensor:
        """Return whether each character is in its name."""
        spaces = [p for p in np.flatnonzero(matching(r"[\s\p{Cc}]")).tolist() if chr(p).isspace()]
        spaces += [0, CELL_END]
        is_letter = ops.look_up(self.points, spaces, np.zeros(len(spaces)), 1) > 0
        return (self._so_far(is_letter) > 0) & (self._from_here(is_letter) > 0)

    def as_number(self, is_named: Tensor) -> Tensor:
        """Return the same without the signs and zeros that a plain number does not need."""
        points = self.points
        is_digit, is_point = (points >= ord("0")) & (points <= ord("9")), points == ord(".")
        is_plus, is_nonzero = points == ord("+"), is_digit & (points > ord("0"))
        is_sign = (is_plus | (points == ord("-"))) & (self._so_far(is_named) == 1)
        in_fraction = self._so_far(is_point) > 0
        is_whole = is_digit & ~in_fraction
        n_whole, n_decimals = self._in_all(is_whole), self._in_all(is_digit & in_fraction)
        is_number = self._in_all(is_named & ~(is_digit | is_point | is_sign)) == 0
        is_number &= (self._in_all(is_point) < 2) & (n_whole > 0)
        is_number &= ops.maximum(n_whole, n_decimals) <= MAX_DIGITS
        leads = is_whole & (self._so_far(is_nonzero) == 0) & (self._from_here(is_whole) > 1)
        trails = in_fraction & (self._from_here(is_nonzero) == 0)
        is_idle_sign = is_sign & (is_plus | (self._in_all(is_nonzero) == 0))
        return is_named & ~(is_number & (leads | trails | is_idle_sign))
