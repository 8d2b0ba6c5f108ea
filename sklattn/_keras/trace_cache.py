"""Networks in training, kept with their traced steps for later fits."""

import gc
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import keras
import numpy as np
from cachetools import LRUCache

from sklattn._keras.models import Network, build_network
from sklattn._keras.optimizer import slow_down
from sklattn._keras.tracing import traced_step
from sklattn._keras.user_callbacks import copied
from sklattn._nn.spec import Spec

#: Traced networks kept for later fits of the same shape, and the most weights in all: enough
#: for the cells of a grid, in about 200 MB with their optimizers.
_MAX_IDLE, _MAX_IDLE_WEIGHTS = 8, 12_000_000


def _size(traced: "TracedModel") -> int:
    return max(traced.model.count_params(), _MAX_IDLE_WEIGHTS // _MAX_IDLE)


_idle: "LRUCache[Spec, TracedModel]" = LRUCache(_MAX_IDLE_WEIGHTS, getsizeof=_size)
_idle_lock = threading.Lock()
#: About how many weights of earlier models wait in reference cycles. Collecting those is slow.
_dropped = [0]


class TracedModel:
    """A network in training, with its traced steps."""

    def __init__(self, model: Network, optimizer: Any = None) -> None:
        self.model = model
        #: The parameter that the optimizer was made from, and the rate that it was last given.
        self.optimizer, self.rate = optimizer, 0.0
        #: The copies of callbacks whose training has begun.
        self.begun: list[Any] = []
        self._copies: list[tuple[Any, Any]] = []
        self.trace_anew()

    def trace_anew(self) -> None:
        self.steps = {mode: traced_step(self.model, mode == "train") for mode in ("train", "test")}
        self._initial_values: list[np.ndarray | None] = []

    def copies_of(self, callbacks: Sequence[Any]) -> list[Any]:
        """Return a copy of each callback: the same one for as long as it stays in the list."""
        known = {id(original): own for original, own in self._copies}
        copies = [copied(own, known) for own in callbacks]
        self._copies = list(zip(callbacks, copies, strict=True))
        return copies

    def build_optimizer(self) -> None:
        """Make the variables of the compiled model's optimizer, and note how they start."""
        optimizer = self.model.optimizer
        if not optimizer.built:
            optimizer.build(self.model.trainable_variables)
            if pace := getattr(self.model.spec.embedder, "encoder_pace", 0):
                slow_down(optimizer, self.model.embedding.encoder.trainable_variables, pace)
        if not self._initial_values:
            values = (np.asarray(variable.numpy()) for variable in optimizer.variables)
            self._initial_values = [value if value.any() else None for value in values]

    def reset_optimizer(self) -> None:
        """Make the optimizer as it was when new, without a new trace."""
        variables = self.model.optimizer.variables
        for variable, first in zip(variables, self._initial_values, strict=True):
            zeros = keras.ops.zeros(variable.shape, variable.dtype)
            variable.assign(zeros if first is None else first)


@contextmanager
def on_a_copy(network: Network, reusable: bool) -> Iterator[TracedModel]:
    """Yield a copy of `network` to train, and take its weights back on success.

    Tracing costs as much as a small fit, so a `reusable` copy, which no user's code
    has touched, is kept for later fits of the same spec.
    """
    with _idle_lock:
        traced = _idle.pop(network.spec, None) if reusable else None
    traced = traced or TracedModel(build_network(network.spec))
    _assign(_state(traced.model), _state(network))
    yield traced
    _assign(_state(network), _state(traced.model))
    with _idle_lock:
        n_before, _dropped[0] = len(_idle), _dropped[0] + _size(traced)
        if reusable and _size(traced) <= _idle.maxsize:
            _idle[network.spec] = traced
        _dropped[0] += 3 * _size(traced) * (len(_idle) <= n_before)  # with an optimizer
        collects = _dropped[0] > 2 * _MAX_IDLE_WEIGHTS
        _dropped[0] *= not collects
    if collects:
        gc.collect()


@contextmanager
def in_place(network: Network, optimizer: Any) -> Iterator[TracedModel]:
    """Yield `network` itself, which keeps its trace while `optimizer` stays. Undo a failure."""
    before = [variable.numpy() for variable in network.trainable_weights]
    network.traced = network.traced or TracedModel(network, optimizer)
    if network.traced.optimizer != optimizer:  # the next training compiles a new one
        network.traced.optimizer, network.traced.rate, network.compiled = optimizer, 0.0, False
        network.traced.trace_anew()
    try:
        yield network.traced
    except BaseException:
        _assign(network.trainable_weights, before)
        network.traced, network.compiled = None, False  # the optimizer may hold NaN
        raise


def _state(model: Network) -> list[keras.Variable]:
    """Return the weights and the dropout's seeds, without what compiling adds."""
    metrics = {id(variable) for variable in model.metrics_variables}
    return [variable for variable in model.variables if id(variable) not in metrics]


def _assign(variables: list[keras.Variable], values: list[Any]) -> None:
    for variable, value in zip(variables, values, strict=True):
        variable.assign(keras.ops.convert_to_numpy(value))
