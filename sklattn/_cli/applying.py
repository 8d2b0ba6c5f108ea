"""The subcommands that use a saved model: ``predict``, ``suggest``, ``evaluate`` and ``export``."""

from argparse import Namespace
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier, is_regressor
from tqdm import tqdm

import sklattn
from sklattn import inspection
from sklattn._cli import values
from sklattn._cli.outputs import prepare_file, prepare_table, say, with_columns
from sklattn._estimators.selective import trained_rows
from sklattn._supervised.tasks.labels import spelling
from sklattn._tables.columns import has_all, key, select
from sklattn._tables.reading import read_parts, read_table
from sklattn._tables.source import Source
from sklattn._tables.workbooks import count_sheets
from sklattn._tables.writing import write_table

#: Probabilities are written with this many decimals.
_DECIMALS = 6
_GUESS = "guess"
#: A smaller share of training texts among the checked ones may be chance repeats.
_NOTABLE_OVERLAP = 0.1


@dataclass(frozen=True)
class SavedModel:
    """A model, and the columns of a file that it reads."""

    model: Any
    #: The model itself, or the one inside a ``SelectiveClassifier``.
    estimator: Any
    columns: list[str]
    target: str | None

    @classmethod
    def of(cls, args: Namespace) -> "SavedModel":
        """Load the model. ``--text`` replaces the names of its text columns."""
        model = sklattn.load(args.model)
        estimator = getattr(model, "estimator_", model)
        if isinstance(estimator, sklattn.AttentionAutoencoder):
            raise ValueError(f"{args.model} gives vectors, which only Python or ONNX can use.")
        columns = list(getattr(estimator, "feature_names_in_", [None] * estimator.n_features_in_))
        places = np.setdiff1d(range(len(columns)), getattr(estimator, "_side_places", ()))
        if args.text and len(args.text) != len(places):
            raise ValueError(
                f"The model reads {len(places)} text columns, so --text needs as many."
            )
        for place, name in zip(places, args.text, strict=False):
            columns[place] = name
        if None in columns:
            raise ValueError(
                f"{args.model} was fitted without column names. Give them with --text."
            )
        return cls(model, estimator, columns, getattr(estimator, "target_column_", None))

    def features(self, table: pd.DataFrame, source: Source) -> Any:
        """Return X for the rows of `table`."""
        side = [self.columns[place] for place in getattr(self.estimator, "_side_places", ())]
        X = values.features(select(table, self.columns, source), source, side)
        if not hasattr(self.estimator, "feature_names_in_"):
            return X.to_numpy()
        return X.set_axis(self.estimator.feature_names_in_, axis=1)


def predict(args: Namespace) -> None:
    """Write the input's rows with the model's answers, holding only a part of them at a time."""
    saved = SavedModel.of(args)
    if args.detail is not None and not hasattr(saved.model, "generate"):
        raise ValueError(f"--detail is for titles, which {args.model} does not write.")
    prepare_table(args.output, [args.file, args.model])
    source, n_accepted = values.source_of(args, args.file), 0

    def parts() -> Iterator[pd.DataFrame]:
        nonlocal n_accepted
        with tqdm(unit=" rows", disable=None, leave=False) as bar:
            for part in read_parts(source, saved.columns):
                with values.naming_rows(part.index, source):
                    answers = _answers(saved.model, saved.features(part, source), args.detail)
                n_accepted += np.sum(answers.get("accepted", 0))
                yield with_columns(part, answers, source)
                bar.update(len(part))

    n_rows = write_table(parts(), args.output)
    say(f"Wrote {n_rows:,} {'row' if n_rows == 1 else 'rows'} to {args.output}.")
    if saved.model is not saved.estimator:
        say(f"{n_accepted:,} are accepted. The others need a person.")


def _answers(model: Any, X: Any, detail: float | None = None) -> pd.DataFrame:
    if hasattr(model, "route"):
        return model.route(X).rename(columns={"label": "prediction"}).round(_DECIMALS)
    if hasattr(model, "generate"):
        return model.generate(X, detail=detail)[["title"]].rename(columns={"title": "prediction"})
    if is_regressor(model):
        if (numbers := model.predict(X)).ndim == 1:
            return pd.DataFrame({"prediction": numbers})
        return pd.DataFrame(numbers, columns=model.target_names_).add_prefix("prediction ")
    probabilities = model.predict_proba(X)
    labels = model._model.task.labels(probabilities)  # as predict does, without reading X again
    if labels.ndim == 2:
        names = np.array(model.target_names_ or model.classes_, dtype=str)
        return pd.DataFrame({"prediction": ["; ".join(names[row > 0]) for row in labels]})
    own = probabilities[labels[:, None] == model.classes_]
    return pd.DataFrame({"prediction": labels, "probability": own.round(_DECIMALS)})


