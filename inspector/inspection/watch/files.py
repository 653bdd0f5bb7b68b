"""A digest of each watched file, kept up to date by `watchfiles`."""
# ruff: noqa: PTH112 - the methods of `Path` raise for a long name or an unreadable folder

import asyncio
import contextlib
import hashlib
import io
import os
import platform
import stat
import sys
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from inspector.inspection.queue import Checkpoint, Stopped, on_thread
from inspector.inspection.watch.ignoring import GITIGNORE, RULE_FILES, TOOL_FOLDER_MARKERS, IgnoreRules
from inspector.inspection.watch.roots import is_too_broad
from inspector.store.files import data_path, is_link

MAX_ENTRIES = 200_000
EMPTY_DIGEST = hashlib.sha256().digest()

_MAX_HASHED_BYTES = 64 << 20  # a larger file is compared by its size and times
_TIMESTAMP_STEP_SECONDS = 2.0  # of the coarsest file systems
_POLL_SECONDS = 1.0
# macOS and Windows watch a whole tree cheaply. Linux would use an inotify watch per folder, even if ignored.
_WATCHES_TREES = sys.platform in ("darwin", "win32")


@dataclass
class _FileIndex:
    """The watched files and folders. Paths are strings, since there may be very many."""

    digests: dict[str, bytes] = field(default_factory=dict)
    stamps: dict[str, tuple[int, ...]] = field(default_factory=dict)  # the same stamp means the same digest
    folders: dict[str, IgnoreRules] = field(default_factory=dict)
    # Paths outside `folders`, such as a link's target, and the folder that is watched for each.
    single_paths: dict[str, str] = field(default_factory=dict)
    is_truncated: bool = False


