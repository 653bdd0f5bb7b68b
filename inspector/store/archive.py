"""The SQLite format of snapshots and history, which stores captures, and each distinct file only once."""

import contextlib
import json
import os
import sqlite3
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import chain
from pathlib import Path
from urllib.parse import quote

from inspector.model.errors import InputError
from inspector.model.evidence.capture import HAS_CREDENTIAL, Capture, LeftOut, Skill
from inspector.model.evidence.entry import Entry
from inspector.model.evidence.replies import Read
from inspector.model.results.matching import digests_on_disk, private_digests
from inspector.store.blobs import TemporaryBlobs

FORMAT_VERSION = 1
SQLITE_MAGIC = b"SQLite format 3\0"

_APPLICATION_ID = int.from_bytes(b"SkIn")
_DAMAGE = (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError, zlib.error)
_TABLES = (
    "captures (id INTEGER PRIMARY KEY AUTOINCREMENT, started TEXT, summary TEXT, evidence BLOB)",
    "blobs (digest TEXT PRIMARY KEY, content BLOB)",
    # `uri` is where the bytes were served; it is empty for other bytes, such as a version found in git.
    "files (capture INTEGER, digest TEXT, uri TEXT, PRIMARY KEY (capture, digest, uri)) WITHOUT ROWID",
)


class Archive:
    """An open snapshot or history file."""

    def __init__(self, database: sqlite3.Connection, path: Path) -> None:
        self.database = database
        self._path = path

    def add(self, capture: Capture, summary: str) -> list[LeftOut]:
        """Save a capture. Return the files that were left out because they contain a credential."""
        from inspector.store import capture_json  # it loads cattrs, which is slow

        safe = _without_secrets(_without_private_frontmatter(capture))
        row = (capture.started.isoformat(), summary, capture_json.encode(safe))
        number = self.database.execute("INSERT INTO captures VALUES (NULL, ?, ?, ?)", row).lastrowid
        for digest, uri in _files_of(safe):
            if not self.database.execute("SELECT 1 FROM blobs WHERE digest = ?", (digest,)).fetchone():
                content = capture.blobs.get(digest)
                if content is None or capture.secrets.found_in(content):
                    continue
                self.database.execute("INSERT INTO blobs VALUES (?, ?)", (digest, content))
            shown = uri and json.dumps(capture.secrets.mask(uri))
            self.database.execute("INSERT OR IGNORE INTO files VALUES (?, ?, ?)", (number, digest, shown))
        return [item for item in safe.left_out if item not in capture.left_out]

    def load(self, number: int) -> Capture:
        """Load a capture. Every file is hashed again, so that a changed byte is detected."""
        from inspector.store import capture_json

        blobs = TemporaryBlobs()
        with self.detecting_damage():
            sizes = self._load_files(number, blobs)
            (packed,) = self.database.execute(
                "SELECT evidence FROM captures WHERE id = ?", (number,)
            ).fetchone()
            capture = capture_json.decode(packed, blobs)
            for read in capture.reads():
                if read.digest and sizes.get(read.digest) != read.size:
                    raise ValueError(f"the bytes of {read.uri} are not those that were saved")
        return capture

    def _load_files(self, number: int, blobs: TemporaryBlobs) -> dict[str, int]:
        """Load a capture's files into `blobs`, and return their sizes by digest."""
        owned = "SELECT digest FROM files WHERE capture IN (SELECT id FROM captures)"
        if self.database.execute(f"SELECT 1 FROM blobs WHERE digest NOT IN ({owned})").fetchone():
            raise ValueError("it contains bytes that belong to no file")
        sizes = {}
        query = (
            "SELECT digest, content FROM (SELECT DISTINCT digest FROM files WHERE capture = ?)"
            " LEFT JOIN blobs USING (digest)"
        )
        for digest, content in self.database.execute(query, (number,)):
            if not isinstance(content, bytes) or blobs.put(content) != digest:
                raise ValueError("the bytes of a file are not those that were saved")
            sizes[digest] = len(content)
        return sizes

    @contextlib.contextmanager
    def detecting_damage(self) -> Iterator[None]:
        """Report a stored value of the wrong shape as a damaged file."""
        try:
            yield
        except _DAMAGE as error:
            raise InputError(f"{self._path} is damaged: {error}.") from error


