"""Pulling into an existing copy: who owns it, what is kept, and what is refused."""

import json
import os
import sys
from pathlib import Path

import pytest

from inspector.store.copies.sidecar import FORMAT_VERSION, SIDECAR
from tests.platforms import posix_only
from tests.servers.scripted import skill_md
from tests.support import arguments, run_cli, write_tree

DATA = Path(__file__).parents[1] / "data"
NOTES = "greet/notes.md"
TOKEN = "tok-9f8e7d6c5b4a"
NEXT_TOKEN = "tok-1a2b3c4d5e6f"


@pytest.fixture
def into(tmp_path):
    return tmp_path / "into"


@pytest.fixture
def pull(greeter, into, tmp_path):
    """Options with a header go to the server over HTTP, and all others over stdio."""
    url, command = greeter.http().url, arguments(greeter.stdio())
    for name in ("a", "b"):
        (tmp_path / name).mkdir()

    def run(*options, cwd=tmp_path):
        target = [url] if "--header" in options else command
        return run_cli("pull", "--into", into, *options, *target, cwd=cwd)

    return run


@pytest.mark.parametrize(
    ("first", "second", "words"),
    [
        (["--cwd", "a"], ["--cwd", "b"], "working directory was ../a"),
        (["--env", "STAGE=test"], ["--env", "STAGE=live"], "other headers or variables"),
        ([], ["--env", "STAGE=live"], "other headers or variables"),
        (["--env", f"DB=pg://u:{TOKEN}@h/one"], ["--env", f"DB=pg://u:{TOKEN}@h/two"], "variables"),
        (["--header", "X-Team: red"], ["--header", "X-Team: blue"], "other headers or variables"),
    ],
)
def test_copy_of_another_server_stays(first, second, words, greeter, pull, into):
    assert pull(*first).returncode == 0
    greeter.files[NOTES] = b"the other server's"
    done = pull(*second)
    assert done.returncode == 1 and words in done.stdout
    assert (into / NOTES).read_bytes() == b"one\ntwo\n"
    assert pull(*first).returncode == 0


def test_our_own_directory_counts_where_none_is_given(pull, tmp_path):
    assert pull(cwd=tmp_path / "a").returncode == 0
    assert pull(cwd=tmp_path / "b").returncode == 1
    assert pull("--cwd", "a").returncode == 0


def test_project_that_was_moved_keeps_its_copies(greeter, tmp_path):
    words = ["pull", "--into", "skills", *arguments(greeter.stdio())]
    (tmp_path / "before").mkdir()
    assert run_cli(*words, cwd=tmp_path / "before").returncode == 0
    assert run_cli(*words, cwd=(tmp_path / "before").rename(tmp_path / "after")).returncode == 0


@pytest.mark.parametrize(
    ("option", "setting"),
    [("--header", "Authorization: Bearer {}"), ("--env", "API_TOKEN={}"), ("--env", "DB=pg://u:{}@h/db")],
)
def test_nothing_in_the_sidecar_depends_on_a_token(option, setting, pull, into):
    assert pull(option, setting.format(TOKEN)).returncode == 0
    before = (into / "greet" / SIDECAR).read_text("utf-8")
    assert pull(option, setting.format(NEXT_TOKEN)).returncode == 0
    assert (into / "greet" / SIDECAR).read_text("utf-8") == before and TOKEN not in before


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_sidecar_of_every_version_is_usable(version, greeter, into):
    url = greeter.http().url
    sample = (DATA / f"sidecar-v{version}.json").read_text("utf-8")
    write_tree(into, greeter.files | {f"greet/{SIDECAR}": sample.encode()})
    greeter.files[NOTES] = b"edited"
    words = ["pull", "--into", into, url, "--header", "X-Team: red"]
    assert "another server" in run_cli(*words).stdout

    (into / "greet" / SIDECAR).write_text(sample.replace(json.loads(sample)["server"]["address"], url))
    assert run_cli(*words).returncode == 0 and (into / NOTES).read_bytes() == b"edited"
    assert json.loads((into / "greet" / SIDECAR).read_text("utf-8"))["format_version"] == FORMAT_VERSION


