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
BOOKS.iloc[:11, 0] = [
    "Harry Potter and the goblet of fire / J.K. Rowling.",
    "Children's stories of the harbour",
    "The ravens / Vidar Sundstøl ; Stanisław",
    "At home with a comet and other homely things",
    "Homework for the choir",
    "Home / Toni Morrison.",
    "Home cooking",
    "Spider-Man and C++",
    "红楼梦 的 故事",
    "Salt & pepper / Vidar King",
    "Vidar in kindergarten",
]
BOOKS["Year"] = [["[{}]", "{}.", "c{}."][n % 3].format(2000 + n % 20) for n in range(160)]
BOOKS["Author"] = [f"Author {n // 2}" for n in range(160)]
X = BOOKS[["Title", "Subjects"]]
PHONE = {"viewport": {"width": 360, "height": 700}, "has_touch": True}
HOSTILE = [
    "</script><script>window.ran = 1</script>",
    '<img src="picture.png" onerror="window.ran = 1"><!--<script>',
    "\"double\" 'single' `back` \\ &amp; $contents ${map} $$x^2$$ @x",
    "كتاب الطبخ \u202eright to left\u2028",
]


@pytest.fixture(scope="module")
def explorer():
    pipeline = make_pipeline(lsa(8), KMeans(4, n_init=3, random_state=0)).fit(X)
    return cluster.explore(pipeline, X, columns=BOOKS[["Publisher", "Year", "Author"]])


@pytest.fixture
def visit(browser, tmp_path):
    """Open an explorer's page, and fail if it asks for any other file or has an error."""
    faults, path, pages = [], tmp_path / "report.html", []

    def opened(explorer, address="", **options):
        explorer.save(path)
        pages.append(page := browser.new_page(offline=True, **options))
        page.set_default_timeout(10_000)
        page.on(
            "request", lambda sent: sent.url.startswith(path.as_uri()) or faults.append(sent.url)
        )
        page.on("pageerror", faults.append)
        page.on("console", lambda message: message.type != "error" or faults.append(message.text))
        page.goto(path.as_uri() + address)
        page.wait_for_selector("body:not([aria-busy])")
        return page

    yield opened
    for page in pages:
        page.close()
    assert not faults


def drawn(page):
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    return page


def middle(page, selector):
    box = drawn(page).locator(selector).first.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def titles(page):
    return page.locator("#rows .text").all_inner_texts()


def shown(page):
    """Return all that the page shows of its state."""
    controls = [page.input_value(name) for name in ("#search", "#colour")]
    return [
        *controls,
        drawn(page).inner_text("main"),
        page.is_visible("#selected"),
        page.evaluate("state.view.map((v) => v.toFixed(4))"),
    ]


def test_the_map_pans_and_zooms_within_limits_and_a_drag_opens_nothing(visit):
    page = visit(cluster.explore(make_pipeline(lsa(8), KMeans(4, random_state=0)).fit(X), X))
    page.mouse.move(*(start := middle(page, "#names button")))
    page.mouse.down()
    page.mouse.move(start[0] + 40, start[1], steps=4)
    page.mouse.up()
    assert page.evaluate("state.view[0]") < 0.47
    expect(page.locator("#clusters")).to_be_visible()
    for delta, zoom in ((-9000, 40), (9000, 1)):
        page.mouse.wheel(0, delta)
        page.wait_for_function(f"() => state.view[2] === {zoom}")


def test_a_found_row_leads_to_its_clusters_and_to_rows_like_it(visit, explorer):
    page, tree = visit(explorer), explorer.hierarchy()
    page.fill("#search", "harry potter goblet")
    page.click("#rows button")
    expect(page.locator("#record h2")).to_have_text(X["Title"].iloc[0])
    assert page.locator("#record dt").all_inner_texts()[:1] == ["Subjects"]
    assert middle(page, "#selected") == pytest.approx(middle(page, "#map"), abs=1)
    like = X["Title"].iloc[explorer.similar_rows([0], 6)["row"]]
    assert page.locator("#similar .text").all_inner_texts() == like.tolist()
    own = tree[[0 in rows for rows in tree["rows"]]]
    assert page.locator("#places button").all_inner_texts() == own["name"].tolist()
    for number, rows in enumerate(own["rows"]):
        page.click(f"#places button >> nth={number}")
        assert titles(page) == X["Title"].iloc[rows[:100]].tolist()
        page.go_back()
    page.click("#back")
    expect(page.locator("#rows button")).to_be_focused()


