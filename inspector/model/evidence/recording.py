"""What a host did on one recorded connection, and the story that is told of it."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from inspector.model.results.findings import Cause
from inspector.model.target import Era
from inspector.model.values import Json

OPENINGS = ("server/discover", "initialize")


@dataclass(frozen=True, slots=True)
class Request:
    method: str
    seconds: float  # from the start of the connection
    uri: str | None = None
    error: str | None = None  # what came in place of a result
    is_answered: bool = True
    is_given_up: bool = False  # the host cancelled it, or left while it waited
    entries: int | None = None  # on a page of skills
    exchange: int | None = None  # its number in the traffic log


@dataclass(frozen=True)
class Visit:
    """One start of the server by a host."""

    number: int  # 0 stands for a recording with no connection in it
    client_name: str | None = None
    client_version: str | None = None
    capabilities: Json = None
    declares_extension: bool = False
    era: Era | None = None
    revision: str | None = None
    requests: tuple[Request, ...] = ()
    opened_in: int | None = None  # the earlier connection on which the host asked for `server/discover`
    ending: str | None = None  # a sentence; `None` if no end is recorded
    gaps: tuple[str, ...] = ()  # what the recording lacks of it, a sentence each
    earlier: str | None = None  # a sentence on connections that are not told of

    @property
    def host(self) -> str:
        return " ".join(filter(None, (self.client_name, self.client_version))) or "An unnamed host"

    @property
    def asked_for_skills(self) -> bool:
        return any(request.method.startswith("skills/") for request in self.requests)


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
class Scene:
    """One request, or a row of like ones."""

    seconds: float
    mark: Mark
    asked: str
    got: str
    exchange: int | None = None


@dataclass(frozen=True)
class Story:
    visit: Visit
    started: datetime
    is_judged: bool  # the result's skills and findings are of this connection
    reach: Reach
    summary: str  # what it did, to follow the host's name
    declared: str
    scenes: tuple[Scene, ...]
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
