"""Every file that the package writes is whole, old or new, whatever happens."""

import errno
import itertools
import os
import pickle
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from sklearn import config_context
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.pipeline import make_pipeline

import sklattn
from sklattn import _files, cluster, plot
from sklattn._io import folder
from sklattn.baselines import lsa
from tests.helpers import ROOT, TEXTS, WHICH, assert_same_output, fit_tiny, tiny

SAVED = ROOT / "tests" / "saved" / "format2"
NAMES = {"AttentionClassifier", "AttentionRegressor"}


@pytest.fixture
def models():
    return sklattn.load(SAVED / "classifier"), sklattn.load(SAVED / "regressor")


def interrupted_at(line, function, *arguments):
    """Call `function`, with Ctrl-C at that line of the code that writes. Say if it came."""
    lines = itertools.count()

    def trace(frame, event, _):
        if frame.f_code.co_filename not in (_files.__file__, folder.__file__):
            return None
        if event == "line" and next(lines) == line:
            raise KeyboardInterrupt
        return trace

    sys.settrace(trace)
    try:
        function(*arguments)
    except KeyboardInterrupt:
        return True
    finally:
        sys.settrace(None)
    return False


def test_ctrl_c_at_any_line_leaves_the_old_or_the_new_model(models, tmp_path):
    found = set()
    for line in itertools.count():
        sklattn.save(models[0], tmp_path)
        assert len(os.listdir(tmp_path)) == 2
        if not interrupted_at(line, sklattn.save, models[1], tmp_path):
            break
        found.add(type(sklattn.load(tmp_path)).__name__)
    assert found == NAMES


SAVER = """
import sys, sklattn
model = sklattn.load(sys.argv[1])
print(flush=True)
sys.stdin.readline()
for _ in range(150):
    sklattn.save(model, sys.argv[2])
"""


def test_loads_succeed_while_two_processes_save(models, tmp_path):
    sklattn.save(models[0], tmp_path)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    savers = [
        subprocess.Popen([sys.executable, "-c", SAVER, SAVED / name, tmp_path], **pipes)
        for name in ("classifier", "regressor")
    ]
    for saver in savers:
        saver.stdout.readline()
    for saver in savers:
        saver.stdin.close()
    found = set()
    while any(saver.poll() is None for saver in savers):
        found.add(type(sklattn.load(tmp_path)).__name__)
    assert [saver.returncode for saver in savers] == [0, 0]
    assert found == NAMES
    assert len(os.listdir(tmp_path)) == 2


def test_threads_can_save_to_one_new_folder(models, tmp_path):
    for path in (tmp_path / str(number) for number in range(10)):
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(sklattn.save, models * 2, [path] * 4))
        assert type(sklattn.load(path)).__name__ in NAMES


def test_a_load_that_a_save_overtakes_gets_the_new_model(models, tmp_path, monkeypatch):
    sklattn.save(models[0], tmp_path)

    def save_meanwhile(version):
        monkeypatch.undo()
        sklattn.save(models[1], tmp_path)

    monkeypatch.setattr(folder, "check_version", save_meanwhile)
    assert isinstance(sklattn.load(tmp_path), sklattn.AttentionRegressor)


def test_a_save_removes_what_a_killed_one_left(models, tmp_path):
    for name in (".lock", f".writing-{'a' * 32}", f"weights-{'b' * 16}.safetensors"):
        (tmp_path / name).write_bytes(b"half")
    sklattn.save(models[0], tmp_path)
    assert len(os.listdir(tmp_path)) == 2


def test_the_folder_is_synced_before_old_weights_go(models, tmp_path, monkeypatch):
    sklattn.save(models[0], tmp_path)
    events, fsync, replace, unlink = [], os.fsync, os.replace, Path.unlink

    def note_sync(descriptor):
        if stat.S_ISDIR(os.fstat(descriptor).st_mode):
            events.append("sync")
        fsync(descriptor)

    def note_unlink(path, **options):
        if path.suffix == ".safetensors":
            events.append("delete")
        unlink(path, **options)

    monkeypatch.setattr(os, "fsync", note_sync)
    monkeypatch.setattr(os, "replace", lambda *paths: events.append("rename") or replace(*paths))
    monkeypatch.setattr(Path, "unlink", note_unlink)
    sklattn.save(models[1], tmp_path)
    steps = [event for event, _ in itertools.groupby(events)]
    assert steps == ["rename", "sync", "rename", "sync", "delete"]


