"""Clustering: the embeddings, the number of clusters, search, missing columns and the page.

The part "bertopic" needs: pip install bertopic
The part "page" needs Playwright, and chromium on the PATH.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product
from typing import Any

import _exploring
import numpy as np
from _common import MINILM, arguments, experiment, mean_states, read, report, seconds
from sklearn.cluster import KMeans
from sklearn.metrics import normalized_mutual_info_score
from sklearn.preprocessing import FunctionTransformer

from sklattn import AttentionAutoencoder
from sklattn._limits import MAX_WORDS
from sklattn._text.corpus import Corpus
from sklattn._text.inputs import read_documents
from sklattn._text.topics import sampled_rows, word_topics
from sklattn.baselines import lsa

ORIGINAL = experiment("library_books")["ORIGINAL"]
OURS: dict[str, dict[str, Any]] = {
    "sklattn": {},
    "no-attention": {"attention": False},
    "minilm-table": {"embeddings": f"hf://{MINILM}"},
    "encoder": {"encoder": f"hf://{MINILM}"},
    "original": ORIGINAL,
    "original-no-attention": ORIGINAL | {"attention": False},
}


def topic_vectors(texts: Any, seed: int) -> np.ndarray:
    corpus = Corpus.of(read_documents(texts), MAX_WORDS)
    return word_topics(corpus, sampled_rows(len(corpus), seed), 64, seed)


def make(name: str, cache: str | None, seed: int) -> Any:
    if name in OURS:
        return AttentionAutoencoder(random_state=seed, encoder_cache=cache, **OURS[name])
    if name == "topics":  # what the default autoencoder learns to give, without the network
        return FunctionTransformer(topic_vectors, kw_args={"seed": seed})
    if name == "minilm-mean":
        return FunctionTransformer(mean_states, kw_args={"cache": cache})
    return lsa(stop_words="english")


def results(args: Any) -> Iterator[dict[str, Any]]:
    """NMI of KMeans on the autoencoder's vectors, beside the original model, LSA and MiniLM."""
    for name in args.models:
        for data_set, seed in product(args.sets, args.seeds):
            table = read(args.data, f"cluster/{data_set}")
            model = make(name, args.cache, seed)
            taken = seconds(model.fit, table["text"])
            vectors, labels = model.transform(table["text"]), table["label"].to_numpy()
            found = [
                KMeans(len(set(labels)), n_init=3, random_state=s).fit_predict(vectors)
                for s in (0, 1)
            ]
            row = {"model": name, "set": data_set, "seconds": taken}
            row["NMI"] = 100 * np.mean([normalized_mutual_info_score(labels, c) for c in found])
            yield row


if __name__ == "__main__":
    sets = ["seattle", "gutenberg", "stackoverflow", "searchsnippets"]
    parts = {
        "embeddings": (results, ["model", "set"]),
        "number": (_exploring.number, ["classes", "set"]),
        "other-numbers": (_exploring.other_numbers, ["set"]),
        "grid": (_exploring.grid, ["set"]),
        "bertopic": (_exploring.bertopic, ["set"]),
        "search": (_exploring.search, ["task", "set"]),
        "columns": (_exploring.columns, ["rows"]),
        "page": (_exploring.page, ["rows"]),
    }
    models = ["minilm-mean", *OURS, "topics", "lsa"]
    others = ["banking77-20", "banking77-10", "thucnews_zh", "trec6", "docstrings"]
    choices = {"sets": sets, "others": others, "models": models, "rows": [20_000, 450_000]}
    chosen = arguments(__doc__, True, parts=parts, seeds=[0, 1, 2], **choices)
    for measure, by in map(parts.get, chosen.parts):
        table = report(measure(chosen), by)
        if len(by) > 1:
            print(table.groupby(by[0], sort=False).mean().round(1))
