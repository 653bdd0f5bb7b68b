"""The list of exchanges, under a heading for each run."""

from collections.abc import Callable, Sequence, Set
from functools import partial
from operator import attrgetter
from typing import Any

from PySide6.QtCore import QRectF, Qt, QTimer
from PySide6.QtGui import QColor, QPainter, QResizeEvent
from PySide6.QtWidgets import QMenu, QPushButton, QStyle, QStyleOptionViewItem

from inspector.gui import theme
from inspector.gui.panes.traffic.timeline import Timeline
from inspector.gui.theme import Tone
from inspector.gui.widgets.basics import copy
from inspector.gui.widgets.cells import Cell, muted_cell
from inspector.gui.widgets.matches import MatchDelegate, Search
from inspector.gui.widgets.table import Column, Table
from inspector.gui.widgets.tree_model import Index
from inspector.model.evidence.traffic import Exchange, RunMark
from inspector.model.text import count, show_size
from inspector.reports.traffic import client_of, run_heading, show_duration, show_instant, status_of

# The table width, in characters, that each optional column needs.
_ROOM_NEEDED = {"#": 120, "Started": 100, "Connection": 120, "Size": 135}
_TIMELINE_SHARE = 0.13
_THINNEST_BAR = 2


class TrafficTable(Table):
    """A table of exchanges. Unless it is sorted by a column, each run has a heading row (a `RunMark`)."""

    def __init__(self) -> None:
        super().__init__("Traffic")
        self.timelines: dict[RunMark | None, Timeline] = {}
        self._refused_probes: Set[int] = frozenset()
        self.buttons: dict[str, QPushButton] = {}  # buttons to repeat in the context menu, by menu text
        self.setItemDelegate(_TrafficDelegate(self))
        self.horizontalHeader().setSortIndicatorClearable(True)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self._columns = [
            Column("#", self._first_cell, 4, attrgetter("number")),
            _column("Started", lambda each: muted_cell(show_instant(each.started)), 11),
            _column("Connection", lambda each: muted_cell(client_of(each)), 18),
            _column("Method", lambda each: Cell(each.method), 22),
            _column("URI", lambda each: Cell(each.uri or "")),
            _column("Status", self._status, 14),
            _column("Size", lambda each: Cell(show_size(each.response_size)), 8, attrgetter("response_size")),
            _column("Time", lambda each: Cell(show_duration(each.seconds)), 7, attrgetter("seconds")),
            _column("Timeline", lambda each: Cell(), 10),
        ]
        self._titles = [column.title for column in self._columns]
        self.show_items([], self._columns)

    def show_exchanges(
        self, logged: Sequence[Exchange], wanted: Sequence[Exchange], refused_probes: Set[int], search: Search
    ) -> None:
        """Show the `wanted` exchanges. Time bars are scaled to all of `logged`, so filters move no bar."""
        self._refused_probes = refused_probes
        self.timelines = {run: Timeline(exchanges) for run, exchanges in _by_run(logged).items()}
        self.mark(search)
        self.show_items(wanted, self._columns)

    def choose_first_in_view(self) -> None:
        for item in self.items[max(self.rowAt(0), 0) :]:
            if isinstance(item, Exchange):
                self.choose(item)
                return

    def keep_current_in_view(self) -> None:
        """Scroll to the current row once the table has been resized."""
        QTimer.singleShot(0, self, self._scroll_to_current)

    def scroll_to_run(self, run: RunMark) -> None:
        for row, item in enumerate(self.items):
            if item is run:
                self.scrollTo(
                    self.model().index(row, self._titles.index("URI")), Table.ScrollHint.PositionAtTop
                )

    def is_failure(self, exchange: Exchange) -> bool:
        return bool(exchange.error) and exchange.number not in self._refused_probes

    def heading_of(self, run: RunMark) -> str:
        timeline = self.timelines.get(run, Timeline(()))
        return f"{run_heading(run)} · {count(len(timeline), 'exchange')} in {show_duration(timeline.seconds)}"

    def arranged(self, items: Sequence[Any], columns: Sequence[Column]) -> list[Any]:
        if 0 <= self.horizontalHeader().sortIndicatorSection() < len(columns):
            return super().arranged(items, columns)
        rows: list[Exchange | RunMark] = []
        by_run = _by_run(items)
        for run in self.timelines:
            if run and run in by_run:
                rows.append(run)
            rows += by_run.get(run, ())
        return rows

    def fill_menu(self, menu: QMenu) -> None:
        if self.item is None:
            return
        for text, button in self.buttons.items():
            if button.isEnabled():
                menu.addAction(text, button.click)
        menu.addSeparator()
        slowest = menu.addAction("Slowest First")
        slowest.setCheckable(True)
        slowest.setChecked(self.horizontalHeader().sortIndicatorSection() == self._titles.index("Time"))
        slowest.toggled.connect(self._sort_by_time)
        menu.addSeparator()
        if isinstance(self.item, Exchange) and self.item.uri:
            menu.addAction("Copy URI", partial(copy, self.item.uri))

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if event.size().width() != event.oldSize().width():
            self.setColumnWidth(self._titles.index("Timeline"), round(self.width() * _TIMELINE_SHARE))
            self._fit_columns()

    def _scroll_to_current(self) -> None:
        if self.currentIndex().isValid():
            self.scrollTo(self.currentIndex().siblingAtColumn(self._titles.index("URI")))

    def _fit_columns(self) -> None:
        room = self.width() / self.fontMetrics().horizontalAdvance("0")
        for title, needed in _ROOM_NEEDED.items():
            self.setColumnHidden(self._titles.index(title), room < needed)

    def _sort_by_time(self, is_wanted: bool) -> None:
        section = -1
        if is_wanted:
            section = self._titles.index("Time")
        self.horizontalHeader().setSortIndicator(section, Qt.SortOrder.DescendingOrder)
        self.scrollToTop()

    def _first_cell(self, item: Exchange | RunMark) -> Cell:
        if isinstance(item, RunMark):
            return Cell(self.heading_of(item))
        return muted_cell(str(item.number))

    def _status(self, exchange: Exchange) -> Cell:
        if exchange.number in self._refused_probes:
            return muted_cell("Expected error")
        if exchange.error:
            return Cell(status_of(exchange), "cross", Tone.BAD)
        return muted_cell(status_of(exchange))


