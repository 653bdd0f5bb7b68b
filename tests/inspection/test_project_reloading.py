"""Each round of a watch in the terminal reads the project file again."""

import json

import pytest

from tests.servers.scripted import skill_md
from tests.support import write_tree
from tests.terminals import running

FILE = "skills-inspector.toml"
IGNORE = '[[ignore]]\nrule = "broken-link"\nreason = "later"\n'


@pytest.fixture
def project(tmp_path):
    skills = {"skills/a/SKILL.md": skill_md("a", "[x](gone.md)")}
    return write_tree(tmp_path / "project", {".git/HEAD": b""} | skills)


def save(project, text):
    (project / "draft.tmp").write_text(text, "utf-8")
    (project / "draft.tmp").replace(project / FILE)


def watch(project, *words):
    return running(project.parent / "log", "verify", "--watch", "--interval=600", *words, cwd=project)


def test_an_ignore_that_is_removed_fails_the_next_round(project):
    save(project, f"strict = true\n{IGNORE}")
    with watch(project, "skills") as terminal:
        terminal.wait_for("Watching")
        assert "PASSED" in terminal.text
        save(project, "strict = true\n")
        terminal.wait_for("FAILED")
    assert terminal.process.returncode == 1


@pytest.mark.parametrize("text", ["strict = \n", "hosts = ['nobody']\n", None])
def test_a_project_file_that_cannot_be_used_is_no_pass(project, text):
    save(project, "")
    with watch(project, "skills") as terminal:
        terminal.wait_for("Watching")
        if text:
            save(project, text)
        else:
            (project / FILE).unlink()
        terminal.wait_for("The project file cannot be used")
    assert terminal.process.returncode == 3


def test_a_new_source_is_compared_and_watched(project, greeter, tmp_path):
    source = write_tree(tmp_path / "elsewhere", greeter.files)
    save(project, "")
    with watch(project, greeter.http().url) as terminal:
        terminal.wait_for("Watching")
        save(project, 'source = "../elsewhere"\n')
        terminal.wait_for(f"A file was saved ({FILE})")
        write_tree(source, {"greet/notes.md": b"edited"})
        terminal.wait_for("source-differs")


def test_a_changed_server_is_neither_run_nor_passed(project, greeter, serve):
    other = serve({})
    first = f"[servers.local]\nurl = {json.dumps(greeter.http().url)}\n"
    second = f"[servers.local]\nurl = {json.dumps(other.http().url)}\n"
    save(project, first)
    with watch(project, "local") as terminal:
        terminal.wait_for("Watching")
        save(project, second)
        terminal.wait_for("The settings of the server local have changed")
        save(project, first)
        terminal.wait_for("PASSED", times=2)
        save(project, second)
        terminal.wait_for("out of date until you open the server again", times=2)
    assert terminal.process.returncode == 3 and not other.requests
