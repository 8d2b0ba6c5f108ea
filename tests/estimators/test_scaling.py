"""Other back ends, other processes, many fits."""

import gc
import weakref

import dask.dataframe as dd
import joblib
import numpy as np
import pandas as pd
import pytest
from cachetools import LRUCache
from dask.distributed import Client, LocalCluster
from sklearn.model_selection import GridSearchCV

from sklattn._keras import startup, trace_cache
from tests.helpers import TEXTS, WHICH, run_python, tiny

UNDER_JAX = """
from tests.helpers import *
from sklattn._keras.rnn import Reader
import keras
assert keras.config.backend() == "jax"
shapes, call = set(), Reader.call
def record(self, embedded, real, training=False):
    shapes.add(tuple(embedded.shape))
    return call(self, embedded, real, training)
Reader.call = record
X = [" ".join([text] * (1 + i % 5)) for i, text in enumerate(TEXTS)]
assert len({len(text.split()) for text in X}) > 15
for kind in KINDS:
    shapes.clear()
    model = tiny(kind, epochs=5, max_length=32, bidirectional=False, early_stopping=False)
    model.fit(X, targets(kind))
    assert model.history_["loss"].iloc[-1] < model.history_["loss"][0], kind
    assert len(model.predict(X)) == len(X) and len(model.explain(X[:2]))
    assert len(shapes) <= 12, (kind, shapes)
spelling = tiny("generator", analyzer="char", epochs=2).fit(FILLER, FILLER)
assert spelling.history_["loss"].is_monotonic_decreasing
"""


def test_all_four_train_under_jax_with_few_shapes():
    run_python("-c", UNDER_JAX, KERAS_BACKEND="jax")


def test_a_discarded_model_is_freed():
    model = tiny("classifier", embed_size=7).fit(TEXTS, WHICH)
    model.predict(TEXTS)
    network = weakref.ref(model.model_)
    del model
    gc.collect()
    assert network() is None


@pytest.mark.skipif(not startup.IS_TENSORFLOW, reason="it counts TensorFlow's graphs")
def test_discarded_training_traces_are_freed(monkeypatch):
    import tensorflow as tf

    def graphs_after_a_fit():
        tiny("classifier", bidirectional=True).fit(TEXTS, WHICH)
        gc.collect()
        return sum(issubclass(type(thing), tf.Graph) for thing in gc.get_objects())

    monkeypatch.setattr(trace_cache, "_idle", LRUCache(0))
    first = graphs_after_a_fit()
    assert graphs_after_a_fit() <= first


def test_dask_equals_the_serial_result():
    def search(n_jobs):
        grid = GridSearchCV(
            tiny("classifier"),
            {"learning_rate": [0.01, 0.02]},
            cv=2,
            scoring="neg_log_loss",
            n_jobs=n_jobs,
        )
        return grid.fit(TEXTS, WHICH)

    def predict(part, model):
        return pd.Series(model.predict_proba(part)[:, 1], index=part.index)

    serial = search(1)
    options = {
        "n_workers": 1,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with LocalCluster(**options) as cluster, Client(cluster):
        with joblib.parallel_config(backend="dask"):
            spread = search(-1)
        parts = dd.from_pandas(pd.Series(TEXTS), npartitions=3)
        predicted = parts.map_partitions(
            predict, serial.best_estimator_, meta=(None, float)
        ).compute()
    np.testing.assert_array_equal(
        spread.cv_results_["mean_test_score"], serial.cv_results_["mean_test_score"]
    )
    np.testing.assert_array_equal(predicted, serial.predict_proba(TEXTS)[:, 1])
