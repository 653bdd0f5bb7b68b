"""Finds the tools that a skill names, and the tool that a misspelled or outdated name probably means."""

import re
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping
from typing import NamedTuple

from inspector.content import links
from inspector.model.values import Json, member

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_SHORTEST_WITH_TYPO = 10
_SHORTEST_STEM = 4
_LONGEST_ENDING = 2
_MOST_WORDS = 8
_NAME = re.compile(r"(?<![\w/$.-])(?P<server>mcp__[\w-]{1,64}?__)?(?P<name>\w++(?:[.-]\w++)*+)(?!/)")
_CALLED_A_TOOL = re.compile(r"[`*]{0,3} (?:MCP )?tool\b")
_ALLOWED_TOOLS = re.compile(r"^allowed-tools:.*(?:\n(?:[ \t]|- ).*)*", re.MULTILINE)


class NamedTool(NamedTuple):
    """The first place where a skill names a tool."""

    name: str
    path: str
    line: int


def tools_named(texts: Iterable[tuple[str, str]], names: Container[str]) -> list[NamedTool]:
    """Return the tools among `names` that a skill's Markdown names, including its `allowed-tools`.

    `texts` has the path or URI, and the whole text, of each of the skill's files.
    """
    named: dict[str, NamedTool] = {}
    for path, text in texts:
        if links.is_markdown(path):
            for offset, name in tools_in(text, names):
                if name not in named:
                    named[name] = NamedTool(name, path, text.count("\n", 0, offset) + 1)
    return list(named.values())


def tools_in(text: str, names: Container[str]) -> Iterator[tuple[int, str]]:
    """Yield the offset and name of each mention of a tool among `names`.

    A plain word like "search" needs backticks, an `mcp__` prefix, "tool" after it, or `allowed-tools`.
    """
    allowed = _ALLOWED_TOOLS.search(text)
    for found in _NAME.finditer(text):
        name = found["name"]
        if name not in names:
            continue
        is_plain_word = name.isalpha() and name[1:] == name[1:].lower()
        is_marked = found["server"] or text.endswith("`", 0, found.start())
        is_allowed = allowed and allowed.start() < found.start() < allowed.end()
        if not is_plain_word or is_marked or is_allowed or _CALLED_A_TOOL.match(text, found.end()):
            yield found.start(), name


def _words(name: str) -> list[str]:
    """Split a name into words, ignoring case, plurals and version numbers."""
    words = (word.lower().removesuffix("s") for word in _WORD.findall(name))
    return [word for word in words if word != "v" and not word.isdigit()]


def _stemmed(name: str) -> Iterator[tuple[str, ...]]:
    """Yield the name's words with one word cut to a stem, so that `state` and `status` match as `stat`."""
    words = [word.lower() for word in _WORD.findall(name)]
    for index in range(1, min(len(words), _MOST_WORDS)):
        word = words[index]
        for length in range(max(_SHORTEST_STEM, len(word) - _LONGEST_ENDING), len(word) + 1):
            yield (*words[:index], word[:length] + "*", *words[index + 1 :])


class ToolNames:
    """A server's tool names, indexed for approximate matching."""

    def __init__(self, tools: Mapping[str, Json]) -> None:
        schemas = (
            member(tool, schema, "properties")
            for tool in tools.values()
            for schema in ("inputSchema", "outputSchema")
        )
        self._names = set(tools)
        self._known = {*tools, *(name for schema in schemas if isinstance(schema, dict) for name in schema)}
        self._by_words: dict[tuple[str, ...], str] = {}
        self._by_verb: dict[str, list[str]] = defaultdict(list)
        self._by_stem = {stem: tool for tool in tools for stem in _stemmed(tool)}
        for tool in tools:
            words = _words(tool)
            if words:
                self._by_words.setdefault(tuple(sorted(words)), tool)
                self._by_verb[words[0]].append(tool)
        # A first word that all tools share is the server's prefix, which older skills leave out.
        if len(self._by_verb) == 1 and len(tools) > 1:
            for tool in tools:
                self._by_words.setdefault(tuple(sorted(_words(tool)[1:])), tool)

    def __bool__(self) -> bool:
        return bool(self._known)

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def closest(self, name: str) -> str | None:
        """Return the tool that a name almost matches. A real tool or parameter name matches none."""
        words = _words(name)
        if name in self._known or len(words) < 2:
            return None
        tool = self._by_words.get(tuple(sorted(words)))
        if tool:
            return tool
        if len(name) < _SHORTEST_WITH_TYPO or words[0] not in self._by_verb:
            return None
        for stem in _stemmed(name):
            if stem in self._by_stem:
                return self._by_stem[stem]
        from rapidfuzz.distance import DamerauLevenshtein

        # A one-letter typo, but not in the verb, where `get` and `set` are different tools.
        typos = (
            tool
            for tool in self._by_verb[words[0]]
            if DamerauLevenshtein.distance(name, tool, score_cutoff=1) == 1
        )
        return next(typos, None)
