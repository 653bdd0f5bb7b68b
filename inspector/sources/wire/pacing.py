"""How many requests are in flight, and how long to wait when a server asks us to slow down."""

import asyncio
import contextlib
import time
from collections.abc import Callable, Mapping

from inspector.model.replies import Failure, FailureKind
from inspector.model.values import Json
from inspector.sources.wire.call import Call
from inspector.sources.wire.json_rpc import JsonRpc
from inspector.sources.wire.terms import Terms

_THROTTLED_ATTEMPTS = 8
_LONGEST_PAUSE = 120.0


class Pacing:
    def __init__(self, concurrency: int, tell: Callable[[str], None]) -> None:
        self.slots = asyncio.Semaphore(concurrency)
        self.width = concurrency
        self._wanted_width = concurrency
        self._resume_at = 0.0
        self._tell = tell

    def release_slot(self) -> None:
        if self.width > self._wanted_width:
            self.width -= 1
        else:
            self.slots.release()

    @property
    def is_paused(self) -> bool:
        return time.monotonic() < self._resume_at

    async def wait_out_pause(self, ended: asyncio.Event) -> None:
        while self.is_paused and not ended.is_set():
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(ended.wait(), self._resume_at - time.monotonic())

    def slow_down(self, call: Call, attempts: int) -> bool:
        """Gives whether the throttled call is worth another attempt."""
        pause = call.retry_after or min(0.25 * 2**attempts, 8)
        if attempts >= _THROTTLED_ATTEMPTS or pause > _LONGEST_PAUSE:
            return False
        if not self.is_paused:
            self._wanted_width = max(1, self._wanted_width // 2)
            self._tell(f"The server asks to slow down; waiting {pause:g} s.")
        self._resume_at = max(self._resume_at, time.monotonic() + pause)
        return True


def _still_throttled(call: Call) -> Failure:
    assert call.http
    message = f"The server keeps answering HTTP {call.http.status}"
    if call.retry_after:
        message += f" and asks to wait {call.retry_after:g} s"
    return Failure(
        FailureKind.THROTTLED,
        f"{message}.",
        http_status=call.http.status,
        next_step="Try again later, or with a lower --concurrency.",
    )


async def ask_patiently(
    rpc: JsonRpc, pacing: Pacing, method: str, params: Mapping[str, Json], terms: Terms
) -> Call:
    """Ask again while the server throttles, and once more if the HTTP connection breaks."""
    attempts = 0
    while True:
        if pacing.is_paused:
            await pacing.wait_out_pause(rpc.ended)
        call = await rpc.ask(method, params, terms)
        attempts += 1
        if call.failure is None or call.http is None or rpc.ended.is_set():
            return call
        if call.retry_after is not None:
            if not pacing.slow_down(call, attempts):
                call.failure = _still_throttled(call)
                return call
        elif attempts > 1 or call.failure.kind is not FailureKind.CLOSED:
            # A kept-alive connection can be closed just as we use it, so one break means nothing.
            return call
