"""Keeps a session's HTTP server running. Sessions with the same port and command share one process."""

import asyncio
import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

from inspector.checks.causes.failures.process import lost_its_port
from inspector.inspection.run.build import Build
from inspector.model import limits
from inspector.model.evidence.capture import Capture
from inspector.model.evidence.replies import Failure, FailureKind
from inspector.model.secrets.known_secrets import Secrets
from inspector.model.settings.target import ServerTarget, Target
from inspector.sources.wire.monitor import Monitor
from inspector.sources.wire.port import Port
from inspector.sources.wire.process.http_server import HttpServerProcess

_RESTARTED = Failure(FailureKind.STOPPED, "The server was stopped.")
_BROKEN = (FailureKind.CLOSED, FailureKind.UNREACHABLE)
_EXIT_SECONDS = 1.0  # a dying server drops its connections before it exits
_LOG_LINES = 50


class _SharedPort:
    """The only process that we run for a port, and the sessions that want one there."""

    def __init__(self) -> None:
        self.lock = asyncio.Lock()  # held to start, stop or begin to use the process
        self.members: set[StartedServer] = set()
        self.users: set[StartedServer] = set()  # the members that have used the current process
        self.process: HttpServerProcess | None = None
        self.recipe: object = None
        self.started = 0.0
        self._secrets = Secrets()

    def secrets(self) -> Secrets:
        """Return the secrets of all members, since the server may log one's token in another's report."""
        self._secrets.add(*(value for member in self.members for value in member.secrets))
        return self._secrets

    def add_to_log(self, *lines: str) -> None:
        for user in self.users:
            user.monitor.log.add(*lines)

    def end_connections(self, failure: Failure) -> None:
        for user in self.users:
            user.end_connections(failure)

    async def stop(self) -> None:
        if self.process:
            self.end_connections(_RESTARTED)
            await self.process.stop()
        self.process = None
        self.users = set()


_PORTS: dict[int, _SharedPort] = {}


def starter_of(target: Target, others: Iterable[Target]) -> ServerTarget | None:
    """Return the other target whose start command serves the port of a target that has none."""
    if not isinstance(target, ServerTarget) or not target.url or target.start:
        return None
    port = Port(target.url)
    starters = (each for each in others if isinstance(each, ServerTarget) and each.start)
    for starter in starters:
        if port.is_same(Port(starter.url or "")) and target.build in ((), starter.build):
            return starter
    return None


class StartedServer:
    """One session's hold on the server of a target with a start command.

    From `use` until `release`, no other session restarts the server. So two different commands for one
    port take turns.
    """

    def __init__(
        self,
        target: ServerTarget,
        monitor: Monitor,
        secrets: Secrets,
        end_connections: Callable[[Failure], None],
    ) -> None:
        self.monitor = monitor
        self.secrets = secrets
        self.end_connections = end_connections
        self._target = target
        self._number = Port(target.url or "").number
        folder = (target.cwd or Path()).resolve()
        self.recipe = (target.start, target.build, folder, frozenset(target.env.items()), target.inherit_env)
        self._opened = time.monotonic()
        self._process: HttpServerProcess | None = None  # the one that this session used last
        self._build = Build(target, monitor, secrets)
        self._is_idle = asyncio.Event()
        self._is_idle.set()

    async def use(
        self, *, restarts: bool = False, show_phase: Callable[[str], None] = lambda _: None
    ) -> Failure | None:
        """Build and start the server, if it is not running or `restarts`. Return the failure, if any."""
        self.release()
        port = _PORTS.setdefault(self._number, _SharedPort())
        port.members.add(self)
        async with port.lock:
            if not self._can_share(port, restarts):
                for user in list(port.users):
                    await user._is_idle.wait()
                if failure := await self._start(port, restarts, show_phase):
                    return failure
            assert port.process
            if self not in port.users:
                port.users.add(self)
                self.monitor.log.add(*port.process.output.lines)
            self._process = port.process
            self._is_idle.clear()
        return None

    def release(self) -> None:
        """Let other sessions restart the server. It keeps running."""
        self._is_idle.set()

    async def stop(self) -> None:
        """Stop the server, unless another session uses it."""
        self.release()
        port = _PORTS.get(self._number)
        if port is None or self not in port.members:
            return
        port.secrets()  # the server may still log them
        if port.users == {self}:
            async with port.lock:
                if port.users == {self}:
                    await port.stop()
        port.users.discard(self)
        port.members.discard(self)
        if not port.members:
            del _PORTS[self._number]

    async def exit_failure(self, seen: Failure | None) -> Failure | None:
        """Return how the server exited, if it has. `seen` is a request's failure, which may be the sign."""
        if self._process is None:
            return None
        return await self._process.exit_failure(_EXIT_SECONDS if seen and seen.kind in _BROKEN else 0)

    async def with_outcome(self, capture: Capture, initial: Capture) -> Capture:
        """Add the server's log to a run's capture, and its exit if it did not last the run."""
        failures = (capture.failure, *(reply.failure for reply in capture.replies()))
        failure = await self.exit_failure(next((f for f in failures if f and f.kind in _BROKEN), None))
        if failure and lost_its_port(failure):
            capture = initial  # another program sent the replies
        log = self._process.output.tail(_LOG_LINES) if self._process else ""
        if self._process and capture.direct_reads:
            first_lines = self._process.output.lines[: limits.STARTUP_LOG_LINES]
            capture = replace(capture, startup_log="\n".join(first_lines))
        return replace(capture, failure=failure or capture.failure, stderr=log)

    def _can_share(self, port: _SharedPort, restarts: bool) -> bool:
        if not (port.process and port.process.is_running and port.recipe == self.recipe):
            return False
        if not restarts:
            return True
        # Another session has just restarted it: since this one was opened, or for the same save.
        if self._process is None and port.started >= self._opened:
            return True
        return self not in port.users and not all(user._is_idle.is_set() for user in port.users)

    async def _start(
        self, port: _SharedPort, must_build: bool, show_phase: Callable[[str], None]
    ) -> Failure | None:
        await port.stop()
        self._process = None
        port.started = time.monotonic()
        if failure := await self._build.run(must_build=must_build, show_phase=show_phase):
            return failure
        show_phase("Starting the server")
        port.recipe = self.recipe
        port.users = {self}
        self._process = port.process = HttpServerProcess(
            self._target, port.secrets, port.add_to_log, self.monitor.notify, port.end_connections
        )
        try:
            return await port.process.start()
        finally:
            if not port.process.is_running:
                await port.stop()
