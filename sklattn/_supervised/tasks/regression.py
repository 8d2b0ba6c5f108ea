"""Numbers in, numbers out."""

from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from sklearn import config_context
from sklearn.metrics import r2_score
from sklearn.utils.validation import check_array, check_consistent_length

from sklattn._supervised.tasks import calibration
from sklattn._supervised.tasks.base import Calibrated, match_columns, read_present

#: Later targets that are this many standard deviations off, as a whole, widen the scale.
_FAR = 4


@dataclass(frozen=True)
class Regression(Calibrated):
    """Targets are standardised columns. Each array has a value per column."""

    kind: ClassVar[str] = "regression"
    flat: bool  # whether y had one dimension
    mean: np.ndarray
    scale: np.ndarray  # 0 while a column has been constant
    slope: np.ndarray
    offset: np.ndarray
    #: The unit that durations or dates are counted in, such as "s".
    time_unit: str | None = None
    #: The column names of y, if it had several.
    names: list[str] | None = None

    @classmethod
    def read(cls, y: Any, earlier: Self | None, weights: Any = None) -> tuple[Self, np.ndarray]:
        """Return the task, which continues `earlier` if there is one, and the targets."""
        numbers, unit = as_numbers(y, earlier.time_unit if earlier else None)
        y, names = match_columns(y, numbers, earlier.names if earlier else None)
        columns = y.reshape(len(y), -1)
        if weights is not None:
            check_consistent_length(y, weights)
            columns = np.where(weights[:, None] > 0, columns, columns[weights.argmax()])
        size = _magnitude(columns)
        mean = np.average(columns / size, axis=0, weights=weights)
        scale = np.sqrt(np.average((columns / size - mean) ** 2, axis=0, weights=weights))
        scale[np.ptp(columns / size, axis=0) < 1e-15] = 0  # all the rest would be rounding
        ones = np.ones_like(mean)
        task = cls(y.ndim == 1, mean * size, scale * size, ones, np.zeros_like(mean), unit, names)
        if earlier:
            task = earlier._widened(task)
        return task, task._standardised(columns)

    def targets_of(self, y: Any, documents: Any) -> np.ndarray:
        self.read(y, self)  # which refuses other columns
        y, _ = match_columns(y, as_numbers(y, self.time_unit)[0], self.names)
        return self._standardised(y.reshape(len(y), -1))

    def _standardised(self, columns: np.ndarray) -> np.ndarray:
        size = _magnitude(np.vstack([columns, self.mean]))
        spread = np.where(self.scale > 0, self.scale / size, np.inf)
        return ((columns / size - self.mean / size) / spread).astype(np.float32)

    def _widened(self, later: Self) -> Self:
        """Return this task, with a scale that takes in `later` targets too."""
        if len(later.mean) != len(self.mean):
            n_given, n_fitted = len(later.mean), len(self.mean)
            raise ValueError(f"y has {n_given} targets, but was fitted with {n_fitted}.")
        half_gap = later.mean / 2 - self.mean / 2
        far = np.hypot(later.scale / 2, half_gap) / _FAR > self.scale / 2
        both = np.hypot(np.hypot(self.scale / 2**0.5, later.scale / 2**0.5), half_gap)
        mean = np.where(far, self.mean + half_gap, self.mean)
        return replace(self, mean=mean, scale=np.where(far, both, self.scale))

    def conversion(self, earlier: Self) -> tuple[np.ndarray, np.ndarray] | None:
        same = self.scale == earlier.scale
        if same.all():
            return None
        scale = np.where(same, 1, self.scale)
        factor = np.where(same, 1, earlier.scale / scale)
        shift = (earlier.mean - self.mean) / scale + self.offset * (factor - 1)
        return np.diag(factor), shift / self.slope

    def calibrated(self, outputs: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> Self:
        slope, offset = calibration.line(outputs, targets, weights)
        return replace(self, slope=slope, offset=offset)

    def loss(self, outputs: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> float:
        squares = (outputs * self.slope + self.offset - targets) ** 2
        return float(np.mean(weights @ squares) / len(weights))

    def neg_log_likelihood(self, loss: float) -> float:
        return float(np.log(loss + 1e-3) / 2)

    def residuals(self, outputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return (targets - self.offset) / self.slope - outputs

    def values(self, outputs: np.ndarray) -> np.ndarray:
        return (outputs * self.slope + self.offset) * self.scale + self.mean

    def slopes(self) -> np.ndarray:
        return self.slope * self.scale

    def index(self, target: Any) -> int:
        """Return the output that ``explain`` is asked about."""
        n = len(self.mean)
        if isinstance(target, str) and target == "predicted" and n == 1:
            return 0
        if isinstance(target, str) and target in (self.names or ()):
            return (self.names or []).index(target)
        if isinstance(target, Integral) and not isinstance(target, bool) and 0 <= int(target) < n:
            return int(target)
        named = f" Their names are {self.names[:50]}." if self.names else ""
        problem = f"target={target!r} is not the index of an output"
        raise ValueError(f"{problem}: they are 0 to {n - 1}.{named}")

    def numbers(self, outputs: np.ndarray) -> np.ndarray:
        """Return predictions in the units and the shape of y."""
        predictions = self.values(outputs)
        return predictions[:, 0] if self.flat else predictions

    def score(self, y: Any, predicted: np.ndarray, sample_weight: Any) -> float:
        """Return R², for any y that `read` takes."""
        true, _ = match_columns(y, as_numbers(y, self.time_unit)[0], self.names)
        size = _magnitude(true.reshape(len(true), -1))
        true, predicted = (values.reshape(len(values), -1) for values in (true, predicted))
        return float(r2_score(true / size, predicted / size, sample_weight=sample_weight))


def as_numbers(y: Any, unit: str | None) -> tuple[np.ndarray, str | None]:
    """Return y as floats, and the unit of time that they count, which is `unit` if given."""
    values = read_present(y)
    if values.dtype.kind in "mM":
        unit = unit or np.datetime_data(values.dtype)[0]
        values = (values - np.zeros((), values.dtype)) / np.array(1, f"m8[{unit}]")
    # The check adds the values up, which may overflow.
    with np.errstate(over="ignore", invalid="ignore"), config_context(assume_finite=False):
        return check_array(values, ensure_2d=False, dtype=np.float64, input_name="y"), unit


def _magnitude(columns: np.ndarray) -> np.ndarray:
    """Return a power of two near each column's largest value, so that squares stay in range."""
    return np.ldexp(0.5, np.frexp(np.abs(columns).max(axis=0))[1])
