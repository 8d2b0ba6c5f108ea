"""Search attention, rnn_type and embed_size beside TF-IDF, as a table and a plot."""

import argparse
from pathlib import Path

from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline

from sklattn import AttentionClassifier, inspection, plot
from sklattn.baselines import tfidf_classifier
from sklattn.datasets import load_docstrings, read_table

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("csv", type=Path, nargs="?", help="by default, the summaries of docstrings")
parser.add_argument("--text", nargs="+", default=["text"], help="the text's columns")
parser.add_argument("--label", default="label", help="the label's column")
parser.add_argument("--rows", type=int, default=3000, help="the most rows to use")
parser.add_argument("--epochs", type=int, help="by default, chosen from the number of rows")
parser.add_argument("--folds", type=int, default=5)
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
            "model__embed_size": [16, 64],
        },
        {"model": [tfidf_classifier()]},
    ],
    cv=args.folds,
    n_jobs=args.jobs,
    refit=False,
).fit(table[args.text], table[args.label])

print(inspection.compare(search).round(3).to_string())
plot.compare(search).figure.savefig(args.output / "grid_search.png")
