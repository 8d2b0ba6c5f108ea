from types import SimpleNamespace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import model_selection as selection
from sklearn.base import BaseEstimator
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.exceptions import NotFittedError
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer

from sklattn import AttentionClassifier, plot
from sklattn._reports.comparison.candidates import candidates
from sklattn._reports.comparison.intervals import critical_value, half_widths, ratio_of_test_rows
from sklattn.baselines import tfidf_classifier
from sklattn.inspection import compare
from tests.helpers import TEXTS, WHICH

ROWS = np.arange(100)[:, None]


class Scripted(BaseEstimator):
    """Scores its `level`, plus noise that depends on the split and on its other parameters."""

    def __init__(self, level=0.0, draw=0, random_state=0):
        self.level, self.draw, self.random_state = level, draw, random_state

    def fit(self, X, y=None):
        return self

    def score(self, X, y=None):
        shared = np.random.default_rng(X[0, 0]).normal()  # which pairing removes
        own = np.random.default_rng([X[0, 0], self.draw, self.random_state]).normal()
        return self.level + shared + own / 100


def searched(grid, **options):
    return GridSearchCV(Scripted(), grid, **{"refit": False} | options).fit(ROWS)


@pytest.fixture(scope="module")
def search():
    levels = [0.5, 0.7, 0.701, np.nan]
    grid = [{"level": [level], "draw": [draw]} for draw, level in enumerate(levels)]
    with pytest.warns(UserWarning, match="non-finite"):
        return searched(grid)


def test_a_difference_is_told_from_noise_and_from_failure(search):
    table = compare(search)
    assert table.index[2:].tolist() == [0, 3]
    assert table["tied"].tolist() == [True, True, False, pd.NA]
    assert table["failed"].tolist() == [False, False, False, True]
    assert len(table[table["tied"]]) == 2
    assert table.loc[0, "parameters"] == "draw=0, level=0.5"
    assert table.loc[0, "gap_low"] < 0.2 < table.loc[0, "gap_high"] < 0.26
    np.testing.assert_allclose(table["score"].sort_index(), search.cv_results_["mean_test_score"])


def test_two_candidates_get_the_interval_of_nadeau_and_bengio():
    search = searched({"draw": [0, 1]}, cv=10)
    scores = np.array([search.cv_results_[f"split{i}_test_score"] for i in range(10)])
    deviation = np.std(scores[:, 0] - scores[:, 1], ddof=1) * np.sqrt(1 / 10 + 1 / 9)
    second = compare(search, confidence=0.9).iloc[1]
    assert second["gap_high"] - second["gap"] == pytest.approx(
        stats.t.ppf(0.95, 9) * deviation, rel=1e-3
    )


@pytest.mark.parametrize(("n_candidates", "n_splits"), [(2, 2), (3, 5), (12, 5), (40, 10)])
def test_equal_candidates_are_tied_as_often_as_the_interval_says(n_candidates, n_splits):
    """The splits' errors are correlated as the correction assumes: by the test rows' share."""
    random, shape = np.random.default_rng(0), (4000, n_candidates)
    scores = random.normal(size=(*shape, n_splits)) * np.sqrt(n_splits - 1)
    scores += random.normal(size=(*shape, 1))
    order = np.argsort(-scores.mean(axis=2), axis=1)
    scores = np.take_along_axis(scores, order[..., None], axis=1)
    differences = (scores[:, :1] - scores[:, 1:]).reshape(-1, n_splits)
    widths = half_widths(differences, 1 / (n_splits - 1), n_candidates, 0.9)
    assert np.mean(differences.mean(axis=1) <= widths) == pytest.approx(0.9, abs=0.015)


@pytest.mark.parametrize(("degrees", "confidence"), [(1, 0.999), (4, 0.5), (200, 0.99)])
def test_the_critical_value_holds_at_the_extremes(degrees, confidence):
    expected = stats.t.isf((1 - confidence) / 2, degrees)
    assert critical_value(2, degrees, confidence) == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize(
    "cv",
    [
        selection.StratifiedKFold(4),
        selection.RepeatedKFold(n_splits=2, n_repeats=5),
        selection.ShuffleSplit(3),
        selection.StratifiedShuffleSplit(3, train_size=0.6),
        selection.ShuffleSplit(3, train_size=50, test_size=10),
        selection.TimeSeriesSplit(4),
        selection.PredefinedSplit([-1] * 60 + [0, 1] * 20),
        [(np.arange(80), np.arange(80, 90)), (ROWS[:, 0] < 80, ROWS[:, 0] >= 90)],
    ],
    ids=lambda cv: type(cv).__name__,
)
def test_the_correction_follows_the_sizes_of_the_splits(cv):
    splits = list(selection.check_cv(cv).split(ROWS, ROWS[:, 0] % 2))
    train, test = np.sum([[len(ROWS[rows]) for rows in split] for split in splits], axis=0)
    assert ratio_of_test_rows(cv, len(splits)) == pytest.approx(test / train)


