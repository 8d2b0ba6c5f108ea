"""What every task provides."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np


@dataclass(frozen=True)
class Task:
    """Turns a user's y into targets, and a model's outputs into answers.

    Its fields are saved with the model, so they are plain data and arrays.
    """

    kind: ClassVar[str]

    def targets_of(self, y: Any, documents: Any) -> Any:
        """Return the targets of further rows, which change nothing of the task."""

    def require_same_outputs(self, earlier: Self, targets: Any, weights: np.ndarray) -> None:
        """Refuse a warm start on `targets` that ask for other outputs than `earlier` has."""
