"""Reads each message as the bytes that it came in, before anything can repair or drop it.

Whatever carries the messages is then handed a stand-in that only says "request N is answered".
"""

import asyncio
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from inspector.content import strict_json
from inspector.model import limits
from inspector.model.capture import Stray, StrayKind
from inspector.model.credentials import utf8
from inspector.model.replies import Failure, FailureKind, Reply
from inspector.model.secrets import Secrets
from inspector.model.text import shorten, show_size
from inspector.model.traffic import BODY_CHARACTERS, Exchange, HttpDetails
from inspector.model.values import Json, member, show_value, string
from inspector.sources.wire.monitor import Monitor

TOO_LARGE = Failure(
    FailureKind.LIMIT,
    f"A message is larger than the limit of {show_size(limits.MESSAGE_BYTES)}.",
    next_step="End each message, and send a large listing in pages.",
)
CLOSED = Failure(FailureKind.CLOSED, "The server closed the connection before it answered.")
_CHANGE_NOTICES = ("notifications/resources/list_changed", "notifications/resources/updated")
_ID = re.compile(rb'"id"\s*:\s*"?(\d{1,12})\b')
_MOST_SERVER_REQUESTS = 10_000


@dataclass(eq=False)
class Call:
    """One request on its way. Its JSON-RPC id is its number in the traffic log."""

    number: int
    method: str
    params: Mapping[str, Json]
    started: float = field(default_factory=time.time)
    request: bytes = b""
    response: bytes = b""
    response_size: int = 0
    http: HttpDetails | None = None
    retry_after: float | None = None
    settled: bool = False
    result: Json = None
    failure: Failure | None = None

    @property
    def may_be_cancelled(self) -> bool:
        """A server that has not been opened yet may not survive a cancellation."""
        return self.method not in ("initialize", "server/discover")

    def heard(self, raw: bytes) -> None:
        self.response = raw
        self.response_size = len(raw)

    def settle(self, result: Json = None, failure: Failure | None = None) -> Json:
        self.settled, self.result, self.failure = True, result, failure
        return {"jsonrpc": "2.0", "id": self.number, "result": {}}


