"""Each layer against plain NumPy, and one contract for all of them."""

import numpy as np
import pytest
from scipy.special import softmax

from sklattn.layers import FeaturewiseAttention, QueryAttention, WeightedAverageAttention

# isort: split
import keras

from sklattn._keras import startup
from sklattn._keras.optimizer import LazyAdam
from sklattn._keras.rnn import GRU, FusedLSTM

RANDOM = np.random.default_rng(0)
VALUES = RANDOM.normal(size=(3, 5, 4)).astype("float32")
QUERY = RANDOM.normal(size=(3, 2, 6)).astype("float32")
LENGTHS = [5, 3, 1]
MASK = np.arange(5) < np.array(LENGTHS)[:, None]


def run(layer, *inputs, **options):
    layer(*inputs, **options)
    layer.set_weights([RANDOM.normal(size=w.shape) for w in layer.get_weights()])
    return (*map(np.asarray, layer(*inputs, **options)), layer.get_weights())


@pytest.mark.parametrize("sequences", [False, True])
def test_weighted_average(sequences):
    layer = WeightedAverageAttention(return_attention=True, return_sequences=sequences)
    output, weights, (kernel,) = run(layer, VALUES, mask=MASK)
    for row, n in enumerate(LENGTHS):
        expected = softmax(VALUES[row, :n] @ kernel, axis=0)
        np.testing.assert_allclose(weights[row], np.pad(expected[:, 0], (0, 5 - n)), atol=1e-5)
        scaled = expected * VALUES[row, :n]
        got, want = (output[row, :n], scaled) if sequences else (output[row], scaled.sum(0))
        np.testing.assert_allclose(got, want, atol=1e-5)


def featurewise(h, kernel, bias, shared):
    n = len(h)
    weights = softmax(h.T @ kernel[:n, :n] + bias[:n], axis=1).T
    return h * (weights.mean(axis=1, keepdims=True) if shared else weights)


@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize("mode", ["pool", "return_sequences", "causal"])
def test_featurewise(shared, mode):
    options = {} if mode == "pool" else {mode: True}
    layer = FeaturewiseAttention(max_length=7, shared=shared, return_attention=True, **options)
    output, _, (kernel, bias) = run(layer, VALUES, mask=MASK)
    for row, n in enumerate(LENGTHS):
        prefixes = [featurewise(VALUES[row, : t + 1], kernel, bias, shared) for t in range(n)]
        expected = {
            "pool": prefixes[-1].sum(0),
            "return_sequences": prefixes[-1],
            "causal": [prefix.sum(0) for prefix in prefixes],
        }[mode]
        np.testing.assert_allclose(
            output[row] if mode == "pool" else output[row, :n], expected, atol=1e-5
        )


@pytest.mark.parametrize("score", ["additive", "dot"])
def test_query(score):
    bias = RANDOM.normal(size=(3, 2, 5)).astype("float32")
    layer = QueryAttention(score=score, units=3, return_attention=True)
    output, _, kernels = run(layer, QUERY, VALUES, values_mask=MASK, bias=bias)
    for row, n in enumerate(LENGTHS):
        h, q = VALUES[row, :n], QUERY[row] @ kernels[0]
        logits = (
            q @ h.T if score == "dot" else np.tanh(q[:, None] + h @ kernels[1]) @ kernels[2][:, 0]
        )
        np.testing.assert_allclose(
            output[row], softmax(logits + bias[row, :, :n], 1) @ h, atol=1e-4
        )


LAYERS = [WeightedAverageAttention, FeaturewiseAttention, QueryAttention]


@pytest.mark.parametrize("cls", LAYERS)
def test_layer_trains_and_reloads_in_a_model_of_ones_own(cls, tmp_path):
    inputs = keras.Input((5, 4))
    layer = cls(kernel_regularizer="l2", seed=1)
    attended = layer(inputs, inputs) if cls is QueryAttention else layer(inputs)
    model = keras.Model(inputs, keras.layers.Dense(1)(keras.layers.Flatten()(attended)))
    model.compile("adam", "mse")
    before = layer.get_weights()[0]
    model.train_on_batch(VALUES, np.ones(3))
    assert not np.array_equal(before, layer.get_weights()[0])
    model.save(tmp_path / "model.keras")
    np.testing.assert_array_equal(
        keras.saving.load_model(tmp_path / "model.keras")(VALUES), model(VALUES)
    )


@pytest.mark.parametrize("cls", LAYERS)
def test_an_implicit_mask_is_used_and_a_row_of_padding_is_finite(cls):
    mask = MASK & np.array([[True], [True], [False]])
    masked = keras.layers.Masking()(VALUES * mask[..., None])
    layer = cls(return_attention=True)
    output, weights = layer(QUERY, masked) if cls is QueryAttention else layer(masked)
    weights = np.asarray(weights).swapaxes(1, 2) if cls is QueryAttention else np.asarray(weights)
    assert np.isfinite(output).all()
    assert not weights[~mask].any()


@pytest.mark.parametrize("pair", [(FusedLSTM, keras.layers.LSTM), (GRU, keras.layers.GRU)])
def test_a_quick_rnn_equals_the_stock_one_in_values_and_in_gradients(pair):
    results, weights = [], None
    for cls in pair:
        inputs = keras.Input((5, 4))
        steps = keras.layers.Dense(3)(inputs)
        layer = cls(3, return_sequences=True, return_state=True, bias_initializer="random_normal")
        first = [steps[:, 0], steps[:, 1]][: len(layer.state_size)]
        outputs, *states = layer(steps, initial_state=first)
        model = keras.Model(inputs, outputs + states[-1][:, None])
        weights = weights or model.get_weights()
        model.set_weights(weights)
        model.compile(keras.optimizers.SGD(1.0), "mse")
        results.append([model.train_on_batch(VALUES, VALUES[..., :3]), *model.get_weights()])
    for a, b in zip(*results, strict=True):
        np.testing.assert_allclose(a, b, atol=1e-5)


def test_lazy_adam_is_adam_on_the_rows_that_a_batch_uses():
    results, ids = [], np.array([[1, 2, 3]])
    for cls in (LazyAdam, keras.optimizers.Adam):
        model = keras.Sequential(
            [keras.Input((3,), dtype="int32"), keras.layers.Embedding(5, 2), keras.layers.Dense(1)]
        )
        model.set_weights(
            [np.linspace(-1, 1, w.size).reshape(w.shape) for w in model.get_weights()]
        )
        model.compile(cls(0.1), "mse")
        for _ in range(3):
            model.train_on_batch(ids, np.ones((1, 3, 1)))
        results.append(model.get_weights())
    for a, b in zip(*results, strict=True):
        np.testing.assert_allclose(a, b, atol=1e-4)


@pytest.mark.skipif(not startup.IS_TENSORFLOW, reason="JAX has no sparse gradients")
def test_lazy_adam_leaves_the_rows_that_a_batch_does_not_use():
    moved = {}
    for cls in (LazyAdam, keras.optimizers.Adam):
        table = keras.layers.Embedding(5, 2)
        model = keras.Sequential([keras.Input((2,), dtype="int32"), table, keras.layers.Dense(1)])
        model.compile(cls(0.1), "mse")
        model.train_on_batch(np.array([[1, 2]]), np.ones((1, 2, 1)))
        before = table.get_weights()[0]
        model.train_on_batch(np.array([[2, 3]]), np.ones((1, 2, 1)))
        moved[cls] = np.flatnonzero((table.get_weights()[0] != before).any(axis=1)).tolist()
    assert moved == {LazyAdam: [2, 3], keras.optimizers.Adam: [1, 2, 3]}
