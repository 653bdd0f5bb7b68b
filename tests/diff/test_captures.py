import json

import pytest

from inspector.diff.captures import compare
from inspector.model.settings.target import PathTarget, ServerTarget
from inspector.reports.comparison import comparison_document
from tests.servers.scripted import SILENCE, skill_md
from tests.support import browse, cause, run_cli, statuses, verify, write_tree

MAIN, NOTES = "greet/SKILL.md", "greet/notes.md"


def with_silence(server):
    """Run so that only the unanswered request times out. A busy machine needs a longer timeout."""
    for seconds in (0.5, 5, 30):
        result = verify(server.http(timeout=seconds))
        if statuses(result).get(MAIN) == "verified":
            break
    assert statuses(result)[MAIN] == "verified"
    return result


def changes(comparison):
    return {
        skill.skill.label: (
            str(skill.change),
            skill.approval_revoked,
            {f.file.path: str(f.change) for f in skill.files if f.change != "same"},
        )
        for skill in comparison.skills
    }


@pytest.fixture
def after(greeter):
    """Return a function that compares the changed server with its earlier state."""
    target = greeter.http()
    old = verify(target)
    return lambda: compare(old, verify(target))


def test_unchanged(after):
    comparison = after()
    assert (comparison.differs, comparison.complete) == (False, True)


def test_files_added_changed_and_renamed(greeter, after):
    greeter.files["greet/moved.md"] = greeter.files.pop(NOTES)
    greeter.files |= {
        "greet/new.md": b"x",
        MAIN: skill_md("greet", description="Other.", extra="allowed-tools: Bash\n"),
    }
    comparison = after()
    assert changes(comparison) == {
        "greet": ("changed", True, {"SKILL.md": "changed", "moved.md": "renamed", "new.md": "added"})
    }
    assert [
        "description" in comparison.skills[0].callouts[1],
        "Bash" in comparison.skills[0].callouts[0],
    ] == [True, True]
    files = comparison_document(comparison)["skills"][0]["files"]
    assert {(file["path"], file["change"]) for file in files} >= {
        ("notes.md", "removed"),
        ("moved.md", "added"),
    }


def test_skill_moved_under_a_prefix_is_renamed(greeter, after):
    greeter.files = {f"team/{path}": content for path, content in greeter.files.items()}
    assert changes(after()) == {"team/greet": ("renamed", True, {})}


def test_served_bytes_under_an_unchanged_listing(greeter, after):
    greeter.served[NOTES] = b"other"
    comparison = after()
    assert changes(comparison) == {"greet": ("changed", False, {"notes.md": "changed"})}
    assert [each.rule for each in comparison.new_findings] == ["digest-mismatch"]
    assert [each.rule for each in compare(comparison.new, comparison.old).fixed_findings] == [
        "digest-mismatch"
    ]


def test_other_spelling_is_the_same_file(greeter, after):
    greeter.edit_entries(lambda entry: entry["resources"][1].update(uri="skill://greet/n%6Ftes.md"))
    assert changes(after()) == {"greet": ("same", False, {})}


def test_unread_is_never_the_same(greeter):
    old = verify(greeter.http())
    greeter.answer("resources/read", lambda params: SILENCE if "notes" in params["uri"] else None)
    for new in (
        with_silence(greeter),
        browse(greeter.http()),
        verify(ServerTarget("gone", command=("no-such-command",))),
    ):
        comparison = compare(old, new)
        assert (comparison.differs, comparison.complete, changes(comparison)["greet"][0]) == (
            False,
            False,
            "unknown",
        )


def test_folder_matches_by_path_and_then_by_name(serve, tmp_path):
    files = {
        "a/greet/SKILL.md": skill_md("greet"),
        "b/greet/SKILL.md": skill_md("greet", "other"),
        "solo/SKILL.md": skill_md("solo"),
    }
    server = serve(
        {path.replace("solo/", "deep/solo/"): content for path, content in files.items()}, scheme="docs"
    )
    comparison = compare(verify(PathTarget("folder", write_tree(tmp_path, files))), verify(server.http()))
    assert [skill.change for skill in comparison.skills] == ["same"] * 3 and comparison.complete


