"""Learn from a few rows, or from rows of a few classes, and keep the rest.

The embeddings, the RNN and the attention stay as they are. The head and the linear part
change as little as puts the new rows right, while the outputs at the prototypes are held.
"""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np
from scipy import sparse

from sklattn._data.dataset import Labelled
from sklattn._model.fitted import Fitted
from sklattn._model.linear import linear_part, most_features
from sklattn._model.memory import Prototypes
from sklattn._model.nudge import blocks, nudge
from sklattn._model.runner import Runner

#: The weight of a new row, and of each row that a prototype stands for.
_PULL, _HOLD = 2.0, 0.15
#: The weight of the pooled vector beside each of the two blocks of n-grams.
_VECTOR = 4.0


def is_due(model: Fitted, rows: Labelled) -> bool:
    """Return whether training the whole network on `rows` would make it forget."""
    memory = model.memory
    if memory and memory.settled and 2 * len(rows) <= memory.n_rows:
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
        (1 - shares) ** len(rows),
    )
    spread = np.sqrt(shares**2 @ (chance * (1 - chance)))
    return bool(shares @ (absent - chance) > 4 * spread)


def updated(model: Fitted, rows: Labelled, n_old_words: int) -> tuple[Fitted, float]:
    """Return `model` once it has learned `rows`, and its loss on them.

    The words past `n_old_words` will not train, so they read as unknown words did.
    """
    weights, new = model.runner.weights(), slice(n_old_words, len(model.tokenizer.vocabulary_))
    runner = Runner(model.spec, weights | model.reader.with_new_words(weights, new))
    model = replace(model, runner=runner)
    linear, memory = linear_part(model.scorers), model.memory
    if memory:
        tfidf = memory.tfidf.extended(rows.corpus, most_features(model.spec.head.n_outputs), False)
        scorers = [linear.with_tfidf(tfidf) if s is linear else s for s in model.scorers]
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
    """Return the model with a new head. Its linear part is changed in place."""
    held, linear = _anchors(model), linear_part(model.scorers)
    scale = _VECTOR / model.spec.pooled_width
    dense = np.vstack([vectors, held.vectors]).astype(np.float64)
    gram = dense @ dense.T * scale
    if linear:
        anchors = held.widened(len(linear.tfidf)).ngrams
        ngrams = sparse.vstack([linear.tfidf.transform(rows.corpus), anchors], format="csr")
        gram += (linear.moves(ngrams) @ ngrams.T).toarray()
    pull = np.append(_PULL * rows.weights, _HOLD * held.sizes)
    outputs = model.outputs_from(vectors, rows.corpus)
    amounts = nudge(gram, pull, partial(_shortfall, model, outputs, rows.targets, len(pull)))
    if linear:
        linear.add(ngrams, amounts / linear.share)
    weights = model.runner.weights()
    kernel = weights["head/kernel"] + dense.T @ amounts * scale / model.network_share
    runner = Runner(model.spec, weights | {"head/kernel": kernel.astype(np.float32)})
    return replace(model, runner=runner)


def _shortfall(
    model: Fitted, outputs: np.ndarray, targets: np.ndarray, n_rows: int, change: np.ndarray
) -> np.ndarray:
    """The new rows lack what their targets ask for, and the prototypes what they had."""
    lack = np.zeros((n_rows, outputs.shape[1])) - change
    lack[: len(targets)] = model.task.shortfall(outputs - lack[: len(targets)], targets)
    return lack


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
