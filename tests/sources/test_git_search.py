"""The search of a source folder's history, through a real server and real repositories."""

import asyncio
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from inspector.inspection.session import inspect_once
from inspector.model import limits
from inspector.model.evidence.capture import Depth
from inspector.model.results.result import Policy
from inspector.model.settings.target import PathTarget
from inspector.sources.git import objects, runner
from inspector.sources.git.commit_match import covers
from inspector.sources.git.graph import whole_history
from inspector.sources.git.path_history import PathHistory
from inspector.sources.git.repository import open_repository
from inspector.store.snapshots import open_snapshot, save_snapshot
from tests.platforms import IS_WINDOWS, needs_links, not_under_wine, posix_only
from tests.repositories import FIRST_SECOND, Repo, verify_against
from tests.servers.scripted import digest, skill_md
from tests.support import finding, verify, write_tree

NOTES = "greet/notes.md"
URI = f"skill://{NOTES}"
OLD = b"".join(b"line %d\n" % number for number in range(20))
NEW = OLD.replace(b"line 3\n", b"the third line\n")
SKILL = {"greet/SKILL.md": skill_md("greet")}


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "repo")


@pytest.fixture
def stale(serve):
    """Return the capture of a server that lists one version of a file and serves another."""

    def capture(folder, listed=OLD, served=NEW, path=NOTES):
        server = serve(SKILL | {path: listed})
        server.served[path] = served
        return verify_against(server, folder).capture

    return capture


@pytest.mark.parametrize("hash_name", ["sha1", "sha256"])
def test_a_stale_listing_is_traced_to_its_commit(tmp_path, stale, hash_name):
    repo = Repo(tmp_path / "repo", f"--object-format={hash_name}")
    repo.commit(SKILL | {NOTES: OLD})
    built = repo.commit(subject="Release één")
    repo.commit({NOTES: NEW})
    head = repo.commit()
    capture = stale(repo.skills)
    commit = capture.git.listed[URI].commit
    assert (commit.id, commit.subject, commit.behind) == (built, "Release één", 2)
    assert FIRST_SECOND < commit.date.timestamp() < FIRST_SECOND + 3600
    assert capture.blobs.get(digest(OLD)) == OLD
    assert capture.git.served[URI].commit.id == capture.git.served_commit.id == head
    assert capture.git.manifest.phrase == f"commit {built[:7]}, 2 commits ago"
    assert capture.git.gap is None


def test_all_stale_files_name_the_one_commit_that_has_them_all(repo, serve):
    files = SKILL | {NOTES: OLD, "greet/other.md": b"first"}
    built = repo.commit(files)
    repo.commit({NOTES: NEW})
    repo.commit({"greet/other.md": b"second"})
    server = serve(files)
    server.served |= {NOTES: NEW, "greet/other.md": b"second"}
    traces = verify_against(server, repo.skills).capture.git
    assert [trace.commit.id for trace in traces.listed.values()] == [built, built]


def test_another_branch_a_tag_a_stash_and_the_index(repo, stale):
    repo.commit(SKILL | {NOTES: NEW})
    repo.git("switch", "-c", "draft")
    repo.commit({NOTES: b"on a branch"})
    repo.git("switch", "--detach", "main")
    repo.commit({NOTES: b"tagged"})
    repo.git("tag", "-a", "-m", "One", "v1")
    repo.git("switch", "main")
    for content in (b"stashed first", b"stashed last"):
        repo.write({NOTES: content})
        repo.git("stash")
    repo.write({NOTES: b"staged"})
    repo.git("add", "--all")
    repo.write({NOTES: NEW})
    places = {
        b"on a branch": "in draft",
        b"tagged": "in v1",
        b"stashed first": "in stash@{1}",
        b"stashed last": "in stash@{0}",
        b"staged": "git's index",
    }
    for content, place in places.items():
        capture = stale(repo.skills, content)
        assert capture.git.listed[URI].phrase.endswith(place)
        assert capture.blobs.get(digest(content)) == content


def test_the_index_of_a_repository_without_commits(repo, stale):
    repo.write(SKILL | {NOTES: OLD})
    repo.git("add", "--all")
    repo.write({NOTES: NEW})
    assert stale(repo.skills).git.listed[URI].commit is None


