"""Finding, starting and stopping programs on Linux and macOS."""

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

# `Popen` arguments: for a program that is detached from the terminal, and for the root of a `ProcessGroup`.
IN_BACKGROUND: dict[str, Any] = {"start_new_session": True}
AS_TREE = IN_BACKGROUND

EXIT_GRACE_SECONDS = 0.3  # the time to exit after stdin is closed, before a signal is sent
NOT_RUNNABLE_ADVICE = "Make the file executable, or name its interpreter first, as in `python server.py`."
SHELL_EXAMPLE = "sh -c '…'"
SHELL_EXPANDS_HOME = True
PROGRAMS_WITH_OWN_HOME: tuple[str, ...] = ()  # a shell expands `~` for any program
GIT = "git"

TEXT_EDITOR: tuple[str, ...] = ()
if sys.platform == "darwin":
    TEXT_EDITOR = ("open", "-t")

# `read` returns when its pipe closes, which happens when we exit.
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
    """Find a program on the PATH. Relative PATH entries count only if a working `folder` is given."""
    entries = [Path(entry) for entry in os.get_exec_path(environment)]
    if folder:
        entries = [folder / entry for entry in entries]
    return shutil.which(name, path=os.pathsep.join(str(entry) for entry in entries if entry.is_absolute()))


def prepared(launch: Launch) -> Launch:
    return launch


def without_bundle_libraries() -> contextlib.AbstractContextManager[None]:
    """Do nothing: here a child finds the desktop bundle's libraries only through its environment."""
    return contextlib.nullcontext()


def login_path(environment: Mapping[str, str]) -> list[str]:
    """Return the login shell's PATH. Desktop launchers skip the profile that adds `npx` and `uvx`."""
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
    """A process started with `AS_TREE`, and its descendants. Until released, they stop when we exit."""

    def __init__(self, pid: int) -> None:
        self._group = pid
        self._watchdog = start_helper(_WATCHDOG, str(pid))

    def terminate(self) -> bool:
        """Ask the processes to exit. Return `True`, since this system can ask, unlike Windows."""
        self._signal(signal.SIGTERM)
        return True

    def kill(self) -> None:
        self._signal(signal.SIGKILL)

    def is_dying(self) -> bool:
        """Return whether killed processes still have files or ports open. Here they are freed at once."""
        return False

    def release(self) -> None:
        with self._watchdog:
            self._watchdog.kill()

    def _signal(self, number: int) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self._group, number)


process_tree = ProcessGroup
