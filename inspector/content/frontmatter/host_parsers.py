"""Predicts which hosts lose a skill because of its frontmatter, and why.

The TypeScript SDK has its own parser for a subset of YAML 1.2. The Python SDK and fast-agent both use
libyaml, which is called here the way they call it. FastMCP uses PyYAML's own parser, written in Python.
The Copilot runtime uses serde_yaml.
"""

import contextlib
import datetime
import json
import re
from collections.abc import Iterable
from enum import StrEnum
from typing import TypeAlias

import yaml

from inspector.content.frontmatter import Document, ProblemKind, plain_value, serde_yaml
from inspector.content.frontmatter.risky_syntax import MAX_DEPTH, RiskySyntax, find_risky_syntax
from inspector.content.frontmatter.yaml_1_1 import keys_lost_in_1_1
from inspector.model import limits
from inspector.model.frozen import frozen
from inspector.model.text import shorten
from inspector.model.values import FieldPath, Json, differences, member, same, show_path


class HostParser(StrEnum):
    """The frontmatter parser that a host uses."""

    TYPESCRIPT_SDK = "typescript-sdk"
    PYTHON_SDK = "python-sdk"
    FAST_AGENT = "fast-agent"
    FASTMCP = "fastmcp"
    COPILOT = "copilot"

    @property
    def title_in_text(self) -> str:
        return _TITLES[self]


_TITLES = {
    HostParser.TYPESCRIPT_SDK: "the TypeScript SDK",
    HostParser.PYTHON_SDK: "the Python SDK",
    HostParser.FAST_AGENT: "fast-agent",
    HostParser.FASTMCP: "FastMCP",
    HostParser.COPILOT: "the Copilot runtime",
}


@frozen
class ParserFailure:
    """Why a host's parser rejects or misreads frontmatter."""

    kind: str  # has no line number, because baselines store it
    why: str  # such as "line 4 has an alias"
    line: int | None
    fix: str
    is_misreading: bool = False  # the YAML parses, but its values differ from the entry's


_Lines: TypeAlias = dict[RiskySyntax, int]

_TYPESCRIPT_ACCEPTS = {RiskySyntax.BOM, RiskySyntax.ODD_CHARACTER, RiskySyntax.SURROGATE_PAIR}
_PYTHON_REJECTS = (RiskySyntax.ALIAS, RiskySyntax.TAG, RiskySyntax.ODD_CHARACTER)
_PYTHON_MAX_CHARACTERS = 65_536
# fast-agent passes the fields as keyword arguments, so these names clash with the function's own parameters.
_FAST_AGENT_RESERVED_KEYS = ("content", "handler", "self")
_FAST_AGENT_BOUNDARY = re.compile(r"^-{3,}\s*$", re.MULTILINE)
_BARE_DELIMITER = re.compile(r"\ufeff?---(?:\r?\n)?")
_UNLIKE_LIBYAML = re.compile(r"[\t?]|<<")  # where FastMCP's parser may be stricter
_REWRITE = 'Write the field as `key: "value"` on one line.'
# Most frontmatter is plain fields and lists that all hosts parse alike, so it needs no second parse.
# The class names what it excludes, because a wide range takes milliseconds to compile.
_TEXT = r"[^\0-\x1f\x7f-\x9f\u2028\u2029\ufeff-\U0010ffff]*+"
_KEY = r"(?!(?i:yes|no|on|off|true|false|null|content|handler|self):)[A-Za-z][A-Za-z0-9_-]{0,99}:"
_WORDS = rf"(?!(?i:yes|no|on|off)\b)[A-Za-z]{_TEXT}"
_QUOTED = r"""(?:"[ !#-\[\]-~]*+"|'[ -&(-~]*+')"""
_END = r"\r?\n"
_SIMPLE = re.compile(
    rf"(?: {{0,8}}{_KEY}(?: (?:{_WORDS}|{_QUOTED}))?{_END}"
    rf"| {{0,8}}- (?![^\n]*:){_WORDS}{_END}"
    rf"|{_KEY} [>|]-?{_END}(?:  [!-~]{_TEXT}{_END})++)++"
)


