"""The table for "is it my server, or the proxy in front of it?": why a request was refused on its way."""

import re

from inspector.checks.causes.diagnosis import Sign, Suspect
from inspector.checks.causes.failed_request import FailedRequest, parts_of
from inspector.model.evidence.replies import HEADER_MISMATCH, Failure, FailureKind, Step
from inspector.model.target import Era, Transport
from inspector.model.text import shorten

ABSENT = r"absent|missing|required|not (present|provided|set)"
_PARSE_ERROR = -32700
_CHALLENGE_HEADERS = ("cf-mitigated", "x-amzn-waf-action", "x-vercel-mitigated")
_SIGN_IN = r"log-?in|sign[-_ ]?in|\bsso\b|oauth2?/|/authorize|cloudflareaccess"
_GATEWAY_STATUSES = (502, 503, 504, 520, 521, 522, 523, 524, 530)


def _about_legacy_era(refusal: FailedRequest) -> tuple[str, str]:
    """What the opening in that era showed, and what to do with it."""
    if any(attempt.failure is None for attempt in refusal.attempts(Step.LEGACY_OPENING)):
        return " The legacy era, which needs no such header, works.", "For now, give --protocol legacy."
    return "", ""


def _bridge_omits_headers(refusal: FailedRequest) -> Sign | None:
    if refusal.failure.code != HEADER_MISMATCH or not refusal.is_over_stdio:
        return None
    shown, first_step = _about_legacy_era(refusal)
    proof = f"Error {HEADER_MISMATCH} is about HTTP headers, and stdio has none.{shown}"
    return Sign(proof, first_step=first_step)


def _headers_stripped(refusal: FailedRequest) -> Sign | None:
    words = refusal.says(ABSENT)
    if refusal.failure.code != HEADER_MISMATCH or not words:
        return None
    shown, first_step = _about_legacy_era(refusal)
    proof = f"The headers were sent, yet the server says {words}.{refusal.about_proxy}{shown}"
    return Sign(proof, first_step=first_step)


def _host_not_allowed(refusal: FailedRequest) -> Sign | None:
    first_step = f"Add {refusal.url.netloc.rpartition('@')[2]} to the server's allowed hosts."
    words = refusal.says(
        r"invalid (http_)?host\b|disallowed ?host|host\b.{0,100}\bnot (allowed|permitted)|blocked hosts?\b"
    )
    if words and refusal.status in (400, 403, 421):
        # With 400 and 403, the words could be about the caller's host.
        proven = refusal.status == 421
        return Sign(f"HTTP {refusal.status} came with {words}.", proven, first_step)
    if refusal.status == 421:
        proof = (
            "HTTP 421 says that this host name is not served here; a proxy's TLS settings can cause it too."
        )
        return Sign(proof + refusal.about_proxy, first_step=first_step)
    return None


def _origin_demanded(refusal: FailedRequest) -> Sign | None:
    words = refusal.says(r"(invalid|missing|forbidden) origin|origin\b.{0,60}(not allowed|required)")
    if words and refusal.status in (400, 403):
        return Sign(f"HTTP {refusal.status} came with {words}.")
    return None


def _firewall(refusal: FailedRequest) -> Sign | None:
    for name in _CHALLENGE_HEADERS:
        if refusal.header(name):
            return Sign(f"The response has `{name}: {shorten(refusal.header(name), 40)}`.", proven=True)
    if refusal.status not in (403, 406) or refusal.header("www-authenticate"):
        return None
    words = refusal.says(
        r"just a moment|attention required|request (was )?blocked|mod_?security|code: 10\d\d"
    )
    if words:
        return Sign(f"HTTP {refusal.status} came with {words}.{refusal.about_proxy}")
    if refusal.status == 403 and refusal.is_web_page and refusal.proxy:
        return Sign(f"HTTP 403 came as a web page, with no challenge for a token.{refusal.about_proxy}")
    return None


def _sign_in_page(refusal: FailedRequest) -> Sign | None:
    location = refusal.header("location")
    if re.search(_SIGN_IN, location, re.IGNORECASE):
        return Sign(f"The request is redirected to {shorten(location, 200)}.")
    words = refusal.says(_SIGN_IN)
    if words and refusal.is_web_page and refusal.status == 200:
        return Sign(f"The answer is a web page that says {words}.")
    return None


