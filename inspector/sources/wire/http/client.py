"""HTTP requests to one origin, with the target's headers, cookies, proxy, certificates and sign-in."""

import asyncio
import base64
import functools
import importlib
import math
import random
import socket
import ssl
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import aiohttp
from aiohttp.abc import ResolveResult
from aiohttp.connector import Connection
from multidict import CIMultiDict
from yarl import URL

from inspector.model import limits
from inspector.model.evidence.replies import Failure, FailureKind
from inspector.model.evidence.traffic import HeaderMask, Headers, HttpDetails
from inspector.model.secrets.detect import masked_url, utf8
from inspector.model.settings.target import ServerTarget
from inspector.sources.wire.call import Call
from inspector.sources.wire.http import failures, network
from inspector.sources.wire.http.oauth import token_location
from inspector.sources.wire.http.tls_handshakes import HandshakeObserver
from inspector.sources.wire.http.urls import as_written, within_origin
from inspector.sources.wire.recorder import Recorder
from inspector.sources.wire.transport import CLOSED_BY_US, TOO_LARGE, ConnectionFailed

if TYPE_CHECKING:
    from inspector.sources.wire.http.oauth.sign_in import SignIn


_MAX_REDIRECTS = 20
HEADER_LIMITS: dict[str, Any] = {
    "max_line_size": 100 * limits.KIB,
    "max_field_size": 100 * limits.KIB,
    "max_headers": 1000,
}
_LINGER_SECONDS = 1.0


class _Response(aiohttp.ClientResponse):
    """A response that remembers who sent it, after its connection is released."""

    peer: str | None = None

    async def start(self, connection: Connection) -> aiohttp.ClientResponse:
        if connection.transport and (address := connection.transport.get_extra_info("peername")):
            self.peer = str(address[0])
        return await super().start(connection)


class _RandomAddress(aiohttp.ThreadedResolver):
    """Puts the addresses of a host in a random order, which stays the same so that a session can last."""

    def __init__(self) -> None:
        super().__init__()
        self._seed = random.random()

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        found = await super().resolve(host, port, family)
        families = [each["family"] for each in found]  # the system knows whether to prefer IPv6
        return sorted(
            found, key=lambda each: (families.index(each["family"]), hash(f"{self._seed} {each['host']}"))
        )


