"""The welcome page, shown while no target is open."""

from collections.abc import Mapping, Sequence
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QFrame, QLabel, QScrollArea, QWidget

from inspector.gui.icons import application_icon
from inspector.gui.widgets.basics import Panel, button, column, container, label, row
from inspector.model.text import one_line, shorten
from inspector.store.recordings import saved_recordings

_SHOWN = 5
_RECORDINGS_SHOWN = 3
_ACTIONS = {
    "Open a folder…": "open-folder",
    "Import from a client…": "import",
    "Saved servers…": "saved",
    "Record a host…": "record",
}

_GUIDES = {"Read the walk-through": "walk-through", "My host shows no skills": "no-skills"}


class Welcome(Panel):
    chosen = Signal(str)  # a recent target or a saved server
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
        hint = label("Drop a skills folder, a snapshot, a recording or a client's config file here", "muted")
        hint.setAlignment(Qt.AlignmentFlag.AlignCenter)
        drop.setLayout(column(hint, margins=(12, 26, 12, 26)))
        self._lists = column(gap=2)
        self._rows: list[QWidget] = []
        self._offered: tuple[Sequence[str], ...] = ((), (), ())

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

    def offer(self, recent: Sequence[str], saved: Sequence[str], of_project: Sequence[str]) -> None:
        self._offered = (recent, saved, of_project)
        self._fill_lists()

    def showEvent(self, event: QShowEvent) -> None:
        self._fill_lists()  # a relay may have started a recording
        super().showEvent(event)

    def _fill_lists(self) -> None:
        while self._rows:
            self._rows.pop().deleteLater()
        recordings = {str(path): path.stem for path in saved_recordings()[:_RECORDINGS_SHOWN]}
        recent, saved, of_project = self._offered
        recent = [text for text in recent if text not in saved and text not in recordings]
        self._add_list("This project", {text: text for text in of_project[:_SHOWN]})
        self._add_verify_all(of_project, "verify-project")
        self._add_list("Recent", {text: text for text in recent[:_SHOWN]})
        self._add_list("Saved servers", {text: text for text in saved[:_SHOWN]})
        self._add_verify_all(saved, "verify-saved")
        self._add_list("Recordings", recordings)
        for widget in self._rows:
            self._lists.addWidget(widget)

    def _add_verify_all(self, names: Sequence[str], action: str) -> None:
        if len(names) > 1:
            verify = button(f"Verify all {len(names):,} servers", partial(self.action_wanted.emit, action))
            self._rows.append(container(row(verify, None, margins=(0, 4, 0, 0))))

    def _add_list(self, title: str, names: Mapping[str, str]) -> None:
        """Add a titled list. `names` maps each target to its label."""
        if not names:
            return
        heading = label(title, "muted")
        if self._rows:
            heading.setContentsMargins(0, 12, 0, 0)
        self._rows.append(heading)
        for target, name in names.items():
            text = one_line(shorten(name, 80)).replace("&", "&&")
            self._rows.append(button(text, partial(self.chosen.emit, target), "row"))
