"""The states of texts that a frozen encoder has read: in memory, and in a folder if one is named.

The folder holds SQLite files. A process encodes while it holds a file's lock, so no two
encode the same text, and there are several files so that they can work at the same time.
"""

import os
import sqlite3
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from operator import attrgetter
from pathlib import Path

import numpy as np
from cachetools import LRUCache

from sklattn._limits import MAX_CACHED_BYTES

#: A hash of all that a text's states depend on, and the shape of those states.
Key = tuple[bytes, int, int]
#: Encodes the texts of some keys.
Compute = Callable[[list[Key]], list[np.ndarray]]

#: As many processes can encode at once; each file costs a connection for each run.
_FILES = 8
#: States are encoded and stored in runs of this many rows of the arrays.
_RUN = 8192
#: Long enough for another process to encode any corpus.
_WAIT_SECONDS = 24 * 3600.0

_memory: LRUCache[Key, np.ndarray] = LRUCache(MAX_CACHED_BYTES, attrgetter("nbytes"))
#: Taken before any file's lock.
_lock = threading.RLock()


def n_bytes(keys: Sequence[Key]) -> int:
    """Return the memory that the states of `keys` take."""
    return sum(2 * rows * width for _, rows, width in set(keys))


def runs(keys: Sequence[Key]) -> Iterator[list[Key]]:
    """Yield the distinct `keys`, shortest first, in runs that are small enough to work on."""
    run, size = [], 0
    for key in sorted(dict.fromkeys(keys), key=lambda key: key[1]):
        run.append(key)
        if (size := size + key[1]) >= _RUN:
            yield run
            run, size = [], 0
    if run:
        yield run


def uncached(keys: Sequence[Key], compute: Compute) -> list[np.ndarray]:
    """Return the states of `keys`, and keep nothing."""
    found = dict(_computed(keys, compute))
    return [found[key] for key in keys]


def cached(keys: Sequence[Key], compute: Compute, folder: Path | None) -> list[np.ndarray]:
    """Return the states of `keys`, and `compute` only those that are not kept."""
    with _lock:  # threads wait for each other, as they mostly want the same texts
        found = {key: _memory[key] for key in keys if key in _memory}
        missing = [key for key in keys if key not in found]
        fresh = _from_folder(folder, missing, compute) if folder else _computed(missing, compute)
        for key, states in fresh:
            found[key] = states
            if states.nbytes <= _memory.maxsize:
                _memory[key] = states
    return [found[key] for key in keys]


def spill(keys: Sequence[Key], compute: Compute, folder: Path) -> None:
    """Make sure that `folder` holds the states of `keys`."""

    def from_memory_if_kept(run: list[Key]) -> list[np.ndarray]:
        return cached(run, compute, None)

    with _lock:
        for _ in _from_folder(folder, keys, from_memory_if_kept, read=False):
            pass


def _computed(keys: Sequence[Key], compute: Compute) -> Iterator[tuple[Key, np.ndarray]]:
    for run in runs(keys):
        yield from zip(run, compute(run), strict=True)


def _from_folder(
    folder: Path, keys: Sequence[Key], compute: Compute, read: bool = True
) -> Iterator[tuple[Key, np.ndarray]]:
    by_file = defaultdict(list)
    for key in keys:
        by_file[folder / f"states-{key[1] % _FILES}.sqlite"].append(key)
    work = [(path, run) for path, own in by_file.items() for run in runs(own)]
    for wait in (False, True):  # first the files that no other process is filling
        later = []
        for path, run in work:
            with _opened(path) as database:
                if not _complete(database, run, compute, wait):
                    later.append((path, run))
                    continue
                for key in run if read else ():
                    found = database.execute("SELECT states FROM texts WHERE key = ?", key[:1])
                    yield key, np.frombuffer(found.fetchone()[0], "<f2").reshape(key[1:])
        work = later


def _complete(database: sqlite3.Connection, run: list[Key], compute: Compute, wait: bool) -> bool:
    """Add what the database lacks of `run`. Return False if that would have meant waiting."""

    def lacking() -> list[Key]:
        question = "SELECT 1 FROM texts WHERE key = ?"
        return [key for key in run if not database.execute(question, key[:1]).fetchone()]

    if not lacking():
        return True
    database.execute(f"PRAGMA busy_timeout = {int(1000 * _WAIT_SECONDS) if wait else 0}")
    try:
        database.execute("BEGIN IMMEDIATE")
    except sqlite3.OperationalError as error:
        if wait or error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
            raise
        return False
    database.execute(f"PRAGMA busy_timeout = {int(1000 * _WAIT_SECONDS)}")
    if keys := lacking():
        rows = zip(keys, compute(keys), strict=True)
        records = ((key[0], states.astype("<f2").tobytes()) for key, states in rows)
        database.executemany("INSERT INTO texts VALUES (?, ?)", records)
    database.execute("COMMIT")
    return True


@contextmanager
def _opened(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        connection = sqlite3.connect(path, timeout=_WAIT_SECONDS, isolation_level=None)
        with closing(connection) as database:
            database.execute("CREATE TABLE IF NOT EXISTS texts (key BLOB PRIMARY KEY, states BLOB)")
            yield database
    except (sqlite3.Error, FileExistsError, NotADirectoryError) as error:
        raise OSError(
            f"encoder_cache cannot use {path}: {error}. Name a folder that can be written to, "
            "or delete that file if it is damaged."
        ) from error


def _unlock_in_child() -> None:
    """A thread that held the lock does not survive a fork."""
    global _lock
    _lock = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_unlock_in_child)
