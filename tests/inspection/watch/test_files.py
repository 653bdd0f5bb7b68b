"""Which files a watch follows, and that it notices saves even where the system's watches fail."""

import asyncio
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import watchfiles

from inspector.inspection.watch import files as watched_files
from inspector.inspection.watch.files import WatchedFiles
from tests.inspection.test_session import until
from tests.support import write_tree

only_linux = pytest.mark.skipif(sys.platform != "linux", reason="other systems take only Unicode names")


@pytest.fixture
def skills(tmp_path):
    write_tree(tmp_path, {"project/skills/a/SKILL.md": b"one"})
    return tmp_path / "project" / "skills"


def digests(*roots, notify=print):
    files = WatchedFiles(roots, (), lambda: None, notify)
    asyncio.run(files.load())
    return files.digests


def names_in(top, *roots):
    return {Path(path).relative_to(top).as_posix() for path in digests(*(roots or [top]))}


def follow(skills, *steps):
    """Take each step once the digests have caught up with the one before."""

    async def take_steps():
        files = WatchedFiles([skills], (), lambda: None, print)
        await files.load()
        following = asyncio.create_task(files.follow())
        try:
            # The first may be found by the rescan that follows the setting of the watches.
            for step in (save, save, *steps, save, save, save):
                step(skills)
                expected = await asyncio.to_thread(digests, skills)
                await until(lambda: files.digests == expected)  # noqa: B023
            assert not following.done()
        finally:
            files.stop()
            await following

    asyncio.run(take_steps())


def save(skills):
    (skills / "a").mkdir(parents=True, exist_ok=True)
    with (skills / "a" / "SKILL.md").open("a") as file:
        file.write("more")


def make_a_folder_again(skills):
    shutil.rmtree(skills / "a")
    save(skills)


def swap_the_top(skills):
    write_tree(skills.parent, {"new/a/SKILL.md": b"two"})
    skills.rename(skills.with_name("old"))
    skills.with_name("new").rename(skills)


def remove_the_project(skills):
    shutil.rmtree(skills.parent)


def test_the_watch_ignores_what_git_does_with_or_without_a_repository(tmp_path):
    names = "a.ts a.gen b/a.gen b/keep.gen b/c/d.ts b/e.ts out/a.ts b/out/a.ts top.ts b/top.ts x/y/z.ts"
    write_tree(tmp_path, dict.fromkeys(names.split(), b""))
    rules = {".gitignore": b"\xef\xbb\xbf*.gen\r\n# no\r\nout/\r\n/top.ts\n!out/a.ts\n!\nx/**/z.*\n"}
    write_tree(tmp_path, rules | {"b/.gitignore": b"!keep.gen\nc\n"})
    found = names_in(tmp_path)
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    of_git = subprocess.check_output(["git", "ls-files", "-o", "--exclude-standard"], cwd=tmp_path, text=True)
    assert found == set(of_git.split())
    assert names_in(tmp_path, tmp_path / "b") == {name for name in found if name.startswith("b/")}
    assert names_in(tmp_path, tmp_path, tmp_path / "out", tmp_path / "a.gen") == found | {"out/a.ts", "a.gen"}


@pytest.mark.filterwarnings("error::FutureWarning")
def test_a_bracket_in_a_set_of_characters_prints_no_warning(tmp_path):
    write_tree(tmp_path, {".gitignore": b"[[a]", "a": b"", "[": b"", "b": b""})
    assert names_in(tmp_path) == {".gitignore", "b"}


def test_a_skill_counts_whole(tmp_path):
    write_tree(tmp_path, dict.fromkeys(["a.log", "a.gen", "s/SKILL.md", "s/data.db", "s/a.gen"], b""))
    write_tree(tmp_path, {".gitignore": b"*.gen"})
    assert names_in(tmp_path) == {".gitignore", "s/SKILL.md", "s/data.db", "s/a.gen"}
    write_tree(tmp_path, {"s/.gitignore": b"stamp", "s/stamp": b""})
    assert names_in(tmp_path) == {".gitignore", "s/.gitignore", "s/SKILL.md", "s/data.db", "s/a.gen"}


def test_an_ignored_folder_costs_no_watch(skills, monkeypatch):
    def recording(*folders, **options):
        watched.update(folders)
        return awatch(*folders, **options)

    watched, awatch = set(), watchfiles.awatch
    monkeypatch.setattr(watchfiles, "awatch", recording)
    monkeypatch.setattr(watched_files, "_WATCHES_TREES", False)
    monkeypatch.setenv("WATCHFILES_FORCE_POLLING", "false")
    names = ["node_modules/a/b.js", "env/pyvenv.cfg", "env/lib/a.py", "out/a.js"]
    follow(write_tree(skills, dict.fromkeys(names, b"") | {".gitignore": b"out"}))
    assert watched == {str(skills), str(skills / "a")}


def test_too_many_files_are_reported(skills, monkeypatch):
    monkeypatch.setattr(watched_files, "MAX_ENTRIES", 2)
    told = []
    digests(skills, notify=told.append)
    assert ["only the first 2 files" in text for text in told] == [True]


def test_an_edit_of_gitignore_takes_effect(skills):
    write_tree(skills, {".gitignore": b"out", "out/a.js": b""})
    follow(
        skills,
        lambda folder: write_tree(folder, {".gitignore": b"other"}),
        lambda folder: write_tree(folder, {"out/a.js": b"new"}),
    )


def test_polling_notices_a_save_in_the_same_second_as_the_last(skills, monkeypatch):
    def save_within_one_second(skills):
        file = skills / "a" / "SKILL.md"
        written = file.stat().st_mtime_ns
        save(skills)
        os.utime(file, ns=(written, written))

    monkeypatch.setenv("WATCHFILES_FORCE_POLLING", "1")
    follow(skills, *[save_within_one_second] * 2)


def test_a_folder_that_is_made_again(skills):
    follow(skills, make_a_folder_again)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows holds on to a folder that is watched")
@pytest.mark.parametrize("step", [swap_the_top, remove_the_project])
def test_a_top_folder_that_is_replaced(skills, step):
    follow(skills, step)


@only_linux
def test_a_folder_whose_name_is_not_utf_8(skills):
    (skills / os.fsdecode(b"caf\xe9")).mkdir()
    follow(skills)


@only_linux
def test_a_new_file_whose_name_is_not_utf_8(skills):
    follow(skills, lambda folder: (folder / os.fsdecode(b"caf\xe9")).touch())


@pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege on Windows")
def test_a_file_that_is_a_link_to_elsewhere(skills, tmp_path):
    write_tree(tmp_path, {"elsewhere/real.md": b"one"})
    (skills / "a" / "SKILL.md").unlink()
    (skills / "a" / "SKILL.md").symlink_to(tmp_path / "elsewhere" / "real.md")
    follow(skills, save)
