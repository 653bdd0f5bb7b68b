"""Reads an event stream, keeping the bytes of each event exactly as they were sent."""

import asyncio
import codecs
from collections.abc import AsyncIterator, Callable, Mapping

import aiohttp
import httpx2

from inspector.model import limits
from inspector.sources.wire.http.client import read_chunk
from inspector.sources.wire.transport import TOO_LARGE, ConnectionFailed

# Latin-1 maps each byte to one character, so invalid UTF-8 comes through the parser unrepaired.
_AS_BYTES = "latin-1"
_HEADERS = {"content-type": f"text/event-stream; charset={_AS_BYTES}"}
_ANY_REQUEST = httpx2.Request("GET", "/")  # the parser requires a request, but never sends it
_LONG_CHUNK_BYTES = 16 * limits.KIB


class EventReader:
    """Reads an event stream across reconnections, and remembers the last event id to resume from."""

    def __init__(self, on_event: Callable[[str, bytes], None], has_enough: Callable[[], bool]) -> None:
        self.last_id = ""
        self.retry_seconds = 1.0
        self._on_event = on_event
        self._has_enough = has_enough

    async def read(self, response: aiohttp.ClientResponse) -> None:
        """Read until the stream ends or `has_enough` returns true. On any error, close the response."""
        body = httpx2.Response(200, headers=_HEADERS, content=self._chunks(response), request=_ANY_REQUEST)
        try:
            async for event in httpx2.EventSource(body, max_event_size=limits.MESSAGE_BYTES):
                self._handle(event)
        except BaseException as error:
            response.close()
            if isinstance(error, httpx2.SSEError):
                raise ConnectionFailed(TOO_LARGE) from error
            raise

    def resuming(self, headers: Mapping[str, str]) -> Mapping[str, str]:
        """Return the headers for a request that continues after the last event."""
        if self.last_id:
            return {**headers, "last-event-id": self.last_id}
        return headers

    def _handle(self, event: httpx2.ServerSentEvent) -> None:
        identifier = event.id.encode(_AS_BYTES).decode(errors="replace")
        if identifier and identifier.isprintable():
            self.last_id = identifier
        if event.retry is not None and event.retry >= 0:
            self.retry_seconds = min(event.retry, 3_600_000) / 1000
        if event.data:
            self._on_event(event.event, event.data.encode(_AS_BYTES))

    async def _chunks(self, response: aiohttp.ClientResponse) -> AsyncIterator[bytes]:
        start = b""
        while len(start) < len(codecs.BOM_UTF8) and not response.content.at_eof():
            start += await read_chunk(response)
        yield start.removeprefix(codecs.BOM_UTF8)
        while not self._has_enough() and not response.content.at_eof():
            chunk = await read_chunk(response)
            yield chunk
            if len(chunk) > _LONG_CHUNK_BYTES:
                await asyncio.sleep(0)  # a flood of events must not delay timeouts or cancellation
