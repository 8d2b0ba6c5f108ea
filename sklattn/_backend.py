"""All that depends on Keras's back end: start-up, fast kernels, compiling.

Each function has a portable form in `keras.ops`, and most have a faster one
for TensorFlow. Import this module before Keras.
"""

from __future__ import annotations

import os
import sys
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache
from typing import Any

Tensor = Any


@contextmanager
def _quiet_start() -> Iterator[None]:
    """Keep TensorFlow's start-up notes, which its C++ code writes, off the terminal."""
    level = "TF_CPP_MIN_LOG_LEVEL"
    with ExitStack() as undo:
        if "tensorflow" not in sys.modules and level not in os.environ:
            os.environ[level] = "3"  # read once, on import
            undo.callback(os.environ.pop, level, None)
            with suppress(OSError), open(os.devnull, "w") as null:
                terminal = os.dup(2)
                undo.callback(os.close, terminal)
                undo.callback(os.dup2, terminal, 2)
                os.dup2(null.fileno(), 2)
        yield


def _share_the_machine() -> None:
    """Honour a worker's thread limit and let several fits share a GPU.

    TensorFlow accepts these only before it starts; a choice already made stands.
    """
    with suppress(RuntimeError, ValueError):
        threads, config = os.environ.get("OMP_NUM_THREADS", ""), tf.config.threading
        if threads.isdigit():
            if not (
                os.getenv("TF_NUM_INTRAOP_THREADS") or config.get_intra_op_parallelism_threads()
            ):
                config.set_intra_op_parallelism_threads(int(threads))
            if not (
                os.getenv("TF_NUM_INTEROP_THREADS") or config.get_inter_op_parallelism_threads()
            ):
                config.set_inter_op_parallelism_threads(int(threads))
        for gpu in tf.config.list_physical_devices("GPU"):
            tf.config.experimental.set_memory_growth(gpu, True)


with _quiet_start():
    import keras
    from keras import ops

    IS_TENSORFLOW = keras.config.backend() == "tensorflow"
    if IS_TENSORFLOW:
        import tensorflow as tf

        _share_the_machine()

#: JAX compiles once per shape, so its batches are padded to a few shapes.
FEW_SHAPES = keras.config.backend() == "jax"


def has_gpu() -> bool:
    """Return whether the back end will run on a GPU."""
    if IS_TENSORFLOW:
        return bool(tf.config.get_visible_devices("GPU"))
    import jax

    return jax.default_backend() == "gpu"


def embedding_bag(table: keras.Variable, rows: Tensor, weights: Tensor) -> Tensor:
    """Sum ``weights * table[rows]`` over the last axis of (batch, steps, slots) inputs."""
    if not IS_TENSORFLOW:
        return ops.einsum("bts,btsf->btf", weights, ops.take(table, rows, axis=0))
    # Gather each distinct row once; the gradient then touches only those rows.
    shape = tf.shape(rows, out_type=tf.int64)
    weights = tf.reshape(weights, [-1, shape[2]])
    used = tf.where(weights != 0)
    distinct, position = tf.unique(tf.gather_nd(tf.reshape(rows, [-1, shape[2]]), used), tf.int64)
    sums = tf.raw_ops.SparseTensorDenseMatMul(
        a_indices=tf.stack([used[:, 0], position], axis=1),
        a_values=tf.gather_nd(weights, used),
        a_shape=[shape[0] * shape[1], tf.size(distinct, tf.int64)],
        b=tf.gather(table.value, distinct),
    )
    return tf.reshape(sums, [shape[0], shape[1], table.shape[1]])


def mirror(values: Tensor, lengths: Tensor) -> Tensor:
    """Reverse each row of (batch, steps, features) within its own length."""
    shape = ops.shape(values)
    steps, lengths = ops.arange(shape[1], dtype="int32"), lengths[:, None]
    order = ops.where(steps < lengths, lengths - 1 - steps, steps)
    if not IS_TENSORFLOW:
        return ops.take_along_axis(values, order[..., None], axis=1)
    # Faster than reverse_sequence. A custom gradient would keep every trace alive for good.
    rows = tf.broadcast_to(tf.range(shape[0])[:, None], tf.shape(order))
    return tf.gather_nd(values, tf.stack([rows, order], axis=-1))


def pick(values: Tensor, places: Tensor) -> Tensor:
    """Return one value of (batch, queries, choices) for each of `places` (batch, queries)."""
    if IS_TENSORFLOW:  # far cheaper to differentiate than take_along_axis
        return tf.gather_nd(values, places[..., None], batch_dims=2)
    return ops.take_along_axis(values, places[..., None], axis=2)[..., 0]


