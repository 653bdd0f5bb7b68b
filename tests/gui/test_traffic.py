"""The Traffic pane and the server's log, in the real window."""

import json
import re

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QMenu, QTreeWidgetItemIterator

from inspector.gui.panes.traffic.timeline import Timeline
from inspector.model.evidence.traffic import Exchange, RunMark
from inspector.reports.traffic import json_line
from tests.gui.conftest import copied_command
from tests.servers.scripted import Http
from tests.support import run_cli

NOTES = "greet/notes.md"
SECRET = "tok-9f8e7d6c5b4a"
CONTROL = Qt.KeyboardModifier.ControlModifier


def press(user, key, modifier=Qt.KeyboardModifier.NoModifier):
    user.do(lambda: QTest.keyClick(QApplication.focusWidget(), key, modifier))


def column(user, title):
    model = user.space.traffic.table.model()
    titles = [model.headerData(each, Qt.Orientation.Horizontal) for each in range(model.columnCount())]
    return [model.index(row, titles.index(title)).data() for row in range(model.rowCount())]


def found(user, text):
    pane = user.space.traffic
    user.do(lambda: pane.filter.setText(text))
    user.settle()
    return [each for each in pane.table.items if isinstance(each, Exchange)]


def rows(tree):
    return [each.value().text(0) for each in QTreeWidgetItemIterator(tree)]


def test_runs_connections_and_error_codes(user, greeter):
    greeter.served[NOTES] = None
    user.open(greeter.http())
    user.press("again")
    user.settle()
    user.press("traffic")
    headings = [text for text in column(user, "#") if not text.isdigit()]
    assert len(headings) == 2 and re.fullmatch(r"Verify · \d\d:\d\d:\d\d · \d+ exchanges in .+", headings[1])
    assert set(column(user, "Status")) == {"", "OK", "Expected error", "Error -32602"}
    assert {"1: skills-inspector", "1: no extension", "2: older protocol, no extension"} <= set(
        column(user, "Connection")
    )
    traced = json.loads(json_line(found(user, "Error -32602")[0]))
    assert (traced["code"], traced["run"]["title"], traced["connection"]["number"]) == (-32602, "Verify", 1)


def test_with_the_keyboard_alone(user, greeter):
    user.open(greeter.http())
    user.do(user.window.activateWindow)
    user.until(QApplication.focusWidget)
    pane = user.space.traffic
    edited = []
    pane.edit_wanted.connect(edited.append)
    press(user, Qt.Key.Key_T, CONTROL)
    assert not user.tree.isVisible() and pane.table.hasFocus()
    press(user, Qt.Key.Key_F, CONTROL)
    user.do(lambda: QTest.keyClicks(QApplication.focusWidget(), "TWO"))
    user.settle()
    press(user, Qt.Key.Key_Down)
    assert pane.exchange.uri == f"skill://{NOTES}"
    press(user, Qt.Key.Key_Return)
    assert pane.view.response.tree.hasFocus() and pane.view.response.tree.currentItem().text(0) == "two"
    press(user, Qt.Key.Key_Backtab)
    press(user, Qt.Key.Key_Backtab)
    press(user, Qt.Key.Key_Right)
    assert pane.view.response.raw.isVisible() and r"one\ntwo\n" in pane.view.response.raw.toPlainText()
    press(user, Qt.Key.Key_F6)
    assert pane.table.hasFocus()
    press(user, Qt.Key.Key_Escape)
    assert user.tree.isVisible() and pane.isVisible()

    menu = QMenu()
    pane.table.fill_menu(menu)
    items = {action.text(): action for action in menu.actions()}
    user.do(items["Copy as Command"].trigger)
    assert re.match(r"skills-inspector send '?http://127\.0\.0\.1", copied_command())
    found(user, "")
    user.do(items["Slowest First"].trigger)
    assert pane.table.items[0].seconds == max(each.seconds for each in pane.table.items)
    assert not [each for each in pane.table.items if isinstance(each, RunMark)]
    user.do(items["Edit and Send"].trigger)
    assert [each.uri for each in edited] == [f"skill://{NOTES}"]


def test_a_search_sees_through_escapes_and_not_through_masks(user, greeter):
    greeter.files[NOTES] = f'say "Grüße" with {SECRET}\n'.encode()
    target = greeter.http()
    user.open(f"{target.url}?token={SECRET}")
    user.press("traffic")
    assert {each.uri for each in found(user, '"grüße"')} == {f"skill://{NOTES}"}
    assert {each.uri for each in found(user, "with ***")} == {f"skill://{NOTES}"}
    assert found(user, "mcp-method: skills/list")
    user.do(user.space.traffic.focus_table)
    assert user.space.traffic.view.request.headers.isVisible()
    assert not found(user, "with tok") and not found(user, SECRET[4:])


def test_a_file_that_could_not_be_read_shows_its_exchange(user, greeter, tmp_path):
    def refuse(params):
        if params["uri"].endswith(NOTES):
            return Http(500, b"<h1>Oops</h1>")
        return None

    greeter.answer("resources/read", refuse)
    target = greeter.http()
    user.open(target)
    user.pick("greet", "notes.md")
    response = user.detail.exchange.response
    assert response.isVisible() and response.raw.toPlainText() == "<h1>Oops</h1>"
    assert response.summary.text().startswith("HTTP 500")

    run_cli("verify", target.url, "--save", tmp_path / "a.skillsnap")
    user.press("close")
    user.open(str(tmp_path / "a.skillsnap"))
    user.pick("greet", "notes.md")
    assert response.isVisible() and rows(response.tree) == ['evidence: "<h1>Oops</h1>"']
    assert f'uri: "skill://{NOTES}"' in rows(user.detail.exchange.request.tree)


def test_the_log_has_times_and_runs(user):
    user.open("demo")
    user.press("again")
    user.settle()
    user.tab("Server log", user.space.panes)
    lines = user.until(user.space.log.toPlainText).splitlines()
    assert len([line for line in lines if re.fullmatch(r"── Verify · [\d:]{8} ──", line)]) == 2
    assert re.match(r"\d\d:\d\d:\d\d\.\d{3}  \S", lines[1])


def test_the_timeline_is_not_stretched_by_a_pause_or_a_subscription():
    def exchange(number, started, seconds, method="m"):
        return Exchange(number, started, seconds, method, None, "", "", 0)

    exchanges = [exchange(1, 100, 1), exchange(2, 100.5, 900, "subscriptions/listen"), exchange(3, 700, 3)]
    assert list(map(Timeline(exchanges).bar_of, exchanges)) == [(0, 0.25), (0.125, 1), (0.25, 1)]


def test_a_watch_rerun_names_its_trigger(user, greeter, apart):
    user.open(apart(greeter.stdio()))
    user.watch()
    user.press("traffic")
    user.until(lambda: greeter.asked("subscriptions/listen"))
    greeter.files[NOTES] = b"three\n"
    greeter.notify("notifications/resources/list_changed")
    user.until(lambda: any(text.startswith("Watch: the server changed · ") for text in column(user, "#")))
    user.until(lambda: user.space.current.state.changes)
    assert user.space.traffic.isVisible() and user.space.is_traffic_large
