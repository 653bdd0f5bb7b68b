"""The part of a capture that the checks of every skill share."""

from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property

from inspector.checks.tool_names import ToolNames
from inspector.model import uris
from inspector.model.evidence.blobs import Blobs
from inspector.model.evidence.capture import Capture, Depth, Handshake, Kind
from inspector.model.evidence.entry import Entry
from inspector.model.evidence.replies import Reply
from inspector.model.evidence.skipped_files import Omissions
from inspector.model.frozen import frozen
from inspector.model.values import Json, items, member, string


@frozen(repr=False)
class SharedEvidence:
    """All that a cached result of a skill depends on, besides the skill itself.

    This object is also the cache key: a change in any of its fields invalidates the cached results.
    """

    kind: Kind
    depth: Depth
    handshake: Handshake | None
    tool_pages: tuple[Reply, ...]
    entries: tuple[Entry, ...]
    omissions: Omissions
    blobs: Blobs
    secrets: frozenset[str]  # messages are masked before they are shortened
    lists_only_skill_files: bool
    has_loose_skills: bool
    is_recording: bool
    has_source: bool

    @classmethod
    def of(cls, capture: Capture) -> "SharedEvidence":
        return cls(
            kind=capture.origin.kind,
            depth=capture.depth,
            handshake=capture.handshake,
            tool_pages=capture.tool_pages,
            entries=tuple(skill.entry for skill in capture.skills),
            omissions=Omissions(capture),
            blobs=capture.blobs,
            secrets=frozenset(capture.secrets),
            lists_only_skill_files=capture.lists_only_skill_files,
            has_loose_skills=capture.has_loose_skills,
            is_recording=capture.visit is not None,
            has_source=capture.source is not None,
        )

    @cached_property
    def by_root(self) -> Mapping[str, Entry]:
        """Entries by the canonical URI of their directory."""
        return {uris.canonical(entry.root): entry for entry in self.entries if entry.root}

    @cached_property
    def root_with_path(self) -> Mapping[str, str]:
        """For each path in a manifest, the directory of a skill that has it."""
        return {entry.path_of(row.uri): root for root, entry in self.by_root.items() for row in entry.rows}

    @cached_property
    def names(self) -> frozenset[str | None]:
        return frozenset(entry.name for entry in self.entries)

    @cached_property
    def nested(self) -> Mapping[str, list[Entry]]:
        """For the canonical URI of a skill's directory, the entries anywhere below it."""
        below = defaultdict(list)
        for root, entry in self.by_root.items():
            for ancestor in uris.ancestors(root):
                if ancestor in self.by_root:
                    below[ancestor].append(entry)
        return dict(below)

    @cached_property
    def tools(self) -> ToolNames | None:
        if self.tool_definitions is None:
            return None
        return ToolNames(self.tool_definitions)

    @cached_property
    def tool_definitions(self) -> Mapping[str, Json] | None:
        """The tools by name, or `None` if tools/list is incomplete and cannot show a tool to be missing."""
        if self.handshake is None:
            return None
        if member(self.handshake.capabilities, "tools") is None:
            return {}
        pages = self.tool_pages
        if not pages or member(pages[-1].result, "nextCursor") is not None:
            return None
        if not all(isinstance(member(page.result, "tools"), list) for page in pages):
            return None
        tools = (tool for page in pages for tool in items(page.result, "tools"))
        return {tool["name"]: tool for tool in tools if string(tool, "name")}
