"""The shape of a report. `report.schema.json` says the same to other programs, and a test keeps them alike.

Only what a server sent, and may be of any shape, is `Json`.
"""

from typing import Literal, NotRequired, TypeAlias, TypedDict, final

from inspector.model.evidence.capture import Found, Kind
from inspector.model.results.comparison import Change, Concern
from inspector.model.results.findings import Severity
from inspector.model.results.result import FileStatus, Odd, SkillStatus, Verdict
from inspector.model.results.timeline import Mark, Reach
from inspector.model.values import Json
from inspector.reports.review_rows import FactRow, ReviewRow

FORMAT_VERSION = 1


class LookRow(TypedDict):
    client: str
    offered: str


class CommitRow(TypedDict):
    id: str
    subject: str
    date: str
    behind: int | None
    ref: str | None


class RevisionRow(TypedDict):
    summary: str
    commit: CommitRow
    files: int
    differing: int
    uncommitted: bool
    converted: int
    omitted: int


class TraceRow(TypedDict):
    uri: str
    side: Literal["listed", "served"]
    commit: CommitRow | None
    converted: bool


class GitRow(TypedDict):
    serving: RevisionRow | None
    manifest: RevisionRow | None
    traces: list[TraceRow]
    gap: str | None


class TargetRow(TypedDict):
    name: str
    kind: Kind
    address: str
    transport: str | None
    protocol: str | None
    era: str | None
    software: str | None
    declaration: Json
    headers: dict[str, str]
    env: dict[str, str]
    listed_whole: bool
    reopened_from: str | None
    client_name: str | None
    looks: list[LookRow]
    commit: NotRequired[CommitRow]
    source_folder: NotRequired[str]
    git: NotRequired[GitRow]
    checked_at: NotRequired[str]
    seconds: NotRequired[float]


class CauseRow(TypedDict):
    name: str
    summary: str
    proven: bool
    proof: str
    commit: NotRequired[str]


class FindingRow(TypedDict):
    rule: str
    severity: Severity
    skill: str | None
    file: str | None
    line: int | None
    where: str
    message: str
    fix: str
    cause: CauseRow | None
    count: int
    evidence: str
    method: str | None
    incomplete: bool
    source_path: NotRequired[str | None]  # in a verification, and of a new finding
    known: NotRequired[bool]  # with a baseline


# Text, whether it changed, and whether it stands for a character that cannot be seen.
ExcerptPiece: TypeAlias = tuple[str, bool, bool]


class ExcerptLine(TypedDict):
    line: str
    pieces: list[ExcerptPiece]


@final
class LinePair(TypedDict):
    changed: bool
    old: ExcerptLine | None
    new: ExcerptLine | None


@final
class SkippedLines(TypedDict):
    skipped: int
    text: str


class DiffStart(TypedDict):
    summary: str
    rows: list[LinePair | SkippedLines]
    more_changed_rows: int
    cut: str | None  # how much is not shown, and where to see it


class Excerpt(DiffStart):
    """The start of a diff, with the names of its sides."""

    old: str
    new: str


class ProblemRow(TypedDict):
    """The findings that have one rule and one cause."""

    rule: str
    severity: Severity
    incomplete: bool
    cause: CauseRow | None
    fix: str
    title: str
    reason: str
    spec: str
    findings: list[int]  # indexes into the report's findings
    excerpt: Excerpt | None
    known: NotRequired[bool]  # with a baseline


class StampRow(TypedDict):
    digest: str | None
    size: int | None


class DiskRow(StampRow):
    path: str
    odd_one_out: Odd | None


class FileRow(TypedDict):
    uri: str
    path: str
    status: FileStatus
    listed: StampRow
    served: StampRow
    disk: NotRequired[DiskRow]


class DriftRow(TypedDict):
    """A side that lacks the field has no key."""

    path: str
    line: int | None
    listed: NotRequired[Json]
    served: NotRequired[Json]


class TokensRow(TypedDict):
    listed: int
    loaded: int
    on_demand: int


class TokenBasisRow(TypedDict):
    files_by_size: int
    files_binary: int
    files_unknown: int
    dynamic_skills: int


class SkillRow(TypedDict):
    uri: str | None
    key: str
    name: str | None
    label: str
    status: SkillStatus
    found: Found
    unlisted: bool
    entry: Json
    files: list[FileRow]
    frontmatter_drift: list[DriftRow]
    tokens: NotRequired[TokensRow]
    token_basis: NotRequired[TokenBasisRow]
    review: NotRequired[ReviewRow]


class RefusalRow(TypedDict):
    skill: str
    loses: Literal["skill", "files"]
    reasons: list[str]


