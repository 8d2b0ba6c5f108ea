"""Text to one vector, and the classifier and regressor on top of it."""

from __future__ import annotations

from typing import Any

from keras import ops

from sklattn._backend import Tensor
from sklattn._networks.attention import FeaturewiseAttention, WeightedAverageAttention, register
from sklattn._networks.base import Inputs, Network, Parts

_LABEL_SMOOTHING = 0.1
#: Slows the attention, which would otherwise settle on rare words that it has memorised.
_ATTENTION_GAIN = 0.5


def _shares(weights: Tensor, steps: Tensor) -> Tensor:
    """Return the weights that give the same pooled direction from steps of unit length.

    A word also counts through the length of its vector, which the softmax alone hides.
    """
    lengths = ops.sqrt(ops.sum(steps * steps, axis=-1) + 1e-12)
    return weights * lengths / ops.sum(weights * lengths, axis=1, keepdims=True)


class EncoderNetwork(Network):
    """Embedding, RNN and pooling. All that is pooled passes through the attention."""

    def add_layers(self, parts: Parts) -> None:
        spec = self.spec
        if spec.attention:
            kind: type = WeightedAverageAttention
            options: dict[str, Any] = {"return_sequences": self.spec.attends_before}
            if spec.attention != "weighted_average":
                kind = FeaturewiseAttention
                options |= {"max_length": spec.max_length, "shared": "shared" in spec.attention}
            width = spec.embed_size if self.spec.attends_before else self.spec.pooled_width
            self.attention = parts.attention(kind, "attention", width, **options)

    def pool(self, inputs: Inputs, training: bool = False) -> dict[str, Tensor]:
        """Return ``vector`` (batch, width) and, with attention, ``weights`` (batch, steps)."""
        real = inputs["words"][..., 0] > 0
        embedded = self.embedding(inputs["words"], inputs.get("vectors"), training=training)
        steps, weights = self.drop(embedded, training), None
        if self.spec.attends_before:
            steps, weights = self.attention(steps, mask=real)
            # Even weights should leave the embeddings as they were, at any length.
            length = ops.sum(ops.cast(real, "float32"), axis=1)[:, None, None]
            vector = self.reader(steps * length, real, training=training)[1]
        else:
            outputs = self.reader(steps, real, training=training)[0]
            steps = (
                outputs if self.spec.plain_pooling else ops.concatenate([outputs, steps], axis=-1)
            )
            if self.spec.attention:
                gain = 1.0 if self.spec.plain_pooling else _ATTENTION_GAIN
                vector, weights = self.attention(steps * gain, mask=real)
                if self.spec.attention == "weighted_average" and not self.spec.plain_pooling:
                    weights = _shares(weights, steps)
            else:
                vector = ops.max(ops.where(real[..., None], steps, -1e30), axis=1)
        if not self.spec.plain_pooling:  # an average shrinks as the text grows
            vector = vector * ops.rsqrt(ops.mean(vector * vector, axis=-1, keepdims=True) + 1e-6)
        result = {"vector": vector, "embedded": embedded}
        if weights is not None:
            result["weights"] = ops.mean(weights, axis=-1) if len(weights.shape) == 3 else weights
        return result

    def vector(self, inputs: Inputs) -> Tensor:
        """Return what ``transform`` gives."""
        return self.pool(inputs)["vector"]

    def attend(self, inputs: Inputs) -> Tensor:
        """Return the attention weights, of shape (batch, steps)."""
        return self.pool(inputs)["weights"]


@register
class SupervisedNetwork(EncoderNetwork):
    """One linear layer on the pooled vector."""

    def add_layers(self, parts: Parts) -> None:
        super().add_layers(parts)
        self.head = parts.dense("head", self.spec.pooled_width, self.spec.n_outputs, penalised=True)

    def call(self, inputs: Inputs, training: bool = False) -> Tensor:
        return self.head(self.drop(self.pool(inputs, training)["vector"], training))

    def row_loss(self, inputs: Inputs, targets: Tensor, outputs: Tensor) -> Tensor:
        if self.spec.task == "regression":
            return ops.mean(ops.square(outputs - targets), axis=-1)
        if self.spec.task == "multilabel":
            return ops.mean(ops.softplus(outputs) - outputs * targets, axis=-1)
        log_p = ops.log_softmax(outputs)
        right = ops.take_along_axis(log_p, targets[:, None], axis=1)[:, 0]
        return -(1 - _LABEL_SMOOTHING) * right - _LABEL_SMOOTHING * ops.mean(log_p, axis=-1)