def losses(document: Document, listed: Json = None) -> dict[HostParser, ParserFailure]:
    """Return the parsers that reject the frontmatter, or get values that differ from `listed`.

    `listed` defaults to the document's own fields. A parser may accept a document that is not valid
    YAML 1.2. A document over our limits gets no prediction.
    """
    problem = document.problem
    if problem and problem.kind is ProblemKind.LIMIT:
        return {}
    if listed is None:
        listed = document.fields
    if problem and (problem.kind is not ProblemKind.INVALID or listed is None):
        return dict.fromkeys(HostParser, _unreadable(document))
    if _is_simple(document) and same(listed, document.fields):
        return {}
    risky = find_risky_syntax(document)
    found = {
        HostParser.TYPESCRIPT_SDK: _in_typescript(document, risky, listed),
        HostParser.PYTHON_SDK: _in_python(document, risky, listed),
        HostParser.FAST_AGENT: _in_fast_agent(document, risky, listed),
        HostParser.FASTMCP: _in_fastmcp(document, risky, listed),
        HostParser.COPILOT: _in_copilot(document, risky, listed),
    }
    return {parser: failure for parser, failure in found.items() if failure}


def _is_simple(document: Document) -> bool:
    if document.problem or document.repeated_key_line or document.opening not in ("---\n", "---\r\n"):
        return False
    if not _BARE_DELIMITER.fullmatch(document.closing):
        return False
    return len(document.yaml) < _PYTHON_MAX_CHARACTERS // 2 and bool(_SIMPLE.fullmatch(document.yaml))


def _in_typescript(document: Document, risky: _Lines, listed: Json) -> ParserFailure | None:
    if document.problem:
        return _unreadable(document)
    if document.repeated_key_line:
        return _repeated_key(document)
    rejected = [syntax for syntax in (*_PYTHON_REJECTS, *risky) if syntax not in _TYPESCRIPT_ACCEPTS]
    return _first_of(rejected, risky) or _misreading(document, document.fields, listed)


def _in_python(document: Document, risky: _Lines, listed: Json) -> ParserFailure | None:
    if failure := _first_of(_PYTHON_REJECTS, risky):
        return failure
    if document.repeated_key_line:
        return _repeated_key(document)
    text = document.opening.removeprefix("\ufeff") + document.yaml
    if len(text) > _PYTHON_MAX_CHARACTERS:
        why = f"the frontmatter has over {_PYTHON_MAX_CHARACTERS:,} characters"
        return ParserFailure("length", why, None, "Move long values into the body.")
    try:
        if _nests_deeper(text, MAX_DEPTH):
            return _has_syntax(RiskySyntax.DEEP_NESTING, risky.get(RiskySyntax.DEEP_NESTING))
        if document.problem and any(map(_is_alias_or_tagged, yaml.parse(text, yaml.CBaseLoader))):
            return _unreadable(document)
        fields = _by_core_schema(yaml.compose(text, yaml.CBaseLoader))
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        return _libyaml_failure(document, risky, error)
    return _misreading(document, fields, listed)


def _in_fast_agent(document: Document, risky: _Lines, listed: Json) -> ParserFailure | None:
    if RiskySyntax.BOM in risky:
        return _has_syntax(RiskySyntax.BOM, 1)
    for key in _FAST_AGENT_RESERVED_KEYS:
        if key in listed:
            fix = "Rename the field, or move it under `metadata`."
            return ParserFailure("reserved key", f"a field is named `{key}`", document.line_of((key,)), fix)
    # The merge keys (`<<`) of an invalid document were not checked against our limits, so do not expand them.
    if document.problem and "<<" in document.yaml and "*" in document.yaml:
        return _unreadable(document)
    text = "\n" + _FAST_AGENT_BOUNDARY.split(document.yaml.replace("\r\n", "\n"), maxsplit=1)[0]
    try:
        if document.problem and _nests_deeper(text, limits.FRONTMATTER_DEPTH):
            return _unreadable(document)
        fields = yaml.load(text, yaml.CSafeLoader)
    except (yaml.YAMLError, ValueError, OverflowError, LookupError, AttributeError, TypeError) as error:
        return _libyaml_failure(document, risky, error)
    path = _first_strict_difference(fields, listed, (), dates_match=True)
    if path is None:
        # A date passes fast-agent's comparison, but fast-agent then requires these two fields to be strings.
        for key in ("name", "description"):
            if isinstance(member(fields, key), datetime.date):
                return _misread_at(document, (key,))
        return None
    causes = (RiskySyntax.TYPED_KEY, RiskySyntax.ODD_CHARACTER, RiskySyntax.TAG)
    return _first_of(causes, risky) or _misread_at(document, path)