def test_commits_ago_counts_merged_commits_as_git_does(repo, stale):
    repo.commit(SKILL | {NOTES: b"first"})
    repo.git("switch", "-c", "side")
    built = repo.commit({NOTES: OLD})
    repo.commit({NOTES: NEW})
    repo.git("switch", "main")
    repo.commit()
    repo.git("merge", "side")
    commit = stale(repo.skills).git.listed[URI].commit
    assert (commit.id, commit.behind) == (built, int(repo.git("rev-list", "--count", f"{built}..HEAD")))


def test_across_renames_from_outside_the_source_folder(repo, stale):
    write_tree(repo.top, {"old/greet/SKILL.md": skill_md("greet"), "old/greet/a.md": OLD})
    built = repo.commit()
    repo.git("mv", "old/greet/a.md", "old/greet/b.md")
    write_tree(repo.top, {"old/greet/b.md": NEW})
    repo.commit()
    repo.git("mv", "old", "skills")
    repo.commit()
    repo.git("mv", "skills/greet/b.md", f"skills/{NOTES}")  # staged only
    assert stale(repo.skills).git.listed[URI].commit.id == built


@pytest.mark.parametrize(
    ("stored", "listed"),
    [(b"a\nb\n", b"a\r\nb\r\n"), (b"a\r\nb\r\n", b"a\nb\n"), (b"a\r\nb\n", b"a\r\nb\r\n")],
)
def test_across_line_endings(repo, stale, stored, listed):
    built = repo.commit(SKILL | {NOTES: stored})
    repo.commit({NOTES: NEW})
    capture = stale(repo.skills, listed)
    assert (capture.git.listed[URI].commit.id, capture.git.listed[URI].is_converted) == (built, True)
    assert capture.blobs.get(digest(listed)) == listed
    assert capture.git.manifest.phrase.endswith("with other line endings in 1 file")


NOT_ON_WINDOWS = [
    pytest.param(name, marks=posix_only("Windows refuses the name"))
    for name in ('a b\t"c".md', "*.md", ":(top)x", "new\nline")
]


@pytest.mark.parametrize("name", ["é.md", "-p", "[a] b.md", *NOT_ON_WINDOWS])
def test_odd_names(repo, stale, name):
    repo.skills = repo.top / ("[odd] földer" if IS_WINDOWS else ":[odd] földer*")
    repo.commit(SKILL | {f"greet/{name}": OLD})
    repo.commit({f"greet/{name}": NEW})
    assert len(stale(repo.skills, path=f"greet/{name}").git.listed) == 1


def test_a_source_folder_that_is_the_top_or_one_skill_or_a_worktree(repo, stale, tmp_path):
    built = repo.commit(SKILL | {NOTES: OLD})
    repo.commit({NOTES: NEW})
    repo.git("worktree", "add", tmp_path / "second")
    for folder in (repo.top, repo.skills / "greet", tmp_path / "second" / "skills"):
        assert stale(folder).git.listed[URI].commit.id == built


@needs_links
def test_a_source_folder_that_is_a_link(repo, stale, tmp_path):
    built = repo.commit(SKILL | {NOTES: OLD})
    repo.commit({NOTES: NEW})
    (tmp_path / "link").symlink_to(repo.skills)
    assert stale(tmp_path / "link").git.listed[URI].commit.id == built


@needs_links
def test_a_file_that_is_a_link_has_the_history_of_what_it_leads_to(repo, stale):
    repo.write(SKILL | {"common.md": OLD})
    (repo.skills / NOTES).symlink_to(Path("../common.md"))
    built = repo.commit()
    repo.commit({"common.md": NEW})
    assert stale(repo.skills).git.listed[URI].commit.id == built


def test_git_lfs(repo, stale):
    built = repo.commit(SKILL | {NOTES: objects.lfs_pointer(digest(OLD), len(OLD))})
    head = repo.commit({NOTES: objects.lfs_pointer(digest(NEW), len(NEW))})
    repo.write({NOTES: NEW})
    traces = stale(repo.skills).git
    assert (traces.listed, traces.served_commit.id) == ({}, head)
    assert "git lfs fetch" in traces.gap

    name = digest(OLD).removeprefix("sha256:")
    write_tree(repo.top / ".git/lfs/objects", {f"{name[:2]}/{name[2:4]}/{name}": OLD})
    capture = stale(repo.skills)
    assert (capture.git.listed[URI].commit.id, capture.blobs.get(digest(OLD))) == (built, OLD)


SECRET = b"A secret that belongs to no skill.\n"


