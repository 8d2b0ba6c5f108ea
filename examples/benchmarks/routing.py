"""Routing on banking77: unseen intents, real messages, updates and a promised precision.

The part "repeats" tries the promise on repeated texts. "tags" is multi-label work on goemotions.
"""

from __future__ import annotations

import copy
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from _common import arguments, read_split, report, seconds
from _repeats import Recorded, repeats
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import f1_score, roc_auc_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import LinearSVC

from sklattn import AttentionClassifier, SelectiveClassifier, inspection, save
from sklattn.baselines import tfidf_classifier

GREETINGS = ["Hi support team,\n\n", "Good afternoon! ", "To whom it may concern: "]
SIGNATURES = [
    "\n\nYours faithfully,\nA. Customer\nExample Trading Company",
    " Many thanks and have a nice weekend",
    "\nCheers, J.",
    "\n--\nThis message is confidential. If you are not its addressee, delete it.",
]


def accuracy(model: Any, rows: pd.DataFrame) -> float:
    return 100 * model.score(rows["text"], rows["label"])


def updated(model: Any, rows: pd.DataFrame) -> tuple[Any, float]:
    """Return a copy of `model` that has learned `rows` too, and how long that took."""
    model = copy.copy(model)
    return model, seconds(model.update, rows["text"], rows["label"])


def as_mail(texts: pd.Series) -> list[str]:
    """Put each text between a greeting and a signature, which no default was tuned on."""
    return [GREETINGS[n % 3] + text + SIGNATURES[n % 4] for n, text in enumerate(texts)]


def draw(train: pd.DataFrame, test: pd.DataFrame, seed: int) -> dict[str, Any]:
    """Return the rows of one draw, by their use."""
    order = np.random.default_rng(seed).permutation(np.unique(train["label"]))
    known, others = order[:19], order[19:]
    pool = train[train["label"].isin(known)].sample(frac=1, random_state=seed)
    spare = pool[1500:]
    three = spare["label"].value_counts().index[:3]
    return {
        "first": pool[:1500],
        "update": spare[spare["label"].isin(three)][:100],
        "known": test[test["label"].isin(known)],
        "unseen": test[test["label"].isin(others)],
        "new": [
            (train[train["label"] == new][:20], test[test["label"] == new]) for new in others[:5]
        ],
    }


def measure(model: Any, rows: dict[str, Any]) -> dict[str, float]:
    known, before = rows["known"], accuracy(model, rows["known"])
    texts = pd.concat([known, rows["unseen"]])["text"]
    is_known, scores = np.arange(len(texts)) < len(known), model.score_samples(texts)
    corrected, took = updated(model, rows["update"])
    grown = [(updated(model, examples)[0], tests) for examples, tests in rows["new"]]

    def turned_away(messages: Any) -> float:
        return 100 * np.mean(model.score_samples(messages) < 0.05)

    return {
        "accuracy": before,
        "AUC": roc_auc_score(is_known, scores),
        "AUC of predict_proba": roc_auc_score(is_known, model.predict_proba(texts).max(axis=1)),
        "known under 0.05": 100 * np.mean(scores[is_known] < 0.05),
        "unseen under 0.05": 100 * np.mean(scores[~is_known] < 0.05),
        "with a phone's footer": turned_away(known["text"] + " Sent from my iPhone"),
        "as mail": turned_away(as_mail(known["text"])),
        "update": accuracy(corrected, known) - before,
        "update seconds": took,
        "new intent": np.mean([accuracy(one, tests) for one, tests in grown]),
        "new under 0.05": 100
        * np.mean([np.mean(one.score_samples(tests["text"]) < 0.05) for one, tests in grown]),
        "old intents": np.mean([accuracy(one, known) for one, _ in grown]) - before,
    }


def intents(args: Any) -> Iterator[dict[str, Any]]:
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
                grown = [pd.concat([rows["first"], examples]) for examples, _ in rows["new"]]
                grown = [tfidf_classifier().fit(own["text"], own["label"]) for own in grown]
                row["new intent"] = np.mean(list(map(accuracy, grown, [t for _, t in rows["new"]])))
                yield row | {"accuracy": accuracy(model, rows["known"])}
            else:
                linear = "auto" if name == "sklattn" else False
                model = AttentionClassifier(linear=linear, random_state=seed).fit(X, y)
                yield row | measure(model, rows)


