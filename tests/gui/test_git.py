"""Git in the window: as a target, in the overview, and on offer in Compare."""

import shutil

import pytest

from tests.repositories import Repo
from tests.servers.scripted import skill_md
from tests.support import run_cli

SKILL = {"greet/SKILL.md": skill_md("greet"), "greet/notes.md": b"one\n"}


@pytest.fixture
def repo(tmp_path):
    repo = Repo(tmp_path / "repo")
    repo.commit(subject="Before any skill")
    repo.git("branch", "empty")
    repo.first = repo.commit(SKILL, "Add <b>greet</b>")
    repo.git("tag", "v1")
    repo.commit({"greet/notes.md": b"two\n"}, "Reword the notes")
    return repo


def offered(user):
    box = user.window.compare.old
    return [
        box.itemText(number) for number in range(box.count()) if box.itemText(number).startswith("skills at")
    ]


def test_a_ref_opens_once_and_is_remembered_with_its_repository(user, repo, monkeypatch):
    monkeypatch.chdir(repo.top)
    user.open("git:v1:skills")
    assert f"{repo.first[:7]}, as v1" in user.overview
    whole = f"git:v1:{repo.skills}"
    assert user.window.address.currentText() == user.window.address.itemText(0) == whole
    user.open("git:v1:./skills")
    assert [opened.name for opened in user.space.targets] == ["skills at v1"]


def test_an_archive_is_not_said_to_serve_its_commit(user, repo, tmp_path):
    archive = shutil.make_archive(str(tmp_path / "app"), "zip", repo.skills)
    user.open(archive)
    user.press("source")
    user.choose_path(repo.skills)
    user.until(lambda: "In git" in user.overview)
    assert "Archive\n" in user.overview
    for text in (user.overview, run_cli("verify", archive, "--source", repo.skills, "--verbose").stdout):
        assert "Files from" in text and "Serving" not in text and "Manifest from" not in text


def test_compare_offers_the_versions_that_have_the_folder(user, repo):
    user.open(str(repo.skills))
    user.press("compare")
    labels = user.until(lambda: offered(user))
    assert labels[:3] == ["skills at HEAD", "skills at branch main", "skills at tag v1"]
    assert [label.partition(": ")[2] for label in labels[3:]] == ["Reword the notes", "Add <b>greet</b>"]
    view = user.window.compare
    assert view.old.currentText() == ""
    user.do(lambda: view.old.setCurrentText("skills at tag v1"))
    user.click(view.go)
    comparison = user.until(lambda: view.comparison)
    assert comparison.differs and comparison.old.capture.origin.commit.id == repo.first


def test_the_overview_names_the_commits_of_a_server_with_a_source_folder(user, repo, serve):
    server = serve(SKILL)
    server.served["greet/notes.md"] = b"two\n"
    user.open(server.http())
    user.press("source")
    user.choose_path(repo.skills)
    user.until(lambda: user.space.current.result.capture.git)
    user.settle()
    user.pick(user.space.current.name)
    text = user.overview
    assert f"Manifest from\ncommit {repo.first[:7]}, 1 commit ago" in text
    assert "Add <b>greet</b>" in text
    user.press("compare")
    assert "skills at tag v1" in user.until(lambda: offered(user))
