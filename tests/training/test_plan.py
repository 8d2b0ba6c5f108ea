"""What a fit does with its held-out rows, and that it says so."""

import re
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import special

import sklattn.layers  # noqa: F401
from sklattn._keras import startup, trainer
from sklattn._supervised.labelled import Labelled
from sklattn._supervised.tasks.classification import Classification
from sklattn._supervised.tasks.regression import Regression
from sklattn._supervised.training.plan import make_splits, make_stacking_plan
from sklattn._text.corpus import Corpus
from sklattn._training import plan
from sklattn._training.plan import Workload
from tests.helpers import TEXTS, WHICH, assert_same_output, fit_tiny, planted, targets, tiny

# isort: split
import keras


def stacking_plan(n_rows=1000, n_words=10, call="fit", on_gpu=False, **parameters):
    """Return the plan of a new classifier for distinct rows of that many words each."""
    settings = tiny("classifier", **{"epochs": 10} | parameters)._settings()
    model = replace(fit_tiny("classifier")._fitted, linear=None, store=None)
    corpus, zeros = (
        Corpus.build([str(row)] * n_words for row in range(n_rows)),
        np.zeros(n_rows, int),
    )
    work = Workload(call, model.spec, n_rows, (n_words, 0), on_gpu=on_gpu)
    splits = make_splits(settings, call, corpus, zeros, seed=0)
    rows = Labelled(corpus, zeros, zeros + 1.0, zeros, np.arange(n_rows), splits.numbers)
    return make_stacking_plan(settings, work, model, rows, n_rows, splits)


def plan_for(*arguments, **parameters):
    return stacking_plan(*arguments, **parameters).network


@pytest.mark.parametrize(
    ("encoder", "expected"),
    [
        (None, {(0, "top-up", ()), (3, "top-up", ("linear",))}),
        ("any", {(0, "top-up", ()), (2, "refit", ("network", "probe", "linear"))}),
    ],
)
def test_a_default_fit_has_one_of_two_shapes(encoder, expected):
    shapes = set()
    for n_rows, n_words in product([30, 300, 990, 1000, 5000], [5, 400]):
        made = stacking_plan(n_rows, n_words, encoder=encoder)
        in_folds = [name for name, part in made.parts.items() if part.in_every_fold and made.folds]
        shapes.add((len(made.folds), made.network.second_phase, tuple(in_folds)))
    assert shapes == expected


AUTOMATIC = {"epochs": "auto", "learning_rate": "auto"}


def test_a_gpu_gets_larger_batches_with_more_epochs_and_a_higher_rate():
    cpu, gpu = (plan_for(10_000, on_gpu=on_gpu, **AUTOMATIC) for on_gpu in (False, True))
    assert gpu.batch_size == 4 * cpu.batch_size > 250
    assert cpu.epochs < gpu.epochs < 2 * cpu.epochs
    assert gpu.learning_rate > 2 * cpu.learning_rate
    for case in [{"n_rows": 300}, {"n_rows": 10_000, "batch_size": 32}]:
        assert str(plan_for(on_gpu=True, **case | AUTOMATIC)).replace("GPU", "CPU") == str(
            plan_for(**case | AUTOMATIC)
        )


def test_a_fit_plans_for_the_device_that_it_finds(monkeypatch, capsys):
    monkeypatch.setattr(startup, "has_gpu", lambda: True)
    monkeypatch.setattr(plan, "_GPU_BATCH_FACTOR", {1: 2})
    tiny("classifier", verbose=1, callbacks=[keras.callbacks.Callback()]).fit(TEXTS, WHICH)
    assert "batch size 32" in capsys.readouterr().out


def test_fewer_epochs_and_a_higher_rate_are_only_chosen_together():
    both = plan_for(10_000, **AUTOMATIC)
    own_rate = plan_for(10_000, **AUTOMATIC | {"learning_rate": 0.001})
    own_epochs = plan_for(10_000, **AUTOMATIC | {"epochs": 30})
    assert (own_rate.learning_rate, own_epochs.epochs) == (0.001, 30)
    assert both.epochs < own_rate.epochs
    assert both.learning_rate > own_epochs.learning_rate == 0.002


