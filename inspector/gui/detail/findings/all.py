"""The Findings tab: one row for each thing to fix, which expands to its places."""

from collections import Counter
from collections.abc import Hashable
from functools import cached_property
from operator import attrgetter

from PySide6.QtCore import QModelIndex, Signal
from PySide6.QtGui import QKeyEvent

from inspector.gui import badges
from inspector.gui.detail.finding import title_of, where_of, where_of_all
from inspector.gui.widgets.basics import ENTER_KEYS, plain
from inspector.gui.widgets.cells import Cell, muted_cell, status_cell
from inspector.gui.widgets.nodes import Children, FoldState, Node, Path
from inspector.gui.widgets.tree import MOST_WRAPPED_ROWS, NodeTree
from inspector.model.results.findings import Finding
from inspector.model.results.result import Result

_WIDEST_PLACE = 290
_MEASURED_ROWS = 50


class _FindingGroup:
    """The findings of one rule and cause. Row ids are stable, so the selection survives a rerun."""

    def __init__(self, result: Result, findings: list[Finding]) -> None:
        self._result = result
        self.findings = findings
        first = findings[0]
        cause = first.cause and (first.cause.name, first.cause.summary, first.cause.proven)
        self.id = (first.rule, first.severity, first.is_known, cause or first.fix)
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


class FindingsList(NodeTree):
    """A click or Enter opens a finding's page. The arrow keys only move, so that the list stays in front."""

    opened = Signal(object)

    def __init__(self) -> None:
        super().__init__("Findings", (15, None, 33))
        self._result: Result | None = None
        self._groups: list[_FindingGroup] = []
        self.wrap_rows()
        self.clicked.connect(self._open)

    def show_groups(self, result: Result, groups: list[list[Finding]]) -> None:
        if result is not self._result:
            self._result = result
            self._groups = [_FindingGroup(result, each) for each in groups]
            self.setUniformRowHeights(len(result.separate_findings) > MOST_WRAPPED_ROWS)
            self._fit_columns()
        self.show_nodes(Children(self._groups, attrgetter("id"), _FindingGroup.node, attrgetter("fold")))

    def show_places_of(self, finding: Finding) -> None:
        for group in self._groups:
            if finding in group.findings:
                self.reveal(group.path_to(finding))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in ENTER_KEYS:
            self._open(self.currentIndex())
        else:
            super().keyPressEvent(event)

    def _open(self, index: QModelIndex) -> None:
        first = index.siblingAtColumn(0)
        if first.isValid() and self.model().hasChildren(first):
            self.setExpanded(first, not self.isExpanded(first))
        elif self.payload:
            self.opened.emit(self.payload)

    def _fit_columns(self) -> None:
        """Fit the severity and location columns to the first rows. The titles get the rest."""
        nodes = [group.node() for group in self._groups[:_MEASURED_ROWS]]
        kinds = {badges.of_finding(group.findings[0]).word for group in self._groups}
        self.fit_column(0, kinds, has_icon=bool(kinds))
        self.setColumnWidth(0, self.columnWidth(0) + self.indentation())
        self.fit_column(2, [node.cells[2].text for node in nodes])
        if len(nodes) < len(self._groups) or self.columnWidth(2) > _WIDEST_PLACE:
            self.setColumnWidth(2, _WIDEST_PLACE)
