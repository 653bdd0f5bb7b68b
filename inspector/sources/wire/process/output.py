"""Collects the output and the exit of a process that only writes a log: a build, or an HTTP server."""

import asyncio
from collections.abc import Callable

from inspector.model import error_line
from inspector.model.evidence.traffic import log_bytes_to_keep, log_line
from inspector.model.secrets.known_secrets import Secrets

_STDOUT = 1


class ProcessOutput(asyncio.SubprocessProtocol):
    """The protocol for a process whose stderr is redirected to its stdout."""

    def __init__(self, add_to_log: Callable[..., None], secrets: Callable[[], Secrets]) -> None:
        self.lines: list[str] = []  # the first and last lines of the output, masked
        self.exited = asyncio.Event()
        self.drained = asyncio.Event()
        self._add_to_log = add_to_log
        self._secrets = secrets
        self._unfinished = b""

    def tail(self, lines: int) -> str:
        """Return the end of the output, with its error."""
        return "\n".join(error_line.tail_with_error(self.lines, lines)).strip("\n")

    def pipe_data_received(self, fd: int, data: bytes | str) -> None:
        assert not isinstance(data, str)
        secrets = self._secrets()
        *lines, rest = (self._unfinished + data).split(b"\n")
        self._unfinished = rest[: log_bytes_to_keep(secrets)]
        masked = [log_line(line, secrets) for line in lines]
        self._add_to_log(*masked)
        self.lines += masked
        half = error_line.SEARCHED_LINES // 2
        del self.lines[half:-half]

    def finish_line(self) -> None:
        if self._unfinished:
            self.pipe_data_received(_STDOUT, b"\n")

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        if fd == _STDOUT:
            self.drained.set()

    def process_exited(self) -> None:
        self.exited.set()
