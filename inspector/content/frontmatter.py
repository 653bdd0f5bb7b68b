"""The frontmatter of a SKILL.md, typed by the YAML 1.2 core schema as the official SDKs type it."""

import math
import re
from dataclasses import dataclass, field
from enum import StrEnum

import yaml

from inspector.model import limits
from inspector.model.text import show_size
from inspector.model.values import FieldPath, Json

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
_TYPED_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("null", "bool", "int", "float")}
# libyaml scans YAML 1.1, in which these break lines; it is shown private characters in their place.
_OLD_BREAKS = "\x85\u2028\u2029"
_OLD_BREAK = re.compile(f"[{_OLD_BREAKS}]")
_HIDE_BREAKS = str.maketrans(_OLD_BREAKS, "\U0010fff0\U0010fff1\U0010fff2")
_SHOW_BREAKS = {hidden: shown for shown, hidden in _HIDE_BREAKS.items()}
_PAIR = re.compile(r"\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}")
# libyaml counts from 0, and the opening `---` is line 1.
_FIRST_LINE = 2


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


class Feature(StrEnum):
    """YAML that some hosts refuse."""

    ALIAS = "an alias"
    TAG = "a tag"
    REPEATED_KEY = "a repeated key"
    OLD_LINE_BREAK = "a character that only YAML 1.1 takes for a line break"
    SURROGATE_PAIR = "an escaped surrogate pair"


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
    features: dict[Feature, int] = field(default_factory=dict)  # the first line of each

    def line_of(self, path: FieldPath) -> int | None:
        """The line of a field, or of the nearest one around it."""
        while path and path not in self.lines:
            path = path[:-1]
        return self.lines.get(path)


def parse(content: bytes) -> Document:
    """Never raises: what is wrong is in `problem`."""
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
    document = _read(source, body, body_line)
    if document.problem and "tab character where" in document.problem.message:
        # A block scalar's text may begin with a tab, which libyaml alone takes for indentation.
        retried = _read(source, body, body_line, yaml.BaseLoader)
        if not retried.problem:
            document = retried
    pair = _PAIR.search(source)
    if pair and document.problem and "escape" in document.problem.message:
        # JSON's way to write an emoji is valid YAML 1.2, but libyaml knows only the long escape.
        joined = _PAIR.sub(_long_escape, source)
        document = _read(joined, body, body_line)
        document.features[Feature.SURROGATE_PAIR] = source.count("\n", 0, pair.start()) + _FIRST_LINE
    return document


def _without_frontmatter(text: str, why: str) -> Document:
    return Document(text.removeprefix("\ufeff"), problem=Problem(ProblemKind.MISSING, why, 1))


def _long_escape(pair: re.Match[str]) -> str:
    character = bytes.fromhex(pair[0].replace("\\u", "")).decode("utf-16-be")
    return f"\\U{ord(character):08x}"


def _read(source: str, body: str, body_line: int, loader: Json = yaml.CBaseLoader) -> Document:
    reader = _Reader(source, loader)
    try:
        fields = reader.read()
    except _Refused as refusal:
        return Document(body, body_line, source, problem=refusal.problem, features=reader.features)
    return Document(body, body_line, source, fields, None, reader.lines, reader.scalars, reader.features)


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


def _with_breaks_shown(event: Json) -> Json:
    if isinstance(event, yaml.ScalarEvent):
        event.value = event.value.translate(_SHOW_BREAKS)
    return event


def _line_of(event: Json) -> int:
    return int(event.start_mark.line) + _FIRST_LINE


class _Refused(Exception):
    def __init__(self, kind: ProblemKind, message: str, line: int | None = None, column: int | None = None):
        self.problem = Problem(kind, message, line, column)


@dataclass(frozen=True)
class _Anchored:
    value: Json
    values: int
    characters: int
    height: int


