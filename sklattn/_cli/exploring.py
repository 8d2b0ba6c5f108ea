"""The subcommand ``explore``."""

from argparse import Namespace
from importlib.util import find_spec

import pandas as pd
from sklearn.cluster import KMeans
from sklearn.pipeline import make_pipeline

from sklattn import AttentionAutoencoder, cluster
from sklattn._cli import values
from sklattn._cli.main import fitting_parameters
from sklattn._cli.outputs import prepare_file, prepare_table, say, with_columns, without_plan
from sklattn._process import require_keras
from sklattn._tables.columns import select
from sklattn._tables.reading import read_parts
from sklattn._tables.writing import write_table

_LEAST_TEXTS = 3


def explore(args: Namespace) -> None:
    """Cluster the distinct texts, and write their page."""
    require_keras("Clustering")
    if not find_spec("openTSNE"):
        raise ImportError("The page needs openTSNE, which is in sklattn's extra 'cli'.")
    prepare_file(args.output, [args.file])
    if args.table:
        if args.table.resolve() == args.output.resolve():
            raise ValueError("--table and --output name the same file. Give each its own.")
        prepare_table(args.table, [args.file, args.output])
    source = values.source_of(args, args.file)
    table = pd.concat(read_parts(source, [*args.text, *args.columns]))
    rows = values.features(select(table, args.text, source), source)
    values.require_readable(rows, (), source)
    X = rows[(rows != "").any(axis=1)].drop_duplicates()  # a copy in each branch is one book
    if len(X) < (least := max(_LEAST_TEXTS, (args.clusters or 0) + 1)):
        raise ValueError(f"{args.file} has {len(X)} different texts, and {least} are needed.")

    if args.clusters:
        clusterer = KMeans(args.clusters, n_init=10, random_state=args.seed)
    else:
        clusterer = cluster.AutoKMeans(random_state=args.seed)
    embedder = AttentionAutoencoder(encoder=args.encoder, **fitting_parameters(args))
    pipeline = make_pipeline(embedder, clusterer)
    shown = select(table.loc[X.index], args.columns, source) if args.columns else None
    with without_plan():
        pipeline.fit(X)
    explorer = cluster.explore(pipeline, X, columns=shown)
    if n_dropped := len(table) - len(X):
        explorer._notice = f"{n_dropped:,} repeated or empty rows of the file are left out."
    explorer.save(args.output)

    names = explorer.labels().set_axis(X.index)
    say(f"{len(table):,} rows, with {len(X):,} different texts, in these clusters:")
    say("\n".join(f"{size:8,}  {name}" for name, size in names.value_counts().items()))
    if args.table:
        of_text = dict(zip(X.itertuples(index=False), names, strict=True))
        by_row = [of_text.get(row, "") for row in rows.itertuples(False)]
        clusters = pd.DataFrame({"cluster": by_row})
        write_table([with_columns(table, clusters, source)], args.table)
    say(f"Open {args.output} in a browser.")
