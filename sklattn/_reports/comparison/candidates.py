"""Which cells of a search are one candidate, and what to call each."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from numbers import Number
from pathlib import PurePath
from typing import Any

import joblib
import numpy as np
from sklearn.pipeline import Pipeline

from sklattn._text.written_words import numbered

#: A longer value, such as a list of stop words, is cut short in a name.
_MAX_VALUE_WIDTH = 48


def candidates(cells: Sequence[Mapping[str, Any]]) -> list[tuple[str, list[int]]]:
    """Return each candidate's name and its cells, which differ only in ``random_state``."""
    settings = list(map(_settings, cells))
    members: dict[Hashable, list[int]] = defaultdict(list)
    values: dict[tuple[str, str | None], set[str]] = defaultdict(set)
    for position, own in enumerate(settings):
        members[identity(cells[position])].append(position)
        for key, value in own.items():
            values[_with_owner(key, own)].add(value)

    def tells_apart(key: str, position: int) -> bool:
        if len(values[_with_owner(key, settings[position])]) > 1:
            return True
        is_in_all = len(members) > 1 and all(key in cell for cell in cells)
        return key in cells[position] and not is_in_all

    first = [positions[0] for positions in members.values()]
    shown = [{k: v for k, v in settings[i].items() if tells_apart(k, i)} for i in first]
    names = numbered([_name(own, {key for other in shown for key in other}) for own in shown])
    return list(zip(names, members.values(), strict=True))


def identity(value: Any) -> Hashable:
    """Return what two values share only if they are known to be the same but for their seeds."""
    if isinstance(value, dict):
        kept = ((k, v) for k, v in value.items() if str(k).split("__")[-1] != "random_state")
        return frozenset((key, identity(own)) for key, own in kept)
    if isinstance(value, list | tuple):
        return type(value), *map(identity, value)
    if _is_estimator(value):
        return id(type(value)), identity(vars(value))
    if isinstance(value, np.ndarray | set | frozenset):
        return joblib.hash(value)
    value = value.item() if isinstance(value, np.generic) else value
    is_plain = value is None or isinstance(value, str | bytes | Number | slice | range | PurePath)
    return repr(value) if is_plain else id(value)


def _settings(cell: Mapping[str, Any]) -> dict[str, str]:
    """Return a cell's parameters, and those of the estimators among them, as text."""
    found: dict[str, Any] = {}
    for key in sorted(cell, key=lambda key: key.count("__")):  # as `set_params` applies them
        found[key] = value = cell[key]
        if _is_estimator(value):
            inner = value.get_params().items()
            found |= {f"{key}__{k}": v for k, v in inner if not _lists_estimators(v)}
            for k, v in inner:  # but for the columns of a ColumnTransformer
                if k.endswith("transformers"):
                    found[f"{key}__{k}__columns"] = [own[-1] for own in v]
    return {k: value_as_text(v) for k, v in found.items() if k.split("__")[-1] != "random_state"}


def _with_owner(key: str, settings: Mapping[str, str]) -> tuple[str, str | None]:
    """Two kinds of estimator may have a parameter of the same name, which is not the same one."""
    return key, settings.get(key.rpartition("__")[0])


def _is_estimator(value: Any) -> bool:
    return hasattr(value, "get_params") and not isinstance(value, type)


def _lists_estimators(value: Any) -> bool:
    """A pipeline's or a union's list says nothing that the parameters by name do not."""
    is_list = isinstance(value, list | tuple)
    return is_list and any(_is_estimator(own) or _lists_estimators(own) for own in value)


def value_as_text(value: Any) -> str:
    if isinstance(value, Pipeline):
        return f"Pipeline({', '.join([*list(value.named_steps)[:-1], value_as_text(value[-1])])})"
    if _is_estimator(value) or hasattr(value, "add_weight"):  # as a Keras layer has
        return type(value).__name__
    if isinstance(value, float):
        return repr(float(f"{value:.6g}"))
    if isinstance(value, np.ndarray):  # whose text leaves values out
        return f"array {joblib.hash(value)[:8]}"
    return getattr(value, "__name__", "<").partition("<")[0] or str(value)


def _name(shown: Mapping[str, str], all_keys: set[str]) -> str:
    """Leave out the steps' names, unless two steps have a parameter of the same name."""
    ends = [key.split("__")[-1] for key in all_keys]
    parts = []
    for key, value in shown.items():
        end = key.split("__")[-1]
        if len(value) > _MAX_VALUE_WIDTH:
            value = f"{value[: _MAX_VALUE_WIDTH // 2]}…{value[1 - _MAX_VALUE_WIDTH // 2 :]}"
        parts.append(f"{end if ends.count(end) == 1 else key}={value}")
    return ", ".join(parts) or "as given"
