"""A fit that was cut off resumes."""

import signal

import pytest

from tests.helpers import TEXTS, WHICH, assert_same_output, run_python, targets, tiny
from tests.scripted import interrupt, keras, script

KILLED = """
import os, signal, sys
from tests.helpers import *
import sklattn.layers, keras
if keras.backend.backend() == "tensorflow":  # as in conftest.py, or the two round differently
    import tensorflow
    tensorflow.config.optimizer.set_experimental_options({"disable_meta_optimizer": True})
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


@pytest.mark.parametrize("kind", ["classifier", "generator"])
def test_checkpoints_of_other_fits_are_not_picked_up(kind, fitted, tmp_path):
    y = targets(kind)
    tiny(kind, checkpoint_dir=tmp_path, learning_rate=0.01).fit(TEXTS, y)
    tiny(kind, checkpoint_dir=tmp_path).fit(["a " + TEXTS[0], *TEXTS[1:]], y)
    for _ in range(2):
        assert_same_output(fitted, tiny(kind, checkpoint_dir=tmp_path).fit(TEXTS, y), TEXTS)
    assert len(list(tmp_path.iterdir())) == 3


def test_a_checkpoint_folder_under_the_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    tiny("classifier", checkpoint_dir="~/ck").fit(TEXTS, WHICH)
    assert [path.name for path in tmp_path.iterdir()] == ["ck"]


def test_a_damaged_checkpoint_is_named(tmp_path):
    model = tiny("classifier", checkpoint_dir=tmp_path).fit(TEXTS, WHICH)
    (path,) = tmp_path.iterdir()
    whole = path.read_bytes()
    for content in (b"", b"text", whole[:-40], whole[:300] + bytes(200) + whole[500:]):
        path.write_bytes(content)
        with pytest.raises(ValueError, match=f"{path.name} is damaged"):
            model.fit(TEXTS, WHICH)


def test_keras_backup_resumes_at_its_epoch(tmp_path):
    def model(*callbacks):
        backup = keras.callbacks.BackupAndRestore(str(tmp_path / "backup"))
        options = {"epochs": 4, "early_stopping": False, "batch_size": 8}
        return tiny("classifier", callbacks=[backup, *callbacks], **options)

    with pytest.raises(KeyboardInterrupt):
        model(*script(fault=interrupt, at=2)[0]).fit(TEXTS, WHICH)
    epochs = []
    watch = keras.callbacks.LambdaCallback(on_epoch_begin=lambda epoch, logs: epochs.append(epoch))
    model(watch).fit(TEXTS, WHICH)
    assert epochs == [2, 3]
