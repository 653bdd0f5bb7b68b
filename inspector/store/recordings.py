"""What a recording's file is, and where the relay keeps those that it is given no place for.

It is JSON Lines, which several relays may append to at once. Each line names its `connection`, and has its
number `n` in that, the time `at` and the `event`. The first line of each connection has the version.
"""

import contextlib
import hashlib
import re
from collections.abc import Sequence
from pathlib import Path

from inspector.model.errors import InputError
from inspector.model.secrets.detect import masked_command, utf8
from inspector.store.files import data_path

SUFFIX = ".skillsrec"
VERSION_KEY = "skills_inspector_recording"
FORMAT_VERSION = 1

_MARK = f'"{VERSION_KEY}"'.encode()
START_BYTES = 64


def starts_as_recording(start: bytes) -> bool:
    return _MARK in start[:START_BYTES]


def is_recording(path: Path) -> bool:
    """An empty file with the suffix is one too: no host has connected yet."""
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
    """The same for each start of one command, and another for a namesake."""
    stem = re.sub(r"[^A-Za-z0-9]+", "-", name).strip("-")[:40] or "server"
    mark = hashlib.sha256(utf8("\0".join(masked_command(command)))).hexdigest()[:6]
    return recordings_path() / f"{stem}-{mark}{SUFFIX}"


def make_folder_for(path: Path) -> None:
    if path.parent == recordings_path():
        data_path().mkdir(mode=0o700, parents=True, exist_ok=True)
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)


def begin(path: Path) -> None:
    """Makes an empty recording if there is none, so that it can be watched. Raises `InputError`."""
    try:
        make_folder_for(path)
        path.touch(0o600)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error


def kept_recordings() -> list[Path]:
    """Those in the data folder, the latest to change first."""
    times = {}
    for path in recordings_path().glob(f"*{SUFFIX}"):
        with contextlib.suppress(OSError):
            times[path] = path.stat().st_mtime
    return sorted(times, key=times.__getitem__, reverse=True)
