"""An editor for a JSON object, which marks errors and completes URIs."""

import json
import re
from collections.abc import Callable, Sequence

from PySide6.QtCore import QStringListModel, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QKeySequence, QSyntaxHighlighter, QTextCharFormat, QTextCursor
from PySide6.QtWidgets import QCompleter, QTextEdit

from inspector.content.typed_json import InvalidJson, parse_object
from inspector.gui import theme
from inspector.gui.widgets.basics import ENTER_KEYS, TextBox
from inspector.gui.widgets.keys import sequences
from inspector.gui.widgets.matches import qt_length
from inspector.model.text import printable_json
from inspector.model.values import Json

_STRING = r'"(?:[^"\\]|\\.)*+"'
_TOKEN = re.compile(
    rf"(?P<key>{_STRING}(?=\s*:))|(?P<text>{_STRING})|(?P<other>-?\d[\d.eE+-]*|true|false|null)"
)
_URI_VALUE = re.compile(r'"uri"\s*:\s*"((?:[^"\\]|\\.)*+)"?')
_MOST_CHOICES = 200
COMPLETION_KEY = "Ctrl+Space"
_POPUP_KEYS = (*ENTER_KEYS, Qt.Key.Key_Tab, Qt.Key.Key_Escape)


class _Colours(QSyntaxHighlighter):
    def highlightBlock(self, text: str) -> None:
        colours = theme.colours()
        inks = {"key": colours.link, "text": colours.good, "other": colours.warn}
        for token in _TOKEN.finditer(text[:2000]):
            self.setFormat(
                qt_length(text[: token.start()]), qt_length(token[0]), QColor(inks[str(token.lastgroup)])
            )


class JsonEditor(TextBox):
    checked = Signal()

    def __init__(self, purpose: str, uris: Callable[[], Sequence[str]] = tuple) -> None:
        super().__init__(purpose)
        self.problem: InvalidJson | None = None
        self._uris = uris
        self._colours = _Colours(self.document())
        self._choices = QStringListModel(self)
        self.completer = QCompleter(self._choices, self)
        self.completer.setWidget(self)
        self.completer.setCompletionMode(QCompleter.CompletionMode.UnfilteredPopupCompletion)
        popup = self.completer.popup()
        assert popup is not None
        popup.setFont(theme.monospace())
        popup.setProperty("role", "popup")
        self._popup = popup
        self.completer.activated.connect(self._complete)
        self.textChanged.connect(self._check)

    def value(self) -> dict[str, Json]:
        """Parse the text. Raises `InvalidJson`."""
        # `toPlainText` would turn a no-break space in a URI into an ordinary space.
        return parse_object(self._text())

    def show_value(self, value: Json, indent: int | None = 2) -> None:
        """Replace the text in a way that can be undone."""
        cursor = self.textCursor()
        cursor.select(QTextCursor.SelectionType.Document)
        cursor.insertText(printable_json(json.dumps(value, indent=indent, ensure_ascii=False)))
        self.moveCursor(QTextCursor.MoveOperation.Start)
        found = _URI_VALUE.search(self._text())
        if found:
            self._place_cursor(found.end(1))

    def go_to_problem(self) -> None:
        if self.problem:
            self._place_cursor(self.problem.position)
            self.setFocus()

    def recolour(self) -> None:
        self._colours.rehighlight()
        self._check()

    def _text(self) -> str:
        return self.document().toRawText().replace("\u2029", "\n")

    def _place_cursor(self, position: int) -> None:
        cursor = self.textCursor()
        cursor.setPosition(qt_length(self._text()[:position]))
        self.setTextCursor(cursor)

    def _check(self) -> None:
        try:
            self.value()
        except InvalidJson as problem:
            self.problem = problem
            self.setExtraSelections([self._mark(problem.position)])
        else:
            self.problem = None
            self.setExtraSelections([])
        self.checked.emit()

    def _mark(self, position: int) -> QTextEdit.ExtraSelection:
        text = self._text()
        # If the error is at the end of the text or of a line, mark the last character before the error.
        if not text[position : position + 1].strip(" \n"):
            position = max(0, len(text[:position].rstrip(" \n")) - 1)
        cursor = QTextCursor(self.document())
        cursor.setPosition(qt_length(text[:position]))
        cursor.movePosition(QTextCursor.MoveOperation.NextCharacter, QTextCursor.MoveMode.KeepAnchor)
        mark = QTextEdit.ExtraSelection()
        mark.cursor = cursor
        mark.format.setBackground(QColor(theme.colours().old_mark))
        mark.format.setUnderlineStyle(QTextCharFormat.UnderlineStyle.WaveUnderline)
        mark.format.setUnderlineColor(QColor(theme.colours().bad))
        return mark

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if self._popup.isVisible() and event.key() in _POPUP_KEYS:
            event.ignore()
            return
        if QKeySequence(event.keyCombination()) in sequences(COMPLETION_KEY):
            self._offer(shows_all=True)
            return
        before = self._text()
        super().keyPressEvent(event)
        if self._text() != before:
            self._offer(shows_all=False)
        else:
            self._popup.hide()

    def _uri_at_cursor(self) -> tuple[QTextCursor, str] | None:
        """Return a selection of the URI under the cursor, and its text."""
        cursor = self.textCursor()
        block = cursor.block()
        line = block.text()
        for found in _URI_VALUE.finditer(line):
            start = block.position() + qt_length(line[: found.start(1)])
            end = start + qt_length(found[1])
            if start <= cursor.position() <= end:
                cursor.setPosition(start)
                cursor.setPosition(end, QTextCursor.MoveMode.KeepAnchor)
                return cursor, found[1]
        return None

    def _offer(self, *, shows_all: bool) -> None:
        at_cursor = self._uri_at_cursor()
        choices = _choices(self._uris(), at_cursor[1], shows_all) if at_cursor else []
        if not choices:
            self._popup.hide()
            return
        self._choices.setStringList(choices)
        area = self.cursorRect()
        area.setLeft(0)
        area.setWidth(self.viewport().width())
        self.completer.complete(area.translated(0, 6))
        self._popup.setCurrentIndex(self.completer.completionModel().index(0, 0))

    def _complete(self, choice: str) -> None:
        at_cursor = self._uri_at_cursor()
        if at_cursor:
            at_cursor[0].insertText(choice)
            self.setTextCursor(at_cursor[0])


def _choices(uris: Sequence[str], typed: str, shows_all: bool) -> list[str]:
    """Return the URIs that contain every typed word, escaped for a JSON string."""
    words = typed.casefold().split()
    matches = [uri for uri in uris if all(word in uri.casefold() for word in words)]
    if matches in ([], [typed]):
        matches = []
        if shows_all:
            matches = list(uris)
    return [printable_json(json.dumps(uri, ensure_ascii=False)[1:-1]) for uri in matches[:_MOST_CHOICES]]
