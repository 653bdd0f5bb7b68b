"""Parses untrusted JSON, so that later code can safely walk it and write it out again."""

import json
import math
from collections.abc import Iterable

from inspector.model import limits
from inspector.model.values import Json


class JsonTooDeep(ValueError):
    def __init__(self) -> None:
        super().__init__(f"it nests deeper than the limit of {limits.JSON_DEPTH} levels")


def _finite(text: str) -> float:
    number = float(text)
    if not math.isfinite(number):
        raise ValueError(f"{text[:20]} is not a JSON number")
    return number


_CONTAINERS = (dict, list)
_DECODER = json.JSONDecoder(parse_float=_finite, parse_constant=_finite)


def load(text: str, depth: int = limits.JSON_DEPTH) -> Json:
    """Parse JSON, or raise `ValueError` or its subclass `JsonTooDeep`."""
    try:
        value = _DECODER.decode(text)
    except RecursionError:
        raise JsonTooDeep from None
    if text.count("{") + text.count("[") <= depth:
        return value
    level = [value]
    for _ in range(depth):
        level = [child for parent in level for child in _children(parent) if isinstance(child, _CONTAINERS)]
        if not level:
            return value
    raise JsonTooDeep


def _children(value: Json) -> Iterable[Json]:
    if isinstance(value, dict):
        return value.values()
    if isinstance(value, list):
        return value
    return ()


def load_file(content: bytes) -> Json:
    """Parse a JSON file in any Unicode encoding. PowerShell saves UTF-16."""
    return load(content.decode(json.detect_encoding(content)))
