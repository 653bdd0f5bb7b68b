"""`git:REF:PATH` gives what the folder gives when git checks it out."""

import json
import os
import re
from importlib import resources
from pathlib import Path

import jsonschema
import pytest

from inspector.model.errors import InputError
from inspector.sources.git import objects
from inspector.sources.git.parse_target import target_at
from inspector.sources.targets import named_target
from inspector.store.snapshots import open_snapshot
from tests.platforms import posix_only
from tests.repositories import Repo
from tests.servers.scripted import digest, skill_md
from tests.support import run_cli, verify, write_tree
from tests.terminals import running

SKILL = {"greet/SKILL.md": skill_md("greet"), "greet/notes.md": b"one\ntwo\n"}
SCHEMA = json.loads(
    (resources.files("skills_inspector_data") / "schemas/report.schema.json").read_text("utf-8")
)


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "repo")


def outcome(target):
    result = verify(target)
    findings = [(finding.rule, finding.message) for finding in result.findings]
    return (
        result.verdict,
        [skill.entry.raw for skill in result.capture.skills],
        result.capture.left_out,
        findings,
    )


def assert_as_checked_out(repo, path):
    top = repo.top.with_name("checkout")
    repo.git("worktree", "add", "--detach", top)
    expected = outcome(named_target(str(top / path)))
    assert expected[1]
    Repo(top).git("rm", "-r", "--force", ".")
    assert outcome(target_at("main", top / path)) == expected


@pytest.mark.parametrize("path", ["", "skills", "skills/greet", "skills/greet/SKILL.md", "alias", "plugin"])
@posix_only("Windows refuses these names, and its links are of two kinds")
def test_links_hidden_files_and_odd_names(repo, path):
    repo.write(SKILL | {"greet/.env": b"x", "greet/node_modules/x.js": b"x", "greet/é \n*.md": b"odd"})
    repo.write({"greet/inner/SKILL.md": skill_md("inner"), "lower/skill.md": b"x", "common/a.md": b"shared"})
    write_tree(
        repo.top, {"plugin/plugin.json": b"{}", "plugin/skills/p/SKILL.md": skill_md("p"), "top.md": b"t"}
    )
    links = {
        "alias": "skills",
        "back": "skills/common",
        "skills/again": "greet",
        "skills/broken": "nothing",
        "skills/greet/file.md": "../common/a.md",
        "skills/greet/folder": "../common/",
        "skills/greet/out-and-back": "../../back",
        "skills/greet/out.md": "../../top.md",
        "skills/greet/far": "/nowhere/at/all",
        "skills/greet/loop": "loop",
        "skills/greet/up": "..",
        "skills/greet/dangling": "gone.md",
    }
    for link, leads_to in links.items():
        (repo.top / link).symlink_to(leads_to)
    repo.commit()
    assert_as_checked_out(repo, path)


@pytest.mark.parametrize(
    "setting",
    ["core.autocrlf=false", "core.autocrlf=true", "core.autocrlf=input", "core.eol=crlf", "core.eol=native"],
)
def test_line_endings_are_converted_as_a_checkout_converts_them(repo, setting):
    contents = [
        b"a\nb\n",
        b"a\r\nb\n",
        b"a\rb\n",
        b"\0\n",
        b"\x01\n",
        b"a\n\x1a",
        b"x" * 200 + b"\x01\n",
        b"",
    ]
    rules = ["", "text", "-text", "text=auto", "eol=crlf", "eol=lf", "text=auto eol=crlf", "binary eol=crlf"]
    files = {f"greet/{n}.rule{m}": content for n, content in enumerate(contents) for m in range(len(rules))}
    repo.commit(SKILL | files)
    write_tree(
        repo.top, {".gitattributes": "".join(f"*.rule{m} {r}\n" for m, r in enumerate(rules)).encode()}
    )
    repo.write({"greet/.gitattributes": b"notes.md eol=crlf\n"})
    repo.git("add", ".gitattributes", "skills/greet/.gitattributes")
    repo.git("commit", "-m", "Attributes")
    repo.git("config", *setting.split("="))
    assert_as_checked_out(repo, "skills")


def gaps(target):
    result = verify(target)
    assert result.verdict == "incomplete"
    return {item.path: item.reason for item in result.capture.left_out if item.is_gap}


