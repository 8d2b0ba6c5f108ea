"""Training goes on, stops and survives faults as promised."""

import copy
import pickle
import random

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV, cross_val_score

from sklattn._keras import startup, trace_cache
from tests.helpers import (
    TEXTS,
    WHICH,
    assert_same_output,
    planted,
    run_python,
    targets,
    tiny,
)
from tests.scripted import assert_weights, interrupt, keras, poison, script


@pytest.mark.parametrize("kind", ["classifier", "generator"])
def test_the_best_epoch_is_kept_and_patience_stops(kind):
    callbacks, seen = script([3, 1, 2, 2, 0])
    model = tiny(kind, epochs=5, patience=2, refit=False, callbacks=callbacks).fit(
        TEXTS, targets(kind)
    )
    assert model.history_["val_loss"].tolist() == [3, 1, 2, 2]
    assert model.n_iter_ == 4
    assert_weights(model, seen[1])
    assert callbacks[0].model is None  # the fit used a copy


@pytest.mark.parametrize("kind", ["autoencoder"])
def test_divergence_leaves_the_best_weights_and_a_warning(kind):
    callbacks, seen = script([1, 2], poison, at=2)
    with pytest.warns(UserWarning, match="NaN.*best weights"):
        model = tiny(kind, epochs=5, callbacks=callbacks).fit(TEXTS, targets(kind))
    assert_weights(model, seen[0])
    assert np.isfinite(model.transform(TEXTS)).all()


@pytest.mark.parametrize("kind", ["regressor"])
def test_ctrl_c_reaches_the_caller_with_the_best_weights(kind):
    callbacks, seen = script([1, 2], interrupt, at=2)
    model = tiny(kind, epochs=5, callbacks=callbacks)
    with pytest.raises(KeyboardInterrupt) as caught:
        model.fit(TEXTS, targets(kind))
    assert not hasattr(model, "n_iter_")
    assert_weights(caught.value.estimator, seen[0])
    assert caught.value.estimator.n_iter_ == 2


@pytest.mark.parametrize(("method", "at"), [("fit", 0), ("fit", 1), ("fit", 2), ("partial_fit", 0)])
def test_ctrl_c_leaves_an_earlier_model_as_it_was(method, at):
    model = tiny("classifier", batch_size=8).fit(TEXTS, WHICH)
    before = copy.deepcopy(model)
    callbacks = script(fault=interrupt, at=at)[0]  # 2 is in the second phase
    model.set_params(callbacks=callbacks, refit=True)
    with pytest.raises(KeyboardInterrupt):
        getattr(model, method)([text + " novel" for text in TEXTS], 1 - WHICH)
    np.testing.assert_array_equal(model.predict_proba(TEXTS), before.predict_proba(TEXTS))
    assert model.history_.equals(before.history_)


@pytest.mark.parametrize(
    "search",
    [
        lambda model: cross_val_score(model, TEXTS, WHICH, cv=2),
        lambda model: GridSearchCV(model, {"dropout": [0, 0.1]}, cv=2).fit(TEXTS, WHICH),
    ],
)
def test_ctrl_c_ends_a_search(search):
    callbacks, seen = script(fault=interrupt, at=1)
    with pytest.raises(KeyboardInterrupt):
        search(tiny("classifier", batch_size=8, callbacks=callbacks))
    assert len(seen) == 1


@pytest.mark.parametrize(("kind", "method"), [("generator", "fit"), ("classifier", "partial_fit")])
def test_a_failed_fit_changes_nothing(kind, method):
    model = tiny(kind, warm_start=True).fit(TEXTS, targets(kind))
    before = pickle.loads(pickle.dumps(model))
    model.set_params(callbacks=script(fault=poison, at=0)[0])
    with pytest.raises(ValueError, match=r"NaN.*learning_rate"):
        getattr(model, method)([text + " novel" for text in TEXTS], targets(kind))
    assert model.tokenizer_.vocabulary_ == before.tokenizer_.vocabulary_
    assert_same_output(model, before, TEXTS)


