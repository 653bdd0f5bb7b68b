"""Publishes a run's result, and then completes it with the search for edits and the client checks."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from inspector.inspection.queue import OperationQueue, on_thread
from inspector.inspection.run.capture import CHECKING_CLIENTS, Capturer
from inspector.inspection.run.edit_search import CaptureEditSearch, is_search_pending
from inspector.inspection.run.finish import judge_follow_up, state_after, with_earlier_views
from inspector.inspection.state import Progress, Publisher, Run
from inspector.inspection.watch.triggers import Triggers
from inspector.model.evidence.capture import Capture

SEARCHING = "Searching for edits"


class FollowUp:
    """The steps after a run's first result. They belong to its operation, but a newer run cancels them."""

    def __init__(self, capturer: Capturer, queue: OperationQueue, publisher: Publisher) -> None:
        self._capturer = capturer
        self._queue = queue
        self._publisher = publisher
        self._task: asyncio.Task[Any] | None = None  # the run, while a newer one may cancel it

    def give_way(self) -> bool:
        """Cancel the current step for a newer run. Return whether there was one."""
        task, self._task = self._task, None
        return task is not None and task.cancel()

    @contextmanager
    def giving_way(self) -> Iterator[None]:
        """Let a newer run cancel the block."""
        self._task = asyncio.current_task()
        try:
            yield
        finally:
            self._task = None

    async def publish_and_complete(self, capture: Capture, run: Run, watch: Triggers | None) -> Run:
        """Publish the run, and again after each pending step. Stop keeps what the search has found."""
        self._publish(run)
        if run.is_superseded or not self._publisher.state.is_pending:
            return run
        cache = self._capturer.cache
        searches = CaptureEditSearch(capture, cache)
        with self.giving_way():
            try:
                # The search is first, so that the server stays up for notifications as long as possible.
                if is_search_pending(capture):
                    await on_thread(partial(searches.search, ()))
                    capture = searches.capture()
                    run = self._publish(await self._judged(capture, run))
                if capture.pending_clients:
                    run = self._publish(await self._check_clients(capture, run, watch))
            except asyncio.CancelledError:
                self._queue.continue_after_stop()
                if self._task:  # it was stopped, and no newer run is coming
                    self._task = None
                    # Without a thread, so that a second Stop cannot leave the result pending.
                    last = judge_follow_up(searches.capture(), run, self._publisher.state, cache)
                    run = self._publish(last, is_stopped=True)
                else:
                    self._publisher.publish(replace(self._publisher.state, progress=None))
                if not is_search_pending(capture):
                    await self._capturer.server.disconnect()  # a server may be half started or half stopped
        return run

    async def _check_clients(self, capture: Capture, run: Run, watch: Triggers | None) -> Run:
        if watch:
            watch.resume_full_run()
        with self._capturer.server.secrets.activate():
            run = await self._judged(await self._capturer.with_pending_clients(capture), run)
        if watch is None or watch.is_closed:
            return run
        task, self._task = self._task, None  # or a change that this scan finds would cancel the finished run
        try:
            return replace(run, is_superseded=await watch.end_full_run())
        finally:
            self._task = task

    async def _judged(self, capture: Capture, run: Run) -> Run:
        state = self._publisher.state
        capture = with_earlier_views(capture, state)
        return await on_thread(partial(judge_follow_up, capture, run, state, self._capturer.cache))

    def _publish(self, run: Run, *, is_stopped: bool = False) -> Run:
        """Publish a run's result, with the step that follows it as the progress."""
        assert run.result is not None
        state = state_after(self._publisher.state, run).ended()
        phase = None
        if is_search_pending(run.result.capture):
            phase = SEARCHING
        elif run.result.capture.pending_clients:
            phase = CHECKING_CLIENTS
        if phase and not is_stopped and state.result is run.result:
            state = replace(state, progress=None if run.is_superseded else Progress(phase), is_pending=True)
        self._publisher.publish(state)
        return run
