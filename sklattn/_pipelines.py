"""Look inside a user's fitted pipeline: the text that it reads, and the clusters that it finds."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone
from sklearn.cluster import DBSCAN, HDBSCAN
from sklearn.compose import ColumnTransformer
from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import NearestNeighbors
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, TargetEncoder
from sklearn.utils import _safe_indexing, check_array
from sklearn.utils.extmath import row_norms

from sklattn._limits import MAX_WORDS
from sklattn._text.documents import Documents
from sklattn._text.inputs import read_documents

NOISE = -1
_TRIED_ROWS = 8
#: A longer list is a vocabulary or the like, and holds no estimators.
_MOST_INNER = 5_000


def steps_of(model: Any) -> list[Any]:
    """Return the steps of nested pipelines in one list.

    A search stands for its best model, and a selective or frozen classifier for the one inside.
    """
    if isinstance(model, FrozenEstimator):
        return steps_of(model.estimator)
    if hasattr(model, "route") and hasattr(model, "estimator_"):
        return steps_of(model.estimator_)
    model = getattr(model, "best_estimator_", model)
    if model is None or isinstance(model, str):  # "passthrough"
        return []
    if hasattr(model, "steps"):
        return [inner for _, step in model.steps for inner in steps_of(step)]
    return [model]


def all_steps(model: Any) -> Iterator[Any]:
    """Yield the steps of `model`, and those inside them, as in a union or a calibrated model."""
    for step in steps_of(model):
        yield step
        for inner in _inner_models(step):
            yield from all_steps(inner)


def _inner_models(step: Any) -> Iterator[Any]:
    """Yield the estimators that `step` holds in its attributes, or in lists and mappings there."""

    def inside(value: Any) -> Iterator[Any]:
        if hasattr(value, "predict_proba") or hasattr(value, "get_params"):
            yield from () if isinstance(value, type) else [value]
        elif isinstance(value, list | tuple | dict) and len(value) <= _MOST_INNER:
            for own in value.values() if isinstance(value, dict) else value:
                yield from inside(own)

    return inside(getattr(step, "__dict__", {}))


def fitted_steps(model: Any, X: Any) -> "Iterator[TextStep]":
    """Yield each of our fitted estimators in `model`, however it is wrapped, with its own X."""
    steps = steps_of(model)
    while any(hasattr(inner, "_fitted") for step in steps for inner in all_steps(step)):
        step, *steps = steps
        if hasattr(step, "_fitted"):
            yield TextStep(step, X)
        for inner, part in _branches(step, X) or [(own, X) for own in _inner_models(step)]:
            yield from fitted_steps(inner, part)
        if steps and hasattr(step, "transform"):
            X = step.transform(X)


@dataclass(frozen=True)
class TextStep:
    """A step that turns text into numbers, and the X that reaches it."""

    step: Any
    X: Any

    @property
    def max_length(self) -> int | None:
        """The most words that the step reads of a row, or None if it reads all."""
        if not hasattr(self.step, "_fitted"):
            return getattr(self.step, "max_length", None)
        limit = self.step._fitted.spec.max_length
        return None if limit == MAX_WORDS else limit

    def documents(self) -> Documents:
        """Return the rows, to be cut into words as the step cuts them if it is ours."""
        kind: Any = getattr(self.step, "_input_kind", "text")
        side_indices = getattr(self.step, "_side_places", ())
        documents = read_documents(self.X, kind=kind, side_indices=side_indices)
        tokenization = getattr(self.step, "_tokenization", documents.tokenization)
        return documents.with_tokenization(tokenization)


def text_steps(model: Any, X: Any) -> Iterator[TextStep]:
    """Yield each step of `model` that reads text. Columns that none reads are left out."""
    for step in steps_of(model):
        if hasattr(step, "_input_kind") or isinstance(step, CountVectorizer | HashingVectorizer):
            yield TextStep(step, X)
            return
        joins = getattr(getattr(step, "func", None), "__module__", "") == "sklattn.baselines"
        if joins and _holds_text(X):  # the first step of a baseline, past which no column is known
            yield TextStep(step, X)
            return
        if branches := _branches(step, X):
            if found := [r for branch, part in branches for r in text_steps(branch, part)]:
                yield from found
                return
        elif isinstance(step, OneHotEncoder | OrdinalEncoder | TargetEncoder):
            return  # to these a string is a category
        if not (hasattr(step, "transform") and _holds_text(X)):
            return
        # A few rows show if it gives vectors, as an encoder does, which would be slow on all.
        if not (branches or _holds_text(step.transform(_safe_indexing(X, slice(_TRIED_ROWS))))):
            yield TextStep(step, X)
            return
        X = step.transform(X)


def _branches(step: Any, X: Any) -> list[tuple[Any, Any]]:
    if isinstance(step, FeatureUnion):
        return [(branch, X) for _, branch in step.transformer_list]
    if not (isinstance(step, ColumnTransformer) and hasattr(step, "transformers_")):
        return []
    table = np.array(X, dtype=object) if isinstance(X, list) else X
    used = [(branch, columns) for _, branch, columns in step.transformers_ if np.size(columns)]
    return [(branch, _safe_indexing(table, columns, axis=1)) for branch, columns in used]


def _holds_text(X: Any) -> bool:
    if sparse.issparse(X) or getattr(getattr(X, "dtype", None), "kind", "O") in "biufc":
        return False
    return any(isinstance(cell, str) for cell in np.array(X, dtype=object).flat)


class _GivenVectors:
    """Stands for an embedding that was made elsewhere. Rows other than X get the mean vector."""

    def __init__(self, X: Any, vectors: Any) -> None:
        self._X, self._vectors = X, vectors

    def transform(self, X: Any) -> Any:
        if X is self._X:
            return self._vectors
        if sparse.issparse(self._vectors):
            return sparse.csr_matrix((len(X), self._vectors.shape[1]))
        return np.tile(np.asarray(self._vectors).mean(axis=0), (len(X), 1))


def with_vectors(pipeline: Any, X: Any, vectors: Any) -> Any:
    """Return `pipeline`, or with `vectors` one that gives those to its clusterer for the text X."""
    if vectors is None:
        return pipeline
    checked = check_array(vectors, accept_sparse="csr", input_name="vectors")
    if checked.shape[0] != len(X):
        raise ValueError(f"vectors has {checked.shape[0]:,} rows, but X has {len(X):,}.")
    given = _GivenVectors(X, vectors if hasattr(vectors, "columns") else checked)
    return Pipeline([("vectors", given), ("clusterer", steps_of(pipeline)[-1])])


def embed(pipeline: Any, X: Any) -> Any:
    """Return what the last step of `pipeline` gets for X."""
    for step in steps_of(pipeline)[:-1]:
        X = step.transform(X)
    return X


def class_logits(model: Any, X: Any) -> np.ndarray:
    """Return a classifier's log-probabilities, or else its scores, with a column for each class."""
    if hasattr(model, "predict_proba"):
        return as_logits(model.predict_proba(X))
    scores = np.asarray(model.decision_function(X), np.float64)
    return np.column_stack([0 * scores, scores]) if scores.ndim == 1 else scores


