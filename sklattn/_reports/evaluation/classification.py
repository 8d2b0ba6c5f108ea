"""The report on a classifier: with one label for each row, or with several tags."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score, precision_recall_fscore_support
from sklearn.utils.validation import check_consistent_length

from sklattn._data.near_copies import near_copies_in
from sklattn._estimators.selective import copies_and_trained
from sklattn._pipelines import steps_of
from sklattn._reports.comparison.two_models import RowScores
from sklattn._reports.evaluation.markup import line_chart, section, table, tag
from sklattn._reports.evaluation.report import Examples, Report
from sklattn._supervised.selection import CheckedRows
from sklattn._supervised.tasks.base import match_columns
from sklattn._supervised.tasks.labels import distinct, indices, known_codes, read_labels

_CONFUSIONS, _EXAMPLES, _SUSPECTS = 8, 3, 15
#: A point of a curve stands for at least this many answers, if there are as many.
_LEAST_ANSWERS = 20
#: A smaller share of training texts among the checked ones may be chance repeats.
_NOTABLE_OVERLAP = 0.1
_VERDICTS = {
    "kept": "kept",
    "broken": "broken",
    "undecided": "undecided, as these rows are too few to tell",
}
_FORMATS = {"rows": ",", "precision": ".1%", "recall": ".1%", "f1": ".1%", "coverage": ".1%"}


def classification_report(model: Any, X: Any, y: Any) -> Report:
    """Return the report on labels."""
    names = getattr(steps_of(model)[-1], "target_names_", None)
    y, names = match_columns(y, read_labels(y), names)
    predicted = model.predict(X)
    predicted = predicted.toarray() if hasattr(predicted, "toarray") else np.asarray(predicted)
    check_consistent_length(y, predicted)
    if y.ndim == predicted.ndim == 2 and len(names or ()) > predicted.shape[1]:  # new tags
        predicted = np.pad(predicted, ((0, 0), (0, y.shape[1] - predicted.shape[1])))
    if y.shape != predicted.shape:
        raise ValueError(f"y has the shape {y.shape}, but the predictions {predicted.shape}.")
    probabilities = model.predict_proba(X) if hasattr(model, "predict_proba") else None
    if y.ndim == 1:
        return _of_classes(Examples(model, X), y, predicted, probabilities)
    if isinstance(probabilities, list):  # a matrix for each tag
        probabilities = np.column_stack([own[:, -1] for own in probabilities])
    tags = np.array(names or range(y.shape[1]), dtype=object)
    return _of_tags(Examples(model, X), y.astype(bool), predicted.astype(bool), probabilities, tags)


def _of_classes(
    examples: Examples, y: np.ndarray, labels: np.ndarray, probabilities: Any
) -> Report:
    model = examples.model
    true, predicted = known_codes(y, model.classes_), indices(labels, model.classes_)
    is_known, names = true >= 0, np.array(model.classes_, dtype=object)
    if not is_known.all():
        unknown = distinct(y[~is_known])
        true[~is_known] = len(names) + indices(y[~is_known], unknown)
        names = np.append(names, unknown.astype(object))
    right = true == predicted
    summary = f"The model is right on {right.mean():.1%} of {len(y):,} rows."
    if not is_known.all():
        summary += f" It cannot be on {np.sum(~is_known):,}, whose classes it has not learned."
    (groups, is_trained), promise = copies_and_trained(model, examples.X), None
    if hasattr(model, "route"):
        chances = model._judge(examples.X)[2]
        checked = CheckedRows(chances, right, groups, is_trained)
        promise = checked.verdict(model.threshold_, model.precision, model.confidence)
        summary += _routed(model, chances >= model.threshold_, right, promise)
    if (share := is_trained.mean()) > _NOTABLE_OVERLAP:
        summary += (
            f" The model was trained on {share:.0%} of these texts, so expect less on new ones."
        )
    scores = _scores("class", names, true, predicted)
    wrong = np.flatnonzero(~right & is_known)
    suspects = pd.DataFrame({"row": wrong, "true": names[true[wrong]], "predicted": labels[wrong]})
    sections = []
    if probabilities is not None:
        own = probabilities[np.arange(len(y)), predicted]
        lead = own[wrong] - probabilities[wrong, true[wrong]]
        suspects = suspects.assign(probability=own[wrong]).iloc[np.argsort(-lead, kind="stable")]
        chances = chances if promise else own
        sections = [_calibration(own, right), _coverage(chances, right, len(y), "rows")]
    pairs = pd.DataFrame({"row": np.arange(len(y)), "true": true, "predicted": predicted})[~right]
    captions = [
        f"labelled {true}, but the model says {said}"
        for true, said in suspects[["true", "predicted"]].to_numpy()
    ]
    rows = RowScores("accuracy", right * 1.0, groups, names[true], right)
    found = _report(examples, summary, scores, pairs, names, suspects, captions, sections, rows)
    return replace(found, promise=promise)


def _of_tags(
    examples: Examples, y: np.ndarray, predicted: np.ndarray, probabilities: Any, tags: np.ndarray
) -> Report:
    micro, macro = (f1_score(y, predicted, average=a, zero_division=0) for a in ("micro", "macro"))
    summary = (
        f"On {len(y):,} rows, F1 is {micro:.1%} over all tags together, and {macro:.1%} for the "
        f"average tag. All tags are right in {(y == predicted).all(axis=1).mean():.1%} of the rows."
    )
    missed = pd.DataFrame(np.argwhere(y & ~predicted), columns=["row", "true"])
    pairs = missed.merge(pd.DataFrame(np.argwhere(~y & predicted), columns=["row", "predicted"]))
    n_known = y.shape[1] if probabilities is None else probabilities.shape[1]
    if n_known < len(tags):
        summary += f" The model has not learned the tags {tags[n_known:][:_CONFUSIONS].tolist()}."
    rows, columns = np.nonzero((y != predicted)[:, :n_known])
    suspects = pd.DataFrame({"row": rows, "tag": tags[columns], "true": y[rows, columns]})
    sections = []
    if probabilities is not None:
        probabilities = np.pad(probabilities, ((0, 0), (0, len(tags) - n_known)))
        suspects["probability"] = probabilities[rows, columns]
        suspects = suspects.iloc[
            np.argsort(-np.abs(probabilities - y)[rows, columns], kind="stable")
        ]
        likely = probabilities >= min(0.05, probabilities.max())  # the rest are nearly all absent
        sections = [
            _calibration(probabilities[likely], y[likely]),
            _coverage(probabilities.ravel(), y.ravel(), int(y.sum()), "true tags"),
        ]
    captions = [
        f"tagged {name}, but the model says not"
        if has
        else f"not tagged {name}, but the model says so"
        for name, has in zip(suspects["tag"], suspects["true"], strict=True)
    ]
    scores = _scores("tag", tags, y, predicted)
    sizes = y.sum(axis=1) + predicted.sum(axis=1)
    f1 = np.where(sizes, 2 * (y & predicted).sum(axis=1) / np.maximum(sizes, 1), 1)
    groups, true = near_copies_in(examples.X), tags[np.nonzero(y)[1]]
    by_row = RowScores("mean F1 of a row", f1, groups, true, predicted[y])
    return _report(examples, summary, scores, pairs, tags, suspects, captions, sections, by_row)


def _routed(gate: Any, accepted: np.ndarray, right: np.ndarray, promise: str) -> str:
    if not accepted.any():
        return " It accepts none of them."
    return (
        f" It accepts {accepted.mean():.1%} of the rows, and {right[accepted].mean():.1%} of those "
        f"are right. Its promise of {100 * gate.precision:g}% is {_VERDICTS[promise]}."
    )


def _scores(kind: str, names: np.ndarray, true: np.ndarray, predicted: np.ndarray) -> pd.DataFrame:
    precision, recall, f1, rows = precision_recall_fscore_support(
        true, predicted, labels=np.arange(len(names)), zero_division=np.nan
    )
    columns = {kind: names, "rows": rows.astype(int), "precision": precision, "recall": recall}
    return pd.DataFrame(columns | {"f1": f1}).sort_values("f1", kind="stable", ignore_index=True)


def _report(
    examples: Examples,
    summary: str,
    scores: pd.DataFrame,
    pairs: pd.DataFrame,
    names: np.ndarray,
    suspects: pd.DataFrame,
    captions: list[str],
    last_sections: list[str],
    by_row: RowScores,
) -> Report:
    """`pairs` has a ``row``, and the codes of its ``true`` name and of the ``predicted`` one."""
    kind, shown = scores.columns[0], []
    counts = pairs.value_counts(["true", "predicted"], sort=False).sort_values(
        ascending=False, kind="stable"
    )
    for (true, said), count in counts[:_CONFUSIONS].items():
        rows = pairs["row"][(pairs["true"] == true) & (pairs["predicted"] == said)][:_EXAMPLES]
        shown.append(
            tag(
                "h3",
                f"{names[true]}, taken for {names[said]}: {count:,} row{'s' * (count > 1)}",
            )
        )
        shown.append(
            examples.html(rows, [""] * len(rows), [said] * len(rows) if kind == "tag" else None)
        )
    first = suspects[:_SUSPECTS]
    captions = [f": {caption}" for caption in captions[:_SUSPECTS]]
    if "probability" in first:
        captions = [
            f"{c} (probability {p:.0%})"
            for c, p in zip(captions, first["probability"], strict=True)
        ]
    targets = [list(names).index(name) for name in first["tag"]] if kind == "tag" else None
    sections = [
        tag("h1", "How the model is doing"),
        tag("p", summary),
        section(
            f"Scores by {kind}",
            f"The weakest come first. Precision is how often the model is right when it names a "
            f"{kind}. Recall is how many of its rows the model finds. F1 combines the two.",
            table(scores, _FORMATS),
        ),
        section(
            "The commonest confusions",
            f"These are the mistakes that it repeats most.{examples.legend}"
            if shown
            else "There are none.",
            *shown,
        ),
        section(
            "Rows that may be mislabelled",
            "Here the model is surest that the label is wrong, so have someone look again. It "
            "seldom doubts a row that it was trained on."
            if len(first)
            else "There are none.",
            examples.html(first["row"], captions, targets),
        ),
        *last_sections,
    ]
    confusions = counts.rename("rows").reset_index()
    confusions[["true", "predicted"]] = names[confusions[["true", "predicted"]].to_numpy(int)]
    return Report(summary, scores, suspects.reset_index(drop=True), confusions, sections, by_row)


def _calibration(probabilities: np.ndarray, right: np.ndarray) -> str:
    n_bins = int(np.clip(len(right) // _LEAST_ANSWERS, 1, 10))
    bins = np.array_split(np.argsort(probabilities, kind="stable"), n_bins)
    said, found = (np.array([own[rows].mean() for rows in bins]) for own in (probabilities, right))
    return section(
        "Can its probabilities be trusted?",
        "Of the answers that it gives 80%, about 80% should be right. Each point is a group of "
        "answers, and one under the dashed line is too sure. On average they are "
        f"{100 * np.abs(said - found).mean():.1f} points off.",
        line_chart(
            said, found, ("Probability that it gave", "Share that was right"), diagonal=True
        ),
    )


def _coverage(chances: np.ndarray, right: np.ndarray, total: int, unit: str) -> str:
    """Coverage is the share of rows that get an answer, or of true tags that are found."""
    hits, sizes = (
        np.cumsum(right[np.argsort(-chances, kind="stable")]),
        np.arange(1, len(right) + 1),
    )
    kept = slice(min(_LEAST_ANSWERS, len(right)) - 1, None)
    precision, coverage = (
        (hits / sizes)[kept],
        ((sizes if unit == "rows" else hits) / max(total, 1))[kept],
    )
    levels = (0.9, 0.95, 0.98, 0.99) if unit == "rows" else (0.5, 0.7, 0.9, 0.95)
    reached = [coverage[precision >= level].max(initial=0) for level in levels]
    drawn = np.unique(np.searchsorted(coverage, np.linspace(0, coverage[-1], 200)))
    return section(
        "Precision against coverage",
        f"If only its surest answers are used, it covers fewer of the {unit}, but is right more "
        "often. These figures describe this sample, and are no promise for other rows.",
        line_chart(
            coverage[drawn], precision[drawn], (f"Share of the {unit} covered", "Precision")
        ),
        table(
            pd.DataFrame({"precision": levels, "coverage": reached}),
            _FORMATS | {"precision": ".0%"},
        ),
    )
