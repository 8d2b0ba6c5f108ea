"""Metrics for generated texts and for clusters.

Each metric of texts takes ``(y_true, y_pred)``, and gives a share. Each
name that ends in ``_scorer`` can be passed as ``scoring=``.
"""

from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
import regex
from rapidfuzz.distance import LCSseq, Levenshtein
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import make_scorer, normalized_mutual_info_score, silhouette_score
from sklearn.metrics.cluster import contingency_matrix
from sklearn.utils.validation import check_consistent_length

from sklattn._clustering.cohesion import (
    cohesion,
    judged_rows,
    neighbours_by_topic,
    topics_of_rows,
)
from sklattn._generation.overlap import as_characters
from sklattn._pipelines import NOISE, Clustering, label_codes, text_steps
from sklattn._text.corpus import Corpus
from sklattn._text.inputs import read_documents
from sklattn._text.words import fold, metric_words, space_out, split_words

__all__ = ["bleu", "cer", "chrf", "exact_match", "rouge_1", "rouge_2", "rouge_l"]
__all__ += ["bleu_scorer", "cer_scorer", "chrf_scorer", "exact_match_scorer"]
__all__ += ["matched_accuracy", "rouge_1_scorer", "rouge_2_scorer", "rouge_l_scorer"]
__all__ += ["cohesion_scorer", "matched_accuracy_scorer", "nmi_scorer", "silhouette_scorer"]

_LETTERS = regex.compile(r"[\p{L}\p{M}]+")


def _texts(y_true: Any, y_pred: Any) -> tuple[list[str], list[str]]:
    true, predicted = _one_per_row(y_true, "y_true"), _one_per_row(y_pred, "y_pred")
    check_consistent_length(true, predicted)
    return true, predicted


def _one_per_row(texts: Any, name: str) -> list[str]:
    cells = np.array(texts, dtype=object)
    nested = cells.ndim == 1 and any(isinstance(cell, list | tuple | np.ndarray) for cell in cells)
    if nested or cells.size > len(np.atleast_1d(cells)):
        raise ValueError(
            f"{name} must hold one string per row, not lists of references or of words. For "
            "several references call sacrebleu itself; join words with ' '.join."
        )
    return read_documents(texts, kind="text", name=name).joined()


def _in_one_case(y_true: Any, y_pred: Any) -> tuple[list[str], list[str]]:
    """Return the texts in small letters, with a word spelled as its reference spells it.

    Lowering alone, as sacrebleu does it, leaves STRASSE and Straße different.
    """

    def like(true: str, predicted: str) -> str:
        words = set(_LETTERS.findall(true))
        spellings = {fold(word): word for word in sorted(words)}
        return _LETTERS.sub(
            lambda m: m[0] if m[0] in words else spellings.get(fold(m[0]), m[0]), predicted
        )

    true, predicted = ([text.lower() for text in texts] for texts in _texts(y_true, y_pred))
    return true, list(map(like, true, predicted))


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
    return LCSseq.similarity(*as_characters([a, b]))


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
    """Return sacrebleu's corpus BLEU, ignoring case, divided by 100.

    A character of a script without spaces counts as a word. If no prediction has four
    words, only the shorter n-grams count, as with sacrebleu's ``effective_order``.
    """
    from sacrebleu.metrics import BLEU

    true, predicted = (list(map(space_out, texts)) for texts in _in_one_case(y_true, y_pred))
    score = BLEU(force=True, effective_order=True).corpus_score(predicted, [true]).score
    return round(score / 100, 12)  # a perfect score is off in the last bit


def chrf(y_true: Any, y_pred: Any) -> float:
    """Return sacrebleu's corpus chrF, ignoring case, divided by 100."""
    from sacrebleu.metrics import CHRF

    true, predicted = _in_one_case(y_true, y_pred)
    return CHRF().corpus_score(predicted, [true]).score / 100


def exact_match(y_true: Any, y_pred: Any) -> float:
    """Return the share of rows whose text is right in every character, case and spaces too."""
    return float(np.mean(list(map(str.__eq__, *_texts(y_true, y_pred)))))


