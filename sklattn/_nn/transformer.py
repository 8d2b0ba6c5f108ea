"""The layers of a pretrained encoder, which the weights of every `Family` map to."""

from typing import Any

import numpy as np

from sklattn._nn.builder import Block, Builder, Inputs
from sklattn._nn.ops import Tensor
from sklattn._nn.spec import TransformerSpec

#: What these encoders were pretrained with.
_DROPOUT = 0.1
#: Distances up to the first have a bias each; from the second on they share one.
_NEAR, _FAR = 8, 128


def _distance_rows() -> np.ndarray:
    """Return MPNet's row of biases for each distance from ``-_FAR`` to ``_FAR``."""
    distance, half = np.arange(-_FAR, _FAR + 1), TransformerSpec.N_DISTANCES // 2
    size = np.abs(distance)
    growth = np.log(np.maximum(size, _NEAR) / _NEAR) / np.log(_FAR / _NEAR)
    far = np.minimum(_NEAR + (growth * (half - _NEAR) + 1e-9).astype(int), half - 1)
    return (np.where(size < _NEAR, size, far) + np.where(distance > 0, half, 0)).astype(np.int32)


def _transformer_spec(builder: Builder) -> TransformerSpec:
    assert isinstance(builder.spec.embedder, TransformerSpec)
    return builder.spec.embedder


class Norm(Block):
    """Layer normalisation."""

    def add_layers(self, builder: Builder) -> None:
        self.epsilon = _transformer_spec(builder).epsilon
        shape = (_transformer_spec(builder).state_width,)
        self.kernel = builder.weight(self, "kernel", shape)
        self.bias = builder.weight(self, "bias", shape)

    def call(self, values: Tensor) -> Tensor:
        return self.ops.layer_norm(values, self.kernel, self.bias, self.epsilon)


class Layer(Block):
    """Self-attention, then two linear layers. Each half is added to its input and normalised."""

    def add_layers(self, builder: Builder) -> None:
        self.transformer = transformer = _transformer_spec(builder)
        width, inner = transformer.state_width, transformer.inner_width
        self.random = builder.random()
        self.attend = builder.dense("attend", width, 3 * width, mixed=True)
        self.merge = builder.dense("merge", width, width, mixed=True)
        self.first_norm = builder.block(Norm, "first_norm")
        self.expand = builder.dense("expand", width, inner, mixed=True)
        self.shrink = builder.dense("shrink", inner, width, mixed=True)
        self.second_norm = builder.block(Norm, "second_norm")

    def call(self, states: Tensor, bias: Tensor, training: bool = False) -> Tensor:
        ops, width, heads = self.ops, self.transformer.state_width, self.transformer.n_heads
        rows, steps = ops.shape(states)[:2]
        by_head = ops.reshape(self.attend(states), (rows, steps, 3, heads, width // heads))
        queries, keys, values = ops.unstack(ops.transpose(by_head, (2, 0, 3, 1, 4)), 3)
        scores = ops.matmul(queries, ops.transpose(keys, (0, 1, 3, 2)))
        weights = ops.softmax(ops.cast(scores, "float32") * (width // heads) ** -0.5 + bias)
        mixed = ops.matmul(ops.cast(weights, ops.dtype(values)), values)
        mixed = ops.reshape(ops.transpose(mixed, (0, 2, 1, 3)), (rows, steps, width))
        states = self.first_norm(states + self._change(self.merge(mixed), training))
        inner = getattr(ops, self.transformer.activation)(self.expand(states))
        return self.second_norm(states + self._change(self.shrink(inner), training))

    def _change(self, values: Tensor, training: bool) -> Tensor:
        values = self.ops.cast(values, "float32")
        return self.ops.dropout(values, _DROPOUT, self.random) if training else values


class Transformer(Block):
    """From embedded tokens to the ``last`` layer's states, and the mean of the ``upper`` ones'."""

    def add_layers(self, builder: Builder) -> None:
        self.spec, self.transformer = builder.spec, _transformer_spec(builder)
        if self.transformer.by_distance:
            shape = TransformerSpec.N_DISTANCES, self.transformer.n_heads
            self.distances = builder.weight(self, "distances", shape)
        self.norm = builder.block(Norm, "norm")
        self.stages: list[Any] = [
            builder.block(Layer, f"layer{number}") for number in range(self.transformer.n_layers)
        ]

    def call(self, inputs: Inputs, training: bool = False) -> Inputs:
        ops, mask = self.ops, inputs["window_mask"]
        bias = ((ops.cast(mask, "float32") - 1) * 1e9)[:, None, None]
        if self.transformer.by_distance:
            indices = ops.arange(ops.shape(mask)[1], dtype="int32")
            distances = ops.clip(indices[None] - indices[:, None], -_FAR, _FAR) + _FAR
            by_distance = ops.take(self.distances, _distance_rows(), axis=0)
            bias = bias + ops.transpose(ops.take(by_distance, distances, axis=0), (2, 0, 1))
        states = self.norm(inputs["window_tokens"])
        upper = 0.0
        n_upper = self.transformer.word_layers
        for number, layer in enumerate(self.stages):
            states = layer(states, bias, training=training)
            if number >= len(self.stages) - n_upper:
                upper = upper + states
        return {"last": states, "upper": upper / n_upper}

    def states(self, inputs: Inputs) -> Inputs:
        """Return the same as `call`, under a name that the whole network's trace does not use."""
        return self.call(inputs)
