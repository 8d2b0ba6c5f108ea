"""A word's embedding as a sum of rows of a table: its own, hashed ones and pretrained ones."""

from typing import Any

import numpy as np

from sklattn._embeddings.vectors import VectorIndex
from sklattn._nn.block import Block, Builder, Inputs
from sklattn._nn.inputs import Encoded
from sklattn._nn.ops import Tensor
from sklattn._nn.spec import EmbedderSpec, Spec
from sklattn._text.characters import base_letter
from sklattn._text.corpus import PAD, RESERVED, Corpus
from sklattn._text.hashes import joint_hashes, word_hashes

#: The table is stored smaller by this factor, so its rarely seen rows learn faster.
TABLE_GAIN = 2.5


class TableRows(Encoded):
    """Finds the rows that stand for each word."""

    def __init__(
        self, corpus: Corpus, ids: np.ndarray, spec: Spec, index: VectorIndex | None
    ) -> None:
        super().__init__(corpus, ids, spec)
        words, self._table = corpus.words, spec.embedder
        if index is not None:
            self.vectors = index.rows(words)
        self._hashes = corpus.hashes
        hashes = corpus.hash_table[:, 1 : None if self._table.subwords == "ngrams" else 1]
        if self._table.subwords == "suffix":
            hashes = word_hashes(words, slice(-3, None))[:, None]
        elif self._table.subwords == "letter":
            hashes = word_hashes(list(map(base_letter, words)))[:, None]
        self._subwords = np.where(hashes > 0, self._buckets(hashes), PAD)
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
            pairs = np.where(codes > 0, self._buckets(joint_hashes(previous, hashes)), PAD)
        slots = [self.ids[codes][..., None], pairs[..., None], self._subwords[codes]]
        if self._table.subwords == "place":
            indices = self._buckets(joint_hashes(self._hashes[codes], np.arange(codes.shape[1])))
            slots.append(np.where(codes > 0, indices, PAD)[..., None])
        inputs = {f"{prefix}words": np.concatenate(slots, axis=-1, dtype=np.int32)}
        if self.vectors is not None:
            inputs[f"{prefix}vectors"] = self.vectors[codes]
        return inputs

    def _buckets(self, hashes: np.ndarray) -> np.ndarray:
        return (self.spec.n_words + hashes % max(self._table.n_buckets, 1)).astype(np.int32)


class WordEmbedding(Block):
    """Sum the rows that stand for a word, and add its projected pretrained vector."""

    def add_layers(self, builder: Builder) -> None:
        self.spec = spec = builder.spec.embedder
        n_words, spread = builder.spec.n_words, 0.15 if builder.spec.head.task == "titles" else 0.05
        shape = n_words + spec.n_buckets, spec.embed_size

        def initializer(random: np.random.Generator) -> np.ndarray:
            # Buckets start at zero, so that one which training never met adds nothing.
            table = np.zeros(shape, dtype=np.float32)
            table[:n_words] = random.uniform(-1, 1, (n_words, shape[1])) * spread / TABLE_GAIN
            return table

        self.random, self.n_outputs = builder.random(), builder.spec.head.n_outputs
        self.table = builder.weight(self, "word_table", shape, initializer)
        if spec.vectors_shape:
            trains = not spec.freeze_embeddings
            self.vectors = builder.weight(self, "vector_table", spec.vectors_shape, None, trains)
            self.projection = builder.dense("projection", spec.vectors_shape[1], spec.embed_size)

    def read(self, inputs: Inputs, training: bool = False) -> Inputs:
        """Return a source's inputs, with what `call` and the pooling both need added."""
        return inputs

    def call(self, inputs: Inputs, prefix: str = "", training: bool = False) -> Tensor:
        """Return vectors of shape (rows, steps, embed_size) for the inputs named with `prefix`."""
        ops, spec, words = self.ops, self.spec, inputs[f"{prefix}words"]
        embedded = self._sums(self.table, inputs, f"{prefix}words", training)
        if spec.vectors_shape:
            pretrained = self._sums(self.vectors, inputs, f"{prefix}vectors", False)
            embedded = embedded + self.projection(pretrained)
        if training and spec.word_dropout:
            draws = ops.uniform(ops.shape(words)[:2], seed=self.random)
            embedded = embedded * ops.cast(draws >= spec.word_dropout, "float32")[..., None]
        return embedded

    def output_rows(self, inputs: Inputs) -> Tensor:
        """Return the vectors that a tied head scores. A batch lists those rows first."""
        has_bags = "word_table_rows" in inputs
        table = self.ops.used_rows(self.table, inputs) if has_bags else self.table
        return table[: self.n_outputs] * TABLE_GAIN

    def _sums(self, table: Tensor, inputs: Inputs, name: str, drops: bool) -> Tensor:
        if f"{name}_cells" in inputs:  # the maker of the batch has done the rest
            return self.ops.sparse_bag(table, inputs, name)
        weights = slot_weights(self.ops, inputs[name], name, self.spec)
        if drops and self.spec.feature_dropout:
            weights = self.ops.dropout(weights, self.spec.feature_dropout, self.random)
        return self.ops.embedding_bag(table, inputs[name], weights)


def slot_weights(ops: Any, slots: Tensor, name: str, spec: EmbedderSpec) -> Tensor:
    """Weigh the used slots so that a long word's vector is no longer than a short one's."""

    def even(used: Tensor) -> Tensor:
        return used * ops.rsqrt(ops.maximum(ops.sum(used, axis=-1, keepdims=True), 1.0))

    used = ops.cast(slots > 0, "float32")
    if name.endswith("vectors"):
        return even(used) * spec.vectors_scale
    return ops.concatenate([used[..., :2], even(used[..., 2:])], -1) * TABLE_GAIN