def test_warm_start_continues_and_refuses_another_architecture(kind):
    model = tiny(kind, warm_start=True, epochs=3).fit(TEXTS, targets(kind))
    first = model.transform(TEXTS)
    model.set_params(learning_rate=1e-9).fit(TEXTS, targets(kind))
    np.testing.assert_allclose(model.transform(TEXTS), first, atol=1e-4)
    assert model.history_["phase"][0] == "train"
    with pytest.raises(ValueError, match="another embed_size"):
        model.set_params(embed_size=4).fit(TEXTS, targets(kind))


def test_optimizers_and_rate_callbacks_of_ones_own():
    optimizer = keras.optimizers.SGD(0.1)
    model = tiny("classifier", optimizer=optimizer).fit(TEXTS, WHICH)
    assert not optimizer.built
    assert b"keras.src" not in pickle.dumps(model)
    assert_same_output(model, pickle.loads(pickle.dumps(model)).fit(TEXTS, WHICH), TEXTS)
    frozen = keras.callbacks.LearningRateScheduler(lambda epoch: 0.0)
    still = tiny("classifier", optimizer="rmsprop", callbacks=[frozen]).fit(TEXTS, WHICH)
    assert still.history_["val_loss"].nunique() == 1


def test_a_copy_keeps_its_callbacks():
    callbacks, seen = script()
    model = tiny("classifier", callbacks=callbacks, refit=False).fit(TEXTS, WHICH)
    for make in (copy.copy, copy.deepcopy):
        seen.clear()
        make(model).fit(TEXTS, WHICH)
        assert len(seen) == 2


@pytest.mark.parametrize("kind", ["classifier", "generator"])
def test_no_global_state_changes(kind):
    states = random.getstate(), np.random.get_state()[1].copy()  # noqa: NPY002
    tiny(kind, mixed_precision=True).fit(TEXTS, targets(kind)).predict(TEXTS)
    assert random.getstate() == states[0]
    assert (np.random.get_state()[1] == states[1]).all()  # noqa: NPY002
    assert keras.config.dtype_policy().name == "float32"


QUIET = """
import os, sys
os.environ.pop("TF_CPP_MIN_LOG_LEVEL", None)
from tests.helpers import *
import sklattn.baselines, sklattn.cluster, sklattn.datasets, sklattn.metrics, sklattn.plot
assert not {"tensorflow", "keras"} & set(sys.modules)
fit_tiny("classifier").predict(TEXTS)
assert "TF_CPP_MIN_LOG_LEVEL" not in os.environ
import tensorflow as tf
assert tf.config.threading.get_intra_op_parallelism_threads() == 1
"""


def test_a_new_process_starts_lazily_quietly_and_within_its_threads():
    done = run_python("-c", QUIET, OMP_NUM_THREADS="1")
    assert done.stdout + done.stderr == ""


def test_a_log_level_of_the_users_keeps_the_start_quiet():
    done = run_python("-c", "import sklattn.layers", TF_CPP_MIN_LOG_LEVEL="3")
    assert done.stdout + done.stderr == ""


def test_a_log_gets_one_line_for_each_epoch(capsys):
    model = tiny("classifier", verbose=1).fit(TEXTS, WHICH)
    shown = capsys.readouterr().err
    assert "\r" not in shown
    assert shown.count("\n") == shown.count(" loss=") == model.n_iter_


def test_progress_bar_shows_losses_and_time_left(capsys, monkeypatch):
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    tiny("classifier", verbose=1).fit(TEXTS, WHICH)
    shown = capsys.readouterr().err
    assert "val_loss=" in shown
    assert "<00:00" in shown


@pytest.mark.skipif(not startup.IS_TENSORFLOW, reason="JAX compiles once per shape")
def test_one_trace_serves_every_length_and_later_fits(monkeypatch):
    from sklattn._keras.models import SupervisedNetwork

    traced, row_loss = [], SupervisedNetwork.row_loss
    monkeypatch.setattr(SupervisedNetwork, "row_loss", lambda *a: traced.append(1) or row_loss(*a))
    for seed in range(3):
        tiny("classifier", embed_size=5).fit(*planted(seed=seed))
    assert len(traced) == 2  # training and validation
    assert len(trace_cache._idle) <= trace_cache._MAX_IDLE
