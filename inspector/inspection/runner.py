"""Performs a session's runs, at the user's request or after each change that a watch sees."""

import asyncio
import contextlib
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from inspector.config.project.baseline_file import read_baseline
from inspector.inspection.project_reloading import ProjectReloader, ProjectReloadError
from inspector.inspection.queue import OperationQueue, Stopped, on_thread
from inspector.inspection.run.capture import CHECKING_CLIENTS, CaptureOptions, Capturer
from inspector.inspection.run.edit_search import CaptureEditSearch, is_search_pending
from inspector.inspection.run.finish import judge_follow_up, judge_run, state_after, without_reads
from inspector.inspection.run.other_versions import with_other_versions
from inspector.inspection.run.summary import is_verdict, summary_of
from inspector.inspection.run.wait import Wait
from inspector.inspection.state import (
    EarlyResults,
    Progress,
    Publisher,
    Run,
    Selection,
    State,
    Trigger,
    is_comparable,
    run_title,
)
from inspector.inspection.watch.roots import watch_roots
from inspector.inspection.watch.triggers import RunCause, Triggers
from inspector.model.errors import InputError
from inspector.model.evidence.capture import Capture, Depth
from inspector.model.evidence.replies import STOPPED
from inspector.model.masker import Masker
from inspector.model.results.result import Result, SkillResult
from inspector.model.settings.target import ServerTarget
from inspector.model.text import some_of
from inspector.reports.wording import history_summary
from inspector.store.history import History

SEARCHING = "Searching for edits"
_FIRST_SEARCH_SECONDS = 0.2  # most edits are found by then, and their result is published only once


