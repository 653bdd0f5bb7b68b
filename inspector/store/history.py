"""The history that the window shows: the most recent captures of each server."""

import hashlib
import json
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from inspector.model.evidence.blobs import digest_of
from inspector.model.evidence.capture import Capture
from inspector.model.secrets.detect import masked_address
from inspector.model.secrets.patterns import is_plain_setting
from inspector.model.settings.target import ServerTarget
from inspector.model.text import show_time
from inspector.store import archive
from inspector.store.files import data_folder, data_path

MAX_RUNS = 20  # applies separately to runs that the user started, and to reruns from watching


@dataclass(frozen=True)
class PastRun:
    """One saved run in a history."""

    number: int
    started: datetime
    summary: str

    @property
    def title(self) -> str:
        """The verdict, with the version and the commit where the run recorded them."""
        return self.summary.rsplit(": ", 1)[0]


def server_key(target: ServerTarget) -> str:
    """Return the file name for a server's history. It depends only on settings, never on replies."""
    settings = sorted(
        pair for pair in (*target.headers.items(), *target.env.items()) if is_plain_setting(*pair)
    )
    folder = None
    if target.command and not target.shown_as:
        folder = str(target.cwd or Path.cwd())
    # The key names a stored file, so the address must be quoted the same way on every system.
    address = masked_address(target, windows=False)
    described = ascii((target.name, address, folder, settings))
    return target.saved_id or hashlib.sha256(described.encode()).hexdigest()[:32]


class History:
    """The saved runs of one server."""

    def __init__(self, key: str) -> None:
        self._path = data_path() / "history" / f"{key}.sqlite"

    def _exists(self) -> bool:
        return self._path.exists() and self._path.stat().st_size > 0

    def add(self, capture: Capture, summary: str, *, from_watch: bool = False) -> None:
        """Save a run in one transaction. A rerun from watching never evicts a run that the user started."""
        data_folder()
        self._path.parent.mkdir(mode=0o700, exist_ok=True)
        self._path.touch(mode=0o600)
        with archive.opened(self._path, writing=True) as opened:
            execute = opened.database.execute
            execute("CREATE TABLE IF NOT EXISTS watch_rounds (capture INTEGER PRIMARY KEY)")
            opened.add(capture, summary)
            if from_watch:
                execute("INSERT INTO watch_rounds SELECT max(id) FROM captures")
            for kind in ("id IN watch_rounds", "id NOT IN watch_rounds"):
                surplus = f"SELECT id FROM captures WHERE {kind} ORDER BY id DESC LIMIT -1 OFFSET ?"
                execute(f"DELETE FROM captures WHERE id IN ({surplus})", (MAX_RUNS,))
            execute("DELETE FROM watch_rounds WHERE capture NOT IN (SELECT id FROM captures)")
            execute("DELETE FROM files WHERE capture NOT IN (SELECT id FROM captures)")
            execute("DELETE FROM blobs WHERE digest NOT IN (SELECT digest FROM files)")

    def amend(self, capture: Capture, summary: str) -> None:
        """Replace the newest run, which has gained evidence since it was saved."""
        with archive.opened(self._path, writing=True) as opened:
            execute = opened.database.execute
            (newest,) = execute("SELECT max(id) FROM captures").fetchone()
            opened.add(capture, summary)
            execute("DELETE FROM captures WHERE id = ?", (newest,))
            execute("DELETE FROM files WHERE capture = ?", (newest,))

    def past(self) -> list[PastRun]:
        """Return the saved runs, newest first."""
        if not self._exists():
            return []
        # Opening it for writing also repairs a first save that was interrupted.
        with archive.opened(self._path, writing=True) as opened, opened.detecting_damage():
            rows = opened.database.execute("SELECT id, started, summary FROM captures ORDER BY id DESC")
            return [
                PastRun(number, datetime.fromisoformat(started), summary) for number, started, summary in rows
            ]

    def load(self, past: PastRun) -> Capture:
        with archive.opened(self._path) as opened:
            return replace(opened.load(past.number), reopened_from=f"history, {show_time(past.started)}")

    def find(self, uri: str, digest: str) -> tuple[bytes, datetime] | None:
        """Return the bytes with this digest that were served at this URI, and when, or `None` if never."""
        if not self._exists() or not digest.isascii():
            return None
        with archive.opened(self._path) as opened, opened.detecting_damage():
            query = (
                "SELECT content, started FROM captures CROSS JOIN files"
                " ON capture = id JOIN blobs USING (digest)"
                " WHERE digest = ? AND uri = ? ORDER BY id DESC"
            )
            row = opened.database.execute(query, (digest, json.dumps(uri))).fetchone()
            if row is None or digest_of(row[0]) != digest:
                return None
            return row[0], datetime.fromisoformat(row[1])

    def remove(self) -> None:
        for path in (self._path, self._path.with_name(self._path.name + "-journal")):
            path.unlink(missing_ok=True)
