"""YAML 1.2 syntax: the parser's events, each with the place in the text where it starts and ends."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import pyrs_yaml

_STYLES = {"plain": "", "single_quoted": "'", "double_quoted": '"', "literal": "|", "folded": ">"}
_UNUSED = {"stream_start", "stream_end", "document_end", "comment"}
_LINE_BREAK = re.compile(r"\r\n?|\n")
_WORD = re.compile(r"[^ \t\r\n]+")
_QUOTED = {"'": re.compile(r"'(?:[^']++|'')*+'"), '"': re.compile(r'"(?:[^"\\]++|\\.)*+"', re.DOTALL)}
_ERROR = re.compile(r"(?:YAML parse error: )?(.*) at char \d+ line (\d+) column (\d+)", re.DOTALL)


class Invalid(ValueError):
    """Lines and columns count from 1."""

    def __init__(self, message: str, line: int = 1, column: int | None = None) -> None:
        super().__init__(message)
        self.line = line
        self.column = column


class YamlTooDeep(ValueError):
    pass


@dataclass(slots=True)
class Event:
    kind: str  # document_start, scalar, alias, or the start or end of a mapping or a sequence
    text: str  # of a scalar, before it is typed; or the name in an alias
    style: str  # empty if plain; otherwise the quote, `|` or `>`
    anchor: str | None
    tag: str | None
    line: int  # from 1
    column: int  # from 0
    start: int
    end: int


def events(source: str) -> Iterator[Event]:
    """Raises `Invalid` or `YamlTooDeep`."""
    try:
        parsed = pyrs_yaml.parse_stream(source)
    except ValueError as error:
        raise _refusal(error) from error
    assert parsed is not None
    line_starts = [0, *(found.end() for found in _LINE_BREAK.finditer(source)), len(source)]
    is_first_node = False
    for raw in parsed:
        if raw is None or raw["type"] in _UNUSED:
            continue
        # The parser counts columns from after the byte order marks that stand before a document.
        is_block_text = raw["style"] in ("literal", "folded")  # in which such a mark is content
        while is_first_node and not is_block_text and source.startswith("\ufeff", line_starts[raw["line"]]):
            line_starts[raw["line"]] += 1
        is_first_node = raw["type"] == "document_start"
        start = line_starts[raw["line"]] + raw["column"]
        event = Event(
            raw["type"],
            raw["value"] or "",
            _STYLES.get(raw["style"], ""),
            raw["anchor"],
            raw["tag"],
            raw["line"] + 1,
            raw["column"],
            start,
            start,
        )
        if event.kind == "scalar":
            # The parser writes `~` for a value that is left out.
            if event.text == "~" and not event.style and not source.startswith("~", start):
                event.text = ""
            event.end = _end_of(event, source)
        yield event


def _refusal(error: ValueError) -> ValueError:
    if isinstance(error, pyrs_yaml.YamlMaxDepthError) or "recursion limit" in str(error):
        return YamlTooDeep()
    placed = _ERROR.match(str(error))
    if placed is None:
        return Invalid(str(error))
    return Invalid(placed[1], int(placed[2]), int(placed[3]))


def _end_of(scalar: Event, source: str) -> int:
    if scalar.style in _QUOTED:
        quoted = _QUOTED[scalar.style].match(source, scalar.start)
        assert quoted is not None
        return quoted.end()
    if not scalar.style and source.startswith(scalar.text, scalar.start):
        return scalar.start + len(scalar.text)
    # Folding changes only the white space between the words.
    end = scalar.start
    for word in _WORD.findall(scalar.text):
        end = source.index(word, end) + len(word)
    return end
