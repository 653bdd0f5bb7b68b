"""The Findings tab: one row for each thing to fix, and the details of the selected finding."""

from collections import Counter
from collections.abc import Hashable
from functools import cached_property
from operator import attrgetter

from PySide6.QtCore import Signal

from inspector.checks.rules.replicas import REPLICAS_DIFFER
from inspector.gui import badges
from inspector.gui.detail.finding import show_finding, title_of, where_of, where_of_all
from inspector.gui.widgets.basics import Panel, button, column, copy, plain, row, splitter
from inspector.gui.widgets.cells import Cell, muted_cell, status_cell
from inspector.gui.widgets.nodes import Children, FoldState, Node, Path, notice
from inspector.gui.widgets.rich import RichView
from inspector.gui.widgets.tree import MOST_WRAPPED_ROWS, NodeTree
from inspector.model.results.findings import Finding, by_cause
from inspector.model.results.result import Result
from inspector.reports.formats.markdown import bug_report

_TALLEST = 150
_WIDEST_PLACE = 290
_MEASURED_ROWS = 50


class _FindingGroup:
    """The findings of one rule and cause. Row ids are stable, so the selection survives a rerun."""

    def __init__(self, result: Result, findings: list[Finding]) -> None:
        self._result = result
        self.findings = findings
        first = findings[0]
        cause = first.cause and (first.cause.name, first.cause.summary, first.cause.proven)
        self.id = (first.rule, first.severity, first.is_known, cause)
        self.fold = FoldState.LEAF
        if len(findings) > 1:
            self.fold = FoldState.CLOSED

    @cached_property
    def _ids(self) -> list[Hashable]:
        seen: Counter[Hashable] = Counter()
        ids: list[Hashable] = []
        for finding in self.findings:
            place = (finding.skill, finding.file)
            seen[place] += 1
            ids.append((place, seen[place]))
        return ids

    def path_to(self, finding: Finding) -> Path:
        if self.fold is FoldState.LEAF:
            return (self.id,)
        return (self.id, self._ids[self.findings.index(finding)])

    def node(self) -> Node:
        first = self.findings[0]
        where = where_of_all(self._result, self.findings)
        cells = (status_cell(badges.of_finding(first)), Cell(plain(title_of(first))), muted_cell(where))
        return Node(cells, first, self._rows, cells[1].text)

    def _rows(self) -> Children:
        return Children(range(len(self.findings)), self._ids.__getitem__, self._finding_node)

    def _finding_node(self, position: int) -> Node:
        finding = self.findings[position]
        text = f"{where_of(self._result, finding)}: {plain(finding.message)}"
        return Node((Cell(), Cell(text)), finding, tip=text)


