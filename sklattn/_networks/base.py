"""What all networks share: seeded building blocks and a serialisable spec."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any, Self

import keras
import numpy as np
from keras import initializers, ops

from sklattn._backend import Tensor, dropout, embedding_bag, fused_lstm, mirror
from sklattn._networks.attention import register
from sklattn._spec import Spec

Inputs = dict[str, Tensor]

#: The embedding is stored smaller by this factor, so its rarely seen rows learn faster.
_TABLE_GAIN = 2.5


@register
class FusedLSTM(keras.layers.LSTM):
    """Keras's LSTM, with a faster kernel on the CPU."""

    def inner_loop(
        self, sequences: Tensor, initial_state: Any, mask: Any, training: bool = False
    ) -> Any:
        fused = fused_lstm(self.cell, sequences, initial_state)
        return fused or super().inner_loop(sequences, initial_state, mask, training)


class Parts:
    """Makes built layers, each with a seed of its own, so no global random state is used."""

    def __init__(self, spec: Spec, seed: int) -> None:
        self.spec = spec
        self._random = np.random.default_rng(seed)
        self.penalty = keras.regularizers.L2(spec.l2) if spec.l2 else None

    def seed(self) -> int:
        return int(self._random.integers(1, 2**30))

    def build(self, layer: Any, *widths: int) -> Any:
        layer.build(*[(None, None, width) for width in widths])
        return layer

    def dense(self, name: str, n_in: int, n_out: int, penalised: bool = False) -> Any:
        layer = keras.layers.Dense(
            n_out,
            kernel_initializer=initializers.GlorotUniform(self.seed()),
            kernel_regularizer=self.penalty if penalised else None,
            dtype="float32",
            name=name,
        )
        return self.build(layer, n_in)

    def rnn(self, name: str, n_in: int, units: int) -> Any:
        """Return an RNN that meets cuDNN's conditions and is never given a mask."""
        layer = (FusedLSTM if self.spec.rnn_type == "lstm" else keras.layers.GRU)(
            units,
            return_sequences=True,
            recurrent_dropout=self.spec.recurrent_dropout,
            kernel_initializer=initializers.GlorotUniform(self.seed()),
            recurrent_initializer=initializers.Orthogonal(seed=self.seed()),
            seed=self.seed(),
            dtype="mixed_bfloat16" if self.spec.mixed_precision else "float32",
            name=name,
        )
        return self.build(layer, n_in)

    def attention(self, kind: type, name: str, *widths: int, **options: Any) -> Any:
        common = {"return_attention": True, "kernel_regularizer": self.penalty, "dtype": "float32"}
        return self.build(kind(seed=self.seed(), name=name, **common, **options), *widths)


def run_rnn(rnn: Any, inputs: Tensor, training: bool, state: list[Tensor] | None = None) -> Tensor:
    """Return an RNN's outputs in float32, whatever it computes in."""
    return ops.cast(rnn(inputs, initial_state=state, training=training), "float32")


class WordEmbedding(keras.layers.Layer):
    """Sum the rows that stand for a word, and add its projected pretrained vector."""

    def __init__(self, parts: Parts) -> None:
        super().__init__(name="embedding", dtype="float32")
        self.spec = spec = parts.spec
        self.random = keras.random.SeedGenerator(parts.seed())
        # Buckets start at zero, so that one which training never met adds nothing.
        table = np.zeros((spec.n_words + spec.n_buckets, spec.embed_size), dtype=np.float32)
        noise = np.random.default_rng(parts.seed()).uniform(-1, 1, table[: spec.n_words].shape)
        table[: spec.n_words] = noise * (0.15 if spec.task == "titles" else 0.05) / _TABLE_GAIN
        self.table = self.add_weight(table.shape, "zeros", name="word_table")
        self.table.assign(table)
        if spec.vectors_shape:
            self.vectors = self.add_weight(
                spec.vectors_shape,
                "zeros",
                trainable=not spec.freeze_embeddings,
                name="vector_table",
            )
            self.projection = parts.dense("projection", spec.vectors_shape[1], spec.embed_size)
        self.built = True

    def add_to_words(self, vectors: np.ndarray) -> None:
        """Add `vectors` to the embeddings of the first ids."""
        table = np.array(self.table.numpy())
        table[: len(vectors)] += vectors / _TABLE_GAIN
        self.table.assign(table)

    def call(self, words: Tensor, vectors: Tensor | None = None, training: bool = False) -> Tensor:
        spec = self.spec
        weights = ops.concatenate(
            [ops.cast(words[..., :2] > 0, "float32"), _even(words[..., 2:])], -1
        )
        if training and spec.feature_dropout:
            weights = dropout(weights, spec.feature_dropout, self.random)
        embedded = embedding_bag(self.table, words, weights * _TABLE_GAIN)
        if vectors is not None:
            pretrained = embedding_bag(self.vectors, vectors, _even(vectors) * spec.vectors_scale)
            embedded = embedded + self.projection(pretrained)
        if training and spec.word_dropout:
            draws = keras.random.uniform(ops.shape(words)[:2], seed=self.random)
            embedded = embedded * ops.cast(draws >= spec.word_dropout, "float32")[..., None]
        return embedded


