"""Tasks that have one right answer: the analyzers, the plain search and the length of a fit."""

import copy
import pickle
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sklattn
from sklattn import AttentionGenerator, plot
from sklattn._generation.analyzers import choose_analyzers
from sklattn._generation.task import PLAIN_SEARCH
from sklattn._text.characters import CharacterRules, join_characters
from sklattn._text.inputs import read_documents
from sklattn.metrics import exact_match
from tests.helpers import FILLER, TEXTS, fit_tiny, targets, tiny

DIGITS = "zero one two three four five six seven eight nine".split()
SMALL = {"embed_size": 32, "hidden_size": 32, "random_state": 0}


def numbers(n, seed, between="", size=4):
    rows = np.random.default_rng(seed).integers(10, size=(n, size))
    return [" ".join(DIGITS[d] for d in r) for r in rows], [between.join(map(str, r)) for r in rows]


def strings(n, seed):
    random = np.random.default_rng(seed)
    return ["".join(random.choice([*"aAbé -.ß"], random.integers(3, 7))) + "x" for _ in range(n)]


@cache
def wrapper():
    """It puts the first column into the brackets that the second one names."""
    X = pd.DataFrame({"text": strings(900, 0), "kind": ["round", "square"] * 450})
    y = np.where(X["kind"] == "round", "(" + X["text"] + ")", "[" + X["text"] + "]")
    return AttentionGenerator(epochs=12, **SMALL).fit(X, y)


@given(st.text(st.characters(exclude_categories=["Cs"]).filter(lambda c: not "ᄀ" <= c <= "ᇿ")))
def test_characters_lose_nothing(text):
    rules, text = CharacterRules(), text + "한국 e\u0301"
    assert join_characters(rules.split(text)) == text
    assert len(rules.spans(text, 7)) == len(rules.split(text, 7))


def test_columns_of_characters_stay_apart():
    documents = read_documents([["an", "nlee"], ["ann", "lee"], ["", ""]]).analyzed("char")
    first, second, empty = documents.words()
    assert (first != second, empty) == (True, [])
    assert len(documents.locate(0, None)) == len(first)
    assert len(documents.locate(0, 4)) == len(next(documents.words(4))) == 4


@pytest.mark.parametrize(
    ("X", "y", "expected"),
    [
        (*numbers(200, 0), ("word", "char")),
        (*numbers(200, 0, size=8), ("word", "char")),
        (*numbers(200, 0, " "), ("word", "word")),
        (*numbers(200, 0)[::-1], ("char", "word")),
        (strings(200, 0), strings(200, 1), ("char", "char")),
        (TEXTS, targets("generator"), ("word", "word")),
        (
            [f"{t} n{i}" for i, t in enumerate(TEXTS)],
            [f"{t.title()} N{i}" for i, t in enumerate(TEXTS)],
            ("char", "char"),
        ),
        (["yes", "no"] * 9, ["kʰ a", "kh a"] * 9, ("word", "char")),
    ],
)
def test_each_side_gets_the_analyzer_that_loses_nothing(X, y, expected):
    assert choose_analyzers(read_documents(X), read_documents(y)) == expected


@pytest.mark.parametrize("between", ["", " "])
def test_it_trains_until_it_has_learned_and_repeats_as_it_must(between):
    model = AttentionGenerator(**SMALL).fit(*numbers(800, 0, between))
    X, y = numbers(200, 1, between)
    assert exact_match(y, model.predict(X)) >= 0.99
    assert model.predict(["one one one one"])[0] == between.join("1111")
    assert 5 < model.n_iter_ < 55  # more than titles get, and under the cap of 60
    assert model.generate(X)["confidence"].median() > 0.95
    banned = copy.copy(model).set_params(no_repeat_ngram_size=1).predict(["one one one one"])
    assert banned[0].count("1") == 1


def test_with_validation_rows_of_her_own_the_rate_still_falls():
    X, y = numbers(100, 1)
    model = AttentionGenerator(**SMALL).fit(*numbers(800, 0), X_val=X, y_val=y)
    losses = model.history_["val_loss"]
    assert losses.notna().all()
    assert (losses < 0.003).sum() > 2
    assert model.n_iter_ < 60


def test_an_answer_that_it_cannot_write_is_wrong_in_the_loss_and_in_the_confidence():
    X, y = numbers(300, 0, size=6)
    model = AttentionGenerator(analyzer="word", epochs=3, **SMALL).fit(X, y)
    assert model.history_["val_loss"].min() > 4
    assert model.generate(X[:9])["confidence"].max() < 0.05


