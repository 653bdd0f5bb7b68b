import json
from dataclasses import replace

from PySide6.QtWidgets import QDialog, QLineEdit

from inspector.config.servers.saved_servers import find_saved, save_server, saved_servers
from inspector.gui.dialogs.import_config import ImportDialog
from inspector.gui.dialogs.saved_servers import SavedServersDialog
from inspector.gui.dialogs.server_form import ServerForm
from tests.servers.scripted import skill_md
from tests.support import write_tree

SECRET = "tok-9f8e7d6c5b4a"


def stored(home):
    return b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())


def test_connection_settings_reach_the_server_and_no_secret_is_kept(user, greeter, data_home):
    user.press("connection")
    form = user.dialog(ServerForm)
    user.type(form.address, greeter.http().url + "?key=url-secret-77")
    user.type(form.fields["headers"], "nonsense")
    user.click(form.connect_now)
    user.until(lambda: "Name: value" in form.problem.text.text())
    user.type(form.fields["headers"], f"Authorization: Bearer {SECRET}")
    form.fields["era"].setCurrentIndex(2)
    user.click(form.connect_now)
    user.settle()
    assert (
        "2025-11-25" in user.window.status_bar.connection.text()
        and "url-secret" not in user.window.address.currentText()
    )
    greeter.http_headers.clear()
    user.press("verify")
    user.settle()
    assert {headers["Authorization"] for headers in greeter.http_headers} == {f"Bearer {SECRET}"}
    assert SECRET.encode() not in stored(data_home) and b"url-secret" not in stored(data_home)


def test_a_tilde_that_names_no_user_is_part_of_a_path(user, greeter):
    user.press("saved")
    manager = user.dialog(SavedServersDialog)
    user.button(manager, "Add…")
    form = user.dialog(ServerForm)
    user.type(form.name, "staging")
    user.type(form.address, greeter.http().url)
    user.type(form.fields["source"], "~my-skills")
    user.click(form.save)
    user.until(lambda: find_saved("staging"))
    assert find_saved("staging").target().source.name.endswith("my-skills")


def test_add_duplicate_edit_open_and_remove(user, greeter, data_home):
    user.press("saved")
    manager = user.dialog(SavedServersDialog)
    user.button(manager, "Add…")
    form = user.dialog(ServerForm)
    user.type(form.name, "staging")
    user.type(form.address, greeter.http().url)
    user.type(form.fields["headers"], f"X-Key: {SECRET}")
    user.click(form.save)
    user.until(
        lambda: "keyring" in manager.problem.text.text() and user.rows(manager.tree)[0][0] == "staging"
    )
    user.button(manager, "Duplicate")
    user.until(lambda: len(user.rows(manager.tree)) == 2)
    user.button(manager, "Edit…")
    form = user.dialog(ServerForm)
    user.type(form.name, "production")
    user.click(form.save)
    user.until(lambda: [name for name, _ in user.rows(manager.tree)] == ["staging", "production"])
    user.button(manager, "Open")
    user.settle()
    assert user.rows()[0] == ("production", "Passed") and list((data_home / "history").iterdir())

    user.press("saved")
    manager = user.dialog(SavedServersDialog)
    user.until(lambda: len(user.rows(manager.tree)) == 2)
    user.pick("production", tree=manager.tree)
    user.button(manager, "Remove")
    user.button(user.until(lambda: manager.findChild(QDialog)), "Remove")
    user.until(lambda: len(user.rows(manager.tree)) == 1)
    assert not list((data_home / "history").iterdir())


def test_config_file_shows_its_command_and_starts_it_only_when_asked(user, greeter, tmp_path):
    program, *words, port = greeter.stdio().command
    servers = {"local": {"command": program, "args": [*words, "${input:port}"]}, "broken": {}}
    (path := tmp_path / "mcp.json").write_text(
        json.dumps({"servers": servers, "inputs": [{"id": "port", "description": "Port"}]})
    )
    user.enter(str(path))
    dialog = user.dialog(ImportDialog)
    assert "relay.py" in dialog.details.toPlainText() and "Cannot be used" in user.rows(dialog.tree)[1][1]
    for action, verb in ((dialog.import_all, "save"), (dialog.run, "run")):
        assert not greeter.requests, f"It ran before the user chose to {verb}."
        user.click(action)
        prompt = user.until(
            lambda: next((each for each in dialog.findChildren(QDialog) if each.isVisible()), None)
        )
        user.type(prompt.findChild(QLineEdit), port)
        user.button(prompt, "Continue")
        user.until(saved_servers)
    user.settle()
    assert user.rows()[0] == ("local", "Passed")


def test_an_open_server_never_runs_with_the_settings_from_before_an_edit(user, greeter, serve):
    other = serve({"other/SKILL.md": skill_md("other")})
    save_server(replace(greeter.http(), name="staging"))
    user.open("staging")
    user.press("edit")
    form = user.dialog(ServerForm)
    user.type(form.address, other.http().url)
    user.click(form.save)
    user.until(lambda: "Saved as staging" in user.window.notice.text.text())
    user.press("verify")
    user.settle()
    assert user.rows() == [("staging", "Passed"), ("other", "Verified")]


def test_new_settings_keep_the_watch_and_the_source_folder(user, greeter, tmp_path):
    save_server(replace(greeter.http(), name="staging"))
    user.open("staging")
    user.press("source")
    user.choose_path(write_tree(tmp_path, {**greeter.files, "greet/notes.md": b"edited\n"}))
    user.until(lambda: ("greet", "Source differs") in user.rows())
    user.watch()
    before = user.space.current
    user.press("edit")
    user.click(user.dialog(ServerForm).connect_now)
    user.until(
        lambda: user.space.current not in (None, before) and ("greet", "Source differs") in user.rows()
    )
    assert user.space.current.state.is_watching
    user.until(user.window.commands["no-source"].isEnabled)
    user.press("no-source")
    user.until(lambda: ("greet", "Verified") in user.rows())
