"""The window's interface to a session."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Coroutine, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

from PySide6.QtCore import QObject, Signal

from inspector.gui.targets.skill_trie import SkillTrie
from inspector.gui.worker import Latest, Worker
from inspector.inspection.follow_up import SEARCHING
from inspector.inspection.project_reloading import ProjectReloader
from inspector.inspection.run.capture import CHECKING_CLIENTS
from inspector.inspection.session import Session
from inspector.inspection.side_by_side import verify_side_by_side
from inspector.inspection.state import Progress, Selection, State
from inspector.model.errors import InputError
from inspector.model.evidence.capture import Depth
from inspector.model.evidence.replies import METHOD_NOT_FOUND
from inspector.model.results.comparison import Change, SkillChange
from inspector.model.results.findings import unfolded
from inspector.model.results.result import Policy, Result
from inspector.model.settings.target import PathTarget, ServerTarget, Target, is_mcp_server
from inspector.sources.wire.monitor import Monitor
from inspector.store.history import History, server_key
from inspector.store.recordings import is_recording

T = TypeVar("T")
P = ParamSpec("P")


def _on_worker(
    command: Callable[Concatenate[Session, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate["OpenTarget", P], Coroutine[Any, Any, T]]:
    """Wrap a method of `Session` as a method of `OpenTarget` that runs on the worker thread."""

    async def call(opened: "OpenTarget", /, *arguments: P.args, **named: P.kwargs) -> T:
        return await opened._worker.call(command(opened._session, *arguments, **named))

    return call


def _with_server(
    command: Callable[Concatenate[Session, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate["OpenTarget", P], Coroutine[Any, Any, T]]:
    """Like `_on_worker`, for a method that connects. A stored result is renewed first, not added to."""

    async def call(opened: "OpenTarget", /, *arguments: P.args, **named: P.kwargs) -> T:
        await opened.ready_target()
        if opened.state.is_stored:
            await opened.verify()
        return await opened._worker.call(command(opened._session, *arguments, **named))

    return call


class OpenTarget(QObject):
    """A session on the worker thread: commands are sent there, and states come back as signals."""

    changed = Signal()
    finished = Signal()  # a run produced a new result
    differed = Signal()  # the new result differs from the previous complete result
    build_failed = Signal()  # the previous result stays on screen
    step_wanted = Signal(object)  # a `NextStep`

    def __init__(
        self,
        target: Target,
        typed: str,
        policy: Policy,
        worker: Worker,
        only: tuple[str, ...] = (),
        source_folder: Path | None = None,
        project: ProjectReloader | None = None,
    ) -> None:
        super().__init__(worker)
        self.target = target
        self.name = target.name  # the workspace makes it unique
        self.typed = typed
        self.key = key_of(target)
        # Set while `target` is a stand-in, which lacks its secrets or the user's trust. It may ask the user.
        self.get_real_target: Callable[[], Awaitable[ServerTarget]] | None = None
        self.is_live = isinstance(target, ServerTarget)
        self.speaks_mcp = is_mcp_server(target)
        self.is_recording = isinstance(target, PathTarget) and is_recording(target.path)
        self.skills = SkillTrie()
        self.changes: dict[str, SkillChange] = {}
        self.refused_probes: set[int] = set()  # exchanges in which an error was the right answer
        self.monitor = Monitor(
            notify=worker.notify, open_browser=worker.open_sign_in_page, browser_lock=worker.browser_lock
        )
        self._session = Session(
            target,
            policy,
            self.monitor,
            self._post,
            only=only,
            source_folder=source_folder,
            history=History(self.key) if self.is_live else None,
            makes_previews=True,
            project=project,
        )
        self.state = self._session.state
        self._last_posted: Result | None = None  # on the worker thread
        self._worker = worker
        self._watch = Latest(worker)
        self._pending_runs = 0
        self._pending_reads = 0
        self._awaits_turn = False  # other targets are being verified first

    @property
    def result(self) -> Result | None:
        """The result with secrets masked, like everything that the window shows."""
        return self.state.shown

    @property
    def progress(self) -> Progress | None:
        if self.state.progress is None and (
            self._awaits_turn or (self._pending_runs and self._pending_reads)
        ):
            return Progress("Waiting")
        return self.state.progress

    @property
    def is_following_up(self) -> bool:
        """Whether the run has shown its result, and only adds to it. A new run would cancel it."""
        progress = self.state.progress
        return self.state.is_pending and progress in (Progress(SEARCHING), Progress(CHECKING_CLIENTS))

    @property
    def can_verify(self) -> bool:
        return self.progress is None or self.is_following_up

    @property
    def problem(self) -> str | None:
        return None if self.state.is_being_replaced else self.state.problem

    @property
    def has_failed_build(self) -> bool:
        return self.state.last_run is not None and self.state.last_run.build_failed

    @property
    def history_knows_changes(self) -> bool:
        """Whether `unseen` comes from the history. That has no folders, and no runs of a selection."""
        standing = self.state.standing
        last = self.state.last_complete
        return bool(standing.unseen) or last is None or last.capture.started == standing.complete

    @property
    def unseen(self) -> Mapping[str, Change]:
        """What changed since the user last looked, by skill key. For a server, this outlasts the window."""
        if self.history_knows_changes:
            return self.state.standing.unseen
        return {key: skill.change for key, skill in self.changes.items()}

    @property
    def unseen_between(self) -> tuple[datetime | None, datetime | None]:
        """When the two runs started whose difference is `unseen`."""
        if self.history_knows_changes:
            return self.state.standing.seen, self.state.standing.complete
        old, new = self.state.before_changes, self.state.result
        return old.capture.started if old else None, new.capture.started if new else None

    @property
    def lacks_secret_files(self) -> bool:
        """Whether the result is from the history, which left out what contains a credential."""
        return bool(self.state.is_stored and self.result and self.result.capture.left_out)

    async def mark_seen(self, complete: datetime | None = None) -> None:
        """Clear the unseen changes, unless a run that changed more is later than `complete`."""
        self.changes = {}
        complete = complete or self.state.standing.complete
        if self.is_live and complete:
            await self._worker.call(self._session.mark_seen(complete))
        self.changed.emit()

    async def ready_target(self) -> Target:
        """Return the target, ready to connect. Raise `InputError` if it cannot or may not be."""
        if self.get_real_target:
            self.set_real_target(await self.get_real_target())
        return self.target

    def set_real_target(self, target: ServerTarget) -> None:
        if self.get_real_target:  # unless another command was quicker
            self.get_real_target = None
            self.target = target
            self.key = key_of(target)
            self._session.set_target(target, History(self.key))

    def set_has_other_tenants(self, has_others: bool) -> None:
        self._session.tenants.has_others = has_others  # one flag, so it needs no trip to the worker

    async def verify(self, depth: Depth = Depth.FULL, again: Selection | None = None) -> None:
        await self.ready_target()
        await self._run(self._session.verify(depth, again))

    async def set_source(self, folder: Path | None) -> None:
        await self.ready_target()
        await self._run(self._session.set_source(folder))

    async def fetch(self, selection: Selection) -> None:
        """Read one file, unless it has been read. Raises `InputError` or `Stopped`."""
        self._pending_reads += 1
        try:
            await self._worker.call(self._session.fetch(selection))
        finally:
            self._pending_reads -= 1

    open_skill = _with_server(Session.open_skill)
    find_skill = _with_server(Session.find_skill)
    pull = _with_server(Session.pull)
    send = _with_server(Session.send)
    set_policy = _on_worker(Session.set_policy)
    search_longer = _on_worker(Session.search_longer)
    connect_as_hosts = _with_server(Session.connect_as_hosts)
    try_python_sdk = _with_server(Session.try_python_sdk)
    load_last = _on_worker(Session.load_last)
    judge_at = _on_worker(Session.judge_at)
    judge_past = _on_worker(Session.judge_past)
    propose_baseline = _on_worker(Session.propose_baseline)
    _watch_forever = _with_server(Session.watch)

    async def sign_out(self) -> bool:
        await self.ready_target()
        return await self._worker.call(self._session.sign_out())

    def set_watching(self, on: bool) -> None:
        if on:
            self._watch.start(self._watch_forever())
        else:
            self._watch.cancel()

    def stop(self) -> None:
        self._worker.call_soon(self._session.stop)

    async def close(self) -> None:
        self._watch.cancel()
        await self._worker.call(self._session.close())

    def release(self) -> None:
        """Let the target be garbage collected. Qt would otherwise keep it, with every byte that was read."""
        for signal in (self.changed, self.finished, self.differed, self.build_failed, self.step_wanted):
            signal.disconnect()
        self.setParent(None)

    async def _run(self, run: Coroutine[Any, Any, Result]) -> None:
        self._pending_runs += 1
        self.changed.emit()
        try:
            with contextlib.suppress(InputError):  # the error is reported in `state.problem`
                await self._worker.call(run)
        finally:
            self._pending_runs -= 1
            self.changed.emit()

    def _post(self, state: State) -> None:
        self._worker.call_in_window(lambda: self._receive(state))
        if state.shown is not self._last_posted:
            self._last_posted = state.shown
            self._worker.wait_for_window()  # or the run's next step would slow the drawing of its result

    def _receive(self, state: State) -> None:
        before = self.state
        self.state = state
        if state.progress:
            self._awaits_turn = False
        self._update_skills(before)
        if state.changes is not before.changes and state.changes:
            self.changes = {each.skill.key: each for each in state.changes.skills if each.change.differs}
        self.changed.emit()
        if state.last_run is not before.last_run and state.shown is not before.shown:
            self._note_refused_probes()
            self.finished.emit()
        if state.changes is not before.changes:
            self.differed.emit()
        if state.last_run is not before.last_run and self.has_failed_build and state.problem:
            self.build_failed.emit()

    def _update_skills(self, before: State) -> None:
        shown = self.state.shown
        preview = self.state.preview
        if preview:
            drawn = len(before.preview.skills) if before.preview else 0
            self.skills.update(preview.skills[drawn:], preview.capture)
        elif shown is None:
            self.skills.replace((), None)
        elif before.preview or shown is not before.shown:
            self.skills.replace(shown.skills, shown.capture)

    def _note_refused_probes(self) -> None:
        if self.result and not self.state.is_stored:
            capture = self.result.capture
            replies = [*capture.probes.values(), *capture.direct_gets.values(), *capture.other_pages]
            replies += [read.reply for read in capture.direct_reads.values()]
            refusals = [reply for reply in replies if reply.error_code is not None]
            # No host drops a server for not having subscriptions.
            if capture.ended_subscription and capture.ended_subscription.error_code == METHOD_NOT_FOUND:
                refusals.append(capture.ended_subscription)
            with_findings = {each.reply.exchange for each in unfolded(self.result.findings) if each.reply}
            self.refused_probes |= {reply.exchange or 0 for reply in refusals} - with_findings


def key_of(target: Target) -> str:
    """Return what identifies a target on Home. For a server, it is also the name of its history."""
    if isinstance(target, ServerTarget):
        return server_key(target)
    return repr(target)


async def verify_together(
    targets: Sequence[OpenTarget], worker: Worker, stopping: asyncio.Event
) -> list[Result]:
    """Verify the targets side by side, and check tenants against each other."""
    for opened in targets:
        opened._awaits_turn = True
        opened.changed.emit()
    try:
        return await worker.call(verify_side_by_side([opened._session for opened in targets], stopping))
    finally:
        for opened in targets:
            opened._awaits_turn = False
            opened.changed.emit()