class HttpClient:
    """An HTTP session with one server. Every network error is raised as `ConnectionFailed`."""

    url: URL

    def __init__(self, target: ServerTarget, recorder: Recorder, user_agent: str) -> None:
        self.target = target
        self.recorder = recorder
        self._headers = CIMultiDict({"User-Agent": user_agent})
        self._headers.update(target.headers)
        self._mask = HeaderMask(recorder.secrets, target.headers)
        self._session: aiohttp.ClientSession | None = None
        self._proxy_for = functools.cache(lambda origin: network.proxy_for(target, str(origin)))
        self._ssl_context = functools.cache(lambda: recorder.tls_context or self._make_ssl_context())
        self._observer: HandshakeObserver | None = None
        self._needs_sign_in = False
        self._sign_in: SignIn | None = None

    def start(self) -> None:
        try:
            given = URL(self.target.url or "")
            self.url = as_written(self.target.url or "")
        except ValueError as error:
            message = f"The URL cannot be used: {error}"
            raise ConnectionFailed(Failure(FailureKind.UNREACHABLE, message)) from error
        if self.target.ca_file or self.target.client_cert or self.target.client_key:
            self._ssl_context()  # so that a bad file is reported at once
        if given.user or given.password:
            pair = utf8(f"{given.user or ''}:{given.password or ''}")
            self._headers["Authorization"] = f"Basic {base64.b64encode(pair).decode()}"
        if "Authorization" in self._headers:
            self.recorder.secrets.add(self._headers["Authorization"].partition(" ")[2])
        else:
            self._needs_sign_in = token_location.uses_oauth(self.target)
        # Slightly shorter than the request's own timeout, so that the failure names the step.
        timeout = aiohttp.ClientTimeout(sock_connect=0.9 * self.target.timeout, ceil_threshold=math.inf)
        self._session = aiohttp.ClientSession(
            timeout=timeout,
            response_class=_Response,
            **HEADER_LIMITS,
            **self._session_options(),
        )

    def _session_options(self) -> dict[str, Any]:
        resolver = _RandomAddress() if self.recorder.picks_any_address else None
        return {
            # The cache would rotate the addresses.
            "connector": aiohttp.TCPConnector(limit=0, resolver=resolver, use_dns_cache=resolver is None),
            "cookie_jar": aiohttp.CookieJar(unsafe=True, quote_cookie=False),  # "unsafe" admits IP addresses
        }

    def _make_ssl_context(self) -> ssl.SSLContext:
        certificate = network.certificate_of(self.target)
        context = network.ssl_context_for(self.target, certificate)
        self._observer = HandshakeObserver(context, certificate)
        proxy = self._proxy_for(self.url.origin())
        if certificate and proxy and proxy.scheme == "https":  # the proxy must not get the certificate
            anonymous = network.ssl_context_for(self.target)
            return network.ContextByHost(self.url.raw_host or "", context, anonymous)
        return context

    def _failed(self, failure: Failure) -> ConnectionFailed:
        return ConnectionFailed(self._observer.added_to(failure) if self._observer else failure)

    async def close(self) -> None:
        if self._session:
            await self._session.close()

    async def send(
        self, verb: str, url: URL, headers: Mapping[str, str], call: Call
    ) -> aiohttp.ClientResponse:
        """Send a request, and return its 2xx response with the body unread. The caller must release it."""
        headers = _merged(self._headers, headers)
        if self._needs_sign_in:
            response = await self._send_signed_in(verb, url, headers, call)
        else:
            response = await self._follow(verb, url, headers, call)
            if response.status == 401 and "Authorization" not in headers:
                await self._refuse_lost_session(response, headers, call)
                response.close()
                self._needs_sign_in = True
                response = await self._send_signed_in(verb, url, headers, call)
        if not 200 <= response.status < 300:
            raise await self.refusal(response, call)
        self._stop_observing()
        return response

    def _stop_observing(self) -> None:
        """Stop watching TLS handshakes, after the first request that succeeded."""
        if self._observer:
            self.recorder.tls_context = self._ssl_context()
            self._observer.stop()
            self._observer = None

    async def _refuse_lost_session(
        self, response: aiohttp.ClientResponse, headers: Mapping[str, str], call: Call
    ) -> None:
        """Raise if a 401 only means that the server does not know the session, which no sign-in would fix."""
        if "mcp-session-id" in headers and "www-authenticate" not in response.headers:
            refusal = await self.refusal(response, call)
            if "session not found" in refusal.failure.evidence.lower():
                raise refusal
            call.response = b""

    async def refusal(self, response: aiohttp.ClientResponse, call: Call) -> ConnectionFailed:
        """Return the error to raise for an unexpected response."""
        call.response = await self.read(response)
        start = self.recorder.excerpt(call.response, 400).strip().replace("\r\n", "\n")
        return self._failed(failures.response_failure(response, start))

    async def _send_signed_in(
        self, verb: str, url: URL, headers: Mapping[str, str], call: Call
    ) -> aiohttp.ClientResponse:
        if self._sign_in is None:
            call.stop_clock()
            # The SDK takes most of a second to import. Use a thread, so that the run can be stopped.
            module = await asyncio.to_thread(
                importlib.import_module, "inspector.sources.wire.http.oauth.sign_in"
            )
            self._sign_in = self._sign_in or module.SignIn(self.target, self.recorder)

        async def send_with(credentials: Mapping[str, str]) -> aiohttp.ClientResponse:
            self.recorder.credentials = credentials
            return await self._follow(verb, url, _merged(headers, credentials), call)

        return await self._sign_in.send(verb, headers, call, send_with)

    async def _follow(
        self, verb: str, url: URL, headers: Mapping[str, str], call: Call
    ) -> aiohttp.ClientResponse:
        response = await self._send_once(verb, url, headers, call)
        for _ in range(_MAX_REDIRECTS):
            # Any other redirect would turn a POST into a GET, and lose its message.
            if not (response.status in (307, 308) or (verb == "GET" and response.status in (301, 302, 303))):
                break
            destination = within_origin(response.url, response.headers.get("location"))
            if destination is None:
                break
            self.release(response)
            response = await self._send_once(verb, destination, headers, call)
        return response

    async def _send_once(
        self, verb: str, url: URL, headers: Mapping[str, str], call: Call, *, decodes: bool | None = None
    ) -> aiohttp.ClientResponse:
        assert self._session
        if self._session.closed:
            raise ConnectionFailed(CLOSED_BY_US)
        proxy = self._proxy_for(url.origin())  # a redirect may lead from http to https
        trust: ssl.SSLContext | bool = True
        if url.scheme == "https" or (proxy and proxy.scheme == "https"):
            trust = self._ssl_context()
        shown_url = self.recorder.secrets.mask(_without_credentials(url))
        try:
            response = await self._session.request(
                verb,
                url,
                data=call.upload or call.request or None,
                headers=headers,
                allow_redirects=False,
                auto_decompress=decodes,  # `None` keeps the setting of the session
                proxy=proxy,
                ssl=trust,
            )
        except BaseException as error:
            call.http = HttpDetails(verb, shown_url, Headers(headers, self._mask))
            if isinstance(error, failures.NETWORK_ERRORS):
                raise self._failed(failures.network_failure(error, url)) from error
            raise
        call.response_headers = response.headers
        sent = Headers(response.request_info.headers, self._mask)
        received = Headers(response.headers, self._mask)
        peer = response.peer if isinstance(response, _Response) and not proxy else None
        call.http = HttpDetails(verb, shown_url, sent, response.status, received, peer)
        return response

    async def read(self, response: aiohttp.ClientResponse) -> bytes:
        """Return the whole body, decompressed."""
        chunks = []
        size = 0
        try:
            while not response.content.at_eof():
                chunk = await read_chunk(response)
                chunks.append(chunk)
                size += len(chunk)
                if size > limits.MESSAGE_BYTES:
                    raise ConnectionFailed(TOO_LARGE)
        finally:
            response.release()
        return b"".join(chunks)

    def release(self, response: aiohttp.ClientResponse) -> None:
        """Release a response. Wait briefly for the end of its body, so that its connection can be reused."""
        if response.content.is_eof():
            response.release()
        else:
            asyncio.get_running_loop().call_later(_LINGER_SECONDS, response.close)


def _merged(headers: Mapping[str, str], overrides: Mapping[str, str]) -> Mapping[str, str]:
    """Merge headers. Names are compared without case, and sent as they were written."""
    merged = CIMultiDict(headers)
    merged.update(overrides)
    return merged


async def read_chunk(response: aiohttp.ClientResponse) -> bytes:
    try:
        return await response.content.readany()
    except failures.NETWORK_ERRORS as error:
        raise ConnectionFailed(failures.network_failure(error, response.url)) from error


@functools.lru_cache(maxsize=16)
def _without_credentials(url: URL) -> str:
    return masked_url(str(url))
