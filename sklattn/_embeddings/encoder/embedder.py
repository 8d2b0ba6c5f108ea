"""The embedder that adds a pretrained encoder's states to the table's vectors.

A frozen encoder's weights are here, not in the network, which every fit copies several times.
"""

import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from sklattn._embeddings.embedder import (
    BlockEngine,
    Embedder,
    EmbedderSettings,
    EmbeddingOptions,
    Weights,
)
from sklattn._embeddings.encoder.inputs import StateRows, TokenRows
from sklattn._embeddings.encoder.loading import Encoder, load_encoder
from sklattn._embeddings.encoder.states import EncoderPass
from sklattn._embeddings.table import WordEmbedding
from sklattn._embeddings.vectors import VectorIndex
from sklattn._nn.block import Builder, Inputs
from sklattn._nn.inputs import Encoded
from sklattn._nn.ops import Tensor
from sklattn._nn.spec import EmbedderSpec, Spec, TransformerSpec
from sklattn._nn.transformer import Transformer
from sklattn._text.corpus import Corpus

#: The states are standardised by those of about this many words.
_SAMPLE_WORDS = 20_000
#: Tokens for each word, in estimates of memory.
_TOKENS_PER_WORD = 1.4
#: Brings the projected states near the size of a trained table's vectors.
_NARROW_GAIN = 0.5
#: Explanations take a sentence embedding that is no plain mean to vary half as much as a state.
_SENTENCE_PER_STATE = 2.0


@dataclass(frozen=True, kw_only=True)
class EncoderSpec(TransformerSpec, EmbedderSpec):
    """A table, and the shape of the encoder."""

    kind: ClassVar[str] = "encoder"
    n_positions: int
    freeze_encoder: bool
    #: The encoder's learning rate, as a share of the rest's.
    encoder_pace: float = 0.0

    @property
    def encoder_width(self) -> int:
        return self.state_width

    def sizes(self, n_words: int) -> dict[str, int]:
        width = self.state_width
        layers = self.n_layers * width * (4 * width + 2 * self.inner_width)
        own = {} if self.freeze_encoder else {"the encoder's size, or freeze it": layers}
        return super().sizes(n_words) | own

    def values_per_row(self, steps: int) -> int:
        if self.freeze_encoder:
            return 4 * steps * self.state_width
        tokens = round(_TOKENS_PER_WORD * steps) + 2
        attention = self.n_heads * min(tokens, self.n_positions)
        per_token = 4 * self.state_width + self.inner_width + attention
        return tokens * (self.n_layers * per_token + 2 * steps)


class EncoderEmbedding(WordEmbedding):
    """Standardise each word's state, and add its projection to the table's vector."""

    def add_layers(self, builder: Builder) -> None:
        super().add_layers(builder)
        spec = builder.spec.embedder
        assert isinstance(spec, EncoderSpec)
        self.rate, self.width, self.transformer = builder.spec.dropout, spec.state_width, spec
        self.encoder = None if spec.freeze_encoder else builder.block(Transformer, "encoder")
        # The first row is for the whole text's state, and the second for a word's.
        self.centres = builder.weight(self, "centres", (2, self.width), trainable=False)
        self.scales = builder.weight(self, "scales", (2, self.width), trainable=False)
        self.narrow = builder.dense("narrow", self.width, spec.embed_size)

    def read(self, inputs: Inputs, training: bool = False) -> Inputs:
        ops = self.ops
        found = inputs if self.encoder is None else self._run_encoder(inputs, training)
        sentence_embedding, states = (
            (ops.cast(found[name], "float32") - self.centres[row]) * self.scales[row]
            for row, name in enumerate(["sentence_embedding", "states"])
        )
        if training and self.rate:
            states = ops.dropout(states, self.rate, self.random)
        return inputs | {"sentence_embedding": sentence_embedding, "states": states}

    def sentence_per_state(self) -> Tensor:
        """Return by what factors the sentence embedding moves with the standardised states."""
        if self.transformer.normalizes or self.transformer.pooling != "mean":
            return _SENTENCE_PER_STATE
        return self.scales[0] / self.scales[1]

    def _run_encoder(self, inputs: Inputs, training: bool) -> Inputs:
        ops, encoder = self.ops, self.encoder
        assert encoder is not None
        windows = encoder({k: v for k, v in inputs.items() if "window_" in k}, training=training)
        indices = inputs["token_window"] * ops.shape(windows["last"])[1] + inputs["token_step"]
        last, upper = (
            ops.take(ops.reshape(windows[name], (-1, self.width)), indices, axis=0)
            for name in ("last", "upper")
        )

        def inside(values: Tensor, starts: Tensor, ends: Tensor) -> Tensor:
            numbers = ops.arange(ops.shape(values)[-2], dtype="int32")
            return ops.logical_and(starts[..., None] <= numbers, numbers < ends[..., None])

        def mean(values: Tensor, starts: Tensor, ends: Tensor) -> Tensor:
            sizes = ops.cast(ops.maximum(ends - starts, 1), "float32")[..., None]
            return ops.matmul(ops.cast(inside(values, starts, ends), "float32"), values) / sizes

        whole, own = (0 * inputs["span_whole"], inputs["span_whole"]), inputs["span_windows"]
        if self.transformer.pooling == "cls":
            sentence_embedding = mean(windows["last"][:, 0], own[:, :1], own[:, 1:])
        elif self.transformer.pooling == "max":
            masked = ops.where(inside(last, *whole)[..., None], last[:, None], -1e30)
            sentence_embedding = ops.max(masked, axis=2)
        else:
            sentence_embedding = mean(last, *whole)
        if self.transformer.normalizes:
            sentence_embedding = sentence_embedding * ops.rsqrt(
                ops.mean(sentence_embedding * sentence_embedding, axis=-1, keepdims=True) + 1e-12
            )
        of_words = mean(upper, inputs["span_starts"], inputs["span_ends"])
        return {"sentence_embedding": sentence_embedding, "states": of_words}

    def call(self, inputs: Inputs, prefix: str = "", training: bool = False) -> Tensor:
        embedded = super().call(inputs, prefix, training)
        if prefix:  # a title's words have no states
            return embedded
        return embedded + self.narrow(inputs["states"]) * _NARROW_GAIN


