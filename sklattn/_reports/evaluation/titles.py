"""The report on a generator."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_consistent_length

from sklattn._reports.evaluation.markup import section, table
from sklattn._reports.evaluation.report import Examples, Report
from sklattn._text.inputs import read_documents
from sklattn.baselines import LeadK
from sklattn.metrics import rouge_1, rouge_2, rouge_l

_SHOWN = 15


def title_report(examples: Examples, y: Any) -> Report:
    """Return the report on titles."""
    model, X = examples.model, examples.X
    true, written = read_documents(y, kind="text", name="y").joined(), model.predict(X)
    check_consistent_length(true, written)
    writers = {"The model": written, "The first ten words": LeadK(10).predict(X)}
    metrics = {"ROUGE-1": rouge_1, "ROUGE-2": rouge_2, "ROUGE-L": rouge_l}
    scores = pd.DataFrame(
        {"titles": name} | {label: metric(true, titles) for label, metric in metrics.items()}
        for name, titles in writers.items()
    )
    rows = pd.DataFrame({"row": range(len(true)), "true": true, "written": written})
    rows["overlap"] = [rouge_l([a], [b]) for a, b in zip(true, written, strict=True)]
    suspects = rows.nsmallest(_SHOWN, "overlap").reset_index(drop=True)

    def listed(some: pd.DataFrame) -> str:
        return table(
            some.assign(row=list(map(str, examples.names[some["row"]]))),
            {"overlap": "{:.0%}".format},
        )

    summary = f"On {len(true):,} rows, the titles have a ROUGE-L of {scores['ROUGE-L'][0]:.3f}."
    sections = [
        section(
            "Scores",
            "ROUGE is the overlap with the true titles, from 0 to 1: in words, in pairs of words, "
            "and in words that keep their order. A good title in other words scores low.",
            table(scores, dict.fromkeys(metrics, "{:.3f}".format)),
        ),
        section(
            "Titles at random",
            "Read these to judge the model.",
            listed(rows.sample(min(_SHOWN, len(rows)), random_state=0)),
        ),
        section("The least overlap", "Either title may be the poor one.", listed(suspects)),
    ]
    by_row = examples.scored("ROUGE-L", rows["overlap"].to_numpy())
    confusions = pd.DataFrame(columns=["true", "predicted", "rows"])
    figures = {
        "is its ROUGE-L": f"{scores['ROUGE-L'][0]:.3f}",
        "is that of the first ten words": f"{scores['ROUGE-L'][1]:.3f}",
        "of its titles share no word with the true one": f"{np.mean(rows['overlap'] == 0):.0%}",
    }
    return Report(summary, scores, suspects, confusions, figures, sections, by_row)
