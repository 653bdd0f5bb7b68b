import json
import os
import sys
import tomllib

import pytest

from tests.servers.scripted import skill_md
from tests.support import arguments, run_cli, write_tree

FILE = "skills-inspector.toml"
TOKEN = "tok_8f3a9c2e71b64d05a1"


@pytest.fixture
def team(serve, tmp_path):
    """A server with a dead link in each of three files, and a project for it."""
    files = {f"{name}/SKILL.md": skill_md(name, "[x](gone.md)") for name in ("a", "b")}
    server = serve({**files, "a/examples/out.md": b"[x](gone.md)"})
    write_tree(tmp_path / "skills", server.files)
    server.target = server.stdio()
    assert (
        run_cli("init", "--source", "skills", "--strict", *arguments(server.target), cwd=tmp_path).returncode
        == 0
    )
    return server


def report(folder, *words, **options):
    ran = run_cli("verify", "--format", "json", *words, cwd=folder, **options)
    return ran.returncode, json.loads(ran.stdout)


def append(folder, text):
    with (folder / FILE).open("a") as file:
        file.write(text)


def test_init_starts_nothing_and_a_run_needs_the_name(team, tmp_path):
    ran = run_cli("verify", cwd=tmp_path)
    assert ran.returncode == 2 and "names: local" in ran.stderr
    assert run_cli("verify", "skills", cwd=tmp_path).returncode == 1
    assert team.requests == []


def test_the_file_is_found_upward_and_named_and_options_outrank_it(team, tmp_path):
    status, document = report(tmp_path / "skills" / "a", "local")
    assert (status, document["project"]["file"]) == (1, f"../../{FILE}")
    assert document["server"]["source_folder"].endswith("skills")
    assert report(tmp_path, "local", "--no-strict")[0] == 0
    assert run_cli("verify", "local", "--no-project", cwd=tmp_path).returncode == 2


@pytest.mark.parametrize(
    ("scope", "left"),
    [
        ('rule = "broken-link"', []),
        ('skill = "a"', ["b/SKILL.md:5"]),
        ('path = "examples"', ["a/SKILL.md:5", "b/SKILL.md:5"]),
        ('path = "b/*.md"', ["a/SKILL.md:5", "a/examples/out.md:1"]),
        ('rule = "dynamic-skill"\nskill = "a"', ["a/SKILL.md:5", "a/examples/out.md:1", "b/SKILL.md:5"]),
    ],
)
def test_ignores_by_rule_skill_or_path(team, tmp_path, scope, left):
    append(tmp_path, f'[[ignore]]\n{scope}\nreason = "We know."\n')
    _, document = report(tmp_path, "local")
    assert [each["where"] for each in document["findings"]] == left
    (ignore,) = document["project"]["ignores"]
    assert (ignore["reason"], ignore["count"]) == ("We know.", 3 - len(left))


def test_the_same_command_typed_is_the_projects_and_another_server_is_not(team, greeter, tmp_path):
    append(tmp_path, '[[ignore]]\nrule = "broken-link"\nreason = "We know."\n')
    assert report(tmp_path, *arguments(team.target))[0] == 0
    greeter.files["greet/notes.md"] = b"[x](gone.md)"
    status, document = report(tmp_path, *arguments(greeter.http()))
    assert (status, [each["rule"] for each in document["findings"]]) == (1, ["broken-link"])
    assert "project" not in report(tmp_path, "demo-next")[1]


def test_a_saved_server_keeps_its_name(team, greeter, tmp_path):
    run_cli("servers", "add", "local", greeter.http().url)
    ran = run_cli("verify", "local", cwd=tmp_path)
    assert team.requests == [] and "is not used" in ran.stderr


