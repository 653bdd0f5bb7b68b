"""The findings of a page: one in full with its actions, and the others one line each."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QBoxLayout, QLabel, QMenu, QSizePolicy, QWidget

from inspector.checks.rules import RULES
from inspector.checks.rules.replicas import REPLICAS_DIFFER
from inspector.gui import badges
from inspector.gui.detail.finding import title_of, where_of, where_of_all
from inspector.gui.detail.findings.steps import StepButtons
from inspector.gui.icons import icon
from inspector.gui.targets.next_steps import next_steps
from inspector.gui.targets.selection import TreeSelection
from inspector.gui.widgets.basics import (
    Panel,
    ReadOnlyText,
    button,
    column,
    copy,
    icon_button,
    label,
    open_url,
    row,
    set_purpose,
)
from inspector.gui.widgets.keys import with_key
from inspector.gui.widgets.rich import FittedView
from inspector.inspection.run.summary import outage_word
from inspector.model.results.findings import Finding
from inspector.model.results.result import Result
from inspector.model.text import printable, shorten
from inspector.reports.formats.markdown import bug_report

_LINES_ON_OVERVIEW = 5
_LINES_ON_WIDE_OVERVIEW = 25
_LINES_ABOVE_TABS = 2
_MESSAGE_CHARACTERS = 700  # so that the fix stays in view, until the user asks for more
_QUOTED_LINES = 6
_QUOTE_PADDING = 16
_TALLEST_TEXT_ABOVE_TABS = 240  # more than this scrolls, so that the tabs keep some room


class PageFindings(QWidget):
    """There is only one, which moves to the page in front, so that no finding is on screen twice."""

    chosen = Signal(object)
    list_wanted = Signal(object)  # the finding whose places to show, if any
    step_wanted = Signal(int)
    request_wanted = Signal(int)
    edit_wanted = Signal(object)
    hide_wanted = Signal(str)
    versions_wanted = Signal()
    notified = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.finding: Finding | None = None
        self.is_preview = False  # the Overview shows a finding that has a page of its own
        self._result: Result | None = None
        self._place: TreeSelection | None = None
        self._others: list[list[Finding]] = []
        self._is_wide = False
        self._whole: Finding | None = None  # the finding whose text the user asked to see uncut
        self._icon = QLabel(alignment=Qt.AlignmentFlag.AlignTop)
        self.page = FittedView("Finding")
        self.quote = ReadOnlyText("Evidence")
        self.quote.setProperty("role", "quote")
        self.quote.document().documentLayout().documentSizeChanged.connect(self._fit_quote)
        self.quote.verticalScrollBar().rangeChanged.connect(self._scroll_quote)
        self.others = FittedView("Other findings")
        self.steps = StepButtons()
        self.steps.setContentsMargins(8, 4, 6, 4)
        self.open = button("", lambda: self.chosen.emit(self.finding), "quiet")
        self.versions = button("Compare versions", self.versions_wanted.emit, "quiet")
        self.request = button("Show request", self._show_request, "quiet")
        self.more = button("More…", self._show_menu, "quiet")
        set_purpose(self.more, "More actions for this finding")
        menu = self._menu = QMenu(self)
        self.edit = menu.addAction("Edit and Send", lambda: self.edit_wanted.emit(self.finding))
        self.copy = menu.addAction("Copy as a Bug Report", self.copy_as_markdown)
        self.spec = menu.addAction("Read the Specification", self._open_spec)
        self.hide_rule = menu.addAction("Hide This Rule", self._hide_rule)
        self.position = label(role="muted")
        self.previous = self._step_button("up", "Previous problem", "Shift+F8", -1)
        self.next = self._step_button("down", "Next problem", "F8", 1)
        actions = (self.steps, self.open, self.versions, self.request, self.more)
        buttons = row(*actions, None, gap=2)
        text = column(self.page, self.quote, margins=(8, 10, 6, 0), gap=6)
        body = column(text, buttons, gap=4)
        # At the top, the arrows stay under the pointer while the findings change in height.
        stepper = column(row(self.position, self.previous, self.next, gap=0), None, margins=(0, 6, 0, 0))
        self._icon.setContentsMargins(0, 10, 0, 0)
        parts = row(self._icon, body, stepper, margins=(12, 0, 6, 5), gap=0, grows=body)
        self.card = Panel(parts, "finding")
        self.setLayout(column(self.card, self.others, gap=6))
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)
        self.hide()

    def _step_button(self, drawing: str, purpose: str, key: str, direction: int) -> QWidget:
        return icon_button(drawing, with_key(purpose, key), lambda: self.step_wanted.emit(direction))

    def show_findings(
        self, place: TreeSelection | None, groups: Sequence[list[Finding]], finding: Finding | None
    ) -> None:
        """Show `finding` in full, and a line for each group that does not have it."""
        self._place = place
        self._result = place.opened.result if place else None
        self.finding = finding
        self._others = [group for group in groups if finding not in group]
        self._show_others()
        self.card.setVisible(finding is not None)
        self.setVisible(bool(groups))
        if place and finding:
            places = next((len(group) for group in groups if finding in group), 1)
            self._show_card(place, finding, places)

    def move_to(self, layout: QBoxLayout) -> None:
        if layout.indexOf(self) < 0:
            layout.addWidget(self)

    def set_wide(self, is_wide: bool) -> None:
        if is_wide != self._is_wide:
            self._is_wide = is_wide
            self._show_others()

    def _show_others(self) -> None:
        place = self._place
        if place is None:
            return
        most = _LINES_ON_WIDE_OVERVIEW if self._is_wide else _LINES_ON_OVERVIEW
        if place.skill:
            most = _LINES_ABOVE_TABS
        if len(self._others) == most + 1:
            most += 1  # it takes no more room than a line that says "1 more"
        lines = []
        for group in self._others[:most]:
            first = group[0]
            where = _place_in_skill(place, first)
            if self._result and (len(group) > 1 or (first.skill and not place.skill)):
                where = where_of_all(self._result, group)
            lines.append((first, badges.of_finding(first), title_of(first), where))
        self.others.show_template(
            place,
            "finding_lines.html",
            lines=lines,
            more=len(self._others) - len(lines),
            choose=self.chosen.emit,
            show_list=self.list_wanted.emit,
        )
        self.others.setVisible(bool(lines))

    def show_position(self, number: int, total: int) -> None:
        """Say which problem this is, counting from 1. With 0, the finding is not one that F8 stops at."""
        self.position.setText(f"Problem {number:,} of {total:,}")
        for part in (self.position, self.previous, self.next):
            part.setVisible(number > 0 and total > 1 and not self.is_preview)

    def _show_card(self, place: TreeSelection, finding: Finding, places: int) -> None:
        badge = badges.of_finding(finding)
        is_outage = bool(finding.incomplete and self._result and outage_word(self._result))
        if is_outage:
            badge = badges.FAILED
        self._icon.setPixmap(icon(badge.icon, badge.tone).pixmap(16))
        self._icon.setAccessibleName(badge.word)
        if self.card.property("tone") != badge.tone:
            self.card.setProperty("tone", str(badge.tone))
            self.card.style().polish(self.card)
        self.is_preview = (
            not place.skill and TreeSelection.of_finding(place.opened, finding).skill is not None
        )
        where = _place_in_skill(place, finding)
        if self.is_preview and self._result:
            where = where_of(self._result, finding)
        self.page.tallest = _TALLEST_TEXT_ABOVE_TABS if place.skill else None
        self.page.show_template(
            finding,
            "finding_card.html",
            finding=finding,
            badge=badge,
            title=title_of(finding),
            rule=RULES[finding.rule],
            where=where,
            is_outage=is_outage,
            other_places=places - 1,
            cut_at=None if finding == self._whole else _MESSAGE_CHARACTERS,
            show_whole=partial(self._show_whole, place, finding, places),
            show_list=self.list_wanted.emit,
        )
        self._show_quote(finding)
        self.steps.offer(next_steps(place.opened, finding))
        capture = self._result.capture if self._result else None
        has_traffic = bool(capture and (capture.connections or not capture.reopened_from))
        has_request = bool(finding.reply and finding.reply.exchange and has_traffic)
        self.open.setText("Show file" if finding.file else "Show skill")
        self.open.setVisible(self.is_preview)
        self.request.setVisible(has_request)
        self.edit.setVisible(has_request and not (capture and capture.reopened_from))
        self.versions.setVisible(finding.rule == REPLICAS_DIFFER.name)
        self.hide_rule.setText(f"Hide This Rule ({finding.rule})")
        self.hide_rule.setVisible(not finding.incomplete)

    def _show_whole(self, place: TreeSelection, finding: Finding, places: int) -> None:
        self._whole = finding
        self._show_card(place, finding, places)

    def _show_quote(self, finding: Finding) -> None:
        text = "\n".join(map(printable, shorten(finding.evidence, 4000).splitlines()))
        self.quote.setVisible(bool(text))
        if text != self.quote.toPlainText():
            self.quote.setPlainText(text)
            self._fit_quote()

    def _fit_quote(self) -> None:
        lines = min(int(self.quote.document().size().height()), _QUOTED_LINES)
        self.quote.setFixedHeight(lines * self.quote.fontMetrics().lineSpacing() + _QUOTE_PADDING)

    def _scroll_quote(self, _: int, end: int) -> None:
        if self.finding and self.finding.incomplete:  # it quotes a log, which ends with the error
            self.quote.verticalScrollBar().setValue(end)

    def copy_as_markdown(self) -> None:
        if self._result and self.finding:
            copy(bug_report(self._result, self.finding))
            self.notified.emit("Copied a bug report, with the request and the response.")

    def _show_menu(self) -> None:
        self._menu.popup(self.more.mapToGlobal(self.more.rect().bottomLeft()))

    def _open_spec(self) -> None:
        if self.finding:
            open_url(RULES[self.finding.rule].spec)

    def _hide_rule(self) -> None:
        if self.finding:
            self.hide_wanted.emit(self.finding.rule)

    def _show_request(self) -> None:
        if self.finding and self.finding.reply and self.finding.reply.exchange:
            self.request_wanted.emit(self.finding.reply.exchange)


def _place_in_skill(place: TreeSelection, finding: Finding) -> str:
    """Return as much of the finding's location as the heading of its page does not have."""
    parts = []
    if place.skill and finding.file and place.file is None:
        parts.append(place.skill.skill.entry.path_of(finding.file))
    if finding.line:
        parts.append(f"line {finding.line}")
    return ", ".join(parts)
