"""A teacher with an encoder also gives its words, and answers for made-up rows."""

import pickle
import sys
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sklattn
from sklattn import distill
from sklattn._distillation import lexicon, made_up
from sklattn._distillation.teacher import Teacher
from sklattn._embeddings.encoder.loading import load_encoder
from sklattn._reports.comparison.recall import lost_classes
from sklattn._text.inputs import read_documents
from tests.encoders import FAMILIES, WORDS, encoder
from tests.helpers import TEXTS, WHICH, assert_same_output, fit_tiny, planted, targets, tiny

NEW = planted(100, 2)


@cache
def student():
    X = [*TEXTS, *(f"{text} secret{n}x" for n, text in enumerate(TEXTS[:10]))]
    return distill(fit_tiny("classifier", encoder=encoder()), X, student=tiny("classifier"))


@pytest.fixture
def asked(monkeypatch):
    """The X of each call of the teacher."""
    calls, answers = [], Teacher.answers
    monkeypatch.setattr(Teacher, "answers", lambda *a: calls.append(a[1]) or answers(*a))
    return calls


def test_the_student_learns_and_keeps_the_parameters_that_it_was_given():
    assert student().score(NEW[0], targets("classifier", NEW[1])) > 0.9
    assert student().get_params() == tiny("classifier").get_params()


def test_it_has_vectors_for_words_that_no_row_holds_and_they_are_narrow():
    model = student()._fitted
    assert model.embedder.index.rows(["", "", "query", "zebra"])[2:, 0].astype(bool).tolist() == [
        1,
        0,
    ]
    assert model.spec.embedder.vectors_shape[1] == student().embed_size


def test_narrowing_the_table_changes_no_answer():
    vectors = {word: np.random.default_rng(n).normal(size=20) for n, word in enumerate(WORDS)}
    wide = tiny("regressor", embeddings=vectors).fit(TEXTS, WHICH)
    narrow = pickle.loads(pickle.dumps(wide))
    narrow._fitted = lexicon.with_narrow_table(wide._fitted)
    assert_same_output(wide, narrow, NEW[0], atol=1e-5)


def test_it_is_served_without_tokenizers_and_stores_no_word_of_one_row(tmp_path, monkeypatch):
    model = student()
    monkeypatch.setitem(sys.modules, "tokenizers", None)
    sklattn.save(model, tmp_path / "model")
    loaded = sklattn.load(tmp_path / "model")
    assert_same_output(loaded, model, NEW[0])
    sklattn.to_onnx(loaded, tmp_path / "model.onnx", compress=True)
    assert b"secret" not in pickle.dumps(model)
    assert b"harbour" in pickle.dumps(model)
    assert loaded.update(["drum kit"] * 5, ["beat"] * 5).predict(["drum kit"]) == ["beat"]


def test_no_text_is_made_from_the_rows_of_the_agreement(asked):
    X = [f"{text} own{n}" for n, text in enumerate(TEXTS)]
    distill(fit_tiny("classifier", encoder=encoder()), X, student=tiny("classifier"))
    used = set(" ".join(asked[1]).split())
    assert len(asked[1]) > 10 * len(X)
    assert 4 <= sum(f"own{n}" not in used for n in range(len(X))) <= 6


def test_tags_from_a_table_with_a_side_column(asked):
    X = pd.DataFrame({"size": np.arange(48.0), "a": TEXTS, "b": "green"}, index=range(48, 0, -1))
    y = pd.DataFrame({"sea": WHICH, "large": X["size"].to_numpy() > 24}).astype(int)
    teacher = tiny("classifier", encoder=encoder(), epochs=8).fit(X, y)
    model = distill(teacher, X, student=tiny("classifier", epochs=4))
    assert list(asked[1]) == list(X)
    assert set(asked[1]["size"]) <= set(X["size"])
    assert model.score(X, teacher.predict(X)) > 0.85


@pytest.mark.parametrize("kind", ["regressor", "autoencoder"])
def test_numbers_and_vectors(kind):
    teacher = fit_tiny(kind, encoder=encoder(), epochs=8)
    model = distill(teacher, TEXTS, student=tiny(kind, epochs=6))
    answer = "predict" if kind == "regressor" else "transform"
    own, wanted = (getattr(m, answer)(NEW[0]) for m in (model, teacher))
    assert np.mean((own - wanted) ** 2) < 0.3 * wanted.var(axis=0).mean()


@pytest.mark.parametrize("family", FAMILIES)
def test_the_lexicon_has_whole_words_and_the_common_ones(family):
    found = lexicon.Lexicon.of(load_encoder(encoder(family))[0], ["unlisted"])
    assert "unlisted" in found.words
    assert family == "roberta" or "harbour" in found.words
    assert not any(set(word) & set("#▁Ġ<") for word in found.words)


@settings(max_examples=20)
@given(st.integers(0, 999))
def test_a_rare_class_gets_more_texts_for_each_row_in_any_order(seed):
    documents, strata = read_documents(TEXTS), (np.arange(48) < 4).astype(int)
    cells, sources = made_up.make_up(documents, strata, {}, seed)
    per_row = np.bincount(strata[sources]) / np.bincount(strata)
    assert per_row[1] > 2 * per_row[0]
    backwards = made_up.make_up(documents[::-1], strata[::-1], {}, seed)[0]
    assert set(backwards.flat) == set(cells.flat)


def test_a_lost_class_is_named_but_not_one_that_chance_explains():
    y, was_right = np.repeat(["rare", "level", "large"], [8, 8, 100]), np.ones(116, bool)
    is_right = ~np.isin(np.arange(116), [0, 1, 2, 3, 8, 9, 20, 21, 22, 23])
    assert lost_classes(y, is_right, was_right).to_dict("index") == {
        "rare": {"recall": 0.5, "other recall": 1, "rows": 8}
    }
