"""Converts a capture to compressed JSON Lines, and back.

Each reply and each skill has a line, to which later lines refer by number. The capture's own line is last.
So a page is stored once however many skills it has, and no step holds the GIL for long.
"""

import json
import zlib
from collections.abc import Callable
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
_ON_OWN_LINE = (Reply, Skill)
_LONG_PAGE = 1000
_MAX_BYTES = 1024 * limits.MIB
_NOT_STORED: dict[str, Any] = dict.fromkeys(("secrets", "reopened_from", "connections"), override(omit=True))


def encode(capture: Capture) -> bytearray:
    """Return the compressed lines of a capture, with every secret masked."""
    return _CaptureWriter().write(Masker(capture.secrets).masked(capture))


def decode(packed: bytes, blobs: Blobs) -> Capture:
    """Rebuild a capture. Damaged data raises one of the errors that `Archive.detecting_damage` catches."""
    decompressor = zlib.decompressobj()
    lines = decompressor.decompress(packed, _MAX_BYTES).splitlines()
    if not decompressor.eof:
        raise ValueError("its capture is truncated or too large")
    return _CaptureReader(lines, blobs).read()


class _CaptureWriter:
    def __init__(self) -> None:
        self._compressor = zlib.compressobj(1)
        self._packed = bytearray()
        self._line_numbers: dict[int, int] = {}  # by the `id()` of the object on that line

        converter = new_converter(detailed_validation=False)
        converter.register_unstructure_hook(Entry, lambda entry: entry.raw)
        converter.register_unstructure_hook(Capture, lambda capture: self._fields_of[Capture](capture))
        for kind in _ON_OWN_LINE:
            converter.register_unstructure_hook(kind, self._line_number)
        self._fields_of: dict[type, Callable[[Any], Json]] = {
            Reply: make_dict_unstructure_fn(Reply, converter),
            Skill: make_dict_unstructure_fn(Skill, converter),
            Capture: make_dict_unstructure_fn(Capture, converter, blobs=override(omit=True), **_NOT_STORED),
        }

    def write(self, capture: Capture) -> bytearray:
        self._write_line(capture)
        self._packed += self._compressor.flush()
        return self._packed

    def _write_line(self, value: Reply | Skill | Capture) -> None:
        fields = self._fields_of[type(value)](value)
        if _is_long_page(value):
            line = "".join(_ENCODER.iterencode(fields))  # slower, but other threads can run meanwhile
        else:
            line = _ENCODER.encode(fields)
        self._packed += self._compressor.compress(f"{line}\n".encode())

    def _line_number(self, value: Reply | Skill) -> int:
        if id(value) not in self._line_numbers:
            self._write_line(value)
            self._line_numbers[id(value)] = len(self._line_numbers)
        return self._line_numbers[id(value)]


def _is_long_page(value: object) -> bool:
    if not isinstance(value, Reply) or not isinstance(value.result, dict):
        return False
    return any(isinstance(part, list) and len(part) > _LONG_PAGE for part in value.result.values())


class _CaptureReader:
    def __init__(self, lines: list[bytes], blobs: Blobs) -> None:
        self._lines = lines
        self._built: dict[tuple[type, int], Any] = {}

        converter = new_converter(detailed_validation=False)
        converter.register_structure_hook(Entry, lambda raw, _: Entry.of(raw))
        converter.register_structure_hook(Capture, self._capture)
        for kind in _ON_OWN_LINE:
            converter.register_structure_hook(kind, self._on_line)
        given_blobs = override(struct_hook=lambda *_: blobs)
        self._from_fields: dict[type, Callable[[Json, Any], Any]] = {
            Reply: make_dict_structure_fn(Reply, converter),
            Skill: make_dict_structure_fn(Skill, converter),
            Capture: make_dict_structure_fn(Capture, converter, blobs=given_blobs, **_NOT_STORED),
        }

    def read(self) -> Capture:
        return self._capture(self._line(-1), Capture)

    def _line(self, number: int) -> Json:
        return strict_json.load(self._lines[number].decode(), depth=limits.JSON_DEPTH + 8)

    def _capture(self, fields: Json, _: type) -> Capture:
        capture: Capture = self._from_fields[Capture](fields | {"blobs": None}, Capture)
        return capture

    def _on_line(self, number: int, kind: type) -> Any:
        if (kind, number) not in self._built:
            self._built[kind, number] = self._from_fields[kind](self._line(number), kind)
        return self._built[kind, number]
