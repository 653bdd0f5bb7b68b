"""JSON-RPC over one transport: ids, matching responses, timeouts, and messages that the server initiates."""

import asyncio
import contextlib
from collections.abc import Callable, Coroutine, Mapping
from dataclasses import replace
from typing import Any

from inspector.content import strict_json
from inspector.model.evidence.capture import Stray, StrayKind
from inspector.model.evidence.replies import METHOD_NOT_FOUND, Failure, FailureKind
from inspector.model.secrets.detect import utf8
from inspector.model.settings.target import ServerTarget
from inspector.model.values import Json, string
from inspector.sources.wire import messages, throttling
from inspector.sources.wire.call import Call
from inspector.sources.wire.identity import Identity
from inspector.sources.wire.recorder import Recorder
from inspector.sources.wire.session_headers import Terms
from inspector.sources.wire.transport import (
    CLOSED_BY_US,
    ByteTransport,
    ConnectionFailed,
    Receiver,
    timed_out,
)

_ABANDONED = Failure(FailureKind.STOPPED, "The request was abandoned.")
# A server may crash on a cancellation that arrives before the handshake is complete.
_NEVER_CANCELLED = ("initialize", "server/discover")
_MAX_SERVER_REQUESTS = 10_000


class JsonRpc:
    def __init__(
        self,
        target: ServerTarget,
        identity: Identity,
        recorder: Recorder,
        make_transport: Callable[[Receiver], ByteTransport],
    ) -> None:
        self.target = target
        self.identity = identity
        self.transport = make_transport(self)
        self.terms = Terms()
        self.newest_session_id: str | None = None  # set before `terms`, while a session is being opened
        self.strays: dict[StrayKind, Stray] = {}
        self.changed = asyncio.Event()  # set by a change notification, or when the connection ends
        self.ended = asyncio.Event()
        self.failure: Failure | None = None
        self._internal_error: BaseException | None = None
        self._recorder = recorder
        self._modern_meta = messages.encode_meta(identity.modern_meta)
        self._legacy_meta = messages.encode_meta(identity.meta)
        self._pending: dict[int, Call] = {}
        self._timer_check: asyncio.TimerHandle | None = None
        self._abandoned: set[int] = set()
        self._server_requests = 0
        self._background: set[asyncio.Task[None]] = set()
        self._background_send_lock = asyncio.Lock()
        self._closing: asyncio.Task[None] | None = None

    # Sending

    async def ask(
        self,
        method: str,
        params: Mapping[str, Json],
        terms: Terms,
        *,
        has_time_limit: bool = True,
        headers: Mapping[str, str] | None = None,
    ) -> Call:
        """Send one request, once. The returned call has the outcome; only internal errors are raised."""
        call = self._begin(method, params, terms, headers)
        if "_meta" in params:
            call.request = messages.encode_request(call.number, method, self._with_meta(params, terms), b"")
        else:
            meta = self._modern_meta if terms.is_modern else self._legacy_meta
            call.request = messages.encode_request(call.number, method, dict(params), meta)
        call.expects_reply = True
        call.ends_if_acknowledged = method == "subscriptions/listen" and has_time_limit and headers is None
        try:
            await self._send(call, self.target.timeout if has_time_limit else None)
        finally:
            if not call.response:
                self._abandon(call, terms)
        return call

    async def notify_manually(
        self, method: str, params: Mapping[str, Json], headers: Mapping[str, str]
    ) -> Call:
        call = self._begin(method, params, self.terms, headers)
        call.request = messages.encode({"method": method, "params": dict(params)})
        await self._send(call, self.target.timeout)
        return call

    def _begin(
        self, method: str, params: Mapping[str, Json], terms: Terms, edited: Mapping[str, str] | None
    ) -> Call:
        """Return a new call with its headers. An empty value in `edited` removes a header, as in curl."""
        call = self._recorder.begin(method, params)
        call.is_modern = terms.is_modern
        call.edited_headers = edited
        if self.target.url:
            call.headers = terms.headers_for(method, params)
        if edited:
            call.headers = {name: value for name, value in {**call.headers, **edited}.items() if value}
        return call

    def _with_meta(self, params: Mapping[str, Json], terms: Terms) -> Json:
        """Return the params with our `_meta` added. A null in the caller's `_meta` removes our key."""
        meta = self.identity.modern_meta if terms.is_modern else self.identity.meta
        given = params["_meta"]
        if not meta or not isinstance(given, dict):
            return dict(params)
        merged = {**meta, **given}
        for key, value in given.items():
            if value is None and key in meta:
                del merged[key]
        return {**params, "_meta": merged}

    async def send_one_way(self, message: Json, terms: Terms) -> Call:
        """Send a notification, or a response to a request from the server."""
        call = self._recorder.begin(message.get("method", "(response)"))
        call.request = messages.encode(message)
        call.headers = terms.headers()
        call.is_modern = terms.is_modern
        await self._send(call, self.target.timeout)
        return call

    def _send_in_background(self, message: Json, terms: Terms) -> None:
        async def send() -> None:
            async with self._background_send_lock:
                await self.send_one_way(message, terms)

        self.in_background(send())

    async def _send(self, call: Call, seconds: float | None) -> None:
        self.raise_internal_error()
        if self.ended.is_set():
            call.settle(failure=self.failure or CLOSED_BY_US)
            return
        time_limit = call.time_limit(seconds, sets_timer=False)
        if self._timer_check is None:
            loop = asyncio.get_running_loop()
            self._timer_check = loop.call_later(self.target.timeout / 2, self._set_timers)
        self._pending[call.number] = call
        try:
            async with time_limit:
                await self.transport.send(call)
                if call.expects_reply and not call.settled:
                    await call.until_settled()
            call.settle()
        except ConnectionFailed as error:
            call.settle(failure=self._error_in_body(error.failure, call))
        except TimeoutError:
            if not time_limit.expired():
                raise
            call.settle(failure=timed_out(call.method, self.target.timeout))
        finally:
            del self._pending[call.number]
            call.settle(failure=_ABANDONED)
            if call.failure:
                self._recorder.finish_failure(call)
                call.failure = throttling.recognize(call.failure)
            self._recorder.record(call)
        self.raise_internal_error()

    def _set_timers(self) -> None:
        """Give each pending call its timer. Most calls end before this, and never need one."""
        self._timer_check = None
        for call in self._pending.values():
            call.set_timer()

    def _error_in_body(self, failure: Failure, call: Call) -> Failure:
        """Return the JSON-RPC error in the body of an HTTP error, if there is one, since it says more."""
        if failure.kind is not FailureKind.HTTP:
            return failure
        with contextlib.suppress(ValueError), self._recorder.secrets.activate():
            error = messages.error_in(strict_json.load(call.response.decode()))
            if error:
                return replace(error, http_status=failure.http_status)
        return failure

    def _abandon(self, call: Call, terms: Terms) -> None:
        self._abandoned.add(call.number)
        if call.method in _NEVER_CANCELLED or (self.target.url and terms.is_modern):
            return  # in the modern era, closing the HTTP response cancels the request
        if call.failure and call.failure.kind in (FailureKind.TIMEOUT, FailureKind.STOPPED):
            notice = {"method": "notifications/cancelled", "params": {"requestId": call.number}}
            self._send_in_background(notice, terms)

    # Receiving

    def receive(self, raw: bytes, answering: Call | None = None) -> bool:
        if answering is None and not raw.lstrip().startswith(b"{"):
            self._stray(StrayKind.NOT_A_MESSAGE, raw)
            return False
        try:
            message = messages.decode(raw, self._recorder.large_messages)
        except ValueError as error:
            return self._receive_unparsable(raw, error, answering)

        method = string(message, "method")
        if method == messages.ACKNOWLEDGED and answering and answering.ends_if_acknowledged:
            answering.response = raw
            answering.settle(message)
            return True
        if method is not None:
            self._receive_from_server(message, raw)
            return True
        call = answering
        if call is None:
            if "jsonrpc" not in message and "result" not in message:
                self._stray(StrayKind.NOT_A_MESSAGE, raw)
                return False
            call = self._pending.get(messages.number_of(message.get("id")))
        if call is None or call.settled or not call.expects_reply:
            if not (isinstance(message, dict) and self._is_late(message.get("id"))):
                self._stray(StrayKind.UNKNOWN_ID, raw)
            return False

        call.response = raw
        if messages.has_result(message) and messages.number_of(message.get("id")) == call.number:
            flaw = messages.flaw_in(message, raw)
            if flaw:
                self._count(flaw, raw)
            call.settle(message["result"])
        else:
            with self._recorder.secrets.activate():
                call.settle(failure=messages.failure_in(message))
        return True

    def _receive_unparsable(self, raw: bytes, error: ValueError, answering: Call | None) -> bool:
        call = answering or self._pending.get(messages.number_in_unparsable(raw))
        if call is None or call.settled:
            self._stray(StrayKind.NOT_A_MESSAGE, raw)
            return False
        call.response = raw
        call.settle(failure=messages.failure_to_parse(error, self._recorder.excerpt(raw, 300)))
        return True

    def _receive_from_server(self, message: Json, raw: bytes) -> None:
        method = message["method"]
        self._record_incoming(self._recorder.excerpt(utf8(method), 100), raw)
        if method in messages.CHANGE_NOTICES:
            self.changed.set()
        if type(message.get("id")) not in (int, str) or self._server_requests >= _MAX_SERVER_REQUESTS:
            return
        self._server_requests += 1
        answer = {"id": message["id"]}
        if method == "ping":
            answer["result"] = {}
        else:
            answer["error"] = {"code": METHOD_NOT_FOUND, "message": "Method not found"}
        self._send_in_background(answer, self.terms)

    def _is_late(self, identifier: Json) -> bool:
        if identifier is None:
            # The error for an abandoned request, or for its cancellation, may have a null id.
            return bool(self._abandoned)
        number = messages.number_of(identifier)
        call = self._pending.get(number)
        is_interrupted = call is not None and call.expects_reply and not call.response
        return is_interrupted or number in self._abandoned

    def _stray(self, kind: StrayKind, raw: bytes) -> None:
        if kind not in self.strays:
            self._record_incoming("(stray output)", raw, messages.STRAY)
        self._count(kind, raw)

    def _count(self, kind: StrayKind, raw: bytes) -> None:
        known = self.strays.get(kind) or Stray(kind, self._recorder.excerpt(raw, 300).rstrip(), 0)
        self.strays[kind] = replace(known, count=known.count + 1)

    def _record_incoming(self, label: str, raw: bytes, failure: Failure | None = None) -> None:
        call = self._recorder.begin(label)
        call.response = raw
        call.failure = failure
        self._recorder.record(call)

    # Ending

    def in_background(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        """Run a task until the connection is closed. Its exception is raised to the next caller."""
        task = asyncio.create_task(work)
        self._background.add(task)
        task.add_done_callback(self._finish_in_background)
        if self.ended.is_set():
            task.cancel()
        return task

    def _finish_in_background(self, task: asyncio.Task[None]) -> None:
        self._background.discard(task)
        if not task.cancelled() and (error := task.exception()):
            self.crash(error)

    def end(self, failure: Failure) -> None:
        if not self.ended.is_set():
            self.failure = failure
            self._wake_all()

    def crash(self, error: BaseException) -> None:
        self._internal_error = self._internal_error or error
        self._wake_all()

    def raise_internal_error(self) -> None:
        if self._internal_error:
            raise self._internal_error

    def _wake_all(self) -> None:
        self.ended.set()
        self.changed.set()
        if self._timer_check:
            self._timer_check.cancel()
        for call in self._pending.values():
            call.interrupt(self.failure or CLOSED_BY_US)

    async def close(self) -> None:
        """Close the connection. Finish even if the caller is cancelled, so that no server is left running."""
        if self._closing is None:
            self._wake_all()
            self._closing = asyncio.create_task(self._close())
        cancellation = None
        while not self._closing.done():
            try:
                await asyncio.wait([self._closing])
            except asyncio.CancelledError as error:
                cancellation = error
        if cancellation:
            raise cancellation
        self._closing.result()

    async def _close(self) -> None:
        session_headers = {}
        if self.newest_session_id:
            session_headers = Terms(self.terms.revision, self.newest_session_id).headers()
        for task in self._background:
            task.cancel()
        try:
            await asyncio.gather(*self._background, return_exceptions=True)
        finally:
            await self.transport.close(session_headers)
