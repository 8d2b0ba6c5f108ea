"""What every estimator does with text inside scikit-learn."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import cycle, product

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.cluster import KMeans
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import VotingClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import Pipeline, make_pipeline, make_union

from sklattn._keras.models import build_network
from sklattn._model.runner import Runner
from sklattn.baselines import tfidf_classifier
from tests.helpers import TEXTS, WHICH, assert_same_output, fit_tiny, run_python, targets, tiny


def test_one_random_state_gives_one_result(kind, fitted):
    tiny(kind, random_state=5).fit(TEXTS, targets(kind))  # must leave nothing behind
    assert_same_output(fitted, clone(fitted).fit(TEXTS, targets(kind)), TEXTS)
    other = tiny(kind, random_state=np.random.RandomState(1)).fit(TEXTS, targets(kind))
    assert not np.allclose(fitted.transform(TEXTS), other.transform(TEXTS))


def test_pipeline_column_transformer_and_union(kind, fitted):
    y, vectors = targets(kind), fitted.transform(TEXTS)
    pipeline = make_pipeline(tiny(kind), KMeans(2, random_state=0)).fit(TEXTS, y)
    np.testing.assert_array_equal(pipeline[:-1].transform(TEXTS), vectors)
    vectors = tiny(kind).fit_transform(TEXTS, y)  # which a classifier cross-fits
    for column in ("text", ["text"]):
        columns = ColumnTransformer([("rnn", tiny(kind), column)], remainder="passthrough")
        table = columns.fit_transform(pd.DataFrame({"text": TEXTS, "n": WHICH}), y)
        np.testing.assert_array_equal(table, np.c_[vectors, WHICH])
        assert len(columns.get_feature_names_out()) == table.shape[1]
    union = make_union(tiny(kind), TfidfVectorizer()).fit_transform(TEXTS, y)
    np.testing.assert_array_equal(union.toarray()[:, : vectors.shape[1]], vectors)


def test_set_output_keeps_the_index(kind):
    X = pd.Series(TEXTS, index=range(100, 100 + len(TEXTS)))
    if sklearn.__version__.startswith("1.6"):  # which keeps only a table's index
        X = X.to_frame()
    model = tiny(kind).set_output(transform="pandas").fit(X, targets(kind))
    frame = pickle.loads(pickle.dumps(model)).transform(X)
    assert frame.index.equals(X.index)
    assert frame.columns.tolist() == model.get_feature_names_out().tolist()
    assert frame.columns[0] == f"attention{kind}0"


def test_parallel_grid_search_equals_the_serial_one():
    # The workers optimise their graphs. This process does not, and so would round differently.
    run_python("-c", f"from {__name__} import compare_searches; compare_searches('classifier')")


def compare_searches(kind):
    grid = [{"rnn_type": ["gru"], "embed_size": [4]}, {"learning_rate": [0.01, 0.02]}]
    model = tiny(kind, epochs=1, bidirectional=False, early_stopping=False)
    split = [(np.arange(32), np.arange(32, 48))]

    def fingerprint(model, X, y=None):
        return model.score(X, y) + float(model.transform(X).sum())

    scores = [
        GridSearchCV(
            model, grid, scoring=fingerprint, cv=split, n_jobs=n, refit=False, error_score="raise"
        )
        .fit(TEXTS, targets(kind))
        .cv_results_["mean_test_score"]
        for n in (1, 2)
    ]
    np.testing.assert_array_equal(*scores)
    assert len(set(scores[0])) == 3


def test_classifier_is_stratified_and_has_an_auc():
    order = np.argsort(WHICH)[:36]  # unstratified folds of these would lack a class
    X, y = np.array(TEXTS)[order], targets("classifier")[order]
    assert cross_val_score(tiny("classifier", epochs=20), X, y, cv=3, scoring="roc_auc").min() > 0.8


def test_classifier_in_ensembles_and_beside_tfidf():
    model, y = tiny("classifier", epochs=20, dropout=0.1), targets("classifier")
    members = [("rnn", model), ("tfidf", tfidf_classifier(LogisticRegression()))]
    grid = [{"model__dropout": [0.5]}, {"model": [tfidf_classifier()]}]
    for ensemble in (
        VotingClassifier(members, voting="soft"),
        CalibratedClassifierCV(model, cv=2),
        GridSearchCV(Pipeline([("model", model)]), grid, cv=2, error_score="raise"),
    ):
        assert ensemble.fit(TEXTS, y).score(TEXTS, y) > 0.9


POOLINGS = [(False, "after")] + [
    (attention, position)
    for attention in ("weighted_average", "featurewise", "featurewise_shared")
    for position in ("after", "before")
]
ARCHITECTURES = [("classifier", {"attention": a, "attention_position": p}) for a, p in POOLINGS]
ARCHITECTURES += [
    ("generator", {"attention": a}) for a in (False, "featurewise", "additive", "pointer")
]
ARCHITECTURES += [("autoencoder", {"objective": o}) for o in ("topics", "bag_of_words")]


RNNS = list(product(["gru", "lstm"], [False, True]))


@pytest.mark.parametrize(
    ("name", "options", "rnn"), [(*a, r) for a, r in zip(ARCHITECTURES, cycle(RNNS))], ids=str
)
def test_every_architecture_trains(name, options, rnn):
    """Each with one of the RNNs, in turn."""
    options = options | {"rnn_type": rnn[0], "bidirectional": rnn[1], "early_stopping": False}
    losses = tiny(name, epochs=4, **options).fit(TEXTS, targets(name)).history_["loss"]
    assert losses.iloc[-1] < losses[0]


@pytest.mark.parametrize(("name", "options"), ARCHITECTURES, ids=str)
@pytest.mark.parametrize(("rnn_type", "bidirectional"), RNNS)
def test_a_result_depends_on_neither_batch_nor_padding(name, options, rnn_type, bidirectional):
    shape = {"task" if key == "objective" else key: value or None for key, value in options.items()}
    model, random = copy.copy(fit_tiny(name)), np.random.default_rng(0)
    spec = model._fitted.spec.updated(
        shape | {"rnn_type": rnn_type, "bidirectional": bidirectional}
    )
    weights = build_network(spec).named_weights()
    weights = {key: random.normal(0, 0.4, w.shape).astype("f") for key, w in weights.items()}
    model._fitted = replace(model._fitted, runner=Runner(spec, weights))
    together = model.transform(TEXTS)
    np.testing.assert_array_equal([model.transform([text])[0] for text in TEXTS], together)
    text, rows = model._read(TEXTS), np.arange(len(TEXTS))
    padded = model._fitted.engine(text).function("vector")(text.inputs(rows, model.max_length))
    np.testing.assert_allclose(padded, together, atol=1e-5)
    np.testing.assert_allclose(model.transform(TEXTS * 3)[: len(TEXTS)], together, atol=1e-5)


def test_four_threads_predict_the_same(fitted):
    fresh = pickle.loads(pickle.dumps(fitted))
    chunks = [TEXTS[i::8] for i in range(8)] * 3
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(fresh.predict, chunks))
    for chunk, result in zip(chunks, results, strict=True):
        np.testing.assert_array_equal(result, fitted.predict(chunk))


def test_explain_slices_the_text_and_sums_to_one(kind, fitted):
    X = ["  Slow ÉCOLE, 小提琴 violin", "", "harbour " * 30]
    read = fitted.explain(X)
    assert [X[r][a:b] for r, a, b in read[["row", "start", "end"]].to_numpy()] == read[
        "token"
    ].tolist()
    sums = read.groupby(["row", "step"] if kind == "generator" else "row")["weight"].sum()
    np.testing.assert_allclose(sums, 1, atol=1e-5)
    assert read["row"].unique().tolist() == ([0, 2] if kind == "generator" else [0, 1, 2])
    assert read["end"].max() == 16 * len("harbour ") - 1


def test_explain_needs_attention(kind):
    with pytest.raises(ValueError, match="attention=False"):
        fit_tiny(kind, attention=False, early_stopping=False).explain(TEXTS)
