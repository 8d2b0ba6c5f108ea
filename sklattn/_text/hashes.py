"""Hashes of words, of their parts and of pairs. They are part of the saved format."""

from functools import lru_cache
from typing import Any
from zlib import crc32

import numpy as np

#: All those of a word of up to 11 letters. Each more widens every token's input.
MAX_NGRAMS = 22


def word_hashes(words: list[str], part: slice = slice(None)) -> np.ndarray:
    """Return a hash of `part` of each word that is the same in every process."""
    return np.array([crc32(word[part].encode()) for word in words], dtype=np.int64)


@lru_cache(maxsize=65536)
def _hashes(word: str) -> bytes:
    marked = f"<{word}>"
    grams = [marked[i : i + n] for n in (3, 4) for i in range(len(marked) - n + 1)]
    parts = [word, *grams[:MAX_NGRAMS]] if len(word) > 1 else [word]
    hashes = [crc32(part.encode()) for part in parts]
    return np.array(hashes + [0] * (1 + MAX_NGRAMS - len(hashes)), dtype=np.uint32).tobytes()


def hash_table(words: list[str]) -> np.ndarray:
    """Return a row for each word: its hash, those of its character 3- and 4-grams, then zeros."""
    joined = b"".join(map(_hashes, words))
    return np.frombuffer(joined, dtype=np.uint32).reshape(len(words), 1 + MAX_NGRAMS)


def joint_hashes(first: Any, second: Any) -> Any:
    """Return a hash of each ordered pair of hashes, which are integers or int64 arrays."""
    return (first * 1_000_003 + second) % 4_294_967_291
