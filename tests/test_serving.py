import json
import os
import socket
import subprocess
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection

import pytest

import sklattn
from tests.helpers import ROOT, TEXTS, fit_tiny, run_python


def test_every_saved_model_runs_without_importing_keras():
    assert "without Keras" in run_python("-m", "tests.released").stdout


def test_lite_lacks_only_what_serving_does_not_need():
    full, lite = (
        set(tomllib.loads((folder / "pyproject.toml").read_text())["project"]["dependencies"])
        for folder in (ROOT, ROOT / "lite")
    )
    assert lite < full
    names = {requirement.split(">")[0].split("=")[0] for requirement in full - lite}
    assert names == {"icu4py", "keras", "ml_dtypes", "scikeras", "tensorflow", "tqdm"}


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
