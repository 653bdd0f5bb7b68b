"""Why a server will not let this caller in."""

import re

from inspector.checks.causes.diagnosis import Sign, Suspect
from inspector.checks.causes.failed_request import FailedRequest
from inspector.model.evidence.replies import Attempt, FailureKind, Step
from inspector.model.text import shorten

_RENAMED_CHALLENGE = "x-amzn-remapped-www-authenticate"


def _challenge_value(refusal: FailedRequest, name: str) -> str:
    found = re.search(rf'\b{name}=(?:"([^"]*)"|([^\s,]+))', refusal.header("www-authenticate"))
    if found is None:
        return ""
    return shorten(found[1] or found[2] or "", 200)


def _was_given_token(refusal: FailedRequest) -> bool:
    return any(name.lower() == "authorization" for name in refusal.capture.origin.header_names)


def _scope_missing(refusal: FailedRequest) -> Sign | None:
    if _challenge_value(refusal, "error") == "insufficient_scope":
        scope = _challenge_value(refusal, "scope")
        first_step = ""
        if scope:
            first_step = f"Get a token with the scope `{scope}`."
        return Sign("The challenge in WWW-Authenticate says `insufficient_scope`.", True, first_step)
    words = refusal.says(r"(insufficient|missing|required?s?)[ _]scope|scope.{0,60}(required|missing)")
    if words:
        return Sign(f"The server says {words}.")
    return None


def _challenge_renamed(refusal: FailedRequest) -> Sign | None:
    if refusal.header(_RENAMED_CHALLENGE) and not refusal.header("www-authenticate"):
        return Sign(f"The response has `{_RENAMED_CHALLENGE}`, and no WWW-Authenticate.", proven=True)
    return None


def _password_wanted(refusal: FailedRequest) -> Sign | None:
    challenge = refusal.header("www-authenticate").lower()
    if challenge.startswith("basic") and "bearer" not in challenge:
        return Sign(f"The challenge is `WWW-Authenticate: Basic`.{refusal.about_proxy}")
    return None


def _token_lost(refusal: FailedRequest) -> Sign | None:
    words = refusal.says(
        r"(missing|no) (authorization|bearer|(access |auth )?token)\b(?! or)"
        r"|(authorization|token)( header)?( is)? (missing|required)(?! or)"
    )
    if words and refusal.status == 401 and _was_given_token(refusal):
        return Sign(f"An Authorization header was sent, yet the server says {words}.{refusal.about_proxy}")
    return None


def _token_refused(refusal: FailedRequest) -> Sign | None:
    words = refusal.says(r"expired|audience|\baud\b|issuer|invalid[_ ]token")
    if words and refusal.status == 401 and _was_given_token(refusal):
        return Sign(f"The server says {words}.")
    return None


def _outcomes(attempts: list[Attempt]) -> str:
    return "; ".join(f"{shorten(each.url, 200)} gave {each.failure or 'a document'}" for each in attempts)


def _metadata_guarded(refusal: FailedRequest) -> Sign | None:
    asked = refusal.attempts(Step.OAUTH_METADATA)
    if asked and all(each.failure and each.failure.http_status in (401, 403) for each in asked):
        return Sign(f"{_outcomes(asked)}.")
    return None


def _no_metadata(refusal: FailedRequest) -> Sign | None:
    asked = refusal.attempts(Step.OAUTH_METADATA)
    failures = [each.failure for each in asked if each.failure]
    if not asked or len(failures) < len(asked):
        return None
    was_finished = "protected-resource" not in asked[-1].url
    proven = was_finished and all(failure.http_status == 404 for failure in failures)
    return Sign(f"{_outcomes(asked)}.", proven)


def _issuer_has_no_metadata(refusal: FailedRequest) -> Sign | None:
    asked = refusal.attempts(Step.OAUTH_METADATA)
    if asked and asked[-1].failure and "protected-resource" not in asked[-1].url:
        return Sign(f"{_outcomes(asked)}.")
    return None


