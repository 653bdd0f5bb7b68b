"""Snapshots and histories that are damaged, or lie at unusual paths."""

import contextlib
import sqlite3
import sys
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from inspector.checks.judge import judge
from inspector.model.errors import InputError
from inspector.model.results.result import Policy
from inspector.reports.document import verification
from inspector.store.history import History
from inspector.store.snapshots import open_snapshot, save_snapshot
from tests.servers.scripted import digest
from tests.support import run_cli, verify, write_tree

DATA = Path(__file__).parents[1] / "data"
SAMPLE = DATA / "demo-v1.skillsnap"


def report_of(path):
    return verification(judge(open_snapshot(path), Policy()))


def with_byte_changed(content, place, bits):
    changed = bytearray(content)
    changed[place] ^= bits
    return changed


def places_in(content):
    """Most of a small database is padding, and its structure is in the bytes that are not zero."""
    used = [place for place, byte in enumerate(content) if byte]
    return st.integers(0, len(content) - 1) | st.integers(0, 120) | st.sampled_from(used)


def test_changed_byte_gives_a_clear_error_or_the_same_report(greeter, tmp_path):
    source = write_tree(tmp_path / "source", greeter.files | {"greet/notes.md": b"only on the disk\n"})
    path = tmp_path / "a.skillsnap"
    save_snapshot(verify(greeter.stdio(source=source)).capture, path)
    content = path.read_bytes()
    expected = report_of(path)

    @settings(max_examples=600)
    @given(places_in(content), st.integers(1, 255))
    @example(content.index(b"CREATE TABLE blobs") + 8, 0x80)
    @example(content.index(b"only on the disk"), 1)
    def check(place, bits):
        path.write_bytes(with_byte_changed(content, place, bits))
        try:
            assert report_of(path) == expected
        except InputError as error:
            assert str(error).startswith(str(path))

    check()


def test_changed_byte_of_a_history_gives_no_traceback(data_home):
    content = (DATA / "history-v1.sqlite").read_bytes()
    path = data_home / "history" / "key.sqlite"
    path.parent.mkdir()
    history = History("key")

    @settings(max_examples=300)
    @given(places_in(content), st.integers(1, 255))
    @example(content.index(b"+00:00Passed: run 1"), 1)
    def check(place, bits):
        path.write_bytes(with_byte_changed(content, place, bits))
        try:
            history.find("skill://greet/notes.md", digest(b"version 1\n"))
            assert all(len(history.load(past).skills) == 1 for past in history.past())
        except InputError as error:
            assert str(path) in str(error)

    check()


def test_damaged_schema_is_named_on_the_command_line(tmp_path):
    content = SAMPLE.read_bytes()
    path = tmp_path / "a.skillsnap"
    path.write_bytes(with_byte_changed(content, content.index(b"CREATE TABLE blobs") + 8, 0x80))
    done = run_cli("verify", path)
    assert done.returncode == 2 and "is damaged" in done.stderr and "Traceback" not in done.stderr


def test_missing_row_of_a_file_is_detected(greeter, tmp_path):
    source = write_tree(tmp_path / "source", greeter.files | {"greet/notes.md": b"only on the disk\n"})
    path = tmp_path / "a.skillsnap"
    save_snapshot(verify(greeter.stdio(source=source)).capture, path)
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE files SET capture = 2 WHERE uri = ''")
    with pytest.raises(InputError, match="damaged"):
        open_snapshot(path)


ODD_NAMES = ["a b#c%41&d=e;f", "é 文 😀", "file%3A"]
if sys.platform == "linux":
    ODD_NAMES += ["a?mode=rw", "line\nbreak", "\\\\nas\\share", "latin-\udce9"]


@pytest.mark.parametrize("name", ODD_NAMES)
def test_odd_characters_in_the_path(name, tmp_path):
    path = tmp_path / name / f"{name}.skillsnap"
    path.parent.mkdir()
    save_snapshot(open_snapshot(SAMPLE), path)
    assert report_of(path)["skills"] == report_of(SAMPLE)["skills"]
    assert list(path.parent.iterdir()) == [path]


def test_path_that_starts_like_a_network_path(tmp_path):
    start = "\\\\?\\" if sys.platform == "win32" else "/"
    path = Path(f"{start}{tmp_path / 'a.skillsnap'}")
    save_snapshot(open_snapshot(SAMPLE), path)
    assert report_of(path)["skills"] == report_of(SAMPLE)["skills"]