def _even(rows: Tensor) -> Tensor:
    """Weigh the used slots so that a long word's vector is no longer than a short one's."""
    used = ops.cast(rows > 0, "float32")
    return used * ops.rsqrt(ops.maximum(ops.sum(used, axis=-1, keepdims=True), 1.0))


class Reader(keras.layers.Layer):
    """An RNN in one or two directions over rows padded on the right.

    No mask is needed: the forward RNN meets padding only after the text, and
    so does the backward one once each row is reversed within its own length.
    """

    def __init__(self, parts: Parts) -> None:
        super().__init__(name="reader", dtype="float32")
        spec = parts.spec
        names = ("forward", "backward")[: 1 + spec.bidirectional]
        self.rnns = [parts.rnn(name, spec.embed_size, spec.hidden_size) for name in names]
        self.built = True

    def call(self, embedded: Tensor, real: Tensor, training: bool = False) -> tuple[Tensor, Tensor]:
        """Return the outputs at each step, and each direction's last real output."""
        lengths = ops.sum(ops.cast(real, "int32"), axis=1)
        outputs = [run_rnn(self.rnns[0], embedded, training)]
        finals = [mirror(outputs[0], lengths)[:, 0]]
        if len(self.rnns) == 2:
            backward = run_rnn(self.rnns[1], mirror(embedded, lengths), training)
            outputs.append(mirror(backward, lengths))
            finals.append(outputs[1][:, 0])
        return ops.concatenate(outputs, axis=-1), ops.concatenate(finals, axis=-1)


@register
def reported_loss(y_true: Tensor, y_pred: Tensor) -> Tensor:
    """Stand in where Keras and SciKeras want a loss; `Network.row_loss` is the real one."""
    return y_pred


class Network(keras.Model):
    """A model that is built on creation and described in full by its spec.

    ``call`` maps the inputs of a batch to logits or scores, ``row_loss`` compares
    those with the targets, and further methods give what prediction needs.
    """

    def __init__(self, spec: Spec, seed: int = 0) -> None:
        super().__init__(name=spec.task, dtype="float32")
        self.spec = spec
        self.bench: Any = None  # what incremental training keeps between calls
        parts = Parts(spec, seed)
        self.random = keras.random.SeedGenerator(parts.seed())
        self.embedding = WordEmbedding(parts)
        self.reader = Reader(parts)
        self.add_layers(parts)
        self.built = True

    def add_layers(self, parts: Parts) -> None:
        raise NotImplementedError

    def row_loss(self, inputs: Inputs, targets: Tensor, outputs: Any) -> Tensor:
        raise NotImplementedError

    def compute_loss(
        self,
        x: Any = None,
        y: Any = None,
        y_pred: Any = None,
        sample_weight: Any = None,
        training: bool = True,
    ) -> Tensor:
        return sum(self.losses, ops.mean(self.row_loss(x, y, y_pred) * sample_weight))

    def drop(self, values: Tensor, training: bool) -> Tensor:
        """Apply dropout while training."""
        if not (training and self.spec.dropout):
            return values
        return dropout(values, self.spec.dropout, self.random)

    def get_config(self) -> dict[str, Any]:
        return asdict(self.spec)

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> Self:
        return cls(Spec(**keras.saving.deserialize_keras_object(config)))
