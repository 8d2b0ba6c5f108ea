"""ROUGE, perplexity and fit time of each generator beside baselines, and a review of its titles.

"abstracts-4k" is the first 4,000 training rows of "abstracts". "abstracts-1k" is the first 1,000,
and the model "untitled" also gets the next 6,000 without their titles. A model that was trained
on "abstracts" is then fine-tuned on the claims. "docstrings" is 1,000 pairs of installed packages.
"subjects" is 2,400 titles of books with their first subject headings, which are seldom copies.
The model "flan-t5" trains for as long as "pointer" did, and needs: pip install torch transformers
"""

from __future__ import annotations

import copy
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from _common import MINILM, argument_parser, experiment, read, read_split, report, seconds
from _title_controls import controls
from _title_peers import FlanT5, Preamble
from _title_review import false_methods, joins, review

from sklattn import AttentionGenerator
from sklattn.baselines import NearestTitle
from sklattn.datasets import load_docstrings
from sklattn.metrics import rouge_1, rouge_2, rouge_l

EXPERIMENT = experiment("patent_titles")
FINE_TUNING = {"warm_start": True, "epochs": 2, "early_stopping": False}
OURS: dict[str, dict[str, Any]] = {
    "pointer": {},
    "large": {"hidden_size": 96, "embed_size": 128, "vocab_size": 16_000, "dropout": 0.3}
    | {"epochs": 7, "learning_rate": 0.005},
    "untitled": {},
    "encoder": {"encoder": f"hf://{MINILM}"},
    "fine-tuned": {"encoder": f"hf://{MINILM}", "freeze_encoder": False},
    "additive": {"attention": "additive"},
    "featurewise": EXPERIMENT["SETTINGS"]["feature-wise"],
    "no-attention": EXPERIMENT["SETTINGS"]["no attention"],
    "regularised": EXPERIMENT["SETTINGS"]["regularised"],
}


def split(data: Path, name: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    if name == "docstrings":
        docs = load_docstrings().sample(frac=1, random_state=0)
        return docs[:1000], docs[2400:3400]
    if name == "subjects":
        books = read(data, "cluster/seattle").query("Subjects != ''").sample(3000, random_state=0)
        books = books.assign(text=books["Title"], title=books["Subjects"].str.split(",").str[0])
        return books[:2400], books[2400:]
    source, _, thousands = name.partition("-")
    train, test = read_split(data, f"titles/patent_{source}")
    return train[: 1000 * int(thousands[:-1]) if thousands else None], test


def make(name: str, train: pd.DataFrame, seed: int, cache: str | None) -> Any:
    if name == "lead-k":
        return EXPERIMENT["best_lead"](train["text"], train["title"])
    if name in OURS:
        return AttentionGenerator(random_state=seed, encoder_cache=cache, **OURS[name])
    return {"nearest": NearestTitle, "preamble": Preamble}[name]()


def measure(
    name: str, model: Any, train: pd.DataFrame, test: pd.DataFrame, args: Any
) -> dict[str, Any]:
    more = {}
    if name == "untitled":
        more["X_unlabeled"] = split(args.data, "abstracts")[0]["text"][len(train) :][:6000]
    row = {"model": name, "seconds": seconds(model.fit, train["text"], train["title"], **more)}
    start, written = time.perf_counter(), model.predict(test["text"])
    row["titles a second"] = len(test) / (time.perf_counter() - start)
    row["joins"] = np.mean(list(map(joins, test["text"], written)))
    row["false methods"] = false_methods(test["text"], written)
    if args.titles and name == "pointer":
        rows = test[["text", "title"]].assign(written=written)
        rows.to_csv(args.titles, mode="a", header=not args.titles.exists(), index=False)
    for label, metric in [("ROUGE-1", rouge_1), ("ROUGE-2", rouge_2), ("ROUGE-L", rouge_l)]:
        row[label] = 100 * metric(test["title"], written)
    if name in OURS and model.attention != "featurewise":  # which cannot judge a long title
        row["perplexity"] = model.perplexity(test["text"], test["title"])
    if name in ("pointer", "large"):
        row |= review(model, test) if "review" in args.parts else {}
        row |= controls(model, train, test[:1000]) if "controls" in args.parts else {}
    return row


def results(args: Any) -> Iterator[dict[str, Any]]:
    for data_set in args.sets:
        train, test = split(args.data, data_set)
        for seed in args.seeds:
            rows: dict[str, dict[str, Any]] = {}
            for name in args.models:
                if name == "flan-t5":
                    model = FlanT5(rows["pointer"]["seconds"], seed)
                else:
                    model = make(name, train, seed, args.cache)
                rows[name] = {"set": data_set} | measure(name, model, train, test, args)
                yield rows[name]
                if data_set == "abstracts" and name in ("pointer", "large", "encoder"):
                    tuned = copy.deepcopy(model).set_params(**FINE_TUNING)
                    row = measure(name, tuned, *split(args.data, "claims"), args)
                    yield {"set": "abstracts, then claims"} | row


if __name__ == "__main__":
    sets = ["claims", "docstrings", "subjects", "abstracts-1k", "abstracts-4k", "abstracts"]
    models = [*OURS, "lead-k", "nearest", "preamble", "flan-t5"]
    parts = ["scores", "review", "controls"]
    parser = argument_parser(__doc__, True, parts=parts, sets=sets, models=models, seeds=[0, 1])
    parser.add_argument("--titles", type=Path, help="a CSV file to add the default's titles to")
    chosen = parser.parse_args()
    if "flan-t5" in chosen.models and chosen.models[0] != "pointer":
        raise SystemExit("flan-t5 trains for as long as pointer does, so name that first.")
    report(results(chosen), ["set", "model"])
