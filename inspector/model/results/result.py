"""The result of judging a capture."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import field
from enum import StrEnum
from functools import cached_property
from pathlib import Path

from inspector.model.evidence.blobs import Blobs
from inspector.model.evidence.capture import Capture, Skill
from inspector.model.frozen import frozen
from inspector.model.results.baseline import Baseline, FindingId, Ignore
from inspector.model.results.findings import Cause, Finding, Severity, unfolded
from inspector.model.results.model_catalog import ModelCatalog
from inspector.model.results.timeline import ConnectionTimeline
from inspector.model.text import count
from inspector.model.values import FieldPath, Json


class FileStatus(StrEnum):
    VERIFIED = "verified"
    MISMATCH = "mismatch"
    UNREADABLE = "unreadable"
    UNLISTED = "unlisted"
    UNVERIFIABLE = "unverifiable"
    UNCHECKED = "unchecked"

    @property
    def failed(self) -> bool:
        return self in (FileStatus.MISMATCH, FileStatus.UNREADABLE, FileStatus.UNLISTED)


class SkillStatus(StrEnum):
    VERIFIED = "verified"
    FAILED = "failed"
    UNVERIFIABLE = "unverifiable"
    UNCHECKED = "unchecked"


class Verdict(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    INCOMPLETE = "incomplete"


@frozen
class Policy:
    """The user's settings for which findings fail a run."""

    ignore: frozenset[str] = frozenset()
    strict: bool = False
    hosts: tuple[str, ...] = ()
    ignores: tuple[Ignore, ...] = ()  # from a project file; `ignore` names rules to ignore everywhere
    baseline: Baseline | None = None
    project_file: Path | None = None
    expected_skills: tuple[str, ...] | None = None  # the server's `skills`, which a run puts in its capture
    source_prefix: str = ""  # such as `skills/`, if the open folder contains the project's source


@frozen(slots=True)
class Stamp:
    """The digest and size of one version of a file."""

    digest: str | None
    size: int | None


class Outlier(StrEnum):
    """Which of the disk, the listing and the served bytes disagrees with the others."""

    DISK = "disk"
    LISTING = "listing"
    SERVED = "served"
    ALL = "all"


@frozen(slots=True)
class OnDisk:
    """The source folder's version of a file."""

    path: str  # relative to the source folder, with forward slashes
    stamp: Stamp | None  # `None` if the file is not in the folder
    odd: Outlier | None  # `None` if all agree


@frozen(slots=True, eq=False)
class Recovery:
    """Listed bytes that a cause reproduced. They are rebuilt on each call, so no result stores them."""

    content: Callable[[], bytes | None]


@frozen(slots=True)
class FileResult:
    """One file, as it is listed, served and on disk."""

    uri: str
    path: str
    status: FileStatus
    listed: Stamp | None = None
    served: Stamp | None = None
    mime_type: str | None = None
    cause: Cause | None = None
    disk: OnDisk | None = None
    recovery: Recovery | None = field(default=None, compare=False)
    listed_is_private: bool = False  # the listed digest belongs to a file that only the source folder has

    def content(self, version: Stamp | None, blobs: Blobs) -> bytes | None:
        """Return the bytes of the listed, served or disk version, if known. `blobs` are the capture's."""
        if version is None or not self.has_content(version, blobs):
            return None
        if self.recovery and version == self.listed:
            return self.recovery.content()
        return blobs.get(version.digest)

    def has_content(self, version: Stamp | None, blobs: Blobs) -> bool:
        if version is None:
            return False
        if version == self.listed:
            if self.recovery:
                return True
            if self.listed_is_private:
                return False
        return version.digest in blobs


@frozen(slots=True)
class FieldDrift:
    """A frontmatter field that the listing and the SKILL.md disagree on. A side may be `ABSENT`."""

    path: FieldPath
    listed: Json
    served: Json
    line: int | None
    cause: Cause | None = None
    workaround: str = ""  # an edit of SKILL.md that avoids the server's mistake


class Extent(StrEnum):
    """How much a host fails to load."""

    EVERY_SKILL = "every-skill"
    SKILL = "skill"
    FILE = "file"
    PERHAPS = "perhaps"  # one run cannot confirm the loss; as a `Loss`, it is of every skill


@frozen(slots=True)
class LossFix:
    text: str
    rules: tuple[str, ...] = ()  # the warnings that already report the same loss


@frozen(slots=True)
class Loss:
    """Something that a host would not load, and why."""

    host: str
    extent: Extent
    reason: str  # in the host's terms, such as "it accepts at most 5 skills"
    fix: LossFix
    skill: str | None = None  # the key of the skill that causes the loss
    file: str | None = None  # a URI
    is_certain: bool = True  # false if it rests on something unconfirmed about the host


@frozen
class SkillResult:
    skill: Skill
    status: SkillStatus
    files: tuple[FileResult, ...]
    findings: tuple[Finding, ...]
    ignored: tuple[Finding, ...] = ()
    served_frontmatter: dict[str, Json] | None = None  # `None` if unread or not parsable
    drift: tuple[FieldDrift, ...] = ()
    losses: tuple[Loss, ...] = ()  # for every known host, including hosts that the policy does not name
    varies: bool = False  # replicas serve different versions of it

    @property
    def key(self) -> str:
        return self.skill.key

    @property
    def label(self) -> str:
        return self.skill.label

    @property
    def fields(self) -> dict[str, Json]:
        """The listed frontmatter, or else the served frontmatter."""
        return self.skill.entry.frontmatter or self.served_frontmatter or {}

    def file(self, uri: str | None) -> FileResult | None:
        return self._files_by_uri.get(uri)

    def findings_of(self, uri: str) -> Sequence[Finding]:
        return self._findings_by_file.get(uri, ())

    @cached_property
    def _files_by_uri(self) -> Mapping[str | None, FileResult]:
        return {file.uri: file for file in self.files}

    @cached_property
    def _findings_by_file(self) -> Mapping[str | None, list[Finding]]:
        by_file: dict[str | None, list[Finding]] = {}
        for finding in self.findings:
            for file in {each.file for each in unfolded([finding])}:
                by_file.setdefault(file, []).append(finding)
        return by_file


