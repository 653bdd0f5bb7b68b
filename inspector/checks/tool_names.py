"""Finds the tool that a misspelled or outdated name probably means."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from inspector.model.values import Json, member

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_SHORTEST_WITH_TYPO = 10
_SHORTEST_STEM = 4
_LONGEST_ENDING = 2
_MOST_WORDS = 8
_OPEN_SCHEMA = ("$ref", "allOf", "anyOf", "oneOf", "patternProperties", "then")
_VERBS_TEXT = """
    add analyze call cancel check click close convert create delete describe download edit execute fetch find
    generate get insert list load make merge move open publish query read remove rename run save search send
    set show start stop submit take update upload validate write
"""
_VERBS = frozenset(_VERBS_TEXT.split())


def _words(name: str) -> list[str]:
    """Split a name into words, ignoring case, plurals and version numbers."""
    words = (word.lower().removesuffix("s") for word in _WORD.findall(name))
    return [word for word in words if word != "v" and not word.isdigit()]


def _after_prefix(words: Sequence[str]) -> Iterator[tuple[str, ...]]:
    """Yield what is left of a name's words without a prefix of one or two words. A verb is no prefix."""
    for length in range(1, min(3, len(words))):
        if words[length - 1] in _VERBS:
            return
        yield tuple(words[length:])


def is_action(name: str) -> bool:
    """Return whether a name of several words has a verb or the word "tool", as few other names do."""
    words = _words(name)
    return len(words) > 1 and ("tool" in words or not _VERBS.isdisjoint(words))


def _stemmed(name: str) -> Iterator[tuple[str, ...]]:
    """Yield the name's words with one word cut to a stem, so that `state` and `status` match as `stat`."""
    words = [word.lower() for word in _WORD.findall(name)]
    for index in range(1, min(len(words), _MOST_WORDS)):
        word = words[index]
        for length in range(max(_SHORTEST_STEM, len(word) - _LONGEST_ENDING), len(word) + 1):
            yield (*words[:index], word[:length] + "*", *words[index + 1 :])


def _style(name: str) -> str:
    """Return the separator of a name's words, which is empty for camel case."""
    return next((separator for separator in "._-" if separator in name), "")


class ToolNames:
    """A server's tools, indexed for approximate matching."""

    def __init__(self, tools: Mapping[str, Json]) -> None:
        self._tools = tools
        self._by_words: dict[tuple[str, ...], str] = {}
        self._by_verb: dict[str, list[str]] = defaultdict(list)
        self._without_prefix: dict[tuple[str, ...], list[str]] = defaultdict(list)
        self._by_stem = {stem: tool for tool in tools for stem in _stemmed(tool)}
        self._styles = {_style(tool) for tool in tools if len(_words(tool)) > 1}
        self._subjects = {word for tool in tools for word in _words(tool)} - _VERBS
        for tool in tools:
            words = _words(tool)
            if words:
                self._by_words.setdefault(tuple(sorted(words)), tool)
                self._by_verb[words[0]].append(tool)
            for rest in _after_prefix(words):
                self._without_prefix[rest].append(tool)

    def __bool__(self) -> bool:
        return bool(self._tools)

    def __contains__(self, name: object) -> bool:
        return name in self._tools

    @cached_property
    def schema_words(self) -> frozenset[str]:
        """The words of the tools' schemas, such as arguments and their values. None is a missing tool."""
        schemas = [
            member(tool, key) for tool in self._tools.values() for key in ("inputSchema", "outputSchema")
        ]
        return frozenset(re.findall(r'"([\w.-]+)"', json.dumps(schemas)))

    def arguments(self, tool: str) -> list[str] | None:
        """Return the names of all of a tool's arguments, or `None` if its schema leaves them open."""
        schema = member(self._tools[tool], "inputSchema")
        properties = member(schema, "properties")
        if (
            not isinstance(properties, dict)
            or not properties
            or any(member(schema, key) for key in _OPEN_SCHEMA)
        ):
            return None
        if member(schema, "additionalProperties") not in (None, False):
            return None
        return list(properties)

    def resembles(self, name: str) -> bool:
        """Return whether a name is built like the tools' names: the same separator, and a verb or prefix."""
        words = _words(name)
        if len(words) < 2 or not self.has_style_of(name):
            return False
        return words[0] in _VERBS or words[0] in self._by_verb

    def has_style_of(self, name: str) -> bool:
        return _style(name) in self._styles

    def shares_subject(self, name: str) -> bool:
        """Return whether a word of the name, other than a verb, is in a tool's name."""
        return not self._subjects.isdisjoint(_words(name))

    def has_prefix_of(self, name: str) -> bool:
        """Return whether a name starts with the prefix that most of the tools have."""
        first = _words(name)[0]
        sharing = len(self._by_verb.get(first, ()))
        return first not in _VERBS and sharing > 1 and sharing * 2 > len(self._tools)

    def with_other_prefix(self, name: str, *, is_tool: bool) -> str | None:
        """Return the only tool whose name differs from this one by an added, dropped or changed prefix.

        Unless the name is known to be a tool's, the two must share an action and end alike.
        """
        words = tuple(_words(name))
        found: set[str] = set()
        for rest in (words, *_after_prefix(words)):
            if not (is_tool or is_action("_".join(rest))):
                continue
            if rest == words or len(rest) > 1:
                found.update(self._without_prefix.get(rest, ()))
            unprefixed = self._by_words.get(tuple(sorted(rest)))
            if unprefixed and rest != words:
                found.add(unprefixed)
        if not is_tool:
            found = {tool for tool in found if tool[-1] == name[-1]}
        if len(found) == 1:
            return found.pop()
        return None

    def most_similar(self, name: str) -> str | None:
        """Return a tool that may have replaced this one, as a hint."""
        from rapidfuzz import fuzz, process

        found = process.extractOne(name, self._tools.keys(), scorer=fuzz.partial_ratio, score_cutoff=85)
        return found[0] if found else None

    def closest(self, name: str) -> str | None:
        """Return the tool that a name matches except for case, separators, word order, endings or a typo."""
        words = _words(name)
        tool = self._by_words.get(tuple(sorted(words)))
        if tool and (_words(tool) == words or _style(tool) == _style(name)):
            return tool
        if len(words) < 2 or len(name) < _SHORTEST_WITH_TYPO or words[0] not in self._by_verb:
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
