"""A model in a folder, and how a file's columns become its X and y."""

import warnings
from argparse import Namespace
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier, is_regressor

import sklattn
from sklattn._cli import tags, values
from sklattn._cli.training_rows import Layout
from sklattn._tables.columns import select
from sklattn._tables.source import Source


@dataclass(frozen=True)
class SavedModel:
    """A model, and the columns of a file that it reads."""

    model: Any
    #: The model itself, or the one inside a ``SelectiveClassifier``.
    estimator: Any
    columns: list[str]
    target: str | None
    _forms: dict[Source, pd.DataFrame] = field(default_factory=dict)

    @classmethod
    def of(cls, args: Namespace) -> "SavedModel":
        """Load the model. ``--text`` replaces the names of its text columns."""
        model = sklattn.load(args.model)
        estimator = getattr(model, "estimator_", model)
        if isinstance(estimator, sklattn.AttentionAutoencoder):
            raise ValueError(f"{args.model} gives vectors, which only Python or ONNX can use.")
        columns = list(getattr(estimator, "feature_names_in_", [None] * estimator.n_features_in_))
        places = np.setdiff1d(range(len(columns)), getattr(estimator, "_side_places", ()))
        if args.text and len(args.text) != len(places):
            raise ValueError(f"The model reads {len(places)} text columns. Give as many to --text.")
        for place, name in zip(places, args.text, strict=False):
            columns[place] = name
        if None in columns:
            raise ValueError(f"{args.model} was fitted without column names. Give them to --text.")
        return cls(model, estimator, columns, getattr(estimator, "target_column_", None))

    @property
    def has_promise(self) -> bool:
        return self.model is not self.estimator

    @property
    def classes(self) -> list[Any]:
        """The labels or the tags, if the model has any."""
        labels = np.ravel(getattr(self.model, "classes_", ())).tolist()
        return tags.names_of(self.estimator) or labels

    def layout(self, args: Namespace) -> Layout:
        """Describe a file with true answers. ``--label`` replaces the name of their column."""
        if not (target := args.label or self.target):
            raise ValueError(f"{args.model} does not name its true answers. Give them to --label.")
        kind: Any = "number" if is_regressor(self.model) else "title"
        if is_classifier(self.model):
            kind = "tags" if tags.names_of(self.estimator) else "label"
        return Layout(self.columns, self._side, target, kind)

    @property
    def _side(self) -> list[str]:
        return [self.columns[place] for place in getattr(self.estimator, "_side_places", ())]

    def features(self, table: pd.DataFrame, source: Source) -> Any:
        """Return X for the rows of `table`, which are some of those in `source`."""
        rows = select(table, self.columns, source)
        if self._side:
            if source not in self._forms:
                self._forms[source] = values.written_forms(source, self._side)
            rows = pd.concat([rows, self._forms[source]])
        return self.named(values.features(rows, source, self._side)[: len(table)])

    def require_text(self, is_used: np.ndarray, source: Source) -> None:
        """Refuse a file that leaves the model nothing to read, and name any empty text column."""
        empty = [name for name, used in zip(self.columns, is_used, strict=True) if not used]
        if not is_used.any():
            raise ValueError(f"{source} is empty in {empty}. Name the text's columns with --text.")
        if texts := [name for name in empty if name not in self._side]:
            warnings.warn(f"{source} is empty in {texts}, which the model reads.", stacklevel=1)

    def named(self, X: pd.DataFrame) -> Any:
        """Return X with the names that the model knows its columns by, if it knows any."""
        return X.set_axis(getattr(self.estimator, "feature_names_in_", range(X.shape[1])), axis=1)