def test_case_spaces_and_unseen_characters_are_copied_exactly():
    model, texts = wrapper(), ["aA  b.x", "bЖé-x", "a字ßx", " é x"]
    assert model.analyzer_ == ("char", "char")
    X = pd.DataFrame({"text": texts, "kind": ["round", "round", "square", "square"]})
    expected = ["(aA  b.x)", "(bЖé-x)", "[a字ßx]", "[ é x]"]
    assert pickle.loads(pickle.dumps(model)).predict(X).tolist() == expected
    assert model.generate(X[:1], prefix="[")["title"][0].startswith("[")
    assert model.score(X, expected) == 1


@pytest.mark.parametrize("step", [1, -1])
def test_it_soon_keeps_its_place_among_equal_characters_in_either_direction(step):
    random = np.random.default_rng(0)
    X = ["".join(random.choice([*"abcd"], random.integers(5, 16))) for _ in range(700)]
    y = [text[::step].upper() for text in X]
    model = AttentionGenerator(**SMALL).fit(X[:600], y[:600])
    assert exact_match(y[600:], model.predict(X[600:])) >= 0.97
    assert model.n_iter_ < 45  # without forward attention it takes the cap of 60


def test_a_search_follows_the_attention_as_training_does_in_any_batch():
    X = pd.DataFrame({"text": ["aab aax", "b" * 40 + "x"], "kind": "round"})
    found = wrapper().generate(X, n_best=3).query("row == 0")
    expected = [wrapper().perplexity(X[:1], [title]) ** -(len(title) + 1) for title in found.title]
    np.testing.assert_allclose(found["confidence"], expected, rtol=1e-3)
    narrow, wide = (wrapper().model_(wrapper().model_inputs(X[:n], ["(aa"] * n)) for n in (1, 2))
    np.testing.assert_allclose(narrow[0], wide[0], atol=1e-4)


def test_characters_are_saved_and_explained(tmp_path):
    X = pd.DataFrame({"text": ["ab-éx"], "kind": ["round"]})
    sklattn.save(wrapper(), tmp_path)
    model = sklattn.load(tmp_path)
    read = model.explain(X).query("step == 3")
    assert "".join(read["token"]) == "ab-éxround"
    assert read.loc[read["weight"].idxmax(), "token"] == "-"
    labels = plot.alignment(model, X).get_yticklabels()
    assert "".join(label.get_text() for label in labels) == "(ab-éx)"
    with pytest.raises(ValueError, match='analyzer="word"'):
        model.generate(X, detail=1)


def test_held_out_rows_drop_every_step_where_sentences_have_one_answer():
    rows = np.random.default_rng(0).choice(FILLER, (900, 6))
    X, y = (list(map(" ".join, own)) for own in (rows, rows[:, ::-1]))
    model = AttentionGenerator(**SMALL).fit(X[:800], y[:800])
    assert model._model.task.search.items() >= PLAIN_SEARCH.items()
    assert exact_match(y[800:], model.predict(X[800:])) > 0.95


def test_the_first_of_many_answers_is_the_prediction():
    model = fit_tiny("generator", epochs=1, learning_rate=0.001)
    first = model.generate(TEXTS, n_best=10).query("rank == 1")["title"]
    assert first.tolist() == model.predict(TEXTS).tolist()


def test_starting_greedily_changes_no_answer():
    X, y = numbers(300, 0, size=2)
    model, new = AttentionGenerator(epochs=3, **SMALL).fit(X, y), [*numbers(60, 1, size=2)[0], ""]
    searched = model.generate(new)
    assert model.predict(new).tolist() == searched["title"].tolist()
    assert model.set_params(beam_size=1).predict(new).tolist() != searched["title"].tolist()


def test_free_writing_has_all_the_words_of_its_targets():
    words = np.array([f"{a}{b}{c}" for a in FILLER[:14] for b in FILLER[:14] for c in FILLER[:14]])
    y = [" ".join(row) for row in np.tile(words, 2).reshape(-1, 14)]
    model = AttentionGenerator(analyzer="word", epochs=1, **SMALL).fit(["x"] * len(y), y)
    assert model._model.spec.head.n_outputs > len(set(words)) > 2048


@pytest.mark.parametrize("analyzer", [("char",), ("char", "auto"), "letters"])
def test_a_wrong_analyzer_is_named(analyzer):
    with pytest.raises(ValueError, match="analyzer"):
        tiny("generator", analyzer=analyzer).fit(TEXTS, targets("generator"))


def test_further_training_keeps_the_analyzers():
    model = tiny("generator", warm_start=True, max_output_length=12).fit(*numbers(60, 0))
    assert model.fit(TEXTS, targets("generator")).analyzer_ == ("word", "char")
    with pytest.raises(ValueError, match="another analyzer"):
        model.set_params(analyzer="word").fit(*numbers(60, 0))
