"""What an empty window offers."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFrame, QLabel, QPushButton, QWidget

from inspector.gui.icons import application_icon
from inspector.gui.widgets.basics import Panel, button, column, label, row
from inspector.model.text import one_line, shorten

_SHOWN = 5
_ACTIONS = {"Open a folder…": "open-folder", "Import from a client…": "import", "Saved servers…": "saved"}


class Welcome(Panel):
    chosen = Signal(str)  # a recent target or a saved server
    action_wanted = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        logo = QLabel()
        logo.setPixmap(application_icon().pixmap(56))
        self.demo = button("Try the demo", partial(self.action_wanted.emit, "demo"), "primary")
        pitch = label(
            "Paste a server's URL or command above and press Enter to verify its skills.",
            "muted",
            wraps=True,
        )
        drop = QFrame()
        drop.setProperty("role", "drop")
        hint = label("Drop a skills folder, a snapshot or a client's config file here", "muted")
        hint.setAlignment(Qt.AlignmentFlag.AlignCenter)
        drop.setLayout(column(hint, margins=(12, 26, 12, 26)))
        self._lists = column(gap=2)
        self._rows: list[QWidget] = []

        card = QWidget()
        card.setFixedWidth(640)
        heading = row(logo, column(label("Skills Inspector", scale=1.8), pitch, gap=2), gap=16)
        heading.setStretch(1, 1)
        others = [button(text, partial(self.action_wanted.emit, name)) for text, name in _ACTIONS.items()]
        choices = row(self.demo, *others, None)
        card.setLayout(column(heading, choices, drop, self._lists, gap=20))
        layout = column(None, row(None, card, None), None)
        layout.setStretch(2, 2)
        self.setLayout(layout)

    def offer(self, recent: Sequence[str], saved: Sequence[str]) -> None:
        while self._rows:
            self._rows.pop().deleteLater()
        for title, texts in (
            ("Recent", [text for text in recent if text not in saved]),
            ("Saved servers", saved),
        ):
            if texts:
                heading = label(title, "muted")
                if self._rows:
                    heading.setContentsMargins(0, 12, 0, 0)
                self._rows.append(heading)
            self._rows += [self._row(text) for text in texts[:_SHOWN]]
        for widget in self._rows:
            self._lists.addWidget(widget)

    def _row(self, text: str) -> QPushButton:
        return button(one_line(shorten(text, 80)).replace("&", "&&"), partial(self.chosen.emit, text), "row")
