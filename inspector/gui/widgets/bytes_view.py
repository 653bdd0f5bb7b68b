"""A view of raw bytes: text as text, and each invisible or invalid byte by name."""

import re
import unicodedata

from PySide6.QtCore import QMimeData
from PySide6.QtGui import QTextCursor, QTextOption

from inspector.gui import theme
from inspector.gui.widgets.basics import ReadOnlyText
from inspector.gui.widgets.matches import Search, match_ranges, qt_length, styled_range

_ROW_CHARACTERS = 4096  # Qt takes seconds to lay out one very long line
_NOT_PLAIN = re.compile("[^ -~]")
_NAME = re.compile(r"(?:⟦[^⟦⟧]+⟧)+")
_NAMES = {"\t": "TAB", "\n": "LF", "\r": "CR", "\ufeff": "BOM"}
# Letters and marks that are invisible, and our own brackets, which a message must not imitate.
_MISLEADING = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\ufffc"
    "\U000e0100-\U000e01ef⟦⟧]"
)


def _named(found: re.Match[str]) -> str:
    character = found[0]
    if character == "\n":
        return "⟦LF⟧\n"
    if character in _NAMES:
        return f"⟦{_NAMES[character]}⟧"
    if "\udc80" <= character <= "\udcff":  # a byte that is not UTF-8
        return f"⟦0x{ord(character) - 0xDC00:02X}⟧"
    if unicodedata.category(character)[0] in "CZ" or _MISLEADING.match(character):
        return f"⟦U+{ord(character):04X}⟧"
    return character


def spelled_out(content: bytes) -> str:
    """Return the bytes as visible text. Different bytes always give different text."""
    return _NOT_PLAIN.sub(_named, content.decode(errors="surrogateescape"))


def _rows(text: str, search: Search) -> list[str]:
    """Split text into rows. Long lines are broken, but never inside a match or a name such as ⟦TAB⟧."""
    rows = []
    for line in text.split("\n"):
        while len(line) > _ROW_CHARACTERS:
            end = _ROW_CHARACTERS
            if line.rfind("⟦", 0, end) > line.rfind("⟧", 0, end):
                end = line.rfind("⟦", 0, end)
            if search:
                for found in search.finditer(line, 1, 2 * _ROW_CHARACTERS):
                    if found.start() < end < found.end():
                        end = found.start()
            rows.append(line[:end])
            line = line[end:]
        rows.append(line)
    return rows


class BytesView(ReadOnlyText):
    def __init__(self, purpose: str) -> None:
        super().__init__(purpose)
        self.setWordWrapMode(QTextOption.WrapMode.WrapAnywhere)
        self.setViewportMargins(6, 0, 0, 0)
        self._search: Search = None
        self._coloured_rows: set[int] = set()
        self.updateRequest.connect(self._colour_rows_in_view)

    def show_bytes(self, content: bytes, search: Search = None) -> None:
        text = "\n".join(_rows(spelled_out(content), search))
        self._search = search
        self.setPlainText(text)
        self._coloured_rows = set()
        found = search and search.search(text)
        if found:
            cursor = QTextCursor(self.document())
            cursor.setPosition(qt_length(text[: found.start()]))
            self.setTextCursor(cursor)
            self.centerCursor()
        self._colour_rows_in_view()

    def createMimeDataFromSelection(self) -> QMimeData:
        """Copy the selection without the line breaks that the view added."""
        data = QMimeData()
        data.setText(self.textCursor().selectedText().replace("\u2029", "").replace("⟦LF⟧", "\n"))
        return data

    def _colour_rows_in_view(self) -> None:
        colours = theme.colours()
        block = self.firstVisibleBlock()
        lines_left = self.height() // self.fontMetrics().height() + block.lineCount()
        while block.isValid() and lines_left >= 0:
            if block.blockNumber() not in self._coloured_rows:
                self._coloured_rows.add(block.blockNumber())
                text = block.text()
                ranges = [
                    styled_range(
                        qt_length(text[: name.start()]), len(name[0]), colours.warn, colours.warn_wash
                    )
                    for name in _NAME.finditer(text)
                ]
                ranges += match_ranges(text, self._search)
                if ranges:
                    block.layout().setFormats(ranges)
                    self.document().markContentsDirty(block.position(), block.length())
            lines_left -= max(block.lineCount(), 1)
            block = block.next()
