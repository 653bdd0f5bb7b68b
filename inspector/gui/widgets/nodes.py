"""The types with which a view describes the rows of its tree."""

from collections.abc import Callable, Hashable, Sequence
from enum import Enum, auto
from typing import Any, NamedTuple

from inspector.gui.widgets.cells import Cell
from inspector.model.frozen import frozen

Path = tuple[Hashable, ...]  # the ids from the top of a tree down to one row


class FoldState(Enum):
    """The initial state of a tree row: without children, collapsed or expanded."""

    LEAF = auto()
    CLOSED = auto()
    OPEN = auto()


def always(fold: FoldState) -> Callable[[Any], FoldState]:
    """Return a `fold_of` for rows that all start in the same state."""
    return lambda item: fold


class Children(NamedTuple):
    """The rows below one row, as items of any kind.

    `id_of` and `fold_of` are called for every item at each update, so they must be cheap.
    An id is unique among its siblings, and stable across updates.
    `node_of` is called only for rows that are drawn, selected or expanded.
    """

    items: Sequence[Any]
    id_of: Callable[[Any], Hashable]
    node_of: Callable[[Any], "Node"]
    fold_of: Callable[[Any], FoldState] = always(FoldState.LEAF)

    def followed_by(self, others: "Children") -> "Children":
        """Join rows of two kinds into one list."""
        if not others.items:
            return self
        if not self.items:
            return others
        pairs = [(kind, item) for kind in (self, others) for item in kind.items]
        return Children(
            pairs,
            lambda pair: pair[0].id_of(pair[1]),
            lambda pair: pair[0].node_of(pair[1]),
            lambda pair: pair[0].fold_of(pair[1]),
        )


@frozen(slots=True)
class Node:
    """One row of a tree: its cells, and the `payload` that the tree reports when the row is selected."""

    cells: tuple[Cell, ...]
    payload: Any = None
    children: Callable[[], Children] | None = None
    tip: str = ""


NO_ROWS = Children((), id, Node)


def notice(*cells: Cell) -> Children:
    """Return a single row that says why the tree is empty."""
    return Children(["notice"], str, lambda _: Node(cells))