def test_what_only_a_checkout_has_makes_the_result_incomplete(repo, tmp_path):
    pointers = {f"greet/{name}.bin": objects.lfs_pointer(digest(name.encode()), 1) for name in "ab"}
    write_tree(repo.top, {".gitattributes": b"*.bin filter=lfs\n*.c ident\n"})
    head = repo.commit(SKILL | pointers | {"greet/x.c": b"$Id$"})
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{head},skills/vendor")
    repo.git("commit", "-m", "Submodule")
    name = digest(b"a").removeprefix("sha256:")
    write_tree(repo.top / ".git/lfs/objects", {f"{name[:2]}/{name[2:4]}/{name}": b"a"})
    target = target_at("main", repo.skills)
    assert gaps(target) == {
        "greet/b.bin": "stored in Git LFS, and not downloaded",
        "greet/x.c": "a checkout rewrites it, because of its `ident` attribute",
        "vendor": "a submodule, whose files are in another repository",
    }
    assert verify(target).capture.skills[0].reads["skill://greet/a.bin"].digest == digest(b"a")


@pytest.mark.parametrize("storage", ["", "large", "../../large", "{tmp}/shared store"])
def test_lfs_objects_are_read_from_the_configured_storage(repo, tmp_path, storage):
    storage = storage.format(tmp=tmp_path)
    write_tree(repo.top, {".gitattributes": b"*.bin filter=lfs\n"})
    repo.commit(SKILL | {"greet/a.bin": objects.lfs_pointer(digest(b"a"), 1)})
    repo.git("config", "lfs.storage", storage)
    name = digest(b"a").removeprefix("sha256:")
    write_tree(repo.top / ".git" / (storage or "lfs"), {f"objects/{name[:2]}/{name[2:4]}/{name}": b"a"})
    result = verify(target_at("main", repo.skills))
    assert result.verdict == "passed"
    assert result.capture.skills[0].reads["skill://greet/a.bin"].digest == digest(b"a")


def test_a_partial_clone_reports_what_is_missing(repo, tmp_path):
    repo.commit(SKILL)
    repo.commit({"greet/notes.md": b"new"})
    clone = repo.clone(tmp_path / "clone", "--filter=blob:none")
    assert gaps(target_at("HEAD~1", clone.skills)) == {
        "greet/notes.md": "not in this clone, and nothing is ever fetched"
    }


