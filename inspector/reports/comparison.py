"""A comparison as plain data: the JSON of `diff`, and all that its other formats are drawn from."""

from collections import Counter
from collections.abc import Iterator

from inspector import __version__
from inspector.model.changes import Change, Comparison, FileChange, SkillChange
from inspector.model.masking import masked_comparison
from inspector.model.results import FileResult, Result
from inspector.model.values import Json, show_path
from inspector.reports.document import (
    FORMAT_VERSION,
    describe_finding,
    describe_target,
    excerpt,
    sides,
    stamp,
)
from inspector.reports.wording import LISTINGS_ONLY, NOTICE, comparison_headline, comparison_word

_EXCERPT_ROWS = 40
_EXCERPTS = 200


def content_of(result: Result, file: FileResult | None, *, listed: bool) -> bytes | None:
    """The served bytes; or, where only the listing changed, the listed ones if they are known."""
    if file is None:
        return None
    if listed:
        return file.content(file.listed, result.capture.blobs)
    return file.content(file.served or file.listed, result.capture.blobs)


def contents(comparison: Comparison, change: FileChange) -> tuple[bytes | None, bytes | None] | None:
    """Both sides of a changed file, or `None` if the bytes of one are not known."""
    old, new = change.old, change.new
    listed = (
        change.listing_changed
        and not change.served_changed
        and bool(old and old.served and new and new.served)
    )
    pair = content_of(comparison.old, old, listed=listed), content_of(comparison.new, new, listed=listed)
    is_unknown = (old is not None and pair[0] is None) or (new is not None and pair[1] is None)
    return None if is_unknown else pair


def comparison_document(comparison: Comparison) -> Json:
    comparison = masked_comparison(comparison)
    old = comparison.old
    new = comparison.new
    writer = _Writer(comparison)
    changes = Counter(skill.change for skill in comparison.skills)
    return {
        "format_version": FORMAT_VERSION,
        "report": "comparison",
        "verdict": comparison_word(comparison).lower(),
        "verdict_text": comparison_word(comparison),
        "headline": comparison_headline(comparison),
        "notice": NOTICE,
        "inspector_version": __version__,
        "old": describe_target(old.capture),
        "new": describe_target(new.capture),
        "listings_only": comparison.listings_only,
        "not_checked": [LISTINGS_ONLY] * comparison.listings_only + list(comparison.not_compared),
        "warnings": list(comparison.warnings),
        "summary": {str(change): changes[change] for change in Change},
        "skills": [row for skill in comparison.skills if skill.change.differs for row in writer.skill(skill)],
        "same": [skill.skill.key for skill in comparison.skills if skill.change is Change.SAME],
        "not_compared": [skill.skill.key for skill in comparison.skills if skill.change is Change.UNKNOWN],
        "findings": {
            "new": [describe_finding(new, finding) for finding in comparison.new_findings],
            "fixed": [describe_finding(old, finding) for finding in comparison.fixed_findings],
            "unchanged": [describe_finding(new, finding) for finding in comparison.unchanged_findings],
        },
    }


def shown(rows: list[Json]) -> list[Json]:
    """For a reader: in JSON a rename is a removal and an addition, and here it is one row again."""
    return [
        row | {"change": "renamed"} if "renamed_from" in row else row
        for row in rows
        if "renamed_to" not in row
    ]


class _Writer:
    def __init__(self, comparison: Comparison) -> None:
        self._comparison = comparison
        self._excerpts_left = _EXCERPTS

    def skill(self, change: SkillChange) -> Iterator[Json]:
        row = {
            "uri": change.skill.key,
            "label": change.skill.label,
            "change": str(change.change),
            "approval_revoked": change.approval_revoked,
            "size_change": change.size_change,
            "callouts": list(change.callouts),
            "frontmatter": [
                {"path": show_path(field.path), **sides(old=field.left, new=field.right)}
                for field in change.fields
            ],
            "files": [row for file in change.files if file.change.differs for row in self._file(file)],
        }
        if change.change is Change.RENAMED and change.old:
            gone = {
                "uri": change.old.key,
                "label": change.old.label,
                "files": [],
                "frontmatter": [],
                "callouts": [],
            }
            yield row | gone | {"change": "removed", "renamed_to": row["uri"]}
            row |= {"change": "added", "renamed_from": change.old.key}
        yield row

    def _file(self, change: FileChange) -> Iterator[Json]:
        def side(file: FileResult | None) -> Json:
            return file and {
                "listed": stamp(file.listed),
                "served": stamp(file.served),
                "status": str(file.status),
            }

        row = {
            "uri": change.file.uri,
            "path": change.file.path,
            "change": str(change.change),
            "listing_changed": change.listing_changed,
            "served_changed": change.served_changed,
            "size_change": change.size_change,
            "old": side(change.old),
            "new": side(change.new),
            "excerpt": None,
        }
        if change.change is Change.RENAMED and change.old:
            gone = {"uri": change.old.uri, "path": change.old.path, "new": None}
            yield row | gone | {"change": "removed", "renamed_to": change.file.path}
            row |= {"change": "added", "renamed_from": change.old.path, "old": None}
        elif change.change is Change.CHANGED and (pair := contents(self._comparison, change)):
            self._excerpts_left -= 1
            if self._excerpts_left < 0:
                row["excerpt"] = {
                    "summary": f"No diff: a report shows the first {_EXCERPTS}.",
                    "rows": [],
                    "more_changed_rows": 0,
                }
            else:
                row["excerpt"] = excerpt(*pair, _EXCERPT_ROWS, context=2)
            row["excerpt"] |= {"old": "old", "new": "new"}
        yield row