class _Reader:
    """Builds values from libyaml's events, and counts what aliases would expand to."""

    def __init__(self, source: str, loader: Json) -> None:
        self._source = source
        self._loader = loader
        self._anchors: dict[str, _Anchored] = {}
        self._values = self._characters = self._deepest = 0
        self.lines: dict[FieldPath, int] = {}
        self.scalars: dict[FieldPath, Scalar] = {}
        self.features: dict[Feature, int] = {}

    def read(self) -> dict[str, Json]:
        source = self._source
        old_break = _OLD_BREAK.search(source)
        if old_break:
            self.features[Feature.OLD_LINE_BREAK] = source.count("\n", 0, old_break.start()) + _FIRST_LINE
            source = source.translate(_HIDE_BREAKS)
        encoded = source.encode()
        self._spend(0, len(encoded), 0)
        self._characters = 0
        self._events = yaml.parse(encoded, self._loader)
        if old_break:
            self._events = map(_with_breaks_shown, self._events)
        try:
            documents = [
                self._value(next(self._events), ())
                for event in self._events
                if isinstance(event, yaml.DocumentStartEvent)
            ]
        except yaml.MarkedYAMLError as error:
            if "nesting" in str(error.problem):  # libyaml looks ahead, so its own limit can come before ours
                self._spend(0, 0, limits.FRONTMATTER_DEPTH + 1)
            mark = error.problem_mark
            if mark is None:
                raise _Refused(ProblemKind.INVALID, str(error.problem)) from error
            line = mark.line + _FIRST_LINE
            raise _Refused(ProblemKind.INVALID, str(error.problem), line, mark.column + 1) from error
        except yaml.reader.ReaderError as error:
            line = encoded.count(b"\n", 0, error.position) + _FIRST_LINE
            raise _Refused(ProblemKind.INVALID, error.reason, line) from error
        except (ValueError, OverflowError) as error:
            raise _Refused(ProblemKind.INVALID, "an escape names no character", _FIRST_LINE) from error
        if len(documents) != 1 or not isinstance(documents[0], dict):
            raise _Refused(ProblemKind.INVALID, "it is not one mapping of fields to values", _FIRST_LINE)
        return documents[0]

    def _spend(self, values: int, characters: int, depth: int) -> None:
        self._values += values
        self._characters += characters
        self._deepest = max(self._deepest, depth)
        if depth > limits.FRONTMATTER_DEPTH:
            raise _Refused(ProblemKind.LIMIT, f"it nests deeper than {limits.FRONTMATTER_DEPTH} levels")
        if self._values > limits.FRONTMATTER_VALUES:
            raise _Refused(ProblemKind.LIMIT, f"it holds over {limits.FRONTMATTER_VALUES:,} values")
        if self._characters > limits.FRONTMATTER_BYTES:
            raise _Refused(ProblemKind.LIMIT, f"it holds over {show_size(limits.FRONTMATTER_BYTES)} of text")

    def _value(self, event: Json, path: FieldPath) -> Json:
        line = _line_of(event)
        self.lines.setdefault(path, line)
        if isinstance(event, yaml.AliasEvent):
            return self._alias(str(event.anchor), line, len(path))
        if event.tag:
            self.features.setdefault(Feature.TAG, line)

        values = self._values
        characters = self._characters
        deepest = self._deepest
        self._deepest = 0
        self._spend(1, 0, len(path))
        value: Json
        if isinstance(event, yaml.ScalarEvent):
            value = self._scalar(event, path, line)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = self._sequence(path)
        else:
            value = self._mapping(path)
        if event.anchor:
            spent = (self._values - values, self._characters - characters, self._deepest - len(path))
            self._anchors[event.anchor] = _Anchored(value, *spent)
        self._deepest = max(self._deepest, deepest)
        return value

    def _alias(self, name: str, line: int, depth: int) -> Json:
        self.features.setdefault(Feature.ALIAS, line)
        anchored = self._anchors.get(name)
        if anchored is None:
            raise _Refused(ProblemKind.INVALID, f"the alias *{name} names no earlier anchor", line)
        self._spend(anchored.values, anchored.characters, depth + anchored.height)
        return anchored.value

    def _scalar(self, event: Json, path: FieldPath, line: int) -> Json:
        self._spend(0, len(event.value), len(path))
        self.scalars[path] = Scalar(
            event.value, event.style or "", event.start_mark.index, event.end_mark.index
        )
        is_plain = not event.tag and not event.style
        if not is_plain and event.tag not in _TYPED_TAGS:
            return event.value
        value = plain_value(event.value)
        if isinstance(value, float) and not math.isfinite(value):
            raise _Refused(ProblemKind.INVALID, "it holds a number that JSON cannot hold", line)
        return value

    def _sequence(self, path: FieldPath) -> list[Json]:
        sequence: list[Json] = []
        for item in self._events:
            if isinstance(item, yaml.SequenceEndEvent):
                break
            sequence.append(self._value(item, (*path, len(sequence))))
        return sequence

    def _mapping(self, path: FieldPath) -> dict[str, Json]:
        mapping: dict[str, Json] = {}
        for key in self._events:
            if isinstance(key, yaml.MappingEndEvent):
                break
            line = _line_of(key)
            if not isinstance(key, yaml.ScalarEvent):
                raise _Refused(ProblemKind.INVALID, "a key is not plain text", line)
            if key.value in mapping:
                self.features.setdefault(Feature.REPEATED_KEY, line)
            self._spend(0, len(key.value), len(path))
            self.lines[(*path, key.value)] = line
            mapping[key.value] = self._value(next(self._events), (*path, key.value))
        return mapping
