"""Run a network's methods over many rows."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from sklattn._data.batches import inference_batches
from sklattn._spec import Spec

#: Makes the inputs of some rows, padded to a width.
MakeInputs = Callable[[np.ndarray, int], Any]


class Engine:
    """Cuts rows into batches for the methods of `network`."""

    few_shapes = False

    def __init__(self, network: Any) -> None:
        self.network = network
        self.spec: Spec = network.spec

    def function(self, method: str) -> Callable[..., Any]:
        """Return a method of the network, which takes one batch."""
        return getattr(self.network, method)

    def as_tensors(self, arrays: Any) -> Any:
        """Return nested `arrays` in the form that is quickest to pass many times."""
        return arrays

    def run(
        self, method: str, inputs: MakeInputs, lengths: np.ndarray
    ) -> Iterator[tuple[np.ndarray, Any]]:
        """Yield the rows of each batch and the method's result: an array or a dict of them."""
        function, limit = self.function(method), self.spec.max_length
        for rows, n_real, width in inference_batches(lengths, limit, self.few_shapes):
            result = function(inputs(rows, width))
            if isinstance(result, dict):
                yield rows[:n_real], {key: np.asarray(result[key])[:n_real] for key in result}
            else:
                yield rows[:n_real], np.asarray(result)[:n_real]

    def collect(self, method: str, inputs: MakeInputs, lengths: np.ndarray) -> np.ndarray:
        """Return the method's result for all rows, in their own order."""
        collected = np.empty((0, 0), dtype=np.float32)
        for rows, result in self.run(method, inputs, lengths):
            if not collected.size:
                collected = np.empty((len(lengths), result.shape[1]), dtype=np.float32)
            collected[rows] = result
        return collected
