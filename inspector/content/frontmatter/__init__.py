"""The frontmatter of a SKILL.md, typed by the YAML 1.2 core schema as the official SDKs type it."""

import json
import math
import re
from dataclasses import dataclass, field
from enum import StrEnum

from inspector.content.frontmatter import events
from inspector.content.frontmatter.events import Event
from inspector.model import limits
from inspector.model.text import show_size
from inspector.model.values import FieldPath, Json, value_at

_OPENING = re.compile(r"\ufeff?---[ \t]*\r?\n")
_CLOSING = re.compile(r"^---[ \t]*\r?$\n?", re.MULTILINE)
_INTEGER = re.compile(r"[-+]?[0-9]{1,4000}")
_OTHER_BASE = re.compile(r"0o[0-7]{1,3000}|0x[0-9a-fA-F]{1,3000}")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_NOT_FINITE = re.compile(r"[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)")
_CONSTANTS: dict[str, Json] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_TYPED_TAG = re.compile(r"!!(null|bool|int|float)|!<tag:yaml\.org,2002:(null|bool|int|float)>")
_ANCHOR_LIKE = re.compile(r"(?<![^\s\[{,:])&\S")
# The parser's time grows with the square of the anchors on a line.
_MOST_ANCHORS = 1_000
_INDENTATION = re.compile(r"[\r\n]( *+)(?![\r\n])")
_LINES_BEFORE = 1  # the opening `---`


class ProblemKind(StrEnum):
    ENCODING = "encoding"
    MISSING = "missing"
    INVALID = "invalid"
    LIMIT = "limit"


@dataclass(frozen=True)
class Problem:
    kind: ProblemKind
    message: str
    line: int | None = None
    column: int | None = None


@dataclass(frozen=True, slots=True)
class Scalar:
    text: str  # before it is typed
    style: str  # empty if plain; otherwise the quote, `|` or `>`
    start: int  # offsets into `Document.yaml`
    end: int


@dataclass(frozen=True)
class Document:
    """A Markdown file. Either `fields` or `problem` is set. Lines count from 1 in the whole file."""

    body: str
    body_line: int = 1
    yaml: str = ""
    fields: dict[str, Json] | None = None
    problem: Problem | None = None
    lines: dict[FieldPath, int] = field(default_factory=dict)
    scalars: dict[FieldPath, Scalar] = field(default_factory=dict)
    keys: list[Scalar] = field(default_factory=list)
    repeated_key_line: int | None = None
    has_tags: bool = False
    opening: str = ""  # the first line, as it is written

    def line_of(self, path: FieldPath) -> int | None:
        """The line of a field, or of the nearest one around it."""
        while path and path not in self.lines:
            path = path[:-1]
        return self.lines.get(path)


def parse(content: bytes, listed: Json = None) -> Document:
    """Never raises: what is wrong is in `problem`.

    A key such as `True` is no string, and JSON has no one spelling for it. It keeps its text, unless the
    `listed` frontmatter spells it by its value.
    """
    try:
        text = content.decode()
    except UnicodeDecodeError as error:
        message = f"it is not UTF-8 (byte 0x{content[error.start]:02X} at offset {error.start:,})"
        line = content.count(b"\n", 0, error.start) + 1
        return Document(
            content.decode(errors="replace"), problem=Problem(ProblemKind.ENCODING, message, line)
        )

    opening = _OPENING.match(text)
    if opening is None:
        return _without_frontmatter(text, "it does not begin with a `---` line")
    closing = _CLOSING.search(text, opening.end())
    if closing is None:
        return _without_frontmatter(text, "no `---` line closes the frontmatter")

    source = text[opening.end() : closing.start()]
    body = text[closing.end() :]
    body_line = text.count("\n", 0, closing.end()) + 1
    reader = _ValueBuilder(source, listed)
    try:
        fields = reader.read()
    except _Refused as refusal:
        return Document(body, body_line, source, problem=refusal.problem, opening=opening[0])
    return Document(
        body,
        body_line,
        source,
        fields,
        lines=reader.lines,
        scalars=reader.scalars,
        keys=reader.keys,
        repeated_key_line=reader.repeated_key_line,
        has_tags=reader.has_tags,
        opening=opening[0],
    )


