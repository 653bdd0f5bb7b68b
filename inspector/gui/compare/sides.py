"""The targets that Compare offers, and how each is loaded."""

from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path

from inspector.gui.compare.view import Loader
from inspector.gui.targets.open_target import OpenTarget
from inspector.gui.worker import Worker
from inspector.inspection.queue import on_thread
from inspector.inspection.replicas import judge_version, version_labels
from inspector.inspection.session import inspect_once
from inspector.model.evidence.capture import Depth
from inspector.model.results.result import Policy, Result
from inspector.model.settings.target import DEMO, NEXT_DEMO, ServerTarget, Target
from inspector.model.text import show_time
from inspector.model.uris import SKILL_FILE
from inspector.sources.git.ref_choices import versions_of
from inspector.sources.wire.monitor import Monitor
from inspector.store.history import PastRun


def label_of(opened: OpenTarget, past: PastRun | None = None) -> str:
    if past is None:
        return f"{opened.name}, current result"
    return f"#{past.number}  {show_time(past.started)}  {past.title}"


def before_change(opened: OpenTarget) -> str:
    return f"{opened.name}, before the last change"


def unseen_labels(opened: OpenTarget) -> tuple[str, str]:
    """Return the labels of the two sides between which the unseen changes lie."""
    if not opened.history_knows_changes:
        return before_change(opened), label_of(opened)
    return f"{opened.name}, when you last looked", f"{opened.name}, last complete run"


def replica_labels(opened: OpenTarget) -> list[str]:
    """Return a label for each version that the target's replicas serve, the most frequent first."""
    return version_labels(opened.state.result) if opened.state.result else []


async def _known(result: Result) -> Result:
    return result


def earlier(opened: OpenTarget) -> list[PastRun]:
    """Return the runs in the history before the current result, newest first."""
    history = list(opened.state.history)
    return history[1:] if opened.state.is_in_history else history


def _folder_of(opened: OpenTarget | None) -> Path | None:
    if opened is None:
        return None
    if opened.state.source_folder or isinstance(opened.target, ServerTarget):
        return opened.state.source_folder
    if opened.target.path.name == SKILL_FILE:
        return opened.target.path.parent
    return opened.target.path


class Sides:
    def __init__(
        self, worker: Worker, targets: list[OpenTarget], target_of: Callable[[str], Awaitable[Target]]
    ) -> None:
        self._target_of = target_of
        self._worker = worker
        self._targets = targets

    def choices(self, current: OpenTarget | None, names: list[str]) -> dict[str, Loader]:
        """Return the choices for either side of a comparison: a loader for each label."""
        ordered = sorted(self._targets, key=lambda opened: opened is not current)
        choices: dict[str, Loader] = {label_of(opened): partial(self._open, opened) for opened in ordered}
        if current:
            choices |= {
                label_of(current, past): partial(current.judge_past, past) for past in earlier(current)
            }
        if current and current.state.standing.unseen:
            standing = current.state.standing
            for label, started in zip(
                unseen_labels(current), (standing.seen, standing.complete), strict=True
            ):
                if started:
                    choices[label] = partial(current.judge_at, started)
        if current and current.state.before_changes:
            choices[before_change(current)] = partial(_known, current.state.before_changes)
        if current and (result := current.state.result):
            for position, label in enumerate(replica_labels(current)):
                choices[label] = partial(self._worker.compute, judge_version, result, position)
        return choices | {name: partial(self.typed, name) for name in (*names, DEMO, NEXT_DEMO)}

    async def versions_in_git(self, current: OpenTarget | None) -> dict[str, Loader]:
        """Return loaders for the branches, tags and recent commits of the open or source folder."""
        folder = _folder_of(current)
        if folder is None:
            return {}
        versions = await self._worker.call(on_thread(partial(versions_of, folder)))
        return {label: partial(self._fresh, target, Policy()) for label, target in versions.items()}

    async def typed(self, text: str) -> Result:
        return await self._fresh(await self._target_of(text), Policy())

    async def _fresh(self, target: Target, policy: Policy) -> Result:
        monitor = Monitor(open_browser=self._worker.open_sign_in_page)
        return await self._worker.call(inspect_once(target, Depth.FULL, policy, monitor=monitor))

    async def _open(self, opened: OpenTarget) -> Result:
        """Return the target's result, or verify it again if that is partial or out of date."""
        result = opened.state.result
        is_complete = result and result.capture.depth is Depth.FULL and not result.capture.carried_from
        if result and is_complete and not (opened.state.is_outdated or result.capture.pending_clients):
            return result
        return await self._fresh(await opened.ready_target(), opened.state.policy)
