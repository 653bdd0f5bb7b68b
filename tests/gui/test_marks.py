"""Reviewing skills in the window: marks, stepping, the diff since a review, and marks in reports."""

import asyncio
import json
import shutil
import sys
from dataclasses import replace
from functools import partial

import jsonschema
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QLineEdit

from inspector.store.marks import MarkStore
from tests.gui.conftest import visible_rows
from tests.gui.test_review_tab import follow
from tests.reports.test_schema import SCHEMA
from tests.servers.scripted import skill_md
from tests.support import run_cli, write_tree

CTRL_SHIFT = Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.ShiftModifier
FILES = {f"{name}/SKILL.md": skill_md(name) for name in "abc"} | {f"{name}/run.sh": b"ls\n" for name in "abc"}


@pytest.fixture
def folder(tmp_path):
    return write_tree(tmp_path / "skills", FILES)


def do(user, action):
    user.press(action)
    user.settle()


def with_note(user, action, note):
    user.press(action)
    dialog = user.dialog(QDialog)
    user.do(lambda: dialog.findChild(QLineEdit).setText(note))
    user.do(dialog.accept)
    user.settle()


def export(user, path, action="export"):
    user.press(action)
    user.choose_path(path)
    user.settle()
    return path.read_text("utf-8")


def test_a_review_by_keys_survives_a_restart(user, folder):
    user.open_active(str(folder))
    navigator = user.space.navigator
    user.pick("a")
    assert not (navigator.progress.isVisible() or navigator.chips["Unreviewed"].isVisible())
    assert not (user.detail.marks.isVisible() or MarkStore().path.exists())
    assert user.detail.marks.control.text() == "Approve or Reject"
    user.key(Qt.Key.Key_A, CTRL_SHIFT)
    user.settle()
    assert user.space.place.skill.label == "b"
    with_note(user, "reject", "Runs a script")
    user.do(user.window.activateWindow)
    user.until(user.window.isActiveWindow)
    user.key(Qt.Key.Key_F9)
    assert user.space.place.skill.label == "c"

    user.quit()
    user.launch()
    user.until(lambda: user.space.place and user.space.place.skill)
    user.settle()
    assert user.space.place.skill.label == "c"
    navigator = user.space.navigator
    assert user.marks() == {"a": "Approved", "b": "Rejected"}
    assert navigator.progress.text() == "1 approved · 1 rejected · 1 left"
    user.pick("b", "run.sh")
    assert user.detail.marks.control.text() == "Rejected"
    assert user.detail.marks.decision.text().endswith("“Runs a script”")
    do(user, "clear-mark")
    user.click(navigator.chips["Unreviewed"])
    assert [name for name, _ in user.rows()][1:] == ["b", "c"]
    user.pick("c")
    do(user, "approve-next")
    assert user.space.place.skill.label == "b"
    do(user, "approve-next")
    assert "Review complete: 3 approved." in user.window.notice.text.text()


def test_a_changed_skill_says_so_and_one_click_shows_the_diff(user, folder):
    user.open(str(folder))
    user.pick("a")
    do(user, "approve")
    write_tree(folder, {"a/run.sh": b"rm -r .\n"})
    do(user, "again")
    user.pick("a", "run.sh")
    assert user.marks() == {"a": "Changed since review", "run.sh": "Changed since review"}
    assert user.space.navigator.progress.text() == "3 left (1 changed)"
    user.click(user.detail.marks.changes)
    assert user.until(user.window.compare.detail.diff.changed_lines) == ["-1: ls", "+1: rm -r ."]
    assert user.window.compare.comparison.complete
    user.click(user.window.compare.approve)
    user.settle()
    assert user.marks() == {"a": "Approved"} and user.space.isVisible()


def test_the_overview_leads_to_each_changed_skill_and_its_diff_to_a_decision(user, folder):
    user.open(str(folder))
    for name in "ab":
        user.pick(name)
        do(user, "approve")
        write_tree(folder, {f"{name}/run.sh": b"rm -r .\n"})
    do(user, "again")
    user.show_target()
    assert "2 skills changed since you reviewed them" in user.verdict
    follow(user, user.detail.overview.verdict, "Show the first")
    user.until(user.window.compare.reject.isVisible)
    user.click(user.window.compare.reject)
    user.do(user.dialog(QDialog).accept)
    user.settle()
    assert user.marks() == {"a": "Rejected", "b": "Changed since review"}
    user.show_target()
    assert "b changed since you approved it" in user.verdict


