"""The model as plain JSON values, and back. Its field names are the stored names.

A field with a default may be added freely: a stored field that this release lacks is passed over, and one
that is not stored takes its default. Any other change needs a new format version.

Import this only when something is stored or opened: most runs do neither, and cattrs is slow to load.
"""

from datetime import datetime
from enum import StrEnum
from typing import Any

from cattrs import Converter

from inspector.model.values import Json


def new_converter(*, detailed_validation: bool) -> Converter:
    """Unlike the default one, it never takes a number for text, or text for a list or for `true`."""
    converter = Converter(detailed_validation=detailed_validation)
    converter.register_structure_hook(str, _text)
    converter.register_structure_hook(StrEnum, _member)
    converter.register_structure_hook(bool, _boolean)
    converter.register_structure_hook(datetime, _moment)
    converter.register_structure_hook_func(_is_texts, _texts)
    converter.register_unstructure_hook(datetime, datetime.isoformat)
    converter.register_unstructure_hook_func(_is_json, _as_it_is)
    return converter


def _text(value: Json, _: object = str) -> str:
    if not isinstance(value, str):
        raise ValueError("a value is not text")
    return value


def _member(value: Json, kind: type[StrEnum]) -> StrEnum:
    return kind(value)


def _boolean(value: Json, _: object) -> bool:
    if not isinstance(value, bool):
        raise ValueError("a value is neither true nor false")
    return value


def _moment(value: Json, _: object) -> datetime:
    return datetime.fromisoformat(value)


def _is_texts(kind: object) -> bool:
    return kind == tuple[str, ...]


def _texts(value: Json, _: object) -> tuple[str, ...]:
    if not isinstance(value, list):
        raise ValueError("a list is missing")
    return tuple(map(_text, value))


def _is_json(kind: object) -> bool:
    return kind is Any


def _as_it_is(value: Json) -> Json:
    return value
