"""The places that the user has been to, for Back and Forward."""

from dataclasses import dataclass

from inspector.gui.targets.open_target import OpenTarget
from inspector.gui.targets.selection import TreeSelection

_LONGEST = 200


@dataclass(frozen=True)
class Position:
    """How a place was being looked at."""

    tab: str
    scrolled: int


@dataclass(frozen=True)
class HistoryStop:
    place: TreeSelection
    position: Position


class BackForward:
    def __init__(self) -> None:
        self.behind: list[HistoryStop] = []
        self.ahead: list[HistoryStop] = []

    def leave(self, visit: HistoryStop) -> None:
        self.behind = [*self.behind[1 - _LONGEST :], visit]
        self.ahead = []

    def back(self, now: HistoryStop) -> HistoryStop:
        self.ahead.append(now)
        return self.behind.pop()

    def forward(self, now: HistoryStop) -> HistoryStop:
        self.behind.append(now)
        return self.ahead.pop()

    def forget(self, opened: OpenTarget) -> None:
        self.behind = [visit for visit in self.behind if visit.place.opened is not opened]
        self.ahead = [visit for visit in self.ahead if visit.place.opened is not opened]
