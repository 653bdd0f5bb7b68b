"""The welcome page, shown in place of Home until the user has a server."""

from collections.abc import Mapping
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFrame, QLabel, QScrollArea, QWidget

from inspector.gui.icons import application_icon
from inspector.gui.widgets.basics import Panel, button, column, label, row
from inspector.model.text import one_line, shorten

_SHOWN = 8
_ACTIONS = {
    "Open a folder…": "open-folder",
    "Import from a client…": "import",
    "Saved servers…": "saved",
    "Record a host…": "record",
}

_GUIDES = {"Read the walk-through": "walk-through", "My host shows no skills": "no-skills"}


class Welcome(Panel):
    chosen = Signal(str)  # a recent address
    action_wanted = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        logo = QLabel()
        logo.setPixmap(application_icon().pixmap(56))
        self.demo = button("Try the demo", partial(self.action_wanted.emit, "demo"), "primary")
        intro = label(
            "Paste a server's URL or command above and press Enter to verify its skills.",
            "muted",
            wraps=True,
        )
        drop = QFrame()
        drop.setProperty("role", "drop")
        hint = label("Drop a folder, an archive, a snapshot, a recording or a client's config here", "muted")
        hint.setAlignment(Qt.AlignmentFlag.AlignCenter)
        drop.setLayout(column(hint, margins=(12, 26, 12, 26)))
        self._lists = column(gap=2)
        self._rows: list[QWidget] = []

        card = QWidget()
        card.setFixedWidth(720)
        titles = column(label("Skills Inspector", scale=1.8), intro, gap=2)
        heading = row(logo, titles, gap=16, grows=titles)
        others = [button(text, partial(self.action_wanted.emit, name)) for text, name in _ACTIONS.items()]
        choices = row(self.demo, *others, None)
        guides = [
            button(text, partial(self.action_wanted.emit, name), "quiet") for text, name in _GUIDES.items()
        ]
        new_here = row(label("New here?", "muted"), *guides, None)
        card.setLayout(column(heading, choices, column(drop, new_here, gap=10), self._lists, gap=20))
        layout = column(None, row(None, card, None), None, margins=(0, 16, 0, 16))
        layout.setStretch(2, 2)
        scrolling = QScrollArea()
        scrolling.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        scrolling.setWidgetResizable(True)
        scrolling.setWidget(Panel(layout))
        self.setLayout(column(scrolling))

    def show_others(self, names: Mapping[str, str]) -> None:
        """List the recent folders, files and recordings. `names` maps each address to its label."""
        while self._rows:
            self._rows.pop().deleteLater()
        if names:
            self._rows.append(label("Recent", "muted"))
        for address, name in list(names.items())[:_SHOWN]:
            text = one_line(shorten(name, 80)).replace("&", "&&")
            self._rows.append(button(text, partial(self.chosen.emit, address), "row"))
        for widget in self._rows:
            self._lists.addWidget(widget)