def as_logits(probabilities: Any) -> np.ndarray:
    """Return finite logarithms of `probabilities`."""
    return np.log(np.maximum(probabilities, 1e-12), dtype=np.float64)


def as_matrix(vectors: Any) -> Any:
    """Return `vectors` in a form whose rows can be picked."""
    return vectors.tocsr() if sparse.issparse(vectors) else np.asarray(vectors)


@dataclass(frozen=True)
class Clustering:
    """What a pipeline's clusterer makes of some rows."""

    vectors: Any
    clusters: np.ndarray
    clusterer: Any

    @classmethod
    def of(cls, pipeline: Any, X: Any) -> "Clustering":
        """Embed X and find each row's cluster."""
        *_, clusterer = steps_of(pipeline) or [None]
        fitted = any(name.endswith("_") for name in getattr(clusterer, "__dict__", ()))
        if not (fitted and hasattr(clusterer, "fit_predict")):
            raise ValueError(
                "Expected a fitted pipeline that ends in KMeans or another clusterer, such as "
                "make_pipeline(AttentionAutoencoder(), KMeans(8)).fit(X)."
            )
        X = embed(pipeline, X)
        if _holds_text(X):
            raise ValueError(
                f"{type(clusterer).__name__} takes vectors, but would get the text of X. Pass the "
                "whole pipeline that embeds it, or the embeddings as vectors=."
            )
        if hasattr(clusterer, "predict"):
            clusters = np.asarray(clusterer.predict(X))
        else:
            clusters = _clusters_without_predict(clusterer, X)
        return cls(as_matrix(X), clusters, clusterer)

    def distances(self) -> np.ndarray:
        """Return each row's distance from its cluster's centre, or else from its rows' mean."""
        centres = getattr(self.clusterer, "cluster_centers_", None)
        squares = np.full(len(self.clusters), np.nan)
        for cluster in np.setdiff1d(self.clusters, NOISE):
            inside = self.clusters == cluster
            own = self.vectors[inside].astype(np.float64)
            centre = own.mean(axis=0) if centres is None else centres[cluster]
            centre = np.ravel(centre.toarray() if sparse.issparse(centre) else centre).astype(float)
            squares[inside] = row_norms(own, squared=True) - 2 * (own @ centre) + centre @ centre
        return np.sqrt(np.maximum(squares, 0))


