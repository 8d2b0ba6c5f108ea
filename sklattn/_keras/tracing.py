"""Compile a model's steps and methods, once for all shapes where the back end can."""

import threading
import weakref
from collections.abc import Callable
from functools import lru_cache
from itertools import chain
from typing import Any

import keras
import numpy as np
from keras import ops

from sklattn._data.batches import NO_DROPOUT, few_token_shapes
from sklattn._keras.bags import with_bags
from sklattn._keras.optimizer import knowing_rows
from sklattn._keras.startup import IS_TENSORFLOW
from sklattn._nn.ops import Tensor
from sklattn._nn.spec import Spec

if IS_TENSORFLOW:
    import tensorflow as tf


def as_tensors(values: Any) -> Any:
    convert = tf.convert_to_tensor if IS_TENSORFLOW else ops.convert_to_tensor
    return keras.tree.map_structure(convert, values)


def _signature(values: Any) -> Any:
    """Describe nested arrays with rows and steps left open, so that one trace serves all."""

    def describe(value: Tensor) -> Any:
        shape = [None] * len(value.shape)
        if len(shape) > 2:
            shape[-1] = value.shape[-1]
        return tf.TensorSpec(shape, value.dtype)

    return keras.tree.map_structure(describe, values)


def on_device(batch: Any, spec: Spec, random: np.random.Generator | None) -> Any:
    """Return a batch as the tensors that a `traced_step` takes. `random` is for training."""
    inputs, *rest = batch
    if not IS_TENSORFLOW:
        return as_tensors((few_token_shapes(inputs), *rest))
    inputs = with_bags(inputs, spec, None if NO_DROPOUT in inputs else random)
    return {name: tf.constant(own) for name, own in inputs.items()}, *map(tf.constant, rest)


def to_host(steps: list[tuple[dict[str, Tensor], int]]) -> dict[str, float]:
    """Return the means of some steps' logs, given with their rows. This waits for the device."""
    sizes, last = [size for _, size in steps], steps[-1][0]
    # Keras's loss is a running mean already.
    return {"loss": float(last["loss"])} | {
        name: float(np.average([float(logs[name]) for logs, _ in steps], weights=sizes))
        for name in last.keys() - {"loss"}
    }


def traced_step(model: keras.Model, training: bool) -> Callable[[Any], dict[str, Tensor]]:
    """Return a function that trains or tests a compiled model on one batch.

    It gives the mean losses since the metrics were reset, and leaves them on the device.
    TensorFlow traces it once for all shapes. Called directly, it saves the
    milliseconds that ``tf.data`` spends on each batch and on each epoch.
    """
    if not IS_TENSORFLOW:
        return _jax_step(model, training)

    def step(batch: Any) -> dict[str, Tensor]:
        with knowing_rows(model.optimizer, batch[0]):
            return (model.train_step if training else model.test_step)(batch)

    traces: dict[tuple[int, int], Any] = {}

    def run(batch: Any) -> dict[str, Tensor]:
        # Batches differ in which inputs they have, and in whether their targets are probabilities.
        if (kind := (len(batch[0]), len(batch[1].shape))) not in traces:
            with _tracing:
                function = tf.function(step, input_signature=[_signature(batch)], autograph=False)
                traces[kind] = function.get_concrete_function()
        return traces[kind](batch)

    return run


def _jax_step(model: keras.Model, training: bool) -> Callable[[Any], dict[str, Tensor]]:
    """Keras's ``train_on_batch`` waits for each loss, and in some versions resets the mean."""
    is_built = False

    def run(batch: Any) -> dict[str, Tensor]:
        nonlocal is_built
        if not is_built:  # it makes the compiled function, and the variables of the metrics
            on_batch = model.train_on_batch if training else model.test_on_batch
            logs, is_built = on_batch(*batch, return_dict=True), True
            return logs
        groups = [model.trainable_variables, model.non_trainable_variables, model.metrics_variables]
        if training:
            groups.insert(2, model.optimizer.variables)
        function = model.train_function if training else model.test_function
        logs, state = function(tuple([v.value for v in group] for group in groups), iter([batch]))
        for variable, value in zip(chain(*groups), chain(*state), strict=True):
            variable.assign(value)
        return logs

    return run


_tracing = threading.Lock()
_jitted: weakref.WeakKeyDictionary[Any, dict[str, Any]] = weakref.WeakKeyDictionary()


@lru_cache(maxsize=12)
def _trace_slot(*_key: Any) -> list[Any]:
    return []


def compiled(network: Any, method: str) -> Callable[..., Any]:
    """Return ``network.method`` compiled, and safe to call from several threads.

    The weights are arguments, so TensorFlow's trace serves every network of the
    same spec and keeps none of them alive.
    """
    reference, weights = weakref.ref(network), network.weights

    def pure(values: list[Tensor], *inputs: Any) -> Any:
        owner: Any = reference()
        with keras.StatelessScope(list(zip(owner.weights, values, strict=True))):
            return getattr(owner, method)(*inputs)

    def call(*inputs: Any) -> Any:
        values = [weight.value for weight in weights]
        with _tracing:
            if IS_TENSORFLOW:
                slot = _trace_slot(network.spec, method)
                if not slot:
                    function = tf.function(pure, autograph=False)
                    slot.append(function.get_concrete_function(values, *_signature(inputs)))
                function = slot[0]
            else:
                import jax

                function = _jitted.setdefault(network, {}).setdefault(method, jax.jit(pure))
                # JAX traces anew for each shape, and Keras's layers cannot be traced in parallel.
                return function(values, few_token_shapes(inputs[0]), *inputs[1:])
        return function(values, *as_tensors(inputs))

    return call
