"""Look inside a user's fitted pipeline: the text that it reads, and the clusters that it finds."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import FeatureUnion
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, TargetEncoder
from sklearn.utils import _safe_indexing
from sklearn.utils.extmath import row_norms

from sklattn._text.documents import Documents, read_documents
from sklattn._text.tables import split_table

NOISE = -1


def steps_of(model: Any) -> list[Any]:
    """Return the steps of nested pipelines in one list. A search stands for its best model."""
    model = getattr(model, "best_estimator_", model)
    if model is None or isinstance(model, str):  # "passthrough"
        return []
    if hasattr(model, "steps"):
        return [inner for _, step in model.steps for inner in steps_of(step)]
    return [model]


def all_steps(model: Any) -> Iterator[Any]:
    """Yield the steps of `model`, and those in its unions and column transformers."""
    for step in steps_of(model):
        yield step
        for _, branch, *_ in getattr(step, "transformers_", getattr(step, "transformer_list", ())):
            yield from all_steps(branch)


@dataclass(frozen=True)
class Reading:
    """A step that turns text into numbers, and the X that reaches it."""

    step: Any
    X: Any

    def documents(self) -> Documents:
        """Return the rows, to be cut into words as the step cuts them if it is ours."""
        kind: Any = getattr(self.step, "_input_kind", "text")
        if places := getattr(self.step, "_side_places", None):
            documents = split_table(self.X, places, kind)
        else:
            documents = read_documents(self.X, kind=kind)
        return documents.with_cutting(getattr(self.step, "_cutting", documents.cutting))


def readings(model: Any, X: Any) -> Iterator[Reading]:
    """Yield each step of `model` that reads text. Columns that none reads are left out."""
    for step in steps_of(model):
        if hasattr(step, "_input_kind") or isinstance(step, CountVectorizer | HashingVectorizer):
            yield Reading(step, X)
            return
        joins = getattr(getattr(step, "func", None), "__module__", "") == "sklattn.baselines"
        if joins and _holds_text(X):  # the first step of a baseline, past which no column is known
            yield Reading(step, X)
            return
        if branches := _branches(step, X):
            if found := [r for branch, part in branches for r in readings(branch, part)]:
                yield from found
                return
        elif isinstance(step, OneHotEncoder | OrdinalEncoder | TargetEncoder):
            return  # to these a string is a category
        if not (hasattr(step, "transform") and _holds_text(X)):
            return
        before, X = X, step.transform(X)
        if not (branches or _holds_text(X)):  # such as a sentence encoder
            yield Reading(step, before)
            return


def _branches(step: Any, X: Any) -> list[tuple[Any, Any]]:
    if isinstance(step, FeatureUnion):
        return [(branch, X) for _, branch in step.transformer_list]
    if not isinstance(step, ColumnTransformer):
        return []
    table = np.array(X, dtype=object) if isinstance(X, list) else X
    used = [(branch, columns) for _, branch, columns in step.transformers_ if np.size(columns)]
    return [(branch, _safe_indexing(table, columns, axis=1)) for branch, columns in used]


def _holds_text(X: Any) -> bool:
    if sparse.issparse(X) or getattr(getattr(X, "dtype", None), "kind", "O") in "biufc":
        return False
    return any(isinstance(cell, str) for cell in np.array(X, dtype=object).flat)


def embed(pipeline: Any, X: Any) -> Any:
    """Return what the last step of `pipeline` gets for X."""
    for step in steps_of(pipeline)[:-1]:
        X = step.transform(X)
    return X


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
    def of(cls, pipeline: Any, X: Any) -> Clustering:
        """Embed X and find each row's cluster.

        A clusterer that cannot place new rows clusters these anew.
        """
        *_, clusterer = steps_of(pipeline) or [None]
        fitted = any(name.endswith("_") for name in getattr(clusterer, "__dict__", ()))
        if not (fitted and hasattr(clusterer, "fit_predict")):
            raise ValueError(
                "Expected a fitted pipeline that ends in KMeans or another clusterer, such as "
                "make_pipeline(AttentionAutoencoder(), KMeans(8)).fit(X)."
            )
        X = embed(pipeline, X)
        if hasattr(clusterer, "predict"):
            clusters = np.asarray(clusterer.predict(X))
        else:
            clusters, known = clone(clusterer).fit_predict(X), clusterer.labels_
            if len(known) == len(clusters) and adjusted_rand_score(known, clusters) > 0.9:
                clusters = known  # these are its training rows, so keep its numbers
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


def label_codes(labels: Any) -> np.ndarray:
    """Return a number for each label, of whatever type."""
    return pd.factorize(np.asarray(labels, dtype=object).ravel(), use_na_sentinel=False)[0]
