"""A selective classifier keeps its promise, or accepts nothing and says why."""

import copy
import pickle
from functools import cache

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import sklattn
from sklattn import SelectiveClassifier, plot
from sklattn._supervised import selection
from sklattn.baselines import tfidf_classifier
from tests.helpers import TEXTS, WHICH, tiny
from tests.supervised.test_routing import INTENTS, _router, messages


@pytest.mark.filterwarnings("ignore:No row will be accepted")
@parametrize_with_checks(
    [SelectiveClassifier(LogisticRegression()), SelectiveClassifier(tiny("classifier", epochs=6))]
)
def test_scikit_learn_check(estimator, check):
    check(estimator)


def threshold(chances, right):
    rows = np.arange(len(right))
    return selection.CheckedRows(chances, right, rows, rows < 0).threshold(0.95, 0.9)


@pytest.mark.parametrize(("skill", "least_accepted"), [(12, 0.6), (2, 0.1)])
def test_the_promise_is_missed_no_more_often_than_allowed(skill, least_accepted):
    # Chances follow Beta(skill, 1), so the precision above a threshold is known.
    random, thresholds = np.random.default_rng(0), []
    for _ in range(400):
        chances = random.beta(skill, 1, 2000)
        thresholds.append(threshold(chances, random.random(2000) < chances))
    t = np.minimum(thresholds, 1 - 1e-9)
    precision = skill / (skill + 1) * (1 - t ** (skill + 1)) / (1 - t**skill)
    assert 0 < np.mean(precision < 0.95) <= 0.1
    assert np.mean(1 - t**skill) > least_accepted / 2


def test_equal_rows_are_accepted_together_or_not_at_all():
    right = np.arange(400) < 300
    assert threshold(np.full(400, 0.9), right) == np.inf


@cache
def selective():
    """An eighth of its calibration rows are of an intent that the model does not have."""
    return SelectiveClassifier(FrozenEstimator(_router())).fit(*messages(800, INTENTS, seed=5))


def test_rows_of_unknown_classes_count_as_errors_and_are_turned_away():
    X, y = messages(1600, INTENTS, seed=6)
    routed = selective().route(pd.Series(X, index=np.arange(1600) + 7))
    assert routed.columns.tolist() == ["label", "probability", "accepted"]
    assert routed.index[0] == 7
    assert routed["label"].tolist() == _router().predict(X).tolist()
    # route multiplies the last layer in float64, and predict_proba in float32.
    np.testing.assert_allclose(
        routed["probability"], selective().predict_proba(X).max(axis=1), 1e-6
    )
    assert np.mean((routed["label"] == y)[routed["accepted"]]) > 0.95
    assert routed["accepted"].mean() == pytest.approx(selective().coverage_, abs=0.05)
    assert selective().coverage_ > 0.8


def test_a_later_update_does_not_reach_it():
    model, (X, y) = copy.deepcopy(_router()), messages(300, seed=5)
    own = SelectiveClassifier(FrozenEstimator(model)).fit(X, y)
    before = own.route(X)
    model.update(X, ["fee"] * 300)
    pd.testing.assert_frame_equal(own.route(X), before)


def test_it_fits_a_clone_and_calibrates_on_other_rows():
    X, y = messages(600)
    noise = np.random.default_rng(0).permutation(y)
    assert SelectiveClassifier(tfidf_classifier(), random_state=0).fit(X, y).coverage_ > 0.9
    with pytest.warns(UserWarning, match=r"only \d+\.\d% are right"):
        own = SelectiveClassifier(tfidf_classifier(), random_state=0).fit(X * 3, np.tile(noise, 3))
    assert not own.route(X)["accepted"].any()
    assert not hasattr(own, "explain")


def test_too_few_rows_accept_nothing_and_the_number_that_it_names_is_enough():
    own = SelectiveClassifier(FrozenEstimator(_router()), precision=0.98)
    with pytest.warns(UserWarning, match=r"114 accepted rows.*about 228.*precision=0\.96"):
        own.fit(*messages(70, seed=5))
    assert (own.threshold_, own.coverage_) == (np.inf, 0)
    assert own.fit(*messages(228, seed=5)).coverage_ > 0.9


