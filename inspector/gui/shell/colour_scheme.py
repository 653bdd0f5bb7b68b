"""The user's choice of theme: light, dark or the system's."""

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QGuiApplication

from inspector.gui import theme
from inspector.gui.shell.preferences import Preferences


class ColourScheme(QObject):
    changed = Signal()

    def __init__(self, parent: QObject, preferences: Preferences) -> None:
        super().__init__(parent)
        self._preferences = preferences
        self.name = preferences.text("scheme") or "system"
        theme.apply(self.name)
        QGuiApplication.styleHints().colorSchemeChanged.connect(self._apply)

    def choose(self, name: str) -> None:
        self.name = name
        self._preferences.save("scheme", name)
        self._apply()

    def _apply(self) -> None:
        theme.apply(self.name)
        self.changed.emit()
