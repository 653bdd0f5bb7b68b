"""When to verify again."""

import asyncio
import contextlib
import os
import random
from collections.abc import AsyncIterator, Sequence
from pathlib import Path

import watchfiles

from inspector.inspection.workflow import Inspection
from inspector.model.target import PathTarget
from inspector.store.files import is_draft

INTERVAL_SECONDS = 30.0
_FIRST_RETRY_SECONDS = 1.0
# A server that gives notice of a change on every connection must not be verified without pause.
_REST_SECONDS = 0.3
# Not any file among the arguments: a log or a database changes with every run.
_SCRIPTS = (".py", ".js", ".mjs", ".cjs", ".ts", ".mts", ".rb", ".php", ".go", ".cs", ".dll", ".jar", ".sh")
_IS_WORK = watchfiles.DefaultFilter()  # as against .git, caches and editors' backups


class Watch:
    """Saves are noticed from the start, so one that comes during a run is not lost."""

    def __init__(self, inspection: Inspection, interval: float, saved: asyncio.Event) -> None:
        self._inspection = inspection
        self._interval = interval
        self._saved = saved
        self._retries = 0

    async def next_change(self) -> str:
        """Waits, and says what happened."""
        result, client = self._inspection.result, self._inspection.client
        is_down = result is not None and result.capture.failure is not None
        self._retries = self._retries + 1 if is_down else 0
        pause = (
            min(self._interval, _FIRST_RETRY_SECONDS * 2 ** min(self._retries - 1, 3))
            if is_down
            else self._interval
        )
        reasons = {
            asyncio.ensure_future(self._saved.wait()): "A file was saved",
            # Jitter keeps many watchers of one server from arriving together.
            asyncio.ensure_future(asyncio.sleep(pause * random.uniform(0.8, 1.2))): (
                "Trying again" if is_down else "Checking again"
            ),
        }
        if client and not is_down:
            reasons[asyncio.ensure_future(client.wait_for_change())] = "The server changed"
        try:
            done, _ = await asyncio.wait(reasons, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in reasons:
                task.cancel()
        await asyncio.sleep(_REST_SECONDS)
        self._saved.clear()
        return next(reason for task, reason in reasons.items() if task in done)


async def _notice_saves(
    paths: list[Path], ignored: Sequence[Path], saved: asyncio.Event, stop: asyncio.Event
) -> None:
    """A file is watched through its folder, since editors save by replacing it."""
    folders = [path for path in paths if path.is_dir()]
    files = {path for path in paths if path not in folders}

    def is_relevant(change: watchfiles.Change, name: str) -> bool:
        path = Path(name)
        if path in ignored or is_draft(path) or (change is watchfiles.Change.modified and path.is_dir()):
            return False
        top = next((folder for folder in folders if path.is_relative_to(folder)), None)
        return path in files or (top is not None and _IS_WORK(change, str(path.relative_to(top))))

    async def follow(places: set[Path], *, recursive: bool) -> None:
        # If the system has no watches left, the interval still finds each change.
        with contextlib.suppress(OSError, RuntimeError):
            changes = watchfiles.awatch(
                *places,
                watch_filter=is_relevant,
                stop_event=stop,
                debounce=300,
                recursive=recursive,
                ignore_permission_denied=True,
            )
            async for _ in changes:
                saved.set()

    wanted = ((set(folders), True), ({path.parent for path in files}, False))
    await asyncio.gather(*(follow(places, recursive=recursive) for places, recursive in wanted if places))


def _watched_paths(inspection: Inspection) -> list[Path]:
    """The source folder, and the target itself: a path, or the script that a command runs."""
    target = inspection.target
    if isinstance(target, PathTarget):
        own = [target.path]
    else:
        arguments = ((target.cwd or Path()) / word for word in target.command[1:])
        own = [path for path in arguments if path.suffix in _SCRIPTS and os.path.isfile(path)]  # noqa: PTH113
    return [path.resolve() for path in (*own, inspection.source_folder) if path]


@contextlib.asynccontextmanager
async def watching(
    inspection: Inspection, interval: float = INTERVAL_SECONDS, ignored: Sequence[Path] = ()
) -> AsyncIterator[Watch]:
    """`ignored` are the run's own outputs, which must not set off another run."""
    saved, stop = asyncio.Event(), asyncio.Event()
    noticing = asyncio.create_task(_notice_saves(_watched_paths(inspection), ignored, saved, stop))
    try:
        yield Watch(inspection, interval, saved)
    finally:
        stop.set()
        await asyncio.wait([noticing], timeout=1)
