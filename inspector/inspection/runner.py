"""Performs a session's runs, at the user's request or after each change that a watch sees."""

import asyncio
import contextlib
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

from inspector.config.project.baseline_file import read_baseline
from inspector.inspection.follow_up import SEARCHING, FollowUp
from inspector.inspection.project_reloading import ProjectReloader, ProjectReloadError
from inspector.inspection.queue import OperationQueue, Stopped, on_thread
from inspector.inspection.run.capture import CaptureOptions, Capturer
from inspector.inspection.run.edit_search import CaptureEditSearch
from inspector.inspection.run.finish import judge_run, state_after, without_reads
from inspector.inspection.run.other_versions import keep_credential_files_secret, with_other_versions
from inspector.inspection.run.source_notes import served_from_outside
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
from inspector.inspection.tenant_record import TenantRecord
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
        tenants: TenantRecord,
        makes_previews: bool,
    ) -> None:
        self.triggers: Triggers | None = None  # set while a watch is on
        self.follow_up = FollowUp(capturer, queue, publisher)
        self._capturer = capturer
        self._server = capturer.server
        self._queue = queue
        self._publisher = publisher
        self._history = history
        self._project = project
        self._tenants = tenants
        self._makes_previews = makes_previews
        self._is_server = isinstance(capturer.server.target, ServerTarget)
        self._target_roots: tuple[Path, ...] = ()
        self._has_unsaved_news = False  # a run found a change, and did not get as far as the history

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
            if run.comparison is None or run.comparison.has_news:
                self._has_unsaved_news |= run.result is not None and is_comparable(run.result)
            run = await self.follow_up.publish_and_complete(capture, run, watch)
        except InputError as error:
            is_project_problem = isinstance(error, ProjectReloadError)
            run = Run(trigger, problem=str(error), is_project_problem=is_project_problem)
            self._publisher.publish(state_after(self._state, run).ended())
            raise
        except asyncio.CancelledError:
            self._publisher.publish(self._state.ended())
            raise
        except Exception:
            problem = "The run failed with an internal error."
            self._publisher.publish(replace(self._state.ended(), problem=problem))
            raise
        assert run.result is not None
        with contextlib.suppress(asyncio.CancelledError):  # it is too late to stop this run
            if not (self._state.is_pending or run.result.capture.pending_clients):
                await self._save_to_history(run, run.result)
                with self.follow_up.giving_way():
                    await self.connect_for_notifications()
        return run.result

    def on_idle(self) -> None:
        """Note that the queue has emptied. A result stays pending only if the watch is about to run."""
        if self._state.is_pending and not (self.triggers and self.triggers.expects_run()):
            self._publisher.publish(self._state.ended())
        if self.triggers:
            was_notified = self._server.has_unheard_change
            self.triggers.on_idle(self._server.client, self._state.last_run, was_notified=was_notified)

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
                    self._publisher.publish(_with_unverified(self._state, triggers.unverified_files))
        finally:
            if self.triggers is triggers:
                self.triggers = None
                state = _with_unverified(self._state, triggers.unverified_files)
                is_pending = state.is_pending and self._queue.is_busy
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
        return (is_edit or self._state.progress == Progress(SEARCHING)) and self.follow_up.give_way()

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
            capture = await self._tenants.marked(capture, self._history)
            capture = await self.with_listed_bytes(capture, trigger, _FIRST_SEARCH_SECONDS)
            run = await on_thread(partial(judge_run, capture, trigger, self._state, self._capturer.cache))
        except asyncio.CancelledError:
            # The traffic has the files, even if the result will not.
            keep_credential_files_secret(capture, dict(served_from_outside(capture)))
            self._continue_after_stop(trigger)
            # Drop the reads, since judging them is the slow part.
            capture = replace(without_reads(capture), failure=STOPPED, pending_clients=())
            run = judge_run(capture, None, self._state, self._capturer.cache)
        return capture, run

    def _continue_after_stop(self, trigger: Trigger | None) -> None:
        """Allow a partial result, except in a watch's run, which keeps the last result."""
        if trigger:
            raise asyncio.CancelledError
        self._queue.continue_after_stop()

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
            is_repeated=from_watch and not self._has_unsaved_news,
        )
        if is_complete:
            self._has_unsaved_news = False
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
