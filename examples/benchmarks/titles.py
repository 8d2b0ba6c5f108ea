"""ROUGE, perplexity and fit time of each generator, beside lead-k and the nearest neighbour.

The sets are ``claims``, ``abstracts`` and ``abstracts-4k``, its first 4,000 training
rows. A pointer trained on ``abstracts`` is then fine-tuned on the claims.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import pandas as pd
from _common import MINILM, arguments, read_split, report, seconds

from sklattn import AttentionGenerator
from sklattn.baselines import LeadK, NearestTitle
from sklattn.metrics import rouge_1, rouge_2, rouge_l

REFERENCE = {"bidirectional": False, "vocab_size": 2500, "embed_size": 100, "hidden_size": 128}
REFERENCE |= {"max_length": 300, "max_output_length": 22, "dropout": 0}
REGULARISED = {"dropout": 0.2, "recurrent_dropout": 0.2, "l2": 0.01}
OURS: dict[str, dict[str, Any]] = {
    "pointer": {},
    "encoder": {"encoder": f"hf://{MINILM}"},
    "additive": {"attention": "additive"},
    "featurewise": {**REFERENCE, "attention": "featurewise"},
    "no-attention": {**REFERENCE, "attention": False},
    "regularised": {**REFERENCE, **REGULARISED, "attention": "featurewise"},
}


def make(name: str, train: pd.DataFrame) -> Any:
    if name == "lead-k":
        return max(
            map(LeadK, range(4, 25)),
            key=lambda m: m.score(train["text"][:1000], train["title"][:1000]),
        )
    return NearestTitle() if name == "nearest" else AttentionGenerator(random_state=0, **OURS[name])


def measure(model: Any, train: pd.DataFrame, test: pd.DataFrame) -> dict[str, float]:
    row = {"seconds": seconds(model.fit, train["text"], train["title"])}
    written = model.predict(test["text"])
    for name, metric in [("ROUGE-1", rouge_1), ("ROUGE-2", rouge_2), ("ROUGE-L", rouge_l)]:
        row[name] = 100 * metric(test["title"], written)
    if hasattr(model, "perplexity"):
        row["perplexity"] = model.perplexity(test["text"], test["title"])
    return row


def results(args: Any) -> Iterator[dict[str, Any]]:
    claims, abstracts = (
        read_split(args.data, f"titles/patent_{n}") for n in ("claims", "abstracts")
    )
    splits = {
        "claims": claims,
        "abstracts": abstracts,
        "abstracts-4k": (abstracts[0][:4000], abstracts[1]),
    }
    for data_set in args.sets:
        for name in args.models:
            model = make(name, splits[data_set][0])
            yield {"set": data_set, "model": name} | measure(model, *splits[data_set])
            if (data_set, name) == ("abstracts", "pointer"):
                model.set_params(warm_start=True)
                yield {"set": "abstracts, then claims", "model": name} | measure(model, *claims)


if __name__ == "__main__":
    chosen = arguments(
        __doc__, sets=["claims", "abstracts-4k", "abstracts"], models=[*OURS, "lead-k", "nearest"]
    )
    report(results(chosen), ["set", "model"])
