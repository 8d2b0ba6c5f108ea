"""A classifier knows what it does not know, and learns on without forgetting."""

import copy
import pickle
from functools import cache

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError

import sklattn
from tests.encoders import encoder
from tests.helpers import FILLER, ROOT, planted, tiny

INTENTS = np.array("balance card fee loan pin refund transfer wallet".split())
KNOWN = INTENTS[INTENTS != "loan"]


def messages(n, intents=KNOWN, seed=0):
    """Return texts of filler around two words of their intent, and the intents."""
    random = np.random.default_rng(seed)
    labels, texts = np.resize(intents, n), []
    for label in labels:
        own = [label, label[::-1], label[1::2] + label[::2]]
        words = [*random.choice(own, 2), *random.choice(FILLER, random.integers(2, 7))]
        texts.append(" ".join(random.permutation(words)))
    return texts, labels


@cache
def _router(n=1400, **options):
    return tiny("classifier", epochs=4, **options).fit(*messages(n))


def router(**options):
    return copy.deepcopy(_router(**options))


TEST = messages(700, seed=1)


def streamed():
    model = tiny("classifier")
    for seed in range(2, 10):
        model.partial_fit(*messages(140, seed=seed))
    return model


@pytest.mark.parametrize(
    "make", [router, streamed, lambda: router(linear=False), lambda: router(n=280)]
)
def test_a_threshold_turns_away_its_share_of_known_rows(make):
    model = make()
    known = model.score_samples(TEST[0])
    assert 0.005 < np.mean(known < 0.05) < 0.11  # 140 held-out rows set the scale, to ±0.02
    assert 0.2 < np.mean(known < 0.5) < 0.65  # a network alone gives 0.22 to 0.42, by the seed
    assert (model.score_samples(["hello", "", "что это", "my dog is sick"]) < 0.05).all()
    assert known.min() >= 0
    assert known.max() <= 1


@pytest.mark.parametrize("method", ["update", "partial_fit"])
@pytest.mark.parametrize("n_rows", [30, 1500])
@pytest.mark.parametrize("linear", [True, False])
def test_rows_of_two_intents_leave_the_others(method, n_rows, linear):
    model = router(linear=linear)
    before, vectors = model.score(*TEST), model.transform(["unheard of"])
    texts, labels = messages(n_rows, KNOWN[:2], seed=2)
    getattr(model, method)([f"unheard {text}" for text in texts], labels)
    assert model.score(*TEST) >= before - 0.02 > 0.9
    assert model.history_["phase"].iloc[-1] == "update"
    assert "unheard" in model.tokenizer_.vocabulary_
    np.testing.assert_array_equal(model.transform(["unheard of"]), vectors)


def test_a_saved_model_takes_a_new_intent(tmp_path):
    sklattn.save(router(), tmp_path)
    model, new = sklattn.load(tmp_path), messages(100, ["loan"], seed=3)
    strange = model.score_samples(new[0])
    assert np.median(strange) < 0.05
    with pytest.raises(ValueError, match="update"):
        model.partial_fit(*new)
    model.update(*messages(40, ["loan"]))
    assert model.classes_.tolist() == INTENTS.tolist()
    assert model.score(*new) > 0.9
    assert model.score(*TEST) > 0.97
    assert (model.score_samples(new[0]) > strange).all()
    assert model.update(*messages(40, ["fee"])).score(*new) > 0.9


def test_rows_of_one_noisy_class_do_not_tilt_the_model():
    def noisy(n, seed):
        texts, labels = messages(n, KNOWN[:2], seed)
        return texts, np.where(np.random.default_rng(seed).random(n) < 0.25, labels[::-1], labels)

    model, (X, y) = tiny("classifier", epochs=4).fit(*noisy(2000, 0)), noisy(100, 1)
    test = messages(400, KNOWN[:2], seed=2)
    before = model.score(*test)
    model.partial_fit(np.array(X)[y == "card"], y[y == "card"])
    assert model.score(*test) > before - 0.1 > 0.7


def test_an_update_can_overrule_what_was_learned():
    model, (texts, labels) = router(), TEST
    model.partial_fit(messages(100, ["fee"], seed=2)[0], ["refund"] * 100)
    assert model.score(texts, np.where(labels == "fee", "refund", labels)) > 0.93  # 6/7 before


def test_an_update_in_a_stream_keeps_the_keras_model_and_its_optimizer():
    model = streamed()
    network, kernel = model.model_, model.model_.head.kernel.numpy()
    model.partial_fit(messages(60, ["fee"])[0], ["pin"] * 60).partial_fit(*messages(140))
    assert model.history_["phase"].tolist()[-2:] == ["update", "train"]
    assert model.model_ is network
    assert not np.allclose(network.head.kernel.numpy(), kernel)


def test_an_update_leaves_a_copy_alone():
    model = router()
    before = model.predict_proba(TEST[0])
    copy.copy(model).update(*messages(40, ["loan"]))
    copy.copy(model).partial_fit(messages(40, ["fee"])[0], ["pin"] * 40)
    np.testing.assert_array_equal(model.predict_proba(TEST[0]), before)


