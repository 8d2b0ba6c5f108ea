"""The autoencoder's two objectives. Both give a bottleneck and a distribution over words."""

from __future__ import annotations

from keras import ops

from sklattn._backend import Tensor
from sklattn._networks.attention import register
from sklattn._networks.base import Inputs, Parts, run_rnn
from sklattn._networks.encoder import EncoderNetwork


def _unit(vectors: Tensor) -> Tensor:
    return vectors * ops.rsqrt(ops.sum(vectors * vectors, axis=-1, keepdims=True) + 1e-12)


def _word_loss(logits: Tensor, ids: Tensor) -> Tensor:
    """Cross-entropy against the words `ids` of shape (batch, steps), where 0 is none."""
    used = ops.cast(ids > 0, "float32")
    log_p = ops.take_along_axis(ops.log_softmax(logits), ids, axis=1)
    return -ops.sum(log_p * used, axis=1) / ops.maximum(ops.sum(used, axis=1), 1.0)


class AutoencoderNetwork(EncoderNetwork):
    """``call`` returns the bottleneck and the logits of the vocabulary."""

    def add_layers(self, parts: Parts) -> None:
        super().add_layers(parts)
        self.bottleneck = parts.dense(
            "bottleneck", self.spec.pooled_width, self.spec.n_components, True
        )

    def vector(self, inputs: Inputs) -> Tensor:
        return _unit(self.call(inputs)[0])

    def logits(self, inputs: Inputs) -> Tensor:
        """Return the logits of the vocabulary."""
        return self.call(inputs)[1]


@register
class TopicNetwork(AutoencoderNetwork):
    """The bottleneck learns each row's topic vector; a decoder reads the words off it."""

    def add_layers(self, parts: Parts) -> None:
        super().add_layers(parts)
        self.head = parts.dense("head", self.spec.n_components, self.spec.n_outputs)

    def call(self, inputs: Inputs, training: bool = False) -> tuple[Tensor, Tensor]:
        code = _unit(self.bottleneck(self.pool(inputs, training)["vector"]))
        # The decoder must not pull the bottleneck towards the words' surface.
        return code, self.head(ops.stop_gradient(code) * self.spec.n_components**0.5)

    def row_loss(self, inputs: Inputs, targets: Tensor, outputs: tuple[Tensor, Tensor]) -> Tensor:
        code, logits = outputs
        distance = ops.sum(ops.square(code - targets), axis=-1)
        return distance + 0.02 * _word_loss(logits, inputs["distinct"])


@register
class BagOfWordsNetwork(AutoencoderNetwork):
    """The reference: a second RNN reads the repeated bottleneck and names the words."""

    def add_layers(self, parts: Parts) -> None:
        super().add_layers(parts)
        self.decoder = parts.rnn("decoder", self.spec.n_components, self.spec.hidden_size)
        self.head = parts.dense("head", self.spec.hidden_size, self.spec.n_outputs, True)

    def call(self, inputs: Inputs, training: bool = False) -> tuple[Tensor, Tensor]:
        code = ops.relu(self.bottleneck(self.drop(self.pool(inputs, training)["vector"], training)))
        repeated = ops.tile(code[:, None], (1, self.spec.max_length, 1))
        return code, self.head(run_rnn(self.decoder, repeated, training)[:, -1])

    def row_loss(self, inputs: Inputs, targets: Tensor, outputs: tuple[Tensor, Tensor]) -> Tensor:
        return _word_loss(outputs[1], inputs["distinct"])
