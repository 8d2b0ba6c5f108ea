"""The word reader that sums rows of a table: a word's own, hashed ones and pretrained ones."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, ClassVar, Self

import numpy as np

from sklattn._data.batches import round_up
from sklattn._data.encoded import Encoded
from sklattn._passes.parts import Inputs, Parts, Tensor, WordLayer
from sklattn._readers.base import BlockEngine, Weights, Wishes, WordReader
from sklattn._spec import ReaderSpec, Spec
from sklattn._text.cooccurrence import word_vectors
from sklattn._text.corpus import PAD, RESERVED, UNKNOWN, Corpus
from sklattn._text.hashes import joint_hashes, word_hashes
from sklattn._text.vectors import VectorIndex, load_vectors

_MAX_BUCKETS = 65536
#: Pretrained vectors are scaled to this standard deviation.
_VECTORS_SPREAD = 0.4
#: The table is stored smaller by this factor, so its rarely seen rows learn faster.
_TABLE_GAIN = 2.5


@dataclass(frozen=True)
class TableSpec(ReaderSpec):
    """The table has a row for each id, and then the buckets."""

    kind: ClassVar[str] = "table"
    subwords: str | None = None  # hashed into the buckets: "ngrams", "suffix" or "place"
    n_buckets: int = 0
    vectors_shape: tuple[int, int] | None = None
    vectors_scale: float = 1.0
    freeze_embeddings: bool = True
    feature_dropout: float = 0.0
    word_dropout: float = 0.0

    def sizes(self, n_words: int) -> dict[str, int]:
        sizes = {"vocab_size or embed_size": (n_words + self.n_buckets) * self.embed_size}
        if self.vectors_shape and not self.freeze_embeddings:
            sizes["the size of embeddings, or freeze them"] = math.prod(self.vectors_shape)
        return sizes


def _table_spec(spec: Spec) -> TableSpec:
    assert isinstance(spec.reader, TableSpec)
    return spec.reader


class TableRows(Encoded):
    """Finds the rows that stand for each word."""

    def __init__(
        self, corpus: Corpus, ids: np.ndarray, spec: Spec, index: VectorIndex | None
    ) -> None:
        super().__init__(corpus, ids, spec)
        words, self._table = corpus.words, _table_spec(spec)
        if index is not None:
            self.vectors = index.rows(words)
        self._hashes = corpus.hashes
        hashes = corpus.hash_table[:, 1 : None if self._table.subwords == "ngrams" else 1]
        if self._table.subwords == "suffix":
            hashes = word_hashes(words, slice(-3, None))[:, None]
        self._subwords = self._buckets(hashes) * (hashes > 0)
        self._subwords[: len(RESERVED)] = PAD

    def lookup(self, codes: np.ndarray, prefix: str = "") -> dict[str, np.ndarray]:
        """After a word's id come the buckets of the pair that it ends, and of its parts or place.

        An unused slot is 0.
        """
        pairs = np.zeros(codes.shape, np.int32)
        if self._table.n_buckets and self.spec.head.task != "titles":
            hashes = self._hashes[codes]
            previous = np.zeros(codes.shape, np.int64)
            previous[:, 1:] = hashes[:, :-1]
            pairs = self._buckets(joint_hashes(previous, hashes)) * (codes > 0)
        slots = [self.ids[codes][..., None], pairs[..., None], self._subwords[codes]]
        if self._table.subwords == "place":
            places = self._buckets(joint_hashes(self._hashes[codes], np.arange(codes.shape[1])))
            slots.append((places * (codes > 0))[..., None])
        inputs = {f"{prefix}words": np.concatenate(slots, axis=-1, dtype=np.int32)}
        if self.vectors is not None:
            inputs[f"{prefix}vectors"] = self.vectors[codes]
        return inputs

    def _buckets(self, hashes: np.ndarray) -> np.ndarray:
        return (self.spec.n_words + hashes % max(self._table.n_buckets, 1)).astype(np.int32)


class WordEmbedding(WordLayer):
    """Sum the rows that stand for a word, and add its projected pretrained vector."""

    def add_layers(self, parts: Parts) -> None:
        self.spec = spec = _table_spec(parts.spec)
        n_words, spread = parts.spec.n_words, 0.15 if parts.spec.head.task == "titles" else 0.05
        shape = n_words + spec.n_buckets, spec.embed_size

        def first_values(random: np.random.Generator) -> np.ndarray:
            # Buckets start at zero, so that one which training never met adds nothing.
            table = np.zeros(shape, dtype=np.float32)
            table[:n_words] = random.uniform(-1, 1, (n_words, shape[1])) * spread / _TABLE_GAIN
            return table

        self.random = parts.random()
        self.table = parts.weight(self, "word_table", shape, first_values)
        if spec.vectors_shape:
            self.vectors = parts.weight(
                self, "vector_table", spec.vectors_shape, trainable=not spec.freeze_embeddings
            )
            self.projection = parts.dense("projection", spec.vectors_shape[1], spec.embed_size)

    def call(self, inputs: Inputs, prefix: str = "", training: bool = False) -> Tensor:
        ops, spec, words = self.ops, self.spec, inputs[f"{prefix}words"]
        weights = ops.concatenate(
            [ops.cast(words[..., :2] > 0, "float32"), self._even(words[..., 2:])], -1
        )
        if training and spec.feature_dropout:
            weights = ops.dropout(weights, spec.feature_dropout, self.random)
        embedded = ops.embedding_bag(self.table, words, weights * _TABLE_GAIN)
        if spec.vectors_shape:
            rows = inputs[f"{prefix}vectors"]
            summed = ops.embedding_bag(self.vectors, rows, self._even(rows) * spec.vectors_scale)
            embedded = embedded + self.projection(summed)
        if training and spec.word_dropout:
            draws = ops.uniform(ops.shape(words)[:2], seed=self.random)
            embedded = embedded * ops.cast(draws >= spec.word_dropout, "float32")[..., None]
        return embedded

    def _even(self, rows: Tensor) -> Tensor:
        """Weigh the used slots so that a long word's vector is no longer than a short one's."""
        ops = self.ops
        used = ops.cast(rows > 0, "float32")
        return used * ops.rsqrt(ops.maximum(ops.sum(used, axis=-1, keepdims=True), 1.0))


class Table(WordReader):
    """The default reader, which needs no download."""

    spec_type: ClassVar[type[ReaderSpec]] = TableSpec
    layer: ClassVar[type[WordLayer]] = WordEmbedding

    def __init__(self, index: VectorIndex | None = None) -> None:
        self.index = index

    @classmethod
    def suits(cls, parameters: Mapping[str, Any]) -> bool:
        return True

    @classmethod
    def start(
        cls, parameters: Mapping[str, Any], wishes: Wishes, kind: str, n_tokens: int | None
    ) -> tuple[Self, dict[str, Any], Weights]:
        fields = asdict(wishes)
        if wishes.n_buckets is None:  # round sizes let the folds of a search share one trace
            needed = _MAX_BUCKETS if n_tokens is None else round_up(max(2 * n_tokens, 1024))
            fields["n_buckets"] = min(needed, _MAX_BUCKETS)
        if kind == "ids":
            # An id's digits mean nothing, but in a matrix of categories its column does.
            # Its few rows cannot stand in for each other as a word's many do, so none is dropped.
            fields["feature_dropout"] = 0.0
            fields["subwords"] = "place" if wishes.subwords == "ngrams" else None
        if parameters["embeddings"] is None:
            return cls(), fields, {}
        vectors = load_vectors(parameters["embeddings"])
        fields["vectors_shape"] = vectors.table.shape
        fields["vectors_scale"] = _VECTORS_SPREAD / (float(vectors.table[1:10_000].std()) or 1.0)
        return cls(vectors.index), fields, {"vector_table": vectors.table}

    def changed(self, parameters: Mapping[str, Any]) -> list[str]:
        asked = parameters["embeddings"]
        same = asked is None or (self.index is not None and self.index.is_from(asked))
        return ["embeddings"] * (not same) + ["encoder"] * (parameters["encoder"] is not None)

    def encode(self, corpus: Corpus, ids: np.ndarray, spec: Spec, engine: BlockEngine) -> Encoded:
        return TableRows(corpus, ids, spec, self.index)

    def first_weights(self, text: Encoded, weights: Weights, seed: int) -> Weights:
        spec = _table_spec(text.spec)
        # The reference models, which have no buckets, start from random values.
        if self.index is not None or not spec.n_buckets:
            return {}
        vectors = word_vectors(text.corpus, text.ids, spec.embed_size, seed)
        table = weights["word_table"].copy()
        table[: len(vectors)] += vectors / _TABLE_GAIN
        return {"word_table": table}

    def with_new_words(self, weights: Weights, ids: slice) -> Weights:
        table = weights["embedding/word_table"].copy()
        table[ids] = table[UNKNOWN]
        return {"embedding/word_table": table}

    def state(self) -> dict[str, Any]:
        return {} if self.index is None else self.index.state()

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        return cls(VectorIndex(**state) if state else None)
