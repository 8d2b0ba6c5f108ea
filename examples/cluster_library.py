"""Cluster a library's catalogue with attention and without, and write a page to explore it."""

import argparse
from pathlib import Path

from _tables import read_columns, write_csv
from sklearn.cluster import KMeans
from sklearn.pipeline import make_pipeline

from sklattn import AttentionAutoencoder, cluster, plot
from sklattn.metrics import silhouette_scorer

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("csv", type=Path)
parser.add_argument("--text", nargs="+", default=["Title", "Subjects"], help="columns to read")
parser.add_argument("--group", nargs="*", help="columns to report on (default: Author Publisher)")
parser.add_argument("--clusters", type=int, help="by default, chosen from the data")
parser.add_argument("--epochs", type=int, help="by default, chosen from the number of rows")
parser.add_argument("--output", type=Path, default=Path("output"), help="folder to write to")
args = parser.parse_args()

groups = ["Author", "Publisher"] if args.group is None else args.group
books = read_columns(args.csv, [*args.text, *(args.group or [])], optional=groups)
X = books[args.text]
distinct = X[(X != "").any(axis=1)].drop_duplicates()  # a copy in each branch is one book
print(f"{len(books)} rows, {len(distinct)} distinct texts")
if len(distinct) < 3:
    raise SystemExit("Clustering needs at least three distinct texts.")
if args.clusters is not None and not 2 <= args.clusters < len(distinct):
    raise SystemExit(
        f"--clusters must be at least 2, and below the {len(distinct)} distinct texts."
    )
args.output.mkdir(parents=True, exist_ok=True)

pipelines = {}
for name, attention in [("attention", True), ("maximum", False)]:
    encoder = AttentionAutoencoder(
        attention=attention, epochs=args.epochs or "auto", verbose=1, random_state=0
    )
    if args.clusters:
        clusterer = KMeans(args.clusters, n_init=10, random_state=0)
    else:
        clusterer = cluster.AutoKMeans(random_state=0)
    pipelines[name] = make_pipeline(encoder, clusterer)
    silhouette = silhouette_scorer(pipelines[name].fit(distinct), distinct)
    print(f"{name}: silhouette {silhouette:.3f}, score {encoder.score(distinct):.3f}")
shelves = pipelines["attention"]

for row in cluster.summary(shelves, distinct, n_words=6, n_exemplars=1).itertuples():
    print(f"\ncluster {row.cluster}, {row.size} books: {row.name}")
    print(f"  The name covers {row.coverage:.0%}" + (", so it is mixed" if row.mixed else ""))
    print(f"  Keywords: {', '.join(row.keywords)}")
    print(*(f"  {text[:100]}" for text in row.exemplars))
assigned = cluster.assignments(shelves, X)
write_csv(
    assigned.merge(books, left_on="row", right_index=True, suffixes=("", " (input)")),
    args.output / "clusters.csv",
)

pictures = {
    "losses": plot.loss_curves({name: pipeline[0] for name, pipeline in pipelines.items()}),
    "word_clouds": plot.word_clouds(shelves, distinct)[0],
    "map": plot.cluster_map(shelves, distinct),
}
groups = [column for column in groups if column in books]
for column in groups:
    once = books.drop_duplicates([*args.text, column])
    ax = plot.cluster_spread(shelves, once[args.text], once[column].str.rstrip(" ,;"))
    pictures["by_" + "".join(filter(str.isalnum, column.lower()))] = ax
for name, ax in pictures.items():
    ax.figure.savefig(args.output / f"{name}.png")
explorer = cluster.explore(shelves, distinct, columns=books.loc[distinct.index, groups])
try:
    explorer.save(args.output / "report.html")
except ImportError as error:
    print(error)
print(f"\nThe results are in {args.output}")
