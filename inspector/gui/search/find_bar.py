"""Ctrl+F: finds text in the current file, diff or reply."""

from collections.abc import Callable

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import (
    QAbstractScrollArea,
    QApplication,
    QPlainTextEdit,
    QScrollArea,
    QTextEdit,
    QWidget,
)

from inspector.gui import theme
from inspector.gui.search.finders import MOST_MATCHES, Finder, finder_for
from inspector.gui.widgets.basics import ENTER_KEYS, Panel, ShortLabel, field, icon_button, label, row
from inspector.gui.widgets.exchange import MessageView
from inspector.gui.widgets.keys import with_key
from inspector.gui.widgets.matches import search_for

_FOLLOW_MILLISECONDS = 150


def selected_text() -> str:
    """Return the selected text if it is one line, to start a search with."""
    view = QApplication.focusWidget()
    if not isinstance(view, QPlainTextEdit | QTextEdit):
        return ""
    # Ignore a selection that is out of view: Qt selects a clicked link, and a search would scroll back to it.
    if not view.viewport().rect().intersects(view.cursorRect()):
        return ""
    text = view.textCursor().selectedText()
    if "\u2029" in text or len(text) > 200:
        return ""
    return text


class FindBar(Panel):
    """A bar that searches the focused view, or else the largest view in `part_in_front()`."""

    def __init__(self, part_in_front: Callable[[], QWidget]) -> None:
        super().__init__(role="head")
        self._part_in_front = part_in_front
        self._view: QWidget | None = None
        self._chosen: QWidget | None = None
        self._finder: Finder | None = None
        self._searched: object = None
        self._matches = 0
        self._current = 0
        self.text = field("Find", "Find in this view")
        self.text.setFixedWidth(280)
        self.position = label()
        self._where = ShortLabel("muted")
        previous = icon_button("up", with_key("Previous match", "Shift+F3"), lambda: self.step(-1))
        following = icon_button("down", with_key("Next match", "F3"), lambda: self.step(1))
        close = icon_button("close", "Close (Esc)", self.finish)
        self.setLayout(
            row(self.text, previous, following, self.position, self._where, close, margins=(8, 4, 8, 4))
        )
        self.text.textChanged.connect(self._follow)
        # Poll, since a view may still be loading and the user may switch tabs.
        self._following = QTimer(self, interval=_FOLLOW_MILLISECONDS)
        self._following.timeout.connect(self._follow)
        self.hide()

    def begin(self) -> None:
        start = selected_text()
        focused = QApplication.focusWidget()
        if focused is not self.text:
            self._chosen = _readable_view_at(focused)
        self.show()
        if start:
            self.text.setText(start)
        self.text.setFocus(Qt.FocusReason.ShortcutFocusReason)
        self.text.selectAll()
        self._following.start()
        self._follow()

    def finish(self) -> None:
        self._following.stop()
        view = self._view
        self._use(None)
        self.hide()
        if view and view.isVisible():
            view.setFocus(Qt.FocusReason.ShortcutFocusReason)

    def step(self, direction: int) -> None:
        if self.isHidden():
            self.begin()
            return
        self._follow()
        if self._finder and self._matches:
            self._show((self._current + direction) % self._matches)

    def _follow(self) -> None:
        if self.isHidden():
            return
        view = self._chosen
        if view is None or not view.isVisible():
            view = _largest_view_in(self._part_in_front())
        self._use(view)
        if self._finder is None:
            self.position.setText("There is no text here to search.")
            return
        searched = (self.text.text(), self._finder.content, theme.colours())
        if searched == self._searched:
            return
        self._matches = self._finder.find(search_for(self.text.text()))
        self._searched = searched
        if self._matches:
            self._show(self._finder.nearest() % self._matches)
        elif self.text.text():
            self.position.setText("No matches")
        else:
            self.position.clear()

    def _use(self, view: QWidget | None) -> None:
        if view is self._view:
            return
        if self._finder:
            self._finder.find(None)
        self._view = view
        self._searched = None
        self._finder = None
        self._where.show_text("")
        if view:
            self._finder = finder_for(view)
            self._where.show_text(f"in {view.accessibleName()}")

    def _show(self, number: int) -> None:
        assert self._finder
        self._current = number
        self._finder.show(number)
        total = f"{self._matches:,}"
        if self._matches >= MOST_MATCHES:
            total += " or more"
        self.position.setText(f"{number + 1:,} of {total}")

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.finish()
        elif event.key() not in ENTER_KEYS:
            super().keyPressEvent(event)
        elif event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self.step(-1)
        else:
            self.step(1)


def _readable_view_at(widget: QWidget | None) -> QWidget | None:
    """Return the searchable view at a widget. A request or response switches from its tree to raw text."""
    holder = widget
    while holder and not isinstance(holder, MessageView | QScrollArea):
        holder = holder.parentWidget()
    if isinstance(holder, MessageView):
        return holder.show_text()
    if holder and finder_for(holder):
        return holder
    if widget and finder_for(widget):
        return widget
    return None


def _largest_view_in(part: QWidget) -> QWidget | None:
    views: list[QWidget] = [*part.findChildren(MessageView)]
    views += [view for view in part.findChildren(QAbstractScrollArea) if finder_for(view)]
    shown = [view for view in views if view.isVisible()]
    return _readable_view_at(max(shown, key=lambda view: view.width() * view.height(), default=None))
