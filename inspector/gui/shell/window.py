"""The main window: its bars, and which of its three pages is in front."""

import asyncio
import contextlib
from collections.abc import Coroutine
from pathlib import Path
from typing import Any, TypeVar

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QGuiApplication
from PySide6.QtWidgets import QApplication, QMainWindow, QProgressBar, QStackedWidget, QToolBar, QWidget

from inspector.gui import theme
from inspector.gui.compare.sides import Sides, before_change, earlier, label_of
from inspector.gui.compare.view import CompareView, address_box
from inspector.gui.shell.action_table import TOOLBAR, TREE_MENU, action_table
from inspector.gui.shell.actions import Action, Actions
from inspector.gui.shell.preferences import Preferences
from inspector.gui.shell.target_commands import Opener
from inspector.gui.shell.welcome import Welcome
from inspector.gui.shell.workspace import Workspace
from inspector.gui.targets.open_target import OpenTarget
from inspector.gui.targets.status import target_summary
from inspector.gui.widgets.banner import NOTICE, Banner
from inspector.gui.widgets.basics import ShortLabel, column, label, plain, recolour_buttons
from inspector.gui.widgets.diff_view import DiffView
from inspector.gui.worker import Worker
from inspector.inspection import Progress
from inspector.model.errors import InputError
from inspector.model.target import DEMO, NEXT_DEMO
from inspector.model.text import one_line
from inspector.store.servers import saved_servers

T = TypeVar("T")
TITLE = "Skills Inspector"


