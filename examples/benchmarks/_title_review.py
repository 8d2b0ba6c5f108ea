"""What a reviewer of titles meets: faults, confidence and alternatives.

Faults are judged by a list of English words, which the generator does not have.
"""

from __future__ import annotations

import copy
import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from _common import seconds
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from sklattn.metrics import rouge_l

LEADS_ON = "a an the and or nor but of for with without to in into on at by from as via between"
DANGLES = re.compile(rf"(?:\s(?:{LEADS_ON.replace(' ', '|')}|that|which|its)|[,;:/&(\[-])$")
NOT_CONTENT = ENGLISH_STOP_WORDS - {"system"}


def is_open(title: str) -> bool:
    unequal = any(title.count(a) != title.count(b) for a, b in ("()", "[]", "{}"))
    return unequal or title.count('"') % 2 == 1


def dangles(title: str) -> bool:
    return bool(DANGLES.search(title.rstrip(".")))


def repeats(title: str) -> bool:
    words = [w for w in re.findall(r"\w\w+", title.lower()) if w not in NOT_CONTENT]
    return len(set(words)) < len(words)


def joins(source: str, title: str) -> int:
    """Count the places where a title leaves its source, and each word that the source lacks."""
    words, places, n = re.findall(r"\w+", source.lower()), None, 0
    for word in re.findall(r"\w+", title.lower()):
        same = {place for place, own in enumerate(words) if own == word}
        following = same if places is None else same & {place + 1 for place in places}
        places, n = following or same, n + (not following)
    return n


def false_methods(sources: pd.Series, titles: Iterable[str]) -> int:
    """Count the titles that start with "Method", though their source names no method or process."""
    is_method = pd.Series(list(titles)).str.match("method", case=False).to_numpy()
    return int(np.sum(is_method & ~sources.str.contains("method|process", case=False)))


def each_rouge(true: Iterable[str], written: Iterable[str]) -> np.ndarray:
    return 100 * np.array([rouge_l([a], [b]) for a, b in zip(true, written, strict=True)])


def review(model: Any, test: pd.DataFrame) -> dict[str, float]:
    texts, true = test["text"], test["title"].to_numpy()
    found = model.generate(texts)
    titles, sure = found["title"], found["confidence"] >= found["confidence"].median()
    row = {"open": titles.map(is_open).sum(), "dangling": titles.map(dangles).sum()}
    row["repeats"] = 100 * titles.map(repeats).mean()
    row["real repeats"] = 100 * test["title"].map(repeats).mean()
    row["confident half"] = each_rouge(true, titles)[sure].mean()
    plain = copy.copy(model).set_params(consensus=False)
    row["no consensus"] = 100 * plain.score(texts, true)
    times = [[seconds(one.predict, texts[:400]) for one in (model, plain)] for _ in range(3)]
    row["consensus time"] = np.divide(*np.min(times, axis=0))
    for diversity in (0, 0.5, 1):
        five = model.generate(texts[:400], n_best=5, diversity=diversity)
        scores = pd.Series(each_rouge(true[five["row"]], five["title"]))
        row[f"best of five at {diversity}"] = scores.groupby(five["row"]).max().mean()
    return row