@pytest.mark.parametrize("touch", [False, True])
def test_a_point_is_selected_stays_marked_and_is_clear_of_names(visit, explorer, touch):
    page = visit(explorer, "#search=name117", **PHONE if touch else {})
    page.add_style_tag(content="#names button { pointer-events: none }")
    page.hover("#rows button")
    x, y = middle(page, "#pointed")
    if not touch:
        page.mouse.move(x, y)
        expect(page.locator("#tip")).to_contain_text("name117")
    (page.touchscreen.tap if touch else page.mouse.click)(x, y)
    expect(page.locator("#record h2")).to_have_text(X["Title"].iloc[117])
    expect(page.locator("#tip")).to_be_hidden()
    x, y = middle(page, "#selected")
    assert np.ptp(imread(BytesIO(page.screenshot()))[round(y), round(x), :3]) > 0.2  # it is drawn
    for box in (name.bounding_box() for name in page.locator("#names button:visible").all()):
        assert not (0 < x - box["x"] < box["width"] and 0 < y - box["y"] < box["height"])


def test_a_name_on_the_map_opens_its_cluster_and_search_stays_inside(visit, explorer):
    page = visit(explorer)
    name = page.locator("#names button").first.inner_text()
    page.click("#names button")
    expect(page.locator("#title")).to_have_text(name)
    n_rows = len(titles(page))
    page.fill("#search", "name")
    assert 30 < len(titles(page)) <= n_rows
    page.click("#scope button")
    page.click("#more")
    assert len(titles(page)) == 149


def test_back_forward_reload_and_a_link_show_the_same(visit, explorer):
    page = visit(explorer)
    steps = [
        lambda: page.select_option("#colour", label="Publisher"),
        lambda: page.click("#clusters li > button"),
        lambda: page.click("#values button"),
        lambda: page.locator("#search").press_sequentially("name"),
        lambda: page.click("#rows button"),
    ]
    seen = [shown(page)]
    for step in steps:
        step()
        seen.append(shown(page))
    assert len(set(map(str, seen))) == 6
    assert shown(visit(explorer, "#" + page.url.partition("#")[2])) == seen[-1]
    for expected in seen[-2::-1]:
        page.go_back()
        assert shown(page) == expected
    for expected in seen[1:]:
        page.go_forward()
        assert shown(page) == expected
    page.reload()
    assert shown(page) == seen[-1]
    page.fill("#search", "comet")
    expect(page.locator("#selected")).to_be_hidden()
    assert shown(visit(explorer, "#shelf=999&row=x&colour=9&value=1&map=a_b")) == seen[0]


def test_search_forgives_and_ranks_and_marks(visit, explorer):
    page = visit(explorer)
    rows = {
        "harry poter": 0,
        "potter, harry": 0,
        "JK Rowling": 0,
        "rowling, j. k.": 0,
        "children’s": 1,
    }
    rows |= {"Sundstol": 2, "STANISLAW": 2, "spiderman": 7, "spider man": 7, "c++": 7, "红楼": 8}
    rows |= {"salt and pepper": 9, "salt & pepper": 9}
    for query, row in rows.items():
        page.fill("#search", query)
        assert titles(page) == [X["Title"].iloc[row]], query
    page.fill("#search", "home")
    assert titles(page) == X["Title"].iloc[[5, 6, 3, 4]].tolist()
    assert page.locator("#rows mark").all_inner_texts() == [
        "Home",
        "Home",
        "home",
        "homely",
        "Homework",
    ]
    page.fill("#search", "Vidar Kind")
    assert titles(page) == X["Title"].iloc[[10, 9]].tolist()
    expect(page.locator("#count")).to_have_text("1 row found, and 1 with a near spelling")
    page.fill("#search", "?!")
    expect(page.locator("#count")).to_have_text("0 rows found")


def test_any_value_can_be_picked_and_shows_its_share_of_each_cluster(visit, explorer):
    page = visit(explorer)
    page.select_option("#colour", label="Author")
    expect(page.locator("#values")).to_contain_text("62 more values in 124 rows")
    page.fill("#find-value", "author 77")
    page.click("#values button")
    assert titles(page) == X["Title"].iloc[154:156].tolist()
    shares = page.locator("#profile .bar .quiet").all_inner_texts()
    assert [share.split(" · ")[1] for share in shares] == ["1", "1"]
    dots = [
        page.locator(f"{part} .swatch").first.get_attribute("style")
        for part in ("#rows", "#values")
    ]
    assert dots[0] == dots[1]


