"""The subcommand ``train``."""

from argparse import Namespace
from itertools import count
from pathlib import Path
from typing import Any

from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import LinearSVC

import sklattn
from sklattn import baselines
from sklattn._cli import checking, tags
from sklattn._cli.main import fitting_parameters
from sklattn._cli.outputs import say, say_next, without_plan
from sklattn._cli.training_rows import HeldOut, Layout, TrainingRows, read_checked
from sklattn._io.folder import require_place_for_a_model
from sklattn._limits import MIN_ROWS_TO_DISTILL
from sklattn._process import require_keras
from sklattn._reports.comparison import recall
from sklattn._reports.evaluation.titles import baseline_for
from sklattn._tables.source import Source

#: The share of the labelled rows that is held out, and the most rows: for a score, and a promise.
_HELD_FOR_SCORE, _HELD_FOR_PROMISE = (0.2, 1_000), (0.25, 3_000)
#: With fewer labelled rows, a score would be mostly chance.
_LEAST_TO_SCORE = 100
#: This many classes may each have one row.
_FEW_CLASSES = 30
#: With more, the held-out rows would add too little to be worth a second fit, unless corrected.
_MOST_TO_REFIT = 5_000
#: A baseline learns from at most this many rows, so that it never takes the longest.
_BASELINE_ROWS = 100_000


def train(args: Namespace) -> None:
    """Fit a model on most labelled rows, score it on the others, and save it."""
    rows = TrainingRows.read(args, args.files, _layout(args), listed=args.descriptions)
    kind, target, n_labelled = str(rows.layout.kind), rows.layout.target, int(rows.y.count())
    say(f"Read {len(rows.X):,} rows, of which {n_labelled:,} have a value for {target!r}.")
    if n_blank := len(rows.X) - n_labelled:
        hint = " To say that a row has no tag, write []." if kind == "tags" else ""
        say(f"{n_blank:,} have a blank {target!r}, and count as unlabelled.{hint}")
    seen, held = _split(args, rows)
    _check_rows(args, seen)

    model, teacher = _fit(args, seen)
    if kind == "title" and not model._model.task.is_prose:
        kind = "exact"
    value = checking.score(model, held, kind, tags.names_of(model)) if held else None
    lines = [_scores(args, kind, value, teacher, seen, held)]
    if teacher and kind == "label":
        lines += _lost_classes(model, teacher, seen, held)
    is_worth_a_refit = n_labelled <= _MOST_TO_REFIT or rows.n_corrected
    if held and not (args.checked or args.precision) and is_worth_a_refit:
        if not args.quiet:
            say("Training again, with the held-out rows too.")
        model, seen = _fit(args, rows)[0], rows
    model.set_params(verbose=0)
    model.record_ = [checking.record("trained", args, int(seen.y.count()), kind, held, value)]
    if args.precision and held:
        model, sentence = checking.with_promise(model, held, precision=args.precision)
        lines.append(sentence)
    sklattn.save(model, args.output)

    say("\n".join([*lines, f"The model is in {args.output}."]))
    inputs, suffix = [args.output, args.files[0]], ".csv"
    if args.sheet:
        inputs += ["--sheet", args.sheet]
    if args.encoding != Source.encoding:  # in which the next train would read a CSV of ours too
        inputs, suffix = [*inputs, "--encoding", args.encoding], ".xlsx"
    if rows.y.isna().any() and not args.title:
        output = _unused_name("label_next", suffix)
        say_next("To pick rows to label", ["suggest", *inputs, "--output", output])
    say_next("To use it", ["predict", *inputs, "--output", _unused_name("predicted", suffix)])


def _unused_name(stem: str, suffix: str) -> str:
    names = (f"{stem}_{number}{suffix}" if number > 1 else stem + suffix for number in count(1))
    return next(name for name in names if not Path(name).exists())


def _layout(args: Namespace) -> Layout:
    """Refuse what cannot work before any file is read, and return the columns to read."""
    require_keras("Training")
    kind: Any = next((own for own in ("tags", "number", "title") if getattr(args, own)), "label")
    if not (target := getattr(args, kind) or (args.descriptions and "label")):
        raise ValueError("Name the column to learn, with --label, --tags, --number or --target.")
    for flag in ("descriptions", "precision"):
        if getattr(args, flag) and kind in ("number", "title"):
            raise ValueError(f"--{flag} is for classes, so it needs --label.")
    if args.title and args.side:
        raise ValueError("A --target is written from text alone. Give those columns to --text.")
    require_place_for_a_model(args.output)
    return Layout([*args.text, *args.side], args.side, target, kind)


