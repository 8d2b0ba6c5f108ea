"""Does attention help to cluster books? Two original autoencoders, the default and LSA.

The original models follow a tutorial on the Seattle library's catalogue (2018), at its sizes.
"""

import argparse
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.metrics import normalized_mutual_info_score
from sklearn.pipeline import make_pipeline

from sklattn import AttentionAutoencoder, plot
from sklattn.baselines import lsa
from sklattn.datasets import load_docstrings, read_table

ORIGINAL = {"objective": "bag_of_words", "vocab_size": 30, "max_length": 30, "embed_size": 50}
ORIGINAL |= {"optimizer": "rmsprop", "validation_fraction": 0.3, "patience": 4, "refit": False}
SETTINGS: dict[str, dict[str, Any]] = {
    "no attention": ORIGINAL | {"attention": False},
    "attention": ORIGINAL,
    "default": {},
}


def run(table: pd.DataFrame, args: argparse.Namespace) -> None:
    X, labels = table[args.text], table[args.label] if args.label else None
    n_clusters = args.clusters or (8 if labels is None else labels.nunique())
    embeddings = {
        name: AttentionAutoencoder(epochs=args.epochs or "auto", random_state=0, **own)
        for name, own in SETTINGS.items()
    }
    pipelines = {
        name: make_pipeline(own, KMeans(n_clusters, n_init=3, random_state=0)).fit(X)
        for name, own in (embeddings | {"LSA": lsa(stop_words="english")}).items()
    }
    if labels is not None:
        found = {name: pipeline[-1].labels_ for name, pipeline in pipelines.items()}
        scores = pd.DataFrame(found).apply(normalized_mutual_info_score, args=[labels])
        print((100 * scores).round(1).to_frame("NMI").to_string())

    # The default has another objective, so its loss has a panel of its own.
    figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
    plot.loss_curves({name: pipelines[name] for name in ("no attention", "attention")}, ax=left)
    plot.loss_curves({"default": pipelines["default"]}, ax=right)
    figure.savefig(args.output / "book_losses.png", dpi=90)
    clouds = plot.word_clouds(pipelines["default"], X)
    clouds[0].figure.savefig(args.output / "word_clouds.png", dpi=70)

    if args.by:
        size = (6.5 * len(args.by), 4.5)
        figure, _ = plt.subplots(1, len(args.by), figsize=size, layout="constrained")
        for column, ax in zip(args.by, figure.axes, strict=True):
            plot.cluster_spread(pipelines["default"], X, table[column], top=12, ax=ax)
            ax.set_ylabel(column, parse_math=False)
        figure.savefig(args.output / "spread.png", dpi=80)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, nargs="?", help="by default, the bundled docstrings")
    parser.add_argument("--text", nargs="+", default=["title"], help="the text's columns")
    parser.add_argument("--label", help="a column of true classes, to give the NMI")
    parser.add_argument("--by", nargs="+", default=[], help="columns such as Author and Publisher")
    parser.add_argument("--clusters", type=int, help="by default, as many as there are classes")
    parser.add_argument("--rows", type=int, default=10_000, help="the most rows to use")
    parser.add_argument("--epochs", type=int, help="by default, chosen from the number of rows")
    parser.add_argument("--output", type=Path, default=Path("output"), help="folder to write to")
    args = parser.parse_args()

    if args.file:
        named = [*args.text, *args.by, *filter(None, [args.label])]
        table = read_table(args.file, list(dict.fromkeys(named))).fillna("")
    else:  # a docstring's package stands for both its class and its publisher
        table, args.label, args.by = load_docstrings(), "label", ["label"]
    args.output.mkdir(parents=True, exist_ok=True)
    run(table.sample(frac=1, random_state=0)[: args.rows], args)
