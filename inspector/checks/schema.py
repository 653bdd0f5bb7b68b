"""The official schema of each result that we read, as one table.

An optional field is absent or of its type, never null. A field that is not named here is free.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

from inspector.model.evidence.blobs import WELL_FORMED
from inspector.model.evidence.capture import EXTENSION
from inspector.model.evidence.replies import Reply
from inspector.model.target import Era
from inspector.model.text import shorten
from inspector.model.values import ABSENT, FieldPath, Json, member, show_path, show_value, whole_number


@dataclass(frozen=True, slots=True)
class SchemaFault:
    path: FieldPath
    found: Json
    wanted: str

    def below(self, step: str | int) -> "SchemaFault":
        return SchemaFault((step, *self.path), self.found, self.wanted)

    def __str__(self) -> str:
        found = "missing"
        if self.found is not ABSENT:
            found = show_value(self.found)
        if not self.path:
            return f"the whole must be {self.wanted}, but is {found}"
        return f"`{shorten(show_path(self.path), 120)}` must be {self.wanted}, but is {found}"


class Shape(Protocol):
    def faults(self, value: Json) -> Sequence[SchemaFault]: ...


@dataclass(frozen=True)
class Value:
    wanted: str
    accepts: Callable[[Json], object]

    def faults(self, value: Json) -> Sequence[SchemaFault]:
        if self.accepts(value):
            return ()
        return [SchemaFault((), value, self.wanted)]


@dataclass(frozen=True)
class Array:
    item: Shape
    or_word: str | None = None  # a string that may stand in its place

    def faults(self, value: Json) -> Sequence[SchemaFault]:
        if isinstance(value, list):
            return [
                fault.below(index) for index, item in enumerate(value) for fault in self.item.faults(item)
            ]
        if self.or_word is None:
            return [SchemaFault((), value, "an array")]
        if value == self.or_word:
            return ()
        return [SchemaFault((), value, f'an array or "{self.or_word}"')]


@dataclass(frozen=True)
class Object:
    required: Mapping[str, Shape] = field(default_factory=dict)
    optional: Mapping[str, Shape] = field(default_factory=dict)
    others: Shape | None = None

    def faults(self, value: Json) -> Sequence[SchemaFault]:
        if not isinstance(value, dict):
            return [SchemaFault((), value, "an object")]
        found = []
        for key, shape in self.required.items():
            for fault in shape.faults(value.get(key, ABSENT)):
                found.append(fault.below(key))
        for key in value:
            if key in self.required:
                continue
            other_shape = self.optional.get(key, self.others)
            if other_shape:
                for fault in other_shape.faults(value[key]):
                    found.append(fault.below(key))
        return found

    def requiring(self, **more: Shape) -> "Object":
        return replace(self, required={**more, **self.required})

    def allowing(self, **more: Shape) -> "Object":
        return replace(self, optional={**self.optional, **more})


@dataclass(frozen=True)
class TextOrBlob:
    text: Object
    blob: Object

    def faults(self, value: Json) -> Sequence[SchemaFault]:
        if isinstance(value, dict) and isinstance(value.get("blob"), str):
            return self.blob.faults(value)
        return self.text.faults(value)


def _one_of(*words: str) -> Value:
    return Value(" or ".join(f'"{word}"' for word in words), lambda value: value in words)


def _is_integer(value: Json) -> bool:
    return type(value) is int or (type(value) is float and value.is_integer())


ANYTHING = Value("anything", lambda _: True)
STRING = Value("a string", lambda value: isinstance(value, str))
BOOLEAN = Value("a boolean", lambda value: isinstance(value, bool))
INTEGER = Value("an integer", _is_integer)
COUNT = Value("an integer from 0 up", lambda value: whole_number(value) is not None)
SHARE = Value("a number from 0 to 1", lambda value: type(value) in (int, float) and 0 <= value <= 1)
OBJECT = Value("an object", lambda value: isinstance(value, dict))
URI = Value("a URI", lambda value: isinstance(value, str) and value)
DIGEST = Value(
    "`sha256:` and 64 lower-case hex digits",
    lambda value: isinstance(value, str) and WELL_FORMED.fullmatch(value),
)

ICONS = Array(
    Object({"src": STRING}, {"mimeType": STRING, "sizes": Array(STRING), "theme": _one_of("light", "dark")})
)
ANNOTATIONS = Object(
    optional={"audience": Array(_one_of("user", "assistant")), "priority": SHARE, "lastModified": STRING}
)
RESOURCE = Object({"uri": STRING, "name": STRING}).allowing(
    title=STRING,
    description=STRING,
    mimeType=STRING,
    size=INTEGER,
    annotations=ANNOTATIONS,
    icons=ICONS,
    _meta=OBJECT,
)
_CONTENT = Object({"uri": STRING}, {"mimeType": STRING, "_meta": OBJECT})
CONTENT = TextOrBlob(_CONTENT.requiring(text=STRING), _CONTENT.requiring(blob=STRING))

ROW = Object({"uri": URI, "digest": DIGEST, "size": COUNT})
FRONTMATTER = Object({"name": STRING, "description": STRING})
ENTRY = Object(
    {"uri": URI, "frontmatter": FRONTMATTER, "resources": Array(ROW, or_word="dynamic")}, {"_meta": OBJECT}
)

DECLARATION = Object(optional={"directoryRead": BOOLEAN})
_NOTIFYING = Object(optional={"listChanged": BOOLEAN})
CAPABILITIES = Object().allowing(
    resources=_NOTIFYING.allowing(subscribe=BOOLEAN),
    tools=_NOTIFYING,
    prompts=_NOTIFYING,
    logging=OBJECT,
    completions=OBJECT,
    experimental=Object(others=OBJECT),
    extensions=Object(optional={EXTENSION: DECLARATION}, others=OBJECT),
)
_TASKS = Object().allowing(
    list=OBJECT, cancel=OBJECT, requests=Object().allowing(tools=Object().allowing(call=OBJECT))
)
IMPLEMENTATION = Object({"name": STRING, "version": STRING}).allowing(
    title=STRING, description=STRING, websiteUrl=STRING, icons=ICONS
)

_HINTS = dict.fromkeys(("readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint"), BOOLEAN)
_TOOL = Object({"name": STRING}).allowing(
    title=STRING,
    description=STRING,
    annotations=Object(optional={"title": STRING, **_HINTS}),
    icons=ICONS,
    _meta=OBJECT,
)
_SCHEMA = Object(optional={"$schema": STRING})
_OBJECT_SCHEMA = _SCHEMA.requiring(type=_one_of("object"))
_SUBSCHEMA = Value("an object or a boolean", lambda value: isinstance(value, dict | bool))
_LEGACY_SCHEMA = _OBJECT_SCHEMA.allowing(properties=Object(others=_SUBSCHEMA), required=Array(STRING))
MODERN_TOOL = _TOOL.requiring(inputSchema=_OBJECT_SCHEMA).allowing(outputSchema=_SCHEMA)
LEGACY_TOOL = _TOOL.requiring(inputSchema=_LEGACY_SCHEMA).allowing(
    outputSchema=_LEGACY_SCHEMA,
    execution=Object(optional={"taskSupport": _one_of("forbidden", "optional", "required")}),
)

ENVELOPE = {"resultType": _one_of("complete"), "ttlMs": COUNT, "cacheScope": _one_of("public", "private")}


def is_input_required(reply: Reply) -> bool:
    """Whether the result only asks for input, and so has none of its method's fields."""
    return bool(member(reply.result, "resultType") == "input_required")


