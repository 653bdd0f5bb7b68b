"""The main window, which connects the bars, pages and commands."""

import asyncio
from functools import partial
from pathlib import Path

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QGuiApplication, QShowEvent
from PySide6.QtWidgets import QMainWindow, QToolBar, QToolButton

from inspector.config.project.file import RunSettings
from inspector.gui import theme
from inspector.gui.shell import action_table
from inspector.gui.shell.actions import Action, Actions, Menu, ToolbarButton
from inspector.gui.shell.address_bar import AddressBar
from inspector.gui.shell.colour_scheme import ColourScheme
from inspector.gui.shell.commands.all_targets import AllTargetsCommands
from inspector.gui.shell.commands.edit_and_send import EditCommands
from inspector.gui.shell.commands.exports import ExportCommands
from inspector.gui.shell.commands.go_menu import GoCommands
from inspector.gui.shell.commands.help_menu import help_menu
from inspector.gui.shell.commands.marks import MarkCommands
from inspector.gui.shell.commands.open_commands import OpenCommands
from inspector.gui.shell.commands.target_commands import TargetCommands
from inspector.gui.shell.pages import Pages
from inspector.gui.shell.preferences import Preferences
from inspector.gui.shell.projects import Projects
from inspector.gui.shell.relay_bar import RelayBar
from inspector.gui.shell.status_bar import StatusBar
from inspector.gui.targets.relays import Relays
from inspector.gui.widgets.banner import NOTICE, Banner
from inspector.gui.widgets.basics import button, column, container, recolour_icons, set_context_menu, set_icon
from inspector.gui.worker import Worker
from inspector.model.text import one_line

TITLE = "Skills Inspector"
_FRAME = QSize(16, 48)  # room for borders and a title bar, whose size is not known before they are drawn


