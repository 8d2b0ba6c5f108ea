"""The cost of serving from sklattn-lite and from an ONNX file, beside TF-IDF.

It needs Linux and uv. Lite and ONNX Runtime each get a new environment, and each side takes five
turns in new processes on one core. The last two parts compare the files' answers with Python's.
"""

from __future__ import annotations

import copy
import json
import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import onnxruntime
import pandas as pd
from _common import argument_parser, read, read_split, report
from _repeats import Recorded
from sklearn.frozen import FrozenEstimator

import sklattn
from sklattn.baselines import tfidf_classifier

HERE = Path(__file__).resolve().parent
ONE_CORE = os.environ | {"OMP_NUM_THREADS": "1"}


def install(folder: Path, requirement: Any) -> Path:
    """Return the Python of a new environment that holds `requirement`, and print its size."""
    python = folder / "bin" / "python"
    subprocess.run(["uv", "venv", "-q", "--python", sys.executable, folder], check=True)
    options = "-q", "--compile-bytecode", "--link-mode", "copy", "--python", python
    subprocess.run(["uv", "pip", "install", *options, requirement], check=True)
    size = subprocess.check_output(["du", "-sm", folder], text=True).split()[0]
    print(f"A fresh environment with {folder.name} takes {size} MB.", flush=True)
    return python


def turn(python: Path, model: Path, texts: Path, side: str) -> dict[str, float]:
    start, command = time.time(), [python, HERE / "_serve.py", model, texts, side.split(", ")[-1]]
    result = json.loads(subprocess.check_output(command, env=ONE_CORE))
    return {
        "file, MB": sum(p.stat().st_size for p in (model, *model.glob("*"))) / 1e6,
        "first answer, s": result["answered"] - start,
        "peak memory, MB": result["memory"],
        "one text, ms": 1000 * result["one"],
        "all texts, ms": 1000 * result["all"],
    }


def cost(args: Any, work: Path) -> None:
    lite, runtime = (
        install(work / "lite", HERE.parents[1] / "lite"),
        install(work / "onnxruntime", "onnxruntime"),
    )
    train, test = read_split(args.data, "classify/banking77")
    (work / "texts").write_text(json.dumps(test["text"].tolist()))
    sklattn.save(model := fitted(args.data, "classify/banking77", None), work / "model")
    sklattn.to_onnx(model, work / "whole.onnx")
    sklattn.to_onnx(model, work / "small.onnx", compress=True)
    selective = sklattn.SelectiveClassifier(FrozenEstimator(model)).fit(test["text"], test["label"])
    sklattn.save(selective, work / "selective")
    joblib.dump(tfidf_classifier().fit(train["text"], train["label"]), work / "tfidf")
    sides = {
        "TF-IDF": (lite, work / "tfidf"),
        "lite": (lite, work / "model"),
        "lite, with score": (lite, work / "model"),
        "lite, route": (lite, work / "selective"),
        "ONNX": (runtime, work / "whole.onnx"),
        "ONNX, compressed": (runtime, work / "small.onnx"),
    }
    if args.student:
        sklattn.to_onnx(sklattn.load(args.student), work / "student.onnx", compress=True)
        sides |= {"student, lite": (lite, args.student)}
        sides |= {"student, compressed": (runtime, work / "student.onnx")}
    turns = [{"side": side} | turn(*sides[side], work / "texts", side) for side in [*sides] * 5]
    print(pd.DataFrame(turns).groupby("side", sort=False).median().round(2).to_string())