@pytest.mark.parametrize("n_rows", [14, 1000])
def test_a_warm_fit_always_trains(n_rows):
    model = router().set_params(warm_start=True).fit(*messages(n_rows, seed=2))
    assert model.history_["phase"].tolist()[:2] == ["train"] * 2
    assert model.score(*TEST) > 0.9


@pytest.mark.parametrize(
    ("intents", "cause"), [(INTENTS, "new.*loan"), (KNOWN[1:], "lacks.*balance")]
)
def test_a_warm_fit_on_other_classes_is_refused(intents, cause):
    model = router().set_params(warm_start=True)
    with pytest.raises(ValueError, match=rf"{cause}.*update\(X, y\).*new fit"):
        model.fit(*messages(200, intents))
    assert model.classes_.tolist() == KNOWN.tolist()


def test_an_update_needs_a_fitted_model():
    with pytest.raises(NotFittedError):
        tiny("regressor").update(["a text"], [1.0])


@pytest.mark.parametrize(
    "options", [{}, {"n": 280}, {"n": 280, "encoder": encoder()}], ids=["many", "few", "encoder"]
)
def test_a_greeting_and_a_signature_do_not_turn_a_message_away(options):
    model = _router(**options, max_length=None)
    mails = [
        f"Dear sir, {text}. Yours truly, Ann Other of Example Limited" for text in TEST[0][:99]
    ]
    assert (
        model.score_samples(mails) >= model.score_samples([f"{t}." for t in TEST[0][:99]]) - 0.01
    ).all()
    assert model.score_samples(["Dear sir, my dog is sick. Yours truly"]) < 0.05


def test_many_updates_keep_the_memory_bounded(monkeypatch):
    monkeypatch.setattr("sklattn._supervised.prototypes._MAX_PROTOTYPES", 35)
    model = router()
    for seed in range(12):
        model.partial_fit(*messages(21, seed=seed))
    prototypes = model._fitted.store.prototypes
    assert len(prototypes.sizes) <= 70
    assert prototypes.sizes.sum() == pytest.approx(model._fitted.store.n_rows)
    assert model.score(*TEST) > 0.97


@pytest.mark.parametrize("is_one_hot", [False, True])
def test_several_labels_get_a_new_column(is_one_hot):
    def marks(labels, intents):
        return (labels[:, None] == intents).astype(int)

    (X, y), order = messages(700), np.append(KNOWN, "loan")
    y[0] = y[0] if is_one_hot else "none"
    model = tiny("classifier", epochs=4).fit(X, marks(y, KNOWN))
    X, y = messages(40, ["loan"])
    for unnamed in (marks(y, INTENTS), pd.DataFrame(marks(y, INTENTS))):
        with pytest.raises(ValueError, match=r"DataFrame with the columns \[0, 1, 2"):
            model.update(X, unnamed)
    with pytest.raises(ValueError, match="Without names"):
        model.update(X, pd.DataFrame(marks(y, INTENTS), columns=INTENTS))
    model.update(X, pd.DataFrame(marks(y, INTENTS), columns=[0, 1, 2, "loan", 3, 4, 5, 6]))
    X, y = messages(400, order, seed=4)
    assert model.score(X, marks(y, order)) > 0.9


def test_a_regressor_keeps_what_an_update_does_not_touch():
    (X, y), place = messages(700), dict(zip(INTENTS, range(8), strict=True))
    model = tiny("regressor", epochs=6).fit(X, [place[label] for label in y])
    model.partial_fit(messages(60, ["loan"])[0], [10] * 60)
    assert model.score(TEST[0], [place[label] for label in TEST[1]]) > 0.8
    assert model.predict(messages(50, ["loan"], seed=1)[0]).mean() > 8


@pytest.mark.parametrize(("label", "message"), [("Fee ", "letter case"), (3, "another type")])
def test_a_new_label_that_looks_like_a_slip_is_refused(label, message):
    with pytest.raises(ValueError, match=message):
        router().update(["a text"], [label])


def test_a_model_of_format_1_takes_a_new_label_but_has_no_memory():
    model = pickle.loads((ROOT / "tests/saved/format1/classifier.pickle").read_bytes())
    with pytest.raises(ValueError, match="Fit it again"):
        model.score_samples(["hello"])
    old = model.classes_.tolist()
    model.update(messages(20, ["loan"])[0], ["new"] * 20)
    assert sorted([*old, "new"]) == model.classes_.tolist()
    assert "new" in model.predict(messages(20, ["loan"])[0])


@pytest.mark.parametrize("linear", [True, False])
def test_a_large_new_class_does_not_swallow_the_old_ones(linear):
    model = router(n=280, linear=linear)
    others = planted(1000, seed=2)[0]
    model.update(others, ["other"] * 1000)
    assert model.score(*TEST) > 0.9
    assert np.mean(model.predict(planted(100, seed=3)[0]) == "other") > 0.9


def test_a_model_of_few_rows_keeps_its_classes_beside_a_new_one():
    teacher = tiny("classifier", epochs=20).fit(*messages(56))
    student = sklattn.distill(
        teacher, messages(56)[0], student=tiny("classifier", epochs=40, linear=False)
    )
    before = student.score(*TEST)
    assert student.update(*messages(8, ["loan"])).score(*TEST) > before - 0.1 > 0.7
