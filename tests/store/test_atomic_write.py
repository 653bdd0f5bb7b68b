"""A file is replaced atomically, even if another program has it open."""

import stat

import pytest

from inspector.model.errors import InputError
from inspector.store.files import write_text
from tests.platforms import not_under_wine, posix_only, windows_only


@pytest.fixture
def report(tmp_path):
    (tmp_path / "report.md").write_bytes(b"old")
    return tmp_path / "report.md"


def assert_refused_and_kept(report):
    with pytest.raises(InputError, match="read-only, or open in another program"):
        write_text(report, "new")
    assert report.read_bytes() == b"old" and list(report.parent.iterdir()) == [report]


def test_waits_for_a_program_that_soon_closes_the_file(report, monkeypatch):
    with report.open("rb") as reader:
        monkeypatch.setattr("inspector.store.files.time.sleep", lambda _: reader.close())
        write_text(report, "new\n")
    assert report.read_bytes() == b"new\n"


@windows_only("no other system minds a reader")
def test_error_says_that_the_file_is_open(report):
    with report.open("rb"):
        assert_refused_and_kept(report)


@windows_only("no other system minds the mode of what it replaces")
@not_under_wine("as root, it replaces the file")
def test_error_says_that_the_file_is_read_only(report):
    report.chmod(stat.S_IREAD)
    assert_refused_and_kept(report)


@posix_only("Windows has no such modes")
def test_file_mode_is_kept(report):
    report.chmod(0o640)
    write_text(report, "new")
    assert stat.S_IMODE(report.stat().st_mode) == 0o640
