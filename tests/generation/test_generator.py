import copy

import numpy as np
import pytest

from sklattn import AttentionGenerator
from sklattn._distillation import made_up
from sklattn._generation.generator import pair_up
from sklattn._generation.search.phrases import Phrases
from sklattn._generation.spelling import Speller, learn_spellings
from sklattn._text.inputs import read_documents
from sklattn._text.words import split_words
from tests.helpers import FILLER, TEXTS, fit_tiny, targets, tiny

ATTENTIONS = [False, "featurewise", "additive", "pointer"]
ORIGINAL = {"rnn_type": "lstm", "bidirectional": False, "vocab_size": 2500, "embed_size": 100}
ORIGINAL |= {"hidden_size": 128, "max_length": 300, "max_output_length": 22}


@pytest.mark.parametrize(("attention", "count"), [(False, 1_126_996), ("featurewise", 1_217_502)])
def test_original_sizes_regularised(attention, count):
    regularised = {"dropout": 0.2, "recurrent_dropout": 0.2, "l2": 0.01}
    model = AttentionGenerator(attention=attention, epochs=1, **ORIGINAL, **regularised)
    assert model.fit(TEXTS, targets("generator")).model_.count_params() == count
    assert len(model.model_.losses) == (3 if attention else 1)


@pytest.mark.parametrize("attention", ATTENTIONS)
def test_no_step_sees_a_later_word(attention):
    model = fit_tiny("generator", attention=attention)
    text = model._read(["the green river violin"] * 2)
    titles = read_documents(["on the green river", "on the violin stone"])
    pairs = pair_up(model._fitted, text.corpus, titles.words())
    first, second = np.asarray(model.model_(pairs.inputs(np.arange(2), 4)))
    np.testing.assert_allclose(first[:2], second[:2], atol=1e-6)
    assert not np.allclose(first[2:], second[2:])


@pytest.mark.parametrize("attention", ATTENTIONS)
@pytest.mark.parametrize("rnn_type", ["lstm", "gru"])
def test_cached_steps_agree_with_the_training_pass(attention, rnn_type, monkeypatch):
    monkeypatch.setattr(Phrases, "apply", lambda *_: None)  # its penalties are the search's alone
    model = copy.deepcopy(fit_tiny("generator", attention=attention, rnn_type=rnn_type))
    model.set_params(length_penalty=1.0, min_output_length=3, consensus=False)
    source = ["green unheard river unheard violin"]
    found = model.generate(source, n_best=3)
    assert found["score"].is_monotonic_decreasing
    assert found["title"].nunique() == 3
    for title, score in zip(found["title"], found["score"], strict=True):
        assert model.perplexity(source, [title]) == pytest.approx(np.exp(-score), rel=1e-3)
        assert len(title.split()) >= 3
        assert "<" not in title


@pytest.fixture(scope="module")
def copier():
    random = np.random.default_rng(0)
    names = [" ".join(f"n{i}x{j}" for j in range(1 + i % 3)) for i in range(600)]
    texts = [
        f"{' '.join(random.choice(FILLER, 3))} called {n} here {random.choice(FILLER)}"
        for n in names
    ]
    model = tiny("generator", embed_size=16, hidden_size=16, epochs=8, vocab_size=24)
    return model.fit(texts, [f"ABOUT {name.upper()}" for name in names])


def test_pointer_copies_unknown_words_in_their_own_spelling(copier):
    names = ["SGW", "IEEE 802.11", "geo-redundant", "小提琴"]
    titles = copier.predict([f"the slow river called {name} here stone" for name in names])
    assert titles.tolist() == [f"About {name}" for name in names]


def test_explain_says_what_was_copied(copier):
    read = copier.explain(["the slow river called SGW here stone"], ["About SGW"])
    copied = read.groupby("output_token")["copied"].first()
    assert copied["About"] == 0
    assert copied["SGW"] == pytest.approx(1)
    assert read.loc[read[read["step"] == 1]["weight"].idxmax(), "token"] == "SGW"


