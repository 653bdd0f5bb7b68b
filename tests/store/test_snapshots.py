import asyncio
import contextlib
import os
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest

from inspector.checks.judge import judge
from inspector.inspection.session import Session
from inspector.model.errors import InputError
from inspector.model.evidence.capture import Depth
from inspector.model.results.result import Policy
from inspector.model.settings.target import PathTarget, demo_target
from inspector.reports.document import verification
from inspector.store import archive
from inspector.store.history import MAX_RUNS, History
from inspector.store.snapshots import open_snapshot, save_snapshot
from tests.platforms import posix_only
from tests.servers.scripted import RpcError, digest, skill_md
from tests.support import cause, finding, statuses, verify, write_tree

DATA = Path(__file__).parents[1] / "data"
NOTES = "greet/notes.md"
SECRET = "tok-9f8e7d6c5b4a"


def reopened(path):
    return verify(PathTarget(path.name, path))


def execute(path, statement):
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        return database.execute(statement).fetchall()


@pytest.fixture
def saved(greeter, tmp_path):
    save_snapshot(verify(greeter.stdio()).capture, path := tmp_path / "a.skillsnap")
    return path


def test_colleague_sees_the_same_findings_offline(greeter, tmp_path):
    source = write_tree(tmp_path / "source", greeter.files)
    greeter.served[NOTES] = b"another version"
    live = verify(greeter.stdio(source=source))
    save_snapshot(live.capture, path := tmp_path / "a.skillsnap")
    greeter.requests.clear()
    ours, theirs = verification(live), verification(reopened(path))
    assert (
        theirs["server"].pop("reopened_from") == "a.skillsnap" and ours["server"].pop("reopened_from") is None
    )
    assert ours == theirs and theirs["problems"][0]["excerpt"] and not greeter.requests


@pytest.mark.parametrize("version", range(1, archive.FORMAT_VERSION + 1))
def test_every_format_version_opens(version):
    result = reopened(DATA / f"demo-v{version}.skillsnap")
    assert (
        result.file_counts["verified"],
        result.file_counts.total(),
        result.capture.handshake.revision,
    ) == (15, 20, "2026-07-28")
    assert {each.cause.name for each in result.findings if each.cause} == {
        "bom",
        "file-missing",
        "line-endings",
        "yaml-1.1",
    }


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        (
            "UPDATE blobs SET content = CAST('tampered' AS BLOB) WHERE length(content) = 8",
            "not those that were saved",
        ),
        ("DELETE FROM blobs", "damaged"),
        ("DELETE FROM captures", "damaged"),
        ("UPDATE captures SET evidence = substr(evidence, 1, 50)", "damaged"),
        ("PRAGMA user_version = 99", "Update"),
        ("PRAGMA application_id = 7", "another program"),
    ],
)
def test_damaged_foreign_or_newer_file(saved, statement, words):
    execute(saved, statement)
    with pytest.raises(InputError, match=words):
        reopened(saved)


@pytest.mark.parametrize("kept", [0, 10, 5000])
def test_file_that_was_cut(saved, kept):
    saved.write_bytes(saved.read_bytes()[:kept])
    with pytest.raises(InputError, match="damaged"):
        reopened(saved)


def test_no_secret_is_saved_and_the_file_with_one_is_named(greeter, tmp_path):
    greeter.files[NOTES] = f"key: {SECRET}".encode()
    greeter.answer("skills/get", lambda _: RpcError(-32603, f"bad {SECRET}", {SECRET: SECRET}))
    live = verify(greeter.http(headers={"Authorization": f"Bearer {SECRET}"}))
    assert statuses(live)[NOTES] == "verified"
    (left_out,) = save_snapshot(live.capture, path := tmp_path / "a.skillsnap")
    result = reopened(path)
    assert (left_out.path, statuses(result)[NOTES]) == ("skill://greet/notes.md", "unchecked")
    assert SECRET.encode() not in path.read_bytes() and SECRET not in repr(list(result.capture.replies()))
    assert "bad ***" in finding(result, "get-failed").message


