"""Suggests frontmatter lines. Each is parsed before it is suggested."""

import json
import re
from itertools import takewhile

from inspector.content import frontmatter
from inspector.content.frontmatter import Document
from inspector.content.frontmatter.problems import FIRST_LINE
from inspector.model import limits
from inspector.model.values import Json

_MOST_CHARACTERS = 1_100  # the longest valid description, with its key
_FIELD = re.compile(r" *([\w-]+):[ \t]+([^|>\s].*)")
_IN_FRONTMATTER = re.compile(r"[\w-]+:|[\s#]|$")


def _reads_as(line: str, key: str, text: str) -> bool:
    if len(line) > _MOST_CHARACTERS:
        return False
    return frontmatter.parse(f"---\n{line}\n---\n".encode(errors="replace")).fields == {key: text}


def quoted_line(key: str, text: str) -> str | None:
    """Return the field in double quotes, which every YAML parser reads the same way."""
    line = f"{key}: {json.dumps(text, ensure_ascii=False)}"
    return line if _reads_as(line, key, text) else None


def plain_line(key: str, text: str) -> str | None:
    """Return the field on one line with no quotes, if code that splits lines at colons reads it too."""
    text = " ".join(text.split())
    line = f"{key}: {text}"
    if ":" in text or text.strip("\"'") != text or not _reads_as(line, key, text):
        return None
    return line


def string_line(key: str, text: str) -> str | None:
    """Return the field with quotes only if it needs them."""
    return plain_line(key, text) or quoted_line(key, text)


def _fields(lines: list[str]) -> dict[str, Json] | None:
    return frontmatter.parse("\n".join(["---", *lines, "---", ""]).encode()).fields


def fields_if_closed(document: Document) -> dict[str, Json] | None:
    """Return the fields of frontmatter that is not closed, if it ended before the first prose."""
    lines = document.body[: limits.FRONTMATTER_BYTES].split("\n")[1:]
    return _fields(list(takewhile(_IN_FRONTMATTER.match, lines)))


def fix_for_invalid_yaml(document: Document) -> tuple[str, dict[str, Json]] | None:
    """Return an edit that makes the frontmatter parse, if one is found, and the fields after it."""
    lines = document.yaml.split("\n")
    if fields := _fields([re.sub(r"^\s+", lambda indent: indent[0].expandtabs(2), line) for line in lines]):
        return "Indent with spaces, not tabs.", fields
    number = (document.problem and document.problem.line) or FIRST_LINE
    # The parser may notice the problem only on the next line.
    for index in (number - FIRST_LINE, number - FIRST_LINE - 1):
        field = _FIELD.fullmatch(lines[index].rstrip()) if 0 <= index < len(lines) else None
        if field is None:
            continue
        key, text = field.groups()
        is_quoted = len(text) > 1 and text[0] == text[-1] and text[0] in "\"'"
        line = quoted_line(key, text[1:-1] if is_quoted else text)
        edited = [*lines[:index], lines[index][: field.start(1)] + (line or ""), *lines[index + 1 :]]
        if line and (fields := _fields(edited)):
            step = "Escape the quotes and backslashes in the value" if is_quoted else "Quote the whole value"
            return f"{step}: `{line}`", fields
    return None
