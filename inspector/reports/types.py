"""The types of a report. `packaging/report_schema.py` generates the JSON Schema from them.

Class docstrings and each key's `Schema` become descriptions. `Json` is only for what a server or host sent.
"""

from collections.abc import Callable
from typing import Annotated, Final, Literal, NotRequired, TypeAlias, TypedDict, final

from inspector.model.evidence.archives import ArchiveKind
from inspector.model.evidence.capture import Found, Kind
from inspector.model.results.comparison import Change, Concern
from inspector.model.results.findings import Severity
from inspector.model.results.marks import Decision, MarkState
from inspector.model.results.result import FileStatus, Outlier, SkillStatus, Verdict
from inspector.model.results.review import ReviewKind
from inspector.model.results.timeline import Mark, Reach
from inspector.model.secrets.detect import MASK
from inspector.model.values import Json

FORMAT_VERSION: Final = 1


class Schema:
    """A key's description in the JSON Schema, and any keywords that its type cannot express."""

    def __init__(self, description: str, **keywords: Json) -> None:
        self._keywords = {"description": description, **keywords}

    def __get_pydantic_json_schema__(self, core: object, generate: Callable[[object], Json]) -> Json:
        return generate(core) | self._keywords


_Era: TypeAlias = Annotated[str | None, Schema("The kind of handshake.", enum=["modern", "legacy", None])]
_Masked: TypeAlias = Annotated[str, Schema("The value is never shown.", const=MASK)]


class OtherClientRow(TypedDict):
    """A client that the inspector also connected as, and what the server offered that client."""

    client: str
    offered: str


class CommitRow(TypedDict):
    id: str
    subject: str
    date: str
    behind: Annotated[int | None, Schema("How many commits HEAD is ahead, if HEAD contains this commit.")]
    ref: Annotated[str | None, Schema("Otherwise, a branch, tag or stash that contains the commit.")]


class RevisionRow(TypedDict):
    """The commit that best matches a set of files. It has them all only if `differing` is 0."""

    summary: str
    commit: CommitRow
    files: Annotated[int, Schema("How many files were compared.")]
    differing: Annotated[int, Schema("How many files are missing from the commit, or differ in it.")]
    uncommitted: Annotated[bool, Schema("The commit is HEAD, and each differing file is as on disk.")]
    converted: Annotated[int, Schema("How many files have different line endings in the commit.")]
    omitted: Annotated[int, Schema("How many files are in the commit and on disk, but not served.")]


class TraceRow(TypedDict):
    """Where git has a version of a file that differs between disk, listing and server."""

    uri: str
    side: Literal["listed", "served"]
    commit: Annotated[CommitRow | None, Schema("Null if only git's index has this version.")]
    converted: Annotated[bool, Schema("Git has this version with different line endings.")]


class GitRow(TypedDict):
    """What was found in the source folder's repository."""

    serving: Annotated[RevisionRow | None, Schema("The best match for all served files together.")]
    manifest: Annotated[RevisionRow | None, Schema("The best match for all listed digests together.")]
    traces: list[TraceRow]
    gap: Annotated[str | None, Schema("What could not be searched, and why.")]


class VersionRow(TypedDict):
    """What one group of replicas serves."""

    replies: int
    share: Annotated[float, Schema("Of the replies of all versions, from 0 to 1.")]
    marks: Annotated[dict[str, list[str]], Schema("The serverInfo, headers or peer that only it has.")]
    lacks: Annotated[str | None, Schema("Why it serves no skills at all.")]


class SamplesRow(TypedDict):
    """The fresh connections that looked for differing replicas."""

    taken: int
    answered: int
    versions: Annotated[list[VersionRow], Schema("The most frequent first. Empty unless replicas differ.")]
    skills: Annotated[list[str], Schema("The URIs of the skills that differ.")]


class WaitedRow(TypedDict):
    seconds: float
    attempts: int
    still_awaited: Annotated[str | None, Schema("In words, if the wait gave up or was stopped.")]


