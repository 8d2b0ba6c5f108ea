"""Training goes on, stops and survives faults as promised."""

import pickle
import random
import signal

import numpy as np
import pytest

from sklattn._backend import startup
from sklattn._fitting import bench
from tests.helpers import (
    TEXTS,
    WHICH,
    assert_same_output,
    fit_tiny,
    planted,
    run_python,
    targets,
    tiny,
)

# isort: split
import keras


def script(losses=(), fault=None, at=None):
    """Return a callback that dictates validation losses or causes a fault, and what it saw."""
    seen = []

    class Script(keras.callbacks.Callback):
        def on_train_batch_begin(self, batch, logs=None):
            if len(seen) == at and batch == 1:
                fault(self.model)

        def on_epoch_end(self, epoch, logs=None):
            seen.append(self.model.get_weights())
            if epoch < len(losses):
                logs["val_loss"] = losses[epoch]

    return [Script()], seen


def interrupt(model):
    raise KeyboardInterrupt


def poison(model):
    model.head.kernel.assign(np.full(model.head.kernel.shape, np.nan))


def assert_weights(model, expected):
    for a, b in zip(model.model_.get_weights(), expected, strict=True):
        np.testing.assert_array_equal(a, b)


def test_the_best_epoch_is_kept_and_patience_stops(kind):
    callbacks, seen = script([3, 1, 2, 2, 0])
    model = tiny(kind, epochs=5, patience=2, refit=False, callbacks=callbacks).fit(
        TEXTS, targets(kind)
    )
    assert model.history_["val_loss"].tolist() == [3, 1, 2, 2]
    assert model.n_iter_ == 4
    assert_weights(model, seen[1])
    assert callbacks[0].model is None  # the fit used a copy


@pytest.mark.parametrize(("fault", "message"), [(interrupt, "interrupted"), (poison, "NaN")])
def test_a_fault_leaves_the_best_weights_and_a_warning(kind, fault, message):
    callbacks, seen = script([1, 2], fault, at=2)
    with pytest.warns(UserWarning, match=f"{message}.*best weights"):
        model = tiny(kind, epochs=5, callbacks=callbacks).fit(TEXTS, targets(kind))
    assert_weights(model, seen[0])
    assert np.isfinite(model.transform(TEXTS)).all()


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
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
    first = model.history_["loss"][0]
    assert model.fit(TEXTS, targets(kind)).history_["loss"][0] < first
    with pytest.raises(ValueError, match="another embed_size"):
        model.set_params(embed_size=4).fit(TEXTS, targets(kind))


def test_partial_fit_keeps_the_optimizer_and_learns_new_words(kind):
    model = tiny(kind, batch_size=16).partial_fit(TEXTS, targets(kind))
    model.partial_fit([text.replace("violin", "cello") for text in TEXTS], targets(kind))
    assert int(model.model_.optimizer.iterations.numpy()) == 6
    assert "cello" in model.tokenizer_.vocabulary_
    assert len(model.history_) == 2


def test_partial_fit_learns_a_class_that_comes_late():
    model = tiny("classifier").partial_fit(TEXTS[::2], WHICH[::2], classes=[0, 1])
    for seed in range(12):
        model.partial_fit(*planted(seed=seed))
    assert model.score(TEXTS, WHICH) > 0.9
    with pytest.raises(ValueError, match="classes="):
        model.partial_fit(TEXTS, WHICH + 1)


def test_optimizers_and_rate_callbacks_of_ones_own():
    optimizer = keras.optimizers.SGD(0.1)
    model = tiny("classifier", optimizer=optimizer).fit(TEXTS, WHICH)
    assert not optimizer.built
    assert b"keras.src" not in pickle.dumps(model)
    assert_same_output(model, pickle.loads(pickle.dumps(model)).fit(TEXTS, WHICH), TEXTS)
    frozen = keras.callbacks.LearningRateScheduler(lambda epoch: 0.0)
    still = tiny("classifier", optimizer="rmsprop", callbacks=[frozen]).fit(TEXTS, WHICH)
    assert still.history_["val_loss"].nunique() == 1


