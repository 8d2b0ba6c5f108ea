"""Whole titles, the user's demands, alternatives and confidence."""

import copy
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sklattn._generation.search.minimum_bayes_risk import maximal_marginal_relevance, similarity
from sklattn._generation.search.sampling import even_draws, unsorted_draw
from sklattn._generation.style import learn_style, open_marks
from sklattn._text.corpus import Corpus
from sklattn._text.words import split_words
from sklattn.metrics import rouge_l
from tests.helpers import tiny

THINGS = "valve pump rotor sensor filter nozzle".split()
FORMS = [
    "{a} für {b} und {c}",
    "{a} ({n}) für {b}",
    '{a} mit "{n} {b}" und {c}',
    "{a}, {b} und {c} [{n} ({n}2)]",
]


def pairs(n, seed):
    """Titles in a made-up style, whose little words are not English."""
    random = np.random.default_rng(seed)
    for i in range(n):
        a, b, c = random.choice(THINGS, 3, replace=False)
        name = f"X{random.integers(10**4)}"
        title = FORMS[i % 4].format(a=a, b=b, c=c, n=name)
        yield f"form{i % 4} a {a} called {name} feeds {b} then {c}", title


X = [text for text, _ in pairs(8, seed=1)]


@pytest.fixture(scope="module")
def model():
    sizes = {"embed_size": 16, "hidden_size": 16, "max_output_length": 14, "vocab_size": 400}
    return tiny("generator", epochs=5, **sizes).fit(*map(list, zip(*pairs(240, 0), strict=True)))


def changed(model, **parameters):
    return copy.copy(model).set_params(**parameters)


def assert_whole(title):
    bare = title
    for _ in range(7):
        bare = re.sub(r'\([^()[\]"]+\)|\[[^()[\]"]+\]|"[^()[\]"]+"', "_", bare)
    assert not re.search(r'[()[\]"]', bare), title
    assert split_words(title)[-1] not in split_words("für und mit ,"), title


def holds(title, phrase):
    return f" {' '.join(split_words(phrase))} " in f" {' '.join(split_words(title))} "


@pytest.mark.parametrize("limit", range(1, 11))
def test_titles_are_whole_at_any_lowered_limit(model, limit):
    short = changed(model, max_output_length=limit)
    found = [short.generate(X, 4), short.generate(X, 8, temperature=2.5, random_state=0)]
    titles = [*short.predict(X), *pd.concat(found)["title"]]
    # No whole phrase need have just that length.
    assert limit - 1 <= max(len(split_words(title)) for title in titles) <= limit
    for title in titles:
        assert_whole(title)


def test_a_limit_that_is_raised_after_fit_warns(model):
    with pytest.warns(UserWarning, match="fitted with max_output_length=14"):
        changed(model, max_output_length=30).predict(X)


def test_what_a_prefix_leaves_open_is_finished(model):
    for prefix in ["Pump (", 'Pump ["big', "Pump für"]:
        for title in model.generate(X, 3, prefix=prefix)["title"]:
            assert title.startswith(prefix)
            assert_whole(title)


def test_an_empty_source_gives_an_empty_title(model):
    mixed = ["", X[0], None, " \n"]
    assert model.predict(mixed).tolist() == ["", model.predict(X[:1])[0], "", ""]
    found = model.generate([""], 3, prefix="Pump", include="valve", temperature=1.0)
    assert found[["title", "confidence"]].to_numpy().tolist() == [["", 0]]
    assert model.explain(mixed)["row"].unique().tolist() == [1]


PHRASES = ["Wi-Fi 6", "pump", "heat pump", "小提琴", "rotor für", "(beta)", "und", "X1 (a"]


@settings(max_examples=25)
@given(
    st.lists(st.sampled_from(PHRASES), max_size=2, unique=True),
    st.lists(st.sampled_from(["VALVE", "sensor und", "mit", "["]), max_size=2),
    st.sampled_from([None, "A new"]),
    st.sampled_from([{}, {"temperature": 1.5}, {"diversity": 0.7}]),
)
def test_every_title_meets_the_demands(model, include, exclude, prefix, how):
    found = model.generate(X[:2], 3, include=include, exclude=exclude, prefix=prefix, **how)
    assert set(found["row"]) == {0, 1}
    for title in found["title"]:
        assert title.startswith(prefix or "")
        assert all(holds(title, phrase) for phrase in include), title
        assert not any(holds(title, phrase) for phrase in exclude), title
        assert_whole(title)


def test_demands_for_each_row_are_spelled_as_typed(model):
    wanted = ["mRNA", None, "Wi-Fi 6"]
    titles = model.generate(X[:3], include=pd.Series(wanted, index=[5, 3, 1]))["title"]
    assert "mRNA" in titles[0]
    assert titles[1] == model.predict(X[:3])[1]
    assert "Wi-Fi 6" in titles[2]
    assert titles.equals(model.generate(X[:3], include=[["mRNA"], [], [" Wi-Fi  6"]])["title"])


@pytest.mark.parametrize(
    ("demands", "message"),
    [
        ({"include": "heat pump", "exclude": "PUMP"}, "'heat pump'.*'PUMP' is excluded"),
        ({"prefix": "A pump", "exclude": "pump"}, "prefix holds 'pump'"),
        ({"include": ["a b c d e f g h", "i j k l m n o"]}, "a b c.*15 words.*is 14"),
        ({"include": "(a", "exclude": ")"}, r"No title.*include=\['\(a'\].*row 0"),
        ({"include": [["pump"]]}, "1 entries.*8 rows"),
        ({"diversity": 1.5}, "diversity"),
    ],
)
def test_demands_that_cannot_be_met_are_named(model, demands, message):
    with pytest.raises(ValueError, match=message):
        model.generate(X, **demands)


