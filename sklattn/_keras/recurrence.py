"""An RNN's recurrence for training on a CPU, where a loop of TensorFlow's operations is slow.

Whatever does not depend on the step before is computed for all steps at once. Arrays are
(steps, rows, units), with a first axis of gates if they have several.
"""

from itertools import pairwise
from typing import Any

import numpy as np
import tensorflow as tf

from sklattn._nn.ops import Tensor

Array = np.ndarray


def gru(cell: Any, inputs: Tensor, state: Tensor) -> Tensor:
    """Return the states of a GRU after each of `inputs`."""
    given = [inputs, cell.kernel.value, cell.recurrent_kernel.value, cell.bias.value, state]
    given = list(map(tf.convert_to_tensor, given))
    results = tf.numpy_function(_gru, list(map(tf.stop_gradient, given)), [tf.float32] * 2)
    states, gates = map(tf.stop_gradient, results)
    states.set_shape([None, None, cell.units])
    # A custom_gradient would keep every trace alive for good.
    tf.__internal__.record_gradient("SklattnGRU", given, (), [states, gates])
    return states[1:]


def _by_gate(kernel: Array) -> Array:
    return np.ascontiguousarray(kernel.reshape(len(kernel), 3, -1).transpose(1, 0, 2))


def _gru(inputs: Array, kernel: Array, recurrent: Array, bias: Array, state: Array) -> list[Array]:
    """The gates are those of update and reset, the state's part of the candidate, and that."""
    states = np.empty((len(inputs) + 1, *state.shape), np.float32)
    gates, states[0] = np.empty((4, *states[1:].shape), np.float32), state
    given = inputs.reshape(-1, len(kernel)) @ _by_gate(kernel)
    given = given.reshape(gates[:3].shape) + bias[0].reshape(3, 1, 1, -1)
    recurrent, own_bias = _by_gate(recurrent), bias[1].reshape(3, 1, -1)
    for step, (before, after) in enumerate(pairwise(states)):
        own, sigmoids, candidate = gates[:3, step], gates[:2, step], gates[3, step]
        np.matmul(before, recurrent, own)
        own += own_bias
        sigmoids += given[:2, step]
        sigmoids *= 0.5  # a sigmoid is a tanh, halved
        np.tanh(sigmoids, sigmoids)
        sigmoids += 1
        sigmoids *= 0.5
        np.tanh(own[1] * own[2] + given[2, step], candidate)
        np.add(candidate, own[0] * (before - candidate), after)
    return [states, gates]


def _gru_gradients(d_states: Array, states: Array, gates: Array, *given: Array) -> list[Array]:
    (inputs, kernel, recurrent), (update, reset, own, candidate) = given, gates
    slopes = np.empty_like(gates)
    np.multiply(1 - update, 1 - candidate * candidate, slopes[3])
    np.multiply(slopes[3], reset, slopes[2])
    np.multiply(slopes[2], own * (1 - reset), slopes[1])
    np.multiply(states[1:] - candidate, 1 - update, slopes[0])
    backwards, d_state = _by_gate(recurrent).transpose(0, 2, 1).copy(), d_states[-1]
    for step in reversed(range(len(inputs))):
        slopes[:, step] *= d_state
        parts = slopes[:3, step] @ backwards
        d_state = d_state * update[step] + d_states[step] + parts[0] + parts[1] + parts[2]
    flat = slopes.reshape(4, -1, states.shape[-1])
    of_input, of_state = np.hstack([flat[0], flat[1], flat[3]]), np.hstack(list(flat[:3]))
    return [
        (of_input @ kernel.T).reshape(inputs.shape),
        inputs.reshape(-1, len(kernel)).T @ of_input,
        states[:-1].reshape(flat[0].shape).T @ of_state,
        np.ones(len(of_input), np.float32) @ np.stack([of_input, of_state]),
        d_state,
    ]


@tf.RegisterGradient("SklattnGRU")
def _gru_gradient(op: Any, d_states: Tensor, _: Tensor) -> list[Tensor]:
    given = [d_states, *op.outputs, *op.inputs[:3]]
    found = tf.numpy_function(_gru_gradients, given, [tf.float32] * 5)
    return [tf.ensure_shape(own, like.shape) for own, like in zip(found, op.inputs, strict=True)]
