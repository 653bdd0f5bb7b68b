"""Finds renamed skills and files."""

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

_Item = TypeVar("_Item", SkillResult, FileResult)

# How many skills or files that were not removed are read to recognize boilerplate.
_MAX_REMAINING = 500
_MIN_SHARED_FILES = 3  # unrelated skills often share a licence and a notice


def renamed_skills(
    removed: Sequence[SkillResult], added: Sequence[SkillResult], left: Side, right: Side
) -> dict[str, str]:
    """Map renamed skills' old keys to new keys: by an equal SKILL.md, a similar one, or else equal files."""
    pairing = _Pairing({skill.key: skill for skill in removed}, {skill.key: skill for skill in added})
    pairing.by_equal(lambda skill: _digest(_skill_file(skill)))
    remaining = [skill for key, skill in left.skills.items() if key not in pairing.removed][:_MAX_REMAINING]
    if left.listings_only:
        pairing.by_text(_listed_frontmatter, _listed_frontmatter, remaining)
    else:
        pairing.by_text(partial(_skill_text, left), partial(_skill_text, right), remaining)
    pairing.by_traits(_file_digests, remaining, _MIN_SHARED_FILES)
    return pairing.pairs


def renamed_files(
    removed: Sequence[FileResult],
    added: Sequence[FileResult],
    old_skill: SkillResult,
    left: Side,
    right: Side,
) -> dict[str, str]:
    """Map the old paths of a skill's renamed files to new paths: by equal bytes, then by similar text."""
    pairing = _Pairing({file.path: file for file in removed}, {file.path: file for file in added})
    pairing.by_equal(_digest_and_name)
    pairing.by_equal(_digest)
    remaining = [file for file in old_skill.files if file.path not in pairing.removed][:_MAX_REMAINING]
    pairing.by_text(left.content, right.content, remaining)
    return pairing.pairs


class _Pairing(Generic[_Item]):
    """Pairs removed items with added ones. Items that one method cannot pair are left for the next call."""

    def __init__(self, removed: dict[str, _Item], added: dict[str, _Item]) -> None:
        self.removed: dict[str, _Item] = removed
        self.added: dict[str, _Item] = added
        self.pairs: dict[str, str] = {}

    def by_equal(self, key_of: Callable[[_Item], Hashable]) -> None:
        added_by_key = defaultdict(list)
        for name, item in reversed(self.added.items()):
            added_by_key[key_of(item)].append(name)
        pairs = {}
        for name, item in self.removed.items():
            key = key_of(item)
            if key and added_by_key[key]:
                pairs[name] = added_by_key[key].pop()
        self._take(pairs)

    def by_text(
        self,
        old_text: Callable[[_Item], bytes | None],
        new_text: Callable[[_Item], bytes | None],
        remaining: Iterable[_Item],
    ) -> None:
        if not (self.removed and self.added):
            return
        size = sum(len(old_text(item) or b"") for item in self.removed.values())
        size += sum(len(new_text(item) or b"") for item in self.added.values())
        phrases = Phrases(size)
        removed = {name: phrases.of(old_text(item)) for name, item in self.removed.items()}
        added = {name: phrases.of(new_text(item)) for name, item in self.added.items()}
        others = (phrases.of(old_text(item)) for item in remaining)
        self._take(similar_pairs(removed, added, others, phrases.min_shared))

    def by_traits(
        self, traits: Callable[[_Item], list[int]], remaining: Iterable[_Item], min_shared: int
    ) -> None:
        """Pair items that share enough traits, which are hashes of their parts."""
        if not (self.removed and self.added):
            return
        removed = {name: traits(item) for name, item in self.removed.items()}
        added = {name: traits(item) for name, item in self.added.items()}
        self._take(similar_pairs(removed, added, map(traits, remaining), min_shared))

    def _take(self, pairs: Mapping[str, str]) -> None:
        self.pairs.update(pairs)
        for old, new in pairs.items():
            del self.removed[old]
            del self.added[new]


def _digest(file: FileResult | None) -> str | None:
    """Return a file's digest. An empty file has none, because it would match every other empty file."""
    stamp = (file.listed or file.served) if file else None
    if stamp is None or stamp.size == 0:
        return None
    return stamp.digest


def _digest_and_name(file: FileResult) -> tuple[str, str] | None:
    digest = _digest(file)
    if digest is None:
        return None
    return digest, posixpath.basename(file.path)


def _skill_file(skill: SkillResult) -> FileResult | None:
    return skill.file(skill.skill.skill_file_uri)


def _skill_text(side: Side, skill: SkillResult) -> bytes | None:
    return side.content(_skill_file(skill))


def _listed_frontmatter(skill: SkillResult) -> bytes:
    return json.dumps(skill.skill.entry.frontmatter, sort_keys=True).encode()


def _file_digests(skill: SkillResult) -> list[int]:
    digests = filter(None, map(_digest, skill.files))
    return list({zlib.crc32(ascii(digest).encode()) for digest in digests})