def promise(args: Any) -> Iterator[dict[str, Any]]:
    """The test rows are the whole traffic. A draw takes 1,000 of them, with replacement."""
    train, test = read_split(args.data, "classify/banking77")
    order = np.random.default_rng(0).permutation(np.unique(train["label"]))
    X, y = test["text"].to_numpy(), test["label"].to_numpy()
    for n_unseen in (0, 8):
        known = train[train["label"].isin(order[n_unseen:])]
        model = AttentionClassifier(random_state=0).fit(known["text"], known["label"])
        frozen = FrozenEstimator(Recorded(model).fit(X))
        for precision, seed in product((0.95, 0.98), range(300)):
            rows = np.random.default_rng(seed).integers(len(y), size=1000)
            with warnings.catch_warnings(action="ignore"):  # that nothing is accepted
                selective = SelectiveClassifier(frozen, precision).fit(X[rows], y[rows])
            routed = selective.route(X).query("accepted")
            is_missed = np.sum(routed["label"] == y[routed.index]) < precision * len(routed)
            row = {"unseen intents": n_unseen, "precision": precision}
            yield row | {"accepted": 100 * len(routed) / len(y), "missed": 100 * is_missed}


def alarms(args: Any) -> Iterator[dict[str, Any]]:
    """A promise is made on 1,000 test rows of 69 intents, and 400 further rows are drawn."""
    train, test = read_split(args.data, "classify/banking77")
    unseen = np.random.default_rng(0).permutation(np.unique(train["label"]))[:8]
    known = train[~train["label"].isin(unseen)]
    model = AttentionClassifier(random_state=0).fit(known["text"], known["label"])
    X, y, is_new = test["text"].to_numpy(), test["label"].to_numpy(), test["label"].isin(unseen)
    frozen = FrozenEstimator(Recorded(model).fit(X))
    for precision, seed in product((0.9, 0.95), range(200)):
        random = np.random.default_rng(seed)
        checked, same = (random.choice(np.flatnonzero(~is_new), n) for n in (1000, 400))
        selective = SelectiveClassifier(frozen, precision).fit(X[checked], y[checked])
        shifted = np.append(same[:320], random.choice(np.flatnonzero(is_new), 80))
        for traffic, rows in {"unchanged": same, "a fifth unseen": shifted}.items():
            promise = inspection.report(selective, X[rows], y[rows]).promise
            row = {
                "precision": precision,
                "traffic": traffic,
                "predict": 100 * bool(selective.drift(X[rows])),
            }
            yield row | {name: 100 * (promise == name) for name in ("broken", "undecided", "kept")}


def update(args: Any) -> Iterator[dict[str, Any]]:
    """The whole command in a new process, with 100 rows to learn and 1,000 to check on."""
    train, test = (
        part.sample(frac=1, random_state=0) for part in read_split(args.data, "classify/banking77")
    )
    model = AttentionClassifier(random_state=0).fit(train[["text"]][100:], train["label"][100:])
    with tempfile.TemporaryDirectory() as folder:
        save(model, f"{folder}/old")
        train[:100].to_csv(f"{folder}/fixes.csv")
        test[:1000].to_csv(f"{folder}/checked.csv")
        flags = "update old fixes.csv --checked checked.csv --precision 0.95 --output new".split()
        for _ in range(3):
            command = [sys.executable, "-m", "sklattn", *flags]
            yield {"rows": 100, "seconds": seconds(subprocess.run, command, cwd=folder, check=True)}


def tags(args: Any) -> Iterator[dict[str, Any]]:
    train, test = read_split(args.data, "classify/goemotions")
    y = pd.concat([train, test])["labels"].str.get_dummies("|")
    for seed in args.seeds:
        few, svm = train.sample(3000, random_state=seed), LinearSVC(C=0.3, class_weight="balanced")
        ours, peer = (
            AttentionClassifier(random_state=seed),
            tfidf_classifier(OneVsRestClassifier(svm)),
        )
        for name, model in (("sklattn", ours), ("tfidf", peer)):
            found = model.fit(few["text"], y.loc[few.index]).predict(test["text"])
            row = {
                a: 100 * f1_score(y.loc[test.index], found, average=a) for a in ("micro", "macro")
            }
            yield {"model": name} | row | {"never predicted": np.sum(~found.any(axis=0))}


if __name__ == "__main__":
    parts = {"intents": (intents, ["model"]), "tags": (tags, ["model"])}
    parts["promise"] = promise, ["unseen intents", "precision"]
    parts |= {"alarms": (alarms, ["precision", "traffic"]), "update": (update, ["rows"])}
    parts["repeats"] = repeats, ["rows", "through", "precision"]
    chosen = arguments(
        __doc__, parts=parts, models=["sklattn", "network", "tfidf"], seeds=[0, 1, 2, 3]
    )
    for part, by in map(parts.get, chosen.parts):
        report(part(chosen), by)
