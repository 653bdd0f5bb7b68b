"""A request that the user wrote, and what came of it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from inspector.model.errors import InputError
from inspector.model.evidence.replies import Reply
from inspector.model.evidence.traffic import Exchange
from inspector.model.results.findings import Finding, Severity
from inspector.model.results.result import FileResult
from inspector.model.target import Era
from inspector.model.values import Json

OPENINGS = {"server/discover": Era.MODERN, "initialize": Era.LEGACY}


def refuse_tool_call(method: str) -> None:
    """Also in a spelling that a lenient server would take for it."""
    if "".join(filter(str.isalnum, method)).lower() == "toolscall":
        raise InputError("Skills Inspector never calls a server's tools.")


@dataclass(frozen=True)
class ManualRequest:
    """A field that is `None` is as the target has it. A mask stands for the secret that it hides."""

    method: str
    params: Mapping[str, Json] = field(default_factory=dict)
    headers: Mapping[str, str] | None = None  # in place of the target's
    era: Era | None = None
    client_name: str | None = None
    capabilities: Json = None
    keeps_connection: bool = False  # the next request of the same client uses it, and no new process
    copied_from: int | None = None  # the number of an exchange

    @property
    def is_notification(self) -> bool:
        return self.method.startswith("notifications/")


class Outcome(StrEnum):
    RESULT = "result"
    ERROR = "error"  # also an HTTP error, or a reply that is no response
    NO_REPLY = "no-reply"
    NOT_SENT = "not-sent"  # the connection could not be opened
    DELIVERED = "delivered"  # a notification, which has no reply


@dataclass(frozen=True, eq=False, repr=False)
class Answer:
    """All of it is masked."""

    request: ManualRequest
    outcome: Outcome
    reply: Reply
    raw: bytes = b""  # the whole reply as it came
    exchange: Exchange | None = None
    is_judged: bool = False  # whether any rule applies to it
    is_unlisted: bool = False  # it asks for a URI that the listing lacks
    findings: tuple[Finding, ...] = ()
    file: FileResult | None = None  # a read, beside its manifest row
    served: bytes | None = None  # of a read
    listed: bytes | None = None  # if they differ, and were recovered

    @property
    def errors(self) -> list[Finding]:
        return [each for each in self.findings if each.severity is Severity.ERROR and not each.incomplete]
