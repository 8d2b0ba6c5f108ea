"""Judge titles by how much of the model's own samples they hold, and pick ones that differ."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from sklattn._text.words import is_wordlike

Words = Sequence[str]


def likeness(titles: Sequence[Words], others: Sequence[Words]) -> np.ndarray:
    """Return the ROUGE-L F1 of each of `titles` with each of `others`.

    Each word of `others` is a bit of one integer, so that a word is compared with all at once.
    """
    places: dict[str, int] = defaultdict(int)
    stretches, start = [], 0
    for other in others:
        words = [word for word in other if word.isalnum() or is_wordlike(word)]
        for bit, word in enumerate(words, start):
            places[word] |= 1 << bit
        stretches.append(((1 << len(words)) - 1) << start)
        start += len(words) + 1  # the spare bit stops a carry
    everything, shared, lengths = sum(stretches), [], []
    for title in titles:
        unmatched, words = (
            everything,
            [word for word in title if word.isalnum() or is_wordlike(word)],
        )
        for word in words:
            found = unmatched & places.get(word, 0)
            unmatched = ((unmatched + found) | (unmatched - found)) & everything
        shared.append([(~unmatched & stretch).bit_count() for stretch in stretches])
        lengths.append(len(words))
    totals = np.add.outer(lengths, [stretch.bit_count() for stretch in stretches])
    return 2 * np.reshape(shared, totals.shape) / np.maximum(totals, 1)


def spread_out(titles: Sequence[Words], merits: np.ndarray, diversity: float, n: int) -> list[int]:
    """Return the places of `n` titles: the first, then each time the best that is unlike those."""
    chosen, nearest = [0], np.zeros(len(titles))
    while len(chosen) < min(n, len(titles)):
        nearest = np.maximum(nearest, likeness([titles[chosen[-1]]], titles)[0])
        gains = (1 - diversity / 2) * merits - diversity / 2 * nearest
        gains[chosen] = -np.inf
        chosen.append(int(gains.argmax()))
    return chosen