def _split(args: Namespace, rows: TrainingRows) -> tuple[TrainingRows, HeldOut | None]:
    """Return the rows to train on, and any to score the model and to make its promise on."""
    if args.precision and rows.layout.kind == "tags":
        raise ValueError("--precision needs one class for each row, and these rows have tags.")
    if args.checked:
        return rows.without(read_checked(args, rows.layout, rows.classes))
    share, most = _HELD_FOR_PROMISE if args.precision else _HELD_FOR_SCORE
    if (n := rows.may_be_held.sum()) >= (2 if args.precision else _LEAST_TO_SCORE):
        seen, held = rows.split(min(share, most / n), args)
        if len(held.y) >= 2:
            return seen, held
    if args.precision:
        raise ValueError(
            "--precision needs a random sample to check on, which suggested rows are not. Label "
            "a few hundred different texts, and give them to --checked."
        )
    return rows, None


def _check_rows(args: Namespace, rows: TrainingRows) -> None:
    """Refuse rows from which nothing can be learned."""
    target, classifies = rows.layout.target, rows.layout.kind in ("label", "tags")
    if (n_different := len(rows.classes)) < 2:
        cure = ", or give --descriptions and --encoder" if classifies else ""
        raise ValueError(
            f"The column {target!r} has {n_different} different values to train on, and at least "
            f"2 are needed. Fill in more rows{cure}."
        )
    most_classes = max(_FEW_CLASSES, 0.9 * rows.y.explode().count())
    if classifies and n_different > most_classes and not len(rows.descriptions):
        raise ValueError(
            f"Nearly every row has a {target!r} of its own, so these are no classes. Name another "
            "column, or learn this one with --number or --target."
        )
    if _distils(args) and len(rows.X) < MIN_ROWS_TO_DISTILL:
        raise ValueError(f"Distilling needs {MIN_ROWS_TO_DISTILL} rows. Add rows, or --no-distill.")


def _distils(args: Namespace) -> bool:
    return bool(args.encoder) and not (args.no_distill or args.title)


def _fit(args: Namespace, rows: TrainingRows) -> tuple[Any, Any]:
    """Return the model to save, and its teacher if it has one."""
    options = fitting_parameters(args)
    kind: Any = sklattn.AttentionGenerator
    if not args.title:
        kind = sklattn.AttentionRegressor if args.number else sklattn.AttentionClassifier
        options["side_columns"] = args.side or None
    model = kind(encoder=args.encoder, **options)
    with without_plan():
        model.fit(*rows.labelled(), X_unlabeled=rows.unlabelled())
        model.target_column_ = rows.layout.target
        if not _distils(args):
            return model, None
        return sklattn.distill(model, rows.X, student=kind(**options)), model


def _lost_classes(
    student: Any, teacher: Any, rows: TrainingRows, held: HeldOut | None
) -> list[str]:
    """Without held-out rows, the teacher's answers stand for the truth."""
    held = held and held.new()
    X = held.X if held else rows.X
    taught = teacher.predict(X)
    y = held.y.to_numpy() if held else taught
    if (lost := recall.lost_classes(y, student.predict(X) == y, taught == y)).empty:
        return []
    cure = "Add rows of those, or keep the teacher with --no-distill."
    return [f"It finds less than its teacher of {recall.in_words(lost)}. {cure}"]


def _scores(
    args: Namespace,
    kind: str,
    value: float | None,
    teacher: Any,
    rows: TrainingRows,
    held: HeldOut | None,
) -> str:
    """Return a sentence on the model's score, beside a baseline's that learns from `rows`."""
    if held is None:
        return (
            f"There is no score yet. That takes {_LEAST_TO_SCORE} labelled rows that were not "
            "suggested, or a random sample for --checked."
        )
    peer, (X, y) = "TF-IDF", rows.labelled()
    baseline: Any = baselines.tfidf_classifier()
    if kind in ("title", "exact"):
        peer, baseline = baseline_for(is_prose=kind == "title")
    elif kind == "number":
        baseline = baselines.tfidf_regressor()
    elif kind == "tags":
        svm = LinearSVC(C=0.3, class_weight="balanced", random_state=0)
        baseline = baselines.tfidf_classifier(OneVsRestClassifier(svm))
    step, known = -(-len(y) // _BASELINE_ROWS), list(getattr(y, "columns", ()))
    peers = {"its teacher": teacher} if teacher else {}
    peers[peer] = baseline.fit(X[::step], y[::step])
    beside = (f"{checking.score(m, held, kind, known):.3f} for {name}" for name, m in peers.items())
    start = held.in_words("checked" if args.checked else "held-out")
    return f"{start}, its {checking.METRICS[kind]} is {value:.3f}, beside {' and '.join(beside)}."
