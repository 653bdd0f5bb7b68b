"""Finds, highlights and steps through matches, in each kind of view."""

import bisect
import re
from itertools import islice
from typing import Protocol

from PySide6.QtCore import QPoint
from PySide6.QtGui import QColor, QTextCursor, QTextFormat
from PySide6.QtWidgets import QPlainTextEdit, QScrollArea, QTextEdit, QWidget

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
    if isinstance(view, QScrollArea) and view.findChild(QTextEdit):
        return _PageFinder(view)
    if isinstance(view, DiffCanvas):
        return _DiffFinder(view)
    if isinstance(view, Table):
        return _TableFinder(view)
    return None


class _TextFinder:
    def __init__(self, view: QPlainTextEdit | QTextEdit) -> None:
        self.view = view
        self._spans: list[tuple[int, int]] = []

    @property
    def content(self) -> object:
        return self.view.document().revision(), self.view.document().characterCount()

    def find(self, search: Search) -> int:
        self._spans = []
        self._mark([])
        if search:
            text = self.view.toPlainText()
            position = 0
            reached = 0
            for found in islice(search.finditer(text), MOST_MATCHES):
                position += qt_length(text[reached : found.start()])
                self._spans.append((position, position + qt_length(found[0])))
                reached = found.start()
        return len(self._spans)

    def nearest(self) -> int:
        top = self.view.cursorForPosition(self.view.viewport().rect().topLeft()).position()
        return bisect.bisect_left(self._spans, (top, 0))

    def show(self, number: int) -> None:
        self.highlight(number)
        self._scroll_to(number)

    def highlight(self, number: int) -> None:
        """Highlight the matches around this one, which stands out. With -1, none does."""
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

    def _scroll_to(self, number: int) -> None:
        view = self.view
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
        cursor = QTextCursor(self.view.document())
        cursor.setPosition(start)
        cursor.setPosition(end, QTextCursor.MoveMode.KeepAnchor)
        return cursor

    def _mark(self, marks: list[QTextEdit.ExtraSelection]) -> None:
        others = [each for each in self.view.extraSelections() if not each.format.hasProperty(_IS_A_MATCH)]
        self.view.setExtraSelections([*others, *marks])


class _PageFinder:
    """Finds in all the blocks of text on a scrolling page, from the top."""

    def __init__(self, page: QScrollArea) -> None:
        self._page = page
        self._finders: list[_TextFinder] = []
        self._matches: list[tuple[_TextFinder, int]] = []

    def _blocks(self) -> list[QPlainTextEdit | QTextEdit]:
        views = [
            each for each in self._page.findChildren(QWidget) if isinstance(each, QPlainTextEdit | QTextEdit)
        ]
        # The second of two columns is read after the first.
        return sorted(filter(QWidget.isVisible, views), key=self._reading_order)

    def _reading_order(self, view: QWidget) -> tuple[bool, int]:
        corner = view.mapTo(self._page, QPoint())
        return corner.x() > self._page.width() // 2, corner.y()

    @property
    def content(self) -> object:
        return [_TextFinder(view).content for view in self._blocks()]

    def find(self, search: Search) -> int:
        for old in self._finders:  # its block may have moved to another page
            old.find(None)
        self._finders = [_TextFinder(view) for view in self._blocks()]
        self._matches = [(each, number) for each in self._finders for number in range(each.find(search))]
        return len(self._matches)

    def nearest(self) -> int:
        return 0

    def show(self, number: int) -> None:
        finder, place = self._matches[number]
        for each in self._finders:
            each.highlight(-1)
        finder.show(place)
        at = finder.view.mapTo(self._page.widget() or self._page, finder.view.cursorRect().center())
        self._page.ensureVisible(at.x(), at.y())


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
