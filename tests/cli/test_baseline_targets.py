"""Several targets share a baseline, and each updates only its own lines."""

import json
import shutil

import pytest

from inspector.config.project.baseline_file import write_baseline
from inspector.inspection.baselines import baseline_after
from inspector.model.results.baseline import Baseline
from tests.cli.test_baseline import ROOT
from tests.servers.scripted import skill_md
from tests.support import run_cli, verify, write_tree


def linking(*names):
    return {"greet/SKILL.md": skill_md("greet", " ".join(f"[x]({name}.md)" for name in names))}


class Repository:
    def __init__(self, top):
        self.top = top

    def run(self, *words):
        ran = run_cli(*words, cwd=self.top)
        assert ran.returncode == 0, ran.stdout + ran.stderr
        return ran

    def update(self, target):
        return self.run("verify", target, "--update-baseline")

    def fixed(self, target):
        report = json.loads(self.run("verify", target, "--format", "json").stdout)
        return [row["about"] for row in report["baseline"]["fixed"]]

    def lines(self):
        rows = json.loads((self.top / "known.json").read_bytes())["known_findings"]
        return [(row.get("target"), row.get("about")) for row in rows]


@pytest.fixture
def local(serve):
    return serve(linking("a", "b"))


@pytest.fixture
def repository(tmp_path, local):
    made = Repository(tmp_path)
    write_tree(tmp_path / "skills", linking("a", "disk"))
    settings = 'source = "skills"\nbaseline = "known.json"\nstrict = true\n'
    ignore = '[[ignore]]\nrule = "source-differs"\nreason = "Each target has its own links."\n'
    server = f'[servers.local]\nurl = "{local.http().url}"\n'
    (tmp_path / "skills-inspector.toml").write_text(settings + ignore + server)
    return made


def test_the_folder_and_a_second_server_keep_each_others_findings(repository, local, serve):
    repository.update("local")
    repository.run("init", "--name", "staging", serve(linking("c")).http().url)
    repository.update("staging")
    repository.update("skills")
    of_others = [("./skills", "a.md"), ("./skills", "disk.md"), ("staging", "c.md")]
    assert set(repository.lines()) == {*of_others, ("local", "a.md"), ("local", "b.md")}
    assert [repository.fixed(target) for target in ("local", "staging", "skills", ".")] == [[]] * 4

    local.files |= linking()
    assert (repository.fixed("local"), repository.fixed("staging")) == (["a.md", "b.md"], [])
    repository.update("local")
    assert repository.lines() == of_others


def test_the_folder_accepts_what_its_server_accepted(repository):
    write_tree(repository.top / "skills", linking("a"))
    repository.update("local")
    assert repository.fixed("skills") == []


def test_the_only_server_keeps_its_lines_under_a_new_name(repository):
    repository.update("local")
    file = repository.top / "skills-inspector.toml"
    file.write_text(file.read_text("utf-8").replace("servers.local", "servers.dev"))
    repository.update("dev")
    assert repository.lines() == [("dev", "a.md"), ("dev", "b.md")]


def test_lines_of_version_1_survive_an_update_from_the_folder(repository):
    shutil.copy(ROOT / "tests/data/baseline-v1.json", repository.top / "known.json")
    assert "Kept 2 lines from format 1" in repository.update("skills").stderr
    assert repository.lines() == [(None, "b.md"), (None, None), ("./skills", "a.md"), ("./skills", "disk.md")]
    assert repository.fixed("local") == [""]  # the mismatch
    repository.update("local")
    assert all(target for target, _ in repository.lines())


def test_an_update_keeps_what_was_written_after_its_run(repository, local):
    baseline = Baseline(repository.top / "known.json", "local")
    result = verify(local.http())
    repository.update("skills")
    write_baseline(baseline_after(result, baseline))
    assert {target for target, _ in repository.lines()} == {"./skills", "local"}
