"""The timeline of a recorded connection: what the host asked for, where it stopped, and why."""

from datetime import datetime
from enum import StrEnum

from inspector.model.evidence.recording import HostConnection
from inspector.model.frozen import frozen
from inspector.model.results.findings import Cause


class Reach(StrEnum):
    """How far a host got."""

    NOT_CONNECTED = "not-connected"
    PROBED = "probed"  # it only asked for the protocol version, and continued in another connection
    NEVER_ASKED = "never-asked"
    ASKED = "asked"  # it asked for skills, but read none of their files
    READ = "read"


class Mark(StrEnum):
    FINE = "fine"
    FAULTY = "faulty"
    NEUTRAL = "neutral"


@frozen(slots=True)
class TimelineStep:
    """One request, or several similar requests in a row."""

    seconds: float
    mark: Mark
    asked: str
    got: str
    exchange: int | None = None


@frozen
class ConnectionTimeline:
    connection: HostConnection
    started: datetime
    is_judged: bool  # the result's skills and findings come from this connection
    reach: Reach
    summary: str  # such as "never asked for skills"; shown after the host's name
    declared: str  # the capabilities that the host declared
    steps: tuple[TimelineStep, ...]
    pages: int
    files: tuple[str, ...]  # the URIs that the host read
    stopped: str
    causes: tuple[Cause, ...]
    remark: str  # what to say if there is no cause, or if the host would not ask for skills anyway
    is_trouble_free: bool  # the host read from every skill, and received no error

    @property
    def mark(self) -> Mark:
        if self.causes:
            return Mark.FAULTY
        has_faulty_step = any(step.mark is Mark.FAULTY for step in self.steps)
        if self.reach is Reach.READ and self.is_trouble_free and not has_faulty_step:
            return Mark.FINE
        return Mark.NEUTRAL
