"""What a model keeps of its training rows: the means of small groups of them."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from sklattn._supervised.sparse_rows import from_arrays, strongest, to_arrays
from sklattn._text.corpus import Corpus
from sklattn._text.tfidf import Tfidf

#: More prototypes, and more n-grams in each, hold an update steadier, but slow it and take room.
_MAX_PROTOTYPES, _NGRAMS_KEPT = 1500, 200
#: An n-gram that many prototypes hold says little, but comparing by it takes most of the time.
PROTOTYPES_PER_NGRAM = 16
#: A mean of fewer rows would be close to a training text itself.
_LEAST_ROWS = 3
#: Of the standardised novelty features, as chosen for the AUC of the routing benchmark.
_WEIGHTS = np.array([1, 1, 1, 0.5])


@dataclass(frozen=True)
class Prototypes:
    """Each is the mean of `sizes` rows of one stratum: of their vectors, and of their TF-IDF."""

    vectors: np.ndarray
    ngrams: sparse.csr_matrix
    sizes: np.ndarray
    strata: np.ndarray

    @classmethod
    def of(cls, vectors: np.ndarray, ngrams: sparse.csr_matrix, strata: np.ndarray) -> Self:
        """Summarise rows, in groups of at least three where their stratum has as many."""
        counts = np.bincount(strata)
        n_groups = (counts // _LEAST_ROWS).clip(1, max(1, _room(counts) // 2))
        return cls(vectors, ngrams, np.ones(len(strata)), strata)._merged(n_groups)

    def __getitem__(self, rows: np.ndarray) -> Self:
        return type(self)(*(getattr(self, own.name)[rows] for own in fields(self)))

    def widened(self, n_ngrams: int) -> Self:
        """Return the same, for a TF-IDF that has been extended to that many columns."""
        own, shape = self.ngrams, (len(self.sizes), n_ngrams)
        return replace(self, ngrams=sparse.csr_matrix((own.data, own.indices, own.indptr), shape))

    def joined(self, later: Self) -> Self:
        """Return these and the `later` ones, merged where a stratum has too many."""
        ngrams = self.widened(later.ngrams.shape[1]).ngrams
        both = type(self)(
            np.vstack([self.vectors, later.vectors]),
            sparse.vstack([ngrams, later.ngrams], format="csr"),
            np.append(self.sizes, later.sizes),
            np.append(self.strata, later.strata),
        )
        counts = np.bincount(both.strata)
        full = counts > _room(counts)
        return both._merged(np.where(full, _room(counts) // 2, counts)) if full.any() else both

    def _merged(self, n_groups: np.ndarray) -> Self:
        groups = []
        for stratum in np.unique(self.strata):
            rows = np.flatnonzero(self.strata == stratum)
            groups += _halved(self.vectors, rows, int(n_groups[stratum]))
        members, ends = np.concatenate(groups), np.cumsum([0, *map(len, groups)])
        shape = len(groups), len(self.sizes)
        sums = sparse.csr_matrix((self.sizes[members], members, ends), shape)
        sizes = np.ravel(sums.sum(axis=1))
        means = sparse.diags(1 / sizes) @ sums
        return type(self)(
            (means @ self.vectors).astype(np.float32),
            strongest(sparse.csr_matrix(means @ self.ngrams, dtype=np.float32), _NGRAMS_KEPT),
            sizes.astype(np.float32),
            self.strata[members[ends[:-1]]].astype(np.int32),
        )

    @cached_property
    def directions(self) -> np.ndarray:
        """The vectors at length 1, with a column for each prototype."""
        return np.ascontiguousarray(_unit(self.vectors).T)

    def nearest_vector(self, vectors: np.ndarray) -> np.ndarray:
        """Return each row's greatest cosine with a prototype."""
        return (_unit(vectors) @ self.directions).max(axis=1)


def _unit(vectors: np.ndarray) -> np.ndarray:
    vectors = vectors.astype(np.float64)
    return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-12)


