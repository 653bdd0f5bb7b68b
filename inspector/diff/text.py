"""Two versions of a file as aligned rows: lines of text, or lines of a hex dump."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, zip_longest
from operator import attrgetter
from typing import NamedTuple

from rapidfuzz.distance import Indel, Postfix, Prefix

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
_NO_LETTER = re.compile(b"[^ -~]")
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
    left = old or b""
    right = new or b""
    is_too_large = max(len(left), len(right)) > limits.DIFF_BYTES
    offset = 0
    if is_too_large:
        # What is compared begins at a line shortly before the first difference.
        offset = left.rfind(b"\n", 0, max(0, first_difference(left, right) - 2000)) + 1
    old_text = as_text(left[offset : offset + limits.DIFF_BYTES])
    new_text = as_text(right[offset : offset + limits.DIFF_BYTES])
    if old_text is None or new_text is None:
        return _compare_bytes(left, right)

    first_number = left.count(b"\n", 0, offset) + 1
    rows, is_aligned = _align(_lines(old_text, first_number), _lines(new_text, first_number))
    summary = _name_difference(old, new, rows)
    if not is_aligned:
        summary += " There are too many lines to align, so they are paired by their numbers."
    if is_too_large:
        summary += f" The comparison is cut at the limit of {show_size(limits.DIFF_BYTES)}."
    elif len(rows) >= _MOST_LINES:
        summary += f" The comparison is cut at the limit of {_MOST_LINES:,} lines."
    return ContentDiff(summary, rows)


def first_difference(old: bytes, new: bytes) -> int:
    start = 0
    step = 1 << 20
    end = min(len(old), len(new))
    while step:
        while start + step <= end and old[start : start + step] == new[start : start + step]:
            start += step
        step >>= 4
    return start


def _name_difference(old: bytes | None, new: bytes | None, rows: Sequence[Row]) -> str:
    if old is None or new is None:
        if not rows:
            return "The file is empty."
        return f"The file has {count(len(rows), 'line')}."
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


def _lines(text: str, first_number: int) -> list[Line]:
    lines = _LINE.findall(text)[:_MOST_LINES]
    return [Line(str(number), line) for number, line in enumerate(lines, first_number)]


def _align(old: list[Line], new: list[Line]) -> tuple[list[Row], bool]:
    """The rows, and whether equal lines were brought side by side."""
    numbers: dict[str, int] = {}

    def key(line: Line) -> int:
        # Lines that differ only in how they end still belong side by side.
        return numbers.setdefault(line.text.rstrip().lstrip("\ufeff"), len(numbers))

    old_keys = [key(line) for line in old]
    new_keys = [key(line) for line in new]
    equal_ends = Prefix.similarity(old_keys, new_keys) + Postfix.similarity(old_keys, new_keys)
    if max(0, len(old) - equal_ends) * max(0, len(new) - equal_ends) > _MOST_PAIRS:
        return _side_by_side(old, new), False

    rows = []
    for _, group in groupby(Indel.opcodes(old_keys, new_keys), key=lambda step: step.tag == "equal"):
        steps = list(group)
        old_block = old[steps[0].src_start : steps[-1].src_end]
        new_block = new[steps[0].dest_start : steps[-1].dest_end]
        rows += _side_by_side(old_block, new_block)
    return rows, True


def _side_by_side(old: list[Line], new: list[Line]) -> list[Row]:
    return [Row(*pair) for pair in zip_longest(old, new)]


def hex_line(content: bytes, offset: int, width: int = _HEX_WIDTH) -> Line | None:
    chunk = content[offset : offset + width]
    if not chunk:
        return None
    letters = _NO_LETTER.sub(b".", chunk).decode("ascii")
    return Line(f"{offset:06x}", f"{chunk.hex(' '):<{3 * width}} {letters}")


def _compare_bytes(old: bytes, new: bytes) -> ContentDiff:
    if old == new:
        start = 0
        summary = "The bytes are the same."
    else:
        first = first_difference(old, new)
        start = max(0, first // _HEX_WIDTH - CONTEXT) * _HEX_WIDTH
        summary = f"Binary; the first differing byte is at offset {first:,} (0x{first:x})."
    size = max(len(old), len(new))
    offsets = range(start, min(size, start + _HEX_ROWS * _HEX_WIDTH), _HEX_WIDTH)
    if offsets.stop < size:
        summary += f" The comparison is cut after {show_size(_HEX_ROWS * _HEX_WIDTH)}."
    return ContentDiff(summary, [Row(hex_line(old, at), hex_line(new, at)) for at in offsets], is_hex=True)


def folded(rows: Sequence[Row], context: int = CONTEXT) -> list[int | Fold]:
    """The indexes of the rows to show, with a fold for each long unchanged stretch."""
    shown: list[int | Fold] = []
    end = 0
    for changed, stretch in groupby(row.changed for row in rows):
        start = end
        end += len(list(stretch))
        # Context is kept beside a change, so not at either end of the file.
        fold_start = start
        if start > 0:
            fold_start += context
        fold_end = end
        if end < len(rows):
            fold_end -= context
        if changed or fold_end - fold_start < 2:
            shown += range(start, end)
        else:
            shown += [*range(start, fold_start), Fold(fold_start, fold_end), *range(fold_end, end)]
    return shown


def pieces(row: Row, *, is_hex: bool = False) -> tuple[list[Piece], list[Piece]]:
    """Both sides of a row, with changed words marked and invisible characters drawn."""
    old = _text_of(row.old)
    new = _text_of(row.new)
    if max(len(old), len(new)) > _MARKED_CHARACTERS:
        start = 0
        if row.changed:
            start = max(0, Prefix.similarity(old, new) - 40)
        old = _window(old, start)
        new = _window(new, start)
    if not (row.changed and row.old and row.new):
        return _drawn([Piece(old)], shows_ending=False), _drawn([Piece(new)], shows_ending=False)

    if is_hex:
        old_marked = _marked_bytes(old, new)
        new_marked = _marked_bytes(new, old)
    else:
        old_marked, new_marked = _marked_words(old, new)
    endings_differ = _ending(old) != _ending(new)
    return _drawn(old_marked, shows_ending=endings_differ), _drawn(new_marked, shows_ending=endings_differ)


def _text_of(line: Line | None) -> str:
    return line.text if line else ""


def _ending(text: str) -> str:
    return text[len(text.rstrip("\r\n")) :]


def _window(text: str, start: int) -> str:
    end = start + _MARKED_CHARACTERS
    shown = text[start:end]
    if 0 < start < len(text):
        shown = "…" + shown
    if end < len(text):
        shown += "…"
    return shown


def _marked_bytes(own: str, other: str) -> list[Piece]:
    """A line of hex, cut into its numbers and then its letters."""
    numbers = [slice(at, at + 3) for at in range(0, 3 * _HEX_WIDTH, 3)]
    letters = [slice(at, at + 1) for at in range(3 * _HEX_WIDTH, len(own))]
    return [Piece(own[span], own[span] != other[span]) for span in numbers + letters]


def _marked_words(old: str, new: str) -> tuple[list[Piece], list[Piece]]:
    old_words = _WORD.findall(old)
    new_words = _WORD.findall(new)
    old_marked = []
    new_marked = []
    for step in Indel.opcodes(old_words, new_words):
        changed = step.tag != "equal"
        old_marked.append(Piece("".join(old_words[step.src_start : step.src_end]), changed))
        new_marked.append(Piece("".join(new_words[step.dest_start : step.dest_end]), changed))
    return old_marked, new_marked


def _drawn(marked: list[Piece], *, shows_ending: bool) -> list[Piece]:
    """The same text, with a symbol for each character that cannot be seen."""
    trailing_from = len("".join(piece.text for piece in marked).rstrip(" \t\r\n"))
    drawn = []
    position = 0
    for piece in marked:
        is_visible = piece.text.isprintable() and (piece.text.isascii() or not piece.changed)
        if is_visible and position + len(piece.text) <= trailing_from:
            drawn.append(piece)
        else:
            drawn += _joined(
                _character(character, at >= trailing_from, piece.changed, shows_ending)
                for at, character in enumerate(piece.text, position)
            )
        position += len(piece.text)
    return [piece for piece in drawn if piece.text]


def _joined(characters: Iterator[Piece]) -> Iterator[Piece]:
    for (changed, is_symbol), run in groupby(characters, key=attrgetter("changed", "is_symbol")):
        yield Piece("".join(piece.text for piece in run), changed, is_symbol)


def _character(character: str, is_trailing: bool, changed: bool, shows_ending: bool) -> Piece:
    if character in "\r\n" and is_trailing and not shows_ending:
        return Piece("", changed, True)
    if character == " " and is_trailing:
        return Piece("·", changed, True)
    if character == " ":
        return Piece(" ", changed)
    if character == "\t" and (changed or is_trailing):
        return Piece("→   ", changed, True)
    if character == "\t":
        return Piece("    ")
    if _BAD_BYTE.match(character):
        return Piece(f"[{ord(character) - 0xDC00:02X}]", changed, True)
    if character.isprintable() and not (changed and invisible.takes_no_room(character)):
        return Piece(character, changed)
    return Piece(f"[{invisible.label(character)}]", changed, True)
