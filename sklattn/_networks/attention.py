"""The attention layers that `sklattn.layers` makes public."""

from __future__ import annotations

from typing import Any

import keras
from keras import ops

from sklattn._backend import Tensor

Shape = tuple[int | None, ...]

register = keras.saving.register_keras_serializable("sklattn")


def masked_softmax(logits: Tensor, mask: Tensor | None, axis: int) -> Tensor:
    """Softmax over the real steps. With none, every weight is 0 rather than NaN."""
    if mask is None:
        return ops.softmax(logits, axis=axis)
    lowest = -6e4 if keras.backend.standardize_dtype(logits.dtype) == "float16" else -1e30
    weights = ops.softmax(ops.where(mask, logits, lowest), axis=axis)
    return weights * ops.cast(mask, weights.dtype)


class _Attention(keras.layers.Layer):
    """Options and kernels that the attention layers share."""

    def __init__(
        self, return_attention: bool, kernel_regularizer: Any, seed: int | None, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.return_attention = return_attention
        self.kernel_regularizer = keras.regularizers.get(kernel_regularizer)
        self.seed = seed
        self.supports_masking = True

    def _add_kernel(self, name: str, shape: Shape) -> keras.Variable:
        seed = None if self.seed is None else self.seed + len(self.weights)
        initializer = keras.initializers.GlorotUniform(seed)
        return self.add_weight(shape, initializer, regularizer=self.kernel_regularizer, name=name)

    def _result(self, output: Any, weights: Any) -> Any:
        return (output, weights) if self.return_attention else output

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "return_attention": self.return_attention,
            "kernel_regularizer": keras.regularizers.serialize(self.kernel_regularizer),
            "seed": self.seed,
        }


class _Pooling(_Attention):
    """Attention that weighs the steps of one sequence, and usually sums them."""

    def __init__(self, return_sequences: bool, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.return_sequences = return_sequences
        self.input_spec = keras.InputSpec(ndim=3)

    def _pool(self, inputs: Tensor, weights: Tensor) -> Any:
        """Apply `weights` of shape (batch, steps) or (batch, steps, features)."""
        scaled = inputs * (weights if len(weights.shape) == 3 else weights[..., None])
        return self._result(scaled if self.return_sequences else ops.sum(scaled, axis=1), weights)

    def compute_mask(self, inputs: Tensor, mask: Tensor | None = None) -> Any:
        return self._result(mask if self.return_sequences else None, None)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"return_sequences": self.return_sequences}


