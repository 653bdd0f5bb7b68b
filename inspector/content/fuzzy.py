"""Ranks names by a few typed letters, like an editor's Go To box."""

import heapq
import re
from collections.abc import Sequence

_SEPARATORS = " /-_."


def best_matches(typed: str, names: Sequence[str], limit: int) -> list[int]:
    """Return the indexes of the best lower-case `names` that have each typed word's letters in order."""
    words = typed.lower().split()
    if not words:
        return list(range(min(limit, len(names))))
    patterns = [_letters_in_order(word) for word in words]
    indexes: Sequence[int] = range(len(names))
    substring_matches = [index for index in indexes if all(word in names[index] for word in words)]
    if len(substring_matches) >= limit:
        indexes = substring_matches
    else:
        for pattern in patterns:
            indexes = [index for index in indexes if pattern.match(names[index])]

    def rank(index: int) -> tuple[int, int]:
        name = names[index]
        return sum(_distance(word, name) for word in words), len(name)

    return heapq.nsmallest(limit, indexes, key=rank)


def _letters_in_order(word: str) -> re.Pattern[str]:
    """Return a pattern for the word's letters in order. It never backtracks."""
    return re.compile("".join(f"[^{re.escape(letter)}]*+{re.escape(letter)}" for letter in word))


def _distance(word: str, name: str) -> int:
    """Score a match, from 0 (best: the word starts the path's last part) upward for scattered letters."""
    last_part = name.rfind("/") + 1
    if name.startswith(word, last_part):
        return 0
    position = name.rfind(word)
    if position == 0 or (position > 0 and name[position - 1] in _SEPARATORS):
        return 1
    if position > 0:
        return 2
    jumps = 0
    position = -1
    for letter in word:
        following = name.find(letter, position + 1)
        if following > position + 1 and name[following - 1] not in _SEPARATORS:
            jumps += 1
        position = following
    return 3 + jumps
