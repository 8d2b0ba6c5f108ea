"""Numbers in, numbers out."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils.validation import check_array

from sklattn._model import calibration
from sklattn._model.task import Calibrated


@dataclass(frozen=True)
class Regression(Calibrated):
    """Targets are standardised columns. Each array has a value per column."""

    kind: ClassVar[str] = "regression"
    flat: bool  # whether y had one dimension
    mean: np.ndarray
    scale: np.ndarray
    slope: np.ndarray
    offset: np.ndarray

    @classmethod
    def read(cls, y: Any, earlier: Self | None) -> tuple[Self, np.ndarray]:
        """Return the task, which is `earlier` if there is one, and the targets."""
        y = check_array(y, ensure_2d=False, dtype=np.float64, input_name="y")
        columns = y.reshape(len(y), -1)
        spread = columns.std(axis=0)
        task = earlier or cls(
            flat=y.ndim == 1,
            mean=columns.mean(axis=0),
            scale=np.where(spread > 0, spread, 1.0),
            slope=np.ones_like(spread),
            offset=np.zeros_like(spread),
        )
        if columns.shape[1] != len(task.mean):
            raise ValueError(
                f"y has {columns.shape[1]} targets, but was fitted with {len(task.mean)}."
            )
        return task, ((columns - task.mean) / task.scale).astype(np.float32)

    def calibrated(self, outputs: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> Self:
        slope, offset = calibration.line(outputs, targets)
        return replace(self, slope=slope, offset=offset)

    def recalibrated(self, before: np.ndarray, after: np.ndarray) -> Self:
        means = before.mean(axis=0), after.mean(axis=0)
        slope = self.slope / calibration.growth(before - means[0], after - means[1], axis=0)
        offset = self.offset + self.slope * means[0] - slope * means[1]
        return replace(self, slope=slope, offset=offset)

    def numbers(self, outputs: np.ndarray) -> np.ndarray:
        """Return predictions in the units and the shape of y."""
        predictions = (outputs * self.slope + self.offset) * self.scale + self.mean
        return predictions[:, 0] if self.flat else predictions
