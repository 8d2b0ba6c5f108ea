"""Prediction in Keras."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from sklattn._backend import startup, tracing
from sklattn._data.batches import round_up
from sklattn._runtime.engine import Engine


class KerasEngine(Engine):
    """Runs a Keras network's methods, compiled."""

    few_shapes = startup.FEW_SHAPES
    max_rows = 512
    rungs = 1 if few_shapes else 4

    def function(self, method: str) -> Callable[..., Any]:
        return tracing.compiled(self.network, method)

    def fill(self, rows: np.ndarray) -> np.ndarray:
        return np.resize(rows, round_up(len(rows))) if self.few_shapes else rows

    def as_tensors(self, arrays: Any) -> Any:
        return tracing.as_tensors(arrays)
