"""Writes each exchange to the monitor's logs, with credentials masked."""

import time
from collections.abc import Mapping
from dataclasses import replace
from ssl import SSLContext

from inspector.model.evidence.replies import FailureKind
from inspector.model.evidence.traffic import Body, Connection, Exchange, excerpt
from inspector.model.secrets.detect import masked_url, utf8
from inspector.model.secrets.known_secrets import Secrets
from inspector.model.settings.target import Transport
from inspector.model.values import Json, member, string
from inspector.sources.wire.call import Call
from inspector.sources.wire.monitor import Monitor

# Response headers that are saved with a failure, since they show who responded and why.
_DIAGNOSTIC_HEADERS = (
    "server",
    "via",
    "content-type",
    "www-authenticate",
    "x-amzn-remapped-www-authenticate",
    "location",
    "retry-after",
    "cf-mitigated",
    "x-amzn-waf-action",
    "x-vercel-mitigated",
)
_READS = ("resources/read", "GET")  # of a server and of a site
_LOG_NOTICES = ("notifications/message", "notifications/progress")


class Recorder:
    def __init__(self, monitor: Monitor, secrets: Secrets, connection: Connection | None = None) -> None:
        self.monitor = monitor
        self.secrets = secrets
        self._connection = connection
        self.transport: Transport | None = None
        self.credentials: Mapping[str, str] = {}  # the headers with the sign-in's latest token
        self.tls_context: SSLContext | None = None  # kept for sibling connections, since it is slow to make
        self.picks_any_address = False  # of a host name that has several
        self.large_messages: dict[bytes, Json] | None = None  # set if many replies will be the same
        self.signed_in = False  # a token from a sign-in has been sent

    def begin(self, method: str, params: Mapping[str, Json] | None = None) -> Call:
        return Call(self.monitor.traffic.next_number(), method, params or {})

    def record(self, call: Call) -> None:
        uri = string(call.params, "uri")
        error = None
        is_log = call.failure is not None or call.method in _LOG_NOTICES
        if call.failure:
            error = self.excerpt(utf8(str(call.failure)), 500)
        file = uri if uri and call.method in _READS and not call.failure else ""
        self.monitor.traffic.add(
            Exchange(
                number=call.number,
                started=call.started,
                seconds=time.time() - call.started,
                method=self.secrets.mask(call.method),
                uri=uri and self.secrets.mask(uri),
                request_body=Body(call.request, self.secrets),
                response_body=Body(call.response, self.secrets, is_log=is_log, file=file),
                response_size=len(call.response),
                error=error,
                http=call.http,
                code=call.failure.code if call.failure else None,
                run=self.monitor.traffic.run_at(call.started),
                connection=self._connection_of(call),
                transport=self.transport,
                is_modern=call.is_modern,
                edited_headers=call.edited_headers,
            )
        )

    def _connection_of(self, call: Call) -> Connection | None:
        """Return the connection to log. A modern request may identify itself as a different client."""
        connection = self._connection
        meta = call.params.get("_meta")
        if connection is None or meta is None or not call.is_modern:
            return connection
        name = string(member(meta, "io.modelcontextprotocol/clientInfo"), "name")
        if name and name.isascii() and name.isprintable():
            connection = replace(connection, client_name=self.secrets.mask(name))
        capabilities = member(meta, "io.modelcontextprotocol/clientCapabilities")
        if isinstance(capabilities, dict):
            connection = replace(connection, capabilities=capabilities)
        return connection

    def finish_failure(self, call: Call) -> None:
        """Add headers to the call's failure and mask it, since it ends up in findings and snapshots."""
        failure = call.failure
        if failure is None or failure.kind is FailureKind.STOPPED:
            return
        masked = replace(
            failure,
            message=self.secrets.mask_log(failure.message),
            evidence=self.secrets.mask_log(failure.evidence),
            data=self.secrets.mask_log_json(failure.data),
        )
        if call.response_headers:
            masked = replace(masked, headers=diagnostic_headers(call.response_headers, self.secrets))
        if masked != failure:  # so that a constant such as `CLOSED` stays the same object
            call.failure = masked

    def excerpt(self, raw: bytes, width: int) -> str:
        return excerpt(raw, width, self.secrets)


def diagnostic_headers(headers: Mapping[str, str], secrets: Secrets) -> dict[str, str]:
    """Return the response headers to save with a failure, masked."""
    kept = {name.lower(): value for name, value in headers.items() if name.lower() in _DIAGNOSTIC_HEADERS}
    if "location" in kept:
        kept["location"] = masked_url(kept["location"])
    return {name: excerpt(utf8(value), 500, secrets) for name, value in kept.items()}
