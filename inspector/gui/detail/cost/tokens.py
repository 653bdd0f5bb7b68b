"""Estimated tokens: the Tokens tab, and the line on a skill's page."""

from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import NamedTuple

from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QLabel, QStyleOptionViewItem

from inspector.gui import theme
from inspector.gui.targets.selection import TreeSelection
from inspector.gui.widgets.basics import Panel, column, label, row
from inspector.gui.widgets.cells import Cell
from inspector.gui.widgets.matches import MatchDelegate
from inspector.gui.widgets.table import Column, Table
from inspector.gui.widgets.tree_model import Index
from inspector.gui.worker import Latest, Worker
from inspector.model.evidence.blobs import Blobs
from inspector.model.results.result import Result, SkillResult
from inspector.model.text import natural_order
from inspector.reports.cost import Cost, Costs, FileCost, caveats, rounded


class _Row(NamedTuple):
    skill: SkillResult
    cost: Cost
    order: str  # the sort key of the skill's name, computed off the window's thread


class _Figure(NamedTuple):
    title: str
    meaning: str
    tip: str
    width: int
    of: Callable[[Cost], int]

    def number(self, item: _Row) -> int:
        return self.of(item.cost)

    def cell(self, item: _Row) -> Cell:
        return Cell(rounded(self.number(item)))


_FIGURES = (
    _Figure("Listed", "always in context", "Names and descriptions", 7, attrgetter("listed")),
    _Figure("Loaded", "if all are used", "Each SKILL.md, once its skill is used", 8, attrgetter("loaded")),
    _Figure("On demand", "if all are read", "Every other text file", 11, attrgetter("on_demand")),
)
_LOADED_COLUMN = 2


def _skill_cell(item: _Row) -> Cell:
    return Cell(item.skill.label, tone=theme.Tone.LINK)


class _CostTable(Table):
    def __init__(self) -> None:
        super().__init__("Estimated tokens of each skill")
        self._largest: dict[_Figure, int] = {}
        self.setItemDelegate(_Bars(self))
        self.setTextElideMode(Qt.TextElideMode.ElideLeft)
        self.viewport().setCursor(Qt.CursorShape.PointingHandCursor)
        self.horizontalHeader().setSortIndicator(_LOADED_COLUMN, Qt.SortOrder.DescendingOrder)

    def show_rows(self, rows: Sequence[_Row]) -> None:
        columns = [Column("Skill", _skill_cell, order=attrgetter("order"))]
        for figure in _FIGURES:
            self._largest[figure] = max(map(figure.number, rows), default=0)
            columns.append(Column(figure.title, figure.cell, figure.width, figure.number))
        self.show_items(rows, columns)

    def share_at(self, index: Index) -> float:
        """Return the cell's value as a fraction of the largest in its column."""
        if index.column() == 0:
            return 0
        figure = _FIGURES[index.column() - 1]
        return figure.number(self.items[index.row()]) / max(1, self._largest[figure])


class _Bars(MatchDelegate):
    def __init__(self, table: _CostTable) -> None:
        super().__init__(table)
        self._table = table

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        super().paint(painter, option, index)
        share = self._table.share_at(index)
        if not share:
            return
        bar = QRectF(option.rect).adjusted(6, 3, -3, -3)
        bar.setLeft(bar.right() - max(1, share * bar.width()))
        colour = QColor(theme.colours().link)
        colour.setAlphaF(0.22)
        painter.fillRect(bar, colour)


class CostPanel(Panel):
    """The total estimated tokens of a target, and a table by skill."""

    opened = Signal(object)  # a skill

    def __init__(self, worker: Worker) -> None:
        super().__init__()
        self._worker = worker
        self._estimating = Latest(worker)
        self._result: Result | None = None
        self._known: dict[str, FileCost] = {}
        self.totals = [label(scale=1.4) for _ in _FIGURES]
        self.note = label(role="muted", wraps=True)
        self.note.setContentsMargins(12, 4, 12, 5)
        self.table = _CostTable()
        self.table.opened.connect(lambda item: self.opened.emit(item.skill))
        self.table.clicked.connect(self.table.activated)
        tiles = row(*map(_tile, _FIGURES, self.totals))
        top = column(label("Estimated tokens", "title"), tiles, margins=(12, 12, 12, 2), gap=6)
        self.setLayout(column(top, self.table, self.note))

    def show_result(self, result: Result) -> None:
        if result is self._result:
            return
        if self._result is None or self._result.capture.origin != result.capture.origin:
            self._known = {}
            self.table.show_rows([])
            self.note.hide()
            for total in self.totals:
                total.setText("…")
        self._result = result
        self._estimating.start(self._fill(result))

    async def _fill(self, result: Result) -> None:
        costs = Costs(result.capture.blobs, self._known)
        rows: list[_Row] = []

        def add(skill: SkillResult) -> None:
            rows.append(_Row(skill, costs.add(skill), natural_order(skill.label)))

        await self._worker.for_each(add, result.skills)
        self._known = costs.by_digest
        with self._worker.paused():
            self.table.show_rows(rows)
        for figure, total in zip(_FIGURES, self.totals, strict=True):
            total.setText(rounded(figure.of(costs.server)))
        self.note.setText(" ".join(caveats(costs.server.basis)))
        self.note.setVisible(bool(self.note.text()))


def _tile(figure: _Figure, total: QLabel) -> Panel:
    tile = Panel(
        column(label(figure.title), total, label(figure.meaning, "muted"), margins=(9, 5, 6, 6)), "tile"
    )
    tile.setToolTip(figure.tip)
    return tile


class CostLine(QLabel):
    """The estimated tokens of one skill, on one line."""

    def __init__(self, worker: Worker) -> None:
        super().__init__()
        self._worker = worker
        self._estimating = Latest(worker)
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setProperty("role", "muted")
        self.setWordWrap(True)
        self.hide()

    def show_place(self, place: TreeSelection) -> None:
        if place.skill is None or place.capture is None or place.file:
            self.hide()
            return
        self.setText("Estimated tokens: …")
        self.show()
        self._estimating.start(self._fill(place.skill, place.capture.blobs))

    async def _fill(self, skill: SkillResult, blobs: Blobs) -> None:
        cost = await self._worker.compute(Costs(blobs).add, skill)
        figures = " · ".join(f"{rounded(figure.of(cost))} {figure.title.lower()}" for figure in _FIGURES)
        self.setText(" ".join([f"Estimated tokens: {figures}.", *caveats(cost.basis)]))
