"""TF-IDF of the words, pairs and character n-grams of a corpus. It is part of the saved format.

A feature is known by its key: a hash, whose lowest bit names one of two blocks. Words and
pairs are one block. Character n-grams and pairs that skip a word are the other.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import Self, TypeAlias

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import safe_sparse_dot

from sklattn._limits import FEW_ROWS
from sklattn._text.corpus import UNKNOWN, Corpus
from sklattn._text.hashes import joint_hashes

#: A token's first slots hold its word, then its pairs with the words this far before it.
PAIR_DISTANCES = (1, 2)
_ONE = np.array(1, np.uint32)

#: A row of weights for each column of the TF-IDF.
Matrix: TypeAlias = np.ndarray | sparse.csr_matrix


def token_keys(corpus: Corpus, are_ids: bool) -> np.ndarray:
    """Return the keys of each token's features, of shape (tokens, slots). An unused slot is 0."""
    codes, steps = corpus.codes, corpus.steps
    hashes = corpus.hashes[codes]
    # An id's digits mean nothing, but its column may.
    parts = joint_hashes(hashes, steps)[:, None] if are_ids else corpus.hash_table[codes, 1:]
    if corpus.are_characters:
        parts = np.column_stack([corpus.character_ngrams(n) for n in (3, 4, 5)])
    keys = np.zeros((len(codes), 3 + parts.shape[1]), dtype=np.uint32)
    before = np.empty_like(hashes)
    before[1:] = hashes[:-1]
    before[corpus.offsets[:-1]] = 1  # the start of the text
    keys[:, 0] = hashes
    keys[:, 1] = joint_hashes(before, hashes)
    keys[2:, 2] = np.where(steps[2:] > 1, joint_hashes(hashes[:-2], hashes[2:]), 0)
    keys[:, 3:] = parts
    used = keys > 0
    used[codes == UNKNOWN] = False
    keys <<= 1
    keys[:, 2:] |= 1
    keys[~used] = 0
    return keys


