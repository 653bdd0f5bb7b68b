"""Reads a recording incrementally as it grows."""

import os
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from inspector.model import limits
from inspector.model.errors import InputError
from inspector.model.evidence.capture import Capture, Kind, Origin
from inspector.model.evidence.recording import HostConnection
from inspector.model.evidence.replies import FailureKind
from inspector.model.text import count, show_size
from inspector.model.values import string
from inspector.sources.recording.connection import RecordedConnection
from inspector.sources.recording.evidence import capture_of
from inspector.sources.recording.lines import OtherVersion, RecordingLine, parse_line
from inspector.sources.wire.monitor import Monitor
from inspector.store.blobs import TemporaryBlobs
from inspector.store.recordings import FORMAT_VERSION, START_BYTES, starts_as_recording

_MAX_BYTES = 2 * limits.RECORDING_BYTES
_PROBE_SECONDS = 60  # the longest gap between a `server/discover` probe and the connection after it


class RecordingReader:
    def __init__(self, path: Path, monitor: Monitor) -> None:
        self._path = path
        self._monitor = monitor
        self._lock = threading.Lock()  # a cancelled read may still be running on its thread
        self._start_over()

    def _start_over(self) -> None:
        self._blobs = TemporaryBlobs()
        self._offset = 0
        self._beginning = b""
        self._connections: dict[str, RecordedConnection] = {}
        self._captures: dict[str, Capture] = {}  # cached until a line is added to the connection
        self._forgotten: set[str] = set()
        self._older_file = ""
        self._damaged_lines = 0
        self._tail = b""

    def read(self, checkpoint: Callable[[], None]) -> Capture:
        """Return the capture of the connection to verify. Its `connections` field has every connection."""
        with self._lock:
            try:
                with self._path.open("rb") as file:
                    self._read_new_lines(file, checkpoint)
            except OtherVersion as error:
                raise InputError(
                    f"{self._path} has a connection with format version {error}, not 1 to {FORMAT_VERSION}."
                    " If a newer Skills Inspector recorded it, update to open it."
                ) from error
            for connection in self._connections.values():
                connection.publish_new_lines()
            return self._capture()

    def _read_new_lines(self, file: BinaryIO, checkpoint: Callable[[], None]) -> None:
        size = os.fstat(file.fileno()).st_size
        if size > _MAX_BYTES:
            raise InputError(f"{self._path} is larger than the limit of {show_size(_MAX_BYTES)}.")
        beginning = file.read(2 * START_BYTES)
        if size < self._offset or not beginning.startswith(self._beginning):
            self._start_over()  # it was emptied or replaced
        self._beginning = beginning
        self._tail = b""
        file.seek(self._offset)
        for raw in file:
            checkpoint()
            line = parse_line(raw)
            if line is None and not raw.endswith(b"\n"):
                self._tail = raw  # the relay may be writing it now
                break
            self._offset += len(raw)
            if line:
                self._add(line)
            elif raw.strip():
                self._damaged_lines += 1
        if self._damaged_lines and not self._connections and not starts_as_recording(beginning):
            raise InputError(f"{self._path} is not a relay recording.")

    def _add(self, line: RecordingLine) -> None:
        key = line.connection
        if key in self._forgotten:
            return
        if key not in self._connections:
            number = len(self._connections) + len(self._forgotten) + 1
            self._connections[key] = RecordedConnection(number, line, self._blobs, self._monitor)
            self._older_file = self._older_file or line.older
        self._connections[key].add(line)
        self._captures.pop(key, None)
        if len(self._connections) > limits.RECORDED_CONNECTIONS:
            self._forget_one()

    def _forget_one(self) -> None:
        """Drop an old connection. Prefer one that has ended: a host may keep its first open for days."""
        earlier = list(self._connections)[: limits.RECORDED_CONNECTIONS // 2]
        key = next((key for key in earlier if self._connections[key].ending), earlier[0])
        self._forgotten.add(key)
        del self._connections[key]
        self._captures.pop(key, None)

    def _capture(self) -> Capture:
        probes: list[RecordedConnection] = []
        for key, connection in self._connections.items():
            if key not in self._captures:
                probe = next((each for each in reversed(probes) if _is_probe_for(each, connection)), None)
                self._captures[key] = capture_of(connection, probe, self._blobs)
            if {call.method for call in connection.calls.values()} == {"server/discover"}:
                probes.append(connection)
        captures = tuple(self._captures[key] for key in self._connections)
        if captures:
            judged = _to_judge(captures)
        else:
            origin = Origin(Kind.SERVER, self._path.stem, str(self._path))
            judged = Capture(origin, self._blobs, visit=HostConnection(0))
        assert judged.visit is not None
        visit = replace(judged.visit, gaps=judged.visit.gaps + self._damage(), earlier=self._earlier())
        return replace(judged, visit=visit, connections=captures, reopened_from=self._path.name)

    def _damage(self) -> tuple[str, ...]:
        """Describe the damage that may affect any connection."""
        if not self._damaged_lines and not self._tail.strip():
            return ()
        if not self._damaged_lines:
            return ("The last line of the recording is incomplete.",)
        connections = self._connections.values()
        if all(each.ending for each in connections) and any(each.gaps for each in connections):
            return ()  # each connection reports its own missing lines
        return (f"{count(self._damaged_lines, 'line')} of the recording cannot be read.",)

    def _earlier(self) -> str | None:
        sentences = []
        if self._forgotten:
            sentences.append(
                f"The file has {count(len(self._forgotten), 'earlier connection')},"
                f" beyond the {limits.RECORDED_CONNECTIONS} that are shown."
            )
        if self._older_file:
            sentences.append(f"The file was full, so older connections were moved to {self._older_file}.")
        return " ".join(sentences) or None


def _is_probe_for(probe: RecordedConnection, connection: RecordedConnection) -> bool:
    """Return whether `probe`, which sent only `server/discover`, was the first step of this connection.

    The TypeScript SDK starts the server once for that request, and again for the connection.
    """
    is_same_host = string(probe.client, "name") == string(connection.client, "name")
    is_soon_after = connection.first.at - probe.last.at < _PROBE_SECONDS
    is_same_command = probe.first.command == connection.first.command and not connection.first.url
    return is_same_host and is_soon_after and is_same_command


def _to_judge(captures: Sequence[Capture]) -> Capture:
    """Return the latest connection worth verifying. If several overlap, pick the one with most reads."""
    candidates = [capture for capture in captures if _is_worth_judging(capture)]
    if not candidates:
        return captures[-1]
    latest = candidates[-1]
    at_once = [each for each in candidates if (latest.started - each.started).total_seconds() < each.seconds]
    return max([latest, *at_once], key=_count_reads)


def _is_worth_judging(capture: Capture) -> bool:
    """Return whether the host asked for skills, or the server crashed or could not start."""
    assert capture.visit is not None
    if capture.visit.asked_for_skills:
        return True
    failure = capture.failure
    return failure is not None and failure.kind in (FailureKind.CLOSED, FailureKind.UNREACHABLE)


def _count_reads(capture: Capture) -> int:
    return sum(len(skill.reads) for skill in capture.skills)
