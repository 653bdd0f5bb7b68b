"""Rebuilds one connection from its lines: each request with its response, the log, and how it ended."""

import contextlib
import json
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace

from inspector.model.error_line import tail_with_error
from inspector.model.evidence.blobs import Blobs
from inspector.model.evidence.capture import Stray, StrayKind
from inspector.model.evidence.recording import HANDSHAKE_METHODS
from inspector.model.evidence.replies import Failure, FailureKind, Read, Reply
from inspector.model.evidence.traffic import Body, Exchange, RunMark, excerpt
from inspector.model.secrets.detect import MASK
from inspector.model.secrets.known_secrets import Secrets
from inspector.model.text import count, shorten
from inspector.model.values import Json, member, same, string
from inspector.sources.decode_read import read_of
from inspector.sources.recording import http
from inspector.sources.recording.lines import RecordingLine
from inspector.sources.wire import messages, throttling
from inspector.sources.wire.monitor import Monitor
from inspector.sources.wire.process.child import describe_exit

_META = "io.modelcontextprotocol/"
_ENDING_SIGNALS = ("SIGTERM", "SIGINT", "SIGHUP", "SIGQUIT", "SIGBREAK")
# SIGHUP, SIGINT and SIGTERM, directly or as a shell reports them. Some hosts signal each process themselves.
_STOPPED_STATUSES = (-1, -2, -15, 129, 130, 143)
_FAIR_WAIT_SECONDS = 1  # a server that is stopped sooner than this after a request had no chance to answer
_LOG_LINES = 40
_LAST_NOTICES = 100
_CLOSED = "closed the connection"
_NO_SECRETS = Secrets()  # the relay has already masked the secrets
_NO_BODY = "(The relay records only the method and the time.)"
_NOT_RECORDED = "(not recorded: it may contain private data)"


@dataclass
class RecordedCall:
    """A request from the host. `reply` is `None` until it is answered or abandoned."""

    request: RecordingLine
    exchange: int
    params: dict[str, Json]
    has_progress_token: bool
    reply: Reply | None = None
    read: Read | None = None
    answered_at: float | None = None
    is_masked: bool = False
    is_given_up: bool = False

    @property
    def method(self) -> str:
        return self.request.method

    @property
    def uri(self) -> str | None:
        return string(self.params, "uri")

    @property
    def outcome(self) -> Reply:
        return self.reply or self.failing(not_seen("No response has been recorded yet."))

    @property
    def is_throttled(self) -> bool:
        failure = self.outcome.failure
        return failure is not None and failure.kind is FailureKind.THROTTLED

    def failing(self, failure: Failure) -> Reply:
        return Reply(self.method, self.params, failure=failure, exchange=self.exchange)


def not_seen(message: str) -> Failure:
    """Return a failure for something that the recording does not show, which is not the server's fault."""
    return Failure(FailureKind.STOPPED, message, next_step="Verify the server itself to check it.")


def last_listing(calls: Sequence[RecordedCall], method: str) -> list[RecordedCall]:
    """Return the pages of the host's latest listing: its first page, and the pages chained by cursors."""
    pages: list[RecordedCall] = []
    for call in calls:
        if call.method != method or not call.request.body:
            continue
        cursor = call.params.get("cursor")
        if cursor is None:
            pages = [call]
        elif pages and pages[-1].is_throttled and same(cursor, pages[-1].params.get("cursor")):
            pages[-1] = call  # the host's retry
        elif pages and same(cursor, member(pages[-1].outcome.result, "nextCursor")):
            pages.append(call)
    return pages