def body_start(text: str) -> int:
    """Without reading the YAML."""
    opening = _OPENING.match(text)
    closing = opening and _CLOSING.search(text, opening.end())
    if closing:
        return closing.end()
    return 0


def _without_frontmatter(text: str, why: str) -> Document:
    return Document(text.removeprefix("\ufeff"), problem=Problem(ProblemKind.MISSING, why, 1))


def plain_value(text: str) -> Json:
    """What an unquoted scalar means. Infinity and NaN come back as floats, which JSON cannot hold."""
    if text in _CONSTANTS:
        return _CONSTANTS[text]
    if _INTEGER.fullmatch(text):
        return int(text)
    if _OTHER_BASE.fullmatch(text):
        return int(text, 0)
    if _FLOAT.fullmatch(text):
        return float(text)
    if _NOT_FINITE.fullmatch(text):
        return float(text.replace(".", ""))
    return text


def _spelled_by_value(key: str) -> str:
    """A plain key as JavaScript writes it into JSON."""
    value = plain_value(key)
    if value is None:
        return ""
    if isinstance(value, str):
        return value
    return json.dumps(value).removesuffix(".0")


class _Refused(Exception):
    def __init__(self, kind: ProblemKind, message: str, line: int | None = None, column: int | None = None):
        self.problem = Problem(kind, message, line, column)


def _too_deep() -> _Refused:
    return _Refused(ProblemKind.LIMIT, f"it nests deeper than {limits.FRONTMATTER_DEPTH} levels")


def _invalid(event: Event, message: str) -> _Refused:
    return _Refused(ProblemKind.INVALID, message, event.line + _LINES_BEFORE)


@dataclass(frozen=True)
class _Anchored:
    value: Json
    values: int
    characters: int
    height: int


