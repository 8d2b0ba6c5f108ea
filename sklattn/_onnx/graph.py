"""What a `Fitted` computes, from the words of some rows to its outputs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from sklattn._embeddings.table import WordEmbedding
from sklattn._model.fitted import Fitted
from sklattn._onnx import ops, tfidf
from sklattn._onnx.builder import OnnxBuilder
from sklattn._onnx.characters import Cells
from sklattn._onnx.hashes import Crc, Hashes, keys_of
from sklattn._onnx.storage import Storage
from sklattn._onnx.tensor import Tensor, as_tensor
from sklattn._onnx.vectors import vector_rows
from sklattn._onnx.words import Words
from sklattn._supervised import novelty
from sklattn._text.clauses import CLAUSE_ENDS
from sklattn._text.corpus import RESERVED, UNKNOWN
from sklattn._text.hashes import joint_hashes


@dataclass(frozen=True)
class Passages:
    """Stretches of the words: whole rows, or clauses."""

    starts: Tensor
    lengths: Tensor
    rows: Tensor


class Graph:
    """Makes the nodes for `cells`. The `side` features have a row for each of theirs."""

    def __init__(self, model: Fitted, cells: Cells, side: Tensor | None, storage: Storage) -> None:
        self._model, self._side, self._storage, self._n_rows = model, side, storage, cells.n_rows
        self._linear, self._store = getattr(model, "linear", None), getattr(model, "store", None)
        self._network = OnnxBuilder(model.spec, model.runner.weights(), storage).network(
            WordEmbedding
        )
        words, crc = Words.of(cells, model.tokenizer._tokenization, model.spec.max_length), Crc()
        self._hashes = hashes = Hashes.of(crc, words.points, words.starts, words.lengths)
        vocabulary = list(model.tokenizer.vocabulary_)[len(RESERVED) :]
        ids = np.arange(len(vocabulary)) + len(RESERVED)
        self._ids = ops.look_up(hashes.keys, keys_of(vocabulary), ids, UNKNOWN)
        index = model.embedder.index
        self._vectors = index and vector_rows(index, words, hashes, crc)
        self._word_rows, self._lengths = words.rows, ops.bincount(words.rows, cells.n_rows + 1)
        lengths = self._lengths[:-1]
        self._whole = Passages(
            ops.cumsum(lengths, exclusive=True), lengths, ops.arange(cells.n_rows)
        )
        #: The clauses, if any count, follow the whole rows in `_entries`.
        self._clauses = (
            self._find_clauses()
            if self.has_score and self._store and self._store.by_clause
            else None
        )

    @property
    def has_score(self) -> bool:
        return self._model.task.kind == "classification" and self._store is not None

    @cached_property
    def vectors(self) -> Tensor:
        """What ``Fitted.vectors`` gives."""
        return self._vectors_of(self._whole)

    @cached_property
    def outputs(self) -> Tensor:
        """What ``Supervised.outputs`` gives."""
        linear = self._linear_scores
        return self._mixed(self.vectors, linear and linear[: self._n_rows])

    def familiarity(self) -> Tensor:
        """Return what `novelty.familiarity` does."""
        store, n = self._store, self._n_rows
        assert store is not None
        weights = np.zeros(4)
        weights[: store.reference.shape[1]] = novelty.feature_weights(store.reference)
        by_vector, by_ngrams = store.prototypes.directions
        prototypes, entries = self._storage.table(by_vector.T), self._entries
        nearness = entries.times(entries.with_unseen, self._storage.sparse_rows(by_ngrams))
        known_part = entries.sums(entries.with_unseen * entries.with_unseen)
        of_ngrams = ops.max(nearness, 1) * weights[0] + known_part * weights[3]

        def of_network(vectors: Tensor, outputs: Tensor) -> Tensor:
            lengths = ops.sqrt(ops.sum(vectors * vectors, 1)) + 1e-12
            nearest = ops.max(vectors @ ops.transpose(prototypes, (1, 0)), 1) / lengths
            top = ops.max(outputs, 1) - (
                ops.mean(outputs, 1) if self._model.task.centres_outputs else 0
            )
            return nearest * weights[1] + top * (weights[2] / self._model.task.temperature)

        def with_clauses() -> Tensor:
            assert self._clauses is not None
            own, linear = of_ngrams[n:], self._linear_scores
            if weights[1]:
                vectors = self._vectors_of(self._clauses)
                own += of_network(vectors, self._mixed(vectors, linear and linear[n:]))
            return ops.scatter(whole, self._clauses.rows, own, "max")

        scores = whole = (
            of_ngrams[:n] + of_network(self.vectors, self.outputs) if weights[1] else of_ngrams[:n]
        )
        if self._clauses:
            scores = ops.if_else(ops.size(self._clauses.rows) > 0, with_clauses, whole)
        scores = scores.astype(np.float64)  # a gate's threshold may be too small for float32
        levels, shares = novelty.levels_and_shares(store.reference)
        below, above = ops.minimum(scores - levels[0], 0), ops.minimum(levels[-1] - scores, 0)
        inside = ops.interp(scores, levels, shares)
        return inside * ops.exp(below) + (1 - shares[-1]) * (1 - ops.exp(above))

    def _find_clauses(self) -> Passages:
        ends, rows = keys_of(sorted(CLAUSE_ENDS)), self._word_rows
        is_end = ops.look_up(self._hashes.keys, ends, np.ones(len(ends)), 0) > 0
        is_first = rows + 1 > ops.shifted(rows + 1, -1)
        starts = ops.flatnonzero(is_first | (ops.shifted(is_end, -1) & ~is_end))
        lengths = ops.concatenate([starts[1:], ops.size(rows)[None]]) - starts
        is_part = lengths < self._lengths[rows[starts]]
        return Passages(starts[is_part], lengths[is_part], rows[starts[is_part]])

    def _vectors_of(self, passages: Passages) -> Tensor:
        """The inputs are those of `TableRows`. An empty row is one unknown word."""
        spec, lengths = self._model.spec, passages.lengths[:, None]
        steps = ops.arange(ops.max(ops.maximum(passages.lengths, 1), 0))[None]
        is_word = steps < lengths
        is_step = is_word | (steps == 0)
        words = ops.where(is_word, passages.starts[:, None] + steps, -1)
        hashes = ops.where(
            is_word, self._hashes.words[words], keys_of([RESERVED[UNKNOWN]])[0] % 2**32
        )

        def buckets(own: Tensor, is_used: Tensor) -> Tensor:
            return ops.where(is_used, own % max(spec.embedder.n_buckets, 1) + spec.n_words, 0)

        previous = ops.where(steps > 0, self._hashes.words[ops.maximum(words - 1, 0)], 0)
        ids = ops.where(is_word, self._ids[words], is_step.astype(np.int64) * UNKNOWN)
        pairs = (
            buckets(joint_hashes(previous, hashes), is_step) if spec.embedder.n_buckets else ids * 0
        )
        slots = [ids[..., None], pairs[..., None]]
        if spec.embedder.subwords == "ngrams":
            ngrams = self._hashes.ngrams[words]
            slots.append(buckets(ngrams, (ngrams > 0) & is_word[..., None]))
        else:  # a sum over no slots would have no shape
            slots.append(slots[0] * 0)
        inputs = {"words": ops.concatenate(slots, axis=2)}
        if self._vectors:
            inputs["vectors"] = ops.where(is_word, self._vectors[words], 0)[..., None]
        if self._side:
            inputs["side"] = self._side[passages.rows]
        return self._network.vector(inputs)

    @cached_property
    def _passages(self) -> Passages:
        if not self._clauses:
            return self._whole
        pairs = zip(vars(self._whole).values(), vars(self._clauses).values(), strict=True)
        return Passages(*map(ops.concatenate, pairs))

    @cached_property
    def _entries(self) -> tfidf.Entries:
        owner, passages = self._linear or self._store, self._passages
        assert owner is not None
        words, own = ops.ranges(passages.starts, passages.lengths)
        hashes = self._hashes.words[words]
        found = self._hashes.ngrams[words], words - passages.starts[own], own
        return tfidf.entries(owner.tfidf, hashes, *found, ops.size(passages.rows))

    @cached_property
    def _linear_scores(self) -> Tensor | None:
        if not (linear := self._linear):
            return None
        if isinstance(linear.weights, sparse.csr_matrix):
            scores = self._entries.times(
                self._entries.values, self._storage.sparse_rows(linear.weights)
            )
        else:
            scores = self._entries.times_dense(
                as_tensor(np.pad(linear.weights, ((0, 1), (0, 0))), np.float32)
            )
        if self._side:
            scores += self._side[self._passages.rows] @ linear.side_weights
        return scores + linear.bias

    def _mixed(self, vectors: Tensor, linear: Tensor | None) -> Tensor:
        outputs = self._network.head(vectors)
        if not (linear and self._linear):
            return outputs
        return outputs * (1 - self._linear.share) + linear * self._linear.share
