"""An archive's files as a `Tree`, so that the folder scan reads it. Its paths are never read from disk."""

import contextlib
import errno
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO
from urllib.parse import unquote

from inspector.model import limits, uris
from inspector.model.errors import InputError
from inspector.model.evidence.archives import LINK_ESCAPES, NAME_REPEATED, PATH_ESCAPES, ArchiveKind
from inspector.model.evidence.blobs import Blobs
from inspector.model.evidence.capture import Capture, Depth, LeftOut
from inspector.model.text import show_size
from inspector.sources.archives.members import DAMAGE, Member, MemberType, list_members, too_expanded
from inspector.sources.folder import NEVER_SKILL_CONTENT, is_skill_content, scan_folder

_Names = tuple[str, ...]  # a path from the archive's root

_ESCAPES = re.compile(r"^(/|[A-Za-z]:)|(^|/)\.\.(/|$)")
_DRIVE = re.compile(r"[A-Za-z]:")  # as in `B::Concise.3`, which is an ordinary name on Linux
_MAX_LINKS = 40  # followed for one path, as on Linux
# A path that shows what made an archive.
_MARKERS = {
    ArchiveKind.CONTAINER: re.compile(r"\.dockerenv|etc/(passwd|os-release)"),
    ArchiveKind.WHEEL: re.compile(r"[^/]+\.dist-info/WHEEL"),
    ArchiveKind.NUGET: re.compile(r"[^/]+\.nuspec"),
    ArchiveKind.NPM: re.compile(r"package/package\.json"),
    ArchiveKind.SDIST: re.compile(r"[^/]+/PKG-INFO"),
}


def open_archive(
    file: IO[bytes],
    name: str,
    depth: Depth,
    blobs: Blobs,
    checkpoint: Callable[[], None] = lambda: None,
    is_served: bool = False,
) -> Capture:
    """Read a zip or tar file as a folder called `name`. Raise `InputError` if damaged or over a limit."""
    tree = ArchiveTree(file, name, checkpoint, is_served)
    capture = scan_folder(tree, tree.top, name, depth, blobs, checkpoint)
    return replace(capture, left_out=(*tree.left_out, *capture.left_out))


@dataclass(slots=True)
class _ArchiveNode:
    member: Member | None = None  # `None` for a folder
    children: dict[str, "_ArchiveNode"] = field(default_factory=dict)


def _top(name: str) -> Path:
    return Path(Path.cwd().anchor, "archive", re.sub(r"[/\\:\0]|^\.*$", "-", name))


def _kind_of(members: list[Member]) -> ArchiveKind:
    paths = {member.path.removeprefix("./").lstrip("/"): member for member in members}
    for kind, marker in _MARKERS.items():
        if any(map(marker.fullmatch, paths)):
            return kind
    manifest = paths.get("manifest.json")
    with contextlib.suppress(*DAMAGE):
        if manifest and manifest.size < limits.MIB and b'"mcp_config"' in manifest.read():
            return ArchiveKind.MCPB
    return ArchiveKind.OTHER


def _names(path: str) -> _Names:
    """Split a member's path. Some Windows tools write backslashes, which most readers accept."""
    return tuple(name for name in path.replace("\\", "/").split("/") if name not in ("", "."))


