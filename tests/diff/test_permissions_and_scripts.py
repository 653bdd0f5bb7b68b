"""New permissions, new and changed scripts, and changes of a size alone."""

import pytest

from inspector.content.file_kinds import is_script
from inspector.diff.captures import compare
from inspector.model.settings.target import PathTarget
from inspector.reports import FORMATS
from inspector.reports.comparison import comparison_document
from tests.servers.scripted import skill_md
from tests.support import verify, write_tree

HOOK = "hooks:\n  Stop:\n    - command: one\n"


def asking(folder, extra):
    return verify(PathTarget("skills", write_tree(folder, {"a/SKILL.md": skill_md("a", extra=extra)})))


@pytest.mark.parametrize(
    ("old", "new", "grants"),
    [
        ("", "Read Bash(git add:*)", ["Read", "Bash(git add:*)"]),
        ("Bash(git add:*) Bash(npm push:*)", "Bash(git push:*)", ["Bash(git push:*)"]),
        ("Bash(git:*)", "Bash", ["Bash"]),
        ("Bash", "Bash(git:*)", []),
        ("Read Grep", "[Grep, Read]", []),
        ("Read, Grep", "Grep", []),
    ],
)
def test_only_a_wider_list_of_tools_is_a_new_permission(tmp_path, old, new, grants):
    sides = [asking(tmp_path / name, f"allowed-tools: {tools}\n") for name, tools in (("a", old), ("b", new))]
    (skill,) = compare(*sides).skills
    assert [permission.grant for permission in skill.permissions] == grants
    assert ("new-permissions" in skill.concerns) == bool(grants)


def test_only_the_added_hook_is_named(tmp_path):
    one = asking(tmp_path / "one", HOOK)
    two = asking(tmp_path / "two", HOOK + "    - command: two\n")
    assert [each.grant for each in compare(one, two).skills[0].permissions] == ['Stop: {"command": "two"}']
    assert not compare(two, one).skills[0].permissions


def test_permission_that_only_the_served_file_asks_for(greeter):
    old = verify(greeter.http())
    greeter.served["greet/SKILL.md"] = skill_md("greet", extra="allowed-tools: Bash\n")
    assert compare(old, verify(greeter.http())).skills[0].concerns == ("new-permissions",)


def test_credential_in_a_permission_is_masked_before_it_is_split(greeter):
    target = greeter.stdio(env={"PASSWORD": "first-half,second-half"})
    old = verify(target)
    greeter.files["greet/SKILL.md"] = skill_md("greet", extra="allowed-tools: Read first-half,second-half\n")
    document = comparison_document(compare(old, verify(target)))
    assert [each["grant"] for each in document["skills"][0]["new_permissions"]] == ["Read", "***"]
    assert "-half" not in FORMATS["json"].render(document)


@pytest.mark.parametrize(
    ("path", "content", "expected"),
    [
        ("tool.PY", None, True),
        ("scripts/run", b"", True),
        ("notes.txt", b"#!/bin/sh\n", True),
        ("assets/tool", b"\x7fELF", True),
        ("scripts/README.md", b"# Scripts\n", False),
        ("scripts/schemas/a.xsd", b"<a/>", False),
        ("LICENSE", b"MIT", False),
    ],
)
def test_what_is_a_script(path, content, expected):
    assert is_script(path, content) == expected


def test_scripts_added_changed_moved_and_removed(greeter):
    greeter.files |= {f"greet/{name}.py": name.encode() for name in ("edited", "moved", "gone", "kept")}
    old = verify(greeter.http())
    del greeter.files["greet/gone.py"]
    greeter.files["greet/os.py"] = greeter.files.pop("greet/moved.py")
    greeter.files |= {"greet/edited.py": b"other", "greet/new.py": b"x", "greet/notes.md": b"#!/bin/sh\n"}
    (skill,) = compare(old, verify(greeter.http())).skills
    assert {file.file.path: file.concerns for file in skill.files if file.concerns} == {
        "edited.py": ("changed-script",),
        "os.py": ("changed-script",),
        "new.py": ("new-script",),
        "notes.md": ("new-script",),
    }


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_says_when_only_a_size_changed(greeter, name):
    greeter.files["greet/run.py"] = b"pass\n"
    old = verify(greeter.http())

    def resize(entry):
        next(row for row in entry["resources"] if row["uri"].endswith(".py"))["size"] = 6

    greeter.edit_entries(resize)
    document = comparison_document(compare(old, verify(greeter.http())))
    assert (document["verdict"], document["skills"][0]["concerns"]) == ("different", [])
    assert "Only the listed size changed, from 5 B to 6 B." in FORMATS[name].render(document)
