"""The default embedder, which needs no download, and the settings of any embedder."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from typing import Any, ClassVar, Self

import numpy as np

from sklattn._data.batches import round_up
from sklattn._embeddings.cooccurrence import word_vectors
from sklattn._embeddings.table import TABLE_GAIN, TableRows, WordEmbedding
from sklattn._embeddings.vectors import VectorIndex, load_vectors
from sklattn._nn.block import Block
from sklattn._nn.engine import Engine
from sklattn._nn.inputs import Encoded
from sklattn._nn.spec import EmbedderSpec, Spec
from sklattn._text.corpus import UNKNOWN, Corpus

#: More rows mean fewer collisions, but these take 17 MB at the default size already.
_MAX_BUCKETS = 65536
#: Pretrained vectors are scaled to this standard deviation.
_VECTORS_SPREAD = 0.4

Weights = dict[str, np.ndarray]
#: See `Runner.block_engine`.
BlockEngine = Callable[[type, str, Weights, int], Engine]


@dataclass(frozen=True)
class EmbeddingOptions:
    """What a task asks of its embedder."""

    subwords: str | None = "ngrams"  # the parts of a word to read: "ngrams", "suffix" or none
    n_buckets: int | None = None  # rows for those parts; by default, as many as the text needs
    feature_dropout: float = 0.0
    word_dropout: float = 0.0


class EmbedderSettings:
    """The estimators' parameters that choose an embedder."""

    embeddings: Any
    freeze_embeddings: bool
    encoder: Any
    freeze_encoder: bool
    encoder_prefix: str
    encoder_cache: Any
    verbose: int

    def __init__(self, **values: Any) -> None:
        """Take an estimator's parameters, with NumPy's scalars as Python's."""
        self.__dict__ = {k: v.item() if isinstance(v, np.generic) else v for k, v in values.items()}

    def replaced(self, **changes: Any) -> Self:
        return type(self)(**vars(self) | changes)

    @property
    def has_encoder(self) -> bool:
        return self.encoder is not None

    @property
    def fine_tunes(self) -> bool:
        return self.has_encoder and not self.freeze_encoder


class Embedder:
    """Holds what the word table needs beside its spec and its weights. A subclass adds to it."""

    spec_type: ClassVar[type[EmbedderSpec]] = EmbedderSpec
    layer: ClassVar[type[Block]] = WordEmbedding

    def __init__(self, index: VectorIndex | None = None) -> None:
        self.index = index

    @classmethod
    def start(
        cls, settings: EmbedderSettings, options: EmbeddingOptions, kind: str, n_tokens: int | None
    ) -> tuple[Self, dict[str, Any], Weights]:
        """Return a new embedder, the fields of its spec and the pretrained weights of its layer.

        `kind` is "text", "char" or "ids". `n_tokens` counts the training text's running words,
        and is None if more text may follow.
        """
        fields = asdict(options)
        if options.n_buckets is None:  # round sizes let the folds of a search share one trace
            needed = _MAX_BUCKETS if n_tokens is None else round_up(max(2 * n_tokens, 1024))
            fields["n_buckets"] = min(needed, _MAX_BUCKETS)
        if kind == "ids":
            # An id's digits mean nothing, but in a matrix of categories its column does.
            # Its few rows cannot stand in for each other as a word's many do, so none is dropped.
            fields["feature_dropout"] = 0.0
            fields["subwords"] = "place" if options.subwords == "ngrams" else None
        elif kind == "char":
            fields["subwords"] = "letter" if options.subwords else None
        if settings.embeddings is None:
            return cls(), fields, {}
        vectors = load_vectors(settings.embeddings)
        fields["vectors_shape"] = vectors.table.shape
        fields["vectors_scale"] = _VECTORS_SPREAD / (float(vectors.table[1:10_000].std()) or 1.0)
        return cls(vectors.index), fields, {"vector_table": vectors.table}

    def changed(self, settings: EmbedderSettings) -> list[str]:
        """Return the parameters that ask for another embedder than this one."""
        asked = settings.embeddings
        same = asked is None or (self.index is not None and self.index.is_from(asked))
        is_same = {"embeddings": same, "encoder": not settings.has_encoder}
        return [name for name in is_same if not is_same[name]]

    def in_training(self, settings: EmbedderSettings) -> Self:
        return self

    def encode(self, corpus: Corpus, ids: np.ndarray, spec: Spec, engine: BlockEngine) -> Encoded:
        """Return `corpus`, whose codes have those `ids`, ready for the layer."""
        return TableRows(corpus, ids, spec, self.index)

    def initial_weights(self, text: Encoded, weights: Weights, seed: int) -> Weights:
        """Return those of a new layer's `weights` that the training text can improve."""
        spec = text.spec.embedder
        # The original models, which have no buckets, start from random values.
        if self.index is not None or not spec.n_buckets or text.corpus.are_characters:
            return {}
        vectors = word_vectors(text.corpus, text.ids, spec.embed_size, seed)
        table = weights["word_table"].copy()
        table[: len(vectors)] += vectors / TABLE_GAIN
        return {"word_table": table}

    def with_new_words(self, weights: Weights, ids: slice) -> Weights:
        """Return the weights that must change for new `ids` to read as unknown words did."""
        table = weights["embedding/word_table"].copy()
        table[ids] = table[UNKNOWN]
        return {"embedding/word_table": table}

    def state(self) -> dict[str, Any]:
        return {} if self.index is None else self.index.state()

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        return cls(VectorIndex(**state) if state else None)