@pytest.mark.parametrize(
    ("scope", "second", "warns"),
    [
        ("public", "token-two-2222", True),
        ("private", "token-two-2222", False),
        ("public", "token-one-1111", False),
    ],
)
def test_public_listing_that_differs_by_caller(greeter, scope, second, warns):
    greeter.edit("skills/list", lambda result, _: result.update(cacheScope=scope))
    url = greeter.http().url
    old = verify(ServerTarget("one", url=url, headers={"Authorization": "Bearer token-one-1111"}))
    greeter.files["admin/SKILL.md"] = skill_md("admin")
    new = verify(ServerTarget("two", url=url, headers={"Authorization": f"Bearer {second}"}))
    assert bool(compare(old, new).warnings) == warns


@pytest.mark.parametrize(
    ("disk", "listed", "served", "odd"),
    [
        (b"a", b"a", b"a", None),
        (b"b", b"a", b"a", "disk"),
        (b"a", b"b", b"a", "listing"),
        (b"a", b"a", b"b", "served"),
        (b"a", b"b", b"c", "all"),
    ],
)
def test_odd_one_out(greeter, tmp_path, disk, listed, served, odd):
    greeter.files[NOTES], greeter.served[NOTES] = listed, served
    result = verify(greeter.http(source=write_tree(tmp_path, greeter.files | {NOTES: disk})))
    assert result.skills[0].file("skill://greet/notes.md").disk.odd == odd
    if odd == "served":
        assert cause(result) == ("served-copy-differs", True)


def test_diff_against_a_saved_listing(greeter, tmp_path):
    url, baseline = greeter.http().url, tmp_path / "baseline.json"
    baseline.write_text(first := run_cli("list", url, "--format", "json").stdout, "utf-8")
    assert run_cli("list", url, "--format", "json").stdout == first
    greeter.served[NOTES] = b"not looked at"
    equal = run_cli("diff", baseline, url)
    assert equal.returncode == 0 and "only the listings were compared" in equal.stdout
    assert not greeter.asked("resources/read")
    greeter.files[NOTES] = b"edited"
    different = run_cli("diff", baseline, url, "--format", "json")
    (skill,) = json.loads(different.stdout)["skills"]
    assert (different.returncode, skill["change"], skill["approval_revoked"]) == (1, "changed", True)
    assert [(file["uri"], file["change"]) for file in skill["files"]] == [
        ("skill://greet/notes.md", "changed")
    ]


@pytest.mark.parametrize("had_unlisted_file", [True, False])
def test_unanswered_directory_read_is_neither_the_same_nor_a_removal(greeter, had_unlisted_file):
    greeter.served = {"greet/extra.md": b"x"} if had_unlisted_file else {}
    old = verify(greeter.http())
    greeter.answer("resources/directory/read", lambda _: SILENCE)
    comparison = compare(old, new := with_silence(greeter))
    assert (comparison.differs, comparison.complete, new.skills[0].status) == (False, False, "unchecked")


@pytest.mark.parametrize(
    "edit",
    [
        lambda entry: entry["resources"].append(entry["resources"][1] | {"digest": "sha256:" + "0" * 64}),
        lambda entry: entry["resources"].append(None),
        lambda entry: entry.pop("frontmatter"),
    ],
)
def test_any_change_to_an_entry_is_a_difference(greeter, after, edit):
    greeter.edit_entries(edit)
    assert after().differs


def test_one_skill_is_compared_under_the_servers_uri(serve, tmp_path):
    files = {"a/SKILL.md": skill_md("a"), "b/SKILL.md": skill_md("b")}
    url = serve({f"acme/{path}": content for path, content in files.items()}).http().url
    folder, one = (
        write_tree(tmp_path / "skills", files | {"b/more.md": b"x"}),
        ("--skill", "skill://acme/a/SKILL.md"),
    )
    run_cli("list", url, *one, "-o", tmp_path / "one.json")
    run_cli("list", folder, "-o", tmp_path / "folder.json")
    for old in (folder, tmp_path / "one.json", tmp_path / "folder.json"):
        assert run_cli("diff", old, url, *one).returncode == 0
    assert run_cli("diff", tmp_path / "one.json", url).returncode == 3


def test_masked_baseline_equals_its_server(greeter, tmp_path):
    greeter.files[MAIN] = skill_md("greet", description="Tunes postgres.")
    target = ("--env", "PGPASSWORD=postgres", "--", *greeter.stdio().command)
    run_cli("list", "-o", tmp_path / "baseline.json", *target)
    assert run_cli("diff", tmp_path / "baseline.json", *target).returncode == 0