def _room(counts: np.ndarray) -> int:
    """Return the most prototypes of one stratum."""
    return max(4, 2 * _MAX_PROTOTYPES // int(np.count_nonzero(counts)))


def _halved(vectors: np.ndarray, rows: np.ndarray, n_groups: int) -> list[np.ndarray]:
    """Split `rows` into groups of equal size, each time across their widest direction."""
    if n_groups == 1 or n_groups >= len(rows):
        return np.array_split(rows, min(n_groups, len(rows)))
    own = vectors[rows] - vectors[rows].mean(axis=0)
    along = own @ own[np.abs(own).sum(axis=1).argmax()]
    along = own @ (own.T @ along)
    rows, half = rows[np.argsort(along, kind="stable")], n_groups // 2
    cut = len(rows) * half // n_groups
    return _halved(vectors, rows[:cut], half) + _halved(vectors, rows[cut:], n_groups - half)


def feature_weights(known: np.ndarray) -> np.ndarray:
    """Return what each novelty feature counts. `known` may hold the first feature alone."""
    spreads = np.maximum(known.astype(np.float64).std(axis=0), 1e-3)
    return _WEIGHTS[: len(spreads)] / spreads


@dataclass(frozen=True)
class PrototypeStore:
    """Tells new rows from familiar ones, and holds the outputs steady in an update."""

    #: The linear part's, if there is one.
    tfidf: Tfidf
    prototypes: Prototypes
    n_rows: int
    #: Whether the network has had a whole ``fit``, rather than only ``partial_fit``.
    has_had_fit: bool
    #: The novelty features of rows that the model had not seen. See `novelty`.
    known: np.ndarray
    #: Whether a row is judged by its most familiar clause too. Before format 3 it was not.
    by_clause: bool = False
    #: An n-gram counts for only this many prototypes, its strongest. Before format 4, for all.
    per_ngram: int | None = None

    @cached_property
    def scale(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The features' weights, the known rows' scores in order, and the share up to each."""
        weights = feature_weights(self.known)
        scores = self.known.astype(np.float64) @ weights
        levels, counts = np.unique(scores.round(4), return_counts=True)
        return weights, levels, np.cumsum(counts) / (len(scores) + 1)

    @cached_property
    def inverted_index(self) -> sparse.csr_matrix:
        """For each n-gram, its weights in the prototypes, of which each has length 1."""
        own = self.prototypes.ngrams
        squares = np.ravel(own.power(2).sum(axis=1)).astype(np.float64)
        index = sparse.csr_matrix((sparse.diags(1 / np.sqrt(squares + 1e-12)) @ own).T)
        return index if self.per_ngram is None else strongest(index, self.per_ngram)

    def nearest_ngrams(self, corpus: Corpus) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's greatest product with a prototype's TF-IDF, and its known part."""
        rows, columns, values, _ = self.tfidf.weighed(corpus, with_unseen=True)
        index, shape = self.inverted_index, (len(corpus), len(self.prototypes.sizes))
        # SciPy would take longer to make a matrix of one text than this takes to multiply it.
        starts, ends = index.indptr[columns], index.indptr[columns + 1]
        entry = np.arange(len(rows)).repeat(ends - starts)
        places = np.arange(len(entry)) + (ends - np.cumsum(ends - starts))[entry]
        cells, terms = rows[entry] * shape[1] + index.indices[places], index.data[places]
        products = np.bincount(cells, values[entry] * terms, shape[0] * shape[1]).reshape(shape)
        return products.max(axis=1), np.bincount(rows, values * values, len(corpus))

    def state(self) -> dict[str, Any]:
        own = self.prototypes
        prototypes = [own.vectors, to_arrays(own.ngrams), own.sizes, own.strata]
        return {
            "tfidf": self.tfidf.state(),
            "prototypes": prototypes,
            "n_rows": self.n_rows,
            "settled": self.has_had_fit,
            "reference": self.known,
            "by_clause": self.by_clause,
            "per_ngram": self.per_ngram,
        }

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        tfidf, (vectors, parts, sizes, strata) = Tfidf(**state["tfidf"]), state["prototypes"]
        ngrams = from_arrays(parts, (len(sizes), len(tfidf)))
        prototypes = Prototypes(vectors, ngrams, sizes, strata)
        later = {key: state[key] for key in ("by_clause", "per_ngram") if key in state}
        n_rows, has_had_fit, known = state["n_rows"], state["settled"], state["reference"]
        return cls(tfidf, prototypes, n_rows, has_had_fit, known, **later)

    def joined(self, tfidf: Tfidf, later: Prototypes, n_rows: int, has_had_fit: bool) -> Self:
        """Return a copy that also holds `n_rows` further rows, under an extended `tfidf`."""
        both = replace(self, tfidf=tfidf, prototypes=self.prototypes.joined(later))
        has_had_fit |= self.has_had_fit
        return replace(both, n_rows=self.n_rows + n_rows, has_had_fit=has_had_fit)

    def relabelled(self, codes: np.ndarray) -> Self:
        """Return a copy in which stratum ``i`` is ``codes[i]``."""
        strata = codes[self.prototypes.strata].astype(np.int32)
        return replace(self, prototypes=replace(self.prototypes, strata=strata))
