"""The bars that show when each exchange of a run was in progress."""

from collections.abc import Iterable
from typing import NamedTuple

from inspector.model.evidence.traffic import Exchange

_LONGEST_PAUSE = 1.0  # seconds
_OPEN_ENDED = "subscriptions/listen"  # lasts as long as its connection, so it must not stretch the axis


class Bar(NamedTuple):
    """The start and end of an exchange, as fractions of the timeline's width."""

    start: float
    end: float


class Timeline:
    """The time axis of one run. Long idle pauses are left out, since they would shrink the bars."""

    def __init__(self, exchanges: Iterable[Exchange]) -> None:
        """Lay out the exchanges, which must be sorted by start time."""
        self.seconds = 0.0
        self._starts: dict[int, float] = {}
        origin = None
        for exchange in exchanges:
            if origin is None or exchange.started - origin > self.seconds + _LONGEST_PAUSE:
                origin = exchange.started - self.seconds
            start = exchange.started - origin
            self._starts[exchange.number] = start
            if exchange.method != _OPEN_ENDED:
                self.seconds = max(self.seconds, start + exchange.seconds)

    def __len__(self) -> int:
        return len(self._starts)

    def bar_of(self, exchange: Exchange) -> Bar:
        if self.seconds <= 0:
            return Bar(0, 0)
        start = self._starts[exchange.number]
        return Bar(min(start / self.seconds, 1), min((start + exchange.seconds) / self.seconds, 1))
