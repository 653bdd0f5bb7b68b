"""The workspace, which owns the selection and keeps the tree, the details and the bottom pane in sync."""

import time
from itertools import chain, count

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QWidget

from inspector.gui.browser.navigator import Navigator
from inspector.gui.detail.pane import DetailPane
from inspector.gui.panes.changes import ChangesPane
from inspector.gui.panes.traffic.pane import TrafficPane
from inspector.gui.search.panel import SearchPanel
from inspector.gui.targets.back_forward import BackForward, HistoryEntry
from inspector.gui.targets.open_target import OpenTarget
from inspector.gui.targets.selection import TreeSelection
from inspector.gui.widgets.basics import column, splitter, stack
from inspector.gui.widgets.drawer import Drawer
from inspector.gui.widgets.highlighting import SERVER_LOG
from inspector.gui.widgets.source import SourceView
from inspector.gui.widgets.tabs import Fillers, LazyTabs
from inspector.gui.worker import Worker
from inspector.model import limits
from inspector.model.results.findings import Finding
from inspector.reports.traffic import server_log_text

_REFRESH_MILLISECONDS = 50
_SLOWEST_REFRESH_MILLISECONDS = 400
_REST_PER_REFRESH = 6  # times its duration, since the worker stands still while the tree is drawn
_LOG_MILLISECONDS = 500
_LOG_LINES = 1000
_PANE_HEIGHTS = {"Changes": 172, "Traffic": 252, "Server log": 150}
_LOGS = ("Traffic", "Server log")


