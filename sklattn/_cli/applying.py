"""The subcommands that use a saved model: ``predict``, ``suggest`` and ``export``."""

import warnings
from argparse import Namespace
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier, is_regressor
from tqdm import tqdm

import sklattn
from sklattn import inspection
from sklattn._cli import tags, values
from sklattn._cli.outputs import prepare_file, prepare_table, say, with_columns
from sklattn._cli.saved_model import SavedModel
from sklattn._cli.training_rows import GUESS
from sklattn._supervised.tasks.labels import spelling
from sklattn._tables.columns import has_all, key, select
from sklattn._tables.reading import read_parts
from sklattn._tables.source import Source
from sklattn._tables.workbooks import count_sheets
from sklattn._tables.writing import write_table

#: Probabilities are written with this many decimals.
_DECIMALS = 6
_ACCEPTS_NOTHING = "accepts no row, as its checked rows could not show its precision"


def predict(args: Namespace) -> None:
    """Write the input's rows with the model's answers, holding only a part of them at a time."""
    saved = SavedModel.of(args)
    if args.detail is not None and not hasattr(saved.model, "generate"):
        raise ValueError(f"--detail is for titles, which {args.model} does not write.")
    if args.top > 1 and (not is_classifier(saved.model) or tags.names_of(saved.estimator)):
        raise ValueError(f"--top is for a model with one class for each row, unlike {args.model}.")
    prepare_table(args.output, [args.file, args.model])
    source, selective, counts = values.source_of(args, args.file), saved.model, []

    def answers(X: Any, is_filled: np.ndarray) -> pd.DataFrame:
        if not saved.has_promise:
            return _answers(saved.model, X, args.detail, args.top)
        judged = selective._judge(X)
        counts.append(selective._count(judged.take(is_filled)))
        found = selective._table(X, judged).reset_index(drop=True)
        found = found.rename(columns={"label": "prediction"}).round(_DECIMALS)
        if args.top > 1:
            chances = selective.predict_proba(X)
            return found.join(_runners_up(selective, chances, judged.codes, args.top))
        return found

    def parts() -> Iterator[pd.DataFrame]:
        is_used = np.zeros(len(saved.columns), bool)
        with tqdm(unit=" rows", disable=None, leave=False) as bar:
            for part in read_parts(source, saved.columns, keeps_gaps=True):
                X = saved.features(part, source)
                is_used |= (is_filled := (X != "").to_numpy()).any(axis=0)
                with values.naming_rows(part.index, source):
                    found = answers(X, is_filled.any(axis=1))
                yield with_columns(part, _blanked(found, is_filled.any(axis=1)), source)
                bar.update(len(part))
        saved.require_text(is_used, source)

    n_rows = write_table(parts(), args.output)
    say(f"Wrote {n_rows:,} {'row' if n_rows == 1 else 'rows'} to {args.output}.")
    if not saved.has_promise:
        return
    total = np.sum(counts, axis=0)
    say(f"{total[0]:,} are accepted. The others need a person.")
    if not selective.coverage_:
        warnings.warn(f"{args.model} {_ACCEPTS_NOTHING}.", stacklevel=1)
    elif change := selective._drift(total):
        warnings.warn(
            f"{change} The promise may no longer hold. Label a random sample of a few hundred, and "
            "give it to 'sklattn evaluate' to find out, or to 'sklattn update --checked'.",
            stacklevel=1,
        )


def _blanked(answers: pd.DataFrame, is_filled: np.ndarray) -> pd.DataFrame:
    """A row that is wholly empty has no answer, and is not accepted."""
    whole = dict.fromkeys(answers.select_dtypes("integer"), "Int64")
    nullable = answers.astype(whole | dict.fromkeys(answers.select_dtypes(bool), "boolean"))
    return nullable[is_filled].reindex(answers.index).fillna({"accepted": False})


def _runners_up(model: Any, probabilities: np.ndarray, codes: np.ndarray, top: int) -> pd.DataFrame:
    """Return the likeliest classes beside those with the predicted `codes`."""
    rows = np.arange(len(codes))
    is_first = codes[:, None] == np.arange(probabilities.shape[1])
    order, columns = np.argsort(-probabilities - 2 * is_first, axis=1, kind="stable"), {}
    for rank, own in enumerate(order.T[1:top], 2):
        columns[f"prediction_{rank}"] = model.classes_[own]
        columns[f"probability_{rank}"] = probabilities[rows, own].round(_DECIMALS)
    return pd.DataFrame(columns, rows)


def _answers(model: Any, X: Any, detail: float | None = None, top: int = 1) -> pd.DataFrame:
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
    codes = model._model.task.first_choice(probabilities)
    own = probabilities[np.arange(len(codes)), codes].round(_DECIMALS)
    first = pd.DataFrame({"prediction": labels, "probability": own})
    return first.join(_runners_up(model, probabilities, codes, top))


def suggest(args: Namespace) -> None:
    """Write the unlabelled rows that would teach the most, with an empty column for the answer."""
    saved = SavedModel.of(args)
    if hasattr(saved.model, "generate"):
        raise ValueError(f"{args.model} writes titles, and suggest is for labels and numbers.")
    prepare_table(args.output, [args.file, args.model])
    source, target = values.source_of(args, args.file), saved.target or "label"
    table = pd.concat(read_parts(source, saved.columns, [target]))
    if has_all(table.columns, [target]):
        typed = select(table, [target], source)[target]
        is_list = np.array([isinstance(cell, list) for cell in typed.tolist()], dtype=bool)
        table = table[(values.texts(typed, source) == "") & ~is_list]  # [] means no tag
    else:
        table[target] = ""
    if args.output.exists() and args.output.stat().st_size:
        _refuse_to_lose_labels(Source(args.output), saved, target, [*table.columns, GUESS])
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
    return answers.iloc[:, :1].round(_DECIMALS).set_axis([GUESS], axis=1).set_axis(table.index)


def _refuse_to_lose_labels(old: Source, saved: SavedModel, target: str, columns: list[str]) -> None:
    """Only a round that nobody has touched may be replaced. Labels are typed in many places."""
    try:
        table = pd.concat(read_parts(old, [*saved.columns, target]))
        n_labels = (values.texts(select(table, [target], old)[target], old) != "").sum()
        is_untouched = count_sheets(old) == 1 and set(map(key, table)) <= set(map(key, columns))
        if is_untouched and has_all(table.columns, [GUESS]):
            guesses = select(table, [GUESS], old), _guesses(saved, table, old)
            then, now = (values.texts(own[GUESS], old).map(spelling) for own in guesses)
            is_untouched = then.equals(now)
    except ValueError:
        n_labels, is_untouched = 0, False
    if n_labels or not is_untouched:
        held = f"holds {n_labels:,} labels" if n_labels else "may hold labels"
        raise FileExistsError(f"{old} {held}, which would be lost. Name a new file.")


def export(args: Namespace) -> None:
    model = sklattn.load(args.model)
    prepare_file(args.output, [args.model])
    sklattn.to_onnx(model, args.output, compress=args.compress)
    say(f"Wrote {args.output}, which takes {args.output.stat().st_size / 1e6:.1f} MB.")
    if getattr(model, "coverage_", None) == 0:
        warnings.warn(f"{args.model} {_ACCEPTS_NOTHING}. Nor does the file.", stacklevel=1)
