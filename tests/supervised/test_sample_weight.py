"""A weight is the same as repeating the row."""

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline

from sklattn._data.dataset import Dataset
from sklattn._data.sample_weight import in_fixed_order
from sklattn._model.fitted import tokenize
from sklattn._text.inputs import read_documents
from tests.helpers import TEXTS, WHICH, assert_same_output, planted, targets, tiny
from tests.supervised.test_routing import messages

#: Each text has both labels, and the weights say which to believe.
BOTH_X, BOTH_Y, TRUST = TEXTS * 2, np.r_[WHICH, 1 - WHICH], np.repeat([1, 0.01], len(TEXTS))


@pytest.mark.parametrize("kind", ["classifier", "regressor"])
@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_weights_equal_repeats_in_any_order(kind, method):
    random, X, y = np.random.default_rng(0), np.array(TEXTS), targets(kind)
    weights = random.integers(0, 4, len(X))
    rows = random.permutation(np.repeat(np.arange(len(X)), weights))
    options = {"class_weight": "balanced"} if kind == "classifier" else {}
    weighted = getattr(tiny(kind, **options), method)(X, y, sample_weight=weights)
    assert_same_output(
        weighted, getattr(tiny(kind, **options), method)(X[rows], y[rows]), X, atol=1e-9
    )


@pytest.mark.parametrize("linear", [True, False])
@pytest.mark.parametrize("flipped", [False, True])
def test_fractions_decide_between_labels(linear, flipped):
    model = tiny("classifier", linear=linear, epochs=8, learning_rate=1e-9 if linear else 0.02)
    model.fit(BOTH_X, BOTH_Y, sample_weight=TRUST[::-1] if flipped else TRUST)
    assert model.score(TEXTS, WHICH ^ flipped) > 0.95


def test_a_row_of_no_weight_leaves_no_trace():
    model = tiny("regressor").fit([*TEXTS, "secret"], [*WHICH, 1e200], [*np.ones(len(TEXTS)), 0])
    assert "secret" not in model.tokenizer_.vocabulary_
    assert_same_output(model, tiny("regressor").fit(TEXTS, WHICH), TEXTS, atol=1e-9)


@pytest.mark.parametrize("seed", range(5))
def test_merging_keeps_each_rows_share_and_bounds_the_work(seed):
    random, documents = np.random.default_rng(seed), read_documents(planted(300, seed)[0])
    weights = random.lognormal(random.uniform(-9, 20), 3, 300)
    corpus = tokenize(documents, 16, with_source=False)
    data, _ = in_fixed_order(Dataset(documents, np.arange(300), weights), corpus, keeps_total=True)
    assert len(data.targets) <= 1300
    shares = np.bincount(data.targets, data.weights) / len(data.targets)
    np.testing.assert_allclose(shares, weights / weights.sum())


def test_metadata_routing_delivers_them():
    with config_context(enable_metadata_routing=True):
        model = make_pipeline(tiny("classifier", epochs=8).set_fit_request(sample_weight=True))
        folds = [
            (np.arange(96) % 48 >= 12 * k) ^ (np.arange(96) % 48 >= 12 * k + 12) for k in range(4)
        ]
        cv = [(np.flatnonzero(~fold), np.flatnonzero(fold)) for fold in folds]
        predicted = cross_val_predict(model, BOTH_X, BOTH_Y, cv=cv, params={"sample_weight": TRUST})
    assert np.mean(predicted[:48] == WHICH) > 0.9


@pytest.mark.parametrize(
    ("weights", "message"),
    [(-TRUST, "not negative"), (0 * TRUST, "zero"), (np.nan * TRUST, "NaN"), (TRUST[1:], "shape")],
)
def test_bad_weights_are_refused(weights, message):
    with pytest.raises(ValueError, match=message):
        tiny("classifier").fit(BOTH_X, BOTH_Y, sample_weight=weights)


@pytest.mark.parametrize("weight", [3, 100])
def test_heavy_rows_leave_score_samples_honest(weight):
    model = tiny("classifier").fit(*messages(300), sample_weight=np.full(300, weight))
    assert 0.01 < np.mean(model.score_samples(messages(700, seed=1)[0]) < 0.05) < 0.11


@pytest.mark.parametrize("first", ["fit", "partial_fit"])
@pytest.mark.parametrize("n_rows", [3, 40])
def test_weights_compare_the_rows_of_one_call_only(first, n_rows):
    X, y = planted(n_rows, seed=3)
    light, heavy = (
        getattr(tiny("classifier", class_weight="balanced"), first)(TEXTS, WHICH)
        .partial_fit(X, y, sample_weight=np.full(n_rows, weight))
        .partial_fit(*planted(seed=4))
        for weight in (1, 100)
    )
    assert (heavy.history_["phase"].iloc[-2] == "update") == (first == "fit" and n_rows == 3)
    np.testing.assert_allclose(heavy.predict_proba(TEXTS), light.predict_proba(TEXTS), atol=1e-6)


def test_a_row_of_no_weight_adds_no_class_and_no_type():
    X = pd.DataFrame({"text": [*TEXTS, "odd"], "amount": [*map(str, range(48)), "many"]})
    model = tiny("classifier", side_columns="amount").fit(X, [*WHICH, 7], [*np.ones(48), 0])
    assert model.classes_.tolist() == [0, 1]
    assert_same_output(model, tiny("classifier", side_columns="amount").fit(X[:48], WHICH), X[:48])
