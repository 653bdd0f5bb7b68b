"""A project says which skills each server should have."""

import json
import os

import pytest

from inspector.config.project.file import parse_project
from inspector.model.errors import InputError
from tests.servers.scripted import RpcError, skill_md
from tests.servers.tenants import Tenants, token
from tests.support import finding, rules, run_cli, verify, write_tree

FILES = {
    "shared/SKILL.md": skill_md("shared"),
    "billing/refunds/SKILL.md": skill_md("refunds"),
    "billing/invoices/SKILL.md": skill_md("invoices"),
    "merger/SKILL.md": skill_md("merger"),
}
PROJECT = """
source = "skills"

[servers.acme]
url = "{url}"
headers = {{ Authorization = "Bearer ${{ACME}}" }}
skills = ["shared", "billing"]

[servers.globex]
url = "{url}"
headers = {{ Authorization = "Bearer ${{GLOBEX}}" }}
skills = ["shared", "merger"]
"""


@pytest.fixture
def tenants(serve, tmp_path):
    skills = {"acme": {"shared", "billing"}, "globex": {"shared", "merger"}, "initech": {"shared"}}
    tenants = Tenants(serve(FILES), **skills)
    tenants.url = tenants.server.http().url
    write_tree(tmp_path / "skills", FILES)
    (tmp_path / "skills-inspector.toml").write_text(PROJECT.format(url=tenants.url))
    return tenants


def report(folder, *words):
    variables = os.environ | {"ACME": token("acme"), "GLOBEX": token("globex")}
    ran = run_cli("verify", "--format=json", *words, cwd=folder, env=variables)
    return ran.returncode, json.loads(ran.stdout)


@pytest.mark.parametrize(
    "globs",
    [
        ("*",),
        ("shared", "merger", "billing/*"),
        ("shared", "merger", "billing/"),
        ("skill://shared/SKILL.md", "m*", "refunds", "billing/invoices"),
    ],
)
def test_a_glob_matches_a_name_a_folder_or_a_uri(serve, globs):
    assert rules(verify(serve(FILES).http(), expected_skills=globs)) == []


def test_missing_and_unexpected_skills_need_no_source(serve):
    result = verify(serve(FILES).http(), expected_skills=("shared", "billing", "legal/*"))
    assert finding(result, "skill-unexpected").skill == "skill://merger/SKILL.md"
    assert finding(result, "skill-missing").about == "legal/*"
    assert (result.verdict, result.skill_counts) == ("failed", {"verified": 4})


def test_only_a_whole_listing_shows_that_a_skill_is_missing(serve):
    server = serve(FILES, page_size=1)
    assert (
        rules(verify(server.http(), only=["skill://shared/SKILL.md"], expected_skills=("shared", "x"))) == []
    )
    server.answer("skills/list", lambda params: RpcError(-32603) if params.get("cursor") == "1" else None)
    assert "skill-missing" not in rules(verify(server.http(), expected_skills=("shared", "merger")))


def test_a_caller_may_be_expected_to_get_no_skills(serve):
    assert verify(serve({}).http(), expected_skills=()).verdict == "passed"


def test_the_source_is_compared_only_for_the_expected_skills(tenants, tmp_path):
    acme = tenants.targets(source=tmp_path / "skills")[0]
    assert "`skills` in the project file" in finding(verify(acme), "source-differs").fix
    assert rules(verify(acme, expected_skills=("shared", "billing"))) == []
    assert rules(verify(acme, expected_skills=("shared", "billing", "merger"))) == ["skill-missing"]
    tenants.server.hidden = {"billing/invoices"}
    assert (
        "invoices" in finding(verify(acme, expected_skills=("shared", "billing")), "source-differs").message
    )


def test_a_typed_url_gets_the_skills_of_the_server_with_its_credentials(tenants, tmp_path):
    def typed(name):
        return report(tmp_path, tenants.url, "--header", f"Authorization: Bearer {token(name)}")[1]

    assert typed("globex")["findings"] == []
    assert {each["rule"] for each in typed("initech")["findings"]} == {"source-differs"}


def test_a_project_fails_on_a_leak_and_passes_once_it_is_fixed(tenants, tmp_path):
    tenants.public = {"skills/list"}
    status, document = report(tmp_path, "--all")
    found = [(each["rule"], each["targets"]) for each in document["findings"]]
    assert (status, found) == (1, [("cache-scope-leak", ["acme", "globex"])])
    tenants.public = set()
    assert report(tmp_path, "--all", "--strict")[0] == 0


def test_init_keeps_the_key(tenants, tmp_path):
    assert run_cli("init", "--name", "other", "http://127.0.0.1:1/mcp", cwd=tmp_path).returncode == 0
    path = tmp_path / "skills-inspector.toml"
    servers = parse_project(path.read_text(), path).servers
    assert (servers["acme"].skills, servers["other"].skills) == (("shared", "billing"), None)


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ('skills = ["a"]', "belongs under"),
        ('[servers.a]\ncommand = "a"\nskills = [1]', "must be a list of strings"),
        ('[servers.a]\ncommand = "a"\nskill = ["a"]', "Did you mean `skills`"),
    ],
)
def test_a_wrong_key_is_explained(tmp_path, text, error):
    with pytest.raises(InputError, match=error):
        parse_project(text, tmp_path / "skills-inspector.toml")
