"""A small way to write down the shapes that a reader's own schemas accept, and to say what does not fit."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

from inspector.model.values import FieldPath, Json, show_path, show_value


@dataclass(frozen=True)
class ValueKind:
    name: str  # such as "a string"
    accepts: Callable[[Json], bool]


@dataclass(frozen=True)
class Record:
    """An object, which may have other members too."""

    required: Mapping[str, "Shape"] = field(default_factory=dict)
    optional: Mapping[str, "Shape"] = field(default_factory=dict)
    nullable: Mapping[str, "Shape"] = field(default_factory=dict)  # optional, and may be null

    def __or__(self, other: "Record") -> "Record":
        return Record(
            {**self.required, **other.required},
            {**self.optional, **other.optional},
            {**self.nullable, **other.nullable},
        )


@dataclass(frozen=True)
class ArrayOf:
    item: "Shape"
    or_word: str | None = None  # a string that may stand in its place


@dataclass(frozen=True)
class MapOf:
    value: "Shape"


Shape: TypeAlias = ValueKind | Record | ArrayOf | MapOf


def one_of(*words: str) -> ValueKind:
    return ValueKind(" or ".join(map(show_value, words)), words.__contains__)


ANYTHING = ValueKind("anything", lambda value: True)
STRING = ValueKind("a string", lambda value: isinstance(value, str))
BOOLEAN = ValueKind("a boolean", lambda value: isinstance(value, bool))
NUMBER = ValueKind("a number", lambda value: type(value) in (int, float))
OBJECT = Record()
SCOPE = one_of("public", "private")


def misfit(value: Json, shape: Shape, path: FieldPath = ()) -> str | None:
    """The first thing that does not fit, such as "`nextCursor` is null, not a string"."""
    if isinstance(shape, ValueKind):
        if shape.accepts(value):
            return None
        return _other_than(shape.name, value, path)
    if isinstance(shape, ArrayOf):
        return _misfit_in_array(value, shape, path)
    if not isinstance(value, dict):
        return _other_than("an object", value, path)
    for key, part in _members_to_fit(value, shape).items():
        if key not in value:
            return f"`{show_path((*path, key))}` is missing"
        found = misfit(value[key], part, (*path, key))
        if found:
            return found
    return None


def _misfit_in_array(value: Json, shape: ArrayOf, path: FieldPath) -> str | None:
    if shape.or_word and value == shape.or_word:
        return None
    if not isinstance(value, list):
        return _other_than("an array", value, path)
    for index, item in enumerate(value):
        found = misfit(item, shape.item, (*path, index))
        if found:
            return found
    return None


def _members_to_fit(value: dict[str, Json], shape: Record | MapOf) -> Mapping[str, Shape]:
    if isinstance(shape, MapOf):
        return dict.fromkeys(value, shape.value)
    optional = {key: part for key, part in shape.optional.items() if key in value}
    nullable = {key: part for key, part in shape.nullable.items() if value.get(key) is not None}
    return {**shape.required, **optional, **nullable}


def _other_than(wanted: str, value: Json, path: FieldPath) -> str:
    place = "it"
    if path:
        place = f"`{show_path(path)}`"
    return f"{place} is {show_value(value, 40)}, not {wanted}"
