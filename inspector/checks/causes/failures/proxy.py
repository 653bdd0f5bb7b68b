"""Why a request was refused or lost on its way: proxies, gateways, bridges and firewalls."""

import re
import shlex
from collections.abc import Iterator

from inspector.checks.causes.definition import CauseEvidence, CauseTable, FailureCause
from inspector.checks.causes.failed_request import FailedRequest, split_url
from inspector.model.evidence.replies import HEADER_MISMATCH, FailureKind, Step
from inspector.model.settings.target import Era, Transport
from inspector.model.text import shorten

CAUSES = CauseTable(FailureCause[FailedRequest])
HEADER_MISSING = r"absent|missing|required|not (present|provided|set)"

_PARSE_ERROR = -32700


def _with_older_protocol(request: FailedRequest, proof: str) -> CauseEvidence:
    """Suggest the older protocol as a workaround, if its handshake succeeded."""
    if any(attempt.failure is None for attempt in request.attempts(Step.LEGACY_OPENING)):
        proof += " The older protocol, which needs no such header, works."
        return CauseEvidence(proof, first_step="For now, select the older protocol (--protocol legacy).")
    return CauseEvidence(proof)


def _is_in_session(request: FailedRequest) -> bool:
    handshake = request.capture.handshake
    return bool(handshake and handshake.era is Era.LEGACY)


@CAUSES.define(
    "site-has-index",
    "This address is not an MCP server, but its site publishes skills in a well-known index",
    "If the site has an MCP server too, check the path: the endpoint is usually /mcp.",
)
def _site_has_index(request: FailedRequest) -> Iterator[CauseEvidence]:
    for attempt in request.attempts(Step.SITE_INDEX):
        url = shlex.quote(request.url._replace(path=attempt.url, query="", fragment="").geturl())
        first_step = f"Verify the index instead. In a terminal: `skills-inspector verify {url}`."
        yield CauseEvidence(f"There is an index at {attempt.url}.", first_step=first_step)


@CAUSES.define(
    "bridge-omits-headers",
    "The command is a bridge to an HTTP server, and omits the Mcp-Method or Mcp-Name header",
    "Update the bridge, so that it sets Mcp-Method, Mcp-Name and Mcp-Protocol-Version from each"
    " message; or connect to the server's URL without it.",
)
def _bridge_omits_headers(request: FailedRequest) -> Iterator[CauseEvidence]:
    if request.failure.code == HEADER_MISMATCH and request.is_over_stdio:
        proof = f"Error {HEADER_MISMATCH} is about HTTP headers, and stdio has none."
        yield _with_older_protocol(request, proof)


@CAUSES.define(
    "headers-stripped",
    "A proxy drops the Mcp- headers before they reach the server",
    "Let Mcp-Method, Mcp-Name and Mcp-Protocol-Version through the proxy, CDN or API gateway."
    " If there is none, make the server's header lookup case-insensitive.",
)
def _headers_stripped(request: FailedRequest) -> Iterator[CauseEvidence]:
    if request.failure.code == HEADER_MISMATCH and (quote := request.quote(HEADER_MISSING)):
        proof = f"The headers were sent, but the server says {quote}.{request.proxy_note}"
        yield _with_older_protocol(request, proof)


@CAUSES.define(
    "host-not-allowed",
    "The server does not accept the Host header that reaches it",
    "The SDKs allow only localhost by default, to prevent DNS rebinding: see `allowed_hosts` in Python's"
    " `TransportSecuritySettings`, or `allowedHosts` in TypeScript. If a proxy rewrites Host, allow"
    " the name that it sends.",
)
def _host_not_allowed(request: FailedRequest) -> Iterator[CauseEvidence]:
    first_step = f"Add {request.url.netloc.rpartition('@')[2]} to the server's allowed hosts."
    quote = request.quote(
        r"invalid (http_)?host\b|disallowed ?host|host\b.{0,100}\bnot (allowed|permitted)|blocked hosts?\b"
    )
    if quote and request.status in (400, 403, 421):
        # With 400 and 403, the message could be about the caller's host.
        proven = request.status == 421
        yield CauseEvidence(f"The HTTP {request.status} response says {quote}.", proven, first_step)
    elif request.status == 421:
        proof = "HTTP 421 means that this host name is not served here. A proxy's TLS setup can cause it too."
        yield CauseEvidence(proof + request.proxy_note, first_step=first_step)


@CAUSES.define(
    "origin-refused",
    "The server refuses the request because its Origin header is missing or not allowed",
    "Only browsers send Origin, so accept a request that has none. If a proxy adds one, allow that.",
)
def _origin_refused(request: FailedRequest) -> Iterator[CauseEvidence]:
    quote = request.quote(r"(invalid|missing|forbidden) origin|origin\b.{0,60}(not allowed|required)")
    if quote and request.status in (400, 403):
        yield CauseEvidence(f"The HTTP {request.status} response says {quote}.")


