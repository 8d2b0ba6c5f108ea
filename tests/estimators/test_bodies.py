"""The parameters ``body``, ``n_layers``, ``n_heads`` and ``loss``, and ``model_inputs``."""

import json
import pickle
import random

import numpy as np
import onnxruntime
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_val_score

import sklattn
import sklattn.layers
from sklattn._io import folder
from tests.helpers import FILLER, TEXTS, assert_same_output, fit_tiny, planted, targets, tiny

# isort: split
import keras

SHAPES = [
    {"body": "rnn", "n_layers": 2, "n_heads": 3},
    {"body": "cnn", "n_layers": 2},
    {"body": "transformer", "n_layers": 2, "n_heads": 3},  # which does not divide the width
]
LONG = " ".join(FILLER)


@pytest.mark.parametrize("shape", SHAPES, ids=lambda shape: shape["body"])
def test_a_body_answers_alike_in_every_runtime_and_at_any_padding(kind, shape, tmp_path):
    model, X = fit_tiny(kind, **shape), [*TEXTS[:4], LONG, "violin"]
    vectors = model.transform(X)
    assert not np.allclose(vectors, fit_tiny(kind, **shape | {"n_layers": 1}).transform(X))
    np.testing.assert_allclose(model.transform(X * 20)[:6], vectors, atol=1e-5)
    np.testing.assert_allclose(model.model_.vector(model.model_inputs(X)), vectors, atol=1e-4)
    weights = model.explain(X, **{"y": ["on"] * 6} if kind == "generator" else {})
    np.testing.assert_allclose(weights.groupby("row")["weight"].sum(), 1, atol=1e-5)
    sklattn.save(model, tmp_path / "model")
    assert_same_output(model, sklattn.load(tmp_path / "model"), X)
    if kind == "classifier":  # the export compares itself with the model
        sklattn.to_onnx(model, tmp_path / "model.onnx")
        assert onnxruntime.InferenceSession(tmp_path / "model.onnx").get_outputs()


@pytest.mark.parametrize("shape", SHAPES, ids=lambda shape: shape["body"])
@pytest.mark.parametrize(
    "others",
    [{}, {"attention": False, "bidirectional": False}, {"attention_position": "before"}],
    ids=str,
)
def test_a_body_learns_with_any_pooling(shape, others):
    X, y = planted(200)
    model = tiny("classifier", linear=False, epochs=6, dropout=0.1, **shape, **others)
    assert model.fit(X[:150], y[:150]).score(X[150:], y[150:]) > 0.9


def test_the_contributions_of_several_heads_add_up():
    model = fit_tiny("regressor", n_heads=4)
    terms = model.explain(TEXTS[:3], target=0).groupby("row")["contribution"].sum()
    np.testing.assert_allclose(terms + model.intercept_, model.predict(TEXTS[:3]), rtol=1e-5)


def test_the_automatic_batch_shrinks_until_a_transformer_fits(monkeypatch):
    monkeypatch.setattr("sklattn._nn.cost.MAX_VALUES", 1_000_000)
    X, y = [f"{text} {LONG * 10}" for text in TEXTS], targets("classifier")
    model = tiny("classifier", body="transformer", epochs=1, max_length=None)
    with pytest.raises(ValueError, match="Lower batch_size"):
        model.set_params(batch_size=16).fit(X, y)
    assert model.set_params(batch_size="auto").fit(X, y).n_iter_ == 1


def test_further_training_keeps_the_body():
    model = tiny("classifier", warm_start=True).fit(TEXTS, targets("classifier"))
    with pytest.raises(ValueError, match="another n_layers, body"):
        model.set_params(body="cnn", n_layers=2).fit(TEXTS, targets("classifier"))


class Gated(keras.layers.Layer):
    """It has no seed, and Keras does not know it."""

    def __init__(self, units, **kwargs):
        super().__init__(**kwargs)
        self.units, self.dense = units, keras.layers.Dense(2 * units)

    def call(self, steps):
        values, gates = keras.ops.split(self.dense(steps), 2, axis=-1)
        return values * keras.ops.sigmoid(gates)


def test_a_layer_of_her_own_is_copied_and_seeded(kind):
    layer, y = Gated(5), targets(kind)
    model, state = tiny(kind, body=layer, n_layers=2), random.getstate()
    first, second = model.fit(TEXTS, y), clone(model).fit(TEXTS, y)
    assert (layer.built, random.getstate()) == (False, state)
    assert_same_output(first, second, TEXTS)
    assert_same_output(first, pickle.loads(pickle.dumps(first)), TEXTS)


def test_a_layer_of_her_own_runs_in_a_parallel_search():
    X, y = planted(120)
    model = tiny("classifier", body=Gated(5), linear=False, epochs=6)
    assert cross_val_score(model, X, y, cv=2, n_jobs=2).min() > 0.9
    grid = {"body": ["cnn", keras.layers.Conv1D(4, 3, padding="same")]}
    search = GridSearchCV(model, grid, cv=2, error_score="raise").fit(X, y)
    assert search.cv_results_["mean_test_score"].min() > 0.9


