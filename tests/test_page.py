"""The explorer's page, in Chromium. Without one on the PATH these are skipped, except in CI."""

from io import BytesIO

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread
from playwright.sync_api import expect
from sklearn.cluster import DBSCAN, KMeans
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline

from sklattn import _limits, cluster
from sklattn.baselines import lsa
from tests.helpers import library

BOOKS = library()
X = BOOKS[["Title", "Subjects"]]
MAP = 'Bokeh.documents[0].get_model_by_name("map")'
HOSTILE = [
    "</script><script>window.ran = 1</script>",
    '<img src="picture.png" onerror="window.ran = 1"><!--<script>',
    "\"double\" 'single' `back` \\ &amp; $contents ${map} $$x^2$$ @x",
    "كتاب الطبخ \u202eright to left\u2028",
]


@pytest.fixture(scope="module")
def explorer():
    pipeline = make_pipeline(lsa(8), KMeans(4, n_init=3, random_state=0)).fit(X)
    return cluster.explore(pipeline, X, columns=BOOKS[["Publisher", "Year"]])


@pytest.fixture
def visit(browser, tmp_path):
    """Open an explorer's page, and fail if it asks for any other file or has an error."""
    faults, path, pages = [], tmp_path / "report.html", []

    def opened(explorer, **options):
        explorer.save(path)
        pages.append(page := browser.new_page(offline=True, **options))
        page.on("request", lambda sent: sent.url == path.as_uri() or faults.append(sent.url))
        page.on("pageerror", faults.append)
        page.on("console", lambda message: message.type != "error" or faults.append(message.text))
        page.goto(path.as_uri())
        page.wait_for_selector("body:not([aria-busy])")
        return page

    yield opened
    for page in pages:
        page.close()
    assert not faults


def view(page):
    """Return the middle of the map and its width."""
    start, end = page.evaluate(f"[{MAP}.x_range.start, {MAP}.x_range.end]")
    return [(start + end) / 2, end - start]


def drawn(page, column):
    source = 'Bokeh.documents[0].get_model_by_name("points")'
    return page.evaluate(f"[...{source}.data.{column}]")


def place_of_first_result(page):
    page.hover("#rows > li")
    box = page.locator("#marker").bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def test_the_map_has_names_and_pans_and_zooms(visit, explorer):
    page = visit(explorer)
    names = explorer.hierarchy().query("level == 'cluster'")["name"]
    assert set(page.locator("#names div:visible").all_inner_texts()) == set(names)
    name = page.locator("#names div").first
    (middle, width), left = view(page), name.bounding_box()["x"]
    page.mouse.move(300, 300)
    page.mouse.down()
    page.mouse.move(340, 300, steps=4)
    page.mouse.up()
    page.wait_for_function(
        f"document.querySelector('#names div').getBoundingClientRect().x > {left + 30}"
    )
    assert view(page)[0] < middle
    page.mouse.wheel(0, -200)
    page.wait_for_function(f"{MAP}.x_range.end - {MAP}.x_range.start < {0.9 * width}")


def test_search_then_hover_shows_the_row_that_bokeh_drew(visit, explorer):
    page = visit(explorer)
    page.fill("#search", " NÁME117  sailing")
    expect(page.locator("#count")).to_have_text("1 row found")
    x, y = place_of_first_result(page)
    page.mouse.move(x, y)
    expect(page.locator("#tip")).to_contain_text(X["Title"].iloc[117])
    expect(page.locator("#tip")).to_contain_text("Year: 1917")
    page.add_style_tag(content="#names, #tip, #marker { display: none }")
    pixel = imread(BytesIO(page.screenshot()))[round(y), round(x), :3]
    assert np.ptp(pixel) > 0.2  # neither the paper nor a grey point


def test_a_click_lists_a_cluster_and_its_parts(visit, explorer):
    page, tree = visit(explorer), explorer.hierarchy()
    expect(page.locator("#clusters .exemplar")).to_have_count(12)
    expect(page.locator("#clusters button").first).to_contain_text("40 rows")
    page.click("#clusters button")
    titles = [text.split(" | ")[0] for text in page.locator("#rows .text").all_inner_texts()]
    assert titles == X["Title"].iloc[tree["rows"][1]].tolist()
    page.click("#parts button")
    expect(page.locator("#rows > li")).to_have_count(int(tree["size"][2]))
    page.fill("#search", "name")
    page.click("#more")
    expect(page.locator("#rows > li")).to_have_count(160)


