"""Train a title generator on a CSV, show its titles, plot its losses and save it."""

import argparse
from pathlib import Path

import joblib
from _tables import read_columns
from sklearn.model_selection import train_test_split

from sklattn import AttentionGenerator, plot
from sklattn.baselines import LeadK

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("csv", type=Path)
parser.add_argument("--text", nargs="+", default=["text"], help="the source's columns")
parser.add_argument("--title", default="title", help="the title's column")
parser.add_argument("--epochs", type=int, help="by default, chosen from the number of rows")
parser.add_argument("--output", type=Path, default=Path("output"), help="folder to write to")
args = parser.parse_args()

table = read_columns(args.csv, [*args.text, args.title])
pairs = table[(table[args.title] != "") & (table[args.text] != "").any(axis=1)]
print(f"{len(pairs)} pairs; {len(table) - len(pairs)} rows lack a text or a title")
if len(pairs) < 10:
    raise SystemExit("That is too few: at least 10 pairs are needed.")
args.output.mkdir(parents=True, exist_ok=True)
train, test = train_test_split(pairs, test_size=min(500, len(pairs) // 10), random_state=0)

model = AttentionGenerator(epochs=args.epochs or "auto", verbose=1, random_state=0)
model.fit(train[args.text], train[args.title])
joblib.dump(model, args.output / "title_generator.joblib")

for true, written in zip(test[args.title], model.predict(test[args.text][:10]), strict=False):
    print(f"true:  {true}\nmodel: {written}\n")
for name, scored in [("sklattn", model), ("lead-10", LeadK(10))]:
    print(f"ROUGE-L of {name}: {scored.score(test[args.text], test[args.title]):.3f}")
plot.loss_curves(model).figure.savefig(args.output / "title_losses.png")
plot.alignment(model, test[args.text][:1]).figure.savefig(args.output / "title_alignment.png")
print(f"The model and the plots are in {args.output}")
