"""The start of a file's diff, short enough for a report."""

from inspector.diff.text import ContentDiff, Fold, Line, Piece, compare_content, folded, pieces
from inspector.model.findings import Finding
from inspector.model.results import Result
from inspector.reports.types import DiffStart, Excerpt, ExcerptLine, ExcerptPiece, LinePair, SkippedLines

_ROWS_OF_A_FINDING = 5
_ROWS_OF_HEX = 5
_WIDEST_PIECE = 200
_WIDEST_LINE = 600
_KEPT_BEFORE_A_CHANGE = 50


def excerpt_of(result: Result, finding: Finding, *, cut_after: int | None = None) -> Excerpt | None:
    """How the served bytes differ from those that a finding expected, where both are known.

    With `cut_after`, it only says that the report already has that many diffs.
    """
    skill = result.by_key.get(finding.skill or "")
    if skill is None or finding.rule not in ("digest-mismatch", "source-differs"):
        return None
    file = skill.file(finding.file)
    if file is None or file.served is None:
        return None
    if finding.rule == "source-differs" and file.disk:
        side = "disk"
        expected = file.disk.stamp
    else:
        side = "listed"
        expected = file.listed
    if expected is None or expected.digest == file.served.digest:
        return None
    old = file.content(expected, result.capture.blobs)
    new = file.content(file.served, result.capture.blobs)
    if old is None or new is None:
        return None
    if cut_after is not None:
        return {"old": side, "new": "served", **no_diff(cut_after)}
    return {"old": side, "new": "served", **diff_start(old, new, _ROWS_OF_A_FINDING, context=1)}


def no_diff(limit: int) -> DiffStart:
    return {"summary": f"No diff: a report shows the first {limit}.", "rows": [], "more_changed_rows": 0}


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
