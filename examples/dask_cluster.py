"""A grid search on Dask's workers, then prediction over a Dask DataFrame's partitions."""

import sys

import dask.dataframe as dd
import joblib
import pandas as pd
from dask.distributed import Client, LocalCluster
from sklearn.model_selection import GridSearchCV

from sklattn import AttentionClassifier
from sklattn.datasets import load_docstrings


def label(partition: pd.DataFrame, model: AttentionClassifier) -> pd.Series:
    """Predict one partition, which may be empty after a filter."""
    labels = model.predict(partition["title"]) if len(partition) else []
    return pd.Series(labels, index=partition.index, dtype=object, name="predicted")


if __name__ == "__main__":
    docs = load_docstrings(["sklearn", "keras"]).sample(1000, random_state=0)
    # Give a scheduler's address to use several machines.
    where = (
        sys.argv[1]
        if sys.argv[1:]
        else LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None)
    )
    with Client(where) as client:
        search = GridSearchCV(
            AttentionClassifier(random_state=0), {"attention": [True, False]}, cv=2, n_jobs=-1
        )
        with joblib.parallel_config(backend="dask"):
            search.fit(docs["title"], docs["label"])
        print(search.best_params_, f"accuracy {search.best_score_:.3f}")

        partitions = dd.from_pandas(docs, npartitions=4)
        predicted = partitions.map_partitions(
            label, search.best_estimator_, meta=("predicted", object)
        )
        print(predicted.value_counts().compute())