def test_a_decision_in_a_diff_is_only_for_the_version_in_that_diff(user, folder):
    user.open(str(folder))
    user.pick("a")
    do(user, "approve")
    write_tree(folder, {"a/run.sh": b"pwd\n"})
    do(user, "again")
    do(user, "since-review")
    compare = user.window.compare
    since_review = compare.new.text
    for text, is_offered in ((str(folder), False), (since_review, True)):
        user.do(partial(compare.new.setCurrentText, text))
        user.click(compare.go)
        user.settle()
        assert compare.approve.isVisible() == user.window.commands["approve"].isEnabled() == is_offered
    write_tree(folder, {"a/run.sh": b"rm -r .\n"})
    user.do(lambda: user.window.worker.start(user.space.current.verify()))
    user.settle()
    user.click(compare.approve)
    user.settle()
    assert user.marks() == {"a": "Changed since review"}
    write_tree(folder, {"a/run.sh": b"pwd\n"})
    do(user, "again")
    assert user.marks() == {"a": "Approved"}


def test_a_restart_reopens_a_plugin_without_its_servers_and_skips_a_missing_one(user, tmp_path):
    started = tmp_path / "started"
    server = {"command": sys.executable, "args": ["-c", f"open({str(started)!r}, 'w')"]}
    files = {
        ".claude-plugin/plugin.json": b'{"name": "plugin"}',
        ".mcp.json": json.dumps({"mcpServers": {"own": server}}).encode(),
        "skills/a/SKILL.md": skill_md("a"),
    }
    plugin = write_tree(tmp_path / "plugin", files)
    user.open(str(plugin))
    user.quit()
    user.launch()
    user.until(lambda: user.space.current and user.space.current.result)
    user.settle()
    assert [opened.typed for opened in user.space.targets] == [str(plugin)] and not started.exists()
    user.quit()
    shutil.rmtree(plugin)
    user.launch()
    user.until(user.do(lambda: asyncio.ensure_future(user.window.all_targets.restore_place())).done)
    assert user.window.pages.is_at_home and not user.window.notice.isVisible()


def test_a_file_that_an_approved_skill_also_has_is_not_called_rejected(user, folder):
    user.open(str(folder))
    line = user.detail.marks.identical
    user.pick("a")
    with_note(user, "reject", "")
    user.pick("b")
    assert line.text() == "run.sh is also in a, a skill that you rejected."
    do(user, "approve")
    assert not line.isVisible()
    user.pick("c")
    assert line.text() == "Skills that you reviewed also have 1 of its 2 files."


def test_other_bytes_under_the_same_listing_are_not_approved(user, greeter):
    user.open(greeter.http())
    user.pick("greet")
    do(user, "approve")
    do(user, "browse")
    assert user.marks()["greet"] == "Not checked since review"
    greeter.served["greet/notes.md"] = b"one\nTWO\n"
    do(user, "verify")
    user.pick("greet")
    do(user, "approve-next")
    assert "greet cannot be approved. The served bytes do not match" in user.window.notice.text.text()
    assert user.marks()["greet"] == "Changed since review"


def test_a_note_is_for_the_version_that_was_on_screen_when_its_dialog_opened(user, folder):
    user.open(str(folder))
    user.pick("a")
    user.press("approve-note")
    dialog = user.dialog(QDialog)
    write_tree(folder, {"a/run.sh": b"rm -r .\n"})
    before = user.space.current.result
    user.press("again")
    user.until(lambda: user.space.current.result is not before)
    user.do(dialog.accept)
    user.settle()
    assert user.marks()["a"] == "Changed since review"


def test_identical_files_are_pointed_out_across_targets(user, folder, serve):
    user.open(str(folder))
    user.pick("a")
    with_note(user, "reject", "")
    user.open(serve({"z/SKILL.md": skill_md("z"), "z/go.sh": b"ls\n"}).http())
    user.pick("z", "go.sh")
    assert user.marks() == {"a": "Rejected", "go.sh": "Also in a rejected skill"}
    sentence = "This file is also run.sh in a on skills, a skill that you rejected."
    assert user.detail.marks.identical.text() == sentence


def test_another_windows_marks_are_kept_and_shown(user, folder):
    user.open(str(folder))
    user.pick("a")
    do(user, "approve")
    (mark,) = MarkStore().all()
    MarkStore().put(replace(mark, skill="skill://b/SKILL.md"), MarkStore().reviewed(mark))
    user.pick("c")
    do(user, "approve")
    assert user.marks() == {"a": "Approved", "b": "Changed since review", "c": "Approved"}
    user.press("clear-marks")
    user.button(user.dialog(QDialog), "Clear")
    user.settle()
    assert user.marks() == {} and MarkStore().all() == []


