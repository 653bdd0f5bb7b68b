"""What the relay does on Linux and macOS: signals are passed on, and the server's end is repeated."""

import contextlib
import fcntl
import os
import resource
import signal
import stat
import subprocess
import sys
from collections.abc import Iterator, Sequence
from typing import NoReturn

from inspector.relay.group_signal import Witness

assert sys.platform != "win32"

SIGNALS = (
    signal.SIGHUP,
    signal.SIGINT,
    signal.SIGQUIT,
    signal.SIGTERM,
    signal.SIGUSR1,
    signal.SIGUSR2,
    signal.SIGALRM,
    signal.SIGWINCH,
    signal.SIGABRT,
)
HOSTS_WARN_BEFORE_KILLING = True
_COERCED_LOCALES = ("C.UTF-8", "C.utf8", "UTF-8")


def environment_as_started() -> dict[str, str]:
    try:
        with open("/proc/self/environ", "rb") as file:  # noqa: PTH123 - pathlib is slow to import
            entries = os.fsdecode(file.read()).split("\0")
    except OSError:
        return without_coercion(dict(os.environ), is_utf8_mode=bool(sys.flags.utf8_mode))
    pairs = (entry.partition("=") for entry in entries)
    return {name: value for name, equals, value in pairs if name and equals}


def without_coercion(environment: dict[str, str], *, is_utf8_mode: bool) -> dict[str, str]:
    """In the C locale, Python sets LC_CTYPE and turns its UTF-8 mode on."""
    was_coerced = is_utf8_mode and "PYTHONUTF8" not in environment
    if was_coerced and environment.get("LC_CTYPE") in _COERCED_LOCALES:
        return {name: value for name, value in environment.items() if name != "LC_CTYPE"}
    return environment


def start(
    command: Sequence[str], environment: dict[str, str], stdin: int, stdout: int, stderr: int
) -> "subprocess.Popen[bytes]":
    # What the host left open is for the server. Our own descriptors are not inherited.
    return subprocess.Popen(
        command, stdin=stdin, stdout=stdout, stderr=stderr, env=environment, close_fds=False
    )


class SignalForwarder:
    """Gives the server each signal that it has not had already."""

    def __init__(self, pid: int) -> None:
        self._pid = pid
        self._witness: Witness | None = None

    def watch_group(self) -> None:
        self._witness = Witness()

    def pass_on(self, number: int) -> None:
        with contextlib.suppress(ProcessLookupError):
            is_in_our_group = os.getpgid(self._pid) == os.getpgrp()
            if not (self._went_to_group(number) and is_in_our_group):
                os.kill(self._pid, number)

    def dismiss(self) -> None:
        """A host may wait for the whole process group to end."""
        if self._witness:
            self._witness.dismiss()

    def _went_to_group(self, number: int) -> bool:
        witness = self._witness
        if witness is None:
            return False
        self._witness = Witness()  # first, since another signal may come meanwhile
        return witness.dismiss() == number


@contextlib.contextmanager
def signals_held_back() -> Iterator[None]:
    """Threads that start inside this get no signal, so each one wakes the main thread."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, SIGNALS)
    yield
    signal.pthread_sigmask(signal.SIG_SETMASK, before)


def end_with_us(pid: int, until: contextlib.ExitStack) -> None:
    watcher = subprocess.Popen(
        ["/bin/sh", "-c", f"read line; kill -KILL {pid}"],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env={},
        start_new_session=True,
    )
    until.callback(watcher.wait)
    until.callback(watcher.kill)


def end_with(status: int) -> NoReturn:
    if status < 0:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # ours must not replace the server's
        if -status != signal.SIGKILL:
            signal.signal(-status, signal.SIG_DFL)
        signal.raise_signal(-status)
        status = 128 - status
    os._exit(status)


def open_to_append(path: str) -> int:
    return os.open(path, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o600)


def make_private(file: int) -> None:
    if stat.S_IMODE(os.fstat(file).st_mode) != 0o600:
        os.fchmod(file, 0o600)


def lock_until_closed(file: int) -> None:
    fcntl.flock(file, fcntl.LOCK_EX)


signal_forwarder = SignalForwarder
