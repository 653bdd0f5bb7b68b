"""Two versions of a file as aligned rows: lines of text, or lines of a hex dump."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, zip_longest
from typing import NamedTuple

from rapidfuzz.distance import Indel

from inspector.content import invisible
from inspector.model import limits
from inspector.model.credentials import MASK
from inspector.model.text import count, show_size

CONTEXT = 3

_HEX_WIDTH = 8
_HEX_ROWS = 2048
# Aligning takes a bit of memory for each pair of lines.
_MOST_PAIRS = 30_000**2
_MOST_LINES = 200_000
_MARKED_CHARACTERS = 1200
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_WORD = re.compile(r"\w+|[ \t]+|.", re.DOTALL)
_BAD_BYTE = re.compile("[\udc80-\udcff]")


@dataclass(frozen=True, slots=True)
class Line:
    label: str  # its number, or its offset
    text: str  # with its ending


@dataclass(frozen=True, slots=True)
class Row:
    old: Line | None
    new: Line | None

    @property
    def changed(self) -> bool:
        return self.old is None or self.new is None or self.old.text != self.new.text


@dataclass(frozen=True)
class Fold:
    """Unchanged rows that are not shown."""

    start: int
    end: int


@dataclass(frozen=True)
class ContentDiff:
    summary: str  # names the kind of difference, and any cut
    rows: Sequence[Row] = ()
    is_hex: bool = False


class Piece(NamedTuple):
    text: str
    changed: bool = False
    is_symbol: bool = False  # stands for a character that cannot be seen


def as_text(content: bytes) -> str | None:
    """`None` for a binary file. Stray bytes of another encoding stay, as lone surrogates."""
    start = content[:8192].decode(errors="surrogateescape")
    if "\0" in start.rstrip("\0") or len(_BAD_BYTE.findall(start)) > max(4, len(start) // 5):
        return None
    return content.decode(errors="surrogateescape")


def compare_content(old: bytes | None, new: bytes | None) -> ContentDiff:
    """`None` stands for a side that has no such file."""
    left, right = old or b"", new or b""
    cut = max(len(left), len(right)) > limits.DIFF_BYTES
    offset = max(0, left.rfind(b"\n", 0, max(0, first_difference(left, right) - 2000)) + 1) if cut else 0
    texts = [as_text(side[offset : offset + limits.DIFF_BYTES]) for side in (left, right)]
    if texts[0] is None or texts[1] is None:
        return _compare_bytes(left, right)

    rows, is_aligned = _align(texts[0], texts[1], left.count(b"\n", 0, offset) + 1)
    summary = _name_difference(old, new, rows)
    if not is_aligned:
        summary += " There are too many lines to align, so they are paired by their numbers."
    if cut or len(rows) >= _MOST_LINES:
        limit = show_size(limits.DIFF_BYTES) if cut else f"{_MOST_LINES:,} lines"
        summary += f" The comparison is cut at the limit of {limit}."
    return ContentDiff(summary, rows)


def first_difference(old: bytes, new: bytes) -> int:
    start, step = 0, 1 << 20
    end = min(len(old), len(new))
    while step:
        while start + step <= end and old[start : start + step] == new[start : start + step]:
            start += step
        step >>= 4
    return start


def _name_difference(old: bytes | None, new: bytes | None, rows: Sequence[Row]) -> str:
    if old is None or new is None:
        return f"The file has {count(len(rows), 'line')}." if rows else "The file is empty."
    if old == new and MASK.encode() in old:
        return "What is shown is the same. A credential that is masked may differ."
    if old == new:
        return "The bytes are the same."
    changed = count(sum(row.changed for row in rows), "line")
    if old.replace(b"\r", b"") == new.replace(b"\r", b""):
        return f"Only line endings differ, in {changed}."
    if old.removeprefix(b"\xef\xbb\xbf") == new.removeprefix(b"\xef\xbb\xbf"):
        return "Only the byte order mark differs."
    if old.translate(None, b" \t\r\n") == new.translate(None, b" \t\r\n"):
        return f"Only white space differs, in {changed}."
    return f"The text differs in {changed}."


def _align(old: str, new: str, first: int) -> tuple[list[Row], bool]:
    """The rows, and whether equal lines were brought side by side."""
    sides = [
        [Line(str(n), text) for n, text in enumerate(_LINE.findall(side)[:_MOST_LINES], first)]
        for side in (old, new)
    ]
    left, right = sides
    # Lines that differ only in how they end still belong side by side.
    numbers: dict[str, int] = {}
    keys = [
        [numbers.setdefault(line.text.rstrip().lstrip("\ufeff"), len(numbers)) for line in side]
        for side in sides
    ]
    equal_ends = sum(_common_start(keys[0][::step], keys[1][::step]) for step in (1, -1))
    if max(0, len(left) - equal_ends) * max(0, len(right) - equal_ends) > _MOST_PAIRS:
        return [Row(*pair) for pair in zip_longest(left, right)], False

    rows: list[Row] = []
    for _, group in groupby(Indel.opcodes(*keys), key=lambda step: step.tag == "equal"):
        steps = list(group)
        block = left[steps[0].src_start : steps[-1].src_end], right[steps[0].dest_start : steps[-1].dest_end]
        rows += [Row(*pair) for pair in zip_longest(*block)]
    return rows, True


def _common_start(left: list[int], right: list[int]) -> int:
    return next(
        (n for n, (one, other) in enumerate(zip(left, right, strict=False)) if one != other),
        min(len(left), len(right)),
    )


def hex_line(content: bytes, offset: int, width: int = _HEX_WIDTH) -> Line | None:
    chunk = content[offset : offset + width]
    letters = "".join(chr(byte) if 32 <= byte < 127 else "." for byte in chunk)
    return Line(f"{offset:06x}", f"{chunk.hex(' '):<{3 * width}} {letters}") if chunk else None


def _compare_bytes(old: bytes, new: bytes) -> ContentDiff:
    first, size = first_difference(old, new), max(len(old), len(new))
    start = 0 if old == new else max(0, first // _HEX_WIDTH - CONTEXT) * _HEX_WIDTH
    offsets = range(start, min(size, start + _HEX_ROWS * _HEX_WIDTH), _HEX_WIDTH)
    summary = (
        "The bytes are the same."
        if old == new
        else f"Binary; the first differing byte is at offset {first:,} (0x{first:x})."
    )
    if offsets.stop < size:
        summary += f" The comparison is cut after {show_size(_HEX_ROWS * _HEX_WIDTH)}."
    return ContentDiff(summary, [Row(hex_line(old, at), hex_line(new, at)) for at in offsets], is_hex=True)


def folded(rows: Sequence[Row], context: int = CONTEXT) -> list[int | Fold]:
    """The indexes of the rows to show, with a fold for each long unchanged stretch."""
    shown: list[int | Fold] = []
    for changed, group in groupby(range(len(rows)), key=lambda index: rows[index].changed):
        indexes = list(group)
        start, end = indexes[0], indexes[-1] + 1
        hidden = Fold(start + context * (start > 0), end - context * (end < len(rows)))
        if changed or hidden.end - hidden.start < 2:
            shown += indexes
        else:
            shown += [*range(start, hidden.start), hidden, *range(hidden.end, end)]
    return shown


def pieces(row: Row, *, is_hex: bool = False) -> tuple[list[Piece], list[Piece]]:
    """Both sides of a row, with changed words marked and invisible characters drawn."""
    old, new = (line.text if line else "" for line in (row.old, row.new))
    if len(old) > _MARKED_CHARACTERS or len(new) > _MARKED_CHARACTERS:
        at = first_difference(*(text.encode("utf-32-le", "surrogatepass") for text in (old, new))) // 4
        start = max(0, at - 40) if row.changed else 0
        old, new = (_window(text, start) for text in (old, new))
    if not (row.changed and row.old and row.new):
        return list(_drawn([(old, False)], False)), list(_drawn([(new, False)], False))

    marks: tuple[list[tuple[str, bool]], list[tuple[str, bool]]] = ([], [])
    if is_hex:
        for side, own, other in ((0, old, new), (1, new, old)):
            spans = [(at, at + 3) for at in range(0, 3 * _HEX_WIDTH, 3)]
            spans += [(at, at + 1) for at in range(3 * _HEX_WIDTH, len(own))]
            marks[side].extend((own[a:b], own[a:b] != other[a:b]) for a, b in spans)
    else:
        left, right = _WORD.findall(old), _WORD.findall(new)
        for step in Indel.opcodes(left, right):
            marks[0].append(("".join(left[step.src_start : step.src_end]), step.tag != "equal"))
            marks[1].append(("".join(right[step.dest_start : step.dest_end]), step.tag != "equal"))
    endings_differ = old[len(old.rstrip("\r\n")) :] != new[len(new.rstrip("\r\n")) :]
    return list(_drawn(marks[0], endings_differ)), list(_drawn(marks[1], endings_differ))


def _window(text: str, start: int) -> str:
    end = start + _MARKED_CHARACTERS
    return "…" * (0 < start < len(text)) + text[start:end] + "…" * (end < len(text))


def _drawn(marked: list[tuple[str, bool]], shows_ending: bool) -> Iterator[Piece]:
    position, trailing_from = 0, len("".join(text for text, _ in marked).rstrip(" \t\r\n"))
    for text, changed in marked:
        if text.isprintable() and (text.isascii() or not changed) and position + len(text) <= trailing_from:
            drawn = [Piece(text, changed)] * bool(text)
        else:
            is_last = [position + at >= trailing_from for at in range(len(text))]
            drawn = [_piece(*each, changed, shows_ending) for each in zip(text, is_last, strict=True)]
        position += len(text)
        for (is_changed, is_symbol), run in groupby(drawn, key=lambda piece: piece[1:]):
            if joined := "".join(piece.text for piece in run):
                yield Piece(joined, is_changed, is_symbol)


def _piece(character: str, is_trailing: bool, changed: bool, shows_ending: bool) -> Piece:
    if character in "\r\n" and is_trailing:
        return Piece(f"[{invisible.label(character)}]" * shows_ending, changed, True)
    if character == " ":
        return Piece("·", changed, True) if is_trailing else Piece(" ", changed)
    if character == "\t":
        return Piece("→   ", changed, True) if changed or is_trailing else Piece("    ")
    if _BAD_BYTE.match(character):
        return Piece(f"[{ord(character) - 0xDC00:02X}]", changed, True)
    if character.isprintable() and not (changed and invisible.takes_no_room(character)):
        return Piece(character, changed)
    return Piece(f"[{invisible.label(character)}]", changed, True)
