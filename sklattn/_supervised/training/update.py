"""Learn from a few rows, or from rows of a few classes, and keep the rest.

The embeddings, the RNN and the attention stay as they are. The head and the linear part
change as little as puts the new rows right, while the outputs at the prototypes are held.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from sklattn._model.runner import Runner
from sklattn._supervised.kernel_ridge import blocks, ridge_solver, ridge_step
from sklattn._supervised.labelled import Labelled
from sklattn._supervised.linear import most_features
from sklattn._supervised.model import Supervised
from sklattn._supervised.prototypes import Prototypes

#: The weight of a new row, and of each row that a prototype stands for. With the next value,
#: they were chosen on the routing benchmark, between learning fast and forgetting.
_NEW_ROW_WEIGHT, _PROTOTYPE_WEIGHT = 2.0, 0.15
#: The rows of a new class must lead by up to this multiple of the usual margin, if they are far
#: fewer than those of the other classes.
_NEW_CLASS_MARGIN = 2.2
#: Unless the earlier rows weigh this multiple of the new ones, a large update or a model of few
#: rows forgets. An earlier row never weighs more than a new one, as in a new fit.
_LEAST_HELD = 3.0
#: The weight of the pooled vector beside each of the two blocks of n-grams.
_VECTOR_WEIGHT = 4.0
#: Only this many prototypes are held, the nearest to the new rows. The time grows with their cube.
_MAX_HELD = 1500


def updated(
    model: Supervised, rows: Labelled, earlier: Supervised, keeps_optimizer: bool
) -> tuple[Supervised, list[dict[str, Any]]]:
    """Return `model` once it has learned `rows`, and its history.

    The words that `earlier` lacks will not train, so they read as unknown words did.
    """
    rows, weights, store = rows.distinct(), model.runner.weights(), model.store
    new = slice(len(earlier.tokenizer.vocabulary_), len(model.tokenizer.vocabulary_))
    runner = Runner(model.spec, weights | model.embedder.with_new_words(weights, new))
    model = replace(model, runner=runner)
    if store:
        tfidf = store.tfidf.extended(rows.corpus, most_features(model.spec.head), recount=False)
        linear = model.linear and model.linear.with_tfidf(tfidf, model.spec.head)
        model = replace(model, linear=linear)
    vectors = model.vectors(model.encode(rows.corpus))
    margins, sizes = np.ones((len(rows), 1)), _prototypes_to_hold(model).sizes
    if model.spec.head.task == "multiclass":
        known = model.task.codes_of(earlier.task)
        rarity = 1 - (np.bincount(rows.targets) * len(known) / sizes.sum()).clip(max=1) ** 2
        rarity[known[known < len(rarity)]] = 0
        margins += (_NEW_CLASS_MARGIN - 1) * rarity[rows.targets, None]
    hold = np.clip(_LEAST_HELD * len(rows) / sizes.sum(), _PROTOTYPE_WEIGHT, _NEW_ROW_WEIGHT)
    for block in blocks(len(rows)):
        model = _with_ridge_step(model, rows[block], vectors[block], margins[block], hold)
    if store:
        later = Prototypes.of(vectors, tfidf.transform(rows.corpus, with_unseen=True), rows.strata)
        model = replace(model, store=store.joined(tfidf, later, len(rows), has_had_fit=False))
    loss = model.task.loss(model.outputs_from(vectors, rows.corpus), rows.targets, rows.weights)
    if keeps_optimizer and model.spec == earlier.spec:  # which lives in the runner's Keras model
        earlier.runner.assign(model.runner.weights())
        model = replace(model, runner=earlier.runner)
    return model, [{"loss": loss, "val_loss": np.nan, "phase": "update"}]


def _with_ridge_step(
    model: Supervised, rows: Labelled, vectors: np.ndarray, margins: np.ndarray, hold: float
) -> Supervised:
    """Return the model with a new head and a new linear part."""
    linear, n = model.linear, len(rows)
    scale = _VECTOR_WEIGHT / model.spec.pooled_width
    ngrams = linear.tfidf.transform(rows.corpus) if linear else sparse.csr_matrix((n, 0))

    def kernel(dense: np.ndarray, own: sparse.csr_matrix, others: Prototypes) -> np.ndarray:
        products = dense.astype(np.float64) @ others.vectors.T * scale
        return products + (linear.moves(own) @ others.ngrams.T).toarray() if linear else products

    new = Prototypes(vectors, ngrams, rows.weights, rows.strata)
    held = _prototypes_to_hold(model)
    held = held.widened(ngrams.shape[1]) if linear else held
    across = kernel(vectors, ngrams, held)
    if len(held.sizes) > _MAX_HELD:
        nearest = np.argsort(-np.abs(across).max(axis=0), kind="stable")[:_MAX_HELD]
        held, across = held[nearest], across[:, nearest]
    # The prototypes' outputs are to stay, so their amounts follow from those of the new rows.
    penalties = 1 / (hold * held.sizes)
    coupling = -ridge_solver(kernel(held.vectors, held.ngrams, held), penalties)(across.T)
    outputs = model.outputs_from(vectors, rows.corpus)
    dual_coef = ridge_step(
        kernel(vectors, ngrams, new) + across @ coupling,
        _NEW_ROW_WEIGHT * rows.weights,
        lambda change: margins * model.task.residuals((outputs + change) / margins, rows.targets),
    )
    if linear:
        both = sparse.vstack([ngrams, held.ngrams], format="csr")
        linear = linear.added(both, np.vstack([dual_coef, coupling @ dual_coef]) / linear.share)
    change = (vectors.T + held.vectors.T @ coupling) @ dual_coef * scale / model.network_share
    weights = model.runner.weights()
    head = {"head/kernel": (weights["head/kernel"] + change).astype(np.float32)}
    return replace(model, runner=Runner(model.spec, weights | head), linear=linear)


def _prototypes_to_hold(model: Supervised) -> Prototypes:
    """Return the prototypes. A model without any has a class's weights to stand for its rows."""
    if model.store:
        return model.store.prototypes
    kernel = model.runner.weights()["head/kernel"]
    vectors = (kernel - kernel.mean(axis=1, keepdims=True)).T
    size = np.sqrt(np.mean(vectors**2, axis=1, keepdims=True))
    vectors = (vectors / np.maximum(size, 1e-9))[size[:, 0] > 1e-3 * size.max()]
    n = len(vectors)
    return Prototypes(vectors, sparse.csr_matrix((n, 0)), np.full(n, 50.0), np.arange(n))
