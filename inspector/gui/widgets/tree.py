"""A tree that keeps its selection, expanded rows and scroll position while its rows change."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from PySide6.QtCore import QEvent, QModelIndex, QSize, Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QHeaderView, QStyledItemDelegate, QStyleOptionViewItem, QTreeView

from inspector.gui.widgets.basics import ENTER_KEYS
from inspector.gui.widgets.marks import MarksDelegate
from inspector.gui.widgets.nodes import NO_ROWS, Children, Path
from inspector.gui.widgets.tree_model import Index, TreeModel, ancestors

_CELL_PADDING = 18
_ICON_WIDTH = 24
MOST_WRAPPED_ROWS = 300
_WRAP_SIDE_PADDING = 12
_WRAP_PADDING = 8


class _Wrapping(QStyledItemDelegate):
    def __init__(self, tree: QTreeView) -> None:
        super().__init__(tree)
        self._tree = tree

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        width = self._tree.columnWidth(index.column())
        text = self._tree.fontMetrics().boundingRect(
            0, 0, width - _WRAP_SIDE_PADDING, 0, Qt.TextFlag.TextWordWrap, index.data() or " "
        )
        return QSize(width, text.height() + _WRAP_PADDING)


class NodeTree(QTreeView):
    chosen = Signal()  # the selection moved, other than by a refresh
    payload_chosen = Signal(object)  # like `chosen`, but only for a row that has a payload

    def __init__(
        self,
        purpose: str,
        widths: Sequence[int | None],
        headers: Sequence[str] = (),
        drawing: Callable[[], AbstractContextManager[None]] = nullcontext,
    ) -> None:
        """Create the tree. Widths are in characters; `None` stretches. `drawing()` wraps the slow steps."""
        super().__init__()
        self._model = TreeModel(self, len(widths), headers)
        self._drawing = drawing
        self._roots = NO_ROWS
        self._chosen_folds: dict[Path, bool] = {}
        self._selected: Path = ()
        self._is_refreshing = False

        self.setModel(self._model)
        self.setAccessibleName(purpose)
        self.setHeaderHidden(not headers)
        self.setUniformRowHeights(True)
        self.setIndentation(16)
        self.header().setStretchLastSection(False)
        for column, width in enumerate(widths):
            if width is None:
                self.header().setSectionResizeMode(column, QHeaderView.ResizeMode.Stretch)
            else:
                self.setColumnWidth(column, self.fontMetrics().horizontalAdvance("n" * width) + 12)
        self.expanded.connect(self._on_fold)
        self.collapsed.connect(self._on_fold)
        self.selectionModel().currentChanged.connect(self._on_current)

    @property
    def payload(self) -> Any:
        index = self._model.index_of(self._selected)
        if not index.isValid():
            return None
        return self._model.node_at(index).payload

    def show_marks(self) -> None:
        """Draw the badges of the first column, and elide its paths in the middle."""
        self.setItemDelegateForColumn(0, MarksDelegate(self))
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)

    def wrap_rows(self) -> None:
        """Turn on word wrap. It is slow above `MOST_WRAPPED_ROWS`, since Qt measures each row it skips."""
        self.setUniformRowHeights(False)
        self.setWordWrap(True)
        # When row heights differ, scrolling by rows stops short of the wanted row.
        self.setVerticalScrollMode(QTreeView.ScrollMode.ScrollPerPixel)
        self.setItemDelegate(_Wrapping(self))
        self.header().sectionResized.connect(self.scheduleDelayedItemsLayout)

    def fit_column(self, column: int, texts: Iterable[str], *, has_icon: bool = False) -> None:
        """Fit a column to the widest of these texts, without measuring every row."""
        width = max(map(self.fontMetrics().horizontalAdvance, set(texts)), default=0) + _CELL_PADDING
        if has_icon:
            width += _ICON_WIDTH
        self.setColumnWidth(column, width)

    def show_nodes(self, roots: Children) -> None:
        self._roots = roots
        self.refresh()

    def refresh(self) -> None:
        self._is_refreshing = True
        try:
            with self._drawing():
                self._update_rows()
                self._restore_selection()
        finally:
            self._is_refreshing = False

    def reveal(self, path: Path, roots: Children | None = None) -> None:
        """Select a row and scroll to it. Passing new `roots` here saves a second layout."""
        self._select(path)
        self.show_nodes(roots or self._roots)
        self.scrollTo(self._model.index_of(path))

    def reveal_selection(self) -> None:
        self.reveal(self._selected)

    def scroll_to_top(self, path: Path) -> None:
        self.scrollTo(self._model.index_of(path), QTreeView.ScrollHint.PositionAtTop)

    def close_rows(self, paths: Iterable[Path]) -> None:
        self._chosen_folds |= dict.fromkeys(paths, False)
        self.refresh()

    def forget_folds(self) -> None:
        self._chosen_folds.clear()

    def _select(self, path: Path) -> None:
        self._selected = path
        for above in ancestors(path):
            self._chosen_folds[above] = True

    def _update_rows(self) -> None:
        were_open = self._model.open_paths
        self._model.update(self._roots, self._chosen_folds, self._selected)
        are_open = self._model.open_paths
        for path in were_open ^ are_open:
            self.setExpanded(self._model.index_of(path), path in are_open)
        self.executeDelayedItemsLayout()

    def _restore_selection(self) -> None:
        index = self._model.index_of(self._selected)
        if not index.isValid():
            self.selectionModel().clear()
        elif self._model.path_of(self.currentIndex()) != self._selected:
            # Auto-scrolling to the selection would move the view and expand the selection's ancestors.
            self.setAutoScroll(False)
            self.setCurrentIndex(index)
            self.setAutoScroll(True)

    def _on_fold(self, index: QModelIndex) -> None:
        if not self._is_refreshing:
            self._chosen_folds[self._model.path_of(index)] = self.isExpanded(index)
            self.refresh()

    def _on_current(self, index: QModelIndex) -> None:
        if not self._is_refreshing and index.isValid():
            self._select(self._model.path_of(index))
            self.chosen.emit()
            if self.payload:
                self.payload_chosen.emit(self.payload)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        current = self.currentIndex().siblingAtColumn(0)
        if event.key() in ENTER_KEYS and current.isValid() and self._model.hasChildren(current):
            self.setExpanded(current, not self.isExpanded(current))
        elif event.key() == Qt.Key.Key_Asterisk:
            # Qt would open every row below, and refresh once for each.
            self.expand(current)
        else:
            super().keyPressEvent(event)

    # These three methods call the model thousands of times. Overriding them in Python keeps the GIL held
    # throughout. Otherwise each call to the model would wait for the worker thread to release the GIL.

    def viewportEvent(self, event: QEvent) -> bool:
        with self._drawing() if event.type() is QEvent.Type.Paint else nullcontext():
            return super().viewportEvent(event)

    def doItemsLayout(self) -> None:
        super().doItemsLayout()

    def dataChanged(self, first: Index, last: Index, roles: Sequence[int] = ()) -> None:
        super().dataChanged(first, last, list(roles))
