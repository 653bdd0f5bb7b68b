"""Notes on what validators, uploads and loaders on disk object to."""

import pytest

from inspector.model.settings.target import PathTarget
from inspector.reports.document import verification
from tests.servers.scripted import skill_md
from tests.support import finding, rules, verify, write_tree

MAIN = "greet/SKILL.md"


@pytest.mark.parametrize(
    ("key", "meant"),
    [
        ("allowed_tools", "allowed-tools"),
        ("allowedTools", "allowed-tools"),
        ("licence", "license"),
        ("compatability", "compatibility"),
        ("user-invokable", "user-invocable"),
    ],
)
def test_a_misspelled_field_gets_the_near_name(greeter, key, meant):
    greeter.files[MAIN] = skill_md("greet", extra=f"{key}: x\n")
    result = verify(greeter.http(), strict=True)
    found = finding(result, "field-misspelled")
    assert (rules(result), result.verdict) == (["field-misspelled"], "passed")
    assert (found.fix, found.line) == (f"Rename `{key}` to `{meant}`.", 4)


def test_other_fields_get_one_note_for_the_server(serve):
    extra = "argument-hint: x\nagents: x\nversion: x\n"
    result = verify(serve({f"s{n}/SKILL.md": skill_md(f"s{n}", extra=extra) for n in range(7)}).http())
    (note,) = result.findings
    assert (note.rule, note.skill, note.count) == ("field-not-portable", None, 7)
    assert note.evidence.startswith("s0: argument-hint, agents, version\n")


@pytest.mark.parametrize(
    ("fields", "hosts", "words"),
    [
        ({"description": "Uses <wa-button> well."}, (), "XML tags"),
        ({"description": "For a < b and c > d."}, (), None),
        ({"name": "claude-api"}, (), "reserved word"),
        ({"extra": "metadata:\n  author: a\n"}, ("openai",), "OpenAI's plugin portal"),
        ({"extra": "metadata:\n  author: a\n"}, (), None),
    ],
)
def test_uploads(serve, fields, hosts, words):
    fields = {"name": "greet", **fields}
    server = serve({f"{fields['name']}/SKILL.md": skill_md(**fields)})
    result = verify(server.http(), hosts=hosts, strict=True)
    assert result.verdict == "passed"
    assert [words in each.message for each in result.findings] == ([True] if words else [])


@pytest.mark.parametrize(
    ("opened", "paths", "missed"),
    [
        ("repo", ["docs/a", "docs/b", "code/c"], 3),
        ("repo", ["skills/a", "skills/code/b"], 1),
        ("skills", ["code/a"], 1),
        ("repo", ["a", "b", "a/inner"], 0),
        ("repo", ["library/a", "library/b"], 0),
        ("repo", [".claude/skills/a", "plugins/p/skills/b"], 0),
    ],
)
def test_category_subfolders(tmp_path, opened, paths, missed):
    files = {f"{path}/SKILL.md": skill_md(path.rpartition("/")[2]) for path in paths}
    result = verify(PathTarget(opened, write_tree(tmp_path / opened, files)))
    assert sum(each.count for each in result.findings if each.rule == "skill-in-subfolder") == missed


def test_a_verdict_on_a_folder_holds_if_it_is_served(greeter, tmp_path):
    report = verification(verify(PathTarget("skills", write_tree(tmp_path, greeter.files))))
    summaries = {host["name"]: host["summary"] for host in report["hosts"]}
    assert summaries["claude-code"] == "loads 1 of 1 if served over MCP"
    assert report["headline"].endswith("holds if served over MCP")
    assert report["not_checked"][0].startswith("The verdict holds if the folder is served over MCP")
    assert "served over MCP" not in str(verification(verify(greeter.http())))
