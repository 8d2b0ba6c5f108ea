"""Prediction in Keras."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from sklattn._backend import startup, tracing
from sklattn._runtime.engine import Engine


class KerasEngine(Engine):
    """Runs a Keras network's methods, compiled."""

    few_shapes = startup.FEW_SHAPES

    def function(self, method: str) -> Callable[..., Any]:
        return tracing.compiled(self.network, method)

    def as_tensors(self, arrays: Any) -> Any:
        return tracing.as_tensors(arrays)
