"""The bodies, which give each word a vector in its context. `Architecture.read` stacks them.

A layer maps ``(steps, mask)`` to ``spec.body.width`` features for each step, and for the whole row.
"""

from typing import Any, ClassVar

import numpy as np

from sklattn._nn.block import Block, Builder
from sklattn._nn.ops import Tensor
from sklattn._nn.spec import Body, TransformerSpec
from sklattn._nn.transformer import Layer

_TRANSFORMER: dict[str, Any] = {"n_layers": 1, "activation": "relu", "epsilon": 1e-5}


class BodyLayer(Block):
    """One layer, on `n_in` features. A subclass gives `steps`, and is listed in `BODIES`."""

    #: What the automatic rate is multiplied by, and whether it adds its input to its output itself.
    rate: ClassVar[float] = 1.0
    is_residual: ClassVar[bool] = False
    n_in: int
    is_first: bool

    @classmethod
    def make(cls, builder: Builder, name: str, n_in: int, is_first: bool) -> Any:
        return builder.block(cls, name, n_in=n_in, is_first=is_first)

    @staticmethod
    def values_per_step(body: Body, steps: int) -> int:
        """Return about how many values it holds for each of that many steps."""
        return 6 * body.width

    def steps(self, steps: Tensor, mask: Tensor, training: bool) -> Tensor:
        """Padding is 0 in `steps`, and must not change the result for a real step."""
        raise NotImplementedError

    def call(self, steps: Tensor, mask: Tensor, training: bool = False) -> tuple[Tensor, Tensor]:
        ops, real = self.ops, self.ops.cast(mask, "float32")[..., None]
        outputs = self.steps(steps * real, mask, training)
        return outputs, ops.sum(outputs * real, axis=1) / ops.maximum(ops.sum(real, axis=1), 1.0)


class Recurrent(BodyLayer):
    @classmethod
    def make(cls, builder: Builder, name: str, n_in: int, is_first: bool) -> Any:
        return builder.text_rnn(name, n_in)  # which each runtime has a fused kernel for


class Convolution(BodyLayer):
    """Each word with its two neighbours."""

    def add_layers(self, builder: Builder) -> None:
        self.filters = builder.dense("filters", 3 * self.n_in, builder.spec.body.width)

    def steps(self, steps: Tensor, mask: Tensor, training: bool) -> Tensor:
        ops, edge = self.ops, steps[:, :1] * 0
        padded = ops.concatenate([edge, steps, edge], axis=1)
        return ops.relu(self.filters(ops.concatenate([padded[:, :-2], steps, padded[:, 2:]], -1)))


class SelfAttention(BodyLayer):
    """The layer of a pretrained encoder. The first also adds waves that tell the positions."""

    rate, is_residual = 0.3, True

    @staticmethod
    def values_per_step(body: Body, steps: int) -> int:
        return 12 * body.width + body.body_heads * steps

    def add_layers(self, builder: Builder) -> None:
        width, heads = builder.spec.body.width, builder.spec.body.body_heads
        if self.is_first:
            self.widen = builder.dense("widen", self.n_in, width)
            self.waves = np.geomspace(1.5, 0.01, width, dtype=np.float32)
        widths: dict[str, Any] = {"state_width": width, "inner_width": 2 * width}
        shape = TransformerSpec(n_heads=heads, **widths | _TRANSFORMER)
        self.layer = builder.block(Layer, "layer", transformer=shape)

    def steps(self, steps: Tensor, mask: Tensor, training: bool) -> Tensor:
        ops = self.ops
        if self.is_first:
            places = ops.cast(ops.arange(ops.shape(mask)[1]), "float32")[:, None]
            phases = np.arange(len(self.waves), dtype=np.float32) % 2 * np.float32(np.pi / 2)
            steps = self.widen(steps) + 0.2 * ops.sin(places * self.waves + phases)
        bias = ((ops.cast(mask, "float32") - 1) * 1e9)[:, None, None]
        return self.layer(steps, bias, training=training)


class UsersLayer(BodyLayer):
    """A Keras layer, whose output is projected if it has another width than the others."""

    def add_layers(self, builder: Builder) -> None:
        self.layer, n_out, self.takes_mask = builder.keras_layer("layer", self.n_in)
        width = builder.spec.body.width
        self.project = builder.dense("project", n_out, width) if n_out not in (0, width) else None

    def steps(self, steps: Tensor, mask: Tensor, training: bool) -> Tensor:
        outputs = self.layer(steps, training=training, **{"mask": mask} if self.takes_mask else {})
        return self.project(outputs) if self.project else outputs


#: By the value of the parameter ``body``. Any Keras layer is "custom".
BODIES: dict[str, type[BodyLayer]] = {"rnn": Recurrent, "cnn": Convolution}
BODIES |= {"transformer": SelfAttention, "custom": UsersLayer}
