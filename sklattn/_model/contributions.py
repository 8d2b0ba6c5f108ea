"""Split a logit or a prediction exactly among the words and the side columns."""

from __future__ import annotations

import numpy as np
import pandas as pd

from sklattn._data.encoded import Encoded
from sklattn._model.fitted import Fitted
from sklattn._passes.pooled import SIDE_GAIN
from sklattn._text.documents import Documents, as_text


def require_exact_split(model: Fitted) -> None:
    """Refuse a network whose output is no sum over the words."""
    if not model.spec.body.attention or model.spec.body.attends_before:
        setting = 'attention_position="before"' if model.spec.body.attention else "attention=False"
        raise ValueError(
            f"With {setting}, the output is not a sum over the words, so it has no exact split "
            'for a target. Fit with attention=True and attention_position="after".'
        )


def constants(model: Fitted) -> np.ndarray:
    """Return what each target's contributions leave out."""
    bias = model.network_share * model.runner.weights()["head/bias"].astype(np.float64)
    return model.task.values(sum((s.share * s.constant() for s in model.scorers), bias)[None])[0]


def contributions(
    model: Fitted, documents: Documents, text: Encoded, targets: np.ndarray
) -> pd.DataFrame:
    """Return each word's ``weight``, and its ``contribution`` to its row's output in `targets`."""
    outputs, chosen = np.unique(targets, return_inverse=True)
    readout, factors = model.task.readout(outputs)
    words, side = _network_terms(model, text, readout, chosen)
    for scorer in model.scorers:
        own_words, own_side = scorer.terms(text.corpus, readout, chosen)
        words, side = words + scorer.share * own_words, side + scorer.share * own_side
    table = documents.tokens(model.spec.max_length, with_column=model.side is not None)
    table["weight"] = model.attention_weights(text)
    table["contribution"] = words * factors[chosen][text.corpus.rows]
    if model.side is None or documents.side is None:
        return table
    side = side * factors[chosen, None]
    tables = [table]
    for place, (name, values) in enumerate(documents.side.items()):
        own = {
            "row": np.arange(len(values)),
            "column": pd.Series([name] * len(values), dtype=object),
            "token": pd.Series([as_text(value, "X") for value in values], dtype=object),
            "contribution": side[:, model.side.owners == place].sum(axis=1),
        }
        tables.append(pd.DataFrame(own | {"start": 0, "end": 0, "weight": 0.0}))
    return pd.concat(tables).sort_values("row", kind="stable", ignore_index=True)


def _network_terms(
    model: Fitted, text: Encoded, readout: np.ndarray, chosen: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    corpus, width = text.corpus, model.spec.pooled_width
    kernels = (model.runner.weights()["head/kernel"] @ readout).T * model.network_share
    words = model.by_token(
        text,
        "terms",
        lambda rows, terms: np.einsum("rsf,rf->rs", terms, kernels[chosen[rows], :width]),
    )
    side = np.zeros((len(corpus), 0)) if corpus.side is None else corpus.side
    return words, side * SIDE_GAIN * kernels[chosen, width:]
