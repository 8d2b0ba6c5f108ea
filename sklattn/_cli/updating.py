"""The subcommand ``update``."""

from argparse import Namespace
from dataclasses import replace
from typing import Any

import numpy as np

import sklattn
from sklattn._cli import checking, tags
from sklattn._cli.descriptions import nearest
from sklattn._cli.outputs import say, without_plan
from sklattn._cli.saved_model import SavedModel
from sklattn._cli.training_rows import HeldOut, Layout, TrainingRows, read_checked
from sklattn._estimators.selective import trained_rows
from sklattn._io.folder import MANIFEST, require_place_for_a_model

#: A new class whose name is this like an old one's may be a typo.
_LIKE_A_TYPO = 0.8


def update(args: Namespace) -> None:
    """Let a saved model learn further rows, renew its promise, and save it in another folder."""
    saved = SavedModel.of(args)
    model, layout, promise = saved.estimator, saved.layout(args), _check(args, saved)
    known, record = saved.classes, list(getattr(model, "record_", ()))
    rows, held = _read(args, layout, known)
    n_rows, lines = _learn(saved, rows) if args.files else (0, [])
    value, result = None, model
    if held:
        X = saved.named(held.X)
        is_learned = np.isin(held.groups, held.groups[trained_rows(model, X)])
        held = replace(held, X=X, is_trained=held.is_trained | is_learned)
        value = checking.score(model, held, layout.kind, tags.names_of(model))
        metric = checking.METRICS[layout.kind]
        lines.append(f"{held.in_words('checked')}, its {metric} is {value:.3f}.")
        if promise:
            result, sentence = checking.with_promise(model, held, **promise)
            lines.append(sentence)
    action = "updated" if args.files else "checked"
    model.record_ = [*record, checking.record(action, args, n_rows, layout.kind, held, value)]
    sklattn.save(result, args.output)
    say("\n".join([*lines, f"The model is in {args.output}, and {args.model} is as it was."]))


def _check(args: Namespace, saved: SavedModel) -> dict[str, Any]:
    """Refuse what cannot work before any file is read, and return the terms of any promise."""
    kind, promise = saved.layout(args).kind, {}
    if kind == "title":
        raise ValueError(f"{args.model} writes titles, which takes training. Run train again.")
    if not (args.files or args.checked):
        raise ValueError("Give a file of rows to learn, or one of checked rows with --checked.")
    if args.precision and kind != "label":
        raise ValueError("--precision is for a model with one class for each row.")
    if args.descriptions and (kind == "number" or not args.files):
        raise ValueError("--descriptions lists the classes of rows to learn, and there are none.")
    if saved.has_promise:
        promise = {"precision": saved.model.precision, "confidence": saved.model.confidence}
    promise |= {"precision": args.precision} if args.precision else {}
    if promise and not args.checked:
        raise ValueError(
            "A promise must be checked again after an update. Give --checked a random sample of "
            "today's rows, with their true labels."
        )
    if args.output.exists() and args.output.samefile(args.model):
        raise ValueError(f"{args.output} is an input, and would be lost. Name another output.")
    if (args.output / MANIFEST).exists():
        raise FileExistsError(f"{args.output} holds a model, which would be lost. Name another.")
    require_place_for_a_model(args.output)
    return promise


def _read(args: Namespace, layout: Layout, known: list[Any]) -> tuple[TrainingRows, HeldOut | None]:
    """Return the rows to learn, which may be none, and any checked ones."""
    if not args.files:
        checked = read_checked(args, layout, known)
        return checked[np.zeros(len(checked.X), bool)].without(checked)
    rows = TrainingRows.read(args, args.files, layout, known, args.descriptions)
    if not args.checked:
        return rows, None
    checked = read_checked(args, layout, [*known, *rows.classes])
    return rows[rows.y.notna().to_numpy()].without(checked)


def _learn(saved: SavedModel, rows: TrainingRows) -> tuple[int, list[str]]:
    """Update the model. Return the number of rows, and sentences on what it has learned."""
    known = saved.classes
    rows = replace(rows, descriptions=rows.descriptions[~rows.descriptions.index.isin(known)])
    X, y = rows.labelled(known)
    if not len(y):
        raise ValueError(f"No row to learn has a {rows.layout.target!r}, apart from checked ones.")
    with without_plan():
        saved.estimator.update(saved.named(X), y.infer_objects())
    n_learned = rows.y.count()
    lines = [f"Learned {n_learned:,} {'row' if n_learned == 1 else 'rows'}."]
    counts = rows.y.explode().value_counts()
    for name in (name for name in rows.classes if known and name not in known):
        like = nearest(str(name), map(str, known), _LIKE_A_TYPO)
        hint = f" If you meant {like!r}, correct it and update again." if like else ""
        n_rows = int(counts.get(name, 0))
        lines.append(f"{name!r} is a new class, with {n_rows:,} row{'s' * (n_rows != 1)}.{hint}")
    return int(rows.y.count()), lines
