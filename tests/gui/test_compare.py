import json
import sys
from pathlib import Path

from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent
from PySide6.QtTest import QTest

from inspector.model.settings.target import ServerTarget
from tests.gui.conftest import marks_at, visible_rows
from tests.servers.scripted import skill_md
from tests.support import gated, write_tree

SDK_SERVER = (sys.executable, str(Path(__file__).parents[1] / "servers" / "sdk_server.py"))


def compared(user):
    view = user.window.compare
    user.until(lambda: view.comparison)
    return view


def test_demo_offers_its_next_release(user, tmp_path):
    user.open("demo")
    user.press("compare")
    view = compared(user)
    rows = {cells[0]: cells[-1] for cells in user.rows(view.tree)}
    assert (
        rows["firmware-rollout"],
        rows["meeting-notes"],
        rows["examples/refund-email.md"],
    ) == ("Added", "Removed", "Renamed")
    assert "Fixed findings (5)" in rows and "daily-report" not in rows
    assert all(
        words in view.detail.banner.text.text()
        for words in ("Users must approve again", "description changed", "new permissions")
    )
    user.pick("assets/example.png", tree=view.tree)
    user.until(lambda: [bool(image) for _, image in view.detail.pictures.pictures] == [True, True])
    user.click(view.filters.toggles["same"])
    assert ("daily-report", "", "Same") in user.rows(view.tree)
    user.click(view.swap)
    user.until(lambda: ("meeting-notes", "+223 B", "Added") in user.rows(view.tree))
    user.press("export")
    user.choose_path(tmp_path / "diff.json")
    user.until(lambda: "diff.json" in user.window.notice.text.text())
    assert json.loads((tmp_path / "diff.json").read_bytes())["old"]["name"] == "demo-next"


def test_edit_under_a_real_sdk_server_shows_its_line_without_a_click(user, tmp_path, apart):
    folder = write_tree(
        tmp_path / "skills",
        {"greet/SKILL.md": skill_md("greet", "Say hello.\n"), "other/SKILL.md": skill_md("other")},
    )
    user.open(apart(ServerTarget("sdk", command=(*SDK_SERVER, str(folder)))))
    user.press("source")
    user.choose_path(folder)
    user.until(lambda: user.space.current.result.capture.source)
    user.pick("other")
    user.watch()
    user.until(lambda: "Watching" in user.window.status_bar.connection.text())

    # Saved in one step, so that a rerun which is just starting cannot read half a file.
    write_tree(tmp_path, {"saved.md": skill_md("greet", "Say goodbye.\n")})
    (tmp_path / "saved.md").replace(folder / "greet/SKILL.md")
    user.until(lambda: user.space.panes.front == "Changes")
    assert user.until(user.space.changes.diff.changed_lines) == ["-5: Say hello.", "+5: Say goodbye."]
    skill, file = visible_rows(user.space.changes.tree)
    assert ([mark.word for mark in marks_at(skill)], file.data()) == (
        ["Users must approve again"],
        "SKILL.md",
    )
    user.until(lambda: user.marks().get("greet") == "Changed")  # once the run is saved
    assert ("greet", "Verified") in user.rows()
    assert user.tree.currentIndex().siblingAtColumn(0).data() == "other"
    user.button(user.space.changes, "Open in Compare")
    user.click(compared(user).go)
    assert ("greet", "+2 B", "Changed") in user.rows(compared(user).tree)
    user.do(lambda: QTest.keyClick(user.window.compare.tree, Qt.Key.Key_Escape))
    assert not user.window.pages.is_comparing


def test_a_shortcut_overrides_the_editing_keys_of_a_field(user):
    user.open("demo")
    for field in (user.window.address, user.space.navigator.filter):
        user.do(field.setFocus)
        # The offscreen platform binds no editing key to Ctrl+D, so Compare borrows one that it does bind.
        user.window.commands["compare"].setShortcut("Ctrl+A")
        user.do(lambda field=field: QTest.keyClick(field, Qt.Key.Key_A, Qt.KeyboardModifier.ControlModifier))
        assert user.window.pages.is_comparing
        user.press("compare")


