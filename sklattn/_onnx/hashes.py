"""The hashes of `_text/hashes.py`.

CRC-32 is linear: the hash of n bytes is a constant for n, XOR one entry of a table for each byte,
chosen by its value and its distance from the end.
"""

from dataclasses import dataclass
from functools import cache
from typing import Self
from zlib import crc32

import numpy as np

from sklattn._onnx import ops
from sklattn._onnx.characters import encode
from sklattn._onnx.tensor import Tensor, as_tensor
from sklattn._text.hashes import MAX_NGRAMS

#: The bytes of the longest word that gets Python's hash.
_MAX_BYTES = 256
_BITS = 1 << np.arange(32)
#: A key holds a hash, and above it this much of the sum of the code points.
_SUM_MODULUS = 2**30


def keys_of(words: list[str]) -> list[int]:
    """Return what `Hashes` gives as the ``keys`` of these words."""
    return [crc32(w.encode()) + (sum(map(ord, w)) % _SUM_MODULUS << 32) for w in words]


@cache
def _tables() -> tuple[np.ndarray, np.ndarray]:
    """Return the constant for each size, and the entry of each distance and byte."""
    constants = np.array([crc32(bytes(n)) for n in range(_MAX_BYTES + 5)], np.uint32)
    entries = [[crc32(bytes([b, *bytes(n)])) for b in range(256)] for n in range(_MAX_BYTES + 4)]
    return constants, (np.array(entries, np.uint32) ^ constants[1:, None]).ravel()


class Crc:
    """Holds the tables, so that the file has them once."""

    def __init__(self) -> None:
        self._constants, self._entries = (as_tensor(own).astype(np.int64) for own in _tables())

    def entries(self, encoded: Tensor, distances: Tensor) -> Tensor:
        """Return what each character adds to hashes that end those `distances` after it."""
        places = ops.clip(distances, 0, _MAX_BYTES)[:, :, None] * 256
        found = self._entries[places + (encoded + 256 * np.arange(4))[:, None]]
        first, second, third, fourth = ops.split(found, 4, axis=2)
        return (first ^ second ^ third ^ fourth)[:, :, 0]

    def finished(self, entries: Tensor, n_bytes: Tensor) -> Tensor:
        return entries ^ self._constants[ops.minimum(n_bytes, _MAX_BYTES + 4)]


@dataclass(frozen=True)
class Hashes:
    """For each of some words: its hash, a key that no other word has, and its n-grams' hashes."""

    words: Tensor
    keys: Tensor
    ngrams: Tensor

    @classmethod
    def of(cls, crc: Crc, points: Tensor, starts: Tensor, lengths: Tensor) -> Self:
        """Hash those stretches of `points`."""
        # Each word between < and >, which stand where its neighbours did.
        places, word = ops.ranges(starts, lengths + 2)
        first = ops.cumsum(lengths + 2, exclusive=True)
        last, marks = first + lengths, ops.full(ops.size(first), ord("<"))
        marked = ops.scatter(ops.concatenate([[0], points, [0]])[places], first, marks)
        marked = ops.scatter(marked, last + 1, marks + (ord(">") - ord("<")))
        encoded, sizes = encode(marked)
        ends = ops.cumsum(sizes)
        later = [ops.shifted(ends, steps) for steps in (1, 2, 3)]
        stops = [own[:, None] for own in (ends, *later, ends[last][word])]
        entries = crc.entries(encoded, ops.concatenate(stops, 1) - ends[:, None])
        at_end, before_1, before_2, before_3, in_word = (entries[:, n] for n in range(5))

        # XOR over a word is the parity of each bit's count. The last column sums the code points.
        bits = ((in_word[:, None] & _BITS) > 0).astype(np.int64)
        totals = ops.cumsum(ops.concatenate([bits, marked[:, None]], 1))
        totals = totals[last] - totals[first]
        words = crc.finished(ops.sum((totals[:, :32] & 1) * _BITS, 1), ends[last] - ends[first])
        keys = words + totals[:, 32] % _SUM_MODULUS * 2**32

        pairs, begins = before_1 ^ ops.shifted(at_end, 1), ends - sizes
        threes = before_2 ^ ops.shifted(pairs, 1)
        both = ops.concatenate([threes, before_3 ^ ops.shifted(threes, 1)])
        n_bytes = ops.maximum(ops.concatenate([later[1] - begins, later[2] - begins]), 0)
        both = ops.concatenate([crc.finished(both, n_bytes), [0]])
        slots, n = as_tensor(np.arange(MAX_NGRAMS)), lengths[:, None]
        chosen = first[:, None] + ops.where(slots < n, slots, slots - n + ops.size(marked))
        return cls(words, keys, both[ops.where((slots < 2 * n - 1) & (n > 1), chosen, -1)])
