"""``explain(target=)`` splits an output exactly."""

import numpy as np
import pandas as pd
import pytest
from scipy import special

from sklattn import plot
from tests.helpers import TEXTS, WHICH, fit_tiny, planted, tiny

ODD = [*TEXTS[:6], "", "violin", "Harbour, HARBOUR harbour!", "小提琴 unheard-of " * 20]
THREE = np.array(["a", "b", "c"])[np.arange(len(TEXTS)) % 3]


def total(model, X, target, place):
    read = model.explain(X, target=target)
    return read.groupby("row")["contribution"].sum().to_numpy() + model.intercept_[place]


@pytest.mark.parametrize("attention", [True, "featurewise", "featurewise_shared"])
@pytest.mark.parametrize("linear", [True, False])
def test_contributions_add_up_to_the_probabilities(attention, linear):
    model = tiny("classifier", attention=attention, linear=linear).fit(TEXTS, THREE)
    logits = np.c_[*(total(model, ODD, label, i) for i, label in enumerate(model.classes_))]
    np.testing.assert_allclose(special.softmax(logits, axis=1), model.predict_proba(ODD), atol=1e-5)
    best = logits.argmax(axis=1)
    np.testing.assert_allclose(total(model, ODD, "predicted", best), logits.max(axis=1), atol=1e-5)


def test_contributions_add_up_for_each_of_several_labels():
    model = tiny("classifier").fit(TEXTS, np.c_[WHICH, THREE == "a"])
    for label in (0, 1):
        expected = special.logit(model.predict_proba(ODD)[:, label])
        np.testing.assert_allclose(total(model, ODD, label, label), expected, atol=1e-5)


def test_contributions_add_up_to_numbers_from_text_and_side_columns():
    X = pd.DataFrame({"a": TEXTS, "size": np.arange(48.0), "b": TEXTS[::-1], "kind": THREE})
    y = np.c_[1e60 * WHICH, X["size"] + 9 * (THREE == "a")]
    model = tiny("regressor", side_columns=["size", "kind"]).fit(X, y)
    X.loc[0, ["a", "b", "size", "kind"]] = "", "", np.nan, "new"
    for output, scale in enumerate([1e60, 10]):
        sums = total(model, X, output, output)
        np.testing.assert_allclose(sums, model.predict(X)[:, output], atol=1e-4 * scale)
    side = model.explain(X, target=1).query("column == 'size'")
    assert side["token"].tolist()[:3] == ["", "1", "2"]
    assert np.corrcoef(side["contribution"][1:], X["size"][1:])[0, 1] > 0.9
    assert set(model.explain(X)["column"]) == {"a", "b"}


def test_the_keyword_speaks_for_its_class_and_against_the_other():
    model, (X, which) = fit_tiny("classifier", epochs=8), planted(40, seed=3)
    read = model.explain(X, target="sea")
    top = read.loc[read["contribution"].abs().groupby(read["row"]).idxmax()]
    assert top["token"].tolist() == np.array(["violin", "harbour"])[which].tolist()
    assert ((top["contribution"] > 0) == which).all()
    pd.testing.assert_frame_equal(read.drop(columns="contribution"), model.explain(X))


@pytest.mark.parametrize(
    ("kind", "options", "target", "message"),
    [
        ("classifier", {"attention": False}, "sea", "attention=False.*no exact split"),
        ("regressor", {"attention_position": "before"}, 0, "before.*no exact split"),
        ("classifier", {}, "Sea", "neither.*'music', 'sea'"),
        ("classifier", {}, ["sea"], "neither"),
        ("regressor", {}, 1, "0 to 0"),
    ],
)
def test_what_cannot_be_split_is_refused(kind, options, target, message):
    with pytest.raises(ValueError, match=message):
        fit_tiny(kind, **options).explain(TEXTS, target=target)


def test_highlight_shows_for_in_orange_and_against_in_blue():
    shown = plot.highlight(fit_tiny("classifier", epochs=8), ["violin", "harbour"], target="sea")
    against, towards = shown.to_html().split("\n")
    assert 'rgba(30,130,255,0.65);border-radius:3px">violin' in against
    assert 'rgba(255,120,0,0.65);border-radius:3px">harbour' in towards
    assert "[music (orange for sea, blue against)] \x1b[30;48;2;80;165;255mviolin" in repr(shown)
    with pytest.raises(ValueError, match="needs a classifier or a regressor"):
        plot.highlight(fit_tiny("autoencoder"), TEXTS, target=0)


def test_highlight_shows_side_columns_as_text():
    X = pd.DataFrame({"text": TEXTS, "<i>": np.where(WHICH, "<b>", None)})
    model = tiny("classifier", side_columns="<i>").fit(X, WHICH)
    page = plot.highlight(model, X[:2], target="predicted").to_html()
    assert "&lt;i&gt;: missing" in page
    assert "&lt;i&gt;: &lt;b&gt;" in page
    assert "&lt;" not in plot.highlight(model, X[:2], attention=True).to_html()
    assert plot.highlight(model, X[:2]).to_html() == page
