"""Does attention help to write a title? Three original generators, the default and lead-k.

The original models follow Ben Hoyle's generator of patent titles (2018), at its sizes.
"""

import argparse
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
from sklearn.model_selection import train_test_split

from sklattn import AttentionGenerator, plot
from sklattn.baselines import LeadK
from sklattn.datasets import load_docstrings, read_table
from sklattn.metrics import rouge_l

SIZES = {"bidirectional": False, "vocab_size": 2500, "embed_size": 100, "hidden_size": 128}
SIZES |= {"max_length": 300, "max_output_length": 22}
PENALTIES = {"dropout": 0.2, "recurrent_dropout": 0.2, "l2": 0.01}
SETTINGS: dict[str, dict[str, Any]] = {
    "no attention": {**SIZES, "attention": False, "dropout": 0},
    "feature-wise": {**SIZES, "attention": "featurewise", "dropout": 0},
    "regularised": {**SIZES, "attention": "featurewise", **PENALTIES},
    "default": {},
}


def best_lead(texts: pd.Series, titles: pd.Series) -> LeadK:
    """Return the baseline that takes as many first words as suits these rows best."""
    return max(map(LeadK, range(4, 25)), key=lambda lead: lead.score(texts[:1000], titles[:1000]))


def run(texts: pd.Series, titles: pd.Series, epochs: int | str, output: Path) -> None:
    X, new_X, y, new_y = train_test_split(texts, titles, test_size=0.2, random_state=0)
    models = {
        name: AttentionGenerator(epochs=epochs, random_state=0, **own).fit(X, y)
        for name, own in SETTINGS.items()
    }
    # The default's loss also covers copied words, so it has a panel of its own.
    figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
    plot.loss_curves({name: own for name, own in models.items() if name != "default"}, ax=left)
    plot.loss_curves({"default": models["default"]}, ax=right)
    figure.savefig(output / "title_losses.png", dpi=90)

    everyone = models | {"lead-k": best_lead(X, y)}
    written = pd.DataFrame({name: model.predict(new_X) for name, model in everyone.items()})
    scores = written.apply(lambda own: 100 * rouge_l(new_y, own))
    print(scores.round(1).to_frame("ROUGE-L").to_string())
    written.insert(0, "true title", new_y.to_numpy())
    written.to_html(output / "titles.html")
    for _, row in written[:5].iterrows():
        print("", *(f"{name:>12}: {title}" for name, title in row.items()), sep="\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, nargs="?", help="by default, the bundled docstrings")
    parser.add_argument("--text", default="text", help="the text's column")
    parser.add_argument("--title", default="title", help="the title's column")
    parser.add_argument("--rows", type=int, default=2000, help="the most rows to use")
    parser.add_argument("--epochs", type=int, help="by default, chosen from the number of rows")
    parser.add_argument("--output", type=Path, default=Path("output"), help="folder to write to")
    args = parser.parse_args()

    table = read_table(args.file, [args.text, args.title]) if args.file else load_docstrings()
    table = table[table[args.title].fillna("").str.strip() != ""]
    table = table.sample(frac=1, random_state=0)[: args.rows]
    args.output.mkdir(parents=True, exist_ok=True)
    run(table[args.text], table[args.title], args.epochs or "auto", args.output)
