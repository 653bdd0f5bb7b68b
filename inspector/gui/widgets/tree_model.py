"""The item model behind every tree. It counts all rows, but creates nodes only on demand."""

import itertools
from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import Any, overload

from PySide6.QtCore import QAbstractItemModel, QModelIndex, QObject, QPersistentModelIndex, Qt

from inspector.gui.widgets.basics import tooltip
from inspector.gui.widgets.cells import CELL_ROLES, TEXT, TOOLTIP
from inspector.gui.widgets.nodes import NO_ROWS, Children, FoldState, Node, Path

Index = QModelIndex | QPersistentModelIndex
ROOT = QModelIndex()

# Only this many rows of a list can start expanded, since each expanded row slows every update.
_OPEN_BY_DEFAULT = 200


class _Level:
    """The children of one row at one update. A model index stores the number of its level."""

    def __init__(self, number: int, path: Path, children: Children) -> None:
        self.number = number
        self.path = path
        self.items = list(children.items)
        self.ids = list(map(children.id_of, self.items))
        self.folds = list(map(children.fold_of, self.items))
        self.below: dict[int, _Level] = {}  # by row
        self.nodes: dict[int, Node] = {}  # by row
        self.indexes: dict[int, QModelIndex] = {}  # by row; cached, since creating an index is slower
        self._node_of = children.node_of

    @cached_property
    def rows(self) -> dict[Hashable, int]:
        return {identifier: row for row, identifier in enumerate(self.ids)}

    def node(self, row: int) -> Node:
        if row not in self.nodes:
            self.nodes[row] = self._node_of(self.items[row])
        return self.nodes[row]

    def has_shape_of(self, other: "_Level") -> bool:
        return self.ids == other.ids and self.folds == other.folds