class TargetRow(TypedDict):
    name: str
    kind: Kind
    address: str
    transport: Annotated[str | None, Schema("Null without a server.", enum=["stdio", "http", "sse", None])]
    protocol: Annotated[str | None, Schema("The protocol version.")]
    era: _Era
    software: str | None
    declaration: Json
    headers: dict[str, _Masked]
    env: dict[str, _Masked]
    listed_whole: bool
    reopened_from: str | None
    client_name: Annotated[str | None, Schema("The client name that the run used, if not the default.")]
    looks: list[OtherClientRow]
    samples: NotRequired[SamplesRow]
    commit: NotRequired[Annotated[CommitRow, Schema("For a `git:REF:PATH` target. Its `ref` is REF.")]]
    archive: NotRequired[Annotated[ArchiveKind, Schema("For a folder that was read from an archive.")]]
    source_folder: NotRequired[Annotated[str, Schema("The folder that the target was compared with.")]]
    git: NotRequired[GitRow]
    checked_at: NotRequired[Annotated[str, Schema("Omitted from a listing, which may be committed.")]]
    seconds: NotRequired[float]
    waited: NotRequired[Annotated[WaitedRow, Schema("With `--wait`. The report is of its last attempt.")]]


class CauseRow(TypedDict):
    name: str
    summary: str
    proven: bool
    proof: str
    commit: NotRequired[Annotated[str, Schema("The full hash of the commit with the listed bytes.")]]


class ConsequenceRow(TypedDict):
    rule: str
    skill: str | None
    file: str | None
    message: str
    source_path: NotRequired[str | None]


class FindingRow(TypedDict):
    rule: str
    severity: Severity
    skill: Annotated[str | None, Schema("A skill's key.")]
    file: str | None
    line: int | None
    where: str
    message: str
    fix: str
    cause: CauseRow | None
    count: int
    evidence: str
    method: str | None
    incomplete: Annotated[bool, Schema("The finding is about something not checked. It never fails a run.")]
    source_path: NotRequired[Annotated[str | None, Schema("The file's path in the repository.")]]
    known: NotRequired[Annotated[bool, Schema("With a baseline: whether the finding is in it.")]]
    consequences: NotRequired[
        Annotated[list[ConsequenceRow], Schema("The findings that only follow from this one.")]
    ]


ExcerptPiece: TypeAlias = Annotated[
    tuple[str, bool, bool], Schema("Text, whether it changed, and whether it replaces invisible characters.")
]


class ExcerptLine(TypedDict):
    line: Annotated[str, Schema("The line number. The parts of a very long line share one.")]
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
    cut: Annotated[str | None, Schema("How much is not shown, and where to see it. Null if nothing is cut.")]


class Excerpt(DiffStart):
    """The start of a diff, with the names of its sides."""

    old: str
    new: str


class ProblemRow(TypedDict):
    """The findings that share a rule and a cause."""

    rule: str
    severity: Severity
    incomplete: bool
    cause: CauseRow | None
    fix: str
    title: str
    reason: str
    spec: str
    findings: Annotated[list[int], Schema("Indexes into the report's findings.")]
    excerpt: Excerpt | None
    known: NotRequired[Annotated[bool, Schema("With a baseline: whether these findings are in it.")]]


class StampRow(TypedDict):
    digest: str | None
    size: int | None


class DiskRow(StampRow):
    path: str
    odd_one_out: Outlier | None


class FileRow(TypedDict):
    uri: str
    path: str
    status: FileStatus
    listed: StampRow
    served: StampRow
    disk: NotRequired[DiskRow]


class DriftRow(TypedDict):
    """A frontmatter field that differs. The key of a side is missing if that side has no such field."""

    path: str
    line: int | None
    listed: NotRequired[Json]
    served: NotRequired[Json]


class TokensRow(TypedDict):
    """Estimated tokens. In the server's total, a file that nested skills share counts once."""

    listed: Annotated[int, Schema("Name and description, always in context.", minimum=0)]
    loaded: Annotated[int, Schema("The SKILL.md.", minimum=0)]
    on_demand: Annotated[int, Schema("Every other text file.", minimum=0)]


