"""From a file's cells to what the estimators take: texts, side values, labels and numbers."""

import re
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sklattn._data.side_columns import MISSING, with_column_types
from sklattn._errors import RowError
from sklattn._limits import MAX_WORDS
from sklattn._supervised.tasks.labels import spelling
from sklattn._tables.columns import select
from sklattn._tables.reading import read_parts
from sklattn._tables.source import Source
from sklattn._text.corpus import Corpus
from sklattn._text.inputs import as_text, read_documents

_WITH_POINT = r"[+-]?([1-9]\d{0,2}([, ']\d{3})+|\d+)(\.\d+)?"
#: Points may only separate thousands before a comma, as 1.200 alone is read as 1.2.
_WITH_COMMA = r"[+-]?(([1-9]\d{0,2}( \d{3})+|\d+)(,\d+)?|[1-9]\d{0,2}(\.\d{3})+,\d+)"
_THOUSANDS_BY_POINT = r"[+-]?(\d+|[1-9]\d{0,2}(\.\d{3})+)"


def source_of(args: Namespace, path: Path) -> Source:
    """Return `path`, to be read as the command's flags say."""
    return Source(path, args.sheet, args.encoding)


def texts(column: pd.Series, source: Source) -> pd.Series:
    """Return each cell as text without outer spaces. A missing one is empty."""
    _refuse(column, dict, source, f"an object. Name one of its fields, as in {column.name}.text")
    name = f"The column {column.name!r} of {source}"
    cells = [", ".join(map(str, c)) if isinstance(c, list) else c for c in column.tolist()]
    found = [as_text(cell, name).strip() for cell in cells]
    return pd.Series(found, column.index, object, column.name)


def features(table: pd.DataFrame, source: Source, side: Sequence[str] = ()) -> pd.DataFrame:
    """Return X: every column as text, from which the estimators read the `side` values too."""
    read = {name: _as_plain_numbers if name in side else texts for name in table}
    return pd.DataFrame({name: read[name](table[name], source) for name in table})


def written_forms(source: Source, side: Sequence[str]) -> pd.DataFrame:
    """Return a row for each form of the `side` values, as any may settle how numbers are read."""
    found: list[pd.DataFrame] = []
    for part in read_parts(source, side):
        rows = pd.concat([*found, select(part, side, source)])
        forms = pd.DataFrame({name: texts(rows[name], source) for name in side})
        forms = forms.replace(["[1-9]", r"[^\W\d]+", r"\d{4,}"], ["1", "a", "1111"], regex=True)
        found = [rows[~forms.apply(pd.Series.duplicated).all(axis=1)]]
    return found[0]


@contextmanager
def naming_rows(rows: pd.Index, source: Source | None = None) -> Iterator[None]:
    """Give an estimator's error the file's own number of its row.

    Without a `source`, each of `rows` is a pair of a file and a number.
    """
    try:
        yield
    except RowError as error:
        file, number = (source, rows[error.position]) if source else rows[error.position]
        raise ValueError(f"{file}, row {number} {error.problem}") from None


def require_readable(X: pd.DataFrame, side: Sequence[str], source: Source | None = None) -> None:
    """Refuse a row that a new model would refuse, while the rows still have their numbers."""
    words = X.drop(columns=list(side))
    long = words[words.map(len).sum(axis=1) > MAX_WORDS]
    if len(long):
        with naming_rows(long.index, source):
            Corpus.of(read_documents(long), MAX_WORDS)
    with naming_rows(X.index, source):
        with_column_types(X[list(side)], None)


def typed_labels(column: pd.Series, source: Source) -> pd.Series:
    _refuse(column, list, source, "a list, where one label is expected")
    return texts(column, source)


def labels(typed: pd.Series, known: Sequence[Any] = ()) -> pd.Series:
    """Return the labels, each in its `known` spelling or its commonest. An empty one is missing."""
    commonest_last = typed.value_counts().sort_index(ascending=False).sort_values(kind="stable")
    spellings = {spelling(text): text for text in commonest_last.index}
    if len(known) and all(type(label) in (int, float) for label in known):  # so is a new one
        spellings |= {own: type(known[0])(own) for own in spellings if re.fullmatch(r"-?\d+", own)}
    spellings |= {spelling(as_text(label, "A class")): label for label in known} | {"": None}
    found = [spellings[spelling(text)] for text in typed]
    return pd.Series(found, typed.index, object, typed.name)


def titles(column: pd.Series, source: Source) -> pd.Series:
    """Return the titles. An empty one is missing."""
    return texts(column, source).replace("", None)


def numbers(column: pd.Series, source: Source) -> pd.Series:
    """Return the numbers, with NaN for a missing one."""
    typed = _as_plain_numbers(column, source)
    found = pd.to_numeric(typed, errors="coerce").astype(float)
    if len(odd := typed[~np.isfinite(found) & ~typed.str.casefold().isin(MISSING)]):
        raise ValueError(
            f"{source}, row {odd.index[0]}: {odd.iloc[0]!r} in the column {column.name!r} is not a "
            "plain number. Write it as 1234.5 is, or leave it empty."
        )
    return found


def _refuse(column: pd.Series, kind: type, source: Source, problem: str) -> None:
    for number, cell in zip(column.index, column.tolist(), strict=True):
        if isinstance(cell, kind):
            raise ValueError(f"{source}, row {number}: its {column.name!r} is {problem}.")


def _as_plain_numbers(column: pd.Series, source: Source) -> pd.Series:
    """Rewrite 1,234.5 or 1.234,5 as 1234.5, if the whole column can be read in just one way."""
    typed = texts(column, source)
    plain = typed.str.normalize("NFKC")
    given = plain[~plain.str.casefold().isin(MISSING)]
    if _may_be_thousands(given, column.attrs.get("separator")):
        odd = given[given.str.contains(".", regex=False)]
        raise ValueError(
            f"{source}, row {odd.index[0]}: in the column {column.name!r}, the point of "
            f"{odd.iloc[0]} may mark thousands or decimals. Save the column without marks for "
            "thousands and with another number of decimals than three, or save the file as .xlsx."
        )
    has_points, has_commas = (given.str.fullmatch(own).all() for own in (_WITH_POINT, _WITH_COMMA))
    if has_points and not (has_commas and given.str.contains(",").any()):
        return plain.str.replace("[, ']", "", regex=True)
    if has_commas and not has_points:
        return plain.str.replace("[. ]", "", regex=True).str.replace(",", ".")
    return typed


def _may_be_thousands(given: pd.Series, separator: str | None) -> bool:
    """Semicolons are used where points mark thousands. Elsewhere, only 15.000 beside 950 tells."""
    has_point = given.str.contains(".", regex=False)
    if not (has_point.any() and given.str.fullmatch(_THOUSANDS_BY_POINT).all()):
        return False
    return separator == ";" or (not has_point.all() and given[has_point].str.endswith("0").any())
