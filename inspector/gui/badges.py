"""An icon and a word for each status, so that colour is never the only cue."""

from collections.abc import Sequence
from typing import NamedTuple

from inspector.gui.theme import Tone
from inspector.model.evidence.capture import Capture, Depth, Kind
from inspector.model.results.comparison import Change, Concern
from inspector.model.results.findings import Finding, Severity
from inspector.model.results.marks import Decision, MarkState
from inspector.model.results.result import FileResult, FileStatus, Result, SkillResult, SkillStatus, Verdict
from inspector.model.text import count
from inspector.reports import wording
from inspector.reports.marks.words import MARK_WORDS


class Badge(NamedTuple):
    word: str
    icon: str
    tone: Tone


VERIFIED = Badge("Verified", "check", Tone.GOOD)
VALID = Badge("Valid", "check", Tone.MUTED)
FAILED = Badge("Failed", "cross", Tone.BAD)
UNVERIFIABLE = Badge("Unverifiable", "wave", Tone.WARN)
UNCHECKED = Badge("Not checked", "ring", Tone.MUTED)
INCOMPLETE = Badge("Incomplete", "question", Tone.WARN)
KNOWN = Badge("Known", "equal", Tone.MUTED)

VERDICTS = {Verdict.PASSED: VERIFIED, Verdict.FAILED: FAILED, Verdict.INCOMPLETE: INCOMPLETE}
SKILLS = {
    SkillStatus.FAILED: FAILED,
    SkillStatus.UNCHECKED: UNCHECKED,
    SkillStatus.UNVERIFIABLE: UNVERIFIABLE,
    SkillStatus.VERIFIED: VERIFIED,
}
FILES = {
    FileStatus.MISMATCH: FAILED._replace(word="Mismatch"),
    FileStatus.UNREADABLE: FAILED._replace(word="Unreadable"),
    FileStatus.UNLISTED: FAILED._replace(word="Unlisted"),
    FileStatus.UNCHECKED: UNCHECKED,
    FileStatus.UNVERIFIABLE: UNVERIFIABLE,
    FileStatus.VERIFIED: VERIFIED,
}
SEVERITIES = {
    Severity.ERROR: Badge("Error", "cross", Tone.BAD),
    Severity.WARNING: Badge("Warning", "alert", Tone.WARN),
    Severity.NOTE: Badge("Note", "info", Tone.LINK),
}
CHANGES = {
    Change.ADDED: Badge("Added", "plus", Tone.GOOD),
    Change.REMOVED: Badge("Removed", "minus", Tone.BAD),
    Change.CHANGED: Badge("Changed", "pencil", Tone.WARN),
    Change.RENAMED: Badge("Renamed", "arrow", Tone.LINK),
    Change.UNKNOWN: Badge("Not compared", "question", Tone.MUTED),
    Change.SAME: Badge("Same", "equal", Tone.MUTED),
}
CONCERNS = {
    concern: Badge(wording.CONCERNS[concern], drawing, tone)
    for concern, drawing, tone in (
        (Concern.NEW_PERMISSIONS, "key", Tone.BAD),
        (Concern.NEW_COMMAND, "bolt", Tone.BAD),
        (Concern.NEW_HIDDEN_TEXT, "eye", Tone.BAD),
        (Concern.NEW_SCRIPT, "new-script", Tone.BAD),
        (Concern.CHANGED_SCRIPT, "script", Tone.WARN),
        (Concern.APPROVAL_REVOKED, "shield", Tone.WARN),
    )
}
# A review mark is never green or a tick, which could be taken for a verdict.
MARKS = {
    state: Badge(MARK_WORDS[state], drawing, tone)
    for state, drawing, tone in (
        (MarkState.APPROVED, "thumb-up", Tone.MUTED),
        (MarkState.REJECTED, "thumb-down", Tone.BAD),
        (MarkState.CHANGED, "history", Tone.WARN),
        (MarkState.UNCONFIRMED, "ring", Tone.MUTED),
    )
}
IDENTICAL = {
    Decision.APPROVED: Badge("Also in an approved skill", "equal", Tone.MUTED),
    Decision.REJECTED: Badge("Also in a rejected skill", "equal", Tone.BAD),
}


def of_finding(finding: Finding) -> Badge:
    if finding.incomplete:
        return INCOMPLETE._replace(word="Not checked")
    if finding.is_known:
        return KNOWN._replace(word=f"Known {finding.severity}")
    return SEVERITIES[finding.severity]


def of_result(result: Result) -> Badge:
    badge = VERDICTS[result.verdict]
    if result.verdict is Verdict.PASSED and result.capture.depth is Depth.LISTING:
        badge = UNCHECKED
    return badge._replace(word=wording.verdict_word(result))


def for_origin(badge: Badge, capture: Capture | None) -> Badge:
    """Return the badge to show. Only a server's skills are "Verified": of a folder's, that reads as safe."""
    if badge is VERIFIED and capture and capture.origin.kind is not Kind.SERVER:
        return VALID
    return badge


def _with_findings(badge: Badge, findings: Sequence[Finding]) -> Badge:
    """Adjust a status badge for the findings, so that "Verified" does not hide errors or warnings."""
    known = [finding for finding in findings if finding.is_known]
    severities = [finding.severity for finding in findings if not finding.incomplete and not finding.is_known]
    has_known_error = any(finding.severity is Severity.ERROR for finding in known)
    if known and set(severities) <= {Severity.NOTE} and not any(finding.incomplete for finding in findings):
        if has_known_error:
            return KNOWN._replace(word="Known error", tone=Tone.WARN)
        if badge is VERIFIED:
            return KNOWN._replace(word=f"{len(known):,} known")
    if badge.tone is not Tone.BAD and Severity.ERROR in severities:
        rules = {finding.rule for finding in findings if finding.severity is Severity.ERROR}
        if rules == {"source-differs"}:
            return FAILED._replace(word="Source differs")
        return FAILED._replace(word=count(severities.count(Severity.ERROR), "error"))
    if badge is VERIFIED and any(finding.incomplete for finding in findings):
        return INCOMPLETE
    if badge is VERIFIED and Severity.WARNING in severities:
        return SEVERITIES[Severity.WARNING]._replace(
            word=count(severities.count(Severity.WARNING), "warning")
        )
    return badge


def of_skill(skill: SkillResult) -> Badge:
    return _with_findings(SKILLS[skill.status], skill.findings)


def of_files(skill: SkillResult, files: list[FileResult]) -> Badge:
    """Return the badge of the file with the worst status."""
    statuses = {file.status for file in files}
    worst = next(badge for status, badge in FILES.items() if status in statuses)
    return _with_findings(worst, [finding for file in files for finding in skill.findings_of(file.uri)])
