"""Read-only text with line numbers and syntax colours."""

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import (
    QColor,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QTextCursor,
    QTextFormat,
)
from PySide6.QtWidgets import QTextEdit, QWidget

from inspector.content import invisible
from inspector.gui import theme
from inspector.gui.widgets.basics import ReadOnlyText, set_font_size
from inspector.gui.widgets.highlighting import coloured
from inspector.gui.widgets.matches import qt_length, styled_range
from inspector.gui.worker import Latest, Worker
from inspector.model import limits
from inspector.model.text import printable, show_size

_LONGEST_LINE = 2000
_ONE_ROW = 80
_MOST_LINES = 10_000

_LineColours = dict[int, list[tuple[int, int, str]]]  # by line: start, length and colour


def _shortened(line: str) -> str:
    """Truncate a very long line, which Qt would take seconds to lay out."""
    if len(line) <= _LONGEST_LINE:
        return line
    return f"{line[:_LONGEST_LINE]} … ({len(line) - _LONGEST_LINE:,} more characters)"


def _prepare(text: str, language: str, is_dark: bool) -> tuple[str, _LineColours]:
    """Return the text to show, and its colours."""
    lines = (
        invisible.marked(text[: limits.PREVIEW_BYTES])
        .removeprefix("\ufeff")
        .replace("\r\n", "\n")
        .split("\n")
    )
    is_cut = len(text) > limits.PREVIEW_BYTES or len(lines) > _MOST_LINES
    lines = [_shortened(line) for line in lines[:_MOST_LINES]]
    if is_cut:
        lines += [
            "",
            f"… The view ends at its limit of {show_size(limits.PREVIEW_BYTES)} or {_MOST_LINES:,} lines.",
        ]
    shown = printable("\n".join(lines))

    colours: _LineColours = {}
    line = start = 0
    for run, colour in coloured(shown, language, is_dark):
        for index, part in enumerate(run.split("\n")):
            if index > 0:
                line += 1
                start = 0
            length = qt_length(part)
            if colour and length:
                colours.setdefault(line, []).append((start, length, colour))
            start += length
    return shown, colours


class SourceView(ReadOnlyText):
    def __init__(self, purpose: str, worker: Worker) -> None:
        super().__init__(purpose)
        self.setTabStopDistance(self.fontMetrics().horizontalAdvance("    "))
        self._worker = worker
        self._loading = Latest(worker)
        self.destroyed.connect(self._loading.cancel)  # the view may be deleted with its dialog while loading
        self._shown: object = None
        self._subject: object = None
        self._uncoloured: _LineColours = {}
        self._gutter = _Gutter(self)
        self.updateRequest.connect(self._on_scroll)

    def show_text(
        self,
        subject: object,
        text: str,
        language: str = "",
        *,
        line: int | None = None,
        numbered: bool = True,
        follows: bool = False,
    ) -> None:
        """Show text. With `follows`, keep the end in view unless the user has scrolled away."""
        shown = (subject, text, line, theme.colours())
        if shown != self._shown:
            self._shown = shown
            if subject != self._subject:
                self._uncoloured = {}
                self.clear()
            self._gutter.setVisible(numbered)
            margin = 6
            if numbered:
                margin = self._gutter_width()
            self.setViewportMargins(margin, 0, 0, 0)
            self._loading.start(self._load(subject, text, language, line, follows))

    async def _load(self, subject: object, text: str, language: str, line: int | None, follows: bool) -> None:
        shown, colours = await self._worker.compute(_prepare, text, language, theme.colours().is_dark)
        bar = self.verticalScrollBar()
        scrolled = bar.value()
        was_at_end = scrolled == bar.maximum()
        self._uncoloured = {}
        self.setPlainText(shown)
        self._uncoloured = colours
        if follows and was_at_end:
            bar.setValue(bar.maximum())
        elif subject == self._subject:
            bar.setValue(scrolled)
        self._subject = subject
        self._mark(line)
        self._on_scroll()

    def _mark(self, line: int | None) -> None:
        block = self.document().findBlockByNumber((line or 0) - 1)
        if not block.isValid():
            self.setExtraSelections([])
            return
        mark = QTextEdit.ExtraSelection()
        mark.cursor = QTextCursor(block)
        if block.length() > _ONE_ROW:  # without a selection, only the first row of a wrapped line is marked
            mark.cursor.movePosition(QTextCursor.MoveOperation.EndOfBlock, QTextCursor.MoveMode.KeepAnchor)
        mark.format.setBackground(QColor(theme.colours().warn_wash))
        mark.format.setProperty(QTextFormat.Property.FullWidthSelection, True)
        self.setExtraSelections([mark])
        self.scroll_to_mark()

    def scroll_to_mark(self) -> None:
        for mark in self.extraSelections():
            if mark.format.hasProperty(QTextFormat.Property.FullWidthSelection):
                self.setTextCursor(QTextCursor(mark.cursor.block()))
                self.centerCursor()

    async def loaded(self) -> None:
        await self._loading.wait()

    def set_zoom(self, zoom: float) -> None:
        set_font_size(self, theme.monospace().pointSizeF() * zoom)
        self.setTabStopDistance(self.fontMetrics().horizontalAdvance("    "))
        self._gutter.resize(self._gutter_width(), self.height())
        if self._gutter.isVisibleTo(self):
            self.setViewportMargins(self._gutter_width(), 0, 0, 0)

    def line_in_view(self) -> int:
        """Return the cursor's line, or the top line if the cursor is out of view."""
        if self.viewport().rect().intersects(self.cursorRect()):
            return self.textCursor().blockNumber() + 1
        return self.firstVisibleBlock().blockNumber() + 1

    def _on_scroll(self) -> None:
        """Colour the lines that have come into view."""
        self._gutter.update()
        first = self.firstVisibleBlock().blockNumber()
        for number in range(first, first + self.height() // self.fontMetrics().height() + 2):
            runs = self._uncoloured.pop(number, None)
            if runs:
                block = self.document().findBlockByNumber(number)
                block.layout().setFormats([styled_range(*run) for run in runs])
                self.document().markContentsDirty(block.position(), block.length())

    def _gutter_width(self) -> int:
        return self.fontMetrics().horizontalAdvance("00000") + 10

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._gutter.setGeometry(0, 0, self._gutter_width(), self.height())


class _Gutter(QWidget):
    def __init__(self, view: SourceView) -> None:
        super().__init__(view)
        self._view = view

    def paintEvent(self, event: QPaintEvent) -> None:
        view = self._view
        block = self._view.firstVisibleBlock()
        with QPainter(self) as painter:
            painter.setFont(view.font())
            painter.setPen(QColor(theme.colours().faint))
            while block.isValid():
                top = round(view.blockBoundingGeometry(block).translated(view.contentOffset()).top())
                if top > self.height():
                    break
                area = QRect(0, top, self.width() - 8, view.fontMetrics().height())
                painter.drawText(area, Qt.AlignmentFlag.AlignRight, str(block.blockNumber() + 1))
                block = block.next()
