"""The stdio transport: a child process that sends one message per line, and logs to stderr."""

import asyncio
import contextlib
import sys
from collections.abc import Mapping
from typing import cast

from inspector.model import error_line, limits
from inspector.model.announcements import announcements_in, may_announce, serves_only_http
from inspector.model.evidence.replies import Failure, FailureKind
from inspector.model.evidence.traffic import log_bytes_to_keep, log_line
from inspector.model.secrets.detect import masked_address
from inspector.model.settings.target import DEFAULT_TIMEOUT, ServerTarget
from inspector.sources.wire.call import Call
from inspector.sources.wire.process.child import Child, describe_exit, start_child, wait_for
from inspector.sources.wire.process.environment import environment_advice
from inspector.sources.wire.process.launch import launch_of
from inspector.sources.wire.recorder import Recorder
from inspector.sources.wire.transport import (
    CLOSED_BY_US,
    TOO_LARGE,
    ByteTransport,
    ConnectionFailed,
    Receiver,
)
from inspector.system import native
from inspector.system.launch import CannotStart, Launch

_STDIN = 0
_STDOUT = 1
_STDERR = 2
_GRACE_SECONDS = 0.3
_EXIT_SECONDS = 2.0  # the same as in the official SDKs
_STDERR_LINES_PER_CHUNK = 1000
_SILENCE_SECONDS = 3.0  # after a command says that it listens on a port
_PIPE_BYTES = limits.MIB  # the most that Linux allows by default
_MAX_STARTUP_LINES = 200  # that are searched for that


