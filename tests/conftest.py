import gc
import itertools
import os
import shutil
from importlib import import_module

# One thread per test process: the suite runs in parallel, and tiny networks gain nothing.
os.environ.setdefault("OMP_NUM_THREADS", "1")
# Tiny networks take far longer to compile than to run.
os.environ.setdefault("JAX_DISABLE_MOST_OPTIMIZATIONS", "1")
os.environ.setdefault("MPLBACKEND", "Agg")

import pytest
from hypothesis import settings

from tests.helpers import KINDS, fit_tiny

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _keep_traces():
    """Tracing is most of a tiny fit's time, and many tests fit the same shapes."""
    from sklattn._keras import trace_cache

    trace_cache._MAX_IDLE = 64


@pytest.fixture(scope="session", autouse=True)
def _trace_quickly():
    """Optimising a graph and noting a stack for each operation take a quarter of a tiny fit.

    The tests that start a process of their own, and the gallery, still do both.
    """
    if tensorflow := getattr(import_module("sklattn._keras.startup"), "tf", None):
        tensorflow.config.optimizer.set_experimental_options({"disable_meta_optimizer": True})
        ops = import_module("tensorflow.python.framework.ops")
        create = ops._create_c_op
        ops._create_c_op = lambda *args, **kwargs: create(
            *args, **kwargs | {"extract_traceback": False}
        )


_begun_modules = itertools.count(1)


@pytest.fixture(scope="module", autouse=True)
def _set_survivors_aside():
    """Else each collection would walk through TensorFlow and every kept trace again."""
    if next(_begun_modules) % 5 == 0:  # or the traces that were dropped would take gigabytes
        gc.unfreeze()
    gc.collect()
    gc.freeze()


@pytest.fixture(params=KINDS)
def kind(request):
    return request.param


@pytest.fixture
def fitted(kind):
    """A small estimator, fitted once per test run. Do not change it."""
    return fit_tiny(kind)


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    path = shutil.which("chromium")
    if not path and not os.getenv("SKLATTN_NEEDS_BROWSER"):
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)
