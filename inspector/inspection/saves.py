"""Notices saves. The system's events only say when to look; two scans say what has changed."""

import asyncio
import contextlib
import os
import platform
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from inspector.inspection.file_scan import MOST_ENTRIES, Scan, scan
from inspector.inspection.own_code import own_code
from inspector.inspection.own_writes import OwnWrites, is_code
from inspector.inspection.state import Run
from inspector.inspection.turns import on_thread
from inspector.model.target import GitTarget, PathTarget, ServerTarget, Target

_POLL_SECONDS = 1.0
_DOUBT_SECONDS = 2.0
_READY_MILLISECONDS = 200
# These systems watch a tree at no cost. Linux would walk it, ignored folders and all.
_WATCHES_TREES = sys.platform in ("darwin", "win32")


def places_of(target: Target, source_folder: Path | None) -> list[Path]:
    """The folders and files in which a save counts."""
    if isinstance(target, PathTarget):
        places = [target.path]
    elif isinstance(target, GitTarget):
        # Where git notes that a ref has moved. In a linked worktree they are elsewhere, and the clock tells.
        places = [target.repository / ".git" / name for name in ("HEAD", "refs", "packed-refs", "reftable")]
    else:
        places = [*own_code(target), *target.watched]
    if source_folder:
        places.append(source_folder)
    return list(dict.fromkeys(place.resolve() for place in places))


def what_is_watched(places: Sequence[Path], settings: str) -> str:
    """For the user, who can name further places with these `settings`."""
    outermost = [place for place in places if set(place.parents).isdisjoint(places)]
    if not outermost:
        return f"No code of the server's own was found. To verify on each save, use {settings}."
    return f"A save counts in {', '.join(map(str, outermost))}."


def _gets_no_events() -> bool:
    """Where the library would poll. It counts in whole seconds, and so would miss a quick second save."""
    forced = os.environ.get("WATCHFILES_FORCE_POLLING")
    if forced:
        return forced.lower() not in ("false", "disable", "disabled")
    return sys.platform == "linux" and "microsoft-standard" in platform.release().lower()  # WSL


def _as_at(moment: int, first: Scan) -> Scan:
    """Without what was saved while this first scan was under way."""
    since = range(moment, time.time_ns())
    return replace(first, files={path: facts for path, facts in first.files.items() if facts[0] not in since})


async def _pause(stop: asyncio.Event) -> None:
    with contextlib.suppress(TimeoutError):
        await asyncio.wait_for(stop.wait(), _POLL_SECONDS)


