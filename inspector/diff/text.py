"""Aligns two versions of a file as rows of text, or of a hex dump."""

import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, islice, zip_longest

from rapidfuzz.distance import Indel, Postfix, Prefix

from inspector.model import limits
from inspector.model.frozen import frozen
from inspector.model.secrets.detect import MASK
from inspector.model.text import count, show_size

CONTEXT = 3

HEX_WIDTH = 8
_HEX_ROWS = 2048
# Aligning takes one bit of memory for each pair of lines.
_MAX_PAIRS = 30_000**2
_MAX_LINES = 200_000
_MAX_PAIRS_IN_A_BLOCK = 400
_SIMILARITY_PREFIX = 200
_MIN_SIMILARITY = 0.6
_BYTES_OF_CONTEXT = 2000
_MAX_WHOLE_LINE = 2000
_MAX_PART = 1000
_WORDS_IN_A_PART = 50  # on average
_CUT_HINT = "To see them, save both versions and use a diff tool."
_GAP_AND_WORD = re.compile(r"\W{0,200}+\w{0,200}")
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_NOT_PRINTABLE = re.compile(b"[^ -~]")
BAD_BYTE = re.compile("[\udc80-\udcff]")


@frozen(slots=True)
class Line:
    label: str  # the line number, or the byte offset in a hex dump
    text: str  # including the line ending
    is_part: bool = False  # this is one part of a line that is too long for one row


@frozen(slots=True)
class DiffLinePair:
    """One row of a diff. A side is `None` if it has no line there."""

    old: Line | None
    new: Line | None

    @property
    def changed(self) -> bool:
        return self.old is None or self.new is None or self.old.text != self.new.text


@frozen
class Fold:
    """Unchanged rows that are not shown."""

    start: int
    end: int
    amount: str  # such as "12 unchanged lines"


@frozen
class ContentDiff:
    """The diff of two versions of a file."""

    summary: str  # names the kind of difference
    rows: Sequence[DiffLinePair] = ()
    is_hex: bool = False
    cut: str | None = None  # says how much possibly changed content is not shown, and where to see it
    only_endings_differ: bool = False


