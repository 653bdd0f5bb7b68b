"""The Frontmatter tab: the listed and served fields, side by side."""

from collections.abc import Iterator

from inspector.gui.widgets.rich import RichView
from inspector.model import values
from inspector.model.results.findings import Finding
from inspector.model.results.result import SkillResult
from inspector.model.values import ABSENT, FieldPath, Json, show_path

_MOST_FIELDS = 300


def show_frontmatter(view: RichView, subject: object, skill: SkillResult, finding: Finding | None) -> None:
    """Show the fields. `finding` is the one above the tabs, whose cause and fix are not repeated."""
    left = skill.skill.entry.frontmatter
    right = skill.served_frontmatter
    drifts = skill.drift[:_MOST_FIELDS]
    if len(drifts) == 1 and finding and finding.rule == "frontmatter-mismatch":
        drifts = drifts[:0]
    # If only one of the two frontmatters is known, use it for both, so that no field is marked as different.
    rows = list(_paired_fields(right if left is None else left, left if right is None else right))
    fields = [
        (show_path(path), one, other, [drift for drift in drifts if drift.path[: len(path)] == path])
        for path, one, other in rows[:_MOST_FIELDS]
    ]
    view.show_template(
        subject,
        "fields.html",
        fields=fields,
        more=len(rows) - _MOST_FIELDS,
        is_listed=left is not None,
        is_served=right is not None,
        values=values,
    )


def _paired_fields(left: Json, right: Json, path: FieldPath = ()) -> Iterator[tuple[FieldPath, Json, Json]]:
    """Yield each field's path and both values, descending while both sides are maps."""
    if isinstance(left, dict) and isinstance(right, dict) and (left or right):
        for key in {**left, **right}:
            yield from _paired_fields(left.get(key, ABSENT), right.get(key, ABSENT), (*path, key))
    elif path:
        yield path, left, right