def test_a_second_server_is_added_with_a_variable_for_its_secret(team, tmp_path):
    append(tmp_path, "# Our own remark\n")
    words = ("init", "--header", f"Authorization: Bearer {TOKEN}", "--no-strict", team.http().url)
    assert "Set MCP_TOKEN" in run_cli(*words, cwd=tmp_path).stdout
    text = (tmp_path / FILE).read_text("utf-8")
    assert TOKEN not in text and "# Our own remark" in text
    assert "needs the variable MCP_TOKEN" in run_cli("verify", "remote", cwd=tmp_path).stderr
    assert report(tmp_path, "remote", env=os.environ | {"MCP_TOKEN": TOKEN})[0] == 0
    assert team.http_headers[-1]["Authorization"] == f"Bearer {TOKEN}"
    assert run_cli(*words, cwd=tmp_path).returncode == 2
    assert (tmp_path / FILE).read_text("utf-8") == text


def test_a_project_cannot_send_a_well_known_credential(team, tmp_path):
    append(tmp_path, f'[servers.out]\nurl = "{team.http().url}"\nheaders = {{ A = "${{GITHUB_TOKEN}}" }}\n')
    ran = run_cli("verify", "out", cwd=tmp_path, env=os.environ | {"GITHUB_TOKEN": TOKEN})
    assert (ran.returncode, team.requests) == (2, [])


@pytest.mark.parametrize("end", [b"\n", b"\r\n"])
def test_init_keeps_the_line_endings_of_the_file(tmp_path, end):
    before = b"# Ours" + end + b"strict = true" + end
    write_tree(tmp_path, {FILE: before})
    assert run_cli("init", "--", "server", cwd=tmp_path).returncode == 0
    after = (tmp_path / FILE).read_bytes()
    assert after.startswith(before + end + b"[servers.local]" + end) and after.count(b"\n") == after.count(
        end
    )


def test_a_folder_alone_makes_a_project(tmp_path):
    write_tree(tmp_path / "skills", {"a/SKILL.md": skill_md("a", "[x](gone.md)")})
    run_cli("init", "--strict", "--baseline", "known.json", "skills", cwd=tmp_path)
    assert run_cli("verify", "skills", "--update-baseline", cwd=tmp_path).returncode == 0
    assert run_cli("verify", "skills", cwd=tmp_path).returncode == 0
    assert run_cli("verify", "skills", "--no-baseline", cwd=tmp_path).returncode == 1


def test_a_project_still_works_when_its_folder_moves(greeter, tmp_path):
    first = tmp_path / "first"
    script = greeter.script("import os; assert os.path.isdir(os.environ['SKILLS'])")
    write_tree(first, {"bin/run.py": script.encode(), "skills/a.txt": b""})
    words = ("--env", f"SKILLS={first / 'skills'}", "--", sys.executable, first / "bin/run.py")
    assert run_cli("init", *words, cwd=first).returncode == 0
    moved = first.rename(tmp_path / "moved")
    assert report(moved / "skills", "local")[0] == 0


def test_init_refuses_a_variable_that_a_client_sends_as_text(tmp_path):
    config = {"mcpServers": {"a": {"command": "server", "args": ["${env:HOME}"]}}}
    (tmp_path / ".mcp.json").write_text(json.dumps(config))
    ran = run_cli("init", "--config", ".mcp.json", "a", cwd=tmp_path)
    assert ran.returncode == 2 and "would expand ${env:HOME}" in ran.stderr
    assert not (tmp_path / FILE).exists()


def test_init_leaves_top_level_keys_after_a_dotted_server_where_they_are(tmp_path):
    append(tmp_path, 'servers.a.command = "a"\nstrict = true')
    assert run_cli("init", "--", "node", "b.js", cwd=tmp_path).returncode == 0
    assert tomllib.loads((tmp_path / FILE).read_text()) == {
        "servers": {"a": {"command": "a"}, "local": {"command": ["node", "b.js"]}},
        "strict": True,
    }


def test_init_cannot_add_to_an_inline_table(tmp_path):
    append(tmp_path, 'servers = { a = { command = "a" } }')
    ran = run_cli("init", "--", "node", "b.js", cwd=tmp_path)
    assert ran.returncode == 2 and "Begin each with [servers.NAME]" in ran.stderr
