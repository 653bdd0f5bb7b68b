"""Sends a host's HTTP requests on as they are, with the target's credentials and network settings."""

import asyncio
import contextlib
from collections.abc import Mapping
from typing import Any

import aiohttp
from multidict import CIMultiDict
from yarl import URL

from inspector.model.secrets.detect import credentials_of
from inspector.model.settings.target import OUR_CLIENT_NAME, ServerTarget
from inspector.sources.wire import messages
from inspector.sources.wire.call import Call
from inspector.sources.wire.http import failures
from inspector.sources.wire.http.client import HttpClient
from inspector.sources.wire.http.streamable import POST_HEADERS
from inspector.sources.wire.recorder import Recorder
from inspector.sources.wire.transport import CLOSED_BY_US, ConnectionFailed

_PROBE_SECONDS = 5.0
_IDLE_SECONDS = 4.0  # Node and uvicorn close an idle connection after 5 s, and a request would be lost in it


class PassThroughClient(HttpClient):
    """A client that keeps no cookies, follows no redirects, decompresses nothing and adds no headers."""

    def __init__(self, target: ServerTarget, recorder: Recorder) -> None:
        super().__init__(target, recorder, OUR_CLIENT_NAME)
        self._headers = CIMultiDict(target.headers)
        self._sending: set[Call] = set()  # signed-in requests that wait for the server
        self._signing_in: set[asyncio.Task[aiohttp.ClientResponse]] = set()  # for requests that were dropped

    @property
    def adds_credentials(self) -> bool:
        """Whether a caller gains access that it does not have by itself."""
        target = self.target
        with contextlib.suppress(ConnectionFailed):  # each request will report it
            proxy = self._proxy_for(self.url.origin())
            if proxy and (proxy.user or proxy.password):
                return True
        return bool(self._needs_sign_in or self._headers or target.client_cert or credentials_of(target))

    def authorizes(self, headers: Mapping[str, str]) -> bool:
        """Return whether a request with these headers gets our `Authorization`, and not the host's."""
        return "Authorization" in self._headers or (self._needs_sign_in and "Authorization" not in headers)

    async def sign_in_if_needed(self) -> None:
        """Sign in if the server asks for it. Raises `ConnectionFailed` if that fails.

        A host would not wait for the browser, so this comes before its first request.
        """
        if "Authorization" in self._headers or not (
            self._needs_sign_in or self.recorder.monitor.open_browser
        ):
            return
        call = self.recorder.begin("ping")
        call.request = messages.encode({"id": call.number, "method": call.method})
        headers = CIMultiDict({"User-Agent": OUR_CLIENT_NAME, **POST_HEADERS})
        headers.update(self._headers)
        if not self._needs_sign_in and not await self._is_challenged(headers, call):
            return
        with contextlib.suppress(TimeoutError):
            async with call.time_limit(_PROBE_SECONDS):
                response = await self._send_signed_in("POST", self.url, headers, call)
                response.close()
                if response.status == 401:
                    raise ConnectionFailed(failures.response_failure(response, ""))
        self._needs_sign_in = True

    async def _is_challenged(self, headers: Mapping[str, str], call: Call) -> bool:
        with contextlib.suppress(ConnectionFailed, TimeoutError):  # the server may start later
            async with asyncio.timeout(_PROBE_SECONDS):
                response = await self._send_once("POST", self.url, headers, call)
                response.close()
                return response.status == 401
        return False

    async def forward(
        self, verb: str, query: str, headers: CIMultiDict[str], call: Call
    ) -> aiohttp.ClientResponse:
        """Return the response to a request, with its body unread. The target's headers replace the host's."""
        url = self.url
        if query and query != url.raw_query_string:
            url = URL(f"{url}{'&' if url.raw_query_string else '?'}{query}", encoded=True)
        headers = headers.copy()
        headers.update(self._headers)
        if not self._needs_sign_in or "Authorization" in headers:
            response = await self._send_once(verb, url, headers, call)
        elif call.upload:  # it cannot be sent a second time, so it gets the latest token
            headers.update(self.recorder.credentials)
            response = await self._send_once(verb, url, headers, call)
        else:
            response = await self._send_without_losing_sign_in(verb, url, headers, call)
        if response.ok:
            self._stop_observing()
        return response

    async def _follow(
        self, verb: str, url: URL, headers: Mapping[str, str], call: Call
    ) -> aiohttp.ClientResponse:
        if call.settled:
            raise ConnectionFailed(CLOSED_BY_US)
        self._sending.add(call)
        try:
            return await self._send_once(verb, url, headers, call)
        finally:
            self._sending.discard(call)

    async def _send_without_losing_sign_in(
        self, verb: str, url: URL, headers: Mapping[str, str], call: Call
    ) -> aiohttp.ClientResponse:
        """Send with a token. If the host gives up, drop its request, but let a sign-in finish."""

        def tidy(task: asyncio.Task[aiohttp.ClientResponse]) -> None:
            self._signing_in.discard(task)
            if not task.cancelled() and not task.exception():
                task.result().close()

        task = asyncio.create_task(self._send_signed_in(verb, url, headers, call))
        try:
            await asyncio.wait([task])
        except asyncio.CancelledError:
            call.settle()
            self._signing_in.add(task)
            task.add_done_callback(tidy)
            if call in self._sending:
                task.cancel()
            raise
        return task.result()

    async def close(self) -> None:
        for task in self._signing_in:
            task.cancel()
        await asyncio.gather(*self._signing_in, return_exceptions=True)
        await super().close()

    def _session_options(self) -> dict[str, Any]:
        return {
            "connector": aiohttp.TCPConnector(limit=0, keepalive_timeout=_IDLE_SECONDS),
            "cookie_jar": aiohttp.DummyCookieJar(),
            "auto_decompress": False,
            "skip_auto_headers": ("Accept", "Accept-Encoding", "Content-Type", "User-Agent"),
        }


async def read_raw_chunk(response: aiohttp.ClientResponse) -> bytes:
    """Return the next bytes of a body. If the connection broke, first return all that came before."""
    try:
        return await response.content.readany()
    except failures.NETWORK_ERRORS as error:
        if unread := response.content._read_nowait(-1):  # every public method raises the error first
            return unread
        raise ConnectionFailed(failures.network_failure(error, response.url)) from error
