"""A coloured inline message, and the heading above a detail pane."""

from collections.abc import Sequence

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFrame, QLabel, QSizePolicy, QWidget

from inspector.gui import theme
from inspector.gui.badges import Badge
from inspector.gui.icons import icon
from inspector.gui.theme import Tone
from inspector.gui.widgets.basics import (
    ShortLabel,
    column,
    copy,
    enlarge,
    for_window,
    icon_button,
    label,
    prose,
    row,
)
from inspector.gui.widgets.keys import with_key
from inspector.gui.widgets.templates import render

PROBLEM = Badge("Problem", "alert", Tone.BAD)
NOTICE = Badge("Notice", "info", Tone.LINK)


class Banner(QFrame):
    def __init__(self, *, closable: bool = False) -> None:
        super().__init__()
        self._icon = QLabel()
        self.text = QLabel()
        self.text.setTextFormat(Qt.TextFormat.RichText)
        self.text.setWordWrap(True)
        self.text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.text.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        layout = row(column(self._icon, margins=(0, 2, 0, 0)), self.text, margins=(11, 7, 11, 8), gap=9)
        layout.setStretch(1, 1)
        self._icon.setAlignment(Qt.AlignmentFlag.AlignTop)
        if closable:
            layout.addWidget(icon_button("close", "Dismiss", self.hide), alignment=Qt.AlignmentFlag.AlignTop)
        self.setLayout(layout)
        self._row = layout
        self._buttons: list[QWidget] = []
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)
        self.hide()

    def add_button(self, button: QWidget) -> None:
        """Put a button after the text. Each new message hides it."""
        self._row.insertWidget(2, button)
        self._buttons.append(button)

    def show_markup(self, badge: Badge, markup: str) -> None:
        """Show HTML that a template rendered."""
        self._icon.setPixmap(icon(badge.icon, badge.tone).pixmap(16))
        self.text.setText(markup)
        for each in self._buttons:
            each.hide()
        if self.property("tone") != badge.tone:
            self.setProperty("tone", str(badge.tone))
            self.style().polish(self)
        self.show()

    def say(self, text: str, badge: Badge = PROBLEM) -> None:
        """Show a message in which backticks mark code."""
        self.show_markup(badge, prose(for_window(text), 600))

    def announce(self, badge: Badge, title: str = "", text: str = "", lines: Sequence[str] = ()) -> None:
        """Show a bold title, its text, and more lines below, all as plain text."""
        self.show_markup(badge, render("banner.html", title=title, text=text, lines=lines))


class Heading(QWidget):
    """A title with its status, and below it the URI, which can be copied."""

    step_wanted = Signal(int)  # -1 for Back, 1 for Forward

    def __init__(self) -> None:
        super().__init__()
        self.title = ShortLabel()
        self.subtitle = ShortLabel("muted")
        enlarge(self.title, 1.2)
        self._icon = QLabel()
        self.status = label()
        self._address = ""
        self._copy = icon_button("copy", "Copy the URI", lambda: copy(self._address))
        self.back = icon_button("left", with_key("Back", "Alt+Left"), lambda: self.step_wanted.emit(-1))
        self.forward = icon_button(
            "right", with_key("Forward", "Alt+Right"), lambda: self.step_wanted.emit(1)
        )
        self.back.hide()
        self.forward.hide()
        below = row(self.subtitle, self.back, self.forward, self._copy, gap=0)
        self._above = row(self.title, self._icon, self.status)
        self.setLayout(column(self._above, below))
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)

    def add_control(self, control: QWidget) -> None:
        """Put a control between the title and the status."""
        self._above.insertWidget(1, control)

    def offer_steps(self, *, back: bool, forward: bool) -> None:
        """Show the Back and Forward buttons."""
        for step, is_possible in ((self.back, back), (self.forward, forward)):
            step.show()
            step.setEnabled(is_possible)

    def show_heading(self, title: str, address: str, more: str, badge: Badge | None) -> None:
        self._address = address
        self.title.show_text(title)
        if more and address.partition("://")[2].rstrip("/") == title:
            address = ""
        self.subtitle.show_text("  ·  ".join(filter(None, (address, more))))
        self._icon.setVisible(badge is not None)
        self.status.setVisible(badge is not None)
        if badge is None:
            return
        self._icon.setPixmap(icon(badge.icon, badge.tone).pixmap(16))
        self.status.setText(badge.word)
        style = f"color: {theme.colours().of(badge.tone)}; font-weight: bold"
        if style != self.status.styleSheet():
            self.status.setStyleSheet(style)
