"""Edit and Send, which opens the selection's request in the console."""

from PySide6.QtWidgets import QApplication, QWidget

from inspector.gui.shell.pages import Pages
from inspector.gui.targets.selection import TreeSelection
from inspector.gui.worker import Worker
from inspector.inspection.manual.templates import from_exchange
from inspector.model.errors import InputError
from inspector.model.evidence.traffic import Exchange
from inspector.model.manual_request import ManualRequest
from inspector.model.results.findings import Finding


class EditCommands:
    def __init__(self, pages: Pages, worker: Worker) -> None:
        self._pages = pages
        self._space = pages.workspace
        self._worker = worker

    def selection(self) -> None:
        """Edit the request for whatever is selected in the focused pane."""
        space = self._space
        if space.traffic.exchange and _has_focus(space.traffic):
            self.exchange(space.traffic.exchange)
        elif space.findings.finding and _has_focus(space.findings):
            self.finding(space.findings.finding)
        elif space.place:
            self._pages.show_console(_request_for(space.place))

    def exchange(self, exchange: Exchange) -> None:
        opened = self._space.current
        era = None
        if opened and opened.result and opened.result.capture.handshake:
            era = opened.result.capture.handshake.era
        try:
            self._pages.show_console(from_exchange(exchange, era))
        except InputError as error:
            self._worker.notify(str(error))

    def finding(self, finding: Finding) -> None:
        opened = self._space.current
        if opened is None:
            return
        if finding.reply is None:
            self._pages.show_console(_request_for(TreeSelection.of_finding(opened, finding)))
            return
        exchange = opened.monitor.traffic.get(finding.reply.exchange)
        if exchange:
            self.exchange(exchange)
        else:
            self._pages.show_console(ManualRequest(finding.reply.method, finding.reply.params))


def _has_focus(pane: QWidget) -> bool:
    focused = QApplication.focusWidget()
    return focused is not None and pane.isAncestorOf(focused)


def _request_for(place: TreeSelection) -> ManualRequest:
    if place.uri:
        return ManualRequest("resources/read", {"uri": place.uri})
    if place.skill:
        return ManualRequest("skills/get", {"uri": place.skill.skill.entry.uri or ""})
    return ManualRequest("skills/list")
