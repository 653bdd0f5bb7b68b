"""The Home page: one table of the user's servers, and the button that verifies them all."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial

from PySide6.QtCore import QModelIndex, Qt, QTimer, Signal
from PySide6.QtGui import QFontMetrics, QKeyEvent
from PySide6.QtWidgets import QMenu, QWidget

from inspector.gui.home.columns import CHANGES, COLUMNS, RUNS, RunStrip, overall
from inspector.gui.home.rows import HomeRow, Listed, read_standings
from inspector.gui.targets.open_target import OpenTarget
from inspector.gui.widgets.basics import ENTER_KEYS, Panel, ShortLabel, button, column, container, label, row
from inspector.gui.widgets.table import Table
from inspector.gui.worker import Latest, Worker
from inspector.model.text import count, one_line, shorten

_WIDEST = 1560
_WIDEST_NAME = 240
_NAME_PADDING = 48  # with the icon
_AGE_MILLISECONDS = 30_000
_OTHERS_SHOWN = 4
_ACTIONS = {"Saved servers…": "saved", "Import from a client…": "import", "Open a folder…": "open-folder"}


class ServerList(Table):
    changes_wanted = Signal(object)

    def __init__(self) -> None:
        super().__init__("Servers", lines=2)
        self.setItemDelegateForColumn(COLUMNS.index(RUNS), RunStrip(self))
        self.setMouseTracking(True)
        self.activated.disconnect()  # one click opens a row
        self.clicked.connect(self._on_click)
        self.entered.connect(lambda: self.viewport().setCursor(Qt.CursorShape.PointingHandCursor))
        self.viewportEntered.connect(lambda: self.viewport().unsetCursor())

    def fit_names(self) -> None:
        """Make the first column as wide as its longest name, within limits."""
        bold = self.font()
        bold.setBold(True)
        width_of = QFontMetrics(bold).horizontalAdvance
        widest = max(map(width_of, ["Server", *(each.name for each in self.items)]))
        self.setColumnWidth(0, min(widest, _WIDEST_NAME) + _NAME_PADDING)

    def fill_menu(self, menu: QMenu) -> None:
        menu.addActions([action for action in self.actions() if action.isEnabled()])

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in ENTER_KEYS and self.item:
            self.opened.emit(self.item)
        else:
            super().keyPressEvent(event)

    def _on_click(self, index: QModelIndex) -> None:
        item = self.items[index.row()]
        if COLUMNS[index.column()] is CHANGES and item.standing.unseen:
            self.changes_wanted.emit(item)
        else:
            self.opened.emit(item)


class Home(Panel):
    chosen = Signal(str)  # a recent address that is no server
    action_wanted = Signal(str)
    refreshed = Signal()

    def __init__(self, worker: Worker, targets: Sequence[OpenTarget]) -> None:
        super().__init__()
        self.rows: list[HomeRow] = []
        self._known: list[HomeRow] = []
        self._worker = worker
        self._targets = targets
        self._reading = Latest(worker)
        self.title = label(scale=1.5)
        self.summary = ShortLabel()
        self.table = ServerList()
        self.verify_all = button("Verify All", partial(self.action_wanted.emit, "verify-all"), "primary")
        self._others = row()
        self._other_widgets: list[QWidget] = []

        titles = column(self.title, self.summary, gap=2)
        heading = row(titles, self.verify_all, margins=(8, 0, 8, 0), gap=8, grows=titles)
        more = [
            button(text, partial(self.action_wanted.emit, name), "quiet") for text, name in _ACTIONS.items()
        ]
        page = container(column(heading, self.table, row(*more, None, self._others), gap=12))
        page.setMaximumWidth(_WIDEST)
        self.setLayout(row(None, page, None, margins=(16, 18, 16, 10), gap=0, grows=page))
        ages = QTimer(self, interval=_AGE_MILLISECONDS)
        ages.timeout.connect(self.table.viewport().update)
        ages.start()

    def show_servers(self, known: list[HomeRow]) -> None:
        """Replace the list of the user's servers, and start reading how each stands."""
        before = {each.key: each for each in self._known}
        for each in known:
            if old := before.get(each.key):
                each.standing = old.standing
                each.refusal = old.refusal
        self._known = known
        self.refresh()
        self._reading.start(self._read_standings())

    def show_others(self, names: Mapping[str, str]) -> None:
        """Offer the recent folders, files and recordings. `names` maps each address to its label."""
        while self._other_widgets:
            self._other_widgets.pop().deleteLater()
        if names:
            self._other_widgets.append(label("Also recent:", "muted"))
        for address, name in list(names.items())[:_OTHERS_SHOWN]:
            text = one_line(shorten(name, 22)).replace("&", "&&")
            self._other_widgets.append(button(text, partial(self.chosen.emit, address), "quiet"))
        for widget in self._other_widgets:
            self._others.addWidget(widget)

    def show_refusal(self, name: str, reason: str) -> None:
        """Say in a server's row why it could not be opened."""
        for each in self._known:
            if each.name == name:
                each.refusal = reason
        self.refresh()

    async def loaded(self) -> None:
        await self._reading.wait()

    def refresh(self) -> None:
        """Match the open targets to the rows, and give each of the rest a row of its own."""
        extra = {each.opened: each for each in self.rows if each.listed is Listed.OPEN}
        rest = list(self._targets)
        for each in self._known:
            each.opened = next((opened for opened in rest if each.is_for(opened)), None)
            if each.opened:
                rest.remove(each.opened)
        rows = [*self._known, *(extra.get(one) or HomeRow(one.target, Listed.OPEN, one) for one in rest)]
        endpoints = Counter(each.endpoint for each in rows if each.endpoint)
        for each in rows:
            each.has_other_tenants = endpoints[each.endpoint] > 1
            if each.opened:
                each.opened.set_has_other_tenants(each.has_other_tenants)
            if each.opened and each.opened.state.standing.runs:
                each.standing = each.opened.state.standing
            if each.opened and each.opened.state.is_being_replaced:
                each.refusal = ""
        if rows != self.rows:  # otherwise a reset of the model would swallow a click
            selected = self.table.item
            self.rows = rows
            self.table.show_items(rows, COLUMNS)
            self.table.fit_names()
            self.table.choose(next((each for each in rows if selected and each.key == selected.key), None))
        self.table.viewport().update()
        are_servers = all(each.opened is None or each.opened.is_live for each in rows)
        self.title.setText(count(len(rows), "server" if are_servers else "target"))
        self.summary.show_text(overall(rows))
        self.refreshed.emit()

    async def _read_standings(self) -> None:
        standings = await self._worker.compute(read_standings, [each.key for each in self._known])
        for each in self._known:
            each.standing = standings.get(each.key, each.standing)
        self.refresh()
