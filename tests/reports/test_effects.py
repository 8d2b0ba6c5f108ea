"""What each value of a parameter is worth, on searches whose true effects are known."""

import numpy as np
import pytest
from scipy import stats
from sklearn.base import BaseEstimator
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV

from sklattn import inspection, plot

GRID = {"useful": [True, False], "idle": ["a", "b", "c"], "other": [1, 2]}


class Noisy(BaseEstimator):
    """`useful` is worth 0.02. `other` and `rate` matter only together, and `idle` not at all."""

    def __init__(self, useful=True, idle="a", other=1, rate=0.0, random_state=0):
        self.useful, self.idle, self.other = useful, idle, other
        self.rate, self.random_state = rate, random_state

    def fit(self, X, y=None):
        if self.idle == "broken":
            raise ValueError(self.idle)
        return self

    def score(self, X, y=None):
        own = [self.useful, ord(self.idle), self.other, int(1e6 * self.rate), self.random_state]
        noise = np.random.default_rng([*own, X[0, 0]]).normal(0, 0.01)
        return 0.02 * self.useful + 0.1 * self.other * self.rate + noise


def searched(grid, draw=0, n_iter=None):
    X = 100 * draw + np.arange(10)[:, None]
    if n_iter:
        return RandomizedSearchCV(Noisy(), grid, n_iter=n_iter, random_state=draw, refit=False).fit(
            X
        )
    return GridSearchCV(Noisy(), grid, refit=False).fit(X)


def test_a_gap_is_the_mean_over_matched_candidates_and_shows_where_compare_sees_ties():
    search = searched(GRID | {"random_state": [0, 1]})
    table = inspection.effects(search)
    assert list(table) == ["parameter", "value", "gap", "gap_low", "gap_high", "tied"]
    assert table["parameter"].tolist() == ["idle"] * 3 + ["other"] * 2 + ["useful"] * 2
    best, worse = table.query("parameter == 'useful'").to_dict("records")
    scores, is_useful = search.cv_results_["mean_test_score"], search.cv_results_["param_useful"]
    is_useful = np.asarray(is_useful, bool)
    assert worse["gap"] == pytest.approx(scores[is_useful].mean() - scores[~is_useful].mean())
    assert (best["value"], best["gap"], best["tied"], worse["tied"]) == (True, 0, True, False)
    labels = [own.get_text() for own in plot.effects(search).get_yticklabels()]
    assert labels[-2:] == ["useful=True", "useful=False"]


@pytest.mark.parametrize("n_iter", [None, 20])
def test_it_cries_wolf_no_more_often_than_it_says(n_iter):
    grid = GRID | ({"rate": stats.uniform()} if n_iter else {})
    tables = [inspection.effects(searched(grid, n, n_iter), confidence=0.8) for n in range(25)]
    # 0.2 is promised, and 50 runners-up measure that to within 0.06.
    assert np.mean([~t.query("parameter == 'idle'")["tied"][1:] for t in tables]) <= 0.3
    found = "rate" if n_iter else "useful"
    assert np.mean([not t.query(f"parameter == '{found}'")["tied"].all() for t in tables]) > 0.8


@pytest.mark.filterwarnings("ignore")
def test_failures_and_cells_without_the_parameter_are_left_out():
    search = searched([{"idle": ["a", "b", "broken"], "useful": [True, False]}, {"other": [2]}])
    table = inspection.effects(search)
    assert sorted(map(str, table["value"])) == ["False", "True", "a", "b"]
    assert table["gap"].notna().all()