def test_colour_by_a_column(visit, explorer):
    page = visit(explorer)
    assert len(set(drawn(page, "colour"))) == 4
    page.select_option("#colour", label="Publisher")
    legend = [label.lower() for label in page.locator("#legend li").all_inner_texts()]
    assert legend == ["ace", "orbit", "(missing)"]
    assert len(set(drawn(page, "colour"))) == 3
    page.select_option("#colour", label="Year")
    expect(page.locator("#legend li").first).to_have_text("1800 to 1822")


def test_the_keyboard_alone_is_enough(visit, explorer):
    page = visit(explorer)
    middle, width = view(page)
    for key in ["Tab", "Tab", "Tab", "ArrowRight", "+"]:
        page.keyboard.press(key)
    assert view(page)[0] > middle
    assert view(page)[1] == pytest.approx(width / 1.5)
    for key in ["0", "Tab", "Tab", "Tab", "Tab", "Enter"]:
        page.keyboard.press(key)
    assert view(page) == pytest.approx([middle, width])
    expect(page.locator("#rows > li")).to_have_count(40)
    expect(page.locator("#title")).to_be_focused()
    page.keyboard.press("Escape")
    expect(page.locator("#clusters button").first).to_be_focused()


def test_text_stays_text_at_the_width_of_a_phone(visit):
    texts = [*HOSTILE * 5, "x" * 3000, "lone \ud800 \0"]
    columns = pd.DataFrame({HOSTILE[0]: texts, "__proto__": texts}, dtype=object)
    pipeline = make_pipeline(TfidfVectorizer(), DBSCAN(0.3)).fit(texts)
    phone = {"viewport": {"width": 360, "height": 700}, "has_touch": True}
    page = visit(cluster.explore(pipeline, texts, columns=columns), **phone)
    page.select_option("#colour", index=1)
    for number, text in enumerate([*HOSTILE, "x" * 3000]):
        page.tap(f"#clusters button >> nth={number}")
        assert page.locator("#rows .text").first.text_content() == text
        assert page.locator("#rows .text").first.evaluate("e => e.matches(':dir(rtl)')") == (
            number == 3
        )
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        page.tap("#back")
    assert page.locator("#clusters button").last.inner_text().startswith("(noise)")
    page.fill("#search", "<img src")
    page.touchscreen.tap(*place_of_first_result(page))
    expect(page.locator("#tip")).to_contain_text(HOSTILE[1])
    assert page.evaluate("[window.ran, document.images.length]") == [None, 0]


def test_a_large_collection_is_sampled_and_shortened_and_says_so(visit, monkeypatch):
    monkeypatch.setattr(_limits, "MAX_PAGE_ROWS", 50)
    monkeypatch.setattr(_limits, "MAX_PAGE_BYTES", 20_000)
    texts = X["Title"] + " <" * 200
    page = visit(cluster.explore(make_pipeline(lsa(4), KMeans(4)).fit(texts), texts))
    expect(page.locator("h1")).to_have_text("160 rows in 4 clusters")
    expect(page.locator("#notice")).to_contain_text("a sample of 50 rows")
    expect(page.locator("#notice")).to_contain_text("Only the first")
    assert len(drawn(page, "x")) == 50
    assert len(page.locator("#contents").text_content()) <= 20_000


@pytest.mark.filterwarnings("ignore:Number of distinct clusters")
@pytest.mark.parametrize("texts", [["one"], ["same words"] * 12], ids=len)
def test_rows_that_do_not_differ_get_a_map_too(visit, texts):
    page = visit(cluster.explore(make_pipeline(TfidfVectorizer(), KMeans(1)).fit(texts), texts))
    assert len(set(drawn(page, "x"))) == len(texts)


def test_a_notebook_shows_the_page_in_a_frame(browser, explorer):
    page = browser.new_page(offline=True)
    page.set_content(explorer._repr_html_())
    frame = page.frame_locator("iframe")
    frame.locator("#clusters button").first.click()
    expect(frame.locator("#rows > li")).to_have_count(40)
    assert page.evaluate("typeof Bokeh") == "undefined"
    page.close()
