"""Finds where a text mentions a file of its skill: in a link, in backticks or in prose."""

import functools
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from enum import StrEnum
from urllib.parse import unquote

from inspector.content import links
from inspector.model.frozen import frozen

UNSPACED_SCRIPTS = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"  # languages with no space before a file name

_MAX_PATH_LENGTH = 300
# Matched against reversed text, starting at the end of a file name.
_PATH_BACKWARD = re.compile(r"[\w.%@+~/:${}-]*")
_FROM_A_SLASH = re.compile(rf"/(?:[^\W{UNSPACED_SCRIPTS}]++|[.%@+~/${{}}*-])*+")
_PLAIN_PATH = re.compile(r"[\w-][\w.-]*(?:/[\w-][\w.-]*)*", re.ASCII)
_UNSPACED = re.compile(f"[{UNSPACED_SCRIPTS}]")
# Other letters are tested after the search, since a pattern with `UNSPACED_SCRIPTS` is slow to compile.
_ENDS_A_NAME = r"(?![A-Za-z0-9_/-]|\.\w)"
# Text that a path may follow with no space: a CJK character, `<skill dir>/` or `$(dirname …)/`.
_BEFORE_A_PATH = re.compile(
    rf"[{UNSPACED_SCRIPTS}]|(?i:<[\w -]{{0,20}}skill[\w -]{{0,20}}>|\$\(dirname [^()\n]{{1,40}}\)\"?)/"
)


class Match(StrEnum):
    EXACT = "exact"  # from the text's folder or the skill's root, or by the file's URI
    OTHER_CASE = "other-case"
    OTHER_FOLDER = "other-folder"  # the only file of that name is in another folder


@frozen(slots=True)
class Mention:
    """A place in a text that names a file."""

    start: int
    end: int
    written: str
    path: str  # of the file, from the skill's root
    match: Match


class SkillFiles:
    """An index of one skill's paths, for searching many texts. `root` is the URI of its directory."""

    def __init__(self, paths: Iterable[str], root: str = "") -> None:
        self._paths = set(paths)
        self._root = root
        self._folder = root.rpartition("/")[2]
        self._by_lower_case: dict[str, str] = {}
        self._by_name: dict[str, list[str]] = defaultdict(list)
        self._unusual: set[str] = set()  # paths and names with a space, a bracket or the like
        for path in sorted(self._paths):
            name = path.rpartition("/")[2]
            self._by_lower_case.setdefault(path.lower(), path)
            self._by_name[name].append(path)
            if not _PATH_BACKWARD.fullmatch(path):
                self._unusual.update((path, name))
        self._lower_names = {name.lower() for name in self._by_name}
        self._unusual_lengths = sorted({len(each) for each in self._unusual}, reverse=True)
        self._patterns = _ending_patterns(frozenset(map(_ending_of, self._lower_names)))

    def mentions(self, text: str, from_path: str) -> list[Mention]:
        """Return each place where the text names a file of the skill, in order."""
        ends = {found.end() for pattern in self._patterns for found in pattern.finditer(text)}
        mentions = []
        reached = 0
        for end in sorted(ends):
            following = text[end : end + 1]
            if following.isalnum() and not _UNSPACED.match(following):
                continue
            before = text[max(reached, end - _MAX_PATH_LENGTH) : end]
            mention = self._file_at_end(before, from_path)
            if mention:
                written, path, match = mention
                reached = end
                mentions.append(Mention(end - len(written), end, written, path, match))
        return mentions

    def _file_at_end(self, before: str, from_path: str) -> tuple[str, str, Match] | None:
        """Find the file whose name ends `before`. Return the name as written, its path and the match."""
        written = self._last_name(before)
        if "/" not in from_path and written in self._paths and _PLAIN_PATH.fullmatch(written):
            return written, written, Match.EXACT  # the usual case needs no resolving
        found = None
        if unquote(written.rpartition("/")[2]).lower() in self._lower_names:
            found = self.resolve(written, from_path)
        if found and found[1] is Match.EXACT:
            return written, *found
        for ending in _possible_paths(written, before):
            if ending.rpartition("/")[2] not in self._by_name:
                continue
            path = links.resolve(ending, from_path, self._paths)
            if path:
                return ending, path, Match.EXACT
        if found is None:
            return None
        return written, *found

    def _last_name(self, before: str) -> str:
        for length in self._unusual_lengths:
            if before[-length:] in self._unusual:
                return _last_path(before[:-length]) + before[-length:]
        return _last_path(before)

    def resolve(self, written: str, from_path: str) -> tuple[str, Match] | None:
        """Return the path of the file that a written path or URI refers to, and how closely it matches."""
        candidates = self._candidates(written, from_path)
        for path in candidates:
            if path in self._paths:
                return path, Match.EXACT
        if not candidates:
            return None
        for path in candidates:
            if path.lower() in self._by_lower_case:
                return self._by_lower_case[path.lower()], Match.OTHER_CASE
        elsewhere = self._by_name.get(posixpath.basename(candidates[0]), [])
        if len(elsewhere) == 1 and not all(path.startswith("../") for path in candidates):
            return elsewhere[0], Match.OTHER_FOLDER
        return None

    def _candidates(self, written: str, from_path: str) -> list[str]:
        if self._root and written.startswith(f"{self._root}/"):
            written = "{baseDir}" + written.removeprefix(self._root)
        candidates = links.candidates(written, from_path)
        # A path that includes the skill's folder: `skills/pdf/forms.md`, `~/.claude/skills/pdf/forms.md`.
        _, found, below = f"/{written}".rpartition(f"/{self._folder}/")
        if self._folder and found and "://" not in written:
            candidates += links.candidates(below, "")
        return candidates


