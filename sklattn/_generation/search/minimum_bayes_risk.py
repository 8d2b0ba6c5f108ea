"""Minimum Bayes risk decoding: a title is as good as it is like the model's own samples."""

from collections.abc import Sequence

import numpy as np

from sklattn._generation.overlap import as_characters, rouge_l_matrix
from sklattn._text.words import is_wordlike

Words = Sequence[str]


def _without_marks(titles: Sequence[Words]) -> list[str]:
    words = set(filter(is_wordlike, set().union(*titles)))
    return as_characters(filter(words.__contains__, title) for title in titles)


def similarity(titles: Sequence[Words], others: Sequence[Words]) -> np.ndarray:
    """Return the ROUGE-L F1 of each of `titles` with each of `others`."""
    coded = _without_marks([*titles, *others])
    return rouge_l_matrix(coded[: len(titles)], coded[len(titles) :])


def maximal_marginal_relevance(
    titles: Sequence[Words], utilities: np.ndarray, diversity: float, n: int
) -> list[int]:
    """Return the places of `n` titles: the first, then each time the best that is unlike those."""
    coded, chosen, nearest = _without_marks(titles), [0], np.zeros(len(titles))
    while len(chosen) < min(n, len(titles)):
        nearest = np.maximum(nearest, rouge_l_matrix([coded[chosen[-1]]], coded)[0])
        gains = (1 - diversity / 2) * utilities - diversity / 2 * nearest
        gains[chosen] = -np.inf
        chosen.append(int(gains.argmax()))
    return chosen