class TokenBasisRow(TypedDict):
    """Counts of the files and skills whose token estimate is not based on their text."""

    files_by_size: Annotated[int, Schema("Not read, and estimated from their listed size.")]
    files_binary: Annotated[int, Schema("Binary files, which are left out.")]
    files_unknown: Annotated[int, Schema("Not read, without a usable size, and left out.")]
    dynamic_skills: Annotated[int, Schema("Dynamic skills, which may serve more than was seen.")]


class ReviewItemRow(TypedDict):
    """A review item: a grant, a command, a hidden text, a path, a host or a tool."""

    kind: ReviewKind
    subject: Annotated[str, Schema("What was found. It is cut at 500 characters, with a note.")]
    note: Annotated[str, Schema("For people to read. It may be empty.")]
    uri: str
    path: str
    lines: Annotated[list[int], Schema("Up to ten lines. Empty for a whole file or a listing-only item.")]
    count: Annotated[int, Schema("How often the item occurs in the file.")]


class ReviewRow(TypedDict):
    """Items for the person who approves the skill. They are not a verdict."""

    complete: bool
    facts: list[ReviewItemRow]
    not_checked: Annotated[list[str], Schema("Why the review is not complete.")]
    none_found: Annotated[list[ReviewKind], Schema("Kinds that were searched for everywhere, and not found.")]
    not_known: Annotated[list[ReviewKind], Schema("Kinds that could not be searched for everywhere.")]
    omitted: Annotated[dict[ReviewKind, int], Schema("By kind, the matches past the limit of 1,000 items.")]


class MarkRow(TypedDict):
    """The user's review mark. Only reports from the window have marks, and no verdict depends on one."""

    state: Annotated[MarkState, Schema("Whether the decision applies to the skill in this report.")]
    decision: Annotated[Decision, Schema("What the user decided, perhaps about another version.")]
    note: str
    time: Annotated[str, Schema("When the mark was made, in UTC.")]


class SkillRow(TypedDict):
    uri: str | None
    key: Annotated[str, Schema("The URI, with a suffix if it is missing or repeated.")]
    name: str | None
    label: str
    status: SkillStatus
    found: Found
    unlisted: Annotated[bool, Schema("The complete listing omits the skill; only skills/get returns it.")]
    entry: Annotated[Json, Schema("The skill's entry, as the server sent it.")]
    files: list[FileRow]
    frontmatter_drift: list[DriftRow]
    tokens: NotRequired[TokensRow]
    token_basis: NotRequired[TokenBasisRow]
    review: NotRequired[ReviewRow]
    mark: NotRequired[MarkRow]


class RefusalRow(TypedDict):
    skill: str
    loses: Literal["skill", "files"]
    reasons: list[str]


class RiskRow(TypedDict):
    skill: str
    reasons: list[str]


class CatalogRow(TypedDict):
    """What a host tells its model about the skills. Lists have URIs in its order; sizes are in characters."""

    described: list[str]
    named_only: list[str]
    omitted: list[str]
    opted_out: Annotated[list[str], Schema("Skills that ask not to be shown to a model, and take no room.")]
    summary: str
    budget: int
    built_in: Annotated[int, Schema("What the host's own skills take of the budget.")]
    needed: Annotated[int, Schema("What it takes to describe every skill, including `built_in`.")]
    to_cut: int
    description_limit: Annotated[int | None, Schema("If over budget, all fit with descriptions this long.")]
    sizes: Annotated[dict[str, int], Schema("What it takes to describe each skill, with the host's markup.")]
    assumptions: list[str]


class HostRow(TypedDict):
    name: str
    title: str
    source: str
    date: str
    version: str
    tested: Annotated[bool, Schema("The prediction was tested on this version, not only based on docs.")]
    basis: str
    summary: str
    server_refusals: Annotated[list[str], Schema("What makes the host lose every skill.")]
    risks: Annotated[list[str], Schema("Why the host may miss every skill, where that is not confirmed.")]
    refused: Annotated[list[RefusalRow], Schema("Each other skill that the host does not fully load.")]
    at_risk: Annotated[list[RiskRow], Schema("Each skill that it may lose, where that is not confirmed.")]
    catalog: Annotated[
        CatalogRow | None, Schema("Null without a known budget, or without the whole listing.")
    ]