def is_complete(capture: Capture, findings: Iterable[Finding]) -> bool:
    """Return whether the run checked all that it set out to. `findings` must include the ignored ones."""
    if capture.pending_clients or any(finding.incomplete for finding in findings):
        return False
    return capture.listed_whole or bool(capture.only)


@frozen
class HostResult:
    """Whether one host would load the skills."""

    name: str
    title: str
    source: str
    date: str
    is_tested: bool = False  # our imitation was tested against the real host
    version: str = ""
    server_refusals: tuple[str, ...] = ()  # why the host loads no skill at all
    # For each skill's key, why the host does not load that skill completely.
    refusals: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    in_part: frozenset[str] = frozenset()  # keys in `refusals` of skills that load without some files
    risks: tuple[str, ...] = ()  # why the host may miss every skill, which one run cannot confirm
    # As `server_refusals` and `refusals`, but resting on something that is not confirmed.
    server_doubts: tuple[str, ...] = ()
    doubts: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    fixes: Mapping[str, str] = field(default_factory=dict)  # by reason
    undecided: frozenset[str] = frozenset()  # keys of skills whose bytes were not all seen
    unlisted: frozenset[str] = frozenset()  # keys of skills that the host cannot find in the listing
    catalog: ModelCatalog | None = None  # `None` if its budget is unknown, or the run did not see every skill
    is_for_folder: bool = False  # the verdict holds if the folder is served over MCP
    losses: tuple[Loss, ...] = ()  # all that the fields above summarise

    @property
    def basis(self) -> str:
        return f"tested against {self.version}" if self.is_tested else "expected from its docs"

    def reasons(self, key: str) -> tuple[str, ...]:
        return (*self.server_refusals, *self.refusals.get(key, ()))

    def extent(self, key: str) -> Extent | None:
        """Return how much the host fails to load of the skill with this key."""
        if self.server_refusals:
            return Extent.EVERY_SKILL
        if key in self.in_part:
            return Extent.FILE
        if key in self.refusals:
            return Extent.SKILL
        if self.risks or self.server_doubts or key in self.doubts:
            return Extent.PERHAPS
        return None

    def summary(self, keys: Collection[str]) -> str:
        if self.server_refusals:
            return f"loads none: {self.server_refusals[0]}"
        if self.server_doubts:
            return f"may load none: {self.server_doubts[0]}"
        unlisted = len(self.unlisted.intersection(keys))
        keys = [key for key in keys if key not in self.unlisted]
        if unlisted and not keys:
            return f"does not find {count(unlisted, 'unlisted skill')}"
        whole = [key for key in keys if key not in self.refusals and key not in self.doubts]
        share = f"{len(whole):,} of {len(keys):,}"
        text = f"loads {share}"
        if self.undecided.intersection(whole):
            text = f"within its limits: {share}"
        if self.is_for_folder:
            text += " if served over MCP"
        in_part = self.in_part.intersection(keys)
        if in_part:
            text += f", and {len(in_part):,} without some files"
        doubted = len(self.doubts.keys() & keys)
        if doubted and doubted + len(whole) == len(keys):
            text = f"may lose {doubted:,} of {len(keys):,}"
        elif doubted:
            text += f"; it may load {doubted:,} more"
        if self.risks:
            text += f", but may miss them: {self.risks[0]}"
        if unlisted:
            text += f" ({unlisted:,} more not listed)"
        return text


@frozen(eq=False, repr=False)
class Result:
    capture: Capture
    policy: Policy
    verdict: Verdict
    skills: tuple[SkillResult, ...]
    findings: tuple[Finding, ...]  # of the server and of each skill, worst first, in a stable order
    separate_findings: tuple[Finding, ...] = ()  # the same, before those of several files are merged
    ignored: tuple[Finding, ...] = ()
    not_checked: tuple[str, ...] = ()  # what this run did not check and why, one sentence each
    hosts: tuple[HostResult, ...] = ()
    fixed: tuple[FindingId, ...] = ()  # what the baseline has, and this run no longer finds
    timelines: tuple[ConnectionTimeline, ...] = ()  # one for each connection of a recording, in order

    @cached_property
    def by_key(self) -> Mapping[str, SkillResult]:
        return {skill.key: skill for skill in self.skills}

    @property
    def unlisted(self) -> frozenset[str]:
        return self.capture.unlisted

    @cached_property
    def skill_counts(self) -> Counter[SkillStatus]:
        return Counter(skill.status for skill in self.skills)

    @cached_property
    def file_counts(self) -> Counter[FileStatus]:
        return Counter(file.status for skill in self.skills for file in skill.files)

    @cached_property
    def severity_counts(self) -> Counter[Severity]:
        """The number of findings of each severity, except those that only say what could not be checked."""
        return Counter(finding.severity for finding in self.findings if not finding.incomplete)
