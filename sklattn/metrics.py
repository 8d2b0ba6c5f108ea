"""Metrics for titles and for clusters.

Each title metric takes ``(y_true, y_pred)`` and gives a value from 0 to 1. Each
name that ends in ``_scorer`` can be passed as ``scoring=``.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import make_scorer, normalized_mutual_info_score, silhouette_score
from sklearn.metrics.cluster import contingency_matrix
from sklearn.utils.validation import check_consistent_length

from sklattn._text.documents import read_documents
from sklattn._text.words import has_unspaced_script, metric_words

__all__ = [
    "bleu",
    "bleu_scorer",
    "chrf",
    "chrf_scorer",
    "matched_accuracy",
    "matched_accuracy_scorer",
    "nmi_scorer",
    "rouge_1",
    "rouge_1_scorer",
    "rouge_2",
    "rouge_2_scorer",
    "rouge_l",
    "rouge_l_scorer",
    "silhouette_scorer",
]


def _texts(y_true: Any, y_pred: Any) -> tuple[list[str], list[str]]:
    true = read_documents(y_true, kind="text", name="y_true").joined()
    predicted = read_documents(y_pred, kind="text", name="y_pred").joined()
    check_consistent_length(true, predicted)
    return true, predicted


def _mean_f1(
    y_true: Any, y_pred: Any, n: int, overlap: Callable[[list[Any], list[Any]], int]
) -> float:
    def ngrams(text: str) -> list[tuple[str, ...]]:
        words = metric_words(text)
        return list(zip(*(words[i:] for i in range(n)), strict=False))

    pairs = zip(*(map(ngrams, texts) for texts in _texts(y_true, y_pred)), strict=True)
    return float(np.mean([2 * overlap(a, b) / max(len(a) + len(b), 1) for a, b in pairs]))


def _shared(a: list[Any], b: list[Any]) -> int:
    return (Counter(a) & Counter(b)).total()


def _longest_common_subsequence(a: list[Any], b: list[Any]) -> int:
    lengths = [0] * (len(b) + 1)
    for left in a:
        above = lengths.copy()
        for j, right in enumerate(b):
            lengths[j + 1] = above[j] + 1 if left == right else max(above[j + 1], lengths[j])
    return lengths[-1]


def rouge_1(y_true: Any, y_pred: Any) -> float:
    """Return the mean F1 of shared words."""
    return _mean_f1(y_true, y_pred, 1, _shared)


def rouge_2(y_true: Any, y_pred: Any) -> float:
    """Return the mean F1 of shared pairs of words."""
    return _mean_f1(y_true, y_pred, 2, _shared)


def rouge_l(y_true: Any, y_pred: Any) -> float:
    """Return the mean F1 of the longest common subsequence of words.

    On ASCII text, the ROUGE metrics equal those of ``rouge-score`` without stemming.
    Letters of other scripts are kept, and a Chinese character counts as a word.

    >>> rouge_l(["Geo-redundant storage"], ["redundant STORAGE"])
    0.8
    """
    return _mean_f1(y_true, y_pred, 1, _longest_common_subsequence)


def bleu(y_true: Any, y_pred: Any) -> float:
    """Return sacrebleu's corpus BLEU, ignoring case, divided by 100."""
    from sacrebleu.metrics import BLEU

    true, predicted = _texts(y_true, y_pred)
    if any(map(has_unspaced_script, true)):
        true, predicted = (
            [" ".join(metric_words(t)) for t in texts] for texts in (true, predicted)
        )
    return BLEU(lowercase=True, force=True).corpus_score(predicted, [true]).score / 100


def chrf(y_true: Any, y_pred: Any) -> float:
    """Return sacrebleu's corpus chrF, ignoring case, divided by 100."""
    from sacrebleu.metrics import CHRF

    true, predicted = _texts(y_true, y_pred)
    return CHRF(lowercase=True).corpus_score(predicted, [true]).score / 100


def matched_accuracy(y_true: Any, clusters: Any) -> float:
    """Return the accuracy under the best one-to-one match of clusters to labels.

    >>> matched_accuracy(["a", "a", "b", "b"], [1, 1, 0, 1])
    0.75
    """
    table = contingency_matrix(y_true, clusters)
    return float(table[linear_sum_assignment(table, maximize=True)].sum() / table.sum())


def silhouette_scorer(pipeline: Any, X: Any, y: Any = None) -> float:
    """Return the silhouette of an embed-and-cluster pipeline on X; it needs no labels.

    It uses a fixed sample of at most 5,000 rows, and is -1 if all fall in one cluster.
    """
    vectors = pipeline[:-1].transform(X)
    rows = np.random.default_rng(0).permutation(vectors.shape[0])[:5000]
    clusters = np.asarray(pipeline[-1].predict(vectors))[rows]
    vectors = vectors.iloc[rows] if hasattr(vectors, "iloc") else vectors[rows]
    if not 1 < len(set(clusters)) < len(rows):
        return -1.0
    return float(silhouette_score(vectors, clusters))


rouge_1_scorer = make_scorer(rouge_1)
rouge_2_scorer = make_scorer(rouge_2)
rouge_l_scorer = make_scorer(rouge_l)
bleu_scorer = make_scorer(bleu)
chrf_scorer = make_scorer(chrf)
nmi_scorer = make_scorer(normalized_mutual_info_score)
matched_accuracy_scorer = make_scorer(matched_accuracy)
