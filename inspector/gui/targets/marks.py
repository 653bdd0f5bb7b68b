"""The window's review marks: it loads and saves them, and applies them to the open targets."""

import asyncio
from collections import defaultdict
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial

from PySide6.QtCore import QObject, Signal

from inspector.diff.since_review import ReviewedFiles, listing_digest, served_digests
from inspector.gui.targets.open_target import OpenTarget
from inspector.gui.worker import Worker
from inspector.model.errors import InputError
from inspector.model.evidence.capture import Capture
from inspector.model.results.marks import Decision, ReviewMark
from inspector.model.results.result import SkillResult
from inspector.model.secrets.known_secrets import Secrets
from inspector.model.settings.target import Target
from inspector.store.marks import MarkStore, marks_key


class MarkBook(QObject):
    changed = Signal()

    def __init__(self, worker: Worker) -> None:
        super().__init__()
        self.store = MarkStore()
        self.files = ReviewedFiles()
        self.problem = ""  # why the marks could not be loaded
        self._worker = worker
        self._marks: list[ReviewMark] = []
        self._by_target: dict[str, dict[str, ReviewMark]] = {}
        self._turn = asyncio.Lock()

    def of(self, opened: OpenTarget) -> dict[str, ReviewMark]:
        return self.of_target(opened.target)

    def of_target(self, target: Target) -> dict[str, ReviewMark]:
        """Return a target's marks by skill key."""
        return self._by_target.get(marks_key(target), {}) if self._marks else {}

    async def reload(self) -> None:
        """Load the marks, which another window may have changed. Each problem is reported once."""
        problem = ""
        try:
            await self._load_after(lambda: None)
        except InputError as error:
            problem = str(error)
            self._marks, self._by_target, self.files = [], {}, ReviewedFiles()
            if problem != self.problem:
                self._worker.failed.emit(problem)
                self.changed.emit()
        self.problem = problem

    async def put(
        self, opened: OpenTarget, shown: SkillResult, capture: Capture, decision: Decision, note: str
    ) -> None:
        """Mark the skill that is shown. `capture` has only that skill, unmasked."""
        mask = Secrets.of_process().mask
        mark = ReviewMark(
            target=marks_key(opened.target),
            target_name=mask(opened.name),
            skill=shown.key,
            label=shown.label,
            decision=decision,
            note=mask(note.strip()),
            time=datetime.now(UTC),
            listing=listing_digest(shown),
            served=served_digests(shown),
        )
        await self._load_after(partial(self.store.put, mark, capture))

    async def clear(self, opened: OpenTarget, key: str | None) -> None:
        await self._load_after(partial(self.store.clear, marks_key(opened.target), key))

    async def _load_after(self, change: Callable[[], None]) -> None:
        async with self._turn:
            await self._worker.compute(change)
            marks = await self._worker.compute(self.store.all)
            if marks == self._marks:
                return
            self.files = await self._worker.compute(ReviewedFiles, marks)
            self._marks = marks
            self._by_target = defaultdict(dict)
            for mark in marks:
                self._by_target[mark.target][mark.skill] = mark
        self.changed.emit()
