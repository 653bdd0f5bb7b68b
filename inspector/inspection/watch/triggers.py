"""Decides when a watch runs again: on a changed file, a notification, a local restart, or a timer.

Files are compared with their bytes at the start of the last full run. So a change during a run
causes one more run, whoever made it. If that keeps happening, the watch pauses.
"""

import asyncio
import random
import time
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

from inspector.inspection.state import Run, Trigger
from inspector.inspection.watch.files import EMPTY_DIGEST, WatchedFiles
from inspector.model.evidence.replies import FailureKind
from inspector.model.frozen import frozen
from inspector.model.settings.target import GitTarget, PathTarget, ServerTarget, Target
from inspector.model.text import some_of
from inspector.sources.wire.client import Client
from inspector.sources.wire.port import Port
from inspector.store.recordings import is_recording

MAX_RERUNS = 5

_MAX_LATE_RERUNS = 25  # a change during the client checks is most often the user's next save
_FIRST_RETRY_SECONDS = 1.0
_LONGEST_RETRY_SECONDS = 8.0
_DEBOUNCE_SECONDS = 0.1  # after watchfiles has waited for 50 ms without an event
_RESTART_SECONDS = 5.0  # how long a local server may be away before it is reported as down


@frozen
class RunCause:
    """Why a run starts."""

    trigger: Trigger | None  # `None` if the user asked for the run
    changed_files: tuple[str, ...] = ()
    must_build: bool = True


