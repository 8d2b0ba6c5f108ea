"""KMeans that chooses its number of clusters."""

from numbers import Integral
from typing import Annotated, Any, Self

import numpy as np
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import Interval
from sklearn.utils.validation import check_is_fitted, validate_data

from sklattn._clustering.n_clusters import best_partition
from sklattn._data.sample_weight import read_weights
from sklattn._estimators.parameters import estimator
from sklattn._training.parameters import COUNT

_NUMBERS: dict[str, Any] = {"accept_sparse": "csr", "dtype": [np.float64, np.float32]}


@estimator
class AutoKMeans(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):
    """KMeans, with the number of clusters that keeps neighbours together and can be found again.

    Parameters
    ----------
    min_clusters : int, default=2
        The fewest clusters. There are fewer only if there are fewer distinct rows.
    max_clusters : int, default=100
        The most clusters. Above ``min_clusters``, there is at most one for every five rows.
    sample_size : int, default=4000
        The rows on which the number is chosen. It grows to 20 times ``max_clusters``, and a fit
        for which that is over 50,000 of the rows is refused.
    random_state : int or RandomState, default=None
        Seeds the sample and the first centres.

    Attributes
    ----------
    n_clusters_ : int
        The chosen number.
    scores_ : DataFrame
        For each ``n_clusters`` that was tried, its ``cohesion``, its ``stability`` and the
        ``score`` that joins them. The highest score is chosen.
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        The centres, fitted on all rows.
    labels_ : ndarray
        Each training row's cluster.
    inertia_ : float
        The sum of the training rows' squared distances from their centres.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> X, _ = make_blobs(300, n_features=8, centers=5, random_state=0)
    >>> AutoKMeans(max_clusters=10, random_state=0).fit(X).n_clusters_
    5
    """

    min_clusters: Annotated[int, COUNT] = 2
    max_clusters: Annotated[int, COUNT] = 100
    sample_size: Annotated[int, Interval(Integral, 10, 20_000, closed="both")] = 4000
    random_state: Annotated[Any, "random_state"] = None

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Choose the number and the centres for the vectors X, dense or sparse; y is ignored.

        A `sample_weight` of 3 is the same as the row three times, and 0 as leaving it out.
        """
        self._validate_params()
        if self.min_clusters > self.max_clusters:
            raise ValueError(
                f"min_clusters={self.min_clusters} is above max_clusters={self.max_clusters}."
            )
        X = validate_data(self, X, accept_large_sparse=False, **_NUMBERS)
        seeds = None if self.random_state is None else check_random_state(self.random_state)
        random = np.random.default_rng(seeds and seeds.randint(2**31))
        weights = read_weights(sample_weight, X.shape[0])
        sizes = self.min_clusters, self.max_clusters, self.sample_size
        self.scores_, self._kmeans = best_partition(X, weights, *sizes, random)
        self.cluster_centers_, self.labels_ = self._kmeans.cluster_centers_, self._kmeans.predict(X)
        self.n_clusters_, self.inertia_ = len(self.cluster_centers_), self._kmeans.inertia_
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Return the cluster whose centre is nearest to each row."""
        X = self._read(X)
        return self._kmeans.predict(X)

    def transform(self, X: Any) -> np.ndarray:
        """Return each row's distance from each centre."""
        X = self._read(X)
        return self._kmeans.transform(X)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Return minus the sum of squared distances, as KMeans does. It favours many clusters."""
        X = self._read(X)
        return self._kmeans.score(X, sample_weight=sample_weight)

    def _read(self, X: Any) -> Any:
        check_is_fitted(self)
        dtype = self.cluster_centers_.dtype
        return validate_data(self, X, reset=False, accept_sparse="csr", dtype=dtype)

    @property
    def _n_features_out(self) -> int:
        return self.n_clusters_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