class RecordedConnection:
    def __init__(self, number: int, first: RecordingLine, blobs: Blobs, monitor: Monitor) -> None:
        self.number = number
        self.first = first
        self.last = first
        self.calls: dict[int, RecordedCall] = {}  # by the number of the request's line
        self.client: Json = None
        self.capabilities: Json = None
        self.modern_revision: str | None = None
        self.change_notices: deque[RecordingLine] = deque(maxlen=_LAST_NOTICES)
        self.strays: dict[StrayKind, Stray] = {}
        self.log: deque[str] = deque(maxlen=_LOG_LINES)
        self.ending: str | None = None
        self.crash: Failure | None = None  # the server exited without being asked to, or cannot be reached
        self.lines_seen = 0
        self._blobs = blobs
        self._monitor = monitor
        self._cut: str | None = None
        self._shutdown_request: str | None = None  # how the host asked the server to exit
        self._has_hung_up = False  # the server closed its stdout, and went on running
        self._refused_notice: Failure | None = None
        self._has_relevant_response = False  # to a handshake, or to a request for skills or resources
        self._run: RunMark | None = None
        self._unpublished: list[Exchange] = []
        self._unpublished_log: list[tuple[str, float]] = []

    @property
    def gaps(self) -> tuple[str, ...]:
        gaps = []
        if self.last.n > self.lines_seen:
            lost = count(self.last.n - self.lines_seen, "line")
            gaps.append(f"The recording is damaged: it is missing {lost} of this connection.")
        if self._cut:
            gaps.append(f"The relay stopped recording this connection, because {self._cut}.")
        return tuple(gaps)

    def add(self, line: RecordingLine) -> None:
        if self.lines_seen and line.n <= self.last.n:
            return  # a duplicate line
        self.lines_seen += 1
        self.last = line
        match line.event:
            case "request":
                self._add_request(line)
            case "response":
                self._add_response(line)
            case "notice":
                self._add_notice(line)
            case "stray":
                self._add_stray(line)
            case "log":
                self._add_log(line)
            case "closed" if line.sender == "server":
                self._has_hung_up = True
            case "closed":
                self._shutdown_request = self._shutdown_request or _CLOSED
            case "signal" if line.name in _ENDING_SIGNALS:
                self._shutdown_request = self._shutdown_request or f"sent {line.name}"
            case "http":
                self._add_http(line)
            case "abandoned":
                self._give_up(line, "closed")
            case "cut":
                self._cut = line.reason
            case "end":
                self._end(line)

    def publish_new_lines(self) -> None:
        """Pass new traffic and log lines to the monitor, once the host has had a chance to send its name."""
        if not self.calls and self.ending is None:
            return
        if self._run is None:
            host = shorten(string(self.client, "name") or "an unnamed host", 60)
            self._run = self._monitor.traffic.begin_run(f"Connection {self.number}: {host}", self.first.at)
        for exchange in self._unpublished:
            self._monitor.traffic.add(replace(exchange, run=self._run))
        for text, written in self._unpublished_log:
            self._monitor.log.add(text, written=written, run=self._run)
        self._unpublished.clear()
        self._unpublished_log.clear()

    def _add_request(self, line: RecordingLine) -> None:
        params: Json = None
        with contextlib.suppress(ValueError):
            params = member(messages.decode(line.content), "params")
        if not isinstance(params, dict):
            params = {}
        meta = params.pop("_meta", None)
        if line.method == "initialize":
            self.client = params.get("clientInfo")
            self.capabilities = params.get("capabilities")
        elif string(meta, f"{_META}protocolVersion"):
            self.modern_revision = meta[f"{_META}protocolVersion"]
            self.client = meta.get(f"{_META}clientInfo") or self.client
            self.capabilities = meta.get(f"{_META}clientCapabilities")
        has_token = member(meta, "progressToken") is not None
        self.calls[line.n] = RecordedCall(line, self._monitor.traffic.next_number(), params, has_token)

    def _add_response(self, line: RecordingLine) -> None:
        call = self.calls.get(line.to)
        if call is None or call.reply:
            return
        call.answered_at = line.at
        call.is_masked = line.masked
        reply = http.with_status(self._reply_in(line, call), line)
        if call.method == "resources/read" and call.uri:
            call.read = read_of(reply, self._blobs)
            reply = call.read.reply
        self._settle(call, reply, line)
        if self.first.url:
            self._note_outage(call)

    def _reply_in(self, line: RecordingLine, call: RecordedCall) -> Reply:
        if failure := http.failure_in(line):
            return call.failing(failure)
        if line.withheld:
            return call.failing(not_seen(f"The response was not recorded: {line.withheld}."))
        if line.code is not None:
            return call.failing(throttling.recognize(Failure(FailureKind.ERROR, _NOT_RECORDED, line.code)))
        if not line.body and not call.request.body:
            return Reply(call.method, call.params, exchange=call.exchange)
        if not line.body:
            return call.failing(not_seen("The response was not recorded: it may contain private data."))
        masked = call.failing(not_seen("The response contains a credential, so it was recorded masked."))
        try:
            message = messages.decode(line.content)
        except ValueError as error:
            if line.masked:
                return masked
            return call.failing(messages.failure_to_parse(error, excerpt(line.content, 300, _NO_SECRETS)))
        if not messages.has_result(message):
            return call.failing(messages.failure_in(message))
        if line.masked and not _is_usable_masked(call.method, message["result"]):
            return masked
        flaw = messages.flaw_in(message, line.content)
        if flaw:
            self._count_stray(flaw, line.body)
        return Reply(call.method, call.params, message["result"], exchange=call.exchange)

    def _settle(self, call: RecordedCall, reply: Reply, line: RecordingLine) -> None:
        call.reply = reply
        error = None
        if reply.failure:
            error = shorten(str(reply.failure), 500)
        response: Body | str = ""
        if line.event == "response":
            has_file = call.method == "resources/read" and not error
            response = _shown(line, call.uri if has_file else None)
        self._unpublished.append(
            Exchange(
                number=call.exchange,
                started=call.request.at,
                seconds=max(0.0, line.at - call.request.at),
                method=call.method,
                uri=call.uri,
                request_body=_shown(call.request),
                response_body=response,
                response_size=line.size if response else 0,
                error=error,
                http=http.details_of(line, self.first.url),
                code=reply.error_code,
            )
        )

    def _add_notice(self, line: RecordingLine) -> None:
        if line.sender == "host":
            self._add_one_way(line, line.method, _NO_BODY, "")
        else:
            self._add_one_way(line, line.method, "", _NO_BODY)
            if line.method in messages.CHANGE_NOTICES:
                self.change_notices.append(line)
        if line.method == "notifications/cancelled":
            self._give_up(line, "cancelled")

    def _give_up(self, line: RecordingLine, how: str) -> None:
        call = self.calls.get(line.to)
        if call and call.reply is None:
            waited = line.at - call.request.at
            message = f"The host {how} the request after {waited:.1f} s without a response."
            call.is_given_up = how == "cancelled" or waited >= _FAIR_WAIT_SECONDS
            self._settle(call, call.failing(not_seen(message)), line)

    def _add_http(self, line: RecordingLine) -> None:
        """Add an HTTP request that had no JSON-RPC request in it."""
        failure = http.failure_in(line)
        is_opening = all(call.method in HANDSHAKE_METHODS for call in self.calls.values())
        # A host gives up if its `notifications/initialized` is refused. A stream that opened with status 200
        # has a failure only if it uses the legacy SSE transport.
        if failure and is_opening and (line.method == "POST" or line.status == 200):
            self.crash = self._refused_notice = failure
        error = shorten(str(failure), 500) if failure else None
        self._add_one_way(line, line.method, "", string(line.failure, "evidence") or "", error)

    def _note_outage(self, call: RecordedCall) -> None:
        """Keep an HTTP failure as the connection's failure, until the server answers again."""
        is_relevant = call.method.startswith(("skills/", "resources/", *HANDSHAKE_METHODS))
        if not is_relevant and self._has_relevant_response:
            if self.crash is self._refused_notice:
                self.crash = None  # the host went on
            return
        self._has_relevant_response |= is_relevant
        failure = call.outcome.failure
        self.crash = failure if failure and http.is_outage(failure) else None

    def _add_stray(self, line: RecordingLine) -> None:
        kind = StrayKind.NOT_A_MESSAGE
        if line.kind == StrayKind.UNKNOWN_ID:
            kind = StrayKind.UNKNOWN_ID
        self._count_stray(kind, line.text or _NOT_RECORDED)
        self._add_one_way(line, "(stray output)", "", line.text or _NOT_RECORDED, messages.STRAY.message)

    def _count_stray(self, kind: StrayKind, sample: str) -> None:
        known = self.strays.get(kind, Stray(kind, shorten(sample, 300), 0))
        self.strays[kind] = replace(known, count=known.count + 1)

    def _add_one_way(
        self, line: RecordingLine, method: str, request: str, response: str, error: str | None = None
    ) -> None:
        number = self._monitor.traffic.next_number()
        size = line.size if response else 0
        details = http.details_of(line, self.first.url)
        self._unpublished.append(
            Exchange(number, line.at, 0.0, method, None, request, response, size, error, details)
        )

    def _add_log(self, line: RecordingLine) -> None:
        if line.withheld:
            text = f"({count(line.lines, 'line')} not recorded: {line.withheld})"
        else:
            text = line.text
            self.log.append(text)
        self._unpublished_log.append((text, line.at))

    def _end(self, line: RecordingLine) -> None:
        after = f"{line.at - self.first.at:,.2f} s"
        exited = "exited" if line.status is None else describe_exit(line.status)
        if self.first.url:
            self.ending = f"{line.reason or 'It ended'} after {after}."
        elif line.problem:
            self.ending = f"{line.problem}."
            next_step = "Give the program's full path: a desktop host has a short PATH."
            self.crash = Failure(FailureKind.UNREACHABLE, self.ending, next_step=next_step)
        elif self._shutdown_request:
            self.ending = f"The host {self._shutdown_request}, and the server {exited} after {after}."
        elif line.status in _STOPPED_STATUSES and not self._has_hung_up:
            self.ending = f"The server {exited} after {after}, which is how some hosts stop a server."
        else:
            if self._has_hung_up:
                exited = f"closed its stdout, and then {exited}"
            self.ending = f"The server {exited} after {after}, without being asked to stop."
            self.crash = Failure(
                FailureKind.CLOSED,
                f"The server {exited}.",
                evidence="\n".join(tail_with_error(list(self.log), 12)),
                next_step="See the server's log.",
                exit_code=line.status,
            )
        for call in self.calls.values():
            if call.reply is None:
                waited = line.at - call.request.at
                left = not_seen(f"The host disconnected after {waited:.1f} s without a response.")
                had_chance = waited >= _FAIR_WAIT_SECONDS or self._shutdown_request == _CLOSED
                call.is_given_up = self.crash is None and had_chance
                if self.gaps or self.first.url:
                    left = not_seen("No response was recorded.")
                self._settle(call, call.failing(left if self.first.url else self.crash or left), line)


def _is_usable_masked(method: str, result: Json) -> bool:
    """Return whether a masked result can be checked: masks are only in free text, cursors or entries."""
    if method not in (*HANDSHAKE_METHODS, "skills/list") or not isinstance(result, dict):
        return False
    free = ("instructions", "serverInfo", "_meta", "skills", "nextCursor")
    return MASK not in json.dumps({key: value for key, value in result.items() if key not in free})


def _shown(line: RecordingLine, file: str | None = None) -> Body | str:
    if line.withheld:
        return f"(Not recorded: {line.withheld}.)"
    if line.body:
        return Body(line.content, _NO_SECRETS, file=file or "")
    if line.failure:
        return string(line.failure, "evidence") or ""
    return _NO_BODY
