"""Facts about a skill, for the person who must approve it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum


class FactKind(StrEnum):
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
        return self in (FactKind.PERMISSION, FactKind.HOST, FactKind.TOOL)

    @property
    def is_file(self) -> bool:
        """Whether its subject is the path of a file."""
        return self in (FactKind.SCRIPT, FactKind.BINARY, FactKind.UNREFERENCED)


@dataclass(frozen=True, slots=True)
class Fact:
    kind: FactKind
    subject: str  # a grant, a command, a hidden text, a path, a host or a tool; it says if it is cut
    uri: str
    path: str
    lines: tuple[int, ...] = ()  # the first few; none for a whole file, or for what only the listing says
    count: int = 1  # how often the file has it
    note: str = ""
    fingerprint: int = 0  # of the uncut subject; it holds only within one process


@dataclass(frozen=True, slots=True)
class Review:
    facts: tuple[Fact, ...] = ()  # by kind
    unread: tuple[str, ...] = ()  # the paths of files whose bytes are not known
    gaps: tuple[str, ...] = ()  # why there may be more facts, a sentence each
    partial: frozenset[FactKind] = frozenset()  # the kinds that were not looked for everywhere
    omitted: Mapping[FactKind, int] = field(default_factory=dict)  # found, but past the limit
    has_server: bool = True  # a folder has none, and so no tools to name

    def of_kind(self, kind: FactKind) -> list[Fact]:
        return [fact for fact in self.facts if fact.kind is kind]
