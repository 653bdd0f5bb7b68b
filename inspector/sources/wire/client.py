"""A connection to one server, which any task can use and close."""

import asyncio
import importlib
import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace

from inspector.model.evidence.capture import Handshake, Stray
from inspector.model.evidence.replies import (
    COMMAND_NOT_FOUND,
    NOT_FOUND_CODES,
    Attempt,
    Failure,
    FailureKind,
    Reply,
    Step,
)
from inspector.model.evidence.traffic import Connection
from inspector.model.manual_request import refuse_tool_call
from inspector.model.secrets.known_secrets import Secrets
from inspector.model.settings.target import Era, ServerTarget, Transport
from inspector.model.values import Json, member, string
from inspector.sources.wire.call import Call
from inspector.sources.wire.http.oauth import token_location
from inspector.sources.wire.identity import DEFAULT_IDENTITY, Identity
from inspector.sources.wire.json_rpc import JsonRpc
from inspector.sources.wire.monitor import Monitor
from inspector.sources.wire.negotiation import Negotiation, StartAgain
from inspector.sources.wire.pacing import Pacing
from inspector.sources.wire.process.launch import login_path_adds_folders
from inspector.sources.wire.process.stdio import StdioTransport
from inspector.sources.wire.recorder import Recorder
from inspector.sources.wire.session_headers import MODERN, Terms
from inspector.sources.wire.subscriptions import listen_for_list_changes, subscribe_to_files
from inspector.sources.wire.transport import CLOSED_BY_US, ByteTransport, ConnectionFailed, Receiver

_STATUSES_THAT_SUGGEST_SSE = (400, 404, 405)
_MAX_RENEWALS = 3  # of the session, for one request
_MAX_CONTINUATIONS = 8  # of one request, with its `requestState`
_CONTINUATION_PAUSE = 0.05
_UNANSWERED_ROUNDS = 2
_NEEDED_LOGIN_PATH = (
    "The command ran only with your login shell's PATH. A host that is started from the desktop may"
    " need PATH in the server's `env`."
)
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")
_UNSENDABLE = Failure(FailureKind.MALFORMED, "The request cannot be sent: it contains a lone surrogate.")


