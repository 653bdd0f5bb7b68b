"""A document's excerpt as the lines of a unified diff."""

from collections.abc import Iterator
from typing import NamedTuple

from inspector.model.text import count
from inspector.reports.types import Excerpt, ExcerptLine, ExcerptPiece


class DiffLine(NamedTuple):
    sign: str
    number: str
    pieces: list[ExcerptPiece]


def unified(excerpt: Excerpt) -> Iterator[DiffLine]:
    for row in excerpt["rows"]:
        if "skipped" in row:
            yield _cut(count(row["skipped"], "unchanged line"))
        elif row["changed"]:
            yield from _signed("-", row["old"])
            yield from _signed("+", row["new"])
        else:
            yield from _signed(" ", row["new"])
    if excerpt["more_changed_rows"]:
        yield _cut(count(excerpt["more_changed_rows"], "more changed line"))


def _signed(sign: str, line: ExcerptLine | None) -> Iterator[DiffLine]:
    if line:
        yield DiffLine(sign, line["line"], line["pieces"])


def _cut(amount: str) -> DiffLine:
    return DiffLine(" ", "", [(f"… {amount}", False, True)])


def unified_text(excerpt: Excerpt) -> str:
    if not excerpt["rows"]:
        return excerpt["summary"]
    lines = [f"--- {excerpt['old']}", f"+++ {excerpt['new']}"]
    for line in unified(excerpt):
        text = "".join(text for text, _, _ in line.pieces)
        lines.append(f"{line.sign} {line.number:>4}  {text}")
    return "\n".join(lines)
