"""Searches for the edits behind a capture's unexplained mismatches, and records the outcomes."""

import math
import time
from collections.abc import Sequence
from dataclasses import replace

from inspector.checks.cache import JudgeCache
from inspector.checks.causes.drift.edits.search import EditSearcher, Unexplained
from inspector.checks.causes.drift.explain import unexplained_files
from inspector.checks.context import Catalog
from inspector.inspection.queue import Checkpoint
from inspector.model.evidence.capture import Capture
from inspector.model.evidence.edits import Budget


class _OutOfTime(Exception):
    pass


def is_search_pending(capture: Capture) -> bool:
    return any(search.ended_by is Budget.PENDING for search in capture.edit_searches.values())


class CaptureEditSearch:
    """The edit searches of one capture. `capture()` returns what was found so far, even after a stop."""

    def __init__(self, capture: Capture, cache: JudgeCache | None = None) -> None:
        self._capture = capture
        self._cache = cache
        searches = capture.edit_searches.items()
        self._finished = {key: search for key, search in searches if search.ended_by is not Budget.PENDING}
        self._is_pending = False
        self._searcher: EditSearcher | None = None

    def search(self, earlier: Sequence[Capture], checkpoint: Checkpoint, seconds: float = math.inf) -> None:
        """Search each unexplained file, unless an earlier run finished a search for the same digests.

        After `seconds`, all these searches are left pending. They start over, so no outcome depends on time.
        """
        wanted = []
        for file in unexplained_files(Catalog(self._capture, self._cache)):
            checkpoint()
            if file.key in self._finished:
                continue
            before = [capture.edit_searches.get(file.key) for capture in earlier]
            finished = [search for search in before if search and search.ended_by in (None, Budget.FILE)]
            if finished:
                self._finished[file.key] = finished[0]
            else:
                wanted.append(file)
        deadline = time.monotonic() + seconds

        def check_time() -> None:
            checkpoint()
            if time.monotonic() >= deadline:
                raise _OutOfTime

        try:
            self._run(wanted, 1, check_time)
        except _OutOfTime:
            self._is_pending = True

    def search_longer(self, key: str, checkpoint: Checkpoint) -> None:
        for file in unexplained_files(Catalog(self._capture, self._cache)):
            if file.key == key and key in self._finished:
                self._run([file], self._finished[key].longer_effort, checkpoint)
                return

    def capture(self) -> Capture:
        searches = dict(self._finished)
        for key, search in self._searcher.outcomes().items() if self._searcher else ():
            searches[key] = replace(search, ended_by=Budget.PENDING) if self._is_pending else search
        return replace(self._capture, edit_searches=searches)

    def _run(self, files: list[Unexplained], effort: int, checkpoint: Checkpoint) -> None:
        self._searcher = EditSearcher(files, self._capture.blobs, effort)
        self._searcher.run(checkpoint)
