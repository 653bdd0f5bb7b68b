"""The YAML 1.2 parser's events, with their offsets. Only this module uses pyrs-yaml.

docs/development/yaml.md says why PyYAML cannot do this job.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import pyrs_yaml

from inspector.content.frontmatter.problems import FIRST_LINE, TOO_DEEP, FrontmatterError, ProblemKind

_STYLES = {"plain": "", "single_quoted": "'", "double_quoted": '"', "literal": "|", "folded": ">"}
_UNUSED = {"stream_start", "stream_end", "document_end", "comment"}
_LINE_BREAK = re.compile(r"\r\n?|\n")
_WORD = re.compile(r"[^ \t\r\n]+")
_QUOTED = {"'": re.compile(r"'(?:[^']++|'')*+'"), '"': re.compile(r'"(?:[^"\\]++|\\.)*+"', re.DOTALL)}
_UNINDENTED_LINE = re.compile(r"[\r\n][^ \r\n]")
_ERROR = re.compile(r"(?:YAML parse error: )?(.*) at char \d+ line (\d+) column (\d+)", re.DOTALL)
_POSSIBLE_ANCHOR = re.compile(r"(?<![^\s\[{,:])&\S")
_MAX_ANCHORS = 1_000  # parsing time is quadratic in the number of anchors on a line


@dataclass(slots=True)
class Event:
    """A YAML event. The offsets are into the YAML, and the line is that of the whole file."""

    kind: str  # document_start, scalar, alias, or the start or end of a mapping or a sequence
    text: str  # a scalar's value as a string, or the anchor name of an alias
    style: str  # empty if plain; otherwise the quote, `|` or `>`
    anchor: str | None
    tag: str | None
    line: int
    column: int  # from 0
    start: int
    end: int

    def error(self, message: str) -> FrontmatterError:
        return FrontmatterError(ProblemKind.INVALID, message, self.line)


def parse_events(source: str) -> Iterator[Event]:
    """Yield the events of the YAML, or raise `FrontmatterError`."""
    if "&" in source and len(_POSSIBLE_ANCHOR.findall(source)) > _MAX_ANCHORS:
        raise FrontmatterError(ProblemKind.LIMIT, f"it has over {_MAX_ANCHORS:,} anchors")
    depth = 0
    in_block_mapping = False
    for event in _events(source):
        # The parser accepts these two kinds of bad indentation, which YAML 1.2 does not.
        if depth == 0 and event.kind == "mapping_start" and not source.startswith("{", event.start):
            in_block_mapping = True
            if "\t" in source[event.start - event.column : event.start]:
                raise event.error("a key is indented with a tab")
        if in_block_mapping and event.kind == "scalar" and _is_unindented(event, depth, source):
            raise event.error("a line of this value is not indented")
        if event.kind in ("mapping_start", "sequence_start"):
            depth += 1
        elif event.kind in ("mapping_end", "sequence_end"):
            depth -= 1
        yield event


def _is_unindented(scalar: Event, depth: int, source: str) -> bool:
    if not scalar.text or scalar.style in ("|", ">"):
        return False
    return (depth > 1 and scalar.column == 0) or bool(
        _UNINDENTED_LINE.search(source, scalar.start, scalar.end)
    )


def _events(source: str) -> Iterator[Event]:
    try:
        parsed = pyrs_yaml.parse_stream(source)
    except ValueError as error:
        raise _syntax_error(str(error)) from error
    assert parsed is not None
    line_starts = [0, *(found.end() for found in _LINE_BREAK.finditer(source)), len(source)]
    is_first_node = False
    for raw in parsed:
        if raw is None or raw["type"] in _UNUSED:
            continue
        line = raw["line"]
        column = raw["column"]
        text = raw["value"] or ""
        style = _STYLES.get(raw["style"], "")
        # Columns do not count byte order marks before a document. In a block scalar the marks are text.
        while is_first_node and style not in ("|", ">") and source.startswith("\ufeff", line_starts[line]):
            line_starts[line] += 1
        is_first_node = raw["type"] == "document_start"
        start = end = line_starts[line] + column
        if raw["type"] == "scalar":
            if text == "~" and not style and not source.startswith("~", start):
                text = ""  # the parser reports a missing value as `~`
            end = _scalar_end(text, style, source, start)
        yield Event(
            raw["type"], text, style, raw["anchor"], raw["tag"], line + FIRST_LINE, column, start, end
        )


def _syntax_error(message: str) -> FrontmatterError:
    """Build an error from the parser's message, which is the only source of the error's kind and position."""
    if "recursion limit" in message:
        return FrontmatterError(ProblemKind.LIMIT, TOO_DEEP)
    found = _ERROR.match(message)
    if found is None:
        return FrontmatterError(ProblemKind.INVALID, message, FIRST_LINE)
    return FrontmatterError(ProblemKind.INVALID, found[1], int(found[2]) - 1 + FIRST_LINE, int(found[3]))


def _scalar_end(text: str, style: str, source: str, start: int) -> int:
    """Return the offset where a scalar ends, which the parser does not report."""
    if style in _QUOTED:
        quoted = _QUOTED[style].match(source, start)
        assert quoted is not None
        return quoted.end()
    if not style and source.startswith(text, start):
        return start + len(text)
    # Folding changes only the white space between the words.
    end = start
    for word in _WORD.findall(text):
        end = source.index(word, end) + len(word)
    return end