def _redirect_to_inside(refusal: FailedRequest) -> Sign | None:
    asked = refusal.url
    offered = parts_of(refusal.header("location"))
    is_same_path = offered.path.rstrip("/") == asked.path.rstrip("/")
    if offered.scheme != "http" or not is_same_path:
        return None
    if asked.scheme != "https" and (offered.netloc == asked.netloc or offered.path == asked.path):
        return None
    first_step = ""
    if offered.path != asked.path:
        first_step = f"Use the path {shorten(offered.path, 200)}, which needs no redirect."
    proof = (
        f"A request to {asked.scheme}://{asked.netloc} is sent on to http://{shorten(offered.netloc, 200)}."
    )
    return Sign(proof, first_step=first_step)


def _is_in_session(refusal: FailedRequest) -> bool:
    handshake = refusal.capture.handshake
    return bool(handshake and handshake.era is Era.LEGACY)


def _session_header_stripped(refusal: FailedRequest) -> Sign | None:
    words = refusal.says(r"missing (mcp-)?session|session.?id.{0,20}(required|missing)")
    if words and _is_in_session(refusal):
        return Sign(f"`initialize` succeeded, and then the server says {words}.{refusal.about_proxy}")
    return None


def _sessions_not_shared(refusal: FailedRequest) -> Sign | None:
    words = refusal.says(
        r"session.{0,60}(not found|expired|terminated)|(unknown|invalid|no valid|could not find) session"
        r"|server not initialized"
    )
    if words and (_is_in_session(refusal) or refusal.capture.origin.transport == Transport.SSE):
        return Sign(f"In a session that was just opened, the server says {words}.{refusal.about_proxy}")
    return None


def _request_altered(refusal: FailedRequest) -> Sign | None:
    if refusal.is_over_stdio:
        return None
    words = refusal.says(r"must accept|content-type must be|unsupported media type")
    if words and refusal.status in (400, 406, 415) and refusal.failure.code is not None:
        return Sign(f"Accept and Content-Type were sent as the spec says, yet the server says {words}.")
    return None


def _body_lost(refusal: FailedRequest) -> Sign | None:
    words = refusal.says(r"stream is not readable|body.{0,30}already (been )?(read|consumed|used)")
    if words:
        return Sign(f"The server says {words}.")
    is_opening = refusal.capture.handshake is None
    if refusal.failure.code == _PARSE_ERROR and is_opening and not refusal.is_over_stdio:
        return Sign(f"Valid JSON was sent, yet the server answers with {_PARSE_ERROR}, a parse error.")
    return None


def _of_old_transport(refusal: FailedRequest) -> Failure | None:
    """How opening the URL as legacy SSE failed, where it takes no POST."""
    attempts = refusal.attempts(Step.OLD_TRANSPORT)
    if attempts and refusal.status in (404, 405):
        return attempts[0].failure
    return None


def _stream_buffered(refusal: FailedRequest) -> Sign | None:
    for failure in (refusal.failure, _of_old_transport(refusal)):
        if failure is None or failure.kind is not FailureKind.TIMEOUT:
            continue
        silent = FailedRequest(failure, refusal.capture)
        if "event-stream" in silent.header("content-type") and silent.proxy:
            return Sign(f"An event stream opened, and no answer came in it.{silent.about_proxy}")
    return None


def _wrong_endpoint(refusal: FailedRequest) -> Sign | None:
    for attempt in refusal.attempts(Step.MESSAGE_ENDPOINT):
        named = f"The URL opens as legacy SSE, and names {shorten(attempt.url, 200)}"
        if refusal.failure.kind is FailureKind.MALFORMED:
            return Sign(f"{named}, which is on another origin.")
        if refusal.status in (404, 405) and refusal.capture.handshake is None:
            return Sign(f"{named}, which answers HTTP {refusal.status}.")
    return None


def _upstream_down(refusal: FailedRequest) -> Sign | None:
    if refusal.status in _GATEWAY_STATUSES and refusal.failure.code is None:
        return Sign(f"HTTP {refusal.status} came with no JSON-RPC message.{refusal.about_proxy}")
    return None


def _path_not_forwarded(refusal: FailedRequest) -> Sign | None:
    is_opening = refusal.capture.handshake is None
    if is_opening and refusal.status == 403 and refusal.says("missing authentication token"):
        return Sign('AWS API Gateway answers "Missing Authentication Token" where it has no route.')
    if not is_opening or not refusal.proxy or refusal.failure.code is not None:
        return None
    if refusal.status in (404, 405) or (refusal.status == 200 and refusal.is_web_page):
        return Sign(f"HTTP {refusal.status} came with no JSON-RPC message.{refusal.about_proxy}")
    return None


