"""The Overview tab: whether a target is all right, what to fix first, and which hosts load it."""

import json

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QBoxLayout, QLabel, QScrollArea

from inspector.gui import badges
from inspector.gui.badges import Badge
from inspector.gui.detail.hosts.columns import verdict_cell
from inspector.gui.detail.review import Reviews
from inspector.gui.icons import icon
from inspector.gui.targets.open_target import OpenTarget
from inspector.gui.targets.status import awaits_verdict, show_age, target_badge
from inspector.gui.theme import Tone
from inspector.gui.widgets.basics import Panel, column, row
from inspector.gui.widgets.rich import FittedView
from inspector.inspection.run.summary import PENDING, outage_word
from inspector.model.evidence.capture import Capture, Depth, Kind
from inspector.model.results.findings import Severity
from inspector.model.results.result import Result, Verdict
from inspector.model.text import shorten
from inspector.model.values import member
from inspector.reports.baseline import (
    describe_policy,
    file_details,
    fixed_lines,
    ignore_sentences,
    unaccepted_details,
)
from inspector.reports.document import describe_hosts, describe_target
from inspector.reports.git_rows import named_revisions
from inspector.reports.wording import headline, host_lines, host_losses, target_basics, verdict_word

_TWO_COLUMNS_FROM = 1200  # pixels
_AGE_MILLISECONDS = 30_000


class Overview(QScrollArea):
    hosts_wanted = Signal()
    changes_wanted = Signal()
    review_wanted = Signal(str)  # the key of a skill that changed since its review
    widened = Signal(bool)  # whether the findings now have a column of their own

    def __init__(self, reviews: Reviews) -> None:
        super().__init__(widgetResizable=True)
        self.setAccessibleName("Overview")
        self._reviews = reviews
        self._opened: OpenTarget | None = None
        self.badge = badges.UNCHECKED
        self._icon = QLabel(alignment=Qt.AlignmentFlag.AlignTop)
        self._icon.setContentsMargins(0, 2, 0, 0)
        self.verdict = FittedView("Verdict")
        self.about = FittedView("Hosts and server")
        self.about.selectionChanged.connect(self._follow_cursor)
        self.findings_slot = column()
        self._columns = row(self.findings_slot, self.about)
        for part in (self.findings_slot, self.about):
            self._columns.setAlignment(part, Qt.AlignmentFlag.AlignTop)
        top = row(self._icon, self.verdict, gap=8, grows=self.verdict)
        self.setWidget(Panel(column(top, self._columns, None, margins=(14, 12, 14, 14), gap=10)))
        ageing = QTimer(self, interval=_AGE_MILLISECONDS)
        ageing.timeout.connect(self.refresh_verdict)
        ageing.start()

    def _follow_cursor(self) -> None:
        """Scroll to a match or a focused link, which the text cannot do itself."""
        if self.about.textCursor().hasSelection():
            self.ensureVisible(0, self.about.y() + self.about.cursorRect().center().y())

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange()
        super().resizeEvent(event)

    def _arrange(self) -> None:
        is_wide = self.width() >= _TWO_COLUMNS_FROM and not self.findings_slot.isEmpty()
        direction = QBoxLayout.Direction
        self._columns.setDirection(direction.LeftToRight if is_wide else direction.TopToBottom)
        self._columns.setSpacing(32 if is_wide else 12)
        self._columns.setStretch(0, 3 if is_wide else 0)
        self._columns.setStretch(1, 2 if is_wide else 0)
        self.widened.emit(is_wide)

    def show_result(self, opened: OpenTarget, result: Result) -> None:
        self._opened = opened
        self._arrange()
        self.refresh_verdict()
        capture = result.capture
        server = describe_target(capture)
        policy = describe_policy(result)
        verdicts = {host.name: verdict_cell(result, host) for host in result.hosts}
        details = []
        (kind, _), *basics = target_basics(server)  # the heading has the address
        for name, value in basics:
            details.append((name, value))
            if name == "Protocol":
                details += _caching(capture)
        self.about.show_template(
            opened,
            "overview.html",
            result=result,
            capture=capture,
            kind=kind,
            named_revisions=named_revisions,
            tally=self._reviews.store_of(opened).known_tally(result),
            go_to_kind=self._reviews.go_to_kind,
            details=details + file_details(policy),
            unaccepted=unaccepted_details(policy, "in the Server menu"),
            fixed=fixed_lines(policy),
            ignores=ignore_sentences(policy),
            hosts=[(line, verdicts[line.hosts[0]["name"]]) for line in host_lines(describe_hosts(result))],
            show_hosts=self.hosts_wanted.emit,
            other_clients=server["looks"],
        )

    def refresh_verdict(self) -> None:
        opened = self._opened
        if opened is None or opened.result is None:
            return
        self.badge, lead, details = _verdict(opened, opened.result)
        self._icon.setPixmap(icon(self.badge.icon, self.badge.tone).pixmap(22))
        self._icon.setAccessibleName(self.badge.word)
        outdated = opened.skills.changed_since_review()
        self.verdict.show_template(
            opened,
            "verdict.html",
            lead=lead,
            details=[*details, show_age(opened.result.capture.started)],
            hints=_hints(opened, opened.result),
            unseen=len(opened.unseen),
            show_changes=self.changes_wanted.emit,
            outdated=outdated,
            show_review=lambda: self.review_wanted.emit(outdated[0].skill),
        )


