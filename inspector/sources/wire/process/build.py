"""Runs a server's build command, sends its output to the server log, and stops it with all its children."""

import asyncio
import contextlib
import subprocess
from dataclasses import replace

from inspector.model import error_line
from inspector.model.command_lines import join_command
from inspector.model.evidence.replies import Failure, FailureKind
from inspector.model.evidence.traffic import ServerLog, log_bytes_to_keep, log_line
from inspector.model.secrets.detect import masked_command
from inspector.model.secrets.known_secrets import Secrets
from inspector.model.settings.target import ServerTarget
from inspector.model.text import shorten, show_exit_code
from inspector.sources.wire.process.child import describe_exit, start_child, wait_for
from inspector.sources.wire.process.launch import launch_of
from inspector.system.launch import CannotStart, Launch

_GRACE_SECONDS = 0.3
_EVIDENCE_LINES = 12


async def run_build(target: ServerTarget, log: ServerLog, secrets: Secrets) -> Failure | None:
    """Run the build with our whole environment, since no host runs it. Return its failure, if any."""
    as_command = replace(target, command=target.build, inherit_env=True)
    secrets = Secrets([*secrets, *Secrets.of(as_command)])
    output = _Output(log, secrets)
    log.add(secrets.mask(f"$ {join_command(masked_command(target.build))}"))
    try:
        launch = await launch_of(as_command)
        code = await _run(launch, as_command, output)
    except CannotStart as error:
        return Failure(FailureKind.BUILD, f"The build could not start. {error}", next_step=error.next_step)
    if code == 0:
        return None
    message = f"The build failed with code {show_exit_code(code)}"
    if code < 0:
        message = f"The build {describe_exit(code)}"
    line = error_line.find_error_line("\n".join(output.lines))
    if line:
        message += f": `{shorten(line, 300).removesuffix('.')}`"
    evidence = "\n".join(error_line.tail_with_error(output.lines, _EVIDENCE_LINES)).strip("\n")
    return Failure(FailureKind.BUILD, f"{message}.", evidence=evidence, exit_code=code)


class _Output(asyncio.SubprocessProtocol):
    def __init__(self, log: ServerLog, secrets: Secrets) -> None:
        self.lines: list[str] = []  # the first and last lines of the output, masked
        self.exited = asyncio.Event()
        self.drained = asyncio.Event()
        self._log = log
        self._secrets = secrets
        self._unfinished = b""

    def pipe_data_received(self, fd: int, data: bytes | str) -> None:
        assert not isinstance(data, str)
        *lines, rest = (self._unfinished + data).split(b"\n")
        self._unfinished = rest[: log_bytes_to_keep(self._secrets)]
        masked = [log_line(line, self._secrets) for line in lines]
        self._log.add(*masked)
        self.lines += masked
        half = error_line.SEARCHED_LINES // 2
        del self.lines[half:-half]

    def finish_line(self) -> None:
        if self._unfinished:
            self.pipe_data_received(1, b"\n")

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        self.drained.set()

    def process_exited(self) -> None:
        self.exited.set()


async def _run(launch: Launch, target: ServerTarget, output: _Output) -> int:
    starting = asyncio.create_task(
        start_child(target, launch, output, stdin=subprocess.DEVNULL, stderr=subprocess.STDOUT)
    )
    try:
        child = await asyncio.shield(starting)
        await output.exited.wait()
    except asyncio.CancelledError:
        with contextlib.suppress(CannotStart), contextlib.closing(await starting) as child:
            await child.end(output.exited, cleaned_up=output.drained)
        raise
    with contextlib.closing(child):
        # A compiler's daemon may keep the pipe open. Leave it running to speed up the next build.
        await wait_for(output.drained, _GRACE_SECONDS)
    output.finish_line()
    return child.process.get_returncode() or 0