class Triggers:
    """Follows the changes that one watch reacts to."""

    def __init__(
        self,
        target: Target,
        roots: Sequence[Path],
        outputs: Sequence[Path],
        interval: float,
        notify: Callable[[str], None],
        interrupt: Callable[[bool], bool],
    ) -> None:
        """Start watching `roots`. `outputs` are our own files, which trigger no run.

        `interrupt` is called on each change, with whether an existing file was edited. It returns whether it
        cancelled something, and a run is then due even if the change is undone.
        """
        self.is_closed = False
        self._interrupt = interrupt
        self._interval = interval
        self._save_trigger = _save_trigger(target)
        self._can_loop = isinstance(target, ServerTarget)  # only a server or its build writes files
        self._files = WatchedFiles(roots, outputs, self._on_files_updated, notify)

        self._last_digests: dict[str, bytes] | None = None  # the digests when the last full run began
        self._dirty: set[str] = set()  # files changed during a run, even if they were changed back
        self._unverified: set[str] = set()  # changed files that a run set out to verify, but did not finish
        self._has_built = False
        self._is_running = False
        self._changed_during_run = False
        self._reruns = 0  # in a row, each for a change before the first result
        self._late_reruns = 0  # for a change during the client checks
        self._is_paused = False

        self._due: Trigger | None = None  # from a timer or a notification
        self._retry_seconds = _FIRST_RETRY_SECONDS
        self._backoff_seconds = 0.0
        self._backoff_until = 0.0
        self._error: BaseException | None = None
        self._woken = asyncio.Event()
        self._timer: asyncio.TimerHandle | None = None
        self._listening_to: Client | None = None
        self._listening: asyncio.Task[None] | None = None
        self._port = _local_port(target)
        self._probing: asyncio.Task[None] | None = None
        self._following = asyncio.create_task(self._files.follow())
        self._following.add_done_callback(self._on_task_done)

    @property
    def must_pause(self) -> bool:
        is_looping = self._reruns >= MAX_RERUNS or self._late_reruns > _MAX_LATE_RERUNS
        return self._changed_during_run and is_looping

    @property
    def unverified_files(self) -> tuple[str, ...]:
        """The names of the changed files that no finished run has covered."""
        return self._names(self._unverified | self._changes())

    def expects_run(self) -> bool:
        """Return whether a file has been edited. If so, a run is due even if the edit is undone."""
        self._dirty |= self._edits(self._changes())
        return bool(self._dirty)

    async def next(self) -> Trigger:
        """Wait until a run is due, and return its trigger."""
        while True:
            await self._woken.wait()
            await asyncio.sleep(_DEBOUNCE_SECONDS)
            if self._changes() and not self._is_running:
                await self._files.rescan()  # events come late, and a file that seems gone may be back
            self._woken.clear()
            if self._error:
                raise self._error
            if self._is_running:
                continue
            if not self._changes():
                self._changed_during_run = False
                if self._due:
                    return self._due
            elif self._changed_during_run and self._can_loop:
                return Trigger.CHANGE_DURING_RUN
            else:
                return self._save_trigger

    async def set_roots(self, roots: Sequence[Path]) -> None:
        """Replace the watched roots. A file that joins or leaves the watch does not count as changed."""
        if roots == self._files.roots:
            return
        self._files.roots = roots
        await self._files.rescan()
        old = self._last_digests or {}
        self._last_digests = {path: old.get(path, digest) for path, digest in self._files.digests.items()}

    def begin_partial_run(self) -> None:
        """Note that a run begins that verifies only some files, or that started before the watch did."""
        self._stop_waiting()
        self._is_running = True
        self._is_paused = False
        self._reruns = self._late_reruns = 0
        self._dirty |= self._unverified

    async def begin_full_run(self, trigger: Trigger | None) -> RunCause:
        """Note that a full run begins, which covers every change so far."""
        self._stop_waiting()
        await self._files.load()
        is_routine = trigger in (Trigger.TIMER, Trigger.RETRY, Trigger.NOTIFICATION, Trigger.RESTART)
        if is_routine:  # such a run skips the build, so look for changes that no event reported
            await self._files.rescan()
        changes = self._changes()
        if is_routine and changes:
            trigger = self._save_trigger
        if trigger is Trigger.CHANGE_DURING_RUN:
            self._reruns += 1
        else:
            self._reruns = self._late_reruns = 0
        self._reset_changes()
        self._is_running = True
        self._is_paused = False
        must_build = not is_routine or bool(self._unverified) or not self._has_built
        return RunCause(trigger, self._names(changes), must_build)

    def resume_full_run(self) -> None:
        """Note that the last run starts the server again, which may write files."""
        self._is_running = True
        self._reruns = 0  # the build and the first start wrote nothing
        self._late_reruns += 1

    async def end_full_run(self) -> bool:
        """Note that a full run has finished. Return whether a file changed meanwhile."""
        await self._files.rescan()
        self._has_built = True
        self._unverified = set()
        self._dirty = self._changes()
        self._changed_during_run = bool(self._dirty)
        self._is_running = False
        return self._changed_during_run

    async def pause(self) -> str:
        """Pause until the next save, and return the explanation for the user."""
        await self._files.rescan()
        changes = self._changes()
        self._stop_waiting()
        self._reset_changes()
        self._is_paused = True
        advice = "If the build or the server writes a file, ignore it"
        gitignore = self._files.gitignore_for(min(changes)) if changes else None
        if gitignore:
            advice += f" in `{gitignore}`"
        names = some_of([f"`{name}`" for name in self._names(changes)], 3)
        return (
            f"The watch has paused, because files keep changing during runs: {names}."
            f" The result is out of date until the next save. {advice}."
        )

    def on_idle(self, client: Client | None, last_run: Run | None, *, was_notified: bool) -> None:
        """Start the timer and listen for notifications when the queue empties. A running timer is kept."""
        if self._is_running:
            self._is_running = False
            self._changed_during_run = True  # `next` checks whether a file really changed
        self._woken.set()
        if self._is_paused or (last_run and last_run.needs_a_save):
            self._stop_waiting()
            return
        is_down = last_run is not None and last_run.is_outage
        self._listen_to(None if is_down else client)
        if self._timer or self._due:
            return
        self._back_off_notifications(last_run)
        if self._port and last_run:
            self._probing = asyncio.create_task(self._wait_for_restart(self._port, is_down))
            self._probing.add_done_callback(self._on_task_done)
        if is_down:
            self._set_timer(min(self._interval, self._retry_seconds), Trigger.RETRY)
            self._retry_seconds = min(2 * self._retry_seconds, _LONGEST_RETRY_SECONDS)
        elif was_notified:
            self._set_timer(self._backoff_seconds, Trigger.NOTIFICATION)
        else:
            self._set_timer(self._interval, Trigger.TIMER)
            self._retry_seconds = _FIRST_RETRY_SECONDS

    async def close(self) -> None:
        self.is_closed = True
        self._stop_waiting()
        self._files.stop()
        await asyncio.wait([self._following], timeout=1)

    def _changes(self) -> set[str]:
        if self._last_digests is None:
            return set()
        return self._dirty | {path for path, _ in self._last_digests.items() ^ self._files.digests.items()}

    def _reset_changes(self) -> None:
        self._unverified |= self._changes()
        self._last_digests = self._files.digests
        self._dirty = set()
        self._changed_during_run = False

    def _on_files_updated(self) -> None:
        if self._last_digests is None:
            self._last_digests = self._files.digests
        changes = self._changes()
        edits = self._edits(changes)
        if self._is_running:
            self._dirty |= edits
        if changes:
            if self._interrupt(bool(edits)):
                self._dirty |= changes
            self._woken.set()

    def _edits(self, changes: set[str]) -> set[str]:
        """Leave out files that are new, missing or empty, as during a rewrite with the same bytes."""
        written = (path for path in changes if self._files.digests.get(path, EMPTY_DIGEST) != EMPTY_DIGEST)
        return {path for path in written if path in (self._last_digests or ())}

    def _names(self, paths: Collection[str]) -> tuple[str, ...]:
        return tuple(map(self._files.short_name, sorted(paths)))

    def _back_off_notifications(self, last_run: Run | None) -> None:
        """Back off when notifications change nothing, since a server may send one on every connection."""
        comparison = last_run.comparison if last_run and last_run.trigger is Trigger.NOTIFICATION else None
        if comparison and not comparison.differs:
            self._backoff_seconds = min(2 * self._backoff_seconds or _FIRST_RETRY_SECONDS, self._interval)
        else:
            self._backoff_seconds = 0.0
        self._backoff_until = time.monotonic() + self._backoff_seconds

    def _listen_to(self, client: Client | None) -> None:
        if client is self._listening_to:
            return
        self._listening_to = client
        if self._listening:
            self._listening.cancel()
            self._listening = None
        if client:
            self._listening = asyncio.create_task(self._wait_for_notification(client))
            self._listening.add_done_callback(self._on_task_done)

    def _stop_waiting(self) -> None:
        """Cancel the timer, and stop listening for notifications and restarts."""
        self._due = None
        if self._probing:
            self._probing.cancel()
        self._listen_to(None)
        if self._timer:
            self._timer.cancel()
            self._timer = None

    def _set_timer(self, seconds: float, trigger: Trigger) -> None:
        # Jitter keeps many watchers of one server from arriving together.
        seconds *= random.uniform(0.8, 1.2)
        self._timer = asyncio.get_running_loop().call_later(seconds, self._on_timer, trigger)

    def _on_timer(self, trigger: Trigger) -> None:
        self._timer = None
        self._set_due(trigger)

    def _set_due(self, trigger: Trigger) -> None:
        self._due = self._due or trigger
        self._woken.set()

    def _on_task_done(self, task: asyncio.Task[None]) -> None:
        if not task.cancelled() and task.exception():
            self._error = task.exception()
            self._woken.set()

    async def _wait_for_notification(self, client: Client) -> None:
        await client.wait_for_change()
        was_stopped = client.failure is not None and client.failure.kind is FailureKind.STOPPED
        if not was_stopped:
            await asyncio.sleep(self._backoff_until - time.monotonic())
            self._set_due(Trigger.NOTIFICATION)
        self._listening_to = None

    async def _wait_for_restart(self, port: Port, is_down: bool) -> None:
        if not is_down:
            if not await port.wait_until_dropped():
                return
            await port.wait_until(is_open=True, seconds=_RESTART_SECONDS)
            self._set_due(Trigger.RESTART)
        elif not await port.listener():
            await port.wait_until(is_open=True)
            self._set_due(Trigger.RETRY)


def _local_port(target: Target) -> Port | None:
    """Return the port of an HTTP server on this machine that someone else starts."""
    if not isinstance(target, ServerTarget) or not target.url or target.start or target.proxy:
        return None
    port = Port(target.url)
    return port if port.is_local else None


def _save_trigger(target: Target) -> Trigger:
    if isinstance(target, GitTarget):
        return Trigger.REPOSITORY
    if isinstance(target, PathTarget) and is_recording(target.path):
        return Trigger.RECORDING
    return Trigger.SAVE
