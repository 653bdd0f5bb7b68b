"""Facts about a skill, for the person who must approve it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum


class ReviewKind(StrEnum):
    """In the order in which they are shown."""

    PERMISSION = "permission"
    HOOK = "hook"
    LOAD_COMMAND = "load-command"
    PIPED_DOWNLOAD = "piped-download"
    HIDDEN_TEXT = "hidden-text"
    SCRIPT = "script"
    BINARY = "binary"
    HOST = "host"
    TOOL = "tool"
    UNREFERENCED = "unreferenced"

    @property
    def is_name(self) -> bool:
        """Whether its subject is the same fact in whatever file it stands."""
        return self in (ReviewKind.PERMISSION, ReviewKind.HOST, ReviewKind.TOOL)

    @property
    def is_file(self) -> bool:
        """Whether its subject is the path of a file."""
        return self in (ReviewKind.SCRIPT, ReviewKind.BINARY, ReviewKind.UNREFERENCED)


@dataclass(frozen=True, slots=True)
class ReviewItem:
    kind: ReviewKind
    subject: str  # a grant, a command, a hidden text, a path, a host or a tool; it says if it is cut
    uri: str
    path: str
    lines: tuple[int, ...] = ()  # the first few; none for a whole file, or for what only the listing says
    count: int = 1  # how often the file has it
    note: str = ""
    fingerprint: int = 0  # of the uncut subject; it holds only within one process


@dataclass(frozen=True, slots=True)
class Review:
    facts: tuple[ReviewItem, ...] = ()  # by kind
    unread: tuple[str, ...] = ()  # the paths of files whose bytes are not known
    gaps: tuple[str, ...] = ()  # why there may be more facts, a sentence each
    partial: frozenset[ReviewKind] = frozenset()  # the kinds that were not looked for everywhere
    omitted: Mapping[ReviewKind, int] = field(default_factory=dict)  # found, but past the limit
    has_server: bool = True  # a folder has none, and so no tools to name

    def of_kind(self, kind: ReviewKind) -> list[ReviewItem]:
        return [fact for fact in self.facts if fact.kind is kind]
