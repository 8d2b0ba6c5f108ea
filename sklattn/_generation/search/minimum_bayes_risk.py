"""Minimum Bayes risk decoding: a title is as good as it is like the model's own samples."""

import heapq
from collections.abc import Sequence

import numpy as np

from sklattn._generation.overlap import as_characters, rouge_l_matrix
from sklattn._text.words import is_wordlike

Words = Sequence[str]


def _without_marks(titles: Sequence[Words]) -> list[str]:
    return as_characters([word for word in title if is_wordlike(word)] for title in titles)


def similarity(titles: Sequence[Words], others: Sequence[Words]) -> np.ndarray:
    """Return the ROUGE-L F1 of each of `titles` with each of `others`."""
    coded = _without_marks([*titles, *others])
    return rouge_l_matrix(coded[: len(titles)], coded[len(titles) :])


def maximal_marginal_relevance(
    titles: Sequence[Words], utilities: np.ndarray, diversity: float, n: int
) -> list[int]:
    """Return the places of `n` titles: the first, then each time the best that is unlike those.

    A title's gain only falls as others are chosen, so only the one in the lead is compared anew.
    """
    coded, chosen = _without_marks(titles), [0]
    bases, nearest = (1 - diversity / 2) * utilities, np.zeros(len(titles))
    # Each entry is minus a gain, the title, and how many chosen titles that gain allows for.
    queue = sorted((-bases[title], title, 0) for title in range(1, len(titles)))
    while queue and len(chosen) < n:
        _, title, n_compared = heapq.heappop(queue)
        if n_compared == len(chosen):
            chosen.append(title)
            continue
        newer = [coded[other] for other in chosen[n_compared:]]
        nearest[title] = max(nearest[title], rouge_l_matrix([coded[title]], newer).max())
        heapq.heappush(queue, (diversity / 2 * nearest[title] - bases[title], title, len(chosen)))
    return chosen
