"""Operations that have a faster form than the one in `keras.ops`."""

from collections.abc import Callable

import keras
import numpy as np
from keras import ops

from sklattn._keras import startup
from sklattn._keras.startup import IS_TENSORFLOW
from sklattn._nn.ops import Tensor

if IS_TENSORFLOW:
    import tensorflow as tf


def accumulate(function: Callable[..., Tensor], items: Tensor, first: Tensor) -> Tensor:
    if IS_TENSORFLOW:  # where Keras's scan needs the number of items before it is traced
        return tf.scan(function, items, first)
    return ops.scan(lambda last, item: (function(last, item),) * 2, first, items)[1]


def embedding_bag(table: keras.Variable, rows: Tensor, weights: Tensor) -> Tensor:
    return ops.einsum("bts,btsf->btf", weights, ops.take(table, rows, axis=0))


def used_rows(table: keras.Variable, inputs: dict[str, Tensor]) -> Tensor:
    return tf.gather(table.value, inputs[f"{table.name}_rows"])


def sparse_bag(table: keras.Variable, inputs: dict[str, Tensor], name: str) -> Tensor:
    """Return the same from what `bags.with_bags` has made of the input of that `name`."""
    found = used_rows(table, inputs)
    cells, weights = tf.reshape(inputs[f"{name}_cells"], [-1, 2]), inputs[f"{name}_weights"]
    n_rows, n_steps, _ = tf.unstack(tf.shape(inputs[name], tf.int64))
    if startup.has_gpu():  # where the sparse product below has no deterministic kernel
        scaled = tf.gather(found, cells[:, 1]) * weights[:, None]
        sums = tf.math.unsorted_segment_sum(scaled, cells[:, 0], n_rows * n_steps)
    else:
        shape = [n_rows * n_steps, tf.shape(found, tf.int64)[0]]
        sums = tf.raw_ops.SparseTensorDenseMatMul(
            a_indices=cells, a_values=weights, a_shape=shape, b=found
        )
    return tf.reshape(sums, [n_rows, n_steps, table.shape[1]])


def mirror(mask: Tensor) -> Callable[[Tensor], Tensor]:
    """Return a function that reverses each row of (batch, steps, features) within its `mask`."""
    n_rows, n_steps = ops.shape(mask)
    steps = ops.arange(n_steps, dtype="int32")
    lengths = ops.sum(ops.cast(mask, "int32"), axis=1, keepdims=True)
    order = ops.where(steps < lengths, lengths - 1 - steps, steps)
    if not IS_TENSORFLOW:
        return lambda values: ops.take_along_axis(values, order[..., None], axis=1)
    # Faster than reverse_sequence. A custom gradient would keep every trace alive for good.
    places = tf.stack([tf.broadcast_to(tf.range(n_rows)[:, None], tf.shape(order)), order], axis=-1)
    return lambda values: tf.gather_nd(values, places)


def pick(values: Tensor, indices: Tensor) -> Tensor:
    if IS_TENSORFLOW:  # far cheaper to differentiate than take_along_axis
        return tf.gather_nd(values, indices[..., None], batch_dims=2)
    return ops.take_along_axis(values, indices[..., None], axis=2)[..., 0]


def log_softmax_at(logits: Tensor, ids: Tensor) -> Tensor:
    """Return the log-probabilities of `ids`, of shape (batch, steps), under each row's logits."""
    if not IS_TENSORFLOW:
        return ops.take_along_axis(ops.log_softmax(logits), ids, axis=1)
    return tf.gather_nd(tf.nn.log_softmax(logits), ids[..., None], batch_dims=1)


def dropout(values: Tensor, rate: float, seed: keras.random.SeedGenerator) -> Tensor:
    """Set a share of `values` to 0, and scale the others to keep the mean."""
    if not IS_TENSORFLOW or not 1 <= rate * 256 <= 255:
        return keras.random.dropout(values, rate, seed=seed)
    # One byte decides each value, which takes a quarter of the random numbers.
    size, level = tf.size(values), round(rate * 256)
    key = tf.cast(seed.next(), tf.int32)
    bits = tf.random.stateless_uniform([size // 4 + 1], key, None, None, tf.int32)
    draws = tf.reshape(tf.reshape(tf.bitcast(bits, tf.uint8), [-1])[:size], tf.shape(values))
    return values * (tf.cast(draws >= level, values.dtype) * (256 / (256 - level)))


def has_cpu_kernels(cell: keras.layers.Layer) -> bool:
    """Return whether our own kernels suit that cell of an RNN."""
    return IS_TENSORFLOW and not (startup.has_gpu() or cell.recurrent_dropout)


def fused_lstm(
    cell: keras.layers.LSTMCell, inputs: Tensor, state: list[Tensor]
) -> tuple[Tensor, ...] | None:
    """Run an LSTM as one CPU kernel, or return None where Keras's own path is better.

    The kernel is faster than a loop of small operations and several times
    cheaper to trace. A GPU keeps Keras's path, which calls cuDNN.
    """
    if not has_cpu_kernels(cell):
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


def viewer(variable: keras.Variable) -> Callable[[], np.ndarray]:
    """Return a quick function that gives a variable's values, with no copy on a CPU."""
    if not IS_TENSORFLOW:
        return lambda: np.asarray(variable.value)
    handle, is_table = variable.value.handle, variable.name.endswith("_table")

    def view() -> np.ndarray:
        if is_table:  # once it has had sparse updates, each read would copy it
            tf.raw_ops.DisableCopyOnRead(resource=handle)
        return tf.raw_ops.ReadVariableOp(resource=handle, dtype=tf.float32)._numpy()

    return view
