"""A target that is open in the window: its inspection, its latest result and what last changed."""

import asyncio
from collections.abc import Callable

from PySide6.QtCore import QObject, QUrl, Signal
from PySide6.QtGui import QDesktopServices

from inspector.diff.captures import compare
from inspector.gui.targets.skill_trie import SkillTrie
from inspector.gui.worker import Latest, Worker
from inspector.inspection import Inspection, Progress, Selection, Update
from inspector.model.capture import Capture, Depth
from inspector.model.changes import Comparison, SkillChange
from inspector.model.errors import InputError
from inspector.model.masking import Masker, masked_comparison
from inspector.model.replies import FailureKind
from inspector.model.results import Policy, Result
from inspector.model.secrets import Secrets
from inspector.model.target import ServerTarget, Target
from inspector.reports.wording import headline, verdict_word
from inspector.sources.wire.monitor import Monitor
from inspector.store.history import History, Past, server_key


class OpenTarget(QObject):
    changed = Signal()
    finished = Signal()
    differed = Signal()  # a run found changes since the one before
    said = Signal(str)

    def __init__(
        self, target: Target, typed: str, policy: Policy, worker: Worker, only: tuple[str, ...] = ()
    ) -> None:
        super().__init__(worker)
        self.name = target.name  # the workspace tells namesakes apart
        self.typed = typed
        self.only = only
        self.skills = SkillTrie()
        self.result: Result | None = None  # masked, as is all that the window shows
        self.unmasked: Result | None = None  # for comparing and saving
        self._masker = Masker(Secrets())
        self.progress: Progress | None = None
        self.problem: str | None = None  # why the latest run gave no result
        self.comparison: Comparison | None = None
        self.changes: dict[str, SkillChange] = {}
        self.past: list[Past] = []  # newest first
        self.is_in_history = False  # the first of `past` is `result`
        self.refused_probes: set[int] = set()  # exchanges in which an error was the right answer

        self.monitor = Monitor(
            tell=lambda text: worker.to_window(lambda: self.said.emit(text)),
            open_browser=browser_opener(worker, self.said.emit),
        )
        self.history = History(server_key(target)) if isinstance(target, ServerTarget) else None
        self.inspection = Inspection(
            target, policy, self.monitor, self._post, history=self.history, shows_listing=True
        )
        self._worker = worker
        self._turn = asyncio.Lock()
        self._watch = Latest(worker)
        self._is_watching = self._streams = False
        self._stops = 0
        self._last_whole: Result | None = None
        self._fetching: set[Selection] = set()

    @property
    def target(self) -> Target:
        return self.inspection.target

    @property
    def is_watching(self) -> bool:
        return self._is_watching

    @property
    def is_outdated(self) -> bool:
        """Whether `result` no longer speaks for the target."""
        return self._streams or self.problem is not None

    async def run(
        self, depth: Depth = Depth.FULL, again: Selection | None = None, *, quietly: bool = False
    ) -> None:
        """`quietly` marks a watch round, which keeps the old result on screen until there is a new one."""
        stops = self._stops
        async with self._turn:
            if stops != self._stops:
                return
            self._streams = not quietly and again is None
            self.problem = self.problem if quietly else None
            self._show_progress(
                Progress("Connecting" if isinstance(self.target, ServerTarget) else "Reading")
            )
            try:
                again = again and self._unmasked(again)
                result = await self._worker.call(self.inspection.run(depth, self.only, again))
            except InputError as error:
                self.problem = str(error)
                if not quietly:
                    self.result = self.unmasked = self.inspection.result = None
                    self.skills.replace((), None)
                return
            finally:
                self._streams = False
                self._show_progress(None)
            failure = result.capture.failure
            if quietly and failure and self.result and self.result.skills:
                if failure.kind is not FailureKind.STOPPED:
                    last_words = result.capture.stderr.strip().splitlines()[-1:]
                    self.problem = result.capture.secrets.mask(
                        " ".join([failure.message, *(f"Its log ends with `{line}`." for line in last_words)])
                    )
                    self.changed.emit()
                return
            await self._take(result)
            self.is_in_history = False
            self.finished.emit()
            await self._look_back(result, quietly)

    async def _look_back(self, result: Result, quietly: bool) -> None:
        """Marks what changed since the last whole run, and adds this one to the history."""
        if (
            result.capture.depth is not Depth.FULL
            or result.capture.failure
            or not result.capture.listed_whole
        ):
            return
        before, self._last_whole = self._last_whole, result
        comparison = await self._worker.compute(compare, before, result) if before else None
        if comparison and comparison.differs:
            self.comparison = await self._worker.compute(masked_comparison, comparison)
            self.changes = {
                skill.skill.key: skill for skill in self.comparison.skills if skill.change.differs
            }
            self.changed.emit()
            self.differed.emit()
        if self.history is None or result.capture.carried_from:
            return
        summary = f"{verdict_word(result)}: {headline(result)}"
        if not quietly:
            await self._worker.compute(self.history.add, result.capture, summary)
        elif comparison is None or comparison.differs:  # idle rounds would push out those that saw a change
            await self._worker.compute(self.history.add_watch_round, result.capture, summary)
        self.past, self.is_in_history = await self._worker.compute(self.history.past), True
        self.changed.emit()

    def stop(self) -> None:
        self._stops += 1
        self._worker.soon(self.inspection.stop)

    async def fetch(self, selection: Selection) -> None:
        if selection in self._fetching or self.problem or not isinstance(self.target, ServerTarget):
            return
        self._fetching.add(selection)
        try:
            await self._take(await self._worker.call(self.inspection.fetch(self._unmasked(selection))))
        finally:
            self._fetching.discard(selection)

    async def open_skill(self, uri: str) -> None:
        await self._take(await self._worker.call(self.inspection.open_skill(uri)))

    async def reweigh(self, policy: Policy) -> None:
        problem = self.problem
        result = await self._worker.call(self.inspection.reweigh(policy))
        if problem is None:  # after a failed run, the inspection holds that failure and not what is shown
            await self._take(result)

    def set_watching(self, on: bool) -> None:
        """Setting it again takes up a new source folder."""
        self._is_watching = on
        self._watch.cancel()
        if on:
            self._watch.start(self._worker.call(self._keep_watch(asyncio.get_event_loop())))
        self.changed.emit()

    async def _keep_watch(self, window_loop: asyncio.AbstractEventLoop) -> None:
        """On the worker's loop."""
        from inspector.inspection.watch import watching

        def start_round(over: asyncio.Event) -> None:
            task = self._worker.start(self.run(quietly=True))
            task.add_done_callback(lambda _: self._worker.soon(over.set))

        async with watching(self.inspection) as watch:
            while True:
                await watch.next_change()
                window_loop.call_soon_threadsafe(start_round, over := asyncio.Event())
                await over.wait()

    async def close(self) -> None:
        self._watch.cancel()
        self.stop()
        await self._worker.call(self.inspection.close())

    def release(self) -> None:
        """Qt would otherwise hold it, and with it every byte that was read."""
        for signal in (self.changed, self.finished, self.differed, self.said):
            signal.disconnect()
        self.setParent(None)

    def _unmasked(self, shown: Selection) -> Selection:
        mask = self._masker.secrets.mask
        for skill in self.unmasked.skills if self.unmasked else ():
            if mask(skill.key) == shown.key:
                files = (file.uri for file in skill.files if mask(file.uri) == shown.file)
                return Selection(skill.key, next(files, None))
        return shown

    def _masker_for(self, capture: Capture) -> Masker:
        if self._masker.secrets is not capture.secrets:
            self._masker = Masker(capture.secrets)
        return self._masker

    async def _take(self, result: Result | None) -> None:
        if result:
            self.unmasked = result
            if result.capture.secrets:
                result = await self._worker.compute(self._masker_for(result.capture).masked, result)
            self.result, self.problem = result, None
            self.skills.replace(result.skills, result.capture)
            refusals = (reply for reply in result.capture.probes.values() if reply.error_code is not None)
            faulty = {finding.reply.exchange for finding in result.findings if finding.reply}
            self.refused_probes |= {reply.exchange or 0 for reply in refusals} - faulty
            self.changed.emit()

    def _post(self, update: Update) -> None:
        shown = self._masker_for(update.capture).masked(update)
        self._worker.to_window(lambda: self._receive(shown))

    def _receive(self, update: Update) -> None:
        if self.progress is not None:
            if self._streams:
                self.skills.update(update.skills, update.capture)
            self._show_progress(update.progress)

    def _show_progress(self, progress: Progress | None) -> None:
        self.progress = progress
        self.changed.emit()


def browser_opener(worker: Worker, tell: Callable[[str], object]) -> Callable[[str], None]:
    """For a sign-in, which asks from the worker's thread."""

    def open_browser(url: str) -> None:
        tell(f"Sign in with your browser. If none opens, go to {url}")
        QDesktopServices.openUrl(QUrl(url))

    return lambda url: worker.to_window(lambda: open_browser(url))
