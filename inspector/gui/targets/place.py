"""What can be selected."""

from collections.abc import Iterable
from dataclasses import dataclass

from inspector.gui.targets.open_target import OpenTarget
from inspector.inspection import Selection
from inspector.model.capture import Capture
from inspector.model.results import FileResult, SkillResult


@dataclass(frozen=True)
class Place:
    """A target, one of its skills, or a file of that."""

    opened: OpenTarget
    key: str | None = None
    uri: str | None = None

    @property
    def skill(self) -> SkillResult | None:
        return self.opened.skills.result(self.key)

    @property
    def file(self) -> FileResult | None:
        return self.skill.file(self.uri) if self.skill else None

    @property
    def capture(self) -> Capture | None:
        """The one that holds the skill's bytes."""
        return self.opened.skills.capture(self.key)

    def unread(self, files: Iterable[FileResult]) -> list[Selection]:
        skill = self.skill
        return (
            [Selection(skill.key, file.uri) for file in files if file.uri not in skill.skill.reads]
            if skill
            else []
        )
