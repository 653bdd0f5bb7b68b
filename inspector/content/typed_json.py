"""Parses a JSON object that a user typed or pasted, with hints for common mistakes."""

import json

from inspector.content import strict_json
from inspector.model.values import Json

_HINTS = {
    "'": "JSON needs double quotes.",
    "\u201c": "That is a typographic quote; JSON needs plain double quotes.",
    "\u00a0": "That is a no-break space.",
    "/": "JSON has no comments.",
}


class InvalidJson(ValueError):
    def __init__(self, message: str, position: int = 0) -> None:
        super().__init__(message)
        self.position = position  # in characters


def parse_object(text: str) -> dict[str, Json]:
    """Parse an object, or raise `InvalidJson`. Blank text is the empty object."""
    text = text.removeprefix("\ufeff")
    if not text.strip():
        return {}
    try:
        value = strict_json.load(text)
    except json.JSONDecodeError as error:
        message = f"Line {error.lineno}, column {error.colno}: {_problem(error)}"
        raise InvalidJson(message, error.pos) from error
    except ValueError as error:
        raise InvalidJson(f"This is not usable JSON: {error}.") from error
    if not isinstance(value, dict):
        raise InvalidJson("It must be an object, in braces.", len(text) - len(text.lstrip()))
    return value


def _problem(error: json.JSONDecodeError) -> str:
    found = error.doc[error.pos : error.pos + 1]
    follows_a_comma = error.doc[: error.pos].rstrip().endswith(",")
    # From 3.13 on, Python reports this itself, and points at the comma.
    if "trailing comma" in error.msg or (found in ("}", "]") and follows_a_comma):
        return "JSON allows no comma after the last item."
    return _HINTS.get(found, f"{error.msg.removesuffix(' at')}.")
