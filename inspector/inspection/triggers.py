"""What starts a round of a watch: a save, a notice from the server, or the clock."""

import asyncio
import contextlib
import os
import random
import time
from collections.abc import Sequence
from pathlib import Path

from inspector.inspection.state import Run
from inspector.model.replies import FailureKind
from inspector.model.target import GitTarget, PathTarget, Target
from inspector.sources.wire.client import Client
from inspector.store.files import is_draft
from inspector.store.recordings import is_recording

_FIRST_RETRY_SECONDS = 1.0
_LONGEST_RETRY_SECONDS = 8.0
_REST_SECONDS = 0.3  # for what comes in a burst
SAVED = "A file was saved"
_NOTICE = "The server changed"
# Not any file among the arguments: a log or a database changes with every run.
_SCRIPTS = (".py", ".js", ".mjs", ".cjs", ".ts", ".mts", ".rb", ".php", ".go", ".cs", ".dll", ".jar", ".sh")


class Triggers:
    """Saves are noticed all the time, so one that comes during a run is not lost."""

    def __init__(self, interval: float, ignored: Sequence[Path]) -> None:
        """`ignored` are the run's own outputs, which must not set off another run."""
        self._interval = interval
        self._ignored = ignored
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
        self._stop_following = asyncio.Event()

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

    def follow(self, target: Target, source_folder: Path | None) -> None:
        """Notices saves in the source folder and in the target: a path, git's refs, or a command's script."""
        self._stop_following.set()
        self._stop_following = asyncio.Event()
        paths = [path.resolve() for path in (*_own_paths(target), source_folder) if path]
        trigger = SAVED
        if isinstance(target, GitTarget):
            trigger = "The repository changed"
        elif isinstance(target, PathTarget) and is_recording(target.path):
            trigger = "The recording grew"
        task = asyncio.create_task(self._notice_saves(paths, trigger, self._stop_following))
        self._following.add(task)
        task.add_done_callback(self._following.discard)
        task.add_done_callback(self._note_fault)

    def run_began(self, *, covers_all: bool) -> None:
        self._disarm()
        if covers_all:
            self._trigger = None

    def wait_again(self, client: Client | None, last_run: Run | None) -> None:
        """For each time that the session falls idle. Only a run sets the clock back."""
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
        self._stop_following.set()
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
        self._trigger = self._trigger or trigger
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

    async def _notice_saves(self, paths: list[Path], trigger: str, stop: asyncio.Event) -> None:
        import watchfiles

        folders = {path for path in paths if path.is_dir()}
        files = set(paths) - folders
        is_work = watchfiles.DefaultFilter()  # as against .git, caches and editors' backups

        def is_relevant(change: watchfiles.Change, name: str) -> bool:
            path = Path(name)
            if path in self._ignored or is_draft(path):
                return False
            if change is watchfiles.Change.modified and path.is_dir():
                return False
            tops = (folder for folder in folders if path.is_relative_to(folder))
            return path in files or any(is_work(change, str(path.relative_to(top))) for top in tops)

        async def follow(places: set[Path], *, recursive: bool) -> None:
            if not places:
                return
            # If the system has no watches left, the clock still finds each change.
            with contextlib.suppress(OSError, RuntimeError):
                async for _ in watchfiles.awatch(
                    *places,
                    watch_filter=is_relevant,
                    stop_event=stop,
                    debounce=300,
                    recursive=recursive,
                    ignore_permission_denied=True,
                ):
                    self._set_off(trigger)

        # A file is watched through its folder, since editors save by replacing it.
        around_files = {path.parent for path in files}
        await asyncio.gather(follow(folders, recursive=True), follow(around_files, recursive=False))


def _own_paths(target: Target) -> list[Path]:
    if isinstance(target, PathTarget):
        return [target.path]
    if isinstance(target, GitTarget):
        # Where git notes that a ref has moved. In a linked worktree they are elsewhere, and the clock tells.
        places = (target.repository / ".git" / name for name in ("HEAD", "refs", "packed-refs", "reftable"))
        return [place for place in places if os.path.exists(place)]  # noqa: PTH110
    arguments = ((target.cwd or Path()) / word for word in target.command[1:])
    return [path for path in arguments if path.suffix in _SCRIPTS and os.path.isfile(path)]  # noqa: PTH113
