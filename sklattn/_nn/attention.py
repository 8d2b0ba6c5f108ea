"""The three attentions. `sklattn.layers` documents their arguments and shapes."""

from typing import Any

import numpy as np

from sklattn._nn.ops import Ops, Tensor

Shapes = dict[str, tuple[int, ...]]


class Attention:
    """A formula. Each runtime adds `ops`, the options and the weights."""

    ops: Ops
    return_attention: bool = True

    def _softmax(self, logits: Tensor, mask: Tensor | None, axis: int) -> Tensor:
        """Softmax over the real steps. With none, every weight is 0 rather than NaN."""
        ops = self.ops
        if mask is None:
            return ops.softmax(logits, axis=axis)
        lowest = -6e4 if ops.dtype(logits) == "float16" else -1e30
        weights = ops.softmax(ops.where(mask, logits, lowest), axis=axis)
        return weights * ops.cast(mask, weights.dtype)

    def _result(self, output: Any, weights: Any) -> Any:
        return (output, weights) if self.return_attention else output


class Pooling(Attention):
    """Attention that weighs the steps of one sequence, and usually sums them."""

    kernel: Tensor
    return_sequences: bool = False

    def _pool(self, inputs: Tensor, weights: Tensor) -> Any:
        """Apply `weights` of shape (batch, steps) or (batch, steps, features)."""
        spread = weights if len(weights.shape) == 3 else weights[..., None]
        pooled = inputs * spread if self.return_sequences else self.ops.weighted_sum(inputs, spread)
        return self._result(pooled, weights)


class WeightedAverage(Pooling):
    """One learned vector scores each step. Each of several heads weighs a slice of the features."""

    n_heads: int = 1

    def weight_shapes(self, width: int) -> Shapes:
        return {"kernel": (width, self.n_heads)}

    def call(self, inputs: Tensor, mask: Tensor | None = None) -> Any:
        if self.n_heads == 1:
            logits = self.ops.inner_with(inputs, self.kernel[:, 0])
            return self._pool(inputs, self._softmax(logits, mask, axis=1))
        logits, width = self.ops.matmul(inputs, self.kernel), self.kernel.shape[0]
        weights = self._softmax(logits, None if mask is None else mask[:, :, None], axis=1)
        slices = np.eye(self.n_heads, dtype=np.float32)[:, np.arange(width) * self.n_heads // width]
        return self._pool(inputs, self.ops.matmul(weights, slices))


class Featurewise(Pooling):
    """One steps-by-steps matrix gives each feature its own weights over time."""

    bias: Tensor
    max_length: Any
    shared: bool = False
    use_bias: bool = True
    causal: bool = False

    def weight_shapes(self, width: int, steps: int | None = None) -> Shapes:
        size = steps or self.max_length
        return {"kernel": (size, size)} | ({"bias": (size,)} if self.use_bias else {})

    def call(self, inputs: Tensor, mask: Tensor | None = None) -> Any:
        ops = self.ops
        if (inputs.shape[1] or 0) > self.kernel.shape[0]:
            raise ValueError(
                f"The input has {inputs.shape[1]} steps, but max_length is {self.kernel.shape[0]}."
            )
        steps = ops.shape(inputs)[1]
        kernel = self.kernel[:steps, :steps]
        if mask is not None:
            mask = mask[:, :, None]
            inputs = ops.where(mask, inputs, 0)
        if self.causal:  # (batch, prefix, steps, features)
            logits = ops.cumsum(inputs[:, :, None] * kernel[None, :, :, None], axis=1)
            seen = (ops.arange(steps)[:, None] >= ops.arange(steps))[None, :, :, None]
            mask = seen if mask is None else ops.logical_and(seen, mask[:, None])
        else:
            logits = ops.mix_steps(inputs, kernel)
        if self.use_bias:
            logits = logits + self.bias[:steps, None]
        weights = self._softmax(logits, mask, axis=-2)
        if self.shared:
            weights = ops.mean(weights, axis=-1)
        if not self.causal:
            return self._pool(inputs, weights)
        spread = weights[..., None] if self.shared else weights
        return self._result(ops.sum(spread * inputs[:, None], axis=2), weights)


class Query(Attention):
    """Each query scores the steps of a sequence."""

    query_kernel: Tensor
    key_kernel: Tensor
    score_kernel: Tensor
    score: str
    units: int

    def weight_shapes(self, query_width: int, width: int) -> Shapes:
        if self.score == "dot":
            return {"query_kernel": (query_width, width)}
        shapes: Shapes = {"query_kernel": (query_width, self.units)}
        return shapes | {"key_kernel": (width, self.units), "score_kernel": (self.units, 1)}

    def call(
        self, query: Tensor, values: Tensor, values_mask: Tensor = None, bias: Tensor = None
    ) -> Any:
        ops = self.ops
        query = ops.matmul(query, self.query_kernel)
        if self.score == "dot":
            logits = ops.inner_pairs(query, values)
        else:
            hidden = ops.tanh(query[:, :, None] + ops.matmul(values, self.key_kernel)[:, None])
            logits = ops.inner_with(hidden, self.score_kernel[:, 0])
        if bias is not None:
            logits = logits + bias
        weights = self._softmax(logits, None if values_mask is None else values_mask[:, None], -1)
        return self._result(ops.matmul(weights, values), weights)
