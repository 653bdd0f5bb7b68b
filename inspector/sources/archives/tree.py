"""An archive's files as a `Tree`, so that the folder scan reads it. Its paths are never read from disk."""

import contextlib
import errno
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO

from inspector.model import limits, uris
from inspector.model.evidence.blobs import Blobs
from inspector.model.evidence.capture import Capture, Depth, LeftOut
from inspector.sources.archives.members import DAMAGE, Member, MemberType, list_members, too_expanded
from inspector.sources.folder import scan_folder

_ESCAPES = re.compile(r"^/|(^|/)(\.\.(/|$)|[A-Za-z]:)")
_MAX_LINKS = 40  # followed for one path, as on Linux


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


def _names(path: str) -> list[str]:
    """Split a member's path. Some Windows tools write backslashes, which most readers accept."""
    return [name for name in re.split(r"[/\\]", path) if name not in ("", ".")]


class ArchiveTree:
    """A `Tree` for a zip or tar file, with its root at `top`. The file must stay open."""

    def __init__(
        self, file: IO[bytes], name: str, checkpoint: Callable[[], None], is_served: bool = False
    ) -> None:
        self.top = Path(Path.cwd().anchor, "archive", re.sub(r"[/\\:]|^\.*$", "-", name))
        self.left_out: list[LeftOut] = []  # members that no path leads to
        self._root = _ArchiveNode()
        self._members, self._most_bytes = list_members(file, checkpoint, is_served)
        self._has_links = any(member.type is MemberType.LINK for member in self._members)
        self._bytes_read = 0
        self._prefetched: dict[Member, bytes] = {}
        for member in self._members:
            if reason := self._add(member):
                self.left_out.append(LeftOut(member.path, reason, unreadable=True))
        self._prefetch(checkpoint)

    def _add(self, member: Member) -> str | None:
        """Add a member, or return why it is left out."""
        if _ESCAPES.search(member.path.replace("\\", "/")):
            return "its path leads out of the archive"
        names = _names(member.path)
        if len(names) > 2 * limits.DIRECTORY_DEPTH:
            return f"deeper than the limit of {2 * limits.DIRECTORY_DEPTH} levels"
        if member.type is MemberType.HARD_LINK:
            original = self._below_root(_names(member.target))
            if original is None or original.member is None or member.target.startswith("/"):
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
        if not is_new:
            return "the archive has this name more than once, and programs differ in which they use"
        node.member = member
        return None

    def _prefetch(self, checkpoint: Callable[[], None]) -> None:
        """Read the skills' files in the archive's order, since a compressed tar restarts to go back."""
        paths = [tuple(_names(member.path)[: 2 * limits.DIRECTORY_DEPTH]) for member in self._members]
        roots = {path[:-1] for path in paths if path[-1:] == (uris.SKILL_FILE,)}
        room = limits.MESSAGE_BYTES
        for member, path in zip(self._members, paths, strict=True):
            if member.size <= room and any(path[:end] in roots for end in range(len(path))):
                checkpoint()
                room -= member.size
                with contextlib.suppress(*DAMAGE):  # `read` reports it
                    self._prefetched[member] = member.read()

    def _below_root(self, names: list[str]) -> _ArchiveNode | None:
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
        return self._below_root(list(path.parts[depth:]))

    def _member(self, path: Path, kind: MemberType) -> Member | None:
        node = self._node(path)
        if node and node.member and node.member.type is kind:
            return node.member
        return None

    def real(self, path: Path) -> Path:
        if not self._has_links:
            return path
        real = Path(path.anchor)
        rest = list(reversed(path.parts[1:]))
        followed = 0
        while rest:
            name = rest.pop()
            real = real.parent if name == ".." else real / name
            if followed and not real.is_relative_to(self.top):
                return real  # a link that has left must not come back by guessing `top`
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
