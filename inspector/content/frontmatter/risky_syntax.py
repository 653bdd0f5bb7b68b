"""Finds valid YAML syntax that some host's parser rejects."""

import re
from collections.abc import Iterator
from enum import Enum

from inspector.content.frontmatter import Document, plain_value
from inspector.content.frontmatter.problems import FIRST_LINE

MAX_DEPTH = 32  # in the official SDKs


class RiskySyntax(Enum):
    """A kind of syntax, and a fix that every host accepts. Baselines store `phrase`, so keep its words."""

    BOM = ("a byte order mark before `---`", "Save the file as UTF-8 without a BOM.")
    SPACE_AFTER_OPENING = ("white space after `---`", "End the line right after `---`.")
    ANCHOR = ("an anchor", "Remove the `&name`, and write the value out wherever it is used.")
    ALIAS = ("an alias", "Write the value out in place of the `*name`.")
    TAG = ("a tag", "Remove the `!tag`, and quote the value if it is a string.")
    WRAPPED_QUOTES = (
        "a quoted value that goes on over several lines",
        "Put it on one line, or write `>-` and then the indented text without quotes."
        " With PyYAML, dump with `width=float('inf')`.",
    )
    WRAPPED_BRACKETS = (
        "brackets that close on a later line",
        "Put them on one line, or write each item on an indented line of its own, without brackets.",
    )
    OUTER_BRACES = ("braces around all the fields", "Write each field as `key: value` on its own line.")
    LOOSE_PAIR = (
        "a pair in brackets that is not written `{key: value}`",
        "Write `{key: value}`, with a space after the colon and `null` for no value.",
    )
    INDENTATION_DIGIT = (
        "a digit after `|` or `>`",
        "Remove the digit and do not begin the text with a space, or quote the text on one line.",
    )
    EXPLICIT_KEY = ("a `?` where a key may begin", "Write `key: value`, and quote text that begins with `?`.")
    TYPED_KEY = ("a key that is a number, a boolean or null", 'Quote the key, as in `"1": value`.')
    PROTO_KEY = ("the key `__proto__`", "Rename the key.")
    SPACE_BEFORE_COLON = ("a space between a quoted key and its colon", "Remove the space.")
    TAB = ("a tab before or between the parts of a field", "Use spaces, and leave blank lines empty.")
    DOCUMENT_MARKER = ("a `...` or `---` marker", "Remove the marker.")
    ODD_CHARACTER = (
        "a character that parsers disagree on (U+0085, U+2028, U+2029, U+FEFF or a lone CR)",
        r"Remove it, or write it as an escape such as `\u2028` between double quotes.",
    )
    LONE_CARRIAGE_RETURN = ("a line that ends in a lone CR", "End lines with LF or CRLF.")
    SURROGATE_PAIR = (
        "an escaped surrogate pair",
        r"Write the character itself, or one long escape such as `\U0001F680`.",
    )
    DEEP_NESTING = (f"over {MAX_DEPTH} levels of nesting", "Flatten the value.")

    def __init__(self, phrase: str, fix: str) -> None:
        self.phrase = phrase
        self.fix = fix


_IN_TEXT = {
    RiskySyntax.ODD_CHARACTER: re.compile(r"[\x85\u2028\u2029\ufeff]|\r(?!\n)"),
    RiskySyntax.LONE_CARRIAGE_RETURN: re.compile(r"\r(?!\n)"),
}
_IN_OUTLINE = {
    RiskySyntax.ANCHOR: re.compile(r"&"),
    RiskySyntax.ALIAS: re.compile(r"\*"),
    RiskySyntax.TAG: re.compile(r"!"),
    RiskySyntax.WRAPPED_QUOTES: re.compile(r"Q\r?\n"),
    RiskySyntax.INDENTATION_DIGIT: re.compile(r"[|>][+-]?[1-9]"),
    RiskySyntax.EXPLICIT_KEY: re.compile(r"\?|^[ -]*+W|W[,\]}]", re.MULTILINE),
    RiskySyntax.SPACE_BEFORE_COLON: re.compile(r'^[ -]*+Q++"[ \t]++:', re.MULTILINE),
    RiskySyntax.TAB: re.compile(r"^ *+\t[ \t]*+[^\s]", re.MULTILINE),
    RiskySyntax.DOCUMENT_MARKER: re.compile(r"^(\.\.\.|---|%)", re.MULTILINE),
}
_BRACKETED_PART = re.compile(r"[\[\]{},:\n]|[^\[\]{},:\s](?:[^\[\]{},:\n]*+)")
_SURROGATE_ESCAPE = re.compile(r"(?<!\\)(?:\\\\)*+\\u[dD][89abAB]")
_COMMENT = re.compile(r"(?<![^\s])#[^\r\n]*")
_NOT_SPACE = re.compile(r"[^ \t\r\n]")
_NOT_NEWLINE = re.compile(r"[^\r\n]")
_NAME = re.compile(r"(?<=[&*])[^\s\[\]{},]+|(?<=!)(?:<[^>]*>|[^\s\[\]{},]+)")


