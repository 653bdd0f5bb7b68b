"""How a part of the screen describes its tree."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from operator import attrgetter
from typing import Any, NamedTuple

from inspector.gui.widgets.cells import Cell

Path = tuple[Hashable, ...]  # the ids from the top of a tree down to one row


class FoldState(Enum):
    """How a row stands until the user opens or closes it."""

    LEAF = auto()
    CLOSED = auto()
    OPEN = auto()


def _leaf(item: object) -> FoldState:
    return FoldState.LEAF


class Children(NamedTuple):
    """The rows below one row, as items of any kind.

    `id_of` and `fold_of` are asked about every item at each update, so they must be cheap.
    `node_of` is asked only about rows that are drawn, selected or open.
    """

    items: Sequence[Any]
    id_of: Callable[[Any], Hashable]
    node_of: Callable[[Any], "Node"]
    fold_of: Callable[[Any], FoldState] = _leaf

    def followed_by(self, others: "Children") -> "Children":
        """Rows of two kinds in one list."""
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


@dataclass(frozen=True, slots=True)
class Node:
    id: Hashable  # tells it from its siblings, and stays the same from update to update
    cells: tuple[Cell, ...]
    payload: Any = None
    children: Callable[[], Children] | None = None
    fold: FoldState = FoldState.LEAF
    tip: str = ""


def listed(nodes: Sequence[Node]) -> Children:
    """For a list so short that all its nodes can be made at once."""
    return Children(nodes, attrgetter("id"), lambda node: node, attrgetter("fold"))


def notice(*cells: Cell) -> Children:
    """One row that says why there are no others."""
    return listed([Node("notice", cells)])
