"""The timeline of a recorded connection: what the host asked for, where it stopped, and why."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from inspector.model.evidence.recording import HostConnection
from inspector.model.results.findings import Cause


class Reach(StrEnum):
    """How far a host came."""

    NOT_CONNECTED = "not-connected"
    PROBED = "probed"  # it only asked which era the server speaks, and went on in another connection
    NEVER_ASKED = "never-asked"
    ASKED = "asked"  # for skills, and read no file of one
    READ = "read"


class Mark(StrEnum):
    FINE = "fine"
    FAULTY = "faulty"
    NEUTRAL = "neutral"


@dataclass(frozen=True, slots=True)
class TimelineStep:
    """One request, or a row of like ones."""

    seconds: float
    mark: Mark
    asked: str
    got: str
    exchange: int | None = None


@dataclass(frozen=True)
class ConnectionTimeline:
    visit: HostConnection
    started: datetime
    is_judged: bool  # the result's skills and findings are of this connection
    reach: Reach
    summary: str  # what it did, to follow the host's name
    declared: str
    scenes: tuple[TimelineStep, ...]
    pages: int
    files: tuple[str, ...]  # the URIs that it read
    stopped: str
    causes: tuple[Cause, ...]
    remark: str  # what there is to say where there is no cause

    @property
    def mark(self) -> Mark:
        if self.causes:
            return Mark.FAULTY
        if self.reach is Reach.READ and not any(scene.mark is Mark.FAULTY for scene in self.scenes):
            return Mark.FINE
        return Mark.NEUTRAL
