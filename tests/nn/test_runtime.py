"""NumPy computes what Keras does, and is safe in servers."""

import copy
import pickle
from dataclasses import replace

import joblib
import numpy as np
import pytest

from sklattn._embeddings.table import WordEmbedding
from sklattn._generation.generator import pair_up
from sklattn._keras import startup
from sklattn._keras.engine import KerasEngine
from sklattn._keras.models import build_network
from sklattn._model import runner
from sklattn._nn.numpy import ops, rowwise
from sklattn._nn.numpy.builder import NumpyBuilder
from sklattn._text.inputs import read_documents
from tests.helpers import (
    FILLER,
    KINDS,
    TEXTS,
    assert_same_output,
    fit_tiny,
    run_python,
    targets,
    tiny,
)

POOLINGS = [{"attention": None}] + [
    {"attention": attention, "attention_position": position}
    for attention in ("weighted_average", "featurewise", "featurewise_shared")
    for position in ("after", "before")
]
SHAPES = [("classifier", pooling) for pooling in POOLINGS]
SHAPES += [("autoencoder", {"task": t} | p) for t in ("topics", "bag_of_words") for p in POOLINGS]
SHAPES += [
    ("generator", {"attention": attention, "controlled": False})
    for attention in (None, "featurewise", "additive", "pointer")
]
SHAPES += [
    ("generator", {"controlled": True}),
    ("generator", {"controlled": False, "monotonic": True, "feed_forward": True}),
]
X = ["", "violin", "the unheard violin under a green window", "slow river harbour"]


def assert_close(ours, theirs):
    if isinstance(ours, dict):
        assert ours.keys() == theirs.keys()
        if "mask" in ours:  # what stands at a padded step is never read
            mask = ours["mask"][..., None]
            ours, theirs = (
                side | {"outputs": side["outputs"] * mask.astype("f")} for side in (ours, theirs)
            )
        ours, theirs = [ours[key] for key in ours], [theirs[key] for key in ours]
    if isinstance(ours, list | tuple):
        for pair in zip(ours, theirs, strict=True):
            assert_close(*pair)
    else:
        assert ours.dtype == np.asarray(theirs).dtype
        np.testing.assert_allclose(ours, theirs, atol=1e-4)


@pytest.mark.parametrize(("name", "shape"), SHAPES, ids=str)
def test_both_runtimes_agree_over_the_whole_grid(name, shape):
    """The weights are random and large, so that no term is too small to be missed."""
    random = np.random.default_rng(0)
    base = fit_tiny(name)._fitted
    vectors = {"vectors_shape": (9, 3), "vectors_scale": 0.7}
    for rnn_type, both_ways, more in [
        ("lstm", True, {}),
        ("lstm", False, vectors),
        ("gru", True, vectors),
        ("gru", False, {}),
    ]:
        spec = base.spec.updated(shape | more | {"rnn_type": rnn_type, "bidirectional": both_ways})
        keras_network = build_network(spec)
        weights = keras_network.named_weights()
        weights = {key: random.normal(0, 0.4, w.shape).astype("f") for key, w in weights.items()}
        keras_network.assign(weights)
        model = type(base)(base.tokenizer, base.embedder, runner.Runner(spec, weights), base.task)
        text, methods = model.read(read_documents(X)), ["call", "vector"]
        if name == "generator":
            text = pair_up(model, text.corpus, read_documents(X[::-1]).words())
            asked = replace(text.controls, specificity=np.arange(4.0), phrases=[[(2, 3)]] * 4)
            text.controls = asked if spec.head.controlled else None
            methods = ["score_titles", "begin"]
        elif spec.body.attention:
            methods.append("attend")
        inputs = text.inputs(np.arange(len(X)), 8)
        for key in [key for key in inputs if key.endswith("words") and more]:
            inputs[key.replace("words", "vectors")] = inputs[key][..., :2] % 9
        for method in methods:
            expected = getattr(keras_network, method)(inputs)
            for operations in (ops, rowwise):
                network = NumpyBuilder(spec, weights, operations).network(WordEmbedding)
                assert_close(getattr(network, method)(inputs), expected)


