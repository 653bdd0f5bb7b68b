"""The Frontmatter tab: the listed and served fields, side by side."""

from collections.abc import Iterator
from typing import NamedTuple

from inspector.gui.widgets.templates import render
from inspector.model.results.result import FieldDrift, SkillResult
from inspector.model.values import ABSENT, FieldPath, Json, same, show_path, show_value, type_name

_MOST_FIELDS = 300


class _Value(NamedTuple):
    is_absent: bool = False
    json: str = ""
    kind: str = ""
    text: str | None = None  # only a string has one


class _FieldRow(NamedTuple):
    name: str
    differs: bool
    left: _Value | None  # `None` where that side is not known
    right: _Value | None
    drifts: list[FieldDrift]


def frontmatter_page(skill: SkillResult) -> str:
    left = skill.skill.entry.frontmatter
    right = skill.served_frontmatter
    drifts = skill.drift[:_MOST_FIELDS]
    # An unknown side is replaced by the other one, so that no field is marked as different.
    rows = list(_paired_fields(right if left is None else left, left if right is None else right))
    fields = [
        _FieldRow(
            show_path(path),
            not same(one, other),
            _described(one, left),
            _described(other, right),
            [drift for drift in drifts if drift.path[: len(path)] == path],
        )
        for path, one, other in rows[:_MOST_FIELDS]
    ]
    return render("fields.html", fields=fields, more=len(rows) - _MOST_FIELDS, is_compared=right is not None)


def _paired_fields(left: Json, right: Json, path: FieldPath = ()) -> Iterator[tuple[FieldPath, Json, Json]]:
    """Yield each field's path and both values, descending while both sides are maps."""
    if isinstance(left, dict) and isinstance(right, dict) and (left or right):
        for key in {**left, **right}:
            yield from _paired_fields(left.get(key, ABSENT), right.get(key, ABSENT), (*path, key))
    elif path:
        yield path, left, right


def _described(value: Json, side: Json) -> _Value | None:
    if side is None:
        return None
    if value is ABSENT:
        return _Value(is_absent=True)
    described = _Value(json=show_value(value, 2000), kind=type_name(value))
    if isinstance(value, str):
        return described._replace(text=value)
    return described
