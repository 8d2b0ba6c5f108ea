"""Columns of numbers and categories that go into a model beside the text."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import config_context
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import QuantileTransformer, SplineTransformer, StandardScaler

from sklattn._errors import RowError
from sklattn._limits import MAX_CATEGORIES
from sklattn._text.inputs import as_given, as_text

#: Percentiles describe a column's distribution, and a curve with five knots its effect.
_QUANTILES, KNOTS = 101, 5
#: The percentiles are taken of means of this many values, so that none is one row's own.
_VALUES_PER_MEAN = 3
#: A number further from the mean than this many standard deviations counts as this far.
FAR = 20
_TRUTHS = {"false": "0", "true": "1"}
#: What people and spreadsheets write for a missing number.
MISSING = frozenset(["", "-", "?", "#n/a", "n/a", "na", "nan", "none", "null"])
#: A float holds this many digits exactly.
MAX_DIGITS = 15
_PLAIN_NUMBER = re.compile(rf"[+-]?\d{{1,{MAX_DIGITS}}}(\.\d{{0,{MAX_DIGITS}}})?")
#: Such as 7,77 or 1 200.50 or $5 or 12 %. Whether "1,200" is above 2 cannot be known.
_FORMATTED_NUMBER = re.compile(
    r"[-+(\u2212]?[$£¥€₹]?\s?-?(\d{1,3}([\s,.'\u2019]\d{3})+|\d+)([,.]\d+)?\s?[$£¥€₹%]?\)?"
)
_DATE = re.compile(r"(\d{4}[-/]\d\d?[-/]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4})([ t]\d\d?:\d\d.*)?")

#: The number of each category's feature within its column, by the hashes of its spellings.
Categories = dict[str, int]


@dataclass(frozen=True)
class SideColumns:
    """A summary of each column, on which scikit-learn's transformers are fitted.

    It is saved in their place, as they could only be pickled. It holds no row's value in clear.
    """

    #: For each column its categories, or None if it holds numbers. A column that has been empty
    #: so far has no categories, and can still become either.
    categories: list[Categories | None]
    #: A column of quantiles for each column of numbers.
    quantiles: np.ndarray

    @classmethod
    def of(cls, table: pd.DataFrame) -> Self:
        """Summarise training rows that `with_column_types` has returned."""
        return cls([{} for _ in table.columns], np.zeros((_QUANTILES, 0))).extended(table)

    def extended(self, table: pd.DataFrame) -> Self:
        """Return a copy that also knows the categories of these rows. Known quantiles stay."""
        categories: list[Categories | None] = []
        quantiles, known_quantiles = [], iter(self.quantiles.T)
        for (_, column), known in zip(table.items(), self.categories, strict=True):
            if known is None:
                quantiles.append(next(known_quantiles))
            elif column.dtype != np.float64:
                known = with_categories(known, np.unique(_as_categories(column)))
            elif column.notna().any():
                known = None
                quantiles.append(_quantiles(column.dropna().to_numpy()))
            categories.append(known)
        sizes = list(map(n_categories, categories))
        if sum(sizes) > MAX_CATEGORIES:
            raise ValueError(
                f"The side column {table.columns[np.argmax(sizes)]!r} has {max(sizes):,} "
                f"categories, and the limit for all columns is {MAX_CATEGORIES:,}. Leave it out "
                "of side_columns, so that it is read as text, or drop it if it is an identifier."
            )
        return type(self)(categories, np.reshape(quantiles, (-1, _QUANTILES)).T)

    def moves_from(self, earlier: Self) -> sparse.csr_matrix:
        """Return the 0/1 matrix that takes the features of an `earlier` summary to these."""

        def keys(owners: np.ndarray) -> pd.MultiIndex:
            return pd.MultiIndex.from_arrays([owners, pd.Series(owners).groupby(owners).cumcount()])

        rows = keys(self.owners).get_indexer(keys(earlier.owners))
        entries = np.ones(len(rows), np.float32), (rows, np.arange(len(rows)))
        return sparse.csr_matrix(entries, shape=(len(self.owners), len(rows)))

    @cached_property
    def owners(self) -> np.ndarray:
        """The column that each feature comes from."""
        numbers = np.flatnonzero([known is None for known in self.categories])
        one_hot = np.arange(len(self.categories)).repeat(list(map(n_categories, self.categories)))
        return np.concatenate([numbers, numbers, np.repeat(numbers, KNOTS), one_hot])

    @cached_property
    def _for_numbers(self) -> Any:
        """Gives whether a number is missing, its standard score, and a curve over its rank."""
        rank = QuantileTransformer(n_quantiles=_QUANTILES, subsample=None)
        knots = np.tile(np.linspace(0, 1, KNOTS)[:, None], self.quantiles.shape[1])
        curve = make_pipeline(rank, SplineTransformer(degree=1, knots=knots))
        both = make_union(StandardScaler(), curve)
        filled = make_pipeline(SimpleImputer(strategy="median"), both)
        return make_union(MissingIndicator(features="all"), filled).fit(self.quantiles)

    def features(self, table: pd.DataFrame) -> sparse.csr_matrix:
        numbers: list[pd.Series] = []
        blocks = [sparse.csr_matrix((len(table), 0))]
        for (_, column), known in zip(table.items(), self.categories, strict=True):
            if known is None:
                # Before format 3, an empty column was saved as numbers that are all 0.
                was_empty = not self.quantiles[:, len(numbers)].any()
                numbers.append(_parsed(column)[0] if was_empty else _as_numbers(column))
            elif known:
                blocks.append(_one_hot(column, known))
        if numbers:
            with config_context(transform_output="default"):
                values = self._for_numbers.transform(np.column_stack(numbers))
            blocks[0] = sparse.csr_matrix(values.clip(-FAR, FAR))
        return sparse.hstack(blocks, format="csr", dtype=np.float32)


def with_column_types(table: pd.DataFrame, like: SideColumns | None) -> pd.DataFrame:
    """Return each column as floats or as categories: as `like` reads it, or as suits it."""
    columns = {}
    for index, (_, column) in enumerate(table.items()):
        known = like.categories[index] if like else {}
        if known is None or (not known and _holds_numbers(column)):
            columns[index] = _as_numbers(column).to_numpy()
        else:
            columns[index] = pd.Categorical(_as_categories(column))
    return pd.DataFrame(columns).set_axis(table.columns, axis=1)


def with_categories(known: Categories, names: Iterable[str]) -> Categories:
    """Return `known` with a further feature for each new one of `names`."""
    new = [name for name in names if _feature_of(name, known) < 0]
    numbered = list(enumerate(new, n_categories(known)))
    other_spellings = {_hash(_as_retyped(name)): number for number, name in numbered}
    spellings = {_hash(name): number for number, name in numbered}
    return dict(sorted((other_spellings | known | spellings).items()))


def with_truths(known: Categories) -> Categories:
    """Return `known` with "true" and "false" as spellings of the categories that they stand for."""
    features = {_hash(name): _feature_of(name, known) for name in _TRUTHS}
    return known | {key: feature for key, feature in features.items() if feature >= 0}


def n_categories(known: Categories | None) -> int:
    return max(known.values()) + 1 if known else 0


def _hash(name: str) -> str:
    return hashlib.blake2b(name.encode(errors="surrogatepass"), digest_size=8).hexdigest()


def _as_retyped(name: str) -> str:
    """Return what a category is called once its column has been read as numbers: "007" is "7"."""
    return as_text(float(name), "") if _PLAIN_NUMBER.fullmatch(name) else _TRUTHS.get(name, name)


def _feature_of(name: str, known: Categories) -> int:
    return known.get(_hash(name), known.get(_hash(_as_retyped(name)), -1))


def _one_hot(column: pd.Series, known: Categories) -> sparse.csr_matrix:
    codes, names = pd.factorize(_as_categories(column))
    features = np.array([_feature_of(name, known) for name in names])[codes]
    rows = np.flatnonzero(features >= 0)
    entries = np.ones(len(rows)), (rows, features[rows])
    return sparse.csr_matrix(entries, shape=(len(column), n_categories(known)))


def _quantiles(values: np.ndarray) -> np.ndarray:
    starts = np.arange(max(1, len(values) // _VALUES_PER_MEAN)) * _VALUES_PER_MEAN
    means = np.add.reduceat(np.sort(values), starts) / np.diff(starts, append=len(values))
    return np.quantile(means, np.linspace(0, 1, _QUANTILES))


def _as_categories(column: pd.Series) -> np.ndarray:
    """Return each value as text, without regard to letter case. A missing one is empty."""
    name = f"The side column {column.name!r}"
    return np.array([as_text(v, name).strip().casefold() for v in as_given(column)], dtype=object)


def _parsed(column: pd.Series) -> tuple[pd.Series, list[str]]:
    """Return the values as floats, and those that are neither a number nor missing."""
    if pd.api.types.is_numeric_dtype(column):
        return column.astype(np.float64), []
    texts = np.array([_TRUTHS.get(text, text) for text in _as_categories(column)], dtype=object)
    numbers = pd.Series(pd.to_numeric(texts, errors="coerce"), dtype=np.float64)
    return numbers, [text for text in texts[numbers.isna().to_numpy()] if text not in MISSING]


def _holds_numbers(column: pd.Series) -> bool:
    """Return whether most of its values do, so that an odd one is refused and not learned."""
    if column.isna().all():
        return True
    if isinstance(column.dtype, pd.CategoricalDtype):
        return False
    numbers, odd = _parsed(column)
    n_dates = sum(bool(_DATE.fullmatch(text)) for text in odd)
    is_typed_as_time = pd.api.types.infer_dtype(column).startswith(("date", "time", "period"))
    if is_typed_as_time or 2 * n_dates > len(odd) + numbers.count():
        raise ValueError(
            f"The side column {column.name!r} holds dates or times. Turn them into numbers or "
            "categories, such as the hour or the day of the week."
        )
    n_formatted = sum(bool(_FORMATTED_NUMBER.fullmatch(text)) for text in odd)
    return bool(numbers.count() + n_formatted >= len(odd) - n_formatted)


def _as_numbers(column: pd.Series) -> pd.Series:
    numbers, odd = _parsed(column)
    if odd:
        cure = "Correct that value"
        if _FORMATTED_NUMBER.fullmatch(odd[0]):
            cure = "Convert it to plain numbers, as pandas.read_csv does with decimal or thousands"
        raise RowError(
            _as_categories(column).tolist().index(odd[0]),
            f"cannot be read. The side column {column.name!r} holds numbers, but also {odd[0]!r}. "
            f"{cure}, or fit with the column as categories: astype('category').",
        )
    if (is_huge := (numbers.abs() > 1e100).to_numpy()).any():
        problem = f"has infinity or a value past 1e100 in the side column {column.name!r}."
        raise RowError(int(is_huge.argmax()), problem)
    return numbers
