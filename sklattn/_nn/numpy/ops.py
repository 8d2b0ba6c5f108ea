"""`Ops` in NumPy."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import expit as sigmoid

from sklattn._nn.ops import AS_IN_KERAS

# Those that NumPy lacks, or has in another form, are defined below.
globals().update({name: getattr(np, name) for name in AS_IN_KERAS if hasattr(np, name)})
Array = np.ndarray

# On one short text, NumPy's wrappers around these two would cost more than they do.
sum: Any = np.add.reduce
max: Any = np.maximum.reduce

#: Whether each row of a batch has a matrix product of its own.
BY_ROW = False

#: GELU is x (1 + tanh(x p(x²))) / 2 to within 1e-7 for this polynomial, highest power first.
#: SciPy's error function would take half as long as an encoder's matrix products.
_GELU = (1.81393e-9, -1.337833e-7, 3.974072e-6, -5.52734e-5, -3.302666e-5, 0.03633415, 0.79788427)
#: The square past which the polynomial is not needed, and the values that fit the cache.
_GELU_REACH, _GELU_RUN = 36.0, 65_536


def matmul(left: Array, right: Array) -> Array:
    """Multiply matrices. The first axis of `left` holds the rows of a batch."""
    if right.ndim > 2:
        return left @ right
    return (left.reshape(-1, left.shape[-1]) @ right).reshape(*left.shape[:-1], -1)


def accumulate(function: Any, items: Array, first: Array) -> Array:
    return np.stack([first := function(first, item) for item in items])


def embedding_bag(table: Array, rows: Array, weights: Array) -> Array:
    starts = np.arange(0, rows.size + 1, rows.shape[2], dtype=np.int32)
    size = len(starts) - 1, len(table)
    bags = sparse.csr_array((weights.ravel(), rows.ravel(), starts), shape=size, copy=True)
    bags.eliminate_zeros()
    return (bags @ table).reshape(*rows.shape[:2], -1)


def cast(values: Array, dtype: Any) -> Array:
    return values.astype(dtype, copy=False)


def dtype(values: Array) -> np.dtype:
    return values.dtype


def gelu(values: Array) -> Array:
    """Works in place, in runs that fit the processor's cache."""
    flat = values.reshape(-1)
    for start in range(0, len(flat), _GELU_RUN):
        run = flat[start : start + _GELU_RUN]
        squares = np.minimum(run * run, _GELU_REACH)
        factor = squares * _GELU[0]
        for coefficient in _GELU[1:-1]:
            factor += coefficient
            factor *= squares
        factor += _GELU[-1]
        factor *= run
        np.tanh(factor, out=factor)
        factor += 1
        run *= factor
        run *= 0.5
    return flat.reshape(values.shape)


def layer_norm(values: Array, kernel: Array, bias: Array, epsilon: float) -> Array:
    result = values - mean(values, -1, keepdims=True)
    result *= rsqrt(np.vecdot(result, result) / len(kernel) + epsilon)[..., None]
    result *= kernel
    result += bias
    return result


def unstack(values: Array, count: int) -> Array:
    return values


def inner_pairs(queries: Array, values: Array) -> Array:
    return queries @ values.swapaxes(1, 2)


def mix_steps(values: Array, kernel: Array) -> Array:
    return kernel.T @ values


def inner_with(values: Array, vector: Array) -> Array:
    return values @ vector


def mean(values: Array, axis: int, keepdims: bool = False) -> Array:
    return sum(values, axis=axis, keepdims=keepdims) / values.shape[axis]


def one_hot(indices: Array, size: int, dtype: str) -> Array:
    return (indices[..., None] == np.arange(size)).astype(dtype)


def pick(values: Array, indices: Array) -> Array:
    return np.take_along_axis(values, indices[..., None], axis=2)[..., 0]


def relu(values: Array) -> Array:
    return np.maximum(values, 0)


def rsqrt(values: Array) -> Array:
    return np.reciprocal(np.sqrt(values))


def softmax(logits: Array, axis: int = -1) -> Array:
    shares = logits - max(logits, axis=axis, keepdims=True)
    np.exp(shares, out=shares)
    shares /= sum(shares, axis=axis, keepdims=True)
    return shares


def stop_gradient(values: Array) -> Array:
    return values


def weighted_sum(values: Array, weights: Array) -> Array:
    if weights.shape[2] == 1:
        return (weights.swapaxes(1, 2) @ values)[:, 0]
    return sum(values * weights, axis=1)
