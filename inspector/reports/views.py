"""Sorts and formats a document's rows for people to read."""

from collections.abc import Iterator
from typing import NamedTuple, TypeVar

from inspector.content import invisible
from inspector.model.results.comparison import CONCERN_OF_KIND, Change, Concern, review_order
from inspector.model.text import one_line
from inspector.model.values import ABSENT, show_value
from inspector.reports.diffs.unified import unified_text
from inspector.reports.types import (
    ComparisonDocument,
    Excerpt,
    FieldChangeRow,
    FileChangeRow,
    FindingRow,
    ProblemRow,
    SkillChangeRow,
    VerificationDocument,
)

_Row = TypeVar("_Row", SkillChangeRow, FileChangeRow)

_MAX_OPEN_ROWS = 200
MAX_SHORT_VALUE = 60  # characters; a field with a longer value is shown as a diff


class ReviewPoint(NamedTuple):
    """One thing that a reviewer must look at."""

    concern: Concern
    skill: SkillChangeRow
    uri: str
    subject: str  # a permission, a review item with its file, or the path of a script


def findings_of(document: VerificationDocument, problem: ProblemRow) -> list[FindingRow]:
    return [document["findings"][index] for index in problem["findings"]]


def have_one_fix(findings: list[FindingRow]) -> bool:
    return len({finding["fix"] for finding in findings}) == 1


def have_one_proof(findings: list[FindingRow]) -> bool:
    return len({finding["cause"]["proof"] for finding in findings if finding["cause"]}) <= 1


def in_review_order(rows: list[_Row]) -> list[_Row]:
    """Sort changes with the most important first, and join the two rows of each rename."""
    joined = []
    for row in rows:
        if "renamed_from" in row:
            joined.append(row | {"change": Change.RENAMED})
        elif "renamed_to" not in row:
            joined.append(row)
    return sorted(joined, key=lambda row: review_order(row["concerns"]))


def review_points(document: ComparisonDocument) -> list[ReviewPoint]:
    """Return what to review, in order: new permissions, commands, hidden text, new and changed scripts."""
    points = [point for skill in in_review_order(document["skills"]) for point in _points_of(skill)]
    return sorted(points, key=lambda point: review_order([point.concern]))


def _points_of(skill: SkillChangeRow) -> Iterator[ReviewPoint]:
    for permission in skill["new_permissions"]:
        yield ReviewPoint(
            Concern.NEW_PERMISSIONS, skill, skill["uri"], f"{permission['field']}: {permission['grant']}"
        )
    for item in skill["new_facts"]:
        if item["kind"] in CONCERN_OF_KIND:
            subject = f"{item['path']}: {one_line(invisible.marked(item['subject']))}"
            yield ReviewPoint(CONCERN_OF_KIND[item["kind"]], skill, item["uri"], subject)
    for file in skill["files"]:
        for concern in file["concerns"]:
            if concern in (Concern.NEW_SCRIPT, Concern.CHANGED_SCRIPT):
                yield ReviewPoint(concern, skill, file["uri"], file["path"])


def starts_folded(file: FileChangeRow) -> bool:
    """Return whether a diff starts collapsed: true for a long added or removed file with no `concerns`."""
    if file["concerns"] or file["excerpt"] is None:
        return False
    return file["change"] in (Change.ADDED, Change.REMOVED) and len(file["excerpt"]["rows"]) > _MAX_OPEN_ROWS


def sides_of(excerpt: Excerpt) -> list[str]:
    """Return the keys of the sides that have lines. An added file has no old side."""
    return [side for side in ("old", "new") if any(row.get(side) for row in excerpt["rows"])]


def short_values(field: FieldChangeRow) -> tuple[str, str]:
    """Return the old and the new value of a field that has no excerpt."""
    old = show_value(field.get("old", ABSENT), MAX_SHORT_VALUE)
    new = show_value(field.get("new", ABSENT), MAX_SHORT_VALUE)
    return invisible.marked(old), invisible.marked(new)


def field_text(field: FieldChangeRow) -> str:
    if field["excerpt"]:
        return f"{field['path']}:\n{unified_text(field['excerpt'])}"
    return f"{field['path']}: {' → '.join(short_values(field))}"


def file_text(file: FileChangeRow) -> str:
    """Describe a change to a file in plain text."""
    parts = []
    if file["note"]:
        parts.append(file["note"])
    if file["excerpt"]:
        parts.append(unified_text(file["excerpt"]))
    return "\n".join(parts)
