"""Title generators. Each encodes a source once, for all steps and all beams.

Id 0 starts a title as an input and ends it as an output. The axis called
``queries`` holds a title's steps in training, and the beams in a search.
"""

from __future__ import annotations

from keras import ops

from sklattn._backend import Tensor, pick
from sklattn._networks.attention import FeaturewiseAttention, QueryAttention, register
from sklattn._networks.base import Inputs, Network, Parts, run_rnn
from sklattn._spec import N_LINKS, N_SOURCE_STATISTICS

#: Lets the few weights on the links grow as fast as the sum of many on the content.
_LINK_GAIN = 3.0


class TitleNetwork(Network):
    """Training and stepping, in terms of `encode`, `feed` and `emit`."""

    def encode(self, inputs: Inputs, training: bool = False) -> Inputs:
        """Return the memory of the source, with its summary as ``vector``."""
        raise NotImplementedError

    def start(self, memory: Inputs) -> list[Tensor]:
        """Return the decoder's first state, one row per source."""
        raise NotImplementedError

    def feed(self, memory: Inputs, inputs: Inputs, training: bool) -> Tensor:
        """Return the decoder's input for each query."""
        words = self.embedding(
            inputs["title_words"], inputs.get("title_vectors"), training=training
        )
        return self.drop(words, training)

    def emit(self, memory: Inputs, inputs: Inputs, decoded: Tensor, training: bool) -> Inputs:
        """Return ``words``, probabilities of shape (batch, queries, n_outputs).

        With attention, add ``weights`` of shape (batch, queries, steps), and with
        a pointer ``copies``, the probability of copying each source word.
        """
        raise NotImplementedError

    def follow(self, memory: Inputs, inputs: Inputs, training: bool) -> Tensor:
        """Run the decoder over whole titles."""
        fed = self.feed(memory, inputs, training)
        return run_rnn(self.decoder, fed, training, self.start(memory)[: self.n_states])

    def advance(self, fed: Tensor, state: list[Tensor]) -> tuple[Tensor, list[Tensor]]:
        """Run the decoder one step on `fed` of shape (hypotheses, features)."""
        # The fused kernel would spend longer on arranging its weights than on one step.
        state = [ops.cast(part, "float32") for part in self.decoder.cell(fed, state)[1]]
        return state[0], state

    @property
    def n_states(self) -> int:
        return 2 if self.spec.rnn_type == "lstm" else 1

    def call(self, inputs: Inputs, training: bool = False) -> Tensor:
        return self.judge(inputs, training)["log_p"]

    def judge(self, inputs: Inputs, training: bool = False) -> Inputs:
        """Return the log-probability of each word of the given titles, and its causes."""
        memory = self.encode(inputs, training)
        emitted = self.emit(memory, inputs, self.follow(memory, inputs, training), training)
        targets = inputs["targets"]  # -1 where the word can only be copied
        chosen = pick(emitted.pop("words"), ops.maximum(targets, 0))
        written = chosen * ops.cast(targets >= 0, "float32")
        copied = ops.zeros_like(written)
        if "copies" in emitted:
            copied = ops.sum(
                emitted.pop("copies") * ops.cast(inputs["sources"][..., 0], "float32"), -1
            )
        total = written + copied + 1e-12
        return emitted | {"log_p": ops.log(total), "copied": copied / total}

    def row_loss(self, inputs: Inputs, targets: Tensor, outputs: Tensor) -> Tensor:
        """`targets` weighs each step, and is 0 on padding."""
        return -ops.sum(outputs * targets, axis=1)

    def vector(self, inputs: Inputs) -> Tensor:
        """Return what ``transform`` gives."""
        return self.encode(inputs)["vector"]

    def begin(self, inputs: Inputs) -> tuple[Inputs, list[Tensor]]:
        """Return the memory and the first state of a search."""
        memory = self.encode(inputs)
        return memory, self.start(memory)

    def step(
        self, memory: Inputs, inputs: Inputs, state: list[Tensor]
    ) -> tuple[Inputs, list[Tensor]]:
        """Extend every beam by a word. `state` has batch * queries rows."""
        fed = self.feed(memory, inputs, False)
        batch, queries, width = ops.shape(fed)
        decoded, state = self.advance(ops.reshape(fed, (-1, width)), state)
        decoded = ops.reshape(decoded, (batch, queries, self.decoder.units))
        return self.emit(memory, inputs, decoded, False), state


