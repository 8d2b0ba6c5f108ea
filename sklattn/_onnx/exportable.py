"""What a user's model consists of, or why it cannot be exported."""

from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans, MiniBatchKMeans
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_is_fitted

from sklattn._estimators.base import BaseAttention
from sklattn._estimators.kmeans import AutoKMeans
from sklattn._estimators.selective import SelectiveClassifier
from sklattn._pipelines import steps_of

METADATA = "model_metadata"
OUTPUTS = ("probabilities", "score", "accepted", "prediction", "vector", "cluster", METADATA)
_DISTILL = "Export sklattn.distill(model, texts) instead, which learns its answers without that."


@dataclass(frozen=True)
class Column:
    """A column of X, and the graph's input for it."""

    name: Any
    input: str
    kind: Literal["text", "number", "category"]


@dataclass(frozen=True)
class Exportable:
    """One of our estimators, with the selective classifier around it or the KMeans after it."""

    estimator: Any
    selective: SelectiveClassifier | None
    clusterer: Any

    @classmethod
    def of(cls, model: Any) -> Self:
        check_is_fitted(model)
        first, *others = steps_of(model) or [None]
        if not isinstance(first, BaseAttention):
            raise TypeError(
                f"to_onnx exports sklattn's estimators, but the text goes to a "
                f"{type(first).__name__} first. {_DISTILL}"
            )
        _refuse_what_no_graph_holds(first)
        kinds = KMeans | MiniBatchKMeans | AutoKMeans
        is_kmeans = len(others) == 1 and isinstance(others[0], kinds)
        if others and not (is_kmeans and first._model.task.kind == "autoencoding"):
            raise TypeError(
                f"Only KMeans or AutoKMeans can be exported after an autoencoder, but this "
                f"pipeline has {[type(step).__name__ for step in (first, *others)]}. {_DISTILL}"
            )
        return cls(first, _gate_in(model), others[0] if others else None)

    @property
    def columns(self) -> list[Column]:
        estimator, side = self.estimator, self.estimator._model.side
        n = estimator.n_features_in_
        side_places = getattr(estimator, "_side_places", ())
        known = dict(zip(side_places, side.categories if side else (), strict=True))
        columns = []
        for place, name in enumerate(getattr(estimator, "feature_names_in_", range(n))):
            if_side = "number" if known.get(place) is None else "category"
            kind: Any = if_side if place in known else "text"
            label = name if isinstance(name, str) and name else f"x{place}"
            label = "text" if n == 1 and kind == "text" else label
            columns.append(Column(name, f"{label}_column" if label in OUTPUTS else label, kind))
        return columns

    def feeds(self, X: pd.DataFrame) -> dict[str, np.ndarray]:
        """Return the graph's inputs for a table with the model's columns."""
        feeds = {}
        for column, (_, values) in zip(self.columns, X.items(), strict=True):
            if column.kind == "number":
                feeds[column.input] = values.to_numpy(np.float64)
            else:
                padded = np.array([text.encode() for text in values])
                feeds[column.input] = padded.view(np.uint8).reshape(len(X), -1)
        return feeds


def _gate_in(model: Any) -> SelectiveClassifier | None:
    while not isinstance(model, SelectiveClassifier):
        if isinstance(model, FrozenEstimator):
            model = model.estimator
        elif hasattr(model, "steps"):
            model = model.steps[-1][1]
        elif (model := getattr(model, "best_estimator_", None)) is None:
            return None
    return model


def _refuse_what_no_graph_holds(estimator: Any) -> None:
    fitted = estimator._model
    index = fitted.embedder.index
    if fitted.task.kind == "titling":
        raise TypeError(
            "A generator cannot be exported, as its search and its rules for whole titles run in "
            "Python. Serve it from sklattn-lite."
        )
    if name := fitted.spec.body.layer_name:
        raise ValueError(f"The body, the Keras layer {name}, cannot be exported. {_DISTILL}")
    if fitted.spec.has_encoder:
        raise ValueError(
            f"A model with an encoder cannot be exported, as that has its own tokenizer. {_DISTILL}"
        )
    if estimator._input_kind == "ids":
        raise ValueError("This model reads token ids, and the file takes text. Fit it on raw text.")
    if estimator._tokenization.analyzer == "char":
        raise ValueError('A model with analyzer="char" cannot be exported. Use sklattn-lite.')
    if index and index.tokenizer:
        problem = "Vectors from a hub cannot be exported, as they have their own tokenizer."
        raise ValueError(f"{problem} {_DISTILL}")
