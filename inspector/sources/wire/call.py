"""One message to the server, and its outcome."""

import asyncio
import time
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass, field

from inspector.model.evidence.replies import Failure, Reply
from inspector.model.evidence.traffic import HttpDetails
from inspector.model.values import Json


@dataclass(eq=False, slots=True)
class Call:
    number: int  # in the traffic log; for a request, also its id
    method: str
    params: Mapping[str, Json] = field(default_factory=dict)
    started: float = field(default_factory=time.time)

    request: bytes = b""
    upload: AsyncIterator[bytes] | None = None  # sent instead of `request`, if that is too long to keep
    headers: Mapping[str, str] = field(default_factory=dict)
    edited_headers: Mapping[str, str] | None = None  # the headers that the user set in a manual request
    is_modern: bool = False
    expects_reply: bool = False
    ends_if_acknowledged: bool = False  # a subscription that only shows whether the server accepts it

    response: bytes = b""
    http: HttpDetails | None = None
    response_headers: Mapping[str, str] | None = None  # not masked
    issued_session_id: str | None = None

    settled: bool = False
    result: Json = None
    failure: Failure | None = None

    _clock: asyncio.Timeout | None = None
    _seconds: float | None = None
    _deadline: float | None = None  # in the event loop's time, while no timer is set for it
    _waiter: asyncio.Future[None] | None = None

    @property
    def reply(self) -> Reply:
        return Reply(self.method, self.params, self.result, self.failure, self.number)

    def settle(self, result: Json = None, failure: Failure | None = None) -> None:
        """Set the outcome, unless it is already set."""
        if self.settled:
            return
        self.settled = True
        self.result = result
        self.failure = failure
        if self._waiter and not self._waiter.done():
            self._waiter.set_result(None)

    def until_settled(self) -> asyncio.Future[None]:
        self._waiter = asyncio.get_running_loop().create_future()
        return self._waiter

    def time_limit(self, seconds: float | None, *, sets_timer: bool = True) -> asyncio.Timeout:
        """Return the call's timeout. Without `sets_timer`, it takes effect only after `set_timer`."""
        self._seconds = seconds
        deadline = None if seconds is None else asyncio.get_running_loop().time() + seconds
        if sets_timer:
            self._clock = asyncio.Timeout(deadline)
        else:
            self._clock = asyncio.Timeout(None)
            self._deadline = deadline
        return self._clock

    def set_timer(self) -> None:
        if self._deadline is not None:
            self._expire_in(self._deadline - asyncio.get_running_loop().time())

    def stop_clock(self) -> None:
        """Suspend the timeout, since a sign-in takes as long as the user needs."""
        if not self.settled:
            self._expire_in(None)

    def restart_clock(self) -> None:
        if not self.settled:
            self._expire_in(self._seconds)

    def interrupt(self, failure: Failure) -> None:
        """Fail the call, and wake whatever is waiting under its timeout."""
        self.settle(failure=failure)
        self._expire_in(0)

    def _expire_in(self, seconds: float | None) -> None:
        self._deadline = None
        if self._clock is None or self._clock.expired():
            return
        if seconds is None:
            self._clock.reschedule(None)
        else:
            self._clock.reschedule(asyncio.get_running_loop().time() + seconds)
