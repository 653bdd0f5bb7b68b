"""Observes TLS handshakes. Many servers reject a client without an alert, which looks like any reset."""

import contextlib
import ssl
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from inspector.model.evidence.replies import ClientAuth, Failure, FailureKind

if TYPE_CHECKING:
    from inspector.sources.wire.http.client_certificate import ClientCertificate

# The numbers of record types and handshake messages in RFC 8446
_ALERT = 21
_HANDSHAKE = 22
_CLIENT_HELLO = 1
_CERTIFICATE = 11
_CERTIFICATE_REQUEST = 13
_FATAL = b"\x02"
_EMPTY_CERTIFICATE_BYTES = 64  # at most
_NAME_ATTRIBUTE = b"\x06\x03\x55\x04"  # in DER, the start of each of CN, O and the like


class HandshakeObserver:
    """Records how the latest handshake on a context handled a request for a client certificate."""

    def __init__(self, context: ssl.SSLContext, certificate: "ClientCertificate | None") -> None:
        self._certificate = certificate
        self._request = b""
        self._seen: ClientAuth | None = None
        # `truststore` wraps the real context. The hook is CPython's only access to handshake messages.
        self._context: Any = getattr(context, "_ctx", context)
        self._set_hook(self._observe)

    def stop(self) -> None:
        """Stop observing, once the server has accepted us. The hook would slow down every later request."""
        self._set_hook(None)
        self._seen = None

    def _set_hook(self, hook: object) -> None:
        # The hook is undocumented. If it is gone or has changed, lose only the cause, never the connection.
        with contextlib.suppress(Exception):
            self._context._msg_callback = hook

    def _observe(self, *arguments: Any) -> None:
        with contextlib.suppress(Exception):
            self._on_message(*arguments)

    def added_to(self, failure: Failure) -> Failure:
        """Return the failure with what was observed."""
        seen = self._seen
        if seen and seen.alert:
            message = "The server ended the TLS handshake with an error."
            failure = replace(failure, kind=FailureKind.UNREACHABLE, message=message, is_temporary=False)
        return replace(failure, client_auth=seen)

    def _on_message(self, _: object, direction: str, __: int, record: int, kind: Any, data: bytes) -> None:
        if record == _HANDSHAKE and direction == "write":
            if kind == _CLIENT_HELLO:
                self._seen = None
            elif kind == _CERTIFICATE:
                self._seen = self._answer(is_empty=len(data) <= _EMPTY_CERTIFICATE_BYTES)
        elif record == _HANDSHAKE and kind == _CERTIFICATE_REQUEST:
            self._request = data
        elif self._seen and record == _HANDSHAKE:
            self._seen = replace(self._seen, is_finished=True)
        elif self._seen and record == _ALERT and direction == "read" and data.startswith(_FATAL):
            self._seen = replace(self._seen, alert=getattr(kind, "name", str(kind)).lower())

    def _answer(self, *, is_empty: bool) -> ClientAuth:
        ours = self._certificate
        if ours is None or is_empty:
            return ClientAuth()
        is_listed = ours.has_issuer_in(self._request) if _NAME_ATTRIBUTE in self._request else None
        return ClientAuth(ours.subject, ours.issuer, ours.date_problem, is_listed)
