"""A few labels and many unlabelled rows: X_unlabeled, a teacher with an encoder, and its student.

The part "curve" draws few-labels.png in the working folder.
"""

from __future__ import annotations

import pickle
import time
from collections.abc import Iterator
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from _common import MINILM, arguments, read, report, seconds
from classification import calibration, load
from sklearn.cluster import KMeans
from sklearn.metrics import normalized_mutual_info_score

from sklattn import AttentionAutoencoder, AttentionClassifier, AttentionRegressor, distill
from sklattn.baselines import tfidf_classifier

SETS = ["trec6", "mr", "banking77", "stackoverflow"]
OTHERS = ["thucnews_zh", "seattle", "sst5"]
BY_CLASS = ["banking77", "stackoverflow"]
CURVE_SET, CURVE_SIZES = "banking77", [3, 10, 30]
NAMES = {
    "teacher": "Teacher: with an encoder",
    "student": "Its student: no encoder",
    "unlabeled": "With X_unlabeled",
    "default": "Default",
    "tfidf": "TF-IDF",
}


def compared(
    args: Any, data_set: str, size: int, seed: int, models: list[str]
) -> Iterator[dict[str, Any]]:
    """Yield each model's figures, for `size` labels in all or in each class."""
    train, test = load(args.data, data_set)
    few = (train.groupby("label") if data_set in BY_CLASS else train).sample(
        size, random_state=seed
    )
    X, y, rest = few["text"], few["label"], train["text"].drop(few.index)
    kind = AttentionRegressor if data_set == "sst5" else AttentionClassifier
    teacher = kind(encoder=f"hf://{MINILM}", encoder_cache=args.cache, random_state=seed)
    makers = {
        "tfidf": lambda: tfidf_classifier().fit(X, y),
        "default": lambda: kind(random_state=seed).fit(X, y),
        "unlabeled": lambda: kind(random_state=seed).fit(X, y, X_unlabeled=rest),
        "teacher": lambda: teacher.fit(X, y),
        "student": lambda: distill(teacher, train["text"], random_state=seed),
    }
    for name in filter(models.__contains__, makers):
        start, model = time.perf_counter(), makers[name]()
        row = {"set": data_set, "labels": len(few), "model": name, "seed": seed}
        row["seconds"] = time.perf_counter() - start
        row["score"] = 100 * model.score(test["text"], test["label"])
        if isinstance(model, AttentionClassifier):
            row |= calibration(model, test["text"], test["label"])
        if name == "student":
            row["agreement"] = 100 * model.teacher_agreement_
            if seed == 0:
                row |= speeds(teacher, model, test["text"][:500])
        yield row


def speeds(teacher: Any, student: Any, texts: pd.Series) -> dict[str, float]:
    """Return the texts a second of each, when the teacher has to encode them."""
    loaded = pickle.loads(pickle.dumps(teacher))  # it keeps no states
    loaded.predict(texts[:1])
    slow = len(texts) / seconds(loaded.predict, texts)
    fast = len(texts) / np.median([seconds(student.predict, texts) for _ in range(5)])
    return {"teacher/s": slow, "student/s": fast, "ratio": fast / slow}


def accuracy(args: Any) -> Iterator[dict[str, Any]]:
    for data_set in args.sets:
        models = args.models if data_set in SETS else {"default", "unlabeled"} & set(args.models)
        for seed in args.seeds:
            yield from compared(
                args, data_set, 10 if data_set in BY_CLASS else 300, seed, [*models]
            )


def draw_curve(scores: pd.Series) -> None:
    figure, ax = plt.subplots(figsize=(6.4, 4), layout="constrained")
    table = scores.unstack("model")
    for name, marker in zip(NAMES, "os^Dx", strict=True):
        if name in table:
            ax.plot(table.index, table[name], marker=marker, label=NAMES[name])
    ax.set(xscale="log", xlabel="Labelled rows", ylabel="Accuracy on the test rows, %")
    ax.set_title(f"{CURVE_SET}: 10,003 training rows, of which some are labelled")
    ax.set_xticks(table.index, [f"{n:,}" for n in table.index])
    ax.minorticks_off()
    ax.grid(alpha=0.3)
    ax.legend()
    figure.savefig("few-labels.png", dpi=110)


def vectors(args: Any) -> Iterator[dict[str, Any]]:
    """KMeans is fitted on each model's own vectors, and the teacher's is applied to both."""
    for data_set in args.collections:
        table = read(args.data, f"cluster/{data_set}")
        X, labels = table["text"], table["label"]
        teacher = AttentionAutoencoder(
            encoder=f"hf://{MINILM}", encoder_cache=args.cache, random_state=0
        ).fit(X)
        student = distill(teacher, X, random_state=0)
        found = {"teacher": teacher.transform(X), "student": student.transform(X)}
        fitted = {
            name: [KMeans(labels.nunique(), n_init=3, random_state=s).fit(own) for s in (0, 1)]
            for name, own in found.items()
        }
        row = {"set": data_set, "agreement": 100 * student.teacher_agreement_}
        for name, clusterers in (("teacher", "teacher"), ("student",) * 2, ("student", "teacher")):
            scores = [
                normalized_mutual_info_score(labels, k.predict(found[name]))
                for k in fitted[clusterers]
            ]
            row[f"{name}, {clusterers}'s KMeans"] = 100 * np.mean(scores)
        yield row


if __name__ == "__main__":
    chosen = arguments(
        __doc__,
        True,
        parts=["accuracy", "curve", "vectors"],
        sets=SETS + OTHERS,
        collections=["seattle", "gutenberg", "stackoverflow", "searchsnippets"],
        models=NAMES,
        seeds=[0, 1, 2],
    )
    if "student" in chosen.models:
        chosen.models.append("teacher")
    if "accuracy" in chosen.parts:
        report(accuracy(chosen), ["set", "model"])
    if "curve" in chosen.parts:
        rows = (
            row for n in CURVE_SIZES for row in compared(chosen, CURVE_SET, n, 0, chosen.models)
        )
        draw_curve(report(rows, ["set", "labels", "model"])["score"][CURVE_SET])
    if "vectors" in chosen.parts:
        report(vectors(chosen), ["set"])
