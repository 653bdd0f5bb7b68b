"""A capture's evidence as JSON Lines, and back. The field names of the model are the stored names.

A field with a default may be added freely; any other change needs a new format version in `archive`.
"""

import dataclasses
import enum
import functools
import json
import types
import typing
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from typing import Any

from inspector.content import strict_json
from inspector.model import limits
from inspector.model.blobs import Blobs
from inspector.model.capture import Capture, Skill
from inspector.model.entry import Entry
from inspector.model.replies import Reply
from inspector.model.values import Json

_dump = json.JSONEncoder(separators=(",", ":")).encode
_NOT_STORED = {"blobs", "secrets", "reopened_from"}


@functools.cache
def _stored_fields(kind: type) -> dict[str, Any]:
    return {name: hint for name, hint in typing.get_type_hints(kind).items() if name not in _NOT_STORED}


def encode(capture: Capture, write_line: Callable[[str], object]) -> None:
    """With every secret masked. Each reply and each skill has a line, to which later lines refer by number.

    So a page is stored once however many skills came in it, and no step holds the interpreter for long.
    """
    numbers: dict[int, int] = {}
    mask = capture.secrets.mask_json

    def fields_of(value: Any) -> Json:
        hints = _stored_fields(value.__class__)
        return {name: convert(getattr(value, name), hint) for name, hint in hints.items()}

    def convert(value: Any, hint: Any = None) -> Json:
        if value is None or isinstance(value, enum.Enum):
            return value
        if hint is Any or isinstance(value, str):
            return mask(value)
        if isinstance(value, Entry):
            return mask(value.raw)
        if isinstance(value, Reply | Skill):
            if id(value) not in numbers:
                write_line(_dump(fields_of(value)))
                numbers[id(value)] = len(numbers)
            return numbers[id(value)]
        if dataclasses.is_dataclass(value):
            return fields_of(value)
        if isinstance(value, Mapping):
            return {convert(key): convert(item) for key, item in value.items()}
        if isinstance(value, tuple | list):
            return [convert(item) for item in value]
        return value.isoformat() if isinstance(value, datetime) else value

    write_line(_dump(convert(capture)))


def decode(lines: Sequence[bytes], blobs: Blobs) -> Capture:
    """Raises `ValueError`, `TypeError` or `LookupError` for anything that `encode` cannot have written."""

    def build(kind: type, value: Json) -> Any:
        hints = _stored_fields(kind)
        fields = {name: convert(item, hints[name]) for name, item in _expect(value, dict).items()}
        return Capture(blobs=blobs, **fields) if kind is Capture else kind(**fields)

    @functools.cache
    def on_line(kind: Any, number: int) -> Any:
        return build(kind, strict_json.load(lines[number].decode(), depth=limits.JSON_DEPTH + 8))

    def convert(value: Json, hint: Any) -> Any:
        if hint is Any:
            return value
        if hint is Entry:
            return Entry.of(value)
        origin, arguments = typing.get_origin(hint), typing.get_args(hint)
        if origin in (types.UnionType, typing.Union):
            return None if value is None else convert(value, arguments[0])
        if origin is tuple:
            return tuple(convert(item, arguments[0]) for item in _expect(value, list))
        if origin is Mapping:
            pairs = _expect(value, dict).items()
            return {convert(key, arguments[0]): convert(item, arguments[1]) for key, item in pairs}
        if hint in (Reply, Skill):
            return on_line(hint, _expect(value, int))
        if hint in (str, int, bool):
            return _expect(value, hint)
        if hint is datetime:
            return datetime.fromisoformat(value)
        return (
            build(hint, value) if isinstance(hint, type) and dataclasses.is_dataclass(hint) else hint(value)
        )

    capture: Capture = on_line(Capture, -1)
    return capture


def _expect(value: Json, kind: type) -> Json:
    if not isinstance(value, kind):
        raise TypeError(f"a {kind.__name__} is missing")
    return value
