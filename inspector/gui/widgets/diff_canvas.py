"""Paints the rows of a diff. Both sides are one widget, so they scroll together."""

import bisect
from typing import NamedTuple

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import (
    QColor,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QTextLayout,
    QTextOption,
)
from PySide6.QtWidgets import QAbstractScrollArea

from inspector.diff.drawing import Piece, draw_row
from inspector.diff.text import ContentDiff, Fold, row_length
from inspector.gui import theme
from inspector.gui.widgets.diff_transcript import DiffTranscript
from inspector.gui.widgets.matches import Search, match_ranges, qt_length, styled_range

_STRIP = 10
_PADDING = 6
_CONTEXT = 2
_CHARACTERS_PER_STOP = 60


class Outline(NamedTuple):
    """A diff with its folds and the positions of its changes, computed off the UI thread."""

    diff: ContentDiff
    shown: list[int | Fold]
    starts: list[int]  # the first row of each run of changed rows
    ticks: frozenset[int]  # where changes are, in thousandths of the file


def _first_row(item: int | Fold) -> int:
    if isinstance(item, Fold):
        return item.start
    return item


class DiffCanvas(QAbstractScrollArea):
    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Differences")
        self.setFont(theme.monospace())
        self.outline = Outline(ContentDiff(""), [], [], frozenset())
        self.transcript = DiffTranscript(self.viewport())
        self.is_unified = False
        self.current = -1  # the current change, as an index into `outline.starts`
        self._bottoms: list[float] = []
        self._search: Search = None
        self._found_row: int | None = None
        self._stops = [0]  # the scroll position of each item of `outline.shown`, and of the end

    def show_outline(self, outline: Outline, *, keeps_place: bool) -> None:
        self.outline = outline
        self.transcript.follow(outline.diff, outline.shown)
        self.current = -1
        self._count_stops()
        self.relayout()
        if not keeps_place:
            self.verticalScrollBar().setValue(0)

    def _count_stops(self) -> None:
        """Compute the scroll positions. A long row gets several, since it may be taller than the view."""
        self._stops = [0]
        for item in self.outline.shown:
            further = 0
            if not isinstance(item, Fold):
                further = row_length(self.outline.diff.rows[item]) // _CHARACTERS_PER_STOP
            self._stops.append(self._stops[-1] + 1 + further)

    def _first_in_view(self) -> tuple[int, float]:
        """Return the index of the top visible item, and the fraction of it that is scrolled away."""
        if not self.outline.shown:
            return 0, 0
        stop = min(self.verticalScrollBar().value(), self._stops[-1] - 1)
        place = bisect.bisect_right(self._stops, stop) - 1
        return place, (stop - self._stops[place]) / (self._stops[place + 1] - self._stops[place])

    def _last_stop(self) -> int:
        """Return the first scroll position from which the end of the diff is visible."""
        room = float(self.viewport().height())
        for place in reversed(range(len(self.outline.shown))):
            height = self._height_of(place)
            if height > room:
                stops = self._stops[place + 1] - self._stops[place]
                return min(self._stops[place + 1] - int(stops * room / height), self._stops[-1] - 1)
            room -= height
        return 0

    def relayout(self) -> None:
        self.verticalScrollBar().setRange(0, self._last_stop())
        self.verticalScrollBar().setPageStep(max(1, self.viewport().height() // self._line_height() // 2))
        self.viewport().update()

    def step(self, direction: int) -> None:
        starts = self.outline.starts
        if not starts:
            return
        if self.current < 0 and direction < 0:
            self.current = len(starts) - 1
        else:
            self.current = (self.current + direction) % len(starts)
        self._scroll_to_row(starts[self.current])

    @property
    def first_row_in_view(self) -> int:
        if not self.outline.shown:
            return 0
        return _first_row(self.outline.shown[self._first_in_view()[0]])

    def mark(self, search: Search) -> None:
        self._search = search
        self._found_row = None
        self.viewport().update()

    def show_match(self, row: int) -> None:
        """Scroll to a row, and open the fold that hides it."""
        self._unfold(bisect.bisect_right(self.outline.shown, row, key=_first_row) - 1)
        self._found_row = row
        self._scroll_to_row(row)

    def _scroll_to_row(self, row: int) -> None:
        place = bisect.bisect_left(self.outline.shown, row, key=_first_row)
        self.verticalScrollBar().setValue(self._stops[place] - _CONTEXT)
        self.viewport().update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.relayout()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Space):
            first, _ = self._first_in_view()
            in_view = range(first, first + len(self._bottoms))
            self._unfold(
                next((place for place in in_view if isinstance(self.outline.shown[place], Fold)), first)
            )
        else:
            super().keyPressEvent(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        at = event.position()
        if at.x() >= self.viewport().width() - _STRIP:
            self._scroll_to_row(int(at.y() / self.viewport().height() * len(self.outline.diff.rows)))
        else:
            first, _ = self._first_in_view()
            self._unfold(first + bisect.bisect(self._bottoms, at.y()))

    def _unfold(self, place: int) -> None:
        shown = self.outline.shown
        if place >= len(shown):
            return
        fold = shown[place]
        if isinstance(fold, Fold):
            shown[place : place + 1] = range(fold.start, fold.end)
            self._count_stops()
            self.relayout()

    def _line_height(self) -> int:
        return self.fontMetrics().height() + 3

    def _gutter(self) -> int:
        digits = 7
        if self.outline.diff.is_hex:
            digits = 8
        return self.fontMetrics().horizontalAdvance("0" * digits)

    def _side_width(self) -> float:
        width = self.viewport().width() - _STRIP
        if self.is_unified:
            return width
        return width / 2

    def _laid_out(self, drawn: list[Piece], mark: str) -> QTextLayout:
        layout = QTextLayout("".join(piece.text for piece in drawn), self.font())
        option = QTextOption()
        spans = []
        start = 0
        option.setWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
        option.setTextDirection(Qt.LayoutDirection.LeftToRight)
        layout.setTextOption(option)
        for piece in drawn:
            length = qt_length(piece.text)
            if piece.changed:
                spans.append(styled_range(start, length, theme.colours().ink, mark))
            elif piece.is_symbol:
                spans.append(styled_range(start, length, theme.colours().muted))
            start += length
        layout.setFormats([*spans, *match_ranges(layout.text(), self._search)])
        layout.beginLayout()
        while (line := layout.createLine()).isValid():
            line.setLineWidth(max(40, self._side_width() - self._gutter() - 2 * _PADDING))
            line.setPosition(QPointF(0, line.lineNumber() * self._line_height()))
        layout.endLayout()
        return layout

    def _sides(self, index: int) -> list[tuple[str, str | None, QTextLayout]]:
        """Return the label, background colour and text of each side of a row."""
        diff = self.outline.diff
        colours = theme.colours()
        row = diff.rows[index]
        old, new = draw_row(row, is_hex=diff.is_hex)
        sides: list[tuple[str, str | None, QTextLayout]] = []
        for line, drawn, sign, wash, mark in (
            (row.old, old, "-", colours.bad_wash, colours.old_mark),
            (row.new, new, "+", colours.good_wash, colours.new_mark),
        ):
            if line and row.changed:
                sides.append((f"{line.label} {sign}", wash, self._laid_out(drawn, mark)))
            elif line:
                sides.append((f"{line.label}  ", None, self._laid_out(drawn, mark)))
            elif not self.is_unified:
                sides.append(("", colours.page, self._laid_out([], mark)))
        if self.is_unified and not row.changed:
            return sides[1:]
        return sides

    def _height_of(self, place: int) -> int:
        item = self.outline.shown[place]
        if isinstance(item, Fold):
            return self._line_height() + 4
        lines = [max(1, layout.lineCount()) for _, _, layout in self._sides(item)]
        if self.is_unified:
            return sum(lines) * self._line_height()
        return max(lines) * self._line_height()

    def paintEvent(self, event: QPaintEvent) -> None:
        colours = theme.colours()
        first, share_above = self._first_in_view()
        top = 0.0
        if share_above:
            top -= round(share_above * self._height_of(first))
        self._bottoms = []
        with QPainter(self.viewport()) as painter:
            painter.setFont(self.font())
            for place in range(first, len(self.outline.shown)):
                if top > self.viewport().height():
                    break
                item = self.outline.shown[place]
                if isinstance(item, Fold):
                    top += self._paint_fold(painter, item, top)
                else:
                    top += self._paint_row(painter, item, top)
                self._bottoms.append(top)
            if self.verticalScrollBar().maximum():
                self._paint_strip(painter, colours)

    def _paint_fold(self, painter: QPainter, fold: Fold, top: float) -> float:
        area = QRectF(0, top, self.viewport().width() - _STRIP, self._line_height() + 4)
        painter.fillRect(area, QColor(theme.colours().plain_wash))
        painter.setPen(QColor(theme.colours().link))
        painter.drawText(area, Qt.AlignmentFlag.AlignCenter, f"Show {fold.amount}")
        return area.height()

    def _paint_row(self, painter: QPainter, index: int, top: float) -> float:
        colours = theme.colours()
        width = self._side_width()
        line = self._line_height()
        sides = self._sides(index)
        tallest = max(max(1, layout.lineCount()) for _, _, layout in sides)
        bottom = top
        for place, (label, wash, layout) in enumerate(sides):
            if self.is_unified:
                area = QRectF(0, bottom, width, max(1, layout.lineCount()) * line)
            else:
                area = QRectF(place * width, top, width, tallest * line)
            bottom = area.bottom()
            if wash:
                painter.fillRect(area, QColor(wash))
            if area.x():
                painter.fillRect(QRectF(area.x(), top, 1, area.height()), QColor(colours.line))
            painter.setPen(QColor(colours.muted))
            painter.drawText(
                QRectF(area.x(), area.y() + 1, self._gutter(), line), Qt.AlignmentFlag.AlignRight, label
            )
            painter.setPen(QColor(colours.ink))
            layout.draw(painter, QPointF(area.x() + self._gutter() + _PADDING, area.y() + 1))
        is_current_change = self.current >= 0 and self.outline.starts[self.current] == index
        if is_current_change or index == self._found_row:
            painter.fillRect(QRectF(0, top, 3, bottom - top), QColor(colours.accent))
        return bottom - top

    def _paint_strip(self, painter: QPainter, colours: theme.Colours) -> None:
        """Paint the overview strip, with a mark for each change in the file."""
        left = self.viewport().width() - _STRIP
        height = self.viewport().height()
        painter.fillRect(QRectF(left, 0, _STRIP, height), QColor(colours.page))
        thickness = max(2.0, height / max(1, len(self.outline.diff.rows)) - 1)
        for top in {tick * height // 1000 for tick in self.outline.ticks}:
            painter.fillRect(QRectF(left + 3, top, _STRIP - 6, thickness), QColor(colours.warn))
