"""Searches the files of skills for text or a regular expression, in short time slices."""

import time
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import re2

from inspector.content import invisible
from inspector.content.binary import is_binary
from inspector.model import limits
from inspector.model.errors import InputError
from inspector.model.evidence.blobs import Blobs
from inspector.model.frozen import frozen
from inspector.model.results.result import FileResult, SkillResult
from inspector.model.text import one_line

_SLICE_SECONDS = 0.03
_BYTES_BEFORE = 20
_BYTES_AFTER = 200


@frozen
class Query:
    text: str
    matches_case: bool = False
    is_expression: bool = False


@frozen(slots=True)
class LineMatch:
    """The first match in a line, with the text around it, ready to display."""

    line: int
    before: str
    found: str
    after: str


@frozen(slots=True, eq=False)
class FileMatches:
    skill: SkillResult
    file: FileResult
    lines: tuple[LineMatch, ...]
    has_more: bool


class TextSearch:
    """A search over masked blobs. RE2 takes linear time for any expression."""

    def __init__(self, query: Query, skills: Iterable[tuple[SkillResult, Blobs]]) -> None:
        """Prepare the search. Raise `InputError` for an invalid expression."""
        self.found: list[FileMatches] = []
        self.lines = 0
        self.unread = 0
        self.binary = 0
        self.is_done = False
        self.is_cut = False
        self._pattern = _compile(query)
        # `$` matches only before LF, so CR is dropped unless the expression asks for it.
        self._drops_cr = query.is_expression and "\\r" not in query.text
        self._files = ((skill, file, blobs) for skill, blobs in skills for file in skill.files)

    def advance(self) -> None:
        """Search for one time slice. Call it until `is_done`."""
        deadline = time.monotonic() + _SLICE_SECONDS
        for skill, file, blobs in self._files:
            self._search(skill, file, blobs)
            if self.lines >= limits.SEARCH_LINES:
                self.is_cut = True
                break
            if time.monotonic() > deadline:
                return
        self.is_done = True

    def _search(self, skill: SkillResult, file: FileResult, blobs: Blobs) -> None:
        content = blobs.get(file.served.digest) if file.served else None
        if content is None:
            self.unread += 1
            return
        if is_binary(content):
            self.binary += 1
            return
        if self._drops_cr:
            content = content.replace(b"\r\n", b"\n")
        matches = self._matching_lines(content)
        lines = tuple(islice(matches, limits.SEARCH_LINES_PER_FILE))
        if lines:
            self.found.append(FileMatches(skill, file, lines, has_more=next(matches, None) is not None))
            self.lines += len(lines)

    def _matching_lines(self, content: bytes) -> Iterator[LineMatch]:
        position = 0
        line = 1
        while position < len(content):
            found = self._pattern.search(content, position)
            if found is None:
                return
            start, end = found.span()
            if start == len(content) and content.endswith(b"\n"):
                return
            line += content.count(b"\n", position, start)
            line_start = content.rfind(b"\n", 0, start) + 1
            line_end = content.find(b"\n", start)
            if line_end < 0:
                line_end = len(content)
            end = min(end, line_end, start + _BYTES_AFTER)
            before = _shown(content[max(line_start, start - _BYTES_BEFORE) : start]).lstrip()
            if content[line_start : max(line_start, start - _BYTES_BEFORE)].strip():
                before = f"…{before}"
            after = content[end : min(line_end, end + _BYTES_AFTER)].rstrip()
            yield LineMatch(line, before, _shown(content[start:end]), _shown(after))
            position = line_end + 1
            line += 1


def _compile(query: Query) -> Any:
    options = re2.Options()
    options.log_errors = False
    options.case_sensitive = query.matches_case
    options.never_capture = True
    options.never_nl = True
    options.literal = not query.is_expression
    expression = query.text
    if query.is_expression:
        expression = f"(?m){expression}"
    try:
        return re2.compile(expression.encode(errors="replace"), options)
    except re2.error as error:
        reason = error.args[0].decode(errors="replace").replace("(?m)", "")
        if "perl operator" in reason or "escape sequence" in reason:
            reason += ". Lookaround and backreferences are not supported"
        raise InputError(f"The expression cannot be used: {reason}.") from error


def _shown(part: bytes) -> str:
    return one_line(invisible.marked(part.decode(errors="ignore").replace("\t", " ")))
