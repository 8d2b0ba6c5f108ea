"""Models that score a text beside the network."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np

from sklattn._data.encoded import Encoded


class Scorer:
    """Its scores are added to the network's logits or standardised outputs, before calibration."""

    kind: ClassVar[str]

    @classmethod
    def suits(cls, parameters: Mapping[str, Any]) -> bool:
        """Return whether a classifier's or a regressor's parameters ask for this scorer."""
        raise NotImplementedError

    @classmethod
    def fit(cls, text: Encoded, targets: np.ndarray, weights: np.ndarray, rows: np.ndarray) -> Self:
        """Learn from `rows` alone."""
        raise NotImplementedError

    def scores(self, text: Encoded, rows: np.ndarray) -> np.ndarray:
        """Return scores of shape (rows, outputs)."""
        raise NotImplementedError

    def state(self) -> dict[str, Any]:
        """Return the constructor's arguments, as plain data and arrays."""
        return dict(vars(self))


#: A fit adds each that suits its parameters.
SCORERS: list[type[Scorer]] = []
