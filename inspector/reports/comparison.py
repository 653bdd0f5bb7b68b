"""Builds a comparison as plain data. This is the JSON of `diff`, and the input of its other formats."""

from collections import Counter
from collections.abc import Iterator

from inspector import __version__
from inspector.model.masker import masked_comparison
from inspector.model.results.comparison import (
    Change,
    Comparison,
    FileChange,
    SkillChange,
    ToolChange,
    review_order,
)
from inspector.model.results.result import FileResult
from inspector.model.text import count, show_size
from inspector.model.values import ABSENT, FieldDifference, show_path, show_value
from inspector.model.versions import skill_version
from inspector.reports.diffs.changed_text import Texts, contents, has_text_to_show, note_on, value_text
from inspector.reports.diffs.excerpts import no_diff
from inspector.reports.diffs.rows import RowBudget, diff_start
from inspector.reports.document import describe_finding, describe_findings, describe_stamp, describe_target
from inspector.reports.review_views import describe_item
from inspector.reports.types import (
    FORMAT_VERSION,
    ComparisonDocument,
    Excerpt,
    FieldChangeRow,
    FileChangeRow,
    FileSide,
    SkillChangeRow,
    ToolChangeRow,
)
from inspector.reports.views import MAX_SHORT_VALUE
from inspector.reports.wording import (
    LISTINGS_ONLY,
    NOTICE,
    comparison_headline,
    comparison_verdict,
    describe_release,
)

_MAX_ROWS_PER_FILE = 5000
_MAX_ROWS_PER_REPORT = 50_000


def comparison_document(comparison: Comparison) -> ComparisonDocument:
    comparison = masked_comparison(comparison)
    old = comparison.old
    new = comparison.new
    changes = Counter(skill.change for skill in comparison.skills)
    not_checked = [*comparison.not_compared, *comparison.left_out]
    if comparison.listings_only:
        not_checked.insert(0, LISTINGS_ONLY)
    return {
        "format_version": FORMAT_VERSION,
        "report": "comparison",
        "verdict": comparison_verdict(comparison),
        "verdict_text": comparison_verdict(comparison).capitalize(),
        "headline": comparison_headline(comparison),
        "notice": NOTICE,
        "inspector_version": __version__,
        "old": describe_target(old.capture),
        "new": describe_target(new.capture),
        "old_release": describe_release(old.capture),
        "new_release": describe_release(new.capture),
        "listings_only": comparison.listings_only,
        "not_checked": not_checked,
        "left_out": list(comparison.left_out),
        "warnings": list(comparison.warnings),
        "summary": {change: changes[change] for change in Change},
        "skills": _ChangeRows(comparison).of_skills(),
        "tools": None if comparison.tools is None else [_tool(tool) for tool in comparison.tools],
        "same": [skill.skill.key for skill in comparison.skills if skill.change is Change.SAME],
        "not_compared": [skill.skill.key for skill in comparison.skills if skill.change is Change.UNKNOWN],
        "findings": {
            "new": describe_findings(new, comparison.new_findings),
            "fixed": [describe_finding(old, finding) for finding in comparison.fixed_findings],
            "unchanged": [describe_finding(new, finding) for finding in comparison.unchanged_findings],
        },
    }


