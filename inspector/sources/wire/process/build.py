"""Runs a server's build command, sends its output to the server log, and stops it with all its children."""

import asyncio
import contextlib
import subprocess
from dataclasses import replace

from inspector.model import error_line
from inspector.model.command_lines import join_command
from inspector.model.evidence.replies import Failure, FailureKind
from inspector.model.evidence.traffic import ServerLog
from inspector.model.secrets.detect import masked_command
from inspector.model.secrets.known_secrets import Secrets
from inspector.model.settings.target import ServerTarget
from inspector.model.text import shorten, show_exit_code
from inspector.sources.wire.process.child import describe_exit, start_child, wait_for
from inspector.sources.wire.process.launch import launch_of
from inspector.sources.wire.process.output import ProcessOutput
from inspector.system.launch import CannotStart, Launch

_GRACE_SECONDS = 0.3
_EVIDENCE_LINES = 12


async def run_build(target: ServerTarget, log: ServerLog, secrets: Secrets) -> Failure | None:
    """Run the build with our whole environment, since no host runs it. Return its failure, if any."""
    as_command = replace(target, command=target.build, inherit_env=True)
    secrets = Secrets([*secrets, *Secrets.of(as_command)])
    output = ProcessOutput(log.add, lambda: secrets)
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
    return Failure(FailureKind.BUILD, f"{message}.", evidence=output.tail(_EVIDENCE_LINES), exit_code=code)


async def _run(launch: Launch, target: ServerTarget, output: ProcessOutput) -> int:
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
