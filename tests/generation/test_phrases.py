"""Titles keep to whole phrases of the source, and join others only as far as that is earned."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sklattn._generation.layout import BREAK, NOTHING, SPACE, gaps
from sklattn._generation.search.boundaries import boundaries
from sklattn._generation.search.grammar import Grammar
from sklattn._generation.search.phrases import Phrases
from sklattn._generation.style import JOIN_COSTS, learn_style
from sklattn._text.corpus import Corpus
from sklattn._text.inputs import read_documents
from sklattn._text.words import split_words
from tests.helpers import tiny

NOUNS = "apa ari abo ego eli emu bor bil bam kor kil kam".split()


def learned():
    """Made-up words: "u" is an article, "da" a preposition, and "-nik" ends adjectives."""
    random = np.random.default_rng(0)

    def phrase():
        adjective = random.choice(["tolanik", "muranik", "selanik"], random.integers(2))
        return ["u", *map(str, adjective), str(random.choice(NOUNS))]

    rows = [[*phrase(), "da", *phrase(), "da", *phrase()] for _ in range(300)]
    sources = Corpus.build([*row, ",", *phrase(), "."] for row in rows)
    titles = Corpus.build(rows, known=sources.words)
    style = learn_style(sources, titles, np.ones(len(titles.words), bool), None)
    return Grammar(style, [*titles.words, "novanik", "-", "(", ")"])


GRAMMAR = learned()


def gaps_in(row):
    documents = read_documents(pd.DataFrame([row]) if isinstance(row, tuple) else [row])
    return gaps(documents, np.arange(1), 50, len(next(documents.words())) + 1)


def after(source, title, cost, p=0.5, left=10):
    """Return what becomes of each word's probability `p` after `title`."""
    words, codes = GRAMMAR.words, np.arange(len(GRAMMAR.words))[None]
    tokens, title = (
        np.array([list(map(words.index, own))], int)
        for own in ([*split_words(source), "<pad>"], split_words(title))
    )
    found = np.full((1, 1, len(words)), p, np.float32)
    phrases = Phrases(GRAMMAR, codes, tokens, gaps_in(source), cost)
    phrases.apply(found, np.arange(1), title[None], left)
    return dict(zip(words, found[0, 0], strict=True))


@pytest.mark.parametrize(
    ("source", "title", "following", "is_whole"),
    [
        ("u bor kil da emu", "", "bor", True),
        ("u bor kil da emu", "", "kil", False),
        ("u bor-kil", "", "kil", False),
        ("u bor kil da emu", "bor", "<pad>", False),
        ("u bor kil da emu", "bor kil", "<pad>", True),
        ("u bor-kil", "bor", "<pad>", False),
        ("u bor - kil", "bor", "<pad>", True),
        ("u bor.kil da emu", "bor", "<pad>", False),
        ("u bor.kil da emu", "", "kil", False),
        ("u bor.kil da emu", "bor.", "kil", True),
        ("u bor. Kil da emu", "bor.", "kil", False),
        ("u bor\n\nkil da emu", "bor", "<pad>", True),
        ("u bor\n\nkil da emu", "bor", "kil", False),
        ("u bor\nkil da emu", "bor", "<pad>", False),
        ("u bor (emu) da kil", "bor", "<pad>", True),
        ("u bor (emu) kil", "bor", "<pad>", False),
        ("u novanik da emu", "novanik", "<pad>", False),
        ("u novanik .", "novanik", "<pad>", True),
        ("u bor kil da emu", "bor", "emu", False),
        ("u bor bor da emu", "bor", "bor", True),
        ("u bor kil , u emu da bor .", "bor", "<pad>", True),
        ("u bor kil , u emu da bor .", "emu da bor kil", "<pad>", True),
        ("u ari bor kil , u emu da bor .", "ari bor", "<pad>", False),
    ],
)
def test_the_ends_of_phrases_are_learned_without_a_list(source, title, following, is_whole):
    assert (after(source, title, cost=0)[following] > 0.1) == is_whole


def test_the_ends_of_a_sentence_are_preferred_to_those_of_a_phrase():
    source = "u bor da emu, u kil."
    assert after(source, "", 0)["bor"] > after(source, "", 0)["emu"] > 0.1
    assert after(source, "kil", 0)["<pad>"] > after(source, "bor", 0)["<pad>"] > 0.1


def test_a_phrase_is_not_entered_if_there_is_no_room_for_its_end():
    found = [after("u bor da ari emu kil", "bor da", 0, left=left)["ari"] for left in (3, 2)]
    assert found[0] > 0.1 > 0.001 > found[1]


@given(
    st.lists(
        st.sampled_from([*".,-() \n", " u", " bor", " da", " novanik", "\n\n kil"]), max_size=9
    )
)
def test_boundaries_do_not_depend_on_the_padding_that_other_rows_cause(parts):
    source = "emu " + "".join(parts)
    words = split_words(source)
    codes, layout = np.array([[*map(GRAMMAR.words.index, words), 0]]), gaps_in(source)
    padded, alone = (boundaries(GRAMMAR, codes[:, :n], layout[:, :n]) for n in (None, -1))
    for name, values in vars(alone).items():
        np.testing.assert_array_equal(values, getattr(padded, name)[:, :-1])


