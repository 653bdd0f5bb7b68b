"""Views of a request or a response, and of both side by side."""

import json
from dataclasses import replace

import pydantic_core
from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QSizePolicy, QTabBar, QWidget

from inspector.content import strict_json
from inspector.gui import theme
from inspector.gui.widgets.basics import (
    Panel,
    ShortLabel,
    column,
    copy,
    icon_button,
    label,
    row,
    splitter,
    stack,
)
from inspector.gui.widgets.bytes_view import BytesView
from inspector.gui.widgets.cells import Cell, muted_cell
from inspector.gui.widgets.json_tree import JsonTree, has_match
from inspector.gui.widgets.matches import Search
from inspector.gui.widgets.table import Column, Table
from inspector.model.evidence.replies import FailureKind, Reply
from inspector.model.evidence.traffic import BODY_CHARACTERS, Body, Exchange
from inspector.model.frozen import frozen
from inspector.model.text import one_line, shorten, show_size
from inspector.model.values import Json, member
from inspector.reports.traffic import show_duration, status_of

TREE = "Tree"
RAW = "Raw"
HEADERS = "Headers"
_PROBE = "This request tests error handling, so an error is the correct reply."
_LEAST_SUMMARY = 14  # characters
_LEAST_WIDTH = 160
_VIEWS = (TREE, RAW, HEADERS)
_HEADER_COLUMNS = (
    Column("Name", lambda header: muted_cell(header[0]), 10),
    Column("Value", lambda header: Cell(header[1])),
)


@frozen
class Message:
    """A request or a response, with its secrets already masked."""

    summary: str = ""
    headers: tuple[tuple[str, str], ...] = ()
    content: bytes = b""
    value: Json = None  # if set, the tree shows this instead of parsing `content`
    note: str = ""
    is_failure: bool = False
    is_cut: bool = False

    @classmethod
    def request_of(cls, exchange: Exchange) -> "Message":
        body = Body.of(exchange.request_body)
        summary = exchange.method
        headers: tuple[tuple[str, str], ...] = ()
        note = _cut(body)
        if exchange.http:
            summary = f"{exchange.http.verb} {exchange.http.url}"
            headers = tuple(exchange.http.request_headers)
        elif not body.size and exchange.response_body:
            note = "The server sent this without a request."
        return cls(summary, headers, body.masked(), note=note, is_cut=body.is_cut)

    @classmethod
    def response_of(cls, exchange: Exchange) -> "Message":
        body = Body.of(exchange.response_body)
        summary = [status_of(exchange), show_size(exchange.response_size), show_duration(exchange.seconds)]
        headers: tuple[tuple[str, str], ...] = ()
        if exchange.http:
            headers = tuple(exchange.http.response_headers)
        notes = [exchange.error or "", _cut(body)]
        if not body.size and exchange.response_size:
            notes.append("Its body was not recorded.")
        if body.is_private:
            notes.append("The file may contain credentials, so it is hidden.")
        note = " ".join(filter(None, notes))
        return cls(
            " · ".join(summary),
            headers,
            body.masked(),
            note=note,
            is_failure=bool(exchange.error),
            is_cut=body.is_cut,
        )

    @classmethod
    def recorded_in(cls, reply: Reply) -> "Message":
        """Return the response that a capture stores, which has no raw bytes."""
        summary = "as saved, without the raw bytes"
        failure = reply.failure
        if failure is None:
            return cls(summary, value={"result": reply.result})
        if failure.http_status:
            summary = f"HTTP {failure.http_status} · {summary}"
        value: Json = None
        if failure.kind is FailureKind.ERROR:
            value = {"error": {"code": failure.code, "message": failure.message}}
            if failure.data is not None:
                value["error"]["data"] = failure.data
        elif failure.evidence:
            value = {"evidence": failure.evidence}
        return cls(summary, tuple(failure.headers.items()), value=value, note=str(failure), is_failure=True)


