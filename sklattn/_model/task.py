"""What a model is for."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np


@dataclass(frozen=True)
class Task:
    """Turns a user's y into targets, and a model's outputs into answers.

    Its fields are saved with the model, so they are plain data and arrays.
    """

    kind: ClassVar[str]


@dataclass(frozen=True)
class Calibrated(Task):
    """A task whose answers are corrected on rows that the model did not train on."""

    def calibrated(self, outputs: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> Self:
        """Return a copy that best maps the `outputs` of held-out rows to their `targets`."""
        raise NotImplementedError

    def recalibrated(self, before: np.ndarray, after: np.ndarray) -> Self:
        """Return the calibration for new weights, which turn the outputs `before` into `after`."""
        raise NotImplementedError
