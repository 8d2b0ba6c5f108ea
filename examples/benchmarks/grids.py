"""What each setting is worth, and whether `compare` and `effects` keep their levels."""

from __future__ import annotations

import time
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import word_order
from _common import arguments, read, read_split, report
from sklearn.cluster import KMeans
from sklearn.datasets import make_classification
from sklearn.metrics import check_scoring
from sklearn.model_selection import GridSearchCV, KFold, RandomizedSearchCV, StratifiedKFold
from sklearn.pipeline import Pipeline
from sklearn.tree import DecisionTreeClassifier

from sklattn import (
    AttentionAutoencoder,
    AttentionClassifier,
    AttentionGenerator,
    AttentionRegressor,
    inspection,
)
from sklattn.baselines import LeadK, lsa, tfidf_classifier
from sklattn.metrics import bleu_scorer, exact_match_scorer, nmi_scorer

SHAPES: dict[str, dict[str, Any]] = {
    "default": {},
    "cnn": {"body": "cnn"},
    "transformer": {"body": "transformer", "n_layers": 2},
    "layers": {"n_layers": 2},
    "heads": {"n_heads": 4},
}


def cells(attention: list[Any], embed_size: list[int]) -> dict[str, list[Any]]:
    own = {"attention": attention, "rnn_type": ["lstm", "gru"], "embed_size": embed_size}
    return {f"model__{name}": values for name, values in own.items()}


def classifier(data: Path) -> GridSearchCV:
    """The network alone, as the linear part would hide its settings, on 5,452 questions."""
    train, _ = read_split(data, "classify/trec6")
    grid = [cells([True, False], [16, 64]) | {"model__linear": [False], "model__refit": [False]}]
    grid += [{}, {"model": [tfidf_classifier()]}]
    pipeline = Pipeline([("model", AttentionClassifier(random_state=0))])
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    return GridSearchCV(pipeline, grid, cv=folds, refit=False).fit(train["text"], train["label"])


def autoencoder(data: Path) -> GridSearchCV:
    """The NMI of KMeans on the held-out ones of 3,000 questions with 20 tags."""
    rows = read(data, "cluster/stackoverflow").sample(3000, random_state=0)
    kmeans = KMeans(rows["label"].nunique(), n_init=3, random_state=0)
    pipeline = Pipeline([("model", AttentionAutoencoder(random_state=0)), ("kmeans", kmeans)])
    grid = [cells([True, False], [16, 64]), {"model": [lsa(stop_words="english")]}]
    search = GridSearchCV(pipeline, grid, scoring=nmi_scorer, cv=KFold(4), refit=False)
    return search.fit(rows["text"], rows["label"])


def generator(data: Path) -> GridSearchCV:
    """ROUGE-L on 1,200 patent abstracts, of which the first 60 words are read."""
    rows = read_split(data, "titles/patent_abstracts")[0][:1200]
    texts = rows["text"].str.split().str[:60].str.join(" ")
    grid = [cells(["pointer", "additive"], [24, 96]), {"model": [LeadK(10)]}]
    pipeline = Pipeline([("model", AttentionGenerator(random_state=0))])
    return GridSearchCV(pipeline, grid, cv=KFold(3), refit=False).fit(texts, rows["title"])


def rewriter(data: Path) -> GridSearchCV:
    """Exact matches on 2,000 French words and their sounds."""
    rows = read_split(data, "rewrite/g2p_fre")[0].sample(2000, random_state=0)
    pipeline = Pipeline([("model", AttentionGenerator(epochs=10, random_state=0))])
    grid = cells([True, False], [24, 96])
    search = GridSearchCV(pipeline, grid, scoring=exact_match_scorer, cv=KFold(3), refit=False)
    return search.fit(rows["text"], rows["target"])


