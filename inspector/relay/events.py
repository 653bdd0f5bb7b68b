"""The events of a relayed connection, which are queued for the recording thread."""

from typing import NamedTuple


class Chunk(NamedTuple):
    stream: str  # host, server or log
    at: float
    content: bytes  # empty at the end of the stream


class Signalled(NamedTuple):
    at: float
    name: str


class Ended(NamedTuple):
    at: float
    status: int  # negative for a signal
    problem: str  # why the server could not be started


class Overrun(NamedTuple):
    at: float


RelayEvent = Chunk | Signalled | Ended | Overrun
