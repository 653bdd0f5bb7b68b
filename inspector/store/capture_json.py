"""A capture as JSON Lines, and back.

Each reply and each skill has a line, to which later lines refer by number; the capture's own is the last.
So a page is stored once however many skills came in it, and no step holds the interpreter for long.
"""

import json
from collections.abc import Callable, Sequence
from typing import Any

from cattrs.gen import make_dict_structure_fn, make_dict_unstructure_fn, override

from inspector.content import strict_json
from inspector.model import limits
from inspector.model.evidence.blobs import Blobs
from inspector.model.evidence.capture import Capture, Skill
from inspector.model.evidence.entry import Entry
from inspector.model.evidence.replies import Reply
from inspector.model.masker import Masker
from inspector.model.values import Json
from inspector.store.conversion import new_converter

_ENCODER = json.JSONEncoder(separators=(",", ":"), check_circular=False)
_HAVE_A_LINE = (Reply, Skill)
_LONG_PAGE = 1000
_OMITTED = override(omit=True)


def encode(capture: Capture, write_line: Callable[[str], object]) -> None:
    """With every secret masked."""
    _Writer(write_line).write(Masker(capture.secrets).masked(capture))


def decode(lines: Sequence[bytes], blobs: Blobs) -> Capture:
    """Raises `ValueError`, `TypeError`, `LookupError` or `AttributeError` for lines that are no capture."""
    return _CaptureReader(lines, blobs).read()


class _Writer:
    def __init__(self, write_line: Callable[[str], object]) -> None:
        self._write_line = write_line
        self._line_numbers: dict[int, int] = {}  # by the id of what is on the line

        converter = new_converter(detailed_validation=False)
        converter.register_unstructure_hook(Entry, self._entry)
        converter.register_unstructure_hook(Capture, self._capture)
        for kind in _HAVE_A_LINE:
            converter.register_unstructure_hook(kind, self._line_number)
        self._fields_of: dict[type, Callable[[Any], Json]] = {
            Reply: make_dict_unstructure_fn(Reply, converter),
            Skill: make_dict_unstructure_fn(Skill, converter),
            Capture: make_dict_unstructure_fn(
                Capture,
                converter,
                blobs=_OMITTED,
                secrets=_OMITTED,
                reopened_from=_OMITTED,
                connections=_OMITTED,
            ),
        }

    def write(self, capture: Capture) -> None:
        self._write_line(_ENCODER.encode(self._capture(capture)))

    def _entry(self, entry: Entry) -> Json:
        return entry.raw

    def _capture(self, capture: Capture) -> Json:
        return self._fields_of[Capture](capture)

    def _line_number(self, value: Reply | Skill) -> int:
        if id(value) not in self._line_numbers:
            fields = self._fields_of[type(value)](value)
            if _is_long_page(value):
                # Slower, but other threads can run meanwhile.
                self._write_line("".join(_ENCODER.iterencode(fields)))
            else:
                self._write_line(_ENCODER.encode(fields))
            self._line_numbers[id(value)] = len(self._line_numbers)
        return self._line_numbers[id(value)]


def _is_long_page(value: Reply | Skill) -> bool:
    if not isinstance(value, Reply) or not isinstance(value.result, dict):
        return False
    return any(isinstance(part, list) and len(part) > _LONG_PAGE for part in value.result.values())


class _CaptureReader:
    def __init__(self, lines: Sequence[bytes], blobs: Blobs) -> None:
        self._lines = lines
        self._blobs = blobs
        self._built: dict[tuple[type, int], Any] = {}

        converter = new_converter(detailed_validation=False)
        converter.register_structure_hook(Entry, self._entry)
        converter.register_structure_hook(Capture, self._capture)
        for kind in _HAVE_A_LINE:
            converter.register_structure_hook(kind, self._on_line)
        given = override(struct_hook=self._given_blobs)
        self._from_fields: dict[type, Callable[[Json, Any], Any]] = {
            Reply: make_dict_structure_fn(Reply, converter),
            Skill: make_dict_structure_fn(Skill, converter),
            Capture: make_dict_structure_fn(
                Capture,
                converter,
                blobs=given,
                secrets=_OMITTED,
                reopened_from=_OMITTED,
                connections=_OMITTED,
            ),
        }

    def read(self) -> Capture:
        return self._capture(self._line(-1), Capture)

    def _line(self, number: int) -> Json:
        return strict_json.load(self._lines[number].decode(), depth=limits.JSON_DEPTH + 8)

    def _entry(self, raw: Json, _: type) -> Entry:
        return Entry.of(raw)

    def _given_blobs(self, *_: object) -> Blobs:
        return self._blobs

    def _capture(self, fields: Json, _: type) -> Capture:
        capture: Capture = self._from_fields[Capture](fields | {"blobs": None}, Capture)
        return capture

    def _on_line(self, number: int, kind: type) -> Any:
        if (kind, number) not in self._built:
            self._built[kind, number] = self._from_fields[kind](self._line(number), kind)
        return self._built[kind, number]
