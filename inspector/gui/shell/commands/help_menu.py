"""The Help menu."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QWidget

from inspector.gui.help.window import HelpWindow
from inspector.gui.shell.actions import SEPARATOR, Action, Menu


def help_menu(window: QWidget, all_actions: Callable[[], Sequence[tuple[str, QAction]]]) -> Menu:
    def show(title: str, page: str = "") -> None:
        help_window = window.findChild(HelpWindow) or HelpWindow(window, all_actions())
        help_window.show_tab(title)
        if page:
            help_window.manual.follow(page)

    return [
        Action("manual", "Manual", partial(show, "Manual"), "F1"),
        Action("walk-through", "Walk-through", partial(show, "Manual", "walk-through.md")),
        Action("no-skills", "My Host Shows No Skills", partial(show, "Manual", "no-skills.md")),
        Action("rules", "Rules", partial(show, "Rules"), "Shift+F1"),
        Action("keys", "Keyboard Shortcuts", partial(show, "Shortcuts"), "Ctrl+/"),
        SEPARATOR,
        Action("debug-log", "Debug Log", partial(show, "Debug log")),
        Action("about", "About Skills Inspector", partial(show, "About")),
    ]
