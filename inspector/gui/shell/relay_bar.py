"""Shows each running HTTP relay above the pages, so that none is forgotten."""

from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from inspector.gui.targets.relays import Relays, RunningRelay
from inspector.gui.widgets.basics import Panel, ShortLabel, button, column, label, row
from inspector.model.settings.target import ServerTarget


class RelayBar(QWidget):
    entry_wanted = Signal(ServerTarget)

    def __init__(self, relays: Relays) -> None:
        super().__init__()
        self._relays = relays
        self._rows: list[Panel] = []
        self._layout = column()
        self.setLayout(self._layout)
        relays.changed.connect(self._refresh)
        self.hide()

    def _refresh(self) -> None:
        for old in self._rows:
            old.hide()
            old.deleteLater()
        self._rows = [self._row(relay) for relay in self._relays.running]
        for new in self._rows:
            self._layout.addWidget(new)
        self.setVisible(bool(self._rows))

    def _row(self, relay: RunningRelay) -> Panel:
        title = label("The relay is listening" if relay.url else "The relay is starting…", "title")
        route = ShortLabel("muted")
        route.show_text("  →  ".join(filter(None, (relay.shown_url, relay.target.name))))
        entry = button("Show the entry…", partial(self.entry_wanted.emit, relay.target), "quiet")
        entry.setEnabled(bool(relay.url))
        stop = button("Stop the relay", partial(self._relays.stop, relay), "quiet")
        return Panel(row(title, route, entry, stop, margins=(12, 4, 8, 4), gap=10, grows=route), "head")
