"""Ranks names by a few typed letters, as the go-to box of an editor does."""

import heapq
import re
from collections.abc import Sequence

_SEPARATORS = " /-_."


def best_matches(typed: str, names: Sequence[str], most: int) -> list[int]:
    """The places of the best in `names`, which are in lower case. Each word's letters must come in order."""
    words = typed.lower().split()
    if not words:
        return list(range(min(most, len(names))))
    patterns = [_letters_in_order(word) for word in words]
    places: Sequence[int] = range(len(names))
    whole = [place for place in places if all(word in names[place] for word in words)]
    if len(whole) >= most:
        places = whole
    else:
        for pattern in patterns:
            places = [place for place in places if pattern.match(names[place])]

    def rank(place: int) -> tuple[int, int]:
        name = names[place]
        return sum(_distance(word, name) for word in words), len(name)

    return heapq.nsmallest(most, places, key=rank)


def _letters_in_order(word: str) -> re.Pattern[str]:
    """It never goes back, so its time is that of one pass."""
    return re.compile("".join(f"[^{re.escape(letter)}]*+{re.escape(letter)}" for letter in word))


def _distance(word: str, name: str) -> int:
    """0 for the start of the last part of a path, and most for letters that are strewn about."""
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
