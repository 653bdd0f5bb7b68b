"""Fetches a site's files. Credentials stay with the user's origin, and a public index reaches no intranet."""

import asyncio
import ipaddress
import socket
from contextlib import aclosing
from dataclasses import replace
from typing import Any
from urllib.parse import urljoin, urlsplit

import aiohttp
from yarl import URL

from inspector import __version__
from inspector.model.evidence.capture import Capture
from inspector.model.evidence.replies import Attempt, Failure, FailureKind, Step
from inspector.model.secrets.detect import masked_url
from inspector.model.secrets.known_secrets import Secrets
from inspector.model.settings.target import OUR_CLIENT_NAME, ServerTarget
from inspector.model.site_index import INDEX_PATHS, WELL_KNOWN
from inspector.model.values import member
from inspector.sources.archives.formats import BZIP2, GZIP, XZ
from inspector.sources.sites.index import Fetched, parse_index, read_site
from inspector.sources.wire import throttling
from inspector.sources.wire.call import Call
from inspector.sources.wire.http import failures, network
from inspector.sources.wire.http.client import HttpClient
from inspector.sources.wire.http.urls import as_written
from inspector.sources.wire.monitor import Monitor
from inspector.sources.wire.recorder import Recorder
from inspector.sources.wire.transport import ConnectionFailed, timed_out

_MAX_REDIRECTS = 20
_SEARCH_SECONDS = 5.0
_OF_A_WEB_SITE = (200, 301, 302, 303, 307, 308, 400, 403, 404, 405, 406, 501)  # its answers to a POST
_NOT_PUBLIC = "Its address is not known to be public"
_PACKED = (GZIP, BZIP2, XZ, b"PK\x03\x04")
_NAT64 = ipaddress.ip_network("64:ff9b::/96")


def is_public(address: str) -> bool:
    ip = ipaddress.ip_address(address)
    if isinstance(ip, ipaddress.IPv6Address):
        if ip.ipv4_mapped or ip in _NAT64:
            ip = ipaddress.IPv4Address(ip.packed[-4:])
        elif ip.is_site_local or ip.is_reserved or ip.sixtofour:
            return False
    return ip.is_global and not ip.is_multicast


async def resolve(host: str) -> list[str]:
    try:
        return [str(found[4][0]) for found in await asyncio.get_running_loop().getaddrinfo(host, None)]
    except (OSError, UnicodeError):
        return []


def _public_socket(found: aiohttp.AddrInfoType) -> socket.socket:
    """Check the very address that is about to be connected to, so that DNS cannot change it afterwards."""
    family, kind, protocol, _, address = found
    if not is_public(str(address[0])):
        raise OSError(_NOT_PUBLIC)
    return socket.socket(family, kind, protocol)


class _SiteClient(HttpClient):
    """Sends single requests, with no cookies, redirects or sign-in."""

    only_public = False

    def _session_options(self) -> dict[str, Any]:
        connector = aiohttp.TCPConnector(socket_factory=_public_socket if self.only_public else None)
        return {"connector": connector, "cookie_jar": aiohttp.DummyCookieJar()}

    async def get(self, url: URL, call: Call, *, decodes: bool) -> aiohttp.ClientResponse:
        response = await self._send_once("GET", url, self._headers, call, decodes=decodes)
        call.response = await self.read(response)
        self._stop_observing()
        return response


