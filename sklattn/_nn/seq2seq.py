"""Title generators. Each encodes a source once, for all steps and all beams.

Id 0 starts a title as an input and ends it as an output. The axis called
``queries`` holds a title's steps in training, and the beams in a search.
"""

from functools import partial
from typing import Any

from sklattn._nn.architecture import Architecture
from sklattn._nn.attention import Featurewise, Query
from sklattn._nn.block import Block, Builder, Inputs
from sklattn._nn.forward_attention import ForwardAttention
from sklattn._nn.ops import Ops, Tensor
from sklattn._nn.spec import N_CONTROLS, N_LINKS, N_SOURCE_MARKS, N_SOURCE_STATISTICS

#: Lets the few weights on the links grow as fast as the sum of many on the content.
_LINK_GAIN = 3.0
State = list[Tensor]


class Titles(Architecture):
    """Training and stepping, in terms of `encode`, `feed` and `emit`."""

    decoder: Any

    def encode(self, inputs: Inputs, training: bool = False) -> Inputs:
        """Return the memory of the source, with its summary as ``vector``."""
        raise NotImplementedError

    def start(self, memory: Inputs) -> State:
        """Return the decoder's first state, one row per source."""
        raise NotImplementedError

    def feed(self, memory: Inputs, inputs: Inputs, training: bool) -> Tensor:
        """Return the decoder's input for each query."""
        words = self.embedding(inputs, prefix="title_", training=training)
        return self.drop(words, training)

    def emit(self, memory: Inputs, inputs: Inputs, decoded: Tensor, training: bool) -> Inputs:
        """Return ``words``, probabilities of shape (batch, queries, n_outputs).

        With attention, add ``weights`` of shape (batch, queries, steps), and with
        a pointer ``copies``, the probability of copying each source word. A controlled decoder
        adds ``due``, the probability of writing the next word of a phrase that is owed.
        """
        raise NotImplementedError

    def teacher_force(self, memory: Inputs, inputs: Inputs, training: bool) -> Tensor:
        """Run the decoder over whole titles."""
        fed = self.feed(memory, inputs, training)
        return self.decoder(fed, self.start(memory)[: self.n_states], training=training)

    def advance(self, fed: Tensor, state: State) -> tuple[Tensor, State]:
        """Run the decoder one step on `fed` of shape (hypotheses, features)."""
        # The fused kernel would spend longer on arranging its weights than on one step.
        state = list(self.decoder.cell(fed, state)[1])
        return state[0], state

    @property
    def n_states(self) -> int:
        return 2 if self.spec.body.rnn_type == "lstm" else 1

    def call(self, inputs: Inputs, training: bool = False) -> Tensor:
        return self.score_titles(inputs, training)["log_p"]

    def score_titles(self, inputs: Inputs, training: bool = False) -> Inputs:
        """Return the log-probability of each word of the given titles, and its causes."""
        ops = self.ops
        memory = self.encode(inputs, training)
        emitted = self.emit(memory, inputs, self.teacher_force(memory, inputs, training), training)
        targets = inputs["targets"]  # -1 where the word can only be copied
        chosen = ops.pick(emitted.pop("words"), ops.maximum(targets, 0))
        written = chosen * ops.cast(targets >= 0, "float32")
        copied = ops.zeros_like(written)
        if "copies" in emitted:
            is_source = ops.cast(inputs["sources"][..., 0], "float32")
            copied = ops.sum(emitted.pop("copies") * is_source, -1)
        if "due" in emitted:
            written = written + emitted.pop("due")[..., 0] * inputs["is_due"]
        total = written + copied + 1e-12
        return emitted | {"log_p": ops.log(total), "copied": copied / total}

    def vector(self, inputs: Inputs) -> Tensor:
        return self.encode(inputs)["vector"]

    def begin(self, inputs: Inputs) -> tuple[Inputs, State]:
        """Return the memory and the first state of a search."""
        memory = self.encode(inputs)
        return memory, self.start(memory)

    def step(self, memory: Inputs, inputs: Inputs, state: State) -> tuple[Inputs, State]:
        """Extend every beam by a word. `state` has batch * queries rows."""
        ops = self.ops
        fed = self.feed(memory, inputs, False)
        batch, queries, width = ops.shape(fed)
        decoded, state = self.advance(ops.reshape(fed, (-1, width)), state)
        decoded = ops.reshape(decoded, (batch, queries, self.decoder.units))
        return self.emit(memory, inputs, decoded, False), state


