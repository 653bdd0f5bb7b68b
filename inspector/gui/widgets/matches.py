"""Highlights search matches in the cells of a table or a tree."""

import re
from collections.abc import Sequence
from itertools import islice
from typing import TypeAlias

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor, QPainter, QTextCharFormat, QTextLayout, QTextOption
from PySide6.QtWidgets import QApplication, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from inspector.gui import theme
from inspector.gui.widgets.tree_model import Index

Search: TypeAlias = re.Pattern[str] | None

_PADDING = 3
_MOST_MARKS = 100  # highlights per line, since each one slows the layout
_BEFORE_A_FAR_MATCH = 12  # characters


def search_for(text: str) -> Search:
    if not text:
        return None
    return re.compile(re.escape(text), re.IGNORECASE)


def qt_length(text: str) -> int:
    """Return the length in UTF-16 code units, which Qt counts in."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def styled_range(start: int, length: int, ink: str, wash: str = "") -> QTextLayout.FormatRange:
    style = QTextCharFormat()
    style.setForeground(QColor(ink))
    if wash:
        style.setBackground(QColor(wash))
    span = QTextLayout.FormatRange()
    span.start = start
    span.length = length
    span.format = style
    return span


def match_ranges(text: str, search: Search) -> list[QTextLayout.FormatRange]:
    if search is None:
        return []
    colours = theme.colours()
    ranges = []
    position = 0
    end = 0
    side_by_side = re.compile(f"(?:{search.pattern})+", search.flags)
    for found in islice(side_by_side.finditer(text), _MOST_MARKS):
        position += qt_length(text[end : found.start()])
        ranges.append(styled_range(position, qt_length(found[0]), colours.ink, colours.match))
        position += qt_length(found[0])
        end = found.end()
    return ranges


class MatchDelegate(QStyledItemDelegate):
    search: Search = None

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        text = index.data() or ""
        if self.search and self.search.search(text):
            self.paint_text(painter, option, index, text)
        else:
            super().paint(painter, option, index)

    def paint_text(
        self,
        painter: QPainter,
        option: QStyleOptionViewItem,
        index: Index,
        text: str,
        ranges: Sequence[QTextLayout.FormatRange] = (),
        kept: int = 0,
    ) -> None:
        """Paint one line. If the match is out of view, elide the text between index `kept` and the match."""
        cell = QStyleOptionViewItem(option)
        self.initStyleOption(cell, index)
        style = cell.widget.style() or QApplication.style()
        area = style.subElementRect(QStyle.SubElement.SE_ItemViewItemText, cell, cell.widget)
        area.adjust(_PADDING, 0, -_PADDING, 0)
        cell.text = ""
        style.drawControl(QStyle.ControlElement.CE_ItemViewItem, cell, painter, cell.widget)

        metrics = cell.fontMetrics
        found = self.search and self.search.search(text)
        is_far = found and metrics.horizontalAdvance(text[: found.end()] + "…") > area.width()
        if found and is_far and found.start() > kept + _BEFORE_A_FAR_MATCH:
            text = text[:kept] + "…" + text[found.start() - _BEFORE_A_FAR_MATCH :]
        text = metrics.elidedText(text, Qt.TextElideMode.ElideRight, area.width())
        layout = QTextLayout(text, cell.font)
        one_line = QTextOption()
        one_line.setWrapMode(QTextOption.WrapMode.NoWrap)
        layout.setTextOption(one_line)
        layout.setFormats([*ranges, *match_ranges(text, self.search)])
        layout.beginLayout()
        line = layout.createLine()
        layout.endLayout()
        painter.save()
        painter.setPen(cell.palette.text().color())
        layout.draw(painter, QPointF(area.left(), area.top() + (area.height() - line.height()) / 2))
        painter.restore()
