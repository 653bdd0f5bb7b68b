"""A sortable table over any list."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from PySide6.QtCore import QAbstractTableModel, QEvent, QModelIndex, QSignalBlocker, Qt, Signal
from PySide6.QtGui import QKeyEvent, QKeySequence
from PySide6.QtWidgets import QHeaderView, QMenu, QTableView

from inspector.gui.widgets.basics import copy, set_context_menu, tooltip
from inspector.gui.widgets.cells import ALIGNMENT, CELL_ROLES, TEXT, TOOLTIP, Cell
from inspector.gui.widgets.matches import MatchDelegate, Search
from inspector.gui.widgets.tree_model import ROOT, Index

_SPOKEN = Qt.ItemDataRole.AccessibleTextRole.value


class Column(NamedTuple):
    title: str
    cell: Callable[[Any], Cell]
    width: int | None = None  # in characters; `None` takes the remaining width
    number: Callable[[Any], float] | None = None  # sorts by this, and aligns right
    whole: Callable[[Any], str] | None = None  # what is copied, where the cell shows only a part
    order: Callable[[Any], str] | None = None  # sorts by this instead of the text

    def text_of(self, item: Any) -> str:
        if self.whole:
            return self.whole(item)
        return self.cell(item).text

    @property
    def alignment(self) -> Qt.AlignmentFlag:
        if self.number:
            return Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        return Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter


class TableModel(QAbstractTableModel):
    def __init__(self, parent: QTableView) -> None:
        super().__init__(parent)
        self.columns: Sequence[Column] = ()
        self.items: Sequence[Any] = ()

    def replace(self, items: Sequence[Any], columns: Sequence[Column]) -> None:
        self.beginResetModel()
        self.items = items
        self.columns = columns
        self.endResetModel()

    def rowCount(self, parent: Index = ROOT) -> int:
        if parent.isValid():
            return 0
        return len(self.items)

    def columnCount(self, parent: Index = ROOT) -> int:
        if parent.isValid():
            return 0
        return len(self.columns)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = TEXT) -> Any:
        if orientation is not Qt.Orientation.Horizontal or not 0 <= section < len(self.columns):
            return None
        if role == ALIGNMENT:
            return self.columns[section].alignment
        if role == TEXT:
            return self.columns[section].title
        return None

    def data(self, index: Index, role: int = TEXT) -> Any:
        if not index.isValid():
            return None
        column = self.columns[index.column()]
        item = self.items[index.row()]
        if role in CELL_ROLES:
            return column.cell(item).data(role)
        if role == TOOLTIP:
            return tooltip(column.text_of(item))
        if role == _SPOKEN and not column.cell(item).text:
            return column.text_of(item)  # the cell has only an icon
        if role == ALIGNMENT:
            return column.alignment
        return None


def _titles(columns: Sequence[Column]) -> list[str]:
    return [column.title for column in columns]


class Table(QTableView):
    chosen = Signal()
    opened = Signal(object)

    def __init__(self, purpose: str, lines: int = 1) -> None:
        super().__init__()
        self.setAccessibleName(purpose)
        self._model = TableModel(self)
        self._unsorted: Sequence[Any] = ()
        self.setModel(self._model)
        self.setShowGrid(False)
        self.setWordWrap(lines > 1)
        self.setTabKeyNavigation(False)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(lines * self.fontMetrics().height() + 8)
        header = self.horizontalHeader()
        header.setHighlightSections(False)
        header.setMinimumSectionSize(40)
        header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        header.setSortIndicatorShown(True)
        header.sortIndicatorChanged.connect(self._on_sort)
        self.selectionModel().currentRowChanged.connect(self.chosen)
        self.activated.connect(self._on_activated)
        set_context_menu(self, self.fill_menu)

    @property
    def item(self) -> Any:
        index = self.currentIndex()
        if not index.isValid():
            return None
        return self._model.items[index.row()]

    @property
    def items(self) -> Sequence[Any]:
        """The items, in the order of the rows."""
        return self._model.items

    def row_texts(self) -> Iterator[str]:
        for item in self._model.items:
            yield "\t".join(column.text_of(item) for column in self._model.columns)

    def show_items(self, items: Sequence[Any], columns: Sequence[Column]) -> None:
        """Replace the items, and keep the selection and the scroll position."""
        selected = self.item
        scrolled = self.verticalScrollBar().value()
        has_new_columns = _titles(columns) != _titles(self._model.columns)
        self._unsorted = items
        self._model.replace(self.arranged(items, columns), columns)
        if has_new_columns:
            self._size_columns()
        if selected is not None:
            with QSignalBlocker(self):
                self.choose(selected)
        self.verticalScrollBar().setValue(scrolled)

    def mark(self, search: Search) -> None:
        """Highlight the matches in the cells. A subclass's own delegate must be a `MatchDelegate`."""
        delegate = self.itemDelegate()
        if not isinstance(delegate, MatchDelegate):
            delegate = MatchDelegate(self)
            self.setItemDelegate(delegate)
        delegate.search = search
        self.viewport().update()

    def choose(self, wanted: Any) -> None:
        for row, item in enumerate(self._model.items):
            if item is wanted:
                self.setCurrentIndex(self._model.index(row, max(self.columnAt(0), 0)))
                return

    def arranged(self, items: Sequence[Any], columns: Sequence[Column]) -> list[Any]:
        header = self.horizontalHeader()
        if not 0 <= header.sortIndicatorSection() < len(columns):
            return list(items)
        column = columns[header.sortIndicatorSection()]
        is_descending = header.sortIndicatorOrder() is Qt.SortOrder.DescendingOrder
        return sorted(items, key=column.number or column.order or column.text_of, reverse=is_descending)

    def _size_columns(self) -> None:
        header = self.horizontalHeader()
        for section, column in enumerate(self._model.columns):
            if column.width:
                header.setSectionResizeMode(section, QHeaderView.ResizeMode.Interactive)
                self.setColumnWidth(section, self.fontMetrics().horizontalAdvance("0" * column.width) + 16)
            else:
                header.setSectionResizeMode(section, QHeaderView.ResizeMode.Stretch)

    def _on_sort(self) -> None:
        self.show_items(self._unsorted, self._model.columns)

    def _on_activated(self, index: QModelIndex) -> None:
        self.opened.emit(self._model.items[index.row()])

    def fill_menu(self, menu: QMenu) -> None:
        if self.item is None:
            return
        for column in self._model.columns:
            text = column.text_of(self.item)
            if text:
                menu.addAction(f"Copy {column.title}", partial(copy, text))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.Copy) and self.item is not None:
            copy("\t".join(column.text_of(self.item) for column in self._model.columns))
        else:
            super().keyPressEvent(event)

    def viewportEvent(self, event: QEvent) -> bool:
        # This override makes Qt hold the GIL while it paints. See the end of `NodeTree`.
        return super().viewportEvent(event)