def test_calibrating_on_the_training_rows_is_named():
    with pytest.warns(UserWarning, match="trained on 100% of these"):
        SelectiveClassifier(FrozenEstimator(_router())).fit(*messages(1400))


def test_it_saves_and_explains(tmp_path):
    X = messages(50, INTENTS, seed=6)[0]
    sklattn.save(selective(), tmp_path)
    for loaded in (sklattn.load(tmp_path), pickle.loads(pickle.dumps(selective()))):
        pd.testing.assert_frame_equal(loaded.route(X), selective().route(X))
        pd.testing.assert_frame_equal(loaded.explain(X, "fee"), _router().explain(X, "fee"))
        assert "orange for it" in plot.highlight(loaded, X[:1]).to_html()
    assert loaded.set_params(precision=0.8).fit(*messages(99, seed=7)).coverage_ == 1
    with pytest.raises(TypeError, match="joblib"):
        sklattn.save(SelectiveClassifier(tfidf_classifier()).fit(*messages(600)), tmp_path)


@pytest.mark.parametrize(
    ("y", "message"),
    [(np.eye(2, dtype=int)[WHICH], "one label for each row"), (["Fee "] * 48, "letter case")],
)
def test_a_fit_that_is_refused_leaves_it_as_it_was(y, message):
    own = copy.copy(selective())
    with pytest.raises(ValueError, match=message):
        own.fit(TEXTS, y)
    assert vars(own) == vars(selective())


@pytest.mark.parametrize("n_rows", [150, 600, 3000])
def test_a_model_just_under_the_precision_is_seldom_promised(n_rows):
    random, rows = np.random.default_rng(0), np.arange(n_rows)
    samples = (
        selection.CheckedRows(random.random(n_rows), random.random(n_rows) < 0.8499, rows, rows < 0)
        for _ in range(1500)
    )
    # A tenth, and two standard errors of so many samples.
    assert 0.03 < np.mean([own.threshold(0.85, 0.9) < np.inf for own in samples]) < 0.115


def test_labels_have_no_say_in_the_order_of_the_rows():
    X, y = messages(300, INTENTS, seed=5)
    other = np.where(np.arange(300) % 9, y, "unknown")
    for model in (_router(), tfidf_classifier().fit(*messages(100))):
        one, two = (
            SelectiveClassifier(FrozenEstimator(model), 0.6).fit(X, own) for own in (y, other)
        )
        assert one.temperature_ != two.temperature_
        np.testing.assert_array_equal(one._judge(X).chances, two._judge(X).chances)


def test_a_few_sure_errors_seldom_cost_all_rows():
    """One row in a hundred is wrong however sure the model is, and the last third is poor."""
    random, rows = np.random.default_rng(0), np.arange(600)
    error_rates = np.interp(rows, [0, 250, 400, 600], [0.005, 0.01, 0.04, 0.5])
    samples = (
        selection.CheckedRows(1 - rows / 6e4, random.random(600) > error_rates, rows, rows < 0)
        for _ in range(500)
    )
    assert np.mean([own.threshold(0.97, 0.9) == np.inf for own in samples]) < 0.17


def test_on_known_rows_two_early_errors_do_not_cost_all_rows():
    rows = np.arange(400)
    own = np.linspace(0.995, 0.985, 400), ~np.isin(rows, [10, 20]), rows, rows < 0
    assert selection.CheckedRows(*own, are_known=True).threshold(0.97, 0.9) == 0.985
    assert selection.CheckedRows(*own, are_known=False).threshold(0.97, 0.9) == np.inf


def test_unlabelled_rows_are_routed():
    (X, y), more = messages(280), [f"{text} zebra" for text in messages(280, seed=2)[0]]
    with sklearn.config_context(enable_metadata_routing=True):
        own = tiny("classifier").set_fit_request(X_unlabeled="unlabelled")
        pipeline = make_pipeline(SelectiveClassifier(own, 0.6)).fit(X, y, unlabelled=more)
    assert "zebra" in pipeline[-1].estimator_.tokenizer_.vocabulary_
