"""Reads a folder as a capture, with the entries that a correct server would publish for it."""

import os
import re
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from itertools import islice
from operator import attrgetter
from pathlib import Path
from urllib.parse import quote

from inspector.content import frontmatter
from inspector.content.mentions import written_paths
from inspector.model import limits, uris
from inspector.model.errors import InputError
from inspector.model.evidence.blobs import Blobs
from inspector.model.evidence.capture import (
    LINK_IS_BROKEN,
    LINK_LEADS_OUT,
    MISPLACED_IN_PLUGIN,
    Capture,
    Depth,
    Found,
    Kind,
    LeftOut,
    Origin,
    Skill,
)
from inspector.model.evidence.replies import Read, Reply
from inspector.model.evidence.source_notes import SourceNotes
from inspector.model.site_index import INDEX_PATHS
from inspector.model.text import show_size
from inspector.sources.listing import SkillIndex
from inspector.sources.trees import Disk, Tree, top_of

NEVER_SKILL_CONTENT = {".git", ".hg", ".svn", ".venv", "node_modules", "__pycache__"}
# Paths are compared by their parts, since `Path` ignores case on Windows and a tuple never does.
_PARTS = attrgetter("parts")
_RELATIVE_FILE = re.compile(r"(?!.*\.\.)[\w.][\w./-]*\.\w+")
_MOST_NEARBY = 200  # paths that are looked for, for one skill


def open_folder(
    folder: Path, name: str, depth: Depth, blobs: Blobs, checkpoint: Callable[[], None] = lambda: None
) -> Capture:
    """Read one skill, a tree of skills or an Agent Plugin. `checkpoint` may raise to stop the scan."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder.")
    real = folder.resolve()
    capture = scan_folder(Disk(), real, name, depth, blobs, checkpoint, top_of(real))
    index = next(filter(os.path.isfile, (str(folder / path[1:]) for path in INDEX_PATHS)), "")
    return replace(capture, origin=replace(capture.origin, address=str(folder), site_index=index))


def scan_folder(
    tree: Tree,
    folder: Path,
    name: str,
    depth: Depth,
    blobs: Blobs,
    checkpoint: Callable[[], None],
    repository: Path | None = None,
    start: Path | None = None,
) -> Capture:
    """Read a folder, whose path must have no symbolic links. Skills are looked for only in `start`."""
    scan = _Scan(tree, folder, start or folder, blobs, checkpoint)
    index = SkillIndex()
    skills = [scan.skill(root, index, repository or folder) for root in scan.skill_folders()]
    left_out = tuple(sorted(set(scan.left_out), key=attrgetter("path")))
    return Capture(
        Origin(Kind.FOLDER, name, str(folder), has_own_uris=False),
        blobs,
        depth,
        skills=tuple(skills),
        left_out=left_out,
        source_notes=SourceNotes(linked=tuple(scan.linked)),
    )


def is_skill_content(name: str) -> bool:
    """Return whether a file or folder with this name belongs in a skill's manifest."""
    return not name.startswith(".") and name not in NEVER_SKILL_CONTENT


