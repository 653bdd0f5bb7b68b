"""A damaged standing or review mark is read, or its file is reported as damaged."""

import contextlib
import json
import shutil
import sqlite3
from pathlib import Path

from inspector.model.errors import InputError
from inspector.model.text import show_time
from inspector.store.history import History
from inspector.store.marks import MarkStore
from tests.fuzz.damage import damaged, utf8
from tests.fuzz.properties import share_of

DATA = Path(__file__).parents[1] / "data"


def execute(file, query, *values):
    with contextlib.closing(sqlite3.connect(file, isolation_level=None)) as database:
        database.execute("PRAGMA synchronous = OFF")
        return database.execute(query, values).fetchone()


def test_a_standing(data_home):
    (data_home / "history").mkdir()
    file = shutil.copy(DATA / "history-with-standing-v1.sqlite", data_home / "history" / "key.sqlite")
    (sample,) = execute(file, "SELECT text FROM notes WHERE name = 'standing'")

    def is_read(text):
        execute(file, "UPDATE notes SET text = CAST(? AS TEXT) WHERE name = 'standing'", utf8(text))
        try:
            standing = History("key").standing()
        except InputError as error:
            assert "is damaged" in str(error)
            return False
        for run in standing.runs:
            assert show_time(run.started) and isinstance(run.outcome + run.detail + run.version, str)
            assert run.skills is None or type(run.skills) is int
        return True

    assert share_of(is_read, damaged(json.loads(sample)), 150) > 0.2


def test_a_mark():
    store = MarkStore()
    shutil.copy(DATA / "marks-v1.sqlite", store.path)
    number, sample = execute(store.path, "SELECT capture, mark FROM marks")

    def is_read(text):
        execute(store.path, "UPDATE marks SET mark = CAST(? AS TEXT) WHERE capture = ?", utf8(text), number)
        try:
            marks = store.all()
        except InputError as error:
            assert "left as it is" in str(error)
            return False
        assert all(show_time(mark.time) and isinstance(mark.note + mark.label, str) for mark in marks)
        return True

    assert share_of(is_read, damaged(json.loads(sample)), 100) > 0.1
