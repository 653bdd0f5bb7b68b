"""The relay on Linux and macOS, where it forwards signals and exits the same way as the server."""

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

from inspector.system.shell_helper import start_helper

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
_WITNESS_EXIT_SECONDS = 0.5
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
    """Remove the LC_CTYPE that Python sets, along with UTF-8 mode, when it starts in the C locale."""
    was_coerced = is_utf8_mode and "PYTHONUTF8" not in environment
    if was_coerced and environment.get("LC_CTYPE") in _COERCED_LOCALES:
        return {name: value for name, value in environment.items() if name != "LC_CTYPE"}
    return environment


def start(
    command: Sequence[str], environment: dict[str, str], stdin: int, stdout: int, stderr: int
) -> "subprocess.Popen[bytes]":
    # The server inherits the descriptors that the host left open, but none of our own.
    return subprocess.Popen(
        command, stdin=stdin, stdout=stdout, stderr=stderr, env=environment, close_fds=False
    )


class SignalForwarder:
    """Forwards signals to the server, except signals that it already received through the process group.

    To detect those, an idle `cat` (the "witness") runs in our group: a signal to the whole group kills it.
    """

    def __init__(self, pid: int) -> None:
        self._pid = pid
        self._witness: subprocess.Popen[bytes] | None = None

    def watch_group(self) -> None:
        witness = None
        with contextlib.suppress(OSError):  # without a witness, every signal is forwarded
            witness = start_helper("ulimit -c 0; exec cat", new_session=False)
        self._witness = witness

    def forward(self, number: int) -> None:
        with contextlib.suppress(ProcessLookupError):
            is_in_our_group = os.getpgid(self._pid) == os.getpgrp()
            if not (self._went_to_group(number) and is_in_our_group):
                os.kill(self._pid, number)

    def close(self) -> None:
        """Stop the witness, since a host may wait for the whole process group to exit."""
        if self._witness:
            _stop_witness(self._witness)

    def _went_to_group(self, number: int) -> bool:
        witness = self._witness
        if witness is None:
            return False
        self.watch_group()  # start the next witness first, since another signal may arrive meanwhile
        _stop_witness(witness)
        return witness.returncode == -number


def _stop_witness(witness: "subprocess.Popen[bytes]") -> None:
    with contextlib.suppress(subprocess.TimeoutExpired):
        witness.communicate(timeout=_WITNESS_EXIT_SECONDS)


@contextlib.contextmanager
def signals_blocked() -> Iterator[None]:
    """Block signals in threads started in this context, so that every signal wakes the main thread."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, SIGNALS)
    yield
    signal.pthread_sigmask(signal.SIG_SETMASK, before)


def kill_when_we_exit(pid: int, until: contextlib.ExitStack) -> None:
    watchdog = start_helper('read _; kill -KILL "$1"', str(pid))
    until.callback(watchdog.wait)
    until.callback(watchdog.kill)


def exit_with(status: int) -> NoReturn:
    """Exit with the server's exit code, or die from the same signal that killed the server."""
    if status < 0:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # our core dump must not replace the server's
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
