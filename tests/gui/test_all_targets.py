"""Home: the user's servers with their last results, verified and exported together."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path

import pytest
from PySide6.QtCore import QEvent, QPoint, Qt
from PySide6.QtGui import QHelpEvent
from PySide6.QtWidgets import QApplication, QDialog, QLabel, QMenu, QPushButton, QToolTip

from inspector.config.servers import keyring_store
from inspector.config.servers.saved_servers import save_server, saved_servers
from inspector.gui.dialogs.project_server import ProjectServerDialog
from inspector.gui.dialogs.server_form import ServerForm
from inspector.gui.home import rows as home_rows
from inspector.gui.home.columns import CHANGES, COLUMNS, RUNS, row_badge
from inspector.inspection import session, side_by_side
from inspector.model.settings.target import ServerTarget
from inspector.store import capture_json
from inspector.store.history import History
from inspector.store.marks import MarkStore
from tests.gui.conftest import click_at
from tests.gui.test_next_steps import browser, guarded  # noqa: F401
from tests.servers.scripted import SILENCE, skill_md
from tests.store.test_history import record
from tests.support import write_tree

SECRET = "tok-9f8e7d6c5b4a"
GREET = "skill://greet/SKILL.md"


def idle(user):
    user.until(lambda: not user.window.pages.is_busy and not user.window.worker._tasks)
    user.do(user.space.refresh)


def restart(user):
    user.quit()
    user.launch()
    idle(user)


def shown(user, *titles):
    """The text of these columns, by the server's name."""
    home = user.window.pages.home
    assert home.isVisible()
    columns = [column for title in titles for column in COLUMNS if column.title == title]
    return {row.name: " | ".join(each.cell(row).text for each in columns) for row in home.table.items}


def cell(user, name, column=COLUMNS[0]):
    table = user.window.pages.home.table
    number = [row.name for row in table.items].index(name)
    return table.visualRect(table.model().index(number, COLUMNS.index(column)))


def click(user, name, column=COLUMNS[0]):
    user.do(lambda: click_at(user.window.pages.home.table, cell(user, name, column).center()))
    idle(user)


def press_on(user, name, key, modifiers=Qt.KeyboardModifier.NoModifier):
    table = user.window.pages.home.table
    user.do(user.window.activateWindow)
    user.until(user.window.isActiveWindow)
    user.do(table.setFocus)
    user.do(lambda: table.choose(next(row for row in table.items if row.name == name)))
    user.key(key, modifiers)


def verify_all(user):
    user.click(user.window.pages.home.verify_all)
    idle(user)


def exported(user, path):
    user.press("export")
    user.choose_path(path)
    user.until(path.exists)
    return json.loads(path.read_bytes())


def verdicts(report):
    return {row["name"]: row["verdict"] for row in report["targets"]}


@pytest.fixture
def saved(user, greeter, serve):
    """Save a server under each name, and verify them all once."""

    def save(*names, **options):
        servers = [serve(dict(greeter.files)) for _ in names]
        for name, server in zip(names, servers, strict=True):
            save_server(ServerTarget(name, url=server.http().url, **options))
        restart(user)
        assert set(shown(user, "Result").values()) == {"Not checked"}
        verify_all(user)
        return servers

    return save


