"""The estimators with an encoder."""

import copy
import pickle
import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

import sklattn
from sklattn._embeddings.encoder import cache
from sklattn._embeddings.encoder.loading import load_encoder
from sklattn._keras import startup
from sklattn._model import runner
from sklattn._text.inputs import read_documents
from tests import encoders
from tests.encoders import encoder, write
from tests.helpers import (
    KINDS,
    TEXTS,
    WHICH,
    assert_same_output,
    fit_tiny,
    run_python,
    targets,
    tiny,
)
from tests.scripted import keras

MINILM = "hf://sentence-transformers/all-MiniLM-L6-v2"
ODD = ["", " \n", "--", "Violin 😀 中文\ud800", "the river " * 40, "\u200b", "x" * 5000]


@pytest.mark.parametrize(
    ("kind", "frozen"),
    [*((kind, True) for kind in KINDS), ("autoencoder", False), ("generator", False)],
)
def test_each_estimator_learns_and_is_saved_whole(kind, frozen, tmp_path):
    source = write(tmp_path / "source", "mpnet")
    model = tiny(kind, encoder=source, freeze_encoder=frozen, epochs=8, early_stopping=False)
    model.fit(TEXTS, targets(kind))
    assert model.history_["loss"].iloc[-1] < 0.9 * model.history_["loss"][0]
    shutil.rmtree(source)
    sklattn.save(model, tmp_path / "saved")
    for loaded in (sklattn.load(tmp_path / "saved"), pickle.loads(pickle.dumps(model))):
        # Encoded in another batch, a frozen state can round to the next float16.
        assert_same_output(model, loaded, TEXTS + ODD, atol=1e-3 if frozen else 1e-4)
    assert np.isfinite(loaded.transform(ODD)).all()
    assert np.isfinite(loaded.score(TEXTS, targets(kind)))
    np.testing.assert_allclose(loaded.transform(TEXTS[:1]), loaded.transform(TEXTS)[:1], atol=1e-3)
    inputs = model._read(TEXTS[:8]).inputs(np.arange(8), 16)
    np.testing.assert_allclose(model.model_.vector(inputs), model.transform(TEXTS[:8]), atol=1e-4)
    loaded.partial_fit(TEXTS, targets(kind))


def test_the_encoder_reads_letter_case():
    texts = [text.replace("harbour", "Violin") for text in TEXTS]
    texts += [text.replace("violin", "Violin") for text in TEXTS[::2]]  # the same, but for case
    labels = ["Violin" in text for text in texts]
    model = tiny("classifier", encoder=encoder(), epochs=30, dropout=0, linear=False)
    assert model.fit(texts, labels).score(texts, labels) > 0.9


def test_a_words_state_is_the_mean_of_its_tokens():
    model = fit_tiny("classifier", encoder=encoder())
    table = pd.DataFrame({"a": ["the violins"], "b": ["river"]})
    text = model._model.read(read_documents(table))
    layers = encoders.expected_states("bert", text.encoder_pass.pieces(0).windows[0])
    tokens = layers[-2:].mean(axis=0)
    expected = [layers[-1].mean(axis=0), tokens[1], tokens[2:4].mean(axis=0), tokens[4]]
    np.testing.assert_allclose(text.states([0])[0], expected, atol=3e-3)


def test_only_max_length_words_are_read():
    model, start = fit_tiny("classifier", encoder=encoder()), "the river " * 8
    assert_same_output(model, model, [start + "violin"], [start + "harbour"], atol=1e-6)


@pytest.mark.parametrize("attention", ["weighted_average", "featurewise"])
def test_contributions_add_up_on_the_users_characters(attention):
    X = pd.DataFrame({"text": TEXTS, "price": np.arange(48.0)})
    model = tiny("regressor", encoder=encoder(), attention=attention, side_columns=["price"])
    model.fit(X, targets("regressor"))
    X = pd.DataFrame({"text": ["  The VIOLINS, don't", "", "ﬁne 中文"], "price": 1.0})
    read = model.explain(X, target=0)
    total = read.groupby("row")["contribution"].sum() + model.intercept_[0]
    np.testing.assert_allclose(total, model.predict(X), atol=1e-3)
    words = read[read["column"] == "text"]
    assert words["token"].tolist() == ["The", "VIOLINS", ",", "don't", "", "ﬁne", "中", "文"]


