"""Sends a manual request on its own connection, so that it affects no run."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

from inspector.inspection.manual.credentials import HeaderKeeper, ParameterFiller, is_protocol_header
from inspector.inspection.manual.judge_reply import CHECKED_AGAINST_LISTING, enclosing_skills, judge_reply
from inspector.inspection.queue import on_thread
from inspector.inspection.run.live_server import LiveServer
from inspector.model.errors import InputError
from inspector.model.evidence.capture import (
    MODERN_REVISION,
    Capture,
    Depth,
    Found,
    Handshake,
    Kind,
    Origin,
    Skill,
)
from inspector.model.evidence.recording import HANDSHAKE_METHODS
from inspector.model.evidence.replies import Failure, FailureKind, Reply
from inspector.model.manual_request import Answer, ManualRequest, Outcome, refuse_tool_call
from inspector.model.masker import Masker
from inspector.model.results.result import Policy
from inspector.model.secrets.detect import MASK
from inspector.model.secrets.known_secrets import Secrets
from inspector.model.settings.target import OUR_CLIENT_NAME, Era, ServerTarget, Transport
from inspector.model.values import Json, string
from inspector.sources.server import ServerSource
from inspector.sources.targets import checked
from inspector.sources.wire.call import Call
from inspector.sources.wire.client import Client
from inspector.sources.wire.identity import Identity
from inspector.store.blobs import TemporaryBlobs


class Sender:
    """Sends the manual requests of one session."""

    def __init__(self, target: ServerTarget, server: LiveServer) -> None:
        self._target = target
        self._server = server
        self._monitor = server.monitor
        self._secrets = server.secrets
        self._headers = HeaderKeeper(target.headers)
        self._cursors: list[str] = []

    async def send(self, request: ManualRequest, run: Capture | None, policy: Policy) -> Answer:
        """Send and judge a request. `run` is the capture on screen. Raise `InputError` if not allowed."""
        headers = self._target.headers
        if request.headers is not None:
            headers = self._headers.filled(request.headers)
        mcp_headers = {name.lower(): value for name, value in headers.items() if is_protocol_header(name)}
        _check_request(request, mcp_headers)
        target = self._target_for(request, headers, run)
        self._secrets.add(*Secrets.of(target))
        params = ParameterFiller(self._server_texts(run), self._secrets).filled(dict(request.params))
        shown = replace(request, headers=self._headers.masked(headers))

        self._monitor.begin_run("Manual request")
        is_kept = False
        try:
            client = await self._connect(target, request)
            if isinstance(client, Failure):
                unsent = Reply(request.method, params, failure=client)
                return self._masked(Answer(shown, Outcome.NOT_SENT, unsent))
            call = await client.send_once(request.method, params, mcp_headers, not request.is_notification)
            cursor = string(call.result, "nextCursor")
            if cursor:
                self._cursors.append(cursor)
            is_plain = not mcp_headers and set(params) <= {"uri"}
            answer = Answer(shown, _outcome(call), call.reply)
            answer = await self._judge(client, answer, is_plain, run, policy)
            is_kept = request.keeps_connection and request.method not in HANDSHAKE_METHODS
            if not is_kept:
                await client.wait_for_exit()
            exchange = self._monitor.traffic.get(call.number)
            return self._masked(replace(answer, raw=self._masked_response(call), exchange=exchange))
        finally:
            if not is_kept:
                await self._server.close_second_client()

    def _target_for(
        self, request: ManualRequest, headers: Mapping[str, str], run: Capture | None
    ) -> ServerTarget:
        transport = self._target.transport
        if run and run.handshake and run.origin.transport == Transport.SSE:
            transport = Transport.SSE  # a handshake request alone would not detect SSE
        return checked(
            replace(
                self._target,
                headers={name: value for name, value in headers.items() if not is_protocol_header(name)},
                transport=transport,
                era=HANDSHAKE_METHODS.get(request.method) or request.era or self._target.era,
                client_name=request.client_name or self._target.client_name,
            )
        )

    def _server_texts(self, run: Capture | None) -> Iterator[str]:
        """Yield the URIs and cursors that the user may have seen masked."""
        if not self._secrets:
            return
        yield from self._cursors
        if run:
            for skill in run.skills:
                yield from (*skill.file_uris(), *skill.entry.folders())
            for reply in (*run.pages, *run.resource_pages, *run.tool_pages):
                yield string(reply.result, "nextCursor") or ""

    async def _connect(self, target: ServerTarget, request: ManualRequest) -> Client | Failure:
        """Return the kept connection, or build and restart the server so that it runs the edited code."""
        identity = Identity(name=target.client_name or OUR_CLIENT_NAME)
        if request.capabilities is not None:
            identity = replace(identity, capabilities=request.capabilities)
        kept = self._server.second_client
        is_handshake = request.method in HANDSHAKE_METHODS
        may_reuse = request.keeps_connection and not is_handshake
        if kept and may_reuse and (kept.target, kept.identity, kept.failure) == (target, identity, None):
            return kept
        if failure := await self._server.prepare_for_request(target):
            return failure
        client = await self._server.use_second_client(Client(target, self._monitor, self._secrets, identity))
        if is_handshake:
            await client.start_unopened()
        else:
            await client.open()
        if client.failure:
            return replace(client.failure, evidence=client.failure.evidence or client.last_stderr())
        return client

    async def _judge(
        self, client: Client, answer: Answer, is_plain: bool, run: Capture | None, policy: Policy
    ) -> Answer:
        """Judge the reply. An error is not judged after extra parameters or headers, which may justify it."""
        reply = answer.reply
        if reply.failure and (reply.method in HANDSHAKE_METHODS or not (is_plain and reply.failure.answered)):
            return answer
        connection = Capture(
            Origin(Kind.SERVER, self._target.name, "", client.transport),
            TemporaryBlobs(),
            Depth.LISTING,
            handshake=_handshake_from(reply) or client.handshake,
            strays=client.strays,
            secrets=self._secrets,
        )
        listing = []
        if reply.method in CHECKED_AGAINST_LISTING:
            uri = string(reply.params, "uri") or ""
            listing = await _current_listing(ServerSource(client, connection.blobs), uri, run)
            if client.failure and client.failure.kind is FailureKind.THROTTLED:
                return answer  # without the listing, the file would look unlisted
        return await on_thread(partial(judge_reply, answer, connection, listing, run, policy))

    def _masked(self, answer: Answer) -> Answer:
        masked = replace(
            answer,
            reply=replace(answer.reply, result=None),  # `raw` contains the result
            served=answer.served and self._secrets.mask_bytes(answer.served),
            listed=answer.listed and self._secrets.mask_bytes(answer.listed),
        )
        return Masker(self._secrets).masked(masked)

    def _masked_response(self, call: Call) -> bytes:
        if call.failure:
            return self._secrets.mask_log_bytes(call.response, len(call.response))
        if call.method == "resources/read" and string(call.params, "uri") in self._secrets.file_uris:
            return MASK.encode()
        return self._secrets.mask_bytes(call.response)


async def _current_listing(source: ServerSource, uri: str, run: Capture | None) -> list[Skill]:
    """List the skills again, since the server's manifest may have changed since the run."""
    skills: list[Skill] = []
    await source.list_skills(skills.extend)
    if run:
        known = [skill.entry.uri for skill in enclosing_skills(uri, run.skills) if skill.entry.uri]
        skills += await source.look_up(known, Found.REQUESTED)
    return skills


def _check_request(request: ManualRequest, headers: Mapping[str, str]) -> None:
    if not request.method.strip():
        raise InputError("Give a method, such as skills/list.")
    refuse_tool_call(request.method)
    refuse_tool_call(headers.get("mcp-method", ""))  # a gateway may go by the header alone
    if not all(value.isascii() and value.isprintable() for value in headers.values()):
        raise InputError("A header can contain only printable ASCII. Write other text as =?base64?…?=.")


def _handshake_from(reply: Reply) -> Handshake | None:
    if reply.method not in HANDSHAKE_METHODS:
        return None
    era = HANDSHAKE_METHODS[reply.method]
    revision: Json = MODERN_REVISION
    if era is Era.LEGACY:
        revision = string(reply.result, "protocolVersion") or ""
    return Handshake(era, revision, reply, era_was_chosen=True)


def _outcome(call: Call) -> Outcome:
    if call.failure is None and call.expects_reply:
        return Outcome.RESULT
    if call.failure is None:
        return Outcome.DELIVERED
    if call.failure.is_refusal or call.failure.http_status or call.failure.kind is FailureKind.THROTTLED:
        return Outcome.ERROR
    return Outcome.NO_REPLY