ON_THE_WAY: tuple[Suspect[FailedRequest], ...] = (
    Suspect(
        "bridge-omits-headers",
        "The command is a bridge to an HTTP server, and omits the Mcp-Method or Mcp-Name header",
        "Update the bridge, so that it sets Mcp-Method, Mcp-Name and Mcp-Protocol-Version from each"
        " message; or connect to the server's URL without it.",
        _bridge_omits_headers,
    ),
    Suspect(
        "headers-stripped",
        "A proxy drops the Mcp- headers before they reach the server",
        "Let Mcp-Method, Mcp-Name and Mcp-Protocol-Version through the proxy, CDN or API gateway."
        " If there is none, have the server look up header names in any case.",
        _headers_stripped,
    ),
    Suspect(
        "host-not-allowed",
        "The server does not accept the Host header that reaches it",
        "The SDKs allow only localhost by default, against DNS rebinding: see `allowed_hosts` in Python's"
        " `TransportSecuritySettings`, or `allowedHosts` in TypeScript. If a proxy rewrites Host, allow"
        " the name that it sends.",
        _host_not_allowed,
    ),
    Suspect(
        "origin-refused",
        "The server refuses the request for its Origin header, or for the lack of one",
        "Only browsers send Origin, so accept a request that has none. If a proxy adds one, allow that.",
        _origin_demanded,
    ),
    Suspect(
        "firewall",
        "A firewall or bot protection in front of the server stops the request",
        "Exempt the MCP endpoint from bot challenges and from the rule that matched, which the firewall's"
        " log names. No host can solve a browser's challenge.",
        _firewall,
    ),
    Suspect(
        "sign-in-page",
        "A gateway sends the request to a sign-in page for browsers",
        "Exempt the MCP endpoint and /.well-known/ from the gateway's sign-in, and answer HTTP 401 there;"
        " or give the gateway's service token with --header.",
        _sign_in_page,
    ),
    Suspect(
        "redirect-to-inner-address",
        "The server does not know its public address, and redirects to the one behind the proxy",
        "Have the proxy send Host and X-Forwarded-Proto, and the server trust them"
        " (for uvicorn, `--forwarded-allow-ips`).",
        _redirect_to_inside,
    ),
    Suspect(
        "session-header-stripped",
        "A proxy drops the Mcp-Session-Id header",
        "Let Mcp-Session-Id through the proxy in both directions, or run the server stateless.",
        _session_header_stripped,
    ),
    Suspect(
        "sessions-not-shared",
        "Requests reach an instance of the server that does not hold their session",
        "Run the server stateless, or as one worker; or route by Mcp-Session-Id (sticky sessions). With one"
        " instance, keep each session's transport from one request to the next.",
        _sessions_not_shared,
    ),
    Suspect(
        "request-headers-rewritten",
        "A proxy replaces the request's Accept or Content-Type header",
        "Forward both unchanged: `Accept: application/json, text/event-stream` and"
        " `Content-Type: application/json`.",
        _request_altered,
    ),
    Suspect(
        "body-lost",
        "The request's body is used up or dropped before the MCP handler reads it",
        "If middleware such as `express.json()` parses the body, hand the result to the transport:"
        " `handleRequest(req, res, req.body)`. Otherwise see that the proxy forwards the body.",
        _body_lost,
    ),
    Suspect(
        "stream-buffered",
        "A proxy holds back the event stream",
        "Turn off buffering and compression for this path (nginx: `proxy_buffering off; gzip off;`), or"
        " send `X-Accel-Buffering: no`. If the server is as silent without the proxy, it is only slow.",
        _stream_buffered,
    ),
    Suspect(
        "sse-endpoint-wrong",
        "The event stream names a message endpoint that is wrong outside the proxy",
        "Have the server announce a relative endpoint that includes the proxy's path prefix, or move to"
        " Streamable HTTP, which has one URL.",
        _wrong_endpoint,
    ),
    Suspect(
        "upstream-down",
        "A proxy answers, and gets no answer from the server behind it",
        "See that the server runs, on the port that the proxy uses and on an address that it can reach:"
        " in a container, not 127.0.0.1. If only some requests fail, look for a crash or a proxy's timeout.",
        _upstream_down,
    ),
    Suspect(
        "path-not-forwarded",
        "The request does not reach the MCP server: the path is wrong, or the proxy has no route for it",
        "Check the path, which is usually /mcp. If it is right, add a route to the proxy or tunnel, ahead of"
        " any static site, and keep the path as it is.",
        _path_not_forwarded,
    ),
)
