"""The banner above the tabs, with the most important problem of the selection."""

from collections.abc import Sequence

from inspector.gui import badges
from inspector.gui.detail.finding import banner_markup
from inspector.gui.targets.open_target import OpenTarget
from inspector.gui.targets.selection import TreeSelection
from inspector.gui.targets.status import target_badge, target_summary
from inspector.gui.theme import Tone
from inspector.gui.widgets.banner import Banner
from inspector.model.results.findings import Finding, Severity
from inspector.model.results.result import FileResult, FileStatus, Result, SkillResult, Verdict
from inspector.reports.wording import host_losses


class VerdictBanner(Banner):
    def show_problem(self, opened: OpenTarget) -> None:
        """Say why the target has no current result. This is styled as incomplete, not as a failure."""
        self.say(target_summary(opened), badges.INCOMPLETE)

    def show_result(self, opened: OpenTarget, result: Result, chosen: Finding | None) -> None:
        if not chosen and result.capture.visit:
            self.hide()  # the Timeline tab already shows a recording's verdict
            return
        finding = chosen or _blocking(result.findings)
        if finding:
            self._explain(finding)
            return
        badge = target_badge(opened)
        hints = []
        if result.verdict is Verdict.PASSED and badge.tone is Tone.MUTED:
            hints.append("A file is read when you select it. Verify reads and checks them all.")
        if badge.tone is Tone.GOOD and host_losses(result):
            badge = badges.SEVERITIES[Severity.WARNING]  # in green, a host's loss would read as good news
        if _fails_by_strictness(result):
            hints.append("Strict mode is on, so warnings fail the run.")
        self.announce(badge, target_summary(opened), lines=hints)

    def show_skill(
        self,
        place: TreeSelection,
        skill: SkillResult,
        file: FileResult | None,
        finding: Finding | None,
        others: int,
    ) -> None:
        is_partly_checked = place.file is None and badges.of_skill(skill) is badges.UNCHECKED
        if place.opened.problem:
            self.show_problem(place.opened)
        elif finding and finding.file and place.file is None:
            self._explain(finding, others, skill.skill.entry.path_of(finding.file))
        elif finding:
            self._explain(finding, others)
        elif skill.varies:
            self.say(
                "The replicas serve different versions of this skill. This is one of them.", badges.UNCHECKED
            )
        elif file and file.status is FileStatus.VERIFIED and is_partly_checked:
            text = f"{file.path} is verified. The rest of the skill has not been checked."
            self.say(text, badges.UNCHECKED)
        else:
            self._warn_if_unverified(file)

    def _explain(self, finding: Finding, others: int = 0, path: str = "") -> None:
        self.show_markup(badges.of_finding(finding), banner_markup(finding, others, path))

    def _warn_if_unverified(self, file: FileResult | None) -> None:
        """Warn if the content on screen has not been verified."""
        if file is None or file.status is FileStatus.VERIFIED:
            self.hide()
        elif file.status is FileStatus.UNVERIFIABLE:
            self.say("This content has no listed digest, so it cannot be verified.", badges.UNVERIFIABLE)
        elif file.status is FileStatus.UNCHECKED:
            self.say("This file has not been checked.", badges.UNCHECKED)
        else:
            self.say("This file failed verification. A host would not use it.", badges.FAILED)


def _blocking(findings: Sequence[Finding]) -> Finding | None:
    """Return the first finding that left the whole run incomplete, rather than one skill, if any."""
    return next((finding for finding in findings if finding.incomplete and finding.skill is None), None)


def _fails_by_strictness(result: Result) -> bool:
    new = {finding.severity for finding in result.findings if not finding.is_known}
    is_strict_failure = result.policy.strict and result.verdict is Verdict.FAILED
    return is_strict_failure and Severity.WARNING in new and Severity.ERROR not in new