ALONE, FEW, LONG = {"linear": False}, {"n_rows": 990}, {"n_words": 400}


@pytest.mark.parametrize(
    ("case", "patience", "second_phase"),
    [
        ({}, 5, "top-up"),
        (FEW, None, "top-up"),
        (FEW | {"encoder": "any"}, None, "refit"),
        (ALONE, 5, "refit"),
        (ALONE | FEW, None, "refit"),
        (ALONE | FEW | {"patience": 1}, 1, "refit"),
        (ALONE | LONG, 5, "top-up"),
        (ALONE | LONG | FEW, None, "top-up"),
        (ALONE | LONG | {"refit": True}, 5, "refit"),
        ({"early_stopping": True}, 5, None),
        ({"early_stopping": True, "refit": np.True_}, 5, "refit"),
        ({"refit": False}, 5, None),
        ({"early_stopping": False, "refit": True}, None, None),
        ({"call": "partial_fit"}, None, None),
    ],
    ids=str,
)
def test_the_plan(case, patience, second_phase):
    made = plan_for(**case)
    assert (made.patience, made.second_phase) == (patience, second_phase)
    assert made.insists == bool(
        case.get("refit") or case.get("encoder")
    )  # which has seen 2 in 3 rows
    rows = np.append(made.training_rows, made.validation_rows)
    assert sorted(rows) == list(range(case.get("n_rows", 1000)))


def test_verbose_prints_the_plan_that_is_followed(capsys):
    model = tiny("classifier", verbose=1).fit(TEXTS, WHICH).partial_fit(TEXTS[:3], WHICH[:3])
    first, second = capsys.readouterr().out.splitlines()
    assert re.fullmatch(
        r"fit: device CPU, rows 4\d, validation rows \d, "
        r"epochs 2, batch size 16, learning rate 0\.02, "
        r"second phase top-up, prior linear share 0\.9, further folds 3",
        first,
    )
    assert second == "update: 3 rows, no epoch"
    assert model.history_["phase"].tolist() == ["train"] * 2 + ["top-up"] * 2 + ["update"]


@pytest.mark.parametrize(
    ("kind", "refit"), [("classifier", "auto"), ("regressor", True), ("autoencoder", False)]
)
def test_history_has_every_epoch_and_a_watcher_changes_nothing(kind, refit):
    X, which = planted(600)
    options = {"refit": refit, "validation_fraction": 0.25, "epochs": 1, "batch_size": 128}
    events = []
    watcher = keras.callbacks.LambdaCallback(
        on_train_begin=lambda logs: events.append("begin"),
        on_epoch_end=lambda epoch, logs: events.append([logs["loss"], logs["val_loss"]]),
        on_train_end=lambda logs: events.append("end"),
    )
    watched = tiny(kind, callbacks=[watcher], **options).fit(X, targets(kind, which))
    assert_same_output(watched, tiny(kind, **options).fit(X, targets(kind, which)), TEXTS)
    second = {"auto": ["top-up"] * 2, True: ["refit"], False: []}[refit]
    assert watched.history_["phase"].tolist() == ["train", *second]
    assert watched.n_iter_ == 1 + len(second)
    assert [events[0], events[-1]] == ["begin", "end"]
    np.testing.assert_array_equal(events[1:-1], watched.history_[["loss", "val_loss"]])


