"""No input is cut in silence, and by default a text counts whole."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sklattn import TextTokenizer
from sklattn._text.inputs import read_documents
from sklattn._text.words import split_words, word_spans
from sklattn.baselines import LeadK
from tests.helpers import (
    FILLER,
    KEYWORDS,
    ROOT,
    TEXTS,
    WHICH,
    assert_same_output,
    fit_tiny,
    planted,
    targets,
    tiny,
)


def buried(n, seed, length=1300):
    """Return long texts with one short sentence that decides, past their first 1,000 words."""
    random, (sentences, which) = np.random.default_rng(seed), planted(n, seed)
    filler = [" ".join(random.choice(FILLER, size)) for size in (length - 200, 200) for _ in which]
    return list(map(" ".join, zip(filler[:n], sentences, filler[n:], strict=True))), which


@pytest.mark.parametrize(
    "part", [{"learning_rate": 1e-9}, {"linear": False, "epochs": 40}], ids=str
)
def test_each_part_learns_one_sentence_of_a_long_text(part):
    model = tiny("classifier", max_length=None, **part).fit(*buried(80, 0))
    assert model.score(*buried(40, 1)) > 0.95


def test_a_text_is_read_whole_by_default(kind):
    X, which = buried(8, 0)
    model = tiny(kind, max_length=None, epochs=1).fit(X, targets(kind, which))
    assert model.explain(X[:1])["end"].max() == len(X[0])
    assert not np.array_equal(*model.transform([X[0], f"{X[0]} violin"]))
    with pytest.raises(ValueError, match=r"Row 1 is past the limit of 100,000 words"):
        model.predict(["short", "a " * 100_001])


@pytest.mark.filterwarnings("ignore:.*cut at max_length")
@pytest.mark.parametrize("max_length", [None, 16])
@pytest.mark.parametrize("order", [["body", "subject"], ["subject", "body"]])
def test_a_long_column_does_not_hide_another(order, max_length):
    def table(n, seed):
        texts, which = planted(n, seed)
        bodies = [" ".join(FILLER * (1 if row % 5 else 90)) for row in range(n)]
        return pd.DataFrame({"body": bodies, "subject": texts})[order], which

    assert tiny("classifier", max_length=max_length).fit(*table(60, 0)).score(*table(40, 1)) == 1


@given(st.lists(st.text("ab é,'+ ", max_size=40), min_size=1, max_size=4), st.integers(1, 20))
def test_columns_share_the_length(cells, limit):
    documents = read_documents(pd.DataFrame([cells]))
    sizes = np.array([len(split_words(cell)) for cell in cells])
    read = np.bincount([word[0] for word in documents.locate(0, limit)], minlength=len(cells))
    words, is_cut = next(documents.cut_words(limit))
    assert len(words) == read.sum() == min(limit, sizes.sum())
    assert is_cut == (sizes.sum() > limit)
    assert (read >= np.minimum(sizes, limit // len(cells))).all()
    text, spans = documents.as_written(0, limit)
    assert [text[start:end] for start, end in spans] == words


@given(
    st.lists(st.sampled_from(["it's", "c++", "é", " " * 50, "1.5", "-", " "])), st.integers(1, 6)
)
def test_the_first_words_are_those_of_the_whole_text(parts, limit):
    text = "".join(parts)
    assert split_words(text, limit) == split_words(text)[:limit]
    assert word_spans(text, limit) == word_spans(text)[:limit]


@pytest.mark.filterwarnings("error")
def test_text_after_many_spaces_is_read(fitted):
    spaced = [" " * 100_000 + text for text in TEXTS[:4]]
    assert_same_output(fitted, fitted, TEXTS[:4], spaced)
    assert LeadK(2).predict(spaced).tolist() == LeadK(2).predict(TEXTS[:4]).tolist()


def test_one_cut_text_among_many_gets_a_warning():
    X = [*TEXTS * 3, "violin " * 17]
    with pytest.warns(UserWarning, match="Under 1% of the texts are cut at max_length=16"):
        fit_tiny("classifier").predict(X)
    with pytest.warns(UserWarning, match="cut at max_length=16"):
        TextTokenizer(max_length=16).fit_transform(X)


def test_an_older_model_reads_as_it_did_and_says_so():
    model = pickle.loads((ROOT / "tests/saved/format1/classifier.pickle").read_bytes())
    with pytest.warns(UserWarning, match="cut at max_length"):
        assert_same_output(model, model, [" " * 100_000 + "violin"], [""])


def long_titles(words=KEYWORDS):
    return [f"On the slow green paper of a {words[k]}" for k in WHICH]


def test_titles_are_learned_and_judged_past_max_output_length():
    with pytest.warns(UserWarning, match="learns them whole"):
        model = tiny("generator", epochs=20, dropout=0).fit(TEXTS, long_titles())
    true = model.perplexity(TEXTS, long_titles())
    assert 1.2 * true < model.perplexity(TEXTS, long_titles(KEYWORDS[::-1]))
    assert 3 * true < model.perplexity(TEXTS, [f"{title} xq zv kj" for title in long_titles()])
    assert model.explain(TEXTS[:1], long_titles()[:1])["output_token"].iloc[-1] == "violin"


def test_what_a_generator_cannot_follow_is_refused():
    with pytest.warns(UserWarning, match="cuts them"):
        model = tiny("generator", attention="featurewise").fit(TEXTS, long_titles())
    with pytest.raises(ValueError, match="max_output_length=6"):
        model.perplexity(TEXTS, long_titles())
    with pytest.raises(ValueError, match="row 0 is past the limit of 1,000"):
        fit_tiny("generator").perplexity(TEXTS[:1], ["a " * 1001])
    with pytest.raises(ValueError, match="prefix has more words"):
        fit_tiny("generator").generate(TEXTS[:1], prefix=long_titles()[0])


@pytest.mark.parametrize("name", ["classifier", "regressor"])
def test_one_sentence_is_learned_among_words_that_differ_in_every_row(name):
    def rows(n, seed):
        random, which = np.random.default_rng(seed), np.arange(n) % 2
        words = random.integers(10**4, 10**5, (n, 600)).astype(str)
        return [
            f"{' '.join(own)} {KEYWORDS[k][:2]}" for own, k in zip(words, which, strict=True)
        ], which

    model = tiny(name, max_length=None, learning_rate=1e-9, epochs=1).fit(*rows(100, 0))
    assert model.score(*rows(100, 1)) > 0.95


def test_gibberish_is_unlikely_even_where_unknown_words_are_common():
    titles = [f"On {KEYWORDS[k]} rare{row} odd{row}" for row, k in enumerate(WHICH)]
    model = tiny("generator", epochs=6, analyzer="word").fit(TEXTS, titles)
    true = [f"On {KEYWORDS[k]}" for k in WHICH]
    assert model.perplexity(TEXTS, true) < model.perplexity(TEXTS, [f"{t} xq zv" for t in true])


def test_the_linear_part_learns_long_rows_past_its_sample(monkeypatch):
    monkeypatch.setattr("sklattn._supervised.linear._MAX_WORDS", 3000)
    X, which = buried(40, 0, length=300)
    model = tiny("classifier", max_length=None, epochs=1, early_stopping=False).fit(X, which)
    assert model._fitted.linear.tfidf.n_rows == 40


@pytest.mark.parametrize("n_preambles", [1, 3])
def test_a_regressor_reads_past_text_that_many_rows_share(n_preambles):
    random = np.random.default_rng(0)
    words = [f"w{n}" for n in range(400)]
    preambles = [
        " ".join(own) for own in random.integers(10**6, size=(n_preambles, 600)).astype(str)
    ]
    effects, chosen = random.normal(size=400), random.integers(400, size=(600, 8))
    X, y = [" ".join(np.take(words, row)) for row in chosen], effects[chosen].sum(axis=1)
    longer = [f"{preambles[n % n_preambles]} {text}" for n, text in enumerate(X)]
    model = tiny("regressor", max_length=None, learning_rate=1e-9, epochs=1)
    plain, buried = (model.fit(own[:400], y[:400]).score(own[400:], y[400:]) for own in (X, longer))
    assert buried > plain - 0.05 > 0.2