def as_text(content: bytes) -> str | None:
    """Decode a file, or return `None` if it is binary. Invalid bytes become lone surrogates."""
    start = content[:8192].decode(errors="surrogateescape")
    if "\0" in start.rstrip("\0") or len(BAD_BYTE.findall(start)) > max(4, len(start) // 5):
        return None
    return content.decode(errors="surrogateescape")


def compare_content(old: bytes | None, new: bytes | None) -> ContentDiff:
    """Compare two versions of a file. `None` means that the side has no such file."""
    left = old or b""
    right = new or b""
    start, tail = _equal_ends(left, right)
    old_bytes = left[start : len(left) - tail]
    new_bytes = right[start : len(right) - tail]
    old_text = as_text(old_bytes[: limits.DIFF_BYTES])
    new_text = as_text(new_bytes[: limits.DIFF_BYTES])
    if old_text is None or new_text is None:
        return _compare_bytes(old, new)

    first_number = left.count(b"\n", 0, start) + 1
    old_lines = list(islice(_lines(old_text, first_number), _MAX_LINES))
    new_lines = list(islice(_lines(new_text, first_number), _MAX_LINES))
    rows, is_aligned = _align(old_lines, new_lines)
    summary = _summarize(old, new, rows)
    if not is_aligned:
        summary += " There are too many lines to align, so they are paired by line number."
    if start or tail:
        summary += f" The identical start and end ({show_size(start + tail)}) are not shown."
    cut = None
    rest = max(len(old_bytes) - _size_of(old_lines), len(new_bytes) - _size_of(new_lines))
    if rest and old != new:
        limit = f"{show_size(limits.DIFF_BYTES)} or {_MAX_LINES:,} lines"
        cut = f"Cut at the limit of {limit}: {show_size(rest)} more are not shown. {_CUT_HINT}"
    only_endings_differ = left.replace(b"\r\n", b"\n") == right.replace(b"\r\n", b"\n")
    return ContentDiff(summary, rows, cut=cut, only_endings_differ=only_endings_differ)


def _equal_ends(old: bytes, new: bytes) -> tuple[int, int]:
    """Return how many equal bytes to skip at the start and end of files that are too large to align."""
    is_small = max(len(old), len(new)) <= limits.DIFF_BYTES
    if is_small and max(old.count(b"\n"), new.count(b"\n")) < _MAX_LINES:
        return 0, 0
    first = Prefix.similarity(old, new)
    equal_tail = Postfix.similarity(old[first:], new[first:])
    start = _line_start_near(old, first - _BYTES_OF_CONTEXT)
    end = _line_start_near(old, len(old) - equal_tail + 2 * _BYTES_OF_CONTEXT)
    return start, len(old) - end


def _line_start_near(content: bytes, offset: int) -> int:
    """Return a line start at or just before the offset. Inside a long line, return a character start."""
    if offset <= _BYTES_OF_CONTEXT:
        return 0
    if offset >= len(content):
        return len(content)
    line_end = content.rfind(b"\n", offset - _BYTES_OF_CONTEXT, offset)
    if line_end >= 0:
        return line_end + 1
    for start in range(offset, offset - 4, -1):
        if content[start] not in range(0x80, 0xC0):
            return start
    return offset


def _size_of(lines: list[Line]) -> int:
    return len("".join(line.text for line in lines).encode(errors="surrogateescape"))


def count_lines(rows: Iterable[DiffLinePair]) -> int:
    """Count the lines in the rows. The parts of a long line count as one."""
    whole = 0
    old_split = set()
    new_split = set()
    for row in rows:
        if row.old and row.old.is_part:
            old_split.add(row.old.label)
        if row.new and row.new.is_part:
            new_split.add(row.new.label)
        if not any(line and line.is_part for line in (row.old, row.new)):
            whole += 1
    return whole + max(len(old_split), len(new_split))


def text_of(line: Line | None) -> str:
    if line is None:
        return ""
    return line.text


def row_length(row: DiffLinePair) -> int:
    """Return the length of the row's longer side."""
    return max(len(text_of(row.old)), len(text_of(row.new)))


def _summarize(old: bytes | None, new: bytes | None, rows: Sequence[DiffLinePair]) -> str:
    if old is None or new is None:
        content = old or new
        if not content:
            return "The file is empty."
        lines = content.removesuffix(b"\n").count(b"\n") + 1
        return f"The file has {count(lines, 'line')}."
    if old == new and MASK.encode() in old:
        return "The text shown is the same, but a masked credential may differ."
    if old == new:
        return "The bytes are the same."
    changed = count(count_lines(row for row in rows if row.changed), "line")
    if old.replace(b"\r", b"") == new.replace(b"\r", b""):
        return f"Only line endings differ, in {changed}."
    if old.removeprefix(b"\xef\xbb\xbf") == new.removeprefix(b"\xef\xbb\xbf"):
        return "Only the byte order mark differs."
    if old.translate(None, b" \t\r\n") == new.translate(None, b" \t\r\n"):
        return f"Only white space differs, in {changed}."
    return f"The text differs in {changed}."


def _lines(text: str, first_number: int) -> Iterator[Line]:
    for number, line in enumerate(_LINE.findall(text), first_number):
        if len(line) <= _MAX_WHOLE_LINE:
            yield Line(str(number), line)
        else:
            yield from (Line(str(number), part, is_part=True) for part in _parts(line))


def _parts(line: str) -> Iterator[str]:
    """Split a long line at points chosen by its content, so that both sides line up again after an edit."""
    part = ""
    for word in _GAP_AND_WORD.findall(line):
        part += word
        ends_a_part = zlib.crc32(part[-12:].encode(errors="surrogateescape")) % _WORDS_IN_A_PART == 0
        if part and (ends_a_part or len(part) >= _MAX_PART):
            yield part
            part = ""
    if part:
        yield part


def _align(old: list[Line], new: list[Line]) -> tuple[list[DiffLinePair], bool]:
    """Return the rows, and whether equal lines could be aligned."""
    numbers: dict[str, int] = {}

    def key(line: Line) -> int:
        # Lines that differ only in how they end still belong side by side.
        return numbers.setdefault(line.text.rstrip().lstrip("\ufeff"), len(numbers))

    old_keys = [key(line) for line in old]
    new_keys = [key(line) for line in new]
    equal_ends = Prefix.similarity(old_keys, new_keys) + Postfix.similarity(old_keys, new_keys)
    if max(0, len(old) - equal_ends) * max(0, len(new) - equal_ends) > _MAX_PAIRS:
        return _side_by_side(old, new), False

    rows = []
    for _, group in groupby(Indel.opcodes(old_keys, new_keys), key=lambda step: step.tag == "equal"):
        steps = list(group)
        old_block = old[steps[0].src_start : steps[-1].src_end]
        new_block = new[steps[0].dest_start : steps[-1].dest_end]
        rows += _pair_similar(old_block, new_block)
    return rows, True


def _pair_similar(old: list[Line], new: list[Line]) -> list[DiffLinePair]:
    """Pair each edited line with its new version, among added or removed lines."""
    if len(old) == len(new) or len(old) * len(new) > _MAX_PAIRS_IN_A_BLOCK:
        return _side_by_side(old, new)
    rows = []
    old_done = 0
    new_done = 0
    for old_index, line in enumerate(old):
        scores = [_similarity(line, other) for other in new[new_done:]]
        if scores and max(scores) >= _MIN_SIMILARITY:
            new_index = new_done + scores.index(max(scores))
            rows += _side_by_side(old[old_done:old_index], new[new_done:new_index])
            rows.append(DiffLinePair(line, new[new_index]))
            old_done = old_index + 1
            new_done = new_index + 1
    return rows + _side_by_side(old[old_done:], new[new_done:])


def _similarity(one: Line, other: Line) -> float:
    return Indel.normalized_similarity(one.text[:_SIMILARITY_PREFIX], other.text[:_SIMILARITY_PREFIX])


def _side_by_side(old: list[Line], new: list[Line]) -> list[DiffLinePair]:
    return [DiffLinePair(*pair) for pair in zip_longest(old, new)]


def hex_line(content: bytes, offset: int, width: int = HEX_WIDTH) -> Line | None:
    chunk = content[offset : offset + width]
    if not chunk:
        return None
    letters = _NOT_PRINTABLE.sub(b".", chunk).decode("ascii")
    return Line(f"{offset:06x}", f"{chunk.hex(' '):<{3 * width}} {letters}")


def _compare_bytes(old: bytes | None, new: bytes | None) -> ContentDiff:
    left = old or b""
    right = new or b""
    size = max(len(left), len(right))
    start = 0
    if old is None or new is None:
        summary = f"The file is binary ({show_size(size)})."
    elif old == new:
        summary = "The bytes are the same."
    else:
        first = Prefix.similarity(old, new)
        start = max(0, first // HEX_WIDTH - CONTEXT) * HEX_WIDTH
        summary = f"Binary; the first differing byte is at offset {first:,} (0x{first:x})."
    end = min(size, start + _HEX_ROWS * HEX_WIDTH)
    cut = None
    if left[end:] != right[end:]:
        cut = f"Cut after {show_size(end - start)}: {show_size(size - end)} more are not shown. {_CUT_HINT}"
    rows = [DiffLinePair(hex_line(left, at), hex_line(right, at)) for at in range(start, end, HEX_WIDTH)]
    return ContentDiff(summary, rows, is_hex=True, cut=cut)


def fold_unchanged(rows: Sequence[DiffLinePair], context: int = CONTEXT) -> list[int | Fold]:
    """Return the indexes of the rows to show, with a fold for each long unchanged range."""
    shown: list[int | Fold] = []
    end = 0
    for changed, stretch in groupby(row.changed for row in rows):
        start = end
        end += len(list(stretch))
        # Context is needed only next to a change, not at the start or end of the file.
        fold_start = start
        if start > 0:
            fold_start += context
        fold_end = end
        if end < len(rows):
            fold_end -= context
        if changed or fold_end - fold_start < 2:
            shown += range(start, end)
        else:
            fold = Fold(fold_start, fold_end, _unchanged_amount(rows[fold_start:fold_end]))
            shown += [*range(start, fold_start), fold, *range(fold_end, end)]
    return shown


def _unchanged_amount(rows: Sequence[DiffLinePair]) -> str:
    if any(row.new and row.new.is_part for row in rows):
        return count(sum(map(row_length, rows)), "unchanged character")
    return count(len(rows), "unchanged line")
