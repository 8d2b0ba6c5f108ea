"""The estimators learn, with their defaults on 200 rows, and look at the right word."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score, silhouette_score

from sklattn import AttentionAutoencoder, AttentionClassifier
from tests.helpers import KEYWORDS, KINDS, TEXTS, planted, targets, tiny

X, K = planted(200, seed=1)
NEW_X, NEW_K = planted(100, seed=2)


#: The linear part alone would pass most tests of learning, so the network also takes them alone.
both_mixes = pytest.mark.parametrize("linear", ["auto", False])


@pytest.mark.parametrize(
    ("name", "options"),
    [*product(["classifier", "regressor"], [{}, {"linear": False}]), ("generator", {})],
    ids=str,
)
def test_defaults_learn_and_attend_to_the_keyword(name, options):
    model = KINDS[name](random_state=0, **options).fit(X, targets(name, K))
    assert model.score(NEW_X, targets(name, NEW_K)) > 0.8
    if name == "generator":  # which can write so common a word without looking
        return
    outputs = model._fitted.network_outputs(model._read(NEW_X))
    assert np.corrcoef(outputs[:, -1], NEW_K)[0, 1] > 0.9
    read = model.explain(NEW_X)
    most = read.loc[read.groupby("row")["weight"].idxmax(), "token"].isin(KEYWORDS)
    if name == "classifier":
        assert read.loc[read["token"].isin(KEYWORDS), "weight"].mean() > 0.3  # chance is 0.16
        assert most.mean() > 0.95
    # A squared error never asks for more than the target, so the regressor has no need to sharpen
    # its attention: the states on both sides of the keyword have read it. Alone, its network
    # attends most to the keyword in 0.3 to 0.6 of the rows, by the seed.
    elif not options:
        assert most.mean() > 0.6


def test_a_keyword_counts_past_the_training_window():
    def lengthen(texts):
        return ["so " * 300 + text for text in texts]

    model = tiny("classifier", max_length=400, epochs=12, linear=False).fit(lengthen(X), K)
    assert model.score(lengthen(NEW_X), NEW_K) > 0.9


def topical(n, seed):
    random = np.random.default_rng(seed)
    topics = np.arange(n) % 3
    words = [[f"{'xyz'[t]}{w}" for w in random.choice(15, 4)] + ["the", "of"] for t in topics]
    return [" ".join(random.permutation(row)) for row in words], topics


@pytest.mark.parametrize("options", [{}, {"objective": "bag_of_words", "max_length": 8}])
def test_autoencoder_separates_topics_of_unseen_rows(options):
    model = AttentionAutoencoder(random_state=0, **options).fit(topical(200, 0)[0])
    texts, topics = topical(90, 1)
    vectors = model.transform(texts)
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-4)
    clusters = KMeans(3, n_init=3, random_state=0).fit_predict(vectors)
    assert adjusted_rand_score(topics, clusters) > 0.8  # chance is 0
    distribution = pd.DataFrame(
        model.predict(texts[:1]), columns=list(model.tokenizer_.vocabulary_)
    )
    assert distribution.sum(axis=1)[0] == pytest.approx(1, abs=1e-5)
    assert (
        distribution.filter(regex=r"x\d").sum(axis=1)[0]
        > 3 * distribution.filter(regex=r"y\d").sum(axis=1)[0]
    )
    # The first embeddings come from co-occurrences, so even an untrained network parts the topics.
    untrained = clone(model).set_params(epochs=1, learning_rate=1e-9).fit(topical(200, 0)[0])
    before = silhouette_score(untrained.transform(texts), topics)
    assert silhouette_score(vectors, topics) > before + 0.05
    assert model.score(texts) > untrained.score(texts)


@both_mixes
def test_multi_label_targets_dense_or_sparse(linear):
    y = np.c_[K, 1 - K, ["river" in text for text in X]]
    model = AttentionClassifier(random_state=0, linear=linear).fit(X, sparse.csr_matrix(y))
    assert model.predict_proba(X).shape == y.shape
    assert (model.predict(X) == y).mean() > 0.9


def test_several_regression_targets_of_any_scale():
    y = np.c_[1e6 * K, 5 - 1e-3 * K]
    assert tiny("regressor", epochs=15, dropout=0.1, linear=False).fit(X, y).score(X, y) > 0.7


def test_a_class_with_a_single_row():
    model = tiny("classifier").fit([*TEXTS, "lonely"], [*targets("classifier"), "rare"])
    assert model.classes_.tolist() == ["music", "rare", "sea"]
