"""What each value of each parameter of a search is worth."""

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from sklattn._reports.comparison.candidates import identity
from sklattn._reports.comparison.intervals import critical_value, half_widths, ratio_of_test_rows
from sklattn._reports.comparison.table import scores_by_split

#: Numbers that were drawn from a distribution are grouped into this many ranges.
_RANGES = 3


def effects(search: Any, *, metric: str | None = None, confidence: float = 0.95) -> pd.DataFrame:
    """Return how far each value of each parameter is behind that parameter's best value.

    It averages over all candidates that are otherwise alike, and so finds smaller gaps than
    `compare`, whose arguments and test it has. If a randomized search has no such candidates, it
    takes the effects to add up, and widens the intervals by how far they do not.

    Returns
    -------
    DataFrame
        ``parameter``, ``value``, ``gap``, ``gap_low``, ``gap_high`` and ``tied``, with each
        parameter's best value first. Numbers from a distribution are grouped into three ranges.
        Failed candidates are left out, and so are ``random_state`` and parameters of one value.
    """
    scores = scores_by_split(search, metric, confidence)
    is_scored = ~np.isnan(scores).any(axis=1)
    ratio = ratio_of_test_rows(search.cv, search.n_splits_)
    cells = [own for own, ok in zip(search.cv_results_["params"], is_scored, strict=True) if ok]
    names = dict.fromkeys(n for own in cells for n in own if n.split("__")[-1] != "random_state")
    factors, rows = {name: _factor(name, cells) for name in names}, []
    for name, (codes, values) in factors.items():
        if len(values) < 2:
            continue
        has, own = codes >= 0, scores[is_scored][codes >= 0]
        alike = pd.Series([identity(cell | {name: None}) for cell in cells]).factorize()[0]
        weights, unexplained, degrees = _contrasts(codes[has], [alike[has]]), 0.0, 1
        if np.isnan(weights).any():
            others = [factor[0][has] for other, factor in factors.items() if other != name]
            weights, design = _contrasts(codes[has], others), _design([codes[has], *others])
            fit, _, rank, _ = np.linalg.lstsq(design, own.mean(axis=1))
            degrees, errors = len(own) - rank, own.mean(axis=1) - design @ fit
            unexplained = errors @ errors / degrees if degrees else np.nan
        means = np.nan_to_num(weights @ own.mean(axis=1), nan=-np.inf)
        behind = weights[means.argmax()] - weights
        gaps = (behind @ own).mean(axis=1)
        widths = half_widths(behind @ own, ratio, len(values), confidence)
        t = critical_value(len(values), max(degrees, 1), confidence)
        widths = np.sqrt(widths**2 + t**2 * unexplained * np.sum(behind**2, axis=1))
        for i in np.argsort(-means, kind="stable"):
            is_tied = not gaps[i] - widths[i] > 1e-9 * np.abs(own).mean()
            interval = gaps[i] - widths[i], gaps[i] + widths[i]
            rows.append((name, values[i], gaps[i], *interval, is_tied))
    columns = ["parameter", "value", "gap", "gap_low", "gap_high", "tied"]
    table = pd.DataFrame(rows, None, columns, object)
    return table.astype({"gap": float, "gap_low": float, "gap_high": float, "tied": bool})


def _factor(name: str, cells: list[dict[str, Any]]) -> tuple[np.ndarray, list[Any]]:
    """Return each cell's code for that parameter, or -1 if it has none, and each code's value."""
    values = pd.Series({i: own[name] for i, own in enumerate(cells) if name in own}, dtype=object)
    codes = values.map(identity).factorize()[0]
    is_drawn = codes.max() + 1 > max(2 * _RANGES, 0.6 * len(values))
    if is_drawn and any(len(own) > 1 for own in cells) and all(isinstance(v, Real) for v in values):
        codes = pd.qcut(values.astype(float), _RANGES, labels=False, duplicates="drop").to_numpy()
        values = values.groupby(codes).transform(lambda v: f"{v.min():.3g} to {v.max():.3g}")
    found = np.full(len(cells), -1)
    found[values.index] = codes
    return found, values.iloc[np.unique(codes, return_index=True)[1]].tolist()


def _design(factors: list[np.ndarray]) -> np.ndarray:
    return np.hstack([own[:, None] == np.unique(own) for own in factors]).astype(float)


def _contrasts(codes: np.ndarray, others: list[np.ndarray]) -> np.ndarray:
    """Return weights of the cells that give each code's lead over the first, or NaN if none do."""
    design = _design([codes, *others])
    wanted = np.eye(codes.max() + 1, design.shape[1]) - np.eye(1, design.shape[1])
    weights = wanted @ np.linalg.pinv(design, rcond=1e-9)
    is_estimable = np.isclose(weights @ design, wanted, atol=1e-6).all(axis=1)
    return np.where(is_estimable[:, None], weights, np.nan)