@pytest.mark.parametrize("where", ["private.txt", "skills/private.txt", "skills/other/SKILL.md"])
@pytest.mark.parametrize("is_deleted", [False, True])
def test_the_digest_of_another_file_gets_no_bytes(repo, stale, tmp_path, where, is_deleted):
    write_tree(repo.top, {where: SECRET})
    repo.commit(SKILL | {NOTES: NEW})
    if is_deleted:
        repo.git("rm", where)
        repo.commit()
    capture = stale(repo.skills, SECRET)
    save_snapshot(capture, tmp_path / "s.skillsnap")
    assert capture.git.listed == {}
    assert SECRET not in (tmp_path / "s.skillsnap").read_bytes()


@pytest.mark.parametrize("path", ["greet/.env", "greet/../private.txt"])
def test_a_hidden_file_or_a_path_that_leaves_the_skill_gets_no_bytes(repo, stale, path):
    repo.commit(SKILL | {path: SECRET})
    repo.commit({path: b"gone"})
    capture = stale(repo.skills, SECRET, path=path)
    assert capture.git.listed == {}
    assert digest(SECRET) not in capture.blobs


def test_a_file_that_took_the_old_name_is_another_file(repo, stale):
    repo.commit(SKILL | {"draft.md": NEW})
    repo.git("mv", "skills/draft.md", f"skills/{NOTES}")
    repo.commit()
    repo.commit({"draft.md": SECRET})
    assert digest(SECRET) not in stale(repo.skills, SECRET).blobs


def test_a_snapshot_keeps_the_traces_and_the_bytes(repo, stale, tmp_path):
    # The old version is also that of a file which only the disk has.
    repo.commit(SKILL | {NOTES: OLD, "greet/copy.md": OLD})
    repo.commit({NOTES: NEW})
    capture = stale(repo.skills)
    save_snapshot(capture, tmp_path / "s.skillsnap")
    repo.remove()
    reopened = verify(PathTarget("s", tmp_path / "s.skillsnap")).capture
    assert reopened.git == capture.git
    assert reopened.blobs.get(digest(OLD)) == OLD


def test_a_snapshot_gives_the_same_findings_without_the_repository(repo, serve, tmp_path):
    built = repo.commit(SKILL | {NOTES: OLD})
    repo.commit({NOTES: b"All new."})
    server = serve(SKILL | {NOTES: OLD})
    server.served[NOTES] = b"All new."
    live = verify_against(server, repo.skills)
    save_snapshot(live.capture, tmp_path / "s.skillsnap")
    repo.remove()
    before = finding(live, "digest-mismatch")
    after = finding(verify(PathTarget("s", tmp_path / "s.skillsnap")), "digest-mismatch")
    assert (before.cause.proven, before.cause.commit) == (True, built)
    assert (after.message, after.cause) == (before.message, before.cause)


def test_a_snapshot_is_traced_in_a_source_folder_that_is_given_later(repo, stale, tmp_path):
    built = repo.commit(SKILL | {NOTES: OLD})
    repo.commit({NOTES: NEW})
    path = tmp_path / "s.skillsnap"
    save_snapshot(stale(None), path)
    assert open_snapshot(path).git is None
    run = inspect_once(PathTarget("s", path), Depth.FULL, Policy(), source_folder=repo.skills)
    assert asyncio.run(run).capture.git.listed[URI].commit.id == built


