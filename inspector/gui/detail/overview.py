"""The Overview tab: whether a target is all right, what to fix first, and which hosts load it."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QBoxLayout, QLabel, QScrollArea, QWidget

from inspector.gui import badges
from inspector.gui.detail.hosts.columns import verdict_cell
from inspector.gui.detail.review import Reviews
from inspector.gui.icons import icon
from inspector.gui.targets.open_target import OpenTarget
from inspector.gui.targets.status import target_badge
from inspector.gui.theme import Tone
from inspector.gui.widgets.basics import Panel, column, row
from inspector.gui.widgets.rich import FittedView
from inspector.model.results.findings import Severity
from inspector.model.results.result import Result, Verdict
from inspector.reports.baseline import (
    describe_policy,
    file_details,
    fixed_lines,
    ignore_sentences,
    unaccepted_details,
)
from inspector.reports.document import describe_target
from inspector.reports.wording import headline, host_losses, target_basics

_TWO_COLUMNS_FROM = 1200  # pixels


class Overview(QScrollArea):
    def __init__(self, reviews: Reviews) -> None:
        super().__init__(widgetResizable=True)
        self.setAccessibleName("Overview")
        self._reviews = reviews
        self._icon = QLabel(alignment=Qt.AlignmentFlag.AlignTop)
        self._icon.setContentsMargins(0, 2, 0, 0)
        self.verdict = FittedView("Verdict")
        self.about = FittedView("Hosts and server")
        self._findings = column()
        self._columns = row(self._findings, self.about)
        for part in (self._findings, self.about):
            self._columns.setAlignment(part, Qt.AlignmentFlag.AlignTop)
        top = row(self._icon, self.verdict, gap=8, grows=self.verdict)
        self.setWidget(Panel(column(top, self._columns, None, margins=(14, 12, 14, 14), gap=10)))

    def hold(self, findings: QWidget) -> None:
        if not self.isAncestorOf(findings):
            self._findings.addWidget(findings)

    def resizeEvent(self, event: QResizeEvent) -> None:
        is_wide = self.width() >= _TWO_COLUMNS_FROM
        direction = QBoxLayout.Direction
        self._columns.setDirection(direction.LeftToRight if is_wide else direction.TopToBottom)
        self._columns.setSpacing(32 if is_wide else 12)
        self._columns.setStretch(0, 3 if is_wide else 0)
        self._columns.setStretch(1, 2 if is_wide else 0)
        super().resizeEvent(event)

    def show_result(self, opened: OpenTarget, result: Result) -> None:
        self._show_verdict(opened, result)
        capture = result.capture
        server = describe_target(capture)
        policy = describe_policy(result)
        self.about.show_template(
            opened,
            "overview.html",
            result=result,
            capture=capture,
            tally=self._reviews.store_of(opened).known_tally(result),
            go_to_kind=self._reviews.go_to_kind,
            details=target_basics(server) + file_details(policy),
            unaccepted=unaccepted_details(policy, "in the Server menu"),
            fixed=fixed_lines(policy),
            ignores=ignore_sentences(policy),
            hosts=[(host.title, verdict_cell(result, host)) for host in result.hosts],
            other_clients=server["looks"],
        )

    def _show_verdict(self, opened: OpenTarget, result: Result) -> None:
        badge = target_badge(opened)
        lead, *details = headline(result).split(" · ")
        if result.ignored:
            details.append(f"{len(result.ignored):,} hidden")
        hints = []
        if result.verdict is Verdict.PASSED and badges.of_result(result).tone is Tone.MUTED:
            hints.append("A file is read when you select it. Verify reads and checks them all.")
        if badge.tone is Tone.GOOD and host_losses(result):
            badge = badges.SEVERITIES[Severity.WARNING]  # in green, a host's loss would read as good news
        if _fails_by_strictness(result):
            hints.append("Strict mode is on, so warnings fail the run.")
        self.badge = badge
        self._icon.setPixmap(icon(badge.icon, badge.tone).pixmap(22))
        self._icon.setAccessibleName(badge.word)
        self.verdict.show_template(opened, "verdict.html", lead=lead, details=details, hints=hints)


def _fails_by_strictness(result: Result) -> bool:
    new = {finding.severity for finding in result.findings if not finding.is_known}
    is_strict_failure = result.policy.strict and result.verdict is Verdict.FAILED
    return is_strict_failure and Severity.WARNING in new and Severity.ERROR not in new
