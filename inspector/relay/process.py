"""Runs the server as if the host had started it, and ends as the server ends."""

import contextlib
import os
import signal
import subprocess
import sys
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NoReturn

from inspector.relay.environment import host_environment
from inspector.relay.pumps import Pump
from inspector.relay.tap import Tap, complain
from inspector.relay.witness import Witness

_NOT_FOUND = 127  # as in a shell
_NOT_RUNNABLE = 126
_SWITCH_SECONDS = 0.0001  # the longest that a pump waits for the thread that records
_PASSED_ON = (
    "SIGHUP",
    "SIGINT",
    "SIGQUIT",
    "SIGTERM",
    "SIGUSR1",
    "SIGUSR2",
    "SIGALRM",
    "SIGWINCH",
    "SIGABRT",
)


def relay(command: Sequence[str], file: str | None) -> NoReturn:
    sys.setswitchinterval(_SWITCH_SECONDS)
    _fill_closed_streams()
    environment = host_environment()
    tap = Tap(command, environment, file)
    signals = _Signals(tap)
    server_in, to_server = os.pipe()
    from_server, server_out = os.pipe()
    from_log, server_log = os.pipe()
    try:
        server = _start(command, environment, (server_in, server_out, server_log))
    except OSError as error:
        _fail_to_start(command[0], error, tap)
    for descriptor in (server_in, server_out, server_log):
        os.close(descriptor)
    signals.pass_to(server)

    outputs = [
        Pump(from_server, 1, partial(tap.copy, "server")),
        Pump(from_log, os.dup(2), partial(tap.copy, "log")),  # stderr stays open for a last complaint
    ]
    with _ending_with_us(server):
        with signals.held_back():
            for thread in (Pump(0, to_server, partial(tap.copy, "host")), *outputs, tap):
                thread.start()
        status = server.wait()
    signals.dismiss_witness()
    for pump in outputs:
        pump.drain()
    signals.is_ending = True
    tap.finish(status)
    _end_with(status)


def _fill_closed_streams() -> None:
    """Or a pipe would take the number of one."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        pass
    os.close(descriptor)


def _start(
    command: Sequence[str], environment: dict[str, str], streams: tuple[int, int, int]
) -> "subprocess.Popen[bytes]":
    if sys.platform == "win32":
        from inspector.relay.windows import prepare

        command, environment = prepare(command, environment)
    stdin, stdout, stderr = streams
    # What the host left open is for the server. Our own descriptors are not inherited.
    return subprocess.Popen(
        command, stdin=stdin, stdout=stdout, stderr=stderr, env=environment, close_fds=sys.platform == "win32"
    )


def _fail_to_start(program: str, error: OSError, tap: Tap) -> NoReturn:
    status = _NOT_RUNNABLE
    if isinstance(error, FileNotFoundError):
        status = _NOT_FOUND
    # A whole command line in one word is a common slip, and may hold a credential.
    problem = f"{program.partition(' ')[0]} could not be started: {error.strerror}"
    complain(problem)
    tap.start()
    tap.finish(status, problem)
    os._exit(status)


class _Signals:
    """Passes signals on, also one that comes before the server has started."""

    def __init__(self, tap: Tap) -> None:
        self.is_ending = False
        self._tap = tap
        self._server: subprocess.Popen[bytes] | None = None
        self._witness: Witness | None = None
        self._early: list[int] = []
        if sys.platform == "win32":
            self._numbers = [signal.SIGINT, signal.SIGBREAK]
        else:
            self._numbers = [getattr(signal, name) for name in _PASSED_ON]
        for number in self._numbers:
            if signal.getsignal(number) != signal.SIG_IGN:  # the server must inherit that
                signal.signal(number, self._receive)

    def pass_to(self, server: "subprocess.Popen[bytes]") -> None:
        self._server = server
        for number in self._numbers:
            signal.signal(number, self._receive)
        for early in self._early:
            self._receive(early, None)
        if sys.platform != "win32":
            self._witness = Witness()

    def dismiss_witness(self) -> None:
        """A host may wait for the whole process group to end."""
        if self._witness:
            self._witness.dismiss()

    @contextlib.contextmanager
    def held_back(self) -> Iterator[None]:
        """Threads that start inside this get no signal, so each one wakes the main thread."""
        if sys.platform == "win32":
            yield
        else:
            before = signal.pthread_sigmask(signal.SIG_BLOCK, self._numbers)
            yield
            signal.pthread_sigmask(signal.SIG_SETMASK, before)

    def _receive(self, number: int, _frame: object) -> None:
        if self._server is None:
            self._early.append(number)
        elif self._server.returncode is None:
            self._tap.note_signal(signal.Signals(number).name)
            if sys.platform != "win32":  # there, the console tells each of its processes
                with contextlib.suppress(ProcessLookupError):
                    is_in_our_group = os.getpgid(self._server.pid) == os.getpgrp()
                    if not (self._went_to_group(number) and is_in_our_group):
                        os.kill(self._server.pid, number)
        elif not self.is_ending and number in (signal.SIGINT, signal.SIGTERM):
            # The host does not read the rest of the output, and wants an end.
            self.is_ending = True
            self._tap.finish(self._server.returncode)
            _end_with(self._server.returncode)

    def _went_to_group(self, number: int) -> bool:
        witness = self._witness
        if witness is None:
            return False
        self._witness = Witness()  # first, since another signal may come meanwhile
        return witness.dismiss() == number


def _ending_with_us(server: "subprocess.Popen[bytes]") -> contextlib.ExitStack:
    """A kill cannot be passed on, so something outside this process sees to it."""
    stack = contextlib.ExitStack()
    with contextlib.suppress(OSError):
        if sys.platform == "win32":
            from inspector.relay.windows import end_with_us

            end_with_us(server.pid)
        else:
            watcher = subprocess.Popen(
                ["/bin/sh", "-c", f"read line; kill -KILL {server.pid}"],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env={},
                start_new_session=True,
            )
            stack.callback(watcher.wait)
            stack.callback(watcher.kill)
    return stack


def _end_with(status: int) -> NoReturn:
    if sys.platform == "win32":
        os._exit(int.from_bytes(status.to_bytes(4), signed=True))
    if status < 0:
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # ours must not replace the server's
        if -status != signal.SIGKILL:
            signal.signal(-status, signal.SIG_DFL)
        signal.raise_signal(-status)
        status = 128 - status
    os._exit(status)
