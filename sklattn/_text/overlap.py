"""The longest common subsequence of two lists of words, which ROUGE-L measures."""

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
