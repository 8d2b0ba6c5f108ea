import json
import os
import runpy
import socket
import subprocess
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.client import HTTPConnection

import numpy as np
import pandas as pd
import pytest
from fastapi.testclient import TestClient

import sklattn
from tests.helpers import ROOT, TEXTS, WHICH, fit_tiny, run_python, tiny, two_tags
from tests.supervised.test_selective import selective


def test_every_saved_model_runs_without_importing_keras():
    assert "without Keras" in run_python("-m", "tests.released").stdout


def test_lite_lacks_only_what_serving_does_not_need():
    full, lite = (
        set(tomllib.loads((folder / "pyproject.toml").read_text())["project"]["dependencies"])
        for folder in (ROOT, ROOT / "lite")
    )
    assert lite < full
    names = {requirement.split(">")[0].split("=")[0] for requirement in full - lite}
    assert names == {"icu4py", "keras", "ml_dtypes", "scikeras", "tensorflow", "xopen"}


@pytest.fixture
def post(tmp_path):
    sklattn.save(fit_tiny("classifier"), tmp_path / "model")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port, descriptor = listener.getsockname()[1], listener.fileno()
        command = f"examples.serve:app --preload --workers 2 --bind fd://{descriptor}"
        command += " --worker-class uvicorn_worker.UvicornWorker"
        server = subprocess.Popen(
            [sys.executable, "-m", "gunicorn", *command.split()],
            cwd=ROOT,
            env=os.environ | {"MODEL": str(tmp_path / "model"), "HOME": str(tmp_path)},
            pass_fds=[descriptor],
        )

    def post(route, texts):
        connection = HTTPConnection("127.0.0.1", port, timeout=60)
        body, headers = json.dumps({"texts": texts}), {"Content-Type": "application/json"}
        connection.request("POST", route, body, headers)
        with connection.getresponse() as response:
            return response.status, json.load(response)

    yield post
    server.terminate()
    server.wait(60)


def test_the_example_service_answers_from_forked_workers(post):
    model = fit_tiny("classifier")
    with ThreadPoolExecutor(4) as pool:
        answers = [body[0] for _, body in pool.map(lambda text: post("/predict", [text]), TEXTS)]
    assert [answer["label"] for answer in answers] == model.predict(TEXTS).tolist()
    assert [a["probability"] for a in answers] == pytest.approx(model.predict_proba(TEXTS).max(1))
    status, (words, empty) = post("/explain", ["Green violin", ""])
    assert (status, len(empty)) == (200, 1)
    assert [(word["token"], word["end"]) for word in words] == [("Green", 5), ("violin", 12)]
    assert post("/predict", [])[0] == 422


MODELS = {
    "multi-label": lambda: tiny("classifier").fit(TEXTS, two_tags(1 - WHICH, "ab")),
    "bytes": lambda: tiny("classifier").fit(TEXTS, np.array([b"a", b"\xff"])[WHICH]),
    "selective": selective,
    "no attention": lambda: fit_tiny("classifier", attention=False),
    "table": lambda: tiny("classifier").fit(pd.DataFrame({"a": TEXTS, "b": TEXTS}), WHICH),
    **{kind: partial(fit_tiny, kind) for kind in ("regressor", "autoencoder", "generator")},
}


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")  # the table gets texts
@pytest.mark.parametrize("name", MODELS)
def test_no_request_gets_a_500(name, tmp_path, monkeypatch):
    sklattn.save(MODELS[name](), tmp_path)
    monkeypatch.setenv("MODEL", str(tmp_path))
    client = TestClient(runpy.run_path(str(ROOT / "examples" / "serve.py"))["app"])

    def post(route, body):
        return client.post(route, content=body, headers={"Content-Type": "application/json"})

    for route in ("/predict", "/explain"):
        answer = post(route, json.dumps({"texts": ["Green violin", "", "\0é"]}))
        refused = name == "table" or (name, route) == ("no attention", "/explain")
        assert (answer.status_code, len(answer.json())) == ((422, 1) if refused else (200, 3))
        for body in (b'{"texts": ["a\\ud800"]}', b'{"texts": [NaN]}', b"\xff", b"[" * 5000, b""):
            assert post(route, body).status_code < 500
    if name == "selective":
        body = json.dumps({"texts": ["card card", "the loan naol"]})
        assert [row["accepted"] for row in post("/predict", body).json()] == [True, False]
        assert post("/explain", body).json()[0][0]["contribution"] > 0
    if name == "multi-label":
        assert post("/predict", json.dumps({"texts": ["violin"]})).json()[0]["labels"] == ["b"]


def test_lite_has_no_symbolic_link_and_the_same_licence():
    assert not any(path.is_symlink() for path in (ROOT / "lite").iterdir())
    assert (ROOT / "lite" / "LICENSE").read_text() == (ROOT / "LICENSE").read_text()
