"""`TrainingOps` in Keras."""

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
    sin,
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

from sklattn._keras.kernels import dropout, embedding_bag, pick, sparse_bag, used_rows
from sklattn._nn.ops import Tensor


def inner_pairs(queries: Tensor, values: Tensor) -> Tensor:
    return einsum("bqf,btf->bqt", queries, values)


def mix_steps(values: Tensor, kernel: Tensor) -> Tensor:
    return einsum("bif,ij->bjf", values, kernel)


def inner_with(values: Tensor, vector: Tensor) -> Tensor:
    return matmul(values, vector[:, None])[..., 0]


def weighted_sum(values: Tensor, weights: Tensor) -> Tensor:
    if len(weights.shape) == 3 and weights.shape[-1] == 1:  # a product makes no copy of the values
        return matmul(transpose(weights, (0, 2, 1)), values)[:, 0]
    return sum(values * weights, axis=1)


def gelu(values: Tensor) -> Tensor:
    return ops.gelu(values, approximate=False)


def layer_norm(values: Tensor, kernel: Tensor, bias: Tensor, epsilon: float) -> Tensor:
    centred = values - mean(values, axis=-1, keepdims=True)
    return (
        centred * rsqrt(mean(centred * centred, axis=-1, keepdims=True) + epsilon) * kernel + bias
    )
