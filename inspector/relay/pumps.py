"""Copies one stream. Only one chunk is buffered, so a slow reader slows the writer."""

import os
import select
import threading
from collections.abc import Callable

_CHUNK_BYTES = 64 * 1024
_POLL_SECONDS = 0.01
_MAX_IDLE_POLLS = 25


class Pump(threading.Thread):
    """A thread that copies `source` to `sink`, then closes both. `copy` gets each chunk, then `b""`."""

    def __init__(self, source: int, sink: int, copy: Callable[[bytes], None]) -> None:
        super().__init__(daemon=True)
        self._source = source
        self._sink = sink
        self._copy = copy
        self._is_writing = False

    def run(self) -> None:
        try:
            while chunk := self._read():
                self._copy(chunk)  # first, so that a request is always recorded before its response
                self._is_writing = True
                self._write(chunk)
                self._is_writing = False
            self._copy(b"")
        except OSError:
            pass  # the reader is gone; closing the source tells the writer
        finally:
            close_stream(self._sink)
            close_stream(self._source)

    def drain(self) -> None:
        """Wait until the remaining output is copied. Give up on an idle pipe that a grandchild keeps open."""
        idle_polls = 0
        while self.is_alive() and idle_polls < _MAX_IDLE_POLLS:
            self.join(_POLL_SECONDS)
            if not self._is_writing:
                idle_polls += 1

    def _read(self) -> bytes:
        while True:
            try:
                return os.read(self._source, _CHUNK_BYTES)
            except BlockingIOError:  # the host made the pipe non-blocking (not on Windows)
                select.select([self._source], [], [])

    def _write(self, chunk: bytes) -> None:
        rest = memoryview(chunk)
        while rest:
            try:
                rest = rest[os.write(self._sink, rest) :]
            except BlockingIOError:
                select.select([], [self._sink], [])


def close_stream(descriptor: int) -> None:
    """Close a descriptor but keep its number in use, so that the recording is never opened as stdout."""
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, descriptor, inheritable=False)
    os.close(nowhere)
