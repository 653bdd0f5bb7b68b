"""The console page: the request and earlier requests on the left, the reply on the right."""

import weakref

from PySide6.QtCore import QEvent, QObject, Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QWidget

from inspector.gui.console.form import RequestForm
from inspector.gui.console.reply import AnswerView
from inspector.gui.console.sent import COLUMNS, Sent, with_newest
from inspector.gui.targets.open_target import OpenTarget
from inspector.gui.widgets.basics import ENTER_KEYS, Panel, ShortLabel, button, column, label, row, splitter
from inspector.gui.widgets.table import Table
from inspector.gui.worker import Worker
from inspector.inspection.manual.templates import from_template
from inspector.model.errors import InputError
from inspector.model.manual_request import ManualRequest
from inspector.model.settings.target import ServerTarget


class ConsoleView(QWidget):
    closed = Signal()

    def __init__(self, worker: Worker) -> None:
        super().__init__()
        self._worker = worker
        self._target: weakref.ref[OpenTarget] | None = None  # a closed target must not be kept alive
        self._sent: weakref.WeakKeyDictionary[OpenTarget, list[Sent]] = weakref.WeakKeyDictionary()
        self._is_sending = False
        self.form = RequestForm()
        self.sent = Table("Requests that were sent")
        self.answer = AnswerView(worker)
        self._name = ShortLabel("muted")
        back = button("Back to the skills", self.closed.emit, "quiet")
        back.setToolTip("Back to the skills (Esc)")
        head = Panel(
            row(label("Console", scale=1.1), self._name, back, margins=(14, 4, 6, 4), gap=10), "head"
        )
        left = splitter((self.form, 430), (self.sent, 170), vertical=True)
        left.setStretchFactor(0, 1)
        halves = splitter((left, 540), (self.answer, 740))
        self.setLayout(column(head, halves, grows=halves))

        self.form.send_wanted.connect(self.send)
        self.sent.chosen.connect(self._show_chosen)
        self.sent.opened.connect(self._edit_again)
        self.installEventFilter(self)  # for Ctrl+Enter, which a field may pass up to its parent
        for widget in self.findChildren(QWidget):
            if widget.focusPolicy() != Qt.FocusPolicy.NoFocus:
                widget.installEventFilter(self)

    @property
    def opened(self) -> OpenTarget | None:
        if self._target is None:
            return None
        return self._target()

    def show_for(self, opened: OpenTarget, request: ManualRequest | None) -> None:
        """Show the console for a target. Without a request, the current draft is kept."""
        is_new = opened is not self.opened
        self._target = weakref.ref(opened)
        self._name.show_text(f"Manual request to {opened.name}")
        self.refresh()
        if request is None and is_new:
            request = from_template("skills/list", None)
        if request:
            self.form.show_request(self._as_written(opened, request))
            self.sent.setCurrentIndex(self.sent.rootIndex())
        self.sent.show_items(self._sent.get(opened, []), COLUMNS)
        self._show_chosen()
        self.form.focus_parameters()

    def _as_written(self, opened: OpenTarget, request: ManualRequest) -> ManualRequest:
        """If the request is a copy of a manual request, return the original, which has the typed headers."""
        for sent in self._sent.get(opened, []):
            exchange = sent.answer.exchange
            if exchange and exchange.number == request.copied_from:
                return sent.answer.request
        return request

    def refresh(self) -> None:
        opened = self.opened
        if opened and isinstance(opened.target, ServerTarget):
            self.form.set_target(opened.target, opened.result.capture if opened.result else None)

    def recolour(self) -> None:
        self.form.recolour()
        self._show_chosen()

    def send(self) -> None:
        opened = self.opened
        request = self.form.request()
        if opened and request and not self._is_sending:
            self._is_sending = True
            self._worker.start(self._send(opened, request))

    async def _send(self, opened: OpenTarget, request: ManualRequest) -> None:
        self.form.send.setText("Sending…")
        try:
            answer = await opened.send(request)
        except InputError as error:
            self.answer.banner.say(str(error))
            return
        finally:
            self._is_sending = False
            self.form.send.setText("Send")
        self._sent[opened] = with_newest(self._sent.get(opened, []), answer)
        if opened is self.opened:
            self.form.show_headers(answer.request.headers or {})
            self.sent.show_items(self._sent[opened], COLUMNS)
            self.sent.choose(self._sent[opened][0])

    def _show_chosen(self) -> None:
        chosen: Sent | None = self.sent.item
        everything = self._sent.get(self.opened, []) if self.opened else []
        self.answer.show_sent(chosen, [each for each in everything if each is not chosen and each.answer.raw])

    def _edit_again(self, sent: Sent) -> None:
        self.form.show_request(sent.answer.request)
        self.form.focus_parameters()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Make Ctrl+Enter send the request. Outside the console, it is the shortcut for Verify."""
        if not isinstance(event, QKeyEvent) or event.key() not in ENTER_KEYS:
            return False
        if not event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            return False
        if event.type() is QEvent.Type.KeyPress:
            self.send()
        event.accept()
        return True
