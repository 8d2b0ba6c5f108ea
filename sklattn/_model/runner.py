"""A trained network's weights, and the ways to run them."""

from __future__ import annotations

import threading
from typing import Any

import numpy as np

from sklattn._runtime.engine import Engine
from sklattn._spec import Spec

_building = threading.Lock()


class Runner:
    """Holds a network, which after loading is built only when it is first needed."""

    def __init__(self, spec: Spec, weights: dict[str, np.ndarray], network: Any = None) -> None:
        self.spec, self._weights, self._network = spec, weights, network

    @property
    def network(self) -> Any:
        """The Keras model."""
        with _building:
            if self._network is None:
                from sklattn._networks import build_network

                network = build_network(self.spec)
                network.assign(self._weights)
                self._network = network
        return self._network

    def weights(self) -> dict[str, np.ndarray]:
        """Return the weights by name, which does not depend on Keras's order."""
        return self._weights if self._network is None else self._network.named_weights()

    def engine(self, n_words: int) -> Engine:
        """Return what should run the network over that many words."""
        from sklattn._networks.engine import KerasEngine

        return KerasEngine(self.network)
