"""LSTMs and GRUs in NumPy.

A step is one product of ``[input, state, 1]`` with all the gates' weights, and one
exponential of the result. NumPy's exponential is much faster than its tanh, so the
weights are scaled for ``sigmoid(x) = 1 / (1 + exp(-x))`` and ``tanh(x) = 2 sigmoid(2x) - 1``.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

Array = np.ndarray

_ONE, _TWO, _MINUS_TWO = (np.array(value, dtype=np.float32) for value in (1, 2, -2))


def _lstm_gates(kernel: Array, recurrent: Array, bias: Array) -> list[Array]:
    input_gate, forget, candidate, output = np.split(np.vstack([kernel, recurrent, bias]), 4, 1)
    return [-input_gate, -forget, -2 * candidate, -output]


def _gru_gates(kernel: Array, recurrent: Array, bias: Array) -> list[Array]:
    """The candidate comes in two parts, as the reset gate scales only that of the state."""
    of_input = np.split(np.vstack([kernel, np.zeros_like(recurrent), bias[0]]), 3, axis=1)
    of_state = np.split(np.vstack([np.zeros_like(kernel), recurrent, bias[1]]), 3, axis=1)
    update, reset = of_input[0] + of_state[0], of_input[1] + of_state[1]
    return [-update, -reset, -2 * of_input[2], -2 * of_state[2]]


def _run_lstm(joined: Array, weights: Array, states: Array, memory: Array) -> None:
    gates, spare = np.empty((4, *memory.shape), np.float32), np.empty_like(memory)
    input_gate, forget, candidate, output = gates  # each is 1 / its sigmoid
    for step, state in zip(joined, states, strict=False):
        np.matmul(step, weights, gates)
        np.exp(gates, gates)
        gates += _ONE
        np.divide(_TWO, candidate, spare)
        spare -= _ONE
        spare /= input_gate
        memory /= forget
        memory += spare
        np.tanh(memory, spare)
        np.divide(spare, output, state)


def _run_gru(joined: Array, weights: Array, states: Array, state: Array) -> None:
    gates = np.empty((4, *state.shape), np.float32)
    sigmoids, (update, reset, of_input, candidate) = gates[:2], gates
    for step, saved in zip(joined, states, strict=False):
        np.matmul(step, weights, gates)
        np.exp(sigmoids, sigmoids)
        sigmoids += _ONE
        candidate /= reset
        candidate += of_input
        np.exp(candidate, candidate)
        candidate += _ONE
        np.divide(_TWO, candidate, candidate)
        candidate -= _ONE
        state -= candidate
        state /= update
        state += candidate
        saved[...] = state


class Stack:
    """RNNs of one shape that advance together. Each has Keras's three weights."""

    def __init__(self, ops: Any, rnn_type: str, weights: Sequence[Sequence[Array]]) -> None:
        self.ops, self.is_lstm, self.units = ops, rnn_type == "lstm", len(weights[0][1])
        arrange = _lstm_gates if self.is_lstm else _gru_gates
        #: (gates, RNNs, 1, inputs + units + 1, units)
        self._weights = np.stack([arrange(*own) for own in weights], axis=1)[:, :, None]

    def run(self, inputs: Sequence[Array], state: Sequence[Array] = ()) -> tuple[Array, Array]:
        """Run each RNN on its `inputs` of shape (rows, steps, features).

        Return the outputs as (RNNs, rows, steps, units), and the last of Keras's states.
        """
        (n_rows, n_steps, n_in), n_rnns = inputs[0].shape, len(inputs)
        joined = np.empty((n_steps + 1, n_rnns, n_rows, n_in + self.units + 1), np.float32)
        by_row = joined.transpose(1, 2, 0, 3)
        for place, values in enumerate(inputs):
            by_row[place, :, :-1, :n_in] = values
        joined[0, :, :, n_in:-1], joined[..., -1] = state[0] if state else 0, 1
        last = np.empty((n_rnns, n_rows, self.units), np.float32)
        last[...] = state[-1] if state else 0
        group = self.ops.rows_per_product(n_rows)
        grouped = joined.reshape(n_steps + 1, n_rnns, -1, group, joined.shape[-1])
        run = _run_lstm if self.is_lstm else _run_gru
        with np.errstate(over="ignore", under="ignore"):  # infinity makes a gate 0, as it should
            states = grouped[1:, ..., n_in:-1]
            run(grouped, self._weights, states, last.reshape(states.shape[1:]))
        return by_row[:, :, 1:, n_in:-1], last


class RNN(Stack):
    """One RNN, called as Keras's is."""

    def __call__(self, inputs: Array, initial_state: Any = None, training: bool = False) -> Array:
        return self.run([inputs], initial_state or ())[0][0]

    def cell(self, inputs: Array, state: list[Array]) -> tuple[Array, list[Array]]:
        """Advance by one step."""
        outputs, last = self.run([inputs[:, None]], state)
        output = outputs[0, :, 0]
        return output, [output, last[0]] if self.is_lstm else [output]


class TextRNN(Stack):
    """An RNN in one or two directions over rows padded on the right."""

    def __call__(self, embedded: Array, real: Array, training: bool = False) -> tuple[Array, Array]:
        """Return the outputs at each step, and each direction's last real output."""
        ends, rows = np.add.reduce(real, axis=1) - 1, np.arange(len(real))
        if self._weights.shape[1] == 1:
            outputs = self.run([embedded])[0][0]
            return outputs, outputs[rows, ends]
        # Each row backwards from its end. The padding wraps around, and stays last.
        mirrored = rows[:, None], ends[:, None] - np.arange(real.shape[1])
        both = self.run([embedded, embedded[mirrored]])[0]
        outputs = np.empty((*real.shape, 2 * self.units), np.float32)
        outputs[..., : self.units], outputs[..., self.units :][mirrored] = both
        return outputs, np.concatenate(both[:, rows, ends], axis=-1)