class _ChangeRows:
    """Builds the rows for changed skills and files. Diff space goes to the most important changes first."""

    def __init__(self, comparison: Comparison) -> None:
        self._comparison = comparison
        self._rows_left = _MAX_ROWS_PER_REPORT
        self._needing_diffs: list[tuple[FileChange, FileChangeRow]] = []

    def of_skills(self) -> list[SkillChangeRow]:
        rows = [row for change in self._comparison.skills for row in self._of_skill(change)]
        for change, row in sorted(self._needing_diffs, key=lambda pair: _priority(pair[0])):
            texts = contents(self._comparison, change)
            row["note"] = note_on(change, texts)
            if texts and has_text_to_show(change):
                row["excerpt"] = self._excerpt(texts)
        return rows

    def _of_skill(self, change: SkillChange) -> Iterator[SkillChangeRow]:
        if change.change is Change.RENAMED and change.old:
            row = self._skill(change)
            yield row | {
                "uri": change.old.key,
                "label": change.old.label,
                "change": Change.REMOVED,
                "concerns": [],
                "new_permissions": [],
                "new_facts": [],
                "removed_facts": [],
                "facts_not_compared": [],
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
            "concerns": list(change.concerns),
            "old_version": skill_version(change.old),
            "new_version": skill_version(change.new),
            "new_permissions": [{"field": each.field, "grant": each.grant} for each in change.permissions],
            "new_facts": [describe_item(item) for item in change.new_facts],
            "removed_facts": [describe_item(item) for item in change.removed_facts],
            "facts_not_compared": list(change.fact_gaps),
            "callouts": list(change.callouts),
            "frontmatter": [self._field(field) for field in change.fields],
            "files": list(self._of_files(change)),
        }

    def _of_files(self, skill: SkillChange) -> Iterator[FileChangeRow]:
        for change in skill.files:
            if not change.change.differs:
                continue
            row = _file(change)
            if change.change is Change.RENAMED and change.old:
                yield row | {
                    "uri": change.old.uri,
                    "path": change.old.path,
                    "change": Change.REMOVED,
                    "concerns": [],
                    "new": None,
                    "renamed_to": row["path"],
                }
                row = row | {"change": Change.ADDED, "old": None, "renamed_from": change.old.path}
            self._needing_diffs.append((change, row))
            yield row

    def _field(self, field: FieldDifference) -> FieldChangeRow:
        row: FieldChangeRow = {"path": show_path(field.path), "excerpt": None}
        if field.left is not ABSENT:
            row["old"] = field.left
        if field.right is not ABSENT:
            row["new"] = field.right
        shown = (show_value(value, MAX_SHORT_VALUE + 1) for value in (field.left, field.right))
        if max(map(len, shown)) > MAX_SHORT_VALUE:
            row["excerpt"] = self._excerpt((value_text(field.left), value_text(field.right)))
        return row

    def _excerpt(self, texts: Texts) -> Excerpt:
        if self._rows_left <= 0:
            size = show_size(max(len(text or b"") for text in texts))
            where = f"Not shown: a text of {size}. The window shows it, and so does `diff --skill URI`."
            start = no_diff(f"a report shows {count(_MAX_ROWS_PER_REPORT, 'line')}", where)
        else:
            granted = min(self._rows_left, _MAX_ROWS_PER_FILE)
            budget = RowBudget(granted)
            start = diff_start(*texts, budget, context=2)
            self._rows_left -= granted - budget.rows
        return {**start, "old": "old", "new": "new"}


def _tool(tool: ToolChange) -> ToolChangeRow:
    return {
        "name": tool.name,
        "change": tool.change,
        "renamed_to": tool.renamed_to,
        "fields": tool.fields,
        "named_by": [
            {"skill": each.skill, "label": each.label, "uri": each.uri, "path": each.path, "line": each.line}
            for each in tool.named_by
        ],
    }


def _priority(change: FileChange) -> tuple[list[bool], bool, bool]:
    """Return a sort key: permissions and scripts first, then edits, additions and removals."""
    return review_order(change.concerns), change.new is None, change.old is None


def _file(change: FileChange) -> FileChangeRow:
    return {
        "uri": change.file.uri,
        "path": change.file.path,
        "change": change.change,
        "listing_changed": change.listing_changed,
        "served_changed": change.served_changed,
        "only_size_changed": change.only_size_changed,
        "size_change": change.size_change,
        "concerns": list(change.concerns),
        "old": _side(change.old),
        "new": _side(change.new),
        "note": None,
        "excerpt": None,
    }


def _side(file: FileResult | None) -> FileSide | None:
    if file is None:
        return None
    return {
        "listed": describe_stamp(file.listed),
        "served": describe_stamp(file.served),
        "status": file.status,
    }
