"""Finds the skills and files that went under one name and came under another."""

import json
import posixpath
import zlib
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import partial
from typing import Generic, TypeVar

from inspector.diff.sides import Side
from inspector.diff.similarity import Phrases, similar_pairs
from inspector.model.results.result import FileResult, SkillResult

_Thing = TypeVar("_Thing", SkillResult, FileResult)

# So many of those that stay are enough to tell what is boilerplate.
_MOST_STAYING = 500
_LEAST_SHARED_FILES = 3  # unrelated skills often share a licence and a notice


def renamed_skills(
    gone: Sequence[SkillResult], come: Sequence[SkillResult], left: Side, right: Side
) -> dict[str, str]:
    """From old keys to new ones: by an equal SKILL.md, then by a similar one, then by equal files."""
    pairing = _Pairing({skill.key: skill for skill in gone}, {skill.key: skill for skill in come})
    pairing.by_equal(_skill_file_digest)
    staying = [skill for key, skill in left.skills.items() if key not in pairing.gone][:_MOST_STAYING]
    if left.listings_only:
        pairing.by_text(_listed_frontmatter, _listed_frontmatter, staying)
    else:
        pairing.by_text(partial(_skill_text, left), partial(_skill_text, right), staying)
    pairing.by_traits(_file_digests, _file_digests, staying, _LEAST_SHARED_FILES)
    return pairing.pairs


def renamed_files(
    gone: Sequence[FileResult], come: Sequence[FileResult], old_skill: SkillResult, left: Side, right: Side
) -> dict[str, str]:
    """From old paths to new ones within a skill: by equal bytes, then by similar text."""
    pairing = _Pairing({file.path: file for file in gone}, {file.path: file for file in come})
    pairing.by_equal(_digest_and_name)
    pairing.by_equal(_digest)
    staying = [file for file in old_skill.files if file.path not in pairing.gone][:_MOST_STAYING]
    pairing.by_text(left.content, right.content, staying)
    return pairing.pairs


class _Pairing(Generic[_Thing]):
    """Each way of pairing takes what it pairs out of `gone` and `come`, and leaves the rest to the next."""

    def __init__(self, gone: dict[str, _Thing], come: dict[str, _Thing]) -> None:
        self.gone: dict[str, _Thing] = gone
        self.come: dict[str, _Thing] = come
        self.pairs: dict[str, str] = {}

    def by_equal(self, sign_of: Callable[[_Thing], Hashable]) -> None:
        arrivals = defaultdict(list)
        for name, thing in reversed(self.come.items()):
            arrivals[sign_of(thing)].append(name)
        pairs = {}
        for name, thing in self.gone.items():
            sign = sign_of(thing)
            if sign and arrivals[sign]:
                pairs[name] = arrivals[sign].pop()
        self._take(pairs)

    def by_text(
        self,
        old_text: Callable[[_Thing], bytes | None],
        new_text: Callable[[_Thing], bytes | None],
        staying: Iterable[_Thing],
    ) -> None:
        if not (self.gone and self.come):
            return
        size = sum(len(old_text(thing) or b"") for thing in self.gone.values())
        size += sum(len(new_text(thing) or b"") for thing in self.come.values())
        phrases = Phrases(size)

        def old_phrases(thing: _Thing) -> list[int]:
            return phrases.of(old_text(thing))

        def new_phrases(thing: _Thing) -> list[int]:
            return phrases.of(new_text(thing))

        self.by_traits(old_phrases, new_phrases, staying, phrases.least_shared)

    def by_traits(
        self,
        old_traits: Callable[[_Thing], list[int]],
        new_traits: Callable[[_Thing], list[int]],
        staying: Iterable[_Thing],
        least_shared: int,
    ) -> None:
        if not (self.gone and self.come):
            return
        gone = {name: old_traits(thing) for name, thing in self.gone.items()}
        come = {name: new_traits(thing) for name, thing in self.come.items()}
        self._take(similar_pairs(gone, come, map(old_traits, staying), least_shared))

    def _take(self, pairs: Mapping[str, str]) -> None:
        self.pairs.update(pairs)
        for old, new in pairs.items():
            del self.gone[old]
            del self.come[new]


def _digest(file: FileResult) -> str | None:
    """An empty file has none, since it is no more one empty file than another."""
    stamp = file.listed or file.served
    if stamp is None or stamp.size == 0:
        return None
    return stamp.digest


def _digest_and_name(file: FileResult) -> tuple[str, str] | None:
    digest = _digest(file)
    if digest is None:
        return None
    return digest, posixpath.basename(file.path)


def _skill_file_digest(skill: SkillResult) -> str | None:
    file = skill.file(skill.skill.skill_file_uri)
    if file is None:
        return None
    return _digest(file)


def _skill_text(side: Side, skill: SkillResult) -> bytes | None:
    file = skill.file(skill.skill.skill_file_uri)
    if file is None:
        return None
    return side.content(file)


def _listed_frontmatter(skill: SkillResult) -> bytes:
    return json.dumps(skill.skill.entry.frontmatter, sort_keys=True).encode()


def _file_digests(skill: SkillResult) -> list[int]:
    digests = filter(None, map(_digest, skill.files))
    return list({zlib.crc32(ascii(digest).encode()) for digest in digests})
