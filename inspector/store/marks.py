"""Review marks, each with a capture of the skill as it was reviewed."""

import contextlib
import json
import threading
from collections.abc import Iterator
from dataclasses import asdict, replace
from datetime import datetime

from inspector.model.errors import InputError
from inspector.model.evidence.capture import Capture
from inspector.model.results.marks import ReviewMark
from inspector.model.settings.target import ServerTarget, Target
from inspector.store import archive
from inspector.store.files import data_folder, data_path
from inspector.store.history import server_key

FORMAT_VERSION = 1

_TABLES = (
    "marks_format (version INTEGER)",
    "marks (capture INTEGER PRIMARY KEY, target TEXT, skill TEXT, mark TEXT, UNIQUE (target, skill))",
)


def marks_key(target: Target) -> str:
    """Return the key of a target's marks. A folder shares them with its commits."""
    if isinstance(target, ServerTarget):
        return server_key(target)
    return ascii(str(target.path.resolve()))


class MarkStore:
    """All marks of this user. Each change is one transaction on one row, so processes can share the file."""

    def __init__(self) -> None:
        self.path = data_path() / "marks.sqlite"
        # By stored text, so that an unchanged mark is the same object.
        self._known: dict[str, ReviewMark] = {}
        self._lock = threading.Lock()

    def all(self) -> list[ReviewMark]:
        if not self._exists():
            return []
        try:
            with self._opened() as opened:
                return self._read(opened)
        except InputError:
            if self._exists():
                raise
            return []  # opening it undid a first save that was interrupted

    def put(self, mark: ReviewMark, capture: Capture) -> None:
        """Save a mark and the reviewed bytes, in place of the skill's earlier mark."""
        data_folder()
        self.path.touch(mode=0o600)
        with self._opened(writing=True) as opened:
            opened.add(capture, "")
            _delete(opened, mark.target, mark.skill)
            row = (mark.target, json.dumps(mark.skill), _encode(mark))
            opened.database.execute("INSERT INTO marks SELECT max(id), ?, ?, ? FROM captures", row)
            _delete_unused_bytes(opened)

    def clear(self, target: str, skill: str | None = None) -> None:
        """Delete one mark of a target, or all, and the bytes that no other mark needs."""
        if self._exists():
            with self._opened(writing=True) as opened:
                _delete(opened, target, skill)
                _delete_unused_bytes(opened)

    def move(self, target: str, to: str) -> None:
        """Hand a target's marks over to a key that has none, as when a typed server is saved."""
        if self._exists():
            with self._opened(writing=True) as opened:
                query = "UPDATE marks SET target = ?, mark = ? WHERE target = ? AND skill = ?"
                for mark in self._read(opened):
                    if mark.target == target:
                        row = (to, _encode(replace(mark, target=to)), target, json.dumps(mark.skill))
                        opened.database.execute(query, row)

    def reviewed(self, mark: ReviewMark) -> Capture:
        """Load the skill as it was when it was marked."""
        with self._opened() as opened:
            query = "SELECT capture FROM marks WHERE target = ? AND skill = ?"
            row = opened.database.execute(query, (mark.target, json.dumps(mark.skill))).fetchone()
            if row:
                return replace(opened.load(row[0]), reopened_from="the reviewed version")
        raise InputError("The mark was cleared in another window.")

    def _exists(self) -> bool:
        return self.path.exists() and self.path.stat().st_size > 0

    def _read(self, opened: archive.Archive) -> list[ReviewMark]:
        from inspector.store.conversion import shared_converter  # it loads cattrs, which is slow

        converter = shared_converter(detailed_validation=False)
        with self._lock, opened.detecting_damage():
            self._known = {
                text: self._known.get(text) or converter.structure(json.loads(text), ReviewMark)
                for (text,) in opened.database.execute("SELECT mark FROM marks")
            }
            return list(self._known.values())

    @contextlib.contextmanager
    def _opened(self, *, writing: bool = False) -> Iterator[archive.Archive]:
        """Open the file for one transaction. A file that cannot be read is never written."""
        try:
            with archive.opened(self.path, writing=writing) as opened:
                execute = opened.database.execute
                if writing and not self._exists():
                    for table in _TABLES:
                        execute(f"CREATE TABLE {table}")
                    execute("INSERT INTO marks_format VALUES (?)", (FORMAT_VERSION,))
                with opened.detecting_damage():
                    if execute("SELECT version FROM marks_format").fetchone()[0] > FORMAT_VERSION:
                        raise InputError(f"{self.path} has a newer format. Update to open it.")
                if writing:
                    execute("PRAGMA secure_delete = ON")
                    self._read(opened)
                yield opened
        except InputError as error:
            raise InputError(
                f"Review marks are not available. {error} The file was left as it is."
            ) from error


def _encode(mark: ReviewMark) -> str:
    return json.dumps(asdict(mark), default=datetime.isoformat)


def _delete(opened: archive.Archive, target: str, skill: str | None) -> None:
    which = "FROM marks WHERE target = :target AND (:all OR skill = :skill)"
    values = {"target": target, "all": skill is None, "skill": json.dumps(skill)}
    opened.database.execute(f"DELETE FROM files WHERE capture IN (SELECT capture {which})", values)
    opened.database.execute(f"DELETE FROM captures WHERE id IN (SELECT capture {which})", values)
    opened.database.execute(f"DELETE {which}", values)


def _delete_unused_bytes(opened: archive.Archive) -> None:
    opened.database.execute("DELETE FROM blobs WHERE digest NOT IN (SELECT digest FROM files)")
