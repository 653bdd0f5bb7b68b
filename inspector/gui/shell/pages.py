"""The main area, which shows one page: Home or Welcome, the workspace, Compare or the console."""

from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent, QKeySequence
from PySide6.QtWidgets import QApplication, QStackedWidget, QWidget

from inspector.gui.compare.sides import Sides, before_change, earlier, label_of, replica_labels, unseen_labels
from inspector.gui.compare.view import CompareView
from inspector.gui.console.view import ConsoleView
from inspector.gui.home.page import Home
from inspector.gui.home.rows import known_servers
from inspector.gui.shell.address_bar import AddressBar
from inspector.gui.shell.projects import Projects
from inspector.gui.shell.welcome import Welcome
from inspector.gui.shell.workspace import Workspace
from inspector.gui.widgets.diff_view import DiffView
from inspector.gui.worker import Latest, Worker
from inspector.model.manual_request import ManualRequest
from inspector.model.settings.target import DEMO, NEXT_DEMO
from inspector.store.recordings import saved_recordings

_RECORDINGS_SHOWN = 2


class Pages(QStackedWidget):
    changed = Signal()
    stopping = Signal()

    def __init__(self, worker: Worker, address: AddressBar, projects: Projects) -> None:
        super().__init__()
        self._address = address
        self.welcome = Welcome()
        self.workspace = Workspace(worker)
        self.home = Home(worker, self.workspace.targets)
        self._worker = worker
        self._projects = projects
        self._sides = Sides(worker, self.workspace.targets, projects.target_of)
        self._offering = Latest(worker)
        self._came_from_home = False
        self.compare = CompareView(worker, self._sides.typed)
        self.console = ConsoleView(worker)
        for page in (self.welcome, self.home, self.workspace, self.compare, self.console):
            self.addWidget(page)
        address.reloaded.connect(self.list_servers)
        self.workspace.changed.connect(self._refresh_home)
        self.compare.changed.connect(self._note_seen_changes)
        self.workspace.changed.connect(self.changed)
        self.workspace.changes.compare_wanted.connect(self._compare_changes)
        self.workspace.findings.versions_wanted.connect(self._compare_replicas)
        self.workspace.detail.overview.changes_wanted.connect(self.compare_with_last)
        self.compare.changed.connect(self.changed)
        self.compare.closed.connect(self._go_back)
        self.console.closed.connect(self.show_workspace)
        self.workspace.changed.connect(self.console.refresh)

    @property
    def is_comparing(self) -> bool:
        return self.currentWidget() is self.compare

    @property
    def is_in_console(self) -> bool:
        return self.currentWidget() is self.console

    @property
    def is_at_home(self) -> bool:
        return self.currentWidget() in (self.home, self.welcome)

    @property
    def is_busy(self) -> bool:
        return self.compare.is_busy or any(opened.state.is_busy for opened in self.workspace.targets)

    def stop(self) -> None:
        self.stopping.emit()
        self.compare.stop()
        for opened in self.workspace.targets:
            opened.stop()

    def show_workspace(self) -> None:
        """Show the workspace, or Home if nothing is selected."""
        self.compare.stop()
        was_elsewhere = self.is_comparing or self.is_in_console
        if self.workspace.current:
            was_elsewhere = was_elsewhere or self.home.table.hasFocus()
            self.setCurrentWidget(self.workspace)
            if was_elsewhere:
                self.workspace.navigator.tree.setFocus()
        elif not self.is_at_home:
            self.list_servers()
            self._show_home_or_welcome()
            if was_elsewhere:
                self._address.focus()
        self.changed.emit()

    def show_home(self) -> None:
        """Show Home. Nothing stays selected, so that no command acts on a target that is out of sight."""
        self.workspace.select(None)
        self.show_workspace()
        if self.home.rows:
            self.home.table.setFocus()

    def list_servers(self) -> None:
        """List the user's servers again, and choose between Home and the welcome page."""
        known, others = known_servers(
            self._projects.project, self._address.recent, self._address.settings.recall
        )
        names = {str(path): path.stem for path in saved_recordings()[:_RECORDINGS_SHOWN]}
        others = [text for text in others if text not in names]
        self.welcome.show_others({text: text for text in others[:6]} | names)
        others = [text for text in others if all(each.typed != text for each in self.workspace.targets)]
        self.home.show_others({text: Path(text).name or text for text in others[:3]} | names)
        self.home.show_servers(known)
        if self.is_at_home:
            self._show_home_or_welcome()
        self.changed.emit()

    def show_console(self, request: ManualRequest | None) -> None:
        if self.workspace.current:
            self.compare.stop()
            self.setCurrentWidget(self.console)
            self.console.show_for(self.workspace.current, request)
            self.changed.emit()

    def toggle_console(self) -> None:
        if self.is_in_console:
            self.show_workspace()
        else:
            self.show_console(None)

    def toggle_compare(self) -> None:
        current = self.workspace.current
        others = [opened for opened in self.workspace.targets if opened is not current]
        if self.is_comparing:
            self._go_back()
        elif current is None:
            self._show_compare("", "")
        elif others:
            self._show_compare(label_of(others[-1]), label_of(current))
        elif current.typed == DEMO:
            self._show_compare(label_of(current), NEXT_DEMO)
        else:
            self._show_compare("", label_of(current))

    def compare_with_last(self, *, from_home: bool = False) -> None:
        current = self.workspace.current
        if current and current.unseen:
            self._show_compare(*unseen_labels(current))
        elif current and earlier(current):
            self._show_compare(label_of(current, earlier(current)[0]), label_of(current))
        self._came_from_home = from_home

    def toggle_large_traffic(self) -> None:
        self.show_workspace()
        self.workspace.toggle_large_traffic()

    def focus_next_pane(self) -> None:
        space = self.workspace
        stops: dict[QWidget, QWidget] = {
            space.side: space.side_tree,
            space.detail: space.detail.tabs.tabBar(),
        }
        if space.panes.isVisible():
            stops[space.panes] = space.panes.tabBar()
        if space.is_traffic_large:
            stops = space.traffic.stops() or {space.panes: space.panes.tabBar()}
        focused = QApplication.focusWidget()
        holding = (place for place, pane in enumerate(stops) if focused and pane.isAncestorOf(focused))
        following = (next(holding, -1) + 1) % len(stops)
        list(stops.values())[following].setFocus(Qt.FocusReason.TabFocusReason)

    def step_change(self, direction: int) -> None:
        """Go to the next or previous change in the focused diff, or else in the first visible one."""
        shown = [view for view in self.findChildren(DiffView) if view.isVisible()]
        if shown:
            max(shown, key=lambda view: view.canvas.hasFocus()).step(direction)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.Cancel) and (self.is_comparing or self.is_in_console):
            self._go_back()
        else:
            super().keyPressEvent(event)

    def _go_back(self) -> None:
        if self.is_comparing and self._came_from_home:
            self.show_home()
        else:
            self.show_workspace()

    def _show_home_or_welcome(self) -> None:
        self.setCurrentWidget(self.home if self.home.rows else self.welcome)

    def _refresh_home(self) -> None:
        self.home.refresh()
        if self.is_at_home:
            self._show_home_or_welcome()

    def _note_seen_changes(self) -> None:
        current = self.workspace.current
        comparison = self.compare.comparison
        if current and comparison and current.unseen and self.is_comparing:
            shown = (comparison.old.capture.started, comparison.new.capture.started)
            if shown == current.unseen_between:
                self._worker.start(current.mark_seen())

    def _compare_changes(self) -> None:
        current = self.workspace.current
        if current:
            self._show_compare(before_change(current), label_of(current))

    def _compare_replicas(self) -> None:
        labels = replica_labels(self.workspace.current) if self.workspace.current else []
        if labels:
            self._show_compare(labels[1], labels[0])  # the rarer version is more often the stale one

    def _show_compare(self, old: str, new: str) -> None:
        self._came_from_home = False
        self.setCurrentWidget(self.compare)
        self.compare.tree.setFocus()
        names = [*self._address.project_names, *self._address.saved_names]
        self.compare.offer(self._sides.choices(self.workspace.current, names), old, new)
        self._offering.start(self._offer_versions_in_git())
        self.changed.emit()

    async def _offer_versions_in_git(self) -> None:
        self.compare.offer_more(await self._sides.versions_in_git(self.workspace.current))