class _ValueBuilder:
    """Builds values from the parser's events, and counts what aliases would expand to."""

    def __init__(self, source: str, listed: Json) -> None:
        self._source = source
        self._listed = listed
        self._events = events.events(source)
        self._anchors: dict[str, _Anchored] = {}
        self._values = self._characters = self._deepest = 0
        self.lines: dict[FieldPath, int] = {}
        self.scalars: dict[FieldPath, Scalar] = {}
        self.keys: list[Scalar] = []
        self.repeated_key_line: int | None = None
        self.has_tags = False

    def read(self) -> dict[str, Json]:
        self._spend(0, len(self._source.encode()), 0)
        self._characters = 0
        if "&" in self._source and len(_ANCHOR_LIKE.findall(self._source)) > _MOST_ANCHORS:
            raise _Refused(ProblemKind.LIMIT, f"it holds over {_MOST_ANCHORS:,} anchors")
        try:
            documents = [self._value(next(self._events), (), 0) for _document_start in self._events]
        except events.YamlTooDeep as error:
            raise _too_deep() from error
        except events.Invalid as error:
            line = error.line + _LINES_BEFORE
            raise _Refused(ProblemKind.INVALID, str(error), line, error.column) from error
        if len(documents) != 1 or not isinstance(documents[0], dict):
            raise _Refused(
                ProblemKind.INVALID, "it is not one mapping of fields to values", _LINES_BEFORE + 1
            )
        return documents[0]

    def _spend(self, values: int, characters: int, depth: int) -> None:
        self._values += values
        self._characters += characters
        self._deepest = max(self._deepest, depth)
        if depth > limits.FRONTMATTER_DEPTH:
            raise _too_deep()
        if self._values > limits.FRONTMATTER_VALUES:
            raise _Refused(ProblemKind.LIMIT, f"it holds over {limits.FRONTMATTER_VALUES:,} values")
        if self._characters > limits.FRONTMATTER_BYTES:
            raise _Refused(ProblemKind.LIMIT, f"it holds over {show_size(limits.FRONTMATTER_BYTES)} of text")

    def _value(self, event: Event, path: FieldPath, indent: int) -> Json:
        """`indent` is how many spaces each further line of the value needs."""
        self.lines.setdefault(path, event.line + _LINES_BEFORE)
        if event.kind == "alias":
            return self._alias(event, len(path))
        if event.tag:
            self.has_tags = True

        values = self._values
        characters = self._characters
        deepest = self._deepest
        self._deepest = 0
        self._spend(1, 0, len(path))
        value: Json
        if event.kind == "scalar":
            value = self._scalar(event, path, indent)
        elif event.kind == "sequence_start":
            value = self._sequence(path, indent)
        else:
            value = self._mapping(event, path, indent)
        if event.anchor:
            spent = (self._values - values, self._characters - characters, self._deepest - len(path))
            self._anchors[event.anchor] = _Anchored(value, *spent)
        self._deepest = max(self._deepest, deepest)
        return value

    def _alias(self, event: Event, depth: int) -> Json:
        anchored = self._anchors.get(event.text)
        if anchored is None:
            raise _invalid(event, f"the alias *{event.text} names no earlier anchor")
        self._spend(anchored.values, anchored.characters, depth + anchored.height)
        return anchored.value

    def _scalar(self, event: Event, path: FieldPath, indent: int) -> Json:
        self._spend(0, len(event.text), len(path))
        self._check_indentation(event, indent)
        self.scalars[path] = Scalar(event.text, event.style, event.start, event.end)
        if event.tag and not _TYPED_TAG.fullmatch(event.tag):
            return event.text
        if event.style and not event.tag:
            return event.text
        value = plain_value(event.text)
        if isinstance(value, float) and not math.isfinite(value):
            raise _invalid(event, "it holds a number that JSON cannot hold")
        return value

    def _check_indentation(self, scalar: Event, indent: int) -> None:
        """The parser lets this pass between brackets, and before a closing quote."""
        if not scalar.text or scalar.style in ("|", ">"):
            return
        further_lines = _INDENTATION.findall(self._source, scalar.start, scalar.end)
        if scalar.column < indent or any(len(spaces) < indent for spaces in further_lines):
            raise _invalid(scalar, "a line of this value is not indented")

    def _sequence(self, path: FieldPath, indent: int) -> list[Json]:
        sequence: list[Json] = []
        for item in self._events:
            if item.kind == "sequence_end":
                break
            sequence.append(self._value(item, (*path, len(sequence)), indent))
        return sequence

    def _mapping(self, start: Event, path: FieldPath, indent: int) -> dict[str, Json]:
        is_in_braces = self._source.startswith("{", start.start)
        if not path and not is_in_braces:
            if "\t" in self._source[start.start - start.column : start.start]:
                raise _invalid(start, "a tab cannot indent a key")
            indent = 1
        mapping: dict[str, Json] = {}
        for key in self._events:
            if key.kind == "mapping_end":
                break
            if is_in_braces:
                self._check_indentation(key, indent)
            name = self._key(key, path)
            if name in mapping and self.repeated_key_line is None:
                self.repeated_key_line = key.line + _LINES_BEFORE
            self.lines[(*path, name)] = key.line + _LINES_BEFORE
            mapping[name] = self._value(next(self._events), (*path, name), indent)
        return mapping

    def _key(self, key: Event, path: FieldPath) -> str:
        name = key.text
        if key.kind == "alias":
            name = self._alias(key, len(path))
        if key.kind not in ("scalar", "alias") or not isinstance(name, str):
            raise _invalid(key, "a key is not plain text")
        self._spend(0, len(name), len(path))
        if key.kind == "alias":
            return name
        self.keys.append(Scalar(name, key.style, key.start, key.end))
        if key.anchor:
            self._anchors[key.anchor] = _Anchored(name, 1, len(name), 0)
        listed = value_at(self._listed, path)
        if isinstance(listed, dict) and name not in listed and not key.style:
            by_value = _spelled_by_value(name)
            if by_value in listed:
                return by_value
        return name
