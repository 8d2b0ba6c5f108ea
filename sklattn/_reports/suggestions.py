"""Which unlabelled rows to label next."""

import warnings
from numbers import Integral
from typing import Any

import numpy as np
from scipy import special
from sklearn.base import is_regressor
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import normalize
from sklearn.utils import _safe_indexing, check_scalar
from sklearn.utils.validation import check_is_fitted

from sklattn._estimators.supervised import SupervisedAttention
from sklattn._limits import MAX_SUGGESTION_POOL, MAX_WORDS
from sklattn._pipelines import class_logits, embed, steps_of
from sklattn._text.corpus import Corpus
from sklattn._text.inputs import read_documents
from sklattn.baselines import lsa

#: The least sure rows that are clustered, for each one that is asked for.
_CANDIDATES = 10


def suggest(model: Any, X: Any, n: int = 50) -> np.ndarray:
    """Return the positions in X of the `n` rows that are most worth labelling next.

    The rows that the model is least sure of are clustered, and each cluster gives its middle one
    (Zhdanov 2019). The least sure come first. Empty rows, repeats and the texts that one of our
    models has had labels for are left out, so there may be fewer than `n`.

    Parameters
    ----------
    model : fitted classifier or AttentionRegressor
        Or a pipeline that ends in one. A regressor is unsure where its two parts disagree.
    X : text, or a table
        The unlabelled rows. Of more than 50,000, a random sample of that size is looked at.
    n : int, default=50
        How many rows to pick.
    """
    check_scalar(n, "n", Integral, min_val=1)
    check_is_fitted(model)
    last = steps_of(model)[-1]
    ours = last if isinstance(last, SupervisedAttention) else None
    if not (ours or hasattr(last, "classes_")):
        raise TypeError(f"suggest needs a classifier or our regressor, not {type(last).__name__}.")
    if ours:
        X = embed(model, X)
        corpus = ours._read(X).corpus
    else:
        corpus = Corpus.of(read_documents(X), MAX_WORDS)
    rows = np.unique(corpus.duplicate_groups(), return_index=True)[1]
    if corpus.side is None:
        rows = rows[~corpus.empty[rows]]
    if ours:
        rows = rows[~ours._model.has_learned(corpus)[rows]]
    if not len(rows):
        return rows
    rows = np.sort(np.random.default_rng(0).permutation(rows)[:MAX_SUGGESTION_POOL])
    order = np.argsort(-_doubt(ours or model, _safe_indexing(X, rows)), kind="stable")
    unsure = rows[order[: max(n, min(_CANDIDATES * n, len(rows) // 2))]]
    if len(unsure) <= n:
        return unsure
    return unsure[_unlike_each_other(_vectors(ours, _safe_indexing(X, unsure)), n)]


def _doubt(model: Any, X: Any) -> np.ndarray:
    """Return a number for each row that is higher the less sure the model is."""
    if is_regressor(model):
        fitted, text = model._model, model._read(X)
        if not fitted.linear:  # all that is left is how unlike the training rows it is
            vectors = fitted.vectors(text)
            store = fitted.store
            return -store.prototypes.nearest_vector(vectors) if store else 0 * vectors[:, 0]
        return np.abs(fitted.network_outputs(text) - fitted.linear.scores(text.corpus)).sum(axis=1)
    if np.ndim(model.predict(_safe_indexing(X, [0]))) == 2:  # several labels
        if hasattr(model, "predict_proba"):
            return special.entr(model.predict_proba(X)).sum(axis=1)
        return -np.abs(model.decision_function(X)).min(axis=1)
    second, first = np.sort(special.softmax(class_logits(model, X), axis=1), axis=1)[:, -2:].T
    return second - first


def _vectors(ours: SupervisedAttention | None, X: Any) -> np.ndarray:
    if ours is None:
        return lsa(min_df=1).fit_transform(X)
    text = ours._read(X)
    vectors = text.sentence_embeddings() if ours._model.spec.has_encoder else None
    vectors = ours._model.vectors(text) if vectors is None else vectors
    return normalize(vectors - vectors.mean(axis=0))


def _unlike_each_other(vectors: np.ndarray, n: int) -> np.ndarray:
    """Return `n` rows in their order: the one that is nearest to each centre, if not yet taken."""
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # equal vectors
        distances = KMeans(n, n_init=1, random_state=0).fit_transform(vectors)
    taken = np.zeros(len(vectors), dtype=bool)
    for to_centre in distances.T:
        taken[np.where(taken, np.inf, to_centre).argmin()] = True
    return np.flatnonzero(taken)