@pytest.mark.parametrize(
    ("kind", "parameters"),
    [
        ("classifier", {"attention": False, "rnn_type": "gru", "bidirectional": False}),
        ("classifier", {"attention_position": "before", "embeddings": {"violin": [1.0, 0]}}),
        ("autoencoder", {"objective": "bag_of_words"}),
        ("generator", {"attention": False}),
    ],
)
def test_it_combines_with_other_parameters(kind, parameters):
    model = tiny(kind, encoder=encoder(), **parameters).fit(TEXTS, targets(kind))
    vectors = model.transform(["the violin", "the Violin"])
    assert vectors.shape[1] == len(model.get_feature_names_out())
    assert not np.allclose(*vectors)
    assert_same_output(model, pickle.loads(pickle.dumps(model)), TEXTS, atol=1e-4)


def test_long_texts_train_on_stretches_frozen_or_not():
    texts = [f"{text} " * 30 for text in TEXTS[:8]]
    for frozen in (True, False):
        model = tiny("classifier", encoder=encoder(), freeze_encoder=frozen, max_length=400)
        read = model.fit(texts, WHICH[:8]).explain(texts[:1])
        assert len(read) == len(texts[0].split()) > 200


def test_token_ids_are_refused(kind):
    with pytest.raises(ValueError, match="An encoder reads text"):
        tiny(kind, encoder=encoder()).fit(np.arange(96).reshape(48, 2), WHICH)


@pytest.mark.parametrize(
    "change",
    [{"encoder": None}, {"encoder": "other"}, {"encoder_prefix": "a"}, {"freeze_encoder": False}],
)
def test_training_does_not_go_on_with_another_encoder(change):
    model = copy.deepcopy(fit_tiny("classifier", encoder=encoder())).set_params(**change)
    with pytest.raises(ValueError, match=f"another {next(iter(change))}"):
        model.partial_fit(TEXTS, targets("classifier"))
    plain = copy.deepcopy(fit_tiny("classifier")).set_params(encoder=encoder())
    with pytest.raises(ValueError, match="another encoder"):
        plain.partial_fit(TEXTS, targets("classifier"))


def test_a_small_update_teaches_a_new_label():
    model = tiny("classifier", encoder=encoder(), epochs=10).fit(TEXTS, WHICH)
    new = [f"zebra {n}" for n in range(8)]
    assert model.update(new, [2] * 8).history_["phase"].iloc[-1] == "update"
    assert model.predict(new).tolist() == [2] * 8
    assert model.score(TEXTS, WHICH) > 0.9


def moved(model):
    before, after = load_encoder(encoder())[0].weights, model._fitted.runner.weights()
    return max(np.abs(after[f"embedding/encoder/{k}"] - before[k]).max() for k in before)


@pytest.mark.parametrize("optimizer", ["adam", "rmsprop"])
def test_the_encoder_has_a_rate_of_its_own(optimizer):
    options = {"freeze_encoder": False, "optimizer": optimizer, "early_stopping": False}
    model = tiny("classifier", encoder=encoder(), encoder_learning_rate=1e-5, **options)
    assert 1e-6 < moved(model.fit(TEXTS, WHICH)) < 2e-4
    assert np.abs(model._fitted.runner.weights()["head/kernel"]).max() > 0.01


def test_words_get_the_same_states_inside_the_network_as_outside():
    options = {"freeze_encoder": False, "max_length": 60}
    tuned = tiny("classifier", encoder=encoder(), **options).fit(TEXTS, WHICH)
    text = tuned._read(TEXTS[:3] + ODD[:5])
    found = tuned.model_.embedding._run_encoder(text.inputs(np.arange(8), 60), False)
    assert text.encoder_pass.pieces(7).windows.shape[0] > 2
    for row, states in enumerate(text.states(range(8))):
        own = np.vstack([found["sentence_embedding"][row], found["states"][row][: len(states) - 1]])
        np.testing.assert_allclose(own, states, atol=3e-3)