def _clusters_without_predict(clusterer: Any, X: Any) -> np.ndarray:
    """Return clusters in which a number of ``labels_`` never stands for another cluster."""
    known, metric = clusterer.labels_, getattr(clusterer, "metric", None)
    if metric != "precomputed" and isinstance(clusterer, HDBSCAN | DBSCAN):
        return _by_nearest_row(clusterer, as_matrix(X))
    clusters = clone(clusterer).fit_predict(X)
    if len(known) == len(clusters) and adjusted_rand_score(known, clusters) > 0.9:
        return known  # these are its training rows
    return np.where(clusters == NOISE, NOISE, clusters + known.max() + 1)


def _by_nearest_row(clusterer: Any, vectors: Any) -> np.ndarray:
    """Give each row the cluster of the nearest training row, or make it noise if that is far."""
    if isinstance(clusterer, DBSCAN):
        rows, labels = clusterer.components_, clusterer.labels_[clusterer.core_sample_indices_]
    else:
        rows, labels = clusterer._raw_data, clusterer.labels_
        if rows.shape == vectors.shape and abs(rows - vectors).max() < 1e-4:
            return labels  # equal rows may have been told apart
    if not len(labels):
        return np.full(vectors.shape[0], NOISE)
    index = NearestNeighbors(metric=clusterer.metric, metric_params=clusterer.metric_params)
    index.set_params(p=getattr(clusterer, "p", None) or 2).fit(rows)
    distances, nearest = (found[:, 0] for found in index.kneighbors(vectors, 1))
    if isinstance(clusterer, DBSCAN):
        reach = clusterer.eps
    else:  # twice the nearest row's core distance, and room for rounding
        n_neighbours = min(clusterer.min_samples or clusterer.min_cluster_size, len(labels))
        reach = 2 * index.kneighbors(rows[nearest], n_neighbours)[0][:, -1] + 1e-3
    return np.where(distances <= reach, labels[nearest], NOISE)


def label_codes(labels: Any) -> np.ndarray:
    """Return a number for each label, of whatever type."""
    return pd.factorize(np.asarray(labels, dtype=object).ravel(), use_na_sentinel=False)[0]
