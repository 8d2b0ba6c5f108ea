"""``class_weight`` as a shift of the calibrated logits (Menon et al. 2021).

That is the answer which a weighted loss aims at. Trained on that loss, a model memorises the few
rows of a rare class, and ranks all rows worse.
"""

from typing import Any

import numpy as np

from sklattn._supervised.tasks.classification import Classification

#: Stands for a weight of 0, whose logarithm is not finite.
_LEAST_WEIGHT = 1e-12


def logit_shift(task: Classification, class_weight: Any) -> np.ndarray | None:
    """Return what is added to each class's logit."""
    if class_weight is None:
        return None
    shift = np.log(np.maximum(_weights(task, class_weight), _LEAST_WEIGHT))
    return shift - shift.mean() if task.centres_outputs else shift


def _weights(task: Classification, given: Any) -> np.ndarray:
    if isinstance(given, str):
        assert task.counts is not None
        mean = task.counts.mean() or 1.0
        return mean / np.where(task.counts > 0, task.counts, mean)
    labels = task.classes.tolist()
    if task.names and not set(given) & set(labels):
        labels = task.names
    # As in scikit-learn, a fold may lack a class, if all that it has are weighted.
    if set(given) - set(labels) and set(labels) - set(given):
        raise ValueError(f"class_weight names {list(given)}, but the classes are {labels}.")
    weights = np.array([given.get(label, 1.0) for label in labels], dtype=float)
    if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
        raise ValueError("class_weight must be finite, not negative, and not 0 for all classes.")
    return weights / weights.max() if task.centres_outputs else weights
