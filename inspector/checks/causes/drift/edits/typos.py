"""Guesses that one character was mistyped, or mended. One that was added is an insertion like any other."""

import re
import string
from collections.abc import Iterator

from inspector.checks.causes.drift.edits.problem import STEP_COST, EditProblem, Guess

# By how often they stand in English prose and Markdown, so that a short search tries the best.
_BY_FREQUENCY = " etaoinsrlcdu\nhmpfg.,-bywv`k*x:/jqz"
_ALPHABET = "".join(dict.fromkeys(_BY_FREQUENCY + string.printable.removesuffix("\r\x0b\x0c")))
_TYPOGRAPHIC = "\u2018\u2019\u201c\u201d\u2013\u2014\u2026\u2192\u00a0\u00e9\u200b"
_CHARACTER = re.compile(rb"[\x00-\x7f]|[\xc2-\xf4][\x80-\xbf]{1,3}")


def likely_slips(puzzle: EditProblem) -> Iterator[Guess]:
    """Two neighbours swapped, the other case, or a doubled character made single."""
    served = puzzle.served
    if puzzle.added not in (0, -1):
        return
    for start in range(len(served)):
        puzzle.allowance.spend(4 * STEP_COST)
        one = served[start : start + 1]
        pair = served[start : start + 2]
        if not one.isascii():
            continue
        if puzzle.added == -1:
            yield [(start, start, one)]
            continue
        if one.isalpha():
            yield [(start, start + 1, one.swapcase())]
        if pair.isascii() and pair != pair[::-1]:
            yield [(start, start + 2, pair[::-1])]


def any_character(puzzle: EditProblem) -> Iterator[Guess]:
    """One character was replaced or taken out."""
    if not -3 <= puzzle.added <= 3:
        return
    puzzle.allowance.spend(len(puzzle.served) * 4 * STEP_COST)
    # By length, each character's place. A place of length 0 is where one may have been taken out.
    places: dict[int, list[int]] = {length: [] for length in range(5)}
    for found in _CHARACTER.finditer(puzzle.served):
        places[0].append(found.start())
        places[len(found[0])].append(found.start())
    places[0].append(len(puzzle.served))

    for character in _ALPHABET + _TYPOGRAPHIC:
        old = character.encode()
        length = len(old) + puzzle.added
        for start in places.get(length, ()):
            yield [(start, start + length, old)]
