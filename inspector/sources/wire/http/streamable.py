"""Streamable HTTP: each message is a POST, and its response is JSON or an event stream."""

import asyncio
import contextlib
from collections.abc import Mapping
from typing import TYPE_CHECKING

import aiohttp

from inspector.model.evidence.replies import Failure, FailureKind
from inspector.sources.wire import throttling
from inspector.sources.wire.call import Call
from inspector.sources.wire.http.client import HttpClient
from inspector.sources.wire.transport import CLOSED, ByteTransport, ConnectionFailed, Receiver

if TYPE_CHECKING:
    from inspector.sources.wire.http.event_stream import EventReader

EVENT_STREAM = "text/event-stream"
POST_HEADERS = {"accept": f"application/json, {EVENT_STREAM}", "content-type": "application/json"}

_NOT_A_RESPONSE = Failure(FailureKind.MALFORMED, "The reply is not a JSON-RPC response.")
_DELETE_SECONDS = 0.5
_FAILED_RESUMPTIONS = 2
_SHORTEST_PAUSE = 0.05
_LONGEST_PAUSE = 30.0


class HttpTransport(ByteTransport):
    def __init__(self, web: HttpClient, receiver: Receiver) -> None:
        self._web = web
        self._receiver = receiver

    async def start(self) -> None:
        self._web.start()

    async def send(self, call: Call) -> None:
        web = self._web
        response = await web.send("POST", web.url, {**POST_HEADERS, **call.headers}, call)
        call.issued_session_id = response.headers.get("mcp-session-id")
        if not call.expects_reply:
            web.release(response)
        elif response.status in (200, 201) and _has_type(response, "application/json"):
            body = await web.read(response)
            self._receiver.receive(body, call)
            if not call.settled:
                call.response = body
                raise ConnectionFailed(_NOT_A_RESPONSE)
        elif _has_type(response, EVENT_STREAM):
            await self._await_answer(response, call)
        else:
            raise await web.refusal(response, call)

    async def _await_answer(self, response: aiohttp.ClientResponse, call: Call) -> None:
        reader = self._reader(call)
        failure = await self._read(reader, response)
        headers = dict(call.headers)
        if call.issued_session_id:
            headers.setdefault("mcp-session-id", call.issued_session_id)
        failed_resumptions = 0
        while not call.settled:
            may_resume = not call.is_modern and reader.last_id and failed_resumptions < _FAILED_RESUMPTIONS
            if not may_resume or failure.kind is not FailureKind.CLOSED:
                raise ConnectionFailed(failure)
            await asyncio.sleep(max(reader.retry_seconds, _SHORTEST_PAUSE))
            try:
                response = await open_stream(self._web, reader.resuming(headers))
            except ConnectionFailed as error:
                if error.failure.kind is FailureKind.THROTTLED:
                    raise  # the request is sent again, after a pause
                failed_resumptions += 1
            else:
                failure = await self._read(reader, response)

    async def listen(self, headers: Mapping[str, str]) -> bool:
        reader = self._reader(None)
        was_open = False
        pause = 0.0
        while True:
            try:
                response = await open_stream(self._web, reader.resuming(headers))
            except ConnectionFailed as error:
                if error.failure.answered or error.failure.kind is FailureKind.UNAUTHORIZED:
                    return was_open
            else:
                was_open = True
                resumed_from = reader.last_id
                await self._read(reader, response)
                if reader.last_id != resumed_from:
                    pause = 0.0
            pause = max(min(2 * pause, _LONGEST_PAUSE), reader.retry_seconds, _SHORTEST_PAUSE)
            await asyncio.sleep(pause)

    def _reader(self, call: Call | None) -> "EventReader":
        from inspector.sources.wire.http.event_stream import EventReader  # slow, and plain JSON needs none

        def on_event(name: str, data: bytes) -> None:
            if name == "message":
                self._receiver.receive(data, call)

        return EventReader(on_event, has_enough=lambda: call is not None and call.settled)

    async def _read(self, reader: "EventReader", response: aiohttp.ClientResponse) -> Failure:
        """Read an event stream. Return the failure to report in case it ended without the JSON-RPC reply."""
        try:
            await reader.read(response)
        except ConnectionFailed as error:
            return error.failure
        self._web.release(response)
        return CLOSED

    async def close(self, session_headers: Mapping[str, str]) -> None:
        try:
            if session_headers:
                await self._end_session(session_headers)
        finally:
            await self._web.close()

    async def _end_session(self, headers: Mapping[str, str]) -> None:
        call = self._web.recorder.begin("DELETE")
        with contextlib.suppress(ConnectionFailed, TimeoutError):
            async with asyncio.timeout(_DELETE_SECONDS):
                response = await self._web.send("DELETE", self._web.url, headers, call)
                response.release()
        self._web.recorder.record(call)


def _has_type(response: aiohttp.ClientResponse, media_type: str) -> bool:
    return response.headers.get("content-type", "").lower().startswith(media_type)


async def open_stream(
    web: HttpClient, headers: Mapping[str, str], call: Call | None = None
) -> aiohttp.ClientResponse:
    """GET an event stream. There is no timeout, since its headers may arrive only with its first event."""
    call = call or web.recorder.begin("GET")
    try:
        headers = {"accept": EVENT_STREAM, "cache-control": "no-store", **headers}
        response = await web.send("GET", web.url, headers, call)
        if not _has_type(response, EVENT_STREAM):
            raise await web.refusal(response, call)
    except ConnectionFailed as error:
        if error.failure.http_status == 405:  # the server offers no event stream, which is allowed
            raise
        call.failure = error.failure
        web.recorder.finish_failure(call)
        call.failure = throttling.recognize(call.failure)
        raise ConnectionFailed(call.failure) from error
    finally:
        web.recorder.record(call)
    return response