class Saves:
    def __init__(
        self,
        target: Target,
        source_folder: Path | None,
        outputs: Sequence[Path],
        on_save: Callable[[], None],
        tell: Callable[[str], None],
    ) -> None:
        self.places = places_of(target, source_folder)
        self._outputs = outputs
        self._on_save = on_save
        self._tell = tell
        self._has_build = isinstance(target, ServerTarget) and bool(target.build)
        self._writes_files = isinstance(target, ServerTarget)
        self._own_writes = OwnWrites(self.places, has_build=self._has_build)
        self._began = time.time_ns()
        self._scan: Scan | None = None
        self._scanning = asyncio.Lock()
        self._stirred = asyncio.Event()
        self._is_running = False
        self._run_does_all = False
        self._ended_run: Run | None = None
        self._run_has_ended = False
        self._ended_at: int | None = None  # by the clock that files are dated with
        self._idle_since = time.monotonic()
        self._doubt: asyncio.TimerHandle | None = None

    async def before_run(self) -> None:
        """Tells of each save so far, which the run will cover."""
        self._run_has_ended = self._is_running
        await self._look()
        if self._doubt:
            self._end_doubt()

    def run_began(self, *, code_may_differ: bool) -> None:
        self._is_running = self._writes_files
        self._run_does_all = code_may_differ or not self._has_build
        self._run_has_ended = False
        self._ended_at = None

    def run_ended(self, run: Run | None) -> None:
        if self._is_running and not self._run_has_ended:
            self._run_has_ended = True
            self._ended_run = run
            self._ended_at = time.time_ns()
            self._idle_since = time.monotonic()
            self._stirred.set()

    async def follow(self) -> None:
        """Until it is cancelled."""
        try:
            while self.places:
                await self._look()
                await self._follow_present_folders()
        finally:
            if self._doubt:
                self._doubt.cancel()

    async def _follow_present_folders(self) -> None:
        """Until a folder comes or goes."""
        assert self._scan is not None
        folders = self._scan.folders
        stop = asyncio.Event()
        listening = asyncio.create_task(self._listen(folders, stop))
        listening.add_done_callback(lambda _: self._stirred.set())
        try:
            while self._scan.folders == folders and not listening.done():
                await self._stirred.wait()
                self._stirred.clear()
                await self._look()
        finally:
            stop.set()
            await listening

    async def _listen(self, folders: set[str], stop: asyncio.Event) -> None:
        """Until it is stopped, or the system's watches have to be set again."""
        must_poll = _gets_no_events()
        try:
            if not must_poll:
                await self._hear_events(folders, stop)
        except* FileNotFoundError:  # it may soon be back
            await _pause(stop)
        # The system has no watches left, or the library cannot spell a name that is not UTF-8.
        except* (OSError, RuntimeError, UnicodeError):
            must_poll = True
        while must_poll and not stop.is_set():
            self._stirred.set()
            await _pause(stop)

    async def _hear_events(self, folders: set[str], stop: asyncio.Event) -> None:
        import watchfiles

        if not folders:
            await _pause(stop)
            return
        watched = folders
        if _WATCHES_TREES:
            watched = {folder for folder in folders if str(Path(folder).parent) not in folders}
        events = watchfiles.awatch(
            *watched,
            watch_filter=lambda _, path: self._may_matter(path),
            stop_event=stop,
            debounce=300,
            rust_timeout=_READY_MILLISECONDS,
            yield_on_timeout=True,
            recursive=_WATCHES_TREES,
            ignore_permission_denied=False,  # or it hides every failure to set a watch
        )
        is_first = True
        async with contextlib.aclosing(events):
            async for changes in events:
                # A watch goes with its folder, though a build or a checkout puts another in its place.
                if any(path in watched for change, path in changes if change != watchfiles.Change.modified):
                    return
                # The first look finds what was saved while the watches were being set.
                if changes or is_first:
                    self._stirred.set()
                is_first = False

    def _may_matter(self, path: str) -> bool:
        assert self._scan is not None
        if path in self._scan.left_out or self._own_writes.is_known(path):
            return False
        return path in self._scan.folders or str(Path(path).parent) in self._scan.folders

    async def _look(self) -> None:
        async with self._scanning:
            before = self._scan
            was_running = self._is_running
            if before and was_running and not self._run_has_ended:
                return  # what changes during a run is judged as a whole
            after = await on_thread(partial(scan, self.places, self._outputs))
            self._scan = after
            if after.is_cut and not (before and before.is_cut):
                self._tell(
                    f"The watch follows only the first {MOST_ENTRIES:,} files and folders."
                    " List what does not matter in .gitignore."
                )
            if before is None:
                before = _as_at(self._began, after)
                if was_running:
                    return
            if after.folders != before.folders:
                self._stirred.set()
            if was_running:
                self._is_running = False
                self._judge_run(before, after)
                self._judge_rest(self._code_saved_since_run(before, after))
            else:
                self._judge_rest(after.changed_since(before))
            while self._own_writes.unexpected:
                name = Path(self._own_writes.unexpected.pop()).name
                self._tell(f"{name} changes with every run, so the watch takes it for the server's own.")

    def _judge_run(self, before: Scan, after: Scan) -> None:
        run = self._ended_run
        self._ended_run = None
        is_whole = run is not None and not run.is_outage and self._run_does_all
        if run and run.comparison and run.comparison.differs:
            self._own_writes.note_difference()
        if not self._own_writes.saves_during_run(before, after, is_whole=is_whole):
            return
        if self._own_writes.is_in_doubt:
            self._doubt = asyncio.get_running_loop().call_later(_DOUBT_SECONDS, self._end_doubt)
        else:
            self._on_save()

    def _code_saved_since_run(self, before: Scan, after: Scan) -> set[str]:
        """On a busy machine the look comes late, and finds saves that the run cannot have made."""
        if self._ended_at is None:
            return set()
        since = range(self._ended_at, time.time_ns() + 1)
        changed = after.changed_since(before) & after.files.keys()
        return {path for path in changed if is_code(path) and after.files[path][0] in since}

    def _judge_rest(self, changed: set[str]) -> None:
        if self._writes_files:
            changed = self._own_writes.saves_between_runs(changed, time.monotonic() - self._idle_since)
        if changed:
            self._on_save()

    def _end_doubt(self) -> None:
        if self._doubt:
            self._doubt.cancel()
            self._doubt = None
        self._on_save()
