"""Every request and response as it crossed the wire."""

from collections.abc import Set
from functools import partial
from operator import attrgetter

from PySide6.QtCore import Signal

from inspector.gui import theme
from inspector.gui.theme import Tone
from inspector.gui.widgets.basics import Panel, button, column, copy, field, label, row, splitter
from inspector.gui.widgets.cells import Cell, muted_cell
from inspector.gui.widgets.source import SourceView
from inspector.gui.widgets.table import Column, Table
from inspector.gui.worker import Worker
from inspector.model.text import show_size
from inspector.model.traffic import Exchange, TrafficLog
from inspector.reports.traffic import curl, request_text, response_text


def _status(refused_probes: Set[int], exchange: Exchange) -> Cell:
    if exchange.number in refused_probes:
        return muted_cell("Refused (a probe)")
    status = ""
    if exchange.http and exchange.http.status:
        status = f"{exchange.http.status} "
    if exchange.error:
        return Cell(f"{status}Error", "cross", Tone.BAD)
    return muted_cell(f"{status}OK")


def _columns(refused_probes: Set[int]) -> list[Column]:
    return [
        Column("#", lambda each: muted_cell(str(each.number)), 5, attrgetter("number")),
        Column("Method", lambda each: Cell(each.method), 22),
        Column("URI", lambda each: Cell(each.uri or "")),
        Column("Status", partial(_status, refused_probes), 16),
        Column("Size", lambda each: Cell(show_size(each.response_size)), 9, attrgetter("response_size")),
        Column("Time", lambda each: Cell(f"{each.seconds * 1000:,.0f} ms"), 8, attrgetter("seconds")),
    ]


def _searched_text(exchange: Exchange) -> str:
    return f"{exchange.method} {exchange.uri or ''} {exchange.error or ''}".casefold()


class TrafficPane(Panel):
    export_wanted = Signal()
    said = Signal(str)

    def __init__(self, worker: Worker) -> None:
        super().__init__()
        self._log = TrafficLog()
        self._refused_probes: Set[int] = frozenset()
        self._shown: object = None
        self.filter = field("Filter the traffic", "Filter by method, URI or error")
        self.filter.textChanged.connect(self._show)
        self.errors = button("Errors only", self._show, "chip")
        self.errors.setCheckable(True)
        self._count = label(role="muted")
        self.curl = button("Copy as curl", self._copy_curl, "quiet")
        self.table = Table("Traffic")
        self.body = SourceView("Request and response", worker)
        self.table.chosen.connect(self._show_exchange)
        export = button("Export…", self.export_wanted.emit, "quiet")
        tools = row(self.filter, self.errors, self._count, self.curl, export, margins=(8, 4, 4, 0))
        self.setLayout(column(splitter((Panel(column(tools, self.table)), 840), (self.body, 440))))
        self.curl.hide()

    def show_log(self, log: TrafficLog, refused_probes: Set[int]) -> None:
        self._log = log
        self._refused_probes = refused_probes
        self._show()

    def _show(self) -> None:
        text = self.filter.text().strip().casefold()
        only_errors = self.errors.isChecked()
        shown = (self._log, self._log.total, len(self._refused_probes), text, only_errors, theme.colours())
        if shown == self._shown:
            return
        self._shown = shown
        exchanges = self._log.exchanges()
        dropped = self._log.total - len(exchanges)
        if only_errors:
            exchanges = [each for each in exchanges if each.error and each.number not in self._refused_probes]
        if text:
            exchanges = [each for each in exchanges if text in _searched_text(each)]
        self.table.show_items(exchanges, _columns(self._refused_probes))
        tally = f"{len(exchanges):,} shown"
        if dropped > 0:
            tally += f", {dropped:,} older dropped"
        self._count.setText(tally)
        self._show_exchange()

    def reveal(self, number: int) -> None:
        self.errors.setChecked(False)
        self.filter.clear()
        self._show()
        exchange = self._log.get(number)
        if exchange:
            self.table.choose(exchange)
        else:
            self.said.emit("That exchange is no longer in the log, which keeps only the newest.")

    def _show_exchange(self) -> None:
        exchange: Exchange | None = self.table.item
        self.curl.setVisible(bool(exchange and exchange.http))
        if exchange is None:
            self.body.show_text(None, "Select an exchange to see its headers and JSON.", numbered=False)
            return
        sides = (("// Received", response_text(exchange)), ("// Sent", request_text(exchange)))
        text = "\n\n".join(f"{title}\n{body}" for title, body in sides if body.strip())
        self.body.show_text(exchange, text, "json", numbered=False)

    def _copy_curl(self) -> None:
        command = self.table.item and curl(self.table.item)
        if command:
            copy(command)
            self.said.emit("Copied. Put your own secrets in place of each ***.")