class TestAllFilesTogether:
    def test_a_server_that_matches_the_disk_is_compared_only_with_head(self, repo, serve, monkeypatch):
        monkeypatch.delattr("inspector.sources.git.search.whole_history")
        head = repo.commit(SKILL | {NOTES: OLD})[:7]
        traces = verify_against(serve(SKILL | {NOTES: OLD}), repo.skills).capture.git
        assert traces.serving.phrase == traces.manifest.phrase == f"commit {head}, which is HEAD"

        edits = {NOTES: NEW, "greet/new.md": b"new"}
        repo.write(edits)
        traces = verify_against(serve(SKILL | edits), repo.skills).capture.git
        assert traces.serving.phrase == f"commit {head}, which is HEAD, with 2 files uncommitted"
        assert traces.served_commit is None

    def test_an_old_deployment_is_not_taken_for_a_later_commit_that_only_added(self, repo, serve):
        deployed = repo.commit(SKILL)
        repo.commit({"other/SKILL.md": skill_md("other")})
        assert verify_against(serve(SKILL), repo.skills).capture.git.served_commit.id == deployed

    def test_a_skill_that_was_deleted_since(self, repo, serve):
        files = SKILL | {"other/SKILL.md": skill_md("other")}
        deployed = repo.commit(files)
        repo.git("mv", "skills/other", "skills/greet/other")
        repo.commit({"greet/other/SKILL.md": NEW})
        repo.git("rm", "-r", "skills/greet/other")
        repo.commit()
        assert verify_against(serve(files), repo.skills).capture.git.served_commit.id == deployed

    def test_files_that_the_server_leaves_out_are_counted(self, repo, serve):
        repo.commit(SKILL | {NOTES: OLD})
        serving = verify_against(serve(SKILL), repo.skills).capture.git.serving
        assert serving.phrase.endswith("which is HEAD, without 1 of its files")

    def test_files_from_two_commits_match_no_single_commit(self, repo, serve):
        first = repo.commit(SKILL | {NOTES: OLD, "greet/other.md": b"first"})
        last = repo.commit({NOTES: NEW, "greet/other.md": b"second"})
        server = serve(SKILL | {NOTES: OLD, "greet/other.md": b"second"})
        traces = verify_against(server, repo.skills).capture.git
        assert traces.served_commit is None
        assert traces.serving.phrase.startswith(
            f"no single commit matches; the closest, with 2 of 3 files, is commit {last[:7]}"
        )
        assert traces.served[URI].commit.id == first

    def test_a_hidden_file_counts_though_its_bytes_are_not_kept(self, repo, stale):
        built = repo.commit(SKILL | {"greet/.env": SECRET})
        repo.commit({"greet/.env": NEW})
        manifest = stale(repo.skills, SECRET, path="greet/.env").git.manifest
        assert (manifest.commit.id, manifest.differing) == (built, 0)

    def test_the_files_of_a_submodule_are_not_called_uncommitted(self, repo, serve):
        inner = Repo(repo.skills / "other")
        write_tree(inner.top, {"SKILL.md": skill_md("other")})
        inner.commit()
        repo.commit(SKILL)
        traces = verify_against(serve(SKILL | {"other/SKILL.md": skill_md("other")}), repo.skills).capture.git
        assert traces.serving is None
        assert "skills/other is a separate repository" in traces.gap

    def test_a_credential_in_an_old_version_or_a_subject_is_in_no_snapshot(self, repo, serve, tmp_path):
        token = "s3cr3t-t0ken-0f-the-caller"
        files = SKILL | {NOTES: token.encode()}
        repo.commit(files, f"Use {token}")
        repo.commit({NOTES: NEW})
        server = serve(files)
        server.served[NOTES] = NEW
        target = server.http(headers={"Authorization": f"Bearer {token}"})
        result = asyncio.run(inspect_once(target, Depth.FULL, Policy(), source_folder=repo.skills))
        save_snapshot(result.capture, tmp_path / "s.skillsnap")
        reopened = verify(PathTarget("s", tmp_path / "s.skillsnap")).capture
        assert reopened.git.listed[URI].commit.subject == "Use ***"
        assert token.encode() not in (tmp_path / "s.skillsnap").read_bytes()

    def test_a_partial_run_reports_no_overall_commit(self, repo, serve):
        repo.commit(SKILL)
        narrowed = verify_against(serve(SKILL), repo.skills, only=("skill://greet/SKILL.md",)).capture.git
        assert (narrowed.manifest, narrowed.serving) == (None, None)
        browsed = verify_against(serve(SKILL), repo.skills, Depth.LISTING).capture.git
        assert (browsed.manifest.differing, browsed.serving) == (0, None)