class LossRow(TypedDict):
    """Something that hosts would not load, and that no error or warning explains."""

    hosts: Annotated[list[str], Schema("Their names.")]
    skills: Annotated[list[str], Schema("The keys of the skills that are lost, unless all are.")]
    loses: Literal["all", "skill", "files"]
    certain: bool
    reason: str
    fix: str


class StepRow(TypedDict):
    seconds: float
    mark: Mark
    asked: str
    got: str


class StopCauseRow(CauseRow):
    fix: str


class ConnectionRow(TypedDict):
    """What a host did on one connection of a recording."""

    number: int
    judged: Annotated[bool, Schema("The report's skills and findings come from this connection.")]
    started: str
    host: str
    client_name: str | None
    client_version: str | None
    era: _Era
    protocol: str | None
    capabilities: Annotated[Json, Schema("The client capabilities, as the host sent them.")]
    declared: str
    asked_for_skills: bool
    reach: Reach
    mark: Mark
    summary: str
    steps: list[StepRow]
    pages: int
    files: Annotated[list[str], Schema("The URIs that the host read.")]
    stopped: str
    causes: list[StopCauseRow]
    remark: Annotated[str, Schema("An explanation, where there is no cause.")]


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
    """The project file that was used, and how many findings each of its ignores covers."""

    file: str
    ignores: list[IgnoreRow]


class FixedRow(TypedDict):
    rule: str
    skill: str
    file: str
    about: str


class BaselineRow(TypedDict):
    """How the errors and warnings compare with the baseline."""

    file: str
    known: Annotated[int, Schema("How many errors and warnings are in the baseline.")]
    new: Annotated[int, Schema("How many errors and warnings are not in the baseline.")]
    fixed: Annotated[list[FixedRow], Schema("Findings in the baseline that are gone.")]
    changed: Annotated[list[FixedRow], Schema("Accepted mismatches whose difference has changed.")]
    outdated: Annotated[list[FixedRow], Schema("Mismatches in a format 1 baseline. Accept them again.")]


class _AnyDocument(TypedDict):
    format_version: Literal[1]
    verdict_text: str
    headline: str
    notice: str
    inspector_version: str


class _SingleDocument(_AnyDocument):
    not_checked: Annotated[list[str], Schema("What was not checked, and why.")]


class PolicyRows(TypedDict):
    project: NotRequired[ProjectRow]
    baseline: NotRequired[BaselineRow]


class VerificationDocument(_SingleDocument, PolicyRows):
    report: Literal["verification", "listing"]
    verdict: Verdict
    complete: Annotated[bool, Schema("False if something could not be checked, whatever the verdict.")]
    server: TargetRow
    options: RunOptions
    summary: Counts
    tokens: NotRequired[TokensRow]
    token_basis: NotRequired[TokenBasisRow]
    ignored: list[IgnoredRow]
    problems: list[ProblemRow]
    findings: list[FindingRow]
    hosts: list[HostRow]
    unexplained_losses: list[LossRow]
    skills: list[SkillRow]
    connections: NotRequired[Annotated[list[ConnectionRow], Schema("Only for a recording.")]]


class SummaryRow(TypedDict):
    """One of several targets."""

    name: Annotated[str, Schema("Unique in this report.")]
    verdict: Verdict
    skills: int
    errors: Annotated[int, Schema("Not counting those in the baseline.")]
    warnings: Annotated[int, Schema("Not counting those in the baseline.")]
    remark: Annotated[str, Schema("For people to read, such as why the target is down. It may be empty.")]


class SpanningFindingRow(FindingRow):
    targets: Annotated[list[str], Schema("The names of the targets whose reports have this finding.")]