def test_the_morning_check(user, saved, tmp_path):
    _, down, edited, broken = saved("fine", "down", "edited", "broken")
    down.close()
    edited.files["greet/notes.md"] = b"new\n"
    broken.served["greet/notes.md"] = b"other\n"
    restart(user)
    assert set(shown(user, "Result", "Checked", "Skills").values()) == {"Passed | just now | 1"}

    expected = {
        "fine": "Passed | ",
        "down": "Unreachable | ",
        "edited": "Passed | 1 skill changed",
        "broken": "Failed | 1 skill changed",
    }
    for step in (verify_all, verify_all, restart):
        step(user)
        assert shown(user, "Result", CHANGES.title) == expected
    summary = "1 unreachable, 1 failed, 2 passed · 2 changed since you last looked"
    assert user.window.pages.home.summary.text() == summary

    viewport = user.window.pages.home.table.viewport()
    for step, word in enumerate(("Passed", "Unreachable")):
        area = cell(user, "down", RUNS)
        at = QPoint(area.left() + 15 + 16 * step, area.center().y())
        QApplication.sendEvent(viewport, QHelpEvent(QEvent.Type.ToolTip, at, viewport.mapToGlobal(at)))
        assert f"{word}, just now" in QToolTip.text()
    QToolTip.hideText()

    report = exported(user, tmp_path / "all.json")
    assert list(verdicts(report).values()) == ["passed", "incomplete", "passed", "failed"]
    assert all("checked 2" in row["remark"] for row in report["targets"])

    click(user, "broken")
    assert user.verdict.startswith("1 of 1 skill fails") and "greet/notes.md" in user.banner
    assert user.space.navigator.chips["Failed"].text() == "Failed 2"  # a skill, and the server that is down
    user.press("home")
    click(user, "edited", CHANGES)
    (skill,) = user.window.compare.comparison.skills
    assert [file.file.path for file in skill.files if file.change.differs] == ["notes.md"]
    user.button(user.window.compare, "Close")
    assert user.window.pages.home.isVisible()
    restart(user)
    assert shown(user, "Result", CHANGES.title) == expected | {"edited": "Passed | "}


def test_opening_sends_nothing_and_returns_to_the_last_place(user, saved, monkeypatch):
    (server,) = saved("a", headers={"X-Api-Key": SECRET})
    server.requests.clear()
    with monkeypatch.context() as patch:
        patch.setattr(keyring_store, "load", pytest.fail)
        with monkeypatch.context() as summaries_only:
            summaries_only.setattr(capture_json, "decode", pytest.fail)
            restart(user)
        click(user, "a")
        user.pick("greet", "notes.md")
        user.tab("Manifest")
        restart(user)
        place = user.space.place
        assert user.space.isVisible() and user.detail.tabs.front == "Manifest"
        assert (place.opened.name, place.key, place.uri) == ("a", GREET, "skill://greet/notes.md")
        assert not server.requests

    server.files["greet/notes.md"] = SECRET.encode()
    user.press("again")
    idle(user)
    assert place.opened.target.headers == {"X-Api-Key": SECRET}
    assert place.opened.state.result.capture.secrets.mask(SECRET) == "***"
    assert place.opened.unseen == {GREET: "changed"} and not place.opened.state.is_stored


def test_back_leads_to_no_server_that_was_only_verified(user, saved):
    saved("one", "two", "three")
    click(user, "two")
    assert not user.detail.heading.back.isEnabled()


def test_an_open_folder_is_not_also_offered_as_recent(user, tmp_path):
    for name in ("first", "second"):
        user.open(str(write_tree(tmp_path / name, {"a/SKILL.md": skill_md("a")})))
    user.press("close")
    user.press("home")
    offered = {each.text() for each in user.window.pages.home.findChildren(QPushButton) if each.isVisible()}
    assert list(shown(user)) == ["first"] and offered & {"first", "second"} == {"second"}


def test_a_watch_of_a_stored_result_verifies_first(user, saved):
    (server,) = saved("a")
    restart(user)
    click(user, "a")
    server.served["greet/notes.md"] = b"other\n"
    user.watch()
    assert user.space.current.result.verdict == "failed"


def test_the_menu_of_a_row_marks_its_changes_as_seen(user, saved):
    (server,) = saved("a")
    server.files["new/SKILL.md"] = skill_md("new")
    verify_all(user)
    restart(user)
    assert shown(user, CHANGES.title) == {"a": "1 skill added"}
    table = user.window.pages.home.table
    press_on(user, "a", Qt.Key.Key_Down)
    user.do(lambda: table.customContextMenuRequested.emit(cell(user, "a").center()))
    menu = user.dialog(QMenu)
    actions = {action.text(): action for action in menu.actions()}
    assert "Edit…" in actions and "Save…" not in actions
    user.do(menu.close)
    user.do(actions["Mark Changes as Seen"].trigger)
    idle(user)
    assert shown(user, CHANGES.title) == {"a": ""}


