"""Colours and fonts, light and dark."""

import functools
from dataclasses import asdict
from enum import StrEnum
from importlib import resources
from pathlib import Path
from string import Template

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QFont, QFontDatabase, QPalette
from PySide6.QtWidgets import QApplication

from inspector.model.frozen import frozen


class Tone(StrEnum):
    """What a colour means. Each value is also a field of `Colours`."""

    GOOD = "good"
    BAD = "bad"
    WARN = "warn"
    LINK = "link"
    MUTED = "muted"


@frozen
class Colours:
    is_dark: bool
    page: str
    card: str
    ink: str
    muted: str
    faint: str
    line: str
    accent: str
    link: str
    selection: str
    good: str
    bad: str
    warn: str
    good_wash: str
    bad_wash: str
    warn_wash: str
    plain_wash: str
    old_mark: str
    new_mark: str
    match: str

    def of(self, tone: Tone | None) -> str:
        return str(getattr(self, tone or "ink"))


# fmt: off
LIGHT = Colours(
    False, page="#f5f6f8", card="#ffffff", ink="#1c2128", muted="#5b6573", faint="#a3abb7", line="#dadee5",
    accent="#2f62e0", link="#2457d6", selection="#e2ebfd", good="#187a3c", bad="#c62a30", warn="#8f5f00",
    good_wash="#e6f6eb", bad_wash="#fdecec", warn_wash="#fff4d9", plain_wash="#eef0f4",
    old_mark="#f9c0c0", new_mark="#aee8bd", match="#ffdf70",
)
DARK = Colours(
    True, page="#16191e", card="#1e2229", ink="#e4e8ee", muted="#9aa4b2", faint="#5d6775", line="#333a45",
    accent="#3d70ec", link="#84aaff", selection="#27365a", good="#5ccb82", bad="#ff8583", warn="#e8b648",
    good_wash="#1a3025", bad_wash="#3a2226", warn_wash="#362e19", plain_wash="#2a2f38",
    old_mark="#73333a", new_mark="#25603b", match="#7a5c0c",
)
# fmt: on


def data_file(*parts: str) -> Path:
    return Path(str(resources.files("skills_inspector_data").joinpath(*parts)))


def colours() -> Colours:
    if QApplication.palette().base().color().name() == DARK.card:
        return DARK
    return LIGHT


@functools.cache
def monospace() -> QFont:
    font = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
    font.setFamilies(["Menlo", "Cascadia Mono", "Consolas", "DejaVu Sans Mono", font.family()])
    font.setStyleHint(QFont.StyleHint.Monospace)
    font.setPointSizeF(max(8.5, QApplication.font().pointSizeF() - 1))
    return font


def prepare() -> None:
    """Set the style and font. Call it before creating widgets, which keep their first font."""
    application = QApplication.instance()
    assert isinstance(application, QApplication)
    if not application.styleSheet():
        application.setStyle("Fusion")
        font = application.font()
        font.setPointSizeF(max(font.pointSizeF(), 10))
        application.setFont(font)


def apply(choice: str) -> None:
    """Switch to `light` or `dark`. Any other value follows the system."""
    application = QApplication.instance()
    assert isinstance(application, QApplication)
    system_is_dark = application.styleHints().colorScheme() is Qt.ColorScheme.Dark
    chosen = LIGHT
    if choice == "dark" or (choice != "light" and system_is_dark):
        chosen = DARK
    if application.styleSheet() and chosen is colours():
        return

    role = QPalette.ColorRole
    palette = QPalette(QColor(chosen.card), QColor(chosen.page))
    for colour, roles in (
        (chosen.card, (role.Base, role.Button, role.ToolTipBase)),
        (chosen.page, (role.Window, role.AlternateBase)),
        (chosen.ink, (role.Text, role.WindowText, role.ButtonText, role.ToolTipText, role.HighlightedText)),
        (chosen.selection, (role.Highlight,)),
        (chosen.accent, (role.Accent,)),
        (chosen.link, (role.Link, role.LinkVisited)),
        (chosen.muted, (role.PlaceholderText,)),
    ):
        for each in roles:
            palette.setColor(each, QColor(colour))
    for each in (role.Text, role.WindowText, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, each, QColor(chosen.faint))
    application.setPalette(palette)
    if application.styleSheet():
        set_style_sheet()


def set_style_sheet() -> None:
    """Apply the style sheet. Build the window first: once a sheet is set, reparenting restyles a widget."""
    application = QApplication.instance()
    assert isinstance(application, QApplication)
    sheet = Template(data_file("templates", "window.qss").read_text("utf-8"))
    filled = sheet.substitute(asdict(colours()), icons=data_file("icons").as_posix())
    if filled != application.styleSheet():
        application.setStyleSheet(filled)
