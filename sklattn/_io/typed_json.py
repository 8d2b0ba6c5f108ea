"""Values as strict JSON that keeps their types. Only the types listed here can come back."""

import datetime
import math
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sklattn._limits import MAX_VALUES

Tensors = dict[str, np.ndarray]

_AS_TENSORS = (np.float32, np.int32, np.uint32)


def encode(value: Any, name: str, tensors: Tensors) -> Any:
    """Return `value` for ``json.dumps``. Its 32-bit arrays go to `tensors`, under their path.

    A value of another type than JSON's becomes ``{"$type": content}``.
    """
    kind = type(value)  # not isinstance: an enum would come back as its number or string
    if value is None or kind in (bool, int, str) or (kind is float and math.isfinite(value)):
        return value
    if kind is list:
        return [encode(item, name, tensors) for item in value]
    if isinstance(value, Mapping) and all(type(k) is str and k[:1] != "$" for k in value):
        return {key: encode(item, f"{name}/{key}", tensors) for key, item in value.items()}
    if isinstance(value, np.ndarray) and value.dtype in _AS_TENSORS and value.ndim:
        index = name if name not in tensors else f"{name}/{len(tensors)}"
        tensors[index] = np.ascontiguousarray(value)
        return {"$tensor": index}
    tag, content = _take_apart(value, name)
    return {f"${tag}": encode(content, name, tensors)}


def _take_apart(value: Any, name: str) -> tuple[str, Any]:
    kind = type(value)
    if kind is float:
        return "float", repr(value)
    if kind is tuple:
        return "tuple", list(value)
    if kind is bytes:
        return "bytes", value.hex()
    if kind in (datetime.date, datetime.datetime) and not getattr(value, "tzinfo", None):
        return kind.__name__, value.isoformat()
    if kind is pd.Interval:
        return "interval", [value.left, value.right, value.closed]
    if isinstance(value, Mapping):
        return "dict", [list(pair) for pair in value.items()]
    if isinstance(value, os.PathLike):
        return "path", os.fspath(value)
    if isinstance(value, np.random.RandomState):
        return "random_state", list(value.get_state())
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biufSUOMm":
        plain = value.astype(np.int64) if value.dtype.kind in "Mm" else value
        return "array", [value.dtype.str, list(value.shape), plain.ravel().tolist()]
    raise TypeError(f"{name.rpartition('/')[2]} holds {value!r}, of type {kind.__name__}")


def decode(value: Any, tensors: Tensors) -> Any:
    if isinstance(value, list):
        return [decode(item, tensors) for item in value]
    if not isinstance(value, dict):
        return value
    decoded = {key: decode(item, tensors) for key, item in value.items()}
    for key, content in decoded.items():
        if key.startswith("$"):
            return tensors[content] if key == "$tensor" else _MAKERS[key](content)
    return decoded


def _array(content: list[Any]) -> Any:
    dtype, shape, items = np.dtype(str(content[0])), content[1], content[2]
    if dtype.kind not in "biufSUOMm" or dtype.itemsize * len(items) > MAX_VALUES:
        raise ValueError(f"An array of {len(items):,} values of type {dtype} is past the limits.")
    return np.fromiter(items, dtype, len(items)).reshape(shape)[()]


def _random_state(state: list[Any]) -> np.random.RandomState:
    random = np.random.RandomState(0)
    random.set_state(tuple(state))
    return random


_MAKERS: dict[str, Callable[[Any], Any]] = {
    "$array": _array,
    "$bytes": bytes.fromhex,
    "$date": datetime.date.fromisoformat,
    "$datetime": datetime.datetime.fromisoformat,
    "$dict": dict,
    "$float": float,
    "$interval": lambda parts: pd.Interval(*parts),
    "$path": Path,
    "$random_state": _random_state,
    "$tuple": tuple,
}
