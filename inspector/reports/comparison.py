"""A comparison as plain data: the JSON of `diff`, and all that its other formats are drawn from."""

from collections import Counter
from collections.abc import Iterator

from inspector import __version__
from inspector.model.changes import Change, Comparison, FileChange, SkillChange
from inspector.model.masking import masked_comparison
from inspector.model.results import FileResult, Result
from inspector.model.values import ABSENT, FieldDifference, show_path
from inspector.reports.diff_rows import diff_start
from inspector.reports.document import describe_finding, describe_stamp, describe_target
from inspector.reports.excerpts import no_diff
from inspector.reports.types import (
    FORMAT_VERSION,
    ComparisonDocument,
    Excerpt,
    FieldChangeRow,
    FileChangeRow,
    FileSide,
    SkillChangeRow,
)
from inspector.reports.wording import (
    LISTINGS_ONLY,
    NOTICE,
    comparison_headline,
    comparison_verdict,
    comparison_word,
)

_EXCERPT_ROWS = 40
_MOST_EXCERPTS = 200


def comparison_document(comparison: Comparison) -> ComparisonDocument:
    comparison = masked_comparison(comparison)
    old = comparison.old
    new = comparison.new
    changes = Counter(skill.change for skill in comparison.skills)
    not_checked = list(comparison.not_compared)
    if comparison.listings_only:
        not_checked.insert(0, LISTINGS_ONLY)
    return {
        "format_version": FORMAT_VERSION,
        "report": "comparison",
        "verdict": comparison_verdict(comparison),
        "verdict_text": comparison_word(comparison),
        "headline": comparison_headline(comparison),
        "notice": NOTICE,
        "inspector_version": __version__,
        "old": describe_target(old.capture),
        "new": describe_target(new.capture),
        "listings_only": comparison.listings_only,
        "not_checked": not_checked,
        "warnings": list(comparison.warnings),
        "summary": {change: changes[change] for change in Change},
        "skills": list(_ChangeRows(comparison).of_skills()),
        "same": [skill.skill.key for skill in comparison.skills if skill.change is Change.SAME],
        "not_compared": [skill.skill.key for skill in comparison.skills if skill.change is Change.UNKNOWN],
        "findings": {
            "new": [describe_finding(new, finding) for finding in comparison.new_findings],
            "fixed": [describe_finding(old, finding) for finding in comparison.fixed_findings],
            "unchanged": [describe_finding(new, finding) for finding in comparison.unchanged_findings],
        },
    }


def contents(comparison: Comparison, change: FileChange) -> tuple[bytes | None, bytes | None] | None:
    """Both sides of a changed file, or `None` if the bytes of one are not known."""
    is_served_alike = (
        all(side and side.served for side in (change.old, change.new)) and not change.served_changed
    )
    listed = change.listing_changed and is_served_alike
    old = _content_of(comparison.old, change.old, listed=listed)
    new = _content_of(comparison.new, change.new, listed=listed)
    if (change.old and old is None) or (change.new and new is None):
        return None
    return old, new


def _content_of(result: Result, file: FileResult | None, *, listed: bool) -> bytes | None:
    """The served bytes; or, where only the listing changed, the listed ones if they are known."""
    if file is None:
        return None
    if listed:
        return file.content(file.listed, result.capture.blobs)
    return file.content(file.served or file.listed, result.capture.blobs)


class _ChangeRows:
    """Makes the rows of what differs, and counts the diffs that they hold."""

    def __init__(self, comparison: Comparison) -> None:
        self._comparison = comparison
        self._excerpts = 0

    def of_skills(self) -> Iterator[SkillChangeRow]:
        for change in self._comparison.skills:
            if change.change is Change.RENAMED and change.old:
                row = self._skill(change)
                yield row | {
                    "uri": change.old.key,
                    "label": change.old.label,
                    "change": Change.REMOVED,
                    "callouts": [],
                    "frontmatter": [],
                    "files": [],
                    "renamed_to": row["uri"],
                }
                yield row | {"change": Change.ADDED, "renamed_from": change.old.key}
            elif change.change.differs:
                yield self._skill(change)

    def _skill(self, change: SkillChange) -> SkillChangeRow:
        return {
            "uri": change.skill.key,
            "label": change.skill.label,
            "change": change.change,
            "approval_revoked": change.approval_revoked,
            "size_change": change.size_change,
            "callouts": list(change.callouts),
            "frontmatter": [_field(field) for field in change.fields],
            "files": list(self._of_files(change)),
        }

    def _of_files(self, skill: SkillChange) -> Iterator[FileChangeRow]:
        for change in skill.files:
            if change.change is Change.RENAMED and change.old:
                row = self._file(change)
                yield row | {
                    "uri": change.old.uri,
                    "path": change.old.path,
                    "change": Change.REMOVED,
                    "new": None,
                    "renamed_to": row["path"],
                }
                yield row | {"change": Change.ADDED, "old": None, "renamed_from": change.old.path}
            elif change.change.differs:
                yield self._file(change)

    def _file(self, change: FileChange) -> FileChangeRow:
        return {
            "uri": change.file.uri,
            "path": change.file.path,
            "change": change.change,
            "listing_changed": change.listing_changed,
            "served_changed": change.served_changed,
            "size_change": change.size_change,
            "old": _side(change.old),
            "new": _side(change.new),
            "excerpt": self._excerpt(change),
        }

    def _excerpt(self, change: FileChange) -> Excerpt | None:
        if change.change is not Change.CHANGED:
            return None
        sides = contents(self._comparison, change)
        if sides is None:
            return None
        self._excerpts += 1
        if self._excerpts > _MOST_EXCERPTS:
            start = no_diff(_MOST_EXCERPTS)
        else:
            start = diff_start(*sides, _EXCERPT_ROWS, context=2)
        return {**start, "old": "old", "new": "new"}


def _field(field: FieldDifference) -> FieldChangeRow:
    row: FieldChangeRow = {"path": show_path(field.path)}
    if field.left is not ABSENT:
        row["old"] = field.left
    if field.right is not ABSENT:
        row["new"] = field.right
    return row


def _side(file: FileResult | None) -> FileSide | None:
    if file is None:
        return None
    return {
        "listed": describe_stamp(file.listed),
        "served": describe_stamp(file.served),
        "status": file.status,
    }