def test_sidecar_of_version_1_has_its_credential_removed(greeter, into):
    url = f"{greeter.http().url}?token={TOKEN}"
    record = json.loads((DATA / "sidecar-v1.json").read_text("utf-8"))
    record["server"]["address"] = url
    write_tree(into, greeter.files | {f"greet/{SIDECAR}": json.dumps(record).encode()})
    assert run_cli("pull", "--into", into, url).returncode == 0
    assert TOKEN not in (into / "greet" / SIDECAR).read_text("utf-8")


def test_sidecar_of_a_later_version_is_left_alone(pull, into):
    pull()
    path = into / "greet" / SIDECAR
    path.write_text(json.dumps(json.loads(path.read_text("utf-8")) | {"format_version": 99}))
    done = pull()
    assert done.returncode == 1 and "update" in done.stdout


def test_snapshot_replaces_a_copy_only_if_it_identifies_the_server(greeter, into, tmp_path):
    snapshot = tmp_path / "a.skillsnap"
    for target, status in ((greeter.http(), 0), (greeter.stdio(), 1)):
        folder = into / str(status)
        run_cli("verify", "--save", snapshot, *arguments(target))
        assert run_cli("pull", "--into", folder, snapshot).returncode == 0
        assert run_cli("pull", "--into", folder, *arguments(target)).returncode == 0
        assert run_cli("pull", "--into", folder, snapshot).returncode == status


@posix_only("Windows has no executable bit")
def test_executable_bit_stays(greeter, pull, into):
    greeter.files["greet/scripts/run.sh"] = b"echo one\n"
    pull()
    script = into / "greet/scripts/run.sh"
    assert not os.access(script, os.X_OK)
    script.chmod(0o4750)
    greeter.files["greet/scripts/run.sh"] = b"echo two\n"
    assert pull().returncode == 0 and script.read_bytes() == b"echo two\n"
    assert script.stat().st_mode & 0o7777 == 0o750 and not os.access(into / NOTES, os.X_OK)


def test_os_clutter_is_not_a_change_but_a_hidden_file_is(pull, into):
    pull()
    litter = [".DS_Store", "sub/.DS_Store", "._notes.md", "Thumbs.db", "desktop.ini", "__pycache__/a.pyc"]
    write_tree(into / "greet", dict.fromkeys(litter, b"x"))
    assert pull().returncode == 0
    write_tree(into / "greet", {".env": b"mine"})
    assert pull().returncode == 1 and (into / "greet/.env").exists()


def test_served_file_named_like_os_clutter_is_protected(greeter, pull, into):
    greeter.files["greet/desktop.ini"] = b"served"
    pull()
    (into / "greet/desktop.ini").write_bytes(b"my work")
    assert pull().returncode == 1 and (into / "greet/desktop.ini").read_bytes() == b"my work"


@pytest.mark.parametrize(
    "files",
    [{NOTES: f"key: {TOKEN}".encode()}, {"greet/a.bin": b"\xff" + TOKEN.encode()}, {f"greet/{TOKEN}": b"x"}],
)
def test_skill_that_contains_a_credential_is_refused(files, greeter, pull, into):
    greeter.files |= files | {"other/SKILL.md": skill_md("other")}
    done = pull("--env", f"API_TOKEN={TOKEN}")
    assert done.returncode == 1 and "contains a credential" in done.stdout and TOKEN not in done.stdout
    assert [path.name for path in into.iterdir()] == ["other"]


def test_skills_of_one_pull_whose_folders_differ_by_case(greeter, pull, into):
    greeter.files = {"Team/one/SKILL.md": skill_md("one"), "team/two/SKILL.md": skill_md("two")}
    done = pull()
    assert done.returncode == 1 and "differs only by case" in done.stdout
    assert [path.name for path in into.iterdir()] == ["Team"]


def test_each_name_is_refused_with_its_cause(greeter, pull, into):
    causes = {"a\x9bb": "U+009B", "a\u202egnp.sh": "U+202E", "GIT~1/config": ".git"}
    if sys.platform == "win32":
        causes |= {"CONIN$": "device", "COM¹": "device"}
    greeter.files = {}
    for number, name in enumerate(causes):
        greeter.files |= {f"s{number}/SKILL.md": skill_md(f"s{number}"), f"s{number}/{name}": b"x"}
    done = pull()
    assert done.returncode == 1 and not into.exists()
    for line, cause in zip(done.stdout.splitlines()[:-1], causes.values(), strict=True):
        assert "not a safe name" in line and cause in line and line.isprintable()