class StdioTransport(asyncio.SubprocessProtocol, ByteTransport):
    def __init__(
        self, target: ServerTarget, recorder: Recorder, receiver: Receiver, *, uses_login_path: bool = False
    ) -> None:
        self._uses_login_path = uses_login_path
        self._target = target
        self._recorder = recorder
        self._receiver = receiver
        self._spawning: asyncio.Task[None] | None = None
        self._child: Child | None = None
        self._unsent: list[bytes] = []
        self._line = bytearray()
        self._stderr_line = b""
        self._stderr_start = recorder.monitor.log.total
        self._exited = asyncio.Event()
        self._is_closing = False
        self._has_waited_for_exit = False
        self._is_over_limit = False
        self._has_answered = False
        self._startup_lines: list[str] = []  # of both streams, before the first message
        self._http_check: asyncio.TimerHandle | None = None

    async def start(self) -> None:
        try:
            launch = await launch_of(self._target, uses_login_path=self._uses_login_path)
            if self._is_closing:
                raise ConnectionFailed(CLOSED_BY_US)
            # Shielded, since cancelling it halfway would leave a child process that `close` cannot stop.
            self._spawning = asyncio.create_task(self._spawn(launch))
            await asyncio.shield(self._spawning)
        except CannotStart as error:
            failure = Failure(FailureKind.UNREACHABLE, str(error), next_step=error.next_step)
            raise ConnectionFailed(failure) from error

    async def _spawn(self, launch: Launch) -> None:
        self._child = await start_child(self._target, launch, self)
        self._stdin = cast(asyncio.WriteTransport, self._child.process.get_pipe_transport(_STDIN))
        _enlarge(self._child.process.get_pipe_transport(_STDOUT))

    async def send(self, call: Call) -> None:
        if not self._unsent:
            asyncio.get_running_loop().call_soon(self._flush)
        self._unsent.append(call.request)

    def _flush(self) -> None:
        """Write the messages of one turn of the event loop together, since each write wakes the server."""
        messages, self._unsent = self._unsent, []
        if messages and not self._stdin.is_closing():
            self._stdin.write(b"\n".join(messages) + b"\n")

    def _close_stdin(self) -> None:
        self._flush()
        self._stdin.close()

    def first_stderr(self) -> str:
        log = self._recorder.monitor.log
        return "\n".join(log.last(log.total - self._stderr_start)[: limits.STARTUP_LOG_LINES])

    def last_stderr(self, lines: int) -> str:
        log = self._recorder.monitor.log
        own = log.last(min(error_line.SEARCHED_LINES, log.total - self._stderr_start))
        return "\n".join(error_line.tail_with_error(own, lines))

    # Event loop callbacks. The loop would only log an exception, so each is passed to the receiver.

    def pipe_data_received(self, fd: int, data: bytes | str) -> None:
        try:
            assert not isinstance(data, str)
            data = bytes(data)  # on Windows, Python 3.11 gives a bytearray
            if fd == _STDERR:
                self._log(data)
            elif not self._is_over_limit and not self._is_closing:
                self._split(data)
        except Exception as error:
            self._receiver.crash(error)

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        if fd == _STDERR and self._stderr_line:
            self.pipe_data_received(_STDERR, b"\n")
        elif fd == _STDOUT:
            # The server's exit code and the end of its stderr arrive a moment later.
            asyncio.get_running_loop().call_later(_GRACE_SECONDS, self._report_end)

    def process_exited(self) -> None:
        self._exited.set()
        # Do not wait for the pipes to close: a child of the server may keep them open.
        asyncio.get_running_loop().call_later(_GRACE_SECONDS / 2, self._report_end)

    def connection_lost(self, exc: Exception | None) -> None:
        self._report_end()

    def _report_end(self) -> None:
        try:
            if self._child and not self._is_closing:
                self._receiver.end(self._exit_failure(self._child.process.get_returncode()))
        except Exception as error:
            self._receiver.crash(error)

    def _split(self, data: bytes) -> None:
        *lines, rest = data.split(b"\n")
        if lines and self._line:
            lines[0] = b"".join((self._line, lines[0]))
            self._line = bytearray()
        for line in lines:
            message = line.strip()
            if message and self._receiver.receive(message):
                self._has_answered = True
            elif message and self._is_starting:
                text = log_line(message, self._recorder.secrets)
                if may_announce(text):  # Express and Node log to stdout
                    self._recorder.monitor.log.add(text)
                self._note_startup([text])
        self._line += rest
        if len(self._line) > limits.MESSAGE_BYTES:
            self._line = bytearray()
            self._is_over_limit = True
            self._receiver.end(TOO_LARGE)

    def _log(self, data: bytes) -> None:
        secrets = self._recorder.secrets
        *lines, rest = (self._stderr_line + data).rsplit(b"\n", _STDERR_LINES_PER_CHUNK)
        self._stderr_line = rest[: log_bytes_to_keep(secrets)]
        texts = [log_line(line, secrets) for line in lines]
        self._recorder.monitor.log.add(*texts)
        if self._is_starting:
            self._note_startup(texts[:_MAX_STARTUP_LINES])

    @property
    def _is_starting(self) -> bool:
        return not self._has_answered and len(self._startup_lines) < _MAX_STARTUP_LINES

    def _note_startup(self, lines: list[str]) -> None:
        self._startup_lines += lines
        if self._http_check is None and any(map(may_announce, lines)):
            self._http_check = asyncio.get_running_loop().call_later(_SILENCE_SECONDS, self._check_for_http)

    def _check_for_http(self) -> None:
        """Give up on a silent command if it is clearly an HTTP server. If it may be one, only say so."""
        log = "\n".join(self._startup_lines)
        announcements = announcements_in(log)
        if self._has_answered or self._is_closing or not announcements:
            return
        if serves_only_http(log) and self._target.timeout <= DEFAULT_TIMEOUT:
            message = "The command listens on a port, and did not answer on stdio."
            self._receiver.end(Failure(FailureKind.TIMEOUT, message, evidence=self.last_stderr(12)))
        else:
            advice = announcements[0].advice(self._recorder.secrets.mask(masked_address(self._target)))
            self._recorder.monitor.notify(
                f"The command listens on a port, and is silent on stdio. Is it an HTTP server? {advice}"
            )

    def _exit_failure(self, code: int | None) -> Failure:
        if code is None:
            message = "The server closed its standard output."
        else:
            message = f"The server {describe_exit(code)}."
        next_step = "Run the command in a terminal to see why it exits. It must keep reading standard input."
        evidence = self.last_stderr(12)
        if not self._has_answered:
            next_step += environment_advice(self._target, evidence)
        return Failure(FailureKind.CLOSED, message, evidence=evidence, next_step=next_step, exit_code=code)

    async def wait_for_exit(self) -> None:
        """Close the server's stdin, and give it time to exit on its own."""
        self._is_closing = True
        if self._child:
            self._close_stdin()
            await wait_for(self._exited, _EXIT_SECONDS)
            self._has_waited_for_exit = True

    async def close(self, session_headers: Mapping[str, str]) -> None:
        self._is_closing = True
        if self._spawning:
            await asyncio.gather(self._spawning, return_exceptions=True)
        if self._child is None:
            return
        with contextlib.closing(self._child):
            try:
                if not self._has_waited_for_exit:
                    self._close_stdin()
                    await wait_for(self._exited, native.EXIT_GRACE_SECONDS)
            finally:
                await self._child.end(self._exited, cleaned_up=self._exited)


def _enlarge(stdout: asyncio.BaseTransport | None) -> None:
    """Enlarge the pipe where that is possible, so that the server can keep writing while we check a file."""
    if sys.platform == "linux" and stdout:
        import fcntl

        with contextlib.suppress(OSError, ValueError):  # the user's quota is used up, or the pipe has closed
            fcntl.fcntl(stdout.get_extra_info("pipe"), fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