class ArchiveTree:
    """A `Tree` for a zip or tar file, with its root at `top`. The file must stay open."""

    def __init__(
        self, file: IO[bytes], name: str, checkpoint: Callable[[], None], is_served: bool = False
    ) -> None:
        self.top = _top(name)
        self.left_out: list[LeftOut] = []  # members that no path leads to
        self._root = _ArchiveNode()
        self.members, self._most_bytes = list_members(file, checkpoint, is_served)
        self._links: list[_Names] = []
        self._skill_folders: set[_Names] = set()
        self._bytes_read = 0
        self._prefetched: dict[Member, bytes] = {}
        self.kind = _kind_of(self.members)
        is_absolute = not is_served and self.members and all(m.path[:1] == "/" for m in self.members)
        if is_absolute:  # as from `tar -P`
            self.left_out.append(LeftOut("/", "every path is absolute, and was read as relative"))
        for member in self.members:
            checkpoint()
            path = member.path.lstrip("/") if is_absolute else member.path
            if self.kind is ArchiveKind.NUGET:
                path = unquote(path)
            if _ESCAPES.search(path.replace("\\", "/")):
                self.left_out.append(LeftOut(member.path, PATH_ESCAPES, unreadable=True))
            elif reason := self._add(member, _names(path)):
                self.left_out.append(LeftOut("/".join(_names(path)), reason, unreadable=True))
        self._find_roots()
        self._prefetch(checkpoint)

    def _find_roots(self) -> None:
        """Choose the skills' folders. Those of installed packages count only if there is no other."""
        own = {root for root in self._skill_folders if NEVER_SKILL_CONTENT.isdisjoint(root)}
        self.roots = own or self._skill_folders
        self._homes = {root[:-1] for root in self.roots}
        self._homes.update(link[:-1] for link in self._links if link[-2:-1] == ("skills",))
        self._above_roots = {home[:end] for home in self._homes for end in range(len(home) + 1)}

    def move_top(self, folder: Path, name: str) -> None:
        """Make a folder that contains everything the archive's root, and call it `name`."""
        depth = len(self._inside(folder))
        self._root = self._node(folder) or self._root
        self._skill_folders = {root[depth:] for root in self._skill_folders}
        self._links = [link[depth:] for link in self._links]
        self.top = _top(name)
        self._find_roots()

    def unsearched(self) -> Iterator[LeftOut]:
        """Yield the skills of installed packages, and the links that lead out."""
        for root in sorted(self._skill_folders):
            if not NEVER_SKILL_CONTENT.isdisjoint(root) and root not in self.roots:
                yield LeftOut("/".join(root), "a skill of an installed package")
        for link in self._links:
            if not self.real(self.top.joinpath(*link)).is_relative_to(self.top):
                yield LeftOut("/".join(link), LINK_ESCAPES)

    def _add(self, member: Member, names: _Names) -> str | None:
        """Add a member, or return why it is left out."""
        if len(names) > 2 * limits.DIRECTORY_DEPTH:
            return f"deeper than the limit of {2 * limits.DIRECTORY_DEPTH} levels"
        if any(map(_DRIVE.match, names)):
            return "Windows would take a name in its path for a drive"
        if member.type is MemberType.HARD_LINK:
            original = self._below_root(_names(member.target))
            leads_out = member.target.startswith("/") and not member.path.startswith("/")
            if original is None or original.member is None or leads_out:
                return "a hard link to a file that is not in the archive"
            member = original.member
        node = self._root
        is_new = False
        for name in names:
            if node.member:
                return "its folder is also in the archive as a file or a link"
            is_new = name not in node.children
            node = node.children.setdefault(name, _ArchiveNode())
        if member.type is MemberType.FOLDER and node.member is None:
            return None
        if not is_new:  # tar stores a file that it was given twice as a hard link to itself
            return None if node.member is member else NAME_REPEATED
        node.member = member
        if member.type is MemberType.LINK:
            self._links.append(names)
        if names[-1].lower() == uris.SKILL_FILE.lower():
            self._skill_folders.add(names[:-1])
        return None

    def _prefetch(self, checkpoint: Callable[[], None]) -> None:
        """Read the skills' files in the archive's order, since a compressed tar restarts to go back."""
        wanted: set[Member] = set()
        seen: set[int] = set()
        waiting = [self.top.joinpath(*root) for root in self.roots]
        while waiting:
            checkpoint()
            path = self.real(waiting.pop())
            node = self._node(path)
            if node and id(node) not in seen:
                seen.add(id(node))
                waiting += [path / name for name in node.children if is_skill_content(name)]
                if node.member and node.member.size <= limits.MESSAGE_BYTES:
                    wanted.add(node.member)
        if sum(member.size for member in wanted) > limits.ARCHIVE_SKILL_BYTES:
            raise InputError(f"Its skills exceed the limit of {show_size(limits.ARCHIVE_SKILL_BYTES)}.")
        for member in filter(wanted.__contains__, self.members):
            checkpoint()
            with contextlib.suppress(*DAMAGE):  # `read` reports it
                self._prefetched[member] = member.read()

    def _inside(self, path: Path) -> _Names:
        return path.parts[len(self.top.parts) :]

    def _below_root(self, names: _Names) -> _ArchiveNode | None:
        node = self._root
        for name in names:
            if name not in node.children:
                return None
            node = node.children[name]
        return node

    def _node(self, path: Path) -> _ArchiveNode | None:
        """Return the node at a path, without following links."""
        depth = len(self.top.parts)
        if path.parts[:depth] != self.top.parts:
            return None
        return self._below_root(path.parts[depth:])

    def _member(self, path: Path, kind: MemberType) -> Member | None:
        node = self._node(path)
        if node and node.member and node.member.type is kind:
            return node.member
        return None

    def real(self, path: Path) -> Path:
        if not self._links:
            return path
        real = Path(path.anchor)
        rest = list(reversed(path.parts[1:]))
        followed = 0
        while rest:
            name = rest.pop()
            real = real.parent if name == ".." else real / name
            if followed and not real.is_relative_to(self.top):
                if self.kind is not ArchiveKind.CONTAINER:
                    return real  # a link that has left must not come back by guessing `top`
                real = self.top  # a container's links start from its own root, and cannot rise above it
            link = self._member(real, MemberType.LINK)
            if link and followed < _MAX_LINKS:
                followed += 1
                real = real.parent
                rest += reversed(Path(link.target).parts)
        return real

    def exists(self, path: Path) -> bool:
        real = self.real(path)
        return self._node(real) is not None and not self._member(real, MemberType.LINK)

    def is_folder(self, path: Path) -> bool:
        node = self._node(self.real(path))
        return node is not None and node.member is None

    def is_file(self, path: Path) -> bool:
        return self._member(self.real(path), MemberType.FILE) is not None

    def is_link(self, path: Path) -> bool:
        return self._member(self.real(path.parent) / path.name, MemberType.LINK) is not None

    def children(self, folder: Path) -> list[Path]:
        """Return what is in a skill or beside one, and elsewhere only the folders that lead to skills."""
        children = self.all_children(folder)
        for names in (self._inside(folder), self._inside(self.real(folder))):
            if names in self._homes or any(names[:end] in self.roots for end in range(len(names) + 1)):
                return children
        return [child for child in children if self._inside(child) in self._above_roots]

    def all_children(self, folder: Path) -> list[Path]:
        node = self._node(self.real(folder))
        return [folder / name for name in node.children] if node else []

    def size(self, file: Path) -> int:
        return self._existing(file).size

    def read(self, file: Path) -> bytes:
        member = self._existing(file)
        self._bytes_read += member.size
        if self._bytes_read > self._most_bytes:  # through many links to one file
            raise too_expanded(self._most_bytes)
        if member in self._prefetched:
            return self._prefetched[member]
        try:
            return member.read()
        except DAMAGE as error:
            raise OSError(errno.EIO, f"it cannot be unpacked ({error})") from error

    def _existing(self, file: Path) -> Member:
        node = self._node(self.real(file))
        if node is None or node.member is None:
            raise OSError(errno.ENOENT, os.strerror(errno.ENOENT))
        return node.member
