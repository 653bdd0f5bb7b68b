"""A server or a build as a child process, tracked together with its descendants."""

import asyncio
import contextlib
import signal
from typing import Any

from inspector.model.settings.target import ServerTarget
from inspector.model.text import show_exit_code
from inspector.system import native
from inspector.system.launch import CannotStart, Launch

_GRACE_SECONDS = 0.3
_KILL_SECONDS = 2.0
_POLL_SECONDS = 0.01


class Child:
    """A child process. Until it is closed, it and its descendants stop when we exit, even in a crash."""

    def __init__(self, process: asyncio.SubprocessTransport) -> None:
        self.process = process
        try:
            self._tree = native.process_tree(process.get_pid())
        except OSError:
            process.close()
            raise

    async def end(
        self, exited: asyncio.Event, cleaned_up: asyncio.Event, seconds: float = _GRACE_SECONDS
    ) -> None:
        """Ask the process to exit and wait briefly for `cleaned_up`. Then kill it and its descendants."""
        try:
            if self._tree.terminate():
                await wait_for(cleaned_up, seconds)
        finally:
            self._tree.kill()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_KILL_SECONDS):
                await exited.wait()
                while self._tree.is_dying():
                    await asyncio.sleep(_POLL_SECONDS)

    def close(self) -> None:
        """Release the process, and leave any remaining descendants running."""
        self.process.close()
        self._tree.release()


async def start_child(
    target: ServerTarget, launch: Launch, protocol: asyncio.SubprocessProtocol, **streams: Any
) -> Child:
    """Start a process. Raises `CannotStart`. Use `asyncio.shield`: cancelling this may leave orphans."""
    loop = asyncio.get_running_loop()
    program, *arguments = launch.words
    try:
        with native.without_bundle_libraries():
            process, _ = await loop.subprocess_exec(
                lambda: protocol,
                program,
                *arguments,
                cwd=target.cwd,
                env=launch.environment,
                **streams,
                **native.AS_TREE,
            )
        return Child(process)
    except (OSError, ValueError) as error:
        reason = str(getattr(error, "strerror", error)).replace("%1", "it").rstrip(". ")
        message = f"The command {target.command[0]} could not be started: {reason}."
        raise CannotStart(message, native.NOT_RUNNABLE_ADVICE) from error


async def wait_for(event: asyncio.Event, seconds: float) -> None:
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()


def describe_exit(code: int) -> str:
    """Return a phrase such as "exited with code 1" or "was killed by SIGTERM"."""
    if code >= 0:
        return f"exited with code {show_exit_code(code)}"
    with contextlib.suppress(ValueError):
        return f"was killed by {signal.Signals(-code).name}"
    return f"was killed by signal {-code}"
