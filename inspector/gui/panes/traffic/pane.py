"""The list of exchanges, with the selected exchange beside it, or below it when the pane is enlarged."""

from collections.abc import Callable, Set
from functools import partial
from operator import attrgetter

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QWidget

from inspector.gui import theme
from inspector.gui.panes.traffic.search import TrafficSearch
from inspector.gui.panes.traffic.table import TrafficTable
from inspector.gui.widgets.basics import (
    Panel,
    ShortLabel,
    button,
    chip,
    column,
    copy,
    field,
    icon_button,
    label,
    row,
    set_icon,
    splitter,
)
from inspector.gui.widgets.exchange import ExchangeView
from inspector.gui.widgets.matches import Search, search_for
from inspector.gui.worker import Latest, Worker
from inspector.model.evidence.traffic import Exchange, RunMark, TrafficLog
from inspector.model.text import count
from inspector.reports.copy_as.requests import curl_command, is_repeatable, send_command
from inspector.reports.copy_as.script import Script
from inspector.reports.traffic import client_of, show_instant

_LEAST_WIDTH = 330
_SMALL_SIZES = [680, 600]
_LARGE_SIZES = [300, 310]


class TrafficPane(Panel):
    export_wanted = Signal()
    edit_wanted = Signal(object)  # an `Exchange`
    resize_wanted = Signal()
    notified = Signal(str)

    def __init__(self, worker: Worker) -> None:
        super().__init__()
        self._log = TrafficLog()
        self._refused_probes: Set[int] = frozenset()
        self._drawn: object = None
        self._newest_run: RunMark | None = None
        self._pattern: Search = None
        self._search: TrafficSearch | None = None
        self._searching = Latest(worker)
        self._is_searching = False
        self._shown_exchange: object = None

        self.filter = field("Search the traffic", "Search, including bodies", clearable=True)
        self.filter.textChanged.connect(self._restart_search)
        self.errors = chip("Errors only", self._restart_filter)
        self.tally = label(role="muted")
        export = icon_button("export", "Export the traffic…", self.export_wanted.emit)
        self.enlarge = button("", self.resize_wanted.emit, "quiet")
        self.table = TrafficTable()
        tools = row(self.filter, self.errors, self.tally, export, self.enlarge, margins=(8, 4, 4, 2))
        listing = Panel(column(tools, self.table))

        self.about = ShortLabel("muted")
        self.edit = button("Edit and send", lambda: self.edit_wanted.emit(self.exchange), "quiet")
        self.send = button("Copy as command", partial(self._copy, send_command), "quiet")
        self.curl = button("Copy as curl", partial(self._copy, curl_command), "quiet")
        self.table.buttons = {
            "Edit and Send": self.edit,
            "Copy as Command": self.send,
            "Copy as curl": self.curl,
        }
        self.view = ExchangeView()
        bar = row(self.about, self.edit, self.send, self.curl, margins=(10, 3, 4, 3), gap=2)
        beside = Panel(column(bar, self.view, grows=self.view))
        for half in (listing, beside):
            half.setMinimumWidth(_LEAST_WIDTH)  # otherwise the pane would stop the window from shrinking
        self._halves = splitter((listing, 1), (beside, 1))
        self.setLayout(column(self._halves))

        self.table.chosen.connect(self._show_exchange)
        self.table.opened.connect(self.view.response.focus_content)
        self.filter.returnPressed.connect(self.focus_table)
        down = QShortcut(QKeySequence("Down"), self.filter, self.focus_table)
        down.setContext(Qt.ShortcutContext.WidgetShortcut)
        self.set_large(False)
        self._show_exchange()

    @property
    def exchange(self) -> Exchange | None:
        """The selected exchange."""
        if isinstance(self.table.item, Exchange):
            return self.table.item
        return None

    def set_large(self, is_large: bool) -> None:
        if is_large:
            self._halves.setOrientation(Qt.Orientation.Vertical)
            self._halves.setSizes(_LARGE_SIZES)
            set_icon(self.enlarge, "shrink")
            self.enlarge.setText("Back")
            self.enlarge.setToolTip("Go back (Esc)")
        else:
            self._halves.setOrientation(Qt.Orientation.Horizontal)
            self._halves.setSizes(_SMALL_SIZES)
            set_icon(self.enlarge, "enlarge")
            self.enlarge.setText("Enlarge")
            self.enlarge.setToolTip("Let the traffic fill the window")
        self.table.keep_current_in_view()

    def show_log(self, log: TrafficLog, refused_probes: Set[int]) -> None:
        self._refused_probes = refused_probes
        if log is not self._log:
            self._log = log
            self._restart_search()
        elif not self._is_searching:  # otherwise a growing log would keep restarting the search
            self._refresh()

    def reveal(self, number: int) -> None:
        self.errors.setChecked(False)
        self.filter.clear()
        self._refresh()
        exchange = self._log.get(number)
        if exchange:
            self.table.choose(exchange)
            self.table.keep_current_in_view()
        else:
            self.notified.emit("That exchange is no longer in the log, which keeps only the newest.")

    def focus_table(self) -> None:
        if self.exchange is None:
            self.table.choose_first_in_view()
        self.table.setFocus()

    def stops(self) -> dict[QWidget, QWidget]:
        """Return the stops for Next Pane (F6): each visible part of this pane, and the widget to focus."""
        stops: dict[QWidget, QWidget] = {self.table: self.table}
        for message in (self.view.request, self.view.response):
            stops[message] = message.views
        return {part: stop for part, stop in stops.items() if stop.isVisible()}

    # The list

    def _restart_search(self) -> None:
        self._pattern = search_for(self.filter.text().strip())
        self._search = TrafficSearch(self._pattern) if self._pattern else None
        self._restart_filter()

    def _restart_filter(self) -> None:
        self._drawn = None
        self._refresh()

    def _refresh(self) -> None:
        drawn = (self._log.total, len(self._refused_probes), theme.colours())
        if drawn == self._drawn:
            return
        self._drawn = drawn
        self._searching.cancel()
        logged = sorted(self._log.exchanges(), key=attrgetter("started", "number"))
        dropped = self._log.total - len(logged)
        wanted = logged
        if self.errors.isChecked():
            wanted = [each for each in logged if each.error and each.number not in self._refused_probes]
        if self._search:
            self._is_searching = True
            self.tally.setText("Searching…")
            self._searching.start(self._show_found(self._search, logged, wanted, dropped))
        else:
            self._show(logged, wanted, dropped)

    async def _show_found(
        self, search: TrafficSearch, logged: list[Exchange], wanted: list[Exchange], dropped: int
    ) -> None:
        self._show(logged, await search.among(wanted), dropped)

    def _show(self, logged: list[Exchange], wanted: list[Exchange], dropped: int) -> None:
        self._is_searching = False
        self.table.show_exchanges(logged, wanted, self._refused_probes, self._pattern)
        tally = count(len(logged), "exchange")
        if len(wanted) < len(logged):
            tally = f"{len(wanted):,} of {len(logged):,}"
        if dropped > 0:
            tally += f", {dropped:,} older dropped"
        self.tally.setText(tally)
        if logged and logged[-1].run is not self._newest_run:
            self._newest_run = logged[-1].run
            if self._newest_run and self.exchange is None:
                self.table.scroll_to_run(self._newest_run)
        self._show_exchange()

    # The selected exchange

    def _show_exchange(self) -> None:
        exchange = self.exchange
        is_probe = exchange is not None and exchange.number in self._refused_probes
        shown = (exchange, is_probe, self._pattern, theme.colours())
        if shown == self._shown_exchange:
            return
        self._shown_exchange = shown
        self.edit.setEnabled(exchange is not None and is_repeatable(exchange))
        self.send.setEnabled(exchange is not None and send_command(exchange) is not None)
        self.curl.setEnabled(exchange is not None and curl_command(exchange) is not None)
        self.curl.setVisible(exchange is not None and exchange.http is not None)
        self.about.show_text(_about(exchange))
        self.view.show_exchange(exchange, self._pattern, is_probe=is_probe)

    def _copy(self, script_for: Callable[[Exchange], Script | None]) -> None:
        script = self.exchange and script_for(self.exchange)
        if not script:
            return
        copy(script.text)
        if script.needed:
            self.notified.emit(
                f"Copied without credentials. Set {', '.join(script.needed)} before you run it."
            )
        else:
            self.notified.emit("Copied.")


def _about(exchange: Exchange | None) -> str:
    if exchange is None:
        return "Select an exchange to see it here."
    parts = [f"#{exchange.number}", show_instant(exchange.started)]
    if exchange.connection:
        parts.append(f"connection {client_of(exchange)}")
    return " · ".join(parts)