@register
class SummaryNetwork(TitleNetwork):
    """The references: a summary of the source and one of the title so far give the next word."""

    def add_layers(self, parts: Parts) -> None:
        spec = self.spec
        self.decoder = parts.rnn("decoder", spec.embed_size, spec.hidden_size)
        self.head = parts.dense("head", spec.rnn_width + spec.hidden_size, spec.n_outputs, True)
        if spec.attention:
            self.attention = parts.attention(
                FeaturewiseAttention,
                "attention",
                spec.rnn_width,
                max_length=spec.max_length,
                use_bias=False,
            )
            self.title_attention = parts.attention(
                FeaturewiseAttention,
                "title_attention",
                spec.hidden_size,
                max_length=spec.max_output_length,
                causal=True,
            )

    def encode(self, inputs: Inputs, training: bool = False) -> Inputs:
        real = inputs["words"][..., 0] > 0
        embedded = self.embedding(inputs["words"], inputs.get("vectors"), training=training)
        outputs, last = self.reader(self.drop(embedded, training), real, training=training)
        if not self.spec.attention:
            return {"vector": last}
        vector, weights = self.attention(outputs, mask=real)
        return {"vector": vector, "weights": ops.mean(weights, axis=-1)}

    def start(self, memory: Inputs) -> list[Tensor]:
        batch, units = ops.shape(memory["vector"])[0], self.decoder.units
        state = [ops.zeros((batch, units), "float32")] * self.n_states
        if self.spec.attention:  # the outputs so far, their logits, and the step as a one-hot row
            past = ops.zeros((batch, self.spec.max_output_length, units), "float32")
            clock = ops.one_hot(
                ops.zeros((batch,), "int32"), self.spec.max_output_length, dtype="float32"
            )
            state += [past, past, clock]
        return state

    def follow(self, memory: Inputs, inputs: Inputs, training: bool) -> Tensor:
        outputs = super().follow(memory, inputs, training)
        return self.title_attention(outputs)[0] if self.spec.attention else outputs

    def advance(self, fed: Tensor, state: list[Tensor]) -> tuple[Tensor, list[Tensor]]:
        output, rnn_state = super().advance(fed, state[: self.n_states])
        if not self.spec.attention:
            return output, rnn_state
        # The causal attention, one prefix at a time.
        past, logits, clock = state[self.n_states :]
        past = past + clock[..., None] * output[:, None]
        logits = (
            logits + ops.matmul(clock, self.title_attention.kernel)[..., None] * output[:, None]
        )
        seen = (ops.cumsum(clock, axis=1) - clock)[..., None] == 0
        weights = ops.softmax(
            ops.where(seen, logits + self.title_attention.bias[:, None], -1e30), 1
        )
        return ops.sum(weights * past, axis=1), [
            *rnn_state,
            past,
            logits,
            ops.roll(clock, 1, axis=1),
        ]

    def emit(self, memory: Inputs, inputs: Inputs, decoded: Tensor, training: bool) -> Inputs:
        each_query = ops.ones_like(decoded[..., :1])
        source = ops.reshape(memory["vector"], (-1, 1, self.spec.rnn_width)) * each_query
        joined = self.drop(ops.concatenate([source, decoded], axis=-1), training)
        emitted = {"words": ops.softmax(self.head(joined))}
        if self.spec.attention:
            emitted["weights"] = memory["weights"][:, None] * each_query
        return emitted


@register
class QueryNetwork(TitleNetwork):
    """The decoder attends to the source at each step; a pointer can also copy from it.

    The attention's result is not fed back into the decoder, which therefore runs
    as one fused kernel. A pointer learns where it stands from ``links`` instead.
    """

    def add_layers(self, parts: Parts) -> None:
        spec = self.spec
        self.points = spec.attention == "pointer"
        width, units = spec.rnn_width, 2 * spec.hidden_size
        self.bridge = parts.dense("bridge", width, units)
        self.decoder = parts.rnn("decoder", spec.embed_size + width * self.points, units)
        score = "dot" if self.points else "additive"
        self.attention = parts.attention(
            QueryAttention, "attention", units, width, score=score, units=spec.hidden_size
        )
        self.mixer = parts.dense("mixer", units + width, units)
        self.head = parts.dense("head", units, spec.n_outputs, penalised=True)
        if self.points:
            self.statistics = parts.dense("statistics", N_SOURCE_STATISTICS, spec.embed_size)
            self.link_weights = parts.dense("link_weights", units, N_LINKS - 1)
            self.gate = parts.dense("gate", units, 1)

    def encode(self, inputs: Inputs, training: bool = False) -> Inputs:
        real = inputs["words"][..., 0] > 0
        embedded = self.embedding(inputs["words"], inputs.get("vectors"), training=training)
        if self.points:
            embedded = embedded + 0.5 * self.statistics(inputs["statistics"])
        outputs = self.reader(self.drop(embedded, training), real, training=training)[0]
        vector = _average(ops.cast(real, "float32")[:, None], outputs)[:, 0]
        return {"vector": vector, "outputs": self.drop(outputs, training), "real": real}

    def start(self, memory: Inputs) -> list[Tensor]:
        return [ops.tanh(self.bridge(memory["vector"]))] * self.n_states

    def feed(self, memory: Inputs, inputs: Inputs, training: bool) -> Tensor:
        words = super().feed(memory, inputs, training)
        if not self.points:
            return words
        # The previous word as the source shows it: this tells unknown words apart.
        seen_at = ops.cast(inputs["links"][..., 0], "float32")
        return ops.concatenate([words, _average(seen_at, memory["outputs"])], axis=-1)

    def emit(self, memory: Inputs, inputs: Inputs, decoded: Tensor, training: bool) -> Inputs:
        bias = None
        if self.points:
            # The first link has no weight. A zero for it is cheaper than slicing it off.
            per_link = ops.pad(self.link_weights(decoded) * _LINK_GAIN, [(0, 0), (0, 0), (1, 0)])
            bias = ops.matmul(ops.cast(inputs["links"], "float32"), per_link[..., None])[..., 0]
        context, weights = self.attention(
            decoded, memory["outputs"], values_mask=memory["real"], bias=bias
        )
        mixed = self.drop(ops.tanh(self.mixer(ops.concatenate([decoded, context], -1))), training)
        words = ops.softmax(self.head(mixed))
        if not self.points:
            return {"words": words, "weights": weights}
        gate = ops.sigmoid(self.gate(mixed))
        return {"words": gate * words, "weights": weights, "copies": (1 - gate) * weights}


def _average(chosen: Tensor, values: Tensor) -> Tensor:
    """Average `values` (batch, steps, features) over the `chosen` (batch, queries, steps)."""
    return ops.matmul(chosen, values) / ops.maximum(ops.sum(chosen, axis=-1, keepdims=True), 1.0)
