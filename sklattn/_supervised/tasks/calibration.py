"""Correct a network's outputs on held-out rows, where no dropout blurs its input."""

from functools import partial

import numpy as np
from scipy import optimize, special
from sklearn.metrics import f1_score, precision_recall_curve


def log_loss(
    logits: np.ndarray, targets: np.ndarray, weights: np.ndarray, multilabel: bool = False
) -> float:
    """Return the mean log loss of the rows, whose targets are codes or probabilities.

    The targets are softened by one row's worth, as in Platt scaling, so that a
    few rows that are all right do not lead to certainty.
    """
    smoothing = 1 / ((targets.size if multilabel else len(targets)) + 2)
    if multilabel:
        soft = targets * (1 - 2 * smoothing) + smoothing
        return float(np.mean(weights * (np.logaddexp(0, logits) - logits * soft).sum(axis=1)))
    log_p = special.log_softmax(logits, axis=1)
    if targets.ndim == 2:
        right = (log_p * targets).sum(axis=1)
    else:
        right = log_p[np.arange(len(targets)), targets]
    return float(-np.mean(weights * ((1 - smoothing) * right + smoothing * log_p.mean(axis=1))))


def temperature(
    logits: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    multilabel: bool = False,
    widest: float = 1.5,
) -> float:
    """Return the divisor of `logits` with the lowest log loss (Guo et al. 2017).

    Its logarithm is at most `widest` from 0.
    """

    def loss(log_temperature: float) -> float:
        return log_loss(logits / np.exp(log_temperature), targets, weights, multilabel)

    found = optimize.minimize_scalar(loss, bounds=(-widest, widest), method="bounded")
    return float(np.exp(found.x))


def thresholds(
    probabilities: np.ndarray, indicators: np.ndarray, weights: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    """Return a threshold for each tag, of which training had these `counts`.

    A rare tag has too few held-out rows to choose its own on. So it gets the common threshold,
    lowered by a power of its rarity, and all rows choose the power for micro-F1 and macro-F1.
    """
    common, counts = _common_threshold(probabilities, indicators, weights), counts + 1
    rarity = np.minimum(counts / np.average(counts, weights=counts), 1)

    def quality(own: np.ndarray) -> float:
        found, options = probabilities > own, {"sample_weight": weights, "zero_division": 0}
        return sum(f1_score(indicators, found, average=a, **options) for a in ("micro", "macro"))

    candidates = [common * rarity**power for power in (0, 0.25, 0.5)]
    return max(candidates, key=quality)


def _common_threshold(
    probabilities: np.ndarray, indicators: np.ndarray, weights: np.ndarray
) -> float:
    """Return the threshold for the best micro-F1.

    For calibrated probabilities that is half of the best F1 (Lipton et al. 2014),
    which is steadier than the place of the curve's peak.
    """
    if not indicators[weights > 0].any():
        return 0.5
    precision, recall, _ = precision_recall_curve(
        indicators.ravel(), probabilities.ravel(), sample_weight=weights.repeat(indicators.shape[1])
    )
    return float(np.max(precision * recall / np.maximum(precision + recall, 1e-12)))


def line(
    outputs: np.ndarray, targets: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the slope and offset that best map each column of `outputs` to `targets`.

    Both are standardised. Rows that need no correction are added, so that a few real ones move
    the line little. They spread as the outputs do, or they would outweigh small ones.
    """
    neutral = np.tile([[-1.0], [1.0]], (2, 1)) * np.clip(outputs.std(axis=0), 0.1, 1)
    x, y = np.vstack([outputs, neutral]), np.vstack([targets, neutral])
    mean = partial(np.average, axis=0, weights=np.append(weights, np.ones(len(neutral))))
    slope = np.maximum(mean((x - mean(x)) * y) / mean((x - mean(x)) ** 2), 0.1)
    return slope, mean(y) - slope * mean(x)


def growth(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Return by what factor the size of some outputs has changed.

    It is bounded, as a model that has changed more is no guide to its successor.
    """
    sizes = [np.sqrt(np.mean(outputs**2) + 1e-12) for outputs in (before, after)]
    return np.clip(sizes[1] / sizes[0], 0.5, 2.0)
