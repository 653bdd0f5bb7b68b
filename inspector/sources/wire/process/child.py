"""A server or a build as a child process, held together with all that it starts."""

import asyncio
import contextlib
import signal
from typing import Any

from inspector.model.target import ServerTarget
from inspector.model.text import show_exit_code
from inspector.system import native
from inspector.system.launch import CannotStart, Launch

_GRACE_SECONDS = 0.3
_KILL_SECONDS = 2.0
_GLANCE_SECONDS = 0.01


class Child:
    """Until it is closed, its whole tree ends with this program, even in a crash."""

    def __init__(self, process: asyncio.SubprocessTransport) -> None:
        self.process = process
        try:
            self._tree = native.process_tree(process.get_pid())
        except OSError:
            process.close()
            raise

    async def end(self, exited: asyncio.Event, has_tidied_up: asyncio.Event) -> None:
        """Asks, then insists. The last step also takes the children that it left."""
        try:
            if self._tree.ask_to_end():
                await wait_for(has_tidied_up, _GRACE_SECONDS)
        finally:
            self._tree.kill()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_KILL_SECONDS):
                await exited.wait()
                while self._tree.is_dying():
                    await asyncio.sleep(_GLANCE_SECONDS)

    def close(self) -> None:
        """The children that are left live on."""
        self.process.close()
        self._tree.release()


async def start_child(
    target: ServerTarget, launch: Launch, protocol: asyncio.SubprocessProtocol, **streams: Any
) -> Child:
    """Raises `CannotStart`. Shield it: cancelled halfway, it would leave children that nothing ends."""
    loop = asyncio.get_running_loop()
    program, *arguments = launch.words
    try:
        with native.without_our_libraries():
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
        raise CannotStart(message, native.TO_MAKE_IT_RUN) from error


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
