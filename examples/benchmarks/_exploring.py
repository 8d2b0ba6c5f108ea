"""The parts of clustering.py that measure AutoKMeans and the explorer."""

from __future__ import annotations

import shutil
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from _common import MINILM, mean_states, read, seconds
from scale import made_up_catalogue, peak_gigabytes
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import adjusted_mutual_info_score
from sklearn.neighbors import NearestNeighbors
from sklearn.pipeline import make_pipeline

from sklattn import AttentionAutoencoder, cluster, metrics
from sklattn.datasets import load_docstrings

Rows = Iterator[dict[str, Any]]


def clustered(X: Any, **parameters: Any) -> Any:
    encoder = AttentionAutoencoder(random_state=0, **parameters)
    return make_pipeline(encoder, cluster.AutoKMeans(random_state=0)).fit(X)


@cache
def clustered_set(data: Path, data_set: str) -> tuple[pd.DataFrame, Any]:
    table = read(data, f"cluster/{data_set}")
    return table, clustered(table["text"])


def ami(labels: pd.Series, clusters: Any) -> float:
    return 100 * adjusted_mutual_info_score(labels, clusters)


def number(args: Any) -> Rows:
    """AutoKMeans beside KMeans that is told the number of classes."""
    for data_set in args.sets:
        table, pipeline = clustered_set(args.data, data_set)
        three = np.random.default_rng(0).choice(np.unique(table["label"]), 3, replace=False)
        part = table[table["label"].isin(three)]
        for classes, rows, fitted in [
            ("all", table, pipeline),
            ("three", part, clustered(part["text"])),
        ]:
            vectors, labels = fitted[0].transform(rows["text"]), rows["label"]
            for seed in range(3):
                auto = cluster.AutoKMeans(random_state=seed)
                row = {"classes": classes, "set": data_set, "seconds": seconds(auto.fit, vectors)}
                told = KMeans(labels.nunique(), n_init=3, random_state=seed).fit(vectors)
                row |= {"true": labels.nunique(), "chosen": auto.n_clusters_}
                yield row | {
                    "AutoKMeans": ami(labels, auto.labels_),
                    "told": ami(labels, told.labels_),
                }


def other_set(data: Path, name: str, n_rows: int) -> pd.DataFrame:
    """Return rows of a set that clustering was not tuned on. After a dash, its classes."""
    source, _, n_classes = name.partition("-")
    if source == "docstrings":
        table = load_docstrings().drop(columns="text").rename(columns={"title": "text"})
    else:
        table = read(data, f"classify/{source}")
    if n_classes:
        classes = np.random.default_rng(0).choice(np.unique(table["label"]), int(n_classes), False)
        table = table[table["label"].isin(classes)]
    return table.sample(min(n_rows, len(table)), random_state=0)


def other_numbers(args: Any) -> Rows:
    """The same as `number`, on other sets."""
    for name in args.others:
        table = other_set(args.data, name, 4000)
        vectors, labels = (
            AttentionAutoencoder(random_state=0).fit_transform(table["text"]),
            table["label"],
        )
        for seed in range(2):
            auto = cluster.AutoKMeans(random_state=seed).fit(vectors)
            told = KMeans(labels.nunique(), n_init=3, random_state=seed).fit(vectors)
            row = {"set": name, "true": labels.nunique(), "chosen": auto.n_clusters_}
            yield row | {"AutoKMeans": ami(labels, auto.labels_), "told": ami(labels, told.labels_)}


def grid(args: Any) -> Rows:
    """The NMI that each way to choose without labels loses to the best candidate."""
    candidates = [
        {},
        {"n_components": 4},
        {"n_components": 16, "attention": False},
        {"n_components": 256, "embed_size": 16},
        {"n_components": 8, "embed_size": 16, "rnn_type": "gru"},
    ]
    for name in args.others:
        table, found = other_set(args.data, name, 1500), []
        seen, unseen = table[:900], table[900:]
        for parameters in candidates:
            kmeans = KMeans(table["label"].nunique(), n_init=3, random_state=0)
            pipeline = make_pipeline(AttentionAutoencoder(random_state=0, **parameters), kmeans)
            pipeline.fit(seen["text"])
            row = {"NMI": 100 * metrics.nmi_scorer(pipeline, unseen["text"], unseen["label"])}
            row["score"] = pipeline[0].score(unseen["text"])
            row["cohesion"] = metrics.cohesion_scorer(pipeline, unseen["text"])
            found.append(row | {"silhouette": metrics.silhouette_scorer(pipeline, unseen["text"])})
        scores = pd.DataFrame(found)
        nmi = scores.pop("NMI")
        lost = {f"lost by {way}": nmi.max() - nmi[own.idxmax()] for way, own in scores.items()}
        yield {"set": name, "best": nmi.max(), "worst": nmi.min()} | lost


