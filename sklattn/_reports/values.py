"""The distinct values of a column as people type them: names, numbers, years and dates."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import regex

from sklattn._reports.columns import shown
from sklattn._text.words import fold

#: More numbers than a reader could tell apart by colour are cut into this many ranges.
_MOST_NUMBERS, _RANGES = 18, 7
#: A column holds times if this share of its cells that are not empty do.
_MOSTLY = 0.8
#: The longest span in days that is counted by the day, and by the month.
_BY_DAY, _BY_MONTH = 92, 3 * 366
#: A sign before a number, and # and %, are part of a value.
_OUTER = regex.compile(r"^(?:(?!-\d)[\s\p{P}--[#]])+|[\s\p{P}--[#%]]+$", regex.V1)
_LOOSE_ENDS = regex.compile(r"^\[([^][]*)\][\s.,;:/]*$|^(.*?)[\s.,;:/]*$", regex.DOTALL)
#: Such as 2016, [2016?], c2016., ©2016, 2016-2018 or Heisei 28 [2016]. The first year counts.
_YEAR = regex.compile(
    r"^(?:(?!\W*(?:1[5-9]|20)\d\d).*\[)?\W*(?:\p{L}{1,4}\W*)?((?:1\d|20)\d\d)(?!\d)(?![.,]\d{1,3}$)"
)
_DATE = regex.compile(r"\d{4}[-/.]\d\d?([-/.]\d\d?|$)|\d\d?[-/.]\d\d?[-/.]\d\d|\p{L}{3}.*\d{4}")


@dataclass(frozen=True)
class Values:
    """Each row's place among the `labels`, or -1 if it has no value.

    The labels are in their own order if they are `ordered`, and else the commonest first.
    """

    places: np.ndarray
    labels: list[str]
    ordered: bool
    #: For times, the number of each period, so that the gaps between them can be drawn.
    steps: list[int] | None = None

    @classmethod
    def of(cls, column: pd.Series) -> Self:
        """Read a column that `read_columns` has returned."""
        column = column.reset_index(drop=True)
        texts = pd.Series(shown(column), dtype=object)
        if (periods := _periods(column, texts)) is not None:
            places, found = pd.factorize(periods, sort=True)
            return cls(places, list(map(str, found)), True, [own.ordinal for own in found])
        if column.dtype.kind in "iuf":
            ranks = column.rank(method="min").astype(float)
            are_many = ranks.nunique() > _MOST_NUMBERS
            keys = (ranks - 1) * _RANGES // ranks.count() if are_many else ranks
            ends = ranks.groupby(keys).agg(["idxmin", "idxmax"])
            labels = [" to ".join(dict.fromkeys(texts[own])) for own in ends.to_numpy()]
            return cls(ends.index.get_indexer(keys), labels, True)
        key_of = {own: " ".join(_OUTER.sub("", fold(own)).split()) or own for own in set(texts)}
        keys = texts.map(key_of)
        counts = keys[texts != ""].value_counts(sort=False)
        order = counts.sort_values(ascending=False, kind="stable").index
        spellings = texts.value_counts(sort=False).sort_values(kind="stable").index
        usual = {key_of[own]: own for own in spellings}  # the commonest comes last
        return cls(order.get_indexer(keys), [_tidied(usual[key]) for key in order], False)


def _tidied(text: str) -> str:
    found = _LOOSE_ENDS.match(text)
    return (found and (found[1] or found[2])) or text


def _periods(column: pd.Series, texts: pd.Series) -> pd.Series | None:
    """Return each row's year, month or day, if the column holds times."""
    distinct = pd.Series(texts[texts != ""].unique(), dtype=object)

    def most_are(found: pd.Series) -> bool:
        n_found = texts.isin(distinct[found]).sum()
        return bool(len(distinct) and n_found >= _MOSTLY * (texts != "").sum())

    if column.dtype.kind not in "iuf" and most_are(distinct.map(_DATE.search).notna()):
        dates = _dates(distinct)
        if most_are(dates.notna()):
            span = (dates.max() - dates.min()).days
            unit = "D" if span <= _BY_DAY else "M" if span <= _BY_MONTH else "Y"
            return texts.map(dates.dt.to_period(unit).set_axis(distinct))
    years = distinct.map(lambda text: (found := _YEAR.match(text)) and found[1]).dropna()
    if not most_are(distinct.index.isin(years.index)):
        return None
    periods = years.map(lambda year: pd.Period(year=int(year), freq="Y"))
    return texts.map(periods.set_axis(distinct[years.index]))


def _dates(texts: pd.Series) -> pd.Series:
    """In dates such as 03/04/2020 the month comes first, unless one of them rules that out."""
    first = pd.to_numeric(texts.str.extract(r"^(\d\d?)[-/.]")[0])
    is_day_first = bool((first > 12).any() or texts.str.match(r"\d\d?\.").any())
    local = texts.str.replace(r"(?<=:\d\d)(\.\d+)?\s*(Z|[+-]\d\d:?\d\d)$", "", regex=True)
    dates = pd.to_datetime(local, errors="coerce", format="mixed", dayfirst=is_day_first, utc=True)
    return dates.dt.tz_localize(None)
