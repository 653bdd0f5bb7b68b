"""Word wrap for the rows of a tree, where elided text would be useless."""

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QStyledItemDelegate, QStyleOptionViewItem, QTreeView

from inspector.gui.widgets.tree_model import Index

MOST_WRAPPED_ROWS = 300
_SIDE_PADDING = 12
_PADDING = 8


class _Wrapping(QStyledItemDelegate):
    def __init__(self, tree: QTreeView) -> None:
        super().__init__(tree)
        self._tree = tree

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        width = self._tree.columnWidth(index.column())
        text = self._tree.fontMetrics().boundingRect(
            0, 0, width - _SIDE_PADDING, 0, Qt.TextFlag.TextWordWrap, index.data() or " "
        )
        return QSize(width, text.height() + _PADDING)


def wrap_rows(tree: QTreeView) -> None:
    """Turn on word wrap. Use it up to `MOST_WRAPPED_ROWS`, since Qt measures every row that it skips."""
    tree.setUniformRowHeights(False)
    tree.setWordWrap(True)
    # Where heights differ, scrolling by rows stops short of the wanted one.
    tree.setVerticalScrollMode(QTreeView.ScrollMode.ScrollPerPixel)
    tree.setItemDelegate(_Wrapping(tree))
    tree.header().sectionResized.connect(tree.scheduleDelayedItemsLayout)
