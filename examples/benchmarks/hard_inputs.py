"""The default classifier on inputs that are easy to get wrong: long texts and many classes."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from _common import arguments, read, read_split, report, seconds
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from sklattn import AttentionClassifier
from sklattn.baselines import tfidf_classifier

Rows = tuple[list[str], np.ndarray]


def buried(data: Path, varied: bool) -> tuple[Rows, Rows, Any]:
    """Messages of six intents, each with 1,300 words of patents: the same before, or any around."""
    random = np.random.default_rng(0)
    train, test = read_split(data, "classify/banking77")
    words = " ".join(read(data, "titles/patent_abstracts")["text"][:12_000]).split()
    intents = random.choice(train["label"].unique(), 6, replace=False)

    def lengthen(message: str) -> str:
        start = random.integers(len(words) - 1300) if varied else 0
        other = words[start : start + 1300]
        other.insert(random.integers(1300) if varied else 1300, message)
        return " ".join(other)

    train, test = (part[part["label"].isin(intents)] for part in (train, test))
    parts = train.sample(600, random_state=0), test
    first, second = ((list(map(lengthen, p["text"])), p["label"].to_numpy()) for p in parts)
    return first, second, tfidf_classifier()


def many_classes(data: Path) -> tuple[Rows, Rows, Any]:
    """Each of 3,000 patents' titles is a class, and a row is four fifths of its words."""
    random = np.random.default_rng(0)
    titles = read(data, "titles/patent_abstracts")["title"].str.split()
    titles = titles[titles.str.len() >= 6][:3000]

    def rows(n_each: int) -> Rows:
        drawn = (random.permutation(own)[: len(own) * 4 // 5] for own in titles.repeat(n_each))
        return list(map(" ".join, drawn)), np.arange(len(titles)).repeat(n_each)

    return (
        rows(6),
        rows(1),
        make_pipeline(TfidfVectorizer(), KNeighborsClassifier(1, metric="cosine")),
    )


SETS = {
    "same-text-before": lambda data: buried(data, varied=False),
    "any-text-around": lambda data: buried(data, varied=True),
    "many-classes": many_classes,
}


def results(args: Any) -> Iterator[dict[str, Any]]:
    for name in args.sets:
        train, test, peer = SETS[name](args.data)
        model = AttentionClassifier(random_state=0)
        row = {"set": name, "seconds": seconds(model.fit, *train)}
        row |= {"sklattn": 100 * model.score(*test), "peer": 100 * peer.fit(*train).score(*test)}
        yield row | {"one-row update, s": seconds(model.partial_fit, test[0][:1], test[1][-1:])}


if __name__ == "__main__":
    report(results(arguments(__doc__, sets=SETS)), ["set"])
