"""The Help menu."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QWidget

from inspector.gui.shell.actions import Action


def help_menu(window: QWidget, all_actions: Callable[[], Sequence[tuple[str, QAction]]]) -> list[Action]:
    def show(title: str, page: str = "") -> None:
        from inspector.gui.help.window import HelpWindow  # keeps markdown-it out of start-up

        helping = window.findChild(HelpWindow) or HelpWindow(window, all_actions())
        helping.show_tab(title)
        if page:
            helping.manual.follow(page)

    item = partial(Action, "Help")
    return [
        item("manual", "Manual", partial(show, "Manual"), "F1"),
        item("walk-through", "Walk-through", partial(show, "Manual", "walk-through.md")),
        item("no-skills", "My Host Shows No Skills", partial(show, "Manual", "no-skills.md")),
        item("rules", "Rules", partial(show, "Rules"), "Shift+F1"),
        item("keys", "Keyboard Shortcuts", partial(show, "Shortcuts"), "Ctrl+/"),
        item("debug-log", "Debug Log", partial(show, "Debug log"), starts_group=True),
        item("about", "About Skills Inspector", partial(show, "About")),
    ]
