"""The cost of serving from sklattn-lite, beside TF-IDF, on one core. It needs Linux.

It installs lite into a new environment, where each side takes five turns in new processes.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import tempfile
import time
import venv
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import joblib
import pandas as pd
from _common import read_split

import sklattn
from sklattn.baselines import tfidf_classifier

HERE = Path(__file__).resolve().parent
ONE_CORE = os.environ | {"OMP_NUM_THREADS": "1"}


def install_lite(folder: Path) -> Path:
    """Return the Python of a new environment that holds lite."""
    venv.create(folder, with_pip=True)
    python = folder / "bin" / "python"
    subprocess.run([python, "-m", "pip", "install", "-q", HERE.parent.parent / "lite"], check=True)
    return python


def turn(python: Any, model: Path, texts: Path) -> dict[str, float]:
    start = time.time()
    output = subprocess.check_output([python, HERE / "_serve.py", model, texts], env=ONE_CORE)
    result = json.loads(output)
    return {
        "first answer, s": result["answered"] - start,
        "peak memory, MB": result["memory"],
        "one text, ms": 1000 * result["one"],
        "all texts, ms": 1000 * result["all"],
    }


def turns(args: argparse.Namespace, python: Path, work: Path) -> Iterator[dict[str, Any]]:
    titles = {"epochs": 1, "batch_size": 32, "early_stopping": False, "consensus": False}
    jobs = [
        ("classify/banking77", "label", "AttentionClassifier", {}, None),
        ("titles/patent_abstracts", "title", "AttentionGenerator", titles, 3000),
    ]
    for data_set, column, name, parameters, n_rows in jobs:
        train, test = read_split(args.data, data_set)
        X, y = train["text"][:n_rows], train[column][:n_rows]
        test = test[:500] if n_rows else test
        (work / "texts").write_text(json.dumps(test["text"].tolist()))
        sklattn.save(getattr(sklattn, name)(random_state=0, **parameters).fit(X, y), work / name)
        sides = {"lite": work / name}
        if column == "label":
            joblib.dump(tfidf_classifier().fit(X, y), work / "tfidf")
            sides["TF-IDF"] = work / "tfidf"
        for side, model in list(sides.items()) * 5:
            measured = turn(python, model, work / "texts")
            yield {"set": f"{data_set}, {len(test)} texts", "side": side} | measured


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that docs/benchmarks.md describes")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        lite = install_lite(Path(scratch, "lite"))
        size = subprocess.check_output(["du", "-sm", lite.parent.parent], text=True).split()[0]
        print(f"A fresh environment with lite takes {size} MB.", flush=True)
        table = pd.DataFrame(turns(arguments, lite, Path(scratch)))
    medians = table.groupby(["set", "side"], sort=False).median()
    print(medians.round(2).to_string(), "\n\nOver lite's:")
    print(medians.div(medians.xs("lite", level="side"), level="set").round(2).to_string())
