"""Turns the HTTP exchanges of one connection into the lines of a recording, on the recording thread."""

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from inspector.model.evidence.capture import StrayKind
from inspector.model.evidence.replies import Failure, FailureKind
from inspector.model.evidence.traffic import excerpt
from inspector.model.secrets.known_secrets import Secrets
from inspector.model.values import Json, member
from inspector.relay.http.bodies import Decoder, EventParser, Undecodable
from inspector.relay.journal import Journal
from inspector.relay.lines import Lines, StreamLine
from inspector.relay.messages import MessageRecorder, PendingRequest, RequestKey, id_key
from inspector.sources.wire import messages
from inspector.sources.wire.http.streamable import EVENT_STREAM
from inspector.sources.wire.recorder import diagnostic_headers
from inspector.sources.wire.transport import CLOSED
from inspector.store.recordings import FORMAT_VERSION

_NOT_OFFERED = 405  # a server may refuse GET and DELETE with it
_MAX_RESUMABLE = 1000
_OTHER_ID = Failure(FailureKind.MALFORMED, "The reply does not have the id of the request.")


@dataclass(eq=False)
class HttpExchange:
    """One HTTP request and its response."""

    channel: int
    verb: str
    request: RequestKey | None = None  # of the JSON-RPC request in its body
    status: int | None = None
    headers: Mapping[str, str] = field(default_factory=dict)  # of the response
    refusal: Failure | None = None  # what the response amounts to, if it has no message
    decoder: Decoder = field(default_factory=lambda: Decoder(""))
    events: EventParser | None = None
    body: Lines = field(default_factory=Lines)
    withheld: str = ""  # why the response cannot be read
    is_finished: bool = False


