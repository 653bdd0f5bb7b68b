"""Why a server denies access in mutual TLS: a client certificate is missing or rejected."""

from collections.abc import Iterator

from inspector.checks.causes.definition import CauseEvidence, CauseTable, FailureCause
from inspector.checks.causes.failed_request import FailedRequest
from inspector.model.evidence.replies import FailureKind
from inspector.model.text import shorten

CAUSES = CauseTable(FailureCause[FailedRequest])

_NGINX_MISSING = "No required SSL certificate was sent"
_NGINX_REJECTED = "The SSL certificate error"
_SAYS_MISSING = rf"{_NGINX_MISSING}|client cert\w* (is )?(required|missing)|(no|missing) client cert"
# TLS 1.2 has no alert for a missing certificate, so servers use one of the last two.
_MISSING_ALERTS = ("certificate_required", "handshake_failure", "bad_certificate")
_ASKED = "The server asked for a certificate in the TLS handshake"


def _is_cut_off(request: FailedRequest) -> bool:
    """Return whether the connection ended before any HTTP response."""
    is_lost = request.failure.kind in (FailureKind.CLOSED, FailureKind.UNREACHABLE)
    return is_lost and request.status is None


def _says_missing(request: FailedRequest) -> str | None:
    return request.quote(_SAYS_MISSING) if request.status in (400, 401, 403, 496) else None


@CAUSES.define(
    "client-certificate-required",
    "The server requires a client certificate (mutual TLS)",
    "Add your client certificate (--client-cert FILE) and its key (--client-key FILE).",
)
def _required(request: FailedRequest) -> Iterator[CauseEvidence]:
    seen = request.failure.client_auth
    if seen is None or seen.subject is not None:
        return
    if seen.alert in _MISSING_ALERTS:
        yield CauseEvidence(f"{_ASKED}, got none, and sent the alert `{seen.alert}`.", proven=True)
    elif quote := _says_missing(request):
        yield CauseEvidence(f"{_ASKED}, got none, and says {quote}.", proven=_NGINX_MISSING in quote)
    elif _is_cut_off(request) and not seen.is_finished and not seen.alert:
        yield CauseEvidence(f"{_ASKED}, got none, and closed the connection.")


@CAUSES.define(
    "client-certificate-rejected",
    "The server does not accept the client certificate",
    "Use a current certificate for client authentication, from a CA that the server trusts"
    " (--client-cert). Put any intermediate certificates after it in the same file.",
)
def _rejected(request: FailedRequest) -> Iterator[CauseEvidence]:
    seen = request.failure.client_auth
    if seen is None or seen.subject is None:
        return
    flaw = ""
    if seen.date_problem:
        flaw = f" The certificate {seen.date_problem}."
    elif seen.is_issuer_listed is False:
        flaw = " Its issuer is not among the CAs that the server asked for."
    sent = f"The server got the certificate {shorten(seen.subject, 120)} from {shorten(seen.issuer, 120)}"
    if seen.alert and seen.alert != "internal_error":
        proven = "certificate" in seen.alert or seen.alert == "unknown_ca"
        yield CauseEvidence(f"{sent}, and sent the alert `{seen.alert}`.{flaw}", proven)
    elif request.status in (400, 495) and (quote := request.quote(_NGINX_REJECTED)):
        # Without a flaw, the page may be about a proxy's own certificate.
        yield CauseEvidence(f"{sent}, and says {quote}.{flaw}", proven=bool(flaw))
    elif (
        _is_cut_off(request) and not seen.alert and (flaw or not (seen.is_finished or seen.is_issuer_listed))
    ):
        yield CauseEvidence(f"{sent}, and closed the connection.{flaw}")


@CAUSES.define(
    "client-certificate-lost",
    "The server requires a client certificate, but TLS ends at a proxy in front of it",
    "Pass TLS through the proxy, or check certificates there and give the proxy its own for the server.",
)
def _lost(request: FailedRequest) -> Iterator[CauseEvidence]:
    if quote := _says_missing(request):
        if request.failure.client_auth:
            yield CauseEvidence(f"A certificate was sent, but the server says {quote}.")
        elif request.url.scheme == "https" and request.capture.handshake is None:
            yield CauseEvidence(f"No request for a certificate was seen in TLS, but the server says {quote}.")