def _column(
    title: str,
    cell: Callable[[Exchange], Cell],
    width: int | None = None,
    number: Callable[[Exchange], float] | None = None,
) -> Column:
    def cell_of(item: Exchange | RunMark) -> Cell:
        if isinstance(item, RunMark):
            return Cell()
        return cell(item)

    return Column(title, cell_of, width, number)


def _by_run(exchanges: Sequence[Exchange]) -> dict[RunMark | None, list[Exchange]]:
    by_run: dict[RunMark | None, list[Exchange]] = {}
    for exchange in exchanges:
        by_run.setdefault(exchange.run, []).append(exchange)
    return by_run


class _TrafficDelegate(MatchDelegate):
    def __init__(self, table: TrafficTable) -> None:
        super().__init__(table)
        self._table = table

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        item = self._table.items[index.row()]
        if isinstance(item, RunMark):
            self._paint_heading(painter, option, index)
            return
        super().paint(painter, option, index)
        if index.column() == index.model().columnCount() - 1:
            self._paint_bar(painter, option, item)

    def _paint_heading(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        """Paint this cell's part of a heading that spans the row."""
        colours = theme.colours()
        wash = colours.plain_wash
        if option.state & QStyle.StateFlag.State_Selected:
            wash = colours.selection
        row = QRectF(8, option.rect.top(), self._table.viewport().width() - 8, option.rect.height())
        font = option.font
        font.setBold(True)
        painter.save()
        painter.setClipRect(option.rect)
        painter.fillRect(option.rect, QColor(wash))
        painter.setFont(font)
        painter.setPen(QColor(colours.ink))
        painter.drawText(row, Qt.AlignmentFlag.AlignVCenter, index.model().index(index.row(), 0).data())
        painter.restore()

    def _paint_bar(self, painter: QPainter, option: QStyleOptionViewItem, exchange: Exchange) -> None:
        colours = theme.colours()
        colour = colours.accent
        if self._table.is_failure(exchange):
            colour = colours.bad
        bar = self._table.timelines[exchange.run].bar_of(exchange)
        track = QRectF(option.rect).adjusted(8, 0, -8, 0)
        width = max((bar.end - bar.start) * track.width(), _THINNEST_BAR)
        area = QRectF(track.left() + bar.start * track.width(), track.center().y() - 4, width, 8)
        painter.fillRect(QRectF(track.left(), track.center().y() - 1, track.width(), 1), QColor(colours.line))
        painter.fillRect(area, QColor(colour))
