"""Which real readers lose a skill over its frontmatter, and why.

The TypeScript SDK has a parser of its own for a subset of YAML 1.2. The Python SDK and fast-agent both use
libyaml, which is run here as they run it.
"""

import datetime
import re
from dataclasses import dataclass
from enum import StrEnum

import yaml

from inspector.content.frontmatter import Document, ProblemKind, plain_value
from inspector.content.frontmatter.risky_syntax import Spelling, spellings_in
from inspector.model import limits
from inspector.model.text import shorten
from inspector.model.values import FieldPath, Json, differences, same, show_path


class HostParser(StrEnum):
    TYPESCRIPT_SDK = "typescript-sdk"
    PYTHON_SDK = "python-sdk"
    FAST_AGENT = "fast-agent"

    @property
    def title_in_text(self) -> str:
        return _TITLES[self]


_TITLES = {
    HostParser.TYPESCRIPT_SDK: "the TypeScript SDK",
    HostParser.PYTHON_SDK: "the Python SDK",
    HostParser.FAST_AGENT: "fast-agent",
}


@dataclass(frozen=True)
class ParserFailure:
    kind: str  # the same for the same fault on another line
    why: str  # such as "line 4 has an alias"
    line: int | None
    fix: str
    is_misreading: bool = False  # it parses the YAML, but gets other values than the entry has


_TYPESCRIPT_TAKES = {Spelling.BOM, Spelling.ODD_CHARACTER, Spelling.SURROGATE_PAIR}
_PYTHON_REFUSES = (Spelling.ALIAS, Spelling.TAG, Spelling.ODD_CHARACTER)
_PYTHON_MOST_CHARACTERS = 65_536
_PYTHON_DEEPEST = 32
# fast-agent passes the fields as keyword arguments beside these.
_FAST_AGENT_RESERVED_KEYS = ("content", "handler", "self")
_FAST_AGENT_BOUNDARY = re.compile(r"^-{3,}\s*$", re.MULTILINE)
_REWRITE = 'Write the field as `key: "value"` on one line.'
# Most frontmatter is only words, in fields and lists that all three read alike. Parsing it again is slow.
_TEXT = r"[ -~\xa0-\u2027\u202a-\ufefe]*+"
_KEY = r"(?!(?i:yes|no|on|off|true|false|null|content|handler|self):)[A-Za-z][A-Za-z0-9_-]{0,99}:"
_WORDS = rf"(?!(?i:yes|no|on|off)\b)[A-Za-z]{_TEXT}"
_QUOTED = r"""(?:"[ !#-\[\]-~]*+"|'[ -&(-~]*+')"""
_END = r"\r?\n"
_ORDINARY = re.compile(
    rf"(?: {{0,8}}{_KEY}(?: (?:{_WORDS}|{_QUOTED}))?{_END}"
    rf"| {{0,8}}- (?![^\n]*:){_WORDS}{_END}"
    rf"|{_KEY} [>|]-?{_END}(?:  [!-~]{_TEXT}{_END})++)++"
)


def losses(document: Document, listed: Json = None) -> dict[HostParser, ParserFailure]:
    """The readers that refuse the frontmatter, or read it as other than `listed`.

    Without `listed`, the entry is taken to hold the document's own fields. A reader may well take a
    document that is not valid YAML 1.2. Nothing is said of one that is past our limits.
    """
    problem = document.problem
    if problem and problem.kind is ProblemKind.LIMIT:
        return {}
    if listed is None:
        listed = document.fields
    if problem and (problem.kind is not ProblemKind.INVALID or listed is None):
        return dict.fromkeys(HostParser, _unreadable(document))
    if _is_ordinary(document) and same(listed, document.fields):
        return {}
    spellings = spellings_in(document)
    found = {
        HostParser.TYPESCRIPT_SDK: _in_typescript(document, spellings, listed),
        HostParser.PYTHON_SDK: _in_python(document, spellings, listed),
        HostParser.FAST_AGENT: _in_fast_agent(document, spellings, listed),
    }
    return {reader: loss for reader, loss in found.items() if loss}


def _is_ordinary(document: Document) -> bool:
    if document.problem or document.repeated_key_line or document.opening not in ("---\n", "---\r\n"):
        return False
    return len(document.yaml) < _PYTHON_MOST_CHARACTERS // 2 and bool(_ORDINARY.fullmatch(document.yaml))


def _in_typescript(document: Document, spellings: dict[Spelling, int], listed: Json) -> ParserFailure | None:
    if document.problem:
        return _unreadable(document)
    if document.repeated_key_line:
        return _repeated_key(document)
    for spelling in (*_PYTHON_REFUSES, *spellings):
        if spelling in spellings and spelling not in _TYPESCRIPT_TAKES:
            return _spelled(spelling, spellings)
    return _misreading(document, document.fields, listed)


