"""Keras layers for a forward pass."""

from functools import cache
from typing import Any

import keras
import numpy as np
from keras import initializers

from sklattn._keras import attention, ops
from sklattn._keras.custom import built_layer
from sklattn._keras.rnn import GRU, FusedLSTM, Reader
from sklattn._nn import attention as formulas
from sklattn._nn.block import Builder, Init
from sklattn._nn.ops import Shape, Tensor
from sklattn._nn.spec import Spec

_ATTENTIONS: dict[type, Any] = {
    formulas.WeightedAverage: attention.WeightedAverageAttention,
    formulas.Featurewise: attention.FeaturewiseAttention,
    formulas.Query: attention.QueryAttention,
}


@cache
def _as_layer(kind: type) -> type:
    return type(kind.__name__, (kind, keras.layers.Layer), {"ops": ops})


class KerasBuilder(Builder):
    """Makes built layers, each with a seed of its own, so no global random state is used."""

    def __init__(self, spec: Spec, seed: int) -> None:
        super().__init__(spec)
        #: The saved name of each variable, by its ``id``.
        self.names: dict[int, str] = {}
        self._random = np.random.default_rng(seed)
        self._penalty = keras.regularizers.L2(spec.l2) if spec.l2 else None

    def _seed(self) -> int:
        return int(self._random.integers(1, 2**30))

    def _build(self, layer: Any, *widths: int) -> Any:
        layer.build(*[(None, None, width) for width in widths])
        self.names |= {id(weight): self._path(layer.name, weight.name) for weight in layer.weights}
        return layer

    def block(self, kind: type, name: str, **options: Any) -> Any:
        layer = _as_layer(kind)(name=name, dtype="float32")
        vars(layer).update(options)
        with self._scope(name):
            layer.add_layers(self)
        layer.built = True
        return layer

    def weight(
        self, owner: Any, name: str, shape: Shape, initializer: Init = None, trainable: bool = True
    ) -> Tensor:
        weight = owner.add_weight(shape, "zeros", trainable=trainable, name=name)
        if initializer:
            weight.assign(initializer(np.random.default_rng(self._seed())))
        self.names[id(weight)] = self._path(name)
        return weight

    def random(self) -> keras.random.SeedGenerator:
        return keras.random.SeedGenerator(self._seed())

    def dense(
        self, name: str, n_in: int, n_out: int, penalised: bool = False, mixed: bool = False
    ) -> Any:
        layer = keras.layers.Dense(
            n_out,
            kernel_initializer=initializers.GlorotUniform(self._seed()),
            kernel_regularizer=self._penalty if penalised else None,
            dtype="mixed_bfloat16" if mixed and self.spec.body.mixed_precision else "float32",
            name=name,
        )
        return self._build(layer, n_in)

    def rnn(self, name: str, n_in: int, units: int) -> Any:
        """Return an RNN that meets cuDNN's conditions and is never given a mask."""
        body = self.spec.body
        layer = (FusedLSTM if body.rnn_type == "lstm" else GRU)(
            units,
            return_sequences=True,
            recurrent_dropout=body.recurrent_dropout,
            kernel_initializer=initializers.GlorotUniform(self._seed()),
            recurrent_initializer=initializers.Orthogonal(seed=self._seed()),
            seed=self._seed(),
            dtype="float32",  # cuDNN's kernels would only cast bfloat16 back to it
            name=name,
        )
        return self._build(layer, n_in)

    def text_rnn(self, name: str, n_in: int) -> Any:
        body = self.spec.body
        with self._scope(name):
            return Reader([self.rnn(way, n_in, body.hidden_size) for way in body.directions], name)

    def keras_layer(self, name: str, n_in: int) -> tuple[Any, int, bool]:
        found = built_layer(self.spec.body, n_in, self._seed())
        self.names |= {id(own): self._path(name, str(n)) for n, own in enumerate(found[0].weights)}
        return found

    def attention(self, formula: type, name: str, *widths: int, **options: Any) -> Any:
        options |= {"return_attention": True, "kernel_regularizer": self._penalty}
        layer = _ATTENTIONS[formula](seed=self._seed(), dtype="float32", name=name, **options)
        return self._build(layer, *widths)