class _Scan:
    def __init__(
        self, tree: Tree, top: Path, start: Path, blobs: Blobs, checkpoint: Callable[[], None]
    ) -> None:
        self._checkpoint = checkpoint
        self._tree = tree
        self._top = top
        self._blobs = blobs
        is_one_skill = tree.exists(start / uris.SKILL_FILE)
        self._is_plugin = tree.is_file(start / "plugin.json") and not is_one_skill
        self._start = start / "skills" if self._is_plugin else start
        # The folder that URIs are relative to. It is above the skills, so each URI has its skill's name.
        self._base = start.parent if is_one_skill else self._start
        self._reads: dict[tuple[str, ...], Read | None] = {}
        self._links_followed = 0  # in the skill that is being read
        self._broken_links: list[Path] = []
        self._real_folder = cache(tree.real)
        self.linked: list[str] = []  # the files that have a symbolic link in their path
        self.left_out: list[LeftOut] = []

    def skill_folders(self) -> list[Path]:
        start = self._start
        if not self._tree.is_folder(start) or not self._stays_inside(start):
            return []
        files = sorted(self._skill_files(start), key=_PARTS)
        found = [file.parent for file in files if file.name == uris.SKILL_FILE]
        if self._is_plugin:
            found = self._without_misplaced(found)
        roots = set(found)
        for file in files:
            if file.name != uris.SKILL_FILE and roots.isdisjoint(file.parents):
                self._leave_out(file, f"a skill's file must be named exactly {uris.SKILL_FILE}")
        homes = {root.parent for root in roots}
        for link in self._broken_links:
            is_among_skills = link.parent in homes or link.parent.name == "skills"
            if is_among_skills and is_skill_content(link.name) and not link.suffix:
                name = self._name(link)
                self.left_out.append(LeftOut(name, LINK_IS_BROKEN, unreadable=True, hides_skills=True))
            elif link.parent == start:
                self._leave_out(link, LINK_IS_BROKEN)
        # Forget paths left out inside a skill: they are decided again when that skill's files are read.
        self.left_out = [item for item in self.left_out if roots.isdisjoint((self._top / item.path).parents)]
        return [root for root in found if self._read(root / uris.SKILL_FILE)]

    def _without_misplaced(self, roots: list[Path]) -> list[Path]:
        """Return a plugin's valid skill folders: direct children of `skills`, and skills nested in those."""
        children = {root for root in roots if root.parent == self._base}
        kept = []
        for root in roots:
            if root in children or not children.isdisjoint(root.parents):
                kept.append(root)
            else:
                self._leave_out(root / uris.SKILL_FILE, MISPLACED_IN_PLUGIN)
        return kept

    def skill(self, root: Path, index: SkillIndex, project: Path) -> Skill:
        first = self._read(root / uris.SKILL_FILE)
        assert first is not None
        self._links_followed = 0
        found = map(self._read, self._files(root, ()))
        reads = {read.uri: read for read in (first, *found) if read}
        content = self._blobs.get(first.digest) or b""
        raw = {
            "uri": first.uri,
            "frontmatter": frontmatter.parse(content).fields,
            "resources": [
                {"uri": uri, "digest": read.digest, "size": read.size} for uri, read in reads.items()
            ],
        }
        text = content[: limits.LINK_CHECK_BYTES].decode(errors="replace")
        named = dict.fromkeys(path for _, path in written_paths(text) if _RELATIVE_FILE.fullmatch(path))
        lacking = (path for path in named if (root / path).parts not in self._reads)
        nearby = {path: self._find_above(root, path, project) for path in islice(lacking, _MOST_NEARBY)}
        return replace(index.add([raw], Found.LISTED, None)[0], reads=reads, nearby=nearby)

    def _find_above(self, root: Path, path: str, project: Path) -> str:
        """Return where a path leads from a folder above a skill, or "". Nothing is read."""
        for folder in root.parents:
            if not folder.is_relative_to(project):
                break
            file = folder / path
            if self._tree.real(file).is_relative_to(project) and self._tree.exists(file):
                return file.relative_to(project).as_posix()
        return ""

    def _skill_files(self, start: Path) -> Iterator[Path]:
        """Yield each SKILL.md, in any letter case. Search each folder once, preferring its real path."""
        searched: dict[tuple[str, ...], Path] = {}
        waiting = deque([start])
        while waiting:
            folder = waiting.pop()
            first = searched.setdefault(self._tree.real(folder).parts, folder)
            if first != folder:
                self._leave_out(folder, f"another path to {self._name(first)}, which is read once")
                continue
            for child in self._children(folder, len(folder.relative_to(start).parts)):
                if child.name in NEVER_SKILL_CONTENT:
                    continue
                if not self._tree.is_folder(child):
                    if child.name.lower() == "skill.md":
                        yield child
                    elif self._tree.is_link(child) and not self._tree.exists(child):
                        self._broken_links.append(child)
                elif not self._tree.is_link(child):
                    waiting.append(child)
                elif self._stays_inside(child):
                    waiting.appendleft(child)

    def _files(self, folder: Path, above: tuple[Path, ...]) -> Iterator[Path]:
        """Yield a skill's files, as a server that follows links would find them."""
        above = (*above, self._tree.real(folder))
        for child in self._children(folder, len(above) - 1):
            if child.name.startswith("."):
                self._leave_out(child, "hidden, so the official SDKs do not serve it")
            elif child.name in NEVER_SKILL_CONTENT:
                self._leave_out(child, "generated by a tool")
            elif not self._tree.is_folder(child):
                yield child
            elif self._tree.real(child) in above:
                self._leave_out(child, "a symbolic link to one of its parent folders")
            elif not self._tree.is_link(child) or self._may_follow(child):
                yield from self._files(child, above)

    def _may_follow(self, link: Path) -> bool:
        if not self._stays_inside(link):
            return False
        # A few folders that link to each other can be reached in thousands of ways.
        if self._links_followed >= limits.FOLDER_LINKS:
            self._note_gap(link, f"over the limit of {limits.FOLDER_LINKS} links to folders in one skill")
            return False
        self._links_followed += 1
        return True

    def _children(self, folder: Path, depth: int) -> Iterator[Path]:
        if depth >= limits.DIRECTORY_DEPTH:
            self._note_gap(folder, f"deeper than the limit of {limits.DIRECTORY_DEPTH} levels")
            return
        try:
            children = sorted(self._tree.children(folder), key=_PARTS)
        except OSError as error:
            self._note_gap(folder, str(error.strerror))
            return
        for child in children:
            self._checkpoint()
            yield child

    def _name(self, path: Path) -> str:
        return path.relative_to(self._top).as_posix()

    def _stays_inside(self, link: Path) -> bool:
        if self._tree.real(link).is_relative_to(self._top):
            return True
        self._note_gap(link, LINK_LEADS_OUT)
        return False

    def _leave_out(self, path: Path, reason: str) -> None:
        """Record a skipped path that a server would skip too, so the capture is still complete."""
        self.left_out.append(LeftOut(self._name(path), reason))

    def _note_gap(self, path: Path, reason: str) -> None:
        """Record a skipped path that a server might serve, which makes the capture incomplete."""
        hides_skills = path.name == uris.SKILL_FILE or self._tree.is_folder(path)
        self.left_out.append(LeftOut(self._name(path), reason, unreadable=True, hides_skills=hides_skills))

    def _read(self, file: Path) -> Read | None:
        if file.parts not in self._reads:
            try:
                self._reads[file.parts] = self._read_uncached(file)
            except OSError as error:
                self._reads[file.parts] = None
                self._note_gap(file, str(error.strerror))
        return self._reads[file.parts]

    def _read_uncached(self, file: Path) -> Read | None:
        is_link = self._tree.is_link(file)
        if is_link:
            if not self._stays_inside(file):
                return None
            if not self._tree.exists(file):
                self._note_gap(file, LINK_IS_BROKEN)
                return None
        size = self._tree.size(file)
        if not self._tree.is_file(file):
            self._leave_out(file, "not a regular file")
            return None
        if size > limits.MESSAGE_BYTES:
            self._note_gap(file, f"larger than the limit of {show_size(limits.MESSAGE_BYTES)}")
            return None
        content = self._tree.read(file)
        if is_link or self._real_folder(file.parent) != file.parent:
            self.linked.append(self._name(file))
        uri = "skill://" + quote(os.fsencode("/".join(file.relative_to(self._base).parts)))
        reply = Reply("read", {"uri": uri, "path": self._name(file)})
        return Read(reply, self._blobs.put(content), len(content))