def test_a_pass_says_if_a_host_loses_skills(user, serve):
    save_server(ServerTarget("a", url=serve({"a/SKILL.md": skill_md("a")}, modern=False).http().url))
    restart(user)
    verify_all(user)
    restart(user)
    assert shown(user, "Result") == {"a": "Passed"} and "would load no skill" in shown(user, "Details")["a"]
    assert "a host may lose skills" in user.window.pages.home.summary.text()


def test_a_history_of_the_release_gives_a_row(user, data_home):
    target, _ = save_server(ServerTarget("old", url="http://127.0.0.1:1/mcp"))
    (data_home / "history").mkdir()
    sample = Path(__file__).parents[1] / "data" / "history-v1.sqlite"
    shutil.copy(sample, data_home / "history" / f"{target.saved_id}.sqlite")
    restart(user)
    assert shown(user, "Result") == {"old": "Passed"}
    click(user, "old")
    assert [row[:2] for row in user.rows()][1:] == [("greet", "Verified")]


def test_a_server_that_cannot_be_opened_or_is_not_trusted_hides_no_other(user, greeter, serve, tmp_path):
    refused = serve(greeter.files)
    urls = {
        "unset": "http://127.0.0.1:${NOT_SET}/mcp",
        "refused": refused.http().url,
        "good": greeter.http().url,
    }
    tables = [f'[servers.{name}]\nurl = "{url}"\n' for name, url in urls.items()]
    (tmp_path / "skills-inspector.toml").write_text("".join(tables))
    user.do(lambda: user.window.worker.start(user.window.projects.look_in(tmp_path)))
    user.until(user.window.pages.home.isVisible)
    click(user, "refused")
    user.button(user.detail, "Verify")
    user.button(user.dialog(ProjectServerDialog), "Cancel")
    user.press("home")
    user.click(user.window.pages.home.verify_all)
    user.button(user.dialog(ProjectServerDialog), "Cancel")
    user.button(user.dialog(ProjectServerDialog), "Connect")
    idle(user)
    assert shown(user, "Result") == {"unset": "Not opened", "refused": "Not opened", "good": "Passed"}
    assert "NOT_SET" in shown(user, "Details")["unset"] and not refused.requests
    expected = {"good": "passed", "unset": "incomplete", "refused": "incomplete"}
    assert verdicts(exported(user, tmp_path / "all.json")) == expected


def test_open_targets_are_verified_too_and_each_is_listed_once(user, greeter, serve, tmp_path):
    save_server(ServerTarget("a", url=greeter.http().url))
    (tmp_path / "own").mkdir()
    (tmp_path / "own" / "SKILL.md").write_bytes(skill_md("own"))
    user.open("a")
    user.open(str(tmp_path / "own"))
    user.open(serve(greeter.files).http(), "browse")
    user.press("home")
    assert list(verdicts(exported(user, tmp_path / "1.json")).values()) == ["passed", "passed", "incomplete"]
    greeter.served["greet/notes.md"] = b"other\n"
    verify_all(user)
    assert list(verdicts(exported(user, tmp_path / "2.json")).values()) == ["failed", "passed", "passed"]


def test_a_command_typed_long_ago_runs_only_when_asked_for(user, greeter, monkeypatch):
    user.open(greeter.stdio())
    user.press("home")
    greeter.requests.clear()
    monkeypatch.setattr(home_rows, "_FORGOTTEN_AFTER", timedelta(0))
    restart(user)
    verify_all(user)
    ((name, details),) = shown(user, "Details").items()
    assert "Verify All skips" in details and not greeter.requests
    press_on(user, name, Qt.Key.Key_F5)
    idle(user)
    assert greeter.requests and user.window.pages.home.isVisible()
    press_on(user, name, Qt.Key.Key_Delete)
    idle(user)
    assert user.window.pages.welcome.isVisible()


