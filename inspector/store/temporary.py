"""Creates temporary files and folders beside their destination, and removes any that a killed run left.

Each has a lock file, locked by the process that created it. The system unlocks it however the process ends.
"""

import os
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

_LOCK_SUFFIX = ".skills-inspector-lock.tmp"
_SECONDS_TO_START = 60


@contextmanager
def temporary_path(beside: Path) -> Iterator[Path]:
    """Yield an unused path for a file or a folder, and remove whatever is there afterwards."""
    stem = f".{beside.name[:50]}.{uuid.uuid4().hex[:8]}"
    lock = beside.with_name(stem + _LOCK_SUFFIX)
    path = beside.with_name(stem + ".tmp")
    lock.touch(exist_ok=False)
    try:
        with _locked(lock) as is_held:
            if not is_held:
                lock.unlink(missing_ok=True)  # locks are unsupported, so hide the path from cleanup
            yield path
    finally:
        _remove(path, lock)


def remove_abandoned(folder: Path) -> None:
    """Remove what killed runs left in a folder. A file without one of our lock files is never touched."""
    try:
        names = os.listdir(folder)  # noqa: PTH208 - only the names are needed
    except OSError:
        return
    for name in names:
        if name.startswith(".") and name.endswith(_LOCK_SUFFIX):
            lock = folder / name
            path = folder / (name.removesuffix(_LOCK_SUFFIX) + ".tmp")
            if _is_abandoned(path, lock):
                _remove(path, lock)


def _is_abandoned(path: Path, lock: Path) -> bool:
    try:
        if lock.is_symlink() or not lock.is_file():
            return False
        # A run creates its lock file, locks it, and only then creates the path.
        if not path.exists() and time.time() - lock.stat().st_mtime < _SECONDS_TO_START:
            return False
    except OSError:
        return False
    with _locked(lock) as is_held:
        return is_held


@contextmanager
def _locked(lock: Path) -> Iterator[bool]:
    """Try to take the lock without waiting, and yield whether that worked."""
    from filelock import FileLock  # slow to load, and the relay must start fast

    with ExitStack() as held:
        try:
            held.enter_context(FileLock(lock, timeout=0, thread_local=False))
            is_held = True
        except (OSError, NotImplementedError):
            is_held = False
        yield is_held


def _remove(path: Path, lock: Path) -> None:
    """Remove the path, then its lock file, so that a later run tries again after a failure."""
    with suppress(OSError):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)
        lock.unlink(missing_ok=True)
