"""Which of the things that went is which of those that came, by what only the two of them hold.

A phrase that any third text has too is boilerplate, and counts for nothing. So each phrase that is left
votes for one pair at most, and the work grows with the text, not with the number of pairs.
"""

import re
import zlib
from collections import Counter
from collections.abc import Collection, Iterable, Mapping

from inspector.model import limits

_LEAST_SHARE = 0.5
_LEAST_PHRASES = 8
_LEAST_SAMPLED_PHRASES = 3
_BYTES_UNSAMPLED = 4 * limits.MIB
# Chinese and Japanese have no spaces, so there each character stands for a word.
_WORD = re.compile(rb"[\xe3-\xe9][\x80-\xbf]{2}|[\w\x80-\xe2\xea-\xff]+")
# Where a licence stands. In Markdown it takes the title too, which a rename often changes.
_OPENING_COMMENTS = re.compile(rb"(?:\s*+(?:(?:#|//)[^\n]*+|/\*.*?\*/|<!--.*?-->))*+", re.DOTALL)


class Phrases:
    """Turns texts into numbers, one for every three words in a row. Of much text it keeps a sample."""

    def __init__(self, total_bytes: int) -> None:
        self._one_in = 1 + total_bytes // _BYTES_UNSAMPLED
        self.least_shared = max(_LEAST_SAMPLED_PHRASES, _LEAST_PHRASES // self._one_in)

    def of(self, content: bytes | None) -> list[int]:
        if not content or len(content) > limits.DIFF_BYTES or b"\0" in content:
            return []
        comments = _OPENING_COMMENTS.match(content)
        assert comments is not None
        # The hash of numbers is the same in every run, and that of bytes is not.
        words = list(map(zlib.crc32, _WORD.findall(content, comments.end())))
        phrases = set(map(hash, zip(words, words[1:], words[2:], strict=False)))
        return [phrase for phrase in phrases if phrase % self._one_in == 0]


def similar_pairs(
    gone: Mapping[str, Collection[int]],
    come: Mapping[str, Collection[int]],
    staying: Iterable[Collection[int]],
    least_shared: int,
) -> dict[str, str]:
    """From names in `gone` to names in `come`, one to one. Each thing is given as its distinct traits."""
    old_owners, old_common = _owners(gone)
    new_owners, new_common = _owners(come)
    boilerplate = old_common | new_common
    for traits in staying:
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
        if number >= least_shared and share >= _LEAST_SHARE:
            candidates.append((share, old, new))

    pairs: dict[str, str] = {}
    taken = set()
    for _, old, new in sorted(candidates, reverse=True):
        if old not in pairs and new not in taken:
            pairs[old] = new
            taken.add(new)
    return pairs


def _owners(things: Mapping[str, Collection[int]]) -> tuple[dict[int, str], set[int]]:
    """A thing that has each trait, and the traits that several have."""
    owners: dict[int, str] = {}
    common = set()
    for name, traits in things.items():
        common.update(owners.keys() & traits)
        owners.update(dict.fromkeys(traits, name))
    return owners, common
