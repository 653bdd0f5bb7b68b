"""Recognises recordings, and says where the relay saves them by default.

A recording is JSON Lines, which several relays may append to at once. Each line has its `connection`, its
number `n` within the connection, the time `at` and the `event`. A connection's first line has the version.
"""

import contextlib
import hashlib
import re
from collections.abc import Sequence
from pathlib import Path

from inspector.model.secrets.detect import masked_command, utf8
from inspector.store.files import cannot_write, data_folder, data_path

SUFFIX = ".skillsrec"
VERSION_KEY = "skills_inspector_recording"
FORMAT_VERSION = 2  # it added connections over HTTP; those over stdio are still written as version 1

_MARK = f'"{VERSION_KEY}"'.encode()
START_BYTES = 64


def starts_as_recording(start: bytes) -> bool:
    return _MARK in start[:START_BYTES]


def is_recording(path: Path) -> bool:
    """Return whether a file is a recording. Any file with the suffix counts, even an empty one."""
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return path.suffix == SUFFIX or starts_as_recording(file.read(START_BYTES))
    except OSError:
        return False


def recordings_path() -> Path:
    return data_path() / "recordings"


def default_path(name: str, command: Sequence[str]) -> Path:
    """Return the default path of a command's recording. Two commands with one name get different files."""
    stem = re.sub(r"[^A-Za-z0-9]+", "-", name).strip("-")[:40] or "server"
    digest = hashlib.sha256(utf8("\0".join(masked_command(command)))).hexdigest()[:6]
    return recordings_path() / f"{stem}-{digest}{SUFFIX}"


def make_folder_for(path: Path) -> None:
    if path.parent == recordings_path():
        data_folder()
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)


def create_empty(path: Path) -> None:
    """Create an empty recording if there is none, so that it can be watched. Raise `InputError`."""
    try:
        make_folder_for(path)
        path.touch(0o600)
    except OSError as error:
        raise cannot_write(path, error) from error


def saved_recordings() -> list[Path]:
    """Return the recordings in the data folder, most recently changed first."""
    times = {}
    for path in recordings_path().glob(f"*{SUFFIX}"):
        with contextlib.suppress(OSError):
            times[path] = path.stat().st_mtime
    return sorted(times, key=times.__getitem__, reverse=True)
