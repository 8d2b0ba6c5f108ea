"""What ``detail`` and ``include`` do to a generator's titles."""

from __future__ import annotations

import re
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from sklattn._generation.detail import specificity
from sklattn._generation.generator import pair_up
from sklattn._text.inputs import read_documents
from sklattn.metrics import rouge_l

#: A word in a greater share of the training titles is common.
COMMON = 0.05


def words(title: str) -> list[str]:
    return re.findall(r"\w+", title.lower())


def true_details(model: Any, test: pd.DataFrame) -> np.ndarray:
    """Return where each true title stands on the model's scale of detail."""
    titles = read_documents(test["title"]).words()
    pairs = pair_up(model._model, model._read(test["text"]).corpus, titles)
    found = specificity(pairs.text.corpus, pairs.titles, pairs.controls.weights)
    levels = model._model.task.detail_scale.levels
    return np.interp(found, levels, np.linspace(0, 1, len(levels)))


def controls(model: Any, train: pd.DataFrame, test: pd.DataFrame) -> dict[str, float]:
    """A title is thin if the IDF of its distinct words sums to under half of the true title's."""
    counts = Counter(word for title in train["title"] for word in set(words(title)))

    def idf(title: str) -> float:
        return sum(np.log((1 + len(train)) / (1 + counts[word])) for word in set(words(title)))

    def rarest_pair(title: str) -> list[str]:
        found = re.findall(r"(?=\b(\w+ \w+)\b)", title)
        uses = {pair: max(counts[word] for word in words(pair)) for pair in found}
        return sorted((p for p in uses if uses[p] <= COMMON * len(train)), key=uses.get)[:1]

    requests = {
        "default": {},
        "detail 0": {"detail": 0},
        "detail 1": {"detail": 1},
        "true detail": {"detail": true_details(model, test)},
        "true phrase": {"include": test["title"].map(rarest_pair)},
    }
    row = {}
    for name, request in requests.items():
        titles = model.generate(test["text"], **request)["title"]
        is_thin = titles.map(idf).to_numpy() < test["title"].map(idf).to_numpy() / 2
        used = [counts[word] for title in titles for word in words(title)]
        row[f"{name}: ROUGE-L"] = 100 * rouge_l(test["title"], titles)
        row[f"{name}: thin"] = 100 * is_thin.mean()
        row[f"{name}: common"] = 100 * np.mean(np.array(used) > COMMON * len(train))
        row[f"{name}: words"] = len(used) / len(titles)
    return row
