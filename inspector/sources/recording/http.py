"""Reads what the lines of a connection over HTTP add: statuses, and failures of a request."""

from dataclasses import replace

from inspector.model.evidence.replies import Failure, FailureKind, Reply
from inspector.model.evidence.traffic import HttpDetails
from inspector.model.values import string
from inspector.sources.recording.lines import RecordingLine
from inspector.sources.wire import throttling

_KINDS = {kind.value: kind for kind in FailureKind}
_OUTAGES = (FailureKind.UNREACHABLE, FailureKind.CLOSED, FailureKind.UNAUTHORIZED, FailureKind.HTTP)


def failure_in(line: RecordingLine) -> Failure | None:
    if not line.failure:
        return None
    return Failure(
        _KINDS.get(string(line.failure, "kind") or "", FailureKind.HTTP),
        string(line.failure, "message") or "The request failed.",
        http_status=line.status,
        evidence=string(line.failure, "evidence") or "",
        next_step=string(line.failure, "next_step") or "",
        headers=_headers(line),
    )


def with_status(reply: Reply, line: RecordingLine) -> Reply:
    """Add an HTTP error status to the reply's failure, as it is added for a live server."""
    if reply.failure is None or line.status is None or line.status < 300:
        return reply
    failure = replace(reply.failure, http_status=line.status, headers=_headers(line))
    return replace(reply, failure=throttling.recognize(failure))


def is_outage(failure: Failure) -> bool:
    """Return whether the request never reached the server's own code, or got no answer from it."""
    return failure.kind in _OUTAGES and not failure.answered


def details_of(line: RecordingLine, url: str) -> HttpDetails | None:
    if not url or line.event not in ("response", "http"):
        return None
    return HttpDetails(line.method or "POST", url, (), line.status, tuple(_headers(line).items()))


def _headers(line: RecordingLine) -> dict[str, str]:
    return {name: value for name, value in line.headers.items() if isinstance(value, str)}