def dropout(values: Tensor, rate: float, seed: keras.random.SeedGenerator) -> Tensor:
    """Set a share of `values` to 0, and scale the others to keep the mean."""
    if not IS_TENSORFLOW or not 1 <= rate * 256 <= 255:
        return keras.random.dropout(values, rate, seed=seed)
    # One byte decides each value, which takes a quarter of the random numbers.
    size, level = tf.size(values), round(rate * 256)
    bits = tf.random.stateless_uniform(
        [size // 4 + 1], tf.cast(seed.next(), tf.int32), None, None, tf.int32
    )
    draws = tf.reshape(tf.reshape(tf.bitcast(bits, tf.uint8), [-1])[:size], tf.shape(values))
    return values * (tf.cast(draws >= level, values.dtype) * (256 / (256 - level)))


def fused_lstm(cell: Any, inputs: Tensor, state: list[Tensor]) -> tuple[Tensor, ...] | None:
    """Run an LSTM as one CPU kernel, or return None where Keras's own path is better.

    The kernel is faster than a loop of small operations and several times
    cheaper to trace. A GPU keeps Keras's path, which calls cuDNN.
    """
    if not IS_TENSORFLOW or has_gpu() or cell.recurrent_dropout or cell.compute_dtype != "float32":
        return None

    def reorder(gates: Tensor) -> Tensor:
        # BlockLSTMV2 has Keras's order, but TensorFlow gives it this kernel's gradient.
        input_gate, forget, candidate, output = tf.split(gates, 4, axis=-1)
        return tf.concat([input_gate, candidate, forget, output], axis=-1)

    no_peephole = tf.zeros([cell.units])
    result = tf.raw_ops.BlockLSTM(
        seq_len_max=tf.shape(inputs, tf.int64)[1],
        x=tf.transpose(inputs, [1, 0, 2]),
        h_prev=state[0],
        cs_prev=state[1],
        w=reorder(tf.concat([cell.kernel, cell.recurrent_kernel], axis=0)),
        b=reorder(cell.bias),
        wci=no_peephole,
        wcf=no_peephole,
        wco=no_peephole,
        forget_bias=0.0,
        cell_clip=-1.0,
    )
    return result.h[-1], tf.transpose(result.h, [1, 0, 2]), [result.h[-1], result.cs[-1]]


@keras.saving.register_keras_serializable("sklattn")
class LazyAdam(keras.optimizers.Adam):
    """Adam that leaves alone the embedding rows which a batch does not use."""

    def update_step(self, gradient: Tensor, variable: Any, learning_rate: Tensor) -> None:
        index = self._get_variable_index(variable)
        m, v = self._momentums[index], self._velocities[index]
        step = ops.cast(self.iterations + 1, "float32")
        rate = ops.convert_to_tensor(learning_rate, "float32")
        powers = self.beta_1**step, self.beta_2**step
        if IS_TENSORFLOW and not isinstance(gradient, tf.IndexedSlices):
            tf.raw_ops.ResourceApplyAdam(
                var=variable.handle,
                m=m.value.handle,
                v=v.value.handle,
                beta1_power=powers[0],
                beta2_power=powers[1],
                lr=rate,
                beta1=self.beta_1,
                beta2=self.beta_2,
                epsilon=self.epsilon,
                grad=gradient,
            )
            return

        def moments(g: Tensor, old_m: Tensor, old_v: Tensor) -> tuple[Tensor, ...]:
            new_m = self.beta_1 * old_m + (1 - self.beta_1) * g
            new_v = self.beta_2 * old_v + (1 - self.beta_2) * g * g
            size = rate * ops.sqrt(1 - powers[1]) / (1 - powers[0])
            return new_m, new_v, size * new_m / (ops.sqrt(new_v) + self.epsilon)

        if IS_TENSORFLOW:
            rows, position = tf.unique(gradient.indices)
            summed = tf.math.unsorted_segment_sum(gradient.values, position, tf.size(rows))
            new_m, new_v, change = moments(
                summed, tf.gather(m.value, rows), tf.gather(v.value, rows)
            )
            self.assign(m, tf.IndexedSlices(new_m, rows))
            self.assign(v, tf.IndexedSlices(new_v, rows))
            # Reading and writing the rows is faster than TensorFlow's sparse subtraction.
            self.assign(variable, tf.IndexedSlices(tf.gather(variable, rows) - change, rows))
            return
        new_m, new_v, change = moments(gradient, m.value, v.value)
        used = True
        if variable.name.endswith("_table"):
            used = ops.any(gradient != 0, axis=1, keepdims=True)
        self.assign(m, ops.where(used, new_m, m.value))
        self.assign(v, ops.where(used, new_v, v.value))
        self.assign_sub(variable, ops.where(used, change, 0))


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


def stepper(model: keras.Model, training: bool) -> Callable[[Any], dict[str, float]]:
    """Return a function that trains or tests a compiled model on one batch.

    TensorFlow traces it once for all shapes. Called directly, it saves the
    milliseconds that ``tf.data`` spends on each batch and on each epoch.
    """
    if not IS_TENSORFLOW:
        on_batch = model.train_on_batch if training else model.test_on_batch
        return lambda batch: on_batch(*batch, return_dict=True)
    step = model.train_step if training else model.test_step
    traces: list[Any] = []

    def run(batch: Any) -> dict[str, float]:
        if not traces:
            with _tracing:
                function = tf.function(step, input_signature=[_signature(batch)], autograph=False)
                traces.append(function.get_concrete_function())
        logs = traces[0](as_tensors(batch))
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
                return function(values, *inputs)
        return function(values, *as_tensors(inputs))

    return call
