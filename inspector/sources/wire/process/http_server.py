"""One run of a start command: an HTTP server that is started, waited for, and stopped with its children."""

import asyncio
import contextlib
import subprocess
from collections.abc import Callable
from dataclasses import replace

from inspector.model.announcements import announcements_in
from inspector.model.command_lines import join_command, split_variables
from inspector.model.evidence.replies import COMMAND_NOT_FOUND, Attempt, Failure, FailureKind, Step
from inspector.model.secrets.detect import masked_command
from inspector.model.secrets.known_secrets import Secrets
from inspector.model.settings.target import ServerTarget
from inspector.sources.wire.port import Port
from inspector.sources.wire.process.child import Child, describe_exit, start_child, wait_for
from inspector.sources.wire.process.environment import environment_advice
from inspector.sources.wire.process.launch import launch_of, login_path_adds_folders
from inspector.sources.wire.process.output import ProcessOutput
from inspector.system.launch import CannotStart

_DRAIN_SECONDS = 0.3
_EXIT_SECONDS = 5.0  # `docker run` and the like need time to stop what they started
_RELEASE_SECONDS = 2.0
_NOTICE_SECONDS = 3.0
_EVIDENCE_LINES = 12


class HttpServerProcess:
    """A server's process, from `start` until `stop`. Both are called once."""

    def __init__(
        self,
        target: ServerTarget,
        secrets: Callable[[], Secrets],
        add_to_log: Callable[..., None],
        notify: Callable[[str], None],
        on_exit: Callable[[Failure], None],
    ) -> None:
        variables, command = split_variables(target.start)
        # Python would hold back what it prints to a pipe.
        env = {"PYTHONUNBUFFERED": "1", **target.env, **variables}
        self._target = replace(target, command=command, env=env)
        self._start_seconds = max(target.timeout, target.wait)
        self._port = Port(target.url or "")
        self._secrets = secrets
        self._add_to_log = add_to_log
        self._notify = notify
        self._on_exit = on_exit
        self.output = ProcessOutput(add_to_log, secrets)
        self._spawning: asyncio.Task[Child] | None = None
        self._exiting: asyncio.Task[Failure] | None = None
        self._stopping: asyncio.Task[None] | None = None
        self._has_listened = False

    @property
    def is_running(self) -> bool:
        return self._has_listened and not self._stopping and not self.output.exited.is_set()

    async def start(self) -> Failure | None:
        """Start the server, and wait until it is ready. Return the failure, if any."""
        if listener := await self._port.listener():
            return Failure(
                FailureKind.UNREACHABLE,
                f"Port {self._port.number} is already in use, so the server was not started.",
                attempts=(Attempt(Step.PORT_CHECK, url=listener),),
            )
        self._add_to_log(self._secrets().mask(f"$ {join_command(masked_command(self._target.start))}"))
        failure = await self._run(uses_login_path=False)
        if failure and failure.exit_code == COMMAND_NOT_FOUND and await login_path_adds_folders(self._target):
            await self._end_child()
            self.output = ProcessOutput(self._add_to_log, self._secrets)
            failure = await self._run(uses_login_path=True)
        return failure

    async def exit_failure(self, seconds: float = 0) -> Failure | None:
        """Return how the server exited on its own, if it does so within `seconds`."""
        await wait_for(self.output.exited, seconds)
        if self._exiting and self.output.exited.is_set() and not self._stopping:
            return await asyncio.shield(self._exiting)
        return None

    async def stop(self) -> None:
        """Stop the server, and wait for its port. If cancelled, that goes on, and a new call waits for it."""
        self._stopping = self._stopping or asyncio.create_task(self._stop())
        await asyncio.shield(self._stopping)

    async def _run(self, *, uses_login_path: bool) -> Failure | None:
        try:
            launch = await launch_of(self._target, uses_login_path=uses_login_path)
            # Its stdin stays open, since some development servers exit when that ends.
            self._spawning = asyncio.create_task(
                start_child(self._target, launch, self.output, stderr=subprocess.STDOUT)
            )
            child = await asyncio.shield(self._spawning)
        except CannotStart as error:
            return Failure(FailureKind.UNREACHABLE, str(error), next_step=error.next_step)
        self._exiting = asyncio.create_task(self._wait_for_exit(child))
        ready = asyncio.create_task(self._port.wait_until_ready())
        noticing = asyncio.create_task(self._notice_another_port())
        try:
            await asyncio.wait(
                [ready, self._exiting], timeout=self._start_seconds, return_when=asyncio.FIRST_COMPLETED
            )
        finally:
            ready.cancel()
            noticing.cancel()
        if failure := await self.exit_failure():
            return failure
        # If the port is open but not ready in time, the run finds out why.
        self._has_listened = bool(await self._port.listener())
        return None if self._has_listened else await self.exit_failure(_DRAIN_SECONDS) or self._timed_out()

    async def _notice_another_port(self) -> None:
        """Tell the user of another port in the log. Keep waiting, since a server may open several."""
        while True:
            await asyncio.sleep(_NOTICE_SECONDS)
            ports = [each.port for each in announcements_in("\n".join(self.output.lines))]
            if ports and self._port.number not in ports:
                self._notify(
                    f"The server's log names port {ports[0]}, but the URL has port {self._port.number}."
                )
                return

    def _timed_out(self) -> Failure:
        self.output.finish_line()
        return Failure(
            FailureKind.TIMEOUT,
            f"Nothing listened on {self._port} within {self._start_seconds:g} s of the server's start.",
            evidence=self.output.tail(_EVIDENCE_LINES),
            attempts=(Attempt(Step.START_COMMAND),),
        )

    async def _wait_for_exit(self, child: Child) -> Failure:
        await self.output.exited.wait()
        await wait_for(self.output.drained, _DRAIN_SECONDS)  # a child of the server may keep the pipe open
        self.output.finish_line()
        code = child.process.get_returncode() or 0
        evidence = self.output.tail(_EVIDENCE_LINES)
        next_step = "Run the start command in a terminal to see why it exits."
        if not self._has_listened:
            next_step += environment_advice(self._target, evidence)
        failure = Failure(
            FailureKind.CLOSED,
            f"The server {describe_exit(code)}.",
            evidence=evidence,
            next_step=next_step,
            exit_code=code,
            attempts=(Attempt(Step.START_COMMAND),),
        )
        if not self._stopping:
            self._on_exit(failure)
        return failure

    async def _stop(self) -> None:
        was_serving = self._has_listened and not self.output.exited.is_set()
        await self._end_child()
        if self._has_listened:
            is_free = await self._port.wait_until(is_open=False, seconds=_RELEASE_SECONDS)
            if was_serving and not is_free:
                self._notify(f"The start command was stopped, but something still listens on {self._port}.")

    async def _end_child(self) -> None:
        if self._spawning is None:
            return
        with contextlib.suppress(CannotStart), contextlib.closing(await self._spawning) as child:
            await child.end(self.output.exited, cleaned_up=self.output.drained, seconds=_EXIT_SECONDS)
        self._spawning = None
        if self._exiting:
            await asyncio.wait([self._exiting], timeout=2 * _DRAIN_SECONDS)
