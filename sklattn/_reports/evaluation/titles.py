"""The report on a generator."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_consistent_length

from sklattn._pipelines import steps_of
from sklattn._reports.evaluation.markup import first_of, section, table
from sklattn._reports.evaluation.report import Examples, Report
from sklattn._text.inputs import as_array, as_text, read_documents
from sklattn.baselines import LeadK
from sklattn.metrics import cer, exact_match, rouge_1, rouge_2, rouge_l

_SHOWN = 15


def baseline_for(is_prose: bool) -> tuple[str, Any]:
    """Return the name of what a generator must beat, and that."""
    if is_prose:
        return "the text's first ten words", LeadK(10)
    return "the text as it is", _Unchanged()


class _Unchanged(LeadK):
    def predict(self, X: Any) -> np.ndarray:
        first_column = as_array(X, "X").reshape(len(X), -1)[:, 0]
        return np.array([as_text(cell, "X") for cell in first_column], object)


def title_report(examples: Examples, y: Any) -> Report:
    model, X = examples.model, examples.X
    true, written = read_documents(y, kind="text", name="y").joined(), model.predict(X)
    check_consistent_length(true, written)
    is_prose = steps_of(model)[-1]._model.task.is_prose
    main, (peer, baseline) = "ROUGE-L" if is_prose else "exact match", baseline_for(is_prose)
    writers = {"The model": written, peer.capitalize(): baseline.predict(X)}
    metrics = {"ROUGE-1": rouge_1, "ROUGE-2": rouge_2, "ROUGE-L": rouge_l}
    metrics |= {"exact match": exact_match, "CER": cer}
    scores = pd.DataFrame(
        {"titles": name} | {label: metric(true, titles) for label, metric in metrics.items()}
        for name, titles in writers.items()
    )
    rows = pd.DataFrame({"row": range(len(true)), "true": true, "written": written})
    pairs = [([a], [b]) for a, b in zip(true, written, strict=True)]
    by_row = np.array([metrics[main](*pair) for pair in pairs])
    rows["overlap"] = by_row if is_prose else [max(1 - cer(*pair), 0) for pair in pairs]
    suspects = rows.nsmallest(_SHOWN, "overlap").reset_index(drop=True)

    def listed(some: pd.DataFrame) -> str:
        names = list(map(str, examples.names[some["row"]]))
        return table(some.assign(row=names), {"overlap": "{:.0%}".format})

    summary = f"On {len(true):,} rows, its {main} is {scores[main][0]:.3f}."
    sections = [
        section(
            "Scores",
            "ROUGE is the overlap with the true answers, from 0 to 1: in words, in pairs of words, "
            "and in words that keep their order. A good title in other words scores low. Exact "
            "match is the share of answers that are right in every character. CER is the share of "
            "characters that would have to be edited, so lower is better.",
            table(scores, dict.fromkeys(metrics, "{:.3f}".format)),
        ),
        section(
            "Answers at random",
            f"Read these to judge the model. They are {min(_SHOWN, len(rows))} of {len(rows):,}.",
            listed(rows.sample(min(_SHOWN, len(rows)), random_state=0)),
        ),
        section(
            "The least overlap",
            f"Either answer may be the poor one.{first_of(_SHOWN, len(rows))}",
            listed(suspects),
        ),
    ]
    confusions = pd.DataFrame(columns=["true", "predicted", "rows"])
    figures = {
        f"is its {main}": f"{scores[main][0]:.3f}",
        f"is that of {peer}": f"{scores[main][1]:.3f}",
        "of its answers share nothing with the true one": f"{np.mean(rows['overlap'] == 0):.0%}",
    }
    scored = examples.scored(main, by_row)
    return Report(summary, scores, suspects, confusions, figures, sections, scored)