def bertopic(args: Any) -> Rows:
    """Both read the same states of MiniLM."""
    from bertopic import BERTopic
    from umap import UMAP

    for data_set in args.sets:
        table = read(args.data, f"cluster/{data_set}")
        texts, means = table["text"].tolist(), mean_states(table["text"], args.cache)
        start, ours = (
            time.perf_counter(),
            clustered(texts, encoder=f"hf://{MINILM}", encoder_cache=args.cache)[-1],
        )
        row = {"set": data_set, "sklattn": ami(table["label"], ours.labels_)}
        row |= {"clusters": ours.n_clusters_, "seconds": time.perf_counter() - start}
        # Its default reduction, with a seed.
        umap = UMAP(15, 5, min_dist=0.0, metric="cosine", low_memory=False, random_state=0)
        start, peer = time.perf_counter(), BERTopic(umap_model=umap)
        topics, _ = peer.fit_transform(texts, means)
        if -1 in topics:
            topics = peer.reduce_outliers(texts, topics, strategy="embeddings", embeddings=means)
        row |= {"BERTopic": ami(table["label"], topics), "topics": len(set(topics))}
        yield row | {"its seconds": time.perf_counter() - start}


def neighbours(pipeline: Any, texts: pd.Series, n: int, queries: Any = None) -> dict[str, Any]:
    """Return each method's `n` nearest rows, to each of `queries` or else to each row."""
    explorer, tfidf = cluster.explore(pipeline, texts), TfidfVectorizer(sublinear_tf=True)
    ours = explorer.similar_rows(n=n) if queries is None else explorer.similar(queries, n)
    found = {"explorer": ours["row"].to_numpy().reshape(-1, n)}
    for name, model in {"TF-IDF": tfidf.fit(texts), "vectors": pipeline[0]}.items():
        index = NearestNeighbors(n_neighbors=n, metric="cosine").fit(model.transform(texts))
        found[name] = index.kneighbors(None if queries is None else model.transform(queries))[1]
    return found


def search(args: Any) -> Rows:
    for data_set in args.sets:
        table, pipeline = clustered_set(args.data, data_set)
        found, labels = neighbours(pipeline, table["text"], 10), table["label"].to_numpy()
        same = {
            name: 100 * np.mean(labels[rows] == labels[:, None]) for name, rows in found.items()
        }
        yield {"task": "same label", "set": data_set} | same
        if "Author" in table:
            authors = table["Author"].to_numpy()
            asked = (table["Author"].duplicated(keep=False) & (table["Author"] != "")).to_numpy()
            hits = {
                name: (authors[rows] == authors[:, None])[asked] for name, rows in found.items()
            }
            shares = {name: 100 * own.any(axis=1).mean() for name, own in hits.items()}
            yield {"task": "same author", "set": data_set} | shares
    patents = read(args.data, "titles/patent_abstracts").query("split == 'test'")
    for name, rows in {"patents": patents, "docstrings": load_docstrings()[::5]}.items():
        found = neighbours(clustered(rows["text"]), rows["text"], 5, rows["title"])
        own = np.arange(len(rows))[:, None]
        shares = {method: 100 * (at == own).any(axis=1).mean() for method, at in found.items()}
        yield {"task": "title to text", "set": name} | shares


def columns(args: Any) -> Rows:
    """The share of books that keep their cluster without their subjects."""
    X = read(args.data, "cluster/seattle")[["Title", "Subjects"]].sample(frac=1, random_state=0)
    X = X[X["Subjects"] != ""]
    parts = {"training rows": X[1000:], "new rows": X[:1000]}
    pipeline = clustered(parts["training rows"])
    for name, rows in parts.items():
        kept = pipeline.predict(rows) == pipeline.predict(rows.assign(Subjects=""))
        yield {"rows": name, "clusters": pipeline[-1].n_clusters_, "kept": 100 * kept.mean()}


def _page(data: Path, n_rows: int, path: Path) -> dict[str, Any]:
    books = made_up_catalogue(data, n_rows)
    X, start = books[["Title", "Subjects"]], time.perf_counter()
    pipeline = clustered(X, epochs=1, batch_size=256, early_stopping=False)
    row = {"rows": n_rows, "fit seconds": time.perf_counter() - start}
    start = time.perf_counter()
    explorer = cluster.explore(pipeline, X, columns=books[["Author", "Publisher"]])
    explorer.save(path)
    row |= {"page seconds": time.perf_counter() - start, "MB": path.stat().st_size / 1e6}
    for name in ("first search", "next search"):
        row[name] = seconds(explorer.similar, ["sourdough at home"])
    return row | {"peak GB": peak_gigabytes()}


def page(args: Any) -> Rows:
    """Each size runs in a process of its own, and Chromium opens the page."""
    from playwright.sync_api import sync_playwright

    for n_rows in args.rows:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "report.html"
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                row = pool.submit(_page, args.data, n_rows, path).result()
            with sync_playwright() as playwright:
                browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
                tab, start = browser.new_page(), time.perf_counter()
                tab.goto(path.as_uri())
                tab.wait_for_selector("body:not([aria-busy])")
                row["ready seconds"] = time.perf_counter() - start
        yield row
