"""From an estimator's parameters and training text to the fields of its network's spec."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from sklattn._engine.batches import round_up
from sklattn._spec import Spec
from sklattn._text.corpus import Corpus
from sklattn._text.tokenizer import TextTokenizer
from sklattn._text.vectors import Vectors

_MAX_BUCKETS = 65536
#: Pretrained vectors are scaled to this standard deviation.
_VECTORS_SPREAD = 0.4


def chosen_fields(parameters: dict[str, Any], best_attention: str) -> dict[str, Any]:
    """Return those of `parameters` that are fields of the spec, as built-in types."""
    fields = {k: np.asarray(v).item() for k, v in parameters.items() if k in Spec.__annotations__}
    if not isinstance(fields["attention"], str):
        fields["attention"] = best_attention if fields["attention"] else None
    return fields


def embedding_fields(
    corpus: Corpus, tokenizer: TextTokenizer, vectors: Vectors | None, will_grow: bool
) -> dict[str, Any]:
    """Size the embedding for `corpus`, or with `will_grow` for any text that may follow."""
    n_words, n_buckets = int(tokenizer.vocab_size), _MAX_BUCKETS
    if not will_grow:  # round sizes let the folds of a search share one traced network
        n_words = min(n_words, round_up(max(len(tokenizer.vocabulary_), 256)))
        n_buckets = min(n_buckets, round_up(max(2 * len(corpus.codes), 1024)))
    fields: dict[str, Any] = {"n_words": n_words, "n_buckets": n_buckets, "subwords": "ngrams"}
    if vectors:
        fields["vectors_shape"] = vectors.table.shape
        fields["vectors_scale"] = _VECTORS_SPREAD / (float(vectors.table[1:10_000].std()) or 1.0)
    return fields


def training_window(spec: Spec) -> int | None:
    """Return the most steps of a row that one epoch trains on, or None for all.

    A stretch of a long text costs less than the whole, and is harder to memorise.
    It suits only a network to which a word's position means nothing.
    """
    supervised = spec.task in ("multiclass", "multilabel", "regression")
    anywhere = spec.attention in ("weighted_average", None) and not spec.attends_before
    if supervised and anywhere and spec.subwords == "ngrams":
        return max(200, spec.max_length // 5)
    return None


def continued(spec: Spec, fields: dict[str, Any]) -> Spec:
    """Return `spec` with `fields`, if its trained weights still suit them."""
    free = ("dropout", "l2", "recurrent_dropout", "mixed_precision")
    changed = [name for name in fields if name not in free and fields[name] != getattr(spec, name)]
    if changed:
        raise ValueError(
            f"The network was fitted with another {', '.join(changed)}, so its training "
            "cannot continue. Change that back, or fit with warm_start=False."
        )
    return replace(spec, **fields)
