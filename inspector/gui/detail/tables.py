"""The columns of a manifest."""

from collections.abc import Callable
from operator import attrgetter
from typing import Any

from inspector.gui import badges
from inspector.gui.theme import Tone
from inspector.gui.widgets.cells import Cell, muted_cell, status_cell
from inspector.gui.widgets.table import Column
from inspector.model.results.result import FileResult, Odd, SkillResult, Stamp
from inspector.model.text import shorten, show_size

ODD_ONES = {Odd.DISK: "Disk", Odd.LISTING: "Listing", Odd.SERVED: "Served", Odd.ALL: "All differ"}
_NOTHING = muted_cell("—")

StampOf = Callable[[Any], Stamp | None]


def size_column(title: str, stamp_of: StampOf, other_of: StampOf, tone: Tone) -> Column:
    """A size, marked where the other side has another."""

    def cell(item: object) -> Cell:
        own = stamp_of(item)
        other = other_of(item)
        if own is None or own.size is None:
            return _NOTHING
        if other and other.size not in (None, own.size):
            return Cell(show_size(own.size), tone=tone)
        return Cell(show_size(own.size))

    def size(item: object) -> int:
        own = stamp_of(item)
        return (own and own.size) or 0

    return Column(f"{title} size", cell, 11, number=size)


def digest_column(title: str, stamp_of: StampOf, other_of: StampOf, tone: Tone) -> Column:
    """The start of a digest, marked where the other side has another."""

    def cell(item: object) -> Cell:
        own = stamp_of(item)
        other = other_of(item)
        if own is None or own.digest is None:
            return _NOTHING
        text = shorten(own.digest.removeprefix("sha256:"), 9)
        if other and other.digest not in (None, own.digest):
            return Cell(text, tone=tone)
        return Cell(text)

    def digest(item: object) -> str:
        own = stamp_of(item)
        return (own and own.digest) or ""

    return Column(f"{title} digest", cell, 12, whole=digest)


def manifest_columns(skill: SkillResult) -> list[Column]:
    listed = attrgetter("listed")
    served = attrgetter("served")
    path = Column("Path", lambda file: Cell(file.path))
    listed_digest = digest_column("Listed", listed, served, Tone.BAD)
    served_digest = digest_column("Served", served, listed, Tone.BAD)
    status = Column("Status", lambda file: status_cell(badges.of_files(skill, [file])), 14)
    if any(file.disk for file in skill.files):
        disk_digest = digest_column("Disk", _disk_stamp, served, Tone.BAD)
        return [path, listed_digest, served_digest, disk_digest, Column("Odd one out", _odd_cell, 11), status]
    listed_size = size_column("Listed", listed, served, Tone.BAD)
    served_size = size_column("Served", served, listed, Tone.BAD)
    return [path, listed_size, listed_digest, served_size, served_digest, status]


def _disk_stamp(file: FileResult) -> Stamp | None:
    if file.disk is None:
        return None
    return file.disk.stamp


def _odd_cell(file: FileResult) -> Cell:
    if file.disk and file.disk.odd:
        return Cell(ODD_ONES[file.disk.odd], tone=Tone.BAD)
    return _NOTHING
