"""Detects which protocol era a server supports, and completes the handshake."""

import asyncio
from dataclasses import replace

from inspector.model.evidence.capture import MODERN_REVISION, Handshake
from inspector.model.evidence.replies import (
    HEADER_MISMATCH,
    MISSING_CAPABILITY,
    Attempt,
    Failure,
    FailureKind,
    Reply,
    Step,
)
from inspector.model.frozen import frozen
from inspector.model.settings.target import Era
from inspector.model.values import Json, items, member, show_value, string
from inspector.sources.wire.call import Call
from inspector.sources.wire.json_rpc import JsonRpc
from inspector.sources.wire.pacing import Pacing
from inspector.sources.wire.session_headers import MODERN, Terms

LEGACY_REVISIONS = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")

_UNSUPPORTED_REVISION = -32022
_NO_ERA_WOULD_HELP = (FailureKind.UNREACHABLE, FailureKind.UNAUTHORIZED, FailureKind.THROTTLED)
_DISCOVERY_SECONDS = 2.0
_LATE_ANSWER_SECONDS = 0.5
_PAUSES_AFTER_SERVER_ERRORS = (0.25, 0.75)


@frozen
class StartAgain:
    """A handshake outcome: this connection is unusable, so open a new one and try only `era`."""

    era: Era


class Negotiation:
    def __init__(self, rpc: JsonRpc, pacing: Pacing) -> None:
        self._rpc = rpc
        self._pacing = pacing

    async def open(self, era: Era) -> Handshake | Failure | StartAgain:
        if era is Era.LEGACY:
            return await self.open_legacy(LEGACY_REVISIONS[0])
        if era is Era.MODERN:
            return self._modern(await self._discover())

        discovery = asyncio.create_task(self._discover())
        try:
            await self._pacing.wait_for(discovery, min(_DISCOVERY_SECONDS, self._rpc.target.timeout / 2))
            if discovery.done():
                outcome = await self._after_discovery(discovery.result())
            else:
                outcome = await self._race_initialize(discovery)
        finally:
            await _cancel(discovery)
        if isinstance(outcome, Failure) and outcome.code == HEADER_MISMATCH:
            # The server is modern, so this stays a failure. Try `initialize` only to collect evidence.
            opened = await self._initialize(LEGACY_REVISIONS[0])
            return replace(outcome, attempts=(Attempt(Step.LEGACY_OPENING, opened.failure),))
        return outcome

    async def open_legacy(self, revision: str) -> Handshake | Failure:
        return await self._legacy(await self._initialize(revision), ())

    async def _after_discovery(self, discovered: Reply) -> Handshake | Failure | StartAgain:
        if is_modern(discovered):
            return self._modern(discovered)
        failure = discovered.failure
        if self._has_exited(failure):
            return StartAgain(Era.LEGACY)
        if failure and failure.kind in _NO_ERA_WOULD_HELP:
            return failure
        if failure and _is_server_error(failure):
            return _unknown_era(discovered, failure)
        opened = await self._initialize(_legacy_offer(discovered) or LEGACY_REVISIONS[0])
        if _is_empty(discovered) and opened.failure and opened.failure.is_refusal:
            return self._modern(discovered)  # not a legacy server, so the empty result is the problem
        return await self._legacy(opened, (discovered,))

    async def _race_initialize(self, discovery: asyncio.Task[Reply]) -> Handshake | Failure | StartAgain:
        """Try `initialize` while discovery is still pending: the server is either legacy or slow to start."""
        initializing = asyncio.create_task(self._initialize(LEGACY_REVISIONS[0]))
        try:
            await asyncio.wait([discovery, initializing], return_when=asyncio.FIRST_COMPLETED)
            if initializing.done() and initializing.result().failure:
                await asyncio.wait([discovery])
            elif initializing.done():
                await self._pacing.wait_for(discovery, _LATE_ANSWER_SECONDS)
            if discovery.done() and is_modern(discovery.result()):
                await asyncio.wait([initializing], timeout=_LATE_ANSWER_SECONDS)
                is_also_legacy = initializing.done() and not initializing.result().failure
                if is_also_legacy and (await self._discover()).failure:
                    return StartAgain(Era.MODERN)
                return self._modern(discovery.result())
            opened = await initializing
        finally:
            await _cancel(initializing)

        if opened.error_code == _UNSUPPORTED_REVISION and not _legacy_offer(opened):
            return self._modern(await self._discover())
        if self._has_exited(opened.failure):
            return StartAgain(Era.LEGACY)
        if not discovery.done():
            return await self._legacy(opened, ())
        discovered = discovery.result()
        if opened.failure and opened.failure.answered:
            # A bridge that is still connecting refuses a second request, so retry with only `initialize`.
            if discovered.failure and discovered.failure.kind is FailureKind.TIMEOUT:
                return StartAgain(Era.LEGACY)
            return await self._after_discovery(discovered)
        if discovered.failure and _is_server_error(discovered.failure):
            return _unknown_era(discovered, discovered.failure)
        return await self._legacy(opened, (discovered,))

    def _has_exited(self, failure: Failure | None) -> bool:
        """Return whether a stdio server exited, as some legacy ones do on any request before `initialize`."""
        return bool(self._rpc.target.command and failure and failure.kind is FailureKind.CLOSED)

    async def _discover(self) -> Reply:
        reply = (await self._ask("server/discover", {}, MODERN)).reply
        if MODERN_REVISION in _supported_by(reply.failure):
            # One replica may be behind the others, as during a deployment.
            reply = (await self._ask("server/discover", {}, MODERN)).reply
        return reply

    async def _initialize(self, revision: str) -> Reply:
        identity = self._rpc.identity
        params = {"capabilities": identity.capabilities, "clientInfo": identity.client_info}
        call = await self._ask("initialize", {"protocolVersion": revision, **params}, Terms())
        offered = revision if revision in _supported_by(call.failure) else _legacy_offer(call.reply)
        if call.failure and offered:
            call = await self._ask("initialize", {"protocolVersion": offered, **params}, Terms())
        if not call.failure:
            self._rpc.newest_session_id = call.issued_session_id
        return call.reply

    async def _ask(self, method: str, params: Json, terms: Terms) -> Call:
        call = await self._pacing.ask(self._rpc, method, params, terms)
        for pause in _PAUSES_AFTER_SERVER_ERRORS:
            if not (call.failure and _is_server_error(call.failure)):
                break
            await asyncio.sleep(pause)
            call = await self._pacing.ask(self._rpc, method, params, terms)
        return call

    def _modern(self, reply: Reply) -> Handshake | Failure:
        if reply.failure:
            return _refusal(reply, reply.failure)
        offered = items(reply.result, "supportedVersions")
        if offered and all(isinstance(each, str) for each in offered) and MODERN_REVISION not in offered:
            return _other_revision(offered)
        self._rpc.terms = MODERN
        return Handshake(Era.MODERN, MODERN_REVISION, reply)

    async def _legacy(self, reply: Reply, refused: tuple[Reply, ...]) -> Handshake | Failure:
        if reply.failure:
            return _refusal(reply, reply.failure)
        revision = string(reply.result, "protocolVersion")
        if revision not in LEGACY_REVISIONS:
            return _other_revision(member(reply.result, "protocolVersion"))
        terms = Terms(revision, self._rpc.newest_session_id)
        initialized = {"method": "notifications/initialized"}
        await self._pacing.send(self._rpc, lambda: self._rpc.send_one_way(initialized, terms))
        if self._rpc.failure and self._rpc.failure.kind is FailureKind.THROTTLED:
            return self._rpc.failure
        self._rpc.terms = terms
        return Handshake(Era.LEGACY, revision, reply, refused, has_session=bool(terms.session_id))


