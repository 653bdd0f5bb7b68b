"""What a review mark is bound to, and how marks are stored."""

import contextlib
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import pytest

from inspector.config.servers.saved_servers import remove_server, save_server, saved_servers
from inspector.diff.captures import compare
from inspector.diff.since_review import (
    MarkChecker,
    ReviewedFiles,
    contents_of,
    listing_digest,
    only_skill,
    served_digests,
)
from inspector.model.errors import InputError
from inspector.model.results.marks import Decision, ReviewMark
from inspector.model.settings.target import PathTarget
from inspector.store.marks import MarkStore, marks_key
from tests.servers.scripted import RpcError, skill_md
from tests.support import browse, verify, write_tree

SAMPLE = Path(__file__).parents[1] / "data" / "marks-v1.sqlite"
TIME = datetime(2026, 8, 3, 9, 30, tzinfo=UTC)


def mark_of(skill, decision=Decision.APPROVED, note="", target="t"):
    digests = (listing_digest(skill), served_digests(skill))
    return ReviewMark(target, "Test", skill.key, skill.label, decision, note, TIME, *digests)


def save(result, index=0, **more):
    skill = result.skills[index]
    mark = mark_of(skill, **more)
    MarkStore().put(mark, only_skill(result.capture, skill.skill))
    return mark


def state(mark, result):
    return MarkChecker(result.capture).state_of(mark, result.by_key[mark.skill])


def obstacle(result):
    return MarkChecker(result.capture).obstacle(result.skills[0])


def stored_bytes():
    return MarkStore().path.read_bytes()


def refuse_notes(params):
    return RpcError(-32603) if params["uri"].endswith("notes.md") else None


CHANGES = {
    "edited": lambda server: server.files.update({"greet/notes.md": b"other\n"}),
    "added": lambda server: server.files.update({"greet/run.sh": b"ls\n"}),
    "removed": lambda server: server.files.pop("greet/notes.md"),
    "renamed": lambda server: server.files.update({"greet/n.md": server.files.pop("greet/notes.md")}),
    "only served": lambda server: server.served.update({"greet/notes.md": b"one\nTWO\n"}),
    "only listed": lambda server: server.edit_entries(
        lambda e: e["frontmatter"].update({"allowed-tools": "Bash"})
    ),
    "dynamic": lambda server: server.dynamic.add("greet"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_any_change_ends_a_mark_and_shows_in_the_diff(greeter, change):
    before = verify(greeter.http())
    mark = save(before)
    assert (obstacle(before), state(mark, before)) == ("", "approved")
    CHANGES[change](greeter)
    after = verify(greeter.http())
    assert state(mark, after) == state(replace(mark, decision=Decision.REJECTED), after) == "changed"
    now = only_skill(after.capture, after.skills[0].skill)
    comparison = compare(contents_of(MarkStore().reviewed(mark)), contents_of(now))
    assert comparison.differs and comparison.complete and not comparison.new_findings


def test_the_order_of_the_manifest_and_other_skills_do_not_count(greeter):
    mark = mark_of(verify(greeter.http()).skills[0])
    greeter.edit_entries(lambda entry: entry["resources"].reverse())
    greeter.files["other/SKILL.md"] = skill_md("other")
    assert state(mark, verify(greeter.http())) == "approved"


def test_an_approval_is_not_shown_for_bytes_that_were_not_read(greeter):
    mark = mark_of(verify(greeter.http()).skills[0])
    listed = browse(greeter.http())
    assert state(mark, listed) == "unconfirmed" and "Not every file was read" in obstacle(listed)
    assert state(replace(mark, decision=Decision.REJECTED), listed) == "rejected"
    greeter.answer("resources/read", refuse_notes)
    assert state(mark, verify(greeter.http())) == "unconfirmed"


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (CHANGES["dynamic"], "It is dynamic"),
        (CHANGES["only served"], "do not match the listing: notes.md"),
        (lambda server: server.answer("resources/read", refuse_notes), "could be read: notes.md"),
        (lambda server: server.edit_entries(lambda e: e["resources"].pop()), "leaves out a file: notes.md"),
    ],
)
def test_a_skill_whose_bytes_are_not_certain_can_only_be_rejected(greeter, damage, reason):
    damage(greeter)
    result = verify(greeter.http())
    assert reason in obstacle(result)
    assert state(save(result, decision=Decision.REJECTED), result) == "rejected"


def test_a_hidden_file_stops_an_approval_only_if_the_skill_mentions_it(tmp_path):
    folder = PathTarget("f", write_tree(tmp_path, {"a/SKILL.md": skill_md("a"), "a/.run.sh": b"ls\n"}))
    assert obstacle(verify(folder)) == ""
    write_tree(tmp_path, {"a/SKILL.md": skill_md("a", "Run `.run.sh`.\n")})
    assert "a/.run.sh was left out" in obstacle(verify(folder))


