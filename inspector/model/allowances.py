"""The findings that a team has agreed to live with: a baseline of known ones, and ignores with a reason."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True, order=True, slots=True)
class Known:
    """What a finding stays while lines move and its words change. It is masked."""

    skill: str  # its label; empty for the server as a whole
    file: str  # its path in the skill
    rule: str
    about: str  # the link, field, name or method that tells it from others

    @property
    def where(self) -> str:
        return "/".join(filter(None, (self.skill, self.file)))


@dataclass(frozen=True)
class Baseline:
    path: Path
    counts: Mapping[Known, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Ignore:
    """It holds for a finding that fits each part that is given. `skill` and `path` are globs."""

    reason: str
    rule: str | None = None
    skill: str | None = None
    path: str | None = None

    @property
    def scope(self) -> str:
        parts = [self.rule or "every rule"]
        if self.path:
            parts.append(f"in {self.path}")
        if self.skill:
            parts.append(f"of {self.skill}")
        return " ".join(parts)
