"""The classes that one model finds less often than another does, on the same rows."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

#: A sign test must be this sure. Three rows lost and none gained are just enough, so that a rare
#: class can be named at all.
_LEVEL = 0.125
#: A smaller fall of a class's recall is not worth a reader's time, however sure it is.
_LEAST_FALL = 0.1


def lost_classes(y: Any, is_right: np.ndarray, was_right: np.ndarray) -> pd.DataFrame:
    """Return the ``rows`` and both recalls of each class that has got worse, the worst first."""
    rows = pd.DataFrame({"recall": is_right, "other recall": was_right})
    rows = rows.assign(lost=was_right & ~is_right, gained=is_right & ~was_right)
    classes = rows.groupby(np.asarray(y, dtype=object), sort=False)
    counts, table = classes.sum(), classes.mean().iloc[:, :2].assign(rows=classes.size())
    chance = stats.binom.cdf(counts["gained"], counts["gained"] + counts["lost"], 0.5)
    fall = table["other recall"] - table["recall"]
    is_lost = (chance <= _LEVEL + 1e-9) & (fall >= _LEAST_FALL)
    return table.loc[fall[is_lost].nlargest(len(fall)).index]


def in_words(lost: pd.DataFrame) -> str:
    """Return what `lost_classes` has found, as a list for a sentence."""
    return ", ".join(
        f"{name!r} ({after:.0%} of {rows:,} rows, from {before:.0%})"
        for name, after, before, rows in lost.itertuples()
    )
