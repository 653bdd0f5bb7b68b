"""Finds the words of a text that may be tool names, and the arguments that it shows for a tool."""

import re
from collections.abc import Container, Iterator
from itertools import chain
from typing import NamedTuple

from inspector.content.surroundings import Surroundings

_WORDS = r"(?P<whole>(?:mcp__(?P<server>[\w-]{1,64}?)__)?(?P<name>\w++(?:[.-]\w++)*+))(?!/)"
_PLAIN_WORD = r"(?<!`)[A-Za-z][a-z]*+(?!\w|[.-]\w|[`*]{0,3} (?:MCP )?tool\b)"
_ANY_NAME = re.compile(rf"(?<![\w/$.-]){_WORDS}")
# Skips a word at a time, which is faster than trying each character. A match may have no name.
_MARKED_NAME = re.compile(rf"\W*+(?:(?:(?<=[/$.-])\w++|{_PLAIN_WORD})\W*+)*+(?:{_WORDS}|\w*+)")
_ALLOWED_TOOLS = re.compile(r"^allowed-tools:.*(?:\n(?:[ \t]|- ).*)*", re.MULTILINE)
_TOOL_AFTER = re.compile(r"[`*]{0,3} (?:MCP )?tool\b(?! (?:param|arg|output|result|resp))")
_TOOL_BEFORE = re.compile(r"\b(?:call|calls|calling|invoke|tool)\W{0,3} (?:the )?\**[`\"]?$", re.IGNORECASE)
# `name(`, `name({`, or the rest of `{"name": "name", "arguments": {`.
_OPENS_ARGUMENTS = re.compile(r"\((?:\s*\{)?|\",\s*\"(?:arguments|params|input)\":\s*\{")
_IN_ARGUMENTS = re.compile(
    r"[\"']?(?P<key>\b[A-Za-z_][\w-]*+)[\"']?\s*[:=](?![=/])|\"(?:\\.|[^\"\\])*+\"|'[^'\n]*+'|(?://|#).*|[][(){},`]"
)
_LONGEST_CALL = 2000


class ToolWord(NamedTuple):
    """A word that may be a tool's name. `server` is the middle of `mcp__server__name`."""

    start: int
    end: int
    name: str
    server: str | None


def tool_mentions(text: str) -> Iterator[ToolWord]:
    """Yield each word that may name a tool.

    A plain word like "search" needs backticks, an `mcp__` prefix, "tool" after it, or `allowed-tools`.
    """
    allowed = _ALLOWED_TOOLS.search(text)
    start, end = allowed.span() if allowed else (0, 0)
    for found in chain(
        _MARKED_NAME.finditer(text, 0, start),
        _ANY_NAME.finditer(text, start, end),
        _MARKED_NAME.finditer(text, end),
    ):
        first, last = found.span("whole")
        if first >= 0 and not text.endswith(("def ", "function "), 0, first):
            yield ToolWord(first, last, found["name"], found["server"])


def tools_in(text: str, names: Container[str]) -> Iterator[ToolWord]:
    return (mention for mention in tool_mentions(text) if mention.name in names)


def is_called_a_tool(mention: ToolWord, around: Surroundings) -> bool:
    """Return whether the text says "call `name`", "the `name` tool" or the like."""
    if mention.server or _TOOL_AFTER.match(around.text, mention.end):
        return True
    return bool(_TOOL_BEFORE.search(around.line_before(mention.start)[-30:]))


def shown_arguments(mention: ToolWord, text: str) -> Iterator[tuple[int, str]]:
    """Yield the offset and name of each top-level argument, if the mention starts a call."""
    opening = _OPENS_ARGUMENTS.match(text, mention.end)
    if opening is None:
        return
    depth = 0
    expected_at: int | None = opening.end()
    for token in _IN_ARGUMENTS.finditer(text, opening.end(), opening.end() + _LONGEST_CALL):
        if token[0].startswith(("//", "#")):
            expected_at = expected_at and token.end()
            continue
        if token["key"] and depth == 0 and expected_at and not text[expected_at : token.start()].strip():
            yield token.start(), token["key"]
        depth += (token[0] in ("(", "[", "{")) - (token[0] in (")", "]", "}"))
        if depth < 0 or token[0] == "`":
            return
        expected_at = token.end() if token[0] == "," else None
