"""Why a server denies access: tokens, scopes and OAuth metadata."""

import re
from collections.abc import Iterator

from inspector.checks.causes.definition import CauseEvidence, CauseTable, FailureCause
from inspector.checks.causes.failed_request import FailedRequest
from inspector.model.evidence.replies import FailureKind, Step
from inspector.model.text import shorten

CAUSES = CauseTable(FailureCause[FailedRequest])

_PASS_A_TOKEN = "If you have a token, pass it in a header (--header 'Authorization: Bearer …')."


def _challenge_value(request: FailedRequest, name: str) -> str:
    found = re.search(rf'\b{name}=(?:"([^"]*)"|([^\s,]+))', request.header("www-authenticate"))
    if found is None:
        return ""
    return shorten(found[1] or found[2] or "", 200)


def _sent_authorization(request: FailedRequest) -> bool:
    return "authorization" in map(str.lower, request.capture.origin.header_names)


def _is_401_despite_token(request: FailedRequest) -> bool:
    return request.status == 401 and _sent_authorization(request)


def _outcomes(request: FailedRequest) -> str:
    """Say what each metadata URL returned. The server's own are given as paths."""
    origin = f"{request.url.scheme}://{request.url.netloc}/"
    urls: dict[str, list[str]] = {}
    for each in request.attempts(Step.OAUTH_METADATA):
        url = "/" + each.url.removeprefix(origin) if each.url.startswith(origin) else each.url
        urls.setdefault(str(each.failure or "a document"), []).append(shorten(url, 200))
    return "; ".join(f"{', '.join(alike)} returned {outcome}" for outcome, alike in urls.items()) + "."


@CAUSES.define(
    "scope-missing",
    "The token is missing a scope that this request needs",
    "Request it at sign-in (--scope). On the server, list only what the caller may read, and put"
    " skills/list, skills/get and resources/read under one scope.",
)
def _scope_missing(request: FailedRequest) -> Iterator[CauseEvidence]:
    if _challenge_value(request, "error") == "insufficient_scope":
        first_step = ""
        if scope := _challenge_value(request, "scope"):
            first_step = f"Get a token with the scope `{scope}`."
        yield CauseEvidence("The challenge in WWW-Authenticate says `insufficient_scope`.", True, first_step)
    else:
        pattern = r"(insufficient|missing|required?s?)[ _]scope|scope.{0,60}(required|missing)"
        yield from request.match_error(pattern)


@CAUSES.define(
    "password-wanted",
    "The server, or a proxy in front of it, asks for a user name and password instead of OAuth",
    "Pass them in the URL or as `Authorization: Basic …` (--header), or exempt the MCP endpoint from that"
    " check.",
)
def _password_wanted(request: FailedRequest) -> Iterator[CauseEvidence]:
    challenge = request.header("www-authenticate").lower()
    if challenge.startswith("basic") and "bearer" not in challenge:
        fix = ""
        if _sent_authorization(request):
            fix = (
                "The Authorization header that was sent is refused. Check the user name and password"
                " (--header). If it is a token for the server, exempt the MCP endpoint from the password"
                " check."
            )
        yield CauseEvidence(f"The challenge is `WWW-Authenticate: Basic`.{request.proxy_note}", fix=fix)


@CAUSES.define(
    "token-lost",
    "The token does not reach the server",
    "Check that the header is `Bearer TOKEN` (--header), and that the proxy forwards Authorization:"
    " Apache with CGI, CloudFront and API gateways drop it by default.",
)
def _token_lost(request: FailedRequest) -> Iterator[CauseEvidence]:
    quote = request.quote(
        r"(missing|no) (authorization|bearer|(access |auth )?token)\b(?! or)"
        r"|(authorization|token)( header)?( is)? (missing|required)(?! or)"
    )
    if quote and _is_401_despite_token(request):
        yield CauseEvidence(
            f"An Authorization header was sent, but the server says {quote}.{request.proxy_note}"
        )