def suggest(args: Namespace) -> None:
    """Write the unlabelled rows that would teach the most, with an empty column for the answer."""
    saved = SavedModel.of(args)
    if hasattr(saved.model, "generate"):
        raise ValueError(f"{args.model} writes titles, and suggest is for labels and numbers.")
    prepare_table(args.output, [args.file, args.model])
    source, target = values.source_of(args, args.file), saved.target or "label"
    table = pd.concat(read_parts(source, saved.columns, [target]))
    if has_all(table.columns, [target]):
        table = table[values.texts(select(table, [target], source)[target], source) == ""]
    else:
        table[target] = ""
    if args.output.exists() and args.output.stat().st_size:
        _refuse_to_lose_labels(Source(args.output), saved, target, [*table.columns, _GUESS])
    if len(table):
        with values.naming_rows(table.index, source):
            chosen = inspection.suggest(saved.estimator, saved.features(table, source), args.rows)
        table = table.iloc[chosen]
    if not len(table):
        raise ValueError(f"{args.file} has no new text whose {target!r} is empty. Add some.")
    write_table([with_columns(table, _guesses(saved, table, source), source)], args.output)
    say(f"Wrote {len(table):,} rows to {args.output}. Fill in their {target!r}.")
    say(f"Then run sklattn train again, with {args.output} after your other files.")


def _guesses(saved: SavedModel, table: pd.DataFrame, source: Source) -> pd.DataFrame:
    answers = _answers(saved.estimator, saved.features(table, source))
    return answers.iloc[:, :1].round(_DECIMALS).set_axis([_GUESS], axis=1).set_axis(table.index)


def _refuse_to_lose_labels(old: Source, saved: SavedModel, target: str, columns: list[str]) -> None:
    """Only a round that nobody has touched may be replaced. Labels are typed in many places."""
    try:
        table = pd.concat(read_parts(old, [*saved.columns, target]))
        n_labels = (values.texts(select(table, [target], old)[target], old) != "").sum()
        is_untouched = count_sheets(old) == 1 and set(map(key, table)) <= set(map(key, columns))
        if is_untouched and has_all(table.columns, [_GUESS]):
            guesses = select(table, [_GUESS], old), _guesses(saved, table, old)
            then, now = (values.texts(own[_GUESS], old).map(spelling) for own in guesses)
            is_untouched = then.equals(now)
    except ValueError:
        n_labels, is_untouched = 0, False
    if n_labels:
        raise FileExistsError(
            f"{old} holds {n_labels:,} labels, which would be lost. Name a new file."
        )
    if not is_untouched:
        raise FileExistsError(f"{old} may hold labels, which would be lost. Name a new file.")


def evaluate(args: Namespace) -> None:
    """Print the scores on the rows that have a true answer, and write the report."""
    saved = SavedModel.of(args)
    if not (target := args.label or saved.target):
        raise ValueError(f"{args.model} does not name its true answers. Give them with --label.")
    if args.output:
        prepare_file(args.output, [args.file, args.model])
    source = values.source_of(args, args.file)
    table = read_table(source, list(dict.fromkeys([*saved.columns, target])))
    if is_classifier(saved.model):
        y = values.labels(values.typed_labels(table[target], source), saved.model.classes_.tolist())
    elif is_regressor(saved.model):
        y = values.numbers(table[target], source)
    else:
        y = values.titles(table[target], source)
    if not y.notna().any():
        raise ValueError(f"The column {target!r} of {args.file} is empty. Fill in some rows.")
    X, y = saved.features(table[y.notna()], source), y.dropna()
    with values.naming_rows(y.index, source):
        report = inspection.report(saved.model, X, y.infer_objects())
    say(str(report))
    if (share := trained_rows(saved.estimator, X).mean()) > _NOTABLE_OVERLAP:
        say(f"The model was trained on {share:.0%} of these texts, so expect less on new ones.")
    if args.output:
        report.save(args.output)
        say(f"The whole report is {args.output}.")


def export(args: Namespace) -> None:
    """Write the model as ONNX."""
    model = sklattn.load(args.model)
    prepare_file(args.output, [args.model])
    sklattn.to_onnx(model, args.output, compress=args.compress)
    say(f"Wrote {args.output}, which takes {args.output.stat().st_size / 1e6:.1f} MB.")
