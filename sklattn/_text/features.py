"""The embedding rows that stand for each word: its own, hashed ones, pretrained ones.

The hashes are part of the saved format.
"""

from __future__ import annotations

from functools import lru_cache
from zlib import crc32

import numpy as np

from sklattn._spec import Spec
from sklattn._text.copying import source_statistics
from sklattn._text.corpus import PAD, RESERVED, Corpus
from sklattn._text.tokenizer import TextTokenizer
from sklattn._text.vectors import VectorIndex

_MAX_NGRAMS = 22


def word_hashes(words: list[str], part: slice = slice(None)) -> np.ndarray:
    """Return a hash of `part` of each word that is the same in every process."""
    return np.array([crc32(word[part].encode()) for word in words], dtype=np.int64)


@lru_cache(maxsize=65536)
def _ngram_hashes(word: str) -> bytes:
    marked = f"<{word}>"
    grams = [marked[i : i + n] for n in (3, 4) for i in range(len(marked) - n + 1)]
    hashes = [crc32(gram.encode()) for gram in grams[:_MAX_NGRAMS]] if len(word) > 1 else []
    return np.array(hashes + [0] * (_MAX_NGRAMS - len(hashes)), dtype=np.uint32).tobytes()


def _join(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return (first * 1_000_003 + second) % 4_294_967_291


class Encoded:
    """A corpus, with what turns its codes into a network's inputs."""

    def __init__(
        self, corpus: Corpus, tokenizer: TextTokenizer, spec: Spec, index: VectorIndex | None
    ) -> None:
        self.corpus, self.spec, words = corpus, spec, corpus.words
        self.ids = tokenizer._ids(words)
        self.vectors = None if index is None else index.rows(words)
        self._hashes = word_hashes(words)
        hashes: np.ndarray = np.zeros(0, dtype=np.int64)
        if spec.subwords == "ngrams":
            hashes = np.frombuffer(b"".join(map(_ngram_hashes, words)), dtype=np.uint32)
        elif spec.subwords == "suffix":
            hashes = word_hashes(words, slice(-3, None))
        hashes = hashes.reshape(len(words), -1)
        self._subwords = self._buckets(hashes) * (hashes > 0)
        self._subwords[: len(RESERVED)] = PAD

    def inputs(self, rows: np.ndarray, width: int) -> dict[str, np.ndarray]:
        """Return the network's inputs for `rows`, padded to `width` steps."""
        codes = self.corpus.padded(rows, width)
        inputs = self.lookup(codes)
        if self.spec.attention == "pointer":
            inputs["statistics"] = source_statistics(codes)
        return inputs

    def lookup(self, codes: np.ndarray, prefix: str = "") -> dict[str, np.ndarray]:
        """Return inputs for `codes` of shape (rows, steps).

        ``words`` is (rows, steps, slots): the word's id, the bucket of the pair
        that it ends (0 if unused), then the buckets of its parts or its place.
        """
        pairs = np.zeros_like(codes)
        if self.spec.n_buckets and self.spec.task != "titles":
            hashes = self._hashes[codes]
            previous = np.pad(hashes, ((0, 0), (1, 0)))[:, :-1]
            pairs = self._buckets(_join(previous, hashes)) * (codes > 0)
        slots = [self.ids[codes][..., None], pairs[..., None], self._subwords[codes]]
        if self.spec.subwords == "place":
            places = self._buckets(_join(self._hashes[codes], np.arange(codes.shape[1])))
            slots.append((places * (codes > 0))[..., None])
        inputs = {f"{prefix}words": np.concatenate(slots, axis=-1, dtype=np.int32)}
        if self.vectors is not None:
            inputs[f"{prefix}vectors"] = self.vectors[codes]
        return inputs

    def _buckets(self, hashes: np.ndarray) -> np.ndarray:
        return (self.spec.n_words + hashes % max(self.spec.n_buckets, 1)).astype(np.int32)