@CAUSES.define(
    "token-refused",
    "The token arrives, but has expired or was not issued for this server",
    "Get a new token whose audience is this URL, from the issuer that the server trusts (--header).",
)
def _token_refused(request: FailedRequest) -> Iterator[CauseEvidence]:
    if _is_401_despite_token(request):
        yield from request.match_error(r"expired|audience|\baud\b|issuer|invalid[_ ]token")


@CAUSES.define(
    "challenge-renamed",
    "AWS renames the WWW-Authenticate header, which tells hosts how to sign in",
    "Set the header in the gateway's own response for 401, or rename it back in CloudFront. Also serve"
    " /.well-known/oauth-protected-resource, where hosts look when there is no challenge.",
)
def _challenge_renamed(request: FailedRequest) -> Iterator[CauseEvidence]:
    renamed = "x-amzn-remapped-www-authenticate"
    if request.header(renamed) and not request.header("www-authenticate"):
        yield CauseEvidence(f"The response has `{renamed}`, and no WWW-Authenticate.", proven=True)


@CAUSES.define(
    "oauth-metadata-guarded",
    "The OAuth metadata itself requires a token",
    f"{_PASS_A_TOKEN} To offer sign-in, serve /.well-known/ without authentication.",
)
def _metadata_guarded(request: FailedRequest) -> Iterator[CauseEvidence]:
    attempts = request.attempts(Step.OAUTH_METADATA)
    if attempts and all(each.failure and each.failure.http_status in (401, 403) for each in attempts):
        yield CauseEvidence(_outcomes(request))


@CAUSES.define(
    "no-oauth-metadata",
    "The server requires a token, and offers no way to sign in",
    f"{_PASS_A_TOKEN} To offer sign-in, serve /.well-known/oauth-protected-resource.",
)
def _no_metadata(request: FailedRequest) -> Iterator[CauseEvidence]:
    attempts = request.attempts(Step.OAUTH_METADATA)
    if attempts and all(each.failure for each in attempts):
        tried_every_url = "protected-resource" not in attempts[-1].url
        all_404 = all(each.failure and each.failure.http_status == 404 for each in attempts)
        yield CauseEvidence(_outcomes(request), proven=tried_every_url and all_404)


@CAUSES.define(
    "no-issuer-metadata",
    "The server names an authorization server that publishes no metadata",
    "Put the issuer's exact URL, with its path, in `authorization_servers`, and serve"
    " /.well-known/oauth-authorization-server for it.",
)
def _no_issuer_metadata(request: FailedRequest) -> Iterator[CauseEvidence]:
    attempts = request.attempts(Step.OAUTH_METADATA)
    if attempts and attempts[-1].failure and "protected-resource" not in attempts[-1].url:
        yield CauseEvidence(_outcomes(request))


@CAUSES.define(
    "oauth-url-mismatch",
    "The URL in the OAuth metadata differs from the one that clients use",
    "Configure the public URL as `resource`, and the issuer exactly as it is in `authorization_servers`."
    " Behind a proxy, the server may see http:// or an internal host name.",
)
def _url_mismatch(request: FailedRequest) -> Iterator[CauseEvidence]:
    found = [each for each in request.attempts(Step.OAUTH_METADATA) if each.failure is None]
    for attempt in request.attempts(Step.OAUTH_DISCOVERY):
        if attempt.failure and found:
            field = str(attempt.failure.data).removesuffix("_mismatch")
            yield CauseEvidence(
                f"The `{field}` in {shorten(found[-1].url, 200)} is not the URL that led there."
            )


@CAUSES.define(
    "credentials-needed",
    "Anyone may connect, but this request needs credentials",
    "Pass them in a header (--header) or an environment variable (--env). Over HTTP,"
    " respond with status 401, which makes a host sign in.",
)
def _credentials_needed(request: FailedRequest) -> Iterator[CauseEvidence]:
    origin = request.capture.origin
    if request.capture.handshake is None or origin.identity or origin.header_names:
        return
    quote = request.quote(r"unauthori[sz]ed|unauthenticated|authentication (is )?required|not authenticated")
    # The message of an UNAUTHORIZED failure already says this.
    if quote and request.failure.kind is not FailureKind.UNAUTHORIZED:
        yield CauseEvidence(f"The handshake needed no credentials, but this request is refused with {quote}.")
