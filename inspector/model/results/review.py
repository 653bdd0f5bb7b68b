"""What someone should see before approving a skill."""

from collections.abc import Mapping
from dataclasses import field
from enum import StrEnum

from inspector.model.frozen import frozen


class ReviewKind(StrEnum):
    """The kinds of review item, in display order."""

    PERMISSION = "permission"
    HOOK = "hook"
    LOAD_COMMAND = "load-command"
    PIPED_DOWNLOAD = "piped-download"
    HIDDEN_TEXT = "hidden-text"
    CREDENTIAL_PATH = "credential-path"
    SCRIPT = "script"
    BINARY = "binary"
    HOST = "host"
    HOME_PATH = "home-path"
    VARIABLE = "environment-variable"
    TOOL = "tool"
    UNREFERENCED = "unreferenced"

    @property
    def is_name(self) -> bool:
        """Whether the subject is a name, such as a tool's, and so is the same item in every file."""
        return self.is_outside or self in (ReviewKind.PERMISSION, ReviewKind.TOOL)

    @property
    def is_outside(self) -> bool:
        """Whether the subject is something outside the skill and its server."""
        return self in (
            ReviewKind.CREDENTIAL_PATH,
            ReviewKind.HOST,
            ReviewKind.HOME_PATH,
            ReviewKind.VARIABLE,
        )

    @property
    def is_file(self) -> bool:
        """Whether the item's subject is the path of a file."""
        return self in (ReviewKind.SCRIPT, ReviewKind.BINARY, ReviewKind.UNREFERENCED)


@frozen(slots=True)
class ReviewItem:
    """One thing that a review found, such as a hook, a script or a URL's host."""

    kind: ReviewKind
    subject: str  # a grant, a command, a hidden text, a path or a name; marked if truncated
    uri: str
    path: str
    lines: tuple[int, ...] = ()  # the first few; none for a whole file, or for what only the listing says
    count: int = 1  # how often the item occurs in the file
    note: str = ""
    fingerprint: int = 0  # of the uncut subject; valid only within one process


@frozen(slots=True)
class Review:
    """The review items of one skill, and what was not searched."""

    facts: tuple[ReviewItem, ...] = ()  # sorted by kind; named like the JSON key
    unread: tuple[str, ...] = ()  # the paths of files that were not read
    gaps: tuple[str, ...] = ()  # why there may be more items, one sentence each
    partial: frozenset[ReviewKind] = frozenset()  # the kinds that were not looked for everywhere
    omitted: Mapping[ReviewKind, int] = field(default_factory=dict)  # found, but past the limit
    has_server: bool = True  # false for a folder, which has no server tools for a skill to mention
