"""Made-up pairs, for tasks that have one right answer."""

from __future__ import annotations

import numpy as np
import pandas as pd

DIGITS = "zero one two three four five six seven eight nine".split()
FORMATS = ["{th} of %B %Y", "%B {th}, %Y", "%d %b %Y", "%A, {d} %B %Y", "%d.%m.%Y", "%b {d} %Y"]


def dates(n: int, random: np.random.Generator) -> list[tuple[str, str]]:
    pairs = []
    for day in pd.Timestamp("1950") + pd.to_timedelta(random.choice(30_000, n, False), "D"):
        ending = {1: "st", 2: "nd", 3: "rd"}.get(day.day % 10 * (day.day // 10 != 1), "th")
        form = str(random.choice(FORMATS)).format(d=day.day, th=f"{day.day}{ending}")
        pairs.append((day.strftime(form), day.strftime("%Y-%m-%d")))
    return pairs


def numbers(n: int, random: np.random.Generator, between: str = "") -> list[tuple[str, str]]:
    rows = (random.integers(10, size=random.integers(3, 8)) for _ in range(n))
    return [(" ".join(DIGITS[d] for d in row), between.join(map(str, row))) for row in rows]


def made_up(name: str) -> pd.DataFrame:
    """Return 2,000 training rows, and 1,000 each for tuning and for the test."""
    random = np.random.default_rng(0)
    if name == "dates":
        pairs = dates(4000, random)
    else:
        pairs = numbers(4000, random, " " * (name == "spaced_numbers"))
    splits = np.repeat(["train", "dev", "test"], [2000, 1000, 1000])
    return pd.DataFrame(pairs, columns=["text", "target"]).assign(split=splits)
