"""Several labels for each row: from lists or from separated text, to a table of 0 and 1."""

import ast
import json
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import pandas as pd

from sklattn._cli import values
from sklattn._tables.source import Source
from sklattn._text.inputs import as_text

_SEPARATORS = ",;|"
_QUOTED = r"""(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')"""
#: A list, a tuple or a set, as JSON, Python, NumPy, R or PostgreSQL writes it.
_BRACKETED = re.compile(r"\[(.*)\]|(?:c|set)?\((.*)\)|\{(.*)\}", re.DOTALL)
#: NumPy puts only spaces between its items, so those of a bare one must be numbers.
_ITEM = re.compile(
    rf"(?:np\.str_\()?({_QUOTED})\)?(?![^\s,;|])|(-?[\d.]+)(?=[\s\d.-]*$|\s*[,;|])|([^\s,;|][^,;|]*)"
)


def has_lists(column: pd.Series) -> bool:
    """Return whether `column` holds lists, or only texts that cannot be names: ``["a", "b"]``."""
    cells = [cell for cell in column.tolist() if isinstance(cell, list) or str(cell).strip()]
    return any(isinstance(cell, list) for cell in cells) or (
        bool(cells) and all(_as_list(cell, takes_bare=False) is not None for cell in cells)
    )


def typed_tags(column: pd.Series, source: Source, known: Sequence[str] = ()) -> pd.Series:
    """Return a tuple for each row. An empty cell is missing, while an empty list has no tag."""
    texts, lists = values.texts(column, source), list(map(_as_list, column.tolist()))
    plain = texts[[own is None for own in lists]]
    marks = [mark for mark in _SEPARATORS if not any(mark in name for name in known)]
    holding = {mark: plain.index[[mark in text for text in plain]] for mark in marks}
    used = {mark: rows[0] for mark, rows in holding.items() if len(rows)}
    if len(used) > 1:
        (first, row), (second, other) = list(used.items())[:2]
        raise ValueError(
            f"{source}: the column {column.name!r} has {first!r} in row {row} and {second!r} in "
            f"row {other}, and either could separate its tags. Use only one of them."
        )

    def read(text: str, own: list[Any] | None) -> tuple[str, ...] | None:
        if own is None and not text:
            return None
        parts = own if own is not None else text.split(next(iter(used))) if used else [text]
        return tuple(filter(None, (as_text(part, "A tag").strip() for part in parts)))

    return pd.Series(list(map(read, texts, lists)), column.index, object, column.name)


def in_one_spelling(typed: pd.Series, known: Sequence[Any] = ()) -> pd.Series:
    """Do for each tag what `values.labels` does for a label."""
    each = pd.Series([tag for row in typed.dropna() for tag in row], dtype=object)
    spelled = dict(zip(each, values.labels(each, known), strict=True))
    found = [row and tuple(dict.fromkeys(map(spelled.get, row))) for row in typed]
    return pd.Series(found, typed.index, object, typed.name)


def indicators(rows: pd.Series, known: Iterable[str] = ()) -> pd.DataFrame:
    """Return a column for each of the `known` tags, and then for the others."""
    names = list(dict.fromkeys([*known, *sorted({tag for row in rows for tag in row})]))
    return pd.DataFrame([[int(name in row) for name in names] for row in rows], rows.index, names)


def names_of(estimator: Any) -> list[str] | None:
    """Return the tags of a fitted model, or None if it has none."""
    if not getattr(estimator._model.task, "has_columns", False):
        return None
    return estimator.target_names_ or list(map(str, estimator.classes_))


def _as_list(cell: Any, takes_bare: bool = True) -> list[Any] | None:
    """Return the items of a list, or of a text in brackets, whose words may be bare of quotes."""
    if not (isinstance(cell, str) and (match := _BRACKETED.fullmatch(cell.strip()))):
        return cell if isinstance(cell, list) else None
    items = _ITEM.findall(match[match.lastindex or 0])
    bare = "".join(word for *_, word in items)
    has_numbers = any(number for _, number, _ in items) and not match[0].startswith("[")
    if re.search(r"^[^([{]*[])}]", bare) or (not takes_bare and (bare or has_numbers)):
        return None  # such as "(a), (b)", and among labels "[deleted]" or "(0, 5)"
    return [_unquoted(quoted) if quoted else number or word for quoted, number, word in items]


def _unquoted(text: str) -> str:
    with suppress(ValueError):
        return json.loads(text)
    with suppress(ValueError, SyntaxError):
        return ast.literal_eval(text)
    return text[1:-1]
