"""Search attention, rnn_type and embed_size beside TF-IDF, as a table and a plot."""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.pipeline import Pipeline

from sklattn import AttentionClassifier
from sklattn.baselines import tfidf_classifier
from sklattn.datasets import load_docstrings, read_table

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("csv", type=Path, nargs="?", help="by default, the summaries of docstrings")
parser.add_argument("--text", nargs="+", default=["text"], help="the text's columns")
parser.add_argument("--label", default="label", help="the label's column")
parser.add_argument("--rows", type=int, default=3000, help="the most rows to use")
parser.add_argument("--epochs", type=int, help="by default, chosen from the number of rows")
parser.add_argument("--jobs", type=int, default=2)
parser.add_argument("--output", type=Path, default=Path("output"), help="folder to write to")
args = parser.parse_args()

if args.csv:
    table = read_table(args.csv, [*args.text, args.label])
else:
    table = load_docstrings().assign(text=lambda docs: docs["title"])
table = table[table[args.label] != ""].sample(frac=1, random_state=0)[: args.rows]
args.output.mkdir(parents=True, exist_ok=True)

search = GridSearchCV(
    Pipeline([("model", AttentionClassifier(epochs=args.epochs or "auto", random_state=0))]),
    [
        {"model__linear": ["auto"]},
        {
            "model__linear": [False],  # the network alone, so that its own settings show
            "model__attention": [True, False],
            "model__rnn_type": ["gru", "lstm"],
            "model__embed_size": [64, 128],
        },
        {"model": [tfidf_classifier()]},
    ],
    cv=StratifiedKFold(2),
    n_jobs=args.jobs,
    refit=False,
).fit(table[args.text], table[args.label])

cells = search.cv_results_
names = [
    "TF-IDF"
    if "model" in cell
    else ", ".join(f"{k.removeprefix('model__')}={v}" for k, v in cell.items())
    for cell in cells["params"]
]
columns = {"accuracy": "mean_test_score", "std": "std_test_score", "seconds": "mean_fit_time"}
results = pd.DataFrame({name: cells[key] for name, key in columns.items()}, index=names)
results = results.sort_values("accuracy", ascending=False)
print(results.round(3).to_string())

figure, ax = plt.subplots(figsize=(9, 4), layout="constrained")
ax.errorbar(results["accuracy"], results.index, xerr=results["std"], fmt="o")
ax.axvline(results["accuracy"]["TF-IDF"], color="grey", linestyle="--")
ax.set(xlabel="cross-validated accuracy")
ax.invert_yaxis()
figure.savefig(args.output / "grid_search.png")
