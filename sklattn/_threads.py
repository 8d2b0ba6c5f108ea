"""Work that a second thread does ahead of time, where the process may use a second core."""

import os
import threading
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

import joblib

T = TypeVar("T")

_this_thread = threading.local()


def has_spare_core() -> bool:
    """Return whether a second thread may work. joblib gives its workers ``OMP_NUM_THREADS``."""
    return os.environ.get("OMP_NUM_THREADS", "").strip() != "1" and joblib.cpu_count() > 1


@contextmanager
def in_background(*jobs: Callable[[], T]) -> Iterator[list[Callable[[], T]]]:
    """Yield for each job a function that returns its result.

    With a spare core, the jobs start now and run one after another. Once the block has ended, a
    job that is not done stops at its next `raise_if_cancelled`.
    """
    if not has_spare_core():
        yield list(jobs)
        return
    stop = threading.Event()
    pool = ThreadPoolExecutor(1, initializer=setattr, initargs=(_this_thread, "stop", stop))
    try:
        yield [pool.submit(job).result for job in jobs]
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)


def raise_if_cancelled() -> None:
    """End background work whose result is no longer wanted. Elsewhere this does nothing."""
    if (stop := getattr(_this_thread, "stop", None)) and stop.is_set():
        raise CancelledError


def prefetched(items: Iterator[T]) -> Generator[T, None, None]:
    """Yield `items`, none of which is None, while another thread makes the next one."""
    with ThreadPoolExecutor(1) as pool:
        ahead = pool.submit(next, items, None)
        while (item := ahead.result()) is not None:
            ahead = pool.submit(next, items, None)
            yield item
