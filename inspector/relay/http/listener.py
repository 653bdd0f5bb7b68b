"""Listens on loopback, passes each request on to the server, and passes its response back as it arrives."""

import asyncio
import contextlib
import itertools
import json
import logging
import os
import secrets
import socket
from collections.abc import AsyncIterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import aiohttp
from aiohttp import web

from inspector.model import limits
from inspector.model.errors import InputError
from inspector.model.evidence.replies import INTERNAL_ERROR, Failure
from inspector.model.secrets.detect import masked_address
from inspector.model.secrets.known_secrets import Secrets
from inspector.model.settings.target import ServerTarget, Transport
from inspector.model.values import Json, member
from inspector.relay.http import credentials, guard
from inspector.relay.http.connections import OpenConnection, OpenConnections
from inspector.relay.http.headers import end_to_end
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
_REFUSED_ADVICE = "The server refused the relay's credentials. Correct them, or sign in again."


class Listener:
    """The relay for one HTTP server. `start` sets `port` and `url`."""

    def __init__(self, target: ServerTarget, recording: Path, monitor: Monitor) -> None:
        if target.transport is Transport.SSE:
            raise InputError("The relay does not support the legacy SSE transport.")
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
            runner = web.ServerRunner(
                web.Server(
                    self._handle,
                    handler_cancellation=True,
                    auto_decompress=False,
                    access_log=None,
                    logger=_SILENT,
                    **HEADER_LIMITS,
                ),
                shutdown_timeout=0.1,
            )
            await runner.setup()
            cleanup.push_async_callback(runner.cleanup)
            await web.SockSite(runner, bound).start()
            self._cleanup = cleanup.pop_all()

    def _bind(self, port: int, or_any: bool) -> socket.socket:
        try:
            return socket.create_server((_ADDRESS, port))
        except OSError as error:
            problem = f"The relay cannot listen on port {port}: {os.strerror(error.errno or 0)}."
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

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        refusal = guard.refusal(request, self.port, self._path)
        if refusal is not None:
            if not request.raw_path.startswith(guard.SIGN_IN_PATHS):  # hosts look there as a matter of course
                self._note(f"A request was refused. {refusal.reason}")
            return refusal.response()
        if request.headers.get("Expect", "").lower() == "100-continue":
            await request.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        call = await _call_of(request)
        body = StreamLine(call.request, len(call.request) + bool(call.upload))
        message = body.parsed() if body.size <= limits.MIB else None
        given = [
            *credentials.caller_credentials(request.headers),
            *credentials.query_credentials(request.rel_url.raw_query_string),
        ]
        connection = self._connections.join(request.headers, given, message)
        exchange = HttpExchange(next(self._channels), request.method)
        transcript = connection.transcript
        record = partial(self._connections.record, connection)
        given += credentials.session_credentials(request.headers)
        given += credentials.other_credentials(request.headers)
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
        try:
            answer = await self._client.forward(
                request.method, request.rel_url.raw_query_string, headers, call
            )
        except ConnectionFailed as error:
            record(partial(transcript.finish, exchange, error.failure))
            return await self._bad_gateway(error.failure, message)
        with contextlib.closing(answer):
            refusal = self._note_answer(request, answer, connection)
            issued = list(credentials.session_credentials(answer.headers))
            record(partial(transcript.add_head, exchange, answer.status, answer.headers, refusal), 0, issued)
            if refusal.next_step == _REFUSED_ADVICE:
                record(partial(transcript.finish, exchange))
                return await self._bad_gateway(refusal, message)
            if is_first:
                await self._saved()
            response = _VerbatimResponse(answer)
            await response.prepare(request)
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
        self, request: web.BaseRequest, answer: aiohttp.ClientResponse, connection: OpenConnection
    ) -> Failure:
        """Follow the session, and return the failure to record in case the response has no message."""
        session = answer.headers.get(credentials.SESSION_HEADER)
        if session and answer.ok:
            connection.session = session
        if request.method == "DELETE" and connection.session:
            self._connections.end(connection, "The host ended the session")
        failure = failures.response_failure(answer, "")
        is_challenge = "www-authenticate" in answer.headers
        if answer.status == 401 and (is_challenge or credentials.SESSION_HEADER not in request.headers):
            # A host would answer with a sign-in of its own, which cannot succeed.
            if self._client.authorizes(request.headers):
                return replace(failure, next_step=_REFUSED_ADVICE)
            if "Authorization" not in request.headers:
                failure = replace(failure, next_step=guard.SIGN_IN_ADVICE)
                self._note(f"{failure.message} {failure.next_step}")
        elif 300 <= answer.status < 400 and "location" in answer.headers:
            advice = "A host that follows it leaves the relay. Give the relay the URL that it redirects to."
            failure = replace(failure, next_step=advice)
            self._note(self._described(failure))
        return failure

    async def _bad_gateway(self, failure: Failure, message: Json) -> web.Response:
        text = self._described(failure)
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

    def _described(self, failure: Failure) -> str:
        return self._secrets.mask_log(f"{failure.message} {failure.next_step}".strip())

    def _note(self, text: str) -> None:
        if text != self._last_note:  # a host retries
            self._notify(text)
        self._last_note = text


class _VerbatimResponse(web.StreamResponse):
    """A response with the server's status and end-to-end headers, and no others."""

    def __init__(self, answer: aiohttp.ClientResponse) -> None:
        super().__init__(status=answer.status, reason=answer.reason, headers=end_to_end(answer.raw_headers))

    async def _prepare_headers(self) -> None:
        missing = [name for name in _DEFAULT_HEADERS if name not in self.headers]
        await super()._prepare_headers()
        for name in missing:
            self.headers.pop(name, None)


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