async def _cancel(task: asyncio.Task[Reply]) -> None:
    task.cancel()
    await asyncio.wait([task])
    if not task.cancelled():
        task.result()  # re-raises an internal error


def _is_server_error(failure: Failure) -> bool:
    return failure.kind is not FailureKind.THROTTLED and (failure.http_status or 0) >= 500


def _supported_by(failure: Failure | None) -> list[Json]:
    """Return the versions that an "unsupported protocol version" error lists."""
    if failure and failure.code == _UNSUPPORTED_REVISION:
        return items(failure.data, "supported")
    return []


def _legacy_offer(reply: Reply) -> str | None:
    """Return the newest legacy version that a reply offers, unless it also offers the modern one."""
    offered = _supported_by(reply.failure) or items(reply.result, "supportedVersions")
    if MODERN_REVISION in offered:
        return None
    return next((revision for revision in LEGACY_REVISIONS if revision in offered), None)


def _is_empty(discovered: Reply) -> bool:
    """Return whether the result is empty, as some legacy servers send for any unknown method."""
    result = discovered.result
    return isinstance(result, dict) and result.keys().isdisjoint(("supportedVersions", "capabilities"))


def is_modern(discovered: Reply) -> bool:
    """Return whether a discovery reply shows a modern server. A malformed result counts, unless empty."""
    if _legacy_offer(discovered) or _is_empty(discovered):
        return False
    if discovered.failure:
        return discovered.error_code in (HEADER_MISMATCH, MISSING_CAPABILITY, _UNSUPPORTED_REVISION)
    return True


def _unknown_era(discovered: Reply, failure: Failure) -> Failure:
    advice = (
        "Check the logs of the server and of any gateway in front of it. If it is an older server that fails"
        " on server/discover, select the older protocol (--protocol legacy)."
    )
    return replace(_refusal(discovered, failure), next_step=advice)


def _refusal(reply: Reply, failure: Failure) -> Failure:
    asked = reply.params.get("protocolVersion", MODERN_REVISION)
    if asked in _supported_by(failure):
        return replace(
            failure,
            kind=FailureKind.UNREACHABLE,
            message=f"The server rejects protocol {asked} as unsupported, but also lists it as supported.",
            next_step="Check that the server, its replicas and any gateway accept the same versions.",
        )
    if failure.code == _UNSUPPORTED_REVISION:
        return _other_revision(member(failure.data, "supported"))
    if failure.kind is not FailureKind.ERROR:
        return failure
    return replace(
        failure,
        kind=FailureKind.HTTP if failure.http_status else FailureKind.UNREACHABLE,
        message=f"The server refused {reply.method} with {failure}",
        next_step="Check that this is an MCP server, and try another protocol version (--protocol).",
    )


def _other_revision(offered: object) -> Failure:
    return Failure(
        FailureKind.UNREACHABLE,
        f"No protocol version in common: the server offers {show_value(offered)}.",
        next_step=f"Supported: {MODERN_REVISION} (modern) and {', '.join(LEGACY_REVISIONS)} (legacy)."
        " Choose another (--protocol), or update Skills Inspector.",
    )
