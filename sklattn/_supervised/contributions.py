"""Split a logit or a prediction exactly among the words and the side columns."""

import numpy as np
import pandas as pd

from sklattn._nn.inputs import Encoded
from sklattn._nn.pooling import SIDE_GAIN
from sklattn._supervised.model import Supervised
from sklattn._text.documents import Documents
from sklattn._text.inputs import as_given, as_text


def require_exact_split(model: Supervised) -> None:
    """Refuse a network whose output is no sum over the words."""
    if not model.spec.body.attention or model.spec.body.attends_before:
        setting = 'attention_position="before"' if model.spec.body.attention else "attention=False"
        raise ValueError(
            f"With {setting}, the output is not a sum over the words, so it has no exact split "
            'for a target. Fit with attention=True and attention_position="after".'
        )


def constants(model: Supervised) -> np.ndarray:
    """Return what each target's contributions leave out."""
    bias = model.network_share * model.runner.weights()["head/bias"].astype(np.float64)
    if model.linear:
        bias += model.linear.share * model.linear.bias
    return model.task.intercept(bias)


def contributions(
    model: Supervised, documents: Documents, text: Encoded, targets: np.ndarray
) -> pd.DataFrame:
    """Return each word's ``weight``, and its ``contribution`` to its row's output in `targets`."""
    centred, slopes = model.task.centres_outputs, model.task.slopes()[targets]
    words, side = _network_terms(model, text, targets)
    if linear := model.linear:
        words = words + linear.share * linear.word_terms(text.corpus, targets, centred)
        side = side + linear.share * linear.side_weights
    table = documents.tokens(model.spec.max_length, with_column=model.side is not None)
    table["weight"] = model.attention_weights(text)
    table["contribution"] = words * slopes[text.corpus.rows]
    if model.side is None or documents.side is None or text.corpus.side is None:
        return table
    if centred:
        side = side - side.mean(axis=1, keepdims=True)
    features, by_column = text.corpus.side.tocoo(), np.zeros(documents.side.shape)
    terms = features.data * side[features.col, targets[features.row]] * slopes[features.row]
    np.add.at(by_column, (features.row, model.side.owners[features.col]), terms)
    tables = [table]
    for index, (name, values) in enumerate(documents.side.items()):
        own = {
            "row": np.arange(len(values)),
            "column": pd.Series([name] * len(values), dtype=object),
            "token": pd.Series([as_text(value, "X") for value in as_given(values)], dtype=object),
            "contribution": by_column[:, index],
        }
        tables.append(pd.DataFrame(own | {"start": 0, "end": 0, "weight": 0.0}))
    return pd.concat(tables).sort_values("row", kind="stable", ignore_index=True)


def _network_terms(
    model: Supervised, text: Encoded, targets: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each token's term, and the weight of each side feature for each output."""
    kernel = model.runner.weights()["head/kernel"] * model.network_share
    pooled, side = np.split(kernel, [model.spec.pooled_width])
    if model.task.centres_outputs:
        pooled = pooled - pooled.mean(axis=1, keepdims=True)
    words = model.by_token(
        text, "terms", lambda rows, terms: np.einsum("rsf,fr->rs", terms, pooled[:, targets[rows]])
    )
    return words, side.astype(np.float64) * SIDE_GAIN
