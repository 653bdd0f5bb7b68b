"""Helpers for untrusted JSON, in which any value can have any type."""

import json
from collections.abc import Iterator
from enum import Enum
from types import NoneType
from typing import Any, TypeAlias

from inspector.model.frozen import frozen
from inspector.model.text import shorten

Json: TypeAlias = Any
FieldPath: TypeAlias = tuple[str | int, ...]


class Absent(Enum):
    """A missing field, as distinct from `null`."""

    ABSENT = "absent"


ABSENT = Absent.ABSENT


@frozen(slots=True)
class FieldDifference:
    path: FieldPath
    left: Json
    right: Json


def member(value: Json, *keys: str) -> Json:
    """Follow keys through nested objects. Return `None` at a missing key or a value that is no object."""
    for key in keys:
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value


def items(value: Json, *keys: str) -> list[Json]:
    """Return the array under these keys, or an empty list."""
    found = member(value, *keys)
    return found if isinstance(found, list) else []


def string(value: Json, *keys: str) -> str | None:
    """Return the string under these keys, or `None`."""
    # `member` is inlined, since a run calls this function more than any other.
    for key in keys:
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    if isinstance(value, str):
        return value
    return None


def value_at(fields: Json, path: FieldPath) -> Json:
    """Return the value at a path, or `ABSENT`."""
    for step in path:
        if isinstance(fields, list) and isinstance(step, int) and step < len(fields):
            fields = fields[step]
        elif isinstance(fields, dict):
            fields = fields.get(step, ABSENT)
        else:
            return ABSENT
    return fields


def whole_number(value: Json) -> int | None:
    """Return a non-negative integer as JSON Schema defines it: `3.0` is 3, but `true` and `-1` are `None`."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if type(value) is int and value >= 0:
        return value
    return None


def length_note(length: int) -> str:
    """Return the placeholder for a file's text or blob in a stored reply."""
    return f"({length:,} characters)"


def type_name(value: Json) -> str:
    names = {
        NoneType: "null",
        Absent: "absent",
        bool: "boolean",
        str: "string",
        list: "array",
        dict: "object",
    }
    return names.get(type(value), "number")


def differences(left: Json, right: Json, path: FieldPath = ()) -> Iterator[FieldDifference]:
    """Yield the innermost differences. Key order is ignored, 1 equals 1.0, and true does not equal 1."""
    if isinstance(left, dict) and isinstance(right, dict):
        for key in {**left, **right}:
            yield from differences(left.get(key, ABSENT), right.get(key, ABSENT), (*path, key))
    elif isinstance(left, list) and isinstance(right, list) and len(left) == len(right):
        for index, (one, other) in enumerate(zip(left, right, strict=True)):
            yield from differences(one, other, (*path, index))
    elif left != right or isinstance(left, bool) != isinstance(right, bool):
        yield FieldDifference(path, left, right)


def same(left: Json, right: Json) -> bool:
    """Return whether two values are equal as JSON."""
    return left is right or (left == right and _booleans_agree(left, right))


def _booleans_agree(left: Json, right: Json) -> bool:
    """Return whether two equal values have booleans in the same places, since Python has `True == 1`."""
    if isinstance(left, dict):
        for key, value in left.items():
            if not isinstance(value, str) and not _booleans_agree(value, right[key]):
                return False
        return True
    if isinstance(left, list):
        return all(map(_booleans_agree, left, right))
    return isinstance(left, bool) == isinstance(right, bool)


def show_path(path: FieldPath) -> str:
    """Format a path, as in `metadata.tags[2]`."""
    shown = ""
    for step in path:
        if isinstance(step, int):
            shown += f"[{step}]"
        else:
            shown += f".{step}"
    return shown.removeprefix(".")


def show_value(value: Json, width: int = 80) -> str:
    """Format a value as one short line of JSON, for a message."""
    if value is ABSENT:
        return "nothing"
    return shorten(json.dumps(value, ensure_ascii=False), width)