def test_history_keeps_twenty_and_each_file_once(greeter, data_home):
    history, target = History("key"), greeter.http(looks_again=False)
    for number in range(MAX_RUNS + 2):
        greeter.files[NOTES] = b"version %d" % number
        history.add(verify(target).capture, str(number))
    assert [past.summary for past in history.past()] == [str(number) for number in range(MAX_RUNS + 1, 1, -1)]
    path = data_home / "history" / "key.sqlite"
    assert execute(path, "SELECT count(*) FROM blobs") == [(MAX_RUNS + 1,)]
    assert judge(history.load(history.past()[-1]), Policy()).verdict == "passed"
    assert history.find("skill://greet/notes.md", digest(b"version 5"))[0] == b"version 5"
    assert history.find("skill://greet/SKILL.md", digest(b"version 5")) is None


@posix_only("Windows guards the user's folder by other means")
def test_history_is_readable_only_by_this_user(greeter, data_home):
    History("key").add(verify(greeter.http()).capture, "")
    assert (data_home / "history" / "key.sqlite").stat().st_mode & 0o077 == 0


def test_history_proves_a_stale_manifest(greeter):
    history, target = History("key"), greeter.stdio()
    history.add(verify(target).capture, "")
    greeter.served[NOTES] = b"edited, but not listed again"

    async def inspect():
        session = Session(target, Policy(), history=history)
        try:
            return await session.verify(Depth.FULL)
        finally:
            await session.close()

    result = asyncio.run(inspect())
    assert cause(result) == ("stale-manifest", True) and verification(result)["problems"][0]["excerpt"]


KILLED_SAVE = """
import os, sys
from pathlib import Path
from inspector.sources.folder import open_folder
from inspector.store.blobs import TemporaryBlobs
from inspector.store.history import History
from inspector.store.snapshots import save_snapshot

class Fatal(TemporaryBlobs):
    left = None
    def get(self, digest):
        if self.left is not None and not self.left.pop():
            os._exit(9)  # as a kill does, it cleans up nothing
        return super().get(digest)

capture = open_folder(Path(sys.argv[1]), "big", "full", blobs := Fatal())
blobs.left = list(range(8))
save_snapshot(capture, Path(sys.argv[2])) if sys.argv[2:] else History("key").add(capture, "never")
"""


def test_being_killed_during_a_save_loses_nothing(tmp_path):
    earlier = verify(demo_target()).capture
    History("key").add(earlier, "earlier")
    save_snapshot(earlier, path := tmp_path / "a.skillsnap")
    big = write_tree(
        tmp_path / "big", {"SKILL.md": b"x", **{f"{n}.bin": os.urandom(1 << 20) for n in range(12)}}
    )
    for destination in ([], [path]):
        assert (
            subprocess.run([sys.executable, "-c", KILLED_SAVE, big, *destination], check=False).returncode
            == 9
        )
    (past,) = History("key").past()
    assert len(History("key").load(past).skills) == len(open_snapshot(path).skills) == len(earlier.skills)


def test_masked_entry_is_left_out_rather_than_judged(greeter, tmp_path):
    greeter.files["postgres-tuning/SKILL.md"] = skill_md("postgres-tuning")
    save_snapshot(
        verify(greeter.stdio(env={"PGPASSWORD": "postgres"})).capture, path := tmp_path / "a.skillsnap"
    )
    result = reopened(path)
    assert (result.verdict, [skill.label for skill in result.skills]) == ("incomplete", ["greet"])


def test_file_that_only_the_source_folder_has_is_not_saved(greeter, tmp_path):
    source = write_tree(tmp_path / "source", greeter.files | {"greet/private.json": b"only on my disk"})
    save_snapshot(verify(greeter.stdio(source=source)).capture, path := tmp_path / "a.skillsnap")
    assert b"only on my disk" not in path.read_bytes()
    assert "private.json" in finding(reopened(path), "source-differs").message