def _metadata_for_another_url(refusal: FailedRequest) -> Sign | None:
    for attempt in refusal.attempts(Step.OAUTH_DISCOVERY):
        found = [each for each in refusal.attempts(Step.OAUTH_METADATA) if each.failure is None]
        if attempt.failure and found:
            field = str(attempt.failure.data).removesuffix("_mismatch")
            return Sign(f"The `{field}` in {shorten(found[-1].url, 200)} is not the URL that led there.")
    return None


def _opening_is_public(refusal: FailedRequest) -> Sign | None:
    origin = refusal.capture.origin
    if refusal.capture.handshake is None or origin.identity or origin.header_names:
        return None
    if refusal.failure.kind is FailureKind.UNAUTHORIZED:
        return None  # its own message says so
    words = refusal.says(r"unauthori[sz]ed|unauthenticated|authentication (is )?required|not authenticated")
    if words:
        return Sign(f"The opening needed no credentials, and this request is refused with {words}.")
    return None


ACCESS: tuple[Suspect[FailedRequest], ...] = (
    Suspect(
        "scope-missing",
        "The token lacks a scope that this request needs",
        "Ask for it at sign-in (--scope). On the server, list only what the caller may read, and put"
        " skills/list, skills/get and resources/read under one scope.",
        _scope_missing,
    ),
    Suspect(
        "password-wanted",
        "The server, or a proxy in front of it, asks for a user name and a password, not for OAuth",
        "Give them in the URL or as `Authorization: Basic …`; or exempt the MCP endpoint from that check.",
        _password_wanted,
    ),
    Suspect(
        "token-lost",
        "The token does not reach the server",
        "See that the header reads `Bearer TOKEN`, and that the proxy forwards Authorization: Apache with"
        " CGI, CloudFront and API gateways drop it unless they are told otherwise.",
        _token_lost,
    ),
    Suspect(
        "token-refused",
        "The token arrives, but has expired or was not issued for this server",
        "Get a new token whose audience is this URL, from the issuer that the server trusts.",
        _token_refused,
    ),
    Suspect(
        "challenge-renamed",
        "AWS renames the WWW-Authenticate header, from which hosts learn how to sign in",
        "Set the header in the gateway's own response for 401, or rename it back in CloudFront. Also serve"
        " /.well-known/oauth-protected-resource, where hosts look when there is no challenge.",
        _challenge_renamed,
    ),
    Suspect(
        "oauth-metadata-guarded",
        "The OAuth metadata is itself behind the check for a token",
        "Serve /.well-known/ without authentication. If the server takes only a fixed token, give it with"
        " --header 'Authorization: Bearer …'.",
        _metadata_guarded,
    ),
    Suspect(
        "no-oauth-metadata",
        "The server asks for a sign-in, but no OAuth metadata is found where clients look for it",
        "Serve /.well-known/oauth-protected-resource with `authorization_servers`, let it through any proxy,"
        " and name it as `resource_metadata` in WWW-Authenticate. If the server takes only a fixed token,"
        " give it with --header 'Authorization: Bearer …'.",
        _no_metadata,
    ),
    Suspect(
        "no-issuer-metadata",
        "The authorization server that the server names publishes no metadata",
        "Put the issuer's exact URL, with its path, in `authorization_servers`, and serve"
        " /.well-known/oauth-authorization-server for it.",
        _issuer_has_no_metadata,
    ),
    Suspect(
        "oauth-url-mismatch",
        "The OAuth metadata names another URL than the one that clients use",
        "Configure the public URL as `resource`, and the issuer exactly as `authorization_servers` has it."
        " Behind a proxy, the server may see http:// or an inner host name.",
        _metadata_for_another_url,
    ),
    Suspect(
        "credentials-needed",
        "Anyone may connect, but this request needs credentials",
        "Give them with --header or --env. Over HTTP, answer with status 401, which makes a host sign in.",
        _opening_is_public,
    ),
)
