"""Guesses for an edit that mistyped or corrected one character. insertions.py covers added characters."""

import re
import string
from collections.abc import Iterator

from inspector.checks.causes.drift.edits.problem import STEP_COST, EditProblem, Guess

# Characters by frequency in English prose and Markdown, so that the likeliest are tried first.
_BY_FREQUENCY = " etaoinsrlcdu\nhmpfg.,-bywv`k*x:/jqz"
_ALPHABET = "".join(dict.fromkeys(_BY_FREQUENCY + string.printable.removesuffix("\r\x0b\x0c")))
_TYPOGRAPHIC = "\u2018\u2019\u201c\u201d\u2013\u2014\u2026\u2192\u00a0\u00e9\u200b"
_CHARACTER = re.compile(rb"[\x00-\x7f]|[\xc2-\xf4][\x80-\xbf]{1,3}")


def likely_typos(problem: EditProblem) -> Iterator[Guess]:
    """Try swapping two adjacent characters, changing a letter's case, and doubling a character."""
    served = problem.served
    if problem.added not in (0, -1):
        return
    for start in range(len(served)):
        problem.allowance.spend(4 * STEP_COST)
        one = served[start : start + 1]
        pair = served[start : start + 2]
        if not one.isascii():
            continue
        if problem.added == -1:
            yield [(start, start, one)]
            continue
        if one.isalpha():
            yield [(start, start + 1, one.swapcase())]
        if pair.isascii() and pair != pair[::-1]:
            yield [(start, start + 2, pair[::-1])]


def any_character(problem: EditProblem) -> Iterator[Guess]:
    """Try restoring one character that was replaced or removed."""
    if not -3 <= problem.added <= 3:
        return
    problem.allowance.spend(len(problem.served) * 4 * STEP_COST)
    # Each character's offset, by its length in bytes. Length 0 is for gaps left by a removed character.
    places: dict[int, list[int]] = {length: [] for length in range(5)}
    for found in _CHARACTER.finditer(problem.served):
        places[0].append(found.start())
        places[len(found[0])].append(found.start())
    places[0].append(len(problem.served))

    for character in _ALPHABET + _TYPOGRAPHIC:
        old = character.encode()
        length = len(old) + problem.added
        for start in places.get(length, ()):
            yield [(start, start + length, old)]
