import copy

import numpy as np
import onnxruntime
import pytest
from scipy import special

import sklattn
from tests.helpers import TEXTS, WHICH, fit_tiny, planted, targets, tiny, two_tags

X, HAS_HARBOUR = planted(400)
NEW_X, NEW_HAS_HARBOUR = planted(100, seed=1)
#: Some of the rows with one keyword, and none of the others.
RARE = np.random.default_rng(0).random(len(X)) < np.where(HAS_HARBOUR, 0.35, 0)
TAGS = two_tags()


def logits(model):
    return special.logit(model.predict_proba(NEW_X))


@pytest.fixture(scope="module")
def weighted():
    return tiny("classifier", class_weight={"sea": 20}).fit(TEXTS, targets("classifier"))


@pytest.mark.parametrize("linear", ["auto", False])
def test_balanced_moves_the_decision_and_keeps_the_ranking(linear):
    plain, balanced = (
        tiny("classifier", class_weight=weight, linear=linear).fit(X, RARE)
        for weight in (None, "balanced")
    )
    assert plain.predict(NEW_X).mean() < 0.2  # half of the rows have the keyword
    assert np.mean(balanced.predict(NEW_X) == NEW_HAS_HARBOUR) > 0.8
    moved = (logits(balanced) - logits(plain))[:, 1]
    np.testing.assert_allclose(moved, np.log(np.sum(~RARE) / np.sum(RARE)), atol=1e-6)


def test_a_weight_multiplies_the_odds_of_its_tag_alone():
    plain, heavy = (tiny("classifier", class_weight=w).fit(TEXTS, TAGS) for w in (None, {"sea": 3}))
    np.testing.assert_allclose(logits(heavy) - logits(plain), [[0, np.log(3)]] * 100, atol=1e-6)


def test_a_class_of_no_weight_is_never_predicted():
    model = tiny("classifier", class_weight={0: 0}).fit(TEXTS, WHICH)
    assert model.predict(NEW_X).all()


def test_balanced_goes_by_all_chunks_so_far():
    plain, balanced = (
        tiny("classifier", class_weight=weight)
        .partial_fit(TEXTS[:40], [0] * 40, classes=[0, 1])
        .partial_fit(TEXTS[:10], [0, 1] * 5)
        for weight in (None, "balanced")
    )
    np.testing.assert_allclose((logits(balanced) - logits(plain))[:, 1], np.log(45 / 5), atol=1e-6)


def test_explanations_saved_models_and_onnx_have_the_weights(weighted, tmp_path):
    probabilities = weighted.predict_proba(TEXTS)
    sums = weighted.explain(TEXTS, target="sea").groupby("row")["contribution"].sum()
    np.testing.assert_allclose(
        special.expit(2 * (sums + weighted.intercept_[1])), probabilities[:, 1], atol=1e-4
    )
    sklattn.save(weighted, tmp_path / "model")
    np.testing.assert_array_equal(
        sklattn.load(tmp_path / "model").predict_proba(TEXTS), probabilities
    )
    sklattn.to_onnx(weighted, tmp_path / "model.onnx")
    session, rows = onnxruntime.InferenceSession(tmp_path / "model.onnx"), np.array(TEXTS, "S")
    (exported,) = session.run(["probabilities"], {"text": rows[:, None].view(np.uint8)})
    np.testing.assert_allclose(exported, probabilities, atol=1e-4)
    plain = fit_tiny("classifier")
    np.testing.assert_array_equal(weighted.score_samples(TEXTS), plain.score_samples(TEXTS))


def test_a_correction_overcomes_the_weights_and_a_new_class_keeps_them(weighted):
    corrections = ["cloud window stone", "seven paper drum", "drum and flute"]
    model = copy.deepcopy(weighted).set_params(class_weight="balanced")
    model.update(corrections, ["music", "band", "band"])
    assert model.predict(corrections).tolist() == ["music", "band", "band"]
    assert model._model.task.shift.tolist() == [0, *weighted._model.task.shift]


@pytest.mark.parametrize("weights", [{"typo": 2}, {0: -1}, {0: 0, 1: 0}, {1: np.nan}])
def test_bad_weights_are_refused(weights):
    with pytest.raises(ValueError, match="class_weight"):
        tiny("classifier", class_weight=weights).fit(TEXTS, WHICH)