class SummaryTitles(Titles):
    """The original models: summaries of the source and of the title so far give the next word."""

    def add_layers(self, builder: Builder) -> None:
        spec = self.spec
        self.decoder = builder.rnn("decoder", spec.embedder.embed_size, spec.body.hidden_size)
        width, units = spec.body.width, spec.body.hidden_size
        self.head = builder.dense("head", width + units, spec.head.n_outputs, True)
        if spec.body.attention:
            make = partial(builder.attention, Featurewise)
            self.attention = make("attention", width, max_length=spec.max_length, use_bias=False)
            steps = spec.head.max_output_length
            self.title_attention = make("title_attention", units, max_length=steps, causal=True)

    def encode(self, inputs: Inputs, training: bool = False) -> Inputs:
        mask = inputs["words"][..., 0] > 0
        embedded = self.embedding(self.embedding.read(inputs, training), training=training)
        outputs, last = self.read(self.drop(embedded, training), mask, training)
        if not self.spec.body.attention:
            return {"vector": last}
        vector, weights = self.attention(outputs, mask=mask)
        return {"vector": vector, "weights": self.ops.mean(weights, axis=-1)}

    def start(self, memory: Inputs) -> State:
        ops = self.ops
        batch, units = ops.shape(memory["vector"])[0], self.decoder.units
        state = [ops.zeros((batch, units), "float32")] * self.n_states
        if self.spec.body.attention:  # the outputs so far, their logits, and a one-hot step
            steps = self.spec.head.max_output_length
            past = ops.zeros((batch, steps, units), "float32")
            clock = ops.one_hot(ops.zeros((batch,), "int32"), steps, dtype="float32")
            state += [past, past, clock]
        return state

    def teacher_force(self, memory: Inputs, inputs: Inputs, training: bool) -> Tensor:
        outputs = super().teacher_force(memory, inputs, training)
        return self.title_attention(outputs)[0] if self.spec.body.attention else outputs

    def advance(self, fed: Tensor, state: State) -> tuple[Tensor, State]:
        ops = self.ops
        output, rnn_state = super().advance(fed, state[: self.n_states])
        if not self.spec.body.attention:
            return output, rnn_state
        # The causal attention, one prefix at a time.
        past, logits, clock = state[self.n_states :]
        past = past + clock[..., None] * output[:, None]
        from_step = ops.matmul(clock, self.title_attention.kernel)[..., None]
        logits = logits + from_step * output[:, None]
        seen = (ops.cumsum(clock, axis=1) - clock)[..., None] == 0
        biased = logits + self.title_attention.bias[:, None]
        weights = ops.softmax(ops.where(seen, biased, -1e30), 1)
        state = [*rnn_state, past, logits, ops.roll(clock, 1, axis=1)]
        return ops.sum(weights * past, axis=1), state

    def emit(self, memory: Inputs, inputs: Inputs, decoded: Tensor, training: bool) -> Inputs:
        ops = self.ops
        each_query = ops.ones_like(decoded[..., :1])
        source = ops.reshape(memory["vector"], (-1, 1, self.spec.body.width)) * each_query
        joined = self.drop(ops.concatenate([source, decoded], axis=-1), training)
        emitted = {"words": ops.softmax(self.head(joined))}
        if self.spec.body.attention:
            emitted["weights"] = memory["weights"][:, None] * each_query
        return emitted


class TiedHead(Block):
    """An output layer that scores each word by its own embedding (Press and Wolf 2017)."""

    def add_layers(self, builder: Builder) -> None:
        self.bias = builder.weight(self, "bias", (builder.spec.head.n_outputs,))

    def call(self, values: Tensor, table: Tensor) -> Tensor:
        return self.ops.matmul(values, self.ops.transpose(table)) + self.bias