class Ledger:
    def __init__(self, monitor: Monitor, secrets: Secrets) -> None:
        self.monitor = monitor
        self.secrets = secrets
        self.changed = asyncio.Event()
        self.failure: Failure | None = None  # why the connection ended
        self.signed_in = False
        self._waiting: dict[int, Call] = {}
        self._abandoned: set[int] = set()
        self._strays: dict[StrayKind, Stray] = {}
        self._server_requests = 0

    @property
    def strays(self) -> tuple[Stray, ...]:
        return tuple(self._strays.values())

    def end(self, failure: Failure) -> None:
        self.failure = self.failure or failure
        self.changed.set()

    def begin(self, method: str, params: Mapping[str, Json]) -> Call:
        call = Call(self.monitor.traffic.next_number(), method, params)
        self._waiting[call.number] = call
        return call

    def sent(self, message: Json, raw: bytes) -> Call | None:
        """Note an outgoing message, and give the call that it belongs to."""
        call = self._call_for(member(message, "id")) if member(message, "method") else None
        if call:
            call.request = raw
        elif message:
            self._log_unpaired(string(message, "method") or "(response)", request=raw)
        return call

    def finish(self, call: Call) -> Reply:
        del self._waiting[call.number]
        if not call.response:
            self._abandoned.add(call.number)
        self.log(call)
        return Reply(call.method, call.params, call.result, call.failure, call.number)

    def log(self, call: Call) -> None:
        uri = string(call.params, "uri")
        self.monitor.traffic.add(
            Exchange(
                number=call.number,
                started=call.started,
                seconds=time.time() - call.started,
                method=self.secrets.mask(call.method),
                uri=uri and self.secrets.mask(uri),
                request=self.excerpt(call.request, BODY_CHARACTERS),
                response=self.excerpt(call.response, BODY_CHARACTERS),
                response_size=call.response_size,
                error=self.excerpt(utf8(str(call.failure)), 500) if call.failure else None,
                http=call.http,
            )
        )

    def excerpt(self, raw: bytes, width: int) -> str:
        text = self.secrets.mask_bytes(raw, width).decode(errors="backslashreplace")
        return text + "…" if len(raw) > width else text

    def receive(self, raw: bytes, expected: Call | None = None) -> Json:
        """Take one message, and give its stand-in, if it needs one.

        `expected` is the call that it must answer, where the transport says so.
        """
        try:
            message = strict_json.load(raw.decode())
        except ValueError as error:
            return self._unparsable(raw, error, expected)

        if isinstance(member(message, "method"), str):
            return self._from_server(message, raw)
        is_response = isinstance(message, dict) and not message.keys().isdisjoint(("jsonrpc", "result"))
        call = expected or (self._call_for(message.get("id")) if is_response else None)
        if call is None or call.settled:
            if not is_response:
                self.stray(StrayKind.NOT_A_MESSAGE, raw)
            elif not self._is_late(message.get("id")):
                self.stray(StrayKind.UNKNOWN_ID, raw)
            return None
        call.heard(raw)
        with self.secrets.in_force():
            failure = _failure_in(message, call)
        return call.settle(None if failure else message["result"], failure)

    def stray(self, kind: StrayKind, raw: bytes) -> None:
        if known := self._strays.get(kind):
            self._strays[kind] = Stray(kind, known.sample, known.count + 1)
        else:
            self._strays[kind] = Stray(kind, self.excerpt(raw, 300).rstrip())
            self._log_unpaired("(stray output)", response=raw, error="This answers no request.")

    def _call_for(self, identifier: Json) -> Call | None:
        return self._waiting.get(_number(identifier))

    def _is_late(self, identifier: Json) -> bool:
        # A refusal of something that we gave up on, or of its cancellation, may have a null id.
        return _number(identifier) in self._abandoned or (identifier is None and bool(self._abandoned))

    def _unparsable(self, raw: bytes, error: ValueError, call: Call | None) -> Json:
        if call is None and raw.startswith(b"{") and b'"jsonrpc"' in (ends := raw[:200] + raw[-200:]):
            call = self._call_for(int(found[1])) if (found := _ID.search(ends)) else None
        if call is None or call.settled:
            self.stray(StrayKind.NOT_A_MESSAGE, raw)
            return None
        call.heard(raw)
        if isinstance(error, strict_json.TooDeep):
            return call.settle(failure=Failure(FailureKind.LIMIT, f"The reply was refused: {error}."))
        if isinstance(error, UnicodeDecodeError):
            problem = f"The reply is not UTF-8: byte 0x{raw[error.start]:02X} at offset {error.start:,}."
        else:
            problem = f"The reply is not JSON: {error}."
        return call.settle(failure=Failure(FailureKind.MALFORMED, problem, evidence=self.excerpt(raw, 300)))

    def _from_server(self, message: Json, raw: bytes) -> Json:
        self._log_unpaired(self.excerpt(utf8(message["method"]), 100), response=raw)
        if message["method"] in _CHANGE_NOTICES:
            self.changed.set()
        if type(message.get("id")) not in (int, str) or self._server_requests >= _MOST_SERVER_REQUESTS:
            return None
        self._server_requests += 1
        method = "ping" if message["method"] == "ping" else "unsupported"
        return {"jsonrpc": "2.0", "id": message["id"], "method": method}

    def _log_unpaired(
        self, method: str, request: bytes = b"", response: bytes = b"", error: str = ""
    ) -> None:
        call = Call(self.monitor.traffic.next_number(), method, {}, request=request)
        call.heard(response)
        self.log(replace(call, failure=Failure(FailureKind.MALFORMED, error)) if error else call)


def _number(identifier: Json) -> int:
    """Our id, also when it is echoed as a string, which the official SDKs accept."""
    if isinstance(identifier, str) and identifier.isascii() and identifier.isdigit() and len(identifier) < 13:
        return int(identifier)
    return identifier if type(identifier) is int else 0


def error_in(message: Json) -> Failure | None:
    """The JSON-RPC error that a message holds, if it is well formed."""
    error = member(message, "error")
    if type(member(error, "code")) is int and (text := string(error, "message")) is not None:
        return Failure(FailureKind.ERROR, shorten(text, 2000), error["code"], error.get("data"))
    return None


def _failure_in(message: Json, call: Call) -> Failure | None:
    if member(message, "jsonrpc") != "2.0":
        problem = 'is not an object with "jsonrpc": "2.0"'
    elif ("result" in message) == ("error" in message):
        problem = "must have either a result or an error"
    elif "error" in message:
        if failure := error_in(message):
            return failure
        problem = f"has an error without an integer code and a message: {show_value(message['error'])}"
    elif _number(message.get("id")) != call.number:
        problem = "does not carry the id of the request"
    else:
        return None
    return Failure(FailureKind.MALFORMED, f"The reply {problem}.")
