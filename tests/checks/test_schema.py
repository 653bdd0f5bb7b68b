"""Our copy of the official schema, against the types that both official SDKs publish."""

import copy
import json
import subprocess
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator
from mcp.extensions.skills import types as extension
from mcp_types import _v2025_11_25 as legacy
from mcp_types import _v2026_07_28 as modern

from inspector.checks import schema as shapes
from inspector.model.evidence.capture import EXTENSION
from inspector.model.settings.target import Era
from inspector.model.values import ABSENT
from tests.support import PEERS, needs

EXTENSION_MODELS = {
    "skills/list": extension.ListSkillsResult,
    "skills/get": extension.GetSkillResult,
    "resources/directory/read": extension.ReadResourceDirectoryResult,
}
MODELS = {
    Era.MODERN: {
        "server/discover": modern.DiscoverResult,
        "resources/list": modern.ListResourcesResult,
        "resources/read": modern.ReadResourceResult,
        "tools/list": modern.ListToolsResult,
        **EXTENSION_MODELS,
    },
    Era.LEGACY: {
        "initialize": legacy.InitializeResult,
        "resources/list": legacy.ListResourcesResult,
        "resources/read": legacy.ReadResourceResult,
        "tools/list": legacy.ListToolsResult,
        **EXTENSION_MODELS,
    },
}
RESULTS = [(era, method) for era, models in MODELS.items() for method in models]
TRIED = [
    ABSENT,
    None,
    True,
    0,
    7,
    7.0,
    -1,
    0.5,
    "text",
    [],
    ["text"],
    [7],
    {},
    {"a": 7},
    {"a": {}},
    {"a": True},
]
WORDS = {"digest": "sha256:" + "0" * 64, "resultType": "complete"}


def as_on_the_wire(schema):
    """Remove the nulls that mean absence in Python, and what TypeScript checks beyond the schema."""
    if isinstance(schema, list):
        return [as_on_the_wire(each) for each in schema if each != {"type": "null"}]
    if not isinstance(schema, dict):
        return schema
    if schema.get("format") == "date-time":  # `value-refused` has this one
        return {"type": "string"}
    # Both SDKs ignore a bad serverInfo here.
    return {key: as_on_the_wire(value) for key, value in schema.items() if not key.endswith("/serverInfo")}


@pytest.fixture(scope="module")
def typescript():
    needs((PEERS / "node_modules").exists(), "the TypeScript SDK")
    driver = Path(__file__).with_name("drivers") / "typescript_schemas.mjs"
    return as_on_the_wire(json.loads(subprocess.check_output(["node", driver, PEERS])))


def published(era, method, typescript):
    """A result must fit both. TypeScript's public types leave the era's envelope to the transport."""
    in_python = as_on_the_wire(MODELS[era][method].model_json_schema())
    if method == "tools/list":  # its public TypeScript type is a blend of both eras
        in_typescript = {"type": "object", "properties": {}}
    else:
        in_typescript = copy.deepcopy(typescript[method])
    capabilities = in_typescript["properties"].get("capabilities", {}).get("properties")
    if capabilities:
        capabilities["extensions"]["properties"] = {EXTENSION: typescript["declaration"]}
    if capabilities and era is Era.MODERN:
        del capabilities["tasks"]
    if "resultType" in in_python["properties"] or method in EXTENSION_MODELS:
        in_python["properties"]["resultType"] = {"const": "complete"}
    if method in EXTENSION_MODELS and era is Era.MODERN:
        in_python["required"].append("resultType")
    if method in EXTENSION_MODELS and era is Era.LEGACY:
        in_typescript["required"] = [key for key in in_typescript["required"] if key not in shapes.ENVELOPE]
    return in_python, in_typescript


def fullest(schema, root, key=None):
    """A valid value with every field that the schema names."""
    if "$ref" in schema:
        return fullest(root["$defs"][schema["$ref"].rpartition("/")[2]], root, key)
    if "anyOf" in schema:
        return fullest(schema["anyOf"][0], root, key)
    if key in WORDS:
        return WORDS[key]
    if "const" in schema:
        return schema["const"]
    if "enum" in schema:
        return schema["enum"][0]
    if schema["type"] == "object":
        return {name: fullest(field, root, name) for name, field in schema.get("properties", {}).items()}
    if schema["type"] == "array":
        return [fullest(schema["items"], root)]
    return {"string": "text", "integer": 1, "number": 1, "boolean": True}[schema["type"]]


def merged(one, other):
    if isinstance(one, dict):
        return other | {key: merged(value, other.get(key, value)) for key, value in one.items()}
    if isinstance(one, list):
        return [merged(one[0], other[0])]
    return one


def places_in(value, path=()):
    yield path
    if isinstance(value, dict):
        for key in value:
            yield from places_in(value[key], (*path, key))
    elif isinstance(value, list):
        yield from places_in(value[0], (*path, 0))


def places_of(shape, path=()):
    yield path
    if isinstance(shape, shapes.TextOrBlob):
        yield from places_of(shape.text, path)
    elif isinstance(shape, shapes.Array):
        yield from places_of(shape.item, (*path, 0))
    elif isinstance(shape, shapes.Object):
        for key, field in {**shape.required, **shape.optional}.items():
            yield from places_of(field, (*path, key))


def with_value(result, path, value):
    changed = copy.deepcopy(result)
    owner = changed
    for step in path[:-1]:
        owner = owner[step]
    if value is ABSENT:
        del owner[path[-1]]
    else:
        owner[path[-1]] = value
    return changed


@pytest.mark.parametrize(("era", "method"), RESULTS)
def test_the_schema_accepts_what_the_sdks_accept(era, method, typescript):
    schemas = published(era, method, typescript)
    validators = [Draft202012Validator(schema) for schema in schemas]
    full = merged(*(fullest(schema, schema) for schema in schemas))
    shape = shapes.RESULTS[era][method]
    if method == "skills/list":
        shape = shape.requiring(skills=shapes.Array(shapes.ENTRY))
    if method == "skills/get":
        shape = shape.requiring(skill=shapes.ENTRY)
    assert set(places_of(shape)) == set(places_in(full))
    assert not shape.faults(full)

    differing = []
    for path in filter(None, places_in(full)):
        for value in TRIED:
            result = with_value(full, path, value)
            if all(validator.is_valid(result) for validator in validators) == bool(shape.faults(result)):
                differing.append((path, value))
    assert differing == []


def test_a_blob_may_replace_text():
    assert not shapes.CONTENT.faults({"uri": "a:b", "blob": "", "text": None})
    assert [fault.path for fault in shapes.CONTENT.faults({"uri": "a:b", "blob": "", "_meta": None})] == [
        ("_meta",)
    ]
