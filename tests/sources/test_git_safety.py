"""Git is run so that it writes nothing and starts nothing, whatever the repository's config says."""

import contextlib
import os
import shlex

import pytest

from inspector.inspection.queue import Stopped
from inspector.sources.git.parse_target import target_at
from inspector.sources.git.ref_choices import versions_of
from inspector.sources.git.runner import Git
from tests.platforms import not_under_wine, posix_only
from tests.repositories import Repo, verify_against
from tests.servers.scripted import skill_md
from tests.support import is_alive, verify, write_tree

OLD = b"".join(b"line %d\n" % number for number in range(20))
NEW = OLD + b"more\n"
SKILL = {"greet/SKILL.md": skill_md("greet")}
URI = "skill://greet/notes.md"

_SETTINGS = [
    "core.fsmonitor",
    "core.pager",
    "core.editor",
    "core.sshCommand",
    "core.askPass",
    "core.gitProxy",
    "core.alternateRefsCommand",
    "pager.rev-list",
    "pager.diff-tree",
    "pager.config",
    "diff.external",
    "diff.marked.textconv",
    "diff.marked.command",
    "filter.marked.clean",
    "filter.marked.smudge",
    "merge.marked.driver",
    "gpg.program",
    "gpg.ssh.program",
    "remote.origin.uploadpack",
]
_COMMANDS = "rev-list rev-parse diff-tree diff-index ls-tree ls-files cat-file for-each-ref config check-attr"
_HOOKS = ("post-index-change", "reference-transaction", "post-checkout", "pre-auto-gc")


def script(path, body):
    write_tree(path.parent, {path.name: f"#!/bin/sh\n{body}\n".encode()})
    path.chmod(0o755)
    return path


def touch(marker):
    """For `sh`, which Git for Windows brings with it."""
    return f"touch {shlex.quote(marker.as_posix())}"


def sign_head(repo):
    head, _, message = repo.git("cat-file", "commit", "HEAD").partition("\n\n")
    signature = "gpgsig -----BEGIN PGP SIGNATURE-----\n x\n -----END PGP SIGNATURE-----"
    signed = f"{head}\n{signature}\n\n{message}\n".encode()
    repo.git("update-ref", "HEAD", repo.git("hash-object", "-w", "-t", "commit", "--stdin", given=signed))


@pytest.fixture
def markers(tmp_path):
    (tmp_path / "markers").mkdir()
    return tmp_path / "markers"


@pytest.fixture
def rigged(tmp_path, markers):
    """A partial clone in which each setting that names a program names one that leaves a marker."""
    origin = Repo(tmp_path / "origin")
    origin.commit(SKILL | {"greet/first.md": b"not downloaded"})
    origin.commit({"greet/first.md": OLD})
    repo = origin.clone(tmp_path / "rigged", "--filter=blob:none")
    repo.git("mv", "skills/greet/first.md", "skills/greet/notes.md")
    repo.commit()
    repo.commit({"greet/notes.md": NEW})
    sign_head(repo)
    write_tree(repo.top, {".git/info/attributes": b"*.md filter=marked diff=marked merge=marked\n"})
    for hook in _HOOKS:
        script(repo.top / ".git/hooks" / hook, touch(markers / hook))
    settings = {
        name: script(tmp_path / "programs" / name, touch(markers / name)).as_posix() for name in _SETTINGS
    }
    settings |= {f"alias.{name}": f"!{touch(markers / 'alias')}" for name in _COMMANDS.split()}
    settings |= {"log.showSignature": "true", "protocol.file.allow": "always"}
    for name, value in settings.items():
        repo.git("config", name, value)
    os.utime(repo.skills / "greet/notes.md")  # so that the index is out of date
    return repo


def everything_in(folder):
    return {path: (path.stat().st_mtime_ns, path.stat().st_size) for path in [folder, *folder.rglob("*")]}


def stale_server(serve):
    server = serve(SKILL | {"greet/notes.md": OLD})
    server.served["greet/notes.md"] = NEW
    return server


@not_under_wine("its git has no sh")
def test_the_markers_show_when_git_is_run_without_care(rigged, markers):
    for words in (["status"], ["log", "-p", "-1"], ["cat-file", "-p", "HEAD~3:skills/greet/first.md"]):
        with contextlib.suppress(AssertionError):
            rigged.git(*words)
    left = {marker.name for marker in markers.iterdir()}
    assert left >= {"core.fsmonitor", "gpg.program", "diff.marked.textconv", "remote.origin.uploadpack"}


@pytest.mark.parametrize("is_partial", [True, False])
def test_a_search_starts_no_program_and_writes_nothing(rigged, markers, serve, is_partial):
    if not is_partial:
        rigged.git("config", "--remove-section", "remote.origin")
        (rigged.top / ".git/shallow").write_text(rigged.git("rev-parse", "HEAD~2") + "\n")
    before = everything_in(rigged.top)
    traces = verify_against(stale_server(serve), rigged.skills).capture.git
    assert traces.listed[URI].commit.behind == 1
    assert list(markers.iterdir()) == []
    assert everything_in(rigged.top) == before


def test_reading_a_commit_starts_no_program_and_writes_nothing(rigged, markers):
    before = everything_in(rigged.top)
    left_out = verify(target_at("HEAD~3", rigged.skills)).capture.left_out
    assert {item.reason for item in left_out} == {
        "a checkout passes it through the filter `marked`, which is not run"
    }
    assert "skills at branch main" in versions_of(rigged.skills, lambda: None)
    assert list(markers.iterdir()) == []
    assert everything_in(rigged.top) == before


def test_the_variables_of_a_hook_do_not_lead_to_another_repository(tmp_path, serve, monkeypatch):
    repo = Repo(tmp_path / "repo")
    built = repo.commit(SKILL | {"greet/notes.md": OLD})
    repo.commit({"greet/notes.md": NEW})
    other = Repo(tmp_path / "other")
    monkeypatch.setenv("GIT_DIR", str(other.top / ".git"))
    monkeypatch.setenv("GIT_OBJECT_DIRECTORY", str(other.top / ".git/objects"))
    monkeypatch.setenv("GIT_INDEX_FILE", str(other.top / ".git/HEAD"))
    monkeypatch.setenv("GIT_GLOB_PATHSPECS", "1")
    monkeypatch.setenv("GIT_TRACE", str(tmp_path / "trace"))
    assert verify_against(stale_server(serve), repo.skills).capture.git.listed[URI].commit.id == built
    assert not (tmp_path / "trace").exists()


def test_a_git_in_the_current_directory_is_not_run(tmp_path, markers, monkeypatch):
    script(tmp_path / "git", touch(markers / "git"))
    (tmp_path / "git.exe").write_bytes(b"no program")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", "." + os.pathsep + os.environ["PATH"])
    assert Git(tmp_path, lambda: None).run("version").startswith(b"git version")
    assert list(markers.iterdir()) == []


@posix_only("a script stands in for git")
def test_stop_ends_a_git_that_hangs(tmp_path, monkeypatch):
    pid = tmp_path / "pid"
    script(tmp_path / "bin/git", f"echo $$ > {pid}.new; mv {pid}.new {pid}; exec sleep 600")
    monkeypatch.setenv("PATH", str(tmp_path / "bin") + os.pathsep + os.environ["PATH"])

    def checkpoint():
        if pid.exists():
            raise Stopped

    with pytest.raises(Stopped):
        Git(tmp_path, checkpoint).run("version")
    assert not is_alive(int(pid.read_text("utf-8")))
