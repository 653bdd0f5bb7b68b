import json
import sys
from dataclasses import replace

import keyring
import pytest
from keyring.errors import KeyringLocked
from PySide6.QtWidgets import QApplication, QDialog, QLineEdit, QPlainTextEdit

from inspector.config.servers.saved_servers import find_saved, save_server, saved_servers
from inspector.gui.dialogs.import_config import ImportDialog
from inspector.gui.dialogs.saved_servers import SavedServersDialog
from inspector.gui.dialogs.server_form import ServerForm
from inspector.model.settings.target import ServerTarget
from tests.servers.scripted import skill_md

SECRET = "tok-9f8e7d6c5b4a"


def all_text(dialog):
    lines = [each.text() for each in dialog.findChildren(QLineEdit)]
    return "\n".join(lines + [each.toPlainText() for each in dialog.findChildren(QPlainTextEdit)])


def edit(user, target):
    user.do(lambda: user.window.worker.start(user.window.opener.open(target)))
    user.settle()
    user.press("edit")
    return user.dialog(ServerForm)


@pytest.mark.parametrize("is_saved", [False, True])
def test_a_token_is_hidden_kept_and_not_sent_to_another_server(user, greeter, serve, is_saved):
    other = serve({"other/SKILL.md": skill_md("other")})
    url = greeter.http().url
    target = ServerTarget("a", url=f"{url}?key={SECRET}", headers={"Authorization": f"Bearer {SECRET}"})
    if is_saved:
        target, _ = save_server(target)
    form = edit(user, target)
    assert SECRET not in all_text(form) and "Authorization: ***" in all_text(form)

    user.type(form.address, other.http().url)
    user.click(form.connect_now)
    user.until(lambda: "not sent to a new one" in form.problem.text.text())
    assert not other.http_headers

    greeter.http_headers.clear()
    user.type(form.address, f"{url}?debug=1&key=***")
    user.click(form.connect_now)
    user.until(lambda: greeter.http_headers)
    user.settle()
    assert {headers["Authorization"] for headers in greeter.http_headers} == {f"Bearer {SECRET}"}
    assert user.space.current.target.url == f"{url}?debug=1&key={SECRET}"


def test_the_form_keeps_a_commands_secrets_and_passes_variables(user, greeter, monkeypatch):
    monkeypatch.setenv("WIDGET", "widget-9f8e7d6c")
    plain = greeter.stdio()
    target = replace(plain, command=(*plain.command, "--token", SECRET), env={"KEY": f"one\n{SECRET}\n"})
    form = edit(user, target)
    assert SECRET not in all_text(form)
    user.do(lambda: form.fields["env"].appendPlainText("WIDGET"))
    user.do(form.fields["inherit_env"].click)
    user.click(form.connect_now)
    user.until(lambda: user.space.current and user.space.current.target.inherit_env)
    user.settle()
    assert user.space.current.target.env == {**target.env, "WIDGET": "widget-9f8e7d6c"}
    assert user.space.current.target.command == target.command

    user.press("edit")
    form = user.dialog(ServerForm)
    assert form.fields["env"].toPlainText() == "KEY=***\nWIDGET" and form.fields["inherit_env"].isChecked()
    user.click(form.save)
    user.until(saved_servers)
    assert find_saved("scripted").editable().env == target.env


def paste(user, servers):
    user.do(lambda: user.window.worker.start(user.window.opener.config()))
    dialog = user.dialog(ImportDialog)
    user.do(lambda: dialog.place.setCurrentIndex(dialog.place.count() - 1))
    QApplication.clipboard().setText(json.dumps({"mcpServers": servers}))
    user.do(dialog.snippet.paste)
    return dialog


def test_importing_shows_no_secret_and_still_saves_it(user):
    dialog = paste(user, {"a": {"command": sys.executable, "args": [SECRET], "env": {"KEY": SECRET}}})
    shown = all_text(dialog) + str(user.rows(dialog.tree)) + dialog.details.toPlainText()
    assert SECRET not in shown and "***" in shown
    user.click(dialog.import_one)
    user.until(saved_servers)
    assert find_saved("a").target().env == {"KEY": SECRET}


def test_importing_refuses_a_well_known_credential_and_saves_the_rest(user, greeter, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", SECRET)
    url = greeter.http().url
    dialog = paste(user, {"a": {"url": url, "headers": {"X": "${GITHUB_TOKEN}"}}, "b": {"url": url}})
    assert "GITHUB_TOKEN" in user.rows(dialog.tree)[0][1]
    user.click(dialog.run)
    user.until(lambda: "may not send" in dialog.problem.text.text())
    user.click(dialog.import_all)
    user.until(lambda: "Saved 1 server: b." in dialog.problem.text.text())
    assert not greeter.http_headers


def test_a_locked_keyring_is_named_and_the_server_stays(user, system_keyring, monkeypatch):
    def refuse(*_):
        raise KeyringLocked

    save_server(ServerTarget("a", command=("server",), env={"KEY": SECRET}))
    monkeypatch.setattr(keyring.get_keyring(), "get_password", refuse)
    user.press("saved")
    manager = user.dialog(SavedServersDialog)
    user.until(manager.buttons["Remove"].isEnabled)
    for action in ("Edit…", "Open", "Duplicate", "Remove"):
        user.button(manager, action)
        if action == "Remove":
            user.button(user.until(lambda: manager.findChild(QDialog)), "Remove")
        user.until(lambda: manager.problem.isVisible() and "is locked" in manager.problem.text.text())
    assert find_saved("a")
