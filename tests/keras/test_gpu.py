"""What a GPU needs, checked on a CPU that reports one."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest

from sklattn._data.batches import batch_width
from sklattn._keras import startup, tracing
from sklattn._keras.bags import with_bags
from sklattn._keras.engine import KerasEngine
from sklattn._keras.models import build_network
from tests.helpers import TEXTS, WHICH, fit_tiny, run_python, targets, tiny
from tests.scripted import keras


@pytest.mark.parametrize("rnn_type", ["lstm", "gru"])
def test_networks_meet_the_conditions_of_cudnn(fitted, rnn_type, monkeypatch):
    network = build_network(fitted._fitted.spec.updated({"rnn_type": rnn_type}))
    rnns = [layer for layer in network._flatten_layers() if isinstance(layer, keras.layers.RNN)]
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
    backend = keras.src.backend
    monkeypatch.setattr(backend if callable(backend.rnn) else backend.rnn, rnn_type, cudnn)
    network.vector(fitted._read(TEXTS).inputs(np.arange(2), 12))
    assert asked == [None, None]


def test_recurrent_dropout_warns_on_a_gpu(monkeypatch):
    monkeypatch.setattr(startup, "has_gpu", lambda: True)
    with pytest.warns(UserWarning, match="recurrent_dropout.*cuDNN"):
        tiny("classifier", recurrent_dropout=0.1, early_stopping=False).fit(TEXTS, WHICH)


@pytest.mark.skipif(not startup.IS_TENSORFLOW, reason="JAX has one form for all devices")
@pytest.mark.parametrize("on_gpu", [False, True])
def test_a_step_searches_nothing_and_its_sparse_sums_are_the_dense_ones(kind, on_gpu, monkeypatch):
    import tensorflow as tf

    graphs, trace = [], tf.function

    def noting(*arguments, **options):
        graphs.append(trace(*arguments, **options))
        return graphs[-1]

    monkeypatch.setattr(startup, "has_gpu", lambda: on_gpu)
    monkeypatch.setattr(tf, "function", noting)
    vectors = {"embeddings": {"violin": [1, 2], "a": [2, 0]}, "freeze_embeddings": False}
    model = tiny(kind, epochs=1, callbacks=[keras.callbacks.Callback()], **vectors).fit(
        TEXTS, targets(kind)
    )
    found = {op.type for own in graphs for op in own.get_concrete_function().graph.get_operations()}
    assert not found & {"Where", "Unique", "UniqueV2"}
    assert ("SparseTensorDenseMatMul" in found) != on_gpu
    inputs, embedding = model._read(TEXTS).inputs(np.arange(9), 12), model.model_.embedding
    sparse = embedding.call(tracing.as_tensors(with_bags(inputs, model.model_.spec, None)))
    np.testing.assert_allclose(sparse, embedding.call(tracing.as_tensors(inputs)), atol=1e-5)


def test_mixed_precision_leaves_the_rnns_in_float32_and_says_so(monkeypatch):
    monkeypatch.setattr(startup, "has_gpu", lambda: True)
    with pytest.warns(UserWarning, match="RNNs stay in float32"):
        model = tiny("classifier", mixed_precision=True, epochs=1).fit(TEXTS, WHICH).model_
    assert {layer.compute_dtype for layer in model._flatten_layers()} == {"float32"}


@pytest.mark.parametrize("hidden", [False, True])
def test_a_card_that_keras_cannot_use_is_named_once(monkeypatch, capsys, recwarn, hidden):
    monkeypatch.setattr("shutil.which", lambda name: name)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "-1" if hidden else "0")
    monkeypatch.delenv("JAX_PLATFORMS", raising=False)
    startup._warn_of_an_unusable_gpu.cache_clear()
    for _ in range(2):
        tiny("classifier", verbose=1).fit(TEXTS, WHICH)
    assert sum("finds no GPU" in str(own.message) for own in recwarn) == (not hidden)
    assert "device CPU" in capsys.readouterr().out


def test_no_row_reaches_cudnn_with_more_steps_than_it_takes(monkeypatch):
    model = fit_tiny("classifier", max_length=None)._fitted
    monkeypatch.setattr(startup, "has_gpu", lambda: True)
    engine = model.runner.engine(np.array([60_000]))
    assert isinstance(engine, KerasEngine)
    assert [width for _, width in engine.batches(np.array([60_000]), 9, int)] == [65_535]
    assert batch_width(np.array([60_000]), 100_000, few_shapes=True) == 65_535
    assert not isinstance(model.runner.engine(np.array([70_000])), KerasEngine)
    with pytest.raises(ValueError, match="at most 65,535 words"):
        options = {"max_length": None, "attention_position": "before"}
        tiny("classifier", **options).fit(["a " * 70_000, "b"], [0, 1])


def test_a_gpu_predicts_many_long_rows_at_once():
    engine = KerasEngine(SimpleNamespace(spec=fit_tiny("classifier", max_length=None)._fitted.spec))
    assert len(next(engine.batches(np.full(999, 1000), engine.max_rows, int))[0]) == 128


def test_under_another_back_end_it_predicts_in_numpy_and_refuses_to_train(monkeypatch):
    model = fit_tiny("classifier")
    for name in ("IS_TENSORFLOW", "FEW_SHAPES"):
        monkeypatch.setattr(startup, name, False)
    monkeypatch.setitem(sys.modules, "jax", None)
    assert model.predict(TEXTS * 100).tolist() == model.predict(TEXTS).tolist() * 100
    with pytest.raises(RuntimeError, match="KERAS_BACKEND=tensorflow"):
        tiny("classifier").fit(TEXTS, WHICH)


@pytest.mark.parametrize("verbose", [0, 1])
def test_losses_reach_the_host_once_an_epoch(verbose, monkeypatch):
    transfers, to_host = [], tracing.to_host
    monkeypatch.setattr(tracing, "to_host", lambda logs: transfers.append(1) or to_host(logs))
    options = {"epochs": 3, "batch_size": 4, "refit": False, "verbose": verbose}
    tiny("classifier", **options).fit(TEXTS, WHICH)
    assert len(transfers) == 3 * 2  # training and validation
    losses = []
    reader = keras.callbacks.LambdaCallback(
        on_train_batch_end=lambda _, logs: losses.append(logs["loss"])
    )
    model = tiny("classifier", callbacks=[reader], **options).fit(TEXTS, WHICH)
    assert len(losses) > 30
    assert losses[-1] == model.history_["loss"].iloc[-1]


JAX_ON_DEMAND = """
import os, jax
seen, devices = [], jax.devices
jax.devices = lambda *a: seen.append(os.getenv("XLA_PYTHON_CLIENT_PREALLOCATE")) or devices(*a)
from tests.helpers import *
options = {"epochs": 1, "learning_rate": 1e-9, "refit": False, "validation_fraction": 0.5}
for size in (4, 12):
    model = tiny("regressor", batch_size=size, linear=False, **options).fit(TEXTS, WHICH)
    print(model.history_["val_loss"][0])
assert seen[0] == "false" and "XLA_PYTHON_CLIENT_PREALLOCATE" not in os.environ
"""


def test_jax_takes_memory_on_demand_and_reports_the_whole_epochs_loss(monkeypatch):
    monkeypatch.delenv("XLA_PYTHON_CLIENT_PREALLOCATE", raising=False)
    small, large = map(float, run_python("-c", JAX_ON_DEMAND, KERAS_BACKEND="jax").stdout.split())
    assert small == pytest.approx(large, rel=0.02)