@CAUSES.define(
    "firewall",
    "A firewall or bot protection in front of the server blocks the request",
    "Exempt the MCP endpoint from bot challenges and from the rule that matched, which is in the firewall's"
    " log. No host can solve a browser challenge.",
)
def _firewall(request: FailedRequest) -> Iterator[CauseEvidence]:
    for name in ("cf-mitigated", "x-amzn-waf-action", "x-vercel-mitigated"):
        if request.header(name):
            yield CauseEvidence(
                f"The response has `{name}: {shorten(request.header(name), 40)}`.", proven=True
            )
    if request.status not in (403, 406) or request.header("www-authenticate"):
        return
    block_page = r"just a moment|attention required|request (was )?blocked|mod_?security|code: 10\d\d"
    if quote := request.quote(block_page):
        yield CauseEvidence(f"The HTTP {request.status} response says {quote}.{request.proxy_note}")
    elif request.status == 403 and request.is_web_page and request.proxy_note:
        yield CauseEvidence(
            f"The HTTP 403 response is a web page, and does not ask for a token.{request.proxy_note}"
        )


@CAUSES.define(
    "sign-in-page",
    "A gateway sends the request to a sign-in page for browsers",
    "Exempt the MCP endpoint and /.well-known/ from the gateway's sign-in, and respond with HTTP 401 there;"
    " or pass the gateway's service token in a header (--header).",
)
def _sign_in_page(request: FailedRequest) -> Iterator[CauseEvidence]:
    sign_in = r"log-?in|sign[-_ ]?in|\bsso\b|oauth2?/|/authorize|cloudflareaccess"
    location = request.header("location")
    fix = ""
    if request.capture.origin.header_names:
        fix = (
            "The headers that were sent do not get past the gateway. Check which service token it expects"
            " (--header), or exempt the MCP endpoint and /.well-known/ from its sign-in, and respond with"
            " HTTP 401 there."
        )
    if re.search(sign_in, location, re.IGNORECASE):
        yield CauseEvidence(f"The request is redirected to {shorten(location, 200)}.", fix=fix)
    elif request.is_web_page and request.status == 200 and (quote := request.quote(sign_in)):
        yield CauseEvidence(f"The response is a web page that says {quote}.", fix=fix)


@CAUSES.define(
    "redirect-to-inner-address",
    "The server does not know its public address, and redirects to the one behind the proxy",
    "Make the proxy send Host and X-Forwarded-Proto, and make the server trust them"
    " (for uvicorn, `--forwarded-allow-ips`).",
)
def _redirect_to_inner_address(request: FailedRequest) -> Iterator[CauseEvidence]:
    url = request.url
    location = split_url(request.header("location"))
    if location.scheme != "http" or location.path.rstrip("/") != url.path.rstrip("/"):
        return
    if url.scheme != "https" and (location.netloc == url.netloc or location.path == url.path):
        return
    first_step = ""
    if location.path != url.path:
        first_step = f"Use the path {shorten(location.path, 200)}, which needs no redirect."
    inner = f"http://{shorten(location.netloc, 200)}"
    yield CauseEvidence(
        f"A request to {url.scheme}://{url.netloc} is redirected to {inner}.", first_step=first_step
    )


@CAUSES.define(
    "session-header-stripped",
    "A proxy drops the Mcp-Session-Id header",
    "Let Mcp-Session-Id through the proxy in both directions, or run the server stateless.",
)
def _session_header_stripped(request: FailedRequest) -> Iterator[CauseEvidence]:
    quote = request.quote(r"missing (mcp-)?session|session.?id.{0,20}(required|missing)")
    if quote and _is_in_session(request):
        yield CauseEvidence(f"`initialize` succeeded, but then the server says {quote}.{request.proxy_note}")


@CAUSES.define(
    "sessions-not-shared",
    "Requests reach a server instance that does not have their session",
    "Run the server stateless, or as one worker; or route by Mcp-Session-Id (sticky sessions). With one"
    " instance, keep each session's transport from one request to the next.",
)
def _sessions_not_shared(request: FailedRequest) -> Iterator[CauseEvidence]:
    quote = request.quote(
        r"session.{0,60}(not found|expired|terminated)|(unknown|invalid|no valid|could not find) session"
        r"|server not initialized"
    )
    if quote and (_is_in_session(request) or request.capture.origin.transport == Transport.SSE):
        yield CauseEvidence(
            f"In a session that was just opened, the server says {quote}.{request.proxy_note}"
        )


