"""The user's validation rows, scorer, callbacks and optimizer steer a fit as in Keras."""

import copy
import io
import pickle
import sys
import threading

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.metrics import get_scorer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer

import sklattn
from tests.helpers import TEXTS, WHICH, assert_same_output, planted, run_python, targets, tiny
from tests.scripted import keras

pytestmark = pytest.mark.filterwarnings("ignore:The model is no better than guessing")
VAL, VAL_WHICH = [f"{text} zebra" for text in planted(30, seed=4)[0]], np.arange(30) % 2


def validated(kind, which=VAL_WHICH, **parameters):
    return tiny(kind, **parameters).fit(TEXTS, targets(kind), X_val=VAL, y_val=targets(kind, which))


def test_given_rows_are_never_learned_and_no_others_are_held_out(kind):
    model = validated(kind, early_stopping=False)
    plain = tiny(kind, early_stopping=False).fit(TEXTS, targets(kind))
    np.testing.assert_array_equal(model.transform(VAL), plain.transform(VAL))
    assert "zebra" not in model.tokenizer_.vocabulary_
    np.testing.assert_array_equal(validated(kind).history_["loss"], plain.history_["loss"])
    assert model.history_["val_loss"].notna().all()


@pytest.mark.parametrize("kind", ["classifier", "regressor", "generator"])
def test_given_rows_choose_the_epoch(kind):
    right, wrong = (
        validated(kind, own, epochs=14, patience=3) for own in (VAL_WHICH, 1 - VAL_WHICH)
    )
    assert wrong.n_iter_ < right.n_iter_
    assert wrong.history_["val_loss"].min() > right.history_["val_loss"].min()


def test_given_rows_calibrate():
    noisy = np.where(np.arange(30) < 9, 1 - VAL_WHICH, VAL_WHICH)
    sure = validated("classifier", noisy, epochs=8).predict_proba(VAL).max(axis=1).mean()
    assert sure == pytest.approx(0.7, abs=0.08)


def test_a_pipeline_transforms_given_rows():
    with sklearn.config_context(enable_metadata_routing=True):
        model = tiny("classifier", epochs=8).set_fit_request(X_val=True, y_val=True)
        first = FunctionTransformer(lambda X: [text[::-1] for text in X])
        pipeline = Pipeline([("turn", first), ("model", model)], transform_input=["X_val"])
        pipeline.fit(TEXTS, WHICH, X_val=VAL, y_val=VAL_WHICH)
    assert model.history_["val_accuracy"].max() > 0.9


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"X_val": VAL}, "go together"),
        ({"y_val": VAL_WHICH}, "go together"),
        ({"X_val": VAL, "y_val": VAL_WHICH[:5]}, "for each row of X_val"),
        ({"X_val": VAL, "y_val": VAL_WHICH + 1}, r"lacks its labels \[2\]"),
        ({"X_val": np.ones((30, 3)), "y_val": VAL_WHICH}, "X_val must hold rows like"),
    ],
)
def test_unusable_given_rows_are_named(given, message):
    with pytest.raises(ValueError, match=message):
        tiny("classifier").fit(TEXTS, WHICH, **given)


@pytest.mark.parametrize(("kind", "scoring"), [("classifier", "f1_macro"), ("generator", None)])
def test_the_best_score_is_that_of_the_model(kind, scoring):
    scorer = get_scorer(scoring) or sklattn.metrics.rouge_l_scorer
    model = validated(
        kind, scoring=scoring or scorer, epochs=4, **{"linear": False} if scoring else {}
    )
    assert model.history_["val_score"].max() == scorer(model, VAL, targets(kind, VAL_WHICH))


def test_a_scorer_gets_the_users_own_held_out_rows_and_stops_the_fit(kind, tmp_path):
    X, y, seen = (
        pd.Series(TEXTS, range(100, 148)),
        targets("regressor" if kind == "autoencoder" else kind),
        [],
    )

    def falling(model, X, y):
        seen.append((X, y, model.transform(TEXTS)))
        return -len(seen)

    model = tiny(kind, scoring=falling, epochs=9, patience=2, refit=False).fit(X, y)
    assert model.history_["val_score"].tolist() == [-1, -2, -3]
    assert 0 < len(seen[0][0]) < 10
    np.testing.assert_array_equal(seen[0][1], y[seen[0][0].index - 100])
    np.testing.assert_array_equal(model.transform(TEXTS), seen[0][2])
    sklattn.save(model, tmp_path)
    assert sklattn.load(tmp_path).scoring is pickle.loads(pickle.dumps(model)).scoring is None


def test_early_stopping_on_the_accuracy():
    stopping = keras.callbacks.EarlyStopping("val_accuracy", patience=1, restore_best_weights=True)
    model = validated("classifier", callbacks=[stopping], epochs=30, linear=False)
    (ran,) = model.callbacks_
    assert ran.stopped_epoch + 1 == model.n_iter_ < 30
    assert ran.best == pytest.approx(model.score(VAL, targets("classifier", VAL_WHICH)))
    np.testing.assert_array_equal(model.model_.get_weights()[0], ran.best_weights[0])
    assert stopping.stopped_epoch == 0


