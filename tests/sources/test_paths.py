"""Folders, saved listings, and what the user types."""

import json
import os

import pytest

from inspector.model.command_lines import split_command
from inspector.model.errors import InputError
from inspector.model.settings.target import PathTarget
from inspector.sources.targets import typed_target
from tests.platforms import posix_only
from tests.servers.scripted import digest, skill_md
from tests.support import browse, finding, rules, statuses, verify, write_tree


def opened(path):
    return verify(PathTarget(path.name, path))


def test_one_skill_shows_the_manifest_that_a_server_would_publish(tmp_path):
    write_tree(tmp_path, {"greet/SKILL.md": skill_md("greet"), "greet/a b.md": b"x\r\n"})
    rows = opened(tmp_path / "greet").skills[0].skill.entry.raw["resources"]
    assert rows[1] == {"uri": "skill://greet/a%20b.md", "digest": digest(b"x\r\n"), "size": 3}


def test_tree_finds_skills_under_hidden_folders_and_runs_the_format_rules(tmp_path):
    write_tree(
        tmp_path,
        {
            ".curated/a/SKILL.md": skill_md("b"),
            "node_modules/c/SKILL.md": skill_md("c"),
            "d/SKILL.md": b"# None",
        },
    )
    result = opened(tmp_path)
    assert ([skill.label for skill in result.skills], rules(result)) == (
        [".curated/a", "d"],
        ["frontmatter-invalid", "name-mismatch", "skill-in-subfolder"],
    )


def test_plugin_has_only_the_direct_children_of_skills(tmp_path):
    write_tree(
        tmp_path,
        {
            "plugin.json": b"{}",
            "skills/a/SKILL.md": skill_md("a"),
            "skills/x/b/SKILL.md": skill_md("b"),
            "c/SKILL.md": skill_md("c"),
        },
    )
    assert [skill.key for skill in opened(tmp_path).skills] == ["skill://a/SKILL.md"]
    assert [finding.rule for finding in opened(tmp_path).findings] == ["plugin-skill-misplaced"]


@posix_only("it makes a named pipe")
def test_no_link_leads_out_and_what_is_left_out_is_named(tmp_path):
    write_tree(tmp_path, {"secret": b"x", "top/a/SKILL.md": skill_md("a"), "top/common.md": b"y"})
    skill = tmp_path / "top" / "a"
    for name, target in (
        ("out", "../../secret"),
        ("up", "../.."),
        ("loop", "."),
        ("inside.md", "../common.md"),
    ):
        (skill / name).symlink_to(target)
    os.mkfifo(skill / "pipe")
    result = opened(tmp_path / "top")
    assert set(statuses(result)) == {"a/SKILL.md", "a/inside.md"}
    assert [line.partition(":")[0] for line in finding(result, "files-left-out").evidence.splitlines()] == [
        "a/loop",
        "a/pipe",
    ]
    assert [each.about for each in result.findings if each.incomplete] == ["a/out", "a/up"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("has_envelope", [True, False])
def test_raw_listing(greeter, tmp_path, encoding, has_envelope):
    listing = {"skills": [greeter.entry("greet")]}
    text = json.dumps({"jsonrpc": "2.0", "id": 1, "result": listing} if has_envelope else listing, indent=1)
    (path := tmp_path / "listing.json").write_text(text, encoding, newline="\r\n")
    assert (opened(path).verdict, set(statuses(opened(path)).values())) == ("incomplete", {"unchecked"})
    assert browse(PathTarget("listing", path)).verdict == "passed"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "neither"),
        ("[]", 'no "skills"'),
        ('{"mcpServers": {"a": {}}}', "--config"),
        ('{"format_version": 2, "skills": []}', "newer"),
    ],
)
def test_other_file_gets_a_clear_message(tmp_path, text, words):
    (path := tmp_path / "other.json").write_text(text)
    with pytest.raises(InputError, match=words):
        opened(path)


def test_command_splits_as_the_platforms_shell_would():
    assert split_command(r"""node "my server.js" a\ b 'c"d'""", windows=False) == [
        "node",
        "my server.js",
        "a b",
        'c"d',
    ]
    assert split_command(r'"C:\Program Files\node.exe" C:\srv\a.js', windows=True) == [
        r"C:\Program Files\node.exe",
        r"C:\srv\a.js",
    ]
    for text in ("node 'open", "cd x && node a.js"):
        with pytest.raises(InputError):
            split_command(text, windows=False)


def test_typed_text():
    assert typed_target("  https://example.com/mcp\n").url == "https://example.com/mcp"
    assert typed_target("localhost:3000/mcp").url == "http://localhost:3000/mcp"
    command = typed_target("DEBUG=1 npx -y @acme/skills-server")
    assert (command.name, command.env, command.command[0]) == ("skills-server", {"DEBUG": "1"}, "npx")
