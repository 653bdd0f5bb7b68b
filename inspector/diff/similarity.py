"""Pairs each removed text with an added text, by the phrases that only those two texts share.

A phrase that a third text also has is boilerplate, and is ignored. So each remaining phrase counts for
one pair at most, and the time grows with the amount of text, not with the number of pairs.
"""

import re
import zlib
from collections import Counter
from collections.abc import Collection, Iterable, Mapping

from inspector.model import limits

_MIN_SHARE = 0.5
_MIN_PHRASES = 8
_MIN_SAMPLED_PHRASES = 3
_BYTES_UNSAMPLED = 4 * limits.MIB
# Chinese and Japanese have no spaces, so there each character counts as a word.
_WORD = re.compile(rb"[\xe3-\xe9][\x80-\xbf]{2}|[\w\x80-\xe2\xea-\xff]+")
# Skips a licence header. In Markdown it skips the title too, which a rename often changes.
_OPENING_COMMENTS = re.compile(rb"(?:\s*+(?:(?:#|//)[^\n]*+|/\*.*?\*/|<!--.*?-->))*+", re.DOTALL)


class Phrases:
    """Hashes every three consecutive words of a text. When there is much text, it keeps a sample."""

    def __init__(self, total_bytes: int) -> None:
        self._one_in = 1 + total_bytes // _BYTES_UNSAMPLED
        self.min_shared = max(_MIN_SAMPLED_PHRASES, _MIN_PHRASES // self._one_in)

    def of(self, content: bytes | None) -> list[int]:
        if not content or len(content) > limits.DIFF_BYTES or b"\0" in content:
            return []
        comments = _OPENING_COMMENTS.match(content)
        assert comments is not None
        # Convert the words to numbers first: the `hash` of bytes changes from run to run.
        words = list(map(zlib.crc32, _WORD.findall(content, comments.end())))
        phrases = set(map(hash, zip(words, words[1:], words[2:], strict=False)))
        return [phrase for phrase in phrases if phrase % self._one_in == 0]


def similar_pairs(
    removed: Mapping[str, Collection[int]],
    added: Mapping[str, Collection[int]],
    remaining: Iterable[Collection[int]],
    min_shared: int,
) -> dict[str, str]:
    """Map names in `removed` to similar items in `added`, one to one. An item is a set of hashes (traits)."""
    old_owners, old_common = _owners(removed)
    new_owners, new_common = _owners(added)
    boilerplate = old_common | new_common
    for traits in remaining:
        boilerplate.update(trait for trait in traits if trait in old_owners or trait in new_owners)
    for trait in boilerplate:
        old_owners.pop(trait, None)
        new_owners.pop(trait, None)

    old_sizes = Counter(old_owners.values())
    new_sizes = Counter(new_owners.values())
    shared = Counter((name, new_owners[trait]) for trait, name in old_owners.items() if trait in new_owners)
    candidates = []
    for (old, new), number in shared.items():
        share = 2 * number / (old_sizes[old] + new_sizes[new])
        if number >= min_shared and share >= _MIN_SHARE:
            candidates.append((share, old, new))

    pairs: dict[str, str] = {}
    taken = set()
    for _, old, new in sorted(candidates, reverse=True):
        if old not in pairs and new not in taken:
            pairs[old] = new
            taken.add(new)
    return pairs


def _owners(items: Mapping[str, Collection[int]]) -> tuple[dict[int, str], set[int]]:
    """Return a map from each trait to an item that has it, and the traits that several items share."""
    owners: dict[int, str] = {}
    common = set()
    for name, traits in items.items():
        common.update(owners.keys() & traits)
        owners.update(dict.fromkeys(traits, name))
    return owners, common
