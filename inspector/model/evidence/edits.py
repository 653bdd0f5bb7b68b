"""The outcome of a search for the edit that explains a digest mismatch."""

from collections.abc import Iterable
from enum import StrEnum

from inspector.model.frozen import frozen

_LONGER = 12  # each longer search multiplies the budget by this factor
_LONGEST = _LONGER**2


@frozen(slots=True)
class Splice:
    """A range of the served bytes, and the text that was there when the file was listed."""

    start: int
    end: int
    old: str = ""


class Budget(StrEnum):
    """The limit that ended a search before it had tried every edit."""

    FILE = "file"
    RUN = "run"
    PATIENCE = "patience"  # the user stopped it
    PENDING = "pending"  # it goes on after the run's first result


_ENDINGS = {
    Budget.FILE: "reached its limit for one file",
    Budget.RUN: "used up this file's share of the run's budget",
    Budget.PATIENCE: "was stopped",
}


@frozen(slots=True)
class EditSearch:
    effort: int = 1  # as a multiple of the normal budget
    splices: tuple[Splice, ...] = ()  # in order; none unless the edit was found
    ended_by: Budget | None = None
    ended_in: str = ""  # the first kind of edit that was not tried in full

    @property
    def ending(self) -> str | None:
        """A sentence that says where the search stopped early, if it did."""
        if self.ended_by is None or self.splices:
            return None
        if self.ended_by is Budget.PENDING:
            return "The search for an edit is pending."
        return f"The search for an edit {_ENDINGS[self.ended_by]} while looking for {self.ended_in}."

    @property
    def longer_effort(self) -> int:
        return min(self.effort * _LONGER, _LONGEST)

    @property
    def can_continue(self) -> bool:
        """Whether a longer search is possible. The first search skips the most expensive kinds of edit."""
        if self.splices or self.effort >= _LONGEST:
            return False
        return self.effort == 1 or self.ended_by is not None


def search_key(served: str | None, listed: str | None, listed_size: int | None) -> str:
    """Return the key of a search's outcome. Copies of the file, and later runs, get the same key."""
    return f"{served} {listed} {listed_size}"


def undo_splices(served: bytes, splices: Iterable[Splice]) -> bytes:
    """Return the bytes as they were before the edits."""
    parts = []
    position = 0
    for splice in splices:
        parts.append(served[position : splice.start])
        parts.append(splice.old.encode(errors="replace"))
        position = splice.end
    parts.append(served[position:])
    return b"".join(parts)
