"""Formats an excerpt as a unified diff."""

from collections.abc import Iterator
from typing import NamedTuple

from inspector.model.text import count
from inspector.reports.types import Excerpt, ExcerptLine, ExcerptPiece


class DiffLine(NamedTuple):
    sign: str
    number: str
    pieces: list[ExcerptPiece]


def unified(excerpt: Excerpt) -> Iterator[DiffLine]:
    """Yield the lines of a diff. In each block of changes, the old lines come before the new."""
    new_lines: list[DiffLine] = []
    for row in excerpt["rows"]:
        if "skipped" not in row and row["changed"]:
            yield from _signed("-", row["old"])
            new_lines += _signed("+", row["new"])
            continue
        yield from new_lines
        new_lines = []
        if "skipped" in row:
            yield DiffLine(" ", "", [(f"… {row['text']}", False, True)])
        else:
            yield from _signed(" ", row["new"])
    yield from new_lines


def _signed(sign: str, line: ExcerptLine | None) -> Iterator[DiffLine]:
    if line:
        yield DiffLine(sign, line["line"], line["pieces"])


def unified_text(excerpt: Excerpt, max_characters: int | None = None) -> str:
    if not excerpt["rows"]:
        return f"{excerpt['summary']} {excerpt['cut'] or ''}".strip()
    written = [f"--- {excerpt['old']}", f"+++ {excerpt['new']}", f"@@ {excerpt['summary']} @@"]
    size = 0
    changed_left_out = 0
    for line in unified(excerpt):
        text = "".join(text for text, _, _ in line.pieces)
        text = f"{line.sign} {line.number:>4}  {text}"
        size += len(text) + 1
        if max_characters is None or size <= max_characters:
            written.append(text)
        elif line.sign != " ":
            changed_left_out += 1
    if changed_left_out:
        amount = count(changed_left_out, "more changed line")
        written.append(f"… Not shown: {amount}. The HTML and JSON reports show them.")
    if excerpt["cut"]:
        written.append(f"… {excerpt['cut']}")
    return "\n".join(written)
