import numpy as np
import pytest
import sklearn
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.utils import estimator_checks

from sklattn.cluster import AutoKMeans

X, Y = make_blobs(300, n_features=8, centers=5, random_state=0)


@estimator_checks.parametrize_with_checks([AutoKMeans()])
def test_scikit_learn_check(estimator, check):
    check(estimator)


@pytest.mark.parametrize("n_blobs", [2, 3, 9, 23])
def test_it_finds_the_number_of_blobs(n_blobs):
    rows, blobs = make_blobs(40 * n_blobs, n_features=16, centers=n_blobs, random_state=1)
    model = AutoKMeans(max_clusters=40, random_state=0).fit(rows)
    assert model.n_clusters_ == n_blobs == model.scores_.set_index("n_clusters")["score"].idxmax()
    assert adjusted_rand_score(blobs, model.predict(rows)) == 1
    assert model.transform(rows).argmin(axis=1).tolist() == model.labels_.tolist()


@pytest.mark.filterwarnings("error")
@settings(max_examples=25)
@given(st.integers(1, 60), st.integers(1, 12), st.integers(1, 8), st.integers(0, 5))
def test_the_number_is_within_its_bounds_and_no_cluster_is_empty(n_rows, n_distinct, fewest, more):
    rows = X[np.arange(n_rows) % n_distinct]
    model = AutoKMeans(min_clusters=fewest, max_clusters=fewest + more, random_state=0).fit(rows)
    tried = model.scores_["n_clusters"]
    assert tried.between(min(fewest, n_rows, n_distinct), fewest + more).all()
    assert len(set(model.labels_)) == model.n_clusters_


def test_only_the_last_fit_sees_all_rows(monkeypatch):
    sizes, fit = [], KMeans.fit
    monkeypatch.setattr(
        KMeans, "fit", lambda self, X, **given: sizes.append(len(X)) or fit(self, X, **given)
    )
    rows = make_blobs(30_000, n_features=8, centers=3, random_state=0)[0]
    assert AutoKMeans(max_clusters=5, sample_size=200, random_state=0).fit(rows).n_clusters_ == 3
    assert (max(sizes[:-2]), *sizes[-2:]) == (200, 20_000, 30_000)


def test_wide_sparse_rows_and_pandas_output():
    rows = sparse.hstack([sparse.csr_matrix(X), sparse.identity(len(X))])
    with sklearn.config_context(transform_output="pandas"):
        model = AutoKMeans(max_clusters=9, random_state=0).fit(rows)
        assert model.transform(rows).columns.tolist() == [f"autokmeans{i}" for i in range(5)]
    assert adjusted_rand_score(Y, model.labels_) == 1


def test_it_leaves_the_global_random_stream_alone():
    state = sklearn.utils.check_random_state(None)
    before = state.get_state()[1:3]
    AutoKMeans(max_clusters=4).fit(X)
    np.testing.assert_equal(state.get_state()[1:3], before)


def test_bounds_that_cross_are_refused():
    with pytest.raises(ValueError, match="min_clusters=9 is above max_clusters=3"):
        AutoKMeans(min_clusters=9, max_clusters=3).fit(X)


def test_weights_count_as_repeats_and_their_scale_does_not_count():
    def centres(rows, weights=None):
        return AutoKMeans(max_clusters=9, random_state=0).fit(rows, None, weights).cluster_centers_

    weights = np.random.default_rng(0).integers(1, 4, len(X)) * (Y < 3)
    assert len(centres(X, weights)) == 3
    np.testing.assert_allclose(centres(X, weights), centres(X.repeat(weights, axis=0)[::-1]))
    np.testing.assert_allclose(centres(X, np.full(len(X), 3)), centres(X))


def test_too_many_clusters_on_too_many_rows_are_refused():
    with pytest.raises(ValueError, match=r"limit is 50,000.*max_clusters to 2,500"):
        AutoKMeans(max_clusters=10_000).fit(np.random.default_rng(0).random((200_000, 2)))
