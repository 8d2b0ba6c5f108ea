"""Recurrent layers."""

from typing import Any

import keras
from keras import ops

from sklattn._keras.attention import register
from sklattn._keras.kernels import fused_lstm, has_cpu_kernels, mirror
from sklattn._nn.ops import Tensor


@register
class FusedLSTM(keras.layers.LSTM):
    """Keras's LSTM, with a faster kernel on the CPU."""

    def inner_loop(
        self, sequences: Tensor, initial_state: Any, mask: Any, training: bool = False
    ) -> Any:
        fused = fused_lstm(self.cell, sequences, initial_state)
        return fused or super().inner_loop(sequences, initial_state, mask, training)


class GRU(keras.layers.GRU):
    """Keras's GRU, which trains faster on a CPU. A ``.keras`` file needs this name."""

    def inner_loop(
        self, sequences: Tensor, initial_state: Any, mask: Any, training: bool = False
    ) -> Any:
        if not (training and has_cpu_kernels(self.cell)):
            return super().inner_loop(sequences, initial_state, mask, training)
        from sklattn._keras.recurrence import gru  # which needs TensorFlow

        states = gru(self.cell, ops.transpose(sequences, (1, 0, 2)), initial_state[0])
        return states[-1], ops.transpose(states, (1, 0, 2)), [states[-1]]


class Reader(keras.layers.Layer):
    """An RNN in one or two directions over rows padded on the right.

    No mask is needed: the forward RNN meets padding only after the text, and
    so does the backward one once each row is reversed within its own length.
    A ``.keras`` file holds its weights under the name of this class.
    """

    def __init__(self, rnns: list[keras.layers.RNN], name: str) -> None:
        super().__init__(name=name, dtype="float32")
        self.rnns = rnns
        self.built = True

    def call(self, embedded: Tensor, mask: Tensor, training: bool = False) -> tuple[Tensor, Tensor]:
        """Return the outputs at each step, and each direction's last real output."""
        reverse = mirror(mask)
        outputs = [self.rnns[0](embedded, training=training)]
        finals = [reverse(outputs[0])[:, 0]]
        if len(self.rnns) == 2:
            backward = self.rnns[1](reverse(embedded), training=training)
            outputs.append(reverse(backward))
            finals.append(outputs[1][:, 0])
        return ops.concatenate(outputs, axis=-1), ops.concatenate(finals, axis=-1)
