"""A text's vectors beside other columns, and what class_weight does to a rare class."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from _common import arguments, read_split, report, seconds
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import balanced_accuracy_score, log_loss, mean_squared_error, roc_auc_score

from sklattn import AttentionClassifier, AttentionRegressor
from sklattn.baselines import lsa


def other_columns(y: pd.Series, is_number: bool, random: np.random.Generator) -> np.ndarray:
    """Return noisy numbers that tell part of the answer: one, or one for each of many classes."""
    exact = y.to_numpy(float)[:, None] if is_number else pd.get_dummies(y).to_numpy(float)
    exact = exact[:, :1] if exact.shape[1] == 2 else exact
    return exact + random.normal(0, 1.5 if is_number else 0.6, exact.shape)


def losses(features: list[np.ndarray], y: list[pd.Series], is_number: bool) -> dict[str, float]:
    """Return the test rows' log loss or squared error after a linear model, and after boosting."""
    if is_number:
        models = Ridge(), HistGradientBoostingRegressor(random_state=0)
        found = [
            mean_squared_error(y[1], m.fit(features[0], y[0]).predict(features[1])) for m in models
        ]
    else:
        models = LogisticRegression(max_iter=1000), HistGradientBoostingClassifier(random_state=0)
        found = [
            log_loss(y[1], m.fit(features[0], y[0]).predict_proba(features[1])) for m in models
        ]
    return dict(zip(["linear", "boosting"], found, strict=True))


def features(args: Any) -> Iterator[dict[str, Any]]:
    """1,500 training rows. The later step has scikit-learn's defaults."""
    for name, seed in ((name, seed) for name in args.sets for seed in args.seeds):
        train, test = read_split(args.data, f"classify/{name}")
        train, test, is_number = (
            train.sample(1500, random_state=seed),
            test.sample(frac=1, random_state=0)[:2200],
            name == "sst5",
        )
        y = [train["label"], test["label"]]
        columns = np.split(
            other_columns(pd.concat(y), is_number, np.random.default_rng(seed)), [1500]
        )
        model = (AttentionRegressor if is_number else AttentionClassifier)(random_state=seed)
        svd, cross_fitted = lsa(random_state=seed), []
        taken = seconds(lambda: cross_fitted.append(model.fit_transform(train["text"], y[0])))  # noqa: B023
        ratio = taken / seconds(model.fit, train["text"], y[0])
        vectors = {
            "none": [own[:, :0] for own in columns],
            "TF-IDF and SVD": [svd.fit_transform(train["text"]), svd.transform(test["text"])],
            "fit, then transform": [model.transform(own["text"]) for own in (train, test)],
            "fit_transform": [cross_fitted[0], model.transform(test["text"])],
        }
        for kind, own in vectors.items():
            joined = [np.hstack(pair) for pair in zip(columns, own, strict=True)]
            row = {"set": name, "text": kind} | losses(joined, y, is_number)
            yield row | ({"times fit": ratio} if kind == "fit_transform" else {})


def class_weight(args: Any) -> Iterator[dict[str, Any]]:
    """Is a comment annoyed? About 6% of the 4,000 training rows are."""
    train, test = read_split(args.data, "classify/goemotions")
    for seed, weight in ((seed, weight) for seed in args.seeds for weight in (None, "balanced")):
        rows = train.sample(4000, random_state=seed)
        y, y_test = (own["labels"].str.contains("annoyance") for own in (rows, test))
        model = AttentionClassifier(class_weight=weight, random_state=seed).fit(rows["text"], y)
        row = {"class_weight": str(weight)}
        row["AUC"] = roc_auc_score(y_test, model.predict_proba(test["text"])[:, 1])
        yield row | {"mean recall": balanced_accuracy_score(y_test, model.predict(test["text"]))}


if __name__ == "__main__":
    parts = {
        "features": (features, ["set", "text"]),
        "class-weight": (class_weight, ["class_weight"]),
    }
    chosen = arguments(
        __doc__, parts=parts, sets=["mr", "trec6", "sst5", "thucnews_zh"], seeds=[0, 1, 2]
    )
    for measure, by in map(parts.get, chosen.parts):
        report(measure(chosen), by)
