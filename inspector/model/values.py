"""JSON values as a server sent them: of any type, in any place."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum
from types import NoneType
from typing import Any, TypeAlias

from inspector.model.text import shorten

Json: TypeAlias = Any
FieldPath: TypeAlias = tuple[str | int, ...]


class Absent(Enum):
    """A field that is not there, which is not the same as `null`."""

    ABSENT = "absent"


ABSENT = Absent.ABSENT


@dataclass(frozen=True, slots=True)
class FieldDifference:
    path: FieldPath
    left: Json
    right: Json


def member(value: Json, *keys: str) -> Json:
    """Follow keys through nested objects, or give `None` where the shape is another."""
    for key in keys:
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value


def items(value: Json, *keys: str) -> list[Json]:
    """The array under these keys, or an empty one."""
    found = member(value, *keys)
    if isinstance(found, list):
        return found
    return []


def string(value: Json, *keys: str) -> str | None:
    # `member`, spelled out: this is the function that a run calls most.
    for key in keys:
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    if isinstance(value, str):
        return value
    return None


def value_at(fields: Json, path: FieldPath) -> Json:
    for step in path:
        if isinstance(fields, list) and isinstance(step, int) and step < len(fields):
            fields = fields[step]
        elif isinstance(fields, dict):
            fields = fields.get(step, ABSENT)
        else:
            return ABSENT
    return fields


def whole_number(value: Json) -> int | None:
    """A count, as JSON Schema sees one: `3.0` is 3, and `true` and `-1` are none."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if type(value) is int and value >= 0:
        return value
    return None


def length_note(length: int) -> str:
    """What stands for a file's text or blob in a reply that is kept."""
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
    """The innermost places where two values differ. Key order is free, 1 is 1.0, and true is not 1."""
    if isinstance(left, dict) and isinstance(right, dict):
        for key in {**left, **right}:
            yield from differences(left.get(key, ABSENT), right.get(key, ABSENT), (*path, key))
    elif isinstance(left, list) and isinstance(right, list) and len(left) == len(right):
        for index, (one, other) in enumerate(zip(left, right, strict=True)):
            yield from differences(one, other, (*path, index))
    elif left != right or isinstance(left, bool) != isinstance(right, bool):
        yield FieldDifference(path, left, right)


def same(left: Json, right: Json) -> bool:
    # Python's own comparison is quick, and wrong only in taking true for 1.
    return left is right or (left == right and _booleans_agree(left, right))


def _booleans_agree(left: Json, right: Json) -> bool:
    """For two values that Python calls equal."""
    if isinstance(left, dict):
        for key, value in left.items():
            if not isinstance(value, str) and not _booleans_agree(value, right[key]):
                return False
        return True
    if isinstance(left, list):
        return all(map(_booleans_agree, left, right))
    return isinstance(left, bool) == isinstance(right, bool)


def show_path(path: FieldPath) -> str:
    """Such as `metadata.tags[2]`."""
    shown = ""
    for step in path:
        if isinstance(step, int):
            shown += f"[{step}]"
        else:
            shown += f".{step}"
    return shown.removeprefix(".")


def show_value(value: Json, width: int = 80) -> str:
    """One short line of JSON, for a message."""
    if value is ABSENT:
        return "nothing"
    return shorten(json.dumps(value, ensure_ascii=False), width)
