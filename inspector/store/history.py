"""The history that the window shows: the most recent captures of each server."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from inspector.model.errors import InputError
from inspector.model.evidence.blobs import digest_of
from inspector.model.evidence.capture import Capture
from inspector.model.frozen import frozen
from inspector.model.secrets.detect import masked_address
from inspector.model.secrets.patterns import is_plain_setting
from inspector.model.settings.target import ServerTarget
from inspector.model.text import show_time
from inspector.store import archive
from inspector.store.files import data_folder, data_path, move
from inspector.store.standing import RUNS_KEPT, RunSummary, Standing, changes_between, fingerprints

MAX_RUNS = 20  # applies separately to runs that the user started, and to reruns from watching

_KINDS = ("watch_rounds", "unlisted_runs")  # tables that mark captures; `past` leaves out the second


@frozen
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


def is_same_connection(one: ServerTarget, other: ServerTarget) -> bool:
    """Return whether a result of one says how the other stands. Their names and secrets do not count."""
    keys = {server_key(replace(each, name="", saved_id=None)) for each in (one, other)}
    return len(keys) == 1


class History:
    """The saved runs of one server."""

    def __init__(self, key: str) -> None:
        self._path = data_path() / "history" / f"{key}.sqlite"

    def _exists(self) -> bool:
        return self._path.exists() and self._path.stat().st_size > 0

    def add(
        self,
        capture: Capture,
        summary: str,
        run: RunSummary | None = None,
        *,
        from_watch: bool = False,
        is_complete: bool = True,
        is_repeated: bool = False,
    ) -> None:
        """Save a run in one transaction. A rerun from watching never evicts a run that the user started.

        With `run`, it becomes the server's last result. An incomplete or repeated one is kept only as that.
        """
        data_folder()
        self._path.parent.mkdir(mode=0o700, exist_ok=True)
        self._path.touch(mode=0o600)
        with self._writing() as opened:
            execute = opened.database.execute
            standing = _standing(opened)
            if run and is_complete and not capture.only:
                standing = _with_changes(opened, standing, capture)
            if run:
                runs = standing.runs
                if runs:
                    run = run.after(runs[0])
                if from_watch and runs and runs[0].outcome == run.outcome:  # or a watch would fill the list
                    runs = runs[1:]
                standing = replace(standing, runs=(run, *runs)[:RUNS_KEPT])
            opened.add(capture, summary)
            if is_repeated or not is_complete:
                execute("INSERT INTO unlisted_runs SELECT max(id) FROM captures")
            elif from_watch:
                execute("INSERT INTO watch_rounds SELECT max(id) FROM captures")
            _put(opened, "standing", standing.encode())
            _evict(opened, standing)

    def amend(self, capture: Capture, summary: str, run: RunSummary) -> None:
        """Replace a run that has gained evidence since it was saved, if it was saved."""
        if not self._exists():
            return
        with self._writing() as opened:
            execute = opened.database.execute
            number = next((past.number for past in _past(opened) if past.started == capture.started), None)
            if number is None:
                return
            opened.add(capture, summary)
            execute("DELETE FROM captures WHERE id = ?", (number,))
            execute("DELETE FROM files WHERE capture = ?", (number,))
            for table in _KINDS:
                execute(
                    f"UPDATE {table} SET capture = (SELECT max(id) FROM captures) WHERE capture = ?",
                    (number,),
                )
            standing = _standing(opened)
            runs = tuple(run.after(each) if each.started == run.started else each for each in standing.runs)
            _put(opened, "standing", replace(standing, runs=runs).encode())
            _evict(opened, standing)

    def forget_results(self) -> None:
        """Leave the server without a last result, as after a change of address. The runs are kept."""
        if self._exists():
            with self._writing() as opened:
                _put(opened, "standing", replace(_standing(opened), runs=()).encode())

    def mark_seen(self, complete: datetime) -> None:
        """Record that the user has seen the changes up to this run, unless a later run has changed more."""
        with self._writing() as opened:
            standing = _standing(opened)
            if standing.complete == complete:
                _put(opened, "seen", _note(opened, "complete") or "{}")
                _put(opened, "standing", replace(standing, seen=complete, unseen={}).encode())

    def standing(self) -> Standing:
        """Return the recent runs and the unseen changes. This loads no capture."""
        if not self._exists():
            return Standing()
        with archive.opened(self._path) as opened, opened.detecting_damage():
            return _standing(opened)

    def past(self) -> list[PastRun]:
        """Return the runs to compare with, newest first."""
        if not self._exists():
            return []
        # Opening it for writing also repairs a first save that was interrupted.
        with self._writing() as opened:
            return _past(opened, "id NOT IN unlisted_runs")

    def load_at(self, started: datetime) -> Capture:
        """Load a run that the standing refers to. Raise `InputError` if it is gone."""
        with archive.opened(self._path) as opened, opened.detecting_damage():
            found = [past for past in _past(opened) if past.started == started]
        if not found:
            raise InputError(f"The run of {show_time(started)} is no longer in the history.")
        return self.load(found[0])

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

    def move_to(self, key: str) -> None:
        """Hand the runs over to another key, as when a typed server is saved."""
        if self._exists():
            move(self._path, History(key)._path)

    def remove(self) -> None:
        for path in (self._path, self._path.with_name(self._path.name + "-journal")):
            path.unlink(missing_ok=True)

    @contextmanager
    def _writing(self) -> Iterator[archive.Archive]:
        with archive.opened(self._path, writing=True) as opened, opened.detecting_damage():
            for table in _KINDS:
                opened.database.execute(f"CREATE TABLE IF NOT EXISTS {table} (capture INTEGER PRIMARY KEY)")
            opened.database.execute("CREATE TABLE IF NOT EXISTS notes (name TEXT PRIMARY KEY, text TEXT)")
            yield opened


def _past(opened: archive.Archive, condition: str = "1") -> list[PastRun]:
    query = f"SELECT id, started, summary FROM captures WHERE {condition} ORDER BY id DESC"
    rows = opened.database.execute(query)
    return [PastRun(number, datetime.fromisoformat(started), summary) for number, started, summary in rows]


def _note(opened: archive.Archive, name: str) -> str | None:
    execute = opened.database.execute
    if not execute("SELECT 1 FROM sqlite_master WHERE name = 'notes'").fetchone():
        return None
    row = execute("SELECT text FROM notes WHERE name = ?", (name,)).fetchone()
    return row[0] if row else None


def _put(opened: archive.Archive, name: str, text: str) -> None:
    opened.database.execute("INSERT OR REPLACE INTO notes VALUES (?, ?)", (name, text))


def _standing(opened: archive.Archive) -> Standing:
    if text := _note(opened, "standing"):
        return Standing.decode(text)
    runs = tuple(RunSummary.parse(past.started, past.summary) for past in _past(opened)[:RUNS_KEPT])
    newest = runs[0].started if runs else None
    return Standing(runs, newest, newest)


def _with_changes(opened: archive.Archive, standing: Standing, capture: Capture) -> Standing:
    """Compare a complete run with what the user has seen, and store the fingerprints of both."""
    seen = new = fingerprints(capture)
    if text := _note(opened, "seen"):
        seen = json.loads(text)
    elif earlier := [past for past in _past(opened) if past.started == standing.seen]:
        with suppress(InputError):  # one damaged run must not keep new ones from being saved
            old = opened.load(earlier[0].number)
            if not (old.only or old.left_out):  # what it lacks would seem to be new
                seen = fingerprints(old)
    _put(opened, "seen", json.dumps(seen))
    _put(opened, "complete", json.dumps(new))
    unseen = changes_between(seen, new)
    return Standing(standing.runs, standing.seen if unseen else capture.started, capture.started, unseen)


def _evict(opened: archive.Archive, standing: Standing) -> None:
    """Delete the surplus runs of each kind, except those that the standing needs."""
    execute = opened.database.execute
    needed = (standing.seen, standing.complete, standing.runs[0].started if standing.runs else None)
    moments = [moment.isoformat() if moment else "" for moment in needed]
    for kind, kept in (
        ("id IN unlisted_runs", 0),
        ("id IN watch_rounds", MAX_RUNS),
        ("id NOT IN watch_rounds AND id NOT IN unlisted_runs", MAX_RUNS),
    ):
        surplus = f"SELECT id FROM captures WHERE {kind} ORDER BY id DESC LIMIT -1 OFFSET ?"
        execute(
            f"DELETE FROM captures WHERE id IN ({surplus}) AND started NOT IN (?, ?, ?)", (kept, *moments)
        )
    for table in (*_KINDS, "files"):
        execute(f"DELETE FROM {table} WHERE capture NOT IN (SELECT id FROM captures)")
    execute("DELETE FROM blobs WHERE digest NOT IN (SELECT digest FROM files)")
