"""A trained network: its saved form, and running it over many rows."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from dataclasses import asdict
from typing import Any, Self

import numpy as np

from sklattn._engine.batches import inference_batches
from sklattn._spec import Spec

_building = threading.Lock()


class Runner:
    """Holds a network, which after loading is built only when it is first needed."""

    def __init__(self, spec: Spec, network: Any = None, weights: Any = None) -> None:
        self.spec = spec
        self._network, self._weights = network, weights
        self._functions: dict[str, Callable[..., Any]] = {}

    @property
    def network(self) -> Any:
        """The Keras model."""
        with _building:
            if self._network is None:
                from sklattn._networks import build_network

                network = build_network(self.spec)
                for variable in network.weights:
                    variable.assign(np.array(self._weights[_name(variable)]))
                self._network, self._weights = network, None
        return self._network

    def weights(self) -> dict[str, np.ndarray]:
        """Return the weights by name, which does not depend on Keras's order."""
        with _building:
            if self._network is None:
                return dict(self._weights)
        return {_name(v): np.asarray(v.numpy()) for v in self._network.weights}

    def save(self) -> dict[str, Any]:
        """Return plain data from which `load` makes an equal runner."""
        return {"spec": asdict(self.spec), "weights": self.weights()}

    @classmethod
    def load(cls, saved: dict[str, Any]) -> Self:
        """Undo `save`, without importing Keras."""
        return cls(Spec(**saved["spec"]), weights=saved["weights"])

    def function(self, method: str) -> Callable[..., Any]:
        """Return a method of the network, compiled."""
        if method not in self._functions:
            from sklattn._backend import compiled

            self._functions[method] = compiled(self.network, method)
        return self._functions[method]

    def run(
        self, method: str, inputs: Callable[[np.ndarray, int], Any], lengths: np.ndarray
    ) -> Iterator[tuple[np.ndarray, Any]]:
        """Yield the rows of each batch and the method's result: an array or a dict of them."""
        for rows, n_real, width in inference_batches(lengths, self.spec.max_length):
            result = self.function(method)(inputs(rows, width))
            if isinstance(result, dict):
                yield rows[:n_real], {key: np.asarray(result[key])[:n_real] for key in result}
            else:
                yield rows[:n_real], np.asarray(result)[:n_real]

    def collect(
        self, method: str, inputs: Callable[[np.ndarray, int], Any], lengths: np.ndarray
    ) -> np.ndarray:
        """Return the method's result for all rows, in their own order."""
        collected = np.empty((0, 0), dtype=np.float32)
        for rows, result in self.run(method, inputs, lengths):
            if not collected.size:
                collected = np.empty((len(lengths), result.shape[1]), dtype=np.float32)
            collected[rows] = result
        return collected


def _name(variable: Any) -> str:
    """Name a weight by the layer that we named, skipping the cell that Keras puts in an RNN."""
    return "/".join([part for part in variable.path.split("/") if "cell" not in part][-2:])
