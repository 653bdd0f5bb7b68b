"""Builds the menus, the toolbar and the tree's context menu from one table of actions."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QAction, QKeyEvent, QKeySequence
from PySide6.QtWidgets import QComboBox, QLineEdit, QMainWindow, QMenu

from inspector.gui.icons import icon
from inspector.gui.widgets.keys import sequences, with_key

# macOS moves these to the application's menu. Left to itself, Qt would pick them by their first words.
_ROLES = {"about": QAction.MenuRole.AboutRole, "quit": QAction.MenuRole.QuitRole}


@dataclass(frozen=True)
class Action:
    """One menu item: its text, its shortcut, what it runs and when it is enabled."""

    menu: str
    name: str
    text: str
    run: Callable[[], object]  # may return a coroutine
    shortcut: str = ""  # several are separated by "; "
    enabled: Callable[[], object] = lambda: True
    checked: Callable[[], object] | None = None
    icon: str | None = None
    short_text: str = ""  # for the toolbar
    starts_group: bool = False


class Actions(QObject):
    def __init__(
        self, window: QMainWindow, table: Iterable[Action], perform: Callable[[Action], None]
    ) -> None:
        super().__init__(window)
        self._window = window
        self._made: dict[str, tuple[Action, QAction]] = {}
        menus: dict[str, QMenu] = {}
        for action in table:
            if action.menu not in menus:
                menus[action.menu] = window.menuBar().addMenu(f"&{action.menu}")
            made = QAction(action.text, window)
            made.setShortcuts(sequences(action.shortcut))
            made.setMenuRole(_ROLES.get(action.name, QAction.MenuRole.NoRole))
            made.setCheckable(action.checked is not None)
            made.setIconText(action.short_text or action.text.rstrip("…"))
            made.setIconVisibleInMenu(False)
            made.setToolTip(with_key(action.text.rstrip("…"), action.shortcut))
            made.triggered.connect(lambda _=False, action=action: perform(action))
            if action.starts_group:
                menus[action.menu].addSeparator()
            menus[action.menu].addAction(made)
            self._made[action.name] = (action, made)
        self.draw_icons()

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
            return False  # with Alt, macOS moves by words
        keys = QKeySequence(event.keyCombination())
        return any(keys in made.shortcuts() for _, made in self._made.values())

    def with_menus(self) -> list[tuple[str, QAction]]:
        return [(action.menu, made) for action, made in self._made.values()]

    def draw_icons(self) -> None:
        for action, made in self._made.values():
            if action.icon:
                made.setIcon(icon(action.icon))

    def refresh(self) -> None:
        for action, made in self._made.values():
            made.setEnabled(bool(action.enabled()))
            if action.checked:
                made.setChecked(bool(action.checked()))

    def menu_of(self, names: Iterable[str]) -> QMenu:
        menu = QMenu(self._window)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.addActions([self[name] for name in names if self[name].isEnabled()])
        return menu
