"""A router on a quarter of banking77's intents: unseen intents, an update and a new intent."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from _common import arguments, read_split, report, seconds
from sklearn.metrics import roc_auc_score

from sklattn import AttentionClassifier
from sklattn.baselines import tfidf_classifier


def accuracy(model: Any, rows: pd.DataFrame) -> float:
    return 100 * model.score(rows["text"], rows["label"])


def continued(model: Any, rows: pd.DataFrame, method: str = "fit") -> tuple[Any, float]:
    """Return a copy of `model` that has learned `rows` too, and how long that took."""
    model = copy.deepcopy(model).set_params(warm_start=True)
    return model, seconds(getattr(model, method), rows["text"], rows["label"])


def draw(train: pd.DataFrame, test: pd.DataFrame, seed: int) -> dict[str, Any]:
    """Return the rows of one draw, by their use."""
    intents = np.random.default_rng(seed).permutation(np.unique(train["label"]))
    known, others = intents[:19], intents[19:]
    pool = train[train["label"].isin(known)].sample(frac=1, random_state=seed)
    spare = pool[1500:]
    three = spare["label"].value_counts().index[:3]
    return {
        "first": pool[:1500],
        "update": spare[spare["label"].isin(three)][:100],
        "known": test[test["label"].isin(known)],
        "unseen": test[test["label"].isin(others)],
        "new": [
            (train[train["label"] == new][:40], test[test["label"] == new]) for new in others[:5]
        ],
    }


def measure(model: Any, rows: dict[str, Any]) -> dict[str, float]:
    known, before = rows["known"], accuracy(model, rows["known"])
    texts = pd.concat([known, rows["unseen"]])["text"]
    is_known, scores = np.arange(len(texts)) < len(known), model.score_samples(texts)
    updated, took = continued(model, rows["update"])
    grown = [(continued(model, examples)[0], tests) for examples, tests in rows["new"]]
    return {
        "accuracy": before,
        "AUC": roc_auc_score(is_known, scores),
        "AUC of predict_proba": roc_auc_score(is_known, model.predict_proba(texts).max(axis=1)),
        "known under 0.05": 100 * np.mean(scores[is_known] < 0.05),
        "unseen under 0.05": 100 * np.mean(scores[~is_known] < 0.05),
        "warm_start": accuracy(updated, known) - before,
        "partial_fit": accuracy(continued(model, rows["update"], "partial_fit")[0], known) - before,
        "update seconds": took,
        "new intent": np.mean([accuracy(one, tests) for one, tests in grown]),
        "new under 0.05": 100
        * np.mean([np.mean(one.score_samples(tests["text"]) < 0.05) for one, tests in grown]),
        "old intents": np.mean([accuracy(one, known) for one, _ in grown]) - before,
    }


def results(args: Any) -> Iterator[dict[str, Any]]:
    train, test = read_split(args.data, "classify/banking77")
    for seed in args.seeds:
        rows = draw(train, test, seed)
        X, y = rows["first"]["text"], rows["first"]["label"]
        for name in args.models:
            row = {"model": name, "seed": seed}
            if name == "tfidf":
                model = tfidf_classifier().fit(X, y)
                tests = pd.concat([rows["known"], rows["unseen"]])
                margins = model.decision_function(tests["text"]).max(axis=1)
                row["AUC"] = roc_auc_score(tests["label"].isin(y), margins)
                yield row | {"accuracy": accuracy(model, rows["known"])}
            else:
                linear = "auto" if name == "sklattn" else False
                model = AttentionClassifier(linear=linear, random_state=seed).fit(X, y)
                yield row | measure(model, rows)


if __name__ == "__main__":
    chosen = arguments(__doc__, models=["sklattn", "network", "tfidf"], seeds=[0, 1, 2, 3])
    report(results(chosen), ["model"])