@pytest.mark.parametrize("name", ["classifier", "autoencoder"])
def test_the_second_phase_learns_the_held_out_rows(name):
    """Each row has a word of its own, whose pair's embedding moves only if that row trains."""
    X = [f"own{i} {text}" for i, text in enumerate(planted(420)[0])]
    options = {"validation_fraction": 0.3, "epochs": 1, "vocab_size": 512, "dropout": 0}
    options |= {"linear": False} if name == "classifier" else {}  # and so a refit

    def n_trained(**more):
        first = []
        note = keras.callbacks.LambdaCallback(
            on_train_begin=lambda logs: first.append(note.model.embedding.table.numpy())
        )
        note.__deepcopy__ = lambda memo: note
        model = tiny(name, callbacks=[note], **options | more).fit(X, np.arange(420) % 2)
        moved = (model.model_.embedding.table.numpy() != first[0]).any(axis=1)
        return moved[model._read(X).inputs(np.arange(420), 1)["words"][:, 0, 1]].sum()

    assert n_trained(epochs=12, patience=12, refit=False) < 0.85 * 420  # 70%, and shared buckets
    assert n_trained(epochs=12, patience=12) > 0.95 * 420


def test_keras_callbacks_see_both_phases_as_one_training(tmp_path, recwarn):
    callbacks = [
        keras.callbacks.CSVLogger(tmp_path / "log.csv"),
        keras.callbacks.EarlyStopping(patience=9, restore_best_weights=True),
        keras.callbacks.ModelCheckpoint(tmp_path / "best.keras", save_best_only=True),
    ]
    model = tiny("classifier", callbacks=callbacks).fit(TEXTS, WHICH)
    assert_same_output(model, tiny("classifier").fit(TEXTS, WHICH), TEXTS)
    logged = pd.read_csv(tmp_path / "log.csv")
    assert logged["epoch"].tolist() == [0, 1, 0, 1]
    np.testing.assert_allclose(logged[["loss", "val_loss"]], model.history_[["loss", "val_loss"]])
    assert not [w for w in recwarn if w.category is UserWarning]


class Stop(keras.callbacks.Callback):
    def __init__(self, after):
        super().__init__()
        self.left = after

    def on_epoch_end(self, epoch, logs=None):
        self.left -= 1
        self.model.stop_training = self.left == 0


def test_a_callback_that_stops_ends_the_fit_with_the_first_weights():
    def fit(**options):
        return tiny("classifier", epochs=3, patience=3, **options).fit(TEXTS, WHICH)

    assert fit(callbacks=[Stop(2)]).n_iter_ == 2
    assert "refit" in set(fit(callbacks=[Stop(2)], refit=True).history_["phase"])
    stopped = fit(callbacks=[Stop(4)])
    assert stopped.history_["phase"].tolist() == ["train"] * 3 + ["top-up"]
    assert_same_output(stopped, fit(refit=False), TEXTS)


def test_recalibration_undoes_a_change_of_scale():
    outputs = np.random.default_rng(0).normal(size=(50, 3))
    task = Classification(np.arange(3), temperature=0.8)
    after = 1.5 * outputs + 4
    np.testing.assert_allclose(
        task.recalibrated(outputs, after).probabilities(after), special.softmax(outputs / 0.8, 1)
    )
    line = Regression(False, np.zeros(3), np.ones(3), np.full(3, 0.7), np.full(3, 0.1))
    np.testing.assert_allclose(
        line.recalibrated(outputs, after).numbers(after), 0.7 * outputs + 0.1
    )


@pytest.mark.parametrize("name", ["classifier", "regressor"])
def test_calibration_follows_the_weights_that_are_kept(name, monkeypatch):
    def predictions():
        model = tiny(name, epochs=12, linear=False).fit(TEXTS, targets(name))
        assert model.history_["phase"].iloc[-1] == "refit"
        return getattr(model, "predict_proba", model.predict)(TEXTS)

    def train_meeker(self, phase):
        result = train(self, phase)
        if phase.name == "refit":
            for weight in self.model.head.weights:
                weight.assign(0.8 * weight)
        return result

    usual, train = predictions(), trainer.Trainer.train
    monkeypatch.setattr(trainer.Trainer, "train", train_meeker)
    np.testing.assert_allclose(predictions(), usual, atol=1e-4)
