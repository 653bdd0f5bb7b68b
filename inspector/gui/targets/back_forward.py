"""The places that the user has been to, for Back and Forward."""

from dataclasses import dataclass

from inspector.gui.targets.open_target import OpenTarget
from inspector.gui.targets.selection import Place

_LONGEST = 200


@dataclass(frozen=True)
class Position:
    """How a place was being looked at."""

    tab: str
    scrolled: int


@dataclass(frozen=True)
class Visit:
    place: Place
    position: Position


class Trail:
    def __init__(self) -> None:
        self.behind: list[Visit] = []
        self.ahead: list[Visit] = []

    def leave(self, visit: Visit) -> None:
        self.behind = [*self.behind[1 - _LONGEST :], visit]
        self.ahead = []

    def back(self, now: Visit) -> Visit:
        self.ahead.append(now)
        return self.behind.pop()

    def forward(self, now: Visit) -> Visit:
        self.behind.append(now)
        return self.ahead.pop()

    def forget(self, opened: OpenTarget) -> None:
        self.behind = [visit for visit in self.behind if visit.place.opened is not opened]
        self.ahead = [visit for visit in self.ahead if visit.place.opened is not opened]
