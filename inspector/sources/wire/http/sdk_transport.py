"""The HTTP transport for the SDK's requests, with the same proxies and certificates as our own."""

import functools
import ssl

import httpx2
from yarl import URL

from inspector.model.settings.target import ServerTarget
from inspector.sources.wire.http import network
from inspector.sources.wire.http.urls import within_origin


class TargetTransport(httpx2.AsyncBaseTransport):
    """A transport that picks a proxy for each URL. Raises `ConnectionFailed` for an unusable setting."""

    def __init__(self, target: ServerTarget) -> None:
        self._target = target
        self._by_origin: dict[str, httpx2.AsyncHTTPTransport] = {}

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        origin = f"{request.url.scheme}://{request.url.netloc.decode()}"
        if origin not in self._by_origin:
            self._by_origin[origin] = self._transport_for(origin)
        return await self._by_origin[origin].handle_async_request(request)

    def _transport_for(self, origin: str) -> httpx2.AsyncHTTPTransport:
        address = network.proxy_for(self._target, origin)
        proxy = None
        if address:
            proxy = httpx2.Proxy(str(address), ssl_context=self._trust if address.scheme == "https" else None)
        if origin.startswith("https:"):
            return httpx2.AsyncHTTPTransport(verify=self._context_for(origin), proxy=proxy)
        return httpx2.AsyncHTTPTransport(trust_env=False, proxy=proxy)

    def _context_for(self, origin: str) -> ssl.SSLContext:
        """Return a context that presents the client certificate only to the target's own origin."""
        if self._target.client_cert and within_origin(URL(self._target.url or ""), origin):
            return network.ssl_context_for(self._target, network.certificate_of(self._target))
        return self._trust

    @functools.cached_property
    def _trust(self) -> ssl.SSLContext:
        return network.ssl_context_for(self._target)

    async def aclose(self) -> None:
        for transport in self._by_origin.values():
            await transport.aclose()
