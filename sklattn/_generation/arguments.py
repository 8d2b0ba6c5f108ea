"""Read what a user demands of the titles: their detail, and phrases to hold or to leave out."""

from collections.abc import Callable, Iterable, Mapping, Set
from typing import Any

import numpy as np
import pandas as pd

from sklattn._generation.search.constraints import Constraints, Phrase
from sklattn._text.documents import Documents
from sklattn._text.inputs import as_text


def read_detail(detail: Any, n_rows: int) -> np.ndarray:
    """Return each row's detail, with NaN for a row that has none."""
    given = pd.Series(list(detail) if _is_many(detail) else [detail] * n_rows, dtype=object)
    if len(given) != n_rows:
        raise ValueError(
            f"detail has {len(given)} entries, one for each row, but X has {n_rows} rows. "
            "Give one number to use it for all rows."
        )
    numbers = pd.to_numeric(given, errors="coerce").astype(float)
    if len(wrong := given[given.notna() & ~numbers.between(0, 1)]):
        raise ValueError(f"detail must be a number from 0 to 1, not {wrong.iloc[0]!r}.")
    return numbers.to_numpy()


def read_constraints(
    include: Any, exclude: Any, sources: Documents, split: Callable[[str], list[str]]
) -> list[Constraints] | None:
    if include is None and exclude is None:
        return None

    def phrases(given: Any, name: str) -> list[dict[Phrase, str]]:
        typed = _by_row(given, len(sources), name)
        rows = [[" ".join(text.split()) for text in own] for own in typed]
        found = [{tuple(words): text for text in own if (words := split(text))} for own in rows]
        are_ids = all(word.isdecimal() for own in found for phrase in own for word in phrase)
        if sources.kind == "ids" and not are_ids:
            raise ValueError(f"This model writes token ids, so {name} must hold ids too.")
        return found

    included, excluded = phrases(include, "include"), phrases(exclude, "exclude")
    if len(included) == len(excluded) == 1:
        return [Constraints(included[0], excluded[0])] * len(sources)
    for_each_row = (own * (len(sources) // len(own)) for own in (included, excluded))
    return list(map(Constraints, *for_each_row))


def _is_many(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)


def _texts(given: Any, name: str) -> list[str]:
    if isinstance(given, Mapping | pd.DataFrame):
        raise TypeError(f"{name} must hold strings, or a list of them for each row.")
    texts = [as_text(value, name) for value in (given if _is_many(given) else [given])]
    return sorted(texts) if isinstance(given, Set) else texts


def _by_row(given: Any, n_rows: int, name: str) -> list[list[str]]:
    """Return a list of texts for each row, or one list that is for all."""
    if _is_many(given) and not isinstance(given, Mapping | Set | pd.DataFrame):
        is_column = hasattr(given, "to_numpy") and not isinstance(given, pd.Index)
        given = list(given)
        if is_column or any(_is_many(entry) or pd.isna(entry) for entry in given):
            if len(given) != n_rows:
                raise ValueError(
                    f"{name} has {len(given)} entries, one for each row, but X has {n_rows} rows. "
                    "Give a plain list of strings to use them for all rows."
                )
            return [_texts(entry, name) for entry in given]
    return [_texts(given, name)]