class Client:
    """An MCP client. Server and network errors are returned as a `Failure`; only internal errors raise."""

    handshake: Handshake

    def __init__(
        self,
        target: ServerTarget,
        monitor: Monitor,
        secrets: Secrets,
        identity: Identity = DEFAULT_IDENTITY,
        pacing: Pacing | None = None,
    ) -> None:
        self.target = target
        self.identity = identity
        self.transport = target.transport
        if target.command:
            self.transport = Transport.STDIO
        elif target.transport is Transport.AUTO:
            self.transport = Transport.HTTP
        self._era = identity.era or target.era
        number = monitor.traffic.next_connection_number()
        connection = Connection(number, identity.name, identity.capabilities, target, self._era)
        self._recorder = Recorder(monitor, secrets, connection)
        self.pacing = pacing or Pacing(monitor.notify)
        self._slots = asyncio.Semaphore(target.concurrency)
        self._rpc: JsonRpc | None = None
        self._failure_to_open: Failure | None = None
        self._closed = asyncio.Event()
        self._opening_early: asyncio.Task[Failure | None] | None = None
        self._uses_login_path = False
        self._listening: asyncio.Task[None] | None = None
        self._subscribing: asyncio.Task[None] | None = None
        self._renewing = asyncio.Lock()
        self._unanswered = 0
        self._large_messages: dict[bytes, Json] = {}  # shared by the siblings

    @property
    def failure(self) -> Failure | None:
        """Why the connection ended, unless `close` ended it."""
        if self._failure_to_open or self._rpc is None:
            return self._failure_to_open
        return self._rpc.failure

    @property
    def strays(self) -> tuple[Stray, ...]:
        if self._rpc is None:
            return ()
        return tuple(self._rpc.strays.values())

    @property
    def secrets(self) -> Secrets:
        return self._recorder.secrets

    @property
    def signed_in(self) -> bool:
        return self._recorder.signed_in

    def sibling(self, monitor: Monitor, *, timeout: float, concurrency: int) -> "Client":
        """Return an unopened client that connects as this open one did, and never signs in again."""
        # Another replica may accept the protocol that this one refused.
        was_refused = any(not each.failure or each.failure.answered for each in self.handshake.refused)
        target = replace(
            self.target,
            # Many sign-ins at once would spend one refresh token several times.
            headers={**self.target.headers, **self._recorder.credentials},
            era=Era.AUTO if was_refused else self.handshake.era,
            transport=self.transport,
            timeout=timeout,
            concurrency=min(concurrency, self.target.concurrency),
        )
        monitor = replace(monitor, open_browser=None)
        client = Client(target, monitor, self._recorder.secrets, self.identity, self.pacing)
        client._recorder.tls_context = self._recorder.tls_context
        client._recorder.picks_any_address = True
        client._recorder.large_messages = self._large_messages
        return client

    def first_stderr(self) -> str:
        if self._rpc and isinstance(self._rpc.transport, StdioTransport):
            return self._rpc.transport.first_stderr()
        return ""

    def last_stderr(self) -> str:
        if self._rpc and isinstance(self._rpc.transport, StdioTransport):
            return self._rpc.transport.last_stderr(50)
        return ""

    def end(self, failure: Failure) -> None:
        """Fail all pending and future requests."""
        if self._rpc:
            self._rpc.end(failure)

    async def wait_for_exit(self) -> None:
        """Give a stdio server time to exit and free its locks and ports, before it is started again."""
        if self._rpc and isinstance(self._rpc.transport, StdioTransport):
            await self._rpc.transport.wait_for_exit()

    async def close(self) -> None:
        self._closed.set()
        if self._rpc:
            await self._rpc.close()
        if self._opening_early:
            await asyncio.wait([self._opening_early])

    # Connecting

    def open_early(self) -> None:
        """Begin to connect in the background. `open` then waits for the outcome."""
        self._opening_early = asyncio.create_task(self._open(listens=True))

    async def open(self, *, listens: bool = True) -> Failure | None:
        """Connect and complete the handshake. Return the failure, if any."""
        if self._opening_early:
            return await self._opening_early
        return await self._open(listens=listens)

    async def _open(self, *, listens: bool) -> Failure | None:
        await self._load_transport()
        outcome = await self._connect()
        if isinstance(outcome, Failure) and self._may_be_sse(outcome):
            outcome = await self._connect_with_sse(outcome)
        elif isinstance(outcome, Failure) and outcome.exit_code == COMMAND_NOT_FOUND:
            outcome = await self._connect_with_login_path(outcome)
        if isinstance(outcome, Failure):
            self._failure_to_open = outcome
            return replace(outcome, evidence=outcome.evidence or self.last_stderr())
        self.handshake = outcome
        if listens and self._connected().terms.session_id:
            self.listen()  # a server with sessions may send us requests on the notification stream
        return None

    async def start_unopened(self) -> None:
        """Start the transport, and leave the handshake to a manual request. Check `failure` afterwards."""
        await self._load_transport()
        rpc = self._rpc = JsonRpc(self.target, self.identity, self._recorder, self._make_transport)
        if self._era is Era.MODERN:
            rpc.terms = MODERN
        try:
            await rpc.transport.start()
        except ConnectionFailed as error:
            self._failure_to_open = error.failure

    async def _load_transport(self) -> None:
        if self.target.url:
            # Import on a thread, so that the run can still be stopped meanwhile.
            await asyncio.to_thread(importlib.import_module, "inspector.sources.wire.http.streamable")

    def _may_be_sse(self, failure: Failure) -> bool:
        return self.target.transport is Transport.AUTO and failure.http_status in _STATUSES_THAT_SUGGEST_SSE

    async def _connect_with_sse(self, first: Failure) -> Handshake | Failure:
        self.transport = Transport.SSE
        second = await self._connect()
        if isinstance(second, Handshake) or Step.MESSAGE_ENDPOINT in (each.step for each in second.attempts):
            return second
        self.transport = Transport.HTTP
        if second.kind in (FailureKind.UNAUTHORIZED, FailureKind.THROTTLED):
            return second
        return replace(first, attempts=(*first.attempts, Attempt(Step.OLD_TRANSPORT, second)))

    async def _connect_with_login_path(self, first: Failure) -> Handshake | Failure:
        """Retry with the login shell's PATH, since the command may need another program (`npx`: `node`)."""
        if not await login_path_adds_folders(self.target):
            return first
        self._uses_login_path = True
        second = await self._connect()
        if isinstance(second, Handshake):
            self._recorder.monitor.notify(_NEEDED_LOGIN_PATH)
        return second

    async def _connect(self) -> Handshake | Failure:
        era = self._era
        if self.transport is Transport.SSE and era is Era.AUTO:
            era = Era.LEGACY
        outcome = await self._attempt(era)
        if isinstance(outcome, StartAgain):
            outcome = await self._attempt(outcome.era)
        assert not isinstance(outcome, StartAgain)
        return outcome

    async def _attempt(self, era: Era) -> Handshake | Failure | StartAgain:
        if self._closed.is_set():
            return CLOSED_BY_US
        outcome: Handshake | Failure | StartAgain
        try:
            rpc = await self._start_transport()
            asked = time.monotonic()
            waited_before = self.pacing.seconds_waited
            with self._recorder.secrets.activate():
                outcome = await Negotiation(rpc, self.pacing).open(era)
        except ConnectionFailed as error:
            outcome = error.failure
        rpc = self._connected()
        rpc.raise_internal_error()
        if isinstance(outcome, Handshake):
            seconds = max(0.0, time.monotonic() - asked - (self.pacing.seconds_waited - waited_before))
            return replace(outcome, startup_seconds=seconds, era_was_chosen=self._era is not Era.AUTO)
        await rpc.close()
        return outcome

    async def _start_transport(self) -> JsonRpc:
        """Start a transport. Retry while the SSE transport's event stream is throttled."""
        while not self._closed.is_set():
            rpc = self._rpc = JsonRpc(self.target, self.identity, self._recorder, self._make_transport)
            try:
                await rpc.transport.start()
                return rpc
            except ConnectionFailed as error:
                if error.failure.kind is not FailureKind.THROTTLED:
                    raise
                if final := self.pacing.slow_down(error.failure, time.monotonic()):
                    raise ConnectionFailed(final) from error
            await rpc.close()
            await self.pacing.wait_for_turn(self._closed)
        raise ConnectionFailed(CLOSED_BY_US)

    def _make_transport(self, receiver: Receiver) -> ByteTransport:
        self._recorder.transport = self.transport
        if self.transport is Transport.STDIO:
            return StdioTransport(
                self.target, self._recorder, receiver, uses_login_path=self._uses_login_path
            )
        from inspector.sources.wire.http import client, sse, streamable  # aiohttp is slow to import

        web = client.HttpClient(self.target, self._recorder, self.identity.user_agent)
        if self.transport is Transport.SSE:
            return sse.SseTransport(web, receiver)
        return streamable.HttpTransport(web, receiver)

    def _connected(self) -> JsonRpc:
        assert self._rpc, "open() comes first"
        return self._rpc

    # Requests

    async def request(self, method: str, params: Mapping[str, Json]) -> Reply:
        """Send a request, retrying if throttled or the session expired. `tools/call` raises `InputError`."""
        refuse_tool_call(method)
        for value in params.values():
            if isinstance(value, str) and not value.isascii() and _LONE_SURROGATE.search(value):
                return Reply(method, params, failure=_UNSENDABLE)
        rpc = self._connected()
        await self._slots.acquire()  # `async with` costs two more coroutines
        try:
            terms = rpc.terms
            reply = (await self.pacing.ask(rpc, method, params, terms)).reply
            if reply.failure and terms.session_id:
                reply = await self._retry_in_new_session(reply, terms)
            elif _request_state(reply) is not None:
                reply = await self._continue(reply)
        finally:
            self._slots.release()
        self._count_unanswered(reply.failure)
        return reply

    async def send_once(
        self, method: str, params: Mapping[str, Json], headers: Mapping[str, str], expects_reply: bool
    ) -> Call:
        """Send a message exactly as given, with no retry. `tools/call` raises `InputError`."""
        refuse_tool_call(method)
        rpc = self._connected()
        if not expects_reply:
            return await rpc.notify_manually(method, params, headers)
        call = await rpc.ask(method, params, rpc.terms, headers=headers)
        if method == "initialize":
            rpc.newest_session_id = call.issued_session_id  # so that `close` ends this session
        return call

    async def _retry_in_new_session(self, reply: Reply, terms: Terms) -> Reply:
        """If the session has expired, repeat the request in a new one."""
        rpc = self._connected()
        for _ in range(_MAX_RENEWALS):
            failure = reply.failure
            if not failure or failure.http_status != 404 or failure.code in NOT_FOUND_CODES:
                break
            async with self._renewing:
                if rpc.terms is terms:  # otherwise another request has renewed it
                    await self._renew_session()
            terms = rpc.terms
            reply = (await self.pacing.ask(rpc, reply.method, reply.params, terms)).reply
        return reply

    async def _renew_session(self) -> None:
        rpc = self._connected()
        with self._recorder.secrets.activate():
            outcome = await Negotiation(rpc, self.pacing).open_legacy(self.handshake.revision)
        if isinstance(outcome, Failure):
            message = f"The session expired, and a new one could not be opened. {outcome.message}"
            rpc.end(replace(outcome, kind=FailureKind.CLOSED, message=message))
        elif self._listening:
            self._listening.cancel()
            self._listening = None
            self.listen()

    async def _continue(self, first: Reply) -> Reply:
        """Repeat a request with the server's `requestState`, while the server asks for no other input.

        The reply keeps `requestState` in its params as evidence, since most methods must not ask for it.
        """
        rpc = self._connected()
        reply = first
        for earlier in range(_MAX_CONTINUATIONS):
            state = _request_state(reply)
            if state is None:
                break
            await asyncio.sleep(earlier * _CONTINUATION_PAUSE)
            params = {**first.params, "requestState": state}
            reply = (await self.pacing.ask(rpc, first.method, params, rpc.terms)).reply
        return reply

    def _count_unanswered(self, failure: Failure | None) -> None:
        """Give up on a server that has stopped responding, instead of waiting for each of its files."""
        if failure is None or failure.answered or failure.kind in (FailureKind.LIMIT, FailureKind.ERROR):
            self._unanswered = 0
            return
        if failure.kind is FailureKind.UNAUTHORIZED and self._recorder.monitor.expects_refusals:
            return
        self._unanswered += 1
        if self._unanswered >= _UNANSWERED_ROUNDS * max(self.target.concurrency, 4):
            self.end(failure)

    # Change notifications

    def listen(self) -> None:
        """Subscribe to change notifications until the connection is closed. A second call is harmless."""
        rpc = self._connected()
        if self._listening is None:
            self._listening = rpc.in_background(listen_for_list_changes(rpc))

    def subscribe(self, uris: Sequence[str]) -> None:
        """Subscribe to changes of these files too, the most important first. Only the first call counts."""
        rpc = self._connected()
        if self._subscribing is None:
            self._subscribing = rpc.in_background(subscribe_to_files(rpc, self.handshake.capabilities, uris))

    @property
    def has_changed(self) -> bool:
        """Whether a change notification has come that `wait_for_change` has not reported."""
        return self._rpc is not None and self._rpc.changed.is_set() and not self._rpc.ended.is_set()

    async def wait_for_change(self) -> None:
        """Wait for a new change notification, or for the connection to end."""
        rpc = self._connected()
        self.listen()
        await rpc.changed.wait()
        rpc.raise_internal_error()
        if not rpc.ended.is_set():
            rpc.changed.clear()


def _request_state(reply: Reply) -> str | None:
    if member(reply.result, "resultType") != "input_required" or member(reply.result, "inputRequests"):
        return None
    return string(reply.result, "requestState")


async def sign_out(target: ServerTarget) -> bool:
    """Revoke and delete the target's tokens. Return whether it had any."""
    if not target.url or not token_location.has_signed_in(target):
        return False
    await asyncio.to_thread(importlib.import_module, "inspector.sources.wire.http.oauth.sign_in")
    from inspector.sources.wire.http.oauth.sign_in import SignIn

    return await SignIn(target, Recorder(Monitor(), Secrets())).sign_out()
