"""A trained network's weights, and the ways to run them."""

import os
import threading
import weakref
from typing import Any

import numpy as np

from sklattn import _process
from sklattn._embeddings import EMBEDDERS
from sklattn._limits import FEW_ROWS, MAX_GPU_STEPS
from sklattn._nn.engine import Engine
from sklattn._nn.numpy import ops, rowwise
from sklattn._nn.numpy.builder import NumpyBuilder
from sklattn._nn.spec import Spec

#: From this many words on, a GPU is worth the transfers.
_GPU_WORDS = 20_000

_building = threading.RLock()
#: The runners whose Keras model a user holds.
_exposed: "weakref.WeakSet[Runner]" = weakref.WeakSet()


class Runner:
    """Holds weights as arrays, and a Keras model only once one is asked for."""

    def __init__(self, spec: Spec, weights: dict[str, np.ndarray]) -> None:
        self.spec, self._weights = spec, weights
        self._engines: dict[Any, Engine] = {}
        self._network: Any = None
        self._on_gpu: Any = None

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy has the weights alone, and makes its own engines and Keras model."""
        return Runner, (self.spec, self.weights())

    def network(self) -> Any:
        """Return the Keras model. Call `set_keras_model` after changing its weights."""
        with _building:
            if self._network is None:
                self._network = self._build(self.spec)
        return self._network

    def set_keras_model(self, network: Any) -> None:
        """Take `network` as the Keras model, with its weights as they are now."""
        self._network = network
        self._weights, self._engines = network.named_weights(), {}

    def assign(self, weights: dict[str, np.ndarray]) -> None:
        """Take these weights, in the Keras model too if there is one."""
        if self._network is not None:
            self._network.assign(weights)
        self._weights, self._engines = weights, {}

    def expose_keras_model(self) -> Any:
        """Return the Keras model to a user, who may change its weights at any time."""
        _process.require_keras("model_")
        with _building:
            network = self.network()
            self._view = network.viewer()
            _exposed.add(self)
        return network

    def weights(self) -> dict[str, np.ndarray]:
        """Return the weights by name. They must not be changed."""
        if self in _exposed and not _process.forked_after_start():
            views = self._view()
            if not all(_is_same(view, self._weights.get(name)) for name, view in views.items()):
                self._weights, self._engines = views, {}
        return self._weights

    def engine(self, lengths: np.ndarray) -> Engine:
        """Return what should run the network over rows of those `lengths`."""
        if name := self.spec.body.layer_name:
            _process.require_keras(f"A model whose body is the Keras layer {name}")
            return self.keras_engine()
        if _is_for_the_gpu(int(lengths.sum())) and lengths.max() <= MAX_GPU_STEPS:
            return self.keras_engine()
        weights, chosen = self.weights(), rowwise if len(lengths) <= FEW_ROWS else ops
        engines = self._engines
        if chosen not in engines:
            layer = EMBEDDERS[self.spec.embedder.kind].layer
            network = NumpyBuilder(self.spec, weights, chosen).network(layer)
            engines[chosen] = Engine(network, batch_invariant=chosen is rowwise)
        return engines[chosen]

    def block_engine(
        self, kind: type, name: str, weights: dict[str, np.ndarray], n_words: int
    ) -> Engine:
        """Return what should run one block of the embedder over that much text.

        Without `weights`, it has those of the network's block of that `name`.
        """
        if not weights:
            start, named = f"embedding/{name}/", self.weights().items()
            weights = {key.removeprefix(start): w for key, w in named if key.startswith(start)}
        if _is_for_the_gpu(n_words):
            from sklattn._keras.engine import block_engine

            return block_engine(kind, self.spec, weights)
        within = {f"{name}/{key}": values for key, values in weights.items()}
        return Engine(NumpyBuilder(self.spec, within, ops).block(kind, name))

    def keras_engine(self) -> Engine:
        """Return an engine in Keras. Like NumPy's, it computes in float32."""
        from sklattn._keras.engine import KerasEngine

        with _building:
            weights = self.weights()
            if self._on_gpu is None:
                self._on_gpu = self._build(self.spec.updated({"mixed_precision": False}))
            elif "keras" not in self._engines:
                self._on_gpu.assign(weights)
            return self._engines.setdefault("keras", KerasEngine(self._on_gpu))

    def _build(self, spec: Spec) -> Any:
        from sklattn._keras.models import build_network

        network = build_network(spec)
        network.assign(self._weights)
        return network


def _is_same(view: np.ndarray, held: np.ndarray | None) -> bool:
    """Neither back end writes to memory that an array still shows, so one address is one value."""
    return held is not None and view.ctypes.data == held.ctypes.data


def _is_for_the_gpu(n_words: int) -> bool:
    if n_words < _GPU_WORDS or not _process.keras_is_running():
        return False
    from sklattn._keras import startup

    return startup.has_gpu()


def _read_exposed_weights() -> None:
    """Before a fork, take what was set through ``model_``: the child cannot ask Keras."""
    for runner in list(_exposed):
        runner.weights()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_read_exposed_weights)