class _WebSite:
    """The requests of one run."""

    def __init__(self, target: ServerTarget, monitor: Monitor, secrets: Secrets, *, may_leave: bool) -> None:
        self._target = target
        self._may_leave = may_leave  # the origin that the user gave
        # Each has its own TLS context, since only one may present the client certificate.
        self._recorders = {is_own: Recorder(monitor, secrets) for is_own in (True, False)}
        self._clients: dict[tuple[bool, bool], _SiteClient] = {}
        self._is_public = False  # a public address served the index, or a redirect to it

    async def aclose(self) -> None:
        for client in self._clients.values():
            await client.close()

    async def get(self, url: str, *, is_index: bool = False, decodes: bool = True) -> Fetched:
        """Fetch a URL, following redirects. Each request is checked, and logged, on its own."""
        for _ in range(_MAX_REDIRECTS):
            call = self._recorders[True].begin("GET", {"uri": masked_url(url)})
            location = None
            try:
                async with asyncio.timeout(self._target.timeout):
                    response = await self._request(as_written(url), call, is_index, decodes)
                if response.status in (301, 302, 303, 307, 308) and "location" in response.headers:
                    location = urljoin(str(response.url), response.headers["location"])
                elif not 200 <= response.status < 300:
                    call.failure = self._refusal(response, call)
            except ConnectionFailed as error:
                call.failure = _blocked(url) if _NOT_PUBLIC in error.failure.evidence else error.failure
            except TimeoutError:
                call.failure = timed_out(masked_url(url), self._target.timeout)
            except ValueError as error:
                message = f"{masked_url(url)} cannot be requested: {error}."
                call.failure = Failure(FailureKind.MALFORMED, message, next_step="Correct the URL.")
            content = call.response
            if content.startswith(_PACKED):  # a secret in it could not be masked
                call.response = f"(an archive of {len(content):,} bytes)".encode()
            self._recorders[True].finish_failure(call)
            call.failure = call.failure and throttling.recognize(call.failure)
            self._recorders[True].record(call)
            if location is None:
                return Fetched(url, call.reply, content, call.response_headers or {})
            url = location
        failure = Failure(FailureKind.HTTP, "The redirects never end.", next_step="Remove the loop.")
        return Fetched(url, replace(call.reply, failure=failure))

    async def _request(self, url: URL, call: Call, is_index: bool, decodes: bool) -> aiohttp.ClientResponse:
        is_own = url.origin() == as_written(self._target.url or "").origin()
        if not (is_own or self._may_leave):
            raise ConnectionFailed(
                Failure(FailureKind.UNREACHABLE, "A redirect to another origin was not followed.")
            )
        if network.proxy_for(self._target, str(url.origin())) is None:
            response = await self._client(is_own, self._is_public).get(url, call, decodes=decodes)
            peer = call.http and call.http.peer
            self._is_public |= is_index and (not peer or is_public(peer))
            return response
        # The proxy makes the connection, so only what the name resolves to here can be checked.
        public = [is_public(address) for address in await resolve(url.raw_host or "")]
        if self._is_public and not (all(public) and (public or is_own)):
            raise ConnectionFailed(_blocked(str(url)))
        self._is_public |= is_index and (not public or any(public))
        return await self._client(is_own, only_public=False).get(url, call, decodes=decodes)

    def _client(self, is_own: bool, only_public: bool) -> _SiteClient:
        if (is_own, only_public) not in self._clients:
            target = self._target
            if not is_own:
                anonymous = ServerTarget("", url=str(as_written(target.url or "").origin()))
                target = replace(
                    anonymous, timeout=target.timeout, ca_file=target.ca_file, proxy=target.proxy
                )
            client = _SiteClient(target, self._recorders[is_own], f"{OUR_CLIENT_NAME}/{__version__}")
            client.only_public = only_public
            client.start()
            self._clients[is_own, only_public] = client
        return self._clients[is_own, only_public]

    def _refusal(self, response: aiohttp.ClientResponse, call: Call) -> Failure:
        failure = failures.response_failure(response, "")
        advice = "Publish the file at that URL, or correct the URL."
        if failure.kind is FailureKind.UNAUTHORIZED:
            advice = "Publish the file for anyone to read, or send credentials to its own site (--header)."
        elif failure.is_server_error:
            advice = "See the site's log, and verify again."
        status = f"{response.status} {response.reason or ''}".strip()
        return replace(failure, message=f"{call.params['uri']} answered HTTP {status}.", next_step=advice)


def _blocked(url: str) -> Failure:
    message = f"{masked_url(url)} was not requested. {_NOT_PUBLIC}, and the index is public."
    return Failure(FailureKind.UNREACHABLE, message, next_step="Publish the file at a public address.")


async def open_site(target: ServerTarget, monitor: Monitor, initial: Capture) -> Capture:
    async with aclosing(_WebSite(target, monitor, initial.secrets, may_leave=True)) as site:
        return await read_site(site, target.url or "", initial)


async def with_index_found(target: ServerTarget, monitor: Monitor, failed: Capture) -> Capture:
    """If a failed handshake suggests a plain web site, look for an index below its URL and at its origin."""
    failure = failed.failure
    if failure is None or failure.code is not None or failure.kind is FailureKind.THROTTLED:
        return failed
    if failure.http_status not in _OF_A_WEB_SITE or "www-authenticate" in failure.headers:
        return failed
    url = urlsplit(target.url or "")
    folder = url.path.partition(f"/{WELL_KNOWN}")[0].rstrip("/")
    target = replace(target, timeout=min(target.timeout, _SEARCH_SECONDS))
    async with aclosing(_WebSite(target, monitor, failed.secrets, may_leave=False)) as site:
        for path in dict.fromkeys(base + path for base in (folder, "") for path in INDEX_PATHS):
            index = await site.get(url._replace(path=path).geturl(), is_index=True)
            if isinstance(member(parse_index(index).result, "skills"), list):
                attempts = (*failure.attempts, Attempt(Step.SITE_INDEX, url=failed.secrets.mask(path)))
                return replace(failed, failure=replace(failure, attempts=attempts))
            if index.reply.failure and not index.reply.failure.http_status:
                break
    return failed