@CAUSES.define(
    "request-headers-rewritten",
    "A proxy replaces the request's Accept or Content-Type header",
    "Forward both unchanged: `Accept: application/json, text/event-stream` and"
    " `Content-Type: application/json`.",
)
def _request_headers_rewritten(request: FailedRequest) -> Iterator[CauseEvidence]:
    if request.is_over_stdio or request.status not in (400, 406, 415) or request.failure.code is None:
        return
    if quote := request.quote(r"must accept|content-type must be|unsupported media type"):
        yield CauseEvidence(
            f"Accept and Content-Type were sent as the spec requires, but the server says {quote}."
        )


@CAUSES.define(
    "body-lost",
    "The request body is consumed or dropped before the MCP handler reads it",
    "If middleware such as `express.json()` parses the body, pass the result to the transport:"
    " `handleRequest(req, res, req.body)`. Otherwise check that the proxy forwards the body.",
)
def _body_lost(request: FailedRequest) -> Iterator[CauseEvidence]:
    yield from request.match_error(r"stream is not readable|body.{0,30}already (been )?(read|consumed|used)")
    if request.failure.code == _PARSE_ERROR and not request.capture.handshake and not request.is_over_stdio:
        yield CauseEvidence(f"Valid JSON was sent, but the server returns {_PARSE_ERROR}, a parse error.")


@CAUSES.define(
    "stream-buffered",
    "A proxy buffers the event stream",
    "Turn off buffering and compression for this path (nginx: `proxy_buffering off; gzip off;`), or send"
    " `X-Accel-Buffering: no`. If the server also times out without the proxy, it is just slow.",
)
def _stream_buffered(request: FailedRequest) -> Iterator[CauseEvidence]:
    failures = [request.failure]
    # A URL that accepts no POST was also tried with the older SSE transport.
    if request.status in (404, 405):
        failures += [each.failure for each in request.attempts(Step.OLD_TRANSPORT)[:1] if each.failure]
    for failure in failures:
        stream = FailedRequest(failure, request.capture)
        is_stream = "event-stream" in stream.header("content-type")
        if failure.kind is FailureKind.TIMEOUT and is_stream and stream.proxy_note:
            yield CauseEvidence(f"An event stream opened, but no response arrived on it.{stream.proxy_note}")


@CAUSES.define(
    "sse-endpoint-wrong",
    "The event stream names a message endpoint that is wrong outside the proxy",
    "Make the server announce a relative endpoint that includes the proxy's path prefix, or move to"
    " Streamable HTTP, which has one URL.",
)
def _sse_endpoint_wrong(request: FailedRequest) -> Iterator[CauseEvidence]:
    for attempt in request.attempts(Step.MESSAGE_ENDPOINT):
        named = f"The URL uses the older SSE transport, and names the endpoint {shorten(attempt.url, 200)}"
        if request.failure.kind is FailureKind.MALFORMED:
            yield CauseEvidence(f"{named}, which is on another origin.")
        elif request.status in (404, 405) and request.capture.handshake is None:
            yield CauseEvidence(f"{named}, which returns HTTP {request.status}.")


@CAUSES.define(
    "upstream-down",
    "A proxy responds, but gets no response from the server behind it",
    "Check that the server is running, on the port that the proxy uses and on an address that it can reach:"
    " in a container, not 127.0.0.1. If only some requests fail, look for a crash or a proxy timeout.",
)
def _upstream_down(request: FailedRequest) -> Iterator[CauseEvidence]:
    if request.status in (502, 503, 504, 520, 521, 522, 523, 524, 530) and request.failure.code is None:
        yield CauseEvidence(
            f"The HTTP {request.status} response has no JSON-RPC message.{request.proxy_note}"
        )


@CAUSES.define(
    "path-not-forwarded",
    "The request does not reach the MCP server: the path is wrong, or the proxy has no route for it",
    "Check the path, which is usually /mcp. If it is right, add a route to the proxy or tunnel, ahead of"
    " any static site, and keep the path as it is.",
)
def _path_not_forwarded(request: FailedRequest) -> Iterator[CauseEvidence]:
    if request.capture.handshake:
        return
    has_no_route = request.status in (404, 405) or (request.status == 200 and request.is_web_page)
    if request.status == 403 and request.quote("missing authentication token"):
        yield CauseEvidence(
            'AWS API Gateway returns "Missing Authentication Token" for a path that has no route.'
        )
    elif has_no_route and request.proxy_note and request.failure.code is None:
        yield CauseEvidence(
            f"The HTTP {request.status} response has no JSON-RPC message.{request.proxy_note}"
        )
