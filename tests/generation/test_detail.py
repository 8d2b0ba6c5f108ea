"""The generator's controls and its untitled texts."""

import copy
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sklattn
from sklattn._generation.controls import Controls
from sklattn._generation.detail import specificity
from sklattn._generation.generator import pair_up
from sklattn._generation.search.phrases import Phrases
from sklattn._text.corpus import END, Corpus
from tests.helpers import ROOT, TEXTS, fit_tiny, targets, tiny


def pairs(n, seed):
    """A title names the first one to four terms of its source, at random."""
    random = np.random.default_rng(seed)
    terms = [[f"t{t}ion" for t in random.choice(10**5, 5, replace=False)] for _ in range(n)]
    titles = [" ".join(["Device", *own[: random.integers(1, 5)], "system"]) for own in terms]
    return [" ".join(["we", "show", *own]) for own in terms], titles


NEW = pairs(20, 1)[0]


@cache
def writer():
    sizes = {"embed_size": 16, "hidden_size": 16, "max_output_length": 14, "vocab_size": 400}
    return tiny("generator", epochs=10, early_stopping=False, **sizes).fit(*pairs(500, 0))


def n_terms(titles):
    return pd.Series(titles).str.count(r"t\d+")


def test_more_detail_is_more_of_the_sources_terms():
    general, middling, specific = (writer().generate(NEW, detail=d)["title"] for d in (0, 0.4, 1))
    assert n_terms(general).mean() < 1.3 < n_terms(middling).mean() < 3.5 < n_terms(specific).mean()
    assert all(set(t.split()[1:-1]) <= set(x.split()) for t, x in zip(specific, NEW, strict=True))


def test_each_row_may_have_its_own_detail_or_none():
    found = writer().generate(NEW[:3], detail=pd.Series([1, None, 0], index=[7, 8, 9]))["title"]
    assert found[0] == writer().generate(NEW[:1], detail=1)["title"][0]
    assert found[1] == writer().predict(NEW[1:2])[0]
    assert found[2] == writer().generate(NEW[2:3], detail=0)["title"][0]


@pytest.mark.parametrize(
    ("detail", "message"),
    [(1.5, "from 0 to 1"), ("high", "not 'high'"), ([0, -1], "not -1"), ([0] * 3, "3 entries")],
)
def test_a_wrong_detail_is_refused(detail, message):
    with pytest.raises(ValueError, match=message):
        writer().generate(NEW[:2], detail=detail)


def test_models_without_detail_say_what_to_do():
    old = sklattn.load(ROOT / "tests/saved/format2/generator")
    with pytest.raises(ValueError, match="needs a new fit"):
        old.generate(TEXTS[:1], detail=1)
    with pytest.raises(ValueError, match="needs a new fit"):
        old.partial_fit(TEXTS, targets("generator")).generate(TEXTS[:1], detail=1)
    with pytest.raises(ValueError, match='attention="pointer"'):
        fit_tiny("generator", attention="additive").generate(TEXTS[:1], detail=1)


def test_detail_survives_saving_and_further_training(tmp_path):
    sklattn.save(writer(), tmp_path)
    loaded = sklattn.load(tmp_path)
    assert loaded.generate(NEW, detail=1).equals(writer().generate(NEW, detail=1))
    loaded.set_params(learning_rate=0.001).partial_fit(["we show t1ion"], ["Device t1ion system"])
    assert n_terms(loaded.generate(NEW, detail=1)["title"]).mean() > 3.5


def test_diversity_also_searches_at_other_levels(monkeypatch):
    monkeypatch.setattr(
        "sklattn._generation.search.decoding._VARIED", lambda p, n, u: p[n].argmax(1)
    )
    greedy = copy.copy(writer()).set_params(beam_size=1)
    found = greedy.generate(NEW, 2, diversity=1)
    spread = n_terms(found["title"]).groupby(found["row"]).agg(np.ptp)
    assert spread.mean() > 1.5


def test_a_title_is_written_around_an_included_phrase():
    phrases = [[" ".join(text.split()[4:6])] for text in NEW]  # the third and fourth terms
    titles = writer().generate(NEW, include=phrases)["title"]
    expected = [" ".join(["Device", *text.split()[2:6], "system"]) for text in NEW]
    assert np.mean(titles == expected) > 0.8


CODES = st.lists(st.integers(2, 7), min_size=1, max_size=6)


@given(CODES, CODES)
def test_what_is_left_reaches_zero_at_the_true_titles_end(source, title):
    words, weights = list("_?abcdef"), np.array([0, 0, 0, 1, 0.5, 0.2, 0.9, 0.4], np.float32)
    corpora = (Corpus(words, np.array(own), np.array([0, len(own)])) for own in (source, title))
    controls = Controls(weights, specificity(*corpora, weights), [[tuple(title[-2:])]])
    titles = np.tile(title, (1, 2, 1))
    features, due = controls.progress(np.array([source]), titles, np.array([[0, len(title)]]))
    assert features[0, 0, 2] == features[0, 0, 1] > 0
    assert features[0, 1, 2] == pytest.approx(0, abs=1e-6)
    assert due.tolist() == [[title[-2:][0], END]]


def test_the_search_tells_the_decoder_what_training_tells_it(monkeypatch):
    monkeypatch.setattr(Phrases, "apply", lambda *_: None)  # its costs are the search's alone
    model = copy.copy(writer()).set_params(
        length_penalty=0, consensus=False, no_repeat_ngram_size=0
    )
    title, score = model.generate(NEW[:1], detail=0).loc[0, ["title", "score"]]
    paired = pair_up(model._model, model._read(NEW[:1]).corpus, [title.lower().split()])
    asked = Controls(paired.controls.weights, model._model.task.detail_scale.levels[:1], [[]])
    log_p = np.asarray(model.model_(paired.inputs(np.arange(1), 7, asked)))
    assert log_p.sum() == pytest.approx(score, abs=1e-3)


def test_untitled_texts_teach_their_words():
    unlabelled = [f"{text} zebra" for text in TEXTS]
    model = tiny("generator", epochs=4).fit(TEXTS, targets("generator"), X_unlabeled=unlabelled)
    assert "zebra" in model.tokenizer_.vocabulary_
    assert model._model.task.detail_scale.n_titles == len(TEXTS)
    assert model.score(unlabelled, targets("generator")) > 0.9


def test_untitled_copies_and_empty_rows_change_nothing():
    model = tiny("generator").fit(TEXTS, targets("generator"), X_unlabeled=["", *TEXTS[:5]])
    assert model.history_.equals(fit_tiny("generator").history_)
    with pytest.raises(ValueError, match="warm_start=False"):
        model.set_params(warm_start=True).fit(TEXTS, targets("generator"), X_unlabeled=["new"])