class TreeModel(QAbstractItemModel):
    """A model with the children of each row that is expanded or is an ancestor of the selection."""

    def __init__(self, parent: QObject, columns: int, headers: Sequence[str]) -> None:
        super().__init__(parent)
        self.open_paths: set[Path] = set()
        self._columns = columns
        self._headers = headers
        self._numbers = itertools.count(1)
        self._top = _Level(0, (), NO_ROWS)
        self._by_path: dict[Path, _Level] = {(): self._top}
        self._by_number = {0: self._top}

    def update(self, roots: Children, chosen_folds: dict[Path, bool], selected: Path) -> None:
        """Replace the rows. `chosen_folds` has the rows that the user expanded or collapsed."""
        levels = self._read_levels(roots, chosen_folds, selected)
        before = self._by_path
        if levels.keys() == before.keys() and all(levels[path].has_shape_of(before[path]) for path in levels):
            self._take(levels)
            for level in before.values():
                self._announce_cells(level)
            return

        # One signal for all moves: a filter may remove thousands of separate ranges.
        self.layoutAboutToBeChanged.emit()
        held = self.persistentIndexList()
        places = [(self.path_of(index), index.column()) for index in held]
        self._take(levels)
        self.changePersistentIndexList(held, [self.index_of(path, column) for path, column in places])
        self.layoutChanged.emit()

    def _read_levels(
        self, roots: Children, chosen_folds: dict[Path, bool], selected: Path
    ) -> dict[Path, _Level]:
        levels: dict[Path, _Level] = {}
        self.open_paths = set()
        chosen_below: dict[Path, set[Hashable]] = {}
        for path in [*chosen_folds, *ancestors(selected)]:
            chosen_below.setdefault(path[:-1], set()).add(path[-1])

        def read(path: Path, children: Children) -> _Level:
            level = self._new_level(path, children)
            levels[path] = level
            by_default = {
                row for row, fold in enumerate(level.folds[:_OPEN_BY_DEFAULT]) if fold is FoldState.OPEN
            }
            chosen = {level.rows[each] for each in chosen_below.get(path, ()) if each in level.rows}
            for row in by_default | chosen:
                inner = (*path, level.ids[row])
                if level.folds[row] is FoldState.LEAF or level.rows[inner[-1]] != row:
                    continue
                is_open = chosen_folds.get(inner, row in by_default)
                if is_open:
                    self.open_paths.add(inner)
                if is_open or inner in ancestors(selected):
                    read_children = level.node(row).children
                    if read_children:
                        level.below[row] = read(inner, read_children())
            return level

        read((), roots)
        return levels

    def _new_level(self, path: Path, children: Children) -> _Level:
        """Create a level. If the path had a level before, reuse its number, so that indexes stay valid."""
        old = self._by_path.get(path)
        if old is None:
            return _Level(next(self._numbers), path, children)
        level = _Level(old.number, path, children)
        level.indexes = old.indexes
        if "rows" in vars(old) and level.ids == old.ids:
            level.rows = old.rows
        return level

    def _take(self, levels: dict[Path, _Level]) -> None:
        self._top = levels[()]
        self._by_path = levels
        self._by_number = {level.number: level for level in levels.values()}

    def _announce_cells(self, old: _Level) -> None:
        """Emit `dataChanged` for the rows whose nodes were created. No view has seen the other rows."""
        if old.nodes:
            first = self.createIndex(min(old.nodes), 0, old.number)
            last = self.createIndex(max(old.nodes), self._columns - 1, old.number)
            self.dataChanged.emit(first, last)

    def node_at(self, index: Index) -> Node:
        return self._by_number[index.internalId()].node(index.row())

    def path_of(self, index: Index) -> Path:
        if not index.isValid():
            return ()
        level = self._by_number[index.internalId()]
        return (*level.path, level.ids[index.row()])

    def index_of(self, path: Path, column: int = 0) -> QModelIndex:
        level = self._by_path.get(path[:-1])
        if not path or level is None or path[-1] not in level.rows:
            return QModelIndex()
        return self.createIndex(level.rows[path[-1]], column, level.number)

    def _level_below(self, parent: Index) -> _Level | None:
        column = parent.column()
        if column < 0:
            return self._top
        if column > 0:
            return None
        return self._by_number[parent.internalId()].below.get(parent.row())

    # A view calls `index` and `hasChildren` for every row each time that it lays out: keep them short.

    def index(self, row: int, column: int, parent: Index = ROOT) -> QModelIndex:
        level = self._level_below(parent)
        if level is None or not 0 <= row < len(level.ids) or not 0 <= column < self._columns:
            return QModelIndex()
        if column > 0:
            return self.createIndex(row, column, level.number)
        if row not in level.indexes:
            level.indexes[row] = self.createIndex(row, 0, level.number)
        return level.indexes[row]

    def hasChildren(self, parent: Index = ROOT) -> bool:
        column = parent.column()
        if column < 0:
            return bool(self._top.ids)
        return column == 0 and self._by_number[parent.internalId()].folds[parent.row()] is not FoldState.LEAF

    @overload
    def parent(self) -> QObject | None: ...
    @overload
    def parent(self, child: Index) -> QModelIndex: ...
    def parent(self, child: Index | None = None) -> QObject | QModelIndex | None:
        if child is None:
            return QObject.parent(self)
        if not child.isValid():
            return QModelIndex()
        return self.index_of(self._by_number[child.internalId()].path)

    def rowCount(self, parent: Index = ROOT) -> int:
        level = self._level_below(parent)
        if level is None:
            return 0
        return len(level.ids)

    def columnCount(self, parent: Index = ROOT) -> int:
        return self._columns

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = TEXT) -> Any:
        if role == TEXT and orientation is Qt.Orientation.Horizontal and 0 <= section < len(self._headers):
            return self._headers[section]
        return None

    def data(self, index: Index, role: int = TEXT) -> Any:
        if role == TOOLTIP and index.isValid():
            return tooltip(self.node_at(index).tip)
        if role in CELL_ROLES and index.isValid():
            cells = self.node_at(index).cells
            if index.column() < len(cells):
                return cells[index.column()].data(role)
        return None


def ancestors(path: Path) -> list[Path]:
    return [path[:depth] for depth in range(1, len(path))]
