"""Finding, starting and stopping programs on Windows."""

import contextlib
import functools
import os
import subprocess
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from inspector.system import batch_files, win32
from inspector.system.launch import Launch

assert sys.platform == "win32"

_CREATE_SUSPENDED = 0x4

# `Popen` arguments: for a program that shows no console, and for the root of a `ProcessJob`.
IN_BACKGROUND: dict[str, Any] = {"creationflags": subprocess.CREATE_NO_WINDOW}
AS_TREE: dict[str, Any] = {"creationflags": subprocess.CREATE_NO_WINDOW | _CREATE_SUSPENDED}

EXIT_GRACE_SECONDS = 2.0  # the time to exit after stdin is closed, which is a server's only warning
NOT_RUNNABLE_ADVICE = (
    "Windows starts only .exe, .cmd and .bat files. Name its interpreter first, as in `py server.py`."
)
SHELL_EXAMPLE = 'cmd /c "…"'
SHELL_EXPANDS_HOME = False  # neither cmd.exe nor Windows PowerShell does
PROGRAMS_WITH_OWN_HOME: tuple[str, ...] = ("wsl", "bash", "ssh", "docker", "podman")  # own meaning of `~`
GIT = "git.exe"  # never a git.cmd, whose arguments cmd.exe would interpret

TEXT_EDITOR: tuple[str, ...] = ("notepad.exe",)

_BATCH_SUFFIXES = (".bat", ".cmd")
_SUFFIXES = (".com", ".exe", *_BATCH_SUFFIXES)  # in the order of the usual PATHEXT
_LINE_VARIABLE = "SKILLS_INSPECTOR_BATCH_LINE"


def has_display() -> bool:
    return True


def is_program(path: Path) -> bool:
    return _suffix_of(path) in _SUFFIXES


def program_at(path: Path) -> str | None:
    """Find the program at a path. Prefer `npx.cmd` to `npx`, which is a script for other systems."""
    return next(filter(_is_file, [*_spellings(path), str(path)]), None)


def program_named(name: str, environment: Mapping[str, str], folder: Path | None = None) -> str | None:
    """Find a program on the PATH. Search `folder` last, so that an untrusted file cannot replace `node`."""
    listed = next((value for key, value in environment.items() if key.upper() == "PATH"), "")
    entries = [Path(entry.strip('"')) for entry in listed.split(os.pathsep) if entry]
    if folder:
        entries = [*(folder / entry for entry in entries), folder]
    paths = (path for entry in entries if entry.is_absolute() for path in _spellings(entry / name))
    return next(filter(_is_file, paths), None)


def _spellings(path: Path) -> list[str]:
    if is_program(path):
        return [str(path)]
    return [f"{path}{suffix}" for suffix in _SUFFIXES]


def _is_file(path: str) -> bool:
    # An alias of the Microsoft Store, such as `python.exe`, is a link that cannot be followed.
    return os.path.lexists(path) and not os.path.isdir(path)  # noqa: PTH112 - it never raises


def _suffix_of(path: Path) -> str:
    # Windows ignores dots and spaces at the end of a file's name.
    return Path(path.name.rstrip(". ")).suffix.lower()


def prepared(launch: Launch) -> Launch:
    """Wrap a batch file in a call of cmd.exe. Raises `CannotStart`.

    The command line goes in a variable: no quoting hides `%NAME%`, but cmd.exe does not expand a value again.
    """
    program = Path(launch.words[0])
    if _suffix_of(program) not in _BATCH_SUFFIXES:
        return launch
    fragile = batch_files.fragile_characters(program.read_bytes())
    if any("%" in word for word in launch.words) and cmd_expands_twice():
        fragile += "%"
    line = batch_files.batch_line(launch.words, fragile)
    return Launch(_cmd(f"%{_LINE_VARIABLE}%"), launch.environment | {_LINE_VARIABLE: line})


def _cmd(command: str) -> tuple[str, ...]:
    # /d skips the user's AutoRun commands, and /v:off leaves `!NAME!` alone.
    return (str(Path(os.environ["SYSTEMROOT"], "System32", "cmd.exe")), "/d", "/v:off", "/c", command)


@functools.cache
def cmd_expands_twice() -> bool:
    """Return whether cmd.exe expands variables inside variables, as it does in older versions of Wine."""
    echoed = subprocess.run(
        _cmd("echo %FIRST%"),
        env=os.environ | {"FIRST": "%SECOND%", "SECOND": "twice"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        check=False,
        **IN_BACKGROUND,
    )
    return b"twice" in echoed.stdout


@contextlib.contextmanager
def without_bundle_libraries() -> Iterator[None]:
    """Keep programs started in this context from looking for their DLLs in the desktop bundle first."""
    bundle = getattr(sys, "_MEIPASS", None)
    if bundle is None:
        yield
        return
    win32.set_dll_directory(None)
    try:
        yield
    finally:
        win32.set_dll_directory(bundle)


def login_path(environment: Mapping[str, str]) -> list[str]:
    """Return no folders: on Windows, the desktop has the same PATH as a terminal."""
    return []


class ProcessJob:
    """A process started with `AS_TREE`, and its descendants. Until released, they stop when we exit."""

    def __init__(self, pid: int) -> None:
        self._job = win32.Job()
        # It was started suspended, so it has no child yet that the job would miss.
        with contextlib.suppress(PermissionError):  # a packaged program may refuse, and must still run
            self._job.add(pid)
        win32.resume(pid)

    def terminate(self) -> bool:
        """Return `False`: Windows has no way to ask a process to exit."""
        return False

    def kill(self) -> None:
        self._job.terminate()

    def is_dying(self) -> bool:
        """Return whether killed processes still have files or ports open."""
        return self._job.count_running() > 0

    def release(self) -> None:
        self._job.release()


process_tree = ProcessJob
