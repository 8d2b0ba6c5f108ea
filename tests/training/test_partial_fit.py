"""Learning from one chunk after another."""

import numpy as np
import pytest

from sklattn._supervised.linear import Linear
from tests.helpers import TEXTS, WHICH, planted, targets, tiny
from tests.scripted import keras


def test_partial_fit_keeps_the_optimizer_and_learns_new_words(kind):
    model = tiny(kind, batch_size=16).partial_fit(TEXTS, targets(kind))
    model.partial_fit([text.replace("violin", "cello") for text in TEXTS], targets(kind))
    assert int(model.model_.optimizer.iterations.numpy()) == 6
    assert "cello" in model.tokenizer_.vocabulary_
    assert len(model.history_) == 2


@pytest.mark.parametrize("linear", ["auto", False])
def test_partial_fit_learns_a_class_that_comes_late(
    linear,
):
    model = tiny("classifier", linear=linear).partial_fit(TEXTS[::2], WHICH[::2], classes=[0, 1])
    for seed in range(12):
        model.partial_fit(*planted(seed=seed))
    assert model.score(TEXTS, WHICH) > 0.9
    with pytest.raises(ValueError, match="classes="):
        model.partial_fit(TEXTS, WHICH + 1)


def test_other_classes_are_refused():
    model = tiny("classifier").partial_fit(TEXTS, WHICH, classes=[0, 1, 2])
    model.partial_fit(TEXTS, WHICH, classes=[2, 1, 0])
    for classes in ([0, 1], [0, 1, 2, 3]):
        with pytest.raises(ValueError, match="not the same as on the last call"):
            model.partial_fit(TEXTS, WHICH, classes=classes)


def test_callbacks_live_through_the_calls(tmp_path):
    epochs = []
    schedule = keras.callbacks.LearningRateScheduler(lambda epoch: epochs.append(epoch) or 0.01)
    log = keras.callbacks.CSVLogger(str(tmp_path / "log.csv"))
    model = tiny("classifier", callbacks=[schedule, log])
    for _ in range(3):
        model.partial_fit(TEXTS, WHICH)
    assert epochs == [0, 1, 2]
    assert len((tmp_path / "log.csv").read_text().split()) == 4


def test_a_changed_optimizer_or_rate_is_used():
    model = tiny("classifier").partial_fit(TEXTS, WHICH)
    model.set_params(optimizer="sgd").partial_fit(TEXTS, WHICH)
    assert isinstance(model.model_.optimizer, keras.optimizers.SGD)
    model.set_params(learning_rate=0.5).partial_fit(TEXTS, WHICH)
    assert float(model.model_.optimizer.learning_rate.numpy()) == 0.5


@pytest.mark.parametrize("change", [{"vocab_size": 99}, {"embeddings": {"violin": [1, 2]}}])
def test_a_change_that_cannot_be_followed_is_refused(change):
    model = tiny("classifier").partial_fit(TEXTS, WHICH)
    with pytest.raises(ValueError, match=f"another {next(iter(change))}"):
        model.set_params(**change).partial_fit(TEXTS, WHICH)


@pytest.mark.parametrize("first", [[0.0], [4.3, 4.3001]])
@pytest.mark.parametrize("linear", ["auto", False])
def test_a_regressor_learns_after_a_first_chunk_that_hardly_varies(linear, first):
    model = tiny("regressor", dropout=0.1, linear=linear).partial_fit(
        TEXTS, np.resize(first, len(TEXTS))
    )
    for seed in range(25):
        texts, which = planted(seed=seed)
        model.partial_fit(texts, 1 + 4 * which)
    assert model.score(TEXTS, 1 + 4 * WHICH) > 0.7


def test_a_wider_scale_keeps_what_was_learned(monkeypatch):
    monkeypatch.setattr(Linear, "updated", lambda self, *_: self)  # it has no learning rate
    model = tiny("regressor").fit(TEXTS, WHICH)
    before = model.predict(TEXTS)
    model.set_params(learning_rate=1e-12).partial_fit(TEXTS, 1000 * WHICH)
    np.testing.assert_allclose(model.predict(TEXTS), before, atol=1e-3)
