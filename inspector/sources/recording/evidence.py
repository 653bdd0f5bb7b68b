"""Builds a capture of what the host received on one connection, so it has only what the host requested."""

import json
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from itertools import pairwise

from inspector.model.command_lines import join_command
from inspector.model.evidence.blobs import Blobs
from inspector.model.evidence.capture import (
    EXTENSION,
    MODERN_REVISION,
    Capture,
    Handshake,
    Kind,
    LeftOut,
    Origin,
)
from inspector.model.evidence.recording import HANDSHAKE_METHODS, HostConnection, RecordedRequest
from inspector.model.evidence.replies import Failure, FailureKind, Reply
from inspector.model.secrets.detect import MASK
from inspector.model.settings.target import Era
from inspector.model.text import shorten
from inspector.model.values import items, member, string
from inspector.sources.paging import check_cursor
from inspector.sources.recording.connection import RecordedCall, RecordedConnection, last_listing, not_seen
from inspector.sources.recording.skills import skills_of
from inspector.sources.wire.negotiation import is_modern

_LEAST_TIMEOUT_SECONDS = 0.5  # a host that sends `initialize` sooner did not wait for `server/discover`


def capture_of(connection: RecordedConnection, probe: RecordedConnection | None, blobs: Blobs) -> Capture:
    """Return the capture. `probe` is an earlier connection where the host sent only `server/discover`."""
    calls = list(connection.calls.values())
    handshakes = [call for call in calls if call.method in HANDSHAKE_METHODS]
    if probe and any(call.method == "server/discover" for call in handshakes):
        probe = None
    if probe:
        handshakes = [*probe.calls.values(), *handshakes]
    handshake = _handshake(handshakes, connection)
    pages, left_out = _without_masked_entries(_skill_pages(calls))
    skills = skills_of(connection, pages, handshake)
    tools = _answered_pages(calls, "tools/list")
    has_tools = handshake is None or member(handshake.capabilities, "tools") is not None
    first = connection.first
    address = first.url or join_command(list(map(str, first.command)))
    return Capture(
        Origin(Kind.SERVER, first.name or "server", address, "http" if first.url else "stdio"),
        blobs,
        started=datetime.fromtimestamp(first.at, UTC),
        seconds=max(0.0, connection.last.at - first.at),
        failure=_failure(connection, handshake, handshakes),
        handshake=handshake,
        pages=tuple(pages),
        listing_failure=_cursor_failure(pages),
        skills=tuple(skills),
        tool_pages=tools if has_tools else (),
        undeclared_tools=None if has_tools else next(iter(tools), None),
        first_prompts=next(iter(_answered_pages(calls, "prompts/list")), None),
        ended_subscription=_ended_subscription(calls),
        resource_pages=tuple(call.outcome for call in last_listing(calls, "resources/list")),
        strays=tuple(connection.strays.values()),
        stderr="\n".join(connection.log),
        left_out=tuple(left_out),
        visit=_host_connection(connection, probe, handshake, handshakes),
    )


def _answered_pages(calls: Sequence[RecordedCall], method: str) -> tuple[Reply, ...]:
    answered = [call for call in calls if not call.outcome.failure or call.outcome.failure.answered]
    return tuple(call.outcome for call in last_listing(answered, method))


def _skill_pages(calls: Sequence[RecordedCall]) -> list[RecordedCall]:
    """Return the latest listing. Skip a repeat that is still running, or that the host did not wait for."""
    settled = [call for call in calls if call.answered_at or call.is_given_up or call.params.get("cursor")]
    return last_listing(settled, "skills/list") or last_listing(calls, "skills/list")


def _ended_subscription(calls: Sequence[RecordedCall]) -> Reply | None:
    """Return the first subscription, if the server refused it with an HTTP status."""
    reply = next((call.outcome for call in calls if call.method == "subscriptions/listen"), None)
    return reply if reply and reply.failure and reply.failure.http_status else None


def _host_connection(
    connection: RecordedConnection,
    probe: RecordedConnection | None,
    handshake: Handshake | None,
    handshakes: Sequence[RecordedCall],
) -> HostConnection:
    revision = connection.modern_revision
    era = Era.MODERN if revision else None
    if handshake:
        era = handshake.era
        revision = handshake.revision
    calls = connection.calls.values()
    later = [call for call in calls if call.request.body and call.method not in HANDSHAKE_METHODS]
    return HostConnection(
        number=connection.number,
        client_name=_short(string(connection.client, "name")),
        client_version=_short(string(connection.client, "version")),
        capabilities=connection.capabilities,
        declares_extension=member(connection.capabilities, "extensions", EXTENSION) is not None,
        sends_progress_tokens=bool(later) and all(call.has_progress_token for call in later),
        era=era,
        revision=_short(revision),
        requests=tuple(_request(call, connection.first.at) for call in connection.calls.values()),
        opened_in=probe.number if probe else None,
        discovery_timeout=_discovery_timeout(handshakes),
        unused_discovery=_unused_discovery(handshakes),
        ending=connection.ending,
        gaps=connection.gaps,
    )