def needed_input(reply: Reply) -> bool:
    """Whether the server answered `input_required`, here or in an earlier round of the same request."""
    return is_input_required(reply) or "requestState" in reply.params or "inputResponses" in reply.params


def results(era: Era, *, with_entries: bool = True) -> dict[str, Object]:
    """By method. A caller that judges each entry with its skill leaves their insides out."""
    listed: Shape = ENTRY
    fetched: Shape = ENTRY
    if not with_entries:
        listed = ANYTHING
        fetched = OBJECT
    bare = Object(optional={"_meta": OBJECT})
    if era is Era.MODERN:
        core = bare.requiring(**ENVELOPE)
        extension = core
        tool = MODERN_TOOL
        opening_method = "server/discover"
        opening = core.requiring(supportedVersions=Array(STRING), capabilities=CAPABILITIES)
    else:
        core = bare
        tool = LEGACY_TOOL
        extension = bare.allowing(**ENVELOPE)
        opening_method = "initialize"
        opening = core.requiring(
            protocolVersion=STRING,
            capabilities=CAPABILITIES.allowing(tasks=_TASKS),
            serverInfo=IMPLEMENTATION,
        )
    return {
        opening_method: opening.allowing(instructions=STRING),
        "skills/list": extension.requiring(skills=Array(listed)).allowing(nextCursor=STRING),
        "skills/get": extension.requiring(skill=fetched),
        "resources/list": core.requiring(resources=Array(RESOURCE)).allowing(nextCursor=STRING),
        "tools/list": core.requiring(tools=Array(tool)).allowing(nextCursor=STRING),
        "resources/read": core.requiring(contents=Array(CONTENT)),
        "resources/directory/read": extension.requiring(resources=Array(RESOURCE)).allowing(
            nextCursor=STRING
        ),
    }
