"""Rows without labels teach words and topics, and never validate."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.semi_supervised import SelfTrainingClassifier

from sklattn import TextTokenizer
from sklattn._supervised.training import semi_supervised
from sklattn._supervised.training.row_kernel import RowKernel
from sklattn._supervised.training.targets import Targets
from tests.helpers import (
    TEXTS,
    WHICH,
    assert_same_output,
    fit_tiny,
    planted,
    targets,
    tiny,
    two_tags,
)

LETTERS = list("abcdefghijklmnopqrstuvwxyz")
WORDS = np.array(["".join(w) for w in np.random.default_rng(0).choice(LETTERS, (60, 5))])


def topical(n, seed, n_words=30):
    """Return texts of the first `n_words` words of one of two topics, and the topics."""
    random, topics = np.random.default_rng(seed), np.arange(n) % 2
    return [" ".join(random.choice(WORDS[t::2][:n_words], 4)) for t in topics], topics


def unmet(n=200):
    """Texts of words that no labelled row holds."""
    random, topics = np.random.default_rng(9), np.arange(n) % 2
    return [" ".join(random.choice(WORDS[t::2][6:], 3)) for t in topics], topics


FEW, REST = topical(30, 0, n_words=6), topical(200, 1)[0]


def fit(X=FEW[0], y=FEW[1], more=REST, kind="classifier", **parameters):
    return tiny(kind, **parameters).fit(X, y, X_unlabeled=more)


@cache
def fitted():
    return fit()


@pytest.fixture
def pseudo_labels(monkeypatch):
    """The held-out rows and the data of each call for pseudo_labels."""
    calls, completed = [], semi_supervised.PseudoLabeler.completed

    def spy(self, held):
        calls.append((held, completed(self, held)))
        return calls[-1][1]

    monkeypatch.setattr(semi_supervised.PseudoLabeler, "completed", spy)
    return calls


def test_words_that_only_unlabelled_rows_hold_are_learned():
    assert tiny("classifier").fit(*FEW).score(*unmet()) < 0.75
    assert fitted().score(*unmet()) > 0.95
    assert set(WORDS) <= set(fitted().tokenizer_.vocabulary_)


def test_numbers_are_learned_too():
    X, topics = unmet()
    model = fit(y=50 + 3.0 * FEW[1], kind="regressor")
    # These rows share no word with a labelled one, so they are put in order, but near the mean.
    assert np.corrcoef(model.predict(X), topics)[0, 1] > 0.7
    assert model.score(X, 50 + 3.0 * topics) > 0.1


@pytest.mark.parametrize("linear", ["auto", False])
def test_several_labels_are_learned_too(
    linear,
):
    X, topics = unmet()
    assert fit(y=two_tags(FEW[1]), linear=linear, epochs=6).score(X, np.eye(2)[topics]) > 0.9


def test_rows_past_the_pool_get_pseudo_labels_and_those_past_the_limit_none(
    monkeypatch, pseudo_labels
):
    monkeypatch.setattr(semi_supervised, "_POOL", 80)
    monkeypatch.setattr(semi_supervised, "_LEAST_UNLABELLED", 50)
    monkeypatch.setattr(semi_supervised, "MAX_PSEUDO_LABELS", 150)
    fit()
    data = pseudo_labels[0][1]
    topics = [list(WORDS).index(text.split()[0]) % 2 for text in data.documents.joined()]
    assert data.targets.tolist() == topics[:180]


def test_order_repeats_and_empty_rows_make_no_difference():
    untidy = pd.Series([*REST[::-1], "", None, *REST[:9], *FEW[0]])
    assert_same_output(fit(more=untidy), fitted(), REST)


@pytest.mark.parametrize("more", [None, [], pd.Series([], dtype=object), ["", None], TEXTS])
def test_no_further_rows_is_the_plain_fit(more):
    assert_same_output(fit(TEXTS, targets("classifier"), more), fit_tiny("classifier"), TEXTS)


def test_only_true_labels_validate_and_they_have_no_say_in_the_pseudo_labels(
    monkeypatch, pseudo_labels
):
    seen, split = [], Targets.splits_for
    monkeypatch.setattr(Targets, "splits_for", lambda *a: seen.append(split(*a)) or seen[-1])
    completed, labelers = semi_supervised.PseudoLabeler.completed, []
    monkeypatch.setattr(
        semi_supervised.PseudoLabeler,
        "completed",
        lambda g, held: labelers.append(g) or completed(g, held),
    )
    fit()
    first, unseen = seen[0][0]
    rows, held = first.positions, unseen.positions
    assert 0 < len(held) < 10
    assert held.max() < len(FEW[0]) < rows.max()
    labelers[0].wanted[held] = labelers[0].wanted[held, ::-1]
    labelers[0].data.targets[held] ^= 1
    pseudo = labelers[0].completed(held).soft[30:]
    np.testing.assert_array_equal(pseudo, first.soft[-len(pseudo) :])


def test_pseudo_labels_that_topics_mislead_are_not_used(monkeypatch, pseudo_labels):
    # Labels that one word decides, among topic vectors that drown it.
    X, y = planted(120, 3)
    noise = np.random.default_rng(0).normal(size=(9999, 64)).astype(np.float32)
    monkeypatch.setattr(RowKernel, "_dense", lambda _, rows, n: 99 * noise[rows] @ noise[:n].T)
    model = fit(X, y, REST)
    assert not pseudo_labels
    assert model.score(TEXTS, WHICH) == 1


@pytest.mark.parametrize("more", [REST, REST[:30]], ids=["longer", "as long as X"])
def test_in_a_search_over_a_pipeline(more):
    search = GridSearchCV(make_pipeline(tiny("classifier")), {}, cv=2, error_score="raise")
    search.fit(*FEW, attentionclassifier__X_unlabeled=more)
    assert len(search.best_estimator_[-1].tokenizer_.vocabulary_) > 40


def test_earlier_steps_transform_it_with_metadata_routing():
    with config_context(enable_metadata_routing=True):
        steps = [
            ("unwrap", FunctionTransformer(lambda rows: [row["text"] for row in rows])),
            ("model", tiny("classifier").set_fit_request(X_unlabeled=True)),
        ]
        X, more = ([{"text": text} for text in texts] for texts in (FEW[0], REST))
        pipeline = Pipeline(steps, transform_input=["X_unlabeled"])
        pipeline.fit(X, FEW[1], X_unlabeled=more)
    assert_same_output(pipeline[-1], fitted(), REST)


def test_with_side_columns():
    X = pd.DataFrame({"text": FEW[0], "size": np.arange(30.0), "shop": ["a", "B", "c"] * 10})
    more = pd.DataFrame({"text": REST, "size": "7", "shop": ["b", "d"] * 100})
    model = fit(X, more=more, side_columns=["size", "shop"])
    assert model.score(more, np.arange(200) % 2) > 0.95
    with pytest.raises(ValueError, match="X_unlabeled must hold rows like those of X"):
        fit(X, more=REST, side_columns=["size", "shop"])


def test_scikit_learns_self_training_works_on_ids():
    labels = np.where(np.arange(48) < 24, WHICH, -1)
    model = SelfTrainingClassifier(tiny("classifier"), criterion="k_best", k_best=12)
    pipeline = make_pipeline(TextTokenizer(max_length=16), model).fit(TEXTS, labels)
    assert (model.transduction_ == WHICH).mean() > 0.9
    assert pipeline.score(*planted(40, 1)) > 0.9


@pytest.mark.parametrize("more", ["one text", np.ones((5, 3), int), [["a", "b"]] * 4, iter(REST)])
def test_rows_of_another_kind_are_named(more):
    with pytest.raises((ValueError, TypeError), match="X_unlabeled"):
        fit(more=more)


def test_a_fitted_model_refuses_it_and_stays_as_it_was():
    model = tiny("classifier", warm_start=True).fit(*FEW)
    before = model.predict_proba(REST)
    with pytest.raises(ValueError, match="warm_start=False"):
        model.fit(*FEW, X_unlabeled=REST)
    np.testing.assert_array_equal(model.predict_proba(REST), before)
