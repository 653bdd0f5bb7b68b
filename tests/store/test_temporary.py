"""What a killed run leaves is removed later, and nothing else is."""

import os
import subprocess
import sys
from contextlib import contextmanager

import filelock
import psutil

from inspector.store.files import replacing, write_text
from tests.servers.scripted import skill_md
from tests.support import run_cli, write_tree

WRITING = "with replacing(place) as draft:\n draft.write_text('half')"
PULLING = "with temporary_path(place) as staging:\n (staging / 'new').mkdir(parents=True)"


@contextmanager
def killed_afterwards(code, place):
    """Run another process up to the middle of a write."""
    script = (
        "import os, sys; from pathlib import Path; from inspector.store.files import replacing\n"
        "from inspector.store.temporary import temporary_path\n"
        f"place = Path(sys.argv[1])\n{code}\n print(os.getpid(), flush=True); input()"
    )
    pipe = subprocess.PIPE
    with subprocess.Popen([sys.executable, "-c", script, str(place)], stdin=pipe, stdout=pipe) as started:
        process = psutil.Process(int(started.stdout.readline()))  # on Windows, a venv's python is a launcher
        try:
            yield
        finally:
            process.kill()


def names(folder):
    return {path.name for path in folder.iterdir()}


def test_a_temporary_file_is_removed_only_after_its_run_is_killed(tmp_path):
    with killed_afterwards(WRITING, tmp_path / "trace.jsonl"):
        live = names(tmp_path)
        assert live
        for name in live:
            os.utime(tmp_path / name, (0, 0))
        write_text(tmp_path / "report.md", "one")
        assert names(tmp_path) == {*live, "report.md"}
    write_text(tmp_path / "report.md", "two")
    assert names(tmp_path) == {"report.md"}


def test_a_pull_removes_the_folder_of_a_killed_one(tmp_path):
    skills = write_tree(tmp_path / "skills", {"a/SKILL.md": skill_md("a")})
    (tmp_path / "copies").mkdir()
    with killed_afterwards(PULLING, tmp_path / "copies" / "pull"):
        assert names(tmp_path / "copies")
    assert run_cli("pull", skills, "--into", tmp_path / "copies").returncode == 0
    assert names(tmp_path / "copies") == {"a"}


def test_a_users_old_files_with_similar_names_are_kept(tmp_path):
    theirs = {".report.md.0123abcd.tmp", "report.md.tmp", ".tmp"}
    write_tree(tmp_path, dict.fromkeys(theirs, b"mine"))
    for name in theirs:
        os.utime(tmp_path / name, (0, 0))
    write_text(tmp_path / "report.md", "new")
    assert names(tmp_path) == {*theirs, "report.md"}


def test_a_lone_lock_file_is_removed_once_no_run_can_be_starting(tmp_path):
    lock = tmp_path / ".a.0123abcd.skills-inspector-lock.tmp"
    lock.touch()
    write_text(tmp_path / "report.md", "one")
    assert lock.exists()
    os.utime(lock, (0, 0))
    write_text(tmp_path / "report.md", "two")
    assert not lock.exists()


def test_two_writes_of_one_process_leave_each_other_alone(tmp_path):
    with replacing(tmp_path / "trace.jsonl") as draft:
        write_text(tmp_path / "report.md", "one")
        assert draft.exists()
    assert names(tmp_path) == {"trace.jsonl", "report.md"}


def test_a_file_system_without_locks_is_still_written_to(tmp_path, monkeypatch):
    def refuse(*_, **__):
        raise NotImplementedError

    with monkeypatch.context() as patch:
        patch.setattr(filelock, "FileLock", refuse)
        with replacing(tmp_path / "trace.jsonl") as draft:
            patch.undo()
            write_text(tmp_path / "report.md", "one")
            assert draft.exists()
    assert names(tmp_path) == {"trace.jsonl", "report.md"}
