"""The window's saved preferences. They contain no secrets."""

from PySide6.QtCore import QByteArray, QSettings

from inspector.store.files import data_folder

_RECENT = 10


class Preferences:
    def __init__(self) -> None:
        self._settings = QSettings(str(data_folder() / "window.ini"), QSettings.Format.IniFormat)

    def text(self, key: str) -> str:
        value = self._settings.value(key)
        return value if isinstance(value, str) else ""

    def lines(self, key: str) -> list[str]:
        return self.text(key).splitlines()

    def layout(self, key: str) -> QByteArray:
        value = self._settings.value(key)
        return value if isinstance(value, QByteArray) else QByteArray()

    def save(self, key: str, value: str | list[str] | QByteArray) -> None:
        self._settings.setValue(key, "\n".join(value) if isinstance(value, list) else value)
        self._settings.sync()

    def add_recent(self, text: str) -> None:
        self.save("recent", list(dict.fromkeys([text, *self.lines("recent")]))[:_RECENT])

    def remove_recent(self, text: str) -> None:
        self.save("recent", [each for each in self.lines("recent") if each != text])