class Window(QMainWindow):
    closing = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.preferences, self.worker = Preferences(), Worker(self)
        self.scheme = self.preferences.text("scheme") or "system"
        theme.apply(self.scheme)
        self.workspace = Workspace(self.worker)
        self.opener, self._sides = Opener(self), Sides(self.worker, self.workspace.targets)
        self.compare = CompareView(self.worker, self._sides.typed)
        self.commands = Actions(self, action_table(self), self._perform)
        shortcuts = {
            "Open a folder…": "open-folder",
            "Import from a client…": "import",
            "Saved servers…": "saved",
        }
        self.welcome = Welcome(
            self.commands["demo"].trigger,
            {text: self.commands[name].trigger for text, name in shortcuts.items()},
        )
        self.address = address_box("URL, command, path or saved server", "URL, command, path or saved server")
        self.notice = Banner(closable=True)
        self._pages = QStackedWidget()
        self._saved_names: list[str] = []
        self._addressed: OpenTarget | None = None
        self._chore: tuple[str, asyncio.Future[Any]] | None = None

        self._lay_out()
        self._connect()
        self.commands.outrank_fields()
        # Not `self.screen()`: PySide would make the screen a child of the window, and delete it.
        self.resize(QSize(1280, 720).boundedTo(QGuiApplication.primaryScreen().availableSize()))
        self.restoreGeometry(self.preferences.layout("geometry"))
        self.workspace.across.restoreState(self.preferences.layout("across"))
        self.workspace.down.restoreState(self.preferences.layout("down"))
        self.setAcceptDrops(True)
        self.show_workspace()
        self.address.setFocus()
        self.worker.start(self.reload_choices())

    def _lay_out(self) -> None:
        toolbar = QToolBar("Toolbar", movable=False)
        toolbar.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        toolbar.setIconSize(toolbar.iconSize().scaled(16, 16, Qt.AspectRatioMode.KeepAspectRatio))
        toolbar.toggleViewAction().setVisible(False)
        toolbar.addWidget(self.address)
        for name in TOOLBAR:
            if name == "|":
                toolbar.addSeparator()
            else:
                toolbar.addAction(self.commands[name])
        toolbar.widgetForAction(self.commands["verify"]).setProperty("role", "primary")
        self.addToolBar(toolbar)
        self.toolbar = toolbar

        for page in (self.welcome, self.workspace, self.compare):
            self._pages.addWidget(page)
        centre = QWidget()
        layout = column(self.notice, self._pages)
        layout.setStretch(1, 1)
        centre.setLayout(layout)
        self.setCentralWidget(centre)

        self.status, self.connection, self.progress = (
            ShortLabel(),
            label(role="muted"),
            QProgressBar(textVisible=False),
        )
        self.status.setContentsMargins(8, 0, 0, 0)
        self.connection.setContentsMargins(8, 0, 8, 0)
        self.progress.setAccessibleName("Progress")
        self.progress.setFixedWidth(180)
        self.statusBar().setSizeGripEnabled(False)
        self.statusBar().addWidget(self.status, 1)
        self.statusBar().addPermanentWidget(self.progress)
        self.statusBar().addPermanentWidget(self.connection)

    def _connect(self) -> None:
        space = self.workspace
        self.worker.failed.connect(self.notice.say)
        if line := self.address.lineEdit():
            line.returnPressed.connect(self.commands["verify"].trigger)
        self.welcome.chosen.connect(lambda text: self.worker.start(self.opener.typed(text)))
        space.changed.connect(self._refresh)
        space.navigator.tree.menu_wanted.connect(lambda at: self.commands.menu_of(TREE_MENU).popup(at))
        space.findings.hide_wanted.connect(lambda rule: self.worker.start(self.opener.hide_rule(rule)))
        space.traffic.export_wanted.connect(self.commands["export-traffic"].trigger)
        space.changes.compare_wanted.connect(self._compare_changes)
        for speaker in (space.findings, space.traffic, space.detail.preview):
            speaker.said.connect(lambda text: self.statusBar().showMessage(one_line(text), 6000))
        self.compare.closed.connect(self.show_workspace)
        self.compare.changed.connect(self._refresh)
        QGuiApplication.styleHints().colorSchemeChanged.connect(self._apply_scheme)

    def _perform(self, action: Action) -> None:
        self.notice.hide()
        outcome = action.run()
        if asyncio.iscoroutine(outcome):
            self.worker.start(outcome)
        self._refresh()

    @property
    def is_comparing(self) -> bool:
        return self._pages.currentWidget() is self.compare

    @property
    def is_busy(self) -> bool:
        return bool(
            self._chore or self.compare.is_busy or any(opened.progress for opened in self.workspace.targets)
        )

    def tell(self, text: str) -> None:
        self.notice.say(text, NOTICE)

    def stop(self) -> None:
        self.compare.stop()
        if self._chore:
            self._chore[1].cancel()
        for opened in self.workspace.targets:
            opened.stop()

    async def while_busy(self, doing: str, work: Coroutine[Any, Any, T]) -> T:
        """Long work on the worker's loop that Stop can end."""
        future = asyncio.ensure_future(self.worker.call(work))
        self._chore = (doing, future)
        self._refresh()
        try:
            return await future
        finally:
            self._chore = None
            self._refresh()

    def show_workspace(self) -> None:
        self.compare.stop()
        was_comparing = self.is_comparing
        self._pages.setCurrentWidget(self.workspace if self.workspace.targets else self.welcome)
        if was_comparing:
            (self.workspace.navigator.tree if self.workspace.targets else self.address).setFocus()
        self._refresh()

    def toggle_compare(self) -> None:
        if self.is_comparing:
            self.show_workspace()
            return
        current = self.workspace.current
        others = [opened for opened in self.workspace.targets if opened is not current]
        if current and others:
            self._show_compare(label_of(others[-1]), label_of(current))
        elif current and current.typed == DEMO:
            self._show_compare(label_of(current), NEXT_DEMO)
        else:
            self._show_compare("", label_of(current) if current else "")

    def compare_with_last(self) -> None:
        if (current := self.workspace.current) and (past := earlier(current)):
            self._show_compare(label_of(current, past[0]), label_of(current))

    def _compare_changes(self) -> None:
        if current := self.workspace.current:
            self._show_compare(before_change(current), label_of(current))

    def _show_compare(self, old: str, new: str) -> None:
        self._pages.setCurrentWidget(self.compare)
        self.compare.tree.setFocus()
        self.compare.offer(self._sides.choices(self.workspace.current, self._saved_names), old, new)
        self._refresh()

    async def reload_choices(self) -> None:
        try:
            self._saved_names = [saved.public.name for saved in await self.worker.compute(saved_servers)]
        except InputError as error:
            self.notice.say(str(error))
        recent, typed = self.preferences.lines("recent"), self.address.currentText()
        self.welcome.offer(recent, self._saved_names)
        self.address.clear()
        self.address.addItems(list(dict.fromkeys([*recent, *self._saved_names, DEMO, NEXT_DEMO])))
        self.address.setCurrentIndex(-1)
        self.address.setCurrentText(typed)

    def focus_address(self) -> None:
        self.address.setFocus()
        if line := self.address.lineEdit():
            line.selectAll()

    def focus_filter(self) -> None:
        self.show_workspace()
        self.workspace.navigator.filter.setFocus()
        self.workspace.navigator.filter.selectAll()

    def focus_next_pane(self) -> None:
        space, focused = self.workspace, QApplication.focusWidget()
        stops: list[tuple[QWidget, QWidget]] = [
            (space.navigator, space.navigator.tree),
            (space.detail, space.detail.tabs.tabBar()),
            (space.panes, space.findings.tree if space.panes.front == "Findings" else space.panes.tabBar()),
        ]
        now = next(
            (index for index, (pane, _) in enumerate(stops) if focused and pane.isAncestorOf(focused)), -1
        )
        stops[(now + 1) % len(stops)][1].setFocus(Qt.FocusReason.TabFocusReason)

    def step_change(self, direction: int) -> None:
        """In the diff that has the focus, or else in the first on screen."""
        shown = [view for view in self.findChildren(DiffView) if view.isVisible()]
        if shown:
            max(shown, key=lambda view: view.canvas.hasFocus()).step(direction)

    def set_scheme(self, scheme: str) -> None:
        self.scheme = scheme
        self.preferences.keep("scheme", scheme)
        self._apply_scheme()

    def _apply_scheme(self) -> None:
        theme.apply(self.scheme)
        self.commands.draw_icons()
        recolour_buttons(self)
        self.workspace.refresh()
        self.compare.refresh()

    def _refresh(self) -> None:
        opened = self.workspace.current
        self.commands.refresh()
        self.setWindowTitle(f"{one_line(opened.name)} — {TITLE}" if opened else TITLE)
        if opened is not self._addressed:
            self._addressed = opened
            self.address.setCurrentText(opened.typed if opened else "")

        result, progress = (opened.result, opened.progress) if opened else (None, None)
        if self._chore or self.compare.is_busy:
            progress = Progress(self._chore[0] if self._chore else "Comparing")
        self.progress.setVisible(progress is not None)
        if progress:
            self.progress.setRange(0, progress.total)
            self.progress.setValue(progress.done)
            self.status.show_text(
                progress.phase
                + (f": {progress.done:,} of {progress.total:,} files" if progress.total else "…")
            )
        else:
            self.status.show_text(plain(target_summary(opened)) if opened else "")
        parts = ["Watching"] * bool(opened and opened.is_watching)
        if result and (handshake := result.capture.handshake):
            parts += [
                f"MCP {handshake.revision}",
                str(result.capture.origin.transport),
                f"{result.capture.seconds:.1f} s",
            ]
        self.connection.setText(one_line("  ·  ".join(parts)))

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        for url in event.mimeData().urls():
            if url.isLocalFile():
                self.worker.start(self.opener.path(Path(url.toLocalFile())))

    def closeEvent(self, event: QCloseEvent) -> None:
        self.preferences.keep("geometry", self.saveGeometry())
        if self.workspace.targets:
            self.preferences.keep("across", self.workspace.across.saveState())
            self.preferences.keep("down", self.workspace.down.saveState())
        self.closing.emit()

    async def shut_down(self) -> None:
        """Ends every server that the window started."""
        self.stop()
        with contextlib.suppress(Exception):
            await asyncio.gather(*(opened.close() for opened in self.workspace.targets))
        await self.worker.shut_down()
