"""What a transport does, whom it tells, and the failures that all of them share."""

from collections.abc import Mapping
from typing import Protocol

from inspector.model import limits
from inspector.model.evidence.replies import Failure, FailureKind
from inspector.model.text import show_size
from inspector.sources.wire.call import Call

CLOSED = Failure(FailureKind.CLOSED, "The server closed the connection before it answered.")
CLOSED_BY_US = Failure(FailureKind.STOPPED, "The connection was closed.")
TOO_LARGE = Failure(
    FailureKind.LIMIT,
    f"A message is larger than the limit of {show_size(limits.MESSAGE_BYTES)}.",
    next_step="End each message, and send a large listing in pages.",
)


def timed_out(what: str, seconds: float) -> Failure:
    return Failure(
        FailureKind.TIMEOUT,
        f"Timed out after {seconds:g} s waiting for {what}.",
        next_step="If the server is only slow, raise the timeout (--timeout).",
    )


class ConnectionFailed(Exception):
    """The server or the network is at fault. Any other exception in a transport is a fault of ours."""

    def __init__(self, failure: Failure) -> None:
        super().__init__(failure.message)
        self.failure = failure


class Receiver(Protocol):
    def receive(self, raw: bytes, answering: Call | None = None) -> bool:
        """Take what arrived, and give whether it was a message.

        `answering` is the call on whose own response it came.
        """

    def end(self, failure: Failure) -> None:
        """Nothing more can arrive."""

    def crash(self, error: Exception) -> None:
        """An exception of our own arose where no caller could get it."""


class ByteTransport(Protocol):
    async def start(self) -> None: ...

    async def send(self, call: Call) -> None:
        """The answer goes to the receiver, before or after this returns."""

    async def listen(self, headers: Mapping[str, str]) -> bool:
        """Read notifications from a separate stream until there is none. Return whether one was ever open."""
        return False

    async def close(self, session_headers: Mapping[str, str]) -> None:
        """Safe at any point of `start`. The headers name the session to end, if there is one."""
