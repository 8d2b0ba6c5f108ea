"""The tests of a promise in use keep their levels, and notice a real change."""

import numpy as np
import pandas as pd
import pytest

from sklattn._reports.comparison.two_models import RowScores, comparison
from sklattn._supervised import drift
from sklattn._supervised.selection import CheckedRows

SHARES = 1 / np.arange(1, 41) / np.sum(1 / np.arange(1, 41))


def alarms(n_rows, change, threshold=0.6):
    found = []
    for random in map(np.random.default_rng, range(100)):
        checked, new = (
            drift.Judged(
                random.choice(40, n, p=SHARES), None, random.beta(5, 1, n), random.random(n)
            )
            for n in (1000, n_rows)
        )
        bars = [threshold, *drift.lows_of(checked)]
        counts = (drift.count(rows, bars, 40) for rows in (change(new), checked))
        found.append(drift.change(*counts, np.arange(40)))
    return [own for own in found if own]


@pytest.mark.parametrize("n_rows", [3, 400, 20_000])
def test_unchanged_traffic_seldom_raises_an_alarm(n_rows):
    assert len(alarms(n_rows, lambda rows: rows)) <= 7  # 4 are expected at most


def test_each_kind_of_change_is_named():
    is_new = np.arange(400) < 120

    def times(name, factor):
        return lambda rows: rows._replace(
            **{name: np.where(is_new, factor, 1) * getattr(rows, name)}
        )

    for said, change, threshold in [
        ("are accepted", times("chances", 0.5), 0.6),
        ("is sure of", times("chances", 0.5), 0),
        ("are familiar", times("familiarity", 0.1), 0.6),
        ("0 is predicted for", times("codes", 0), 0.6),
    ]:
        assert sum(said in own for own in alarms(400, change, threshold)) > 80


@pytest.mark.parametrize(
    ("precision", "copies", "most", "least"),
    [(0.9, 1, 0.05, 0), (0.9, 10, 0.05, 0), (0.8, 1, 1, 0.95)],
)
def test_a_promise_is_called_broken_only_if_it_is(precision, copies, most, least):
    def verdict(seed):
        groups = np.arange(400) // copies
        right = (np.random.default_rng(seed).random(400) < precision)[groups]
        return CheckedRows(np.ones(400), right, groups, np.zeros(400, bool)).verdict(0.5, 0.9, 0.9)

    assert least <= np.mean([verdict(seed) == "broken" for seed in range(200)]) <= most


def test_equal_models_are_seldom_told_apart_even_on_copies():
    def differs(random):
        groups = np.arange(400) // 4
        first, second = (
            RowScores("accuracy", pd.Series(1.0 * (random.random(100) < 0.8)[groups]), groups)
            for _ in "ab"
        )
        return "no difference" not in comparison(first, second)

    assert 0.01 < np.mean([differs(np.random.default_rng(seed)) for seed in range(300)]) < 0.09
