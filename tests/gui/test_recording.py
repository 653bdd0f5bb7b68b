"""From the welcome page to a host's timeline, live."""

import json
from pathlib import Path

from PySide6.QtCore import QUrl
from PySide6.QtWidgets import QApplication

from inspector.gui.application import StartupOptions
from inspector.gui.dialogs.relay_setup import RelaySetup
from inspector.model.command_lines import join_command
from inspector.model.settings.target import PathTarget
from tests.relay.host import Host, script, visit

SAMPLE = Path(__file__).parents[1] / "data" / "recording-v1.skillsrec"


def tells(user, words):
    return user.until(lambda: words in user.detail.timeline.toPlainText())


def test_from_the_snippet_to_a_live_timeline(user, greeter):
    command = greeter.stdio().command
    greeter.served["greet/notes.md"] = b"one\r\ntwo\r\n"
    user.button(user.window.pages.welcome, "Record a host…")
    dialog = user.dialog(RelaySetup)
    user.type(dialog.command, "https://example.com/mcp")
    assert "cannot record an HTTP server" in dialog.advice.text()
    user.type(dialog.command, join_command(command))
    user.button(dialog, "Copy and watch the recording")
    (entry,) = json.loads(QApplication.clipboard().text())["mcpServers"].values()
    file = Path(entry["args"][entry["args"].index("--record") + 1])
    tells(user, "Waiting for a host")

    with Host(command, file) as host:
        host.open()
        tells(user, "some-host 1.2 has not asked for skills so far")
        host.ask("skills/list")
        tells(user, "listed 1 skill and read no file")
        host.ask("resources/read", uri="skill://greet/notes.md")
        tells(user, "does not match its listed digest")
    tells(user, "The host closed the connection")
    assert user.detail.tabs.front == "Timeline" and user.detail.timeline.isVisible()

    with Host(script("import sys; sys.exit('No config.')"), file) as host:
        host.process.wait()
    tells(user, "Its log says No config.")
    assert user.space.current.problem is None

    user.press("close")
    user.until(user.window.pages.welcome.isVisible)
    user.button(user.window.pages.welcome, file.stem)
    user.until(lambda: user.space.current and user.space.current.result)
    assert user.space.current.target.path == file


def test_each_connection_is_a_run_in_the_traffic_and_the_log(user):
    user.quit()
    user.launch(StartupOptions(PathTarget("sample", SAMPLE)))
    tells(user, "It cannot use a file of triage")
    opened = user.space.current
    assert opened.state.is_watching
    assert {"Traffic", "Server log"} <= set(user.space.panes.offered())
    titles = [
        "Connection 1: desk-chat",
        "Connection 2: my-editor",
        "Connection 3: my-editor",
        "Connection 4: mcp",
    ]
    assert list(dict.fromkeys(each.run.title for each in opened.monitor.traffic.exchanges())) == titles
    assert [line.run.title for line in opened.monitor.log.last_lines(3)] == titles[1:]
    user.do(lambda: user.detail.timeline.anchorClicked.emit(QUrl("do:1")))
    assert user.space.panes.front == "Traffic"


def test_a_file_that_the_host_did_not_read_says_so(user, greeter, tmp_path):
    visit(greeter, tmp_path / "a.skillsrec")
    user.enter(str(tmp_path / "a.skillsrec"))
    tells(user, "read no file")
    user.pick("greet")
    user.until(lambda: "The host did not read this file" in user.preview)
