"""Columns of numbers and categories that go into a model beside the text."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn import config_context
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import (
    OneHotEncoder,
    QuantileTransformer,
    SplineTransformer,
    StandardScaler,
)

from sklattn._text.documents import as_text

_MAX_CATEGORIES = 256
_QUANTILES = 101
_KNOTS = 5
_TRUTHS = {"false": "0", "true": "1"}
#: A number further from the mean than this many standard deviations counts as this far.
_FAR = 20


@dataclass(frozen=True)
class SideColumns:
    """A summary of each column, on which scikit-learn's transformers are fitted.

    It is saved in their place, as they could only be pickled.
    """

    #: For each column its categories, or None if it holds numbers.
    categories: list[list[str] | None]
    #: A column of quantiles for each column of numbers.
    quantiles: np.ndarray

    @classmethod
    def of(cls, table: pd.DataFrame) -> Self:
        """Summarise training rows that `tidied` has returned."""
        categories: list[list[str] | None] = []
        quantiles = []
        for _, column in table.items():
            if column.dtype == np.float64:
                present = column.dropna()
                levels = np.linspace(0, 1, _QUANTILES)
                quantiles.append(np.quantile(present if len(present) else [0], levels))
                categories.append(None)
            else:
                categories.append(_commonest(column))
        return cls(categories, np.reshape(quantiles, (-1, _QUANTILES)).T)

    @cached_property
    def owners(self) -> np.ndarray:
        """The column that each feature comes from."""
        numbers = np.flatnonzero([names is None for names in self.categories])
        sizes = [len(names or ()) for names in self.categories]
        one_hot = np.repeat(np.arange(len(sizes)), sizes)
        return np.concatenate([numbers, numbers, np.repeat(numbers, _KNOTS), one_hot])

    @cached_property
    def _for_numbers(self) -> Any:
        """Gives whether a number is missing, its standard score, and a curve over its rank."""
        rank = QuantileTransformer(n_quantiles=_QUANTILES, subsample=None)
        knots = np.tile(np.linspace(0, 1, _KNOTS)[:, None], self.quantiles.shape[1])
        curve = make_pipeline(rank, SplineTransformer(degree=1, knots=knots))
        filled = make_pipeline(
            SimpleImputer(strategy="median"), make_union(StandardScaler(), curve)
        )
        return make_union(MissingIndicator(features="all"), filled).fit(self.quantiles)

    @cached_property
    def _for_categories(self) -> Any:
        listed = [names for names in self.categories if names is not None]
        encoder = OneHotEncoder(categories=listed, handle_unknown="ignore", sparse_output=False)
        return encoder.fit(np.array([[names[0] for names in listed]], dtype=object))

    def features(self, table: pd.DataFrame) -> np.ndarray:
        """Return a row of features for each row of `table`."""
        columns = list(zip(table.items(), self.categories, strict=True))
        numbers = [_numbers(column) for (_, column), names in columns if names is None]
        others = [_categories(column) for (_, column), names in columns if names is not None]
        parts = []
        with config_context(transform_output="default"):
            if numbers:
                parts.append(self._for_numbers.transform(np.column_stack(numbers)))
            if others:
                parts.append(self._for_categories.transform(np.column_stack(others)))
        return np.hstack(parts).clip(-_FAR, _FAR).astype(np.float32)


def tidied(table: pd.DataFrame, like: SideColumns | None) -> pd.DataFrame:
    """Return each column as floats or as categories: as `like` reads it, or as suits it."""
    columns = {}
    for place, (_, column) in enumerate(table.items()):
        if like.categories[place] is None if like else _holds_numbers(column):
            columns[place] = _numbers(column).to_numpy()
        else:
            columns[place] = pd.Categorical(_categories(column))
    return pd.DataFrame(columns).set_axis(table.columns, axis=1)


def _categories(column: pd.Series) -> np.ndarray:
    """Return each value as text, without regard to letter case. A missing one is empty."""
    name = f"The side column {column.name!r}"
    return np.array([as_text(value, name).strip().casefold() for value in column], dtype=object)


def _commonest(column: pd.Series) -> list[str]:
    names, counts = np.unique(_categories(column), return_counts=True)
    kept = np.sort(np.argsort(-counts, kind="stable")[:_MAX_CATEGORIES])
    if 2 * counts[kept].sum() < len(column):
        warnings.warn(
            f"The side column {column.name!r} has {len(names):,} categories, such as "
            f"{names[-1]!r}, and only the commonest {_MAX_CATEGORIES} are used. Convert it if it "
            "holds numbers, and leave it out of side_columns if it holds text.",
            stacklevel=2,
        )
    return list(names[kept])


def _parsed(column: pd.Series) -> tuple[pd.Series, np.ndarray]:
    """Return the values as floats, and those that are neither a number nor missing."""
    if pd.api.types.is_numeric_dtype(column):
        return column.astype(np.float64), np.zeros(0)
    texts = np.array([_TRUTHS.get(text, text) for text in _categories(column)], dtype=object)
    numbers = pd.Series(pd.to_numeric(texts, errors="coerce"), dtype=np.float64)
    return numbers, texts[numbers.isna().to_numpy() & (texts != "") & (texts != "nan")]


def _holds_numbers(column: pd.Series) -> bool:
    """Return whether most of its values do, so that an odd one is refused and not learned."""
    if pd.api.types.infer_dtype(column).startswith(("date", "time", "period")):
        raise ValueError(
            f"The side column {column.name!r} holds dates or times. Turn them into numbers or "
            "categories, such as the hour or the day of the week."
        )
    if isinstance(column.dtype, pd.CategoricalDtype):
        return False
    numbers, odd = _parsed(column)
    return bool(numbers.count() >= len(odd))


def _numbers(column: pd.Series) -> pd.Series:
    numbers, odd = _parsed(column)
    if len(odd):
        raise ValueError(
            f"The side column {column.name!r} holds numbers, but also {odd[0]!r}. Correct that "
            "value, or fit with the column as categories: astype('category')."
        )
    if (numbers.abs() > 1e100).any():
        raise ValueError(f"The side column {column.name!r} holds infinity or a value past 1e100.")
    return numbers