def test_all_values_that_match_are_picked_at_once_and_any_search_is_charted(visit, explorer):
    def charted(page):
        return sum(
            int(own.split(" · ")[1])
            for own in page.locator("#profile .bar .quiet").all_text_contents()
        )

    page, n_rows = visit(explorer), len(BOOKS)
    page.select_option("#colour", label="Author")
    page.fill("#find-value", "auth")
    page.click("#values .all")
    page.reload()
    assert charted(page) == n_rows
    assert (
        charted(visit(explorer, "#search=ace")) == BOOKS["Publisher"].str.contains("(?i)ace").sum()
    )


def small_library(titles, **columns):
    texts = [*titles, *X["Title"][11:]]
    pipeline = make_pipeline(lsa(4), KMeans(2, random_state=0)).fit(texts)
    padded = {name: np.resize(own, len(texts)) for name, own in columns.items()}
    return cluster.explore(pipeline, texts, columns=padded or None)


def test_a_value_is_found_by_whole_words_and_enter_picks_it(visit):
    names = [
        "DC Comics",
        "DC",
        "Little, Brown and Company",
        "Tor",
        "Storey",
        "Torch",
        "HarperCollins",
    ]
    page = visit(small_library([], Publisher=names + [f"House {n}" for n in range(42)]))
    page.select_option("#colour", label="Publisher")
    for typed, n_values in [("dc", 2), ("Tor", 1), ("torc", 1), ("harper collins", 1)]:
        page.fill("#find-value", typed)
        page.keyboard.press("Enter")
        assert len(titles(page)) == 3 * n_values + n_values * (typed == "dc"), typed
        page.click("#back")
        expect(page.locator("#clusters")).to_be_visible()


def test_a_romanised_name_is_found_while_it_is_typed_and_a_swap_ranks_first(visit):
    books = ["Sochinenii︠a︡ / Gorʹkiĭ", "Tales of Hawaiʻi", "The bard / Wilson", "A beard for Mary"]
    page = visit(small_library([*books, "The bread / Ann", "The dread / Bo"]))
    for word, row in [("gorkii", 0), ("Gorʹkiĭ", 0), ("hawaii", 1)]:
        for end in range(3, len(word) + 1):
            page.fill("#search", word[:end])
            assert books[row] in titles(page), word[:end]
    page = visit(small_library(["Kried", "A long book about what was fired"]), "#search=fried")
    assert titles(page)[0].endswith("fired")


def test_a_list_opens_at_its_top_and_says_its_order(visit, explorer):
    last = explorer.hierarchy().query("level == 'cluster'")["rows"].iloc[0][-1]
    page = visit(explorer, f"#row={last}", viewport={"width": 1200, "height": 500})
    page.click("#places button >> nth=1")
    expect(page.locator("#title")).to_be_in_viewport()
    expect(page.locator("#count")).to_contain_text("the most typical first")
    expect(page.locator("#notice")).to_be_hidden()


def test_the_pages_back_is_the_browsers(visit, explorer):
    page = visit(explorer)
    page.click("#clusters li > button")
    page.click("#rows button")
    page.click("#back")
    expect(page.locator("#rows")).to_be_visible()
    page.go_back()
    expect(page.locator("#clusters")).to_be_visible()


def test_a_year_in_brackets_after_another_calendars_counts(visit):
    page = visit(small_library([], Year=["Heisei 25 [2013]", "2013.", "c2014"]))
    page.select_option("#colour", label="Year")
    assert page.locator("#values button").all_inner_texts() == ["2013 100", "2014 49"]


def test_a_mixed_cluster_says_so_on_the_map_and_no_word_breaks_on_a_phone(visit):
    texts = [f"own{n} {'Telecommunications' * (n % 5 == 0)}" for n in range(100)] + ["soup"] * 50
    vectors = np.random.default_rng(0).normal(size=(150, 2)) + 20 * (np.arange(150) >= 100)[:, None]
    page = visit(cluster.explore(KMeans(2).fit(vectors), texts, vectors=vectors), **PHONE)
    name = drawn(page).locator("#names button:visible", has_text="Mixed: Telecommunications")
    page.add_style_tag(content="#names button { max-width: 5em !important }")  # as in a crowd
    n_lines = name.evaluate(
        """e => { const range = document.createRange(); range.selectNodeContents(e.firstChild);
            range.setStart(e.firstChild, 7); return range.getClientRects().length }"""
    )
    assert n_lines == 1