def test_a_recent_server_is_saved_with_its_history_and_removed(user, greeter):
    user.open(greeter.http())
    user.press("home")
    restart(user)
    (name,) = shown(user)
    press_on(user, name, Qt.Key.Key_S, Qt.KeyboardModifier.ControlModifier)
    form = user.dialog(ServerForm)
    user.type(form.name, "mine")
    user.click(form.save)
    idle(user)
    assert shown(user, "Result") == {"mine": "Passed"}
    press_on(user, "mine", Qt.Key.Key_Delete)
    user.button(user.dialog(QDialog), "Remove")
    idle(user)
    assert not saved_servers() and user.window.pages.welcome.isVisible()


def test_stop_also_stops_the_servers_that_wait(user, greeter, serve, monkeypatch):
    monkeypatch.setattr(side_by_side, "MAX_AT_ONCE", 1)
    slow = serve({"a/SKILL.md": skill_md("a")})
    slow.answer("resources/read", lambda _: SILENCE)
    for name, server in (("a", slow), ("b", greeter)):
        save_server(ServerTarget(name, url=server.http().url))
    restart(user)
    user.press("verify-all")
    user.until(lambda: slow.asked("resources/read") and shown(user, "Result")["b"] == "Waiting…")
    user.until(user.window.commands["stop"].isEnabled)
    user.press("stop")
    idle(user)
    assert shown(user, "Result") == {"a": "Not checked", "b": "Not checked"} and not greeter.requests
    assert user.window.pages.home.verify_all.isEnabled()


@pytest.mark.parametrize("is_moved", [True, False])
def test_a_server_that_is_edited_to_another_address_has_no_result(user, saved, serve, is_moved):
    saved("a")
    restart(user)
    press_on(user, "a", Qt.Key.Key_F2)
    form = user.dialog(ServerForm)
    user.type(form.name, "b")
    if is_moved:
        user.type(form.address, serve({"new/SKILL.md": skill_md("new")}).http().url)
    user.click(form.save)
    for step in (idle, restart):
        step(user)
        assert shown(user, "Result") == {"b": "Not checked" if is_moved else "Passed"}
    verify_all(user)
    assert bool(shown(user, CHANGES.title)["b"]) is is_moved
    assert len(user.space.targets[0].state.history) == 2


def test_marks_follow_a_server_that_is_saved_and_are_counted_before_it_is_removed(user, greeter):
    user.open(greeter.http())
    user.pick("greet")
    user.press("approve")
    user.settle()
    user.press("home")
    press_on(user, *shown(user), Qt.Key.Key_S, Qt.KeyboardModifier.ControlModifier)
    form = user.dialog(ServerForm)
    user.type(form.name, "mine")
    user.click(form.save)
    user.settle()
    assert user.space.current.name == "mine" and user.marks() == {"greet": "Approved"}
    (mark,) = MarkStore().all()
    assert MarkStore().reviewed(mark).skills
    user.press("home")
    press_on(user, "mine", Qt.Key.Key_Delete)
    dialog = user.dialog(QDialog)
    assert "You will lose 1 review mark" in dialog.findChild(QLabel).text()
    user.button(dialog, "Cancel")
    assert MarkStore().all()


@pytest.mark.parametrize("outcome", ["Passed", "Failed"])
def test_a_stored_result_without_its_secret_files_keeps_its_verdict(user, saved, data_home, outcome):
    (server,) = saved("a", headers={"X-Api-Key": SECRET})
    (server.files if outcome == "Passed" else server.served)["greet/notes.md"] = SECRET.encode()
    verify_all(user)
    restart(user)
    click(user, "a")
    user.show_target()
    assert user.verdict.startswith("Incomplete") and f"this run was “{outcome}”" in user.verdict
    user.press("home")
    assert shown(user, "Result") == {"a": outcome}
    assert not any(SECRET.encode() in path.read_bytes() for path in data_home.rglob("*") if path.is_file())