class CombinedDocument(_AnyDocument):
    report: Literal["combined"]
    verdict: Annotated[Verdict, Schema("Failed if any target failed, else incomplete if any is.")]
    complete: Annotated[bool, Schema("Whether every report is complete.")]
    targets: Annotated[list[SummaryRow], Schema("A summary of each report, in the same order.")]
    problems: list[ProblemRow]
    findings: Annotated[list[SpanningFindingRow], Schema("From checking the targets against each other.")]
    reports: list[VerificationDocument]


class ChangeRow(TypedDict):
    """A skill or file change. A rename is a removal with `renamed_to` and an addition with `renamed_from`."""

    uri: str
    change: Annotated[Change, Schema("A rename is two rows.", enum=["added", "removed", "changed"])]
    size_change: int
    concerns: Annotated[list[Concern], Schema("What to review first. In a rename, only on the added row.")]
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
    only_size_changed: Annotated[bool, Schema("The listed size changed, but the digest did not.")]
    note: Annotated[str | None, Schema("What the excerpt does not show, or why there is no excerpt.")]
    excerpt: Excerpt | None


class FieldChangeRow(TypedDict):
    """A changed frontmatter field. The key of a side is missing if that side has no such field."""

    path: str
    old: NotRequired[Json]
    new: NotRequired[Json]
    excerpt: Annotated[Excerpt | None, Schema("A diff, for a long value.")]


class PermissionRow(TypedDict):
    field: str
    grant: Annotated[str, Schema("One tool or one hook.")]


class SkillChangeRow(ChangeRow):
    label: str
    old_version: Annotated[str | None, Schema("The skill's metadata.version on the old side.")]
    new_version: str | None
    new_permissions: list[PermissionRow]
    new_facts: Annotated[list[ReviewItemRow], Schema("Review items known to be missing on the old side.")]
    removed_facts: Annotated[
        list[ReviewItemRow], Schema("Hosts, paths and variables that only the old side has.")
    ]
    facts_not_compared: Annotated[list[str], Schema("Why there may be more new review items.")]
    approval_revoked: bool
    callouts: list[str]
    frontmatter: list[FieldChangeRow]
    files: list[FileChangeRow]


class ToolMentionRow(TypedDict):
    """The first line on which a file of a skill names a tool."""

    skill: str
    label: str
    uri: str
    path: str
    line: int


class ToolChangeRow(TypedDict):
    name: Annotated[str, Schema("The old name, unless the tool was added.")]
    change: Annotated[Change, Schema("A rename is one row.", enum=["added", "removed", "changed", "renamed"])]
    renamed_to: str | None
    fields: Annotated[list[str], Schema("The keys of its definition that changed, other than `name`.")]
    named_by: Annotated[list[ToolMentionRow], Schema("Where the new side still uses a name that is gone.")]


class FindingChanges(TypedDict):
    new: list[FindingRow]
    fixed: list[FindingRow]
    unchanged: list[FindingRow]


class ReleaseRow(TypedDict):
    version: Annotated[str | None, Schema("The version that the server reports.")]
    commit: Annotated[str | None, Schema("The full hash of the commit that the files are from.")]


ComparisonVerdict: TypeAlias = Literal["same", "different", "incomplete"]


class ComparisonDocument(_SingleDocument):
    report: Literal["comparison"]
    verdict: ComparisonVerdict
    old: TargetRow
    new: TargetRow
    old_release: ReleaseRow
    new_release: ReleaseRow
    listings_only: bool
    left_out: Annotated[list[str], Schema("The sentences of `not_checked` that do not affect the verdict.")]
    warnings: list[str]
    summary: dict[Change, int]
    skills: Annotated[list[SkillChangeRow], Schema("Only the skills that differ.")]
    tools: Annotated[list[ToolChangeRow] | None, Schema("The tools that changed; null if not compared.")]
    same: list[str]
    not_compared: list[str]
    findings: FindingChanges


Document: TypeAlias = VerificationDocument | CombinedDocument | ComparisonDocument
