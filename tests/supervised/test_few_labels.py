"""Names as rows, the probe, cross-validated shares, and what to label next."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import sklattn
from sklattn._data.split import fold_numbers, holdable
from sklattn._keras.models import _contrastive
from sklattn._supervised.tasks import calibration
from sklattn._supervised.training import fit, parts
from sklattn._supervised.training.probe import Probe
from sklattn.baselines import lsa, tfidf_classifier
from sklattn.inspection import suggest
from tests.encoders import encoder
from tests.helpers import TEXTS, WHICH, fit_tiny, planted, tiny, two_tags
from tests.supervised.test_unlabelled import WORDS, topical

NAMES = WORDS[:2].tolist()


@cache
def unlabelled(shares=(0.5, 0.5)):
    random = np.random.default_rng(0)
    topics = random.choice(2, 300, p=shares)
    return [" ".join(random.choice(WORDS[t::2][:14], 5)) for t in topics], topics


# The test encoder has random weights, so its kernel is mostly noise: even with 240 labels, a probe
# on it gets only 0.93.
@pytest.mark.parametrize(
    ("options", "shares", "least"),
    [
        *(({}, (share, 1 - share), 0.95) for share in (0.5, 0.7, 0.85, 0.15)),
        ({"encoder": encoder()}, (0.5, 0.5), 0.7),
    ],
)
def test_names_and_a_pile_are_enough(options, shares, least):
    X, topics = unlabelled(shares)
    model = tiny("classifier", **options).fit(NAMES, [0, 1], X_unlabeled=X)
    without_names = [not set(NAMES) & set(text.split()) for text in X]
    assert model.score(np.array(X)[without_names], topics[without_names]) > least


def test_even_labels_do_not_force_their_shares_on_unlabelled_texts():
    X, topics = unlabelled((0.85, 0.15))
    model = tiny("classifier").fit(*topical(20, 0, n_words=6), X_unlabeled=X)
    assert model.predict(X).mean() == pytest.approx(topics.mean(), abs=0.03)


def test_a_name_that_most_rows_hold_is_found():
    X, topics = unlabelled((0.85, 0.15))
    X = [f"{text} {NAMES[topic]}" for text, topic in zip(X, topics, strict=True)]
    assert tiny("classifier").fit(NAMES, [0, 1], X_unlabeled=X).score(X, topics) > 0.95


@pytest.mark.parametrize("names", [["sport", NAMES[1]], [WORDS[58], WORDS[59]]])
def test_names_that_unlabelled_texts_does_not_use_need_an_encoder(names):
    X = [*unlabelled()[0], f"{WORDS[58]} {WORDS[59]}"]
    with pytest.raises(ValueError, match=r"one row for each class.*Set encoder="):
        tiny("classifier").fit(names, [0, 1], X_unlabeled=X)


@pytest.mark.parametrize("kind", ["classifier", "regressor"])
def test_the_output_layer_takes_the_probe_exactly(kind):
    model = fit_tiny(kind, encoder=encoder())._fitted
    text, n = fit_tiny(kind, encoder=encoder())._read(TEXTS), model.spec.head.n_outputs
    probe = Probe(None, np.random.default_rng(0).normal(size=(16, n)), np.arange(n) + 1.0)
    own = text.sentence_embeddings() @ probe.weights + probe.bias
    mixed = probe.added_to(model, 0.25).network_outputs(text)
    np.testing.assert_allclose(mixed, 0.75 * model.network_outputs(text) + 0.25 * own, atol=1e-3)


def test_every_label_has_a_say_in_the_shares_and_the_calibration(monkeypatch):
    sizes, temperature = [], calibration.temperature
    monkeypatch.setattr(
        calibration, "temperature", lambda *a, **k: sizes.append(len(a[0])) or temperature(*a, **k)
    )
    for options in ({}, {"encoder": encoder()}):
        sizes.clear()
        tiny("classifier", **options).fit(TEXTS, WHICH)
        assert sizes[-1] == 48


def test_the_part_that_does_best_gets_the_trust(monkeypatch):
    def noise(self, rows):
        return np.random.default_rng(0).normal(0, 9, (len(rows), 2))

    shares, mixed = [], fit.mixed
    monkeypatch.setattr(fit, "mixed", lambda *a: shares.append(a[2]) or mixed(*a))
    monkeypatch.setattr(parts.NetworkPart, "scores", noise)
    monkeypatch.setattr(parts.LinearPart, "scores", noise)
    monkeypatch.setattr(Probe, "scores", lambda _, rows: 3 * np.eye(2)[rows.targets])
    model = tiny("classifier", encoder=encoder()).fit(*planted(200))
    assert (model.linear_share_, shares[0]["probe"]) == (0, 0.9)


@settings(max_examples=50)
@given(st.lists(st.tuples(st.integers(0, 25), st.integers(0, 4)), min_size=1, max_size=40))
def test_folds_keep_equal_rows_together_and_leave_every_class_a_row(rows):
    groups, strata = np.array(rows).T
    numbers = fold_numbers(groups, strata, 3, np.random.default_rng(0))
    folds = [holdable(numbers == number, groups, strata) for number in range(3)]
    assert len(set().union(*map(set, folds))) == sum(map(len, folds))
    for fold in folds:
        assert not set(groups[fold]) & set(np.delete(groups, fold))
        assert set(np.delete(strata, fold)) == set(strata)


def test_the_contrastive_loss_is_lowest_when_classes_lie_apart():
    apart, classes = np.eye(2, dtype="float32")[[0, 0, 1, 1]], np.array([0, 0, 1, 1])
    together, mixed = (np.asarray(_contrastive(v, classes)) for v in (apart, apart[[0, 2, 1, 3]]))
    assert (together < 0.1).all()
    assert (mixed > 3).all()
    assert not np.asarray(_contrastive(apart[:1], classes[:1])).any()


UNSURE = [f"{a} {b} green" for a in ("stone", "river", "cloud") for b in ("paper", "table", "slow")]


@pytest.mark.parametrize(
    "make",
    [
        lambda: fit_tiny("classifier"),
        lambda: make_pipeline(fit_tiny("classifier", encoder=encoder())),
        lambda: tfidf_classifier().fit(TEXTS, WHICH),
        lambda: tfidf_classifier(LogisticRegression()).fit(TEXTS, WHICH),
        lambda: tiny("classifier").fit(TEXTS, two_tags()),
    ],
    ids=["ours", "encoder", "scores", "probabilities", "tags"],
)
def test_suggestions_are_unsure_rows_and_no_copies(make):
    sure = ["violin " * n for n in range(1, 5)] + ["harbour " * n for n in range(1, 6)]
    X = pd.Series([*sure, "", None, *UNSURE, *map(str.upper, UNSURE)], index=range(100, 129))
    rows = suggest(make(), X, 3)
    assert len(set(X.iloc[rows]) & set(UNSURE)) == 3


def test_suggestions_are_unlike_each_other():
    kinds = ["stone river cloud", "paper table window", "seven slow green"]
    X = [f"{kind} {kind} {n}" for kind in kinds for n in range(30)]
    X += [f"{text} violin violin violin" for text in X]
    assert set(suggest(tfidf_classifier().fit(TEXTS, WHICH), X, 9) // 30) == {0, 1, 2}


@pytest.mark.parametrize("kind", ["classifier", "regressor"])
def test_labelled_rows_are_not_suggested_again_even_by_a_loaded_model(kind, tmp_path):
    sklattn.save(fit_tiny(kind), tmp_path)
    model = sklattn.load(tmp_path)
    assert sorted(suggest(model, TEXTS + UNSURE, 50)) == list(range(48, 57))
    model.update(UNSURE, model.predict(UNSURE))
    assert suggest(model, TEXTS + UNSURE, 5).tolist() == []


def test_a_student_does_not_ask_for_its_teachers_labels():
    new = planted(10, seed=3)[0]
    student = sklattn.distill(fit_tiny("classifier"), TEXTS + new, student=tiny("classifier"))
    assert sorted(suggest(student, TEXTS + new, n=30)) == list(range(len(TEXTS), len(TEXTS) + 10))


def test_suggest_names_what_is_wrong():
    with pytest.raises(ValueError, match="n == 0"):
        suggest(fit_tiny("classifier"), TEXTS, 0)
    with pytest.raises(TypeError, match="classifier or our regressor"):
        suggest(lsa(2).fit(TEXTS)[:-1], TEXTS)