def _row_keys(hash_table: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Return the used keys of one row of text, in fewer calls of NumPy than `token_keys`."""
    if codes[0] == UNKNOWN:
        return np.zeros(0, np.uint32)
    table = hash_table.take(codes, axis=0)
    words, ngrams = table[:, 0].tolist(), table[:, 1:]
    pairs = [*map(joint_hashes, [1, *words], words), *map(joint_hashes, words, words[2:])]
    keys = np.concatenate([np.array(words + pairs, np.uint32), ngrams[ngrams.nonzero()]])
    keys += keys
    keys[2 * len(words) :] += _ONE
    return keys


def _entries(corpus: Corpus, are_ids: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the key, the row and the count of each feature of each row, in the order of keys."""
    keys = token_keys(corpus, are_ids)
    used = keys > 0
    joint = keys[used].astype(np.uint64) << 32
    joint |= corpus.rows.astype(np.uint64).repeat(np.count_nonzero(used, axis=1))
    joint, counts = np.unique(joint, return_counts=True)
    return (joint >> 32).astype(np.uint32), joint.astype(np.int32), counts


def _take(matrix: Matrix, rows: np.ndarray) -> Matrix:
    return matrix.take(rows, axis=0) if isinstance(matrix, np.ndarray) else matrix[rows]


class Tfidf:
    """Column ``i`` is the feature ``keys[i]``, which ``frequency[i]`` of `n_rows` rows held."""

    def __init__(self, keys: np.ndarray, frequency: np.ndarray, n_rows: int, are_ids: bool) -> None:
        self.keys, self.frequency, self.n_rows, self.are_ids = keys, frequency, n_rows, are_ids
        # The last place stands for every feature that has no column.
        self._columns = np.append(np.argsort(keys), -1).astype(np.int32)
        self._sorted = np.append(keys[self._columns[:-1]], np.uint32(2**32 - 1))
        self._idf = 1 + np.log((1 + n_rows) / (1 + np.append(frequency, np.float32(0))))
        self._sorted_idf = self._idf[self._columns]

    @classmethod
    def empty(cls, are_ids: bool) -> Self:
        return cls(np.zeros(0, np.uint32), np.zeros(0, np.float32), 0, are_ids)

    def __len__(self) -> int:
        return len(self.keys)

    def state(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name[0] != "_"}

    def extended(self, corpus: Corpus, most: int, recount: bool = True) -> Self:
        """Return a copy that has seen `corpus`, with up to `most` columns. Old columns stay.

        Without `recount`, a row of known features keeps its values.
        """
        found = np.concatenate([_entries(part, self.are_ids)[0] for _, part in corpus.parts()])
        keys, counts = np.unique(found, return_counts=True)
        columns, frequency, n_rows = self.columns(keys), self.frequency.copy(), self.n_rows
        if recount:
            frequency[columns[columns >= 0]] += counts[columns >= 0]
            n_rows += len(corpus)
        new = np.flatnonzero(columns < 0)
        new = np.sort(new[np.argsort(-counts[new], kind="stable")[: max(most - len(self), 0)]])
        frequency = np.append(frequency, np.minimum(counts[new], n_rows).astype(np.float32))
        return type(self)(np.append(self.keys, keys[new]), frequency, n_rows, self.are_ids)

    def columns(self, keys: np.ndarray) -> np.ndarray:
        """Return the column of each key, or -1."""
        indices = self._sorted.searchsorted(keys)
        return np.where(self._sorted[indices] == keys, self._columns[indices], -1)

    def weighed(self, corpus: Corpus, with_unseen: bool = False) -> tuple[np.ndarray, ...]:
        """Return rows, columns, values and counts. Equal columns stand together."""
        keys, rows, counts = _entries(corpus, self.are_ids)
        columns = self.columns(keys)
        known, blocks = columns >= 0, 2 * rows + (keys & 1)
        values = np.where(known | with_unseen, (1 + np.log(counts)) * self._idf[columns], 0)
        norms = np.sqrt(np.bincount(blocks, values * values))
        return rows[known], columns[known], values[known] / norms[blocks[known]], counts[known]

    def transform(self, corpus: Corpus, with_unseen: bool = False) -> sparse.csr_matrix:
        """Return the matrix, in which each block of a row has length 1.

        `with_unseen` lets the features that have no column take their part of that length.
        """
        blocks = []
        for _, part in corpus.parts():
            rows, columns, values, _ = self.weighed(part, with_unseen)
            blocks.append(sparse.csr_matrix((values, (rows, columns)), (len(part), len(self))))
        return sparse.vstack(blocks, format="csr")

    def times(self, corpus: Corpus, matrix: Matrix) -> np.ndarray:
        """Return ``transform(corpus) @ matrix``, and read only the rows of it that are needed."""
        if len(corpus) <= FEW_ROWS and len(self) and not (self.are_ids or corpus.are_characters):
            codes, ends = corpus.codes, pairwise(corpus.offsets.tolist())
            rows_keys = (_row_keys(corpus.hash_table, codes[start:end]) for start, end in ends)
            return np.array([self._one_times(keys, matrix) for keys in rows_keys], np.float64)
        product = np.empty((len(corpus), matrix.shape[1]))
        for members, part in corpus.parts():
            rows, columns, values, _ = self.weighed(part)
            starts = np.flatnonzero(np.diff(columns, prepend=-1))
            pointers, shape = np.append(starts, len(rows)), (len(part), len(starts))
            used = sparse.csc_matrix((values.astype(np.float32), rows, pointers), shape)
            needed = _take(matrix, columns[starts])
            product[members] = safe_sparse_dot(used, needed, dense_output=True)
        return product

    def _one_times(self, keys: np.ndarray, matrix: Matrix) -> np.ndarray:
        """The same for the `keys` of one row, where each call of NumPy counts."""
        keys.sort()
        counts = keys.searchsorted(keys, "right") - keys.searchsorted(keys)
        counts, indices = counts.astype(np.float32), self._sorted.searchsorted(keys)
        # Each occurrence of a feature carries its share of the feature's value.
        values = np.log(counts)
        values += 1
        values *= self._sorted_idf.take(indices)
        values[self._sorted.take(indices) != keys] = 0
        shares, blocks = values / counts, keys & _ONE
        norms = np.sqrt(np.bincount(blocks, values * shares, 2) + 1e-30, dtype=np.float32)
        shares /= norms.take(blocks)
        return shares @ _take(matrix, self._columns.take(indices))

    def by_token(
        self, corpus: Corpus, weight_of: Callable[[np.ndarray, np.ndarray], np.ndarray]
    ) -> np.ndarray:
        """Split each row's sum of ``weight_of(rows, columns)`` times its values among its tokens.

        A feature's occurrences share its term evenly, and so do the two words of a pair.
        """
        result = []
        for members, part in corpus.parts():
            rows, columns, values, counts = self.weighed(part)
            terms = values / counts * weight_of(members[rows], columns)
            # Both are in the order of keys, then rows.
            entries = self.keys[columns].astype(np.uint64) << 32 | rows.astype(np.uint64)
            keys = token_keys(part, self.are_ids)
            asked = keys.astype(np.uint64) << 32 | part.rows.astype(np.uint64)[:, None]
            indices = entries.searchsorted(asked)
            slots = np.where(self.columns(keys) >= 0, np.append(terms, 0)[indices], 0)
            own = slots.sum(axis=1)
            for distance in PAIR_DISTANCES:
                half = np.where(part.steps >= distance, slots[:, distance] / 2, 0)
                own -= half
                own[:-distance] += half[distance:]
            result.append(own)
        return np.concatenate(result)