def test_a_monitor_that_is_never_logged_is_refused_unless_a_callback_may_log_it():
    stopping = keras.callbacks.EarlyStopping("val_f1", mode="max")
    with pytest.raises(ValueError, match=r"'val_f1'.*'loss', 'accuracy', 'val_loss', 'val_acc"):
        tiny("classifier", callbacks=[stopping]).fit(TEXTS, WHICH)
    adding = keras.callbacks.LambdaCallback(on_epoch_end=lambda _, logs: logs.update(val_f1=0.5))
    assert tiny("classifier", callbacks=[adding, stopping], epochs=9).fit(TEXTS, WHICH).n_iter_ == 2


@pytest.mark.parametrize("refit", ["auto", True])
def test_epochs_count_on_and_callbacks_that_watch_change_nothing(tmp_path, refit):
    callbacks = [
        keras.callbacks.CSVLogger(tmp_path / "log.csv"),
        keras.callbacks.EarlyStopping(patience=9),
        keras.callbacks.ModelCheckpoint(tmp_path / "{epoch}.weights.h5", save_weights_only=True),
    ]
    model = tiny("classifier", callbacks=callbacks, refit=refit).fit(TEXTS, WHICH)
    assert_same_output(model, tiny("classifier", refit=refit).fit(TEXTS, WHICH), TEXTS)
    logged = pd.read_csv(tmp_path / "log.csv")
    assert logged["epoch"].tolist() == list(range(model.n_iter_))
    assert len(list(tmp_path.glob("*.h5"))) == model.n_iter_ == (4 if refit is True else 2)
    np.testing.assert_allclose(logged[["loss", "val_loss"]], model.history_[["loss", "val_loss"]])


def rates_of(*callbacks, **parameters):
    rates = []

    class Note(keras.callbacks.Callback):
        def on_train_batch_end(self, batch, logs=None):
            rates.append(float(self.model.optimizer.learning_rate))

    tiny("classifier", callbacks=[*callbacks, Note()], **{"epochs": 6} | parameters).fit(
        TEXTS, WHICH
    )
    return np.array(rates)


def test_the_rate_never_jumps_back():
    rates = rates_of()
    assert (np.diff(rates[rates.argmax() :]) <= 0).all()
    assert rates[-1] < 0.1 * rates.max()
    unchanged = keras.callbacks.LearningRateScheduler(lambda _, rate: rate)
    np.testing.assert_allclose(rates_of(unchanged), 0.02)
    halving = keras.callbacks.LearningRateScheduler(lambda _, rate: rate / 2)
    assert (np.diff(rates_of(halving)) <= 0).all()
    # A refit starts from the first weights, so it needs the first rates again.
    np.testing.assert_allclose(rates_of(halving, refit=True, epochs=2)[::3], [0.01, 0.005] * 2)


def test_an_optimizer_may_be_a_class_and_a_rate_beside_an_instance_is_used():
    by_class = tiny("classifier", optimizer=keras.optimizers.RMSprop).fit(TEXTS, WHICH)
    assert_same_output(by_class, tiny("classifier", optimizer="rmsprop").fit(TEXTS, WHICH), TEXTS)
    assert_same_output(by_class, pickle.loads(pickle.dumps(by_class)).fit(TEXTS, WHICH), TEXTS)
    instance = keras.optimizers.SGD(0.125)
    assert rates_of(optimizer=instance).max() == pytest.approx(0.02)
    assert set(rates_of(optimizer=instance, learning_rate="auto")) == {0.125}


class Holding(keras.callbacks.Callback):
    def __init__(self, held):
        super().__init__()
        self.held = held

    def on_train_end(self, logs=None):
        print("ended", file=self.held)


def test_a_callback_writes_to_its_own_stream_or_is_refused_by_name(capsys):
    callbacks = [Holding(stream := io.StringIO()), Holding(sys.stdout)]
    model = clone(tiny("classifier", callbacks=callbacks)).fit(TEXTS, WHICH)
    assert stream.getvalue() == capsys.readouterr().out == "ended\n"
    assert_same_output(model, copy.deepcopy(model), TEXTS)
    with pytest.raises(TypeError, match="callback Holding"):
        tiny("classifier", callbacks=[Holding(threading.Lock())]).fit(TEXTS, WHICH)


def test_a_cached_step_keeps_its_callbacks_and_a_server_needs_no_keras_for_them(tmp_path):
    for _ in range(2):
        step = tiny("autoencoder", callbacks=[keras.callbacks.TerminateOnNaN()])
        pipeline = make_pipeline(step, KMeans(2), memory=str(tmp_path)).fit(TEXTS)
        assert isinstance(pipeline[0].callbacks[0], keras.callbacks.TerminateOnNaN)
    (tmp_path / "model").write_bytes(pickle.dumps(pipeline[0]))
    code = "import pickle, sys; model = pickle.load(open('model', 'rb'))\n"
    code += "print(model.callbacks, 'keras' in sys.modules)"
    assert run_python("-c", code, cwd=tmp_path).stdout == "None False\n"
