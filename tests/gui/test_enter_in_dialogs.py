"""What Enter does in each dialog."""

import json

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QDialog, QPushButton

from inspector.config.servers.saved_servers import find_saved, save_server, saved_servers
from inspector.gui.dialogs.import_config import ImportDialog
from inspector.gui.dialogs.relay_setup import RelaySetup
from inspector.gui.dialogs.saved_servers import SavedServersDialog
from inspector.gui.dialogs.server_form import ServerForm
from inspector.model.settings.target import ServerTarget

ENTER = Qt.Key.Key_Return


def focused(user, kind):
    dialog = user.dialog(kind)
    user.do(dialog.activateWindow)
    user.until(lambda: QApplication.focusWidget() and QApplication.focusWidget().window() is dialog)
    return dialog


def tab_to(user, text):
    for _ in range(30):
        widget = QApplication.focusWidget()
        if isinstance(widget, QPushButton) and widget.text() == text:
            return
        user.key(Qt.Key.Key_Tab)
    pytest.fail(f"Tab never reaches {text}")


def adding(user, server):
    user.press("saved")
    manager = user.dialog(SavedServersDialog)
    user.button(manager, "Add…")
    form = focused(user, ServerForm)
    user.write(server.http().url)
    user.type(form.name, "staging")
    return manager, form


def test_enter_saves_a_server_that_is_added_and_then_opens_it(user, greeter):
    manager, _ = adding(user, greeter)
    user.key(ENTER)
    user.until(lambda: user.rows(manager.tree)[0][0] == "staging")
    assert find_saved("staging") and not greeter.requests
    focused(user, SavedServersDialog)
    user.do(manager.tree.setFocus)
    user.key(ENTER)
    user.settle()
    assert user.rows()[0] == ("staging", "Passed")


def test_connecting_to_a_server_that_is_added_saves_it_too(user, greeter):
    _, form = adding(user, greeter)
    user.button(form, "Save and Connect")
    user.settle()
    assert find_saved("staging") and user.rows()[0] == ("staging", "Passed")


def test_a_server_that_cannot_connect_is_saved_only_once_it_is_corrected(user, greeter):
    _, form = adding(user, greeter)
    user.do(lambda: form.fields["headers"].setPlainText("X-Team: ${NO_SUCH_VARIABLE}"))
    user.button(form, "Save and Connect")
    user.until(lambda: "NO_SUCH_VARIABLE" in form.problem.text.text())
    user.do(form.fields["headers"].clear)
    user.button(form, "Save and Connect")
    user.until(lambda: user.rows()[:1] == [("staging", "Passed")])
    assert len(saved_servers()) == 1


def test_saving_a_server_again_keeps_a_variable_of_several_lines(user):
    env = {"GREETING": "hello there\nfriend"}
    save_server(ServerTarget("local", command=("python", "server.py"), env=env))
    user.press("saved")
    manager = user.dialog(SavedServersDialog)
    user.until(lambda: manager.tree.payload)
    user.button(manager, "Edit…")
    form = user.dialog(ServerForm)
    user.do(lambda: form.name.setText("renamed"))
    user.button(form, "Save")
    assert user.until(lambda: find_saved("renamed")).target().env == env
    user.button(manager, "Close")


@pytest.mark.parametrize("button", [None, "Save"])
def test_the_connection_form_connects_unless_another_button_has_the_focus(user, greeter, button):
    user.press("connection")
    focused(user, ServerForm)
    user.write(greeter.http().url)
    if button:
        tab_to(user, button)
    user.key(ENTER)
    user.until(lambda: greeter.requests or saved_servers())
    assert bool(saved_servers()) is bool(button)


@pytest.mark.parametrize(("button", "left"), [(None, 0), ("Cancel", 1)])
def test_enter_on_cancel_removes_nothing(user, greeter, button, left):
    save_server(greeter.http())
    user.press("saved")
    manager = user.dialog(SavedServersDialog)
    user.until(lambda: manager.tree.payload)
    user.button(manager, "Remove")
    user.until(lambda: manager.findChild(QDialog))
    assert focused(user, QDialog).windowTitle() == "Remove Server"
    if button:
        tab_to(user, button)
    user.key(ENTER)
    user.until(lambda: not manager._tasks)
    assert len(saved_servers()) == left


def test_enter_runs_an_imported_command_only_from_its_button(user, greeter, tmp_path):
    program, *words = greeter.stdio().command
    path = tmp_path / "mcp.json"
    path.write_text(json.dumps({"mcpServers": {"local": {"command": program, "args": words}}}))
    user.enter(str(path))
    dialog = focused(user, ImportDialog)
    user.key(ENTER)
    assert dialog.isVisible() and dialog.target is None
    tab_to(user, "Run This Command")
    user.key(ENTER)
    user.settle()
    assert user.rows()[0] == ("local", "Passed")


@pytest.mark.parametrize("button", [None, "Close"])
def test_the_relay_setup_copies_unless_it_is_closed(user, button):
    QApplication.clipboard().setText("before")
    user.press("record")
    focused(user, RelaySetup)
    user.write("python server.py")
    if button:
        tab_to(user, button)
    user.key(ENTER)
    assert ("server.py" in QApplication.clipboard().text()) is (button is None)
