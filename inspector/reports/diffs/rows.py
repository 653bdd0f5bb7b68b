"""Builds the rows of a diff for a report: every changed line in full, up to a stated limit."""

from dataclasses import dataclass

from inspector.diff.drawing import Piece, draw_row
from inspector.diff.text import (
    ContentDiff,
    DiffLinePair,
    Fold,
    Line,
    compare_content,
    count_lines,
    fold_unchanged,
    row_length,
)
from inspector.model.text import count
from inspector.reports.types import DiffStart, ExcerptLine, LinePair, SkippedLines

# A few rows are enough to show where binary files differ, or how lines end.
_MAX_ROWS_PER_SAMPLE = 5
_CHARACTERS_PER_ROW = 100


@dataclass
class RowBudget:
    """How many more rows may be shown. A long row counts as several."""

    rows: int

    def take(self, row: DiffLinePair) -> None:
        self.rows -= 1 + row_length(row) // _CHARACTERS_PER_ROW


def diff_start(old: bytes | None, new: bytes | None, budget: RowBudget, context: int) -> DiffStart:
    """Return the first rows of a diff that fit in the budget, with a note on what was cut."""
    diff = compare_content(old, new)
    is_sample = diff.is_hex or diff.only_endings_differ
    if is_sample:
        context = 1
    items = fold_unchanged(diff.rows, context)
    if items and isinstance(items[-1], Fold):
        items.pop()
    if items and isinstance(items[0], Fold):
        items.pop(0)

    rows: list[LinePair | SkippedLines] = []
    for item in items:
        if budget.rows <= 0 or (is_sample and len(rows) == _MAX_ROWS_PER_SAMPLE):
            break
        if isinstance(item, Fold):
            rows.append({"skipped": item.end - item.start, "text": item.amount})
        else:
            budget.take(diff.rows[item])
            rows.append(_pair(diff.rows[item], is_hex=diff.is_hex))
    rest = [diff.rows[item] for item in items[len(rows) :] if isinstance(item, int)]
    changed = [row for row in rest if row.changed]
    return {
        "summary": diff.summary,
        "rows": rows,
        "more_changed_rows": len(changed),
        "cut": _cut_note(diff, changed),
    }


def _cut_note(diff: ContentDiff, left_out: list[DiffLinePair]) -> str | None:
    if not left_out:
        return diff.cut
    amount = count(count_lines(left_out), "more changed line")
    if diff.is_hex:
        amount += " of hex"
    elif diff.only_endings_differ:
        amount += ", of which only the ending differs"
    else:
        characters = sum(len(line.text) for row in left_out for line in (row.old, row.new) if line)
        amount += f" ({count(characters, 'character')})"
    return f"Not shown: {amount}. The window shows them. {diff.cut or ''}".strip()


def _pair(row: DiffLinePair, *, is_hex: bool) -> LinePair:
    old_pieces, new_pieces = draw_row(row, is_hex=is_hex)
    return {"changed": row.changed, "old": _line(row.old, old_pieces), "new": _line(row.new, new_pieces)}


def _line(line: Line | None, drawn: list[Piece]) -> ExcerptLine | None:
    if line is None:
        return None
    return {"line": line.label, "pieces": list(drawn)}
