"""A second thread changes no result, keeps to joblib's limits, and ends with its fit."""

import threading
import time
import warnings

import pytest

from sklattn import _threads
from sklattn._supervised import svm
from sklattn._supervised.linear import Linear
from tests.helpers import TEXTS, WHICH, assert_same_output, targets, tiny
from tests.scripted import interrupt, script


@pytest.fixture
def two_cores(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    monkeypatch.setattr(_threads.joblib, "cpu_count", lambda: 2)


def test_a_second_thread_changes_no_result(kind, fitted, two_cores):
    filters = list(warnings.filters)
    assert_same_output(tiny(kind).fit(TEXTS, targets(kind)), fitted, TEXTS)
    assert warnings.filters == filters


@pytest.mark.parametrize("n_threads", ["1", "2"])
def test_the_linear_part_keeps_to_a_workers_threads(n_threads, two_cores, monkeypatch):
    threads, fit = [], Linear.fit
    monkeypatch.setenv("OMP_NUM_THREADS", n_threads)
    monkeypatch.setattr(
        Linear, "fit", lambda *a: threads.append(threading.current_thread()) or fit(*a)
    )
    tiny("classifier").fit(TEXTS, WHICH)
    assert {thread is threading.current_thread() for thread in threads} == {n_threads == "1"}


def test_ctrl_c_stops_the_linear_part(two_cores, monkeypatch):
    calls, solve, before = [], svm._svms, threading.active_count()
    monkeypatch.setattr(svm, "_svms", lambda *a: calls.append(time.sleep(3)) or solve(*a))
    model = tiny("classifier", batch_size=8, callbacks=script(fault=interrupt, at=0)[0])
    with pytest.raises(KeyboardInterrupt):
        model.fit(TEXTS, range(48))
    assert len(calls) < 24
    assert threading.active_count() == before


def test_an_error_in_the_background_reaches_the_caller(two_cores, monkeypatch):
    monkeypatch.setattr(svm, "_svms", lambda *_: 1 / 0)
    model = tiny("classifier")
    with pytest.raises(ZeroDivisionError):
        model.fit(TEXTS, WHICH)
    assert not hasattr(model, "n_iter_")
