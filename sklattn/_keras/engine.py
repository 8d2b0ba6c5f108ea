"""Prediction in Keras."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from sklattn._data.batches import round_up
from sklattn._keras import startup, tracing
from sklattn._keras.builder import KerasBuilder
from sklattn._nn.engine import Engine
from sklattn._nn.spec import Spec


class KerasEngine(Engine):
    """Runs a Keras network's methods, compiled."""

    few_shapes = startup.FEW_SHAPES
    #: A GPU runs the rows of a batch side by side. These values take 1 GB.
    max_rows, max_steps, max_values = 512, 131_072, 250_000_000
    n_buckets = 1 if few_shapes else 4
    max_tokens, token_buckets = 16_384, n_buckets

    def function(self, method: str) -> Callable[..., Any]:
        return tracing.compiled(self.network, method)

    def fill(self, rows: np.ndarray) -> np.ndarray:
        return np.resize(rows, round_up(len(rows))) if self.few_shapes else rows

    def as_tensors(self, arrays: Any) -> Any:
        return tracing.as_tensors(arrays)


def block_engine(kind: type, spec: Spec, weights: Mapping[str, np.ndarray]) -> KerasEngine:
    """Return an engine for one block, which has those `weights`."""
    builder = KerasBuilder(spec.updated({"mixed_precision": False}), seed=0)
    block = builder.block(kind, "block")
    for variable in block.weights:
        variable.assign(np.array(weights[builder.names[id(variable)].removeprefix("block/")]))
    return KerasEngine(block)
