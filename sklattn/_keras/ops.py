"""`TrainingOps` in Keras."""

from keras import ops
from keras.random import uniform

from sklattn._keras.kernels import accumulate, dropout, embedding_bag, pick, sparse_bag, used_rows
from sklattn._nn.ops import AS_IN_KERAS, Tensor

globals().update({name: getattr(ops, name) for name in AS_IN_KERAS})


def inner_pairs(queries: Tensor, values: Tensor) -> Tensor:
    return ops.einsum("bqf,btf->bqt", queries, values)


def mix_steps(values: Tensor, kernel: Tensor) -> Tensor:
    return ops.einsum("bif,ij->bjf", values, kernel)


def inner_with(values: Tensor, vector: Tensor) -> Tensor:
    return ops.matmul(values, vector[:, None])[..., 0]


def weighted_sum(values: Tensor, weights: Tensor) -> Tensor:
    if len(weights.shape) == 3 and weights.shape[-1] == 1:  # a product makes no copy of the values
        return ops.matmul(ops.transpose(weights, (0, 2, 1)), values)[:, 0]
    return ops.sum(values * weights, axis=1)


def gelu(values: Tensor) -> Tensor:
    return ops.gelu(values, approximate=False)


def layer_norm(values: Tensor, kernel: Tensor, bias: Tensor, epsilon: float) -> Tensor:
    centred = values - ops.mean(values, axis=-1, keepdims=True)
    variance = ops.mean(centred * centred, axis=-1, keepdims=True)
    return centred * ops.rsqrt(variance + epsilon) * kernel + bias
