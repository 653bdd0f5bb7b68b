"""Parses untrusted JSON, so that later code can safely walk it and write it out again."""

import json
import math

import msgspec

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
        value = _parse(text)
    except RecursionError:
        raise JsonTooDeep from None
    if type(value) in _CONTAINERS and _is_deeper(value, depth):
        raise JsonTooDeep
    return value


def _parse(text: str) -> Json:
    try:
        return msgspec.json.decode(text)
    except ValueError:
        # Hosts accept a lone surrogate, which msgspec refuses. And this parser's errors name the line.
        return _DECODER.decode(text)


def _is_deeper(container: Json, depth: int) -> bool:
    if depth == 0:
        return True
    for child in container.values() if type(container) is dict else container:
        if type(child) in _CONTAINERS and _is_deeper(child, depth - 1):
            return True
    return False


def load_file(content: bytes) -> Json:
    """Parse a JSON file in any Unicode encoding. PowerShell saves UTF-16."""
    return load(content.decode(json.detect_encoding(content)))