def test_a_search_shows_its_scope_and_offers_the_matches_elsewhere(visit, explorer):
    page = visit(explorer, "#row=50")
    page.click("#record dd button >> text=Author 25")
    page.fill("#search", "goblet")
    expect(page.locator("#scope")).to_contain_text("Author 25")
    page.click("text=1 row found elsewhere")
    assert titles(page) == [X["Title"].iloc[0]]
    expect(page.locator("#scope")).to_be_empty()


def test_in_a_search_parts_count_what_is_found_and_faint_points_open(visit, explorer):
    page = visit(explorer, "#shelf=0&search=name11")
    counts = [int(own.split(" · ")[-1]) for own in page.locator(".part").all_inner_texts()]
    assert 0 < sum(counts) == len(titles(page))
    page = visit(explorer, "#search=name117&row=117")
    page.add_style_tag(content="#names button { pointer-events: none }")
    page.hover("#similar button >> nth=-1")
    page.mouse.click(*middle(page, "#pointed"))
    expect(page.locator("#record h2")).not_to_contain_text("name117")


@pytest.mark.parametrize("in_notebook", [False, True])
def test_back_and_escape_go_one_step(visit, explorer, in_notebook):
    page = visit(explorer)
    if in_notebook:
        page.goto("about:blank")
        page.set_content(explorer._repr_html_())
    frame = page.frame_locator("iframe") if in_notebook else page
    frame.locator("#search").fill("goblet")
    frame.locator("#rows button").click()
    frame.locator("#places button").nth(1).click()
    page.keyboard.press("Escape")
    expect(frame.locator("#record h2")).to_contain_text("goblet")
    frame.locator("#back").click()
    expect(frame.locator("#count")).to_have_text("1 row found")


def test_on_a_phone_no_name_is_cut_and_a_cluster_opens_on_its_rows(visit, explorer):
    page = visit(explorer.rename({0: "Juvenile fiction, Picture books for children"}), **PHONE)
    names = drawn(page).locator("#names .cluster:visible")
    assert names.evaluate_all("all => all.map(e => e.scrollWidth <= e.clientWidth)") == [True] * 4
    page.tap("#clusters li > button")
    expect(page.locator("#rows li").first).to_be_in_viewport(ratio=1)


def test_a_cluster_shows_its_commonest_values_and_its_years(visit, explorer):
    page, counts = visit(explorer), explorer.counts("Year")
    page.select_option("#colour", label="Year")
    assert page.locator("#values button").all_inner_texts()[:2] == [
        "2000 to 2002 24",
        "2003 to 2005 24",
    ]
    listed = page.locator("#values button .swatch").evaluate_all(
        "all => all.map(e => e.style.background)"
    )
    assert len(set(listed)) == len(listed) == page.evaluate("SHADES.length")
    page.click("#values button")
    assert len(titles(page)) == 24
    page.click("#back")
    page.click("#clusters li > button")
    own = counts.loc[page.inner_text("#title")]
    expect(page.locator(".timeline i")).to_have_count(int(np.count_nonzero(own)))
    page.click("#profile details[open] .bar")
    assert len(titles(page)) == own.max()


def test_the_keyboard_alone_is_enough(visit, explorer):
    page = visit(explorer)
    for key in ["Tab", "Tab", "Tab", "ArrowRight", "+"]:
        page.keyboard.press(key)
    assert page.evaluate("state.view[0] > 0.5 && state.view[2] === 1.5")
    page.keyboard.press("Enter")
    expect(page.locator("#record h2")).to_be_focused()
    for key in ["Escape", "Tab", "Enter"]:
        page.keyboard.press(key)
    expect(page.locator("#title")).to_be_focused()
    page.keyboard.press("Escape")
    expect(page.locator("#clusters li > button").first).to_be_focused()
    page.fill("#search", "goblet")
    for key in ["Enter", "Enter"]:
        page.keyboard.press(key)
    expect(page.locator("#record h2")).to_contain_text("goblet")


