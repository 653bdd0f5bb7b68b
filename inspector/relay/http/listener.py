"""Listens on loopback, passes each request on to the server, and passes its response back as it arrives."""

import asyncio
import contextlib
import itertools
import json
import logging
import secrets
import socket
import time
from collections.abc import AsyncIterator, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path

import aiohttp
from aiohttp import web
from aiohttp.typedefs import Handler

from inspector.model import limits
from inspector.model.errors import InputError
from inspector.model.evidence.replies import INTERNAL_ERROR, Failure, FailureKind
from inspector.model.secrets.detect import masked_address
from inspector.model.secrets.known_secrets import Secrets
from inspector.model.settings.target import ServerTarget, Transport
from inspector.model.text import shorten
from inspector.model.values import Json, member, string
from inspector.relay.http import credentials, guard
from inspector.relay.http.bodies import EndpointSearch
from inspector.relay.http.connections import OpenConnection, OpenConnections
from inspector.relay.http.headers import end_to_end, not_utf8
from inspector.relay.http.transcript import HttpExchange
from inspector.relay.http.writer import Writer
from inspector.relay.lines import StreamLine
from inspector.sources.wire.call import Call
from inspector.sources.wire.http import failures
from inspector.sources.wire.http.client import HEADER_LIMITS
from inspector.sources.wire.http.passthrough import PassThroughClient, read_raw_chunk
from inspector.sources.wire.monitor import Monitor
from inspector.sources.wire.recorder import Recorder
from inspector.sources.wire.transport import ConnectionFailed
from inspector.store.debug_log import report_internal_error

_ADDRESS = "127.0.0.1"
_SAVE_SECONDS = 5.0  # the longest wait for the recording, in case its disk hangs
_DEFAULT_HEADERS = ("Content-Type", "Date", "Server")  # aiohttp adds them to every response
_SILENT = logging.Logger("relay", logging.CRITICAL + 1)  # aiohttp's errors quote requests
_URL_ADVICE = "Give the relay the server's Streamable HTTP URL, which usually ends in /mcp."
_LEGACY_SSE = Failure(
    FailureKind.UNREACHABLE,
    "The server's URL uses the legacy SSE transport, which the relay does not support.",
    next_step=_URL_ADVICE,
)
# A server may end a session at any time. One that is unknown sooner than this was probably lost.
_SESSION_PAUSE_SECONDS = 2.0
_SESSION_ENDED = Failure(
    FailureKind.STOPPED,
    "The server no longer knows the session (HTTP 404), as after a restart or an idle timeout.",
    next_step="The host must connect again. If this keeps happening, verify the server itself.",
)
_REFUSED_ADVICE = "The server refused the relay's credentials. Correct them, or sign in again."