def test_diversity_keeps_the_best_title_and_spreads_the_rest(model):
    def overlap(found):
        rows = [list(map(split_words, own)) for _, own in found.groupby("row")["title"]]
        return np.mean([similarity(own, own).mean() for own in rows])

    # This model is so sure that its samples are all alike, so the beams must supply the choice.
    model = changed(model, beam_size=16)
    near, far = (model.generate(X, 4, diversity=diversity) for diversity in (0, 1))
    assert far[far["rank"] == 1]["title"].tolist() == model.predict(X).tolist()
    assert len(far) == len(near) == 4 * len(X)
    assert overlap(far) < overlap(near) - 0.03


def test_confidence_is_lower_for_a_strange_source_and_ignores_the_other_rows(model):
    texts = [*X, "nothing like the rest at all"]
    confidence = model.generate(texts)["confidence"].to_numpy()
    assert 0 < confidence[-1] < confidence[:-1].mean() < 1
    assert model.generate(texts[::-1])["confidence"][::-1].to_numpy() == pytest.approx(confidence)


def test_consensus_can_change_after_fit_and_prefers_what_samples_agree_on(model):
    # The form and the first thing are left open, as consensus only matters to an unsure model.
    texts = [" ".join(text.split()[3:]) for text, _ in pairs(60, 2)]
    agreed, likeliest = model.generate(texts), changed(model, consensus=False).generate(texts)
    assert agreed["confidence"].mean() > likeliest["confidence"].mean()
    assert (agreed["score"] <= likeliest["score"]).all()
    assert agreed["title"].tolist() == model.predict(texts).tolist()


def test_style_is_learned_and_later_titles_can_overrule_it():
    def style(titles, earlier=None):
        sources = Corpus.build([["some", "text"]] * len(titles))
        coded = Corpus.build(map(split_words, titles), known=sources.words)
        return learn_style(sources, coded, coded.document_frequency() > 1, earlier)

    first = style(["Log in here.", "Bora Bora in May."] * 12)
    assert {"in", "log"} <= set(first["dangling"])
    assert first["closing"] == ["."]
    later = style(["Sign in"] * 3, first)["dangling"]
    assert "log" in later
    assert "in" not in later


@pytest.mark.parametrize(
    ("text", "due"),
    [("a (b [c", ")]"), ("users' data", ""), ("the 'big", "'"), ("《论语", "》"), ('a "b" c', "")],
)
def test_open_marks(text, due):
    assert "".join(open_marks(split_words(text))) == due


WORDS = st.lists(st.lists(st.sampled_from("abc,"), max_size=9), min_size=1, max_size=4)


@given(WORDS, WORDS)
def test_likeness_is_rouge_l(titles, others):
    expected = [[rouge_l([" ".join(a)], [" ".join(b)]) for b in others] for a in titles]
    np.testing.assert_allclose(similarity(titles, others), expected)


@given(st.integers(0, 10**6), st.integers(2, 200))
def test_unsorted_draws_follow_the_probabilities(seed, size):
    p = np.random.default_rng(seed).random((2, size), np.float32) ** 8
    p[:, ::3] = 0
    tokens = unsorted_draw(p, np.ones(1000, int), even_draws(1000, 1)[:, 0])
    np.testing.assert_allclose(np.bincount(tokens, None, size) / 1000, p[1] / p[1].sum(), atol=2e-3)
    assert p[1, tokens].all()


@pytest.fixture(scope="module")
def copier():
    """Copies the name that follows "by"."""
    names = [f"n{row}x" for row in range(120)]
    X = [f"a {THINGS[row % 6]} by {name} here" for row, name in enumerate(names)]
    y = [f"{THINGS[row % 6]} system {name}" for row, name in enumerate(names)]
    return tiny("generator", epochs=12, vocab_size=400).fit(X, y)


@pytest.mark.parametrize("name", ["Norvik's", "Norvik\u2019s", "d'Norvik", "NORVIK'in", "Norvik은"])
def test_an_excluded_word_is_kept_out_in_its_other_forms(copier, name):
    source = [f"a pump by {name} here"]
    assert name in copier.predict(source)[0]
    for phrase in ("Norvik", "system Norvik"):
        for options in ({}, {"temperature": 1.0, "random_state": 0}):
            titles = copier.generate(source, 8, exclude=phrase, **options)["title"].str.lower()
            assert not titles.str.contains(phrase.lower().replace(" ", " (?:d')?")).any()
    with pytest.raises(ValueError, match="'Norvik' is excluded"):
        copier.generate(source, include=name, exclude="Norvik")


@pytest.mark.parametrize("phrase", [".NET", "-O2", "/usr"])
@pytest.mark.parametrize("in_source", [False, True])
def test_a_phrase_that_starts_with_a_mark_stays_a_word_of_its_own(copier, phrase, in_source):
    source = [f"a pump by {phrase if in_source else 'n7x'} here"]
    titles = copier.generate(source, 8, include=phrase)["title"]
    assert not titles.str.contains(rf"\w{re.escape(phrase)}").any()
    assert titles.str.contains(rf"\w {re.escape(phrase)}").any()


@given(st.lists(st.lists(st.sampled_from("abcde"), max_size=5), min_size=1), st.floats(0.01, 1))
def test_each_further_title_is_the_best_that_is_unlike_the_chosen(titles, diversity):
    merits, alike = np.random.default_rng(0).random(len(titles)), similarity(titles, titles)
    expected = [0]
    while len(expected) < len(titles):
        gains = (1 - diversity / 2) * merits - diversity / 2 * alike[expected].max(axis=0)
        gains[expected] = -np.inf
        expected.append(gains.argmax())
    assert maximal_marginal_relevance(titles, merits, diversity, len(titles)) == expected