@pytest.mark.parametrize(
    ("name", "options"),
    [(name, {}) for name in KINDS]
    + [("generator", {"attention": "featurewise"}), ("classifier", {"mixed_precision": True})],
    ids=str,
)
def test_a_gpu_takes_large_calls_and_gives_the_same(name, options, monkeypatch):
    on_cpu, many = fit_tiny(name, **options), TEXTS * 2
    expected, explained = on_cpu.transform(many), on_cpu.explain(many)
    predicted = on_cpu.predict(many)
    monkeypatch.setattr(startup, "has_gpu", lambda: True)
    monkeypatch.setattr(runner, "_GPU_WORDS", 100)
    model = copy.deepcopy(on_cpu)
    assert not isinstance(model._fitted.engine(model._read(TEXTS[:2])), KerasEngine)
    assert isinstance(model._fitted.engine(model._read(many)), KerasEngine)
    np.testing.assert_allclose(model.transform(many), expected, atol=1e-4)
    np.testing.assert_allclose(model.explain(many)["weight"], explained["weight"], atol=1e-4)
    assert model.predict(many) == pytest.approx(predicted, abs=1e-3)
    model.model_.set_weights([0.5 * weight for weight in model.model_.get_weights()])
    np.testing.assert_allclose(model.transform(many)[:2], model.transform(many[:2]), atol=1e-4)


@pytest.mark.parametrize("kind", ["regressor", "generator"])
def test_weights_set_through_the_keras_model_reach_predict(kind, fitted):
    model, other = copy.deepcopy(fitted), tiny(kind, random_state=1).fit(TEXTS, targets(kind))
    network, before = model.model_, model.transform(TEXTS)
    network.set_weights(other.model_.get_weights())
    np.testing.assert_array_equal(model.transform(TEXTS), other.transform(TEXTS))
    assert_same_output(model, pickle.loads(pickle.dumps(model)), TEXTS)
    model.partial_fit(TEXTS, targets(kind))
    assert model.model_ is network
    network.set_weights(fitted.model_.get_weights())
    np.testing.assert_array_equal(model.transform(TEXTS), before)


@pytest.mark.parametrize("kind", ["classifier"])
def test_weights_may_be_memory_mapped_and_read_only(kind, tmp_path):
    vectors = dict(zip(FILLER, np.eye(len(FILLER)), strict=True))
    fitted = tiny(kind, embeddings=vectors).fit(TEXTS, targets(kind))
    joblib.dump(fitted, tmp_path / "model")
    mapped = joblib.load(tmp_path / "model", mmap_mode="r")
    assert_same_output(mapped, fitted, TEXTS)
    assert_same_output(mapped, fitted, TEXTS * 2)
    assert not any(w.flags.writeable for w in mapped._fitted.runner.weights().values())
    mapped.partial_fit(TEXTS, targets(kind))
    assert_same_output(joblib.load(tmp_path / "model"), fitted, TEXTS)


FORKED = """
import multiprocessing, pytest
from tests.helpers import *
import sklattn.layers

def in_a_child(work):
    process = multiprocessing.get_context("fork").Process(target=work, daemon=True)
    process.start()
    process.join(120)
    assert process.exitcode == 0

in_a_child(lambda: fit_tiny("classifier", early_stopping=False))  # imported is not yet started
models = [fit_tiny(kind) for kind in ("classifier", "generator")]
models[0].model_.head.bias.assign([0, 99])

def child():
    assert set(models[0].predict(TEXTS)) == {"sea"}
    for model in models:
        assert len(model.predict(TEXTS * 2)) == 96 and len(model.explain(TEXTS))
    y = targets("classifier")
    for use in (lambda m: m.fit(TEXTS, y), lambda m: m.partial_fit(TEXTS, y), lambda m: m.model_):
        with pytest.raises(RuntimeError, match="forked.*'spawn'"):
            use(models[0])

in_a_child(child)
models[0].fit(TEXTS, WHICH)
"""


def test_a_forked_child_predicts_and_refuses_to_train():
    run_python("-c", FORKED, OMP_NUM_THREADS="2")


def test_a_keras_model_that_is_only_held_rebuilds_nothing():
    model = copy.deepcopy(fit_tiny("classifier"))
    assert hasattr(model, "model_")
    runner, before = model._fitted.runner, model.predict_proba(TEXTS)
    assert runner.engine(np.ones(1)) is runner.engine(np.ones(1))
    for step in (1, 2):
        model.model_.rnn.rnns[0].cell.bias.assign_add(np.full(32, step, "float32"))
        after = model.predict_proba(TEXTS)
        assert not np.allclose(after, before)
        before = after
