"""What the window does for macOS, as far as another system can show it."""

import json
import subprocess
import sys

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QAbstractButton, QApplication

from inspector.gui.application import arguments_for_qt
from tests.support import run_cli

COMMAND = Qt.KeyboardModifier.ControlModifier
OPTION = Qt.KeyboardModifier.AltModifier
# In Qt's words: Ctrl is Command, Meta is Control and Alt is Option.
TAKEN_BY_MACOS = (
    "Ctrl+H; Ctrl+Alt+H; Ctrl+M; Ctrl+Alt+M; Ctrl+Space; Ctrl+Alt+Space; Meta+Space; Ctrl+Tab; Ctrl+`;"
    " Ctrl+?; Ctrl+Shift+/; Ctrl+Shift+3; Ctrl+Shift+4; Ctrl+Shift+5; Ctrl+Shift+Q; Ctrl+Alt+D;"
    " Ctrl+Alt+Esc; Ctrl+F5; Ctrl+Meta+F; Ctrl+Meta+Q; Meta+Left; Meta+Right; Meta+Up; Meta+Down;"
    " Alt+Left; Alt+Right; F3; F11"
)
# This simulates the Finder, which sends one file before there is a window, and the others later.
WITH_FINDER = """import json, sys
from PySide6.QtCore import QTimer
from PySide6.QtGui import QFileOpenEvent
from inspector.gui import application
from inspector.gui.shell.window import Window

first, second, missing = sys.argv[1:]
make_application = application.make_application

def send(path):
    application.QApplication.sendEvent(application.QApplication.instance(), QFileOpenEvent(path))

def finder(app):
    while not (windows := [each for each in app.topLevelWidgets() if isinstance(each, Window)]):
        yield
    window = windows[0]
    targets = lambda: [opened for opened in window.workspace.targets if opened.result]
    while len(targets()) < 1:
        yield
    window.showMinimized()
    send(second)
    while len(targets()) < 2:
        yield
    seen = {"names": [opened.name for opened in targets()], "is_minimized": window.isMinimized()}
    send(missing)
    while "gone.skillsnap" not in window.windowTitle() + window.notice.text.text():
        yield
    print(json.dumps(seen))
    window.close()

def make_and_send():
    app = make_application()
    send(first)
    steps = finder(app)
    timer = QTimer(app, interval=20)
    timer.timeout.connect(lambda: next(steps, None))
    timer.start()
    return app

application.make_application = make_and_send
sys.exit(application.run_window(application.StartupOptions()))"""


def test_files_from_the_finder_open_before_and_after_the_window_exists(tmp_path, greeter):
    snapshot, recording = tmp_path / "café one.skillsnap", tmp_path / "host.skillsrec"
    relay = (sys.executable, "-m", "inspector", "relay", "--record", recording, "--")
    assert run_cli("verify", "--save", snapshot, "--", *relay, *greeter.stdio().command).returncode == 0
    command = [sys.executable, "-c", WITH_FINDER, snapshot, recording, tmp_path / "gone.skillsnap"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=100, check=False)
    assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr
    assert json.loads(done.stdout) == {"names": [snapshot.name, recording.name], "is_minimized": False}


def test_qt_knows_the_words_that_macos_would_send_as_files():
    words = ["open", "--", "node", "server.js", "--style", "caf\udce9"]
    assert arguments_for_qt("darwin", words) == ["skills-inspector", "open", "node", "server.js", "caf?"]
    assert arguments_for_qt("linux", words) == ["skills-inspector"]


@pytest.fixture
def mac_user(monkeypatch, request):
    monkeypatch.setattr("inspector.gui.widgets.keys.IS_MACOS", True)
    return request.getfixturevalue("user")


def test_only_about_and_quit_move_to_the_application_menu(user):
    roles = {action.text(): action.menuRole() for _, action in user.window.commands.with_menus()}
    assert roles.pop("About Skills Inspector") is QAction.MenuRole.AboutRole
    assert roles.pop("Quit") is QAction.MenuRole.QuitRole
    assert set(roles.values()) == {QAction.MenuRole.NoRole}


def test_no_menu_shows_a_key_that_macos_takes_and_none_is_used_twice(mac_user):
    actions = [action for _, action in mac_user.window.commands.with_menus()]
    taken = QKeySequence.listFromString(TAKEN_BY_MACOS)
    assert [action.text() for action in actions if action.shortcut() in taken] == []
    keys = [each.toString() for action in actions for each in action.shortcuts() if not each.isEmpty()]
    assert len(set(keys)) == len(keys)


def test_a_tooltip_names_the_key_of_macos(mac_user):
    tips = {button.toolTip() for button in mac_user.window.findChildren(QAbstractButton)}
    native = QKeySequence("Ctrl+G").toString(QKeySequence.SequenceFormat.NativeText)
    assert f"Next match ({native})" in tips


@pytest.mark.parametrize(
    ("who", "key", "modifier", "name"),
    [("user", Qt.Key.Key_Space, COMMAND, None), ("mac_user", Qt.Key.Key_Escape, OPTION, "Alt+Esc")],
)
def test_a_uri_is_completed_by_key(request, greeter, who, key, modifier, name):
    user = request.getfixturevalue(who)
    user.open_active(greeter.http())
    user.press("console")
    form = user.window.console.form
    user.type(form.method.lineEdit(), "resources/read\r")
    user.do(form.params.setFocus)
    user.key(key, modifier)
    assert QApplication.activePopupWidget() is form.params.completer.popup()
    user.key(Qt.Key.Key_Escape)
    if name:
        assert form.hint.text().startswith(
            QKeySequence(name).toString(QKeySequence.SequenceFormat.NativeText)
        )
