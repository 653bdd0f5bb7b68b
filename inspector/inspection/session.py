"""The session, which owns an open target and offers every operation on it."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Coroutine, Hashable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial, wraps
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

from inspector.checks.context import Catalog
from inspector.checks.judge import judge, judge_skill
from inspector.checks.unlisted.whereabouts import Whereabouts, whereabouts
from inspector.config.project.baseline_file import read_baseline
from inspector.inspection.baselines import BaselineUpdate, baseline_update
from inspector.inspection.follow_up import SEARCHING
from inspector.inspection.manual.send import Sender
from inspector.inspection.project_reloading import ProjectReloader
from inspector.inspection.pull import Pulled, Puller
from inspector.inspection.queue import Checkpoint, OperationQueue, Stopped, on_thread
from inspector.inspection.run.capture import Capturer
from inspector.inspection.run.edit_search import CaptureEditSearch
from inspector.inspection.run.find_skills import find_skills
from inspector.inspection.run.live_server import LiveServer
from inspector.inspection.run.summary import tenants_fail
from inspector.inspection.runner import Runner
from inspector.inspection.state import EarlyResults, Progress, Publisher, Run, Selection, State
from inspector.inspection.tenant_record import TenantRecord
from inspector.model.errors import InputError
from inspector.model.evidence.capture import Capture, Depth, Skill
from inspector.model.evidence.replies import Failure
from inspector.model.evidence.skill_names import skills_called
from inspector.model.evidence.tenants import OVERDUE, TenantCheck
from inspector.model.manual_request import Answer, ManualRequest
from inspector.model.masker import Masker, masked_result
from inspector.model.results.result import Policy, Result, SkillResult
from inspector.model.secrets.known_secrets import Secrets
from inspector.model.settings.target import (
    DEFAULT_WATCH_SECONDS,
    ServerTarget,
    Target,
    is_mcp_server,
    is_site,
)
from inspector.sources.cacheable import CacheableResult, CacheKey
from inspector.sources.wire.client import Client, sign_out
from inspector.sources.wire.monitor import Monitor
from inspector.store.history import History, PastRun

P = ParamSpec("P")
T = TypeVar("T")

LOADING = "Loading"
NEVER_VERIFIED = "This server has not been verified yet."
_PREVIEWED_AT_ONCE = 500
_NO_RESULT = "Verify or browse the server first."


def _queued(
    method: Callable[Concatenate["Session", P], Awaitable[T]],
) -> Callable[Concatenate["Session", P], Coroutine[Any, Any, T]]:
    """Make a method an operation, which waits in the session's queue and can be stopped."""

    @wraps(method)
    async def operation(session: "Session", /, *arguments: P.args, **named: P.kwargs) -> T:
        return await session._queue.run(partial(method, session, *arguments, **named))

    return operation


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
        early_client: Client | None = None,
    ) -> None:
        if isinstance(target, ServerTarget):
            source_folder = source_folder or target.source
        self.target = target
        self.tenants = TenantRecord()
        self._publisher = Publisher(State(policy, source_folder), on_state)
        self._history = history
        self._makes_previews = makes_previews
        self._only = only
        self._project = project
        self._server = LiveServer(target, monitor or Monitor(), early_client)
        self._capturer = Capturer(self._server, only)
        self._queue = OperationQueue(self._on_queue_changed)
        self._runner = Runner(
            self._capturer, self._queue, self._publisher, history, project, self.tenants, makes_previews
        )
        self._sender: Sender | None = None

    @property
    def state(self) -> State:
        return self._publisher.state

    @property
    def secrets(self) -> Secrets:
        """What is masked in everything that this session shows or saves."""
        return self._server.secrets

    @property
    def start_recipe(self) -> Hashable:
        """A key for how the server is started, if it is. Different ones take turns on a port."""
        return self._server.started and self._server.started.recipe

    async def verify(self, depth: Depth = Depth.FULL, again: Selection | None = None) -> Result:
        """Verify the target. If stopped, return the partial result. Raise `InputError` for a bad path."""
        self._runner.follow_up.give_way()
        return await self._queue.run(lambda: self._runner.run(depth, again))

    @_queued
    async def set_source(self, folder: Path | None) -> Result:
        """Verify the target against another source folder, or none."""
        self._publisher.state = replace(self.state, source_folder=folder)  # published as the run begins
        return await self._runner.run()

    async def watch(self, interval: float = DEFAULT_WATCH_SECONDS, ignored: Sequence[Path] = ()) -> None:
        """Verify again on each change, until cancelled. `stop` ends the current run, not the watch."""
        await self._runner.watch(interval, ignored)

    async def set_policy(self, policy: Policy) -> None:
        """Judge the result by another policy. If stopped, the policy applies from the next run."""
        self._publisher.publish(replace(self.state, policy=policy))
        await self._apply_policy()

    @_queued
    async def fetch(self, selection: Selection) -> None:
        """Read one unread file. Raise `InputError` if the server cannot be reached."""
        result = self.state.result
        if result is None or self.state.problem or self.state.is_stored:
            return
        selection = selection.unmasked(result)
        judged = result.by_key.get(selection.key)
        uri = judged and (selection.file or judged.skill.skill_file_uri)
        if judged and uri and uri not in judged.skill.reads:
            with result.capture.secrets.activate():
                skill = await self._capturer.with_file(result.capture, judged.skill, uri)
            await self._add_skill(result.capture, skill)

    @_queued
    async def open_skill(self, uri: str) -> str:
        """Verify a possibly unlisted skill, and return its masked key. Raise `InputError` if not found."""
        result = self.state.result
        if result is None:
            raise InputError(_NO_RESULT)
        with result.capture.secrets.activate():
            skill = await self._capturer.unlisted_skill(result.capture, uri)
        await self._add_skill(result.capture, skill)
        return result.capture.secrets.mask(skill.key)

    @_queued
    async def find_skill(self, typed: str) -> Whereabouts:
        """Say where a skill is, or why it is missing, with secrets masked. The result does not change."""
        result = self.state.result
        if result is None:
            raise InputError(_NO_RESULT)
        capture = result.capture
        is_live = is_mcp_server(self._server.target)
        if is_live and capture.handshake is None:
            raise InputError("The server could not be reached, so none of its skills are here.")
        with capture.secrets.activate():
            if is_live and not skills_called(typed, capture.skills):
                capture = await find_skills(await self._server.source(capture), capture, [typed])
            answer = await asyncio.to_thread(whereabouts, result, capture, typed)
        return Masker(capture.secrets).masked(answer)

    @_queued
    async def pull(self, folder: Path, key: str | None, on_pulled: Callable[[Pulled], None]) -> None:
        """Save verified copies of one skill of the result, or of all."""
        if self.state.result is None:
            raise InputError("There is no result to save copies from.")
        capture = self.state.result.capture
        skills = [each for each in capture.selected_skills() if key in (None, capture.secrets.mask(each.key))]
        with self._logged_phase("Saving copies", capture):
            async for pulled in Puller(self._server, capture, folder).pull(skills):
                on_pulled(Masker(capture.secrets).masked(pulled))

    @_queued
    async def search_longer(self, key: str) -> None:
        """Search longer for the edit behind the mismatch with this `search_key`, and judge again."""
        if self.state.result is None:
            return
        searches = CaptureEditSearch(self.state.result.capture, self._capturer.cache)
        with self._publisher.showing(SEARCHING):
            await on_thread(partial(searches.search_longer, key))
            await self._judge_again(searches.capture())

    @_queued
    async def send(self, request: ManualRequest) -> Answer:
        """Send a manual request, without changing the result. Raise `InputError` if it is not allowed."""
        if not isinstance(self.target, ServerTarget) or is_site(self.target):
            raise InputError("Requests can be sent only to a live server.")
        self._sender = self._sender or Sender(self.target, self._server)
        run = self.state.result.capture if self.state.result else None
        if self._runner.triggers:  # the request's build may rewrite files with the same bytes
            self._runner.triggers.begin_partial_run()
        with self._publisher.showing("Sending"):
            answer = await self._sender.send(request, run, self.state.policy)
            if not request.keeps_connection:
                await self._runner.connect_for_notifications()
            return answer

    @_queued
    async def connect_as_hosts(self) -> None:
        """Connect as each host, and judge again with what each was offered."""
        result = self._result_with_handshake()
        with self._logged_phase("Connecting as each host", result.capture):
            await self._judge_again(await self._capturer.with_host_views(result))
            await self._runner.connect_for_notifications()

    @_queued
    async def request_as_tenant(
        self, keys: Sequence[CacheKey], secrets: Secrets
    ) -> dict[CacheKey, CacheableResult] | Failure:
        """Send requests for the check against other tenants, whose `secrets` are masked in the logs too."""
        with self._publisher.showing("Comparing tenants"), secrets.activate():
            return await self._capturer.request_as_tenant(keys, secrets)

    async def add_tenant_checks(
        self, result: Result, checks: Sequence[TenantCheck], *, is_whole: bool
    ) -> Result:
        """Judge a run again with this evidence, and publish it unless a newer run has replaced it.

        Only checks that are whole settle an earlier failure.
        """
        if OVERDUE in result.capture.tenants and not is_whole:
            checks = [*checks, OVERDUE]
        capture = replace(result.capture, tenants=tuple(checks))
        self.tenants.has_others = True

        async def publish() -> Result | None:
            if self.state.result is None or self.state.result.capture is not result.capture:
                return None
            await self._judge_again(capture)
            self.tenants.has_failed = tenants_fail(self.state.result)
            await self._runner.amend_history()
            return self.state.result

        async def mark_newer_run() -> None:
            if self.tenants.has_failed and self.state.result:
                await self._judge_again(await self.tenants.marked(self.state.result.capture, None))
                await self._runner.amend_history()

        with contextlib.suppress(Stopped):
            if published := await self._queue.run(publish):
                return published
        result = await asyncio.to_thread(judge, capture, result.policy)
        self.tenants.has_failed = tenants_fail(result)
        with contextlib.suppress(Stopped):
            await self._queue.run(mark_newer_run)
        return result

    @_queued
    async def try_python_sdk(self) -> None:
        """Load the skills with the Python SDK's client, and publish the outcome as `state.trial`."""
        capture = self._result_with_handshake().capture
        with self._logged_phase("Running the Python SDK", capture):
            trial = await self._capturer.try_python_sdk(capture)
            self._publisher.publish(replace(self.state, trial=Masker(capture.secrets).masked(trial)))
            await self._runner.connect_for_notifications()

    @_queued
    async def sign_out(self) -> bool:
        """Sign out, and return whether the user was signed in."""
        await self._server.disconnect()
        return isinstance(self.target, ServerTarget) and await sign_out(self.target)

    @_queued
    async def disconnect(self) -> None:
        """Close the connections, which stops a stdio server. The next operation reconnects."""
        await self._server.disconnect()

    @_queued
    async def share_server(self, starter: ServerTarget | None) -> None:
        """Run and wait for another target's start command as if it were this one's. `None` ends that."""
        await self._server.share_server(starter)

    def set_target(self, target: ServerTarget, history: History) -> None:
        """Replace a stand-in for the target, such as one without its secrets. It must not have connected."""
        self.target = target
        self._history = history
        self._server = LiveServer(target, self._server.monitor)
        self._capturer = Capturer(self._server, self._only)
        self._runner = Runner(
            self._capturer,
            self._queue,
            self._publisher,
            history,
            self._project,
            self.tenants,
            self._makes_previews,
        )

    @_queued
    async def load_last(self) -> None:
        """Show the last result in the history, unless there is a result already. This sends nothing."""
        if self._history is None:
            return
        with self._publisher.showing(LOADING):
            standing = await asyncio.to_thread(self._history.standing)
            past = tuple(await asyncio.to_thread(self._history.past))
            self._publisher.state = replace(self.state, history=past, standing=standing)
            if self.state.last_run:
                return
            if not standing.runs:
                self._publisher.state = replace(self.state, problem=NEVER_VERIFIED)
                return
            started = standing.runs[0].started
            policy = self.state.policy
            if policy.baseline:
                policy = replace(policy, baseline=read_baseline(policy.baseline))
            self._publisher.state = replace(self.state, policy=policy)
            capture = await asyncio.to_thread(self._history.load_at, started)
            result = await self._judge_with_previews(await self.tenants.marked(capture, self._history))
            shown = await asyncio.to_thread(masked_result, result)
            state = replace(self.state, result=result, shown=shown, last_run=Run(None, result, shown))
            is_listed = bool(past) and past[0].started == started
            self._publisher.state = replace(state, problem=None, is_in_history=is_listed, is_stored=True)

    async def mark_seen(self, complete: datetime) -> None:
        """Record that the user has seen the changes up to the run that started then."""
        assert self._history
        await asyncio.to_thread(self._history.mark_seen, complete)
        standing = await asyncio.to_thread(self._history.standing)
        self._publisher.publish(replace(self.state, standing=standing))

    async def judge_at(self, started: datetime) -> Result:
        """Return the result of a run that `state.standing` refers to."""
        if self.state.result and self.state.result.capture.started == started:
            return self.state.result
        assert self._history
        capture = await asyncio.to_thread(self._history.load_at, started)
        return await on_thread(partial(judge, capture, self.state.policy))

    async def judge_past(self, past: PastRun) -> Result:
        """Load one of `state.history`, and judge it by the current policy."""
        assert self._history
        capture = await asyncio.to_thread(self._history.load, past)
        return await on_thread(partial(judge, capture, self.state.policy))

    async def propose_baseline(self, ignored_rules: frozenset[str]) -> BaselineUpdate:
        return await asyncio.to_thread(baseline_update, self.state.result, ignored_rules)

    def stop(self) -> None:
        self._queue.stop()

    async def close(self) -> None:
        """Cancel all operations, and stop the server. Cancel a watch before calling this."""
        await self._queue.close()
        await self._server.stop_server()

    async def _judge_with_previews(self, capture: Capture) -> Result:
        """Judge a stored capture, which is masked already, and show its skills as they are judged."""
        cache = self._capturer.cache
        skills = list(capture.selected_skills())
        judge_one = partial(judge_skill, catalog=Catalog(capture, cache))
        judged: tuple[SkillResult, ...] = ()
        try:
            while len(skills) - len(judged) > _PREVIEWED_AT_ONCE:
                batch = skills[len(judged) :][:_PREVIEWED_AT_ONCE]
                judged += await asyncio.to_thread(tuple, map(judge_one, batch))
                progress = Progress(LOADING, len(judged), len(skills))
                preview = EarlyResults(capture, judged)
                self._publisher.publish(replace(self.state, progress=progress, preview=preview))
            return await on_thread(partial(judge, capture, self.state.policy, cache=cache))
        finally:
            self._publisher.state = replace(self.state, preview=None)

    async def _add_skill(self, capture: Capture, skill: Skill) -> None:
        """Add a skill to the result, or replace it there."""
        skills = {each.key: each for each in (*capture.skills, skill)}
        only = capture.only and tuple(dict.fromkeys([*capture.only, skill.key]))
        capture = replace(capture, skills=tuple(skills.values()), only=only)
        try:
            if self._makes_previews:  # judging ten thousand other skills takes a moment
                judged = await asyncio.to_thread(judge_skill, skill, Catalog(capture, self._capturer.cache))
                preview = Masker(capture.secrets).masked(EarlyResults(capture, (judged,)))
                self._publisher.publish(replace(self.state, preview=preview))
            if skill.rereads:
                capture = await self._runner.with_listed_bytes(capture)
            await self._judge_again(capture)
        finally:
            self._publisher.publish(replace(self.state, progress=None, preview=None))

    @_queued
    async def _apply_policy(self) -> None:
        if self.state.result and self.state.result.policy != self.state.policy:
            await self._judge_again(self.state.result.capture)

    async def _judge_again(self, capture: Capture) -> None:
        """Judge the capture again and publish the result, after a change of policy or more reads."""
        policy = self.state.policy

        def judge_and_mask(checkpoint: Checkpoint) -> tuple[Result, Result]:
            result = judge(capture, policy, checkpoint, self._capturer.cache)
            return result, masked_result(result)

        result, shown = await on_thread(judge_and_mask)
        last_complete = result if self.state.last_complete is self.state.result else self.state.last_complete
        self._publisher.publish(
            replace(self.state, result=result, shown=shown, last_complete=last_complete, preview=None)
        )

    def _result_with_handshake(self) -> Result:
        if self.state.result is None or self.state.result.capture.handshake is None:
            raise InputError(_NO_RESULT)
        return self.state.result

    @contextlib.contextmanager
    def _logged_phase(self, phase: str, capture: Capture) -> Iterator[None]:
        """Show a phase as the progress and as a run in the logs, with the capture's secrets active."""
        self._server.monitor.begin_run(phase)
        with self._publisher.showing(phase), capture.secrets.activate():
            yield

    def _on_queue_changed(self) -> None:
        self._publisher.publish(replace(self.state, is_busy=self._queue.is_busy))
        if self._server.started and not self._queue.is_busy:
            self._server.started.release()
        if not self._queue.is_busy:
            self._runner.on_idle()


async def inspect_once(
    target: Target,
    depth: Depth,
    policy: Policy,
    *,
    only: tuple[str, ...] = (),
    monitor: Monitor | None = None,
    source_folder: Path | None = None,
) -> Result:
    """Open a session, verify its target, and close it."""
    session = Session(target, policy, monitor, only=only, source_folder=source_folder)
    try:
        return await session.verify(depth)
    finally:
        await session.close()
