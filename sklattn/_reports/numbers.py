"""Numbers as a reader writes them, with no exponent."""

import math

import numpy as np


def plain(value: float, unit: float | None = None) -> str:
    """Write `value` to a hundredth of `unit`, or else to four digits. A year gets no comma."""
    size = unit or abs(value) / 10
    decimals = max(0, 2 - math.floor(math.log10(size))) if 0 < size < math.inf else 0
    text = f"{value:{',' if abs(value) >= 10_000 else ''}.{min(decimals, 15)}f}"
    text = text.rstrip("0").rstrip(".") if "." in text else text
    return "0" if text == "-0" else text


def ticks(low: float, high: float) -> np.ndarray:
    """Return a few round numbers in even steps that enclose the range."""
    span = high - low if high - low > 1e-9 * abs(high) else abs(high) / 10 or 1.0
    power = 10.0 ** math.floor(math.log10(span / 4))
    step = power * next(own for own in (1, 2, 5, 10) if 4 * own * power >= span * (1 - 1e-9))
    first = math.floor(low / step + 1e-9)
    return step * np.arange(first, max(math.ceil(high / step - 1e-9), first + 1) + 1)
