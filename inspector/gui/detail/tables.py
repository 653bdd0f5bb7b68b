"""The columns of the Manifest tab, which Compare also uses."""

from collections.abc import Callable
from functools import partial
from operator import attrgetter
from typing import Any

from inspector.checks.causes.source.packing import terms_for
from inspector.gui import badges
from inspector.gui.theme import Tone
from inspector.gui.widgets.cells import Cell, muted_cell, status_cell
from inspector.gui.widgets.table import Column
from inspector.model.evidence.capture import Capture
from inspector.model.results.result import FileResult, Outlier, SkillResult, Stamp
from inspector.model.text import shorten, show_size

_WHICH_DIFFERS = {
    Outlier.LISTING: "Listing",
    Outlier.SERVED: "Served",
    Outlier.ALL: "All differ",
}
_NOTHING = muted_cell("—")

StampOf = Callable[[Any], Stamp | None]


def _compared_cell(
    field: str, show: Callable[[Any], str], stamp_of: StampOf, other_of: StampOf, tone: Tone, item: object
) -> Cell:
    """Return a cell with a file's size or digest, coloured if the file's other version has another value."""
    own = getattr(stamp_of(item), field, None)
    if own is None:
        return _NOTHING
    is_different = getattr(other_of(item), field, None) not in (None, own)
    return Cell(show(own), tone=tone if is_different else None)


def size_column(title: str, stamp_of: StampOf, other_of: StampOf, tone: Tone) -> Column:
    cell = partial(_compared_cell, "size", show_size, stamp_of, other_of, tone)
    return Column(f"{title} size", cell, 11, number=lambda item: getattr(stamp_of(item), "size", 0) or 0)


def digest_column(title: str, stamp_of: StampOf, other_of: StampOf, tone: Tone) -> Column:
    cell = partial(_compared_cell, "digest", _digest_start, stamp_of, other_of, tone)
    return Column(f"{title} digest", cell, 12, whole=lambda item: getattr(stamp_of(item), "digest", "") or "")


def _digest_start(digest: str) -> str:
    return shorten(digest.removeprefix("sha256:"), 9)


def manifest_columns(skill: SkillResult, capture: Capture) -> list[Column]:
    listed = attrgetter("listed")
    served = attrgetter("served")
    terms = terms_for(capture)
    path = Column("Path", lambda file: Cell(file.path))
    listed_digest = digest_column("Listed", listed, served, Tone.BAD)
    served_digest = digest_column(terms.served.capitalize(), served, listed, Tone.BAD)
    status = Column(
        "Status", lambda file: status_cell(badges.for_origin(badges.of_files(skill, [file]), capture)), 14
    )
    if any(file.disk for file in skill.files):
        disk_digest = digest_column(terms.disk.capitalize(), _disk_stamp, served, Tone.BAD)
        return [
            path,
            listed_digest,
            served_digest,
            disk_digest,
            Column("Which differs", partial(_odd_cell, terms.disk.capitalize()), 12),
            status,
        ]
    listed_size = size_column("Listed", listed, served, Tone.BAD)
    served_size = size_column(terms.served.capitalize(), served, listed, Tone.BAD)
    return [path, listed_size, listed_digest, served_size, served_digest, status]


def _disk_stamp(file: FileResult) -> Stamp | None:
    if file.disk is None:
        return None
    return file.disk.stamp


def _odd_cell(disk: str, file: FileResult) -> Cell:
    if file.disk and file.disk.odd:
        return Cell(_WHICH_DIFFERS.get(file.disk.odd, disk), tone=Tone.BAD)
    return _NOTHING