class HostRow(TypedDict):
    name: str
    title: str
    source: str
    date: str
    version: str
    tested: bool
    basis: str
    summary: str
    server_refusals: list[str]
    risks: list[str]
    refused: list[RefusalRow]


class StepRow(TypedDict):
    seconds: float
    mark: Mark
    asked: str
    got: str


class StopCauseRow(TypedDict):
    name: str
    summary: str
    proven: bool
    proof: str
    fix: str


class ConnectionRow(TypedDict):
    """The story of one connection of a recording."""

    number: int
    judged: bool
    started: str
    host: str
    client_name: str | None
    client_version: str | None
    era: str | None
    protocol: str | None
    capabilities: Json
    declared: str
    asked_for_skills: bool
    reach: Reach
    mark: Mark
    summary: str
    steps: list[StepRow]
    pages: int
    files: list[str]
    stopped: str
    causes: list[StopCauseRow]
    remark: str


class RunOptions(TypedDict):
    strict: bool
    hosts: list[str]
    skills: list[str]


class Counts(TypedDict):
    skills: dict[SkillStatus, int]
    files: dict[FileStatus, int]
    findings: dict[Severity, int]


class IgnoredRow(TypedDict):
    rule: str
    count: int


class IgnoreRow(TypedDict):
    rule: str | None
    skill: str | None
    path: str | None
    reason: str
    count: int


class ProjectRow(TypedDict):
    file: str
    ignores: list[IgnoreRow]


class FixedRow(TypedDict):
    rule: str
    skill: str
    file: str
    about: str


class BaselineRow(TypedDict):
    file: str
    known: int
    new: int
    fixed: list[FixedRow]
    changed: list[FixedRow]  # accepted mismatches that are now other ones
    outdated: list[FixedRow]  # mismatches of format 1, which does not say what was accepted


class _AnyDocument(TypedDict):
    format_version: int
    verdict_text: str
    headline: str
    notice: str
    inspector_version: str
    not_checked: list[str]


class Allowances(TypedDict):
    project: NotRequired[ProjectRow]
    baseline: NotRequired[BaselineRow]


class VerificationDocument(_AnyDocument, Allowances):
    report: Literal["verification", "listing"]
    verdict: Verdict
    complete: bool
    server: TargetRow
    options: RunOptions
    summary: Counts
    tokens: NotRequired[TokensRow]
    token_basis: NotRequired[TokenBasisRow]
    ignored: list[IgnoredRow]
    problems: list[ProblemRow]
    findings: list[FindingRow]
    hosts: list[HostRow]
    skills: list[SkillRow]
    connections: NotRequired[list[ConnectionRow]]  # of a recording


class ChangeRow(TypedDict):
    """In a document, a rename is a removal that has `renamed_to` and an addition that has `renamed_from`."""

    uri: str
    change: Change
    size_change: int
    concerns: list[Concern]
    renamed_from: NotRequired[str]
    renamed_to: NotRequired[str]


class FileSide(TypedDict):
    listed: StampRow
    served: StampRow
    status: FileStatus


class FileChangeRow(ChangeRow):
    path: str
    listing_changed: bool
    served_changed: bool
    old: FileSide | None
    new: FileSide | None
    only_size_changed: bool
    note: str | None
    excerpt: Excerpt | None


class FieldChangeRow(TypedDict):
    """A side that lacks the field has no key."""

    path: str
    old: NotRequired[Json]
    new: NotRequired[Json]
    excerpt: Excerpt | None  # of a value that is too long to take in at a glance


class PermissionRow(TypedDict):
    field: str
    grant: str


class SkillChangeRow(ChangeRow):
    label: str
    old_version: str | None
    new_version: str | None
    new_permissions: list[PermissionRow]
    new_facts: list[FactRow]
    facts_not_compared: list[str]
    approval_revoked: bool
    callouts: list[str]
    frontmatter: list[FieldChangeRow]
    files: list[FileChangeRow]


class FindingChanges(TypedDict):
    new: list[FindingRow]
    fixed: list[FindingRow]
    unchanged: list[FindingRow]


class ReleaseRow(TypedDict):
    version: str | None
    commit: str | None


ComparisonVerdict: TypeAlias = Literal["same", "different", "incomplete"]


class ComparisonDocument(_AnyDocument):
    report: Literal["comparison"]
    verdict: ComparisonVerdict
    old: TargetRow
    new: TargetRow
    old_release: ReleaseRow
    new_release: ReleaseRow
    listings_only: bool
    left_out: list[str]  # the sentences of `not_checked` that name unused hidden files
    warnings: list[str]
    summary: dict[Change, int]
    skills: list[SkillChangeRow]  # only those that differ
    same: list[str]
    not_compared: list[str]
    findings: FindingChanges


Document: TypeAlias = VerificationDocument | ComparisonDocument
