"""Keyboard shortcuts and their names on this system. On macOS, Qt maps "Ctrl" to Command."""

import sys

from PySide6.QtGui import QKeySequence

IS_MACOS = sys.platform == "darwin"
# macOS uses Command+Space for Spotlight, Option with an arrow to move by words, and F3 for Mission Control.
_FIRST_ON_MACOS = {
    "Ctrl+Space": "Alt+Esc",
    "Alt+Left": "Ctrl+[",
    "Alt+Right": "Ctrl+]",
    "F3": "Ctrl+G",
    "Shift+F3": "Ctrl+Shift+G",
}


def sequences(shortcut: str) -> list[QKeySequence]:
    """Return the key sequences of a shortcut, the preferred one first. "; " separates alternatives."""
    if IS_MACOS and shortcut in _FIRST_ON_MACOS:
        return [QKeySequence(_FIRST_ON_MACOS[shortcut]), QKeySequence(shortcut)]
    return QKeySequence.listFromString(shortcut)


def key_name(shortcut: str) -> str:
    return sequences(shortcut)[0].toString(QKeySequence.SequenceFormat.NativeText)


def with_key(title: str, shortcut: str) -> str:
    """Return a tooltip: the title, then the shortcut in brackets."""
    if not shortcut:
        return title
    return f"{title} ({key_name(shortcut)})"
