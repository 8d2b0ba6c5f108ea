"""How familiar a row is to a classifier."""

import numpy as np

from sklattn._nn.inputs import Encoded
from sklattn._supervised.model import Supervised
from sklattn._text.clauses import clauses

#: Of the standardised features, as chosen for the AUC of the routing benchmark.
_WEIGHTS = np.array([1, 1, 1, 0.5])


def novelty_features(model: Supervised, text: Encoded) -> np.ndarray:
    """Return four novelty features for each row.

    They are its nearness to a prototype by n-grams and by vector, its top logit, and the part of
    its n-grams that training met.
    """
    store, found = model.store, []
    assert store is not None
    vectors = model.vectors(text)
    for rows, part in text.corpus.parts():
        outputs = model.outputs_from(vectors[rows], part)
        ngrams = store.tfidf.transform(part, with_unseen=True)
        by_ngrams = store.prototypes.nearest_ngrams(ngrams)
        by_vector = store.prototypes.nearest_vector(vectors[rows])
        top = model.task.values(outputs).max(axis=1)
        found.append(np.c_[by_ngrams, by_vector, top, np.ravel(ngrams.power(2).sum(axis=1))])
    return np.vstack(found)


def feature_weights(reference: np.ndarray) -> np.ndarray:
    """Return what each feature counts. A `reference` may hold the first feature alone."""
    spreads = np.maximum(reference.astype(np.float64).std(axis=0), 1e-3)
    return _WEIGHTS[: len(spreads)] / spreads


def levels_and_shares(reference: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the scores of the `reference` rows in order, and the share that is no higher."""
    scores = reference.astype(np.float64) @ feature_weights(reference)
    levels, counts = np.unique(scores.round(4), return_counts=True)
    return levels, np.cumsum(counts) / (len(reference) + 1)


def best_features(
    model: Supervised, text: Encoded, weights: np.ndarray | None = None
) -> np.ndarray:
    """Return the features of each row, or of its clause that scores highest under `weights`."""
    features = novelty_features(model, text)
    assert model.store is not None
    if not (model.store.by_clause and (cut := clauses(text.corpus, model.spec.max_length))):
        return features
    weights = feature_weights(features) if weights is None else weights
    features = np.vstack([features, novelty_features(model, model.encode(cut[0]))])
    rows = np.append(np.arange(len(text.corpus)), cut[1])
    order = np.lexsort([-features[:, : len(weights)] @ weights, rows])
    return features[order[np.unique(rows[order], return_index=True)[1]]]


def familiarity(model: Supervised, text: Encoded) -> np.ndarray:
    """Return for each row the share of known rows that are no more familiar than it."""
    if model.store is None:
        raise ValueError(
            "This model has no summary of its training rows, as it was fitted by sklattn 0.1 or "
            "was interrupted. Fit it again, with warm_start=False, to use score_samples."
        )
    weights = feature_weights(model.store.reference)
    scores = best_features(model, text, weights)[:, : len(weights)] @ weights
    levels, shares = levels_and_shares(model.store.reference)
    # Past the reference's ends, the order of the rows is kept.
    below, above = np.minimum(scores - levels[0], 0), np.minimum(levels[-1] - scores, 0)
    inside = np.interp(scores, levels, shares)
    return inside * np.exp(below) + (1 - shares[-1]) * (1 - np.exp(above))
