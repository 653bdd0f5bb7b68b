"""A target's network settings: whom to trust, and which proxy to go through."""

import contextlib
import ipaddress
import ssl
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

from inspector.model.replies import Failure, FailureKind
from inspector.model.target import ServerTarget
from inspector.sources.wire.transport import ConnectionFailed


def trust_of(target: ServerTarget) -> ssl.SSLContext:
    """The system's trust store and the target's CA file, alike for requests and for signing in."""
    import httpx2  # plain HTTP does without its import time

    trust = httpx2.create_ssl_context()
    if target.ca_file:
        try:
            trust.load_verify_locations(target.ca_file)
        except OSError as error:
            message = f"The CA file {target.ca_file} cannot be used."
            advice = "Give a file that holds certificates in PEM form."
            raise ConnectionFailed(
                Failure(FailureKind.UNREACHABLE, message, evidence=str(error), next_step=advice)
            ) from error
    return trust


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    with contextlib.suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def proxy_for(target: ServerTarget, origin: str) -> str | None:
    if target.proxy:
        return target.proxy
    if is_loopback(origin):
        return None  # a proxy from the environment cannot reach this machine's own servers
    parts = urlsplit(origin)
    proxies = getproxies()
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    if not proxy or proxy_bypass(parts.netloc) or proxy_bypass(parts.hostname or ""):
        return None
    if "://" not in proxy:
        return f"http://{proxy}"
    return proxy
