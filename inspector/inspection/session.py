"""The session, which owns an open target and runs all operations on it."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from inspector.checks.cache import JudgeCache
from inspector.checks.context import Catalog
from inspector.checks.judge import judge, judge_skill
from inspector.inspection.manual.send import Sender
from inspector.inspection.project_reloading import ProjectReloader, ProjectReloadError
from inspector.inspection.projects import BaselineUpdate, baseline_update, with_baseline_read
from inspector.inspection.pull import Pulled, pull
from inspector.inspection.queue import Checkpoint, OperationQueue, Stopped, on_thread, uncancel
from inspector.inspection.run.capture import STOPPED, CaptureOptions, Capturer
from inspector.inspection.run.edit_search import CaptureEditSearch
from inspector.inspection.run.finish import conclude_run, state_after, with_other_versions, without_reads
from inspector.inspection.state import EarlyResults, Progress, Run, Selection, State, Trigger, is_whole
from inspector.inspection.watch.roots import watch_roots
from inspector.inspection.watch.triggers import RunCause, Triggers
from inspector.model.errors import InputError
from inspector.model.evidence.capture import Capture, Depth, Skill
from inspector.model.manual_request import Answer, ManualRequest
from inspector.model.masker import Masker, masked_result
from inspector.model.results.result import Policy, Result, SkillResult
from inspector.model.target import DEFAULT_WATCH_SECONDS, ServerTarget, Target
from inspector.model.text import some_of
from inspector.reports.wording import history_summary
from inspector.sources.wire.client import sign_out
from inspector.sources.wire.monitor import Monitor
from inspector.store.history import History, PastRun

_SEARCHING = "Searching for edits"


class Session:
    """An open target on one event loop. Its operations run one at a time, and `stop` cancels them all.

    A cancelled operation raises `Stopped`, and leaves the state consistent.
    """

    def __init__(
        self,
        target: Target,
        policy: Policy,
        monitor: Monitor | None = None,
        on_state: Callable[[State], None] | None = None,
        *,
        only: tuple[str, ...] = (),
        source_folder: Path | None = None,
        history: History | None = None,
        makes_previews: bool = False,
        project: ProjectReloader | None = None,
    ) -> None:
        if isinstance(target, ServerTarget):
            source_folder = source_folder or target.source
        self.target = target
        self.state = State(policy, source_folder)
        self._monitor = monitor or Monitor()
        self._on_state = on_state
        self._history = history
        self._project = project
        self._makes_previews = makes_previews
        self._cache = JudgeCache()
        self._capturer = Capturer(target, self._monitor, only, self._cache)
        self._queue = OperationQueue(self._publish_queue)
        self._progress: Progress | None = None
        self._triggers: Triggers | None = None
        self._target_roots: tuple[Path, ...] = ()
        self._sender: Sender | None = None

    async def verify(self, depth: Depth = Depth.FULL, again: Selection | None = None) -> Result:
        """Verify the target. If stopped, return the partial result. Raise `InputError` for a bad path."""
        return await self._queue.run(partial(self._run, depth, again, None))

    async def fetch(self, selection: Selection) -> None:
        """Read one unread file. Raise `InputError` if the server cannot be reached."""
        await self._queue.run(partial(self._fetch, selection))

    async def open_skill(self, uri: str) -> str:
        """Verify a skill that may be unlisted, and return its masked key. Raise `InputError` if none."""
        return await self._queue.run(partial(self._open_skill, uri))

    async def pull(self, folder: Path, key: str | None, on_pulled: Callable[[Pulled], None]) -> None:
        """Save verified copies of one skill of the result, or of all."""
        await self._queue.run(partial(self._pull, folder, key, on_pulled))

    async def set_policy(self, policy: Policy) -> None:
        """Judge the result by another policy. If stopped, the policy applies from the next run."""
        self._publish(replace(self.state, policy=policy))
        await self._queue.run(self._judge_again)

    async def set_source(self, folder: Path | None) -> Result:
        return await self._queue.run(partial(self._run_with_source, folder))

    async def search_longer(self, key: str) -> None:
        """Search longer for the edit behind the mismatch with this `search_key`, and judge again."""
        await self._queue.run(partial(self._search_longer, key))

    async def send(self, request: ManualRequest) -> Answer:
        """Send a manual request, without changing the result. Raise `InputError` if it is not allowed."""
        return await self._queue.run(partial(self._send, request))

    async def look_as_hosts(self) -> None:
        """Connect as each host, and judge again with what each was offered."""
        await self._queue.run(partial(self._aside, "Connecting as each host", self._look_as_hosts))

    async def try_python_sdk(self) -> None:
        await self._queue.run(partial(self._aside, "Running the Python SDK", self._try_python_sdk))

    async def sign_out(self) -> bool:
        """Sign out, and return whether the user was signed in."""
        return await self._queue.run(self._sign_out)

    async def judge_past(self, past: PastRun) -> Result:
        """Load one of `state.history`, and judge it by the current policy."""
        assert self._history
        capture = await asyncio.to_thread(self._history.load, past)
        return await on_thread(partial(judge, capture, self.state.policy))

    async def propose_baseline(self, ignored_rules: frozenset[str]) -> BaselineUpdate:
        return await asyncio.to_thread(baseline_update, self.state.result, ignored_rules)

    async def watch(self, interval: float = DEFAULT_WATCH_SECONDS, ignored: Sequence[Path] = ()) -> None:
        """Verify again on each change, until cancelled. `stop` ends the current run, not the watch."""
        # Found once: a script that is gone for a moment must not take its project out of the watch.
        self._target_roots = watch_roots(self.target, None)
        roots = self._update_roots()
        triggers = self._triggers = Triggers(self.target, roots, ignored, interval, self._monitor.tell)
        try:
            if self._progress:
                triggers.join_run()
            self.state = replace(self.state, is_watching=True)  # published as the next operation is queued
            while True:
                with contextlib.suppress(Stopped):
                    await self._queue.run(self._connect_for_notifications)
                trigger = await triggers.next()
                try:
                    await self._queue.run(partial(self._watch_run, triggers, trigger))
                except InputError:
                    pass  # the state reports it
                except Stopped:
                    self._publish(_with_unverified(self.state, triggers.unverified_files))
        finally:
            if self._triggers is triggers:
                self._triggers = None
                state = _with_unverified(self.state, triggers.unverified_files)
                self._publish(replace(state, is_watching=False, is_paused=False))
            await triggers.close()

    def stop(self) -> None:
        self._queue.stop()

    async def close(self) -> None:
        """Cancel all operations, and stop the server. Cancel a watch before calling this."""
        await self._queue.close()
        await self._capturer.disconnect()

    def _update_roots(self) -> tuple[Path, ...]:
        """Return the paths to watch. The state lists them without the project file."""
        roots = self._target_roots
        if self.state.source_folder:
            roots = tuple(dict.fromkeys([*roots, self.state.source_folder.resolve()]))
        self.state = replace(self.state, watched=roots)
        return (*roots, self._project.path) if self._project else roots

    async def _watch_run(self, triggers: Triggers, trigger: Trigger) -> None:
        if triggers.must_pause:
            await self._capturer.disconnect()  # or the server's own writes would resume the watch
            problem = await triggers.pause()
            self._publish(replace(self.state, problem=problem, is_paused=True))
        else:
            await self._run(Depth.FULL, None, trigger)

    async def _run_with_source(self, folder: Path | None) -> Result:
        self.state = replace(self.state, source_folder=folder)  # published as the run begins
        return await self._run(Depth.FULL, None, None)

    async def _run(self, depth: Depth, again: Selection | None, trigger: Trigger | None) -> Result:
        cause = RunCause(trigger)
        covered = self._triggers if depth is Depth.FULL and again is None else None
        if covered:
            cause = await covered.begin_run(trigger)
            trigger = cause.trigger
        elif self._triggers:
            self._triggers.join_run()
        self._monitor.begin_run(_run_title(depth, again, trigger))
        replaces_all = again is None and trigger is None
        self._progress = Progress("Connecting" if isinstance(self.target, ServerTarget) else "Reading")
        self._publish(replace(self.state, is_being_replaced=replaces_all, is_paused=False))
        try:
            await self._reload_settings()
            capture = await self._gather(depth, again, cause)
            run = await self._conclude(capture, trigger)
            if covered and covered is self._triggers:
                run = replace(run, changed_files=cause.changed_files, is_superseded=await covered.end_run())
        except InputError as error:
            is_project_problem = isinstance(error, ProjectReloadError)
            run = Run(trigger, problem=str(error), is_project_problem=is_project_problem)
            self._end_work(state_after(self.state, run))
            raise
        except asyncio.CancelledError:
            self._end_work(self.state)
            raise
        except Exception:
            self._end_work(replace(self.state, problem="The run failed with an internal error."))
            raise
        self._end_work(state_after(self.state, run))
        assert run.result is not None
        with contextlib.suppress(asyncio.CancelledError):  # it is too late to stop this run
            await self._connect_for_notifications()
            await self._keep_in_history(run, run.result)
        return run.result

    async def _reload_settings(self) -> None:
        """Read the project file and the baseline again. Raise `InputError` if one is unusable."""
        if self._project:
            self.state = self._project.reloaded(self.state)
        self.state = replace(self.state, policy=with_baseline_read(self.state.policy))
        if self._triggers:
            await self._triggers.set_roots(self._update_roots())

    async def _gather(self, depth: Depth, again: Selection | None, cause: RunCause) -> Capture:
        result = self.state.result
        previous = result.capture if result else None
        masker = Masker(self._capturer.secrets)

        def report(progress: Progress, capture: Capture, previews: Sequence[SkillResult]) -> None:
            self._progress = progress
            known = self.state.preview.skills if self.state.preview else ()
            new = masker.masked(tuple(previews[len(known) :]))
            preview = EarlyResults(masker.masked(capture), known + new) if new else self.state.preview
            self._publish(replace(self.state, preview=preview))

        options = CaptureOptions(
            depth,
            self.state.source_folder,
            self.state.policy.hosts,
            previous,
            again and self._unmasked(again),
            is_watched=self._triggers is not None,
            makes_previews=self._makes_previews and self.state.is_being_replaced,
            code_may_differ=cause.must_build,
        )
        try:
            with self._capturer.secrets.activate():
                return await self._capturer.capture(options, report)
        except asyncio.CancelledError:
            capture = self._capturer.take_so_far()
            self._show_progress(Progress("Stopping"))
            with contextlib.suppress(asyncio.CancelledError):
                await self._capturer.disconnect()
            if cause.trigger or self._queue.is_closed:
                raise
            uncancel()
            return replace(capture, failure=STOPPED)

    async def _conclude(self, capture: Capture, trigger: Trigger | None) -> Run:
        if capture.failure is not STOPPED:
            self._show_progress(Progress("Checking"))
        try:
            capture = await self._with_listed_bytes(capture, trigger)
            return await on_thread(partial(conclude_run, capture, trigger, self.state, self._cache))
        except asyncio.CancelledError:
            if trigger or self._queue.is_closed:
                raise
            uncancel()
            # Drop the reads, since judging them takes the time.
            return conclude_run(
                replace(without_reads(capture), failure=STOPPED), None, self.state, self._cache
            )

    async def _with_listed_bytes(self, capture: Capture, trigger: Trigger | None) -> Capture:
        """Search for the listed version of each mismatched file.

        No verdict depends on the search for edits, so Stop ends only that search, and keeps the run.
        """
        capture = await on_thread(partial(with_other_versions, capture, self.state, self._history))
        if capture.failure is STOPPED or not any(skill.rereads for skill in capture.skills):
            return capture
        searches = CaptureEditSearch(capture, self._cache)
        self._show_progress(Progress(_SEARCHING))
        try:
            await on_thread(partial(searches.search, self.state.earlier_captures))
        except asyncio.CancelledError:
            if trigger or self._queue.is_closed:
                raise
            uncancel()
        return searches.capture()

    async def _search_longer(self, key: str) -> None:
        if self.state.result is None:
            return
        searches = CaptureEditSearch(self.state.result.capture, self._cache)
        self._show_progress(Progress(_SEARCHING))
        try:
            await on_thread(partial(searches.search_longer, key))
            await self._replace_result(searches.capture())
        finally:
            self._show_progress(None)

    async def _connect_for_notifications(self) -> None:
        """Reconnect so that a watch gets notifications, since a client check stops the run's command."""
        result = self.state.result
        is_live = isinstance(self.target, ServerTarget)
        if self._triggers and is_live and result and not result.capture.failure and not self.state.problem:
            with contextlib.suppress(InputError):  # the next run reports it
                await self._capturer.source(result.capture)

    async def _keep_in_history(self, run: Run, result: Result) -> None:
        if self._history is None or not is_whole(result) or result.capture.carried_from:
            return
        summary = history_summary(result)
        try:
            if run.trigger is None:
                await asyncio.to_thread(self._history.add, result.capture, summary)
            elif run.comparison is None or run.comparison.differs:  # unchanged runs would fill the history
                await asyncio.to_thread(self._history.add, result.capture, summary, from_watch=True)
            past = await asyncio.to_thread(self._history.past)
        except (InputError, OSError) as error:
            self._monitor.tell(f"This run was not saved to the history. {error}")
        else:
            self._publish(replace(self.state, history=tuple(past), is_in_history=True))

    async def _fetch(self, selection: Selection) -> None:
        result = self.state.result
        if result is None or self.state.problem:
            return
        selection = self._unmasked(selection)
        judged = result.by_key.get(selection.key)
        uri = judged and (selection.file or judged.skill.skill_file_uri)
        if judged and uri and uri not in judged.skill.reads:
            with result.capture.secrets.activate():
                skill = await self._capturer.with_file(result.capture, judged.skill, uri)
            await self._add_skill(result.capture, skill)

    async def _open_skill(self, uri: str) -> str:
        result = self.state.result
        if result is None:
            raise InputError("Verify or browse the server first.")
        with result.capture.secrets.activate():
            skill = await self._capturer.unlisted_skill(result.capture, uri)
        await self._add_skill(result.capture, skill)
        return result.capture.secrets.mask(skill.key)

    async def _add_skill(self, capture: Capture, skill: Skill) -> None:
        skills = {each.key: each for each in (*capture.skills, skill)}
        only = capture.only and tuple(dict.fromkeys([*capture.only, skill.key]))
        capture = replace(capture, skills=tuple(skills.values()), only=only)
        try:
            if self._makes_previews:  # judging ten thousand other skills takes a moment
                judged = await asyncio.to_thread(judge_skill, skill, Catalog(capture, self._cache))
                preview = Masker(capture.secrets).masked(EarlyResults(capture, (judged,)))
                self._publish(replace(self.state, preview=preview))
            if skill.rereads:
                capture = await self._with_listed_bytes(capture, None)
            await self._replace_result(capture)
        finally:
            self._progress = None
            self._publish(replace(self.state, preview=None))

    async def _judge_again(self) -> None:
        if self.state.result and self.state.result.policy != self.state.policy:
            await self._replace_result(self.state.result.capture)

    async def _replace_result(self, capture: Capture) -> None:
        """Judge the same run again, after a change of policy or more reads."""
        policy = self.state.policy

        def judge_and_mask(checkpoint: Checkpoint) -> tuple[Result, Result]:
            result = judge(capture, policy, checkpoint, self._cache)
            return result, masked_result(result)

        result, shown = await on_thread(judge_and_mask)
        last_complete = result if self.state.last_complete is self.state.result else self.state.last_complete
        self._publish(
            replace(self.state, result=result, shown=shown, last_complete=last_complete, preview=None)
        )

    async def _pull(self, folder: Path, key: str | None, on_pulled: Callable[[Pulled], None]) -> None:
        result = self.state.result
        if result is None:
            raise InputError("There is no result to save copies from.")
        capture = result.capture
        skills = [
            skill for skill in capture.selected_skills() if key in (None, capture.secrets.mask(skill.key))
        ]
        self._monitor.begin_run("Saving copies")
        self._show_progress(Progress("Saving copies"))
        try:
            with capture.secrets.activate():
                async for pulled in pull(self._capturer, capture, skills, folder):
                    on_pulled(Masker(capture.secrets).masked(pulled))
        finally:
            self._show_progress(None)

    async def _aside(self, phase: str, work: Callable[[Result], Awaitable[None]]) -> None:
        """Run an operation that uses its own connections, and show its progress."""
        result = self.state.result
        if result is None or result.capture.handshake is None:
            raise InputError("Verify or browse the server first.")
        self._monitor.begin_run(phase)
        self._show_progress(Progress(phase))
        try:
            with result.capture.secrets.activate():
                await work(result)
            await self._connect_for_notifications()
        finally:
            self._show_progress(None)

    async def _look_as_hosts(self, result: Result) -> None:
        await self._replace_result(await self._capturer.with_host_looks(result))

    async def _try_python_sdk(self, result: Result) -> None:
        trial = await self._capturer.trial(result.capture)
        self._publish(replace(self.state, trial=Masker(result.capture.secrets).masked(trial)))

    async def _send(self, request: ManualRequest) -> Answer:
        if not isinstance(self.target, ServerTarget):
            raise InputError("Requests can be sent only to a live server.")
        self._sender = self._sender or Sender(self.target, self._capturer, self._monitor)
        run = None
        if self.state.result:
            run = self.state.result.capture
        if self._triggers:  # its build may rewrite files with the same bytes
            self._triggers.join_run()
        self._show_progress(Progress("Sending"))
        try:
            answer = await self._sender.send(request, run, self.state.policy)
            if not request.keeps_connection:
                await self._connect_for_notifications()
            return answer
        finally:
            self._show_progress(None)

    async def _sign_out(self) -> bool:
        await self._capturer.disconnect()
        return isinstance(self.target, ServerTarget) and await sign_out(self.target)

    def _unmasked(self, shown: Selection) -> Selection:
        mask = self._capturer.secrets.mask
        for skill in self.state.result.skills if self.state.result else ():
            if mask(skill.key) == shown.key:
                files = (file.uri for file in skill.files if mask(file.uri) == shown.file)
                return Selection(skill.key, next(files, shown.file))
        return shown

    def _show_progress(self, progress: Progress | None) -> None:
        self._progress = progress
        self._publish(self.state)

    def _end_work(self, state: State) -> None:
        self._progress = None
        self._publish(replace(state, preview=None, is_being_replaced=False))

    def _publish_queue(self) -> None:
        self._publish(self.state)
        if not self._queue.is_busy:
            self._wait_for_triggers()

    def _wait_for_triggers(self) -> None:
        if self._triggers:
            self._triggers.on_idle(self._capturer.client, self.state.last_run)

    def _publish(self, state: State) -> None:
        self.state = replace(state, is_busy=self._queue.is_busy, progress=self._progress)
        if self._on_state:
            self._on_state(self.state)


def _with_unverified(state: State, files: Sequence[str]) -> State:
    """Mark the result as out of date if `files` have changed and no run is coming for them."""
    if not files or state.result is None or (state.problem and not state.is_paused):
        return state
    return replace(state, problem=f"The result is out of date: {some_of(files, 3)} changed after it.")


def _run_title(depth: Depth, again: Selection | None, trigger: Trigger | None) -> str:
    if trigger:
        return f"Watch: {trigger.description.lower()}"
    if again:
        return "Verify a selection again"
    if depth is Depth.FULL:
        return "Verify"
    return "Browse"


async def inspect_once(
    target: Target,
    depth: Depth,
    policy: Policy,
    *,
    only: tuple[str, ...] = (),
    monitor: Monitor | None = None,
    source_folder: Path | None = None,
) -> Result:
    session = Session(target, policy, monitor, only=only, source_folder=source_folder)
    try:
        return await session.verify(depth)
    finally:
        await session.close()
