"""The promised precision on traffic with repeated texts and rare labels, made from banking77."""

from __future__ import annotations

import contextlib
import io
import tempfile
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from _common import read, read_split
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import sklattn
from sklattn._cli.main import main

#: A draw has this many different messages, of this many intents. The others are the new traffic.
N_MESSAGES, N_INTENTS = 1200, 25
#: The draws for a promise around TF-IDF or a frozen model, and for those that train a network.
N_DRAWS, N_SLOW_DRAWS = 60, 10
Change = Callable[[pd.DataFrame, np.random.Generator], pd.DataFrame]


class Recorded(ClassifierMixin, BaseEstimator):
    """Answers for the texts of `fit` what a model answered once, so that many draws are quick."""

    def __init__(self, model: Any) -> None:
        self.model = model

    def fit(self, X: Any, y: Any = None) -> Recorded:
        self.texts_, self.classes_ = pd.Index(X).unique(), self.model.classes_
        self.probabilities_ = self.model.predict_proba(self.texts_)
        self.scores_ = self.model.score_samples(self.texts_)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        return self.probabilities_[self.texts_.get_indexer(X)]

    def predict(self, X: Any) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

    def score_samples(self, X: Any) -> np.ndarray:
        return self.scores_[self.texts_.get_indexer(X)]


def canned(rows: pd.DataFrame, random: np.random.Generator) -> pd.DataFrame:
    """A quarter of the rows are one message, which has one label in 70% of them."""
    labels = random.choice(np.unique(rows["label"])[:2], len(rows) // 3, p=[0.7, 0.3])
    return pd.concat([rows, pd.DataFrame({"text": "Please call me back.", "label": labels})])


def rare_labels(rows: pd.DataFrame, random: np.random.Generator) -> pd.DataFrame:
    """15% of the rows have a label that no other has. Each of those asks about two things."""
    own = [f"case {number}" for number in random.integers(10**9, size=len(rows))]
    is_rare = random.random(len(rows)) < 0.15
    longer = rows["text"] + " " + random.permutation(rows["text"].to_numpy())
    return rows.assign(
        text=np.where(is_rare, longer, rows["text"]), label=np.where(is_rare, own, rows["label"])
    )


def numbered(rows: pd.DataFrame, random: np.random.Generator) -> pd.DataFrame:
    """Each text occurs three times, with another reference number."""
    rows = pd.concat([rows] * 3)
    return rows.assign(text=[f"{text} Ref. {random.integers(10**6)}" for text in rows["text"]])


def greeted(rows: pd.DataFrame, random: np.random.Generator) -> pd.DataFrame:
    """Each text occurs three times, with any greeting and signature."""
    rows = pd.concat([rows] * 3)
    first = random.choice(["Hi there, ", "Dear team, ", "Good morning! ", ""], len(rows))
    last = random.choice([" Thanks a lot", " Kind regards", " Sent from my phone"], len(rows))
    return rows.assign(text=first.astype(object) + rows["text"].to_numpy() + last.astype(object))


CHANGES: dict[str, tuple[Change, float]] = {
    "a canned message": (canned, 0.95),
    "rare labels": (rare_labels, 0.9),
    "other numbers": (numbered, 0.95),
    "other greetings": (greeted, 0.95),
}


def outcome(selective: Any, new: pd.DataFrame) -> dict[str, float]:
    """A selective classifier of None stands for a refusal."""
    is_accepted = is_right = np.zeros(len(new), dtype=bool)
    if selective:
        routed = selective.route(
            new[["text"]] if hasattr(selective, "feature_names_in_") else new["text"]
        )
        is_accepted, is_right = routed["accepted"], routed["label"] == new["label"]
    delivered = 100 * is_right[is_accepted].mean() if is_accepted.any() else np.nan
    is_missed = bool(selective) and delivered < 100 * selective.precision
    return {"accepted": 100 * is_accepted.mean(), "delivered": delivered, "missed": 100 * is_missed}


def by_command(rows: pd.DataFrame, precision: float, seed: int) -> Any:
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        rows.to_csv(file := Path(folder, "rows.csv"), index=False)
        flags = f"--text text --label label --precision {precision} --seed {seed} --quiet"
        failed = main(["train", str(file), *flags.split(), "--output", f"{folder}/model"])
        return None if failed else sklattn.load(f"{folder}/model")


def whole_fits(data: Path) -> Iterator[dict[str, Any]]:
    table = read(data, "classify/banking77")
    table = table[table["label"].isin(np.unique(table["label"])[:: 77 // N_INTENTS])]
    peer = make_pipeline(TfidfVectorizer(sublinear_tf=True), LinearSVC())
    for name, (change, precision) in CHANGES.items():
        for seed in range(N_DRAWS):
            random = np.random.default_rng(seed)
            pool = table.sample(frac=1, random_state=seed)
            rows, new = (
                change(part, random).reset_index(drop=True)
                for part in (pool[:N_MESSAGES], pool[N_MESSAGES:])
            )
            selective = sklattn.SelectiveClassifier(peer, precision, random_state=seed)
            classifiers = {"Python": selective.fit(rows["text"], rows["label"])}
            if seed < N_SLOW_DRAWS:
                classifiers["the command"] = by_command(rows, precision, seed)
            for through, own in classifiers.items():
                yield {"rows": name, "through": through, "precision": precision} | outcome(own, new)


def frozen_fits(data: Path) -> Iterator[dict[str, Any]]:
    train, test = read_split(data, "classify/banking77")
    train = train.sample(2000, random_state=0)
    model = sklattn.AttentionClassifier(random_state=0).fit(train["text"], train["label"])
    for seed in range(N_DRAWS):
        new = test.sample(420, random_state=seed)
        draws = {
            "training rows": (pd.concat([new, train.sample(380, random_state=seed)]), 0.95),
            "ten times each": (pd.concat([new[:200]] * 10), 0.9),
        }
        for name, (rows, precision) in draws.items():
            selective = sklattn.SelectiveClassifier(FrozenEstimator(model), precision)
            found = outcome(selective.fit(rows["text"], rows["label"]), test)
            yield {"rows": name, "through": "Python", "precision": precision} | found


def repeats(args: Any) -> Iterator[dict[str, Any]]:
    with warnings.catch_warnings(action="ignore"):  # that nothing is accepted
        yield from whole_fits(args.data)
        yield from frozen_fits(args.data)
