"""Snapshots: a capture as one file that can be shared. Opening one never connects or runs anything."""

from dataclasses import replace
from pathlib import Path

from inspector.model.errors import InputError
from inspector.model.evidence.capture import Capture, LeftOut
from inspector.store import archive
from inspector.store.files import replacing

SUFFIX = ".skillsnap"


def is_snapshot(path: Path) -> bool:
    with path.open("rb") as file:
        return path.suffix == SUFFIX or file.read(len(archive.SQLITE_MAGIC)) == archive.SQLITE_MAGIC


def save_snapshot(capture: Capture, path: Path) -> list[LeftOut]:
    """Save a capture. Return the files that were left out because they contain a credential."""
    with replacing(path) as draft:
        try:
            with archive.opened(draft, writing=True, unshared=True) as opened:
                return opened.add(capture, "")
        except InputError as error:
            raise InputError(str(error).replace(str(draft), str(path))) from error


def open_snapshot(path: Path) -> Capture:
    with path.open("rb") as file:
        if file.read(len(archive.SQLITE_MAGIC)) != archive.SQLITE_MAGIC:
            raise InputError(f"{path} is not a snapshot, or its start is damaged.")
    with archive.opened(path, unshared=True) as opened:
        (number,) = opened.database.execute("SELECT max(id) FROM captures").fetchone()
        return replace(opened.load(number), reopened_from=path.name)