class WatchedFiles:
    def __init__(
        self,
        roots: Sequence[Path],
        outputs: Collection[Path],
        on_update: Callable[[], None],
        notify: Callable[[str], None],
    ) -> None:
        """Watch `roots`, even if ignored. `outputs` are our own files, which are never watched."""
        self.roots = roots
        self._outputs = {*map(str, outputs), str(data_path().resolve())}
        self._streams = _redirected_streams()
        self._on_update = on_update
        self._notify = notify
        self._index = _FileIndex()
        self._is_loaded = False
        self._lock = asyncio.Lock()
        self._stop = asyncio.Event()

    @property
    def digests(self) -> dict[str, bytes]:
        """The digest of each file. An update replaces the mapping, and never changes it."""
        return self._index.digests

    def short_name(self, path: str) -> str:
        enclosing = (root for root in self.roots if root in Path(path).parents)
        top = min(enclosing, key=lambda root: len(root.parts), default=Path(path).parent)
        return Path(path).relative_to(top).as_posix()

    def gitignore_for(self, path: str) -> Path | None:
        """Return the .gitignore to edit in order to ignore `path`, or `None` for a root or unwatched path."""
        rules = self._index.folders.get(str(Path(path).parent))
        if rules is None or Path(path) in self.roots:
            return None
        return Path(rules.gitignore_folder, GITIGNORE)

    async def load(self) -> None:
        """Read the files for the first time, unless they are already loaded."""
        async with self._lock:
            if not self._is_loaded:
                self._set_index(await on_thread(self._walk))

    async def rescan(self) -> None:
        """Scan all watched files now, since events come late and can get lost."""
        async with self._lock:
            self._set_index(await on_thread(self._walk))

    async def follow(self) -> None:
        """Keep the digests up to date until `stop` is called."""
        must_poll = _must_poll()
        with contextlib.suppress(Stopped):
            await self.load()
            while not self._stop.is_set():
                try:
                    if not must_poll and self._folders_to_watch():
                        await self._follow_events()
                        continue
                except* FileNotFoundError:
                    pass  # a folder has just been deleted
                # The system has no watches left, or a name is not UTF-8.
                except* (OSError, RuntimeError, UnicodeError):
                    must_poll = True
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(self._stop.wait(), _POLL_SECONDS)
                await self.rescan()

    def stop(self) -> None:
        self._stop.set()

    async def _follow_events(self) -> None:
        """Apply file system events, until the watches have to be set again."""
        import watchfiles

        index = self._index
        watched = self._folders_to_watch()
        events = watchfiles.awatch(
            *watched,
            watch_filter=None,
            stop_event=self._stop,
            debounce=300,
            rust_timeout=200,
            yield_on_timeout=True,
            recursive=_WATCHES_TREES,
            ignore_permission_denied=False,  # otherwise watchfiles hides every failure to set a watch
        )
        is_first = True
        async with contextlib.aclosing(events):
            async for changes in events:
                moved = {path for change, path in changes if change != watchfiles.Change.modified}
                # The first rescan finds what was saved before the watches were set.
                if is_first or any(map(self._changes_layout, moved)):
                    await self.rescan()
                if changes:
                    await self._update({path for _, path in changes})
                is_first = False
                # A watch ends when its folder is deleted, even if a build creates the folder again.
                if moved & watched or (self._index is not index and self._folders_to_watch() != watched):
                    return
                index = self._index

    def _folders_to_watch(self) -> set[str]:
        folders = {*self._index.folders, *self._index.single_paths.values()}
        if _WATCHES_TREES:
            return {folder for folder in folders if folders.isdisjoint(map(str, Path(folder).parents))}
        return folders

    def _changes_layout(self, path: str) -> bool:
        """Return whether adding or removing `path` can change more than one file of the index."""
        if path in self._index.folders or path in self._index.single_paths.values():
            return True
        if Path(path).name in RULE_FILES and str(Path(path).parent) in self._index.folders:
            return True
        return self._is_watched(path, is_folder=True) and (os.path.isdir(path) or is_link(path))

    def _is_watched(self, path: str, *, is_folder: bool) -> bool:
        folder, _, name = path.rpartition(os.sep)
        rules = self._index.folders.get(folder)
        if rules is None or path in self._outputs:
            return False
        return not rules.ignores(path, name, is_folder=is_folder)

    async def _update(self, paths: set[str]) -> None:
        files = [path for path in paths if self._is_watched(path, is_folder=False)]
        if not paths.isdisjoint(self._index.single_paths) or any(path.endswith(GITIGNORE) for path in files):
            await self.rescan()
        elif files:
            async with self._lock:
                self._set_index(await on_thread(partial(self._reread, files)))

    def _set_index(self, index: _FileIndex) -> None:
        if index.is_truncated and not self._index.is_truncated:
            self._notify(
                f"The watch follows only the first {MAX_ENTRIES:,} files and folders."
                " List what does not matter in .gitignore."
            )
        self._index = index
        self._is_loaded = True
        self._on_update()

    def _reread(self, files: list[str], checkpoint: Checkpoint) -> _FileIndex:
        index = replace(self._index, digests=dict(self._index.digests), stamps=dict(self._index.stamps))
        for path in files:
            checkpoint()
            index.digests.pop(path, None)
            index.stamps.pop(path, None)
            self._add_file(index, path)
        return index

    def _walk(self, checkpoint: Checkpoint) -> _FileIndex:
        """Build an index of the files under the roots. An ignored folder is never entered."""
        index = _FileIndex()
        waiting = []
        # The outermost root comes first, so that its rules apply to the others.
        for root in sorted(self.roots, reverse=True):
            if os.path.isdir(root):
                waiting.append((str(root), IgnoreRules.above(root)))
            else:
                self._add_file(index, str(root))
                _add_single_path(index, root)
        entered = set()
        while waiting and not index.is_truncated:
            checkpoint()
            if self._stop.is_set():
                raise Stopped
            folder, rules = waiting.pop()
            real = os.path.realpath(folder)
            if real not in entered and (real == folder or not is_too_broad(Path(real))):
                with contextlib.suppress(OSError):
                    waiting += self._add_folder(index, folder, rules)
                if folder in index.folders:
                    entered.add(real)
            index.is_truncated = len(index.digests) + len(index.folders) > MAX_ENTRIES
        return index

    def _add_folder(
        self, index: _FileIndex, folder: str, rules: IgnoreRules
    ) -> list[tuple[str, IgnoreRules]]:
        """Add the files of one folder, and return its subfolders."""
        with os.scandir(folder) as listing:
            entries = {entry.name: entry for entry in listing}
        if not TOOL_FOLDER_MARKERS.isdisjoint(entries) and Path(folder) not in self.roots:
            return []
        rules = index.folders[folder] = rules.inside(folder, entries)
        subfolders = []
        for name, entry in entries.items():
            is_subfolder = os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()
            if entry.path in self._outputs or rules.ignores(entry.path, name, is_folder=is_subfolder):
                continue
            if is_subfolder:
                subfolders.append((entry.path, rules))
                continue
            self._add_file(index, entry.path)
            if entry.is_symlink():
                _add_single_path(index, Path(os.path.realpath(entry)))
        return subfolders

    def _add_file(self, index: _FileIndex, path: str) -> None:
        try:
            status = os.stat(path)  # noqa: PTH116 - a `Path` for each file doubles the time of a rescan
        except OSError:
            return
        if not stat.S_ISREG(status.st_mode) or (status.st_dev, status.st_ino) in self._streams:
            return
        stamp = (status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)
        if self._index.stamps.get(path) == stamp:
            index.digests[path] = self._index.digests[path]
            index.stamps[path] = stamp
            return
        # A second save within one step of the file system's clock would have the same stamp.
        can_trust_stamp = abs(time.time() - status.st_mtime) > _TIMESTAMP_STEP_SECONDS
        digest = repr(stamp).encode()
        if status.st_size <= _MAX_HASHED_BYTES:
            try:
                with io.FileIO(path) as file:
                    digest = hashlib.sha256(file.readall()).digest()
            except FileNotFoundError:
                return
            except OSError:
                can_trust_stamp = False  # on Windows, its writer may still have it locked
        index.digests[path] = digest
        if can_trust_stamp:
            index.stamps[path] = stamp


def _add_single_path(index: _FileIndex, path: Path) -> None:
    """Watch a path through its nearest folder, since editors replace a file, and it may not exist yet."""
    for folder in path.parents:
        if os.path.isdir(folder):
            index.single_paths[str(path)] = str(folder)
            return
        path = folder


def _redirected_streams() -> set[tuple[int, int]]:
    """Return the device and inode of the files that a shell may have sent our output to."""
    streams = set()
    for descriptor in (1, 2):
        with contextlib.suppress(OSError):
            status = os.fstat(descriptor)
            streams.add((status.st_dev, status.st_ino))
    return streams


def _must_poll() -> bool:
    """Return whether watchfiles would poll. Its polling counts in whole seconds, and misses quick saves."""
    forced = os.environ.get("WATCHFILES_FORCE_POLLING")
    if forced:
        return forced.lower() not in ("false", "disable", "disabled")
    return sys.platform == "linux" and "microsoft-standard" in platform.release().lower()  # WSL
