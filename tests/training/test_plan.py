"""What a fit does with its held-out rows, and that it says so."""

import re
from dataclasses import replace

import numpy as np
import pytest

import sklattn.layers  # noqa: F401
from sklattn._keras import startup
from sklattn._supervised.labelled import Labelled
from sklattn._supervised.training.plan import make_stacking_plan
from sklattn._supervised.training.splits import Splits
from sklattn._text.corpus import Corpus
from sklattn._training import plan
from sklattn._training.plan import Workload
from sklattn._training.run import TrainingRun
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
    holds = settings.early_stopping and call != "partial_fit"
    splits = Splits.draw(corpus, zeros, settings.validation_fraction * bool(holds), seed=0)
    rows = Labelled(corpus, zeros, zeros + 1.0, zeros, np.arange(n_rows), splits.numbers)
    return make_stacking_plan(settings, work, model, rows, n_rows, splits)


def plan_for(*arguments, **parameters):
    return stacking_plan(*arguments, **parameters).network


@pytest.mark.parametrize("encoder", [None, "any"])
def test_the_quick_parts_get_folds_if_few_rows_are_held_out(encoder):
    cases = [(300, 5), (990, 5), (1000, 5), (990, 400)]
    assert [len(stacking_plan(*own, encoder=encoder).folds) for own in cases] == [3, 3, 0, 0]
    assert not stacking_plan(300, linear=False).folds


AUTOMATIC = {"epochs": "auto", "learning_rate": "auto"}


def test_a_gpu_gets_larger_batches_with_more_epochs_and_a_higher_rate():
    cpu, gpu = (plan_for(10_000, on_gpu=on_gpu, **AUTOMATIC) for on_gpu in (False, True))
    assert gpu.batch_size == 4 * cpu.batch_size > 250
    assert cpu.epochs < gpu.epochs <= 2 * cpu.epochs  # 1.6 times, before rounding
    # Its limit is the highest rate that was tried.
    assert gpu.learning_rate > 1.5 * cpu.learning_rate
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


FEW = {"n_rows": 990}
RESTORING = [keras.callbacks.EarlyStopping(restore_best_weights=True)]


@pytest.mark.parametrize(
    ("case", "patience", "then"),
    [
        ({}, 5, "joins"),
        ({"linear": False}, 5, "joins"),
        (FEW, None, "joins"),
        (FEW | {"patience": 1}, 1, "joins"),
        (FEW | {"scoring": "accuracy"}, 5, "joins"),
        ({"callbacks": RESTORING}, 5, None),
        ({"early_stopping": True}, 5, None),
        ({"early_stopping": True, "refit": np.True_}, 5, "refits"),
        ({"refit": False}, 5, None),
        ({"early_stopping": False, "refit": True}, None, None),
        ({"call": "partial_fit"}, None, None),
    ],
)
def test_the_plan(case, patience, then):
    made = plan_for(**case)
    assert (made.patience, made.joins, made.refits) == (patience, then == "joins", then == "refits")
    rows = np.append(made.training_rows, made.validation_rows)
    assert sorted(rows) == list(range(case.get("n_rows", 1000)))


def test_verbose_prints_the_plan_that_is_followed(capsys):
    model = tiny("classifier", verbose=1).fit(TEXTS, WHICH).partial_fit(TEXTS[:3], WHICH[:3])
    first, second = capsys.readouterr().out.splitlines()
    assert re.fullmatch(
        r"fit: device CPU, rows 4\d, validation rows \d, "
        r"epochs 2, batch size 16, learning rate 0\.02, "
        r"all rows after epoch 1, prior linear share 0\.9, further folds 3",
        first,
    )
    assert second == "update: 3 rows, no epoch"
    assert model.history_["phase"].tolist() == ["train", "train", "update"]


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
    second = {"auto": [], True: ["refit"], False: []}[refit]
    assert watched.history_["phase"].tolist() == ["train", *second]
    assert watched.n_iter_ == 1 + len(second)
    assert [events[0], events[-1]] == ["begin", "end"]
    np.testing.assert_array_equal(events[1:-1], watched.history_[["loss", "val_loss"]])


@pytest.mark.parametrize("name", ["classifier", "autoencoder"])
def test_the_held_out_rows_are_learned_before_the_end(name):
    """Each row has a word of its own, whose pair's embedding moves only if that row trains."""
    X = [f"own{i} {text}" for i, text in enumerate(planted(420)[0])]
    options = {"validation_fraction": 0.3, "epochs": 1, "vocab_size": 512, "dropout": 0}
    options |= {"linear": False} if name == "classifier" else {}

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
    assert n_trained(epochs=1) > 1.15 * n_trained(epochs=1, refit=False)


class Stop(keras.callbacks.Callback):
    def __init__(self, after):
        super().__init__()
        self.left = after

    def on_epoch_end(self, epoch, logs=None):
        self.left -= 1
        self.model.stop_training = self.left == 0


def test_a_callback_that_stops_ends_the_fit():
    def fit(**options):
        return tiny("classifier", epochs=3, patience=3, **options).fit(TEXTS, WHICH)

    assert fit(callbacks=[Stop(2)]).n_iter_ == 2
    assert "refit" in set(fit(callbacks=[Stop(2)], refit=True).history_["phase"])
    stopped = fit(callbacks=[Stop(4)], refit=True)
    assert stopped.history_["phase"].tolist() == ["train"] * 3 + ["refit"]
    np.testing.assert_array_equal(stopped.transform(TEXTS), fit(refit=False).transform(TEXTS))


@pytest.mark.parametrize("name", ["classifier", "regressor"])
def test_calibration_follows_the_weights_that_are_kept(name, monkeypatch):
    def predictions():
        model = tiny(name, epochs=12, linear=False).fit(TEXTS, targets(name))
        return getattr(model, "predict_proba", model.predict)(TEXTS)

    def finish_meeker(self):
        model = finish(self)
        weights = model.runner.weights()
        model.runner.assign(weights | {k: 0.8 * v for k, v in weights.items() if "head/" in k})
        return model

    usual, finish = predictions(), TrainingRun.finish
    monkeypatch.setattr(TrainingRun, "finish", finish_meeker)
    # A line is drawn towards a slope of 1, so five rows undo only half of a change of about 1.1.
    np.testing.assert_allclose(predictions(), usual, atol=0.7 if name == "regressor" else 3e-3)
