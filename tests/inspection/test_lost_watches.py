"""Saves are still noticed where the system's own watches fail."""

import asyncio
import os
import shutil
import sys

import pytest

from inspector.inspection.saves import Saves
from inspector.model.target import PathTarget
from tests.support import write_tree

only_linux = pytest.mark.skipif(sys.platform != "linux", reason="other systems take only Unicode names")


@pytest.fixture
def skills(tmp_path):
    write_tree(tmp_path, {"project/skills/a/SKILL.md": b"one"})
    return tmp_path / "project" / "skills"


def follow(skills, *steps):
    """Takes each step once the one before has been noticed as a save."""

    async def take_steps():
        saved = asyncio.Event()
        saves = Saves(PathTarget("s", skills), None, [], saved.set, print)
        await saves.before_run()
        following = asyncio.create_task(saves.follow())
        try:
            # The first may be found by the look that follows the setting of the watches.
            for step in (save, save, *steps, save, save):
                saved.clear()
                step(skills)
                await asyncio.wait_for(saved.wait(), 60)
            assert not following.done()
        finally:
            following.cancel()
            await asyncio.wait([following])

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
