"""The frontmatter, the manifest and the hosts, as tables."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial

from inspector.content import invisible
from inspector.gui import badges
from inspector.gui.browser.navigator import status_cell
from inspector.gui.theme import Tone
from inspector.gui.widgets.basics import code, escaped, prose, toned
from inspector.gui.widgets.table import Column
from inspector.gui.widgets.tree import Cell
from inspector.model.results import FileResult, HostResult, Odd, SkillResult, Stamp
from inspector.model.text import shorten, show_size
from inspector.model.values import ABSENT, FieldPath, Json, same, show_path, show_value, type_name
from inspector.reports.wording import cause_label

ODD_ONES = {Odd.DISK: "Disk", Odd.LISTING: "Listing", Odd.SERVED: "Served", Odd.ALL: "All differ"}
_MOST_FIELDS = 300


def _field_rows(left: Json, right: Json, path: FieldPath = ()) -> Iterator[tuple[FieldPath, Json, Json]]:
    """Maps are opened for as long as both sides have one."""
    if isinstance(left, dict) and isinstance(right, dict) and (left or right):
        for key in {**left, **right}:
            yield from _field_rows(left.get(key, ABSENT), right.get(key, ABSENT), (*path, key))
    elif path:
        yield path, left, right


def _value(value: Json, *, differs: bool) -> str:
    if value is ABSENT:
        return '<span class="muted">absent</span>'
    if isinstance(value, str) and not differs:
        return escaped(invisible.marked(value), 2000)
    kind = f' <span class="muted">{type_name(value)}</span>' if differs else ""
    return code(escaped(invisible.marked(show_value(value, 2000)))) + kind


def fields_table(titles: tuple[str, str], left: Json, right: Json, notes: Mapping[FieldPath, str]) -> str:
    """Two frontmatters side by side. A side that is `None` is not known; `notes` is HTML."""
    rows = list(_field_rows(left if left is not None else right, right if right is not None else left))
    lines = [
        f'<tr><th width="20%">Field</th><th width="40%">{titles[0]}</th><th width="40%">{titles[1]}</th></tr>'
    ]
    for path, one, other in rows[:_MOST_FIELDS]:
        differs = not same(one, other)
        cells = [
            '<td class="muted">—</td>'
            if side is None
            else f'<td class="{wash * differs}">{_value(value, differs=differs)}</td>'
            for side, value, wash in ((left, one, "old"), (right, other, "new"))
        ]
        name = escaped(show_path(path), 80)
        lines.append(
            f"<tr><td>{toned(f'<b>≠ {name}</b>', Tone.BAD) if differs else name}</td>{''.join(cells)}</tr>"
        )
        lines += [
            f'<tr><td></td><td colspan="2">{note}</td></tr>'
            for at, note in notes.items()
            if at[: len(path)] == path
        ]
    cut = f'<p class="muted">… and {len(rows) - _MOST_FIELDS:,} more fields.</p>' * (len(rows) > _MOST_FIELDS)
    return f'<table class="grid" width="100%" cellspacing="0">{"".join(lines)}</table>{cut}'


def frontmatter_page(skill: SkillResult) -> str:
    notes = {}
    for drift in skill.drift[:_MOST_FIELDS]:
        cause = drift.cause
        why = (
            f"<b>{cause_label(cause.proven)}:</b> {prose(cause.summary)}."
            if cause
            else "No known mistake explains this."
        )
        spelling = (
            f" Every parser reads this alike: {code(escaped(drift.portable_spelling))}"
            if drift.portable_spelling
            else ""
        )
        notes[drift.path] = (f"Line {drift.line}. " if drift.line else "") + why + spelling
    listed, served = skill.skill.entry.frontmatter, skill.served_frontmatter
    note = '<p class="muted">The frontmatter of SKILL.md is not known, so nothing was compared.</p>' * (
        served is None
    )
    return note + fields_table(("Listed", "Served in SKILL.md"), listed, served, notes)


def stamp_columns(
    title: str, stamp_of: Callable[[Json], Stamp | None], other_of: Callable[[Json], Stamp | None], tone: Tone
) -> list[Column]:
    """A size and a digest, each marked where the other side has another."""

    def value(item: Json, name: str) -> Json:
        return getattr(stamp_of(item), name, None)

    def cell(name: str, item: Json) -> Cell:
        own, other = value(item, name), getattr(other_of(item), name, None)
        if own is None:
            return Cell("—", tone=Tone.MUTED)
        text = show_size(own) if name == "size" else shorten(own.removeprefix("sha256:"), 9)
        return Cell(text, tone=tone if other not in (None, own) else None)

    return [
        Column(f"{title} size", partial(cell, "size"), 11, number=lambda item: value(item, "size") or 0),
        Column(
            f"{title} digest", partial(cell, "digest"), 12, whole=lambda item: value(item, "digest") or ""
        ),
    ]


def manifest_columns(skill: SkillResult) -> list[Column]:
    columns = [
        Column("Path", lambda file: Cell(file.path)),
        *stamp_columns("Listed", lambda file: file.listed, lambda file: file.served, Tone.BAD),
        *stamp_columns("Served", lambda file: file.served, lambda file: file.listed, Tone.BAD),
    ]
    if any(file.disk for file in skill.files):
        on_disk = stamp_columns(
            "Disk", lambda file: file.disk and file.disk.stamp, lambda file: file.served, Tone.BAD
        )
        columns = [*columns[::2], on_disk[1], Column("Odd one out", _odd_cell, 11)]
    return [*columns, Column("Status", lambda file: status_cell(badges.of_files(skill, [file])), 14)]


def _odd_cell(file: FileResult) -> Cell:
    return (
        Cell(ODD_ONES[file.disk.odd], tone=Tone.BAD)
        if file.disk and file.disk.odd
        else Cell("—", tone=Tone.MUTED)
    )


def host_columns(hosts: Iterable[HostResult]) -> list[Column]:
    def cell(host: HostResult, skill: SkillResult) -> Cell:
        if reasons := host.reasons(skill.key):
            return Cell("Refused: " + "; ".join(reasons), "cross", Tone.BAD)
        return (
            Cell("Within its limits", "ring", Tone.MUTED)
            if skill.key in host.undecided
            else Cell("Loads", "check", Tone.GOOD)
        )

    return [
        Column("Skill", lambda skill: Cell(skill.label)),
        *(Column(host.title, partial(cell, host)) for host in hosts),
    ]
