"""The interface of a transport and of its receiver, and the failures that all transports share."""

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
    next_step="Check that each message is terminated, and split a large listing into pages.",
)


def timed_out(what: str, seconds: float) -> Failure:
    return Failure(
        FailureKind.TIMEOUT,
        f"Timed out after {seconds:g} s waiting for {what}.",
        next_step="If the server is only slow, raise the timeout (--timeout).",
    )


class ConnectionFailed(Exception):
    """A failure of the server or the network. Any other exception in a transport is an internal error."""

    def __init__(self, failure: Failure) -> None:
        super().__init__(failure.message)
        self.failure = failure


class Receiver(Protocol):
    def receive(self, raw: bytes, answering: Call | None = None) -> bool:
        """Handle received bytes, and return whether they were a message.

        `answering` is the call in whose HTTP response they arrived.
        """

    def end(self, failure: Failure) -> None:
        """Report that the connection has ended."""

    def crash(self, error: Exception) -> None:
        """Report an internal error from a callback or background task, which has no caller to raise to."""


class ByteTransport(Protocol):
    async def start(self) -> None: ...

    async def send(self, call: Call) -> None:
        """Send a message. The response goes to the receiver, before or after this returns."""

    async def listen(self, headers: Mapping[str, str]) -> bool:
        """Read the notification stream until the server refuses it. Return whether it ever opened."""
        return False

    async def close(self, session_headers: Mapping[str, str]) -> None:
        """Close the transport, even during `start`. The headers identify the session to end, if any."""
