"""Programs on Linux and macOS."""

import contextlib
import functools
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from inspector.system.launch import Launch
from inspector.system.shell_helper import start_helper

assert sys.platform != "win32"

# Arguments of `Popen`: for a program of no concern to the terminal, and for the root of a `ProcessGroup`.
IN_BACKGROUND: dict[str, Any] = {"start_new_session": True}
AS_TREE = IN_BACKGROUND

SECONDS_TO_END_UNASKED = 0.3  # once its input is closed; a signal follows
TO_MAKE_IT_RUN = "Make the file executable, or name its interpreter first, as in `python server.py`."
SHELL_EXAMPLE = "sh -c '…'"
SHELL_EXPANDS_HOME = True
HAVE_ANOTHER_HOME: tuple[str, ...] = ()  # a shell expands `~` for any program
GIT = "git"

TEXT_EDITOR: tuple[str, ...] = ()
if sys.platform == "darwin":
    TEXT_EDITOR = ("open", "-t")

# `read` returns when the other end of its pipe closes, which the system does when we are gone.
_WATCHDOG = 'read _; kill -s TERM -- "-$1"; sleep 1; kill -s KILL -- "-$1"'


def has_display() -> bool:
    if sys.platform == "darwin":
        return True
    return any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")))


def is_program(path: Path) -> bool:
    return os.access(path, os.X_OK)


def program_at(path: Path) -> str | None:
    if os.path.exists(path):  # noqa: PTH110 - it never raises
        return str(path)
    return None


def program_named(name: str, environment: Mapping[str, str], folder: Path | None = None) -> str | None:
    """A relative entry of the PATH counts only for a command that has a working `folder`."""
    entries = [Path(entry) for entry in os.get_exec_path(environment)]
    if folder:
        entries = [folder / entry for entry in entries]
    return shutil.which(name, path=os.pathsep.join(str(entry) for entry in entries if entry.is_absolute()))


def prepared(launch: Launch) -> Launch:
    return launch


def without_our_libraries() -> contextlib.AbstractContextManager[None]:
    """Here they are inherited only through the environment."""
    return contextlib.nullcontext()


def login_path(environment: Mapping[str, str]) -> list[str]:
    """A desktop launcher does not run the profile in which version managers put `npx` and `uvx`."""
    shell = environment.get("SHELL")
    if not shell:
        return []
    return _login_path(shell, tuple(environment.items())).split(os.pathsep)


@functools.cache
def _login_path(shell: str, variables: tuple[tuple[str, str], ...]) -> str:
    try:
        output = subprocess.run(
            [shell, "-i", "-l", "-c", "/usr/bin/env"],
            env=dict(variables),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=5,
            check=False,
            **IN_BACKGROUND,
        ).stdout
    except (OSError, subprocess.TimeoutExpired):
        return ""
    lines = reversed(os.fsdecode(output).splitlines())
    return next((line.removeprefix("PATH=") for line in lines if line.startswith("PATH=")), "")


class ProcessGroup:
    """A process that was started `AS_TREE`, and all that it starts. Until released, they end when we do."""

    def __init__(self, pid: int) -> None:
        self._group = pid
        self._watchdog = start_helper(_WATCHDOG, str(pid))

    def ask_to_end(self) -> bool:
        """Gives whether the system has a way to ask."""
        self._signal(signal.SIGTERM)
        return True

    def kill(self) -> None:
        self._signal(signal.SIGKILL)

    def is_dying(self) -> bool:
        """Whether `kill` has yet to free their files and ports. Here it does so at once."""
        return False

    def release(self) -> None:
        with self._watchdog:
            self._watchdog.kill()

    def _signal(self, number: int) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self._group, number)


process_tree = ProcessGroup
