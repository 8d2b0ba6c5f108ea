"""What a `Fitted` computes, from the words of some rows to its outputs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sklattn._embeddings.table import WordEmbedding
from sklattn._model.fitted import Fitted
from sklattn._onnx import ops, tfidf
from sklattn._onnx.builder import OnnxBuilder
from sklattn._onnx.characters import Cells
from sklattn._onnx.hashes import Crc, Hashes, keys_of
from sklattn._onnx.storage import Storage
from sklattn._onnx.tensor import Tensor
from sklattn._onnx.vectors import vector_rows
from sklattn._onnx.words import Words
from sklattn._supervised.linear import MAX_DENSE_CLASSES
from sklattn._text.clauses import CLAUSE_ENDS
from sklattn._text.corpus import RESERVED, UNKNOWN
from sklattn._text.hashes import joint_hashes

#: Passages that take no more steps than this in all, padding included, are run at once.
_FEW_STEPS = 96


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
        builder = OnnxBuilder(model.spec, model.runner.weights(), storage)
        self._network = builder.network(WordEmbedding)
        words, crc = Words.of(cells, model.tokenizer._tokenization, model.spec.max_length), Crc()
        self._hashes = hashes = Hashes.of(crc, words.points, words.starts, words.lengths)
        vocabulary = list(model.tokenizer.vocabulary_)[len(RESERVED) :]
        ids = np.arange(len(vocabulary)) + len(RESERVED)
        self._ids = ops.look_up(hashes.keys, keys_of(vocabulary), ids, UNKNOWN)
        index = model.embedder.index
        self._vectors = index and vector_rows(index, words, hashes, crc)
        self._word_rows, self._lengths = words.rows, ops.bincount(words.rows, cells.n_rows + 1)
        lengths = self._lengths[:-1]
        starts = ops.cumsum(lengths, exclusive=True)
        self._whole = Passages(starts, lengths, ops.arange(cells.n_rows))
        #: The clauses, if any count, follow the whole rows among the passages.
        by_clause = self.has_score and self._store and self._store.by_clause
        self._clauses = self._find_clauses() if by_clause else None

    @property
    def has_score(self) -> bool:
        return self._model.task.kind == "classification" and self._store is not None

    @cached_property
    def vectors(self) -> Tensor:
        """What ``Fitted.vectors`` gives."""
        return self._all_vectors[: self._n_rows]

    @cached_property
    def outputs(self) -> Tensor:
        """What ``Supervised.outputs`` gives."""
        return self._all_outputs[: self._n_rows]

    def familiarity(self) -> Tensor:
        """Return what ``score_samples`` does."""
        store, entries, task = self._store, self._entries, self._model.task
        assert store is not None
        weights, levels, shares = store.scale
        nearness = entries.times(entries.with_unseen, store.inverted_index, self._storage)
        scores = ops.max(nearness, 1) * weights[0]
        if len(weights) > 1:
            vectors, outputs = self._all_vectors, self._all_outputs
            prototypes = ops.transpose(self._storage.table(store.prototypes.directions.T), (1, 0))
            lengths = ops.sqrt(ops.sum(vectors * vectors, 1)) + 1e-12
            scores += ops.max(vectors @ prototypes, 1) / lengths * weights[1]
            top = ops.max(outputs, 1) - (ops.mean(outputs, 1) if task.centres_outputs else 0)
            scores += top * (weights[2] / task.temperature)
            scores += entries.sums(entries.with_unseen * entries.with_unseen) * weights[3]
        scores = ops.scatter(scores[: self._n_rows], self._passages.rows, scores, "max")
        scores = scores.astype(np.float64)  # a threshold may be too small for float32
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

    @cached_property
    def _all_vectors(self) -> Tensor:
        """Passages of a like length are run together, so that none is padded to twice its own."""
        passages, store = self._passages, self._store
        if self._clauses and store and store.known.shape[1] == 1:  # their vectors do not count
            passages = self._whole
        lengths = ops.maximum(passages.lengths, 4)
        is_much = ops.max(lengths, 0) * ops.size(lengths) > _FEW_STEPS
        sizes = ops.log(lengths.astype(np.float32) - 0.5) / np.log(2)
        sizes = sizes.astype(np.int64) * is_much.astype(np.int64)
        kinds, width = ops.unique_counts(sizes)[0], self._model.spec.vector_width

        def step(turn: Tensor, found: Tensor) -> Tensor:
            chosen = ops.flatnonzero(sizes == kinds[turn])
            vectors = self._vectors_of(Passages(*(own[chosen] for own in vars(passages).values())))
            return ops.put_rows(found, chosen, vectors)

        # spox puts a node where it is used, so each turn would otherwise look the words up again.
        n_turns = ops.size(kinds) + 0 * ops.size(self._vectors or self._ids) * ops.size(self._ids)
        return ops.loop(n_turns, step, ops.full(ops.size(sizes), [0] * width, np.float32))

    def _vectors_of(self, passages: Passages) -> Tensor:
        """The inputs are those of `TableRows`. An empty row is one unknown word."""
        spec, lengths = self._model.spec, passages.lengths[:, None]
        steps = ops.arange(ops.max(ops.maximum(passages.lengths, 1), 0))[None]
        is_word = steps < lengths
        is_step = is_word | (steps == 0)
        words = ops.where(is_word, passages.starts[:, None] + steps, -1)
        of_unknown = keys_of([RESERVED[UNKNOWN]])[0] % 2**32
        hashes = ops.where(is_word, self._hashes.words[words], of_unknown)

        def buckets(own: Tensor, is_used: Tensor) -> Tensor:
            return ops.where(is_used, own % max(spec.embedder.n_buckets, 1) + spec.n_words, 0)

        previous = ops.where(steps > 0, self._hashes.words[ops.maximum(words - 1, 0)], 0)
        ids = ops.where(is_word, self._ids[words], is_step.astype(np.int64) * UNKNOWN)
        has_buckets = spec.embedder.n_buckets
        pairs = buckets(joint_hashes(previous, hashes), is_step) if has_buckets else ids * 0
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
    def _all_outputs(self) -> Tensor:
        outputs = self._network.head(self._all_vectors)
        if not (linear := self._linear):
            return outputs
        entries, n = self._entries, ops.shape(outputs)[0]
        is_dense = isinstance(linear.weights, np.ndarray)
        if linear.weights.shape[1] > MAX_DENSE_CLASSES and not is_dense:
            scores = entries.times(entries.values, linear.weights, self._storage)
        else:
            scores = entries.times_dense(linear.weights, self._storage)
        if self._side:
            scores += self._side[self._passages.rows] @ linear.side_weights
        return outputs * (1 - linear.share) + (scores[:n] + linear.bias) * linear.share