def test_prefix_is_kept_as_typed_even_if_unknown(copier):
    X = ["a table called SGW here", "a cloud called MME here"]
    titles = copier.generate(X, prefix=["Zebra's ABOUT", None])["title"]
    assert titles[0].startswith("Zebra's ABOUT")
    assert titles[1] == copier.predict(X)[1]


def test_sampling_is_seeded():
    model = fit_tiny("generator")
    a, b, c = (model.generate(TEXTS[:5], 4, temperature=2.0, random_state=s) for s in (0, 0, 1))
    assert a.equals(b)
    assert not a.equals(c)
    greedy = copy.deepcopy(model).set_params(beam_size=1).predict(TEXTS)
    assert model.generate(TEXTS, top_p=1e-6)["title"].tolist() == greedy.tolist()
    with pytest.raises(ValueError, match="top_p"):
        model.generate(TEXTS, top_p=2)


def test_reversal_shows_the_anti_diagonal():
    ids = np.random.default_rng(0).permuted(np.tile(np.arange(1, 40), (600, 1)), axis=1)[:, :6]
    model = tiny("generator", embed_size=16, hidden_size=24, epochs=6).fit(ids[50:], ids[50:, ::-1])
    assert (model.predict(ids[:50]) == ids[:50, ::-1]).mean() > 0.95
    weights = model.explain(ids[:50]).groupby(["step", "start"])["weight"].mean().unstack()
    assert np.diag(weights.to_numpy()[:, ::-1]).min() > 0.8


@pytest.mark.parametrize(
    ("source", "title"),
    [
        ("Storage that is geo-redundant (see I/O, 802.11).", "storage (geo-redundant), I/O"),
        ("Returns\n    Storage for logs", "logs storage"),
        ("佳能EF镜头：促销", "镜头：佳能EF"),
        ("Die Straße, and/or OS - X", "Straße and/or OS - X"),
    ],
)
def test_spelling_and_spaces(source, title):
    words = split_words(title)
    speller = Speller(read_documents([source]), 0, 50, words, {}, {"storage"})
    assert speller.write(words, capitalise=False) == title


def test_verbose_two_prints_titles(capsys):
    tiny("generator", verbose=2).fit(TEXTS, targets("generator"))
    printed = capsys.readouterr().out
    assert printed.count("true:  On ") == printed.count("model: ") >= 4


def test_each_stretch_is_spelled_as_at_the_place_that_it_is_copied_from():
    source = read_documents(["so the Web-Site and the web site of US and us"])
    for place, title in [(2, "Web"), (7, "web"), (10, "US"), (12, "us")]:
        words = split_words(title)
        speller = Speller(source, 0, 50, words, {}, set())
        assert speller.write(words, False, attention=lambda p=place: np.eye(13)[[p]]) == title


@pytest.mark.parametrize(
    ("source", "title", "written"),
    [
        ("a µm-scale sensor", "µm-scale sensor", "µm-scale sensor"),
        ("an α-helix", "α-helix", "α-helix"),
        ("une étude", "étude", "Étude"),
        ("a filter for U.S., with a mesh", "filter for u.s", "Filter for U.S."),
    ],
)
def test_a_symbol_keeps_its_case_and_an_abbreviation_its_full_stop(source, title, written):
    words = split_words(title)
    assert Speller(read_documents([source]), 0, 50, words, {}, ()).write(words, True) == written


@pytest.mark.parametrize("text", ["½ inch", "a 1½ inch pipe", "⑴ wait…", "¾cup", "ﷺ is one sign"])
def test_a_character_that_becomes_several_words_is_copied_once(text):
    words = split_words(text)
    speller = Speller(read_documents([text]), 0, 99, words, {}, ())
    assert speller.write(words, capitalise=False) == text
    assert speller.write(words, capitalise=False, typed=[(0, text)]) == text
    assert "".join(own.gap + own.spelling for own in made_up._words(text)).strip() == text
    documents = read_documents([text] * 3)
    assert not learn_spellings(documents, documents, 99, words, copies=True)
