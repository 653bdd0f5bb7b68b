"""The start of a file's diff, short enough for a report."""

from inspector.diff.text import ContentDiff, Fold, Line, Piece, compare_content, folded, pieces
from inspector.reports.types import DiffStart, ExcerptLine, ExcerptPiece, LinePair, SkippedLines

_ROWS_OF_HEX = 5
_WIDEST_PIECE = 200
_WIDEST_LINE = 600
_KEPT_BEFORE_A_CHANGE = 50


def diff_start(old: bytes | None, new: bytes | None, most_rows: int, context: int) -> DiffStart:
    diff = compare_content(old, new)
    if diff.is_hex:
        # A few lines of hex show where binary files part, and more would tell nothing.
        context = 1
        most_rows = min(most_rows, _ROWS_OF_HEX)
    shown = folded(diff.rows, context)
    if shown and isinstance(shown[-1], Fold):
        shown.pop()
    if shown and isinstance(shown[0], Fold):
        shown.pop(0)
    cut = [index for index in shown[most_rows:] if isinstance(index, int) and diff.rows[index].changed]
    return {
        "summary": diff.summary,
        "rows": [_row(diff, index) for index in shown[:most_rows]],
        "more_changed_rows": len(cut),
    }


def _row(diff: ContentDiff, index: int | Fold) -> LinePair | SkippedLines:
    if isinstance(index, Fold):
        return {"skipped": index.end - index.start}
    row = diff.rows[index]
    old_pieces, new_pieces = pieces(row, is_hex=diff.is_hex)
    return {"changed": row.changed, "old": _line(row.old, old_pieces), "new": _line(row.new, new_pieces)}


def _line(line: Line | None, drawn: list[Piece]) -> ExcerptLine | None:
    if line is None:
        return None
    return {"line": line.label, "pieces": _near_change(drawn)}


def _near_change(drawn: list[Piece]) -> list[ExcerptPiece]:
    """Shortens a long line around what changed in it."""
    kept: list[ExcerptPiece] = []
    width = 0
    for place, (text, changed, is_symbol) in enumerate(drawn, 1):
        if len(text) > _WIDEST_PIECE:
            leads_to_change = not changed and place < len(drawn)
            text = "…" + text[-_KEPT_BEFORE_A_CHANGE:] if leads_to_change else text[:_WIDEST_PIECE] + "…"
        kept.append((text, changed, is_symbol))
        width += len(text)
        if width > _WIDEST_LINE:
            kept.append(("…", False, True))
            break
    return kept