def test_only_a_layer_that_keras_loads_safely_is_saved(tmp_path):
    y, body = targets("classifier"), keras.layers.LSTM(4, return_sequences=True, go_backwards=True)
    model = tiny("classifier", body=body).fit(TEXTS, y)
    sklattn.save(model, tmp_path / "safe")
    opened = sklattn.load(tmp_path / "safe")
    assert_same_output(model, opened, TEXTS)
    assert_same_output(model, clone(opened).fit(TEXTS, y), TEXTS)
    with pytest.raises(ValueError, match="Keras layer LSTM"):
        sklattn.to_onnx(model, tmp_path / "model.onnx")
    for layer in (Gated(3), keras.layers.Lambda(lambda steps: 2 * steps)):
        unsafe = tiny("classifier", body=layer).fit(TEXTS, y)
        with pytest.raises(TypeError, match=f"{type(layer).__name__} safely"):
            sklattn.save(unsafe, tmp_path / "unsafe")
    assert not (tmp_path / "unsafe").exists()
    name, state = folder.read(tmp_path / "safe")
    state["_fitted"]["spec"]["layer_config"] = unsafe._model.spec.body.layer_config
    assert json.loads(state["_fitted"]["spec"]["layer_config"])["class_name"] == "Lambda"
    folder.write(tmp_path / "forged", name, state)
    with pytest.raises(TypeError, match="Lambda safely"):
        sklattn.load(tmp_path / "forged")


def test_a_layer_that_drops_steps_is_named():
    with pytest.raises(ValueError, match=r"Conv1D maps .* padding"):
        tiny("classifier", body=keras.layers.Conv1D(4, 3)).fit(TEXTS, targets("classifier"))


def pinball(y_true, y_pred):
    return keras.ops.maximum(0.9 * (y_true - y_pred), 0.1 * (y_pred - y_true))


@pytest.mark.parametrize("unit", [1e-6, 1e3])
def test_a_quantile_loss_gives_that_quantile_of_each_kind_of_row(unit):
    X, which = planted(3000)
    y = unit * (50 + np.random.default_rng(0).normal(size=3000) * (1 + 4 * which))
    model = tiny("regressor", loss=pinball, epochs=5).fit(X[:2000], y[:2000])
    found, is_wide = model.predict(X[2000:]), which[2000:] == 1
    assert np.mean(y[2000:] < found) == pytest.approx(0.9, abs=0.04)
    assert (found[is_wide].mean() - found[~is_wide].mean()) / unit == pytest.approx(5.1, abs=1.5)
    assert model.linear_share_ == 0
    with pytest.raises(ValueError, match="undo this model's loss"):
        model.update(X[:3], y[:3])


@pytest.mark.parametrize(
    "loss",
    [
        "categorical_focal_crossentropy",
        "sparse_categorical_crossentropy",
        keras.losses.CategoricalCrossentropy(from_logits=True),
    ],
    ids=["by name", "sparse", "from logits"],
)
def test_a_classifier_takes_any_form_of_loss(loss, tmp_path):
    X, y = planted(120)
    model = tiny("classifier", loss=loss, epochs=6).fit(X[:90], y[:90])
    assert model.score(X[90:], y[90:]) > 0.9
    sklattn.save(model, tmp_path)
    assert_same_output(model, sklattn.load(tmp_path), X)


class Absolute(keras.Loss):
    def call(self, y_true, y_pred):
        return keras.ops.abs(y_true - y_pred)


def test_a_loss_that_keras_does_not_know_reaches_a_worker():
    X, y = planted(120)
    model = pickle.loads(pickle.dumps(tiny("regressor", loss=Absolute(), epochs=8)))
    assert clone(model).fit(X[:90], y[:90]).score(X[90:], y[90:]) > 0.7


def test_a_loss_that_fears_one_mistake_moves_the_answers():
    def fearful(y_true, y_pred):
        return -keras.ops.sum(y_true * keras.ops.log(y_pred) * [1.0, 9.0], axis=-1)

    X, y = planted(600)[0], np.random.default_rng(0).integers(2, size=600)
    model = tiny("classifier", loss=fearful, epochs=3).fit(X, y)
    assert model.predict_proba(planted(99, 1)[0])[:, 1].mean() == pytest.approx(0.9, abs=0.05)


def test_model_takes_model_inputs():
    model = fit_tiny("classifier", linear=False)
    logits = np.asarray(model.model_(model.model_inputs(TEXTS)))
    assert model.classes_[logits.argmax(axis=1)].tolist() == model.predict(TEXTS).tolist()
    writer = fit_tiny("generator")
    log_p = np.asarray(writer.model_(writer.model_inputs(TEXTS[:1], ["on violin"])))
    assert np.exp(-log_p.mean()) == pytest.approx(writer.perplexity(TEXTS[:1], ["on violin"]), 1e-4)