def cer(y_true: Any, y_pred: Any) -> float:
    """Return the character error rate: all edits, divided by all true characters.

    Lower is better, so ``cer_scorer`` gives its negative. It passes 1 for overlong answers.

    >>> cer(["1999-05-03"], ["1999-05-13"])
    0.1
    """
    true, predicted = _texts(y_true, y_pred)
    return sum(map(Levenshtein.distance, true, predicted)) / max(sum(map(len, true)), 1)


def matched_accuracy(y_true: Any, clusters: Any) -> float:
    """Return the accuracy under the best one-to-one match of clusters to labels.

    >>> matched_accuracy(["a", "a", "b", "b"], [1, 1, 0, 1])
    0.75
    """
    table = contingency_matrix(label_codes(y_true), label_codes(clusters))
    return float(table[linear_sum_assignment(table, maximize=True)].sum() / table.sum())


def _judged(pipeline: Any, X: Any) -> tuple[Clustering, Corpus | None]:
    """Return the clusters of a fixed sample of X, and its words if the pipeline reads any."""
    found = Clustering.of(pipeline, X)
    texts = [s.documents().joined() for s in text_steps(pipeline, X)]
    rows = judged_rows(len(found.clusters))
    words = (split_words(" ".join(own[row] for own in texts)) for row in rows)
    sample = Clustering(found.vectors[rows], found.clusters[rows], found.clusterer)
    return sample, Corpus.build(words) if texts else None


def cohesion_scorer(pipeline: Any, X: Any, y: Any = None) -> float:
    """Return how well a pipeline's clusters keep similar texts together; it needs no labels.

    Each row is linked to its ten nearest, by topic vectors from the words of X alone. With e the
    share of links within a cluster and c that share by chance, the score is
    ``(e - c) / sqrt(1 - c)``. It uses at most 5,000 rows, and a row of noise keeps no link.
    """
    found, corpus = _judged(pipeline, X)
    if corpus is None:
        raise ValueError("cohesion_scorer compares words, but the pipeline reads no text.")
    alone = found.clusters.max() + 1 + np.arange(len(corpus))
    clusters = np.where(found.clusters == NOISE, alone, found.clusters)
    return cohesion(clusters, neighbours_by_topic(corpus))


def silhouette_scorer(pipeline: Any, X: Any, y: Any = None) -> float:
    """Return the silhouette of a pipeline's clusters on X; it needs no labels.

    Text is measured by the topic vectors of `cohesion_scorer`, since in its own vectors the
    smallest space would win. It uses at most 5,000 rows, and is -1 if all fall in one cluster. A
    row of noise counts as 0.
    """
    found, corpus = _judged(pipeline, X)
    vectors = found.vectors if corpus is None else topics_of_rows(corpus)
    rows = np.flatnonzero(found.clusters != NOISE)
    if not 1 < len(set(found.clusters[rows])) < len(rows):
        return -1.0
    share = len(rows) / len(found.clusters)
    return share * float(silhouette_score(vectors[rows], found.clusters[rows]))


def _clusters(pipeline: Any, X: Any) -> np.ndarray:
    if hasattr(pipeline, "predict"):
        return pipeline.predict(X)
    return Clustering.of(pipeline, X).clusters


def nmi_scorer(estimator: Any, X: Any, y_true: Any) -> float:
    """Return the normalised mutual information of a pipeline's clusters and the labels."""
    codes = map(label_codes, (y_true, _clusters(estimator, X)))
    return float(normalized_mutual_info_score(*codes))


def matched_accuracy_scorer(estimator: Any, X: Any, y_true: Any) -> float:
    """Return the `matched_accuracy` of a pipeline's clusters."""
    return matched_accuracy(y_true, _clusters(estimator, X))


rouge_1_scorer = make_scorer(rouge_1)
rouge_2_scorer = make_scorer(rouge_2)
rouge_l_scorer = make_scorer(rouge_l)
bleu_scorer = make_scorer(bleu)
chrf_scorer = make_scorer(chrf)
exact_match_scorer = make_scorer(exact_match)
cer_scorer = make_scorer(cer, greater_is_better=False)
