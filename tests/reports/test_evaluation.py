"""The report on how a model is doing."""

import re

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, r2_score
from sklearn.multiclass import OneVsRestClassifier

from sklattn import SelectiveClassifier
from sklattn.baselines import lsa, tfidf_classifier, tfidf_regressor
from sklattn.inspection import report
from tests.helpers import TEXTS, WHICH, fit_tiny, planted, targets, tiny
from tests.supervised.test_routing import INTENTS, _router, messages
from tests.supervised.test_selective import selective

#: As many rows as `TEXTS`, with the same answers.
NEW = [f"{text} again" for text in TEXTS]
SCRIPT = "<script>window.ran = 1</script>"


def test_it_finds_the_confusions_and_the_wrong_labels():
    X, y = messages(280, seed=3)
    slips = np.flatnonzero(y == "fee")[:4]
    y[slips] = "pin"
    found = report(_router(), pd.Series(X, index=np.arange(280) + 1000), y)
    assert set(found.suspects["row"][:4]) == set(slips)
    assert found.confusions.iloc[0].tolist() == ["pin", "fee", 4]
    expected = f1_score(y, _router().predict(X), average=None)
    np.testing.assert_allclose(found.scores.sort_values("class")["f1"], expected)
    page = found._repr_html_()
    assert f"Row {1000 + slips[0]}: labelled pin, but the model says fee" in page
    assert page.count("<svg") == 2
    assert "rgba(255,120,0" in page


def test_a_selective_classifier_and_unknown_classes():
    X, y = messages(400, INTENTS, seed=3)
    found = report(selective(), X, y)
    assert f"It accepts {selective().route(X)['accepted'].mean():.1%}" in repr(found)
    assert "cannot be on 50" in found.summary
    assert found.scores.iloc[0][["class", "rows", "recall"]].tolist() == ["loan", 50, 0]
    assert "loan" not in found.suspects["true"].tolist()


def test_tags_go_by_their_names_in_any_order():
    y = pd.DataFrame({"music": 1 - WHICH, "sea": WHICH})
    model = tiny("classifier", epochs=6).fit(TEXTS, y)
    pd.testing.assert_frame_equal(model.explain(TEXTS, "sea"), model.explain(TEXTS, 1))
    y.iloc[0] = [0, 1]
    found = report(model, NEW, y[["sea", "music"]])
    assert found.confusions.to_numpy().tolist() == [["sea", "music", 1]]
    assert "the model would remove the tag sea (it gives that tag" in found.to_html()


def opened(browser, found, **options):
    page = browser.new_page(offline=True, **options)
    page.set_content(found.to_html())
    return page


@pytest.mark.parametrize("has_tags", [False, True])
def test_a_label_is_not_blamed_where_the_model_has_not_learned_it(browser, has_tags):
    kinds = np.array(["fee", "pin", "loan"])[np.arange(300) % 3]
    X = [f"{kind.replace('loan', 'fee')} question {n}" for n, kind in enumerate(kinds)]
    seen = np.where(kinds == "loan", "fee", kinds)
    seen[2], kinds[1:60:3] = "loan", "fee"  # twenty slips
    encode = (lambda y: pd.get_dummies(y).to_numpy(int)) if has_tags else np.array
    model = tfidf_classifier(OneVsRestClassifier(LogisticRegression())).fit(X, encode(seen))
    found = report(model, X, encode(kinds))
    blamed = found.suspects.query("true") if has_tags else found.suspects
    assert sorted(blamed["row"]) == list(range(1, 60, 3))
    text = opened(browser, found).inner_text("body")
    assert f"These are the first 15 of {len(found.suspects)}." in text
    assert has_tags or "sklattn update --checked FILE --precision" in text


def test_an_error_has_the_targets_name_its_range_and_a_guess_beside_it(browser):
    stars = pd.Series(1 + 4 * WHICH, name="stars")
    found = report(tfidf_regressor().fit(TEXTS, stars), NEW, stars)
    text = opened(browser, found).inner_text("body")
    assert "stars goes from 1 to 5" in text
    assert "a guess of the mean by 2." in text
    assert "The largest errors" in text
    assert "mislabelled" not in text


def test_a_class_name_breaks_at_its_underscores(browser):
    y = np.array(["beneficiary_not_allowed_by_the_bank", "transaction_charged_twice_abroad"])[WHICH]
    found = report(tfidf_classifier().fit(TEXTS, y), NEW, y)
    cell = opened(browser, found, viewport={"width": 360, "height": 700}).locator("td").first
    lines = cell.evaluate(
        """e => [...e.childNodes].filter(n => n.data).map(n => {
            const range = document.createRange(); range.selectNode(n);
            return range.getClientRects();
        }).map(boxes => [boxes.length, boxes[0].top])"""
    )
    assert {n for n, _ in lines} == {1}
    assert len({top for _, top in lines}) > 1


