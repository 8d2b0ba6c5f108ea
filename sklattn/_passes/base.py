"""What all forward passes share."""

from __future__ import annotations

from typing import Any

from sklattn._passes.parts import Block, Parts, Tensor, WordLayer
from sklattn._spec import Spec


class Pass(Block):
    """A word reader, an RNN, and what a subclass adds.

    ``call`` maps the inputs of a batch to logits or scores, and further methods
    give what prediction needs.
    """

    def assemble(self, parts: Parts, word_layer: type[WordLayer]) -> None:
        """Make every layer. Their order fixes their seeds."""
        self.spec: Spec = parts.spec
        self.random = parts.random()
        self.embedding = parts.block(word_layer, "embedding")
        self.rnn = parts.text_rnn("rnn")
        self.add_layers(parts)

    def drop(self, values: Tensor, training: bool) -> Tensor:
        """Apply dropout while training."""
        if not (training and self.spec.dropout):
            return values
        return self.ops.dropout(values, self.spec.dropout, self.random)

    def run_rnn(
        self, rnn: Any, inputs: Tensor, training: bool, state: list[Tensor] | None = None
    ) -> Tensor:
        """Return an RNN's outputs in float32, whatever it computes in."""
        return self.ops.cast(rnn(inputs, initial_state=state, training=training), "float32")
