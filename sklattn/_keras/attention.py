"""The attention layers that `sklattn.layers` makes public."""

import inspect
from typing import Any

import keras

from sklattn._keras import ops
from sklattn._nn import attention as formulas
from sklattn._nn.ops import Ops, Shape, Tensor

register = keras.saving.register_keras_serializable("sklattn")


class _Attention(keras.layers.Layer):
    """Options and kernels that the attention layers share."""

    ops: Ops = ops

    def __init__(
        self, return_attention: bool, kernel_regularizer: Any, seed: int | None, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.return_attention = return_attention
        self.kernel_regularizer = keras.regularizers.get(kernel_regularizer)
        self.seed = seed
        self.supports_masking = True

    def _add_weights(self, shapes: dict[str, tuple[int, ...]]) -> None:
        for name, shape in shapes.items():
            if name == "bias":
                weight = self.add_weight(shape, "zeros", name=name)
            else:
                seed = None if self.seed is None else self.seed + len(self.weights)
                initializer = keras.initializers.GlorotUniform(seed)
                penalty = self.kernel_regularizer
                weight = self.add_weight(shape, initializer, regularizer=penalty, name=name)
            setattr(self, name, weight)

    def get_config(self) -> dict[str, Any]:
        names = inspect.signature(type(self)).parameters.keys() & vars(self).keys()
        own = {name: getattr(self, name) for name in sorted(names)}
        regularizer = keras.regularizers.serialize(self.kernel_regularizer)
        return super().get_config() | own | {"kernel_regularizer": regularizer}


class _Pooling(_Attention):
    """Attention that weighs the steps of one sequence, and usually sums them."""

    def __init__(self, return_sequences: bool, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.return_sequences = return_sequences
        self.input_spec = keras.InputSpec(ndim=3)

    def compute_mask(self, inputs: Tensor, mask: Tensor | None = None) -> Any:
        return self._result(mask if self.return_sequences else None, None)


@register
class WeightedAverageAttention(formulas.WeightedAverage, _Pooling):
    """Score each step with one learned vector and average by the softmax of the scores.

    The attention of DeepMoji (Felbo et al. 2017). Call it on ``inputs`` of shape
    (batch, steps, features), with an optional boolean ``mask`` of shape
    (batch, steps). It returns (batch, features).

    Parameters
    ----------
    n_heads : int, default=1
        Scoring vectors, of which each weighs its own slice of the features.
    return_sequences : bool, default=False
        Return the weighted steps instead of their sum, to put it before an RNN.
    return_attention : bool, default=False
        Also return the weights: (batch, steps), or with several heads (batch, steps, features).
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
        n_heads: int = 1,
        return_sequences: bool = False,
        return_attention: bool = False,
        kernel_regularizer: Any = None,
        seed: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(return_sequences, return_attention, kernel_regularizer, seed, **kwargs)
        self.n_heads = n_heads

    def build(self, input_shape: Shape) -> None:
        self._add_weights(self.weight_shapes(input_shape[-1]))


@register
class FeaturewiseAttention(formulas.Featurewise, _Pooling):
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
    return_attention : bool, default=False
        Also return the weights: (batch, steps, features), or (batch, steps) if shared.
    return_sequences, kernel_regularizer, seed, **kwargs
        As in `WeightedAverageAttention`.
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
            raise ValueError("causal=True gives one output per step; drop return_sequences.")
        self.max_length = max_length
        self.shared = shared
        self.use_bias = use_bias
        self.causal = causal

    def build(self, input_shape: Shape) -> None:
        steps = self.max_length or input_shape[1]
        if steps is None:
            raise ValueError("The input's number of steps is unknown, so give max_length.")
        self._add_weights(self.weight_shapes(input_shape[-1], steps=steps))

    def compute_mask(self, inputs: Tensor, mask: Tensor | None = None) -> Any:
        return self._result(mask, None) if self.causal else super().compute_mask(inputs, mask)


@register
class QueryAttention(formulas.Query, _Attention):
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
    kernel_regularizer, seed, **kwargs
        As in `WeightedAverageAttention`.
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
        self._add_weights(self.weight_shapes(query_shape[-1], values_shape[-1]))

    def compute_mask(self, query: Tensor, previous_mask: Tensor | None = None) -> Any:
        return self._result(previous_mask, None)
