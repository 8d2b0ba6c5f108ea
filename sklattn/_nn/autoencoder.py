"""The autoencoder's two objectives. Both give a bottleneck and a distribution over words."""

from sklattn._nn.block import Builder, Inputs
from sklattn._nn.ops import Tensor
from sklattn._nn.pooling import Pooled


class Autoencoder(Pooled):
    """`encode` gives the bottleneck, and `decode` the logits of the vocabulary."""

    def add_layers(self, builder: Builder) -> None:
        super().add_layers(builder)
        width, size = self.spec.pooled_width, self.spec.head.n_components
        self.bottleneck = builder.dense("bottleneck", width, size, penalised=True)

    def encode(self, inputs: Inputs, training: bool = False) -> Tensor:
        raise NotImplementedError

    def decode(self, code: Tensor, training: bool = False) -> Tensor:
        raise NotImplementedError

    def call(self, inputs: Inputs, training: bool = False) -> tuple[Tensor, Tensor]:
        code = self.encode(inputs, training)
        return code, self.decode(code, training)

    def vector(self, inputs: Inputs) -> Tensor:
        code = self.encode(inputs)
        return self._unit(code) if self.spec.head.unit_length else code

    def logits(self, inputs: Inputs) -> Tensor:
        return self.call(inputs)[1]

    def _unit(self, vectors: Tensor) -> Tensor:
        ops = self.ops
        return vectors * ops.rsqrt(ops.sum(vectors * vectors, axis=-1, keepdims=True) + 1e-12)


class Topics(Autoencoder):
    """The bottleneck learns each row's topic vector; a decoder reads the words off it."""

    def add_layers(self, builder: Builder) -> None:
        super().add_layers(builder)
        self.head = builder.dense("head", self.spec.head.n_components, self.spec.head.n_outputs)

    def encode(self, inputs: Inputs, training: bool = False) -> Tensor:
        code = self.bottleneck(self.pool(inputs, training)["vector"])
        return self._unit(code) if self.spec.head.unit_length else code

    def decode(self, code: Tensor, training: bool = False) -> Tensor:
        # The decoder must not pull the bottleneck towards the words' surface.
        return self.head(self.ops.stop_gradient(code) * self.spec.head.n_components**0.5)


class BagOfWords(Autoencoder):
    """The original model: a second RNN reads the repeated bottleneck and names the words."""

    def add_layers(self, builder: Builder) -> None:
        super().add_layers(builder)
        head, units = self.spec.head, self.spec.body.hidden_size
        self.decoder = builder.rnn("decoder", head.n_components, units)
        self.head = builder.dense("head", units, head.n_outputs, penalised=True)

    def encode(self, inputs: Inputs, training: bool = False) -> Tensor:
        pooled = self.drop(self.pool(inputs, training)["vector"], training)
        return self.ops.relu(self.bottleneck(pooled))

    def decode(self, code: Tensor, training: bool = False) -> Tensor:
        repeated = self.ops.tile(code[:, None], (1, self.spec.max_length, 1))
        return self.head(self.decoder(repeated, training=training)[:, -1])
