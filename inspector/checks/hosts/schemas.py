"""The results that each SDK accepts: zod is strict, and pydantic takes null and converts what it can."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from inspector.checks.hosts.fitting import (
    ANYTHING,
    BOOLEAN,
    NUMBER,
    OBJECT,
    SCOPE,
    STRING,
    ArrayOf,
    MapOf,
    Record,
    Shape,
    ValueKind,
    one_of,
)
from inspector.model.values import Json, whole_number

DIGEST_PATTERN = re.compile(r"sha256:[0-9a-f]{64}")
_NUMERAL = re.compile(r"\s*\+?([0-9]{1,30})(\.0*)?\s*")
_TRUTH_WORDS = ("true", "false", "yes", "no", "on", "off", "t", "f", "y", "n", "0", "1")


@dataclass(frozen=True)
class Results:
    """What one reader accepts in one era."""

    opening: Record
    page: Record
    read: Record
    get: Record = OBJECT
    directory: Record = OBJECT


def converted_count(value: Json) -> int | None:
    """As pydantic reads an integer: from a boolean and from digits too."""
    if isinstance(value, bool):
        return int(value)
    if isinstance(value, str):
        numeral = _NUMERAL.fullmatch(value)
        if numeral is None:
            return None
        return int(numeral[1])
    return whole_number(value)


def _is_convertible_lifetime(value: Json) -> bool:
    is_negative = NUMBER.accepts(value) and value < 0  # which it raises to 0
    return is_negative or converted_count(value) is not None


def _is_convertible_boolean(value: Json) -> bool:
    if isinstance(value, str):
        return value.lower() in _TRUTH_WORDS
    return value in (0, 1)


def _capabilities(flag: ValueKind, record_of: Callable[[Mapping[str, Shape]], Record]) -> Record:
    """`record_of` says whether the members, all of which may be absent, may be null too."""
    changing = record_of({"listChanged": flag})
    return record_of(
        {
            "experimental": MapOf(OBJECT),
            "extensions": MapOf(OBJECT),
            "logging": OBJECT,
            "completions": OBJECT,
            "prompts": changing,
            "tools": changing,
            "resources": changing | record_of({"subscribe": flag}),
        }
    )


def _optional(members: Mapping[str, Shape]) -> Record:
    return Record(optional=members)


def _nullable(members: Mapping[str, Shape]) -> Record:
    return Record(nullable=members)


def _entry(size: ValueKind, digest: ValueKind = STRING) -> Record:
    row = Record({"uri": STRING, "digest": digest, "size": size})
    return Record({"uri": STRING, "frontmatter": OBJECT, "resources": ArrayOf(row, or_word="dynamic")})


_COUNT = ValueKind("a count", lambda value: whole_number(value) is not None)
_DIGEST = ValueKind(
    "`sha256:` and 64 lower-case hex digits",
    lambda value: isinstance(value, str) and DIGEST_PATTERN.fullmatch(value) is not None,
)
_COMPLETE = {"resultType": one_of("complete")}
_SKILLS = {"skills": ArrayOf(ANYTHING)}
_ICONS = ArrayOf(Record({"src": STRING}))
_ABOUT: Mapping[str, Shape] = {"title": STRING, "description": STRING, "icons": _ICONS}
_SOFTWARE = {"name": STRING, "version": STRING}

# The TypeScript SDK

_TS_META = Record(optional={"_meta": OBJECT})
_TS_HINTS = {"ttlMs": _COUNT, "cacheScope": SCOPE}
_TS_MODERN = _TS_META | Record(_COMPLETE | _TS_HINTS)
_TS_LEGACY = _TS_META | Record(optional=_TS_HINTS)
_TS_OPENING = _TS_META | Record({"capabilities": _capabilities(BOOLEAN, _optional)}, {"instructions": STRING})
_TS_PAGED = Record(optional={"nextCursor": STRING})
_TS_ITEM = _TS_META | Record({"uri": STRING}, {"mimeType": STRING})
_TS_CHILD = _TS_ITEM | Record({"name": STRING}, {**_ABOUT, "size": NUMBER, "annotations": OBJECT})
_TS_DIRECTORY = _TS_PAGED | Record({"resources": ArrayOf(_TS_CHILD)})
_TS_READ = Record({"contents": ArrayOf(_TS_ITEM)})
_TS_SOFTWARE = Record(_SOFTWARE, {**_ABOUT, "websiteUrl": STRING})

TYPESCRIPT_ENTRY = _TS_META | _entry(_COUNT, _DIGEST)
TYPESCRIPT_MODERN = Results(
    opening=_TS_OPENING | Record({"supportedVersions": ArrayOf(STRING)}),
    page=_TS_MODERN | _TS_PAGED | Record(_SKILLS),
    read=_TS_MODERN | _TS_READ,
    directory=_TS_MODERN | _TS_DIRECTORY,
)
TYPESCRIPT_LEGACY = Results(
    opening=_TS_OPENING | Record({"serverInfo": _TS_SOFTWARE}),
    page=_TS_LEGACY | _TS_PAGED | Record(_SKILLS),
    read=_TS_META | _TS_READ,
    directory=_TS_LEGACY | _TS_DIRECTORY,
)

# The Python SDK, on which fast-agent is built

_PY_META = Record(nullable={"_meta": OBJECT})
_PY_HINTS = {"ttlMs": ValueKind("a count", _is_convertible_lifetime), "cacheScope": SCOPE}
_PY_RESULT = _PY_META | Record(optional=_PY_HINTS)
_PY_CAPABILITIES = _capabilities(ValueKind("a boolean", _is_convertible_boolean), _nullable)
_PY_OPENING = _PY_META | Record({"capabilities": _PY_CAPABILITIES}, nullable={"instructions": STRING})
_PY_DISCOVERY = (
    _PY_RESULT | _PY_OPENING | Record({"supportedVersions": ArrayOf(STRING)}, {"resultType": STRING})
)
_PY_SOFTWARE = Record(_SOFTWARE, nullable={**_ABOUT, "websiteUrl": STRING})
_PY_INITIALIZATION = _PY_OPENING | Record({"serverInfo": _PY_SOFTWARE})
_PY_PAGE = _PY_RESULT | Record(_SKILLS, nullable={"nextCursor": STRING})
_PY_ITEM = _PY_META | Record({"uri": STRING}, nullable={"mimeType": STRING})
_PY_READ = _PY_META | Record({"contents": ArrayOf(_PY_ITEM)})
_PY_MODERN_READ = _PY_READ | Record({"resultType": STRING}, _PY_HINTS)

PYTHON_ENTRY = _PY_META | _entry(
    ValueKind("a count", lambda value: converted_count(value) is not None), _DIGEST
)
PYTHON_MODERN = Results(_PY_DISCOVERY, _PY_PAGE, _PY_MODERN_READ)
PYTHON_LEGACY = Results(_PY_INITIALIZATION, _PY_PAGE, _PY_READ)

_FA_PAGE = _PY_PAGE | Record(optional=_COMPLETE)
_FA_GET = _PY_RESULT | Record({"skill": OBJECT}, _COMPLETE)
_FA_SIZE = ValueKind("an integer", lambda value: type(value) is int and value >= 0)

FAST_AGENT_ENTRY = _PY_META | _entry(_FA_SIZE, _DIGEST)
FAST_AGENT_LISTS = {
    "tools/list": Record({"tools": ArrayOf(Record({"name": STRING, "inputSchema": OBJECT}))}),
    "prompts/list": Record({"prompts": ArrayOf(Record({"name": STRING}))}),
}
FAST_AGENT_MODERN = Results(_PY_DISCOVERY, _FA_PAGE, _PY_MODERN_READ, _FA_GET)
FAST_AGENT_LEGACY = Results(_PY_INITIALIZATION, _FA_PAGE, _PY_READ, _FA_GET)

# A host that is known only from its docs is held to what it cannot do without.

ANY_ENTRY = _entry(_COUNT, _DIGEST)
ANY_ERA = Results(OBJECT, Record(_SKILLS), Record({"contents": ArrayOf(ANYTHING)}))
