"""The relay on Windows, where the console delivers signals and a job object stops the server."""

import contextlib
import errno
import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from inspector.system import native, win32
from inspector.system.launch import CannotStart, Launch

assert sys.platform == "win32"

import nt  # noqa: E402

SIGNALS = (signal.SIGINT, signal.SIGBREAK)

open_to_append = win32.open_to_append
signals_blocked = contextlib.nullcontext


def environment_as_started() -> dict[str, str]:
    return dict(nt.environ)  # `os.environ` has the names in upper case


def start(
    command: Sequence[str], environment: dict[str, str], stdin: int, stdout: int, stderr: int
) -> "subprocess.Popen[bytes]":
    """Start the server. Find its program with or without a suffix, and run a batch file through cmd.exe."""
    name, *arguments = command
    if Path(name).name == name:
        program = native.program_named(name, environment, Path.cwd())
    else:
        program = native.program_at(Path(name).absolute())
    try:
        launch = native.prepared(Launch((program or name, *arguments), environment))
    except CannotStart as error:
        raise OSError(errno.EINVAL, f"{error} {error.next_step}") from error
    options = {}
    if not win32.has_console():
        options = native.IN_BACKGROUND  # or the server would open a console window
    with native.without_bundle_libraries():
        return subprocess.Popen(
            launch.words, stdin=stdin, stdout=stdout, stderr=stderr, env=launch.environment, **options
        )


class ConsoleSignals:
    """A signal forwarder that does nothing, since a console signals all of its processes."""

    def __init__(self, pid: int) -> None: ...

    def watch_group(self) -> None: ...

    def forward(self, number: int) -> None: ...

    def close(self) -> None: ...


def kill_when_we_exit(pid: int, until: contextlib.ExitStack) -> None:
    job = win32.Job(takes_children=False)  # like a host, kill the server but not its children
    job.add(pid)
    until.callback(job.release)


def exit_with(status: int) -> NoReturn:
    os._exit(int.from_bytes(status.to_bytes(4), signed=True))


def make_private(file: int) -> None:
    """Do nothing: a file inherits its folder's permissions, and the default folder is private."""


def lock_until_closed(file: int) -> None:
    """Do nothing: on Windows, a lock would make the writes of other relays fail."""


signal_forwarder = ConsoleSignals
