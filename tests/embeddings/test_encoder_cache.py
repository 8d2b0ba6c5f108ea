"""A frozen encoder reads each text once."""

import os
import pickle
import threading
from collections import Counter

import numpy as np
import pytest
from cachetools import LRUCache
from sklearn.model_selection import GridSearchCV

from sklattn import _limits
from sklattn._embeddings.encoder import cache
from sklattn._embeddings.encoder.states import EncoderPass
from tests import encoders
from tests.encoders import encoder, write
from tests.helpers import TEXTS, WHICH, assert_same_output, fit_tiny, run_python, targets, tiny

ONCE = Counter(set(TEXTS))


@pytest.fixture
def encoded(monkeypatch):
    """Counts how often each text is encoded, from an empty cache."""
    counts, original = Counter(), EncoderPass.word_states

    def counting(self, rows, engine):
        counts.update(self.corpus.source[list(rows)].joined())
        return original(self, rows, engine)

    monkeypatch.setattr(EncoderPass, "word_states", counting)
    cache._memory.clear()
    return counts


def test_a_fit_and_its_predictions(kind, encoded):
    tiny(kind, encoder=encoder()).fit(TEXTS, targets(kind)).predict(TEXTS)
    assert encoded == ONCE


def test_six_cells_and_three_folds(encoded, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    grid = {"learning_rate": [0.01, 0.02, 0.03], "linear": [True, False]}
    GridSearchCV(tiny("classifier", encoder=encoder()), grid, cv=3).fit(TEXTS, WHICH)
    assert encoded == ONCE
    assert not list(tmp_path.iterdir())


IN_PROCESSES = """
import sys, time
from joblib import Parallel, delayed
import numpy as np
from pathlib import Path
from sklattn._embeddings.encoder import cache
folder = Path(sys.argv[1])
def work(start):
    computed = []
    def compute(keys):
        computed.extend(keys)
        time.sleep(0.3)
        return [np.full(key[1:], key[0][0], np.float16) for key in keys]
    (folder / f"ready{start}").touch()
    while len(list(folder.glob("ready*"))) < 2:
        time.sleep(0.01)
    keys = [(bytes([n]), 2 + n % 11, 4) for n in range(start, start + 100)]
    found = cache.cached(keys, compute, folder / "cache")
    assert [(s[0, 0], len(s)) for s in found] == [(key[0][0], key[1]) for key in keys]
    return computed
first, second = Parallel(2, timeout=120)(delayed(work)(start) for start in (0, 20))
assert len(first + second) == len(set(first + second)) == 120
assert min(len(first), len(second)) > 20, "one process waited while the other did the work"
"""


def test_processes_share_the_work_through_a_folder(tmp_path):
    run_python("-c", IN_PROCESSES, tmp_path)


def test_threads_share_the_memory(encoded):
    model = fit_tiny("classifier", encoder=encoder())
    cache._memory.clear()
    encoded.clear()
    threads = [threading.Thread(target=model.predict, args=[TEXTS]) for _ in range(4)]
    for step in ("start", "join"):
        for thread in threads:
            getattr(thread, step)()
    assert encoded == ONCE


def test_past_the_bound_a_fit_needs_a_folder(encoded, tmp_path, monkeypatch):
    expected = tiny("classifier", encoder=encoder()).fit(TEXTS, WHICH)
    cache._memory.clear()
    encoded.clear()
    monkeypatch.setattr(_limits, "MAX_CACHED_BYTES", 2000)
    monkeypatch.setattr(cache, "_memory", LRUCache(2000, cache._memory.getsizeof))
    with pytest.raises(ValueError, match="encoder_cache"):
        tiny("classifier", encoder=encoder()).fit(TEXTS, WHICH)
    assert not encoded
    for _ in range(2):  # as a later run would
        model = tiny("classifier", encoder=encoder(), encoder_cache=tmp_path / "new")
        model.fit(TEXTS, WHICH).predict(TEXTS)
        assert 0 < sum(states.nbytes for states in cache._memory.values()) <= 2000
        cache._memory.clear()
    assert encoded == ONCE
    assert_same_output(model, expected, TEXTS, atol=1e-4)


def test_a_folder_gets_the_states_that_memory_already_held(encoded, tmp_path):
    for folder in (None, tmp_path, tmp_path):
        tiny("classifier", encoder=encoder(), encoder_cache=folder).fit(TEXTS, WHICH)
        if folder:
            cache._memory.clear()
    assert encoded == ONCE


def test_other_weights_or_another_prefix_are_not_taken_for_the_same(encoded, tmp_path):
    other = write(tmp_path / "other", tensors=encoders.weights("bert", seed=1))
    for options in ({}, {"encoder": other}, {"encoder_prefix": "query: "}):
        parameters = {"encoder": encoder(), "encoder_cache": tmp_path} | options
        tiny("classifier", **parameters).fit(TEXTS, WHICH)
    assert set(encoded.values()) == {3}


def test_a_loaded_model_keeps_and_writes_nothing(encoded, tmp_path):
    model = tiny("classifier", encoder=encoder(), encoder_cache=tmp_path).fit(TEXTS, WHICH)
    for name in os.listdir(tmp_path):
        (tmp_path / name).unlink()
    cache._memory.clear()
    encoded.clear()
    pickle.loads(pickle.dumps(model)).explain(TEXTS, target=1)
    assert encoded == ONCE
    assert not (cache._memory or os.listdir(tmp_path))


def test_a_damaged_folder_is_named(encoded, tmp_path):
    model = tiny("classifier", encoder=encoder(), encoder_cache=tmp_path).fit(TEXTS, WHICH)
    for path in tmp_path.iterdir():
        path.write_bytes(np.random.default_rng(0).bytes(5000))
    for place in (tmp_path, path):
        with pytest.raises(OSError, match="encoder_cache cannot use"):
            model.set_params(encoder_cache=place).fit(TEXTS, WHICH)


def test_encoding_shows_progress_only_when_asked(encoded, capfd, monkeypatch):
    tiny("classifier", encoder=encoder()).fit(TEXTS, WHICH)
    assert capfd.readouterr() == ("", "")
    cache._memory.clear()
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    tiny("classifier", encoder=encoder(), verbose=1).fit(TEXTS, WHICH)
    assert "encoding: 100%" in capfd.readouterr().err