def _cut(body: Body) -> str:
    if not body.is_cut:
        return ""
    return f"Truncated: the log keeps the first {show_size(BODY_CHARACTERS)} of {show_size(body.size)}."


def _parsed(message: Message) -> Json:
    """Parse the body, or the start of a truncated one. Return `None` if it is not JSON."""
    if message.value is not None:
        return message.value
    try:
        if not message.is_cut:
            return strict_json.load(message.content.decode("utf-8-sig"))
        return pydantic_core.from_json(message.content, allow_inf_nan=False, allow_partial="trailing-strings")
    except ValueError:
        return None


class _Summary(ShortLabel):
    def text_that_fits(self) -> str:
        """Drop whole parts until the text fits, since an elided "2…405 ms" reads as a range."""
        width_of = self.fontMetrics().horizontalAdvance
        parts = self.text().split(" · ")
        while parts:
            text = " · ".join(parts)
            if width_of(text) <= self.contentsRect().width():
                return text
            parts.pop()
        if self.width() >= width_of(self.text()[:_LEAST_SUMMARY]):
            return super().text_that_fits()
        return ""


class MessageView(Panel):
    """Shows a request or a response as a tree, bytes or headers, and remembers which the user chose."""

    def __init__(self, title: str) -> None:
        super().__init__()
        self.message = Message()
        self._value: Json = None
        self._search: Search = None
        self._shown: object = None
        self._wanted = TREE
        self.summary = _Summary("muted")
        self.summary.setMinimumWidth(1)
        self.note = label(role="note", wraps=True)
        self.note.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.tree = JsonTree(f"{title} as a tree")
        self.raw = BytesView(f"{title} as bytes")
        self.headers = Table(f"{title} headers")
        self.headers.horizontalHeader().hide()
        self._nothing = label(role="muted", wraps=True)
        self._nothing.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._pages = stack(self.tree, self.raw, self.headers, self._nothing)
        self.views = QTabBar()
        self.views.setAccessibleName(f"How the {title.lower()} is shown")
        self.views.setProperty("role", "small")
        self.views.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        self.views.setDrawBase(False)
        self.views.setUsesScrollButtons(False)
        for name in _VIEWS:
            self.views.addTab(name)
        self.views.currentChanged.connect(self._on_switch)
        self.copy = icon_button("copy", f"Copy the {title.lower()}", self._copy)
        self.copy.setFocusPolicy(Qt.FocusPolicy.TabFocus)

        tools = row(label(title, "title"), self.summary, self.views, self.copy, margins=(10, 0, 2, 0))
        head = Panel(tools, "head")
        head.setFixedHeight(self.fontMetrics().height() + 12)
        self.setLayout(column(head, self.note, self._pages, grows=self._pages))
        self.setMinimumWidth(_LEAST_WIDTH)
        self.show_message(None)

    @property
    def front(self) -> str:
        return _VIEWS[self.views.currentIndex()]

    def show_message(self, message: Message | None, search: Search = None, nothing: str = "") -> None:
        """Show a message. If `message` is `None`, show the placeholder text in `nothing`."""
        shown = (message, search, nothing, theme.colours())
        if shown == self._shown:
            return
        self._shown = shown
        self._nothing.setText("No body")
        if message is None:
            self._nothing.setText(nothing)
            message = Message()
        self.message = message
        self._value = _parsed(message)
        self._search = search
        self.summary.show_text(message.summary)
        self._show_note()
        self.copy.setVisible(bool(message.content) or self._value is not None)
        self._offer_views()

    def show_text(self) -> QWidget | None:
        """Switch from the tree to the raw bytes, and return the view that has the full text."""
        if self.front == HEADERS:
            return self.headers
        if not self.message.content:
            return None
        self.views.setCurrentIndex(_VIEWS.index(RAW))
        return self.raw

    def focus_content(self) -> None:
        page = self._pages.currentWidget()
        if page and page is not self._nothing:
            page.setFocus(Qt.FocusReason.TabFocusReason)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit_header_names()

    def _fit_header_names(self) -> None:
        wanted = self.fontMetrics().horizontalAdvance("mcp-protocol-version") + 24
        self.headers.setColumnWidth(0, min(wanted, self.width() * 2 // 5))

    def _show_note(self) -> None:
        note = one_line(shorten(self.message.note, 400))
        if self.message.content and self._value is None and not note:
            note = "This is not JSON."
        error = member(self._value, "error")
        if note == f"error {member(error, 'code')}: {member(error, 'message')}":
            note = ""  # the body says the same
        self.note.setText(note)
        self.note.setVisible(bool(note))
        self.note.setProperty("failed", self.message.is_failure)
        self.note.style().polish(self.note)

    def _offer_views(self) -> None:
        message = self.message
        applies = {TREE: self._value is not None, RAW: bool(message.content), HEADERS: bool(message.headers)}
        offered = [name for name in _VIEWS if applies[name]]
        best = self._views_with_a_match() or offered
        with QSignalBlocker(self.views):
            for index, name in enumerate(_VIEWS):
                if self.views.isTabVisible(index) != applies[name]:  # a needless call breaks the layout
                    self.views.setTabVisible(index, applies[name])
            if self._wanted in best:
                self.views.setCurrentIndex(_VIEWS.index(self._wanted))
            elif best:
                self.views.setCurrentIndex(_VIEWS.index(best[0]))
        self.views.updateGeometry()
        self.views.setVisible(bool(offered))
        if offered:
            self._fill()
        else:
            self._pages.setCurrentWidget(self._nothing)

    def _views_with_a_match(self) -> list[str]:
        search = self._search
        if search is None:
            return []
        views = []
        if self._value is not None and has_match(self._value, search):
            views.append(TREE)
        if search.search(self.message.content.decode(errors="replace")):
            views.append(RAW)
        if any(search.search(": ".join(header)) for header in self.message.headers):
            views.append(HEADERS)
        return views

    def _on_switch(self) -> None:
        self._wanted = self.front
        self._fill()

    def _fill(self) -> None:
        self._pages.setCurrentIndex(self.views.currentIndex())
        if self.front == TREE:
            self.tree.show_value(self._value, self._search)
        elif self.front == RAW:
            self.raw.show_bytes(self.message.content, self._search)
        else:
            self.headers.mark(self._search)
            self.headers.show_items(self.message.headers, _HEADER_COLUMNS)
            self._fit_header_names()

    def _copy(self) -> None:
        if self.front == HEADERS:
            copy("\n".join(map(": ".join, self.message.headers)))
        elif self.message.content:
            copy(self.message.content.decode(errors="backslashreplace"))
        else:
            copy(json.dumps(self._value, indent=2))


class ExchangeView(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.request = MessageView("Request")
        self.response = MessageView("Response")
        self.sides = splitter((self.request, 450), (self.response, 550))
        self.setLayout(column(self.sides))

    def show_exchange(
        self, exchange: Exchange | None, search: Search = None, *, is_probe: bool = False
    ) -> None:
        """Show an exchange. With `is_probe`, its error is shown as the correct reply."""
        if exchange is None:
            self.request.show_message(None)
            self.response.show_message(None)
            return
        response = Message.response_of(exchange)
        if is_probe:
            response = replace(response, note=_PROBE, is_failure=False)
        self.request.show_message(Message.request_of(exchange), search)
        self.response.show_message(response, search)

    def show_reply(self, reply: Reply) -> None:
        """Show a masked reply that is not in the traffic log, such as one from a snapshot."""
        asked = {"method": reply.method, "params": dict(reply.params)}
        self.request.show_message(Message(reply.method, value=asked))
        self.response.show_message(Message.recorded_in(reply))