def test_a_save_follows_windows_rules_for_open_files(models, tmp_path, monkeypatch):
    """There, an open file can be neither replaced nor deleted."""
    sklattn.save(models[0], tmp_path)
    refusals, replace, unlink = iter([True] * 3), os.replace, Path.unlink

    def replace_unless_open(draft, path):
        if path.name == "model.json" and next(refusals, False):
            raise PermissionError
        replace(draft, path)

    def unlink_unless_open(path, **options):
        if path.suffix == ".safetensors" or path.name == ".lock":
            raise PermissionError
        unlink(path, **options)

    with monkeypatch.context() as windows:
        windows.setattr(os, "replace", replace_unless_open)
        windows.setattr(Path, "unlink", unlink_unless_open)
        sklattn.save(models[1], tmp_path)
    assert isinstance(sklattn.load(tmp_path), sklattn.AttentionRegressor)
    sklattn.save(models[1], tmp_path)
    assert len(os.listdir(tmp_path)) == 2


def test_a_private_model_stays_private(models, tmp_path):
    sklattn.save(models[0], tmp_path)
    for path in tmp_path.iterdir():
        path.chmod(0o600)
    sklattn.save(models[1], tmp_path)
    assert {stat.S_IMODE(path.stat().st_mode) for path in tmp_path.iterdir()} == {0o600}


@pytest.mark.parametrize("name", ["highlight", "explorer"])
def test_a_page_is_written_whole_through_a_link(name, tmp_path):
    if name == "highlight":
        page = plot.highlight(fit_tiny("classifier"), TEXTS[:2])
    else:
        page = cluster.explore(make_pipeline(lsa(2), KMeans(2)).fit(TEXTS[:9]), TEXTS[:9])
    file, link = tmp_path / "page.html", tmp_path / "link.html"
    abandoned, in_progress = (tmp_path / f".writing-{digit * 32}" for digit in "01")
    for path in (abandoned, in_progress):
        path.touch()
    os.utime(abandoned, (0, 0))
    link.symlink_to(file)
    page.save(link)
    whole, seen = file.read_bytes(), set()
    assert (abandoned.exists(), in_progress.exists(), link.is_symlink()) == (False, True, True)
    for line in itertools.count():
        file.write_bytes(b"old")
        if not interrupted_at(line, page.save, link):
            break
        seen.add(file.read_bytes())
    assert seen == {b"old", whole}


def test_metadata_requests_are_saved(tmp_path):
    with config_context(enable_metadata_routing=True):
        model = tiny("classifier").set_fit_request(sample_weight="trust").fit(TEXTS, WHICH)
        model.set_score_request(sample_weight=False)
    sklattn.save(model, tmp_path)
    for loaded in (sklattn.load(tmp_path), pickle.loads(pickle.dumps(model))):
        routing = clone(loaded).get_metadata_routing()
        assert routing.fit.requests["sample_weight"] == "trust"
        assert routing.score.requests["sample_weight"] is False
        assert_same_output(loaded, model, TEXTS)


def test_a_disk_without_locks_takes_a_model_and_spares_another_saves_file(tmp_path, monkeypatch):
    def no_locks(*arguments):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr("fcntl.flock", no_locks)
    monkeypatch.setattr("portalocker.portalocker.LOCKER", no_locks)
    sklattn.save(fit_tiny("classifier"), tmp_path)
    (others := tmp_path / f"weights-{'0' * 16}.safetensors").touch()
    sklattn.save(fit_tiny("regressor"), tmp_path)
    assert type(sklattn.load(tmp_path)) is sklattn.AttentionRegressor
    assert others.exists()
    assert len(list(tmp_path.iterdir())) == 3