class Window(QMainWindow):
    closing = Signal()

    def __init__(self, given: RunSettings, ignored_rules: frozenset[str]) -> None:
        super().__init__()
        self.preferences = Preferences()
        self.worker = Worker(self)
        self.scheme = ColourScheme(self, self.preferences)
        self._address_bar = AddressBar(self.worker, self.preferences)
        self.address = self._address_bar.box
        self.notice = Banner(closable=True)
        self._edit_saved = button("Edit the connection…", lambda: self.commands["connection"].trigger())
        self.notice.add_button(self._edit_saved)
        self._passing_notice: str | None = None
        self.projects = Projects(self, self.worker, given, ignored_rules)
        self.pages = Pages(self.worker, self._address_bar, self.projects)
        self.workspace = self.pages.workspace
        self.compare = self.pages.compare
        self.console = self.pages.console
        self.status_bar = StatusBar()
        self._target_commands = TargetCommands(self.workspace, self.worker, self.preferences, ignored_rules)
        self.relays = Relays(self, self.worker)
        self.relay_bar = RelayBar(self.relays)
        self.opener = OpenCommands(
            self.pages,
            self._address_bar,
            self.worker,
            self.projects,
            self._target_commands.policy,
            self.relays,
        )
        self.go_commands = GoCommands(
            self, self.pages, self.worker, self.preferences, lambda: self.commands.enabled()
        )
        self._edit_commands = EditCommands(self.pages, self.worker)
        self._mark_commands = MarkCommands(self.pages, self.worker)
        self._exports = ExportCommands(self.pages, self.worker)
        self.all_targets = AllTargetsCommands(
            self.pages, self.worker, self.preferences, self.projects, self.opener, self._exports
        )
        self.commands = Actions(self, self._menus(), self._perform)
        self._mark_commands.attach(self.commands)
        self.toolbar = QToolBar("Toolbar", movable=False)
        self._fill_toolbar()

        self._lay_out()
        theme.set_style_sheet()
        self._connect()
        self.commands.take_shortcuts_from_fields()
        self.setAcceptDrops(True)
        self.pages.list_servers()
        self._address_bar.focus()
        self._address_bar.reload()

    async def shut_down(self) -> None:
        """Stop all work, and every server that the window started."""
        self.pages.stop()
        await self.relays.shut_down()
        await asyncio.gather(*(opened.close() for opened in self.workspace.targets), return_exceptions=True)
        await self.worker.shut_down()

    def showEvent(self, event: QShowEvent) -> None:
        self.go_commands.follow_mouse_buttons()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        for url in event.mimeData().urls():
            if url.isLocalFile():
                self.worker.start(self.opener.path(Path(url.toLocalFile())))

    def closeEvent(self, event: QCloseEvent) -> None:
        self.preferences.save("geometry", self.saveGeometry())
        if self.workspace.targets:
            self.preferences.save("across", self.workspace.top.saveState())
        self.preferences.save("bottom_pane", self.workspace.drawer.remembered())
        self.all_targets.save_place()
        self.closing.emit()

    def _menus(self) -> dict[str, Menu]:
        pages = self.pages
        exports = self._exports
        together = self.all_targets
        view = action_table.view_menu(pages, self._target_commands, self.scheme)
        return {
            "File": action_table.file_menu(
                pages, self._address_bar, self.opener, exports, together, self.close
            ),
            "Server": action_table.server_menu(pages, self.opener, self._target_commands, together),
            "Tools": action_table.tools_menu(pages, self._target_commands, self._edit_commands),
            "Marks": self._mark_commands.menu(),
            "View": [*view, *self.go_commands.zoom_menu()],
            "Go": self.go_commands.menu(),
            "Help": help_menu(self, lambda: self.commands.with_menus()),
        }

    def _fill_toolbar(self) -> None:
        self.toolbar.setIconSize(QSize(16, 16))
        self.toolbar.toggleViewAction().setVisible(False)
        for each in action_table.BEFORE_ADDRESS:
            self._add_button(each)
        self.toolbar.addWidget(self.address)
        made = {each.action: self._add_button(each) for each in action_table.AFTER_ADDRESS}
        self._run_button = made["verify"]
        # Wide enough for either word, so that nothing moves.
        self._run_button.setMinimumWidth(2 * self.fontMetrics().horizontalAdvance("Verify"))

    def _add_button(self, button: ToolbarButton) -> QToolButton:
        action = self.commands[button.action]
        action.setIconText(button.text)
        if button.icon:
            set_icon(action, button.icon)
        made = QToolButton()
        made.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        made.setDefaultAction(action)
        made.setIconSize(self.toolbar.iconSize())
        if button.text and button.icon:
            made.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.toolbar.addWidget(made)
        return made

    def _show_verify_or_stop(self) -> None:
        action = self.commands["stop" if self.pages.is_busy else "verify"]
        if self._run_button.defaultAction() is not action:
            self._run_button.removeAction(self._run_button.defaultAction())
            self._run_button.setDefaultAction(action)
        # Every other page has a primary button of its own.
        role = "primary" if self.pages.currentWidget() is self.workspace else ""
        if self._run_button.property("role") != role:
            self._run_button.setProperty("role", role)
            self._run_button.style().polish(self._run_button)

    def _lay_out(self) -> None:
        self.addToolBar(self.toolbar)
        parts = column(self.relay_bar, self.notice, self.pages, self.go_commands.find_bar, grows=self.pages)
        self.setCentralWidget(container(parts))
        self.setStatusBar(self.status_bar)
        # Not `self.screen()`: PySide would make the screen a child of the window, and delete it.
        self.resize(QSize(1280, 720).boundedTo(QGuiApplication.primaryScreen().availableSize() - _FRAME))
        self.restoreGeometry(self.preferences.layout("geometry"))
        self.workspace.top.restoreState(self.preferences.layout("across"))
        self.workspace.drawer.restore(self.preferences.lines("bottom_pane"))

    def _connect(self) -> None:
        space = self.workspace
        self.worker.failed.connect(self._say_failure)
        self.worker.notified.connect(lambda text: self.notice.say(text, NOTICE))
        self.worker.waiting.connect(self._say_while_busy)
        self.relays.started.connect(lambda path: self.worker.start(self.opener.path(path)))
        self.relay_bar.entry_wanted.connect(lambda target: self.worker.start(self.opener.record_host(target)))
        self.scheme.changed.connect(self._recolour)
        self.address.line.returnPressed.connect(self.commands["verify"].trigger)
        self.projects.changed.connect(lambda: self._address_bar.offer_project(self.projects.server_names))
        self.projects.changed.connect(self.pages.list_servers)
        self.pages.changed.connect(self._refresh)
        for page in (self.pages.welcome, self.pages.home):
            page.chosen.connect(lambda text: self.worker.start(self.opener.typed(text)))
            page.action_wanted.connect(lambda name: self.commands[name].trigger())
        set_context_menu(space.navigator.tree, partial(self.commands.fill_menu, action_table.TREE_MENU))
        space.findings.hide_wanted.connect(
            lambda rule: self.worker.start(self._target_commands.hide_rule(rule))
        )
        space.findings.edit_wanted.connect(self._edit_commands.finding)
        space.traffic.edit_wanted.connect(self._edit_commands.exchange)
        space.detail.drift.source_wanted.connect(self.commands["source"].trigger)
        space.navigator.explanation_wanted.connect(self.commands["why-missing"].trigger)
        space.traffic.export_wanted.connect(self.commands["export-traffic"].trigger)
        for pane in (space.findings, space.traffic, space.detail.preview):
            pane.notified.connect(self.status_bar.say)

    def _perform(self, action: Action) -> None:
        self.notice.hide()
        outcome = action.run()
        if asyncio.iscoroutine(outcome):
            self.worker.start(outcome)
        self._refresh()

    def _say_failure(self, text: str) -> None:
        """Show an error. If it is about the saved server in the address bar, offer to edit that."""
        self.notice.say(text)
        name = self.address.text
        self._edit_saved.setVisible(name in self._address_bar.saved_names and f" {name}" in text)

    def _say_while_busy(self, text: str) -> None:
        self.notice.say(text, NOTICE)
        self._passing_notice = self.notice.text.text()

    def _recolour(self) -> None:
        recolour_icons(self)
        self.workspace.refresh()
        self.compare.refresh()
        self.console.recolour()

    def _refresh(self) -> None:
        opened = self.workspace.current
        self.commands.refresh()
        self._show_verify_or_stop()
        self.pages.home.verify_all.setEnabled(self.all_targets.can_start())
        if not self.pages.is_busy and self.notice.text.text() == self._passing_notice:
            self.notice.hide()
        self.setWindowTitle(f"{one_line(opened.name)} — {TITLE}" if opened else TITLE)
        self._address_bar.follow(opened)
        self.status_bar.show_target(opened, is_comparing=self.compare.is_busy)
