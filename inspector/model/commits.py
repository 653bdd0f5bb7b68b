"""What the source folder's git repository knows of the versions that a server lists and serves."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

from inspector.model.text import count


@dataclass(frozen=True, slots=True)
class Commit:
    id: str  # the full hash
    subject: str
    date: datetime
    behind: int | None = None  # how many commits HEAD is ahead of it; `None` if HEAD does not contain it
    ref: str | None = None  # a branch, tag or stash that holds it, if HEAD does not

    @property
    def short_id(self) -> str:
        return self.id[:7]

    @property
    def phrase(self) -> str:
        """Such as "commit 3f2a1c9, 4 commits ago"."""
        if self.behind == 0:
            return f"commit {self.short_id}, which is HEAD"
        if self.behind:
            return f"commit {self.short_id}, {count(self.behind, 'commit')} ago"
        if self.ref:
            return f"commit {self.short_id}, in {self.ref}"
        return f"commit {self.short_id}"


@dataclass(frozen=True, slots=True)
class Trace:
    """Where git holds one version of a file."""

    commit: Commit | None  # the newest that has it; `None` if only the index does
    is_converted: bool = False  # git holds it with the other line endings, as a checkout may convert them

    @property
    def phrase(self) -> str:
        if self.commit is None:
            return "git's index"
        return self.commit.phrase


@dataclass(frozen=True)
class GitTraces:
    """By the URI as it was listed. The bytes of each listed version are among the capture's blobs."""

    listed: Mapping[str, Trace] = field(default_factory=dict)
    served: Mapping[str, Trace] = field(default_factory=dict)
    gap: str | None = None  # why a version may be in the history and not here, as a sentence
