"""How much of MiniLM's lead a student keeps, when all the rows are labelled and when few are.

The model "model2vec" needs: pip install "model2vec[distill,train]"
The student's settings were chosen on training rows of banking77 and mr.
"""

from __future__ import annotations

import tempfile
import time
from collections.abc import Iterator
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from _common import MINILM, argument_parser, report
from few_labels import SETS, Problem
from serving import answers

import sklattn

Rows = Iterator[dict[str, Any]]


@cache
def static_vectors() -> Any:
    from model2vec.distill import distill

    return distill(MINILM)


def model2vec(problem: Problem, rows: pd.DataFrame) -> float:
    from model2vec.train import StaticModelForClassification

    model = StaticModelForClassification.from_static_model(model=static_vectors())
    model.fit(rows["text"].tolist(), rows["label"].tolist())
    return 100 * np.mean(model.predict(problem.test["text"].tolist()) == problem.test["label"])


def labelled(args: Any) -> Rows:
    """All rows have labels. The seconds are those of `distill`, with any encoding."""
    for size, name, seed in product(args.rows, args.sets, args.seeds):
        problem, row = Problem.of(args, name), {"rows": size, "set": name}
        rows, test = problem.unlabelled.sample(frac=1, random_state=seed)[:size], problem.test
        if "model2vec" in args.models:
            row["model2vec"] = model2vec(problem, rows)
        if "sklattn" in args.models:
            teacher, start = problem.fit(rows, seed), time.perf_counter()
            student = sklattn.distill(teacher, rows["text"], random_state=seed)
            row["seconds"] = time.perf_counter() - start
            plain = problem.fit(rows, seed, encoder=None)
            models = {"no encoder": plain, "teacher": teacher, "student": student}
            row |= {label: problem.score(model) for label, model in models.items()}
            with tempfile.TemporaryDirectory() as folder:
                found = answers(student, test["text"].tolist(), path := Path(folder, "a"), True)[0]
                row["compressed"] = 100 * np.mean(
                    student.classes_[found.argmax(1)] == test["label"]
                )
                row["MB"] = path.stat().st_size / 1e6
            if args.save:
                sklattn.save(student, args.save / f"{name}-{size}")
        yield row


def uneven(args: Any) -> Rows:
    """The k-th class keeps 1 / k of its rows. The teacher has ten labels a class."""
    for name, seed in product(args.sets, args.seeds):
        problem, random = Problem.of(args, name), np.random.default_rng(seed)
        order = pd.Index(random.permutation(problem.unlabelled["label"].unique()))
        if len(order) < 6:
            continue
        few = problem.unlabelled.groupby("label").sample(10, random_state=seed)
        rest = problem.unlabelled.drop(few.index)
        unlabelled = rest[random.random(len(rest)) * (1 + order.get_indexer(rest["label"])) < 1]
        teacher = problem.fit(few, seed, unlabelled["text"])
        student = sklattn.distill(teacher, pd.concat([few, unlabelled])["text"], random_state=seed)
        row = {"set": name, "unlabelled": len(unlabelled)}
        for label, model in {"teacher": teacher, "student": student}.items():
            is_right = model.predict(problem.test["text"]) == problem.test["label"]
            recalls = 100 * is_right.groupby(problem.test["label"]).mean().reindex(order)
            row |= {
                label: recalls.mean(),
                f"{label}, smallest third": recalls[-(len(order) // 3) :].mean(),
            }
        yield row


if __name__ == "__main__":
    choices = {"sets": SETS, "rows": [1000, 5000], "models": ["sklattn", "model2vec"]}
    parser = argument_parser(__doc__, True, parts=["labelled", "uneven"], seeds=[0, 1], **choices)
    parser.add_argument("--save", type=Path, help="a folder for the students")
    chosen = parser.parse_args()
    if "labelled" in chosen.parts:
        print(report(labelled(chosen), ["rows", "set"]).groupby("rows").mean().round(1))
    if "uneven" in chosen.parts:
        print(report(uneven(chosen), ["set"]).mean().round(1))
