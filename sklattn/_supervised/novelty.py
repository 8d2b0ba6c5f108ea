"""How familiar a row is to a classifier."""

import numpy as np

from sklattn._nn.inputs import Encoded
from sklattn._supervised.model import Supervised
from sklattn._supervised.prototypes import feature_weights
from sklattn._text.clauses import clauses

#: The products of this many words with the prototypes take some tens of megabytes.
WORDS_AT_ONCE = 2_000


def _outputs_and_features(model: Supervised, text: Encoded) -> tuple[np.ndarray, np.ndarray]:
    """Return the model's outputs for each row, and four novelty features.

    They are its nearness to a prototype by n-grams and by vector, its top logit, and the part of
    its n-grams that training met.
    """
    store, vectors = model.store, model.vectors(text)
    assert store is not None
    outputs, features = model.outputs_from(vectors, text.corpus), np.empty((len(vectors), 4))
    features[:, 2] = model.task.values(outputs).max(axis=1)
    for rows, part in text.corpus.parts(WORDS_AT_ONCE):
        features[rows, 0], features[rows, 3] = store.nearest_ngrams(part)
        features[rows, 1] = store.prototypes.nearest_vector(vectors[rows])
    return outputs, features


def known_features_of(model: Supervised, text: Encoded) -> np.ndarray:
    """Return the features of known rows that the model has not seen, to rank others among."""
    features = _outputs_and_features(model, text)[1]
    return _of_best_clause(model, text, features, feature_weights(features))


def _of_best_clause(
    model: Supervised, text: Encoded, features: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Return each row's `features`, or those of its clause that scores highest under `weights`."""
    assert model.store is not None
    if not (model.store.by_clause and (cut := clauses(text.corpus, model.spec.max_length))):
        return features
    features = np.vstack([features, _outputs_and_features(model, model.encode(cut[0]))[1]])
    rows = np.append(np.arange(len(text.corpus)), cut[1])
    order = np.lexsort([-features[:, : len(weights)] @ weights, rows])
    return features[order[np.unique(rows[order], return_index=True)[1]]]


def outputs_and_familiarity(model: Supervised, text: Encoded) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's outputs, and the share of known rows that are no more familiar than it."""
    if model.store is None:
        raise ValueError(
            "This model has no summary of its training rows, as it was fitted by sklattn 0.1 or "
            "was interrupted. Fit it again, with warm_start=False, to use score_samples."
        )
    weights, levels, shares = model.store.scale
    outputs, features = _outputs_and_features(model, text)
    scores = _of_best_clause(model, text, features, weights)[:, : len(weights)] @ weights
    # Past the known rows, the order of the rows is kept.
    below, above = np.minimum(scores - levels[0], 0), np.minimum(levels[-1] - scores, 0)
    inside = np.interp(scores, levels, shares)
    return outputs, inside * np.exp(below) + (1 - shares[-1]) * (1 - np.exp(above))
