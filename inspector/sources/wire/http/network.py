"""A target's network settings: which certificates to trust and to present, and which proxy to use."""

import contextlib
import os
import ssl
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

from yarl import URL

from inspector.model.announcements import is_loopback
from inspector.model.evidence.replies import Failure, FailureKind
from inspector.model.settings.target import ServerTarget
from inspector.sources.wire.transport import ConnectionFailed

if TYPE_CHECKING:
    from inspector.sources.wire.http.client_certificate import ClientCertificate


def certificate_of(target: ServerTarget) -> "ClientCertificate | None":
    if not (target.client_cert or target.client_key):
        return None
    from inspector.sources.wire.http.client_certificate import ClientCertificate  # slow

    return ClientCertificate(target)


def ssl_context_for(target: ServerTarget, certificate: "ClientCertificate | None" = None) -> ssl.SSLContext:
    """Return a TLS context that trusts the system's CAs, the target's CA file and SSL_CERT_FILE or _DIR."""
    import httpx2  # slow, and plain HTTP does not need it

    trust = httpx2.create_ssl_context(trust_env=False)  # or SSL_CERT_* would replace the system's CAs
    # Verify alike on every Python. From 3.13 the default is strict, and refuses an `openssl req -x509` CA.
    trust.verify_flags = trust.verify_flags & ~ssl.VERIFY_X509_STRICT | ssl.VERIFY_X509_PARTIAL_CHAIN
    if target.ca_file:
        _add_certificates(trust, target.ca_file, f"The CA file {target.ca_file}")
    if file := os.environ.get("SSL_CERT_FILE"):
        _add_certificates(trust, Path(file), f"The file {file} (from SSL_CERT_FILE)")
    # Load each file now, since Windows and macOS see only certificates that are already loaded.
    for folder in filter(None, os.environ.get("SSL_CERT_DIR", "").split(os.pathsep)):
        for hashed in Path(folder).glob("????????.[0-9]"):
            with contextlib.suppress(OSError):  # as OpenSSL does
                trust.load_verify_locations(hashed)
    if certificate:
        certificate.add_to(trust)
    return trust


class ContextByHost(ssl.SSLContext):
    """Uses another context for one host, since aiohttp takes a single one for a server and its proxy."""

    def __new__(cls, *_: Any) -> "ContextByHost":
        return super().__new__(cls, ssl.PROTOCOL_TLS_CLIENT)

    def __init__(self, host: str, for_host: ssl.SSLContext, for_others: ssl.SSLContext) -> None:
        self._host = host.rstrip(".")
        self._for_host = for_host
        self._for_others = for_others

    def wrap_bio(self, *arguments: Any, **named: Any) -> ssl.SSLObject:
        context = self._for_host if named["server_hostname"].rstrip(".") == self._host else self._for_others
        return context.wrap_bio(*arguments, **named)


def _add_certificates(trust: ssl.SSLContext, file: Path, description: str) -> None:
    try:
        trust.load_verify_locations(file)
    except OSError as error:
        message = f"{description} cannot be used."
        advice = "Give a file with certificates in PEM format (--ca-file), or remove the setting."
        raise ConnectionFailed(
            Failure(FailureKind.UNREACHABLE, message, evidence=str(error), next_step=advice)
        ) from error


def proxy_for(target: ServerTarget, origin: str) -> URL | None:
    """Return the URL of the proxy for an origin. Raises `ConnectionFailed` if it cannot be used."""
    address = target.proxy or _proxy_from_environment(origin)
    if address is None:
        return None
    problem = "its URL is malformed"
    with contextlib.suppress(ValueError):
        proxy = URL(address)
        if proxy.scheme in ("http", "https"):
            return proxy
        problem = f"its scheme is {proxy.scheme!r}, not http or https"
    raise ConnectionFailed(Failure(FailureKind.UNREACHABLE, f"The proxy cannot be used: {problem}."))


def _proxy_from_environment(origin: str) -> str | None:
    parts = urlsplit(origin)
    if is_loopback(parts.hostname or ""):
        return None  # a proxy from the environment cannot reach this machine's own servers
    proxies = getproxies()
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    if not proxy or proxy_bypass(parts.netloc) or proxy_bypass(parts.hostname or ""):
        return None
    if "://" not in proxy:
        return f"http://{proxy}"
    return proxy
