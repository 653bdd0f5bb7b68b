"""Builds the menus and the tree's context menu from a table of actions."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QAction, QKeyEvent, QKeySequence
from PySide6.QtWidgets import QComboBox, QLineEdit, QMainWindow, QMenu

from inspector.gui.widgets.keys import sequences, with_key
from inspector.model.frozen import frozen

# The actions that macOS moves to the application menu. By default, Qt would guess them from their text.
_ROLES = {"about": QAction.MenuRole.AboutRole, "quit": QAction.MenuRole.QuitRole}


@frozen
class Action:
    """One menu item: its text, its shortcut, what it runs and when it is enabled."""

    name: str
    text: str
    run: Callable[[], object]  # may return a coroutine
    shortcut: str = ""  # several are separated by "; "
    enabled: Callable[[], object] = lambda: True
    checked: Callable[[], object] | None = None


class ToolbarButton(NamedTuple):
    action: str  # the name of an `Action`
    text: str  # empty for an icon alone
    icon: str | None = None


SEPARATOR = None
Menu = Sequence[Action | None]


class Actions(QObject):
    def __init__(
        self, window: QMainWindow, menus: Mapping[str, Menu], perform: Callable[[Action], None]
    ) -> None:
        super().__init__(window)
        self._window = window
        self._menus = menus
        self._made: dict[str, tuple[Action, QAction]] = {}
        for title, actions in menus.items():
            menu = window.menuBar().addMenu(f"&{title}")
            for action in actions:
                if action is None:
                    menu.addSeparator()
                    continue
                made = QAction(action.text, window)
                made.setShortcuts(sequences(action.shortcut))
                made.setMenuRole(_ROLES.get(action.name, QAction.MenuRole.NoRole))
                made.setCheckable(action.checked is not None)
                made.setIconVisibleInMenu(False)
                made.setToolTip(with_key(action.text.rstrip("…"), action.shortcut))
                made.triggered.connect(lambda _=False, action=action: perform(action))
                menu.addAction(made)
                self._made[action.name] = (action, made)

    def __getitem__(self, name: str) -> QAction:
        return self._made[name][1]

    def enabled(self) -> list[QAction]:
        return [made for _, made in self._made.values() if made.isEnabled()]

    def take_shortcuts_from_fields(self) -> None:
        """Give shortcuts priority over text fields, which on Linux take Ctrl+D, Ctrl+E and Ctrl+U."""
        for field in (*self._window.findChildren(QLineEdit), *self._window.findChildren(QComboBox)):
            field.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() is not QEvent.Type.ShortcutOverride or not isinstance(event, QKeyEvent):
            return False
        if event.key() in (Qt.Key.Key_Left, Qt.Key.Key_Right):
            return False  # leave these to the field: on macOS, Alt and an arrow move by words
        keys = QKeySequence(event.keyCombination())
        return any(keys in made.shortcuts() for _, made in self._made.values())

    def with_menus(self) -> list[tuple[str, QAction]]:
        return [(title, self[each.name]) for title, menu in self._menus.items() for each in menu if each]

    def refresh(self) -> None:
        for action, made in self._made.values():
            made.setEnabled(bool(action.enabled()))
            if action.checked:
                made.setChecked(bool(action.checked()))

    def fill_menu(self, names: Iterable[str], menu: QMenu) -> None:
        menu.addActions([self[name] for name in names if self[name].isEnabled()])
