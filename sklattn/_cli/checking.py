"""What ``train`` and ``update`` do with held-out rows: a score, a promise and a record."""

import datetime
from argparse import Namespace
from typing import Any

import numpy as np
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import f1_score

import sklattn
from sklattn._cli import tags
from sklattn._cli.training_rows import HeldOut
from sklattn.metrics import exact_match

METRICS = {"label": "accuracy", "tags": "F1", "number": "R²", "title": "ROUGE-L"}
METRICS["exact"] = "exact match"  # for a generator whose targets are no prose


def score(model: Any, held: HeldOut, kind: str, known: list[str] | None = None) -> float:
    """Return the metric for that `kind` of answer. A model of tags has the `known` ones."""
    held = held.new()
    if kind == "label":  # any label may stand for the unknown ones
        return float(np.mean(model.predict(held.X).astype(object) == held.y.to_numpy()))
    if kind == "exact":
        return exact_match(held.y, model.predict(held.X))
    if kind != "tags":
        return float(model.score(held.X, held.y))
    true, found = tags.indicators(held.y, known or ()), model.predict(held.X)
    found = np.pad(found, ((0, 0), (0, true.shape[1] - found.shape[1])))
    return float(f1_score(true, found, average="micro", zero_division=0))


def with_promise(model: Any, held: HeldOut, **promise: float) -> tuple[Any, str]:
    """Return `model` with a promise, and a sentence. One that accepts nothing is refused."""
    selective = sklattn.SelectiveClassifier(FrozenEstimator(model), **promise)
    selective.estimator_ = model
    y = held.y.infer_objects().to_numpy()
    if problem := selective._calibrate(held.X, y, held.groups, held.is_trained):
        raise ValueError(f"Nothing was saved, as {problem}")
    promised = f"{100 * selective.precision:g}%"
    return selective, f"At a precision of {promised}, it accepts {selective.coverage_:.0%} of them."


def record(
    action: str, args: Namespace, n_rows: int, kind: str, held: HeldOut | None, value: float | None
) -> dict[str, Any]:
    """Return an entry for a model's ``record_``. It names the files, but not their folders."""
    found = None
    if held and value is not None:
        found = {"metric": METRICS[kind], "value": value, "rows": len(held.new().y)}
    entry = {"action": action, "date": datetime.date.today().isoformat(), "rows": n_rows}
    files, checked = [path.name for path in args.files], args.checked and args.checked.name
    return entry | {"files": files, "checked": checked, "score": found}