@functools.lru_cache(maxsize=1024)
def _ending_of(name: str) -> str:
    return posixpath.splitext(name)[1] or name


@functools.lru_cache(maxsize=256)
def _ending_patterns(endings: frozenset[str]) -> list[re.Pattern[str]]:
    """Return patterns for these extensions and bare names. They are much faster than testing every word."""
    ordered = sorted(endings - {""}, reverse=True)  # `.c++` before `.c`
    suffixes = "|".join(re.escape(ending[1:]) for ending in ordered if ending[0] == ".")
    bare = "|".join(re.escape(ending) for ending in ordered if ending[0] != ".")
    patterns = []
    if suffixes:
        patterns.append(re.compile(rf"\.(?i:{suffixes}){_ENDS_A_NAME}"))
    if bare:
        # A name with no extension may be a plain word, so it counts only in a path, link or backticks.
        patterns.append(re.compile(rf"[/`(](?i:{bare}){_ENDS_A_NAME}"))
    return patterns


def written_paths(text: str) -> Iterator[tuple[int, str]]:
    """Yield the offset and text of each word with a slash, whether or not it names a file."""
    if "/" not in text:
        return
    backward = text[::-1]
    reached = 0
    for found in _FROM_A_SLASH.finditer(text):
        slash, rest = found.start(), found[0]
        at = len(text) - slash
        before = _PATH_BACKWARD.match(backward, at, at + min(slash - reached, _MAX_PATH_LENGTH))
        assert before
        first = "" if rest.startswith("/*") else before[0][::-1]
        if not (first.endswith(":") and rest.startswith("//")):
            first = first.rpartition(":")[2].lstrip("@")
        if not first.isascii():
            first = _UNSPACED.split(first)[-1]
        reached = found.end()
        if len(rest) <= _MAX_PATH_LENGTH:
            yield slash - len(first), first + rest.rstrip(".*")


def with_lines(mentions: Iterable[Mention], text: str) -> Iterator[tuple[Mention, int]]:
    line = 1
    reached = 0
    for mention in mentions:
        line += text.count("\n", reached, mention.start)
        reached = mention.start
        yield mention, line


def _possible_paths(written: str, before: str) -> Iterator[str]:
    """Yield the suffixes of `written` that may be the path, longest first. `before` ends with `written`."""
    if "://" in written or (written.isascii() and not written.startswith("/")):
        return
    for found in _BEFORE_A_PATH.finditer(before):
        if found.end() >= len(before) - len(written):
            yield before[found.end() :]


def _last_path(text: str) -> str:
    found = _PATH_BACKWARD.match(text[::-1])
    assert found
    written = found[0][::-1]
    if "://" in written:
        return written
    return written.rpartition(":")[2].lstrip("@")