def test_targets_with_the_same_name_get_unique_names_and_can_be_compared(user, tmp_path):
    for place in ("old", "new"):
        user.open(str(write_tree(tmp_path / place / "skills", {"greet/SKILL.md": skill_md("greet", place)})))
    assert [name for name, _ in user.rows()] == ["skills", "greet", "skills (2)", "greet"]
    user.press("compare")
    assert compared(user).comparison.differs


def test_watch_keeps_the_result_while_the_server_is_down(user, greeter, tmp_path, apart):
    down = tmp_path / "down"
    user.open(apart(gated(greeter, down)))
    user.watch()
    down.touch()
    greeter.notify("notifications/resources/list_changed")
    user.until(lambda: [status for _, status in user.rows()] == ["Retrying", "Verified"])
    user.pick("greet")
    assert "Showing the run from" in user.banner
    assert not user.window.commands["export"].isEnabled()
    user.press("watch")
    user.until(lambda: user.rows()[0][1] == "Out of date")
    user.press("watch")
    down.unlink()
    user.press("again")
    user.until(lambda: user.rows()[0][1] == "Passed")


def test_what_changed_since_last_time_is_one_click_after_a_restart(user, greeter):
    target = greeter.stdio()
    user.open(target)
    assert not user.window.commands["since"].isEnabled()
    user.quit()
    greeter.files["greet/new.md"] = b"new\n"
    user.launch()
    user.open(target)
    user.press("since")
    assert ("new.md", "+4 B", "Added") in user.rows(compared(user).tree)


def test_snapshot_report_and_copy_from_the_window(user, greeter, tmp_path):
    greeter.files["other/SKILL.md"] = skill_md("other")
    user.open(greeter.stdio())
    user.pick("greet")
    for action, name in (
        ("snapshot", "a.skillsnap"),
        ("export", "all.html"),
        ("export-skill", "one.json"),
        ("export-traffic", "t.jsonl"),
    ):
        user.press(action)
        user.choose_path(tmp_path / name)
        user.until(lambda name=name: name in user.window.notice.text.text())
    assert [skill["name"] for skill in json.loads((tmp_path / "one.json").read_text("utf-8"))["skills"]] == [
        "greet"
    ]
    assert "other" in (tmp_path / "all.html").read_text("utf-8") and "skills/list" in (
        tmp_path / "t.jsonl"
    ).read_text("utf-8")
    user.press("pull")
    user.choose_path(tmp_path)
    user.until(lambda: "Saved 1 of 1" in user.window.notice.text.text())
    assert (tmp_path / "greet" / "notes.md").read_bytes() == greeter.files["greet/notes.md"]

    user.press("close")
    greeter.requests.clear()
    dropped = QMimeData()
    dropped.setUrls([QUrl.fromLocalFile(tmp_path / "a.skillsnap")])
    event = QDropEvent(
        QPointF(), Qt.DropAction.CopyAction, dropped, Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier
    )
    user.do(lambda: user.window.dropEvent(event))
    user.settle()
    assert (
        user.rows() == [("a.skillsnap", "Passed"), ("greet", "Verified"), ("other", "Verified")]
        and not greeter.requests
    )


def test_a_script_that_one_side_could_not_read_says_so(user, greeter):
    greeter.files |= {"greet/run.sh": b"echo hi\n", "greet/copy.txt": b"echo hi\n"}
    user.open(greeter.http().url)
    greeter.served["greet/run.sh"] = None
    user.press("again")
    user.settle()
    user.press("since")
    view = compared(user)
    assert ("run.sh", "", "Unreadable") in user.rows(view.tree)
    user.pick("run.sh", tree=view.tree)
    assert "run.sh could not be read" in view.detail.banner.text.text()
    user.tab("Diff", view.detail.tabs)
    assert "could not be read on the new side" in view.detail.diff.canvas.outline.diff.summary