def test_on_a_phone_the_map_and_the_way_back_stay_and_a_pinch_only_zooms(visit, explorer):
    page = visit(explorer, **PHONE)
    (x, y), touch = middle(page, "#map"), page.context.new_cdp_session(page)
    for kind, gap in (("touchStart", 20), ("touchMove", 40), ("touchMove", 60), ("touchEnd", 0)):
        fingers = [{"x": x + side * gap, "y": y, "id": side + 1} for side in (-1, 1) if gap]
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
    assert drawn(page).evaluate("state.view[2]") == pytest.approx(3, rel=0.1)
    assert not page.is_visible("#tip") and not page.is_visible("#record")
    page.tap("#clusters li > button")
    page.locator("#rows li").last.scroll_into_view_if_needed()
    for part in ("#map", "#back", "#search"):
        expect(page.locator(part)).to_be_in_viewport(ratio=1)


def test_text_stays_text_and_noise_is_listed(visit):
    texts = [*HOSTILE * 5, "x" * 3000, "lone \ud800 \0"]
    columns = pd.DataFrame({HOSTILE[0]: texts, "__proto__": texts}, dtype=object)
    pipeline = make_pipeline(TfidfVectorizer(), DBSCAN(0.3)).fit(texts)
    page = visit(cluster.explore(pipeline, texts, columns=columns).rename({0: HOSTILE[1]}), **PHONE)
    page.select_option("#colour", index=1)
    assert page.locator("#clusters li > button").last.inner_text().startswith("(noise)")
    for number, text in enumerate([*HOSTILE, "x" * 3000]):
        page.tap(f"#clusters li > button:first-child >> nth={number}")
        page.tap("#rows button")
        assert page.locator("#record h2").text_content() == text.strip()
        assert page.locator("#record h2").evaluate("e => e.matches(':dir(rtl)')") == (number == 3)
        assert page.evaluate("document.getElementById('side').scrollWidth") <= 360
        page.tap("#back")
        page.tap("#back")
    page.fill("#search", "<img src")
    assert page.evaluate("[window.ran, document.images.length]") == [None, 0]


def test_many_clusters_all_have_a_colour_and_a_name_on_the_map(visit):
    texts = [f"topic{n % 24} kind{n % 24} own{n}" for n in range(240)]
    pipeline = make_pipeline(lsa(24), KMeans(24, n_init=3, random_state=0)).fit(texts)
    page = visit(cluster.explore(pipeline, texts), viewport={"width": 1280, "height": 650})
    expect(page.locator("#names button:visible")).to_have_count(24)
    assert (
        len({dot.get_attribute("style") for dot in page.locator("#clusters .swatch").all()}) == 24
    )


def test_a_large_collection_is_sampled_and_shortened_and_says_so(visit, monkeypatch):
    monkeypatch.setattr(_limits, "MAX_PAGE_ROWS", 50)
    monkeypatch.setattr(_limits, "MAX_PAGE_BYTES", 20_000)
    texts = X["Title"] + " <" * 200
    page = visit(cluster.explore(make_pipeline(lsa(4), KMeans(4)).fit(texts), texts))
    expect(page.locator("h1")).to_have_text("160 rows in 4 clusters")
    expect(page.locator("#notice")).to_contain_text("a sample of 50 rows")
    expect(page.locator("#notice")).to_contain_text("Only the first")
    assert len(page.locator("#contents").text_content()) <= 20_000
    page.click(".exemplar >> nth=-1")
    row = int(page.url.split("row=")[1].split("&")[0])  # the address names a row of X
    assert page.inner_text("#record h2").startswith(X["Title"].iloc[row][:20])


@pytest.mark.filterwarnings("ignore:Number of distinct clusters")
@pytest.mark.parametrize("texts", [["one"], ["same words"] * 12], ids=len)
def test_rows_that_do_not_differ_get_a_map_too(visit, texts):
    page = visit(cluster.explore(make_pipeline(TfidfVectorizer(), KMeans(1)).fit(texts), texts))
    assert len(set(page.evaluate("points[0]"))) == len(texts)


def test_a_notebook_shows_the_page_in_a_frame(browser, explorer):
    page = browser.new_page(offline=True)
    page.set_content(explorer._repr_html_())
    frame = page.frame_locator("iframe")
    frame.locator("#clusters li > button").first.click()
    frame.locator("#rows button").first.click()
    expect(frame.locator("#record h2")).to_be_visible()
    assert page.evaluate("typeof nodes") == "undefined"
    page.close()