def _discovery_timeout(handshakes: Sequence[RecordedCall]) -> float | None:
    """Return how long the host waited for `server/discover`, if it sent `initialize` before any answer."""
    for discovery, fallback in pairwise(handshakes):
        if (discovery.method, fallback.method) != ("server/discover", "initialize"):
            continue
        failure = discovery.outcome.failure
        if discovery.answered_at:
            was_waiting = discovery.answered_at > fallback.request.at
        else:
            was_waiting = failure is not None and failure.kind is FailureKind.STOPPED  # not a crash
        waited = fallback.request.at - discovery.request.at
        if was_waiting and waited >= _LEAST_TIMEOUT_SECONDS:
            return waited
    return None


def _unused_discovery(handshakes: Sequence[RecordedCall]) -> Reply | None:
    """Return a modern server's result of `server/discover`, if the host sent `initialize` all the same."""
    for discovery, fallback in pairwise(handshakes):
        is_fallback = (discovery.method, fallback.method) == ("server/discover", "initialize")
        if is_fallback and not _is_refused(discovery.outcome):
            return discovery.outcome
    return None


def _short(text: str | None) -> str | None:
    return text and shorten(text, 80)


def _request(call: RecordedCall, began: float) -> RecordedRequest:
    reply = call.outcome
    seconds = max(0.0, call.request.at - began)
    request = RecordedRequest(call.method, seconds, call.uri, exchange=call.exchange)
    if reply.failure:
        return replace(
            request,
            error=shorten(str(reply.failure), 300),
            is_answered=reply.failure.answered,
            is_given_up=call.is_given_up,
            is_unrecorded=reply.failure.kind is FailureKind.STOPPED and not call.is_given_up,
        )
    if call.method == "skills/list":
        is_later_page = call.params.get("cursor") is not None
        return replace(request, entries=len(items(reply.result, "skills")), is_later_page=is_later_page)
    return request


def _handshake(handshakes: Sequence[RecordedCall], connection: RecordedConnection) -> Handshake | None:
    """Return the last handshake that the server accepted."""
    accepted = [call for call in handshakes if not call.outcome.failure]
    if not accepted:
        return None
    call = accepted[-1]
    refused = tuple(each.outcome for each in handshakes if each is not call and _is_refused(each.outcome))
    # Only the first response of a connection shows how long the server took to start.
    first_answer = next((each.answered_at for each in connection.calls.values() if each.answered_at), None)
    startup = 0.0
    if first_answer and next(iter(connection.calls.values())).request.at - connection.first.at < 1:
        startup = max(0.0, first_answer - connection.first.at)
    if call.method == "server/discover":
        revision = shorten(connection.modern_revision or MODERN_REVISION, 40)
        return Handshake(Era.MODERN, revision, call.outcome, refused, startup)
    revision = string(call.outcome.result, "protocolVersion") or string(call.params, "protocolVersion") or ""
    # Unless the server refused `server/discover`, we do not know whether it supports the modern era.
    was_refused = any(
        reply.method == "server/discover" and (not reply.failure or reply.failure.answered)
        for reply in refused
    )
    return Handshake(
        Era.LEGACY, shorten(revision, 40), call.outcome, refused, startup, era_was_chosen=not was_refused
    )


def _is_refused(handshake: Reply) -> bool:
    return bool(handshake.failure) or (handshake.method == "server/discover" and not is_modern(handshake))


def _failure(
    connection: RecordedConnection, handshake: Handshake | None, handshakes: Sequence[RecordedCall]
) -> Failure | None:
    if connection.crash or handshake:
        return connection.crash
    if handshakes and all(call.method in HANDSHAKE_METHODS for call in connection.calls.values()):
        return handshakes[-1].outcome.failure
    return None


def _cursor_failure(pages: Sequence[Reply]) -> Failure | None:
    seen: set[str] = set()
    for page in pages:
        cursor = member(page.result, "nextCursor")
        if cursor is None:
            continue
        if failure := check_cursor("skills/list", cursor, seen):
            if isinstance(cursor, str) and MASK in cursor:
                return not_seen("The cursors contain a credential, so they were masked in the recording.")
            return failure
        seen.add(cursor)
    return None


def _without_masked_entries(calls: Sequence[RecordedCall]) -> tuple[list[Reply], list[LeftOut]]:
    """Remove masked entries, which would otherwise be judged as if the server had sent the mask."""
    pages = []
    left_out = []
    for call in calls:
        page = call.outcome
        if call.is_masked and items(page.result, "skills"):
            kept = []
            for raw in page.result["skills"]:
                if MASK in json.dumps(raw):
                    name = shorten(string(raw, "uri") or "An entry", 200)
                    reason = "its entry contains a credential"
                    left_out.append(LeftOut(name, reason, unreadable=True, hides_skills=True))
                else:
                    kept.append(raw)
            page = replace(page, result=page.result | {"skills": kept})
        pages.append(page)
    return pages, left_out