LINE = "a line that is long enough to have been wrapped by an editor"


@pytest.mark.parametrize(
    ("row", "last_gap"),
    [
        ("two words", SPACE),
        ("a.b", NOTHING),
        ("in E. coli", NOTHING),
        ("in E. Coli", NOTHING),
        ("the U.S. market", NOTHING),
        ("vitamin C. The ", SPACE),
        ("in DNA. then", SPACE),
        ("中文", SPACE),
        (f"{LINE}\nhere", SPACE),
        (f"{LINE}\nParis", SPACE),
        (f"{LINE}\r\n\r\nhere", BREAK),
        (f"{LINE}\n    Then", BREAK),
        ("Heading\nText", BREAK),
        (("one cell", "another"), BREAK),
    ],
)
def test_a_line_break_ends_a_phrase_unless_the_text_was_wrapped(row, last_gap):
    assert gaps_in(row)[0, -2] == last_gap


def style_of(sources, titles):
    sources = Corpus.build(map(split_words, sources))
    titles = Corpus.build(map(split_words, titles), known=sources.words)
    return learn_style(sources, titles, np.ones(len(titles.words), bool), None)


def test_a_word_before_the_closing_mark_ends_its_title():
    style = style_of(["text"] * 12, ["Sort the array."] * 12)
    assert (style["dangling"], style["closing"]) == (["sort", "the"], ["."])


def test_a_word_that_titles_shun_and_that_seldom_ends_a_clause_divides_phrases():
    """One clause in fifteen ends on "comprises", as one that announces a list does."""
    sources = ["pump comprises valve, pipe."] * 14 + ["pump comprises, pipe."]
    assert style_of(sources, ["pump"] * 15)["dangling"] == ["comprises"]


@given(st.floats(0.01, 1), st.sampled_from(JOIN_COSTS[:-1]))
def test_a_likely_copy_is_free_and_a_join_costs_the_more_the_less_likely_it_is(p, cost):
    found, surer = (after("u bor da emu , u kil", "bor da", cost, own) for own in (p, 1))
    assert found["emu"] == pytest.approx(p * min(p / 0.2, 1) ** 2)
    assert found["kil"] == pytest.approx(surer["kil"] * p ** (1 + cost), rel=1e-3)
    assert surer["kil"] >= 0.25  # half for any join, and half for entering a sentence's middle


def names(n, seed):
    return [
        [f"n{k}x" for k in row] for row in np.random.default_rng(seed).integers(9999, size=(n, 3))
    ]


def fitted(X, y):
    sizes = {"embed_size": 16, "hidden_size": 16, "epochs": 6, "validation_fraction": 0.25}
    sizes["max_output_length"] = 10
    return tiny("generator", learning_rate=0.01, **sizes).fit(X, y)


def test_a_model_that_cannot_tell_which_phrases_belong_together_seldom_joins_them():
    def sources(rows):
        return [f"a tool for {a} , with {b} , with {c}" for a, b, c in rows]

    rows, new = names(300, 0), names(60, 1)
    endings = np.random.default_rng(0).choice(["", " with {1}", " with {2}", " and more"], 300)
    model = fitted(
        sources(rows), [f"tool for {{0}}{e}".format(*r) for r, e in zip(rows, endings, strict=True)]
    )
    assert model._model.task.style["join_cost"] == JOIN_COSTS[0]
    # "with" is twice as likely as the end here, and the few rows on which it is likelier take it.
    # By the seed, those are up to an eighth, as the last epochs learn some endings by heart.
    assert np.mean(model.predict(sources(new)) == [f"tool for {row[0]}" for row in new]) > 0.8
    sampled = model.generate(sources(new), temperature=1.0, random_state=0)
    assert sampled["title"].str.fullmatch(r"tool for n\d+x").mean() > 0.9


def test_held_out_rows_lower_the_cost_where_titles_need_unsure_joins():
    """No frame is as likely as the bare phrase, but any frame shares more with the true title."""
    rows = names(400, 0)
    frames = [f"{a} way to {b} and use it" for a in NOUNS for b in NOUNS[4:8]] + [""] * 12
    frames = np.random.default_rng(0).choice(frames, 400)
    X = [f"{a} {b} {b}y , {c} , {c}y , {c}z , {c}w" for a, b, c in rows]
    model = fitted(X, [f"{f} {text.split(' ,')[0]}" for f, text in zip(frames, X, strict=True)])
    assert model._model.task.style["join_cost"] != JOIN_COSTS[0]
    assert all(" way to " in title for title in model.predict(X[:20]))


def test_titles_that_are_no_copies_are_free_of_the_source_and_of_its_capitals():
    names = [f"wort{a}{b}" for a in NOUNS for b in NOUNS]
    X = [f"Ein Mann mit einer Uniform und {name}" for name in names]
    y = [
        f"A {noun} man who wears a uniform, {name[:3:-1]}"
        for noun, name in zip(NOUNS * 12, names, strict=True)
    ]
    model = fitted(X, y)
    assert model._model.task.style["join_cost"] is None
    assert all(title.startswith("A ") and " uniform" in title for title in model.predict(X[:9]))
