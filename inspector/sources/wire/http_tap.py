"""Hooks on the HTTP client that show the ledger the real status, headers and bytes."""

import contextlib
import json
import time
from collections.abc import AsyncIterator, Callable
from dataclasses import replace
from email.utils import parsedate_to_datetime

import httpx2
from mcp.shared._per_request_error import PerRequestError

from inspector.content import strict_json
from inspector.model import limits
from inspector.model.credential_signs import is_secret_name
from inspector.model.credentials import MASK, masked_url
from inspector.model.replies import Failure, FailureKind
from inspector.model.traffic import HttpDetails
from inspector.model.values import Json
from inspector.sources.wire import http_failures
from inspector.sources.wire.ledger import TOO_LARGE, Call, Ledger, error_in

_CALL = "skills_inspector.call"


class Tap:
    def __init__(self, ledger: Ledger, given_headers: list[str], *, legacy_sse: bool) -> None:
        self._ledger = ledger
        self._hidden = {name.lower() for name in given_headers} | {"mcp-session-id"}
        self._signs_in = "authorization" not in self._hidden
        self._legacy_sse = legacy_sse
        self.stream_refusal: Failure | None = None  # of the GET that opens the old transport
        self.session_headers: dict[str, str] = {}
        self.on_challenge: Callable[[], None] = lambda: None

    async def on_request(self, request: httpx2.Request) -> None:
        if credential := request.headers.get("authorization"):
            self._ledger.secrets.add(credential.partition(" ")[2])
        if "mcp-session-id" in request.headers:
            names = ("mcp-session-id", "mcp-protocol-version")
            self.session_headers = {name: request.headers[name] for name in names if name in request.headers}
        body = await request.aread()
        call = self._ledger.sent(json.loads(body), body) if body else None
        if call is None and not body:
            call = Call(self._ledger.monitor.traffic.next_number(), request.method, {})
        if call:
            call.settled = False
            url = self._ledger.secrets.mask(masked_url(str(request.url)))
            call.http = HttpDetails(request.method, url, self._shown(request.headers))
        request.extensions[_CALL] = call

    async def on_response(self, response: httpx2.Response) -> None:
        call: Call | None = response.request.extensions[_CALL]
        if call is None or call.http is None:
            return
        call.http = replace(
            call.http, status=response.status_code, response_headers=self._shown(response.headers)
        )
        call.retry_after = _retry_after(response)
        if response.status_code == 401 and self._signs_in:
            self.on_challenge()
        is_request = response.request.method == "POST"
        content_type = response.headers.get("content-type", "").lower()

        # The SDK reads what we put in the body's place, which is no longer compressed.
        real = httpx2.Response(
            response.status_code, headers=response.headers, stream=response.stream, request=response.request
        )
        response.headers.pop("content-encoding", None)
        if response.is_success and content_type.startswith("text/event-stream"):
            response.stream = _Events(real, self._ledger, call if is_request else None)
        else:
            body = await _read_capped(real)
            call.heard(body or b"")
            response.stream = httpx2.ByteStream(_encoded(self._answer(call, response, body, is_request)))
        if not is_request:
            self._ledger.log(call)

    def _answer(self, call: Call, response: httpx2.Response, body: bytes | None, is_request: bool) -> Json:
        if is_request and self._legacy_sse and response.is_success:
            return None
        if body is None:
            return call.settle(failure=TOO_LARGE)
        is_json = response.headers.get("content-type", "").lower().startswith("application/json")
        if is_request and response.status_code == 200 and is_json:
            stand_in = self._ledger.receive(body, call)
            if stand_in and call.settled:
                return stand_in
            return call.settle(failure=Failure(FailureKind.MALFORMED, "The reply is not a response."))

        failure = http_failures.of_response(response, self._ledger.excerpt(body, 400).strip())
        if not is_request:
            self.stream_refusal = failure
            return None
        if failure.kind is FailureKind.HTTP:
            with contextlib.suppress(ValueError), self._ledger.secrets.in_force():
                failure = error_in(strict_json.load(body.decode())) or failure
        stand_in = call.settle(failure=replace(failure, http_status=response.status_code))
        handled_by_sdk = response.has_redirect_location or (response.status_code == 401 and self._signs_in)
        if self._legacy_sse and not handled_by_sdk:
            # That transport would stop sending for good after one refused POST.
            raise PerRequestError
        return stand_in

    def _shown(self, headers: httpx2.Headers) -> tuple[tuple[str, str], ...]:
        def shown(name: str, value: str) -> str:
            if name in self._hidden or is_secret_name(name):
                return MASK
            return self._ledger.secrets.mask(masked_url(value) if name == "location" else value)

        return tuple((name, shown(name, value)) for name, value in headers.multi_items())


class _Events(httpx2.AsyncByteStream):
    """An event stream in which each message has been swapped for the ledger's stand-in."""

    def __init__(self, real: httpx2.Response, ledger: Ledger, call: Call | None) -> None:
        # Latin-1 maps each byte to one character, so invalid UTF-8 reaches the ledger unrepaired.
        real.encoding = "latin-1"
        self._real = real
        self._ledger = ledger
        self._call = call

    async def __aiter__(self) -> AsyncIterator[bytes]:
        try:
            async for event in httpx2.EventSource(self._real, max_event_size=limits.MESSAGE_BYTES):
                data = event.data.encode("latin-1")
                if event.event == "message" and data:
                    data = _encoded(self._ledger.receive(data, self._call))
                head = f"event: {event.event}\n" + (f"id: {event.id}\n" if event.id else "")
                head += f"retry: {event.retry}\n" if event.retry is not None else ""
                yield head.encode("latin-1") + b"data: " + data.replace(b"\n", b"\ndata: ") + b"\n\n"
        except httpx2.SSEError:
            if self._call is None:
                self._ledger.end(TOO_LARGE)
                return
            yield b"data: " + _encoded(self._call.settle(failure=TOO_LARGE)) + b"\n\n"

    async def aclose(self) -> None:
        await self._real.aclose()


def _encoded(stand_in: Json) -> bytes:
    return json.dumps(stand_in).encode() if stand_in else b""


async def _read_capped(response: httpx2.Response) -> bytes | None:
    """The decompressed body, or `None` past the limit."""
    body = bytearray()
    async with contextlib.aclosing(response.aiter_bytes()) as chunks:
        async for chunk in chunks:
            body += chunk
            if len(body) > limits.MESSAGE_BYTES:
                return None
    return bytes(body)


def _retry_after(response: httpx2.Response) -> float | None:
    """Seconds to wait, if the server asks us to slow down; 0 if it does not say how long."""
    value = response.headers.get("retry-after", "").strip()
    if response.status_code != 429 and not (response.status_code == 503 and value):
        return None
    with contextlib.suppress(ValueError, OverflowError):
        if value.replace(".", "", 1).isdecimal():
            return float(value)
        return max(0.0, parsedate_to_datetime(value).timestamp() - time.time())
    return 0.0
