"""The layers of a pretrained encoder, which the weights of every `Family` map to."""

from functools import partial
from typing import Any

import numpy as np

from sklattn._nn.block import Block, Builder, Inputs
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


class Norm(Block):
    """Layer normalisation."""

    transformer: TransformerSpec

    def add_layers(self, builder: Builder) -> None:
        shape = (self.transformer.state_width,)
        self.kernel = builder.weight(self, "kernel", shape, lambda _: np.ones(shape, np.float32))
        self.bias = builder.weight(self, "bias", shape)

    def call(self, values: Tensor) -> Tensor:
        return self.ops.layer_norm(values, self.kernel, self.bias, self.transformer.epsilon)


class Layer(Block):
    """Self-attention, then two linear layers. Each half is added to its input and normalised."""

    transformer: TransformerSpec

    def add_layers(self, builder: Builder) -> None:
        own, heads = self.transformer, self.transformer.n_heads
        width, inner, self.size = own.state_width, own.inner_width, -(-own.state_width // heads)
        dense = partial(builder.dense, mixed=own is builder.spec.embedder)
        self.random = builder.random()
        self.attend = dense("attend", width, 3 * heads * self.size)
        self.merge = dense("merge", heads * self.size, width)
        self.first_norm = builder.block(Norm, "first_norm", transformer=own)
        self.expand, self.shrink = dense("expand", width, inner), dense("shrink", inner, width)
        self.second_norm = builder.block(Norm, "second_norm", transformer=own)

    def call(self, states: Tensor, bias: Tensor, training: bool = False) -> Tensor:
        ops, size, heads = self.ops, self.size, self.transformer.n_heads
        rows, steps = ops.shape(states)[:2]
        by_head = ops.reshape(self.attend(states), (rows, steps, 3, heads, size))
        queries, keys, values = ops.unstack(ops.transpose(by_head, (2, 0, 3, 1, 4)), 3)
        scores = ops.matmul(queries, ops.transpose(keys, (0, 1, 3, 2)))
        weights = ops.softmax(ops.cast(scores, "float32") * size**-0.5 + bias)
        mixed = ops.matmul(ops.cast(weights, ops.dtype(values)), values)
        mixed = ops.reshape(ops.transpose(mixed, (0, 2, 1, 3)), (rows, steps, heads * size))
        states = self.first_norm(states + self._change(self.merge(mixed), training))
        inner = getattr(ops, self.transformer.activation)(self.expand(states))
        return self.second_norm(states + self._change(self.shrink(inner), training))

    def _change(self, values: Tensor, training: bool) -> Tensor:
        values = self.ops.cast(values, "float32")
        return self.ops.dropout(values, _DROPOUT, self.random) if training else values


class Transformer(Block):
    """From embedded tokens to the ``last`` layer's states, and the mean of the ``upper`` ones'."""

    def add_layers(self, builder: Builder) -> None:
        own: Any = builder.spec.embedder
        self.spec, self.transformer = builder.spec, own
        if self.transformer.by_distance:
            shape = TransformerSpec.N_DISTANCES, self.transformer.n_heads
            self.distances = builder.weight(self, "distances", shape)
        self.norm = builder.block(Norm, "norm", transformer=own)
        names = (f"layer{n}" for n in range(own.n_layers))
        self.stages: list[Any] = [builder.block(Layer, name, transformer=own) for name in names]

    def call(self, inputs: Inputs, training: bool = False) -> Inputs:
        ops, mask = self.ops, inputs["window_mask"]
        bias = ((ops.cast(mask, "float32") - 1) * 1e9)[:, None, None]
        if self.transformer.by_distance:
            indices = ops.arange(ops.shape(mask)[1], dtype="int32")
            distances = ops.clip(indices[None] - indices[:, None], -_FAR, _FAR) + _FAR
            by_distance = ops.take(self.distances, _distance_rows(), axis=0)
            bias = bias + ops.transpose(ops.take(by_distance, distances, axis=0), (2, 0, 1))
        states = self.norm(inputs["window_tokens"])
        upper, n_upper = 0.0, self.transformer.word_layers
        for number, layer in enumerate(self.stages):
            states = layer(states, bias, training=training)
            if number >= len(self.stages) - n_upper:
                upper = upper + states
        return {"last": states, "upper": upper / n_upper}

    def states(self, inputs: Inputs) -> Inputs:
        """Return the same as `call`, under a name that the whole network's trace does not use."""
        return self.call(inputs)