@register
class WeightedAverageAttention(_Pooling):
    """Score each step with one learned vector and average by the softmax of the scores.

    The attention of DeepMoji (Felbo et al. 2017). Call it on ``inputs`` of shape
    (batch, steps, features), with an optional boolean ``mask`` of shape
    (batch, steps). It returns (batch, features).

    Parameters
    ----------
    return_sequences : bool, default=False
        Return the weighted steps instead of their sum, to put it before an RNN.
    return_attention : bool, default=False
        Also return the weights, of shape (batch, steps).
    kernel_regularizer : Keras regularizer, default=None
        Penalty on the scoring vector.
    seed : int, default=None
        Seed of the initial weights.
    **kwargs
        What any Keras layer takes, such as ``name``.

    Examples
    --------
    >>> import numpy as np
    >>> from sklattn.layers import WeightedAverageAttention
    >>> tuple(WeightedAverageAttention()(np.ones((2, 5, 3))).shape)
    (2, 3)
    """

    def __init__(
        self,
        *,
        return_sequences: bool = False,
        return_attention: bool = False,
        kernel_regularizer: Any = None,
        seed: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(return_sequences, return_attention, kernel_regularizer, seed, **kwargs)

    def build(self, input_shape: Shape) -> None:
        self.kernel = self._add_kernel("kernel", (input_shape[-1], 1))

    def call(self, inputs: Tensor, mask: Tensor | None = None) -> Any:
        logits = ops.sum(inputs * self.kernel[:, 0], axis=-1)
        return self._pool(inputs, masked_softmax(logits, mask, axis=1))


@register
class FeaturewiseAttention(_Pooling):
    """Give each feature its own weights over time, through one steps-by-steps matrix.

    After Philippe Rémy's attention for Keras. Call it on ``inputs`` of shape
    (batch, steps, features), with an optional boolean ``mask`` of shape
    (batch, steps). It returns (batch, features).

    Parameters
    ----------
    max_length : int, default=None
        The most steps, which is the size of the matrix. By default, the input's.
    shared : bool, default=False
        Average the weights over the features, which leaves one per step.
    use_bias : bool, default=True
        Add a learned logit to each position.
    causal : bool, default=False
        Pool every prefix of the sequence: the result is (batch, steps, features),
        and no step sees a later one. The weights gain an axis for the prefix.
    return_sequences : bool, default=False
        Return the weighted steps instead of their sum, to put it before an RNN.
    return_attention : bool, default=False
        Also return the weights: (batch, steps, features), or (batch, steps) if shared.
    kernel_regularizer : Keras regularizer, default=None
        Penalty on the matrix.
    seed : int, default=None
        Seed of the initial weights.
    **kwargs
        What any Keras layer takes, such as ``name``.
    """

    def __init__(
        self,
        *,
        max_length: int | None = None,
        shared: bool = False,
        use_bias: bool = True,
        causal: bool = False,
        return_sequences: bool = False,
        return_attention: bool = False,
        kernel_regularizer: Any = None,
        seed: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(return_sequences, return_attention, kernel_regularizer, seed, **kwargs)
        if causal and return_sequences:
            raise ValueError(
                "causal=True already gives one output per step; drop return_sequences."
            )
        self.max_length = max_length
        self.shared = shared
        self.use_bias = use_bias
        self.causal = causal

    def build(self, input_shape: Shape) -> None:
        size = self.max_length or input_shape[1]
        if size is None:
            raise ValueError("The input's number of steps is unknown, so give max_length.")
        self.kernel = self._add_kernel("kernel", (size, size))
        if self.use_bias:
            self.bias = self.add_weight((size,), "zeros", name="bias")

    def call(self, inputs: Tensor, mask: Tensor | None = None) -> Any:
        if (inputs.shape[1] or 0) > self.kernel.shape[0]:
            raise ValueError(
                f"The input has {inputs.shape[1]} steps, but max_length is {self.kernel.shape[0]}."
            )
        steps = ops.shape(inputs)[1]
        kernel = self.kernel[:steps, :steps]
        real = None if mask is None else mask[:, :, None]
        if real is not None:
            inputs = ops.where(real, inputs, 0)
        if self.causal:  # (batch, prefix, steps, features)
            logits = ops.cumsum(inputs[:, :, None] * kernel[None, :, :, None], axis=1)
            seen = (ops.arange(steps)[:, None] >= ops.arange(steps))[None, :, :, None]
            real = seen if real is None else ops.logical_and(seen, real[:, None])
        else:
            logits = ops.einsum("bif,ij->bjf", inputs, kernel)
        if self.use_bias:
            logits = logits + self.bias[:steps, None]
        weights = masked_softmax(logits, real, axis=-2)
        if self.shared:
            weights = ops.mean(weights, axis=-1)
        if not self.causal:
            return self._pool(inputs, weights)
        spread = weights[..., None] if self.shared else weights
        return self._result(ops.sum(spread * inputs[:, None], axis=2), weights)

    def compute_mask(self, inputs: Tensor, mask: Tensor | None = None) -> Any:
        return self._result(mask, None) if self.causal else super().compute_mask(inputs, mask)

    def get_config(self) -> dict[str, Any]:
        names = ("max_length", "shared", "use_bias", "causal")
        return super().get_config() | {name: getattr(self, name) for name in names}


@register
class QueryAttention(_Attention):
    """Let each query read a sequence, as a decoder reads its source.

    Call it on ``query`` of shape (batch, queries, query features) and ``values``
    of shape (batch, steps, features). Optional: a boolean ``values_mask`` of shape
    (batch, steps), and a ``bias`` of shape (batch, queries, steps) for the scores.
    It returns (batch, queries, features).

    Parameters
    ----------
    score : {"additive", "dot"}, default="additive"
        ``v · tanh(W q + U h)`` (Bahdanau et al. 2015), or ``(W q) · h``.
    units : int, default=64
        Width of the additive score's hidden layer.
    return_attention : bool, default=False
        Also return the weights, of shape (batch, queries, steps).
    kernel_regularizer : Keras regularizer, default=None
        Penalty on the kernels.
    seed : int, default=None
        Seed of the initial weights.
    **kwargs
        What any Keras layer takes, such as ``name``.
    """

    def __init__(
        self,
        *,
        score: str = "additive",
        units: int = 64,
        return_attention: bool = False,
        kernel_regularizer: Any = None,
        seed: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(return_attention, kernel_regularizer, seed, **kwargs)
        if score not in ("additive", "dot"):
            raise ValueError(f"score must be 'additive' or 'dot'; got {score!r}.")
        self.score = score
        self.units = units

    def build(self, query_shape: Shape, values_shape: Shape) -> None:
        width = self.units if self.score == "additive" else values_shape[-1]
        self.query_kernel = self._add_kernel("query_kernel", (query_shape[-1], width))
        if self.score == "additive":
            self.key_kernel = self._add_kernel("key_kernel", (values_shape[-1], width))
            self.score_kernel = self._add_kernel("score_kernel", (width, 1))

    def call(
        self,
        query: Tensor,
        values: Tensor,
        values_mask: Tensor | None = None,
        bias: Tensor | None = None,
    ) -> Any:
        query = ops.matmul(query, self.query_kernel)
        if self.score == "dot":
            logits = ops.einsum("bqf,btf->bqt", query, values)
        else:
            hidden = ops.tanh(query[:, :, None] + ops.matmul(values, self.key_kernel)[:, None])
            logits = ops.sum(hidden * self.score_kernel[:, 0], axis=-1)
        if bias is not None:
            logits = logits + bias
        weights = masked_softmax(logits, None if values_mask is None else values_mask[:, None], -1)
        return self._result(ops.matmul(weights, values), weights)

    def compute_mask(self, query: Tensor, previous_mask: Tensor | None = None) -> Any:
        return self._result(previous_mask, None)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"score": self.score, "units": self.units}
