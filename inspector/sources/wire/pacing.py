"""Slows requests down while a server throttles them, and speeds up again when it stops."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from typing import Any

from inspector.model.evidence.replies import Failure, FailureKind
from inspector.model.values import Json
from inspector.sources.wire.call import Call
from inspector.sources.wire.json_rpc import JsonRpc
from inspector.sources.wire.session_headers import Terms
from inspector.sources.wire.throttling import requested_delay

_GIVE_UP_SECONDS = 120.0  # long enough to outlast a per-minute rate limit
_FIRST_INTERVAL = 0.05
_SHORTEST_INTERVAL = 0.001
_SPEED_UP = 0.9
_FIRST_BACKOFF = 0.1
_LONGEST_BACKOFF = 4.0
_REFUSALS_THAT_SLOW = 3  # a request that is refused more often has its own limit, so stop slowing the rest
_POLL_SECONDS = 0.1


class Pacing:
    """The rate of requests to one server, shared by all connections to it, since they share its rate limit.

    The interval between requests doubles when a request is throttled, and shrinks with each accepted request.
    While all are refused, single requests test the server, with an exponential backoff.
    """

    def __init__(self, notify: Callable[[str], None]) -> None:
        self.seconds_waited = 0.0
        self.refusal: Failure | None = None  # set while the server accepts no request
        self.last_accepted = 0.0  # when a request last ended without being throttled
        self._notify = notify
        self._queue = asyncio.Lock()
        self._interval = 0.0
        self._backoff = 0.0
        self._last_sent = 0.0
        self._last_slowed = 0.0
        self._resume_at = 0.0  # the end of the delay that the server asked for
        self._blocked_since: float | None = None

    async def ask(self, rpc: JsonRpc, method: str, params: Mapping[str, Json], terms: Terms) -> Call:
        """Send a request. Retry while the server throttles, and once more if the HTTP connection breaks."""
        call = await self.send(rpc, lambda: rpc.ask(method, params, terms))
        if call.http and call.failure and call.failure.kind is FailureKind.CLOSED and not rpc.ended.is_set():
            # A kept-alive connection can be closed just as we use it, so one break is not a fault.
            call = await self.send(rpc, lambda: rpc.ask(method, params, terms))
        return call

    async def send(self, rpc: JsonRpc, send_once: Callable[[], Awaitable[Call]]) -> Call:
        """Send a message, and retry while it is throttled. If that never stops, end the connection."""
        refusals = 0
        while True:
            if self._is_slowed():
                await self.wait_for_turn(rpc.ended)
            sent_at = time.monotonic()
            call = await send_once()
            if rpc.ended.is_set():
                return call
            if call.failure is None or call.failure.kind is not FailureKind.THROTTLED:
                self._speed_up()
                return call
            final = self.slow_down(call.failure, sent_at, refusals)
            if final:
                call.failure = final
                rpc.end(final)
                return call
            refusals += 1

    def _is_slowed(self) -> bool:
        return bool(self._interval or self._backoff) or self._resume_at >= time.monotonic()

    async def wait_for_turn(self, ended: asyncio.Event) -> None:
        """Wait until the next request is due, or the connection has ended."""
        async with self._queue:
            while not ended.is_set():
                now = time.monotonic()
                due = max(self._resume_at, self._last_sent + max(self._interval, self._backoff))
                if now >= due:
                    self._last_sent = now
                    return
                await asyncio.sleep(min(due - now, _POLL_SECONDS))  # a reply may move the due time
                self.seconds_waited += time.monotonic() - now

    async def wait_for(self, task: asyncio.Task[Any], seconds: float) -> None:
        """Wait until the task is done, or `seconds` have passed in which no request was delayed."""
        waited = None
        while not task.done() and waited != self.seconds_waited:
            waited = self.seconds_waited
            await asyncio.wait([task], timeout=seconds)

    def slow_down(self, failure: Failure, sent_at: float, earlier_refusals: int = 0) -> Failure | None:
        """Record a throttled request. Return the failure to report if it is time to give up."""
        now = time.monotonic()
        delay = requested_delay(failure)
        self.refusal = failure
        if self._blocked_since is None:
            self._blocked_since = now
        if now - self._blocked_since + delay > _GIVE_UP_SECONDS:
            reason = f"It accepted no request for {now - self._blocked_since:.0f} s."
            if delay:
                reason = f"It asks to wait {delay:,.0f} s."
            return replace(failure, message=f"{failure.message} {reason}")
        self._resume_at = max(self._resume_at, now + delay)
        if sent_at < self._last_slowed:
            return None  # it was already in flight, so it says nothing about the new rate
        if not self._last_slowed:
            self._notify("The server is throttling requests, so they are sent more slowly.")
        if not self._backoff and earlier_refusals < _REFUSALS_THAT_SLOW:
            self._interval = min(2 * self._interval or _FIRST_INTERVAL, _LONGEST_BACKOFF)
        self._backoff = min(2 * self._backoff or _FIRST_BACKOFF, _LONGEST_BACKOFF)
        self._last_slowed = self._last_sent = now
        return None

    def _speed_up(self) -> None:
        self.refusal = None
        self.last_accepted = time.monotonic()
        self._blocked_since = None
        self._backoff = 0.0
        self._interval *= _SPEED_UP
        if self._interval < _SHORTEST_INTERVAL:
            self._interval = 0.0
