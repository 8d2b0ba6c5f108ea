"""A Keras model for each forward pass, with its loss. ``.keras`` files name these classes."""

from collections.abc import Callable, Mapping
from typing import Any, Self

import keras
import numpy as np
from keras import ops

from sklattn._data.batches import NO_DROPOUT
from sklattn._embeddings import EMBEDDERS, spec_from_plain, spec_to_plain
from sklattn._keras import ops as keras_ops
from sklattn._keras.attention import register
from sklattn._keras.builder import KerasBuilder
from sklattn._keras.kernels import log_softmax_at, viewer
from sklattn._nn import autoencoder, choose_architecture, pooling, seq2seq
from sklattn._nn.block import Inputs
from sklattn._nn.ops import Tensor, TrainingOps
from sklattn._nn.spec import N_UNKNOWN_WORDS, Spec
from sklattn._text.corpus import UNKNOWN

#: It bounds the logits. The usual 0.1 would slow a short run among many classes.
_LABEL_SMOOTHING = 0.03
_CONTRASTIVE_TEMPERATURE = 0.3


@register
def reported_loss(y_true: Tensor, y_pred: Tensor) -> Tensor:
    """Stand in where Keras and SciKeras want a loss; `Network.row_loss` is the real one."""
    return y_pred


class Network(keras.Model):
    """A model that is built on creation and described in full by its spec."""

    ops: TrainingOps = keras_ops

    def __init__(self, spec: Spec, seed: int = 0) -> None:
        super().__init__(name=spec.head.task, dtype="float32")
        self.own_loss: Any = None  # the user's, while it trains
        self.traced: Any = None  # what partial_fit keeps between calls
        builder = KerasBuilder(spec, seed)
        self.assemble(builder, EMBEDDERS[spec.embedder.kind].layer)
        self._weight_names = [builder.names[id(weight)] for weight in self.weights]
        self.built = True

    def named_variables(self) -> dict[str, keras.Variable]:
        return dict(zip(self._weight_names, self.weights, strict=True))

    def named_weights(self) -> dict[str, np.ndarray]:
        """Return a copy of the weights, by their saved names."""
        return {name: np.asarray(v.numpy()) for name, v in self.named_variables().items()}

    def viewer(self) -> Callable[[], dict[str, np.ndarray]]:
        """Return a quick function that gives the weights as they are then, without a copy."""
        views = {name: viewer(variable) for name, variable in self.named_variables().items()}
        return lambda: {name: view() for name, view in views.items()}

    def assign(self, weights: Mapping[str, np.ndarray]) -> None:
        """Set some or all of the weights, by their saved names."""
        variables = self.named_variables()
        for name, values in weights.items():
            variables[name].assign(np.array(values))

    def row_loss(self, inputs: Inputs, targets: Tensor, outputs: Any) -> Tensor:
        """Compare the outputs of ``call`` with the targets."""
        raise NotImplementedError

    def compute_loss(self, x: Any, y: Any, y_pred: Any, sample_weight: Any, **_: Any) -> Tensor:
        return sum(self.losses, ops.mean(self.row_loss(x, y, y_pred) * sample_weight))

    def get_config(self) -> dict[str, Any]:
        return spec_to_plain(self.spec) | {"layer_objects": ()}

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> Self:
        return cls(spec_from_plain(keras.saving.deserialize_keras_object(config)))


