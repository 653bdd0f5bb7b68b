"""Converts model classes to plain JSON values, and back. Their field names are the stored keys.

A field with a default may be added freely: an unknown stored field is ignored, and a missing one takes its
default. Any other change needs a new format version.

Import this only when something is saved or opened: most runs do neither, and cattrs is slow to load.
"""

from datetime import datetime
from enum import StrEnum
from functools import cache
from typing import Any

from cattrs import Converter

from inspector.model.values import Json


def new_converter(*, detailed_validation: bool) -> Converter:
    """Return a strict converter, which never reads a number as text, or text as a list or a boolean."""
    converter = Converter(detailed_validation=detailed_validation)
    converter.register_structure_hook(str, _text)
    converter.register_structure_hook(StrEnum, lambda value, kind: kind(value))
    converter.register_structure_hook(bool, _boolean)
    converter.register_structure_hook(datetime, lambda value, _: datetime.fromisoformat(value))
    converter.register_structure_hook_func(lambda kind: kind == tuple[str, ...], _texts)
    converter.register_unstructure_hook(datetime, datetime.isoformat)
    converter.register_unstructure_hook_func(lambda kind: kind is Any, lambda value: value)
    return converter


shared_converter = cache(new_converter)  # for callers that register no hooks


def _text(value: Json, _: object = str) -> str:
    if not isinstance(value, str):
        raise ValueError("a value is not text")
    return value


def _boolean(value: Json, _: object) -> bool:
    if not isinstance(value, bool):
        raise ValueError("a value is neither true nor false")
    return value


def _texts(value: Json, _: object) -> tuple[str, ...]:
    if not isinstance(value, list):
        raise ValueError("a list is missing")
    return tuple(map(_text, value))
