"""The report on a regressor."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import r2_score
from sklearn.utils.validation import check_consistent_length

from sklattn._pipelines import steps_of
from sklattn._reports.evaluation.markup import first_of, line_chart, section, table
from sklattn._reports.evaluation.report import Examples, Report
from sklattn._reports.numbers import plain
from sklattn._supervised.tasks.base import match_columns
from sklattn._supervised.tasks.regression import as_numbers

_SUSPECTS, _CHARTS = 15, 6


def regression_report(examples: Examples, y: Any) -> Report:
    model, X = examples.model, examples.X
    task = getattr(getattr(steps_of(model)[-1], "_fitted", None), "task", None)
    numbers, _ = as_numbers(y, getattr(task, "time_unit", None))
    true, names = match_columns(y, numbers, getattr(task, "names", None))
    predicted = np.asarray(model.predict(X))
    check_consistent_length(true, predicted)
    true, predicted = (values.reshape(len(values), -1) for values in (true, predicted))
    if true.shape != predicted.shape:
        raise ValueError(f"y has the shape {true.shape}, but the predictions {predicted.shape}.")
    n_outputs, errors = true.shape[1], predicted - true
    only = [str(getattr(y, "name", None) or "the number")]
    names = names or ([f"output {n}" for n in range(n_outputs)] if n_outputs > 1 else only)
    scores = pd.DataFrame({"output": names})
    scores["r²"] = r2_score(true, predicted, multioutput="raw_values")
    scores["mean error"] = np.abs(errors).mean(axis=0)
    scores["error of the mean"] = np.abs(true - true.mean(axis=0)).mean(axis=0)
    scores["bias"] = errors.mean(axis=0)
    summary = f"On {len(true):,} rows, the model has an R² of {scores['r²'].mean():.2f}."
    figures = {"is its R²": f"{scores['r²'].mean():.2f}"}
    if n_outputs == 1:
        error = scores["mean error"][0]
        guess = plain(scores["error of the mean"][0], error)
        summary += (
            f" Here {names[0]} goes from {plain(true.min())} to {plain(true.max())}. On average "
            f"the model is off by {plain(error, error)}, and a guess of the mean by {guess}."
        )
        caption = f"is its mean error in {names[0]}, beside {guess} for a guess"
        figures |= {caption: plain(error, error), "is its bias": plain(errors.mean(), error)}
    else:
        figures["is the R² of its best output"] = f"{scores['r²'].max():.2f}"
        figures["is the R² of its weakest"] = f"{scores['r²'].min():.2f}"
    sizes = np.abs(errors) / (true.std(axis=0) + 1e-12)
    rows = np.argsort(-sizes.max(axis=1), kind="stable")[:_SUSPECTS]
    at = rows, sizes[rows].argmax(axis=1)
    answers = {"true": true[at], "predicted": predicted[at]}
    suspects = pd.DataFrame({"row": rows, "output": np.array(names)[at[1]]} | answers)
    units = true.std(axis=0)[at[1]].tolist()
    captions = [
        f": {name} is {plain(given, unit)}, but the model says {plain(said, unit)}"
        for (_, name, given, said), unit in zip(suspects.to_numpy(), units, strict=True)
    ]
    sections = [
        section(
            "Scores",
            "R² is 1 if every prediction is exact, and 0 if they are no better than the average. "
            "The error of the mean is that of always guessing the average. "
            "A bias above 0 means that the predictions are too high on the whole.",
            table(scores, dict.fromkeys(scores.columns[2:], plain) | {"r²": "{:.2f}".format}),
        ),
        section(
            "The largest errors",
            f"Either number may be the wrong one.{first_of(len(rows), len(true))}"
            + examples.legend("raise the prediction", "lower it"),
            examples.html(rows, captions, at[1].tolist()),
        ),
        section(
            "Can its numbers be trusted?",
            "Each point is a group of similar predictions, and should be on the dashed line.",
            *map(_chart, names[:_CHARTS], true.T, predicted.T),
        ),
    ]
    shares = 1 - np.mean(errors**2 / (true.var(axis=0) + 1e-300), axis=1)
    confusions = pd.DataFrame(columns=["true", "predicted", "rows"])
    by_row = examples.scored("R²", shares)
    return Report(summary, scores, suspects, confusions, figures, sections, by_row)


def _chart(name: str, true: np.ndarray, predicted: np.ndarray) -> str:
    bins = np.array_split(np.argsort(predicted), int(np.clip(len(true) // 20, 1, 10)))
    said, found = ([own[rows].mean() for rows in bins] for own in (predicted, true))
    return line_chart(said, found, (f"Predicted: {name}", "Mean true value"), False, True)
