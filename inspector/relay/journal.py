"""Appends one connection's lines to a recording that other relays may share, and limits the file's size."""

import contextlib
import errno
import json
import os
from pathlib import Path

from inspector import __version__
from inspector.model import limits
from inspector.model.text import show_size
from inspector.model.values import Json
from inspector.relay.system import native
from inspector.store import recordings

_BATCH_BYTES = 1 * limits.MIB
_RESERVED_BYTES = 1 * limits.MIB  # room in a full file for the lines that say recording stopped


class Journal:
    def __init__(self, path: Path, at: float, about: dict[str, Json], version: int = 1) -> None:
        """Write the first line. `version` is the oldest format that can describe the connection."""
        self.written = 0
        self.is_cut = False
        self._connection = os.urandom(6).hex()
        self._count = 0
        self._batch = bytearray()
        recordings.make_folder_for(path)
        self._file = _open(path)
        older = _rotate_if_full(path, self._file)
        if not os.path.samestat(os.fstat(self._file), path.stat()):
            os.close(self._file)
            self._file = _open(path)
        if os.fstat(self._file).st_size:
            self._batch += b"\n"  # the last line may be incomplete
        start = self._line("start", at, {"inspector_version": __version__, "older": older, **about})
        self._append({recordings.VERSION_KEY: version} | start)
        self.flush()

    def add(self, event: str, at: float, **fields: Json) -> int:
        """Append a line, and return its number."""
        if not self.is_cut:
            self._append(self._line(event, at, fields))
        if self.written > limits.RECORDED_CONNECTION_BYTES:
            self.cut(at, f"it reached the limit of {show_size(limits.RECORDED_CONNECTION_BYTES)}")
        elif len(self._batch) > _BATCH_BYTES:
            self.flush()
        return self._count

    def cut(self, at: float, reason: str) -> None:
        """Stop recording this connection, and record why."""
        if not self.is_cut:
            self._append(self._line("cut", at, {"reason": reason}))
            self.is_cut = True

    def flush(self) -> None:
        """Write the pending lines in one call, so that the lines of two relays never mix."""
        if not self._batch:
            return
        size = os.fstat(self._file).st_size
        if size > limits.RECORDING_BYTES + limits.RECORDED_CONNECTION_BYTES + _RESERVED_BYTES:
            raise OSError(errno.EFBIG, "the recording is full")
        if size > limits.RECORDING_BYTES:
            self.cut(self._last_at, f"the file reached the limit of {show_size(limits.RECORDING_BYTES)}")
        if os.write(self._file, self._batch) < len(self._batch):
            raise OSError(errno.ENOSPC, "there is no disk space for the recording")
        self._batch.clear()

    def close(self) -> None:
        os.close(self._file)

    def _line(self, event: str, at: float, fields: dict[str, Json]) -> dict[str, Json]:
        self._count += 1
        self._last_at = at
        line = {"connection": self._connection, "n": self._count, "at": round(at, 4), "event": event}
        return line | {name: value for name, value in fields.items() if value is not None}

    def _append(self, line: dict[str, Json]) -> None:
        encoded = json.dumps(line, separators=(",", ":")).encode() + b"\n"
        self._batch += encoded
        self.written += len(encoded)


def _open(path: Path) -> int:
    """Open a recording for appending. Refuse a file that is not a recording, such as the server's script."""
    if path.exists() and not path.is_file():
        raise OSError(errno.EINVAL, "it is not a regular file", str(path))
    file = native.open_to_append(str(path))
    start = os.read(file, recordings.START_BYTES)
    if start and not recordings.starts_as_recording(start):
        os.close(file)
        raise OSError(errno.EEXIST, "it contains something other than a recording", str(path))
    native.make_private(file)
    return file


def _rotate_if_full(path: Path, file: int) -> str | None:
    """Rename a full recording, and return its new name. Running relays keep writing to it."""
    if os.fstat(file).st_size < limits.RECORDING_ROTATION_BYTES:
        return None
    older = path.with_name(f"{path.stem}.older{path.suffix}")
    if older.exists() and not recordings.is_recording(older):
        return None
    native.lock_until_closed(file)  # so that only one relay renames it
    with contextlib.suppress(OSError):
        if os.path.samestat(os.fstat(file), path.stat()):
            path.replace(older)
    path.touch(0o600)
    return older.name