class _FastMcpLoader(yaml.SafeLoader):
    """Rejects aliases, and keys that repeat or are not strings. It does not know the merge key, `<<`."""

    def compose_node(self, parent: Json, index: Json) -> Json:
        if self.check_event(yaml.AliasEvent):
            raise ValueError("an alias")
        return super().compose_node(parent, index)

    def construct_mapping(self, node: Json, deep: bool = False) -> Json:
        fields = {}
        for key_node, value_node in node.value:
            key = self.construct_object(key_node, deep)
            if not isinstance(key, str) or key in fields:
                raise ValueError("a key that repeats or is not a string")
            fields[key] = self.construct_object(value_node, deep)
        return fields


def _agrees_in_libyaml(text: str, listed: Json) -> bool:
    """Return whether FastMCP gets `listed`, as far as libyaml, which is several times faster, can tell."""
    if _UNLIKE_LIBYAML.search(text):
        return False
    try:
        return (
            _first_strict_difference(yaml.load(text, yaml.CSafeLoader), listed, (), dates_match=False) is None
        )
    except (yaml.YAMLError, ValueError, OverflowError):
        return False


def _in_fastmcp(document: Document, risky: _Lines, listed: Json) -> ParserFailure | None:
    for line, delimiter in ((1, document.opening), (document.yaml.count("\n") + 2, document.closing)):
        if not _BARE_DELIMITER.fullmatch(delimiter):
            return ParserFailure("delimiter", f"line {line} has a space after `---`", line, "Remove it.")
    if document.repeated_key_line:
        return _repeated_key(document)
    if not risky and not document.problem and _agrees_in_libyaml(document.yaml, listed):
        return None
    try:
        fields = yaml.load("\n" + document.yaml, _FastMcpLoader)
    except RecursionError:
        return _has_syntax(RiskySyntax.DEEP_NESTING, risky.get(RiskySyntax.DEEP_NESTING))
    except (yaml.YAMLError, ValueError, OverflowError, LookupError, AttributeError, TypeError) as error:
        known = _first_of((RiskySyntax.ALIAS, RiskySyntax.TYPED_KEY), risky)
        if not known and not isinstance(error, yaml.YAMLError) and (keys := keys_lost_in_1_1(document)):
            return _misread_at(document, keys[0])
        return known or _libyaml_failure(document, risky, error)
    path = _first_strict_difference(fields, listed, (), dates_match=False)
    if path is None:
        return None
    # It compares the two as JSON text, in which an escaped surrogate pair equals its character.
    with contextlib.suppress(TypeError, ValueError):
        if json.dumps(fields, sort_keys=True) == json.dumps(listed, sort_keys=True):
            return None
    return _first_of((RiskySyntax.ODD_CHARACTER, RiskySyntax.TAG), risky) or _misread_at(document, path)


def _in_copilot(document: Document, risky: _Lines, listed: Json) -> ParserFailure | None:
    if document.repeated_key_line:
        return _repeated_key(document)
    text = "\n" + document.yaml
    try:
        if document.problem and _nests_deeper(text, limits.FRONTMATTER_DEPTH):
            return _unreadable(document)
        fields = serde_yaml.load(text)
    except yaml.YAMLError as error:
        return _libyaml_failure(document, risky, error)
    except (ValueError, RecursionError) as error:
        known = _first_of((RiskySyntax.TAG, RiskySyntax.TYPED_KEY, RiskySyntax.ALIAS), risky)
        return known or ParserFailure("serde_yaml", shorten(str(error), 100), None, "Quote the key or value.")
    failure = _misreading(document, fields, listed)
    return failure and (_first_of((RiskySyntax.ODD_CHARACTER,), risky) or failure)


