"""Finds, highlights and steps through matches, in each kind of view."""

import bisect
import re
from itertools import islice
from typing import Protocol

from PySide6.QtGui import QColor, QTextCursor, QTextFormat
from PySide6.QtWidgets import QPlainTextEdit, QTextEdit, QWidget

from inspector.diff.drawing import draw_row
from inspector.gui import theme
from inspector.gui.widgets.diff_canvas import DiffCanvas
from inspector.gui.widgets.matches import Search, qt_length
from inspector.gui.widgets.table import Table

MOST_MATCHES = 10_000
_MARKED = 300  # matches that are highlighted on each side of the current match
_IS_A_MATCH = QTextFormat.Property.UserProperty


class Finder(Protocol):
    @property
    def content(self) -> object:
        """A value that changes when the view shows something else."""

    def find(self, search: Search) -> int:
        """Search, and return the number of matches. `None` clears the highlights."""

    def nearest(self) -> int:
        """Return the number of the first match at or below the top of the view."""

    def show(self, number: int) -> None: ...


def finder_for(view: QWidget) -> Finder | None:
    if isinstance(view, QPlainTextEdit | QTextEdit) and view.isReadOnly():
        return _TextFinder(view)
    if isinstance(view, DiffCanvas):
        return _DiffFinder(view)
    if isinstance(view, Table):
        return _TableFinder(view)
    return None


class _TextFinder:
    def __init__(self, view: QPlainTextEdit | QTextEdit) -> None:
        self._view = view
        self._spans: list[tuple[int, int]] = []

    @property
    def content(self) -> object:
        return self._view.document().revision(), self._view.document().characterCount()

    def find(self, search: Search) -> int:
        self._spans = []
        self._mark([])
        if search:
            text = self._view.toPlainText()
            position = 0
            reached = 0
            for found in islice(search.finditer(text), MOST_MATCHES):
                position += qt_length(text[reached : found.start()])
                self._spans.append((position, position + qt_length(found[0])))
                reached = found.start()
        return len(self._spans)

    def nearest(self) -> int:
        top = self._view.cursorForPosition(self._view.viewport().rect().topLeft()).position()
        return bisect.bisect_left(self._spans, (top, 0))

    def show(self, number: int) -> None:
        colours = theme.colours()
        marks = []
        for place in range(max(0, number - _MARKED), min(len(self._spans), number + _MARKED)):
            mark = QTextEdit.ExtraSelection()
            mark.cursor = self._cursor_on(place)
            mark.format.setProperty(_IS_A_MATCH, True)
            mark.format.setBackground(QColor(colours.match))
            mark.format.setForeground(QColor(colours.ink))
            if place == number:
                mark.format.setBackground(QColor(colours.accent))
                mark.format.setForeground(QColor("white"))
            marks.append(mark)
        self._mark(marks)
        self._scroll_to(number)

    def _scroll_to(self, number: int) -> None:
        view = self._view
        cursor = self._cursor_on(number)
        cursor.clearSelection()
        was_in_view = view.viewport().rect().contains(view.cursorRect(cursor))
        view.setTextCursor(cursor)
        if was_in_view:
            return
        if isinstance(view, QPlainTextEdit):
            view.centerCursor()
        else:
            bar = view.verticalScrollBar()
            bar.setValue(bar.value() + view.cursorRect().top() - view.viewport().height() // 2)

    def _cursor_on(self, number: int) -> QTextCursor:
        start, end = self._spans[number]
        cursor = QTextCursor(self._view.document())
        cursor.setPosition(start)
        cursor.setPosition(end, QTextCursor.MoveMode.KeepAnchor)
        return cursor

    def _mark(self, marks: list[QTextEdit.ExtraSelection]) -> None:
        others = [each for each in self._view.extraSelections() if not each.format.hasProperty(_IS_A_MATCH)]
        self._view.setExtraSelections([*others, *marks])


class _DiffFinder:
    """Finds the rows of a diff that match, including folded ones."""

    def __init__(self, canvas: DiffCanvas) -> None:
        self._canvas = canvas
        self._rows: list[int] = []

    @property
    def content(self) -> object:
        return id(self._canvas.outline)

    def find(self, search: Search) -> int:
        self._rows = []
        if search:
            rows = (
                number for number in range(len(self._canvas.outline.diff.rows)) if self._has(number, search)
            )
            self._rows = list(islice(rows, MOST_MATCHES))
        self._canvas.mark(search)
        return len(self._rows)

    def _has(self, number: int, search: re.Pattern[str]) -> bool:
        diff = self._canvas.outline.diff
        row = diff.rows[number]
        if any(line and search.search(line.text) for line in (row.old, row.new)):
            return True
        # A symbol such as [CR] is on screen, though not in the text.
        if row.changed and search.pattern.startswith("\\["):
            sides = draw_row(row, is_hex=diff.is_hex)
            return any(search.search("".join(piece.text for piece in side)) for side in sides)
        return False

    def nearest(self) -> int:
        return bisect.bisect_left(self._rows, self._canvas.first_row_in_view)

    def show(self, number: int) -> None:
        self._canvas.show_match(self._rows[number])


class _TableFinder:
    def __init__(self, table: Table) -> None:
        self._table = table
        self._rows: list[int] = []

    @property
    def content(self) -> object:
        return id(self._table.items)

    def find(self, search: Search) -> int:
        self._rows = []
        if search:
            self._rows = [row for row, text in enumerate(self._table.row_texts()) if search.search(text)]
        self._table.mark(search)
        return len(self._rows)

    def nearest(self) -> int:
        return bisect.bisect_left(self._rows, self._table.rowAt(0))

    def show(self, number: int) -> None:
        self._table.choose(self._table.items[self._rows[number]])
