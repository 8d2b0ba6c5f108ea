"""The subcommand ``train``."""

from argparse import Namespace
from itertools import count
from pathlib import Path
from typing import Any

from sklearn.frozen import FrozenEstimator

import sklattn
from sklattn import baselines
from sklattn._cli.main import fitting_parameters
from sklattn._cli.outputs import say, say_next
from sklattn._cli.training_rows import HeldOut, TrainingRows
from sklattn._io.folder import require_place_for_a_model
from sklattn._limits import MIN_ROWS_TO_DISTILL
from sklattn._process import require_keras
from sklattn._reports.comparison import recall
from sklattn._tables.source import Source

#: The share of the labelled rows that is held out, and the most rows: for a score, and a promise.
_HELD_FOR_SCORE, _HELD_FOR_PROMISE = (0.2, 1_000), (0.25, 3_000)
#: With fewer labelled rows, a score would be mostly chance.
_LEAST_TO_SCORE = 30
#: With more, the held-out rows would add too little to be worth a second fit.
_MOST_TO_REFIT = 5_000
#: A baseline learns from at most this many rows, so that it never takes the longest.
_BASELINE_ROWS = 100_000


def train(args: Namespace) -> None:
    """Fit a model on most labelled rows, score it on the others, and save it."""
    target = _check(args)
    rows = TrainingRows.read(args, target)
    n_labelled = _check_rows(args, rows, target)
    say(f"Read {len(rows.X):,} rows, of which {n_labelled:,} have a value for {target!r}.")

    share, most = _HELD_FOR_PROMISE if args.precision else _HELD_FOR_SCORE
    seen, held = rows, None
    if n_labelled >= _LEAST_TO_SCORE:
        seen, held = rows.split(min(share, most / n_labelled), args)
    if args.precision and (held is None or len(held.y) < 2):
        raise ValueError("--precision needs different labelled texts to check on. Label hundreds.")
    model, teacher = _fit(args, seen)
    summary = _scores(args, model, teacher, seen, held)
    if teacher and _classifies(args):
        summary += _lost_classes(model, teacher, seen, held)
    if len(seen.X) < len(rows.X) and not args.precision and n_labelled <= _MOST_TO_REFIT:
        if not args.quiet:
            say("Training again, with the held-out rows too.")
        model = _fit(args, rows)[0]
    if args.precision and held:
        model = _with_promise(args, model, held)
        promised = f"{100 * args.precision:g}%"
        summary += f"\nAt a precision of {promised}, it accepts {model.coverage_:.0%} of them."
    sklattn.save(model, args.output)

    say(f"{summary}\nThe model is in {args.output}.")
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


def _classifies(args: Namespace) -> bool:
    return not (args.number or args.title)


def _check(args: Namespace) -> str:
    """Refuse what cannot work before any file is read, and return the name of y's column."""
    require_keras("Training")
    if not (target := args.label or args.number or args.title or (args.descriptions and "label")):
        raise ValueError("Name the column to learn, with --label, --number or --title.")
    for flag in ("descriptions", "precision"):
        if getattr(args, flag) and not _classifies(args):
            raise ValueError(f"--{flag} is for classes, so it needs --label.")
    if args.title and args.side:
        raise ValueError("Titles are written from text alone. Give those columns to --text.")
    require_place_for_a_model(args.output)
    return target


def _check_rows(args: Namespace, rows: TrainingRows, target: str) -> int:
    """Refuse rows from which nothing can be learned, and return how many have an answer."""
    answers = rows.labelled()[1]
    if (n_different := answers.nunique()) < 2:
        cure = ", or give --descriptions and --encoder" if _classifies(args) else ""
        raise ValueError(
            f"The column {target!r} has {n_different} different values, and at least 2 are "
            f"needed. Fill in more rows{cure}."
        )
    most_classes = max(_LEAST_TO_SCORE, 0.9 * len(answers))
    are_described = len(rows.descriptions) >= most_classes
    if _classifies(args) and n_different > most_classes and not are_described:
        raise ValueError(
            f"Nearly every row has a {target!r} of its own, so these are no classes. Name another "
            "column, or learn this one with --number or --title."
        )
    if _distils(args) and len(rows.X) < MIN_ROWS_TO_DISTILL:
        raise ValueError(f"Distilling needs {MIN_ROWS_TO_DISTILL} rows. Add rows, or --no-distill.")
    return int(rows.y.count())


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
    model.fit(*rows.labelled(), X_unlabeled=rows.unlabelled())
    if not _distils(args):
        return model, None
    return sklattn.distill(model, rows.X, student=kind(**options)), model


def _lost_classes(student: Any, teacher: Any, rows: TrainingRows, held: HeldOut | None) -> str:
    """Without held-out rows, the teacher's answers stand for the truth."""
    X = held.X if held and len(held.y) else rows.X
    taught = teacher.predict(X)
    y = held.y.to_numpy() if held and len(held.y) else taught
    if (lost := recall.lost_classes(y, student.predict(X) == y, taught == y)).empty:
        return ""
    return (
        f"\nIt finds less than its teacher of {recall.in_words(lost)}. "
        "Add rows of those, or keep the teacher with --no-distill."
    )


def _with_promise(args: Namespace, model: Any, held: HeldOut) -> Any:
    """Return `model` behind a gate. One that accepts nothing must not replace a working model."""
    gate = sklattn.SelectiveClassifier(FrozenEstimator(model), args.precision)
    gate.estimator_ = model
    if problem := gate._calibrate(held.X, held.y.to_numpy(), held.groups, held.is_trained):
        raise ValueError(f"Nothing was saved, as {problem}")
    return gate


def _scores(
    args: Namespace, model: Any, teacher: Any, rows: TrainingRows, held: HeldOut | None
) -> str:
    """Return a sentence on the model and a baseline, which learns from `rows`, on `held` ones."""
    if held is None or len(held.y) < 2:
        return f"There is no score yet, as that takes {_LEAST_TO_SCORE} different labelled rows."
    if args.title:
        metric, peer, baseline = "ROUGE-L", "the text's first ten words", baselines.LeadK(10)
    elif args.number:
        metric, peer, baseline = "R²", "TF-IDF", baselines.tfidf_regressor()
    else:
        metric, peer, baseline = "accuracy", "TF-IDF", baselines.tfidf_classifier()
    X, y, (known_X, known_y) = held.X, held.y, rows.labelled()
    step = -(-len(known_y) // _BASELINE_ROWS)
    baseline.fit(known_X[::step], known_y[::step])
    taught = f"{teacher.score(X, y):.3f} for its teacher and " if teacher else ""
    return (
        f"On {len(y):,} held-out rows, its {metric} is {model.score(X, y):.3f}, "
        f"beside {taught}{baseline.score(X, y):.3f} for {peer}."
    )
