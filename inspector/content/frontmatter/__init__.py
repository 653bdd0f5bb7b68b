"""Parses the frontmatter of a SKILL.md with the YAML 1.2 core schema, as the official SDKs do."""

import json
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import takewhile

from inspector.content.frontmatter.events import Event, parse_events
from inspector.content.frontmatter.problems import FIRST_LINE, TOO_DEEP, FrontmatterError, Problem
from inspector.content.frontmatter.problems import ProblemKind as ProblemKind
from inspector.model import limits
from inspector.model.frozen import frozen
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


@frozen(slots=True)
class Scalar:
    text: str  # before it is converted to a number, a boolean or null
    style: str  # empty if plain; otherwise the quote, `|` or `>`
    start: int  # offsets into `Document.yaml`
    end: int


@dataclass
class Document:
    """A parsed Markdown file. Either `fields` or `problem` is set. Lines count from 1 in the whole file."""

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
    closing: str = ""  # the line that ends the frontmatter, as it is written

    def line_of(self, path: FieldPath) -> int | None:
        """Return the line of a field, or of its nearest parent that has one."""
        while path and path not in self.lines:
            path = path[:-1]
        return self.lines.get(path)


def parse(content: bytes, listed: Json = None) -> Document:
    """Parse a Markdown file. Errors are returned in `problem`, never raised.

    A key such as `True` is not a string, and JSON has no single spelling for it. It stays as written,
    unless the `listed` frontmatter has it in JavaScript's spelling (`true`).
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
    document = Document(body, body_line, source, opening=opening[0], closing=closing[0])
    try:
        _ValueBuilder(document, listed).build()
    except FrontmatterError as error:
        return Document(
            body, body_line, source, problem=error.problem, opening=opening[0], closing=closing[0]
        )
    return document


def body_start(text: str) -> int:
    """Return the offset of the body, without parsing the YAML."""
    opening = _OPENING.match(text)
    closing = opening and _CLOSING.search(text, opening.end())
    if closing:
        return closing.end()
    return 0


def _without_frontmatter(text: str, why: str) -> Document:
    return Document(text.removeprefix("\ufeff"), problem=Problem(ProblemKind.MISSING, why, 1))


def plain_value(text: str) -> Json:
    """Return the value of an unquoted scalar. It may be infinity or NaN, which JSON cannot represent."""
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


def _javascript_key(key: str) -> str:
    """Return an unquoted key as JavaScript writes it in JSON."""
    value = plain_value(key)
    if value is None:
        return ""
    if isinstance(value, str):
        return value
    return json.dumps(value).removesuffix(".0")


@frozen
class _Anchored:
    """A value with a YAML anchor, and its size, which counts toward the limits again for each alias."""

    value: Json
    values: int
    characters: int
    height: int


class _ValueBuilder:
    """Fills in a document from the parser's events. Aliases count toward the limits as if expanded."""

    def __init__(self, document: Document, listed: Json) -> None:
        self._document = document
        self._listed = listed
        self._events = parse_events(document.yaml)
        self._anchors: dict[str, _Anchored] = {}
        self._values = self._characters = self._deepest = 0

    def build(self) -> None:
        self._count(0, len(self._document.yaml.encode()), 0)
        self._characters = 0
        roots = [self._value(next(self._events), ()) for _document_start in self._events]
        if len(roots) != 1 or not isinstance(roots[0], dict):
            raise FrontmatterError(
                ProblemKind.INVALID, "it is not one mapping of fields to values", FIRST_LINE
            )
        self._document.fields = roots[0]

    def _count(self, values: int, characters: int, depth: int) -> None:
        self._values += values
        self._characters += characters
        self._deepest = max(self._deepest, depth)
        if depth > limits.FRONTMATTER_DEPTH:
            raise FrontmatterError(ProblemKind.LIMIT, TOO_DEEP)
        if self._values > limits.FRONTMATTER_VALUES:
            raise FrontmatterError(ProblemKind.LIMIT, f"it has over {limits.FRONTMATTER_VALUES:,} values")
        if self._characters > limits.FRONTMATTER_BYTES:
            raise FrontmatterError(
                ProblemKind.LIMIT, f"it has over {show_size(limits.FRONTMATTER_BYTES)} of text"
            )

    def _value(self, event: Event, path: FieldPath) -> Json:
        self._document.lines.setdefault(path, event.line)
        if event.kind == "alias":
            return self._alias(event, len(path))
        if event.tag:
            self._document.has_tags = True

        values = self._values
        characters = self._characters
        deepest = self._deepest
        self._deepest = 0
        self._count(1, len(event.text), len(path))
        value: Json
        if event.kind == "scalar":
            value = self._scalar(event, path)
        elif event.kind == "sequence_start":
            value = [self._value(item, (*path, index)) for index, item in enumerate(self._children())]
        else:
            value = self._mapping(path)
        if event.anchor:
            size = (self._values - values, self._characters - characters, self._deepest - len(path))
            self._anchors[event.anchor] = _Anchored(value, *size)
        self._deepest = max(self._deepest, deepest)
        return value

    def _children(self) -> Iterator[Event]:
        """Yield the first event of each item or key, up to the end of the current collection."""
        return takewhile(lambda event: not event.kind.endswith("_end"), self._events)

    def _alias(self, event: Event, depth: int) -> Json:
        anchored = self._anchors.get(event.text)
        if anchored is None:
            raise event.error(f"the alias *{event.text} has no anchor before it")
        self._count(anchored.values, anchored.characters, depth + anchored.height)
        return anchored.value

    def _scalar(self, event: Event, path: FieldPath) -> Json:
        self._document.scalars[path] = Scalar(event.text, event.style, event.start, event.end)
        if event.tag and not _TYPED_TAG.fullmatch(event.tag):
            return event.text
        if event.style and not event.tag:
            return event.text
        value = plain_value(event.text)
        if isinstance(value, float) and not math.isfinite(value):
            raise event.error("it has a number that JSON cannot represent")
        return value

    def _mapping(self, path: FieldPath) -> dict[str, Json]:
        mapping: dict[str, Json] = {}
        for key in self._children():
            name = self._key(key, path)
            if name in mapping and self._document.repeated_key_line is None:
                self._document.repeated_key_line = key.line
            self._document.lines[(*path, name)] = key.line
            mapping[name] = self._value(next(self._events), (*path, name))
        return mapping

    def _key(self, key: Event, path: FieldPath) -> str:
        name = key.text
        if key.kind == "alias":
            name = self._alias(key, len(path))
        if key.kind not in ("scalar", "alias") or not isinstance(name, str):
            raise key.error("a key is not a string")
        self._count(0, len(name), len(path))
        if key.kind == "alias":
            return name
        self._document.keys.append(Scalar(name, key.style, key.start, key.end))
        if key.anchor:
            self._anchors[key.anchor] = _Anchored(name, 1, len(name), 0)
        listed = value_at(self._listed, path)
        if isinstance(listed, dict) and name not in listed and not key.style:
            in_json = _javascript_key(name)
            if in_json in listed:
                return in_json
        return name
