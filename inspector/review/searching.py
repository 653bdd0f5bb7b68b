"""Searches for a pattern with several possible beginnings, without trying it at every character."""

import heapq
import re
from collections.abc import Iterator
from functools import cached_property

# The plain characters at the start of a pattern, up to the first that is optional or repeated.
_LITERAL_START = re.compile(r"(?:(?:[\w ~%:-]|\\\W)(?![?*{]))+")


class AnyOf:
    """The pattern `(?:choice|choice|…)then`. Each choice starts with plain text, and has no outer `|`.

    `re` tries such a pattern at nearly every character. Looking for each start with `str.find` is several
    times faster.
    """

    def __init__(self, *choices: str, then: str = "", ignore_case: bool = False) -> None:
        self.pattern = f"(?:{'|'.join(choices)}){then}"
        self._ignore_case = ignore_case
        self._starts = {_literal_start(choice) for choice in choices}
        if ignore_case:
            self._starts = {start.lower() for start in self._starts}

    def finditer(self, text: str) -> Iterator[re.Match[str]]:
        searched = ascii_lower(text) if self._ignore_case else text
        places = [_offsets_of(start, searched) for start in self._starts if start in searched]
        if not places:
            return
        reached = 0
        for offset in heapq.merge(*places):
            if offset >= reached and (found := self._compiled.match(text, offset)):
                reached = found.end()
                yield found

    @cached_property
    def _compiled(self) -> re.Pattern[str]:
        return re.compile(self.pattern, re.IGNORECASE if self._ignore_case else re.NOFLAG)


def ascii_lower(text: str) -> str:
    """Return the text in lower case, with `?` for all but ASCII. Unlike `lower`, this keeps its offsets."""
    if text.isascii():
        return text.lower()
    return text.encode("ascii", "replace").lower().decode()


def _offsets_of(part: str, text: str) -> Iterator[int]:
    offset = text.find(part)
    while offset >= 0:
        yield offset
        offset = text.find(part, offset + 1)


def _literal_start(choice: str) -> str:
    found = _LITERAL_START.match(choice)
    if found is None:
        raise ValueError(f"{choice} does not start with plain text.")
    return re.sub(r"\\(.)", r"\1", found[0])
