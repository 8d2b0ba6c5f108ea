"""From bytes to code points, their classes and their folded forms, and back to bytes."""

import sys
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
import regex

from sklattn._onnx import ops
from sklattn._onnx.storage import integers
from sklattn._onnx.tensor import Tensor, as_tensor

#: Ends each cell. It is a surrogate, so no decoded text holds it.
CELL_END = 0xD800
_CELL_END_BYTE, _REPLACEMENT = 256, 0xFFFD
_BLOCK, _N_POINTS = 128, sys.maxunicode + 1
#: No character folds to more.
_MOST_FOLDED = 32


@dataclass(frozen=True)
class Cells:
    """The code points of all cells, row by row, with `CELL_END` after each."""

    points: Tensor
    n_rows: Tensor
    n_columns: int

    @classmethod
    def decode(cls, columns: list[Tensor]) -> "Cells":
        """Read matrices of UTF-8. A broken character is U+FFFD, and a stray byte is dropped."""
        n_rows = ops.shape(columns[0])[0]
        end = ops.full(n_rows, [_CELL_END_BYTE])
        parts = [part for column in columns for part in (column.astype(np.int64), end)]
        data = ops.reshape(ops.concatenate(parts, axis=1), [-1])
        data = data[data + ops.shifted(data, -1) > 0]  # one zero is enough to part two words
        sizes, leads, tails = _byte_tables()
        starts = ops.flatnonzero(as_tensor(sizes > 0)[data])
        first = data[starts]
        size, padded = as_tensor(sizes)[first], ops.concatenate([data, [0, 0, 0]])
        later = as_tensor(tails)[padded[starts[:, None] + [1, 2, 3]]]
        place_values = np.array([[0, 0, 0], [0, 0, 0], [1, 0, 0], [64, 1, 0], [4096, 64, 1]])
        points = as_tensor(leads)[first] + ops.sum(later * as_tensor(place_values)[size], 1)
        least = as_tensor([0, 0, 0x80, 0x800, 0x10000])[size]
        is_valid = (points >= least) & (points <= sys.maxunicode)
        is_valid = is_valid & ~((size == 3) & (points / 0x800 == 0xD800 // 0x800))
        return cls(ops.where(is_valid, points, _REPLACEMENT), n_rows, len(columns))


def _byte_tables() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return by byte: the size of the character that it starts, and its value first and later."""
    byte = np.arange(_CELL_END_BYTE + 1)
    kinds = np.searchsorted([0x80, 0xC0, 0xE0, 0xF0, 0xF8], byte, "right")
    sizes = np.array([1, 0, 2, 3, 4, 1])[kinds]
    leads = (byte & np.array([0, 0x7F, 0x1F, 0x0F, 0x07])[sizes]) << 6 * np.maximum(sizes - 1, 0)
    leads[0xF8:], leads[_CELL_END_BYTE] = _REPLACEMENT, CELL_END
    return sizes, leads, np.where(sizes == 0, byte & 0x3F, -(2**24))


def encode(points: Tensor) -> tuple[Tensor, Tensor]:
    """Return each character's UTF-8 as four bytes, the last first and then zeros, and its size."""
    sizes = ops.sum((points[:, None] >= [0, 0x80, 0x800, 0x10000]).astype(np.int64), 1)
    masks = [[0] * 4, [127, 0, 0, 0], [63, 31, 0, 0], [63, 63, 15, 0], [63, 63, 63, 7]]
    marks = [[0] * 4, [0] * 4, [128, 192, 0, 0], [128, 128, 224, 0], [128, 128, 128, 240]]
    groups = points[:, None] / 64 ** np.arange(4)
    return (groups & as_tensor(masks)[sizes]) + as_tensor(marks)[sizes], sizes


@cache
def _all_characters() -> str:
    return "".join(map(chr, range(sys.maxunicode + 1)))


@cache
def matching(pattern: str) -> np.ndarray:
    """Return for every code point whether it is in the character class `pattern`."""
    found = np.zeros(sys.maxunicode + 1, dtype=bool)
    for run in regex.finditer(f"(?:{pattern})+", _all_characters(), flags=regex.V1):
        found[slice(*run.span())] = True
    return found


@cache
def _class_table(patterns: tuple[str, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct blocks of the table of all code points, and each block's number."""
    bits = np.sum([matching(own).astype(np.uint16) << n for n, own in enumerate(patterns)], axis=0)
    blocks = bits.astype(np.uint16).reshape(-1, _BLOCK)
    numbers = pd.factorize(np.array([block.tobytes() for block in blocks], dtype=object))[0]
    return blocks[np.unique(numbers, return_index=True)[1]].ravel(), numbers


def classes(points: Tensor, patterns: dict[str, str]) -> dict[str, Tensor]:
    """Return for each of up to 16 character classes whether each of `points` is in it."""
    blocks, numbers = map(integers, _class_table(tuple(patterns.values())))
    found = blocks[(numbers * _BLOCK)[points / _BLOCK] + points % _BLOCK]
    return {name: (found & 1 << bit).astype(bool) for bit, name in enumerate(patterns)}


@cache
def _changes(fold: Callable[[str], str]) -> dict[int, str]:
    has_forms = r"[\p{Cased}\p{M}\p{Lm}\p{P}\p{Default_Ignorable_Code_Point}]"
    marked = zip(_all_characters(), matching(has_forms).tolist(), strict=True)
    suspects = (c for c, changes in marked if changes or not unicodedata.is_normalized("NFKC", c))
    return {ord(one): folded for one in suspects if (folded := fold(one)) != one}


def folded(points: Tensor, fold: Callable[[str], str], kept: str = "") -> Tensor:
    """Replace each character by what `fold` makes of it alone, unless it is to be `kept`."""
    changes = {point: own for point, own in _changes(fold).items() if chr(point) not in kept}
    lengths = np.array(list(map(len, changes.values())))
    stored = np.array(list(map(ord, "".join(changes.values()))), np.int32)
    entries = (np.cumsum(lengths) - lengths) * _MOST_FOLDED + lengths
    found = ops.look_up(points, list(changes), entries, default=-1)
    is_same = found < 0
    sizes = ops.where(is_same, 1, found % _MOST_FOLDED)
    places, owners = ops.ranges(ops.maximum(found, 0) / _MOST_FOLDED, sizes)
    return ops.where(is_same[owners], points[owners], as_tensor(stored)[places].astype(np.int64))


@cache
def _compositions(fold: Callable[[str], str]) -> dict[int, int]:
    """Return the pairs of a folded letter and a mark that `fold` makes one character of."""
    letters = np.flatnonzero(matching(r"[\p{Cased}\p{Hiragana}\p{Katakana}]"))
    parts = [unicodedata.normalize("NFD", chr(letter)) for letter in letters]
    parts = [own for own in parts if len(own) > 1]
    marks = sorted({mark for own in parts for mark in own[1:]})
    bases = sorted({unicodedata.normalize("NFC", own[:n]) for own in parts for n in (1, 2)})
    pairs = ((a, b) for a in bases if len(a) == 1 and fold(a) == a for b in marks)
    return {
        ord(base) * _N_POINTS + ord(mark): ord(both)
        for base, mark in pairs
        if len(both := fold(base + mark)) == 1 and fold(mark)
    }


def composed(points: Tensor, fold: Callable[[str], str]) -> Tensor:
    """Join each folded letter with its mark, where `fold` does so if it meets them together."""
    table = _compositions(fold)
    pairs = points * _N_POINTS + ops.shifted(points, 1)
    found = ops.look_up(pairs, list(table), list(table.values()), default=0)
    return ops.where(found > 0, found, points)[~ops.shifted(found > 0, -1)]
