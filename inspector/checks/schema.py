"""A small schema language, and the official schema of each result that we read.

An optional field may be absent, but not null. Fields that a schema does not name may have any value.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import field, replace
from typing import Protocol

from inspector.model.evidence.blobs import WELL_FORMED
from inspector.model.evidence.capture import EXTENSION
from inspector.model.evidence.replies import Reply
from inspector.model.frozen import frozen
from inspector.model.settings.target import Era
from inspector.model.text import shorten
from inspector.model.values import ABSENT, FieldPath, Json, show_path, show_value, whole_number


@frozen(slots=True)
class SchemaFault:
    """A value that does not match its schema."""

    path: FieldPath
    found: Json
    expected: str

    def below(self, step: str | int) -> "SchemaFault":
        return SchemaFault((step, *self.path), self.found, self.expected)

    def __str__(self) -> str:
        place = f"`{shorten(show_path(self.path), 120)}`" if self.path else "it"
        found = "missing" if self.found is ABSENT else show_value(self.found)
        return f"{place} must be {self.expected}, but is {found}"


class Shape(Protocol):
    """The schema of one JSON value."""

    def faults(self, value: Json) -> Sequence[SchemaFault]:
        """Return every place where the value does not match."""


@frozen(eq=False)
class Value:
    expected: str  # such as "a string"
    accepts: Callable[[Json], object]

    def faults(self, value: Json) -> Sequence[SchemaFault]:
        if self.accepts(value):
            return ()
        return [SchemaFault((), value, self.expected)]


@frozen(eq=False)
class Nullable:
    shape: Shape

    def faults(self, value: Json) -> Sequence[SchemaFault]:
        return () if value is None else self.shape.faults(value)


@frozen(eq=False)
class Array:
    item: Shape
    or_word: str | None = None  # a string that is allowed instead of the array

    def faults(self, value: Json) -> Sequence[SchemaFault]:
        if isinstance(value, list):
            found = []
            for index, item in enumerate(value):
                for fault in self.item.faults(item):
                    found.append(fault.below(index))
            return found
        if self.or_word is None:
            return [SchemaFault((), value, "an array")]
        if value == self.or_word:
            return ()
        return [SchemaFault((), value, f'an array or "{self.or_word}"')]


@frozen(eq=False)
class Object:
    required: Mapping[str, Shape] = field(default_factory=dict)
    optional: Mapping[str, Shape] = field(default_factory=dict)
    others: Shape | None = None  # the schema of every field that is not named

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

    def requiring(self, **fields: Shape) -> "Object":
        """Return a copy with these required fields added or replaced."""
        return replace(self, required={**fields, **self.required, **fields})  # new fields come first

    def allowing(self, **fields: Shape) -> "Object":
        """Return a copy with these fields optional, even if they were required."""
        required = {key: shape for key, shape in self.required.items() if key not in fields}
        return replace(self, required=required, optional={**self.optional, **fields})

    def adapted(self, replacements: Mapping[Shape, Shape], *, allow_null: bool = False) -> "Object":
        """Return a copy with these shapes replaced at any depth, and optional fields nullable if asked."""

        def adapt(shape: Shape) -> Shape:
            shape = replacements.get(shape, shape)
            if isinstance(shape, Array):
                return replace(shape, item=adapt(shape.item))
            if isinstance(shape, Object):
                return shape.adapted(replacements, allow_null=allow_null)
            return shape

        optional = {key: adapt(shape) for key, shape in self.optional.items()}
        if allow_null:
            optional = {key: Nullable(shape) for key, shape in optional.items()}
        required = {key: adapt(shape) for key, shape in self.required.items()}
        return Object(required, optional, self.others and adapt(self.others))


@frozen(eq=False)
class TextOrBlob:
    """The schema of an item in `contents`: `blob` if the item has a string `blob`, and `text` otherwise."""

    text: Object
    blob: Object

    def faults(self, value: Json) -> Sequence[SchemaFault]:
        if isinstance(value, dict) and isinstance(value.get("blob"), str):
            return self.blob.faults(value)
        return self.text.faults(value)


def one_of(*words: str) -> Value:
    return Value(" or ".join(f'"{word}"' for word in words), words.__contains__)


def _is_integer(value: Json) -> bool:
    return type(value) is int or (type(value) is float and value.is_integer())


MAX_SAFE_INTEGER = 2**53 - 1  # in JavaScript

ANYTHING = Value("anything", lambda _: True)
STRING = Value("a string", str.__instancecheck__)  # `isinstance`, without the cost of a lambda
BOOLEAN = Value("a boolean", bool.__instancecheck__)
INTEGER = Value("an integer", _is_integer)
COUNT = Value("an integer from 0 up", lambda value: whole_number(value) is not None)
FRACTION = Value("a number from 0 to 1", lambda value: type(value) in (int, float) and 0 <= value <= 1)
OBJECT = Value("an object", dict.__instancecheck__)
URI = Value("a URI", lambda value: isinstance(value, str) and value)
DIGEST = Value(
    "`sha256:` and 64 lower-case hex digits",
    lambda value: isinstance(value, str) and WELL_FORMED.fullmatch(value),
)

ICONS = Array(
    Object({"src": STRING}, {"mimeType": STRING, "sizes": Array(STRING), "theme": one_of("light", "dark")})
)
ANNOTATIONS = Object(
    optional={"audience": Array(one_of("user", "assistant")), "priority": FRACTION, "lastModified": STRING}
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
BARE_CONTENT = Object({"uri": STRING}, {"mimeType": STRING, "_meta": OBJECT})
CONTENT = TextOrBlob(BARE_CONTENT.requiring(text=STRING), BARE_CONTENT.requiring(blob=STRING))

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
_OBJECT_SCHEMA = _SCHEMA.requiring(type=one_of("object"))
_SUBSCHEMA = Value("an object or a boolean", lambda value: isinstance(value, dict | bool))
_LEGACY_SCHEMA = _OBJECT_SCHEMA.allowing(properties=Object(others=_SUBSCHEMA), required=Array(STRING))
MODERN_TOOL = _TOOL.requiring(inputSchema=_OBJECT_SCHEMA).allowing(outputSchema=_SCHEMA)
LEGACY_TOOL = _TOOL.requiring(inputSchema=_LEGACY_SCHEMA).allowing(
    outputSchema=_LEGACY_SCHEMA,
    execution=Object(optional={"taskSupport": one_of("forbidden", "optional", "required")}),
)

ENVELOPE = {"resultType": one_of("complete"), "ttlMs": COUNT, "cacheScope": one_of("public", "private")}


def is_input_required(reply: Reply) -> bool:
    """Return whether the result only asks for input, and so has none of its method's fields."""
    return isinstance(reply.result, dict) and reply.result.get("resultType") == "input_required"


