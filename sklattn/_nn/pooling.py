"""Text to one vector, and the classifier and regressor on top of it."""

from typing import Any

from sklattn._nn.architecture import Architecture
from sklattn._nn.attention import Featurewise, WeightedAverage
from sklattn._nn.block import Builder, Inputs
from sklattn._nn.ops import Tensor

#: Slows the attention, which would otherwise settle on rare words that it has memorised.
_ATTENTION_GAIN = 0.5
#: Lets the few features of side columns learn as fast as the many pooled ones.
SIDE_GAIN = 4.0
#: An encoder's features are many, and would otherwise be memorised before the RNN has learned.
_STATE_GAIN = SENTENCE_GAIN = 0.3


class Pooled(Architecture):
    """Embedding, body and pooling. All that is pooled passes through the attention."""

    def add_layers(self, builder: Builder) -> None:
        spec, body = self.spec, self.spec.body
        if body.attention:
            formula: type = WeightedAverage
            options: dict[str, Any] = {"return_sequences": body.attends_before}
            if body.attention == "weighted_average":
                options["n_heads"] = body.body_heads
            else:
                formula = Featurewise
                options |= {"max_length": spec.max_length, "shared": "shared" in body.attention}
            width = spec.embedder.embed_size if body.attends_before else spec.attended_width
            self.attention = builder.attention(formula, "attention", width, **options)

    def pool(self, inputs: Inputs, training: bool = False) -> Inputs:
        """Return the ``vector``, the ``steps`` that it pools, the attention's ``weights``, and the
        ``scale`` of their weighted sum. An encoder's sentence embedding ends the vector.
        """
        return self.pool_read(self.embedding.read(inputs, training), training)

    def pool_read(self, inputs: Inputs, training: bool = False) -> Inputs:
        """Return the same for inputs that the embedder has read."""
        ops, body, plain = self.ops, self.spec.body, self.spec.plain_pooling
        mask = inputs["words"][..., 0] > 0
        steps, weights = self.drop(self.embedding(inputs, training=training), training), None
        if body.attends_before:
            steps, weights = self.attention(steps, mask=mask)
            # Even weights should leave the embeddings as they were, at any length.
            length = ops.sum(ops.cast(mask, "float32"), axis=1)[:, None, None]
            vector = self.read(steps * length, mask, training)[1]
        else:
            outputs = self.read(steps, mask, training)[0]
            beside = [steps]
            if self.spec.has_encoder:
                beside.append(inputs["states"] * _STATE_GAIN)
            steps = outputs if plain else ops.concatenate([outputs, *beside], axis=-1)
            if body.attention:
                if not plain:
                    steps *= _ATTENTION_GAIN
                vector, weights = self.attention(steps, mask=mask)
            else:
                vector = ops.max(ops.where(mask[..., None], steps, -1e30), axis=1)
        scale = None
        if not plain:  # an average shrinks as the text grows
            scale = ops.rsqrt(ops.mean(vector * vector, axis=-1, keepdims=True) + 1e-6)
            vector = vector * scale
        if self.spec.sentence_width:
            sentence = inputs["sentence_embedding"][:, 0] * SENTENCE_GAIN
            vector = ops.concatenate([vector, sentence], axis=-1)
        return {"vector": vector, "steps": steps, "weights": weights, "scale": scale}

    def vector(self, inputs: Inputs) -> Tensor:
        """Return what ``transform`` gives."""
        return self.pool(inputs)["vector"]

    def attend(self, inputs: Inputs) -> Tensor:
        """Return each word's share of the attention, of shape (batch, steps)."""
        ops, pooled = self.ops, self.pool(inputs)
        steps, weights = pooled["steps"], pooled["weights"]
        if len(weights.shape) == 3:
            return ops.mean(weights, axis=-1)
        if self.spec.body.attention != "weighted_average" or self.spec.plain_pooling:
            return weights
        # A word also counts through the length of its vector, which the softmax alone hides.
        # These weights give the same pooled direction from steps of unit length.
        weights = weights * ops.sqrt(ops.sum(steps * steps, axis=-1) + 1e-12)
        return weights / ops.sum(weights, axis=1, keepdims=True)


class Supervised(Pooled):
    """One linear layer on the pooled vector and the side columns."""

    def add_layers(self, builder: Builder) -> None:
        super().add_layers(builder)
        spec = self.spec
        self.head = builder.dense("head", spec.vector_width, spec.head.n_outputs, penalised=True)

    def vector(self, inputs: Inputs, training: bool = False) -> Tensor:
        return self.head_inputs(self.pool(inputs, training)["vector"], inputs, training)

    def head_inputs(self, pooled: Tensor, inputs: Inputs, training: bool) -> Tensor:
        """Return the `pooled` vector with its dropout, and then the side columns."""
        vector = self.drop(pooled, training)
        if self.spec.head.n_side:
            return self.ops.concatenate([vector, inputs["side"] * SIDE_GAIN], axis=-1)
        return vector

    def call(self, inputs: Inputs, training: bool = False) -> Tensor:
        return self.head(self.vector(inputs, training))

    def terms(self, inputs: Inputs) -> Tensor:
        """Return each step's term of the pooled vector, of shape (batch, steps, features)."""
        ops, read = self.ops, self.embedding.read(inputs)
        pooled = self.pool_read(read)
        weights = pooled["weights"]
        weights = weights if len(weights.shape) == 3 else weights[..., None]
        terms = pooled["steps"] * weights * pooled["scale"][:, None]
        if not self.spec.sentence_width:
            return terms
        # The sentence embedding is no sum over the words. Each gets an even share of it, plus
        # the difference of its own state from the mean state.
        mask = ops.cast(inputs["words"][..., :1] > 0, "float32")
        even = mask / ops.sum(mask, axis=1, keepdims=True)
        states = read["states"] * self.embedding.sentence_per_state()
        own = states + read["sentence_embedding"] - ops.sum(states * even, axis=1, keepdims=True)
        return ops.concatenate([terms, own * even * SENTENCE_GAIN], axis=-1)
