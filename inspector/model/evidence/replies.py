"""The reply to one request, or why there was none."""

from collections.abc import Mapping
from dataclasses import field
from enum import StrEnum

from inspector.model.frozen import frozen
from inspector.model.values import Json

METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603
LEGACY_RESOURCE_NOT_FOUND = -32002
NOT_FOUND_CODES = (METHOD_NOT_FOUND, INVALID_PARAMS, LEGACY_RESOURCE_NOT_FOUND)
HEADER_MISMATCH = -32020  # an HTTP header is absent, or does not match the body
MISSING_CAPABILITY = -32021  # the server requires a client capability that we do not declare
COMMAND_NOT_FOUND = 127  # the exit code of a shell, or of `env`, that cannot find a program

_FIRST_SERVER_ERROR = 500
_GATEWAY_STATUSES = (502, 503, 504)  # the server was not reached, which says nothing about a skill
_REQUEST_TIMEOUT = 408


class FailureKind(StrEnum):
    # The server answered, and the answer can be judged.
    ERROR = "error"  # a JSON-RPC error that the server itself sent
    HTTP = "http"  # an HTTP error status, or a redirect, with no JSON-RPC error in the body
    MALFORMED = "malformed"  # not a JSON-RPC response to this request
    # There is no answer to judge.
    TIMEOUT = "timeout"
    CLOSED = "closed"  # the process exited or the connection broke
    UNREACHABLE = "unreachable"  # bad command, DNS, certificate or protocol version; connection refused
    UNAUTHORIZED = "unauthorized"
    THROTTLED = "throttled"
    LIMIT = "limit"  # one of `model.limits`, or a full disk
    BUILD = "build"  # the build command failed, so the server was not asked
    INPUT = "input"  # a path or a setting of the target is unusable, so nothing was tried
    STOPPED = "stopped"  # by the user


class Step(StrEnum):
    """A step of connecting or signing in that was tried before or after a failure."""

    PORT_CHECK = "port-check"  # found the port in use before a start command; `url` is the address
    START_COMMAND = "start-command"  # it was run, and then exited or did not listen
    LEGACY_OPENING = "legacy-opening"
    OLD_TRANSPORT = "old-transport"
    MESSAGE_ENDPOINT = "message-endpoint"  # the URL that a legacy SSE stream gave for requests
    OAUTH_METADATA = "oauth-metadata"  # the request for one metadata URL
    OAUTH_DISCOVERY = "oauth-discovery"  # discovery as a whole; the SDK's reason is the failure's `data`
    SITE_INDEX = "site-index"  # found a well-known index instead of a server; `url` is its path


@frozen(slots=True)
class Attempt:
    step: Step
    failure: "Failure | None" = None
    url: str = ""


@frozen(slots=True)
class ClientAuth:
    """What happened in a TLS handshake in which the server asked for a client certificate."""

    subject: str | None = None  # of the certificate that we sent; `None` if we sent none
    issuer: str = ""
    date_problem: str = ""  # such as "expired on 2026-01-31"
    is_issuer_listed: bool | None = None  # among the CAs that the server asked for; `None` if it named none
    is_finished: bool = False  # the server continued the handshake after our answer
    alert: str = ""  # the server's fatal alert, as the TLS standard names it


@frozen(slots=True)
class Failure:
    """Why a request has no result. `message` is the server's for an ERROR, and otherwise ours."""

    kind: FailureKind
    message: str
    code: int | None = None
    data: Json = None
    http_status: int | None = None
    evidence: str = ""  # such as the last lines of stderr, or the start of an HTML page
    next_step: str = ""
    exit_code: int | None = None
    headers: Mapping[str, str] = field(default_factory=dict)  # the relevant response headers, masked
    attempts: tuple[Attempt, ...] = ()
    client_auth: ClientAuth | None = None
    is_temporary: bool = False  # UNREACHABLE in the way that a server is before it has started

    @property
    def answered(self) -> bool:
        """Whether the server itself replied about what was requested."""
        if self.code == MISSING_CAPABILITY or self.http_status == _REQUEST_TIMEOUT:
            return False
        if self.kind is FailureKind.HTTP:
            return self.http_status not in _GATEWAY_STATUSES
        return self.kind in (FailureKind.ERROR, FailureKind.MALFORMED)

    @property
    def is_server_error(self) -> bool:
        """Whether the server reports an internal error, which may be temporary."""
        if self.kind is FailureKind.THROTTLED:
            return False
        return self.code == INTERNAL_ERROR or (self.http_status or 0) >= _FIRST_SERVER_ERROR

    @property
    def is_refusal(self) -> bool:
        """Whether the server itself rejected the request."""
        if self.kind is FailureKind.THROTTLED:
            return False
        return self.answered or (self.code is not None and self.http_status not in _GATEWAY_STATUSES)

    def __str__(self) -> str:
        return f"error {self.code}: {self.message}" if self.kind is FailureKind.ERROR else self.message


@frozen(slots=True)
class Reply:
    """A request (without its `_meta`) and either the untouched result, of any type, or a failure."""

    method: str
    params: Mapping[str, Json]
    result: Json = None
    failure: Failure | None = None
    exchange: int | None = None  # its number in the traffic log

    @property
    def error_code(self) -> int | None:
        return self.failure.code if self.failure else None


class ReadProblem(StrEnum):
    """Why a result of `resources/read` has no usable content."""

    INPUT_REQUIRED = "input-required"  # legal: the file stays unchecked
    NO_CONTENTS = "no-contents"  # `contents` is missing, empty or not an array
    OTHER_URI = "other-uri"  # no item has the URI that was asked for
    NO_PAYLOAD = "no-payload"  # the item has neither a string `text` nor a string `blob`
    TWO_PAYLOADS = "two-payloads"  # it has both, and they differ
    BAD_BASE64 = "bad-base64"
    BAD_TEXT = "bad-text"  # a lone surrogate, which cannot be encoded as UTF-8


@frozen(slots=True)
class Read:
    """One read of a file. The bytes are in the capture's blobs, under `digest`.

    In `reply.result`, each `text` and `blob` is replaced by a note of its length.
    """

    reply: Reply
    digest: str | None = None
    size: int | None = None
    as_blob: bool = False
    mime_type: str | None = None
    problem: ReadProblem | None = None

    @property
    def uri(self) -> str:
        return str(self.reply.params["name" if self.reply.method == "prompts/get" else "uri"])


STOPPED = Failure(FailureKind.STOPPED, "The run was stopped before it had checked everything.")
