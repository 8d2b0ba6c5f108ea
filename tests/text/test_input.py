"""Text as users have it, on every estimator."""

import tracemalloc
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.utils import get_tags

from tests.helpers import TEXTS, WHICH, assert_same_output, fit_tiny, targets, tiny

CONTAINERS = [
    tuple,
    np.array,
    lambda X: np.array(X, dtype=object),
    lambda X: pd.Series(X, dtype=object, index=range(len(X), 0, -1)),
    lambda X: pd.Series(X, dtype="str"),
    lambda X: pd.Series(X, dtype="string[pyarrow]"),
    lambda X: pd.Series(X, dtype="category"),
    pl.Series,
    lambda X: pd.DataFrame({"text": X}),
    lambda X: pl.DataFrame({"text": X}),
]


@pytest.mark.filterwarnings("error")
def test_containers_give_the_same_output(kind, fitted):
    for make in CONTAINERS:
        assert_same_output(fitted, fitted, TEXTS, make(TEXTS))
    assert_same_output(fitted, tiny(kind).fit(pl.DataFrame({"a": TEXTS}), targets(kind)), TEXTS)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_several_columns_are_joined(kind, fitted, frame, monkeypatch):
    monkeypatch.setattr(
        "sklattn._clustering.column_dropout._SHARE", 0
    )  # else the autoencoder hides columns
    first, rest = zip(*(text.split(" ", 1) for text in TEXTS), strict=True)
    X = frame({"Title": first, "Subjects": rest})
    model = tiny(kind).fit(X, targets(kind))
    np.testing.assert_array_equal(model.transform(X), fitted.transform(TEXTS))
    read = model.explain(X)
    assert all(
        X[c][r][a:b] == t
        for r, c, a, b, t in read[["row", "column", "start", "end", "token"]].to_numpy()
    )
    for wrong in (X[["Subjects", "Title"]], frame({"Title": first, "Author": rest})):
        with pytest.raises(ValueError, match="feature names should match"):
            model.predict(wrong)


def test_missing_text_counts_as_empty(fitted):
    for X in (
        [None, np.nan, pd.NA],
        pd.Series([np.nan] * 3),
        pd.DataFrame({"a": [np.nan] * 3}),
        pl.Series([None] * 3),
    ):
        assert_same_output(fitted, fitted, X, [""] * 3)
    assert np.isfinite(fitted.transform(["", "!!!", "a\ud800"])).all()


def test_numbers_among_titles_are_words(fitted):
    for X in ([1984, None], pd.Series([1984, None]), pd.DataFrame({"title": [1984, None]})):
        assert_same_output(fitted, fitted, X, ["1984", ""])


def test_a_huge_string_costs_no_more_than_its_start(fitted):
    X = ["violin é " * 5_000_000, "x" * 50_000_000, "short"]
    fitted.predict(["warm up"])
    tracemalloc.start()
    fitted.predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10_000_000


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ("one text", r"single string.*\[text\]"),
        (TfidfVectorizer().fit_transform(TEXTS), "sparse.*raw text"),
        (np.full((len(TEXTS), 2000), 0.5), "(fractional|vectorizer).*raw text"),
        ([text.encode() for text in TEXTS], "bytes.*decode"),
        (iter(TEXTS), "list"),
        ([text.split() for text in TEXTS], "join"),
        ([{"text": text} for text in TEXTS], "dict.*DataFrame"),
        (pd.Series([{"text": text} for text in TEXTS]), "dict.*DataFrame"),
        (pd.DataFrame({"a": TEXTS, "b": [{"c": 1}] * len(TEXTS)}), "dict.*DataFrame"),
        ([SimpleNamespace(text=text) for text in TEXTS], "SimpleNamespace"),
        ([set(text.split()) for text in TEXTS], "set"),
        ([], "no rows"),
        ([""] * len(TEXTS), "empty"),
        (np.full((len(TEXTS), 3), -1), "Negative"),
        (np.full((len(TEXTS), 3), 2**31), "limit"),
    ],
    ids=range(15),
)
def test_bad_X_says_what_to_do(kind, X, message):
    model = tiny(kind)
    with pytest.raises((ValueError, TypeError), match=message):
        model.fit(X, targets(kind))
    assert vars(model) == vars(tiny(kind))


@pytest.mark.parametrize(
    ("name", "y", "message"),
    [
        ("classifier", ["a"] * 48, "one class"),
        ("classifier", ["a", "b"] * 23 + ["a", np.nan], "NaN"),
        ("classifier", np.arange(96).reshape(48, 2), "only 0 and 1"),
        ("regressor", [1.0] * 47 + [np.nan], "NaN"),
        ("generator", ["a"] * 47 + [None], "missing.*row 47"),
        *[
            (name, targets(name)[1:], "inconsistent")
            for name in ("classifier", "regressor", "generator")
        ],
    ],
)
def test_bad_y(name, y, message):
    with pytest.raises(ValueError, match=message):
        tiny(name).fit(TEXTS, y)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"attention": "bahdanau"}, "'attention' parameter.*featurewise"),
        ({"rnn_type": "rnn"}, "'rnn_type' parameter.*lstm"),
        ({"optimizer": "adamm"}, "optimizer='adamm'.*rmsprop"),
        ({"attention": "featurewise", "max_length": 100_000}, "max_length.*20000"),
        ({"attention": "featurewise", "max_length": 20_000}, "limit.*max_length"),
        ({"hidden_size": 100_000}, "limit.*hidden_size"),
    ],
)
def test_bad_parameters(kind, parameters, message):
    with pytest.raises(ValueError, match=message):
        tiny(kind, **parameters).fit(TEXTS, targets(kind))


@pytest.mark.parametrize("kind", ["classifier", "generator"])
def test_ids_and_text_do_not_mix(kind, fitted):
    ids = fitted.tokenizer_.transform(TEXTS)
    with pytest.raises(ValueError, match="text is expected"):
        fitted.predict(ids)
    model = tiny(kind).fit(ids, WHICH + 1)
    with pytest.raises(ValueError, match="fitted on token ids"):
        model.predict(TEXTS)
    assert_same_output(model, model, ids, np.roll(ids, 4, axis=1))  # padded on the left


@pytest.mark.parametrize("kind", ["generator"])
def test_one_warning_gives_the_share_and_the_parameter(kind):
    with pytest.warns(UserWarning, match=r"100% .* max_length.*\d+% .* vocab_size") as caught:
        tiny(kind, max_length=3, vocab_size=3).fit(TEXTS, targets(kind))
    assert sum("max_length" in str(warning.message) for warning in caught) == 1


def test_the_tag_allows_nan_and_so_do_ids():
    ids = fit_tiny("classifier").tokenizer_.transform(TEXTS)
    gaps = np.where(ids, ids, np.nan)  # as a DataFrame pads ragged rows
    model = tiny("classifier").fit(gaps, WHICH)
    assert get_tags(model).input_tags.allow_nan
    assert_same_output(model, tiny("classifier").fit(ids, WHICH), gaps, ids)


@pytest.mark.parametrize("linear", ["auto", False])
def test_a_zero_among_categories_keeps_its_column(
    linear,
):
    X = np.array([[0, 3], [3, 0]])[WHICH]
    assert tiny("classifier", epochs=12, linear=linear).fit(X, WHICH).score(X, WHICH) == 1
