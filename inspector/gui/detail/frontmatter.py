"""Two frontmatters side by side, field by field."""

from collections.abc import Iterator, Sequence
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
    remark = ""
    if skill.served_frontmatter is None:
        remark = "The frontmatter of SKILL.md is not known, so nothing was compared."
    titles = ("Listed", "Served in SKILL.md")
    drifts = skill.drift[:_MOST_FIELDS]
    return fields_table(titles, skill.skill.entry.frontmatter, skill.served_frontmatter, drifts, remark)


def fields_table(
    titles: tuple[str, str], left: Json, right: Json, drifts: Sequence[FieldDrift] = (), remark: str = ""
) -> str:
    """A side that is `None` is not known."""
    if left is None:
        rows = list(_paired_fields(right, right))
    elif right is None:
        rows = list(_paired_fields(left, left))
    else:
        rows = list(_paired_fields(left, right))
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
    return render("fields.html", titles=titles, fields=fields, more=len(rows) - _MOST_FIELDS, remark=remark)


def _paired_fields(left: Json, right: Json, path: FieldPath = ()) -> Iterator[tuple[FieldPath, Json, Json]]:
    """Maps are opened for as long as both sides have one."""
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
