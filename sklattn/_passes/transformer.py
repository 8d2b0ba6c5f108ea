"""The layers of a pretrained encoder. `_encoders.families` maps each family's weights to them."""

from __future__ import annotations

from typing import Any

import numpy as np

from sklattn._passes.parts import Block, Inputs, Parts, Tensor
from sklattn._spec import Stack

_DROPOUT = 0.1
#: Distances up to the first have a bias each; from the second on they share one.
_NEAR, _FAR = 8, 128


def _distance_rows() -> np.ndarray:
    """Return MPNet's row of biases for each distance from ``-_FAR`` to ``_FAR``."""
    distance, half = np.arange(-_FAR, _FAR + 1), Stack.N_DISTANCES // 2
    size = np.abs(distance)
    growth = np.log(np.maximum(size, _NEAR) / _NEAR) / np.log(_FAR / _NEAR)
    far = np.minimum(_NEAR + (growth * (half - _NEAR) + 1e-9).astype(int), half - 1)
    return (np.where(size < _NEAR, size, far) + half * (distance > 0)).astype(np.int32)


def _stack(parts: Parts) -> Stack:
    assert isinstance(parts.spec.reader, Stack)
    return parts.spec.reader


class Norm(Block):
    """Layer normalisation."""

    def add_layers(self, parts: Parts) -> None:
        self.epsilon, shape = _stack(parts).epsilon, (_stack(parts).state_width,)
        self.kernel = parts.weight(self, "kernel", shape)
        self.bias = parts.weight(self, "bias", shape)

    def call(self, values: Tensor) -> Tensor:
        return self.ops.layer_norm(values, self.kernel, self.bias, self.epsilon)


class Layer(Block):
    """Self-attention, then two linear layers. Each half is added to its input and normalised."""

    def add_layers(self, parts: Parts) -> None:
        self.stack = stack = _stack(parts)
        width, inner = stack.state_width, stack.inner_width
        self.random = parts.random()
        self.attend = parts.dense("attend", width, 3 * width, mixed=True)
        self.merge = parts.dense("merge", width, width, mixed=True)
        self.first_norm = parts.block(Norm, "first_norm")
        self.expand = parts.dense("expand", width, inner, mixed=True)
        self.shrink = parts.dense("shrink", inner, width, mixed=True)
        self.second_norm = parts.block(Norm, "second_norm")

    def call(self, states: Tensor, bias: Tensor, training: bool = False) -> Tensor:
        ops, width, heads = self.ops, self.stack.state_width, self.stack.n_heads
        rows, steps = ops.shape(states)[:2]
        by_head = ops.reshape(self.attend(states), (rows, steps, 3, heads, width // heads))
        queries, keys, values = ops.unstack(ops.transpose(by_head, (2, 0, 3, 1, 4)), 3)
        scores = ops.matmul(queries, ops.transpose(keys, (0, 1, 3, 2)))
        weights = ops.softmax(ops.cast(scores, "float32") * (width // heads) ** -0.5 + bias)
        mixed = ops.matmul(ops.cast(weights, ops.dtype(values)), values)
        mixed = ops.reshape(ops.transpose(mixed, (0, 2, 1, 3)), (rows, steps, width))
        states = self.first_norm(states + self._change(self.merge(mixed), training))
        inner = getattr(ops, self.stack.activation)(self.expand(states))
        return self.second_norm(states + self._change(self.shrink(inner), training))

    def _change(self, values: Tensor, training: bool) -> Tensor:
        values = self.ops.cast(values, "float32")
        return self.ops.dropout(values, _DROPOUT, self.random) if training else values


class Transformer(Block):
    """From embedded tokens to the ``last`` layer's states, and the mean of the ``upper`` ones'."""

    def add_layers(self, parts: Parts) -> None:
        self.spec, self.stack = parts.spec, _stack(parts)
        if self.stack.by_distance:
            shape = Stack.N_DISTANCES, self.stack.n_heads
            self.distances = parts.weight(self, "distances", shape)
        self.norm = parts.block(Norm, "norm")
        self.stages: list[Any] = [
            parts.block(Layer, f"layer{number}") for number in range(self.stack.n_layers)
        ]

    def call(self, inputs: Inputs, training: bool = False) -> Inputs:
        ops, real = self.ops, inputs["window_real"]
        bias = ((ops.cast(real, "float32") - 1) * 1e9)[:, None, None]
        if self.stack.by_distance:
            places = ops.arange(ops.shape(real)[1], dtype="int32")
            distances = ops.clip(places[None] - places[:, None], -_FAR, _FAR) + _FAR
            by_distance = ops.take(self.distances, _distance_rows(), axis=0)
            bias = bias + ops.transpose(ops.take(by_distance, distances, axis=0), (2, 0, 1))
        states, upper, n_upper = self.norm(inputs["window_tokens"]), 0.0, self.stack.word_layers
        for number, layer in enumerate(self.stages):
            states = layer(states, bias, training=training)
            if number >= len(self.stages) - n_upper:
                upper = upper + states
        return {"last": states, "upper": upper / n_upper}

    def states(self, inputs: Inputs) -> Inputs:
        """Return the same as `call`. Traces are kept by spec and name, and a network has that."""
        return self.call(inputs)
