"""Which files a watch follows, and how each stands. An ignored folder is never entered."""

import contextlib
import functools
import os
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

from pathspec import GitIgnoreSpec

from inspector.inspection.own_code import INSTALLED, is_too_broad
from inspector.inspection.turns import Checkpoint
from inspector.store.files import data_path

MOST_ENTRIES = 200_000

_TOOLS_FOLDERS = INSTALLED | {
    *(".git", ".hg", ".svn", ".jj", ".idea", ".vs", ".gradle", ".tox", ".nox", ".yarn", ".pnpm-store"),
    *("__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".hypothesis", ".cache", ".turbo"),
}
_MARKS_OF_A_TOOL = {"pyvenv.cfg", "CACHEDIR.TAG", "conda-meta"}
# Editors' backups and swap files, and our own drafts.
_PASSING = re.compile(r".*(~|\.sw[a-px]|\.py[cod]|___jb_\w+___)|\.#.*|#.*#|\..*\.tmp|\.DS_Store|4913")
_WRITTEN_BY_PROGRAMS = re.compile(
    r".*\.(log(\.\d+)?|pid|tmp|tsbuildinfo|skillsnap|skillsrec|(db|sqlite3?|duckdb)([-.](wal|shm|journal))?)"
)

# Each .gitignore that bears on a folder, outermost first: the folder that it stands in, and its text.
_Rules: TypeAlias = tuple[tuple[str, str], ...]


@dataclass
class Scan:
    files: dict[str, tuple[int, int]] = field(default_factory=dict)  # when each was written, and its size
    folders: set[str] = field(default_factory=set)  # to be watched
    left_out: set[str] = field(default_factory=set)  # in those folders
    is_cut: bool = False

    def changed_since(self, before: "Scan") -> set[str]:
        return {path for path, _ in self.files.items() ^ before.files.items()}


def scan(places: Sequence[Path], outputs: Collection[Path], checkpoint: Checkpoint) -> Scan:
    """A place counts even if it is ignored itself. Call it on a thread."""
    walk = _Walk({*map(str, outputs), str(data_path().resolve())}, checkpoint)
    for place in places:
        if os.path.isdir(place):
            walk.enter(str(place), _rules_above(place))
        else:
            # Through its folder, since editors save a file by replacing it, and it may not be there yet.
            walk.note_file(str(place))
            walk.note_folder_of(str(place))
    walk.found.left_out -= walk.found.folders | walk.found.files.keys()
    return walk.found


class _Walk:
    def __init__(self, outputs: set[str], checkpoint: Checkpoint) -> None:
        self.found = Scan()
        self._outputs = outputs
        self._checkpoint = checkpoint
        self._entered: set[str] = set()
        self._streams = _our_streams()

    def enter(self, top: str, rules: _Rules) -> None:
        waiting = [(top, rules, False)]
        while waiting:
            self._checkpoint()
            folder, rules, is_in_skill = waiting.pop()
            if len(self.found.files) + len(self.found.folders) > MOST_ENTRIES:
                self.found.is_cut = True
                return
            entries = self._entries_of(folder, is_top=folder == top)
            # A server serves all of a skill's files, whatever git makes of them, unless it is a project too.
            if "SKILL.md" in entries and ".gitignore" not in entries:
                is_in_skill = True
            if ".gitignore" in entries:
                rules = (*rules, *_rules_in(folder, ".gitignore"))
            for entry in entries.values():
                is_folder = os.path.isdir(entry)
                if self._is_left_out(entry, is_folder, rules, is_in_skill):
                    self.found.left_out.add(entry.path)
                elif is_folder:
                    waiting.append((entry.path, rules, is_in_skill))
                else:
                    self.note_file(entry.path)
                    if entry.is_symlink():  # the system tells of its saves where it really is
                        self.note_folder_of(os.path.realpath(entry))

    def note_folder_of(self, path: str) -> None:
        folder = os.path.dirname(path)
        if os.path.isdir(folder):
            self.found.folders.add(folder)

    def note_file(self, path: str) -> None:
        with contextlib.suppress(OSError):
            status = os.stat(path)
            if (status.st_dev, status.st_ino) in self._streams:
                self.found.left_out.add(path)
            else:
                self.found.files[path] = (status.st_mtime_ns, status.st_size)

    def _entries_of(self, folder: str, *, is_top: bool) -> dict[str, os.DirEntry[str]]:
        real = os.path.realpath(folder)
        if real in self._entered or (real != folder and is_too_broad(Path(real))):
            return {}
        self._entered.add(real)
        try:
            with os.scandir(folder) as listing:
                entries = {entry.name: entry for entry in listing}
        except OSError:
            return {}
        if not is_top and not _MARKS_OF_A_TOOL.isdisjoint(entries):
            return {}
        self.found.folders.add(folder)
        return entries

    def _is_left_out(
        self, entry: os.DirEntry[str], is_folder: bool, rules: _Rules, is_in_skill: bool
    ) -> bool:
        if entry.path in self._outputs or entry.name in _TOOLS_FOLDERS or _PASSING.fullmatch(entry.name):
            return True
        if is_in_skill:
            return False
        if is_folder:
            return _is_ignored(entry.path + os.sep, rules)
        return bool(_WRITTEN_BY_PROGRAMS.fullmatch(entry.name)) or _is_ignored(entry.path, rules)


def _our_streams() -> set[tuple[int, int]]:
    """The files that a shell may have sent our output to."""
    streams = set()
    for descriptor in (1, 2):
        with contextlib.suppress(OSError):
            status = os.fstat(descriptor)
            streams.add((status.st_dev, status.st_ino))
    return streams


@functools.lru_cache(maxsize=MOST_ENTRIES)  # matching takes most of a scan's time
def _is_ignored(path: str, rules: _Rules) -> bool:
    for folder, text in reversed(rules):
        answer = _patterns(text).check_file(path[len(folder) :].lstrip(os.sep)).include
        if answer is not None:
            return answer
    return False


def _rules_above(place: Path) -> _Rules:
    """From the top of its repository down. None count if they ignore the place itself."""
    rules: _Rules = ()
    for folder in (place, *place.parents):
        if is_too_broad(folder):
            break
        if folder != place:
            rules = (*_rules_in(str(folder), ".gitignore"), *rules)
        if os.path.exists(folder / ".git"):
            rules = (*_rules_in(str(folder), ".git/info/exclude"), *rules)
            break
    if _is_ignored(f"{place}{os.sep}", rules):
        return ()
    return rules


def _rules_in(folder: str, name: str) -> _Rules:
    path = Path(folder, name)
    with contextlib.suppress(OSError):
        if path.is_file():
            return ((folder, path.read_text("utf-8-sig", "surrogateescape")),)
    return ()


@functools.lru_cache(maxsize=256)
def _patterns(text: str) -> GitIgnoreSpec:
    return GitIgnoreSpec.from_lines(filter(_is_pattern, text.splitlines()), backend="simple")


def _is_pattern(line: str) -> bool:
    """Git passes over a line that is none, where the library would refuse the whole file."""
    try:
        GitIgnoreSpec.from_lines([line], backend="simple")
    except (ValueError, re.error):
        return False
    return True