def _nests_deeper(text: str, limit: int) -> bool:
    depth = 0
    for event in yaml.parse(text, yaml.CBaseLoader):
        if isinstance(event, yaml.CollectionStartEvent):
            depth += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            depth -= 1
        if depth > limit:
            return True
    return False


def _is_alias_or_tagged(event: Json) -> bool:
    return isinstance(event, yaml.AliasEvent) or bool(getattr(event, "tag", None))


def _by_core_schema(node: Json) -> Json:
    if isinstance(node, yaml.MappingNode):
        return {str(key.value): _by_core_schema(value) for key, value in node.value}
    if isinstance(node, yaml.SequenceNode):
        return [_by_core_schema(item) for item in node.value]
    if node is None:
        return None
    if node.style:
        return node.value
    return plain_value(node.value)


def _first_strict_difference(
    read: Json, listed: Json, path: FieldPath, *, dates_match: bool
) -> FieldPath | None:
    """Return the path of the first difference. 1 is not 1.0. With `dates_match`, a date is its ISO text."""
    if dates_match and isinstance(read, datetime.date):
        read = read.isoformat()
    if isinstance(read, dict) and isinstance(listed, dict):
        for key in (*listed, *read):
            if key not in read or key not in listed:
                return (*path, str(key))
        steps: list[Json] = list(listed)
    elif isinstance(read, list | tuple) and isinstance(listed, list) and len(read) == len(listed):
        steps = list(range(len(listed)))
    elif type(read) is type(listed) and not isinstance(read, dict | list) and read == listed:
        return None
    else:
        return path
    for step in steps:
        found = _first_strict_difference(read[step], listed[step], (*path, step), dates_match=dates_match)
        if found is not None:
            return found
    return None


def _first_of(kinds: Iterable[RiskySyntax], risky: _Lines) -> ParserFailure | None:
    """Return the failure for the first of `kinds` that the frontmatter has."""
    return next((_has_syntax(syntax, risky[syntax]) for syntax in kinds if syntax in risky), None)


def _has_syntax(syntax: RiskySyntax, line: int | None) -> ParserFailure:
    where = f"line {line}" if line else "the frontmatter"
    return ParserFailure(syntax.phrase, f"{where} has {syntax.phrase}", line, syntax.fix)


def _unreadable(document: Document) -> ParserFailure:
    assert document.problem is not None
    why = f"the frontmatter cannot be read ({shorten(document.problem.message, 100)})"
    return ParserFailure("unreadable", why, document.problem.line, "Correct the frontmatter.")


def _repeated_key(document: Document) -> ParserFailure:
    line = document.repeated_key_line
    return ParserFailure("repeated key", f"line {line} repeats a key", line, "Keep one of the two.")


def _libyaml_failure(document: Document, risky: _Lines, error: Exception) -> ParserFailure:
    if document.problem:
        return _unreadable(document)
    if failure := _first_of((RiskySyntax.SURROGATE_PAIR, RiskySyntax.ODD_CHARACTER, RiskySyntax.TAG), risky):
        return failure
    if not isinstance(error, yaml.MarkedYAMLError) or error.problem_mark is None:
        reason = shorten(str(error).partition("\n")[0], 100)
        return ParserFailure(
            "libyaml", f"the YAML parser rejects a value ({reason})", None, "Quote the value."
        )
    line = error.problem_mark.line + 1
    if "\t" in "".join(document.yaml.split("\n")[line - 2 : line - 1]):
        return _has_syntax(RiskySyntax.TAB, line)
    reason = shorten(str(error.problem), 100)
    return ParserFailure("libyaml", f"the YAML parser rejects line {line} ({reason})", line, _REWRITE)


def _misreading(document: Document, read: Json, listed: Json) -> ParserFailure | None:
    for difference in differences(read, listed):
        return _misread_at(document, difference.path)
    return None


def _misread_at(document: Document, path: FieldPath) -> ParserFailure:
    what = f"`{show_path(path)}`" if path else "the frontmatter"
    if path in keys_lost_in_1_1(document):
        why = f"{what} is not read as a key of that name"
        return ParserFailure("misreading", why, document.line_of(path), "Quote the key.", is_misreading=True)
    why = f"{what} parses to a different value than the entry lists"
    return ParserFailure("misreading", why, document.line_of(path), _REWRITE, is_misreading=True)
