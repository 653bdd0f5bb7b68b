"""The state that a session publishes. It is immutable, so any thread may read it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import field, replace
from enum import Enum
from pathlib import Path

from inspector.model.evidence.capture import Capture, Depth
from inspector.model.evidence.replies import Failure, FailureKind
from inspector.model.evidence.waited import Awaited
from inspector.model.frozen import frozen
from inspector.model.results.comparison import Comparison
from inspector.model.results.result import Policy, Result, SkillResult
from inspector.model.results.sdk_trial import SdkTrial
from inspector.store.history import PastRun
from inspector.store.standing import Standing


@frozen
class Selection:
    """One skill, or one file of it, by the masked names that a front end shows."""

    key: str
    file: str | None = None

    def unmasked(self, result: Result) -> "Selection":
        """Return this selection with the unmasked key and URI from `result`."""
        mask = result.capture.secrets.mask
        for skill in result.skills:
            if mask(skill.key) == self.key:
                files = (file.uri for file in skill.files if mask(file.uri) == self.file)
                return Selection(skill.key, next(files, self.file))
        return self


@frozen
class Progress:
    phase: str
    done: int = 0
    total: int = 0
    awaited: Awaited | None = None  # set during a wait for a deploy
    seconds_left: int = 0

    @property
    def title(self) -> str:
        if self.awaited:
            return f"{self.phase} for {self.awaited} ({self.seconds_left:,} s left)"
        return self.phase


@frozen(eq=False, repr=False)
class EarlyResults:
    """Masked skills that were judged while the run continues. Their bytes are in `capture`.

    Within one operation `skills` only grows, and a later entry replaces an earlier one with its key.
    """

    capture: Capture
    skills: tuple[SkillResult, ...]


class Trigger(Enum):
    """What starts a run of a watch. Each value is shown to the user."""

    SAVE = "A file was saved"
    CHANGE_DURING_RUN = "A file changed during the last run"
    REPOSITORY = "The repository changed"
    RECORDING = "The recording grew"
    NOTIFICATION = "The server changed"
    RESTART = "The server stopped or restarted"
    TIMER = "Checking again"
    RETRY = "Trying again"


@frozen(eq=False, repr=False)
class Run:
    """The outcome of one run."""

    trigger: Trigger | None  # `None` unless a watch started it
    result: Result | None = None
    shown: Result | None = None  # `result`, masked
    comparison: Comparison | None = None  # of a complete `result` with the previous complete result; masked
    problem: str | None = None  # why there is no result: the target or the source folder cannot be opened
    is_project_problem: bool = False  # `problem` is in the project file
    changed_files: tuple[str, ...] = ()  # since the previous run of a watch
    is_superseded: bool = False  # a file changed meanwhile, so the watch runs again or pauses
    is_follow_up: bool = False  # this completes a result that the same run has published

    @property
    def is_outage(self) -> bool:
        """Whether the target could not be reached."""
        return self.result is None or outage_in(self.result.capture) is not None

    @property
    def build_failed(self) -> bool:
        failure = self.result and self.result.capture.failure
        return isinstance(failure, Failure) and failure.kind is FailureKind.BUILD

    @property
    def needs_a_save(self) -> bool:
        """Whether the run failed in a way that only an edit can fix."""
        return self.build_failed or self.is_project_problem


@frozen(eq=False, repr=False)
class State:
    """Everything that a front end shows about an open target."""

    policy: Policy
    source_folder: Path | None = None
    is_watching: bool = False
    is_paused: bool = False  # the watch waits for a save, and `problem` says why
    watched: tuple[Path, ...] = ()  # the folders and files that are watched

    is_busy: bool = False  # an operation is running or queued
    progress: Progress | None = None  # of the current operation
    preview: EarlyResults | None = None

    result: Result | None = None  # always `judge(capture)`; for saving and comparing
    shown: Result | None = None  # `result`, masked
    is_being_replaced: bool = False  # a run that the user started will replace `result`
    is_pending: bool = False  # the search for edits or the client checks will follow, or else a newer run
    problem: str | None = None  # why there is no result, or why it is out of date
    last_run: Run | None = None  # also set by a failed run of a watch, which leaves `result` unchanged

    trial: SdkTrial | None = None  # what the Python SDK loaded, if it was tried since the last run; masked

    last_complete: Result | None = None
    changes: Comparison | None = None  # the latest difference between two complete results, masked
    before_changes: Result | None = None  # the older result that `changes` compares
    history: tuple[PastRun, ...] = ()  # newest first
    is_in_history: bool = False  # the first of `history` is `result`
    standing: Standing = field(default_factory=Standing)
    is_stored: bool = False  # `result` was loaded from the history, and no run has replaced it

    @property
    def earlier_captures(self) -> list[Capture]:
        """The captures of earlier runs that are still in memory, newest first."""
        return [result.capture for result in (self.result, self.last_complete) if result]

    @property
    def is_outdated(self) -> bool:
        return self.is_being_replaced or self.problem is not None

    def ended(self) -> "State":
        """Return this state with no run in progress."""
        return replace(self, progress=None, preview=None, is_being_replaced=False, is_pending=False)


class Publisher:
    """Keeps a session's current state, and passes it to the front end."""

    def __init__(self, state: State, on_state: Callable[[State], None] | None) -> None:
        self.state = state  # assign to it for a change that can wait for the next `publish`
        self._on_state = on_state

    def publish(self, state: State) -> None:
        self.state = state
        if self._on_state:
            self._on_state(state)

    def show_phase(self, phase: str) -> None:
        self.publish(replace(self.state, progress=Progress(phase)))

    @contextmanager
    def showing(self, phase: str) -> Iterator[None]:
        """Show a phase as the progress until the block ends."""
        self.show_phase(phase)
        try:
            yield
        finally:
            self.publish(replace(self.state, progress=None))


def outage_in(capture: Capture) -> Failure | None:
    """Return the failure if the server was down: before the run, during it, or behind a gateway."""
    if capture.visit:
        return None  # a recording is available even if its server failed
    if capture.failure:
        return None if capture.failure.kind is FailureKind.STOPPED else capture.failure
    last_page = capture.pages[-1].failure if capture.pages else None
    if last_page and not last_page.answered and last_page.kind is not FailureKind.LIMIT:
        return last_page
    return None


def is_comparable(result: Result) -> bool:
    """Return whether a run can be compared: it has the full listing, and a reply to each read."""
    capture = result.capture
    is_whole = capture.depth is Depth.FULL and not capture.failure and capture.listed_whole
    return is_whole and capture.has_every_reply


def run_title(depth: Depth, again: Selection | None = None, trigger: Trigger | None = None) -> str:
    if trigger:
        return f"Watch: {trigger.value.lower()}"
    if again:
        return "Verify a selection again"
    if depth is Depth.FULL:
        return "Verify"
    return "Browse"