def long_texts(args: Any, work: Path) -> None:
    """The file of 4,000 texts of 70 words, and its memory for one text that is half one clause."""
    rows = read_split(args.data, "titles/patent_abstracts")[0][:4000]
    texts = rows["text"].str.split().str[:70].str.join(" ")
    model = sklattn.AttentionClassifier(random_state=0).fit(
        texts, rows["title"].str.contains("(?i)method")
    )
    sklattn.to_onnx(model, work / "long.onnx", compress=True)
    words = " ".join(texts[:400]).split()
    for n_words in (100, 10_000, 20_000):
        bare = [word for word in words if word.isalpha()][: n_words // 2]
        (work / "texts").write_text(json.dumps([" ".join(words[: n_words // 2] + bare)]))
        print(n_words, "words:", turn(Path(sys.executable), work / "long.onnx", work / "texts", ""))


@cache
def fitted(data: Path, name: str, n_rows: int | None) -> Any:
    table = read(data, name)
    rows = table[table["split"] == "train"] if "split" in table else table
    rows = rows.sample(min(n_rows or len(rows), len(rows)), random_state=0)
    y = rows["label"] if "label" in rows else rows["text"].str.len() % 2  # any will do to compare
    return sklattn.AttentionClassifier(random_state=0).fit(rows["text"], y)


def answers(model: Any, texts: list[str], path: Path, compress: bool) -> list[np.ndarray]:
    sklattn.to_onnx(model, path, compress)
    session = onnxruntime.InferenceSession(path)
    rows = [np.array([t.encode() for t in texts[n : n + 32]]) for n in range(0, len(texts), 32)]
    found = [
        session.run(["probabilities", "score"], {"text": own.view(np.uint8).reshape(len(own), -1)})
        for own in rows
    ]
    return list(map(np.concatenate, zip(*found, strict=True)))


def agreement(args: Any, work: Path) -> None:
    def results() -> Iterator[dict[str, Any]]:
        for name in args.sets:
            model, table = fitted(args.data, name, 300), read(args.data, name)
            texts = table["text"].sample(1500, random_state=1).str.normalize("NFC").tolist()
            found, score = answers(model, texts, work / "a.onnx", False)
            gaps = {"probabilities": np.abs(found - model.predict_proba(texts)).max(axis=1)}
            gaps["score"] = np.abs(score - model.score_samples(texts))
            yield {"set": name} | {k: 100 * np.mean(gap < 1e-4) for k, gap in gaps.items()}

    report(results(), ["set"])


def compression(args: Any, work: Path) -> None:
    """The promise is made for the exact model on 1,000 test rows, and checked on all of them."""

    def results() -> Iterator[dict[str, Any]]:
        for name in ("classify/banking77", "classify/trec6"):
            model, test = fitted(args.data, name, None), read_split(args.data, name)[1]
            texts, y = test["text"].to_numpy(), test["label"].to_numpy()
            exact = Recorded(model).fit(texts)
            small = copy.copy(exact)
            small.probabilities_, small.scores_ = answers(
                model, exact.texts_.tolist(), work / "a.onnx", True
            )
            sides = {"exact": exact, "compressed": small}
            for seed, (side, recorded) in product(range(200), sides.items()):
                rows = np.random.default_rng(seed).integers(len(y), size=1000)
                selective = sklattn.SelectiveClassifier(FrozenEstimator(exact), 0.98)
                with warnings.catch_warnings(action="ignore"):  # that nothing is accepted
                    selective.fit(texts[rows], y[rows]).estimator_ = recorded
                routed = selective.route(texts)
                right, accepted = routed["label"] == y, routed["accepted"]
                row = {"accuracy": right.mean(), "accepted": accepted.mean()}
                row["missed"] = right[accepted].sum() < 0.98 * accepted.sum()
                yield {"set": name, "side": side} | {k: 100 * v for k, v in row.items()}

    print(pd.DataFrame(results()).groupby(["set", "side"], sort=False).mean().round(2).to_string())


if __name__ == "__main__":
    classified = ["trec6", "banking77", "mr", "stackoverflow", "thucnews_zh", "sst5", "goemotions"]
    sets = [f"classify/{name}" for name in classified]
    sets += [f"cluster/{name}" for name in ("seattle", "gutenberg", "searchsnippets")]
    sets += ["titles/patent_abstracts", "titles/patent_claims"]
    parts = {part.__name__: part for part in (cost, long_texts, agreement, compression)}
    parser = argument_parser(__doc__, parts=parts, sets=sets)
    parser.add_argument(
        "--student", type=Path, help="banking77's, as distilling.py --save writes it"
    )
    chosen = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for asked in chosen.parts:
            parts[asked](chosen, Path(scratch))