KILLED = """
import os, signal, sys
from tests.helpers import *
import sklattn.layers, keras
die = keras.callbacks.LambdaCallback(
    on_epoch_begin=lambda epoch, logs: epoch == 2 and os.kill(os.getpid(), signal.SIGKILL))
model = tiny("classifier", epochs=4, patience=4, checkpoint_dir=sys.argv[1], callbacks=[die])
model.fit(TEXTS, WHICH)
"""


def test_a_killed_fit_resumes_to_the_same_model(tmp_path):
    assert run_python("-c", KILLED, tmp_path, check=False).returncode == -signal.SIGKILL
    callbacks, seen = script()
    options = {"epochs": 4, "patience": 4, "callbacks": callbacks}
    resumed = tiny("classifier", checkpoint_dir=tmp_path, **options).fit(TEXTS, WHICH)
    assert len(seen) == resumed.n_iter_ - 2
    unbroken = tiny("classifier", **options).fit(TEXTS, WHICH)
    assert resumed.history_.equals(unbroken.history_)
    assert_same_output(resumed, unbroken, TEXTS)


def test_checkpoints_of_other_fits_are_not_picked_up(kind, fitted, tmp_path):
    y = targets(kind)
    tiny(kind, checkpoint_dir=tmp_path, learning_rate=0.01).fit(TEXTS, y)
    tiny(kind, checkpoint_dir=tmp_path).fit(["a " + TEXTS[0], *TEXTS[1:]], y)
    for _ in range(2):
        assert_same_output(fitted, tiny(kind, checkpoint_dir=tmp_path).fit(TEXTS, y), TEXTS)
    assert len(list(tmp_path.iterdir())) == 3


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


def test_progress_bar_shows_losses_and_time_left(capsys):
    tiny("classifier", verbose=1).fit(TEXTS, WHICH)
    shown = capsys.readouterr().err
    assert "val_loss=" in shown
    assert "<00:00" in shown


@pytest.mark.skipif(not startup.IS_TENSORFLOW, reason="JAX compiles once per shape")
def test_one_trace_serves_every_length_and_later_fits(monkeypatch):
    from sklattn._networks.models import SupervisedNetwork

    traced, row_loss = [], SupervisedNetwork.row_loss
    monkeypatch.setattr(SupervisedNetwork, "row_loss", lambda *a: traced.append(1) or row_loss(*a))
    for seed in range(3):
        tiny("classifier", embed_size=5).fit(*planted(seed=seed))
    assert len(traced) == 2  # training and validation
    assert len(bench._idle) <= bench._MAX_IDLE


@pytest.mark.parametrize("rnn_type", ["lstm", "gru"])
def test_networks_meet_the_conditions_of_cudnn(kind, rnn_type, monkeypatch):
    model = fit_tiny(kind, rnn_type=rnn_type)
    rnns = [
        layer for layer in model.model_._flatten_layers() if isinstance(layer, keras.layers.RNN)
    ]
    assert len(rnns) >= 2
    for rnn in rnns:
        assert (rnn.activation.__name__, rnn.recurrent_activation.__name__) == ("tanh", "sigmoid")
        assert rnn.use_bias
        assert rnn.use_cudnn == "auto"
        assert not (rnn.recurrent_dropout or rnn.unroll)
        assert getattr(rnn, "reset_after", True)
    # With a GPU in sight, each RNN must ask Keras for cuDNN, with no mask.
    asked = []

    def cudnn(*args, **kwargs):
        asked.append(args[-1])
        raise NotImplementedError

    monkeypatch.setattr(startup, "has_gpu", lambda: True)
    monkeypatch.setattr(keras.src.backend.rnn, rnn_type, cudnn)
    model.model_.vector(model._read(TEXTS).inputs(np.arange(2), 12))
    assert asked == [None, None]


def test_recurrent_dropout_warns_on_a_gpu(monkeypatch):
    monkeypatch.setattr(startup, "has_gpu", lambda: True)
    with pytest.warns(UserWarning, match="recurrent_dropout.*cuDNN"):
        tiny("classifier", recurrent_dropout=0.1, early_stopping=False).fit(TEXTS, WHICH)