def _in_python(document: Document, spellings: dict[Spelling, int], listed: Json) -> ParserFailure | None:
    for spelling in _PYTHON_REFUSES:
        if spelling in spellings:
            return _spelled(spelling, spellings)
    if document.repeated_key_line:
        return _repeated_key(document)
    text = document.opening.removeprefix("\ufeff") + document.yaml
    if len(text) > _PYTHON_MOST_CHARACTERS:
        why = f"the frontmatter has over {_PYTHON_MOST_CHARACTERS:,} characters"
        return ParserFailure("length", why, None, "Move long values into the body.")
    try:
        if _nests_deeper(text, _PYTHON_DEEPEST):
            return _spelled(Spelling.DEEP_NESTING, spellings)
        if document.problem and any(map(_is_alias_or_tagged, yaml.parse(text, yaml.CBaseLoader))):
            return _unreadable(document)
        fields = _by_core_schema(yaml.compose(text, yaml.CBaseLoader))
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        return _refused_by_libyaml(document, spellings, error)
    return _misreading(document, fields, listed)


def _in_fast_agent(document: Document, spellings: dict[Spelling, int], listed: Json) -> ParserFailure | None:
    if Spelling.BOM in spellings:
        return _spelled(Spelling.BOM, spellings)
    for key in _FAST_AGENT_RESERVED_KEYS:
        if key in listed:
            fix = "Rename the field, or move it under `metadata`."
            return ParserFailure("reserved key", f"a field is named `{key}`", document.line_of((key,)), fix)
    # Nothing has counted what the merges of an invalid document expand to.
    if document.problem and "<<" in document.yaml and "*" in document.yaml:
        return _unreadable(document)
    text = "\n" + _FAST_AGENT_BOUNDARY.split(document.yaml.replace("\r\n", "\n"), maxsplit=1)[0]
    try:
        if document.problem and _nests_deeper(text, limits.FRONTMATTER_DEPTH):
            return _unreadable(document)
        fields = yaml.load(text, yaml.CSafeLoader)
    except (yaml.YAMLError, ValueError, OverflowError, LookupError, AttributeError, TypeError) as error:
        return _refused_by_libyaml(document, spellings, error)
    path = _first_strict_difference(fields, listed, ())
    if path is None:
        return None
    for spelling in (Spelling.TYPED_KEY, Spelling.ODD_CHARACTER, Spelling.TAG):
        if spelling in spellings:
            return _spelled(spelling, spellings)
    return _misread_at(document, path)


def _nests_deeper(text: str, most: int) -> bool:
    depth = 0
    for event in yaml.parse(text, yaml.CBaseLoader):
        if isinstance(event, yaml.CollectionStartEvent):
            depth += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            depth -= 1
        if depth > most:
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


def _first_strict_difference(read: Json, listed: Json, path: FieldPath) -> FieldPath | None:
    """As fast-agent compares: 1 is not 1.0, and a date is its ISO text."""
    if isinstance(read, datetime.date):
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
        found = _first_strict_difference(read[step], listed[step], (*path, step))
        if found is not None:
            return found
    return None


def _spelled(spelling: Spelling, spellings: dict[Spelling, int]) -> ParserFailure:
    line = spellings.get(spelling)
    if line is None:
        return ParserFailure(spelling.phrase, f"the frontmatter has {spelling.phrase}", None, spelling.fix)
    return ParserFailure(spelling.phrase, f"line {line} has {spelling.phrase}", line, spelling.fix)


def _unreadable(document: Document) -> ParserFailure:
    assert document.problem is not None
    why = f"the frontmatter cannot be read ({shorten(document.problem.message, 100)})"
    return ParserFailure("unreadable", why, document.problem.line, "Correct the frontmatter.")


def _repeated_key(document: Document) -> ParserFailure:
    line = document.repeated_key_line
    return ParserFailure("repeated key", f"line {line} repeats a key", line, "Keep one of the two.")


def _refused_by_libyaml(
    document: Document, spellings: dict[Spelling, int], error: Exception
) -> ParserFailure:
    if document.problem:
        return _unreadable(document)
    for spelling in (Spelling.SURROGATE_PAIR, Spelling.ODD_CHARACTER, Spelling.TAG):
        if spelling in spellings:
            return _spelled(spelling, spellings)
    if not isinstance(error, yaml.MarkedYAMLError) or error.problem_mark is None:
        words = shorten(str(error).partition("\n")[0], 100)
        return ParserFailure("libyaml", f"PyYAML refuses a value ({words})", None, "Quote the value.")
    line = error.problem_mark.line + 1
    if "\t" in "".join(document.yaml.split("\n")[line - 2 : line - 1]):
        return _spelled(Spelling.TAB, {Spelling.TAB: line})
    return ParserFailure(
        "libyaml", f"PyYAML refuses line {line} ({shorten(str(error.problem), 100)})", line, _REWRITE
    )


def _misreading(document: Document, read: Json, listed: Json) -> ParserFailure | None:
    for difference in differences(read, listed):
        return _misread_at(document, difference.path)
    return None


def _misread_at(document: Document, path: FieldPath) -> ParserFailure:
    why = "the frontmatter is read as other than the entry lists it"
    if path:
        why = f"`{show_path(path)}` is read as other than the entry lists it"
    return ParserFailure("misreading", why, document.line_of(path), _REWRITE, is_misreading=True)