class Listener:
    """The relay for one HTTP server. `start` sets `port` and `url`."""

    def __init__(self, target: ServerTarget, recording: Path, monitor: Monitor) -> None:
        if target.transport is Transport.SSE:
            raise InputError(f"The relay does not support the legacy SSE transport. {_URL_ADVICE}")
        self.port = 0
        self.secret: str | None = None  # the part of the path that cannot be guessed
        self._path = ""
        self._notify = monitor.notify
        self._last_note = ""
        self._secrets = Secrets.of(target)
        self._client = PassThroughClient(target, Recorder(monitor, self._secrets))
        self._writer = Writer(monitor.notify)
        name = self._secrets.mask(target.name)
        self._connections = OpenConnections(
            recording, name, masked_address(target), self._secrets, self._writer
        )
        self._channels = itertools.count(1)
        self._is_stopping = False
        self._waits_for_disk = True
        self._saw_legacy_sse = False
        self._cleanup = contextlib.AsyncExitStack()

    @property
    def url(self) -> str:
        return f"http://{_ADDRESS}:{self.port}{self._path}"

    async def start(self, port: int, *, or_any: bool = False) -> None:
        """Sign in if needed, and listen on `port`, or on another if `or_any` is set. Raises `InputError`."""
        async with contextlib.AsyncExitStack() as cleanup:
            bound = cleanup.enter_context(self._bind(port, or_any))
            self.port = bound.getsockname()[1]
            cleanup.push_async_callback(self._client.close)
            await self._prepare_client()
            self._path = self._client.url.raw_path
            if self._client.adds_credentials:
                self.secret = secrets.token_urlsafe(24)
                self._secrets.add(self.secret)
                self._path = f"/{self.secret}/mcp"
            self._writer.start()
            cleanup.push_async_callback(self._stop_recording)
            application = web.Application(middlewares=[self._handle])
            application.on_response_prepare.append(_remove_default_headers)
            runner = web.AppRunner(
                application,
                shutdown_timeout=0.1,
                handler_cancellation=True,
                auto_decompress=False,
                access_log=None,
                logger=_SILENT,
                **HEADER_LIMITS,
            )
            await runner.setup()
            cleanup.push_async_callback(runner.cleanup)
            await web.SockSite(runner, bound).start()
            self._cleanup = cleanup.pop_all()

    def _bind(self, port: int, or_any: bool) -> socket.socket:
        try:
            return socket.create_server((_ADDRESS, port))
        except OSError as error:
            reason = str(error.strerror).partition(" (while attempting")[0]  # which only repeats the address
            problem = f"The relay cannot listen on port {port}: {reason}."
            if not or_any:
                raise InputError(f"{problem} Choose another port.") from error
        self._notify(f"{problem} It uses another port this time, so paste the new entry.")
        return self._bind(0, or_any=False)

    async def _prepare_client(self) -> None:
        try:
            self._client.start()
        except ConnectionFailed as error:
            raise InputError(self._described(error.failure)) from error
        try:
            await self._client.sign_in_if_needed()
        except ConnectionFailed as error:
            self._note(f"The relay could not sign in. {self._described(error.failure)}")

    async def stop(self) -> None:
        """Stop listening, break off the requests that are running, and finish the recording."""
        self._is_stopping = True
        await self._cleanup.aclose()

    async def _stop_recording(self) -> None:
        self._connections.end_all("The relay was stopped")
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(asyncio.wrap_future(self._writer.stop()), _SAVE_SECONDS)

    @web.middleware
    async def _handle(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        """Answer every request. There are no routes, so `handler` is not used."""
        refusal = guard.refusal(request, self.port, self._path)
        if refusal is not None:
            if refusal.status == 404 and self._saw_legacy_sse:  # the server named another path for messages
                refusal = refusal._replace(reason=self._described(_LEGACY_SSE))
            if not request.raw_path.startswith(guard.SIGN_IN_PATHS):  # hosts look there as a matter of course
                self._note(f"A request was refused. {refusal.reason}")
            return refusal.response()
        call = await _call_of(request)
        body = StreamLine(call.request, len(call.request) + bool(call.upload))
        message = body.parsed() if body.size <= limits.MIB else None
        connection = self._connections.join(request.headers, credentials.of_caller(request), message)
        exchange = HttpExchange(next(self._channels), request.method)
        transcript = connection.transcript
        record = partial(self._connections.record, connection)
        given = credentials.of_request(request)
        record(partial(transcript.add_request, exchange, request.headers, body), body.size, given)
        try:
            return await self._relay(request, call, message, connection, exchange)
        except Exception as error:
            if not isinstance(error, ConnectionError):  # the host has left
                self._note(report_internal_error(error))
            raise
        finally:
            if not self._is_stopping:
                record(partial(transcript.abandon, exchange))
            self._connections.leave(connection)

    async def _relay(
        self,
        request: web.BaseRequest,
        call: Call,
        message: Json,
        connection: OpenConnection,
        exchange: HttpExchange,
    ) -> web.StreamResponse:
        transcript = connection.transcript
        record = partial(self._connections.record, connection)
        is_first = connection.requests == 1
        headers = end_to_end(request.raw_headers, "host", "expect")
        self._note_changed_header(request.raw_headers)
        try:
            answer = await self._client.forward(
                request.method, request.rel_url.raw_query_string, headers, call
            )
        except ConnectionFailed as error:
            record(partial(transcript.finish, exchange, error.failure))
            return await self._bad_gateway(self._described(error.failure, request), message)
        with contextlib.closing(answer):
            refusal = self._note_answer(request, message, answer, connection)
            issued = list(credentials.session_credentials(answer.headers))
            record(partial(transcript.add_head, exchange, answer.status, answer.headers, refusal), 0, issued)
            if refusal.next_step == _REFUSED_ADVICE:
                record(partial(transcript.finish, exchange))
                return await self._bad_gateway(self._described(refusal, request, answer), message)
            if is_first:
                await self._saved()
            response = _VerbatimResponse(answer)
            await response.prepare(request)
            # A server may offer both transports on one URL, so this matters only if no POST has worked.
            may_be_legacy = request.method == "GET" and answer.status == 200 and not connection.accepted_at
            endpoint = EndpointSearch(answer.headers) if may_be_legacy else None
            is_over = False
            while not is_over:
                failure = None
                chunk = b""
                try:
                    chunk = await read_raw_chunk(answer)
                except ConnectionFailed as error:
                    failure = error.failure
                is_over = failure is not None or answer.content.at_eof()
                record(partial(transcript.add_chunk, exchange, chunk), len(chunk))
                if endpoint and endpoint.is_found_in(chunk):
                    self._saw_legacy_sse = True
                    self._note(self._described(_LEGACY_SSE))
                    record(partial(transcript.add_failure, exchange, None, _LEGACY_SSE))
                if is_over:
                    record(partial(transcript.finish, exchange, failure))
                if is_first:
                    await self._saved()
                    is_first = answer.content.total_bytes < limits.MIB
                await response.write(chunk)
            if failure and request.transport:
                request.transport.close()  # so that the host also sees a body that is cut short
            return response

    def _note_answer(
        self,
        request: web.BaseRequest,
        message: Json,
        answer: aiohttp.ClientResponse,
        connection: OpenConnection,
    ) -> Failure:
        """Follow the session, and return the failure to record in case the response has no message."""
        session = answer.headers.get(credentials.SESSION_HEADER)
        if session and answer.ok:
            connection.session = session
        if request.method == "POST" and answer.ok:
            connection.accepted_at = time.time()
        if request.method == "DELETE" and connection.session:
            self._connections.end(connection, "The host ended the session")
        self._note_changed_header(answer.raw_headers)
        pause = time.time() - connection.accepted_at if connection.accepted_at else 0
        if answer.status == 404 and connection.session and pause >= _SESSION_PAUSE_SECONDS:
            return _SESSION_ENDED
        failure = failures.response_failure(answer, "")
        advice = ""
        is_challenge = "www-authenticate" in answer.headers
        if answer.status == 401 and (is_challenge or credentials.SESSION_HEADER not in request.headers):
            # A host would answer with a sign-in of its own, which cannot succeed.
            if self._client.authorizes(request.headers):
                return replace(failure, next_step=_REFUSED_ADVICE)
            if "Authorization" not in request.headers:
                advice = guard.SIGN_IN_ADVICE
        elif 300 <= answer.status < 400 and "location" in answer.headers:
            advice = "A host that follows it leaves the relay. Give the relay the URL that it redirects to."
        elif answer.status in (404, 405) and string(message, "method") == "initialize":
            advice = f"{_URL_ADVICE} It does not support the legacy SSE transport."
        if advice:
            failure = replace(failure, next_step=advice)
            self._note(self._described(failure, request, answer))
        return failure

    def _note_changed_header(self, raw: Iterable[tuple[bytes, bytes]]) -> None:
        if name := not_utf8(raw):
            self._note(f"The relay left out bytes of the header `{shorten(name, 60)}` that are not UTF-8.")

    async def _bad_gateway(self, text: str, message: Json) -> web.Response:
        self._note(text)
        await self._saved()
        error = {"code": INTERNAL_ERROR, "message": f"Skills Inspector relay: {text}"}
        body = json.dumps({"jsonrpc": "2.0", "id": member(message, "id"), "error": error})
        return web.Response(status=502, text=body, content_type="application/json")

    async def _saved(self) -> None:
        if self._waits_for_disk:
            try:
                await asyncio.wait_for(asyncio.wrap_future(self._writer.flushed()), _SAVE_SECONDS)
            except TimeoutError:
                self._waits_for_disk = False

    def _described(
        self,
        failure: Failure,
        request: web.BaseRequest | None = None,
        answer: aiohttp.ClientResponse | None = None,
    ) -> str:
        """Return a failure's text, without any credential of the relay, the request or the response."""
        known = Secrets(self._secrets)
        if request is not None:
            known.add(*credentials.of_request(request))
        if answer is not None:
            known.add(*credentials.session_credentials(answer.headers))
        return known.mask_log(f"{failure.message} {failure.next_step}".strip())

    def _note(self, text: str) -> None:
        if text != self._last_note:  # a host retries
            self._notify(text)
        self._last_note = text


class _VerbatimResponse(web.StreamResponse):
    """A response with the server's status and end-to-end headers, and no others."""

    def __init__(self, answer: aiohttp.ClientResponse) -> None:
        super().__init__(status=answer.status, reason=answer.reason, headers=end_to_end(answer.raw_headers))
        self.unwanted = [name for name in _DEFAULT_HEADERS if name not in self.headers]


async def _remove_default_headers(_: web.Request, response: web.StreamResponse) -> None:
    if isinstance(response, _VerbatimResponse):
        for name in response.unwanted:
            response.headers.pop(name, None)


async def _call_of(request: web.BaseRequest) -> Call:
    """Read a request's body, so that it can be sent again with a new token. Stream one that is too long."""
    start = bytearray()
    while len(start) <= limits.RECORDED_MESSAGE_BYTES and not request.content.at_eof():
        start += await request.content.readany()

    async def upload() -> AsyncIterator[bytes]:
        yield call.request
        async for chunk in request.content.iter_any():
            yield chunk

    call = Call(0, request.method, request=bytes(start))
    if not request.content.at_eof():
        call.upload = upload()
    return call
