"""Write a file whole or not at all, whatever interrupts it and whoever else is at work."""

import os
import re
import shutil
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, TypeVar

T = TypeVar("T")

#: The name of a file while it is being written.
DRAFT = re.compile(r"\.writing-[0-9a-f]{32}")
#: No write pauses this long, so a draft that has stood still belongs to a killed process.
_ABANDONED_SECONDS = 3600
#: Windows refuses to replace or open a file while another process does the other, for a moment.
_BUSY_SECONDS, _PAUSE_SECONDS = 5.0, 0.01


def write_atomically(path: Path, content: bytes, like: Path | None = None) -> None:
    """Make `content` the file at `path`, as `replacing` does."""
    with replacing(path, like) as file:
        file.write(content)


@contextmanager
def replacing(path: Path, like: Path | None = None) -> Iterator[BinaryIO]:
    """Yield a file that takes the place of `path` once the block has ended without an error.

    The new file gets the permissions of the one that it replaces, or else of the file `like`.
    """
    if path.exists() and not path.is_file():  # a pipe or a terminal cannot be replaced
        with path.open("wb") as file:
            yield file
        return
    path = path.resolve()  # a link keeps pointing at the file
    _remove_abandoned_drafts(path.parent)
    draft = path.with_name(f".writing-{uuid.uuid4().hex}")
    try:
        with draft.open("xb") as file:
            if (earlier := path if path.exists() else like) and earlier.exists():
                shutil.copymode(earlier, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        retry_while_busy(lambda: os.replace(draft, path))
    except OSError as error:
        if error.filename == str(draft) and not error.filename2:  # which the user never named
            error.filename = str(path)
        raise
    finally:
        draft.unlink(missing_ok=True)
    sync_folder(path.parent)


def sync_folder(folder: Path) -> None:
    """Put the folder's list of files on the disk, so that a power cut cannot undo a renaming."""
    # Windows cannot open a folder, and some network file systems cannot sync one.
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def retry_while_busy(action: Callable[[], T]) -> T:
    """Return ``action()``, and try again for a few seconds if another process holds its file."""
    deadline = time.monotonic() + _BUSY_SECONDS
    while time.monotonic() < deadline:
        with suppress(PermissionError):
            return action()
        time.sleep(_PAUSE_SECONDS)
    return action()


def run_locked(lock: Path, action: Callable[[bool], None]) -> None:
    """Call `action` while no other thread or process does so with the same `lock` file.

    The lock ends when its file is closed, so neither Ctrl-C nor a kill can leave it held. Some
    network disks have no locks. `action` is told whether it has one.
    """
    import portalocker  # a server that only loads has no need of it

    has_locks = True
    while True:
        with lock.open("ab") as file:
            try:
                portalocker.lock(file, portalocker.LOCK_EX | portalocker.LOCK_NB)
                # The holder before this one may have deleted the file since it was opened.
                is_held = os.path.samestat(os.fstat(file.fileno()), lock.stat())
            except (portalocker.AlreadyLocked, FileNotFoundError):
                is_held = False
            except portalocker.LockException:
                is_held, has_locks = False, False
            if is_held or not has_locks:
                try:
                    return action(is_held)
                finally:
                    # Windows does not delete an open file.
                    with suppress(PermissionError, FileNotFoundError):
                        lock.unlink()
        time.sleep(_PAUSE_SECONDS)


def is_abandoned(path: Path) -> bool:
    """Return whether a file is too old for its writer to be still at work."""
    return time.time() - path.stat().st_mtime > _ABANDONED_SECONDS


def _remove_abandoned_drafts(folder: Path) -> None:
    for path in folder.glob(".writing-*"):
        with suppress(OSError):
            if DRAFT.fullmatch(path.name) and is_abandoned(path):
                path.unlink()
