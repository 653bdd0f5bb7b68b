"""The history of selections, for Back and Forward."""

from inspector.gui.targets.open_target import OpenTarget
from inspector.gui.targets.selection import TreeSelection
from inspector.model.frozen import frozen

_LONGEST = 200


@frozen
class Position:
    """The selected tab of the detail pane, and its scroll position."""

    tab: str
    scrolled: int


@frozen
class HistoryEntry:
    place: TreeSelection
    position: Position


class BackForward:
    """The selections that Back and Forward lead to. In each list, the nearest selection is last."""

    def __init__(self) -> None:
        self.behind: list[HistoryEntry] = []
        self.ahead: list[HistoryEntry] = []

    def leave(self, entry: HistoryEntry) -> None:
        self.behind = [*self.behind[1 - _LONGEST :], entry]
        self.ahead = []

    def step(self, direction: int, current: HistoryEntry) -> HistoryEntry | None:
        """Go back (-1) or forward (1), and return the entry there, if any."""
        source, destination = (self.behind, self.ahead) if direction < 0 else (self.ahead, self.behind)
        if not source:
            return None
        destination.append(current)
        return source.pop()

    def forget(self, opened: OpenTarget) -> None:
        for entries in (self.behind, self.ahead):
            entries[:] = [entry for entry in entries if entry.place.opened is not opened]
