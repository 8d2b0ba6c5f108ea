"""Logistic or ridge regression on a frozen encoder's sentence embedding.

The network's output layer reads that embedding too. So a probe is added to that layer's
weights, and is no part of a fitted model by itself.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import optimize, special

from sklattn._model.runner import Runner
from sklattn._nn.pooling import SENTENCE_GAIN
from sklattn._supervised.labelled import Labelled
from sklattn._supervised.model import Supervised
from sklattn._supervised.tasks import calibration

#: scikit-learn's ``C``, for embeddings of length 1. Among classes it counts once for each, as
#: more classes need finer distinctions.
_C = {"multiclass": 2.0, "multilabel": 10.0, "regression": 0.5}


@dataclass(frozen=True)
class Probe:
    """The `weights` and the `bias` have a column per output."""

    #: The model whose encoder gives the embeddings.
    model: Supervised
    weights: np.ndarray
    bias: np.ndarray

    @classmethod
    def fit(cls, model: Supervised, embeddings: Any, rows: Labelled) -> Self:
        """Learn the `rows` from the `embeddings` of all. scikit-learn takes no soft labels."""
        own, head = embeddings[rows.positions], model.spec.head
        centre, length = own.mean(axis=0), np.sqrt(own.var(axis=0).sum()) + 1e-6
        X = np.c_[(own - centre) / length, np.ones(len(rows), np.float32)]
        wanted = rows.wanted if rows.wanted.ndim == 2 else np.eye(head.n_outputs)[rows.wanted]
        C = _C[head.task] * (head.n_outputs if head.task == "multiclass" else 1)
        penalties = np.append(np.full(len(centre), 1 / C), 1e-3)[:, None]

        def cost(flat: np.ndarray) -> tuple[float, np.ndarray]:
            weights = flat.reshape(-1, head.n_outputs)
            losses, slopes = _loss(head.task, X @ weights.astype(np.float32), wanted)
            gradient = X.T @ (slopes * rows.weights[:, None]).astype(np.float32)
            total = rows.weights @ losses + np.sum(penalties * weights**2) / 2
            return total, (gradient + penalties * weights).ravel()

        start, options = np.zeros(X.shape[1] * head.n_outputs), {"maxiter": 100, "ftol": 1e-5}
        found = optimize.minimize(cost, start, jac=True, method="L-BFGS-B", options=options).x
        found = found.reshape(-1, head.n_outputs)
        if head.task == "multiclass":  # the penalty leaves the logits far under the other parts'
            found /= calibration.temperature(X @ found, rows.wanted, rows.weights)
        weights = found[:-1] / length
        return cls(model, weights, found[-1] - centre @ weights)

    def scores(self, rows: Labelled) -> np.ndarray:
        return self.model.encode(rows.corpus).sentence_embeddings() @ self.weights + self.bias

    def added_to(self, model: Supervised, share: float) -> Supervised:
        """Return `model` with a network whose outputs are this `share` of our scores."""
        spec, old = model.spec, model.runner.weights()
        centre, scales = old["embedding/centres"][0], old["embedding/scales"][0] * SENTENCE_GAIN
        kernel = (1 - share) * old["head/kernel"]
        kernel[spec.attended_width : spec.pooled_width] += share * self.weights / scales[:, None]
        bias = (1 - share) * old["head/bias"] + share * (self.bias + centre @ self.weights)
        head = {"head/kernel": kernel.astype(np.float32), "head/bias": bias.astype(np.float32)}
        return replace(model, runner=Runner(spec, old | head))


def _loss(task: str, outputs: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's loss, and its gradient by the outputs."""
    outputs = outputs.astype(np.float64)
    if task == "regression":
        return np.sum((outputs - wanted) ** 2, axis=1) / 2, outputs - wanted
    if task == "multilabel":
        losses = np.logaddexp(0, outputs) - outputs * wanted
        return losses.sum(axis=1), special.expit(outputs) - wanted
    log_p = special.log_softmax(outputs, axis=1)
    return -np.sum(log_p * wanted, axis=1), np.exp(log_p) - wanted
