"""What two lists of words share: a subsequence, which ROUGE-L measures, or a phrase."""

from collections.abc import Hashable, Iterable, Sequence

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import LCSseq


def as_characters(texts: Iterable[Iterable[Hashable]]) -> list[str]:
    """Write each distinct word as one character, as RapidFuzz compares strings the fastest."""
    codes: dict[Hashable, int] = {}
    return ["".join(chr(codes.setdefault(word, len(codes))) for word in text) for text in texts]


def rouge_l_matrix(texts: Sequence[str], others: Sequence[str]) -> np.ndarray:
    """Return the F1 of each of `texts` with each of `others`, which `as_characters` has written."""
    totals = np.add.outer([*map(len, texts)], [*map(len, others)])
    return 2 * process.cdist(texts, others, scorer=LCSseq.similarity) / np.maximum(totals, 1)


def find(phrase: Sequence[Hashable], words: Sequence[Hashable]) -> int | None:
    """Return where `phrase` first stands in `words`."""
    starts = (i for i, word in enumerate(words) if word == phrase[0])
    return next((i for i in starts if tuple(words[i : i + len(phrase)]) == phrase), None)


def begun(phrase: Sequence[Hashable], words: Sequence[Hashable]) -> int:
    """Return how many of the first words of `phrase`, short of all, `words` end with."""
    lengths = range(min(len(phrase) - 1, len(words)), 0, -1)
    return next((n for n in lengths if tuple(words[-n:]) == phrase[:n]), 0)
