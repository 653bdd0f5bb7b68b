"""Draws a row's badges after its name: with labels if they fit, otherwise as icons."""

from collections.abc import Sequence

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QColor, QFontMetrics, QPainter
from PySide6.QtWidgets import QApplication, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from inspector.gui import theme
from inspector.gui.badges import Badge
from inspector.gui.icons import icon
from inspector.gui.widgets.tree_model import Index, TreeModel

_ICON = 16
_PADDING = 4
_GAP = 3


class MarksDelegate(QStyledItemDelegate):
    _elision = Qt.TextElideMode.ElideLeft

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        marks = marks_at(index)
        if not marks:
            super().paint(painter, option, index)
            return
        cell = QStyleOptionViewItem(option)
        self.initStyleOption(cell, index)
        metrics = cell.fontMetrics
        style = cell.widget.style() or QApplication.style()
        text_area = style.subElementRect(QStyle.SubElement.SE_ItemViewItemText, cell, cell.widget)
        room = text_area.width() - 3 * _PADDING
        marks = self._fitted(marks, cell.text, metrics, room)
        width = _width_of(marks, metrics)
        cell.text = metrics.elidedText(cell.text, self._elision, room - width)
        style.drawControl(QStyle.ControlElement.CE_ItemViewItem, cell, painter, cell.widget)

        left = cell.rect.right() - width
        for mark in marks:
            area = QRect(left, cell.rect.top() + 2, _width_of([mark], metrics) - _GAP, cell.rect.height() - 4)
            _paint_mark(painter, mark, area)
            left += area.width() + _GAP

    def _fitted(self, marks: Sequence[Badge], name: str, metrics: QFontMetrics, room: int) -> Sequence[Badge]:
        if _width_of(marks, metrics) + metrics.horizontalAdvance(name) <= room:
            return marks
        return [mark._replace(word="") for mark in marks]


class QuietMarksDelegate(MarksDelegate):
    """Draws a muted badge as an icon, and shortens the others before they would cut a name."""

    _elision = Qt.TextElideMode.ElideRight

    def _fitted(self, marks: Sequence[Badge], name: str, metrics: QFontMetrics, room: int) -> Sequence[Badge]:
        marks = [mark._replace(word="") if mark.tone is theme.Tone.MUTED else mark for mark in marks]
        if _width_of(marks, metrics) + metrics.horizontalAdvance(name) <= room:
            return marks
        short = [mark._replace(word=mark.word.partition(" since ")[0]) for mark in marks]
        return super()._fitted(short, name, metrics, room)


def marks_at(index: Index) -> Sequence[Badge]:
    model = index.model()
    assert isinstance(model, TreeModel)
    return model.node_at(index).cells[0].marks


def _width_of(marks: Sequence[Badge], metrics: QFontMetrics) -> int:
    width = 0
    for mark in marks:
        width += _ICON + 2 * _PADDING + _GAP
        if mark.word:
            width += metrics.horizontalAdvance(mark.word) + _PADDING
    return width


def _paint_mark(painter: QPainter, mark: Badge, area: QRect) -> None:
    colours = theme.colours()
    painter.save()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(QColor(getattr(colours, f"{mark.tone}_wash", colours.plain_wash)))
    painter.drawRoundedRect(area, 6, 6)
    icon(mark.icon, mark.tone).paint(painter, QRect(area.left() + _PADDING, area.top(), _ICON, area.height()))
    painter.setPen(QColor(colours.of(mark.tone)))
    painter.drawText(
        area.adjusted(_ICON + _PADDING + _GAP, 0, 0, 0), Qt.AlignmentFlag.AlignVCenter, mark.word
    )
    painter.restore()
