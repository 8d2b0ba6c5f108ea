"""Learn from a few rows, or from rows of a few classes, and keep the rest.

The embeddings, the RNN and the attention stay as they are. The head and the linear part
change as little as puts the new rows right, while the outputs at the prototypes are held.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy import sparse

from sklattn._data.dataset import Labelled
from sklattn._model.fitted import Fitted
from sklattn._model.linear import linear_part, most_features
from sklattn._model.memory import Prototypes
from sklattn._model.nudge import blocks, nudge, solve_ridge
from sklattn._model.runner import Runner

#: The weight of a new row, and of each row that a prototype stands for.
_PULL, _HOLD = 2.0, 0.15
#: The weight of the pooled vector beside each of the two blocks of n-grams.
_VECTOR = 4.0
#: Only this many prototypes are held, the nearest to the new rows. The time grows with their cube.
_MAX_HELD = 1500


def is_due(model: Fitted, rows: Labelled) -> bool:
    """Return whether training the whole network on `rows` would make it forget."""
    memory, n_rows = model.memory, len(rows.distinct())
    if memory and memory.settled and 2 * n_rows <= memory.n_rows:
        return True
    if model.spec.head.task != "multiclass":
        return False
    shares: np.ndarray = np.ones(model.spec.head.n_outputs)
    if memory:
        shares = np.bincount(memory.prototypes.strata, memory.prototypes.sizes, len(shares))
    shares /= shares.sum()
    # Do they lack more of the known classes than as many random rows would?
    absent, chance = (
        np.bincount(rows.targets, minlength=len(shares)) == 0,
        (1 - shares) ** n_rows,
    )
    spread = np.sqrt(shares**2 @ (chance * (1 - chance)))
    return bool(shares @ (absent - chance) > 4 * spread)


def updated(model: Fitted, rows: Labelled, n_old_words: int) -> tuple[Fitted, float]:
    """Return `model` once it has learned `rows`, and its loss on them.

    The words past `n_old_words` will not train, so they read as unknown words did.
    """
    rows = rows.distinct()
    weights, new = model.runner.weights(), slice(n_old_words, len(model.tokenizer.vocabulary_))
    runner = Runner(model.spec, weights | model.reader.with_new_words(weights, new))
    model = replace(model, runner=runner)
    linear, memory = linear_part(model.scorers), model.memory
    if memory:
        tfidf = memory.tfidf.extended(rows.corpus, most_features(model.spec.head), False)
        scorers = [
            linear.with_tfidf(tfidf, model.spec.head) if s is linear else s for s in model.scorers
        ]
        model = replace(model, scorers=tuple(scorers))
    vectors = model.vectors(model.encode(rows.corpus))
    for block in blocks(len(rows)):
        model = _nudged(model, rows[block], vectors[block])
    if memory:
        ngrams = tfidf.transform(rows.corpus, with_unseen=True)
        later = Prototypes.of(vectors, ngrams, rows.strata)
        model = replace(model, memory=memory.joined(tfidf, later, len(rows), settled=False))
    outputs = model.outputs_from(vectors, rows.corpus)
    return model, model.task.loss(outputs, rows.targets, rows.weights)


def _nudged(model: Fitted, rows: Labelled, vectors: np.ndarray) -> Fitted:
    """Return the model with a new head and a new linear part."""
    linear, n = linear_part(model.scorers), len(rows)
    scale = _VECTOR / model.spec.pooled_width
    ngrams = linear.tfidf.transform(rows.corpus) if linear else sparse.csr_matrix((n, 0))

    def kernel(dense: np.ndarray, own: sparse.csr_matrix, others: Prototypes) -> np.ndarray:
        products = dense.astype(np.float64) @ others.vectors.T * scale
        return products + (linear.moves(own) @ others.ngrams.T).toarray() if linear else products

    new = Prototypes(vectors, ngrams, rows.weights, rows.strata)
    held = _anchors(model).widened(ngrams.shape[1]) if linear else _anchors(model)
    across = kernel(vectors, ngrams, held)
    if len(held.sizes) > _MAX_HELD:
        nearest = np.argsort(-np.abs(across).max(axis=0), kind="stable")[:_MAX_HELD]
        held, across = held[nearest], across[:, nearest]
    # The prototypes' outputs are to stay, so their amounts follow from those of the new rows.
    slack = 1 / (_HOLD * held.sizes)
    coupling = -solve_ridge(kernel(held.vectors, held.ngrams, held), slack, across.T)
    outputs = model.outputs_from(vectors, rows.corpus)
    amounts = nudge(
        kernel(vectors, ngrams, new) + across @ coupling,
        _PULL * rows.weights,
        lambda change: model.task.shortfall(outputs + change, rows.targets),
    )
    if linear:
        both = sparse.vstack([ngrams, held.ngrams], format="csr")
        linear = linear.added(both, np.vstack([amounts, coupling @ amounts]) / linear.share)
    change = (vectors.T + held.vectors.T @ coupling) @ amounts * scale / model.network_share
    weights = model.runner.weights()
    head = {"head/kernel": (weights["head/kernel"] + change).astype(np.float32)}
    scorers = (linear,) if linear else ()
    return replace(model, runner=Runner(model.spec, weights | head), scorers=scorers)


def _anchors(model: Fitted) -> Prototypes:
    """Return the prototypes. A model without any has a class's weights to stand for its rows."""
    if model.memory:
        return model.memory.prototypes
    kernel = model.runner.weights()["head/kernel"]
    vectors = (kernel - kernel.mean(axis=1, keepdims=True)).T
    size = np.sqrt(np.mean(vectors**2, axis=1, keepdims=True))
    vectors = (vectors / np.maximum(size, 1e-9))[size[:, 0] > 1e-3 * size.max()]
    n = len(vectors)
    return Prototypes(vectors, sparse.csr_matrix((n, 0)), np.full(n, 50.0), np.arange(n))