@pytest.mark.parametrize("make", [lambda: tiny("regressor"), tfidf_regressor])
def test_a_regressor(make):
    model, (X, which) = make().fit(TEXTS, targets("regressor")), planted(60, 1)
    y = targets("regressor", which)
    y[17] = 140
    found = report(model, X, y)
    assert found.suspects["row"][0] == 17
    assert found.scores["r²"][0] == pytest.approx(r2_score(y, model.predict(X)))


@pytest.mark.parametrize("make", [lambda: tiny("classifier"), tfidf_classifier])
def test_in_a_browser_texts_and_labels_stay_text(make, browser, tmp_path):
    X, labels = [f"{text} {SCRIPT}\x1b\ud800" for text in TEXTS], np.array([SCRIPT, "<b>&"])
    report(make().fit(TEXTS, labels[WHICH]), X, labels[1 - WHICH]).save(tmp_path / "a.html")
    page = browser.new_page(offline=True, viewport={"width": 360, "height": 700})
    page.goto((tmp_path / "a.html").as_uri())
    assert page.evaluate("[window.ran, document.querySelectorAll('script, b').length]") == [None, 0]
    assert f"{SCRIPT}, taken for <b>&" in page.inner_text("body")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.close()


def test_the_table_of_promises_is_what_a_selective_classifier_accepts():
    X, y = messages(200, INTENTS, seed=3)
    page = report(_router(), X, y).to_html()
    for precision in (0.9, 0.95):
        accepted = SelectiveClassifier(FrozenEstimator(_router()), precision).fit(X, y).coverage_
        assert f"<td>{precision:.0%}</td><td>{accepted:.0%}</td>" in page
    assert "<td>99%</td><td>0%</td>" in page  # which takes 230 rows


def test_a_class_without_rows_is_last():
    found = report(fit_tiny("classifier"), NEW, ["sea"] * len(TEXTS))
    assert found.scores["class"].tolist() == ["sea", "music"]


@pytest.mark.parametrize(("low", "step", "tick"), [(2008, 9, "2010"), (61_000, 30_000, "70,000")])
def test_a_regressors_numbers_have_no_exponent(low, step, tick):
    model = tfidf_regressor().fit(TEXTS, low + step * WHICH)
    found = report(model, TEXTS, low + step * WHICH)
    assert not re.search(r"\de[+-]\d", re.sub(r"report-\w+-\d", "", found.to_html()) + repr(found))
    assert f">{tick}</text>" in found.to_html()


def test_the_legend_says_what_orange_means_there():
    numbers = report(fit_tiny("regressor"), NEW, targets("regressor")).to_html()
    assert "Orange words raise the prediction" in numbers
    assert "darker" not in numbers


@pytest.mark.parametrize("width", [390, 1280])
def test_in_a_browser_every_class_is_in_view_with_its_scores(browser, tmp_path, width):
    y = np.array(
        [f"a_rather_long_name_of_a_class_as_systems_export_it_{n % 40}" for n in range(80)]
    )
    X = [f"{TEXTS[n % 48]} w{n % 40}" for n in range(80)]
    report(tiny("classifier").fit(X, y), [f"{own} again" for own in X], y[::-1]).save(
        tmp_path / "a.html"
    )
    page = browser.new_page(offline=True, viewport={"width": width, "height": 700})
    page.goto((tmp_path / "a.html").as_uri())
    scrolls = (
        "[...document.body.querySelectorAll('div')].some(e => e.scrollHeight > e.clientHeight + 9)"
    )
    assert not page.evaluate(scrolls)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.locator(".figures strong").count() == 3
    page.click("nav a >> nth=-1")
    expect(page.locator("h2").last).to_be_in_viewport()
    shade = page.locator("span[style*=rgba]").first
    assert shade.evaluate("e => getComputedStyle(e).printColorAdjust") == "exact"
    page.close()


def test_a_model_without_a_mistake_and_a_single_row():
    model = fit_tiny("classifier")
    found = report(model, NEW[:1], model.predict(NEW[:1]))
    assert found.suspects.empty
    assert found.to_html().count("There are none.") == 2


def test_what_cannot_be_reported_is_named():
    with pytest.raises(TypeError, match="classifier, a regressor or a generator"):
        report(lsa(2).fit(TEXTS)[:-1], TEXTS, WHICH)
    with pytest.raises(ValueError, match="another type"):
        report(fit_tiny("classifier"), NEW, WHICH)
    with pytest.raises(ValueError, match="inconsistent numbers"):
        report(fit_tiny("classifier"), TEXTS, targets("classifier")[:9])
