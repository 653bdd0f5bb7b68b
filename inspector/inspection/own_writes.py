"""Tells a save from what a build or a server writes. No system says who wrote a file, so the rhythm must.

A file that changes during a run gets another run, so that no save is lost. If it changes during that one
too, and the next, the runs themselves are writing it.
"""

import os
from collections import Counter
from pathlib import Path

from inspector.inspection.file_scan import Scan
from inspector.inspection.own_code import BUILT, SCRIPTS

_WRITTEN_BY_HAND = SCRIPTS | {".md", ".rs", ".kt", ".c", ".cpp", ".h", ".swift", ".ex", ".toml"}
# In how many runs in a row a file must change, to be taken for their output.
_RUNS_FOR_DATA = 2
_RUNS_FOR_CODE = 3
_RUNS_AFTER_QUIET = 6  # once it has sat through a run untouched
_AFTERMATH_SECONDS = 2.0  # a server that has just started is still writing
_BEAT_TOLERANCE_SECONDS = 0.4
_BEATS = 3


class OwnWrites:
    def __init__(self, places: list[Path], *, has_build: bool) -> None:
        self.is_in_doubt = False  # a pause would show whether someone is typing
        self.unexpected: list[str] = []  # files that are left out from now on, of which the user should hear
        self._places = places
        self._has_build = has_build
        self._streaks: Counter[str] = Counter()
        self._quiet: set[str] = set()
        self._of_runs: set[str] = set()
        self._beats: dict[str, list[float]] = {}
        self._of_timers: set[str] = set()

    def saves_during_run(self, before: Scan, after: Scan, *, is_whole: bool) -> set[str]:
        """`is_whole` says that the run did all that any run does."""
        changed = after.changed_since(before)
        if is_whole:
            untouched = after.files.keys() - changed
            self._quiet |= untouched
            self._of_runs -= untouched  # it was someone typing after all
        names = {path: _names_for(path, before, after) for path in changed - self._of_timers}
        self._streaks = Counter({name: self._streaks[name] + 1 for each in names.values() for name in each})
        saves = set()
        for path, own_names in names.items():
            if self._has_build and self._is_in_built_folder(path):
                continue
            self._learn(path, own_names)
            if self._of_runs.isdisjoint(own_names):
                saves.add(path)
        self.is_in_doubt = any(self._streaks[path] > 1 for path in saves)
        return saves

    def saves_between_runs(self, changed: set[str], seconds_since_run: float) -> set[str]:
        saves = set()
        for path in changed - self._of_timers:
            if is_code(path):
                del self._streaks[path]
                saves.add(path)
            elif path in self._of_runs and seconds_since_run < _AFTERMATH_SECONDS:
                continue
            elif not self._keeps_a_beat(path, seconds_since_run):
                saves.add(path)
        return saves

    def note_difference(self) -> None:
        """A run found that the skills had changed, so whatever set it off mattered."""
        self._beats.clear()

    def is_known(self, path: str) -> bool:
        return path in self._of_timers

    def _learn(self, path: str, names: list[str]) -> None:
        needed = _RUNS_FOR_DATA
        if path in self._quiet:
            needed = _RUNS_AFTER_QUIET
        elif is_code(path):
            needed = _RUNS_FOR_CODE
        learned = {name for name in names if self._streaks[name] >= needed} - self._of_runs
        self._of_runs |= learned
        if learned and path in self._quiet:
            self.unexpected.append(path)

    def _keeps_a_beat(self, path: str, seconds_since_run: float) -> bool:
        """A server's timer fires equally long after each start. Nobody saves like that."""
        delays = self._beats.setdefault(path, [])
        delays.append(seconds_since_run)
        del delays[:-_BEATS]
        if len(delays) < _BEATS or max(delays) - min(delays) > _BEAT_TOLERANCE_SECONDS:
            return False
        self._of_timers.add(path)
        self.unexpected.append(path)
        return True

    def _is_in_built_folder(self, path: str) -> bool:
        within = (Path(path).relative_to(top) for top in self._places if Path(path).is_relative_to(top))
        return any(BUILT.intersection(relative.parts[:1]) for relative in within)


def is_code(path: str) -> bool:
    return Path(path).suffix in _WRITTEN_BY_HAND


def _names_for(path: str, before: Scan, after: Scan) -> list[str]:
    """A run may give its file a new name each time, so one that comes or goes is also known by its kind."""
    if path in before.files and path in after.files:
        return [path]
    lasting = (folder for folder in map(str, Path(path).parents) if folder in before.folders)
    folder = next((folder for folder in lasting if folder in after.folders), "")
    return [path, f"{folder}{os.sep}*{Path(path).suffix}"]