def test_fine_tuning_in_mixed_precision(tmp_path):
    model = tiny("classifier", encoder=encoder(), freeze_encoder=False, mixed_precision=True)
    assert moved(model.fit(TEXTS, WHICH)) > 0
    layers = {layer.name: layer.compute_dtype for layer in model.model_._flatten_layers()}
    assert (layers["expand"], layers["first_norm"]) == ("bfloat16", "float32")
    model.model_.save(tmp_path / "a.keras")
    for a, b in zip(
        keras.saving.load_model(tmp_path / "a.keras").weights, model.model_.weights, strict=True
    ):
        np.testing.assert_array_equal(a, b)


def test_a_gpu_encodes_in_keras(monkeypatch):
    model = fit_tiny("classifier", encoder=encoder())
    expected = model.transform(TEXTS)
    cache._memory.clear()
    monkeypatch.setattr(startup, "has_gpu", lambda: True)
    monkeypatch.setattr(runner, "_GPU_WORDS", 1)
    assert type(model._read(TEXTS)._engine).__name__ == "KerasEngine"
    np.testing.assert_allclose(copy.copy(model).transform(TEXTS), expected, atol=5e-3)
    cache._memory.clear()


UNDER_JAX = """
from tests.helpers import *
from tests.encoders import encoder
from sklattn._nn.transformer import Transformer
shapes, call = set(), Transformer.call
def record(self, inputs, training=False):
    if training:
        shapes.add(tuple(inputs["window_mask"].shape))
    return call(self, inputs, training)
Transformer.call = record
model = tiny("classifier", encoder=encoder("mpnet"), freeze_encoder=False, early_stopping=False)
model.set_params(bidirectional=False, epochs=6).fit(TEXTS[:30], WHICH[:30])
assert model.history_["loss"].iloc[-1] < model.history_["loss"][0]
assert shapes and all(n in (8, 16) for shape in shapes for n in shape), shapes
"""


def test_fine_tuning_under_jax_has_few_shapes():
    run_python("-c", UNDER_JAX, KERAS_BACKEND="jax")


@pytest.fixture(scope="module")
def minilm():
    try:
        load_encoder(MINILM)
    except OSError as error:
        pytest.skip(f"the hub cannot be reached: {error}")
    return MINILM


ANIMALS = "dog cat horse rabbit sheep goat wolf lion tiger monkey zebra elephant".split()
CITIES = "Paris London Madrid Berlin Rome Vienna Lisbon Oslo Dublin Prague Athens Warsaw".split()


def test_minilm_knows_words_that_training_never_met(minilm):
    model = sklattn.AttentionClassifier(encoder=minilm, random_state=0)
    model.fit([f"I saw {word} today" for word in ANIMALS[:8] + CITIES[:8]], [0] * 8 + [1] * 8)
    texts = [f"We talked about {word} later" for word in ANIMALS[8:] + CITIES[8:]]
    assert model.predict(texts).tolist() == [0] * 4 + [1] * 4
    read = model.explain(texts, target="predicted")
    strongest = read.loc[read.groupby("row")["contribution"].idxmax(), "token"]
    assert strongest.isin(ANIMALS + CITIES).mean() > 0.7


def test_minilm_groups_texts_that_share_no_word(minilm):
    model = sklattn.AttentionAutoencoder(encoder=minilm, random_state=0)
    found = KMeans(2, n_init=10, random_state=0).fit_predict(model.fit_transform(ANIMALS + CITIES))
    assert adjusted_rand_score([0] * 12 + [1] * 12, found) == 1


def test_a_regressor_with_minilm_learns_from_unlabelled_texts(minilm):
    starts = ["I saw", "We talked about", "A book on", "They like", "Here is"]
    unlabelled = [f"{start} {word}" for word in ANIMALS + CITIES for start in starts]
    model = sklattn.AttentionRegressor(encoder=minilm, random_state=0)
    X = [f"I saw {word} today" for word in ANIMALS[:6] + CITIES[:6]]
    model.fit(X, [0.0] * 6 + [1.0] * 6, X_unlabeled=unlabelled)
    assert model._fitted.store.n_rows == len(X) + len(unlabelled)
    assert model.score(unlabelled, [0] * 60 + [1] * 60) > 0.6
