"""What only the network can learn, and what a fit does when nothing can be learned."""

import numpy as np
import pytest

from sklattn import AttentionClassifier
from sklattn._supervised.training.skill import beats_guessing, r_squared
from tests.helpers import FILLER, planted, tiny

SMALL = {"embed_size": 32, "hidden_size": 32, "random_state": 0}


def negated(n, seed):
    """A "not" turns an opinion that comes six words later."""
    random = np.random.default_rng(seed)
    is_negated, is_good = random.integers(2, size=(2, n))
    texts = [
        f"i do {'not ' * turns}think {' '.join(random.choice(FILLER, 4))} was "
        + ["bad", "good"][own]
        for turns, own in zip(is_negated, is_good, strict=True)
    ]
    return texts, is_negated ^ is_good


def test_a_network_that_has_not_fitted_gets_further_epochs_and_the_whole_share():
    model = AttentionClassifier(**SMALL).fit(*negated(600, 0))
    assert model.score(*negated(200, 1)) > 0.95
    assert model.linear_share_ <= 0.2


def test_it_does_so_on_texts_that_are_too_few_to_hold_any_out():
    texts, labels = zip(
        *(
            (f"i do {a}think that the plot or the cast was {b}", bool(a) ^ (b == "good"))
            for a in ("", "not ")
            for b in ("good", "bad")
        ),
        strict=True,
    )
    model = AttentionClassifier(**SMALL).fit(texts * 200, labels * 200)
    assert model.score(texts, labels) == 1
    assert model.linear_share_ < 0.9  # its prior, although it cannot fit them


def test_an_ordinary_fit_pays_for_no_further_epoch(capsys):
    model = AttentionClassifier(verbose=1, **SMALL).fit(*planted(600))
    assert f"epochs {model.n_iter_}," in capsys.readouterr().out


def test_a_text_that_fills_a_quarter_of_the_rows_is_trained_on():
    texts = ["not good", "not bad", "so good", "so bad"] * 30
    model = tiny("classifier", refit=False, validation_fraction=0.3).fit(texts, [0, 1, 2, 3] * 30)
    assert model.predict(texts[:4]).tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("kind", ["classifier", "regressor"])
def test_shuffled_answers_get_a_warning(kind):
    texts, which = planted(600)
    with pytest.warns(UserWarning, match="no better than guessing"):
        tiny(kind).fit(texts, np.random.default_rng(0).permutation(which))


@pytest.mark.parametrize("task", ["multiclass", "multilabel", "regression"])
def test_guessing_is_seldom_taken_for_skill_and_skill_never_for_guessing(task):
    random, ones, passed = np.random.default_rng(0), np.ones(100), 0
    for _ in range(200):
        labels, noise = random.integers(3, size=100), random.normal(size=(100, 3))
        exact = np.eye(3)[labels]
        wanted = labels if task == "multiclass" else exact
        passed += beats_guessing(noise, wanted, ones, task)
        assert beats_guessing(noise + 2 * exact, wanted, ones, task)
        assert r_squared(noise, wanted, ones, task) < 0.1 < r_squared(exact, wanted, ones, task)
    assert passed <= 12  # 5 are expected
