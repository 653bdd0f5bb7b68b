"""Describes which step of an HTTP request failed, and what to try next."""

import socket
import ssl
from collections.abc import Iterator

import aiohttp
from aiohttp.http_exceptions import BadStatusLine, ContentEncodingError, HttpProcessingError
from yarl import URL

from inspector.model.evidence.replies import Failure, FailureKind
from inspector.model.secrets.detect import masked_url

# The errors that aiohttp raises. `ValueError` is for a header that it refuses to send.
NETWORK_ERRORS = (aiohttp.ClientError, HttpProcessingError, OSError, ValueError)

_PATH_ADVICE = "Check the path: the endpoint is usually /mcp, or /sse on a server with the old SSE transport."


def causes(error: BaseException | None) -> Iterator[BaseException]:
    """Yield an exception and the chain of its causes, including through exception groups."""
    for _ in range(20):
        if error is None:
            return
        yield error
        if isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        else:
            error = error.__cause__ or error.__context__


def network_failure(error: BaseException, url: URL) -> Failure:
    chain = list(causes(error))
    host = url.host_port_subcomponent

    def involves(*kinds: type[BaseException]) -> bool:
        return any(isinstance(cause, kinds) for cause in chain)

    kind = FailureKind.UNREACHABLE
    is_temporary = involves(socket.gaierror, ConnectionError, aiohttp.ConnectionTimeoutError, ssl.SSLEOFError)
    if involves(socket.gaierror):
        message = f"The host name {getattr(error, 'host', url.host)} could not be resolved."
        advice = "Check the spelling, and whether the name needs a VPN or a proxy."
    elif involves(ssl.SSLCertVerificationError):
        message = f"The certificate of {host} is not trusted."
        advice = "If a private CA signed it, give that CA's certificate as the CA file (--ca-file)."
    elif involves(aiohttp.ClientHttpProxyError):
        message = f"The proxy refused to connect to {host}."
        advice = "Check the proxy settings (--proxy)."
        is_temporary = getattr(error, "status", 0) >= 500
    elif involves(ConnectionRefusedError):
        message = f"The connection to {host} was refused."
        advice = "Start the server, or correct the port. If a proxy is set, check that too."
    elif involves(aiohttp.ClientSSLError):
        message = f"The TLS handshake with {host} failed."
        advice = "If the server uses plain HTTP, use http:// in the URL."
    elif involves(aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError):
        message = f"Could not connect to {host}."
        advice = "Check the address and the network."
        is_temporary = True
    elif involves(ContentEncodingError):
        kind = FailureKind.MALFORMED
        message = "The compressed reply is damaged."
        advice = ""
    elif isinstance(error, aiohttp.ClientResponseError) and not involves(BadStatusLine):
        # The parser's message names the header. Node's `fetch` also refuses a conflicting length.
        message = f"The response from {host} is not valid HTTP: {_error_text(chain[-1])}."
        advice = "Fix the response in the server, or in a proxy or middleware that adds headers to it."
    elif isinstance(error, ValueError):
        message = f"The request to {host} cannot be sent."
        advice = "Check the URL and the headers for line breaks and other control characters."
    else:
        kind = FailureKind.CLOSED
        message = f"The connection to {host} was lost."
        advice = "Look for a crash in the server's log, and check whether the URL needs http:// or https://."
    return Failure(
        kind, message, evidence=_error_text(chain[-1]), next_step=advice, is_temporary=is_temporary
    )


def _error_text(error: BaseException) -> str:
    """Return an error's text, without the URL or the unmasked bytes that some errors include."""
    if isinstance(error, aiohttp.ClientHttpProxyError):
        return f"{error.status} {error.message}"
    if isinstance(error, aiohttp.ClientResponseError | HttpProcessingError):
        return error.message.partition(":")[0]
    if isinstance(error, aiohttp.ServerDisconnectedError):
        return "The server disconnected."
    if isinstance(error, aiohttp.InvalidURL | aiohttp.ConnectionTimeoutError):
        return ""
    return str(error)


def response_failure(response: aiohttp.ClientResponse, body: str) -> Failure:
    """Return the failure for a response that has no JSON-RPC message."""
    status = response.status
    kind = FailureKind.HTTP
    message = f"The server answered HTTP {status} {response.reason or ''}".rstrip() + "."
    content_type = response.headers.get("content-type", "no content type").partition(";")[0]
    advice = "See the server's log."
    if status in (401, 403):
        kind = FailureKind.UNAUTHORIZED
        body = "\n".join(filter(None, (response.headers.get("www-authenticate"), body)))
        advice = "Check the token in the Authorization header (--header), or leave the header out to sign in."
        if status == 403:
            advice = "This caller is missing a permission or a scope, or a gateway blocks the request."
    elif "location" in response.headers:
        message = (
            f"The server redirects to {masked_url(response.headers['location'])}, which was not followed."
        )
        advice = "Credentials never follow a redirect to another origin. If you trust that URL, open it."
    elif status in (400, 404, 405, 406, 410, 415):
        advice = _PATH_ADVICE
    elif 200 <= status < 300:
        kind = FailureKind.MALFORMED
        advice = _PATH_ADVICE
        message = f"The server answered HTTP {status} with {content_type} instead of JSON."
        if content_type == "text/html":
            message = "The server answered with an HTML page instead of JSON."
            advice = "This is a web page or a gateway's sign-in page. " + _PATH_ADVICE
    return Failure(kind, message, http_status=status, evidence=body, next_step=advice)
