"""The list of classes that ``--descriptions`` names."""

import difflib
import json
from collections.abc import Iterable

import pandas as pd

from sklattn._cli import values
from sklattn._tables.columns import key, select
from sklattn._tables.reading import read_parts
from sklattn._tables.source import Source

_DESCRIPTION = "description"
_NAMES = "label", "name", "class", "category", "tag"
#: An error lists this many labels, and this many rows of each.
_LISTED = 5


def read_descriptions(source: Source, target: str) -> pd.Series:
    """Return the description of each class, by its name. That also stands for an empty one."""
    table = _from_json(source) if source.format == ".json" else None
    if table is None:
        table = _from_table(source, [*_NAMES, target])
    others = [name for name in table if key(name) not in ("", _DESCRIPTION)]
    named = [name for name in others if key(name) in map(key, (*_NAMES, target))]
    if len(others) != 1 and len(named) != 1:
        raise ValueError(
            f"{source} needs a column 'label' beside 'description', and has {list(table.columns)}."
        )
    if _DESCRIPTION not in map(key, table):
        table = table.assign(description="")
    table = select(table, [(named or others)[0], _DESCRIPTION], source)
    names = values.labels(values.typed_labels(table.iloc[:, 0], source))
    if names.isna().any():
        raise ValueError(f"{source}, row {names.isna().idxmax()}: it has no name.")
    descriptions = values.texts(table[_DESCRIPTION], source)
    return descriptions.where(descriptions != "", names).set_axis(names)


def require_listed(labels: pd.Series, names: Iterable[str], source: Source) -> None:
    """Refuse `labels` that are not among the `names`. Their index holds each file and row."""
    listed = list(names)
    if not len(odd := labels[labels.notna() & ~labels.isin(listed)]):
        return
    found = []
    for label, rows in list(odd.groupby(odd.to_numpy(), sort=False))[:_LISTED]:
        file = rows.index[0][0]
        numbers = [str(number) for own, number in rows.index[:_LISTED] if own == file]
        more = f" and {len(rows) - len(numbers):,} more" * (len(rows) > len(numbers))
        where = f"{file}, row{'s' * (len(rows) > 1)} {', '.join(numbers)}{more}"
        found.append(f"{label!r} ({where}; the nearest is {nearest(label, listed, 0)!r})")
    others = f", and {odd.nunique() - _LISTED:,} others" * (odd.nunique() > _LISTED)
    raise ValueError(
        f"These labels are not in {source}: {', '.join(found)}{others}. Correct those rows, or "
        "add the labels to that file."
    )


def nearest(label: str, names: Iterable[str], cutoff: float) -> str | None:
    """Return the name that is spelled most like `label`, if it is as like as `cutoff`."""
    by_key = {key(name): name for name in names}
    matches = difflib.get_close_matches(key(label), by_key, 1, cutoff)
    return by_key[matches[0]] if matches else None


def _from_table(source: Source, names: list[str]) -> pd.DataFrame:
    """Without descriptions, only the header's name tells it from the first class."""
    errors = []
    for column in (_DESCRIPTION, *names):
        try:
            parts = read_parts(source, [column])
            first = next(parts)
        except ValueError as error:
            if "has no column" not in str(error):
                raise
            errors.append(error)
        else:
            return pd.concat([first, *parts])
    raise ValueError(f"{errors[1]} Put 'label' in a first row above the names.")


def _from_json(source: Source) -> pd.DataFrame | None:
    """Read a list of names, or one object of names and descriptions. Return None for rows."""
    with source.lines() as lines:
        text = "".join(lines)
    try:
        by_name = json.loads(text)
    except ValueError as error:
        raise ValueError(f"{source} is not JSON: {error}") from None
    if isinstance(by_name, list):
        if not (by_name and all(isinstance(name, str) for name in by_name)):
            return None
        by_name = dict.fromkeys(by_name, "")
    if isinstance(by_name, dict) and any(isinstance(v, dict | list) for v in by_name.values()):
        return None
    if not (isinstance(by_name, dict) and all(isinstance(v, str) for v in by_name.values())):
        raise ValueError(f'{source} must describe each class, as in {{"pin": "a forgotten PIN"}}.')
    return pd.DataFrame(by_name.items(), range(1, len(by_name) + 1), ["label", _DESCRIPTION])
