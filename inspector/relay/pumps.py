"""Moves the bytes of one stream. It holds one chunk at a time, so a slow reader slows the writer."""

import os
import select
import threading
from collections.abc import Callable

_CHUNK_BYTES = 64 * 1024
_GLANCE_SECONDS = 0.01
_PATIENCE_GLANCES = 25


class Pump(threading.Thread):
    """When either side closes, it closes the other. `copy` gets each chunk, and no bytes for the end."""

    def __init__(self, source: int, sink: int, copy: Callable[[bytes], None]) -> None:
        super().__init__(daemon=True)
        self._source = source
        self._sink = sink
        self._copy = copy
        self._is_writing = False

    def run(self) -> None:
        try:
            while chunk := self._read():
                self._copy(chunk)  # first, so that a request is always noted before its answer
                self._is_writing = True
                self._write(chunk)
                self._is_writing = False
            self._copy(b"")
        except OSError:
            pass  # the reader has gone, which the writer learns from the closing below
        finally:
            _close(self._sink)
            _close(self._source)

    def drain(self) -> None:
        """Waits for a slow reader as long as it takes, but not for a pipe that a grandchild keeps open."""
        glances = 0
        while self.is_alive() and glances < _PATIENCE_GLANCES:
            self.join(_GLANCE_SECONDS)
            if not self._is_writing:
                glances += 1

    def _read(self) -> bytes:
        while True:
            try:
                return os.read(self._source, _CHUNK_BYTES)
            except BlockingIOError:  # the host made it so, which Windows cannot
                select.select([self._source], [], [])

    def _write(self, chunk: bytes) -> None:
        rest = memoryview(chunk)
        while rest:
            try:
                rest = rest[os.write(self._sink, rest) :]
            except BlockingIOError:
                select.select([], [self._sink], [])


def _close(descriptor: int) -> None:
    """Its number stays taken, or the recording could be opened as stdout."""
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, descriptor, inheritable=False)
    os.close(nowhere)
