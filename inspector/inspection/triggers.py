"""What starts a round of a watch: a save, a notice from the server, or the clock."""

import asyncio
import random
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from inspector.inspection.state import Run
from inspector.model.replies import FailureKind
from inspector.model.target import GitTarget, PathTarget, Target
from inspector.sources.wire.client import Client
from inspector.store.recordings import is_recording

if TYPE_CHECKING:
    from inspector.inspection.saves import Saves

_FIRST_RETRY_SECONDS = 1.0
_LONGEST_RETRY_SECONDS = 8.0
_REST_SECONDS = 0.3  # for what comes in a burst
SAVED = "A file was saved"
_NOTICE = "The server changed"


def code_may_differ(trigger: str | None) -> bool:
    """Whether a save or the user set a run off, and not the clock or a notice."""
    return trigger in (None, SAVED)


class Triggers:
    """Saves are noticed all the time, so one that comes during a run is not lost."""

    def __init__(self, interval: float, ignored: Sequence[Path], tell: Callable[[str], None]) -> None:
        """`ignored` are the run's own outputs, which must not set off another run."""
        self._interval = interval
        self._ignored = ignored
        self._tell = tell
        self._saves: Saves | None = None
        self._retry_seconds = _FIRST_RETRY_SECONDS
        self._calm_seconds = 0.0
        self._calm_until = 0.0
        self._trigger: str | None = None
        self._fault: BaseException | None = None
        self._woken = asyncio.Event()
        self._clock: asyncio.TimerHandle | None = None
        self._heard: Client | None = None
        self._listening: asyncio.Task[None] | None = None
        self._following: set[asyncio.Task[None]] = set()

    async def next(self) -> str:
        """Waits, and says what happened."""
        while True:
            await self._woken.wait()
            await asyncio.sleep(_REST_SECONDS)
            self._woken.clear()
            if self._fault:
                raise self._fault
            trigger = self._trigger
            self._trigger = None
            if trigger:
                return trigger

    def follow(self, target: Target, source_folder: Path | None) -> tuple[Path, ...]:
        """Notices saves in the source folder and in the target, and gives where that is."""
        from inspector.inspection.saves import Saves

        trigger = SAVED
        if isinstance(target, GitTarget):
            trigger = "The repository changed"
        elif isinstance(target, PathTarget) and is_recording(target.path):
            trigger = "The recording grew"
        for earlier in self._following:
            earlier.cancel()
        self._saves = Saves(target, source_folder, self._ignored, partial(self._set_off, trigger), self._tell)
        task = asyncio.create_task(self._saves.follow())
        self._following.add(task)
        task.add_done_callback(self._following.discard)
        task.add_done_callback(self._note_fault)
        return tuple(self._saves.places)

    def join_run(self) -> None:
        """For a watch that starts while a run is under way."""
        if self._saves:
            self._saves.run_began(code_may_differ=False)

    async def begin_run(self, trigger: str | None, *, covers_all: bool) -> None:
        self._disarm()
        if self._saves is None:
            return
        await self._saves.before_run()
        self._saves.run_began(code_may_differ=code_may_differ(trigger))
        # A round that the clock set off does not build, so it does not cover a save.
        if covers_all and (code_may_differ(trigger) or self._trigger != SAVED):
            self._trigger = None

    def wait_again(self, client: Client | None, last_run: Run | None) -> None:
        """For each time that the session falls idle. Only a run sets the clock back."""
        if self._saves:
            self._saves.run_ended(last_run)
        if last_run and last_run.build_failed:
            self._disarm()  # only a save can mend it
            return
        is_down = last_run is not None and last_run.is_outage
        self._listen_to(None if is_down else client)
        if self._clock:
            return
        self._calm_notices(last_run)
        if is_down:
            self._set_clock(min(self._interval, self._retry_seconds), "Trying again")
            self._retry_seconds = min(2 * self._retry_seconds, _LONGEST_RETRY_SECONDS)
        else:
            self._set_clock(self._interval, "Checking again")
            self._retry_seconds = _FIRST_RETRY_SECONDS

    def _calm_notices(self, last_run: Run | None) -> None:
        """A server that gives notice on every connection must not be verified without pause."""
        comparison = last_run.comparison if last_run and last_run.trigger == _NOTICE else None
        if comparison and not comparison.differs:
            self._calm_seconds = min(2 * self._calm_seconds or _FIRST_RETRY_SECONDS, self._interval)
        else:
            self._calm_seconds = 0.0
        self._calm_until = time.monotonic() + self._calm_seconds

    def _listen_to(self, client: Client | None) -> None:
        if client is self._heard:
            return
        self._heard = client
        if self._listening:
            self._listening.cancel()
            self._listening = None
        if client:
            self._listening = asyncio.create_task(self._notice_change(client))
            self._listening.add_done_callback(self._note_fault)

    async def close(self) -> None:
        self._disarm()
        for task in self._following:
            task.cancel()
        if self._following:
            await asyncio.wait(self._following, timeout=1)

    def _disarm(self) -> None:
        self._listen_to(None)
        if self._clock:
            self._clock.cancel()
            self._clock = None

    def _set_clock(self, seconds: float, trigger: str) -> None:
        # Jitter keeps many watchers of one server from arriving together.
        seconds *= random.uniform(0.8, 1.2)
        self._clock = asyncio.get_running_loop().call_later(seconds, self._ring, trigger)

    def _ring(self, trigger: str) -> None:
        self._clock = None
        self._set_off(trigger)

    def _set_off(self, trigger: str) -> None:
        if self._trigger is None or trigger == SAVED:
            self._trigger = trigger
        self._woken.set()

    def _note_fault(self, task: asyncio.Task[None]) -> None:
        if not task.cancelled() and task.exception():
            self._fault = task.exception()
            self._woken.set()

    async def _notice_change(self, client: Client) -> None:
        await client.wait_for_change()
        is_our_doing = client.failure is not None and client.failure.kind is FailureKind.STOPPED
        if not is_our_doing:
            await asyncio.sleep(self._calm_until - time.monotonic())
            self._set_off(_NOTICE)
        self._heard = None
