"""An exported file in JavaScript. These need `npm install` in examples/browser, as CI does."""

import json
import os
import re
import shutil
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pandas as pd
import pytest
from playwright.sync_api import expect

import sklattn
from tests.helpers import ROOT, TEXTS, WHICH, run_python, tiny, two_tags
from tests.supervised.test_selective import selective

EXAMPLE = ROOT / "examples" / "browser"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A copy of the example, with the router of the other tests as its model."""
    if not (EXAMPLE / "node_modules").exists() and not os.getenv("SKLATTN_NEEDS_BROWSER"):
        pytest.skip("onnxruntime-web is not installed")
    copy = tmp_path_factory.mktemp("browser")
    for name in ("index.html", "export_model.py"):
        shutil.copy(EXAMPLE / name, copy)
    (copy / "node_modules").symlink_to(EXAMPLE / "node_modules")
    sklattn.save(selective(), copy / "router")
    run_python(copy / "export_model.py", copy / "router")
    return copy


@pytest.fixture
def visit(folder, browser):
    """Opens the page on a phone, with the given model or else the router."""
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    page = browser.new_page(viewport={"width": 390, "height": 700})

    def opened(model=None):
        if model is not None:
            sklattn.to_onnx(model, folder / "other.onnx")
            page.route("**/model.onnx", lambda route: route.fulfill(path=folder / "other.onnx"))
        page.goto(f"http://127.0.0.1:{server.server_port}/")
        expect(page.get_by_role("status")).to_have_text("Type a text.", timeout=60_000)
        return page

    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield opened
        page.close()
        server.shutdown()


def test_the_page_classifies_as_python_does_while_the_user_types(visit):
    page = visit()
    for text in ("My CARD, the drac", "Größe 中文 👍🏽"):
        page.get_by_role("textbox").fill("")
        page.get_by_role("textbox").press_sequentially(text)
        label, probability, accepted = selective().route([text]).iloc[0]
        said = f"This is {label}." if accepted else "A person should read this one."
        page.wait_for_timeout(500)
        expect(page.get_by_role("status")).to_have_text(said)
        shown = page.locator("meter").first.evaluate("meter => meter.value")
        assert shown == pytest.approx(probability, abs=0.02)  # the file is compressed


def test_the_page_follows_the_thresholds_of_tags_and_fits_a_long_name(visit):
    long = "a_very_long_name_" * 6
    model = tiny("classifier").fit(TEXTS, two_tags(1 - WHICH, [long, "music"]))
    model.threshold_ = [0, 1]
    page = visit(model)
    page.get_by_role("textbox").fill("violin")
    expect(page.get_by_role("status")).to_have_text(f"Its tags are {long}.")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_the_page_runs_a_regressor_with_named_inputs(visit):
    X = pd.DataFrame({"subject": TEXTS, "size": range(48)})
    page = visit(model := tiny("regressor").fit(X, 1000 + 10 * X["size"]))
    page.get_by_label("subject").fill(TEXTS[7])
    page.get_by_label("size").fill("7")
    expect(page.get_by_role("status")).to_contain_text(f"is {model.predict(X[7:8])[0]:.5g}")


def test_the_manuals_javascript_runs_in_node(folder):
    (code,) = re.findall(
        r"^```js\n(.*?)^```", (ROOT / "docs/serving.md").read_text("utf-8"), re.S | re.M
    )
    (folder / "call.mjs").write_text(code, "utf-8")
    sklattn.to_onnx(selective(), folder / "router.onnx")
    printed = subprocess.check_output(["node", "call.mjs"], cwd=folder, text=True)
    expected = zip(
        selective().classes_, selective().predict_proba(["I lost my card"])[0], strict=True
    )
    assert dict(json.loads(printed)) == pytest.approx(dict(expected), abs=1e-5)
