"""The Help window, which stays open beside the main one."""

import platform
from collections.abc import Sequence

from PySide6 import __version__ as pyside_version
from PySide6.QtCore import QSize, QUrl
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QDialog, QWidget

from inspector import __version__
from inspector.gui.help.manual import ManualView
from inspector.gui.help.rules import RulesView
from inspector.gui.widgets.basics import column
from inspector.gui.widgets.rich import RichView
from inspector.gui.widgets.tabs import LazyTabs
from inspector.store.debug_log import saved_logs
from inspector.store.files import data_folder


class HelpWindow(QDialog):
    def __init__(self, parent: QWidget, actions: Sequence[tuple[str, QAction]]) -> None:
        """Create the window. `actions` pairs each action with the name of its menu."""
        super().__init__(parent)
        self.setWindowTitle("Help")
        self._actions = actions
        self.manual = ManualView()
        self.rules = RulesView()
        self.keys = RichView("Shortcuts", 18)
        self.log = RichView("Debug log", 18)
        self.about = RichView("About", 18)
        tabs = {
            "Manual": (self.manual, self.manual.refresh),
            "Rules": (self.rules, self.rules.refresh),
            "Shortcuts": (self.keys, self._show_keys),
            "Debug log": (self.log, self._show_log),
            "About": (self.about, self._show_about),
        }
        self._fillers = {title: fill for title, (_, fill) in tabs.items()}
        self.tabs = LazyTabs("Help", {title: page for title, (page, _) in tabs.items()})
        self.setLayout(column(self.tabs, margins=(0, 4, 0, 0)))
        self.resize(QSize(1000, 620).boundedTo(parent.size()))

    def show_tab(self, title: str) -> None:
        self.tabs.offer(self._fillers, title)
        self.show()
        self.activateWindow()
        self.tabs.currentWidget().setFocus()

    def _show_keys(self) -> None:
        menus: dict[str, list[tuple[str, list[str]]]] = {}
        for menu, action in self._actions:
            keys = [each.toString(QKeySequence.SequenceFormat.NativeText) for each in action.shortcuts()]
            if any(keys):
                menus.setdefault(menu, []).append((action.text().rstrip("…"), keys))
        self.keys.show_template("keys", "help_keys.html", menus=menus)

    def _show_log(self) -> None:
        logs = {path: path.read_text("utf-8", errors="replace") for path in reversed(saved_logs())}
        self.log.show_template("log", "help_log.html", logs=logs)

    def _show_about(self) -> None:
        versions = {
            "Version": __version__,
            "Python": platform.python_version(),
            "PySide": pyside_version,
            "System": platform.platform(),
        }
        self.about.show_template(
            "about",
            "help_about.html",
            versions=versions,
            versions_text="\n".join(f"{name}: {value}" for name, value in versions.items()),
            folder=data_folder(),
            folder_url=QUrl.fromLocalFile(data_folder()),
        )
