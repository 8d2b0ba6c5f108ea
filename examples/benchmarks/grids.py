"""What attention, rnn_type and embed_size are worth, and whether `compare` keeps its level."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
from _common import arguments, read, read_split, report
from sklearn.cluster import KMeans
from sklearn.datasets import make_classification
from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold
from sklearn.pipeline import Pipeline
from sklearn.tree import DecisionTreeClassifier

from sklattn import AttentionAutoencoder, AttentionClassifier, AttentionGenerator, inspection
from sklattn.baselines import LeadK, lsa, tfidf_classifier
from sklattn.metrics import nmi_scorer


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


class RandomTree(DecisionTreeClassifier):
    """A tree whose `name` only changes which features it draws, so all names are equally good."""

    def __init__(self, name: int = 0) -> None:
        super().__init__(max_features=4)
        self.name = name

    def fit(self, X: np.ndarray, y: np.ndarray) -> RandomTree:
        self.random_state = np.random.RandomState([self.name, int(abs(X.sum()) * 1000)])
        return super().fit(X, y)


def simulated(n_candidates: int, n_folds: int, draw: int) -> dict[str, Any]:
    """Search among equal trees, on 300 new rows."""
    X, y = make_classification(300, n_informative=6, random_state=draw)
    equal, row = {"name": list(range(n_candidates))}, {"candidates": n_candidates, "folds": n_folds}
    search = GridSearchCV(RandomTree(), equal, cv=n_folds, refit=False).fit(X, y)
    for confidence in (0.8, 0.95):
        tied = inspection.compare(search, confidence=confidence)["tied"][1:]
        row[f"runners-up tied at {confidence}, %"] = 100 * tied.mean()
    return row


if __name__ == "__main__":
    searches = {"classifier": classifier, "autoencoder": autoencoder, "generator": generator}
    args = arguments(__doc__, parts=[*searches, "simulation"])
    for part in filter(searches.__contains__, args.parts):
        print(inspection.compare(searches[part](args.data)).round(4).to_string(), flush=True)
    if "simulation" in args.parts:
        shapes = [(2, 3), (2, 5), (2, 10), (8, 5)]
        rows = (simulated(*shape, draw) for shape in shapes for draw in range(300))
        report(rows, ["candidates", "folds"])