def test_a_failure_in_a_part_replaces_a_pass(user, saved):
    (server,) = saved("a")
    server.served["greet/notes.md"] = b"other\n"
    click(user, "a")
    user.pick("greet")
    user.press("again")
    idle(user)
    user.press("home")
    for step in (idle, restart):
        step(user)
        assert shown(user, "Result") == {"a": "Failed"}


def test_a_run_that_ends_in_an_error_leaves_no_pass(user, saved, monkeypatch):
    saved("a")
    monkeypatch.setattr("inspector.inspection.runner.judge_run", lambda *_: 1 / 0)
    verify_all(user)
    assert shown(user, "Result") == {"a": "Out of date"}


def test_a_change_that_another_window_found_is_not_marked_as_seen(user, saved):
    (server,) = saved("a")
    server.files["new/SKILL.md"] = skill_md("new")
    verify_all(user)
    restart(user)
    server.files["newer/SKILL.md"] = skill_md("newer")
    (row,) = user.window.pages.home.rows
    with ThreadPoolExecutor() as other:
        other.submit(record, History(row.key), row.target).result()
    press_on(user, "a", Qt.Key.Key_Down)
    actions = {action.text(): action for action in user.window.pages.home.table.actions()}
    user.do(actions["Mark Changes as Seen"].trigger)
    idle(user)
    assert shown(user, CHANGES.title) == {"a": "2 skills added"}


def test_a_hidden_error_is_not_green(user, saved):
    (server,) = saved("a")
    server.served["greet/notes.md"] = b"other\n"
    verify_all(user)
    click(user, "a")
    user.do(user.detail.findings.hide_rule.trigger)
    idle(user)
    user.press("home")
    assert row_badge(user.window.pages.home.rows[0]).tone != "good"


def test_a_sign_in_is_kept_when_its_server_is_saved(user, guarded, browser, system_keyring, tmp_path):  # noqa: F811
    user.open(f"{guarded}/mcp")
    user.do(lambda: user.window.worker.start(user.window.opener.edit_current()))
    user.button(user.dialog(ServerForm), "Save and Connect")
    user.until(lambda: user.space.current and user.space.current.target.saved_id)
    user.settle()
    assert user.space.current.result.verdict == "passed"
    assert (tmp_path / "grants").read_text().split() == ["code"]


def test_a_large_stored_result_shows_its_skills_as_they_are_judged(user, saved, monkeypatch, gate):
    (server,) = saved("a")
    server.files |= {f"{name}/SKILL.md": skill_md(name) for name in "bc"}
    verify_all(user)
    restart(user)
    judge = session.judge
    monkeypatch.setattr(session, "_PREVIEWED_AT_ONCE", 1)
    monkeypatch.setattr(session, "judge", lambda *given, **named: gate.wait() and judge(*given, **named))
    server.requests.clear()
    user.do(lambda: click_at(user.window.pages.home.table, cell(user, "a").center()))
    user.until(lambda: len(user.rows()) == 3)
    user.pick("b")
    gate.set()
    idle(user)
    assert len(user.rows()) == 4 and user.space.place.skill.label == "b" and not server.requests


def test_a_saved_server_that_lacks_a_variable_says_so_in_its_row(user, monkeypatch):
    monkeypatch.delenv("STAGING_TOKEN", raising=False)
    headers = {"Authorization": "Bearer ${STAGING_TOKEN}"}
    save_server(ServerTarget("staging", url="http://127.0.0.1:1/mcp", headers=headers))
    restart(user)
    user.do(lambda: user.window.address.setCurrentText("staging"))
    user.press("verify")
    user.until(lambda: shown(user, "Result") == {"staging": "Not opened"})
    assert "STAGING_TOKEN, which is not set. Set it before" in shown(user, "Details")["staging"]
