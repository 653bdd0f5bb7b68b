"""A damaged project file, baseline, sidecar or list of typed servers is read, or refused in words."""

import json
import tomllib
from dataclasses import replace
from pathlib import Path

import pytest

from inspector.checks.judge import judge
from inspector.config.project.baseline_file import read_baseline, write_baseline
from inspector.config.project.file import FILE_NAME, RunSettings, parse_project
from inspector.config.project.write import with_server
from inspector.config.servers import recent
from inspector.inspection.projects import open_project, server_of, setup_for
from inspector.model.errors import InputError
from inspector.model.results.baseline import Baseline
from inspector.model.results.result import Policy
from inspector.model.secrets.known_secrets import Secrets
from inspector.model.settings.target import PathTarget
from inspector.store.copies.sidecar import SIDECAR, Provider, read_sidecar
from tests.fuzz.damage import as_toml, damaged, utf8
from tests.fuzz.properties import SECRET, check_reports, share_of
from tests.servers.scripted import skill_md
from tests.support import verify, write_tree

DATA = Path(__file__).parents[1] / "data"
PROJECT = tomllib.loads((DATA / "project-v1.toml").read_text("utf-8"))
PROJECT["servers"]["local"] |= {
    "cwd": "~/app",
    "pass_env": ["LEVEL?"],
    "protocol": "legacy",
    "concurrency": 2,
    "skills": ["greet", "billing/[a-c]*"],
}
PROJECT["servers"]["staging"] |= {
    "url": "http://127.0.0.1:1/mcp",
    "start": "PORT=1 npm start",
    "samples": 3,
    "wait": 1.5,
    "client_cert": "client.pem",
    "client_key": "client.key",
    "proxy": "http://127.0.0.1:2",
    "ca_file": "${CERTIFICATES:-certificates}/ca.pem",
    "oauth": {"client_id": "a", "scope": ["read"], "redirect_uri": "http://localhost:3/callback"},
}
PROJECT["ignore"].append({"skill": "gr[a-e]*", "path": "*.md", "reason": "Drafts."})


def sample(name):
    return json.loads((DATA / name).read_bytes())


@pytest.fixture
def skills(tmp_path):
    folder = write_tree(tmp_path / "skills", {"greet/SKILL.md": skill_md("greet", "[a](a.md) [c](c.md)\n")})
    return PathTarget("skills", folder)


def without_paths(server):
    """A path is written anew from the project's folder, where a space at one end of it is lost."""
    return replace(server, cwd=None, watched=(), ca_file=None, client_cert=None, client_key=None)


def test_a_project_file_gives_servers_and_a_policy_that_work(tmp_path, monkeypatch, skills):
    monkeypatch.setenv("API_TOKEN", SECRET)
    monkeypatch.setenv("STAGING_TOKEN", SECRET)
    capture = verify(skills).capture
    file = tmp_path.resolve() / FILE_NAME

    def is_read(text):
        file.write_bytes(utf8(text))
        try:
            project = open_project(file)
        except InputError as error:
            assert str(error)
            return False
        for server in project.servers.values():
            try:
                Secrets.of(server_of(server.template))
            except InputError as error:
                assert SECRET not in str(error)
                continue
            written = with_server("", file.parent, server.template, server.settings)
            (again,) = parse_project(written, file).servers.values()
            assert without_paths(again.template) == without_paths(server.template)
        setup = setup_for(skills, project, RunSettings(), frozenset())
        check_reports(judge(capture, replace(setup.policy, baseline=None)))
        return True

    assert share_of(is_read, damaged(PROJECT, as_toml), 200) > 0.15


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ('baseline = "a\\u0000"', "`baseline` contains a NUL"),
        ('source = "~\\u0000"', "`source` contains a NUL"),
        ('servers.a = { command = "a", watch = ["~\\u0000"] }', "`servers.a.watch` contains a NUL"),
        (f"format_version = {'9' * 5000}", "not valid TOML"),
        (f"format_version = 0x{'f' * 5000}", "not valid TOML"),
    ],
    ids=["baseline", "source", "watch", "long number", "long hexadecimal number"],
)
def test_what_no_system_can_use_is_named(tmp_path, line, words):
    with pytest.raises(InputError, match=words):
        parse_project(line, tmp_path / FILE_NAME)


def baseline_with(folder, row):
    return read_baseline(
        Baseline(write_tree(folder, {"a.json": b'{"known_findings": [%s]}' % row}) / "a.json")
    )


@pytest.mark.parametrize("count", [0, -1])
def test_a_finding_that_is_known_no_times_is_not_kept(tmp_path, count):
    assert not baseline_with(tmp_path, b'{"rule": "broken-link", "count": %d}' % count).by_target


def test_a_baseline_that_could_not_be_written_again_is_refused(tmp_path):
    with pytest.raises(InputError, match="finding 1 needs a `rule`"):
        baseline_with(tmp_path, b'{"rule": " "}')
    with pytest.raises(InputError, match="not valid JSON"):
        baseline_with(tmp_path, b'{"rule": "a", "count": 0x%s}' % (b"f" * 5000))


@pytest.mark.parametrize("name", ["baseline-v1.json", "baseline-v2.json"])
def test_a_baseline_can_be_applied_and_written_again(tmp_path, skills, name):
    capture = verify(skills).capture
    file = tmp_path / "baseline.json"
    document = sample(name)
    for row in document["known_findings"][:2]:
        row["count"] = 2

    def is_read(text):
        file.write_bytes(utf8(text))
        try:
            baseline = read_baseline(Baseline(file))
        except InputError as error:
            assert file.name in str(error)
            return False
        check_reports(judge(capture, Policy(baseline=baseline)))
        write_baseline(baseline)
        assert read_baseline(baseline) == baseline
        return True

    assert share_of(is_read, damaged(document), 100) > 0.3


@pytest.mark.parametrize("name", ["sidecar-v1.json", "sidecar-v2.json"])
def test_a_sidecar_vouches_only_for_its_own_server(tmp_path, name):
    def is_read(text):
        (tmp_path / SIDECAR).write_bytes(utf8(text))
        try:
            sidecar = read_sidecar(tmp_path)
        except InputError as error:
            assert "is in the way" in str(error)
            return False
        assert sidecar.other_provider(sidecar.provider) is None
        assert sidecar.other_provider(Provider("other", "node other.js", "", ""))
        assert all(isinstance(path, str) for path in sidecar.digests)
        return True

    assert share_of(is_read, damaged(sample(name)), 100) > 0.5


def test_typed_servers_that_are_read_can_be_kept_again():
    def is_read(text):
        servers = recent.decode(text)
        if not servers:
            return False
        assert recent.decode(recent.encode(servers)) == servers
        return True

    assert share_of(is_read, damaged(sample("typed-servers-v1.json")), 200) > 0.15