@contextlib.contextmanager
def opened(path: Path, *, writing: bool = False, unshared: bool = False) -> Iterator[Archive]:
    """Open an archive for one transaction. If no other process uses it, `unshared` skips the journal."""
    # Separators are escaped too, because SQLite rejects the host in the usual URI of a network path.
    address = "file:" + quote(os.fsencode(path.absolute()), safe="")
    if unshared and not writing:
        address += "?mode=ro&immutable=1"
    try:
        with contextlib.closing(
            sqlite3.connect(address, uri=True, timeout=30, isolation_level=None)
        ) as database:
            database.execute("PRAGMA trusted_schema = OFF")
            if unshared and writing:
                database.execute("PRAGMA journal_mode = OFF")
            database.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
            if writing and not database.execute("SELECT 1 FROM sqlite_master").fetchone():
                for table in _TABLES:
                    database.execute(f"CREATE TABLE {table}")
                database.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
                database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
            _check_format(database, path)
            yield Archive(database, path)
            database.execute("COMMIT")
    except UnicodeDecodeError as error:  # SQLite's message quotes the damaged bytes
        raise InputError(f"{path} is damaged: its tables cannot be read.") from error
    except sqlite3.Error as error:
        if writing:
            raise InputError(f"Cannot write {path}: {error}.") from error
        if getattr(error, "sqlite_errorcode", None) in (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_BUSY):
            raise InputError(f"Cannot read {path}: {error}.") from error
        raise InputError(f"{path} is damaged: {error}.") from error


def _check_format(database: sqlite3.Connection, path: Path) -> None:
    has_code = database.execute("SELECT 1 FROM sqlite_master WHERE type IN ('view', 'trigger')").fetchone()
    if database.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID or has_code:
        raise InputError(f"{path} is a database of another program, not a snapshot.")
    (version,) = database.execute("PRAGMA user_version").fetchone()
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format {version},"
            f" and this Skills Inspector reads up to {FORMAT_VERSION}. Update to open it."
        )


def _files_of(capture: Capture) -> Iterator[tuple[str, str]]:
    """Yield the digest of each file to save, with the URI at which it was served, if any."""
    served = set()
    for skill in capture.skills:
        for uri, read in skill.reads.items():
            if read.digest:
                served.add(read.digest)
                yield read.digest, uri
    private = private_digests(capture)
    listed = (row.digest for skill in capture.skills for row in skill.entry.rows)
    reads = chain(capture.reads(), capture.sampling.reads() if capture.sampling else ())
    for digest in chain((read.digest for read in reads), listed, digests_on_disk(capture)):
        if digest and digest not in served and digest not in private and digest in capture.blobs:
            yield digest, ""


def _without_private_frontmatter(capture: Capture) -> Capture:
    """Drop the source folder's frontmatter, except for the names by which its skills are matched."""
    if capture.source is None:
        return capture
    skills = []
    for skill in capture.source.skills:
        raw = skill.entry.raw | {"frontmatter": {"name": skill.entry.name}}
        skills.append(replace(skill, entry=Entry.of(raw)))
    return replace(capture, source=replace(capture.source, skills=tuple(skills)))


def _without_secrets(capture: Capture) -> Capture:
    """Drop the files and entries that contain a credential, and record them as left out."""
    if not capture.secrets:
        return capture
    with_secret = {
        digest
        for digest in {read.digest for read in capture.reads()}
        if capture.secrets.found_in(capture.blobs.get(digest) or b"")
    }

    def clean(reads: Mapping[str, Read]) -> dict[str, Read]:
        return {uri: read for uri, read in reads.items() if read.digest not in with_secret}

    def clean_skill(skill: Skill) -> Skill:
        return replace(
            skill,
            reads=clean(skill.reads),
            rereads=clean(skill.rereads),
            respellings=clean(skill.respellings),
        )

    reads = (pair for skill in capture.skills for pair in skill.reads.items())
    dropped_uris = dict.fromkeys(uri for uri, read in reads if read.digest in with_secret)
    # Masking an entry is not enough: it would be judged as if the server had sent the mask.
    dropped_keys = {s.key for s in capture.skills if capture.secrets.mask_json(s.entry.raw) != s.entry.raw}
    left_out = [LeftOut(uri, HAS_CREDENTIAL, unreadable=True) for uri in dropped_uris]
    left_out += [
        LeftOut(key, "its entry contains a credential", unreadable=True, hides_skills=True)
        for key in sorted(dropped_keys)
    ]
    skills = tuple(clean_skill(skill) for skill in capture.skills if skill.key not in dropped_keys)
    direct_reads = clean(capture.direct_reads)
    return replace(capture, skills=skills, direct_reads=direct_reads, left_out=(*capture.left_out, *left_out))
