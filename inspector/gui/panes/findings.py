"""The findings, one row for each thing to fix, and all that is known of the selected one."""

from collections import Counter
from collections.abc import Hashable
from operator import itemgetter

from PySide6.QtCore import QUrl, Signal
from PySide6.QtGui import QDesktopServices

from inspector.checks.rules import RULES
from inspector.gui import badges
from inspector.gui.browser.navigator import status_cell
from inspector.gui.detail.overview import title_of
from inspector.gui.theme import Tone
from inspector.gui.widgets.basics import Panel, button, column, copy, escaped, plain, prose, row, splitter
from inspector.gui.widgets.rich import Links, RichView, preformatted
from inspector.gui.widgets.tree import Cell, Children, Node, NodeTree, listed
from inspector.model.findings import Finding, by_cause
from inspector.model.results import Result
from inspector.model.text import count
from inspector.reports.as_markdown import bug_report
from inspector.reports.document import describe_finding
from inspector.reports.wording import cause_label


def finding_page(finding: Finding, links: Links) -> str:
    rule = RULES[finding.rule]
    cause = finding.cause
    spec = links.to(lambda: QDesktopServices.openUrl(QUrl(rule.spec)), "Read the spec")
    parts = [
        f"<b>{escaped(rule.title)}.</b> {prose(finding.message)}",
        preformatted(finding.evidence),
    ]
    if cause:
        parts.append(f"<p><b>{cause_label(cause.proven)}:</b> {prose(f'{cause.summary}. {cause.proof}')}</p>")
    parts.append(f"<p><b>Fix:</b> {prose(finding.fix)}</p>")
    parts.append(f'<p class="muted">{escaped(rule.reason)} The rule is {rule.name}. {spec}</p>')
    return "".join(parts)


class FindingsPane(Panel):
    chosen = Signal(object)
    request_wanted = Signal(int)
    hide_wanted = Signal(str)
    said = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self._result: Result | None = None
        self._groups: list[list[Finding]] = []
        self.tree = NodeTree("Findings", (14, None, 33))
        self.tree.chosen.connect(self._on_chosen)
        self.page = RichView("Details of the finding", 8)
        self.request = button("Show request", self._show_request, "quiet")
        self.copy = button("Copy as Markdown", self.copy_as_markdown, "quiet")
        self.hide_rule = button("Hide this rule", self._hide_rule, "quiet")
        details = Panel(
            column(self.page, row(self.request, self.copy, self.hide_rule, None, margins=(2, 0, 2, 2), gap=0))
        )
        self.setLayout(column(splitter((self.tree, 840), (details, 440))))
        self._show_details()

    @property
    def finding(self) -> Finding | None:
        payload: Finding | None = self.tree.payload
        return payload

    def in_order(self) -> list[Finding]:
        return [finding for group in self._groups for finding in group]

    def show_result(self, result: Result | None) -> None:
        if result is not self._result:
            self._result, self._groups = result, by_cause(result.findings) if result else []
        if result and self._groups:
            self.tree.show_nodes(Children(self._groups, _group_id, lambda group: _group_node(result, group)))
        else:
            nothing = Node("none", (Cell(), Cell("No findings" if result else "", tone=Tone.MUTED)))
            self.tree.show_nodes(listed([nothing]))
        self._show_details()

    def reveal(self, finding: Finding | None) -> None:
        group = next((group for group in self._groups if finding in group), [])
        path = (_group_id(group), _places(group)[group.index(finding)][0]) if group and finding else ()
        self.tree.reveal(path[: len(group)])
        self._show_details()

    def copy_as_markdown(self) -> None:
        if self._result and self.finding:
            copy(bug_report(self._result, self.finding))
            self.said.emit("Copied a bug report, with the request and the response.")

    def _on_chosen(self) -> None:
        self._show_details()
        if self.finding:
            self.chosen.emit(self.finding)

    def _hide_rule(self) -> None:
        if self.finding:
            self.hide_wanted.emit(self.finding.rule)

    def _show_request(self) -> None:
        if self.finding and self.finding.reply and self.finding.reply.exchange:
            self.request_wanted.emit(self.finding.reply.exchange)

    def _show_details(self) -> None:
        finding, result, links = self.finding, self._result, Links()
        hint = '<span class="muted">Select a finding to see why it matters and how to fix it.</span>' * bool(
            self._groups
        )
        self.page.show_page(finding, finding_page(finding, links) if finding else hint, links.actions)
        is_live = bool(result and not result.capture.reopened_from)
        self.request.setVisible(bool(finding and finding.reply and finding.reply.exchange and is_live))
        self.copy.setVisible(finding is not None)
        self.hide_rule.setVisible(finding is not None and not finding.incomplete)


def _group_id(group: list[Finding]) -> tuple[object, ...]:
    cause = group[0].cause
    return (group[0].rule, cause and (cause.name, cause.summary, cause.proven))


def _places(group: list[Finding]) -> list[tuple[Hashable, Finding]]:
    """Each with an id that it keeps from run to run, so that the selection stays."""
    seen: Counter[Hashable] = Counter()
    places: list[tuple[Hashable, Finding]] = []
    for finding in group:
        seen[place := (finding.skill, finding.file)] += 1
        places.append(((place, seen[place]), finding))
    return places


def _group_node(result: Result, group: list[Finding]) -> Node:
    first = group[0]

    def where(finding: Finding) -> Cell:
        return Cell(describe_finding(result, finding)["where"], tone=Tone.MUTED)

    def child(place: tuple[Hashable, Finding]) -> Node:
        text = f"{where(place[1]).text}: {plain(place[1].message)}"
        return Node(place[0], (Cell(), Cell(text)), place[1], tip=text)

    is_one = len(group) == 1
    cells = (
        status_cell(badges.of_finding(first)),
        Cell(plain(title_of(first))),
        where(first) if is_one else Cell(count(len(group), "place"), tone=Tone.MUTED),
    )
    return Node(
        _group_id(group),
        cells,
        first,
        None if is_one else lambda: Children(_places(group), itemgetter(0), child),
    )