@register
class SupervisedNetwork(pooling.Supervised, Network):
    def call(self, inputs: Inputs, training: bool = False) -> Any:
        """While a classifier's encoder trains, its sentence embeddings follow the outputs."""
        training = training and NO_DROPOUT not in inputs
        pooled, spec = self.pool(inputs, training)["vector"], self.spec
        outputs = self.head(self.head_inputs(pooled, inputs, training))
        if training and spec.head.task == "multiclass" and vars(spec.embedder).get("encoder_pace"):
            return outputs, pooled[:, spec.attended_width :]
        return outputs

    def compute_metrics(self, x: Any, y: Any, y_pred: Any, sample_weight: Any = None) -> Any:
        """Add a classifier's accuracy on this batch. A row's tags must all be right."""
        logs, task = super().compute_metrics(x, y, y_pred, sample_weight), self.spec.head.task
        outputs = y_pred[0] if isinstance(y_pred, tuple) else y_pred
        if task == "regression":
            return logs
        if task == "multilabel":
            is_right = ops.all((outputs > 0) == (y > 0.5), axis=1)
        else:
            is_right = ops.argmax(outputs, 1) == (y if len(y.shape) == 1 else ops.argmax(y, 1))
        return logs | {"accuracy": ops.mean(ops.cast(is_right, "float32"))}

    def row_loss(self, inputs: Inputs, targets: Tensor, outputs: Any) -> Tensor:
        if isinstance(outputs, tuple):
            classes = targets if len(targets.shape) == 1 else ops.argmax(targets, axis=1)
            return self.row_loss(inputs, targets, outputs[0]) + _contrastive(outputs[1], classes)
        if self.own_loss:
            return self.own_loss(targets, outputs)
        if self.spec.head.task == "regression":
            return ops.mean(ops.square(outputs - targets), axis=-1)
        if self.spec.head.task == "multilabel":
            return ops.mean(ops.softplus(outputs) - outputs * targets, axis=-1)
        log_p = ops.log_softmax(outputs)
        if len(targets.shape) == 2:  # a model's probabilities
            right = ops.sum(log_p * targets, axis=-1)
        else:
            right = ops.take_along_axis(log_p, targets[:, None], axis=1)[:, 0]
        return -(1 - _LABEL_SMOOTHING) * right - _LABEL_SMOOTHING * ops.mean(log_p, axis=-1)


def _contrastive(embeddings: Tensor, classes: Tensor) -> Tensor:
    """Draw each row towards those of its class in the batch (Khosla et al. 2020).

    The output layer soon fits a few rows by itself, and then teaches the encoder nothing more.
    """
    units = embeddings * ops.rsqrt(ops.sum(embeddings**2, axis=1, keepdims=True) + 1e-6)
    rows = ops.arange(ops.shape(units)[0])
    is_other = rows[:, None] != rows
    logits = ops.matmul(units, ops.transpose(units)) / _CONTRASTIVE_TEMPERATURE
    log_p = ops.log_softmax(ops.where(is_other, logits, -1e4))
    alike = ops.cast(ops.logical_and(classes[:, None] == classes, is_other), "float32")
    return -ops.sum(alike * log_p, axis=1) / ops.maximum(ops.sum(alike, axis=1), 1.0)


def _word_loss(logits: Tensor, ids: Tensor) -> Tensor:
    """Cross-entropy against the words `ids` of shape (batch, steps), where 0 is none."""
    used = ops.cast(ids > 0, "float32")
    log_p = log_softmax_at(logits, ids)
    return -ops.sum(log_p * used, axis=1) / ops.maximum(ops.sum(used, axis=1), 1.0)


@register
class TopicNetwork(autoencoder.Topics, Network):
    def row_loss(self, inputs: Inputs, targets: Tensor, outputs: tuple[Tensor, Tensor]) -> Tensor:
        code, logits = outputs
        distance = ops.sum(ops.square(code - targets), axis=-1)
        return distance + 0.02 * _word_loss(logits, inputs["distinct"])


@register
class BagOfWordsNetwork(autoencoder.BagOfWords, Network):
    def row_loss(self, inputs: Inputs, targets: Tensor, outputs: tuple[Tensor, Tensor]) -> Tensor:
        return _word_loss(outputs[1], inputs["distinct"])


class _TitleNetwork(Network):
    def row_loss(self, inputs: Inputs, targets: Tensor, outputs: Tensor) -> Tensor:
        """`targets` weighs each step, and is 0 on padding.

        An unknown word is not a right one.
        """
        is_unknown = ops.cast(inputs["targets"] == UNKNOWN, "float32")
        return ops.sum((is_unknown * np.log(N_UNKNOWN_WORDS) - outputs) * targets, axis=1)


@register
class SummaryNetwork(seq2seq.SummaryTitles, _TitleNetwork):
    pass


@register
class QueryNetwork(seq2seq.QueryTitles, _TitleNetwork):
    pass


_NETWORKS = SupervisedNetwork, TopicNetwork, BagOfWordsNetwork, SummaryNetwork, QueryNetwork


def build_network(spec: Spec, seed: int = 0) -> Network:
    """Return a built network whose random choices all follow from `seed`."""
    architecture = choose_architecture(spec)
    return next(kind for kind in _NETWORKS if issubclass(kind, architecture))(spec, seed)