def test_seeds_are_one_candidate():
    search = searched({"level": [0.1, 0.9], "random_state": [0, 1, 2]})
    table = compare(search)
    assert table["parameters"].tolist() == ["level=0.9", "level=0.1"]
    assert table["seeds"].tolist() == [3, 3]
    assert table["score"].iloc[0] == pytest.approx(search.cv_results_["mean_test_score"][3:].mean())
    assert compare(searched({"random_state": [0, 1]}))["tied"].tolist() == [True]


def test_a_name_holds_what_tells_a_candidate_apart():
    ours = [AttentionClassifier(attention=a, random_state=s) for a in (True, False) for s in (0, 1)]
    others = [tfidf_classifier(), tfidf_classifier(LogisticRegression())]
    cells = [{"model": model, "fixed": 1} for model in ours + others]
    names, positions = zip(*candidates(cells), strict=True)
    assert positions == ([0, 1], [2, 3], [4], [5])
    assert names[1] == "model=AttentionClassifier, attention=False"
    assert names[2] == "model=Pipeline(text, tfidf, LinearSVC)"
    cells = [{"a__size": 1, "b__size": n, "b__depth": n} for n in (1, 2)] + [{"a__size": 2}]
    assert candidates(cells)[0][0] == "a__size=1, b__size=1, depth=1"


def test_tfidf_without_probabilities_has_failed_and_is_not_beaten():
    models = [tfidf_classifier(), tfidf_classifier(LogisticRegression(C=100)), DummyClassifier()]
    pipeline = Pipeline([("model", models[0])])
    search = RandomizedSearchCV(pipeline, {"model": models}, n_iter=3, scoring="neg_log_loss")
    with pytest.warns(UserWarning, match="Scoring failed|non-finite"):
        search.fit(TEXTS, WHICH)
    table = compare(search, metric="neg_log_loss")
    assert table["tied"].tolist() == [True, False, pd.NA]
    assert "LinearSVC" in table["parameters"].iloc[-1]


def test_one_of_several_metrics_is_chosen():
    scoring = {"high": lambda model, X: model.score(X), "low": lambda model, X: -model.score(X)}
    search = searched({"level": [0, 1]}, scoring=scoring)
    assert [compare(search, metric=name).index[0] for name in scoring] == [1, 0]
    for metric in (None, "f1"):
        with pytest.raises(ValueError, match=r"high.*low"):
            compare(search, metric=metric)
    assert compare(search.set_params(refit="low")).index[0] == 0


def test_what_cannot_be_compared_is_refused():
    halving = selection.HalvingGridSearchCV(Scripted(), {"draw": [0, 1]}).fit(ROWS)
    for search, error, cause in [
        (SimpleNamespace(), TypeError, "GridSearchCV"),
        (GridSearchCV(Scripted(), {}), NotFittedError, "not fitted"),
        (halving, TypeError, "halving"),
        (searched({}, cv=selection.ShuffleSplit(1)), ValueError, "One split"),
        (
            searched({}, cv=selection.ShuffleSplit(2, test_size=5)),
            ValueError,
            "sizes of the splits",
        ),
    ]:
        with pytest.raises(error, match=cause):
            compare(search)


def test_the_plot_shows_each_candidate_and_keeps_names_as_text(search):
    ax = plot.compare(search)
    labels = ax.get_yticklabels()
    assert [label.get_text() for label in labels] == compare(search)["parameters"].tolist()
    assert not any(label.get_parse_math() for label in labels)
    assert [len(bars.lines[0].get_xdata()) for bars in ax.containers] == [2, 1]
    assert [(text.get_text(), text.get_position()[1]) for text in ax.texts] == [("failed", 3)]
    assert len(plot.compare(search, top=1).get_yticklabels()) == 2
    plt.close("all")


def closure(n):
    return FunctionTransformer(lambda X: X[:n])


@pytest.mark.parametrize(
    "values",
    [
        [make_column_transformer((TfidfVectorizer(), name)) for name in ("subject", "body")],
        [1, 1.0],
        [0.1, 0.10000001],
        [closure(1), closure(2)],
        [{"a": [closure(1)]}, {"a": [closure(2)]}],
        [FrozenEstimator(DummyClassifier().fit(ROWS, ROWS[:, 0] > n)) for n in (10, 90)],
    ],
)
def test_only_seeds_are_merged(values):
    cells = [{"a": value, "a__random_state": seed} for value in values for seed in (0, 1)]
    names, positions = zip(*candidates(cells), strict=True)
    assert positions == ([0, 1], [2, 3])
    assert names[0] != names[1]


@pytest.mark.parametrize(
    "cv",
    [selection.ShuffleSplit(20, test_size=0.5).split(ROWS), selection.TimeSeriesSplit(test_size=2)],
)
def test_splits_of_unknown_sizes_are_refused(cv):
    search = searched({"draw": [0, 1]}, cv=cv)
    with pytest.raises(ValueError, match=r"search.cv = list\("):
        compare(search)
