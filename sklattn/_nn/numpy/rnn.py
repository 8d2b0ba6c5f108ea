"""LSTMs and GRUs in NumPy.

A step is one product of ``[input, state, 1]`` with all the gates' weights, and one
exponential of the result. NumPy's exponential is much faster than its tanh, so the
weights are scaled for ``sigmoid(x) = 1 / (1 + exp(-x))`` and ``tanh(x) = 2 sigmoid(2x) - 1``.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

Array = np.ndarray

_ONE, _TWO = np.array(1, np.float32), np.array(2, np.float32)


def _lstm_gates(kernel: Array, recurrent: Array, bias: Array) -> list[Array]:
    input_gate, forget, candidate, output = np.split(np.vstack([kernel, recurrent, bias]), 4, 1)
    return [-output, -input_gate, -forget, -2 * candidate]


def _gru_gates(kernel: Array, recurrent: Array, bias: Array) -> list[Array]:
    """The candidate comes in two parts, as the reset gate scales only that of the state."""
    of_input = np.split(np.vstack([kernel, np.zeros_like(recurrent), bias[0]]), 3, axis=1)
    of_state = np.split(np.vstack([np.zeros_like(kernel), recurrent, bias[1]]), 3, axis=1)
    update, reset = of_input[0] + of_state[0], of_input[1] + of_state[1]
    return [-update, -reset, -2 * of_input[2], -2 * of_state[2]]


def _run_lstm(joined: Array, weights: Array, states: Array, memory: Array) -> None:
    gates, spare = np.empty((4, *memory.shape), np.float32), np.empty_like(memory)
    output, input_gate, forget, candidate = gates  # each is 1 / its sigmoid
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


def _run_lstm_by_row(inputs: Array, of_input: Array, bias: Array, of_state: Array) -> Array:
    """Run LSTMs on `inputs` of shape (RNNs, rows, steps, features), for very few rows.

    There a call of NumPy costs more than its arithmetic, so the calls are few and on flat
    arrays, and each step reads only the state's weights. The gates' order is `_lstm_gates`'s.
    """
    n_rnns, n_rows, n_steps, _ = inputs.shape
    shape = n_rnns, n_rows, 1, of_state.shape[-1]
    given = np.empty((n_steps, 4, n_rnns, n_rows, shape[-1]), np.float32)
    np.matmul(inputs, of_input, given.transpose(1, 2, 3, 0, 4))
    given += bias
    states, work = np.zeros((n_steps + 1, *shape), np.float32), np.zeros((5, *shape), np.float32)
    gates, (output, new, old, candidate, memory) = work[:4], work.reshape(5, -1)
    flat, scales, values = gates.ravel(), work[1:3].ravel(), work[3:].ravel()
    steps = given.reshape(n_steps, -1), states, states.reshape(n_steps + 1, -1)[1:]
    for step, state, next_state in zip(*steps, strict=False):
        np.matmul(state, of_state, gates)
        np.add(flat, step, flat)
        np.exp(flat, flat)
        np.add(flat, _ONE, flat)
        np.divide(_TWO, candidate, candidate)
        np.subtract(candidate, _ONE, candidate)
        np.divide(values, scales, scales)
        np.add(new, old, memory)
        np.tanh(memory, new)
        np.divide(new, output, next_state)
    return states[1:, :, :, 0].transpose(1, 2, 0, 3)


class StackedRNNs:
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
        for index, values in enumerate(inputs):
            by_row[index, :, :-1, :n_in] = values
        joined[0, :, :, n_in:-1], joined[..., -1] = state[0] if state else 0, 1
        last = np.empty((n_rnns, n_rows, self.units), np.float32)
        last[...] = state[-1] if state else 0
        group = 1 if self.ops.BY_ROW else n_rows
        grouped = joined.reshape(n_steps + 1, n_rnns, -1, group, joined.shape[-1])
        run = _run_lstm if self.is_lstm else _run_gru
        with np.errstate(over="ignore", under="ignore"):  # infinity makes a gate 0, as it should
            states = grouped[1:, ..., n_in:-1]
            run(grouped, self._weights, states, last.reshape(states.shape[1:]))
        return by_row[:, :, 1:, n_in:-1], last


class RNN(StackedRNNs):
    """One RNN, called as Keras's is."""

    def __call__(self, inputs: Array, initial_state: Any = None, training: bool = False) -> Array:
        return self.run([inputs], initial_state or ())[0][0]

    def cell(self, inputs: Array, state: list[Array]) -> tuple[Array, list[Array]]:
        """Advance by one step."""
        outputs, last = self.run([inputs[:, None]], state)
        output = outputs[0, :, 0]
        return output, [output, last[0]] if self.is_lstm else [output]


class TextRNN(StackedRNNs):
    """An RNN in one or two directions over rows padded on the right."""

    def __call__(self, embedded: Array, mask: Array, training: bool = False) -> tuple[Array, Array]:
        """Return the outputs at each step, and each direction's last real output."""
        if len(mask) == 1 and mask[0, -1]:  # no padding, so views do for all the indexing
            both = self._outputs([embedded, embedded[:, ::-1]][: self._weights.shape[1]])
            outputs = np.concatenate([both[0], *both[1:, :, ::-1]], axis=-1)
            return outputs, both[:, 0, -1].reshape(1, -1)
        ends, rows = np.add.reduce(mask, axis=1) - 1, np.arange(len(mask))
        if self._weights.shape[1] == 1:
            # Contiguous, as one row's are, or NumPy would multiply them in another way.
            outputs = np.ascontiguousarray(self._outputs([embedded])[0])
            return outputs, outputs[rows, ends]
        # Each row backwards from its end. The padding wraps around, and stays last.
        mirrored = rows[:, None], ends[:, None] - np.arange(mask.shape[1])
        both = self._outputs([embedded, embedded[mirrored]])
        outputs = np.empty((*mask.shape, 2 * self.units), np.float32)
        outputs[..., : self.units], outputs[..., self.units :][mirrored] = both
        return outputs, np.concatenate(both[:, rows, ends], axis=-1)

    def _outputs(self, inputs: list[Array]) -> Array:
        if not (self.is_lstm and self.ops.BY_ROW):
            return self.run(inputs)[0]
        weights, n_in = self._weights, inputs[0].shape[-1]
        parts = weights[..., :n_in, :], weights[..., -1, :], weights[..., n_in:-1, :]
        with np.errstate(over="ignore", under="ignore"):
            return _run_lstm_by_row(np.array(inputs), *parts)
