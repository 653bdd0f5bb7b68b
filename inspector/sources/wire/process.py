"""A stdio server's process: its bytes, its stderr, and its end with all of its children."""

import asyncio
import contextlib
import os
import signal
import subprocess
import sys
from collections.abc import AsyncIterator, Callable
from typing import cast

import anyio

from inspector.model import limits
from inspector.model.capture import StrayKind
from inspector.model.replies import Failure, FailureKind
from inspector.model.target import ServerTarget
from inspector.model.values import Json
from inspector.sources.wire.launch import CannotStart, launch_of
from inspector.sources.wire.ledger import TOO_LARGE, Ledger
from inspector.sources.wire.monitor import ConnectionFailed
from inspector.sources.wire.watchdog import ending_with_us

_STDIN, _STDOUT, _STDERR = 0, 1, 2
_GRACE_SECONDS = 0.3
_STDERR_LINE_BYTES = 4000
_STDERR_LINES_PER_CHUNK = 1000
_FEW_VARIABLES = (
    " It gets only a few of your environment variables, as from a host. If it needs another, pass that with"
    " --env NAME or all with --inherit-env; in the window, see the connection's settings."
)


class ServerProcess(asyncio.SubprocessProtocol):
    def __init__(self, ledger: Ledger, *, inherits_env: bool) -> None:
        self.on_message: Callable[[Json], None] = lambda _: None
        self.on_end: Callable[[], None] = lambda: None
        self._ledger = ledger
        self._line = bytearray()
        self._stderr_line = b""
        self._stderr_start = ledger.monitor.log.total
        self._exited = asyncio.Event()
        self._stopping = False
        self._may_lack_a_variable = not inherits_env  # until it has answered

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.SubprocessTransport, transport)
        self._stdin = cast(asyncio.WriteTransport, self._transport.get_pipe_transport(_STDIN))

    @property
    def pid(self) -> int:
        return self._transport.get_pid()

    def write(self, line: bytes) -> None:
        if not self._stdin.is_closing():
            self._stdin.write(line + b"\n")

    def pipe_data_received(self, fd: int, data: bytes | str) -> None:
        assert not isinstance(data, str)
        data = bytes(data)  # on Windows, Python 3.11 gives a bytearray
        if fd == _STDERR:
            self._log(data)
        elif not self._ledger.failure:
            self._split(data)

    def _split(self, data: bytes) -> None:
        *ends, rest = data.split(b"\n")
        for end in ends:
            line = bytes(self._line + end) if self._line else end
            self._line = bytearray()
            if not (line := line.strip()):
                continue
            if not line.startswith(b"{"):
                self._ledger.stray(StrayKind.NOT_A_MESSAGE, line)
            elif stand_in := self._ledger.receive(line):
                self._may_lack_a_variable = False
                self.on_message(stand_in)
        self._line += rest
        if len(self._line) > limits.MESSAGE_BYTES:
            self._line = bytearray()
            self._end(TOO_LARGE)

    def _log(self, data: bytes) -> None:
        *lines, rest = (self._stderr_line + data).rsplit(b"\n", _STDERR_LINES_PER_CHUNK)
        self._stderr_line = rest[: _STDERR_LINE_BYTES + self._ledger.secrets.reach + 1]
        self._ledger.monitor.log.add(
            *(self._ledger.excerpt(line, _STDERR_LINE_BYTES).rstrip() for line in lines)
        )

    def last_stderr(self, lines: int) -> str:
        log = self._ledger.monitor.log
        return "\n".join(log.last(min(lines, log.total - self._stderr_start)))

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        if fd == _STDERR and self._stderr_line:
            self._log(b"\n")
        elif fd == _STDOUT:
            # Its exit code and the end of its stderr are a moment behind.
            asyncio.get_running_loop().call_later(_GRACE_SECONDS, self._report_end)

    def process_exited(self) -> None:
        self._exited.set()
        asyncio.get_running_loop().call_later(_GRACE_SECONDS / 2, self._report_end)

    def _report_end(self) -> None:
        if self._stopping:
            return
        code = self._transport.get_returncode()
        if code is None:
            message = "The server closed its standard output."
        elif code < 0:
            message = f"The server was ended by signal {-code}."
        else:
            message = f"The server exited with code {code}."
        next_step = "Run the command in a terminal to see why it ends. It must keep reading standard input."
        if self._may_lack_a_variable:
            next_step += _FEW_VARIABLES
        self._end(Failure(FailureKind.CLOSED, message, evidence=self.last_stderr(12), next_step=next_step))

    def _end(self, failure: Failure) -> None:
        self._ledger.end(failure)
        self.on_end()

    async def stop(self) -> None:
        """Close its input, then ask, then insist; the last step also takes the children that it left."""
        self._stopping = True
        self._stdin.close()
        pid = self.pid
        if sys.platform == "win32":
            # The tree can be found only while its root lives.
            await anyio.run_process(["taskkill", "/T", "/F", "/PID", str(pid)], check=False)
        else:
            for ending in (signal.SIGTERM, signal.SIGKILL):
                with anyio.move_on_after(_GRACE_SECONDS):
                    await self._exited.wait()
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    os.killpg(pid, ending)
        with anyio.move_on_after(2):
            await self._exited.wait()
        self._transport.close()


@contextlib.asynccontextmanager
async def running(target: ServerTarget, ledger: Ledger) -> AsyncIterator[ServerProcess]:
    try:
        launch = await launch_of(target)
        with anyio.CancelScope(shield=True):
            _, process = await asyncio.get_running_loop().subprocess_exec(
                lambda: ServerProcess(ledger, inherits_env=target.inherit_env),
                *launch.words,
                cwd=target.cwd,
                env=launch.environment,
                start_new_session=sys.platform != "win32",
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
    except CannotStart as error:
        raise _cannot_start(str(error), error.next_step) from error
    except (OSError, ValueError) as error:
        raise _cannot_start(
            f"The command {target.command[0]} could not be started: {getattr(error, 'strerror', error)}.",
            "Make the file executable, or name its interpreter first, as in `python server.py`.",
        ) from error
    with ending_with_us(process.pid):
        try:
            yield process
        finally:
            with anyio.CancelScope(shield=True):
                await process.stop()


def _cannot_start(message: str, next_step: str) -> ConnectionFailed:
    return ConnectionFailed(Failure(FailureKind.UNREACHABLE, message, next_step=next_step))
