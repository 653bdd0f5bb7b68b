"""A server's build command: its output goes to the server log, and it ends with all of its children."""

import asyncio
import contextlib
import os
import signal
import subprocess
import sys
from dataclasses import replace

from inspector.model import logs
from inspector.model.command_lines import join_command
from inspector.model.credentials import masked_command
from inspector.model.replies import Failure, FailureKind
from inspector.model.secrets import Secrets
from inspector.model.target import ServerTarget
from inspector.model.text import shorten
from inspector.model.traffic import ServerLog, excerpt
from inspector.sources.wire.launch import CannotStart, Launch, launch_of
from inspector.sources.wire.stdio import NO_WINDOW, kill_tree, signal_group
from inspector.sources.wire.watchdog import ending_with_us

_GRACE_SECONDS = 0.3
_KILL_SECONDS = 2.0
_LINE_BYTES = 4000
_EVIDENCE_LINES = 12


async def run_build(target: ServerTarget, log: ServerLog, secrets: Secrets) -> Failure | None:
    """Gives why it failed, if it did. No host ever runs a build, so it gets all of the user's variables."""
    as_command = replace(target, command=target.build, inherit_env=True)
    secrets = Secrets([*secrets, *Secrets.of(as_command)])
    output = _Output(log, secrets)
    log.add(secrets.mask(f"$ {join_command(masked_command(target.build))}"))
    try:
        launch = await launch_of(as_command)
        code = await _run(launch, target, output)
    except CannotStart as error:
        return Failure(FailureKind.BUILD, f"The build could not start. {error}", next_step=error.next_step)
    if code == 0:
        return None
    message = f"The build failed with code {code}"
    if code < 0:
        message = f"The build was ended by signal {-code}"
    line = logs.telling_line("\n".join(output.lines))
    if line:
        message += f": `{shorten(line, 300).removesuffix('.')}`"
    evidence = "\n".join(logs.telling_end(output.lines, _EVIDENCE_LINES)).strip("\n")
    return Failure(FailureKind.BUILD, f"{message}.", evidence=evidence, exit_code=code)


class _Output(asyncio.SubprocessProtocol):
    def __init__(self, log: ServerLog, secrets: Secrets) -> None:
        self.lines: list[str] = []  # the first and the last, masked
        self.exited = asyncio.Event()
        self.drained = asyncio.Event()
        self._log = log
        self._secrets = secrets
        self._unfinished = b""

    def pipe_data_received(self, fd: int, data: bytes | str) -> None:
        assert not isinstance(data, str)
        *lines, rest = (self._unfinished + data).split(b"\n")
        self._unfinished = rest[: _LINE_BYTES + self._secrets.reach + 1]
        masked = [self._masked(line) for line in lines]
        self._log.add(*masked)
        self.lines += masked
        half = logs.SEARCHED_LINES // 2
        del self.lines[half:-half]

    def _masked(self, line: bytes) -> str:
        # A colour may stand in the middle of a secret.
        plain = logs.without_colours(line.decode(errors="replace"))
        return excerpt(plain.encode(), _LINE_BYTES, self._secrets).rstrip()

    def finish_line(self) -> None:
        if self._unfinished:
            self.pipe_data_received(1, b"\n")

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        self.drained.set()

    def process_exited(self) -> None:
        self.exited.set()


async def _run(launch: Launch, target: ServerTarget, output: _Output) -> int:
    # Cancelled halfway, the start would leave children that nothing ends.
    starting = asyncio.create_task(_start(launch, target, output))
    try:
        process = await asyncio.shield(starting)
    except asyncio.CancelledError:
        with contextlib.suppress(CannotStart), contextlib.closing(await starting) as process:
            await _end(process, output)
        raise
    with contextlib.closing(process), ending_with_us(process.get_pid()):
        try:
            await output.exited.wait()
        except asyncio.CancelledError:
            await _end(process, output)
            raise
        # A compiler's daemon may hold the pipe open. It is left to speed up the next build.
        await _wait_for(output.drained, _GRACE_SECONDS)
    output.finish_line()
    return process.get_returncode() or 0


async def _start(launch: Launch, target: ServerTarget, output: _Output) -> asyncio.SubprocessTransport:
    try:
        process, _ = await asyncio.get_running_loop().subprocess_exec(
            lambda: output,
            *launch.words,
            stdin=subprocess.DEVNULL,
            stderr=subprocess.STDOUT,
            cwd=target.cwd,
            env=launch.environment,
            start_new_session=os.name == "posix",
            creationflags=NO_WINDOW,
        )
    except (OSError, ValueError) as error:
        raise CannotStart(
            f"{target.build[0]}: {getattr(error, 'strerror', error)}.",
            "Make the file executable, or name its interpreter first, as in `sh build.sh`.",
        ) from error
    return process


async def _end(process: asyncio.SubprocessTransport, output: _Output) -> None:
    if sys.platform == "win32":
        await kill_tree(process.get_pid())
    else:
        try:
            signal_group(process.get_pid(), signal.SIGTERM)
            await _wait_for(output.drained, _GRACE_SECONDS)
        finally:
            signal_group(process.get_pid(), signal.SIGKILL)
    await _wait_for(output.exited, _KILL_SECONDS)


async def _wait_for(event: asyncio.Event, seconds: float) -> None:
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