class EncoderEmbedder(Embedder):
    """Holds what never trains in the encoder.

    It `keeps` states only if it was fitted in this process, so that a server's memory stays level.
    """

    spec_type, layer = EncoderSpec, EncoderEmbedding

    def __init__(
        self, index: VectorIndex | None, encoder: Encoder, origin: str, prefix: str
    ) -> None:
        super().__init__(index)
        self.encoder, self.origin, self.prefix = encoder, origin, prefix
        self.keeps = False
        self.folder: Path | None = None

    @classmethod
    def start(
        cls, settings: EmbedderSettings, options: EmbeddingOptions, kind: str, n_tokens: int | None
    ) -> tuple[Self, dict[str, Any], Weights]:
        assert settings.encoder is not None
        table, fields, weights = Embedder.start(settings, options, kind, n_tokens)
        encoder, transformer = load_encoder(settings.encoder, bool(settings.verbose))
        fields |= asdict(transformer) | {"n_positions": len(encoder.position_table)}
        if settings.freeze_encoder:
            # The last layer has dropped what its pretraining did not need, such as sentiment.
            fields["word_layers"] = -(-transformer.n_layers // 2)
        else:
            weights |= {f"encoder/{name}": values for name, values in encoder.weights.items()}
            encoder = replace(encoder, weights={})
        origin, prefix = os.fspath(settings.encoder), settings.encoder_prefix
        if (prefix or encoder.prompt) and not encoder.pools_prompt and transformer.pooling != "cls":
            raise ValueError(
                f"encoder={origin!r} cannot be used with a prompt or an encoder_prefix: its "
                "pooling has include_prompt=false, which sklattn does not apply."
            )
        return cls(table.index, encoder, origin, prefix), fields, weights

    def changed(self, settings: EmbedderSettings) -> list[str]:
        asked = settings.encoder
        same = {"encoder": asked is not None and Path(asked) == Path(self.origin)}
        same["encoder_prefix"] = settings.encoder_prefix == self.prefix
        others = super().changed(settings.replaced(encoder=None))
        return others + [name for name in same if not same[name]]

    def in_training(self, settings: EmbedderSettings) -> Self:
        embedder = type(self)(self.index, self.encoder, self.origin, self.prefix)
        embedder.keeps = True
        if settings.encoder_cache is not None:
            embedder.folder = Path(settings.encoder_cache).expanduser().absolute()
        return embedder

    def encode(self, corpus: Corpus, ids: np.ndarray, spec: Spec, engine: BlockEngine) -> Encoded:
        encoder_pass = EncoderPass(self.encoder, self.prefix, corpus, spec)
        frozen = self.encoder.weights
        make_engine = partial(engine, Transformer, "encoder", frozen, len(corpus.codes))
        arguments = encoder_pass, ids, spec, self.index, make_engine
        if frozen:
            return StateRows(*arguments, keeps=self.keeps, folder=self.folder)
        return TokenRows(*arguments)

    def initial_weights(self, text: Encoded, weights: Weights, seed: int) -> Weights:
        assert isinstance(text, StateRows | TokenRows)
        order = np.random.default_rng(seed).permutation(len(text.corpus))
        enough = np.searchsorted(np.cumsum(text.corpus.lengths[order]), _SAMPLE_WORDS)
        states = text.states(order[: max(enough, 16)].tolist())
        sentence_embeddings = np.array([own[0] for own in states], dtype=np.float32)
        words = np.vstack([own[1:] for own in states], dtype=np.float32)
        variances = np.array([sentence_embeddings.var(axis=0), words.var(axis=0)])
        # A few texts, or texts that are nearly the same, must not blow the differences up.
        variances += variances.mean(axis=1, keepdims=True) + 0.01 * variances[1].mean() + 1e-6
        centres = np.array([sentence_embeddings.mean(axis=0), words.mean(axis=0)])
        own = {"centres": centres, "scales": np.sqrt(2 / variances)}
        if text.spec.head.task in ("titles", "topics", "bag_of_words"):
            return super().initial_weights(text, weights, seed) | own
        # Beside the states, any first values of the table are noise that few rows would memorise.
        return own | {"word_table": np.zeros_like(weights["word_table"])}

    def state(self) -> dict[str, Any]:
        own = {"encoder": dict(vars(self.encoder)), "origin": self.origin, "prefix": self.prefix}
        return super().state() | {"pretrained": own}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        table, own = dict(state), state["pretrained"]
        del table["pretrained"]
        index = Embedder.from_state(table).index
        return cls(index, Encoder(**own["encoder"]), own["origin"], own["prefix"])
