"""A request that the user wrote, and its outcome."""

from collections.abc import Mapping
from dataclasses import field
from enum import StrEnum
from functools import lru_cache

from inspector.model.errors import InputError
from inspector.model.evidence.replies import Reply
from inspector.model.evidence.traffic import Exchange
from inspector.model.frozen import frozen
from inspector.model.results.findings import Finding, Severity
from inspector.model.results.result import FileResult
from inspector.model.settings.target import Era
from inspector.model.values import Json


@lru_cache  # it is asked for every request
def refuse_tool_call(method: str) -> None:
    """Raise `InputError` for `tools/call`, in any spelling that a lenient server might accept."""
    if "".join(filter(str.isalnum, method)).lower() == "toolscall":
        raise InputError("Skills Inspector never calls a server's tools.")


@frozen
class ManualRequest:
    """A request that the user wrote. For `None` the target's setting is used, and for `***` the secret."""

    method: str
    params: Mapping[str, Json] = field(default_factory=dict)
    headers: Mapping[str, str] | None = None  # sent instead of the target's headers
    era: Era | None = None
    client_name: str | None = None
    capabilities: Json = None
    keeps_connection: bool = False  # the connection stays open for the same client's next request
    copied_from: int | None = None  # the number of an exchange

    @property
    def is_notification(self) -> bool:
        return self.method.startswith("notifications/")


class Outcome(StrEnum):
    RESULT = "result"
    ERROR = "error"  # also an HTTP error, or a reply that is not a valid response
    NO_REPLY = "no-reply"
    NOT_SENT = "not-sent"  # the connection could not be opened
    DELIVERED = "delivered"  # a notification, which has no reply


@frozen(eq=False, repr=False)
class Answer:
    """The outcome of a manual request, fully masked."""

    request: ManualRequest
    outcome: Outcome
    reply: Reply
    raw: bytes = b""  # the whole reply as it came
    exchange: Exchange | None = None
    is_judged: bool = False  # whether any rule applies to the reply
    is_unlisted: bool = False  # the requested URI is not in the listing
    findings: tuple[Finding, ...] = ()
    file: FileResult | None = None  # for a read: how the file compares with the manifest
    served: bytes | None = None  # the bytes that a read returned
    listed: bytes | None = None  # the listed bytes, if they differ from `served` and were recovered

    @property
    def errors(self) -> list[Finding]:
        return [each for each in self.findings if each.severity is Severity.ERROR and not each.incomplete]
