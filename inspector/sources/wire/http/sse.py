"""The old SSE transport: one event stream delivers the server's messages, and names the URL for our POSTs."""

import asyncio
from collections.abc import Mapping
from dataclasses import replace

from yarl import URL

from inspector.model.evidence.replies import Attempt, Failure, FailureKind, Step
from inspector.model.secrets.detect import masked_url
from inspector.sources.wire.call import Call
from inspector.sources.wire.http.client import HttpClient
from inspector.sources.wire.http.streamable import POST_HEADERS, open_stream
from inspector.sources.wire.http.urls import within_origin
from inspector.sources.wire.transport import (
    CLOSED,
    CLOSED_BY_US,
    ByteTransport,
    ConnectionFailed,
    Receiver,
    timed_out,
)

_NO_ENDPOINT = Failure(FailureKind.MALFORMED, "The event stream sent no endpoint on its own origin.")


class SseTransport(ByteTransport):
    def __init__(self, web: HttpClient, receiver: Receiver) -> None:
        self._web = web
        self._receiver = receiver
        self._opening = web.recorder.begin("GET")  # settled when the endpoint is known
        self._endpoint: URL | None = None
        self._named = ""  # the endpoint, as the stream gave it
        self._reading: asyncio.Task[None] | None = None

    async def start(self) -> None:
        self._web.start()
        seconds = self._web.target.timeout
        try:
            async with self._opening.time_limit(seconds):
                self._reading = asyncio.create_task(self._read())
                await self._opening.until_settled()
        except TimeoutError:
            self._opening.settle(failure=timed_out("the event stream to open", seconds))
        finally:
            self._opening.settle(failure=CLOSED_BY_US)
        self._web.recorder.finish_failure(self._opening)
        if self._opening.failure:
            raise ConnectionFailed(self._opening.failure)

    async def _read(self) -> None:
        from inspector.sources.wire.http.event_stream import EventReader  # slow to import

        try:
            response = await open_stream(self._web, {}, self._opening)
            await EventReader(self._on_event, lambda: False).read(response)
        except ConnectionFailed as error:
            self._opening.settle(failure=error.failure)
            self._receiver.end(error.failure)
        except Exception as error:
            self._receiver.crash(error)
        else:
            self._receiver.end(CLOSED)
        finally:
            self._opening.settle(failure=_NO_ENDPOINT)

    def _on_event(self, name: str, data: bytes) -> None:
        if name == "message":
            self._receiver.receive(data)
        elif name == "endpoint" and not self._opening.settled:
            self._named = data.decode(errors="replace")
            self._endpoint = within_origin(self._web.url, self._named)
            if self._endpoint is None:
                self._opening.settle(failure=self._at_endpoint(_NO_ENDPOINT))
            self._opening.settle()

    async def send(self, call: Call) -> None:
        assert self._endpoint
        try:
            response = await self._web.send("POST", self._endpoint, {**POST_HEADERS, **call.headers}, call)
        except ConnectionFailed as error:
            raise ConnectionFailed(self._at_endpoint(error.failure)) from error
        self._web.release(response)

    def _at_endpoint(self, failure: Failure) -> Failure:
        url = self._web.recorder.secrets.mask(masked_url(self._named.partition("?")[0]))
        return replace(failure, attempts=(*failure.attempts, Attempt(Step.MESSAGE_ENDPOINT, url=url)))

    async def close(self, session_headers: Mapping[str, str]) -> None:
        self._opening.settle(failure=CLOSED_BY_US)
        try:
            if self._reading:
                self._reading.cancel()
                await asyncio.wait([self._reading])
        finally:
            await self._web.close()
