"""From the names of the classes to a few labels, with MiniLM, beside the simple recipes."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
import pandas as pd
from _common import MINILM, arguments, mean_states, read, read_split, report, seconds
from classification import calibration
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from unlabelled import speeds

from sklattn import AttentionClassifier, distill
from sklattn.inspection import suggest

SETS = ["trec6", "mr", "stackoverflow", "searchsnippets", "gutenberg", "banking77"]
SAMPLES = {"stackoverflow": (6000, 2000), "mr": (4000, 1500)}
Rows = Iterator[dict[str, Any]]


@dataclass(frozen=True)
class Problem:
    """A name for each class, texts whose labels are only given on request, and test rows."""

    names: pd.DataFrame
    unlabelled: pd.DataFrame
    test: pd.DataFrame
    cache: str | None

    @classmethod
    def of(cls, args: Any, name: str) -> Problem:
        if name in ("searchsnippets", "gutenberg"):
            table = read(args.data, f"cluster/{name}").sample(frac=1, random_state=0)
            parts = [table[:6000], table[-2000:]]
        else:
            parts = list(read_split(args.data, f"classify/{name}"))
        if name in SAMPLES:
            parts = [p.sample(n, random_state=0) for p, n in zip(parts, SAMPLES[name], strict=True)]
        names = json.loads((args.data / "descriptions.json").read_text("utf-8"))[name]
        names = pd.DataFrame({"text": names.values(), "label": names.keys()})
        return cls(names, *(part.astype({"label": str}) for part in parts), args.cache)

    def fit(self, rows: pd.DataFrame, seed: int, unlabelled: Any = None, **options: Any) -> Any:
        options = {"encoder": f"hf://{MINILM}", "encoder_cache": self.cache} | options
        model = AttentionClassifier(random_state=seed, **options)
        return model.fit(rows["text"], rows["label"], X_unlabeled=unlabelled)

    def score(self, model: Any) -> float:
        return 100 * model.score(self.test["text"], self.test["label"])

    def error(self, model: Any) -> float:
        return calibration(model, self.test["text"], self.test["label"])["ECE"]

    def logistic(self, rows: pd.DataFrame) -> float:
        search = GridSearchCV(LogisticRegression(max_iter=500), {"C": [1, 10, 100]}, cv=3)
        search.fit(mean_states(rows["text"], self.cache), rows["label"])
        return 100 * search.score(mean_states(self.test["text"], self.cache), self.test["label"])


def names(problem: Problem, seed: int) -> dict[str, float]:
    """The names and the unlabelled texts, and no label."""
    rows, own = (mean_states(p["text"], problem.cache) for p in (problem.test, problem.names))
    nearest = problem.names["label"].to_numpy()[(rows @ own.T).argmax(axis=1)]
    model = problem.fit(problem.names, seed, problem.unlabelled["text"])
    student = distill(model, problem.unlabelled["text"], random_state=seed)
    return {
        "cosine": 100 * np.mean(nearest == problem.test["label"]),
        "sklattn": problem.score(model),
        "student": problem.score(student),
        "student's speed": speeds(model, student, problem.test["text"][:200])["ratio"],
    }


def rounds(problem: Problem, seed: int) -> dict[str, float]:
    """Then ten labels a class, and 120 at least: in four rounds of `suggest`, or at random."""
    unlabelled, total = problem.unlabelled, max(120, 10 * len(problem.names))
    rows = problem.names
    model = problem.fit(rows, seed, unlabelled["text"])

    def one_round(n: int) -> None:
        nonlocal rows, model
        rows = pd.concat([rows, unlabelled.iloc[suggest(model, unlabelled["text"], n)]])
        model = problem.fit(rows, seed, unlabelled["text"])

    taken = [seconds(one_round, len(part)) for part in np.array_split(range(total), 4)]
    drawn = unlabelled.sample(total, random_state=seed)
    at_random = problem.fit(pd.concat([problem.names, drawn]), seed, unlabelled["text"])
    return {
        "suggested": problem.score(model),
        "random": problem.score(at_random),
        "logistic": problem.logistic(drawn),
        "seconds a round": np.mean(taken),
        "calibration error, suggested": problem.error(model),
        "calibration error, random": problem.error(at_random),
    }


def labels_alone(problem: Problem, seed: int) -> dict[str, float]:
    """Ten random labels a class, and nothing else."""
    rows = problem.unlabelled.groupby("label").sample(10, random_state=seed)
    model = problem.fit(rows, seed)
    row = {"sklattn": problem.score(model), "logistic": problem.logistic(rows)}
    return row | {"calibration error": problem.error(model)}


def calibrated(problem: Problem, seed: int) -> dict[str, float]:
    """A teacher of 300 random labels, or of ten a class if that is more, and its student."""
    rows = problem.unlabelled.sample(max(300, 10 * len(problem.names)), random_state=seed)
    teacher = problem.fit(rows, seed)
    student = distill(teacher, problem.unlabelled["text"], random_state=seed)
    models = {"teacher": teacher, "student": student}
    errors = {f"{name}'s error": problem.error(model) for name, model in models.items()}
    return {name: problem.score(model) for name, model in models.items()} | errors


def uneven(problem: Problem, seed: int) -> dict[str, float]:
    """No encoder, and ten labels a class. The n-th class keeps an n-th of its other rows."""
    random = np.random.default_rng(seed)
    ranks = dict(zip(random.permutation(problem.names["label"]), count(1)))
    rows = problem.unlabelled.groupby("label").sample(10, random_state=seed)
    unlabelled, test = (
        part[random.random(len(part)) < max(1, len(ranks) / 8) / part["label"].map(ranks)]
        for part in (problem.unlabelled.drop(rows.index), problem.test)
    )
    problem = Problem(problem.names, unlabelled, test, None)
    return {
        "labels alone": problem.score(problem.fit(rows, seed, encoder=None)),
        "with the unlabelled texts": problem.score(
            problem.fit(rows, seed, unlabelled["text"], encoder=None)
        ),
    }


def results(args: Any, part: Any) -> Rows:
    for name in args.sets:
        for seed in args.seeds[: 1 if part is names else None]:
            yield {"set": name, "seed": seed} | part(Problem.of(args, name), seed)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (names, rounds, labels_alone, calibrated, uneven)}
    chosen = arguments(__doc__, True, parts=parts, sets=SETS, seeds=[0, 1, 2])
    for asked in chosen.parts:
        print(report(results(chosen, parts[asked]), ["set"]).mean().round(1).to_string())
