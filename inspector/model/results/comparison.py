"""The differences between two results."""

from collections.abc import Collection
from enum import StrEnum

from inspector.model.frozen import frozen
from inspector.model.results.findings import Finding
from inspector.model.results.result import FileResult, FileStatus, Result, SkillResult
from inspector.model.results.review import ReviewItem, ReviewKind
from inspector.model.values import FieldDifference, Json, differences, string


class Change(StrEnum):
    SAME = "same"
    ADDED = "added"
    REMOVED = "removed"
    CHANGED = "changed"
    RENAMED = "renamed"
    UNKNOWN = "unknown"  # nothing is known to differ, but a side was not read

    @property
    def differs(self) -> bool:
        return self not in (Change.SAME, Change.UNKNOWN)


class Concern(StrEnum):
    """A change that a reviewer must not miss, most important first."""

    NEW_PERMISSIONS = "new-permissions"
    NEW_COMMAND = "new-command"
    NEW_HIDDEN_TEXT = "new-hidden-text"
    NEW_SCRIPT = "new-script"
    CHANGED_SCRIPT = "changed-script"
    APPROVAL_REVOKED = "approval-revoked"


CONCERN_OF_KIND = {
    ReviewKind.LOAD_COMMAND: Concern.NEW_COMMAND,
    ReviewKind.PIPED_DOWNLOAD: Concern.NEW_COMMAND,
    ReviewKind.HIDDEN_TEXT: Concern.NEW_HIDDEN_TEXT,
}


def review_order(concerns: Collection[Concern]) -> list[bool]:
    """Return a sort key that puts the most important concerns first."""
    return [concern not in concerns for concern in Concern]


@frozen(slots=True)
class Permission:
    """A tool or hook that a skill's frontmatter asks for."""

    field: str  # of the frontmatter
    grant: str  # one tool or one hook


@frozen(slots=True)
class FileChange:
    """One file on both sides of a comparison. A side is `None` if the file was not found there."""

    change: Change
    old: FileResult | None
    new: FileResult | None
    listing_changed: bool = False
    served_changed: bool = False
    size_change: int = 0
    concerns: tuple[Concern, ...] = ()

    @property
    def only_size_changed(self) -> bool:
        """Whether only the listed size changed, not the digest or the served bytes."""
        if self.served_changed or not (self.old and self.new and self.old.listed and self.new.listed):
            return False
        return self.old.listed.digest == self.new.listed.digest and self.old.listed != self.new.listed

    @property
    def unreadable_side(self) -> str | None:
        """The side, "old" or "new", that has the file but could not read it, if the other could."""
        if self.old and self.new:
            if self.old.status is FileStatus.UNREADABLE and self.new.served:
                return "old"
            if self.new.status is FileStatus.UNREADABLE and self.old.served:
                return "new"
        return None

    @property
    def is_edited(self) -> bool:
        """Whether both sides have the file, and its listed or served bytes differ."""
        if self.unreadable_side:
            stamps = [file.served or file.listed for file in (self.old, self.new) if file]
            return len({stamp.digest for stamp in stamps if stamp and stamp.digest}) > 1
        return (self.listing_changed or self.served_changed) and not self.only_size_changed

    @property
    def file(self) -> FileResult:
        """The file on the new side, or on the old side if it was removed."""
        file = self.new or self.old
        assert file is not None
        return file


@frozen(slots=True)
class SkillChange:
    """One skill on both sides of a comparison. A side is `None` if the skill was not found there."""

    change: Change
    old: SkillResult | None
    new: SkillResult | None
    files: tuple[FileChange, ...]  # including unchanged files
    fields: tuple[FieldDifference, ...] = ()  # of the frontmatter; left is old
    approval_revoked: bool = False
    callouts: tuple[str, ...] = ()  # a changed description, new permissions: one sentence each
    permissions: tuple[Permission, ...] = ()  # only the new permissions
    new_facts: tuple[ReviewItem, ...] = ()  # the new review items
    removed_facts: tuple[ReviewItem, ...] = ()  # what the skill no longer reaches outside itself
    fact_gaps: tuple[str, ...] = ()  # why `new_facts` may be incomplete, one sentence each

    @property
    def size_change(self) -> int:
        return sum(file.size_change for file in self.files)

    @property
    def concerns(self) -> tuple[Concern, ...]:
        found = {concern for file in self.files for concern in file.concerns}
        if self.permissions:
            found.add(Concern.NEW_PERMISSIONS)
        if self.approval_revoked:
            found.add(Concern.APPROVAL_REVOKED)
        return tuple(concern for concern in Concern if concern in found)

    @property
    def skill(self) -> SkillResult:
        """The skill on the new side, or on the old side if it was removed."""
        skill = self.new or self.old
        assert skill is not None
        return skill


@frozen(slots=True)
class ToolMention:
    """The first line on which a file of a skill names a tool."""

    skill: str  # its key
    label: str
    uri: str
    path: str
    line: int


@frozen(slots=True)
class ToolChange:
    """A tool's definition on both sides of a comparison. A side is `None` if it has no such tool."""

    change: Change
    old: Json
    new: Json
    named_by: tuple[ToolMention, ...] = ()  # where the new side's skills still use a name that is gone

    @property
    def name(self) -> str:
        """The old name, unless the tool was added."""
        return string(self.old or self.new, "name") or ""

    @property
    def renamed_to(self) -> str | None:
        return string(self.new, "name") if self.change is Change.RENAMED else None

    @property
    def fields(self) -> list[str]:
        """The keys of the definition that changed, other than the name."""
        if self.old is None or self.new is None:
            return []
        keys = dict.fromkeys(str(field.path[0]) for field in differences(self.old, self.new))
        return [key for key in keys if key != "name"]


@frozen(eq=False, repr=False)
class Comparison:
    """Two results, matched skill by skill."""

    old: Result
    new: Result
    skills: tuple[SkillChange, ...]  # including unchanged skills
    tools: tuple[ToolChange, ...] | None = None  # only those that changed; `None` if not compared
    new_findings: tuple[Finding, ...] = ()
    fixed_findings: tuple[Finding, ...] = ()
    unchanged_findings: tuple[Finding, ...] = ()
    listings_only: bool = False  # a side is a saved listing, so no bytes were compared
    not_compared: tuple[str, ...] = ()  # why a side was not read completely, one sentence each
    left_out: tuple[str, ...] = ()  # what was not compared and does not affect the verdict, in sentences
    warnings: tuple[str, ...] = ()  # such as a public cache scope on listings that differ by caller

    @property
    def differs(self) -> bool:
        return self.names_missing_tools or any(skill.change.differs for skill in self.skills)

    @property
    def names_missing_tools(self) -> bool:
        """Whether a skill still names a removed or renamed tool. No other change of tools is a difference."""
        return any(tool.named_by for tool in self.tools or ())

    @property
    def has_news(self) -> bool:
        """Whether a watch should report this: the sides differ, or do not have the same tool names."""
        return self.differs or any(tool.change is not Change.CHANGED for tool in self.tools or ())

    @property
    def complete(self) -> bool:
        return not self.not_compared
