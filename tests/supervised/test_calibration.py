"""Probabilities, thresholds and numbers are corrected on held-out rows."""

import copy
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import f1_score, log_loss

from sklattn._supervised.tasks import calibration
from tests.helpers import planted, tiny

X, K = planted(1500, seed=1)
NEW_X, NEW_K = planted(1000, seed=2)


def with_task(model, **fields):
    other = copy.copy(model)
    other._fitted = replace(model._fitted, task=replace(model._fitted.task, **fields))
    return other


def test_temperature_undoes_overconfidence():
    random = np.random.default_rng(0)
    logits = random.normal(size=(5000, 3))
    labels = (logits + random.gumbel(size=logits.shape)).argmax(axis=1)
    assert calibration.temperature(3 * logits, labels, np.ones(5000)) == pytest.approx(3, rel=0.1)


@pytest.mark.parametrize("refit", [False, True])
def test_a_model_is_as_sure_as_it_is_right(refit):
    model = tiny("classifier", refit=refit, linear=False).fit(X, K)
    # Label smoothing alone would stop at 0.95.
    assert model.score(NEW_X, NEW_K) == 1
    assert model.predict_proba(NEW_X).max(axis=1).mean() > 0.98
    raw = with_task(model, temperature=1.0)
    losses = [log_loss(NEW_K, m.predict_proba(NEW_X)) for m in (model, raw)]
    assert losses[0] < losses[1] / 2


def test_noisy_labels_get_their_true_probability():
    flipped = np.random.default_rng(0).random(len(K)) < 0.25
    # A linear part learns some of the noise, so a mix is rightly less sure: 0.68 on most seeds.
    model = tiny("classifier", validation_fraction=0.3, linear=False).fit(X, K ^ flipped)
    right = model.predict_proba(NEW_X)[np.arange(len(NEW_K)), NEW_K]
    assert right.mean() == pytest.approx(0.75, abs=0.05)


def test_the_multi_label_threshold_serves_micro_f1():
    def labels(which, seed):  # each is true for 40% of its keyword's rows, so 0.5 finds none
        return np.c_[which, 1 - which] * (np.random.default_rng(seed).random((len(which), 2)) < 0.4)

    model, true = tiny("classifier").fit(X, labels(K, 0)), labels(NEW_K, 1)
    assert model.threshold_ == pytest.approx(0.57 / 2, abs=0.06)  # half of the best F1
    assert f1_score(true, model.predict(NEW_X), average="micro") > 0.5
    model.threshold_ = 0.9
    assert not model.predict(NEW_X).any()


def test_the_regressors_line_undoes_a_wrong_scale():
    targets = np.random.default_rng(0).normal(size=(2000, 1))
    slope, offset = calibration.line(targets / 2 + 1, targets, np.ones(2000))
    assert (slope[0], offset[0]) == pytest.approx((2, -2), rel=0.05)