def test_identical_files_name_a_rejected_one_first_and_skip_empty_ones(serve):
    files = {f"{name}/SKILL.md": skill_md(name) for name in "abc"}
    files |= {f"{name}/{path}": content for name in "abc" for path, content in (("x", b"same"), ("y", b""))}
    a, b, c = verify(serve(files).http()).skills
    approved, rejected = mark_of(a), mark_of(b, Decision.REJECTED, target="another")
    reviewed = ReviewedFiles([approved, rejected])
    assert [reviewed.identical_to(file, None) for file in c.files] == [
        [],
        [(rejected, "x"), (approved, "x")],
        [],
    ]
    assert reviewed.identical_to(b.files[1], rejected) == [(approved, "x")]


def test_only_the_bytes_that_a_mark_needs_are_kept(tmp_path):
    files = {"a/SKILL.md": skill_md("a", "FIRST"), "b/SKILL.md": skill_md("b", "OTHER")}
    folder = PathTarget("f", write_tree(tmp_path, files | {"a/x": b"SHARED", "b/x": b"SHARED"}))
    save(verify(folder))
    assert b"FIRST" in stored_bytes() and b"OTHER" not in stored_bytes()
    write_tree(tmp_path, {"a/SKILL.md": skill_md("a", "SECOND")})
    first, second = save(verify(folder)), save(verify(folder), 1)
    assert b"FIRST" not in stored_bytes() and MarkStore().all() == [first, second]
    MarkStore().clear("t", first.skill)
    assert b"SECOND" not in stored_bytes() and b"SHARED" in stored_bytes()
    MarkStore().clear("another")
    assert MarkStore().all() == [second]
    MarkStore().clear("t")
    assert MarkStore().all() == [] and b"SHARED" not in stored_bytes()


def test_removing_a_saved_server_removes_only_its_marks(greeter):
    result = verify(greeter.http())
    save_server(replace(greeter.http(), name="staging"))
    (saved,) = saved_servers()
    save(result, target=marks_key(saved.public))
    other = save(result)
    remove_server(saved)
    assert MarkStore().all() == [other]


def test_a_file_with_a_credential_is_not_stored(greeter):
    greeter.files["greet/notes.md"] = b"Use tok-4f9a8b7c6d5e"
    mark = save(verify(replace(greeter.http(), headers={"Authorization": "Bearer tok-4f9a8b7c6d5e"})))
    assert b"4f9a8b7c6d5e" not in stored_bytes()
    assert [item.reason for item in MarkStore().reviewed(mark).left_out] == ["it contains a credential"]


def test_writers_at_the_same_time_lose_nothing(serve):
    result = verify(serve({f"s{n}/SKILL.md": skill_md(f"s{n}") for n in range(8)}).http())
    with ThreadPoolExecutor(4) as pool:
        saved = list(pool.map(lambda index: save(result, index), range(8)))
    assert sorted(MarkStore().all(), key=saved.index) == saved


def run_sql(statement):
    def damage(path):
        with contextlib.closing(sqlite3.connect(path)) as database, database:
            database.execute(statement)

    return damage


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.write_bytes(b"not a database, but long enough to seem one" * 9),
        lambda path: path.write_bytes(path.read_bytes()[:5000]),
        run_sql("UPDATE marks SET mark = '{}'"),
        run_sql("UPDATE marks SET mark = replace(mark, 'approved', 'perhaps')"),
        run_sql("DROP TABLE marks"),
        run_sql("DELETE FROM marks_format"),
        run_sql("UPDATE marks_format SET version = 2"),
    ],
)
def test_a_damaged_or_newer_store_is_reported_and_never_written(greeter, damage):
    result = verify(greeter.http())
    save(result)
    damage(MarkStore().path)
    before = stored_bytes()
    for use in (MarkStore().all, lambda: save(result), lambda: MarkStore().clear("t")):
        with pytest.raises(InputError, match=r"Review marks are not available.*marks\.sqlite"):
            use()
    assert stored_bytes() == before


def test_the_first_format_still_opens_and_its_approval_still_applies(greeter):
    shutil.copy(SAMPLE, MarkStore().path)
    (mark,) = MarkStore().all()
    assert (mark.label, mark.decision, mark.note, mark.time) == ("greet", "approved", "Read it all", TIME)
    assert state(mark, verify(greeter.http())) == "approved"
    assert MarkStore().reviewed(mark).blobs.get(mark.served["notes.md"]) == b"one\ntwo\n"


def test_a_first_save_that_was_killed_leaves_no_damage(greeter, data_home, tmp_path_factory, monkeypatch):
    killed = tmp_path_factory.mktemp("killed")

    def copy_in_the_middle(opened):
        opened.database.execute("INSERT INTO blobs VALUES ('more than the cache', zeroblob(8000000))")
        for path in data_home.glob("marks.sqlite*"):
            shutil.copy(path, killed)

    monkeypatch.setattr("inspector.store.marks._delete_unused_bytes", copy_in_the_middle)
    save(verify(greeter.http()))
    monkeypatch.setenv("SKILLS_INSPECTOR_HOME", str(killed))
    assert stored_bytes() and MarkStore().all() == []
