"""What a capture left out, by the skill and the file that it bears on."""

from collections.abc import Iterator, Sequence

from inspector.model import uris
from inspector.model.evidence.capture import Capture, Kind, LeftOut, Skill


def folder_path(skill: Skill) -> str:
    """Where a folder's skill is, relative to that folder: empty, or ending in a slash."""
    for uri, read in skill.reads.items():
        return str(read.reply.params["path"]).removesuffix(skill.entry.path_of(uri))
    return ""


def folders_above(path: str) -> Iterator[str]:
    """Each folder that holds a relative path, with a final slash. The top one is the empty string."""
    folder = ""
    for name in path.split("/"):
        yield folder
        folder += name + "/"


class Omissions:
    """Verifying, comparing and pulling all ask this, so that they agree on what was skipped."""

    def __init__(self, capture: Capture) -> None:
        self._is_folder = capture.origin.kind is Kind.FOLDER
        self._by_path = {uris.composed(item.path) + "/": item for item in capture.left_out}
        self._gaps_by_folder: dict[str, list[LeftOut]] = {}
        if self._is_folder:
            self._gaps_by_folder = {folder_path(skill): [] for skill in capture.skills}
        self._other_gaps: list[LeftOut] = []
        for item in capture.left_out:
            if item.is_gap:
                self._place(item)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Omissions) and vars(self) == vars(other)

    def _place(self, gap: LeftOut) -> None:
        owners = [folder for folder in folders_above(gap.path) if folder in self._gaps_by_folder]
        for folder in owners:
            self._gaps_by_folder[folder].append(gap)
        if not owners:
            self._other_gaps.append(gap)

    def gaps_in(self, skill: Skill) -> Sequence[LeftOut]:
        """What belongs to a folder's skill and is not in its manifest."""
        if not self._is_folder:
            return ()
        return self._gaps_by_folder.get(folder_path(skill), ())

    def other_gaps(self, *, is_narrowed: bool) -> Sequence[LeftOut]:
        """Those in no skill's folder. They may hide skills, which is nothing to a run that names its own."""
        if is_narrowed and self._is_folder:
            return ()
        return self._other_gaps

    def hiding(self, skill: Skill, path: str) -> LeftOut | None:
        """Why a folder's skill may have a file that its manifest lacks, be it only that it is hidden."""
        if not self._is_folder or not self._by_path:
            return None
        for inner in folders_above(path + "/"):
            item = self._by_path.get(uris.composed(folder_path(skill) + inner))
            if inner and item:
                return item
        return None
