"""The findings that a team has accepted, either in a baseline or by an ignore with a reason."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from inspector.model.frozen import frozen

UNNAMED_SERVER = "(server)"
OUTSIDE_PATH = "(path)"  # a folder or a file that is not below the baseline's folder


@dataclass(frozen=True, order=True, slots=True)
class FindingId:
    """The masked identity of a finding. It stays the same when lines move or the wording changes."""

    skill: str  # the skill's label; empty for the server as a whole
    file: str  # the file's path in the skill
    rule: str
    about: str  # the link, field, name or method that distinguishes the finding from similar findings
    difference: str = ""  # of a mismatch: its cause, or a hash of the two sides

    @property
    def place(self) -> "FindingId":
        """The same identity without the difference."""
        return replace(self, difference="")


@frozen
class Baseline:
    """A baseline file, as one target uses it."""

    path: Path
    target: str = UNNAMED_SERVER  # a server's name, a `./` path, `UNNAMED_SERVER` or `OUTSIDE_PATH`
    is_only_server: bool = False  # no other server of the project uses this file
    # For each target, how often it had each finding. Version 1 named no target, so its key is "".
    by_target: Mapping[str, Mapping[FindingId, int]] = field(default_factory=dict)

    def has_same_lines(self, other: "Baseline") -> bool:
        """Return whether both targets write the same lines of one file, as two unnamed servers do."""
        return self.target == other.target and self.path.resolve() == other.path.resolve()

    def owns(self, target: str) -> bool:
        """Return whether this target may report the findings of `target` as fixed, and remove them."""
        if target == self.target:
            return True
        if self.is_only_server and self.target == UNNAMED_SERVER:
            return not target
        # A project's only server keeps its findings when it is named or renamed.
        return self.is_only_server and target != OUTSIDE_PATH and not target.startswith("./")

    @cached_property
    def accepted(self) -> Counter[FindingId]:
        """The findings of all targets. Each target that shares the file accepts them all."""
        accepted: Counter[FindingId] = Counter()
        for counts in self.by_target.values():
            accepted |= Counter(counts)
        return accepted

    @cached_property
    def own(self) -> Counter[FindingId]:
        """The findings of each target for which `owns` is true."""
        own: Counter[FindingId] = Counter()
        for target in filter(self.owns, self.by_target):
            own |= Counter(self.by_target[target])
        return own


@frozen
class Ignore:
    """Ignores the findings that match every field that is set. `skill` and `path` are globs."""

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
