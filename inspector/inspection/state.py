"""The state that a session publishes. It is immutable, so any thread may read it."""

from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

from inspector.model.evidence.capture import Capture, Depth
from inspector.model.evidence.replies import Failure, FailureKind
from inspector.model.results.comparison import Comparison
from inspector.model.results.result import Policy, Result, SkillResult
from inspector.model.results.sdk_trial import SdkTrial
from inspector.store.history import PastRun


@dataclass(frozen=True)
class Selection:
    """One skill, or one file of it, by the masked names that a front end shows."""

    key: str
    file: str | None = None


@dataclass(frozen=True)
class Progress:
    phase: str
    done: int = 0
    total: int = 0


@dataclass(frozen=True, eq=False, repr=False)
class EarlyResults:
    """Masked skills that were judged while the run continues. Their bytes are in `capture`.

    Within one operation `skills` only grows, and a later entry replaces an earlier one with its key.
    """

    capture: Capture
    skills: tuple[SkillResult, ...]


class Trigger(Enum):
    """What starts a run of a watch."""

    SAVE = auto()
    CHANGE_DURING_RUN = auto()
    REPOSITORY = auto()
    RECORDING = auto()
    NOTICE = auto()
    CLOCK = auto()
    RETRY = auto()

    @property
    def description(self) -> str:
        return {
            Trigger.SAVE: "A file was saved",
            Trigger.CHANGE_DURING_RUN: "A file changed during the last run",
            Trigger.REPOSITORY: "The repository changed",
            Trigger.RECORDING: "The recording grew",
            Trigger.NOTICE: "The server changed",
            Trigger.CLOCK: "Checking again",
            Trigger.RETRY: "Trying again",
        }[self]


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    """The outcome of one run."""

    trigger: Trigger | None  # `None` unless a watch started it
    result: Result | None = None
    shown: Result | None = None  # the same, masked
    comparison: Comparison | None = None  # with the last complete result, if this is one; masked
    problem: str | None = None  # why there is no result: the target or the source folder cannot be opened
    is_project_problem: bool = False  # that problem is in the project file
    changed_files: tuple[str, ...] = ()  # under a watch, since the run before
    is_superseded: bool = False  # a file changed meanwhile, so the watch runs again or pauses

    @property
    def is_outage(self) -> bool:
        return self.result is None or outage_in(self.result.capture) is not None

    @property
    def build_failed(self) -> bool:
        failure = self.result and self.result.capture.failure
        return isinstance(failure, Failure) and failure.kind is FailureKind.BUILD

    @property
    def needs_a_save(self) -> bool:
        """Whether the run failed in a way that only an edit can fix."""
        return self.build_failed or self.is_project_problem


@dataclass(frozen=True, eq=False, repr=False)
class State:
    policy: Policy
    source_folder: Path | None = None
    is_watching: bool = False
    is_paused: bool = False  # the watch waits for a save, and `problem` says why
    watched: tuple[Path, ...] = ()  # the folders and files that are watched

    is_busy: bool = False  # an operation is running or queued
    progress: Progress | None = None  # of a run or a pull
    preview: EarlyResults | None = None

    result: Result | None = None  # always `judge(capture)`; for saving and comparing
    shown: Result | None = None  # the same, masked
    is_being_replaced: bool = False  # the user has asked for a new result, which is on its way
    problem: str | None = None  # why there is no result, or why it is out of date
    last_run: Run | None = None  # a failed run of a watch sets this, and not `result`

    trial: SdkTrial | None = None  # the Python SDK's, since the run that gave `result`; masked

    last_complete: Result | None = None
    changes: Comparison | None = None  # the latest difference between two complete results, masked
    before_changes: Result | None = None  # the older of those two
    history: tuple[PastRun, ...] = ()  # newest first
    is_in_history: bool = False  # the first of `history` is `result`

    @property
    def earlier_captures(self) -> list[Capture]:
        """The captures of earlier runs that are still in memory, newest first."""
        return [result.capture for result in (self.result, self.last_complete) if result]

    @property
    def is_outdated(self) -> bool:
        return self.is_being_replaced or self.problem is not None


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


def is_whole(result: Result) -> bool:
    """Return whether a run got the full listing and a reply to each read, so that it can be compared."""
    capture = result.capture
    if capture.depth is not Depth.FULL or capture.failure or not capture.listed_whole:
        return False
    failures = (read.reply.failure for skill in capture.skills for read in skill.reads.values())
    return all(failure.is_refusal for failure in failures if failure)
