import json

import pytest

from inspector.store.copies.sidecar import SIDECAR
from tests.platforms import needs_links
from tests.servers.scripted import RpcError, digest, skill_md
from tests.support import arguments, run_cli, write_tree

MAIN, NOTES = "greet/SKILL.md", "greet/notes.md"


@pytest.fixture
def into(tmp_path):
    return tmp_path / "into"


@pytest.fixture
def pull(greeter, into):
    greeter.answer("skills/get", lambda _: RpcError(-32601))
    target = arguments(greeter.stdio())
    return lambda *options: run_cli("pull", "--into", into, *options, *target)


def tree(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file() and path.name != SIDECAR
    }


def test_copy_is_exact_and_has_a_sidecar(greeter, pull, into):
    greeter.files |= {"greet/a b/ü.bin": b"\xff\r\n", "greet/inner/SKILL.md": skill_md("inner")}
    assert pull().returncode == 0 and tree(into) == greeter.files
    assert b"\r" not in (into / "greet" / SIDECAR).read_bytes()
    record = json.loads((into / "greet" / SIDECAR).read_text("utf-8"))
    assert (record["uri"], len(record["manifest"])) == ("skill://greet/SKILL.md", 4) and "relay.py" in record[
        "server"
    ]["address"]


def test_skill_file_goes_first_and_nothing_follows_a_failure(greeter, pull, into):
    greeter.edit("skills/list", lambda result, _: result["skills"][0]["resources"].reverse())
    greeter.frontmatter["greet"] = {"name": "greet", "description": "other"}
    assert pull().returncode == 1 and not tree(into)
    assert [params["uri"] for params in greeter.asked("resources/read")] == ["skill://greet/SKILL.md"]


def test_all_of_a_skill_or_nothing(greeter, pull, into):
    greeter.files |= {
        "greet/z.md": b"z",
        "good/SKILL.md": skill_md("good"),
        "live/SKILL.md": skill_md("live"),
    }
    greeter.served[NOTES], greeter.dynamic = b"other", {"live"}
    done = pull()
    assert (done.returncode, list(tree(into))) == (1, ["good/SKILL.md"]) and "dynamic" in done.stdout
    assert not [
        params
        for params in greeter.asked("resources/read")
        if "z.md" in params["uri"] or "live" in params["uri"]
    ]


def test_pulling_again_replaces_an_untouched_copy(greeter, pull, into):
    pull()
    greeter.files["greet/new.md"] = greeter.files.pop(NOTES)
    assert pull("--skill", "skill://greet/SKILL.md").returncode == 0 and tree(into) == greeter.files


@pytest.mark.parametrize("name", [NOTES, "greet/mine.md"])
def test_touched_copy_is_refused_by_name(pull, into, name):
    pull()
    before = tree(write_tree(into, {name: b"my work"}))
    done = pull()
    assert done.returncode == 1 and str(into / name) in done.stdout and tree(into) == before


def test_other_things_in_the_way(greeter, pull, into):
    assert run_cli("pull", "--into", into, greeter.http().url).returncode == 0
    assert "another server" in pull().stdout
    (into / "greet" / SIDECAR).unlink()
    assert "not a copy" in pull().stdout


@needs_links
def test_a_link_in_the_way(pull, into, tmp_path):
    pull()
    (into / "greet").rename(tmp_path / "outside")
    (into / "greet").symlink_to(tmp_path / "outside")
    assert "in the way" in pull().stdout


@pytest.mark.parametrize(
    "path", ["../x", "%2e%2e/x", "a%2Fb", "..%5Cx", "NOTES.md", "a/%00", ".git/config", SIDECAR, "notes.md/x"]
)
def test_no_uri_writes_elsewhere(greeter, pull, tmp_path, path):
    uri = f"skill://greet/{path}"
    greeter.edit(
        "skills/list",
        lambda result, _: result["skills"][0]["resources"].append(
            {"uri": uri, "digest": digest(b"x"), "size": 1}
        ),
    )
    greeter.answer(
        "resources/read",
        lambda params: {"contents": [{"uri": uri, "text": "x"}]} if params["uri"] == uri else None,
    )
    assert pull().returncode == 1 and not tree(tmp_path)
