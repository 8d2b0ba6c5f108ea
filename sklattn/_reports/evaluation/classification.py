"""The report on a classifier: with one label for each row, or with several tags."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score, precision_recall_fscore_support
from sklearn.utils.validation import check_consistent_length

from sklattn._pipelines import steps_of
from sklattn._reports.evaluation import curves
from sklattn._reports.evaluation.markup import Section, first_of, section, table, tag
from sklattn._reports.evaluation.report import Examples, Report
from sklattn._supervised.selection import CheckedRows
from sklattn._supervised.tasks.base import match_columns
from sklattn._supervised.tasks.labels import distinct, indices, known_codes, read_labels

_CONFUSIONS, _EXAMPLES, _SUSPECTS = 8, 3, 15
#: Where the model's recall or precision is under this, its own failure is likelier than a label's.
_LEAST_SKILL = 0.5
_FORMATS = {"rows": "{:,}".format} | dict.fromkeys(["precision", "recall", "f1"], "{:.0%}".format)


def classification_report(examples: Examples, y: Any) -> Report:
    model, X = examples.model, examples.X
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
        return _of_classes(examples, y, predicted, probabilities)
    if isinstance(probabilities, list):  # a matrix for each tag
        probabilities = np.column_stack([own[:, -1] for own in probabilities])
    tags = np.array(names or range(y.shape[1]), dtype=object)
    return _of_tags(examples, y.astype(bool), predicted.astype(bool), probabilities, tags)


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
    scores, promise = _scores("class", names, true, predicted), None
    # A promise also answers for texts that the model has learned, if they are frequent.
    X, given, groups, is_trained = examples.given
    given = read_labels(given)
    figures = {"of the rows are right": f"{right.mean():.1%}"}
    if hasattr(model, "route"):
        judged = model._judge(X)
        is_right = judged.codes == indices(given, model.classes_)
        checked = CheckedRows(judged.chances, is_right, groups, is_trained)
        promise = checked.verdict(model.threshold_, model.precision, model.confidence)
        accepted = judged.chances[examples.rows] >= model.threshold_
        summary += _routed(model, accepted, right, promise)
        share = f"{right[accepted].mean():.1%}" if accepted.any() else "none"
        figures |= {"of the rows are accepted": f"{accepted.mean():.1%}"}
        figures |= {f"of those are right, and the promise is {promise}": share}
    else:
        figures["is the F1 of the average class"] = f"{scores['f1'][scores['rows'] > 0].mean():.1%}"
    is_learned = np.bincount(true, right) >= _LEAST_SKILL * np.bincount(true)
    wrong = np.flatnonzero(~right & is_known & is_learned[true])
    suspects = pd.DataFrame({"row": wrong, "true": names[true[wrong]], "predicted": labels[wrong]})
    caption, sections = ": labelled {true}, but the model says {predicted}", []
    if probabilities is not None:
        own = probabilities[np.arange(len(y)), predicted]
        lead = own[wrong] - probabilities[wrong, true[wrong]]
        suspects = suspects.assign(probability=own[wrong]).iloc[np.argsort(-lead, kind="stable")]
        caption += " ({probability:.0%} sure)"
        promises, shares = curves.promises(model, X, given, groups, is_trained)
        sections = [promises, curves.calibration(own, right)]
        figures["could be accepted under a promise of 95%"] = f"{shares[0.95]:.0%}"
    figures["is the F1 of the weakest class"] = f"{scores['f1'][0]:.1%}"
    pairs = pd.DataFrame({"row": np.arange(len(y)), "true": true, "predicted": predicted})[~right]
    captions = [caption.format(**row) for row in suspects[:_SUSPECTS].to_dict("records")]
    confusions, mistakes = _mistakes(examples, scores, pairs, names, suspects, captions)
    main = dict(list(figures.items())[:3])
    by_row = examples.scored("accuracy", right * 1.0, np.arange(len(y)), names[true], right)
    suspects = suspects.reset_index(drop=True)
    return Report(summary, scores, suspects, confusions, main, mistakes + sections, by_row, promise)


def _of_tags(
    examples: Examples, y: np.ndarray, predicted: np.ndarray, probabilities: Any, tags: np.ndarray
) -> Report:
    micro, macro = (f1_score(y, predicted, average=a, zero_division=0) for a in ("micro", "macro"))
    exact = (y == predicted).all(axis=1).mean()
    summary = (
        f"On {len(y):,} rows, F1 is {micro:.1%} over all tags together, and {macro:.1%} for the "
        f"average tag. All tags are right in {exact:.1%} of the rows."
    )
    figures = {
        "is the F1 of all tags together": f"{micro:.1%}",
        "is the F1 of the average tag": f"{macro:.1%}",
        "of the rows have all tags right": f"{exact:.1%}",
    }
    missed = pd.DataFrame(np.argwhere(y & ~predicted), columns=["row", "true"])
    pairs = missed.merge(pd.DataFrame(np.argwhere(~y & predicted), columns=["row", "predicted"]))
    n_known = y.shape[1] if probabilities is None else probabilities.shape[1]
    if n_known < len(tags):
        summary += f" The model has not learned the tags {tags[n_known:][:_CONFUSIONS].tolist()}."
    hits = (y & predicted).sum(axis=0) / _LEAST_SKILL
    is_doubted = (y != predicted) & np.where(y, hits >= y.sum(0), hits >= predicted.sum(0))
    rows, columns = np.nonzero(is_doubted[:, :n_known])
    suspects = pd.DataFrame({"row": rows, "tag": tags[columns], "true": y[rows, columns]})
    sections, ending = [], ""
    if probabilities is not None:
        probabilities = np.pad(probabilities, ((0, 0), (0, len(tags) - n_known)))
        suspects["probability"], doubts = probabilities[rows, columns], np.abs(probabilities - y)
        suspects = suspects.iloc[np.argsort(-doubts[rows, columns], kind="stable")]
        ending = " (it gives that tag {probability:.0%})"
        likely = probabilities >= min(0.05, probabilities.max())  # the rest are nearly all absent
        sections = [curves.tag_coverage(probabilities.ravel(), y.ravel())]
        sections.append(curves.calibration(probabilities[likely], y[likely]))
    forms = ": the model would add the tag {tag}", ": the model would remove the tag {tag}"
    first = suspects[:_SUSPECTS].to_dict("records")
    captions = [(forms[row["true"]] + ending).format(**row) for row in first]
    scores, sizes = _scores("tag", tags, y, predicted), y.sum(axis=1) + predicted.sum(axis=1)
    confusions, mistakes = _mistakes(examples, scores, pairs, tags, suspects, captions)
    f1 = np.where(sizes, 2 * (y & predicted).sum(axis=1) / np.maximum(sizes, 1), 1)
    rows, columns = np.nonzero(y)
    by_row = examples.scored("mean F1 of a row", f1, rows, tags[columns], predicted[y])
    suspects = suspects.reset_index(drop=True)
    return Report(summary, scores, suspects, confusions, figures, mistakes + sections, by_row)


def _routed(model: Any, accepted: np.ndarray, right: np.ndarray, promise: str) -> str:
    if not accepted.any():
        return " It accepts none of them."
    verdict = "undecided, as these rows are too few to tell" if promise == "undecided" else promise
    return (
        f" It accepts {accepted.mean():.1%} of the rows, and {right[accepted].mean():.1%} of those "
        f"are right. Its promise of {100 * model.precision:g}% is {verdict}."
    )


def _scores(kind: str, names: np.ndarray, true: np.ndarray, predicted: np.ndarray) -> pd.DataFrame:
    options = {"labels": np.arange(len(names)), "zero_division": np.nan}
    precision, recall, f1, rows = precision_recall_fscore_support(true, predicted, **options)
    columns = {kind: names, "rows": rows.astype(int), "precision": precision, "recall": recall}
    found = pd.DataFrame(columns | {"f1": np.where(rows > 0, f1, np.nan)})  # which sorts last
    return found.sort_values("f1", kind="stable", ignore_index=True)


def _mistakes(
    examples: Examples,
    scores: pd.DataFrame,
    pairs: pd.DataFrame,
    names: np.ndarray,
    suspects: pd.DataFrame,
    captions: list[str],
) -> tuple[pd.DataFrame, list[Section]]:
    """Return the confusions, and the sections on those, the scores and the suspects.

    `pairs` has a ``row``, and the codes of its ``true`` name and of the ``predicted`` one.
    """
    kind, shown, first = scores.columns[0], [], suspects[:_SUSPECTS]
    counts = pairs.value_counts(["true", "predicted"], sort=False)
    counts = counts.sort_values(ascending=False, kind="stable")
    for (true, said), count in counts[:_CONFUSIONS].items():
        rows = pairs["row"][(pairs["true"] == true) & (pairs["predicted"] == said)][:_EXAMPLES]
        title = f"{names[true]}, taken for {names[said]}: {count:,} row{'s' * (count > 1)}"
        targets = [said] * len(rows) if kind == "tag" else None
        shown += [tag("h3", title), examples.html(rows, [""] * len(rows), targets)]
    targets = [list(names).index(name) for name in first["tag"]] if kind == "tag" else None
    answer = examples.legend("speak for the model's answer", "against it")
    sections = [
        section(
            f"Scores by {kind}",
            f"The weakest come first, and any without rows last. Precision is how often the model "
            f"is right when it names a {kind}. Recall is how many of its rows the model finds. F1 "
            "combines the two.",
            table(scores, _FORMATS),
        ),
        section(
            "The commonest confusions",
            f"It repeats these mistakes most.{first_of(_CONFUSIONS, len(counts))}{answer}"
            if shown
            else "There are none.",
            *shown,
        ),
        section(
            "Rows that may be mislabelled",
            "Here the model is surest that the label is wrong, so have someone look again. Each "
            f"is of a {kind} that it mostly gets right.{first_of(_SUSPECTS, len(suspects))}"
            + (examples.legend("speak for that tag", "against it") if targets else answer)
            if len(first)
            else "There are none.",
            examples.html(first["row"], captions, targets),
        ),
    ]
    confusions = counts.rename("rows").reset_index()
    confusions[["true", "predicted"]] = names[confusions[["true", "predicted"]].to_numpy(int)]
    return confusions, sections