class TestWhatIsMissing:
    @pytest.fixture
    def repo(self, repo):
        repo.commit(SKILL | {NOTES: OLD})
        repo.commit({NOTES: NEW})
        return repo

    def test_no_repository(self, stale, tmp_path):
        assert stale(write_tree(tmp_path / "plain", SKILL)).git is None

    def test_no_git(self, repo, stale, monkeypatch):
        monkeypatch.setenv("PATH", str(repo.skills))
        assert "git is not installed" in stale(repo.skills).git.gap

    def test_a_shallow_clone(self, repo, stale, tmp_path):
        traces = stale(repo.clone(tmp_path / "clone", "--depth=1").skills).git
        assert (traces.listed, list(traces.served)) == ({}, [URI])
        assert "git fetch --unshallow" in traces.gap

    @pytest.mark.parametrize("without", ["blob:none", "tree:0"])
    @pytest.mark.parametrize("knows_the_switch", [True, False])
    def test_a_partial_clone_fetches_nothing(
        self, repo, stale, tmp_path, monkeypatch, without, knows_the_switch
    ):
        clone = repo.clone(tmp_path / "clone", f"--filter={without}")
        clone.git("config", "protocol.file.allow", "always")
        if not knows_the_switch:
            monkeypatch.setitem(runner._VARIABLES, "GIT_NO_LAZY_FETCH", "0")
        before = sorted((clone.top / ".git/objects").rglob("*"))
        traces = stale(clone.skills).git
        assert traces.listed == {}
        assert "clone is partial" in traces.gap
        assert sorted((clone.top / ".git/objects").rglob("*")) == before

    def test_a_partial_clone_is_searched_as_far_as_it_goes(self, repo, stale, tmp_path):
        clone = repo.clone(tmp_path / "clone", "--filter=blob:none")
        clone.commit({NOTES: b"local"})
        clone.commit({NOTES: NEW})
        assert stale(clone.skills, b"local").git.listed[URI].commit.behind == 1

    @not_under_wine("its git has no sh, which `git submodule` needs")
    def test_a_submodule(self, repo, stale, tmp_path):
        outer = Repo(tmp_path / "outer")
        outer.git("-c", "protocol.file.allow=always", "submodule", "add", repo.top, "vendor")
        outer.commit()
        assert "vendor is a separate repository" in stale(outer.top).git.gap
        assert stale(outer.top / "vendor/skills").git.listed[URI].commit.behind == 1

    def test_a_folder_that_git_does_not_track(self, repo, stale):
        assert "no history to search" in stale(write_tree(repo.top / "dist", SKILL | {NOTES: NEW})).git.gap

    def test_a_repository_of_another_user(self, repo, stale, monkeypatch):
        monkeypatch.setitem(runner._VARIABLES, "GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
        monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
        monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
        assert "safe.directory" in stale(repo.skills).git.gap

    def test_a_damaged_repository(self, repo, stale):
        (repo.top / ".git/index").write_bytes(b"damaged" * 20)
        assert "was not searched: git says" in stale(repo.skills).git.gap

    @pytest.mark.parametrize(
        ("limit", "value", "words"),
        [
            ("GIT_COMMITS", 1, "Only the newest 1 commits"),
            ("GIT_SECONDS", 0, "longer than the limit"),
            ("GIT_SEARCH_BYTES", 10, "Some versions were not searched"),
            ("GIT_OUTPUT_BYTES", 10, "exceeded the limit"),
        ],
    )
    def test_a_limit(self, repo, stale, monkeypatch, limit, value, words):
        monkeypatch.setattr(limits, limit, value)
        traces = stale(repo.skills).git
        assert traces.listed == {}
        assert words in traces.gap


_COMMITS = st.lists(
    st.tuples(st.lists(st.integers(0, 50), max_size=2), st.sampled_from([None, "", "a", "b", "c"])),
    min_size=1,
    max_size=12,
)


@settings(max_examples=25, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
@given(_COMMITS)
def test_any_history_is_read_as_git_reads_it(tmp_path_factory, commits):
    """Each commit has any earlier ones as parents, and keeps, deletes or rewrites the file."""
    repo = Repo(tmp_path_factory.mktemp("any") / "repo")
    script = ""
    for number, (choices, content) in enumerate(commits):
        branch = "main" if number == len(commits) - 1 else f"b{number}"
        script += f"commit refs/heads/{branch}\nmark :{number + 1}\n"
        script += f"committer A <a@example.com> {FIRST_SECOND + sum(choices)} +0000\ndata 2\n{number:02}\n"
        parents = dict.fromkeys(choice % number + 1 for choice in choices if number)
        script += "".join(f"{word} :{mark}\n" for word, mark in zip(("from", "merge"), parents, strict=False))
        if content:
            script += f"M 100644 inline d/f\ndata 1\n{content}\n"
        elif content == "":
            script += "D d/f\n"
    repo.git("fast-import", given=script.encode())

    repository = open_repository(repo.top, lambda: None)
    graph = whole_history(repository)
    spans = PathHistory(repository, graph, "d").versions(["d/f"])
    assert len(graph.nodes) == len(commits)
    in_head = repo.git("rev-list", "HEAD").split()
    for node in graph.nodes:
        held = [span.blob for span in spans if covers([span], node)]
        assert held == repo.git("ls-tree", node.id, "d/f").split()[2:3]
        behind = int(repo.git("rev-list", "--count", f"{node.id}..HEAD")) if node.id in in_head else None
        assert graph.behind(node) == behind
