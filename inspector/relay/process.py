"""Runs the server as if the host had started it, and exits when the server does."""

import contextlib
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Sequence
from functools import partial
from typing import NoReturn

from inspector.relay.pumps import Pump, close_stream
from inspector.relay.system import native
from inspector.relay.tap import Tap, print_error
from inspector.system.bundle import restore_library_path

_NOT_FOUND = 127  # as in a shell
_NOT_RUNNABLE = 126
_EXIT_SECONDS = 0.5  # how long after closing its stdout a server may take to exit
_SWITCH_SECONDS = 0.0001  # the longest that a pump waits for the recording thread


def relay(command: Sequence[str], file: str | None) -> NoReturn:
    """Run the command, pass its streams through, and record them in `file` or in the data folder."""
    sys.setswitchinterval(_SWITCH_SECONDS)
    _fill_closed_streams()
    environment = host_environment()
    tap = Tap(command, environment, file)
    signals = _Signals(tap)
    server_in, to_server = os.pipe()
    from_server, server_out = os.pipe()
    from_log, server_log = os.pipe()
    try:
        server = native.start(command, environment, server_in, server_out, server_log)
    except OSError as error:
        _fail_to_start(command[0], error, tap)
    for descriptor in (server_in, server_out, server_log):
        os.close(descriptor)
    signals.forward_to(server)

    exited = threading.Event()
    outputs = [
        Pump(from_server, os.dup(1), partial(_copy_output, tap, exited)),
        Pump(from_log, os.dup(2), partial(tap.copy, "log")),  # keep stderr open for our own errors
    ]
    with contextlib.ExitStack() as while_it_runs:
        # SIGKILL cannot be forwarded, so something outside this process must kill the server.
        with contextlib.suppress(OSError):
            native.kill_when_we_exit(server.pid, while_it_runs)
        with native.signals_blocked():
            for thread in (Pump(0, to_server, partial(tap.copy, "host")), *outputs, tap):
                thread.start()
        status = server.wait()
    exited.set()
    signals.forwarder.close()
    for pump in outputs:
        pump.drain()
    signals.is_ending = True
    tap.finish(status)
    native.exit_with(status)


def _copy_output(tap: Tap, exited: threading.Event, chunk: bytes) -> None:
    """Record the server's stdout. If the server exits, ours stays open until that is recorded."""
    if chunk:
        tap.copy("server", chunk)
    elif not exited.wait(_EXIT_SECONDS):
        tap.copy("server", b"")
        close_stream(1)


def host_environment() -> dict[str, str]:
    """Return the environment that the host set, without what Python and the desktop bundle added."""
    environment = restore_library_path(native.environment_as_started())
    if getattr(sys, "frozen", False):
        return {name: value for name, value in environment.items() if not name.startswith("_PYI_")}
    return environment


def _fill_closed_streams() -> None:
    """Open the null device on any closed standard stream, so that no pipe gets descriptor 0, 1 or 2."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        pass
    os.close(descriptor)


def _fail_to_start(program: str, error: OSError, tap: Tap) -> NoReturn:
    status = _NOT_RUNNABLE
    if isinstance(error, FileNotFoundError):
        status = _NOT_FOUND
    # A whole command line in one argument is a common mistake, and may contain a credential.
    problem = f"{program.partition(' ')[0]} could not be started: {error.strerror}"
    print_error(problem)
    tap.start()
    tap.finish(status, problem)
    os._exit(status)


class _Signals:
    """Forwards signals, including those that arrive before the server has started."""

    def __init__(self, tap: Tap) -> None:
        self.is_ending = False
        self._tap = tap
        self._server: subprocess.Popen[bytes] | None = None
        self._early: list[int] = []
        for number in native.SIGNALS:
            if signal.getsignal(number) != signal.SIG_IGN:  # an ignored signal must stay so for the server
                signal.signal(number, self._receive)

    def forward_to(self, server: "subprocess.Popen[bytes]") -> None:
        self.forwarder = native.signal_forwarder(server.pid)
        self._server = server
        for number in native.SIGNALS:
            signal.signal(number, self._receive)
        for early in self._early:
            self._receive(early, None)
        self.forwarder.watch_group()

    def _receive(self, number: int, _frame: object) -> None:
        if self._server is None:
            self._early.append(number)
            return
        self._tap.note_signal(signal.Signals(number).name)
        if self._server.returncode is None:
            self.forwarder.forward(number)
        elif not self.is_ending and number in (signal.SIGINT, signal.SIGTERM):
            # The host is not reading the remaining output, and wants us to exit.
            self.is_ending = True
            self._tap.finish(self._server.returncode)
            native.exit_with(self._server.returncode)
