"""How closely a model's outputs follow the targets, on one scale for labels, tags and numbers.

Both measures are correlations, so neither depends on the calibration.
"""

import numpy as np
from scipy import special

#: In standard errors. A model that only guesses gets this far about once in 40 fits.
_BEYOND_CHANCE, _SHUFFLES = 2.0, 10
#: Equal targets leave nothing to explain, so any model passes.
_NO_VARIANCE = 1e-9


def r_squared(outputs: np.ndarray, wanted: np.ndarray, weights: np.ndarray, task: str) -> float:
    """Return the share of the variance of the `wanted` answers that the `outputs` explain."""
    answers, targets = _centred(outputs, wanted, weights, task)
    if np.sum(targets**2) < _NO_VARIANCE:
        return 1.0
    spread = np.sum(answers**2) * np.sum(targets**2)
    return float(max(np.vdot(answers, targets), 0) ** 2 / (spread + _NO_VARIANCE**2))


def beats_guessing(outputs: np.ndarray, wanted: np.ndarray, weights: np.ndarray, task: str) -> bool:
    """Return whether they go with those answers more than they would with those of other rows."""
    answers, targets = _centred(outputs, wanted, weights, task)
    if np.sum(targets**2) < _NO_VARIANCE:
        return True
    random = np.random.default_rng(0)
    by_chance = [np.sum(answers * random.permutation(targets), axis=1) for _ in range(_SHUFFLES)]
    error = np.linalg.norm(by_chance) / np.sqrt(_SHUFFLES)
    return bool(np.vdot(answers, targets) > _BEYOND_CHANCE * error + _NO_VARIANCE)


def _centred(
    outputs: np.ndarray, wanted: np.ndarray, weights: np.ndarray, task: str
) -> list[np.ndarray]:
    """Return the probabilities or numbers, and the targets as such, centred and weighted."""
    if task != "regression":
        outputs = special.softmax(outputs, 1) if task == "multiclass" else special.expit(outputs)
    if wanted.ndim == 1:
        wanted = wanted[:, None] == np.arange(outputs.shape[1])
    both, weights = (outputs, wanted.astype(float)), weights + 1e-12
    return [(own - np.average(own, 0, weights)) * np.sqrt(weights)[:, None] for own in both]