def find_risky_syntax(document: Document) -> dict[RiskySyntax, int]:
    """Return the first line that has each kind of risky syntax. Most kinds need a document that parsed."""
    lines = {}
    if document.opening.startswith("\ufeff"):
        lines[RiskySyntax.BOM] = 1
    if not document.opening.rstrip("\r\n").endswith("-"):
        lines[RiskySyntax.SPACE_AFTER_OPENING] = 1
    for syntax, offset in _offsets(document):
        if syntax not in lines:
            lines[syntax] = document.yaml.count("\n", 0, offset) + FIRST_LINE
    for path, line in document.lines.items():
        if len(path) > MAX_DEPTH:
            lines.setdefault(RiskySyntax.DEEP_NESTING, line)
    return lines


def _offsets(document: Document) -> Iterator[tuple[RiskySyntax, int]]:
    yield from _matches(_IN_TEXT, document.yaml)
    if document.fields is None:
        return
    outline = _outline(document)
    yield from _matches(_IN_OUTLINE, outline)
    if outline.lstrip().startswith("{"):
        yield RiskySyntax.OUTER_BRACES, outline.index("{")
    if "[" in outline or "{" in outline:
        yield from _in_brackets(outline)
    for key in document.keys:
        if key.text == "__proto__":
            yield RiskySyntax.PROTO_KEY, key.start
        if not key.style and not isinstance(plain_value(key.text), str):
            yield RiskySyntax.TYPED_KEY, key.start
    for scalar in (*document.keys, *document.scalars.values()):
        if scalar.style == '"' and _SURROGATE_ESCAPE.search(document.yaml, scalar.start, scalar.end):
            yield RiskySyntax.SURROGATE_PAIR, scalar.start


def _matches(patterns: dict[RiskySyntax, re.Pattern[str]], text: str) -> Iterator[tuple[RiskySyntax, int]]:
    for syntax, pattern in patterns.items():
        found = pattern.search(text)
        if found:
            yield syntax, found.start()


def _outline(document: Document) -> str:
    """Return the YAML with only its punctuation left, at the same offsets.

    Text becomes `x`, or `W` for a leading `?`. Quoted text becomes `Q`, up to a closing `"`.
    """
    source = document.yaml
    parts = []
    done = 0
    for scalar in sorted((*document.keys, *document.scalars.values()), key=lambda scalar: scalar.start):
        written = source[scalar.start : scalar.end]
        if not written:
            continue
        parts.append(source[done : scalar.start])
        if scalar.style in ("'", '"'):
            parts.append(_NOT_NEWLINE.sub("Q", written[:-1]) + '"')
        elif scalar.style:
            parts.append("x" * len(written))
        elif written.startswith("?"):
            parts.append("W" + _NOT_SPACE.sub("x", written[1:]))
        else:
            parts.append(_NOT_SPACE.sub("x", written))
        done = scalar.end
    parts.append(source[done:])
    without_comments = _COMMENT.sub(lambda comment: " " * len(comment[0]), "".join(parts))
    return _NAME.sub(lambda name: "x" * len(name[0]), without_comments)


def _in_brackets(outline: str) -> Iterator[tuple[RiskySyntax, int]]:
    opened: list[str] = []
    previous = ""
    is_after_key = False
    for found in _BRACKETED_PART.finditer(outline):
        part = found[0]
        if opened:
            in_braces = opened[-1] == "{"
            no_value = previous == ":" and part in ",}"
            no_colon = is_after_key and part != ":"
            if part == "\n":
                yield RiskySyntax.WRAPPED_BRACKETS, found.start()
            elif no_value or no_colon or (part == ":" and not in_braces):
                yield RiskySyntax.LOOSE_PAIR, found.start()
            is_after_key = in_braces and previous in "{," and part != "}"
        if part in "[{":
            opened.append(part)
        elif part in "]}" and opened:
            opened.pop()
        previous = part
