"""Where a text names a file of its skill: in a link, in backticks or in plain words."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from urllib.parse import unquote

from inspector.content import links

_LONGEST = 300
# Read backward from the end of a name.
_PATH_BACKWARD = re.compile(r"[\w.%@+~/:${}-]*")
_ENDS_A_NAME = r"(?![\w/-]|\.\w)"


class Match(StrEnum):
    EXACT = "exact"  # from the text's folder or the skill's root, or by the file's URI
    OTHER_CASE = "other-case"
    OTHER_FOLDER = "other-folder"  # the only file of that name lies elsewhere


@dataclass(frozen=True, slots=True)
class Mention:
    start: int
    end: int
    written: str
    path: str  # of the file, from the skill's root
    match: Match


class SkillFiles:
    """The paths of one skill, ready to be looked for in many texts. `root` is the URI of its directory."""

    def __init__(self, paths: Iterable[str], root: str = "") -> None:
        self._paths = set(paths)
        self._root = root
        self._folder = root.rpartition("/")[2]
        self._by_name: dict[str, list[str]] = defaultdict(list)  # in lower case
        endings = set()
        for path in sorted(self._paths):
            name = posixpath.basename(path).lower()
            self._by_name[name.rpartition(" ")[2]].append(path)
            endings.add(posixpath.splitext(name)[1] or name)
        # Looking for the few endings is many times quicker than looking at every word.
        suffixes = "|".join(sorted(re.escape(ending[1:]) for ending in endings if ending.startswith(".")))
        bare = "|".join(sorted(re.escape(ending) for ending in endings if ending and ending[0] != "."))
        self._patterns = []
        if suffixes:
            self._patterns.append(re.compile(rf"\.(?i:{suffixes}){_ENDS_A_NAME}"))
        if bare:
            # Such a name may be an ordinary word, so it counts only in a path, a link or backticks.
            self._patterns.append(re.compile(rf"[/`(](?i:{bare}){_ENDS_A_NAME}"))

    def mentions(self, text: str, from_path: str) -> list[Mention]:
        """In the order of the text."""
        ends = {found.end() for pattern in self._patterns for found in pattern.finditer(text)}
        return list(self._mentions(text, sorted(ends), from_path))

    def _mentions(self, text: str, ends: list[int], from_path: str) -> Iterator[Mention]:
        reached = 0
        for end in ends:
            before = text[max(reached, end - _LONGEST) : end]
            mention = self._named(before, from_path)
            if mention:
                written, path, match = mention
                reached = end
                yield Mention(end - len(written), end, written, path, match)

    def _named(self, before: str, from_path: str) -> tuple[str, str, Match] | None:
        """For the file whose name ends this text."""
        written = _last_path(before)
        name = unquote(written.rpartition("/")[2]).lower()
        namesakes = self._by_name.get(name.rpartition(" ")[2])
        if not namesakes:
            return None
        for path in namesakes:
            for spaced in (path, posixpath.basename(path)):
                if " " in spaced and before.endswith(spaced):
                    written = max(written, _last_path(before.removesuffix(spaced)) + spaced, key=len)
        found = self.resolve(written, from_path)
        if found is None:
            return None
        return written, *found

    def resolve(self, written: str, from_path: str) -> tuple[str, Match] | None:
        """The file that a path or a URI means, or nearly means."""
        meant = self._meanings(written, from_path)
        for path in meant:
            if path in self._paths:
                return path, Match.EXACT
        if not meant:
            return None
        name = posixpath.basename(meant[0])
        namesakes = self._by_name.get(name.lower().rpartition(" ")[2], [])
        lowered = {path.lower() for path in meant}
        for path in namesakes:
            if path.lower() in lowered:
                return path, Match.OTHER_CASE
        elsewhere = [path for path in namesakes if posixpath.basename(path) == name]
        if len(elsewhere) == 1 and not all(path.startswith("../") for path in meant):
            return elsewhere[0], Match.OTHER_FOLDER
        return None

    def _meanings(self, written: str, from_path: str) -> list[str]:
        if self._root and written.startswith(f"{self._root}/"):
            written = "{baseDir}" + written.removeprefix(self._root)
        meant = links.candidates(written, from_path)
        # A path from above, as in `skills/pdf/forms.md` or `~/.claude/skills/pdf/forms.md`.
        _, found, below = f"/{written}".rpartition(f"/{self._folder}/")
        if self._folder and found and "://" not in written:
            meant += links.candidates(below, "")
        return meant


def _last_path(text: str) -> str:
    found = _PATH_BACKWARD.match(text[::-1])
    assert found
    written = found[0][::-1]
    if "://" in written:
        return written
    return written.rpartition(":")[2].lstrip("@")