def test_a_crafted_tree_writes_nothing_outside(repo, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    blob = repo.git("hash-object", "-w", "--stdin", given=skill_md("greet"))
    inner = repo.git(
        "mktree", given=f"100644 blob {blob}\t.gitattributes\n100644 blob {blob}\tSKILL.md\n".encode()
    )
    top = repo.git("mktree", given=f"040000 tree {inner}\t..\n040000 tree {inner}\tgreet\n".encode())
    result = verify(target_at(repo.git("commit-tree", "-m", "By hand", top), repo.top))
    assert [skill.key for skill in result.skills] == ["skill://greet/SKILL.md"]
    assert not (tmp_path / ".gitattributes").exists()


def test_names_that_differ_only_by_case_are_all_read_in_one_order(repo):
    files = {
        "SKILL.md": skill_md("greet"),
        "Z.md": b"1",
        "a.md": b"2",
        "z.md": b"3",
        "B/a": b"4",
        "b/a": b"5",
    }
    rows = [
        f"100644 {repo.git('hash-object', '-w', '--stdin', given=content)}\tgreet/{name}\n"
        for name, content in files.items()
    ]
    repo.git("-c", "core.ignorecase=false", "update-index", "--index-info", given="".join(rows).encode())
    commit = repo.git("commit-tree", "-m", "By hand", repo.git("write-tree"))
    (skill,) = verify(target_at(commit, repo.top)).capture.skills
    assert [(row.uri, row.digest) for row in skill.entry.rows] == [
        (f"skill://greet/{name}", digest(files[name]))
        for name in ("SKILL.md", "B/a", "Z.md", "a.md", "b/a", "z.md")
    ]


def test_ways_to_write_it(repo, monkeypatch, tmp_path):
    first = repo.commit(SKILL)
    repo.git("tag", "-a", "-m", "One", "release/1.0")
    repo.commit({"greet/notes.md": b"new"})
    repo.git("worktree", "add", tmp_path / "second")
    monkeypatch.chdir(repo.skills)
    for address in (
        "git:HEAD~1:skills",
        "git:release/1.0:skills/",
        f"git:{first[:7]}:./greet",
        "git:main^:../skills",
        "git:main^",
        f"git:main^:{tmp_path / 'second/skills'}",
    ):
        capture = verify(named_target(address)).capture
        assert (capture.origin.commit.id, len(capture.skills)) == (first, 1), address


@pytest.mark.parametrize(
    ("address", "words"),
    [
        ("git:nope:skills", "no branch, tag or commit `nope`"),
        ("git:--all:skills", "no branch, tag or commit `--all`"),
        ("git:main..main:skills", "no branch, tag or commit"),
        ("git:main^{tree}:skills", "no branch, tag or commit"),
        ("git:main:nope", "no folder nope at `main`"),
        ("git:main:skills/greet/notes.md", "is a file at `main`"),
        ("git:main:../..", "outside the repository"),
        ("git::skills", "is written as `git:REF:PATH`"),
        (f"git:main:{Path.home().anchor}", "not in a git repository"),
    ],
)
def test_errors_name_their_cause(repo, monkeypatch, address, words):
    repo.commit(SKILL)
    monkeypatch.chdir(repo.top)
    with pytest.raises(InputError) as raised:
        verify(named_target(address))
    assert words in str(raised.value)


def test_outside_a_repository_and_without_git(repo, tmp_path):
    repo.commit(SKILL)
    outside = run_cli("verify", "git:main:skills", cwd=tmp_path)
    assert (outside.returncode, "is not in a git repository" in outside.stderr) == (2, True)
    without = run_cli("verify", "git:main:skills", cwd=repo.top, env=os.environ | {"PATH": str(tmp_path)})
    assert (without.returncode, "git is not installed" in without.stderr) == (2, True)


def test_as_a_source_folder_it_is_refused_with_what_to_do():
    refused = run_cli("verify", "demo", "--source", "git:main:skills")
    assert (refused.returncode, "diff git:REF:PATH" in refused.stderr) == (2, True)


def test_every_command_takes_it(repo, tmp_path):
    first = repo.commit(SKILL | {"greet/SKILL.md": skill_md("greet", "[x](gone.md)\n")}, "First")
    repo.commit(SKILL)

    def run(*words):
        return run_cli(*words, cwd=repo.top)

    report = json.loads(run("verify", "git:HEAD~1:skills", "--format", "json").stdout)
    jsonschema.validate(report, SCHEMA)
    assert (report["server"]["commit"]["id"], report["server"]["address"]) == (first, "skills")
    assert report["findings"][0]["source_path"] == "skills/greet/SKILL.md"
    assert f"{first[:7]}, as HEAD~1" in run("list", "git:HEAD~1:skills", "--format", "markdown").stdout
    assert run("diff", "git:HEAD:skills", "skills").returncode == 0
    assert run("diff", "git:HEAD~1:skills", "git:HEAD:skills").returncode == 1
    assert run("verify", "git:HEAD~1:skills", "--save", tmp_path / "s.skillsnap").returncode == 0
    assert open_snapshot(tmp_path / "s.skillsnap").origin.commit.subject == "First"
    assert run("pull", "git:HEAD:skills", "--into", tmp_path / "copies").returncode == 0
    assert [file.read_bytes() for file in (tmp_path / "copies").rglob("notes.md")] == [b"one\ntwo\n"]


def test_a_watch_follows_the_branch(repo, tmp_path):
    repo.commit(SKILL)
    with running(
        tmp_path / "log", "verify", "git:main:skills", "--watch", "--interval=600", cwd=repo.top
    ) as terminal:
        terminal.wait_for("Watching for changes")
        repo.commit({"greet/notes.md": b"new"})
        terminal.wait_for("The repository changed")


def test_reports_name_the_source_folder_and_the_commits(repo, serve):
    built = repo.commit(SKILL, "First")
    head = repo.commit({"greet/notes.md": b"new"}, "Second")
    server = serve(SKILL)
    server.served["greet/notes.md"] = b"new"

    def report(kind):
        return run_cli(
            "verify", server.http().url, "--source", "skills", "--format", kind, cwd=repo.top
        ).stdout

    document = json.loads(report("json"))
    jsonschema.validate(document, SCHEMA)
    git = document["server"]["git"]
    assert document["server"]["source_folder"] == "skills"
    assert (git["manifest"]["commit"]["id"], git["serving"]["commit"]["id"]) == (built, head)
    assert [(trace["side"], trace["commit"]["id"]) for trace in git["traces"]] == [
        ("listed", built),
        ("served", head),
    ]
    for kind in ("text", "markdown", "html", "junit"):
        text = report(kind)
        assert re.search(r"\bSource(: |<|\" value=)", text)
        assert f"commit {built[:7]}, 1 commit ago" in text
        assert f"commit {head[:7]}, which is HEAD" in text