class Workspace(QWidget):
    changed = Signal()

    def __init__(self, worker: Worker) -> None:
        super().__init__()
        self.targets: list[OpenTarget] = []
        self.place: TreeSelection | None = None
        self.navigator = Navigator(self.targets, worker)
        self.detail = DetailPane(worker)
        self.findings = self.detail.findings
        self.traffic = TrafficPane(worker)
        self.changes = ChangesPane(worker)
        self.log = SourceView("Server log", worker)
        pages = {"Changes": self.changes, "Traffic": self.traffic, "Server log": self.log}
        self.panes = LazyTabs("Changes, traffic and log", pages)
        self.search = SearchPanel(worker)
        self.side = stack(self.navigator, self.search)
        self.back_forward = BackForward()
        self.top = splitter((self.side, 390), (self.detail, 890))
        self.drawer = Drawer(self.top, self.panes)
        self.top.setStretchFactor(0, 1)
        self.top.setStretchFactor(1, 4)
        self.setLayout(column(self.drawer))

        self.navigator.tree.payload_chosen.connect(self._show)
        self.navigator.search_wanted.connect(self.show_search)
        self.search.tree.payload_chosen.connect(self.select)
        self.search.closed.connect(self.show_tree)
        self.detail.go.connect(self.select)
        self.detail.heading.step_wanted.connect(self.go_back_or_forward)
        self.detail.go_to_finding.connect(self.select_finding)
        self.findings.step_wanted.connect(self.step)
        self.findings.request_wanted.connect(self._show_request)
        self.detail.timeline.request_wanted.connect(self._show_request)
        self.drawer.changed.connect(self._on_folded)
        self.panes.currentChanged.connect(self._on_pane_changed)
        self.traffic.resize_wanted.connect(self.toggle_large_traffic)
        self._escape = QShortcut(QKeySequence(Qt.Key.Key_Escape), self, self.shrink_traffic)
        self._escape.setEnabled(False)
        # Updates come faster than anyone can read them, so they are drawn together.
        self._soon = QTimer(self, singleShot=True, interval=_REFRESH_MILLISECONDS)
        self._soon.timeout.connect(self.refresh)
        logs = QTimer(self, interval=_LOG_MILLISECONDS)
        logs.timeout.connect(self._follow_logs)
        logs.start()

    @property
    def current(self) -> OpenTarget | None:
        return self.place.opened if self.place else None

    @property
    def has_traffic(self) -> bool:
        opened = self.current
        return opened is not None and (opened.is_live or opened.monitor.traffic.total > 0)

    @property
    def is_traffic_large(self) -> bool:
        return self.top.isHidden()

    def toggle_large_traffic(self) -> None:
        if self.is_traffic_large:
            self.shrink_traffic()
        elif self.has_traffic:
            self._offer_panes("Traffic")
            self.drawer.unfold()
            self._set_traffic_large(True)
            self.traffic.focus_table()

    def shrink_traffic(self) -> None:
        if self.is_traffic_large:
            self._set_traffic_large(False)

    def _set_traffic_large(self, is_large: bool) -> None:
        self.top.setHidden(is_large)
        self.traffic.set_large(is_large)
        self._escape.setEnabled(is_large)
        self.changed.emit()

    def add(self, opened: OpenTarget) -> None:
        taken = {other.name for other in self.targets}
        names = chain([opened.name], (f"{opened.name} ({number})" for number in count(2)))
        opened.name = next(name for name in names if name not in taken)
        self.targets.append(opened)
        opened.changed.connect(self._refresh_soon)
        opened.finished.connect(lambda: self._on_finished(opened))
        opened.differed.connect(lambda: self._on_differed(opened))
        opened.build_failed.connect(lambda: self._on_build_failed(opened))
        self._refresh_soon()

    def remove(self, opened: OpenTarget) -> None:
        self.targets.remove(opened)
        self.navigator.tree.forget_folds()
        self.select(TreeSelection(self.targets[-1]) if self.targets else None)
        self.back_forward.forget(opened)
        self._update_back_forward()

    @property
    def side_tree(self) -> QWidget:
        if self.side.currentWidget() is self.search:
            return self.search.tree
        return self.navigator.tree

    def show_search(self, text: str) -> None:
        self.shrink_traffic()
        self.side.setCurrentWidget(self.search)
        self.search.follow(self.current)
        self.search.begin(text)

    def show_tree(self) -> None:
        self.shrink_traffic()
        self.side.setCurrentWidget(self.navigator)
        self.navigator.tree.setFocus()

    def go_back_or_forward(self, direction: int) -> None:
        """Go back (-1) or forward (1), restoring the tab and scroll position."""
        entry = self.place and self.back_forward.step(
            direction, HistoryEntry(self.place, self.detail.position())
        )
        if entry:
            self.place = None  # so that this step is not itself recorded
            self.select(entry.place)
            self.detail.restore(entry.position)

    def _update_back_forward(self) -> None:
        self.detail.heading.offer_steps(
            back=bool(self.back_forward.behind), forward=bool(self.back_forward.ahead)
        )

    def select(self, place: TreeSelection | None, finding: Finding | None = None) -> None:
        self.shrink_traffic()
        if place:
            self.navigator.reveal(place)
        else:
            self.navigator.refresh()
        self._show(place, finding)

    def select_finding(self, finding: Finding) -> None:
        if self.current:
            self.select(TreeSelection.of_finding(self.current, finding), finding)

    def step(self, direction: int) -> None:
        """Select the next (1) or previous (-1) problem."""
        problems = self.detail.problems()
        shown = self.detail.problem_in_view
        if shown and shown in problems:
            index = problems.index(shown) + direction
            self.select_finding(problems[index % len(problems)])
        elif problems:
            self.select_finding(problems[0] if direction > 0 else problems[-1])

    def refresh(self) -> None:
        self._soon.stop()
        started = time.thread_time()
        self.navigator.refresh()
        self.detail.refresh()
        self.search.follow(self.current)
        self._offer_panes()
        self.changed.emit()
        rest = (time.thread_time() - started) * 1000 * _REST_PER_REFRESH
        self._soon.setInterval(min(max(round(rest), _REFRESH_MILLISECONDS), _SLOWEST_REFRESH_MILLISECONDS))

    def _refresh_soon(self) -> None:
        if not self._soon.isActive():
            self._soon.start()

    def _follow_logs(self) -> None:
        if self.panes.front in _LOGS and not self.drawer.is_folded:
            self._offer_panes()

    def _show(self, place: TreeSelection | None, finding: Finding | None = None) -> None:
        if self.place and place != self.place:
            self.back_forward.leave(HistoryEntry(self.place, self.detail.position()))
        if self.current and (place is None or place.opened is not self.current):
            self.drawer.withdraw()
        self.place = place
        self._update_back_forward()
        self.search.follow(self.current)
        self.detail.show_place(place, finding)
        self._offer_panes()
        self.changed.emit()

    def _offer_panes(self, front: str | None = None) -> None:
        opened = self.current
        result = opened.result if opened else None
        self.changes.show_comparison(opened.state.changes if opened else None)
        fillers: Fillers = {}
        if opened and opened.state.changes:
            fillers["Changes"] = lambda: None
        if opened and self.has_traffic:
            fillers["Traffic"] = lambda: self.traffic.show_log(opened.monitor.traffic, opened.refused_probes)
        if opened and (opened.monitor.log.total or (result and result.capture.stderr)):
            fillers["Server log"] = lambda: self._show_log(opened)
        if self.drawer.is_folded:  # filling a long log is slow, and nobody would see it
            fillers = dict.fromkeys(fillers, lambda: None)
        self.panes.offer(fillers, front)
        self.drawer.need(_PANE_HEIGHTS[self.panes.front])

    def _show_log(self, opened: OpenTarget) -> None:
        text = server_log_text(opened.monitor.log.last_lines(_LOG_LINES))
        if not text and opened.result:
            text = opened.result.capture.stderr
        self.log.show_text(opened, text[-limits.PREVIEW_BYTES :], SERVER_LOG, numbered=False, follows=True)

    def _show_request(self, number: int) -> None:
        if self.current:
            self.drawer.unfold()
            self._offer_panes("Traffic")
            self.traffic.reveal(number)

    def _on_finished(self, opened: OpenTarget) -> None:
        if opened is self.current:
            self.detail.start_reading()
            self.refresh()

    def _on_differed(self, opened: OpenTarget) -> None:
        self.refresh()
        # A recording shows its changes in the timeline.
        shows_changes = opened.state.is_watching and not opened.is_recording
        if opened is self.current and shows_changes and not self.is_traffic_large:
            self._offer_panes("Changes")
            self.drawer.suggest()

    def _on_build_failed(self, opened: OpenTarget) -> None:
        if opened is self.current and not self.is_traffic_large:
            self._offer_panes("Server log")
            self.drawer.suggest()

    def _on_folded(self) -> None:
        if self.drawer.is_folded:
            self.shrink_traffic()
        self._offer_panes()
        self.changed.emit()

    def _on_pane_changed(self) -> None:
        self.drawer.need(_PANE_HEIGHTS[self.panes.front])
        if self.panes.front not in _LOGS:
            self.shrink_traffic()