class HttpTranscript(MessageRecorder):
    def __init__(self, secrets: Secrets, began: float) -> None:
        super().__init__(secrets, began)
        self.is_closed = False
        self._resumable: dict[bytes, RequestKey] = {}  # unanswered requests, by their stream's last event id

    def start(self, path: Path, name: str, url: str) -> None:
        self._journal = Journal(path, self._at, {"name": name, "url": url}, FORMAT_VERSION)

    def prepare(self, at: float, secrets: Secrets) -> None:
        """Set the time of the next lines, and the credentials to mask in them."""
        self._at = at
        self._secrets = secrets

    def add_request(self, exchange: HttpExchange, headers: Mapping[str, str], body: StreamLine) -> None:
        resumed = self._resumable.pop(headers.get("last-event-id", "").encode(errors="replace"), None)
        if resumed:
            exchange.request = resumed
            exchange.channel = resumed[0]
        if exchange.verb != "POST":
            return
        if encoding := headers.get("content-encoding"):
            decoded = Lines()
            with contextlib.suppress(Undecodable):
                for piece in Decoder(encoding).decode(body.content):
                    decoded.extend(piece)
            body = decoded.take()
        exchange.request = self._from_host(body, exchange.channel)

    def add_head(
        self, exchange: HttpExchange, status: int, headers: Mapping[str, str], refusal: Failure
    ) -> None:
        """Note a response's status and headers. `refusal` is the failure in case it has no message."""
        exchange.status = status
        exchange.headers = headers
        exchange.decoder = Decoder(headers.get("content-encoding", ""))
        content_type = headers.get("content-type", "").lower()
        is_success = 200 <= status < 300
        has_json = status in (200, 201) and content_type.startswith("application/json")
        if is_success and content_type.startswith(EVENT_STREAM):
            exchange.events = EventParser()
        elif not is_success or (exchange.request and not has_json):
            exchange.refusal = refusal
        if exchange.verb != "POST" and (is_success or status == _NOT_OFFERED):
            exchange.refusal = None
            self._write("http", method=exchange.verb, status=status)

    def add_chunk(self, exchange: HttpExchange, chunk: bytes) -> None:
        if exchange.withheld:
            return
        try:
            for piece in exchange.decoder.decode(chunk):
                if exchange.events is None:
                    exchange.body.extend(piece)
                    continue
                for line in exchange.events.add(piece):
                    self._add_event(exchange, line)
        except Undecodable as error:
            exchange.withheld = str(error)

    def _add_event(self, exchange: HttpExchange, line: StreamLine) -> None:
        if exchange.request or isinstance(member(line.parsed(), "method"), str):
            self._from_server(line, exchange.channel, status=exchange.status)

    def _add_stray(self, line: StreamLine, kind: str) -> None:
        if kind == StrayKind.UNKNOWN_ID:
            super()._add_stray(line, kind)
        else:  # unlike text on stdout, an event cannot damage the messages around it
            self._write("notice", sender="server", method="(other event)", size=line.size)

    def finish(self, exchange: HttpExchange, failure: Failure | None = None) -> None:
        """Record the end of a response, or the failure that prevented it or broke it off."""
        exchange.is_finished = True
        body = exchange.body.take()
        request = self._take_request(exchange)
        if exchange.refusal:
            self._add_refusal(exchange, request, body)
        elif request is None:
            if failure and exchange.status is None:
                self.add_failure(exchange, None, failure)
        elif exchange.withheld:
            self._write("response", to=request.line, status=exchange.status, withheld=exchange.withheld)
        elif exchange.events and exchange.events.last_id:
            self._await_resumption(exchange, request)
        elif failure or exchange.events:
            self.add_failure(exchange, request, failure or CLOSED)
        else:
            self._add_json(exchange, request, body)

    def abandon(self, exchange: HttpExchange) -> None:
        """Record that the host closed a request, unless its response had ended."""
        if exchange.is_finished:
            return
        if exchange.refusal:
            self.finish(exchange)  # the status was enough for the host
        elif request := self._take_request(exchange):
            self._write("abandoned", to=request.line)

    def _take_request(self, exchange: HttpExchange) -> PendingRequest | None:
        return self._pending.pop(exchange.request, None) if exchange.request else None

    def _await_resumption(self, exchange: HttpExchange, request: PendingRequest) -> None:
        """Keep a request pending: the host may fetch the rest of its stream with `Last-Event-ID`."""
        assert exchange.events and exchange.request
        self._pending[exchange.request] = request
        self._resumable[exchange.events.last_id] = exchange.request
        if len(self._resumable) > _MAX_RESUMABLE:
            del self._resumable[next(iter(self._resumable))]

    def _add_json(self, exchange: HttpExchange, request: PendingRequest, body: StreamLine) -> None:
        assert exchange.request
        message = body.parsed()
        identifier = member(message, "id")
        if identifier is not None and id_key(identifier) != exchange.request[1]:
            self.add_failure(exchange, request, _OTHER_ID)
        elif body.size == 0:
            self.add_failure(exchange, request, Failure(FailureKind.MALFORMED, "The reply is empty."))
        else:
            self._add_response(body, message, request, status=exchange.status)

    def _add_refusal(self, exchange: HttpExchange, request: PendingRequest | None, body: StreamLine) -> None:
        assert exchange.refusal
        refusal = exchange.refusal
        message = body.parsed()
        if request and refusal.kind is FailureKind.HTTP and messages.error_in(message):
            headers = diagnostic_headers(exchange.headers, self._secrets)
            self._add_response(body, message, request, status=exchange.status, headers=headers)
            return
        if not self._is_private:  # a gateway's error page may quote any request
            start = excerpt(body.content, 400, self._secrets).strip().replace("\r\n", "\n")
            refusal = replace(refusal, evidence="\n".join(filter(None, (refusal.evidence, start))))
        self.add_failure(exchange, request, refusal)

    def add_failure(self, exchange: HttpExchange, request: PendingRequest | None, failure: Failure) -> None:
        texts = {"message": failure.message, "evidence": failure.evidence, "next_step": failure.next_step}
        masked = {name: self._secrets.mask_log(text)[:2000] for name, text in texts.items() if text}
        fields: dict[str, Json] = {
            "status": exchange.status,
            "headers": diagnostic_headers(exchange.headers, self._secrets) or None,
            "failure": {"kind": failure.kind, **masked},
        }
        if request:
            self._write("response", to=request.line, **fields)
        else:
            self._write("http", method=exchange.verb, **fields)

    def end(self, reason: str) -> None:
        self._write("end", reason=reason)
        self._journal.flush()
        self.close()

    def overrun(self) -> None:
        self._journal.cut(self._at, "messages came faster than they could be recorded")

    def flush(self) -> None:
        self._journal.flush()
        if self._journal.is_cut:
            self.close()

    def close(self) -> None:
        if not self.is_closed and hasattr(self, "_journal"):
            self._journal.close()
        self.is_closed = True
