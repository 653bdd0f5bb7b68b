"""The files that a capture skipped, by the skill that they affect."""

from collections.abc import Iterator, Sequence

from inspector.model import uris
from inspector.model.evidence.capture import Capture, Kind, LeftOut, Skill


def folder_path(skill: Skill) -> str:
    """Return a skill's path in its folder: empty, or ending in a slash."""
    for uri, read in skill.reads.items():
        return str(read.reply.params["path"]).removesuffix(skill.entry.path_of(uri))
    return ""


def folders_above(path: str) -> Iterator[str]:
    """Yield each parent folder of a relative path, with a trailing slash. The root is ""."""
    folder = ""
    for name in path.split("/"):
        yield folder
        folder += name + "/"


class Omissions:
    """An index of skipped files. Verify, compare and pull all use it, so that they agree."""

    def __init__(self, capture: Capture) -> None:
        self._is_folder = capture.origin.kind is Kind.FOLDER
        self._by_path = {uris.composed(item.path) + "/": item for item in capture.left_out}
        self._by_folder: dict[str, list[LeftOut]] = {}
        if self._is_folder:
            self._by_folder = {folder_path(skill): [] for skill in capture.skills}
        self.outside_skills: list[LeftOut] = []
        for item in capture.left_out:
            owners = [folder for folder in folders_above(item.path) if folder in self._by_folder]
            for folder in owners:
                self._by_folder[folder].append(item)
            if not owners:
                self.outside_skills.append(item)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Omissions) and vars(self) == vars(other)

    def in_skill(self, skill: Skill) -> Sequence[LeftOut]:
        """Return the hidden and unreadable files that are missing from the manifest of a folder's skill."""
        if not self._is_folder:
            return ()
        return self._by_folder.get(folder_path(skill), ())

    def gaps_in(self, skill: Skill) -> Sequence[LeftOut]:
        """Return the unreadable files that are missing from the manifest of a folder's skill."""
        return [item for item in self.in_skill(skill) if item.is_gap]

    def other_gaps(self, *, is_narrowed: bool) -> Sequence[LeftOut]:
        """Return unreadable files outside all skills, unless only some of a folder's skills are checked."""
        if is_narrowed and self._is_folder:
            return ()
        return [item for item in self.outside_skills if item.is_gap]

    def skip_reason(self, skill: Skill, path: str) -> LeftOut | None:
        """Return the skipped file or folder that could explain why a path is not in a skill's manifest."""
        if not self._is_folder or not self._by_path:
            return None
        for inner in folders_above(path + "/"):
            item = self._by_path.get(uris.composed(folder_path(skill) + inner))
            if inner and item:
                return item
        return None