def needed_input(reply: Reply) -> bool:
    """Return whether the server answered `input_required` to this request, or to an earlier try of it."""
    return is_input_required(reply) or "requestState" in reply.params or "inputResponses" in reply.params


def _results(era: Era) -> dict[str, Object]:
    bare = Object(optional={"_meta": OBJECT})
    if era is Era.MODERN:
        core = extension = bare.requiring(**ENVELOPE)
        tool = MODERN_TOOL
        handshake = core.requiring(supportedVersions=Array(STRING), capabilities=CAPABILITIES)
    else:
        core = bare
        extension = bare.allowing(**ENVELOPE)
        tool = LEGACY_TOOL
        handshake = core.requiring(
            protocolVersion=STRING,
            capabilities=CAPABILITIES.allowing(tasks=_TASKS),
            serverInfo=IMPLEMENTATION,
        )
    core_page = core.allowing(nextCursor=STRING)
    extension_page = extension.allowing(nextCursor=STRING)
    return {
        HANDSHAKE_METHOD[era]: handshake.allowing(instructions=STRING),
        "skills/list": extension_page.requiring(skills=Array(ANYTHING)),
        "skills/get": extension.requiring(skill=OBJECT),
        "resources/list": core_page.requiring(resources=Array(RESOURCE)),
        "tools/list": core_page.requiring(tools=Array(tool)),
        "resources/read": core.requiring(contents=Array(CONTENT)),
        "resources/directory/read": extension_page.requiring(resources=Array(RESOURCE)),
    }


HANDSHAKE_METHOD = {Era.MODERN: "server/discover", Era.LEGACY: "initialize"}
# Result schemas by era and method. Entries are left out: each is checked against `ENTRY` with its skill.
RESULTS = {era: _results(era) for era in HANDSHAKE_METHOD}