def _verdict(opened: OpenTarget, result: Result) -> tuple[Badge, str, list[str]]:
    """Return the icon, the few words in large type, and the rest of the headline."""
    badge = target_badge(opened)
    details = headline(result).split(" · ")
    if result.ignored:
        details.append(f"{len(result.ignored):,} hidden")
    if opened.problem:
        return badge, "Earlier run", details
    if outage := outage_word(result):
        return badge, outage, []
    if result.verdict is Verdict.FAILED:
        return badge, details[0], details[1:]
    word = PENDING if awaits_verdict(opened) else verdict_word(result)
    if result.verdict is Verdict.PASSED and host_losses(result):
        word += ", but check the hosts"
        if badge.tone is not Tone.BAD:
            badge = badges.SEVERITIES[Severity.WARNING]  # in green, a host's loss would read as good news
    return badge, word, details


def _hints(opened: OpenTarget, result: Result) -> list[str]:
    if opened.lacks_secret_files and opened.state.standing.runs:
        return [
            f"The result of this run was “{opened.state.standing.runs[0].outcome}”. The history leaves out"
            " what contains a credential, so verify again to see all of it."
        ]
    if _fails_by_strictness(result):
        return ["Strict mode is on, so warnings fail the run."]
    if result.verdict is not Verdict.PASSED:
        return []
    if result.capture.origin.kind in (Kind.FOLDER, Kind.SITE):
        return ["Valid means well formed. It does not mean that a skill is safe to use."]
    if result.capture.depth is Depth.LISTING and result.capture.origin.kind is Kind.SERVER:
        return ["A file is read when you select it. Verify reads and checks them all."]
    return []


def _caching(capture: Capture) -> list[tuple[str, str]]:
    """Return the row with the listing's cache hints, if it has any."""
    first = capture.pages[0].result if capture.pages else None
    hints = [
        f"{name} {shorten(json.dumps(value), 40)}"
        for name in ("cacheScope", "ttlMs")
        if (value := member(first, name)) is not None
    ]
    return [("Caching", ", ".join(hints))] if hints else []


def _fails_by_strictness(result: Result) -> bool:
    new = {finding.severity for finding in result.findings if not finding.is_known}
    is_strict_failure = result.policy.strict and result.verdict is Verdict.FAILED
    return is_strict_failure and Severity.WARNING in new and Severity.ERROR not in new
