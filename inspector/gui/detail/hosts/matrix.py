"""A table with a row for each skill and a column for each host, whose heading has the host's verdict."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Any

from PySide6.QtCore import QRect, QSignalBlocker, QSize, Qt
from PySide6.QtGui import QColor, QPainter, QResizeEvent
from PySide6.QtWidgets import QHeaderView, QTableView

from inspector.gui import theme
from inspector.gui.detail.hosts.columns import MatrixColumn
from inspector.gui.icons import icon
from inspector.gui.widgets.cells import Cell
from inspector.gui.widgets.table import Column, Table
from inspector.model.results.result import SkillResult

_PADDING = 8
_TITLE_GAP = 6
_ICON = 16
_ICON_GAP = 5
_IF_SERVED = "If served over MCP"
_NARROWEST_SKILL = "0" * 14
_WIDEST_SKILL = "0" * 27


class _VerdictHeader(QHeaderView):
    """Shows each host's verdict under its title, so that it stays in view."""

    def __init__(self, matrix: "HostMatrix") -> None:
        super().__init__(Qt.Orientation.Horizontal, matrix)
        self._matrix = matrix
        self.wraps = False  # titles take two lines
        self.setSectionsClickable(True)
        self.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.viewport().setCursor(Qt.CursorShape.PointingHandCursor)

    def sizeHint(self) -> QSize:
        return QSize(0, (3 if self.wraps else 2) * self.fontMetrics().height() + 12)

    def paintSection(self, painter: QPainter, rect: QRect, section: int) -> None:
        colours = theme.colours()
        painter.fillRect(rect, QColor(colours.card))
        painter.fillRect(rect.adjusted(0, rect.height() - 1, 0, 0), QColor(colours.line))
        inside = rect.adjusted(_PADDING, 4, 0, -6)
        line = self.fontMetrics().height()
        title = inside.adjusted(0, 0, 0, -line - 2)
        below = inside.adjusted(0, inside.height() - line, 0, 0)
        if section == 0:
            painter.setPen(QColor(colours.muted))
            if self._matrix.is_for_folder:
                painter.drawText(title, Qt.AlignmentFlag.AlignBottom, _IF_SERVED)
            painter.drawText(below, Qt.AlignmentFlag.AlignVCenter, "All skills")
            return
        column = self._matrix.columns[section - 1]
        painter.setPen(QColor(colours.ink))
        painter.drawText(title, Qt.AlignmentFlag.AlignBottom | Qt.TextFlag.TextWordWrap, column.title)
        heading = column.heading
        icon(heading.icon or "ring", heading.tone).paint(painter, below.x(), below.y(), _ICON, below.height())
        painter.setPen(QColor(colours.of(heading.tone)))
        painter.drawText(
            below.adjusted(_ICON + _ICON_GAP, 0, 0, 0), Qt.AlignmentFlag.AlignVCenter, heading.text
        )


class HostMatrix(Table):
    def __init__(self) -> None:
        super().__init__("What each host does with each skill")
        self.columns: Sequence[MatrixColumn] = ()
        self.is_for_folder = False
        self._header = _VerdictHeader(self)
        self.setHorizontalHeader(self._header)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectItems)
        self.setTextElideMode(Qt.TextElideMode.ElideLeft)  # nested skills differ at the end of their path
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)

    @property
    def column(self) -> MatrixColumn | None:
        """The host of the selected cell, or `None` in the column of names."""
        section = self.currentIndex().column()
        return self.columns[section - 1] if section > 0 else None

    def show_skills(self, skills: Sequence[SkillResult], columns: Sequence[MatrixColumn]) -> None:
        """Show the skills, worst first. Keep the selected cell if it is still there."""
        key = self.item and self.item.key
        titles = [column.title for column in columns]
        section = titles.index(self.column.title) + 1 if self.column and self.column.title in titles else 0
        weights: Counter[str] = Counter()
        for column in columns:
            weights.update(column.weights())
        skills = sorted(skills, key=lambda skill: -weights.get(skill.key, 0))
        row = next((row for row, skill in enumerate(skills) if skill.key == key), None)
        self.columns = columns
        names = Column("Skill", lambda skill: Cell(skill.label))
        with QSignalBlocker(self.selectionModel()):
            self.show_items(skills, [names, *map(_table_column, columns)])
        self._size_columns()
        scrolled = self.verticalScrollBar().value()
        if row is None:
            self.select(0, 0)
        else:
            self.select(row, section)
            self.verticalScrollBar().setValue(scrolled)

    def select(self, row: int, section: int) -> None:
        self.clearSelection()
        self.setCurrentIndex(self.model().index(row, section))

    def arranged(self, items: Sequence[Any], columns: Sequence[Column]) -> list[Any]:
        return list(items)

    def _size_columns(self) -> None:
        """Give each host the width that its words need, and share what is left. Titles wrap if they must."""
        width = self.fontMetrics().horizontalAdvance
        room = self.viewport().width()
        needs = [self._width_of(column, [column.title]) for column in self.columns]
        narrowest = width(_IF_SERVED) + 2 * _PADDING if self.is_for_folder else width(_NARROWEST_SKILL)
        self._header.wraps = room - sum(needs) < narrowest
        if self._header.wraps:
            needs = [self._width_of(column, column.title.split()) for column in self.columns]
        spare = room - sum(needs)
        names = min(max(spare, narrowest), max(width(_WIDEST_SKILL), room // 4))
        self.setColumnWidth(0, names)
        for section, needed in enumerate(needs, 1):
            self.setColumnWidth(section, needed + max(0, spare - names) // len(needs))
        self.updateGeometries()

    def _width_of(self, column: MatrixColumn, title_lines: Sequence[str]) -> int:
        width = self.fontMetrics().horizontalAdvance
        beside_icon = max(width(column.widest_word) + _PADDING + 1, width(column.heading.text) + 2)
        return _PADDING + max(max(map(width, title_lines)) + _TITLE_GAP, _ICON + _ICON_GAP + beside_icon)

    @property
    def tallest(self) -> int:
        """The height at which every row shows, even with wrapped titles."""
        return self.verticalHeader().length() + 4 * self.fontMetrics().height() + 12

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._size_columns()


def _table_column(column: MatrixColumn) -> Column:
    return Column(column.title, partial(_cell, column), whole=partial(_sentence, column))


def _cell(column: MatrixColumn, skill: SkillResult) -> Cell:
    return column.outcome(skill).cell


def _sentence(column: MatrixColumn, skill: SkillResult) -> str:
    return f"{column.outcome(skill).phrase} {column.title}"
