"""The diff that a report shows beside a finding."""

from inspector.checks.causes.source.packing import terms_for
from inspector.model.results.findings import Finding
from inspector.model.results.result import Result
from inspector.reports.types import DiffStart, Excerpt

_MAX_ROWS_PER_FINDING = 200


def excerpt_of(result: Result, finding: Finding, *, cut_after: int | None = None) -> Excerpt | None:
    """Return the diff between the expected and the served bytes, if both are known.

    With `cut_after`, return only a note that the report already has that many diffs.
    """
    skill = result.by_key.get(finding.skill or "")
    if skill is None or finding.rule not in ("digest-mismatch", "source-differs"):
        return None
    file = skill.file(finding.file)
    if file is None or file.served is None:
        return None
    terms = terms_for(result.capture)
    if finding.rule == "source-differs" and file.disk:
        side = terms.disk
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
        return {
            "old": side,
            "new": terms.served,
            **no_diff(f"a report shows the first {cut_after}", "The window shows it."),
        }
    # Most runs have no file that differs, and need not load the code that aligns lines.
    from inspector.reports.diffs.rows import RowBudget, diff_start

    return {
        "old": side,
        "new": terms.served,
        **diff_start(old, new, RowBudget(_MAX_ROWS_PER_FINDING), context=1),
    }


def no_diff(reason: str, where: str) -> DiffStart:
    return {"summary": f"No diff: {reason}.", "rows": [], "more_changed_rows": 0, "cut": where}
