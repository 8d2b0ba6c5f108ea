"""The operations of the forward passes, in Keras. `_runtime.ops` has them in NumPy."""

from keras import ops
from keras.ops import (
    arange,
    cast,
    clip,
    concatenate,
    cumsum,
    dtype,
    einsum,
    log,
    logical_and,
    matmul,
    max,
    maximum,
    mean,
    one_hot,
    ones_like,
    pad,
    relu,
    reshape,
    roll,
    rsqrt,
    shape,
    sigmoid,
    softmax,
    sqrt,
    stop_gradient,
    sum,
    take,
    tanh,
    tile,
    transpose,
    unstack,
    where,
    zeros,
    zeros_like,
)
from keras.random import uniform

from sklattn._backend.kernels import dropout, embedding_bag, pick
from sklattn._passes.parts import Tensor


def inner_pairs(queries: Tensor, values: Tensor) -> Tensor:
    """Return the inner product of each query with each step of its row."""
    return einsum("bqf,btf->bqt", queries, values)


def mix_steps(values: Tensor, kernel: Tensor) -> Tensor:
    """Map each feature's values over time through a steps-by-steps `kernel`."""
    return einsum("bif,ij->bjf", values, kernel)


def inner_with(values: Tensor, vector: Tensor) -> Tensor:
    """Return the inner product of the last axis of `values` with `vector`."""
    return sum(values * vector, axis=-1)


def weighted_sum(values: Tensor, weights: Tensor) -> Tensor:
    """Sum ``values * weights`` of shape (batch, steps, features) over the steps."""
    return sum(values * weights, axis=1)


def gelu(values: Tensor) -> Tensor:
    """Return each value times the normal distribution's mass below it."""
    return ops.gelu(values, approximate=False)


def layer_norm(values: Tensor, kernel: Tensor, bias: Tensor, epsilon: float) -> Tensor:
    """Standardise the last axis, then scale and shift it."""
    centred = values - mean(values, axis=-1, keepdims=True)
    return (
        centred * rsqrt(mean(centred * centred, axis=-1, keepdims=True) + epsilon) * kernel + bias
    )
