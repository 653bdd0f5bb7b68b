"""Small line icons, drawn in the current theme's colours. Each status has its own shape."""

import functools

from PySide6.QtCore import QByteArray, Qt
from PySide6.QtGui import QIcon, QPainter, QPixmap
from PySide6.QtSvg import QSvgRenderer

from inspector.gui import theme
from inspector.gui.theme import Tone

_RING = "M8 1.8a6.2 6.2 0 1 0 0 12.4A6.2 6.2 0 0 0 8 1.8z"
_PATHS = {
    "check": _RING + "M5.3 8.2l1.9 1.9 3.6-4",
    "cross": _RING + "M5.8 5.8l4.4 4.4m0-4.4l-4.4 4.4",
    "ring": "M6.5 2a6.2 6.2 0 0 1 3 0m3 1.7a6.2 6.2 0 0 1 1.5 2.7m0 3.2a6.2 6.2 0 0 1-1.5 2.7m-3 1.7"
    "a6.2 6.2 0 0 1-3 0m-3-1.7A6.2 6.2 0 0 1 2 9.6m0-3.2a6.2 6.2 0 0 1 1.5-2.7",
    "wave": _RING + "M4.8 8.6c1-2 2.2-1.6 3.2-.6s2.2 1.4 3.2-.6",
    "question": _RING + "M6.3 6.4a1.8 1.8 0 1 1 2.5 1.6c-.5.3-.8.5-.8 1.1m0 2v.1",
    "alert": "M8 2.2l6.2 11H1.8zM8 6.5v3m0 1.8v.1",
    "info": _RING + "M8 7.4V11m0-6v.1",
    "plus": _RING + "M8 5.3v5.4M5.3 8h5.4",
    "minus": _RING + "M5.3 8h5.4",
    "equal": "M4 6.3h8M4 9.7h8",
    "arrow": "M2.5 8h11m-4-4l4 4-4 4",
    "pencil": "M2.5 13.5l.7-3 7.8-7.8 2.3 2.3-7.8 7.8z",
    "home": "M2 7.6L8 2.2l6 5.4M3.6 6.4v7.2h3.2V9.6h2.4v4h3.2V6.4",
    "server": "M2.5 2.5h11v4.5h-11zm0 6.5h11v4.5h-11zM5 4.75h.1M5 11.25h.1",
    "folder": "M1.8 3.5h4.4l1.5 1.7h6.5v7.6H1.8z",
    "skill": "M8 1.8l5.5 3.1v6.2L8 14.2l-5.5-3.1V4.9zM2.7 5L8 8l5.3-3M8 8v6",
    "file": "M3.8 1.8h5.4l3 3v9.4H3.8zM9 2v3h3",
    "key": "M5 8a3 3 0 1 0 0 6 3 3 0 0 0 0-6zM7.2 8.8l6.3-6.3M11.5 4.5l2 2M9.5 6.5L11 8",
    "script": "M1.8 2.8h12.4v10.4H1.8zM4.5 6l2.2 2-2.2 2m4.2.2h2.8",
    "new-script": "M9 2.8H1.8v10.4h12.4V8M4.5 6l2.2 2-2.2 2m4.2.2h2.8M13 1.2v4.4m-2.2-2.2h4.4",
    "bolt": "M9 1.8L3.5 9h4L7 14.2 12.5 7h-4z",
    "shield": "M8 1.8l5.2 1.8v4c0 3-2 5.4-5.2 6.6C4.8 13 2.8 10.6 2.8 7.6v-4zM6.2 6l3.6 3.6m0-3.6L6.2 9.6",
    "search": "M7 2.3a4.7 4.7 0 1 0 0 9.4 4.7 4.7 0 0 0 0-9.4zM10.5 10.5L14 14",
    "left": "M10 3.5L5.5 8l4.5 4.5",
    "right": "M6 3.5L10.5 8 6 12.5",
    "list": "M5.5 4h8m-8 4h8m-8 4h8M2.5 4h.1m-.1 4h.1m-.1 4h.1",
    "eye": "M1.5 8S4 3.5 8 3.5 14.5 8 14.5 8 12 12.5 8 12.5 1.5 8 1.5 8z"
    "M8 6.2a1.8 1.8 0 1 0 0 3.6 1.8 1.8 0 0 0 0-3.6z",
    "swap": "M2.5 5h10m-2.5-2.5L12.5 5 10 7.5M13.5 11h-10M6 8.5L3.5 11 6 13.5",
    "export": "M8 10V2M5 4.8L8 2l3 2.8M2.8 9v4.5h10.4V9",
    "sliders": "M2 4.5h12m-12 7h12M5.5 2.5v4m5 3v4",
    "copy": "M5.5 5.5h8v8h-8zM10.5 3V2.5h-8v8H3",
    "up": "M4 10l4-4 4 4",
    "down": "M4 6l4 4 4-4",
    "enlarge": "M9.5 2.5h4v4M13.5 2.5L9 7M6.5 13.5h-4v-4M2.5 13.5L7 9",
    "shrink": "M13 7H9V3M9 7l4.5-4.5M3 9h4v4M7 9l-4.5 4.5",
    "thumb-up": "M4.8 7.2v6.3H2V7.2zm0 0l2.7-5c1.3 0 1.9.9 1.7 2l-.4 2.2h4c.9 0 1.4.7 1.2 1.5"
    "l-1 4.4c-.2.7-.7 1.2-1.5 1.2H4.8",
    "thumb-down": "M4.8 8.8V2.5H2v6.3zm0 0l2.7 5c1.3 0 1.9-.9 1.7-2l-.4-2.2h4c.9 0 1.4-.7 1.2-1.5"
    "l-1-4.4c-.2-.7-.7-1.2-1.5-1.2H4.8",
    "history": "M2.6 6.2a5.7 5.7 0 1 1-.2 3M2.2 2.8v3.6h3.6M8 5v3.2l2 1.3",
    "close": "M4 4l8 8m0-8l-8 8",
}
_PIXELS = 48


def icon(name: str, tone: Tone | None = Tone.MUTED) -> QIcon:
    return _drawn(name, theme.colours().of(tone))


def application_icon() -> QIcon:
    return QIcon(str(theme.data_file("icons", "skills-inspector.svg")))


@functools.cache
def _drawn(name: str, colour: str) -> QIcon:
    svg = (
        f'<svg viewBox="0 0 16 16"><path d="{_PATHS[name]}" fill="none" stroke="{colour}"'
        ' stroke-width="1.4" stroke-linecap="round" stroke-linejoin="round"/></svg>'
    )
    drawn = QIcon()
    for pixels in (16, 32, _PIXELS):
        pixmap = QPixmap(pixels, pixels)
        pixmap.fill(Qt.GlobalColor.transparent)
        with QPainter(pixmap) as painter:
            QSvgRenderer(QByteArray(svg.encode())).render(painter)
        for mode in (QIcon.Mode.Normal, QIcon.Mode.Selected):
            drawn.addPixmap(pixmap, mode)
        drawn.addPixmap(_faded(pixmap), QIcon.Mode.Disabled)
    return drawn


def _faded(pixmap: QPixmap) -> QPixmap:
    """Return a faded copy for the disabled state. Qt's own grey is too bright in the dark theme."""
    faded = QPixmap(pixmap.size())
    faded.fill(Qt.GlobalColor.transparent)
    with QPainter(faded) as painter:
        painter.setOpacity(0.35)
        painter.drawPixmap(0, 0, pixmap)
    return faded