def tasks(data: Path, name: str) -> Iterator[tuple[Any, Any, Any]]:
    """Yield a model, its training rows and its test rows, for each task of a set."""
    if name == "word order":
        for n_rows, make in word_order.TASKS.values():
            random = np.random.default_rng(0)
            X, y = zip(*(make(random, data) for _ in range(n_rows + 1000)), strict=True)
            kind = AttentionRegressor if isinstance(y[0], float) else AttentionClassifier
            yield kind(linear=False), (X[:n_rows], y[:n_rows]), (X[n_rows:], y[n_rows:])
    elif name in ("multi30k", "g2p_fre"):
        rows = read_split(data, f"rewrite/{name}")
        yield AttentionGenerator(), *((own["text"], own["target"]) for own in rows)
    else:
        rows = read_split(data, f"classify/{name}")
        yield AttentionClassifier(linear=False), *((own["text"], own["label"]) for own in rows)


def bodies(args: Any) -> Iterator[dict[str, Any]]:
    """The score and the processor seconds of each shape of the network alone."""
    for name, seed, shape in product(args.sets, args.seeds, args.shapes):
        scorer = {"multi30k": bleu_scorer, "g2p_fre": exact_match_scorer}.get(name)
        for model, train, test in tasks(args.data, name):
            start = time.process_time()
            model.set_params(random_state=seed, **SHAPES[shape]).fit(*train)
            row = {"set": name, "shape": shape, "seconds": time.process_time() - start}
            yield row | {"score": 100 * check_scoring(model, scorer)(model, *test)}


class RandomTree(DecisionTreeClassifier):
    """A tree whose `name` only changes which features it draws, so all names are equally good."""

    def __init__(self, name: int = 0, max_depth: int | None = None) -> None:
        super().__init__(max_features=4, max_depth=max_depth)
        self.name = name

    def fit(self, X: np.ndarray, y: np.ndarray) -> RandomTree:
        self.random_state = np.random.RandomState(
            [self.name, self.max_depth or 0, int(abs(X.sum()) * 1000)]
        )
        return super().fit(X, y)


def simulated(n_candidates: int, n_folds: int, draw: int) -> dict[str, Any]:
    """Search among equal trees, on 300 new rows."""
    X, y = make_classification(300, n_informative=6, random_state=draw)
    equal, row = {"name": list(range(n_candidates))}, {"candidates": n_candidates, "folds": n_folds}
    search = GridSearchCV(RandomTree(), equal, cv=n_folds, refit=False).fit(X, y)
    for confidence in (0.8, 0.95):
        tied = inspection.compare(search, confidence=confidence)["tied"][1:]
        row[f"runners-up tied at {confidence}, %"] = 100 * tied.mean()
    equal["max_depth"] = [1, 2, 4, 8]  # which matters, unlike the name
    options = {"cv": n_folds, "refit": False}
    drawn = RandomizedSearchCV(RandomTree(), equal, n_iter=6, random_state=draw, **options)
    for kind, own in [("grid", GridSearchCV(RandomTree(), equal, **options)), ("drawn", drawn)]:
        table = inspection.effects(own.fit(X, y)).query("parameter == 'name'")
        row[f"effects tied, {kind}, %"] = 100 * table["tied"][1:].mean()
    return row


if __name__ == "__main__":
    searches = {"classifier": classifier, "autoencoder": autoencoder, "generator": generator}
    searches["rewriter"] = rewriter
    sets = ["trec6", "banking77", "mr", "word order", "imdb", "g2p_fre", "multi30k"]
    parts = [*searches, "bodies", "simulation"]
    args = arguments(__doc__, parts=parts, sets=sets, shapes=SHAPES, seeds=[0, 1])
    for part in filter(searches.__contains__, args.parts):
        search = searches[part](args.data)
        for table in (inspection.compare(search), inspection.effects(search)):
            print(table.round(4).to_string(), flush=True)
    if "bodies" in args.parts:
        report(bodies(args), ["set", "shape"])
    if "simulation" in args.parts:
        shapes = [(2, 3), (2, 5), (2, 10), (8, 5)]
        rows = (simulated(*shape, draw) for shape in shapes for draw in range(150))
        report(rows, ["candidates", "folds"])
