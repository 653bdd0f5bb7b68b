"""Findings and their causes."""

import re
from collections.abc import Iterable
from enum import StrEnum

from inspector.model.evidence.replies import Reply
from inspector.model.frozen import frozen


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    NOTE = "note"

    @property
    def rank(self) -> int:
        """Lower is worse."""
        return tuple(Severity).index(self)


@frozen(slots=True)
class Cause:
    """Why a finding occurred.

    It is `proven` only if the listed digest, size or value was reproduced, or a further request showed it.
    """

    name: str  # in words, such as `line-endings`; combined causes are joined by `+`
    summary: str
    proven: bool
    fix: str
    proof: str = ""  # what was reproduced, or the evidence that makes the cause likely
    commit: str | None = None  # the full hash, where git supplied the listed bytes
    # The cause, if proven, changes only the form of the content, so a baseline may accept it by name.
    # Other causes, such as a stale manifest or a digest of part of the file, would fit any served content.
    same_content: bool = False
    quotes: bool = False  # the summary names a file or a commit


@frozen(slots=True)
class Part:
    """One of several problems that a finding reports together. Baselines and ignores match each part."""

    file: str | None  # a URI
    about: str = ""
    difference: str = ""


@frozen(slots=True, eq=False)
class Finding:
    """One problem that a rule found."""

    rule: str
    severity: Severity
    message: str
    fix: str
    skill: str | None = None  # the key of a skill; `None` for the server as a whole
    file: str | None = None  # a URI
    line: int | None = None
    cause: Cause | None = None
    count: int = 1  # how many replies had the problem
    evidence: str = ""  # lines to show as they are, such as the end of stderr
    reply: Reply | None = None
    incomplete: bool = False  # says what could not be checked, not that something is wrong
    about: str = ""  # the link, field or name that distinguishes this finding from similar findings
    difference: str = ""  # of a mismatch: its identity in a baseline
    parts: tuple[Part, ...] = ()  # set if the finding covers more than its own `file` and `about`
    is_known: bool = False  # the finding is in the baseline, so it does not fail a run
    consequences: tuple["Finding", ...] = ()  # the findings that only follow from this one
    title: str = ""  # for the window, where more is known than the rule's title says

    def rank(self) -> tuple[bool, int, bool, bool]:
        """Return a sort key, worst first. Within a severity, server-wide causes lead, then skipped checks."""
        explains_server = self.cause is not None and self.skill is None
        return self.is_known, self.severity.rank, not explains_server, not self.incomplete


def unfolded(findings: Iterable[Finding]) -> list[Finding]:
    """Return the findings, each followed by its consequences."""
    return [each for finding in findings for each in (finding, *finding.consequences)]


def by_cause(findings: Iterable[Finding]) -> list[list[Finding]]:
    """Group the findings that have the same rule, cause and advice, worst first."""
    groups: dict[tuple[object, ...], list[Finding]] = {}
    for finding in findings:
        cause = finding.cause and (finding.cause.name, finding.cause.summary, finding.cause.proven)
        # A group shows one fix. Without a cause, fixes may differ in more than the code that they quote.
        advice = cause or re.sub("`.*`", "", finding.fix)
        groups.setdefault((finding.rule, finding.severity, finding.is_known, advice), []).append(finding)
    return sorted(groups.values(), key=lambda group: group[0].rank())
