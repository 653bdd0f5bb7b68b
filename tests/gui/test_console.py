import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from tests.servers.scripted import RpcError

CTRL = Qt.KeyboardModifier.ControlModifier
TOKEN = "tok_8f3a9c2e71b64d05a1"


def send(user):
    sent = user.window.console.sent.model().rowCount()
    user.key(Qt.Key.Key_Return, CTRL)
    user.until(lambda: user.window.console.sent.model().rowCount() > sent)
    user.settle()
    return user.window.console.answer.banner.text.text()


def test_a_failing_read_is_edited_and_seen_to_pass_with_the_keyboard_alone(user, greeter):
    greeter.files["greet/my notes.md"] = b"x"
    greeter.answer("resources/read", lambda params: RpcError(-32602) if "%20" in params["uri"] else None)
    user.open_active(greeter.stdio())
    user.press("next")
    user.settle()
    verdict = user.space.current.result
    user.key(Qt.Key.Key_R, CTRL)
    assert user.window.console.isVisible()
    assert "cannot be read" in send(user)

    user.key(Qt.Key.Key_Left, times=len("notes.md"))
    user.key(Qt.Key.Key_Backspace, times=len("%20"))
    user.write(" ")
    if QApplication.activePopupWidget():
        user.key(Qt.Key.Key_Escape)
    assert "Verified" in send(user)
    assert greeter.asked("resources/read")[-1]["uri"] == "skill://greet/my notes.md"

    user.key(Qt.Key.Key_Escape)
    assert user.space.isVisible() and user.space.current.result is verdict


def test_a_template_completes_its_uri_from_the_listing(user, greeter):
    user.open_active(greeter.http())
    user.press("console")
    form = user.window.console.form
    user.type(form.method.lineEdit(), "resources/read\r")
    assert form.params.value() == {"uri": "skill://greet/SKILL.md"}
    user.do(form.params.setFocus)
    user.key(Qt.Key.Key_Backspace, times=len("SKILL.md"))
    user.write("no")
    user.key(Qt.Key.Key_Return)
    assert form.params.value() == {"uri": "skill://greet/notes.md"}


def test_invalid_json_is_marked_in_place_and_not_sent(user, greeter):
    user.open_active(greeter.http())
    user.press("console")
    form = user.window.console.form
    user.do(lambda: form.params.setPlainText("{\n \"a🙂\": 'b'\n}"))
    assert form.hint.text() == "Line 2, column 8: JSON needs double quotes."
    assert [mark.cursor.selectedText() for mark in form.params.extraSelections()] == ["'"]
    asked = len(greeter.requests)
    user.click(form.send)
    user.do(lambda: form.params.setPlainText("{}"))
    user.type(form.method.lineEdit(), "tools/call")
    assert "never calls" in form.hint.text()
    user.click(form.send)
    user.settle()
    assert len(greeter.requests) == asked


def test_a_typed_credential_leaves_the_screen_and_is_sent_again(user, greeter):
    user.open_active(greeter.http())
    user.press("console")
    form = user.window.console.form
    user.type(form.headers, f"Authorization: Bearer {TOKEN}")
    user.do(lambda: form.era.setCurrentText("Older protocol"))
    send(user)
    assert form.headers.toPlainText() == "Authorization: *** (1)"
    assert not form.headers.document().isUndoAvailable()
    greeter.http_headers.clear()
    send(user)
    assert {headers["Authorization"] for headers in greeter.http_headers} == {f"Bearer {TOKEN}"}
    assert "_meta" not in greeter.asked("skills/list")[-1]


def test_two_replies_are_diffed(user, greeter):
    user.open_active(greeter.http())
    user.pick("greet", "notes.md")
    user.press("edit-and-send")
    send(user)
    greeter.served["greet/notes.md"] = b"one\nand\ntwo\n"
    assert "Text was added" in send(user)
    answer = user.window.console.answer
    for title, view in (("Compare", answer.diff), ("Drift", answer.drift)):
        user.tab(title, answer.tabs)
        user.settle()
        assert [line.split("[")[0] for line in view.changed_lines()] == ["+2: and"]


def test_a_finding_and_an_exchange_open_as_the_client_that_sent_them(user, greeter):
    greeter.edit("skills/get", lambda result, _: result.pop("ttlMs"))
    user.open_active(greeter.http())
    user.do(user.space.findings.edit.trigger)
    form = user.window.console.form
    assert form.method.currentText() == "skills/get"
    assert "ttlMs" in send(user)

    user.press("console")
    exchanges = user.space.current.monitor.traffic.exchanges()
    legacy = next(each for each in exchanges if each.method == "skills/list" and "_meta" not in each.request)
    user.do(lambda: user.space.findings.request_wanted.emit(legacy.number))
    user.click(user.space.traffic.edit)
    assert (form.era.currentText(), form.capabilities.value()) == ("Older protocol", {})


def test_a_manual_request_opens_from_the_traffic_with_its_headers(user, greeter):
    user.open_active(greeter.http())
    user.press("console")
    form = user.window.console.form
    form.headers.setPlainText(f"Authorization: Bearer {TOKEN}\nMcp-Method:")
    send(user)
    number = user.window.console.sent.item.answer.exchange.number
    form.headers.clear()
    user.press("console")
    user.do(lambda: user.space.findings.request_wanted.emit(number))
    user.click(user.space.traffic.edit)
    assert form.headers.toPlainText() == "Authorization: *** (1)\nMcp-Method: "


@pytest.mark.parametrize("field", ["method", "era", "client_name", "capabilities", "keeps"])
def test_control_enter_sends_from_any_field_and_does_not_verify(user, greeter, field):
    user.open_active(greeter.http())
    result = user.space.current.result
    user.press("console")
    getattr(user.window.console.form, field).setFocus()
    user.key(Qt.Key.Key_Return, CTRL)
    user.settle()
    assert user.space.current.result is result
    user.until(lambda: user.window.console.sent.model().rowCount() == 1)
