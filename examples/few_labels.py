"""From a few labels to a small model: pick the rows to label next, teach, distil and save."""

import argparse
from pathlib import Path

from _tables import read_columns, write_csv

import sklattn
from sklattn.datasets import load_docstrings
from sklattn.inspection import suggest

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("csv", type=Path, nargs="?", help="by default, the summaries of docstrings")
parser.add_argument("--text", nargs="+", default=["text"], help="the text's columns")
parser.add_argument("--label", default="label", help="the label's column; empty where unlabelled")
parser.add_argument("--encoder", help="such as hf://sentence-transformers/all-MiniLM-L6-v2")
parser.add_argument("--next", type=int, default=30, help="how many rows to pick for labelling")
parser.add_argument("--epochs", type=int, help="by default, chosen from the number of rows")
parser.add_argument("--output", type=Path, default=Path("output"), help="folder to write to")
args = parser.parse_args()

if args.csv:
    table = read_columns(args.csv, [*args.text, args.label])
else:  # as if only 200 rows had been labelled
    table = load_docstrings().sample(frac=1, random_state=0, ignore_index=True)
    table = table.assign(text=table["title"], label=table["label"].where(table.index < 200, ""))
X, y = table[args.text], table[args.label]
# A label that was typed in several ways takes its first spelling.
y = y.groupby(y.str.casefold().str.split().str.join(" ")).transform("first")
labelled = y != ""
if y[labelled].nunique() < 2 or labelled.all():
    raise SystemExit(
        f"{labelled.sum()} of {len(y)} rows have a {args.label!r}, with {y[labelled].nunique()} "
        "different values. Label a few rows of each class, and leave that cell empty in the rest."
    )

model = sklattn.AttentionClassifier(epochs=args.epochs or "auto", random_state=0)
teacher = sklattn.AttentionClassifier(**model.get_params() | {"encoder": args.encoder})
teacher.fit(X[labelled], y[labelled], X_unlabeled=X[~labelled])
if args.encoder:
    model = sklattn.distill(teacher, X, student=model)
    print(f"The student agrees with its teacher on {model.teacher_agreement_:.0%} of unseen rows.")
else:
    model = teacher

picked = X.iloc[suggest(teacher, X, args.next)]
picked = picked.assign(guess=teacher.predict(picked))

args.output.mkdir(parents=True, exist_ok=True)
write_csv(picked, args.output / "label_next.csv")
sklattn.save(model, args.output / "small_model")
print(picked[:10].to_string(index=False, max_colwidth=80))
print(f"Label the {len(picked)} rows of {args.output / 'label_next.csv'} in your table, and rerun.")
print(f"To serve the model from lite: sklattn.load({str(args.output / 'small_model')!r})")