class QueryTitles(Titles):
    """The decoder attends to the source at each step; a pointer can also copy from it.

    The attention's result is not fed back into the decoder, which therefore runs
    as one fused kernel. A pointer learns where it stands from ``links`` instead.
    """

    def add_layers(self, builder: Builder) -> None:
        spec = self.spec
        self.points = spec.body.points
        width, units = spec.body.width, 2 * spec.body.hidden_size
        self.bridge = builder.dense("bridge", width, units)
        self.decoder = builder.rnn("decoder", spec.embedder.embed_size + width * self.points, units)
        score = "dot" if self.points else "additive"
        options = {"score": score, "units": spec.body.hidden_size}
        self.attention = builder.attention(Query, "attention", units, width, **options)
        tied, size = spec.head.tied, spec.embedder.embed_size
        mixed = size if tied else units
        self.mixer = builder.dense("mixer", units + width, mixed, penalised=tied)
        if tied:
            self.head = builder.block(TiedHead, "head")
        else:
            self.head = builder.dense("head", units, spec.head.n_outputs, penalised=True)
        if self.points:
            self.statistics = builder.dense("statistics", N_SOURCE_STATISTICS, size)
            self.link_weights = builder.dense("link_weights", units, N_LINKS - 1)
            self.gate = builder.dense("gate", mixed, 1)
        if spec.head.controlled:
            self.controls = builder.dense("controls", N_CONTROLS + size, size)
            self.late_controls = builder.dense("late_controls", N_CONTROLS, mixed)
            self.mark_weights = builder.dense("mark_weights", units, N_SOURCE_MARKS)
            self.phrase_gate = builder.dense("phrase_gate", mixed, 1)
        if spec.head.monotonic:
            self.forward_attention = builder.block(ForwardAttention, "forward_attention")
        if spec.head.feed_forward:
            self.expand = builder.dense("expand", units + width, 2 * units, penalised=True)
            self.shrink = builder.dense("shrink", 2 * units, mixed, penalised=True)

    def encode(self, inputs: Inputs, training: bool = False) -> Inputs:
        ops = self.ops
        mask = inputs["words"][..., 0] > 0
        embedded = self.embedding(self.embedding.read(inputs, training), training=training)
        if self.points:
            embedded = embedded + 0.5 * self.statistics(inputs["statistics"])
        outputs = self.read(self.drop(embedded, training), mask, training)[0]
        vector = _average(ops, ops.cast(mask, "float32")[:, None], outputs)[:, 0]
        return {"vector": vector, "outputs": self.drop(outputs, training), "mask": mask}

    def start(self, memory: Inputs) -> State:
        state = [self.ops.tanh(self.bridge(memory["vector"]))] * self.n_states
        if self.spec.head.monotonic:  # the attention may start anywhere
            state.append(self.ops.cast(memory["mask"], "float32"))
        return state

    def step(self, memory: Inputs, inputs: Inputs, state: State) -> tuple[Inputs, State]:
        if not self.spec.head.monotonic:
            return super().step(memory, inputs, state)
        emitted, after = super().step(memory, inputs | {"before": state[-1]}, state[:-1])
        return emitted, [*after, self.ops.reshape(emitted["weights"], self.ops.shape(state[-1]))]

    def feed(self, memory: Inputs, inputs: Inputs, training: bool) -> Tensor:
        ops = self.ops
        words = super().feed(memory, inputs, training)
        if not self.points:
            return words
        if self.spec.head.controlled:
            due = self.embedding(inputs, prefix="due_", training=training)
            words = words + self.controls(ops.concatenate([inputs["controls"], due], axis=-1))
        # The previous word as the source shows it: this tells unknown words apart.
        seen_at = ops.cast(inputs["links"][..., 0], "float32")
        return ops.concatenate([words, _average(ops, seen_at, memory["outputs"])], axis=-1)

    def emit(self, memory: Inputs, inputs: Inputs, decoded: Tensor, training: bool) -> Inputs:
        ops = self.ops
        bias = None
        if self.points:
            # The first link has no weight. A zero for it is cheaper than slicing it off.
            per_link = ops.pad(self.link_weights(decoded) * _LINK_GAIN, [(0, 0), (0, 0), (1, 0)])
            bias = ops.matmul(ops.cast(inputs["links"], "float32"), per_link[..., None])[..., 0]
        if self.spec.head.controlled:
            per_mark = self.mark_weights(decoded) * _LINK_GAIN
            bias = bias + ops.inner_pairs(per_mark, inputs["source_marks"])
        outputs, mask = memory["outputs"], memory["mask"]
        context, weights = self.attention(decoded, outputs, values_mask=mask, bias=bias)
        if self.spec.head.monotonic:
            before = inputs["before"] if "before" in inputs else ops.cast(mask, "float32")
            weights = self.forward_attention(decoded, weights, before)
            context = ops.matmul(weights, outputs)
        mixed = self.mixer(joined := ops.concatenate([decoded, context], -1))
        if self.spec.head.feed_forward:
            mixed = mixed + self.shrink(self.drop(ops.relu(self.expand(joined)), training))
        if self.spec.head.controlled:
            mixed = mixed + self.late_controls(inputs["controls"])
        mixed = self.drop(ops.tanh(mixed), training)
        table = [self.embedding.output_rows(inputs)] if self.spec.head.tied else []
        words = ops.softmax(self.head(mixed, *table))
        if not self.points:
            return {"words": words, "weights": weights}
        gate = ops.sigmoid(self.gate(mixed))
        if not self.spec.head.controlled:
            return {"words": gate * words, "weights": weights, "copies": (1 - gate) * weights}
        is_owed = ops.cast(inputs["due_words"][..., :1] > 0, "float32")
        due = ops.sigmoid(self.phrase_gate(mixed)) * is_owed
        words, copies = (1 - due) * gate * words, (1 - due) * (1 - gate) * weights
        return {"words": words, "weights": weights, "copies": copies, "due": due}


def _average(ops: Ops, chosen: Tensor, values: Tensor) -> Tensor:
    """Average `values` (batch, steps, features) over the `chosen` (batch, queries, steps)."""
    return ops.matmul(chosen, values) / ops.maximum(ops.sum(chosen, axis=-1, keepdims=True), 1.0)