class Runner:
    """Captures and judges a target, and publishes each step. Only `watch` is called outside the queue."""

    def __init__(
        self,
        capturer: Capturer,
        queue: OperationQueue,
        publisher: Publisher,
        history: History | None,
        project: ProjectReloader | None,
        makes_previews: bool,
    ) -> None:
        self.triggers: Triggers | None = None  # set while a watch is on
        self._capturer = capturer
        self._server = capturer.server
        self._queue = queue
        self._publisher = publisher
        self._history = history
        self._project = project
        self._makes_previews = makes_previews
        self._is_server = isinstance(capturer.server.target, ServerTarget)
        self._target_roots: tuple[Path, ...] = ()
        self._follow_up: asyncio.Task[Any] | None = None  # the run, while a newer one may cancel it

    @property
    def _state(self) -> State:
        return self._publisher.state

    async def run(
        self, depth: Depth = Depth.FULL, again: Selection | None = None, trigger: Trigger | None = None
    ) -> Result:
        """Perform one run. With `again`, read only that selection and the skills that changed.

        The result is published as soon as the files are judged, and again after each step that was pending.
        """
        cause = RunCause(trigger)
        watch = self.triggers if depth is Depth.FULL and again is None else None
        if watch:
            cause = await watch.begin_full_run(trigger)
            trigger = cause.trigger
        elif self.triggers:
            self.triggers.begin_partial_run()
        if not self._server.early_client:
            self._server.monitor.begin_run(run_title(depth, again, trigger))
        progress = Progress("Connecting" if self._is_server else "Reading")
        replaces_all = again is None and trigger is None
        self._publisher.publish(
            replace(self._state, progress=progress, is_being_replaced=replaces_all, is_paused=False)
        )
        try:
            await self._reload_settings()
            capture = await self._capture(depth, again, cause)
            capture, run = await self._judge(capture, trigger)
            if watch and watch is self.triggers:
                run = replace(
                    run, changed_files=cause.changed_files, is_superseded=await watch.end_full_run()
                )
        except InputError as error:
            is_project_problem = isinstance(error, ProjectReloadError)
            run = Run(trigger, problem=str(error), is_project_problem=is_project_problem)
            self._end_run(state_after(self._state, run))
            raise
        except asyncio.CancelledError:
            self._end_run(self._state)
            raise
        except Exception:
            self._end_run(replace(self._state, problem="The run failed with an internal error."))
            raise
        self._publish(run)
        if self._state.is_pending and not run.is_superseded:
            await self._complete(capture, run, watch)
            run = self._state.last_run or run
        assert run.result is not None
        with contextlib.suppress(asyncio.CancelledError):  # it is too late to stop this run
            if not (self._state.is_pending or run.result.capture.pending_clients):
                await self._save_to_history(run, run.result)
                self._follow_up = asyncio.current_task()
                try:
                    await self.connect_for_notifications()
                finally:
                    self._follow_up = None
        return run.result

    def give_way(self) -> bool:
        """Cancel what follows a run's first result, for a newer run. Return whether there was any."""
        task, self._follow_up = self._follow_up, None
        return task is not None and task.cancel()

    async def watch(self, interval: float, ignored: Sequence[Path]) -> None:
        """Queue a run for each trigger, until cancelled."""
        target = self._server.target
        # Find the roots only once, so that a briefly missing script does not drop its project from the watch.
        self._target_roots = watch_roots(target, None)
        roots = self._update_roots()
        notify = self._server.monitor.notify
        triggers = self.triggers = Triggers(target, roots, ignored, interval, notify, self._on_file_changed)
        try:
            if self._state.progress:
                triggers.begin_partial_run()
            self._publisher.state = replace(self._state, is_watching=True)  # the queue publishes it next
            while True:
                with contextlib.suppress(Stopped):
                    await self._queue.run(self.connect_for_notifications)
                trigger = await triggers.next()
                try:
                    await self._queue.run(partial(self._run_or_pause, triggers, trigger))
                except InputError:
                    pass  # the state reports the error
                except Stopped:
                    state = _with_unverified(self._state, triggers.unverified_files)
                    self._publisher.publish(replace(state, is_pending=False))
        finally:
            if self.triggers is triggers:
                self.triggers = None
                state = _with_unverified(self._state, triggers.unverified_files)
                is_pending = state.is_pending and state.progress is not None
                self._publisher.publish(
                    replace(state, is_watching=False, is_paused=False, is_pending=is_pending)
                )
            await triggers.close()

    async def connect_for_notifications(self) -> None:
        """Reconnect so that a watch gets notifications, since a client check stops a stdio server."""
        result = self._state.result
        if (
            self.triggers
            and self._is_server
            and result
            and not (result.capture.failure or self._state.problem or self._state.is_stored)
            and not self.triggers.expects_run()
        ):
            with contextlib.suppress(InputError):  # the next run reports the error
                source = await self._server.source(result.capture)
                source.client.subscribe(_files_to_follow(result.capture))

    async def with_listed_bytes(
        self, capture: Capture, trigger: Trigger | None = None, seconds: float = math.inf
    ) -> Capture:
        """Search for the listed version of each mismatched file. After `seconds`, edits are left pending.

        No verdict depends on the search for edits, so Stop ends only that search, and keeps the run.
        """
        capture = await on_thread(partial(with_other_versions, capture, self._state, self._history))
        if capture.failure is STOPPED or not any(skill.rereads for skill in capture.skills):
            return capture
        searches = CaptureEditSearch(capture, self._capturer.cache)
        self._publisher.show_phase(SEARCHING)
        try:
            await on_thread(partial(searches.search, self._state.earlier_captures, seconds=seconds))
        except asyncio.CancelledError:
            self._continue_after_stop(trigger)
            if capture.pending_clients:  # they must not follow a Stop
                return replace(searches.capture(), failure=STOPPED, pending_clients=())
        return searches.capture()

    async def amend_history(self) -> None:
        """Save the result again, in place of the run that it came from."""
        result = self._state.result
        if self._history and result:
            await self._write_history(
                partial(self._history.amend, result.capture, history_summary(result), summary_of(result)),
                is_listed=False,
            )

    async def _run_or_pause(self, triggers: Triggers, trigger: Trigger) -> None:
        if triggers.must_pause:
            await self._server.stop_server()  # or the server's own writes would resume the watch
            problem = await triggers.pause()
            self._publisher.publish(replace(self._state, problem=problem, is_paused=True, is_pending=False))
        else:
            await self.run(trigger=trigger)

    def _on_file_changed(self, is_edit: bool) -> bool:
        # A server that is starting may delete files and write them again. A search starts none.
        return (is_edit or self._state.progress == Progress(SEARCHING)) and self.give_way()

    def _update_roots(self) -> tuple[Path, ...]:
        """Put the paths to watch in the state, and return them together with the project file."""
        roots = self._target_roots
        if self._state.source_folder:
            roots = tuple(dict.fromkeys([*roots, self._state.source_folder.resolve()]))
        self._publisher.state = replace(self._state, watched=roots)
        return (*roots, self._project.path) if self._project else roots

    async def _reload_settings(self) -> None:
        """Read the project file and the baseline again. Raise `InputError` if either is unusable."""
        if self._project:
            self._publisher.state = self._project.reloaded(self._state)
        policy = self._state.policy
        if policy.baseline:
            policy = replace(policy, baseline=read_baseline(policy.baseline))
            self._publisher.state = replace(self._state, policy=policy)
        if self.triggers:
            await self.triggers.set_roots(self._update_roots())

    async def _capture(self, depth: Depth, again: Selection | None, cause: RunCause) -> Capture:
        result = self._state.result
        if self._state.is_stored:  # nothing is carried over from the history
            result = again = None
        masker = Masker(self._server.secrets)

        def report(progress: Progress, capture: Capture, previews: Sequence[SkillResult]) -> None:
            known = self._state.preview.skills if self._state.preview else ()
            new = masker.masked(tuple(previews[len(known) :]))
            preview = EarlyResults(masker.masked(capture), known + new) if new else self._state.preview
            self._publisher.publish(replace(self._state, progress=progress, preview=preview))

        target = self._server.target
        wait = None
        if isinstance(target, ServerTarget) and target.wait and not (again or self.triggers):
            wait = Wait(target, self._capturer, self._publisher)
        is_on_screen = self._makes_previews or self.triggers is not None
        options = CaptureOptions(
            depth,
            self._state.source_folder,
            self._state.policy.hosts,
            previous=result.capture if result else None,
            again=again.unmasked(result) if again and result else again,
            is_watched=self.triggers is not None,
            makes_previews=self._makes_previews and self._state.is_being_replaced,
            must_build=cause.must_build,
            # Nobody waits for the timer's result, so the last one stays until it is complete.
            defers_clients=is_on_screen and wait is None and cause.trigger is not Trigger.TIMER,
        )
        try:
            with self._server.secrets.activate():
                return await (wait or self._capturer).capture(options, report)
        except asyncio.CancelledError:
            last_attempt = wait.outcome() if wait else None
            capture = last_attempt or replace(
                self._capturer.take_so_far(), failure=STOPPED, pending_clients=()
            )
            self._publisher.show_phase("Stopping")
            with contextlib.suppress(asyncio.CancelledError):
                await self._server.disconnect()
            self._continue_after_stop(cause.trigger)
            return capture

    async def _judge(self, capture: Capture, trigger: Trigger | None) -> tuple[Capture, Run]:
        if self._is_server:
            capture = replace(capture, expected_skills=self._state.policy.expected_skills)
        if capture.failure is not STOPPED:
            self._publisher.show_phase("Checking")
        try:
            capture = await self.with_listed_bytes(capture, trigger, _FIRST_SEARCH_SECONDS)
            run = await on_thread(partial(judge_run, capture, trigger, self._state, self._capturer.cache))
        except asyncio.CancelledError:
            self._continue_after_stop(trigger)
            # Drop the reads, since judging them is the slow part.
            capture = replace(without_reads(capture), failure=STOPPED, pending_clients=())
            run = judge_run(capture, None, self._state, self._capturer.cache)
        return capture, run

    async def _complete(self, capture: Capture, run: Run, watch: Triggers | None) -> None:
        """Do what is pending, and publish the result of each step. Stop keeps what the search has found."""
        cache = self._capturer.cache

        async def judged(capture: Capture) -> Run:
            return await on_thread(partial(judge_follow_up, capture, run, self._state, cache))

        searches = CaptureEditSearch(capture, cache)
        self._follow_up = asyncio.current_task()
        gave_way = False
        try:
            # The search is first, so that the server stays up for notifications as long as possible.
            if is_search_pending(capture):
                await on_thread(partial(searches.search, ()))
                capture = searches.capture()
                self._publish(await judged(capture))
            if capture.pending_clients:
                if watch:
                    watch.resume_full_run()
                with self._server.secrets.activate():
                    last = await judged(await self._capturer.with_pending_clients(capture))
                if watch and watch is self.triggers:
                    last = replace(last, is_superseded=await watch.end_full_run())
                self._publish(last)
        except asyncio.CancelledError:
            gave_way = self._follow_up is None
            self._follow_up = None
            self._continue_after_stop(None)
            if not is_search_pending(capture):
                await self._server.disconnect()  # a server may be half started or half stopped
            if not gave_way:
                self._publish(await judged(searches.capture()), is_stopped=True)
        finally:
            self._follow_up = None
            if self._state.is_pending:
                task = asyncio.current_task()
                self._end_run(self._state, is_pending=gave_way and not (task and task.cancelling()))

    def _publish(self, run: Run, *, is_stopped: bool = False) -> None:
        """Publish a run's result, with the step that follows it as the progress."""
        assert run.result is not None
        state = state_after(self._state, run)
        phase = None
        if is_search_pending(run.result.capture):
            phase = SEARCHING
        elif run.result.capture.pending_clients:
            phase = CHECKING_CLIENTS
        if phase is None or is_stopped or state.result is not run.result:
            self._end_run(state)
        else:
            progress = None if run.is_superseded else Progress(phase)
            self._publisher.publish(
                replace(state, progress=progress, preview=None, is_being_replaced=False, is_pending=True)
            )

    def _continue_after_stop(self, trigger: Trigger | None) -> None:
        """Clear a cancellation to allow a partial result. Re-raise it in a watch or a closing session."""
        if trigger or self._queue.is_closed:
            raise asyncio.CancelledError
        task = asyncio.current_task()
        while task and task.uncancel():
            pass

    def _end_run(self, state: State, *, is_pending: bool = False) -> None:
        self._publisher.publish(
            replace(state, progress=None, preview=None, is_being_replaced=False, is_pending=is_pending)
        )

    async def _save_to_history(self, run: Run, result: Result) -> None:
        capture = result.capture
        is_complete = is_comparable(result) and not capture.carried_from
        if self._history is None or not (is_complete or is_verdict(result)):
            return
        from_watch = run.trigger is not None
        add = partial(
            self._history.add,
            capture,
            history_summary(result),
            summary_of(result) if is_verdict(result) else None,
            from_watch=from_watch,
            is_complete=is_complete,
            is_repeated=from_watch and run.comparison is not None and not run.comparison.has_news,
        )
        await self._write_history(add, is_listed=is_complete)

    async def _write_history(self, write: Callable[[], None], *, is_listed: bool) -> None:
        assert self._history
        try:
            await asyncio.to_thread(write)
            past = await asyncio.to_thread(self._history.past)
            standing = await asyncio.to_thread(self._history.standing)
        except (InputError, OSError) as error:
            self._server.monitor.notify(f"This run was not saved to the history. {error}")
        else:
            state = replace(self._state, history=tuple(past), standing=standing)
            self._publisher.publish(replace(state, is_in_history=is_listed or state.is_in_history))


def _files_to_follow(capture: Capture) -> list[str]:
    """Return the URIs of the skills' files, with every SKILL.md first, since a subscription is limited."""
    files = [skill.file_uris() for skill in capture.selected_skills()]
    return list(dict.fromkeys(chain(*(uris[:1] for uris in files), *files)))


def _with_unverified(state: State, files: Sequence[str]) -> State:
    """Mark the result as out of date if `files` have changed and no run is coming for them."""
    if not files or state.result is None or (state.problem and not state.is_paused):
        return state
    return replace(state, problem=f"The result is out of date: {some_of(files, 3)} changed after it.")