class FindingsPane(Panel):
    request_wanted = Signal(int)
    edit_wanted = Signal(object)
    hide_wanted = Signal(str)
    versions_wanted = Signal()
    notified = Signal(str)
    height_changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._result: Result | None = None
        self._groups: list[_FindingGroup] = []
        self._is_running = False
        self.tree = NodeTree("Findings", (15, None, 33))
        self.tree.wrap_rows()
        self.tree.chosen.connect(self._show_details)
        self.page = RichView("Details of the finding", 8)
        self.versions = button("Compare versions", self.versions_wanted.emit, "quiet")
        self.request = button("Show request", self._show_request, "quiet")
        self.edit = button("Edit and send", lambda: self.edit_wanted.emit(self.finding), "quiet")
        self.copy = button("Copy", self.copy_as_markdown, "quiet")
        self.copy.setToolTip("Copy a bug report as Markdown, with the request and the response")
        self.hide_rule = button("Hide this rule", self._hide_rule, "quiet")
        actions = (self.versions, self.request, self.edit, self.copy, self.hide_rule)
        buttons = row(*actions, None, margins=(2, 0, 2, 2), gap=0)
        self._details = Panel(column(self.page, buttons))
        self.setLayout(column(splitter((self.tree, 840), (self._details, 440))))
        self.tree.expanded.connect(self.height_changed)
        self.tree.collapsed.connect(self.height_changed)
        self.tree.header().sectionResized.connect(self.height_changed)
        self._show_details()

    @property
    def finding(self) -> Finding | None:
        payload: Finding | None = self.tree.payload
        return payload

    def in_order(self) -> list[Finding]:
        return [finding for group in self._groups for finding in group.findings]

    def needed_height(self) -> int:
        if self.finding:
            return _TALLEST
        height = 2
        index = self.tree.model().index(0, 0)
        while index.isValid() and height < _TALLEST:
            height += self.tree.indexRowSizeHint(index)
            index = self.tree.indexBelow(index)
        return min(height, _TALLEST)

    def show_result(self, result: Result | None, *, is_running: bool = False) -> None:
        if result is not self._result or is_running != self._is_running:
            self._result = result
            self._is_running = is_running
            self._groups = []
            if result:
                self._groups = [_FindingGroup(result, each) for each in by_cause(result.separate_findings)]
            self.tree.setUniformRowHeights(
                result is not None and len(result.separate_findings) > MOST_WRAPPED_ROWS
            )
            self._fit_columns()
            self.tree.show_nodes(self._rows())
        self._show_details()

    def _fit_columns(self) -> None:
        """Fit the severity and location columns to the first rows. The titles get the rest."""
        nodes = [group.node() for group in self._groups[:_MEASURED_ROWS]]
        kinds = {badges.of_finding(group.findings[0]).word for group in self._groups}
        self.tree.fit_column(0, kinds, has_icon=bool(kinds))
        self.tree.setColumnWidth(0, self.tree.columnWidth(0) + self.tree.indentation())
        self.tree.fit_column(2, [node.cells[2].text for node in nodes])
        if len(nodes) < len(self._groups) or self.tree.columnWidth(2) > _WIDEST_PLACE:
            self.tree.setColumnWidth(2, _WIDEST_PLACE)

    def _rows(self) -> Children:
        if self._result is None and self._is_running:
            return notice(Cell(), muted_cell("Findings appear here when the run ends."))
        if self._result is None:
            return notice(Cell(), muted_cell("Nothing has been checked."))
        if not self._groups:
            return notice(Cell(), muted_cell("No findings"))
        return Children(self._groups, attrgetter("id"), _FindingGroup.node, attrgetter("fold"))

    def reveal(self, finding: Finding | None) -> None:
        self.tree.reveal(self._path_to(finding))
        self._show_details()

    def _path_to(self, finding: Finding | None) -> Path:
        for group in self._groups:
            if finding and finding in group.findings:
                return group.path_to(finding)
        return ()

    def copy_as_markdown(self) -> None:
        if self._result and self.finding:
            copy(bug_report(self._result, self.finding))
            self.notified.emit("Copied a bug report, with the request and the response.")

    def _hide_rule(self) -> None:
        if self.finding:
            self.hide_wanted.emit(self.finding.rule)

    def _show_request(self) -> None:
        if self.finding and self.finding.reply and self.finding.reply.exchange:
            self.request_wanted.emit(self.finding.reply.exchange)

    def _show_details(self) -> None:
        finding = self.finding
        if finding:
            show_finding(self.page, finding)
        else:
            self.page.show_message("")
        self._details.setVisible(finding is not None)
        capture = self._result.capture if self._result else None
        is_live = bool(capture and (capture.connections or not capture.reopened_from))
        self.request.setVisible(bool(finding and finding.reply and finding.reply.exchange and is_live))
        self.edit.setVisible(self.request.isVisibleTo(self) and not (capture and capture.reopened_from))
        self.versions.setVisible(finding is not None and finding.rule == REPLICAS_DIFFER.name)
        self.hide_rule.setVisible(finding is not None and not finding.incomplete)
        self.height_changed.emit()
