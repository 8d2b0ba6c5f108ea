"""Compile a model's steps and methods, once for all shapes where the back end can."""

import threading
import weakref
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import keras
from keras import ops

from sklattn._data.batches import few_token_shapes
from sklattn._keras.startup import IS_TENSORFLOW
from sklattn._nn.ops import Tensor

if IS_TENSORFLOW:
    import tensorflow as tf


def as_tensors(values: Any) -> Any:
    """Convert nested arrays to the back end's tensors."""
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


def traced_step(model: keras.Model, training: bool) -> Callable[[Any], dict[str, float]]:
    """Return a function that trains or tests a compiled model on one batch.

    TensorFlow traces it once for all shapes. Called directly, it saves the
    milliseconds that ``tf.data`` spends on each batch and on each epoch.
    """
    if not IS_TENSORFLOW:
        on_batch = model.train_on_batch if training else model.test_on_batch
        return lambda batch: on_batch(few_token_shapes(batch[0]), *batch[1:], return_dict=True)
    step = model.train_step if training else model.test_step
    traces: dict[int, Any] = {}

    def run(batch: Any) -> dict[str, float]:
        if (rank := batch[1].ndim) not in traces:  # labels, or their probabilities
            with _tracing:
                function = tf.function(step, input_signature=[_signature(batch)], autograph=False)
                traces[rank] = function.get_concrete_function()
        logs = traces[rank](as_tensors(batch))
        return {name: float(value) for name, value in logs.items()}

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
