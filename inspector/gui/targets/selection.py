"""The selection in the tree. Variables that contain one are named `place`."""

from collections.abc import Iterable

from inspector.gui.targets.open_target import OpenTarget
from inspector.gui.targets.skill_trie import Branch
from inspector.inspection.state import Selection
from inspector.model.evidence.capture import Capture
from inspector.model.frozen import frozen
from inspector.model.results.findings import Finding
from inspector.model.results.result import FileResult, SkillResult


@frozen
class TreeSelection:
    """A target, one of its skills, a file of that skill, or a line or heading of that file."""

    opened: OpenTarget
    key: str | None = None
    uri: str | None = None
    line: int | None = None  # from 1; without `uri`, it is a line of the skill's SKILL.md
    anchor: str | None = None  # a heading's anchor

    @classmethod
    def of_finding(cls, opened: OpenTarget, finding: Finding) -> "TreeSelection":
        if finding.file is None:
            return cls(opened, finding.skill)
        return cls(opened, finding.skill, finding.file, finding.line)

    @property
    def branch(self) -> Branch | None:
        return self.opened.skills.branches.get(self.key or "")

    @property
    def skill(self) -> SkillResult | None:
        return self.branch.result if self.branch else None

    @property
    def file(self) -> FileResult | None:
        if self.skill is None:
            return None
        return self.skill.file(self.uri)

    @property
    def shown_file(self) -> FileResult | None:
        """The selected file, or else the SKILL.md of the selected skill."""
        if self.skill is None:
            return None
        return self.file or self.skill.file(self.skill.skill.skill_file_uri)

    @property
    def capture(self) -> Capture | None:
        """The capture that has the skill's bytes."""
        return self.branch.capture if self.branch else None

    def unread(self, files: Iterable[FileResult]) -> list[Selection]:
        """Return a `Selection` for each of these files that has not been read."""
        skill = self.skill
        if skill is None:
            return []
        return [Selection(skill.key, file.uri) for file in files if file.uri not in skill.skill.reads]
