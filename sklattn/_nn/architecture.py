"""The base of the forward passes."""

from sklattn._nn.block import Block, Builder
from sklattn._nn.bodies import BODIES
from sklattn._nn.ops import Tensor
from sklattn._nn.spec import Spec


class Architecture(Block):
    """An embedder, a body, and what a subclass adds.

    ``call`` maps the inputs of a batch to logits or scores, and further methods
    give what prediction needs.
    """

    def assemble(self, builder: Builder, embedding_layer: type[Block]) -> None:
        """Make every layer. Their order fixes their seeds."""
        self.spec: Spec = builder.spec
        self.random = builder.random()
        self.embedding = builder.block(embedding_layer, "embedding")
        body, make = self.spec.body, BODIES[self.spec.body.body_kind].make
        self.rnn = make(builder, "rnn", self.spec.embedder.embed_size, True)  # of whatever kind
        numbers = range(1, body.body_layers)
        self.upper = [make(builder, f"layer{n}", body.width, False) for n in numbers]
        self.add_layers(builder)

    def read(self, steps: Tensor, mask: Tensor, training: bool) -> tuple[Tensor, Tensor]:
        """Return the body's outputs for each step, and for the whole row."""
        outputs, whole = self.rnn(steps, mask, training=training)
        for layer in self.upper:
            if BODIES[self.spec.body.body_kind].is_residual:
                outputs, whole = layer(outputs, mask, training=training)
            else:
                changes = layer(self.drop(outputs, training), mask, training=training)
                outputs, whole = outputs + changes[0], whole + changes[1]
        return outputs, whole

    def drop(self, values: Tensor, training: bool) -> Tensor:
        if not (training and self.spec.dropout):
            return values
        return self.ops.dropout(values, self.spec.dropout, self.random)
