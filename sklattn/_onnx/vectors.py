"""Find each word's row among pretrained vectors, as `VectorIndex` does."""

import numpy as np

from sklattn._embeddings.vectors import VectorIndex
from sklattn._onnx import ops
from sklattn._onnx.hashes import Crc, Hashes, keys_of
from sklattn._onnx.tensor import Tensor
from sklattn._onnx.words import Words
from sklattn._text.stems import LEAST_STEM


def vector_rows(index: VectorIndex, words: Words, hashes: Hashes, crc: Crc) -> Tensor:
    """Return the row of each word, or of a part of it between apostrophes, or 0."""
    known, n = (keys_of(index.words), np.arange(1, len(index.words) + 1), 0), ops.size(words.starts)
    if not index.by_stems:
        return ops.look_up(hashes.keys, *known)
    last = words.starts + words.lengths - 1
    padded = ops.concatenate([[0, 0], words.points])
    is_ending = padded[last[:, None] + np.arange(3)] == list(map(ord, "n't"))
    has_ending = (ops.sum(is_ending.astype(np.int64), 1) == 3) & (words.lengths > 3)
    places, word = ops.ranges(words.starts, words.lengths - 3 * has_ending.astype(np.int64))
    is_letter = ~(words.points[places] == ord("'"))
    is_first = is_letter & ~(ops.shifted(is_letter, -1) & (word == ops.shifted(word, -1)))
    is_last = is_letter & ~(ops.shifted(is_letter, 1) & (word == ops.shifted(word, 1)))
    starts, word = places[is_first], word[is_first]
    lengths = places[is_last] - starts + 1
    keys = ops.concatenate([hashes.keys, Hashes.of(crc, words.points, starts, lengths).keys])
    found = ops.look_up(keys, *known)  # in one node, so that the file lists the words once
    whole, parts = found[:n], found[n:]
    longest = ops.scatter(ops.full(n, 0), word, lengths, "max")
    is_usable = (parts > 0) & (lengths >= ops.minimum(longest, LEAST_STEM)[word])
    numbers = ops.where(is_usable, ops.arange(ops.size(parts)) + 1, 0)
    latest = ops.scatter(ops.full(n, 0), word, numbers, "max")
    return ops.where(whole > 0, whole, ops.concatenate([[0], parts])[latest])
