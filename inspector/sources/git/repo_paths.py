"""Maps each of a server's files to its paths in the repository. Only those paths' history is searched."""

import os
import posixpath
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cache
from pathlib import Path

from inspector.model import uris
from inspector.model.evidence.capture import Capture, Skill
from inspector.model.evidence.skipped_files import folder_path
from inspector.model.frozen import frozen
from inspector.model.results.matching import match_skills, rows_on_disk
from inspector.sources.folder import is_skill_content
from inspector.sources.trees import top_of
from inspector.store.files import is_link


@frozen(eq=False)
class ServerFile:
    """One of the server's files, with its listed, served and on-disk digests."""

    uri: str
    skill: Skill
    path: str  # within the skill
    listed: str | None
    served: str | None
    on_disk: str | None

    @property
    def is_mismatched(self) -> bool:
        return any(digest not in (None, self.on_disk) for digest in (self.listed, self.served))

    @property
    def is_private(self) -> bool:
        """Whether the path is hidden or generated. A server must not get a committed `.env` reported."""
        return not all(map(is_skill_content, self.path.split("/")))


class RepoPaths:
    def __init__(self, capture: Capture, source: Capture, top: Path) -> None:
        self._capture = capture
        self._source = source
        self._top = top
        self._on_disk = Path(os.path.realpath(source.origin.address))
        self._source_skills = match_skills(capture, source)
        self._former_folders: dict[str, list[str]] = {}
        self._without_links = cache(self._follow_links)
        self.folder = "/".join(self._on_disk.relative_to(top).parts)

    def files(self) -> list[ServerFile]:
        found: dict[object, ServerFile] = {}
        for skill in self._capture.selected_skills():
            on_disk = self._digests_on_disk(skill)
            for uri in skill.file_uris():
                row = skill.entry.row_for(uri)
                read = skill.reads.get(uri)
                listed = row.digest if row else None
                served = read.digest if read else None
                path = skill.entry.path_of(uri)
                # A nested skill's files are also its parent's.
                file = ServerFile(uri, skill, path, listed, served, on_disk.get(path))
                found.setdefault((uri, listed, served), file)
        return list(found.values())

    def find_former_skills(self, known_paths: Collection[str]) -> None:
        """Find where skills that are no longer on disk used to be: past skill folders with the same name."""
        taken = {uris.composed(folder_path(skill)) for skill in self._source.skills}
        folders = defaultdict(list)
        for path in known_paths:
            folder, _, name = path.removeprefix(uris.composed(self.folder) + "/").rpartition("/")
            if name == uris.SKILL_FILE and folder + "/" not in taken:
                folders[folder.rpartition("/")[2]].append(folder + "/")
        for skill in self._capture.skills:
            if skill.entry.root:
                self._former_folders[skill.key] = folders[uris.composed(uris.segments(skill.entry.root)[-1])]

    def paths_of(self, file: ServerFile) -> list[str]:
        """Return a file's path in the repository, and its path after following links."""
        if not {"", ".", ".."}.isdisjoint(file.path.split("/")):
            return []
        source_skill = self._source_skills.get(file.skill.key)
        if source_skill:
            return self._paths(folder_path(source_skill) + file.path, is_on_disk=file.on_disk is not None)
        folders = self._former_folders.get(file.skill.key, ())
        return [path for folder in folders for path in self._paths(folder + file.path, is_on_disk=False)]

    def unserved_paths(self) -> Iterator[list[str]]:
        """Yield the paths of each file that is on disk, and known to be missing from the server."""
        if self._capture.lists_only_skill_files:
            return
        served_as = {source_skill.key: key for key, source_skill in self._source_skills.items()}
        skills = {skill.key: skill for skill in self._capture.skills}
        for source_skill in self._source.skills:
            rows = {source_skill.entry.path_of(row.uri) for row in source_skill.entry.rows}
            if source_skill.key in served_as:
                skill = skills[served_as[source_skill.key]]
                if skill.entry.dynamic and not skill.has_complete_walk:
                    continue
                served = set(map(skill.entry.path_of, skill.file_uris()))
                rows = set(rows_on_disk(skill, source_skill)) - served
            for path in rows:
                yield self._paths(folder_path(source_skill) + path, is_on_disk=True)

    def inner_repository(self, files: Iterable[ServerFile]) -> str | None:
        """Return the path of a submodule or other nested repository that contains one of these files."""
        folders: set[Path] = set()
        for file in files:
            if file.on_disk:
                folders.update((self._top / path).parent for path in self.paths_of(file))
        for folder in sorted(folders):
            top = top_of(folder)
            if top and top != self._top:
                return top.relative_to(self._top).as_posix()
        return None

    def _digests_on_disk(self, skill: Skill) -> dict[str, str | None]:
        if skill.key not in self._source_skills:
            return {}
        return {path: row.digest for path, row in rows_on_disk(skill, self._source_skills[skill.key]).items()}

    def _paths(self, within_source: str, *, is_on_disk: bool) -> list[str]:
        paths = [within_source]
        if is_on_disk:
            paths.append(self._without_links(within_source))
        return [uris.composed(posixpath.join(self.folder, path)) for path in dict.fromkeys(paths)]

    def _follow_links(self, within_source: str) -> str:
        """Resolve the links in a path, except those that lead out of the source folder."""
        folder, _, name = within_source.rpartition("/")
        if folder:
            within_source = posixpath.join(self._without_links(folder), name)
        whole = f"{self._on_disk}/{within_source}"
        if is_link(whole):
            real = Path(os.path.realpath(whole))
            if real.is_relative_to(self._on_disk):
                return "/".join(real.relative_to(self._on_disk).parts)
        return within_source
