"""The document's types and the JSON Schema that we ship say the same."""

import json
import types
import typing
from enum import Enum
from importlib import resources

from inspector.model.results.comparison import Change
from inspector.reports.types import Document

SCHEMA = json.loads(
    (resources.files("skills_inspector_data") / "schemas/report.schema.json").read_text("utf-8")
)


def keys_of_type(kind, path=""):
    """Each key at any depth with whether it is required, and each word that a key can hold."""
    origin = typing.get_origin(kind)
    if typing.is_typeddict(kind):
        for key, value in typing.get_type_hints(kind).items():
            yield f"{path}.{key}", key in kind.__required_keys__
            yield from keys_of_type(value, f"{path}.{key}")
    elif origin in (types.UnionType, typing.Union):
        for choice in typing.get_args(kind):
            yield from keys_of_type(choice, path)
    elif origin is list:
        yield from keys_of_type(typing.get_args(kind)[0], f"{path}[]")
    elif origin is typing.Literal:
        yield from ((path, word) for word in typing.get_args(kind))
    elif kind is Change:  # a row is of something that differs, and a rename is two rows
        yield from ((path, word) for word in (Change.ADDED, Change.REMOVED, Change.CHANGED))
    elif isinstance(kind, type) and issubclass(kind, Enum):
        yield from ((path, word) for word in kind)


def keys_of_schema(schema, path=""):
    if "$ref" in schema:
        schema = SCHEMA["$defs"][schema["$ref"].removeprefix("#/$defs/")]
    assert set(schema.get("required", ())) <= set(schema.get("properties", ())), path
    for key, value in schema.get("properties", {}).items():
        yield f"{path}.{key}", key in schema["required"]
        yield from keys_of_schema(value, f"{path}.{key}")
    for choice in schema.get("oneOf", ()):
        yield from keys_of_schema(choice, path)
    if "items" in schema:
        yield from keys_of_schema(schema["items"], f"{path}[]")
    # A document names one era and one transport, but the model's types also have "auto".
    if not path.endswith((".era", ".transport")):
        words = schema.get("enum", [schema.get("const")])
        yield from ((path, word) for word in words if isinstance(word, str))


def test_types_and_schema_have_the_same_keys_and_words():
    for kind, schema in zip(typing.get_args(Document), SCHEMA["oneOf"], strict=True):
        typed = set(keys_of_type(kind))
        assert (".skills[].files[].path", True) in typed
        assert typed == set(keys_of_schema(schema))