def test_a_damaged_store_is_reported_and_the_rest_still_works(user, folder, tmp_path):
    MarkStore().path.write_bytes(b"damaged" * 100)
    user.quit()
    user.launch()
    user.until(lambda: "Review marks are not available" in user.window.notice.text.text())
    user.open(str(folder))
    user.pick("a")
    do(user, "approve-next")
    assert user.window.notice.isVisible() and user.space.place.skill.label == "a"
    assert "Passed" in export(user, tmp_path / "r.md")
    assert "Review marks are not available" in user.window.notice.text.text()
    assert MarkStore().path.read_bytes() == b"damaged" * 100


def test_reports_have_the_marks_and_nothing_else_changes(user, folder, tmp_path):
    user.open(str(folder))
    before = json.loads(export(user, tmp_path / "before.json"))
    user.pick("a")
    with_note(user, "reject", "<script>x</script> *no* @someone")
    user.pick("b")
    do(user, "approve")

    after = json.loads(export(user, tmp_path / "after.json"))
    jsonschema.validate(after, SCHEMA)
    rejected, approved, unmarked = (skill.pop("mark", None) for skill in after["skills"])
    assert (rejected["state"], approved["state"], unmarked) == ("rejected", "approved", None)
    assert after == before and after["verdict"] == "passed"
    page = export(user, tmp_path / "r.html")
    assert "&lt;script&gt;x" in page and "<script>" not in page and rejected["time"][:10] in page
    assert "2 of 3 reviewed, 1 rejected" in page
    text = export(user, tmp_path / "r.md")
    assert r"\<script\>x\</script\> \*no\* `@someone`" in text and "- Not reviewed: `c`" in text
    combined = json.loads(export(user, tmp_path / "all.json", "export-all"))
    jsonschema.validate(combined, SCHEMA)
    assert "2 of 3 reviewed, 1 rejected" in combined["targets"][0]["remark"]
    assert combined["verdict"] == "passed" and combined["reports"][0]["skills"][0]["mark"] == rejected

    run = run_cli("verify", folder, "--format", "json")
    assert run.returncode == 0 and not any("mark" in skill for skill in json.loads(run.stdout)["skills"])


def test_the_last_result_from_the_history_has_its_marks(user, greeter, tmp_path):
    user.open(greeter.stdio())
    user.pick("greet")
    do(user, "approve")
    user.quit()
    user.launch()
    user.settle()
    assert user.space.current.state.is_stored and user.marks() == {"greet": "Approved"}
    (report,) = json.loads(export(user, tmp_path / "all.json", "export-all"))["reports"]
    assert report["skills"][0]["mark"]["state"] == "approved"


def test_an_approval_does_not_pass_a_failed_skill(user, folder, tmp_path):
    shutil.move(folder / "a", folder / "wrong-name")
    user.open(str(folder))
    user.pick("wrong-name")
    rows = user.rows()
    do(user, "approve")
    assert user.marks()["wrong-name"] == "Approved" and user.rows() == rows
    assert json.loads(export(user, tmp_path / "r.json"))["verdict"] == "failed"
    assert run_cli("verify", folder).returncode == 1


def test_a_credential_in_a_note_or_a_file_is_never_stored_or_exported(user, greeter, tmp_path):
    secret = "tok-4f9a8b7c6d5e3a2b"
    greeter.files["greet/notes.md"] = secret.encode()
    user.open(f"{greeter.http().url}?token={secret}")
    user.pick("greet")
    with_note(user, "approve-note", f"Has {secret}")
    assert user.marks() == {"greet": "Approved"}
    assert secret.encode() not in MarkStore().path.read_bytes()
    assert "Has ***" in export(user, tmp_path / "r.html")


def test_the_tree_scrolls_to_a_new_target_and_its_skills(user, folder, tmp_path):
    many = write_tree(tmp_path / "many", {f"s{n}/SKILL.md": skill_md(f"s{n}") for n in range(60)})
    user.open(str(many))
    user.open(str(folder))
    in_view = user.tree.viewport().rect().contains
    shown = [row.data() for row in visible_rows(user.tree) if in_view(user.tree.visualRect(row).center())]
    assert shown[-4:] == ["skills", "a", "b", "c"]
