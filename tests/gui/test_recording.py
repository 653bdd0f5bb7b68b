"""From the welcome page to a host's timeline, live."""

import json
import socket
from pathlib import Path
from urllib.parse import urlsplit

from PySide6.QtCore import QUrl
from PySide6.QtWidgets import QApplication

from inspector.gui.application import StartupOptions
from inspector.gui.dialogs.relay_setup import RelaySetup
from inspector.gui.targets.relays import RunningRelay
from inspector.model.command_lines import join_command
from inspector.model.settings.target import PathTarget, ServerTarget, Transport
from tests.relay.host import Host, lines_of, script, visit
from tests.relay.http.relays import HttpHost
from tests.support import is_listening

SAMPLE = Path(__file__).parents[1] / "data" / "recording-v1.skillsrec"


def tells(user, words):
    return user.until(lambda: words in user.detail.timeline.toPlainText())


def test_a_local_address_is_not_taken_for_a_command(user):
    user.button(user.window.pages.welcome, "Record a host…")
    dialog = user.dialog(RelaySetup)
    user.type(dialog.command, "localhost:3000/mcp")
    assert dialog.target.url == "http://localhost:3000/mcp"
    user.button(dialog, "Close")


def test_from_the_snippet_to_a_live_timeline(user, greeter):
    command = greeter.stdio().command
    greeter.served["greet/notes.md"] = b"one\r\ntwo\r\n"
    user.button(user.window.pages.welcome, "Record a host…")
    dialog = user.dialog(RelaySetup)
    user.type(dialog.command, join_command(command))
    user.button(dialog, "Copy and watch the recording")
    (entry,) = json.loads(QApplication.clipboard().text())["servers"].values()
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


def start_relay(user, dialog):
    """Return the URL in the copied entry."""
    user.button(dialog, "Start the relay")
    user.until(lambda: "Paste this" in dialog.advice.text())
    user.button(dialog, "Copy and watch the recording")
    (entry,) = json.loads(QApplication.clipboard().text())["servers"].values()
    assert entry["type"] == "http"
    return entry["url"]


def test_an_http_relay_starts_shows_the_timeline_and_keeps_its_url(user, greeter):
    server = greeter.http().url
    urls = []
    for _ in range(2):
        user.press("record")
        dialog = user.dialog(RelaySetup)
        user.type(dialog.command, server)
        urls.append(start_relay(user, dialog))
        assert user.window.relay_bar.isVisible()
        HttpHost(urls[-1]).load("greet/notes.md")
        tells(user, "listed 1 skill and read 1 of 2 files")
        user.button(user.window.relay_bar, "Stop the relay")
        user.until(lambda: not is_listening(urlsplit(urls[-1]).port))
        assert not user.window.relay_bar.isVisible()
        tells(user, "The relay was stopped")
    assert urls[0] == urls[1]


def test_the_open_servers_credentials_are_added_and_the_window_stops_the_relay(user, greeter):
    target = greeter.http(headers={"Authorization": "Bearer hunter2hunter2"})
    user.do(lambda: user.window.opener.add(target))
    user.press("record")
    url = start_relay(user, user.dialog(RelaySetup))
    HttpHost(url).open()
    assert greeter.http_headers[-1]["Authorization"] == "Bearer hunter2hunter2"

    user.button(user.window.relay_bar, "Show the entry…")
    dialog = user.dialog(RelaySetup)
    shown = user.until(dialog.snippet.toPlainText)
    assert "/***/mcp" in shown and url not in shown and "hunter2" not in shown
    user.button(dialog, "Close")
    (relay,) = user.window.relays.running
    user.quit()
    assert not is_listening(urlsplit(url).port)
    assert lines_of(relay.recording)[-1]["reason"] == "The relay was stopped"
    user.launch()


def test_a_relay_moves_if_its_port_is_taken(user, greeter):
    target = greeter.http()
    user.do(lambda: user.window.opener.add(target))
    with socket.create_server(("127.0.0.1", RunningRelay(target).usual_port)):
        user.press("record")
        url = start_relay(user, user.dialog(RelaySetup))
    assert HttpHost(url).open().status == 200
    assert "uses another port" in user.window.notice.text.text()


def test_a_relay_that_cannot_start_says_why(user):
    target = ServerTarget("old", url="http://127.0.0.1:1/sse", transport=Transport.SSE)
    user.do(lambda: user.window.opener.add(target))
    user.press("record")
    dialog = user.dialog(RelaySetup)
    user.button(dialog, "Start the relay")
    user.until(lambda: "does not support the legacy SSE" in dialog.advice.text())
    assert not user.window.relay_bar.isVisible()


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
