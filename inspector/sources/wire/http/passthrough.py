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
from inspector.sources.wire.transport import ConnectionFailed

_PROBE_SECONDS = 5.0
_IDLE_SECONDS = 4.0  # Node and uvicorn close an idle connection after 5 s, and a request would be lost in it


class PassThroughClient(HttpClient):
    """A client that keeps no cookies, follows no redirects, decompresses nothing and adds no headers."""

    def __init__(self, target: ServerTarget, recorder: Recorder) -> None:
        super().__init__(target, recorder, OUR_CLIENT_NAME)
        self._headers = CIMultiDict(target.headers)

    @property
    def adds_credentials(self) -> bool:
        """Whether a caller gains access that it does not have by itself."""
        target = self.target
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
            response = await self._send_signed_in(verb, url, headers, call)
        if response.ok:
            self._stop_observing()
        return response

    async def _follow(
        self, verb: str, url: URL, headers: Mapping[str, str], call: Call
    ) -> aiohttp.ClientResponse:
        return await self._send_once(verb, url, headers, call)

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
