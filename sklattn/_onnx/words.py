"""The rules of `_text/words.py`, on code points. Each character is compared with its neighbours."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sklattn._limits import MAX_WORDS
from sklattn._onnx import ops
from sklattn._onnx.characters import CELL_END, Cells, classes, composed, folded
from sklattn._onnx.tensor import Tensor, as_tensor
from sklattn._text import words as rules
from sklattn._text.documents import Tokenization

_JOINER = "\u200d"
#: Invisible signs that a symbol keeps: that for its text form, and the letters of a region's flag.
_SYMBOL_SIGNS = "\ufe0e" + "".join(map(chr, range(0xE0020, 0xE0080)))
_CLASSES = {
    "space": r"[\s\p{Cc}\p{Cs}]",
    "letter": rules.LETTER,
    "katakana": rules.KATAKANA,
    "flag": rules.FLAG,
    "digit": r"\d",
    "alphabetic": r"\p{L}",
    "extends": rules.EXTENDS,
    "emoji": rules.EMOJI,
    "stacks": rules.STACKS,
    "stacked": rules.STACKED,
    "symbol": r"[\p{So}\U0001f3fb-\U0001f3ff]",
}


@dataclass(frozen=True)
class Words:
    """The words of all rows, in order. One more follows them, so that there is always one."""

    #: The code points of the words, and each word's first one and number of them.
    points: Tensor
    starts: Tensor
    lengths: Tensor
    #: Each word's row.
    rows: Tensor

    @classmethod
    def of(cls, cells: Cells, tokenization: Tokenization, max_length: int) -> Self:
        """Cut `cells` into words, and keep at most `max_length` of a row."""
        fold = rules.RULES[tokenization.word_rules].fold
        points = folded(ops.concatenate([cells.points, [ord("x")]]), fold, _JOINER + _SYMBOL_SIGNS)
        points = composed(_without_idle_signs(points), fold)
        is_start, is_kept = _boundaries(points)
        cell = ops.cumsum(points == CELL_END)[is_start]
        starts, points = ops.flatnonzero(is_start[is_kept]), points[is_kept]
        lengths = ops.concatenate([starts[1:], ops.size(points)[None]]) - starts
        if max_length < MAX_WORDS:
            shares = tokenization.shares_length and cells.n_columns > 1
            is_read = _are_read(cell, cells, max_length, shares)
            starts, lengths, cell = starts[is_read], lengths[is_read], cell[is_read]
        return cls(points, starts, lengths, cell / cells.n_columns)


def _before(values: Tensor) -> Tensor:
    return ops.shifted(values, -1)


def _after(values: Tensor) -> Tensor:
    return ops.shifted(values, 1)


def _since(is_first: Tensor, counts: Tensor) -> Tensor:
    """Return by how much `counts` has grown since the latest place that `is_first` marks."""
    return counts - ops.concatenate([[0], counts[is_first]])[ops.cumsum(is_first)]


def _without_idle_signs(points: Tensor) -> Tensor:
    """A joiner is invisible unless it stands between two emoji, and a sign unless on a symbol."""
    signs = list(map(ord, _JOINER + _SYMBOL_SIGNS))
    is_sign = ops.look_up(points, signs, np.ones(len(signs)), 0) > 0

    def without() -> Tensor:
        has = classes(points, {name: _CLASSES[name] for name in ("symbol", "emoji")})
        places, is_joiner = ops.arange(ops.size(points)), points == ord(_JOINER)
        is_on_symbol = has["symbol"][places - _since(~is_sign, places)]
        return points[~is_sign | (is_on_symbol & (~is_joiner | _after(has["emoji"])))]

    return ops.if_else(ops.max(is_sign.astype(np.int32), 0) > 0, without, points)


def _boundaries(points: Tensor) -> tuple[Tensor, Tensor]:
    """Return whether each character starts a word, and whether it is in one."""
    has, places = classes(points, _CLASSES), ops.arange(ops.size(points))
    is_dash, is_plus = points == ord("-"), points == ord("+")
    is_space = has["space"] | (is_dash & (_before(is_dash) | _after(is_dash)))
    # A mark belongs to the symbol or the unspaced letter before it, and is otherwise a letter.
    is_other = ~(is_space | has["letter"] | has["katakana"])
    follows_other = _before(is_other[places - _since(~has["extends"], places)] | is_other)
    is_attached = has["extends"] & follows_other
    is_attached |= has["emoji"] & _before(points == ord(_JOINER))
    is_attached |= has["stacked"] & _before(has["stacks"])
    is_letter = has["letter"] & ~is_attached
    follows_letter, precedes_letter = _before(is_letter), _after(is_letter)

    is_decimal = ((points == ord(".")) | (points == ord(","))) & _before(has["digit"] & is_letter)
    joins = (points == ord("'")) & follows_letter | is_decimal & _after(has["digit"])
    joins &= precedes_letter
    n_joins = _since(~(is_letter | joins), ops.cumsum(joins))
    joins &= n_joins % (rules.MAX_JOINS + 1) > 0
    may_end = _before(has["alphabetic"] & is_letter)
    is_sharp = (points == ord("#")) & may_end & ~precedes_letter
    is_double_plus = is_plus & may_end & _after(is_plus & ~precedes_letter)
    is_attached |= joins | is_sharp | is_double_plus | _before(joins | is_double_plus)

    # In a run of one kind, a word starts at every so many characters.
    kind = ops.where(is_letter, 1, ops.where(has["katakana"], 2, has["flag"].astype(np.int64) * 3))
    period = as_tensor([1, rules.MAX_WORD, rules.MAX_WORD, 2])[kind]
    is_fraction = _before(joins & is_decimal)  # its first digit is not counted
    is_first = ~(kind == _before(kind)) | _before(is_fraction)
    is_attached |= _before(is_fraction) & is_letter
    is_due = _since(is_first, places) % period == 0
    return is_due & ~(is_attached | is_space), ~is_space


def _are_read(cell: Tensor, cells: Cells, max_length: int, shares: bool) -> Tensor:
    """Return whether each word is within `max_length`, which the columns of a row may share."""
    places, n = ops.arange(ops.size(cell)), cells.n_columns
    if not shares:
        row = cell / n
        return _since(row > _before(row), places) < max_length
    counts = ops.reshape(ops.bincount(cell, (cells.n_rows + 1) * n), [-1, n])
    keys = counts * n + np.arange(n)
    ranks = ops.sum((keys[:, :, None] > keys[:, None]).astype(np.int64), 2)
    left, quotas = as_tensor(max_length), counts * 0
    for rank in range(n):  # the shortest first, so that the others get what it leaves
        quota = ops.minimum(counts, left / (n - rank)) * (ranks == rank).astype(np.int64)
        left, quotas = left - ops.sum(quota, 1, keepdims=True), quotas + quota
    return _since(cell > _before(cell), places) < ops.reshape(quotas, [-1])[cell]
