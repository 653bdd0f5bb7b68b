"""An error offers its next steps as buttons, which take a new user to a verified server."""

import re
import ssl
import sys
import threading
from dataclasses import replace
from pathlib import Path

import httpx2
import pytest
import trustme
from PySide6.QtWidgets import QLabel, QPushButton, QToolButton

from inspector.config.servers.saved_servers import save_server
from inspector.gui.detail.findings.steps import StepButtons
from inspector.gui.dialogs.server_form import ServerForm
from inspector.model.settings.target import ServerTarget
from tests.servers.scripted import SILENCE, Http, skill_md
from tests.support import write_tree

TOKEN = "tok-4f9a1c7e2b8d"


def offered(user):
    [steps] = [each for each in user.detail.findChildren(StepButtons) if each.isVisible()]
    return [each.text() for each in steps.findChildren(QPushButton) if each.isVisible()]


def press(user, label):
    user.button(user.detail, label)


def take(user, label):
    press(user, label)
    user.settle()


def open_target(user, target):
    user.do(lambda: user.window.worker.start(user.window.opener.open(target)))
    user.settle()


def verdict(user):
    return user.space.current.result.verdict


def is_verified_tomorrow(user, name):
    user.quit()
    user.launch()
    assert user.window.preferences.lines("recent") == [name]
    user.open(name)
    return verdict(user) == "passed"


@pytest.fixture
def guarded(listening, tmp_path):
    folder = write_tree(tmp_path / "skills", {"greet/SKILL.md": skill_md("greet")})
    return listening(sys.executable, Path(__file__).parents[1] / "servers" / "oauth_server.py", folder)


@pytest.fixture
def browser(monkeypatch):
    """Approves each sign-in, after denying as many as `denials` has items."""
    denials = []

    def visit(url):
        while url:
            if "?code=" in url and denials and denials.pop():
                url = url.replace("?code=", "?error=access_denied&ignored=")
            url = httpx2.get(url, trust_env=False).headers.get("location")

    monkeypatch.setattr(
        "inspector.gui.worker.QDesktopServices.openUrl",
        lambda url: threading.Thread(target=visit, args=(url.toString(),)).start(),
    )
    return denials


def test_a_404_and_then_a_401_for_a_token(user, greeter, system_keyring):
    def guard(request, _):
        if request.path != "/mcp":
            return Http(404)
        return None if request.headers["Authorization"] == f"Bearer {TOKEN}" else Http(401)

    greeter.on_http = guard
    url = greeter.http().url
    user.open(url.removesuffix("/mcp"))
    assert offered(user) == ["Try /mcp", "Try again"]
    take(user, "Try /mcp")
    assert offered(user) == ["Add a header…", "Try again"]
    press(user, "Add a header…")
    form = user.dialog(ServerForm)
    user.until(form.fields["headers"].hasFocus)
    user.write(TOKEN)
    user.button(form, "Save and Connect")
    user.settle()
    assert verdict(user) == "passed" and len(user.space.targets) == 1
    assert is_verified_tomorrow(user, url.removeprefix("http://"))


def test_a_404_and_then_a_401_for_a_sign_in(user, guarded, browser, system_keyring, tmp_path):
    browser.append("deny")
    user.open(guarded)
    take(user, "Try /mcp")
    assert offered(user) == ["Sign in", "Add a header…"]
    take(user, "Sign in")
    assert verdict(user) == "passed" and not user.window.notice.isVisible()
    assert is_verified_tomorrow(user, f"{guarded}/mcp")
    assert (tmp_path / "grants").read_text().split() == ["code"]


def test_a_refused_token_can_be_dropped_for_a_sign_in(user, guarded, browser, system_keyring):
    open_target(user, ServerTarget("a", url=f"{guarded}/mcp", headers={"Authorization": f"Bearer {TOKEN}"}))
    assert offered(user) == ["Sign in instead", "Edit the headers…", "Try again"]
    take(user, "Sign in instead")
    assert verdict(user) == "passed"


def test_another_path_is_tried_only_on_the_same_origin(user, greeter, serve):
    other = serve({})
    elsewhere = other.http().url
    greeter.on_http = lambda request, _: (
        None if request.path == "/mcp?a=b" else Http(404, f"Try {elsewhere}".encode())
    )
    target = greeter.http(headers={"X-Token": TOKEN})
    open_target(user, replace(target, url=target.url.replace("/mcp", "//wrong?a=b")))
    take(user, "Try /mcp")
    assert user.space.current.target == replace(target, url=f"{target.url}?a=b")
    assert verdict(user) == "passed" and not other.http_headers


def test_a_redirect_to_another_origin_is_not_offered(user, greeter, serve):
    other = serve({})
    elsewhere = other.http().url
    greeter.on_http = lambda *_: Http(307, headers={"Location": elsewhere})
    open_target(user, greeter.http(headers={"X-Token": TOKEN}))
    assert offered(user) == ["Edit the connection…", "Try again"] and not other.http_headers


def crashing(code):
    return ServerTarget("a", command=(sys.executable, "-c", code))


@pytest.mark.parametrize(
    ("make", "label", "field"),
    [
        (lambda _: crashing("import os; os.environ['API_KEY']"), "Add a variable…", "env"),
        (lambda gone: replace(crashing("pass"), cwd=gone), "Set the working directory…", "cwd"),
        (lambda gone: replace(crashing("pass"), source=gone), "Set the source folder…", "source"),
        (
            lambda _: replace(crashing("import sys; sys.stdin.read()"), timeout=0.2),
            "Set the timeout…",
            "timeout",
        ),
    ],
)
def test_a_step_opens_the_form_at_its_field(user, tmp_path, make, label, field):
    open_target(user, make(tmp_path / "gone"))
    shown = " ".join(each.text() for each in user.window.findChildren(QLabel) if each.isVisible())
    assert not re.search(r"--[a-z]", shown)
    press(user, label)
    editor = user.dialog(ServerForm).fields[field]
    user.until(editor.hasFocus)
    assert editor.isVisible()


def test_an_untrusted_certificate(user, greeter, tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    user.open(greeter.http(tls))
    press(user, "Set the CA file…")
    form = user.dialog(ServerForm)
    user.until(form.fields["ca_file"].hasFocus)
    user.type(form.fields["ca_file"], str(tmp_path / "ca.pem"))
    user.click(form.connect_now)
    user.settle()
    assert verdict(user) == "passed"


def test_the_server_log_and_another_try(user, tmp_path):
    ready = tmp_path / "ready"
    code = f"import os, sys; os.path.exists({str(ready)!r}) or sys.exit('Not ready')"
    open_target(user, crashing(code + "; sys.exit('Ready')"))
    take(user, "Show the server log")
    assert user.space.log.isVisible() and "Not ready" in user.space.log.toPlainText()
    ready.touch()
    take(user, "Try again")
    user.until(lambda: "Ready" in user.space.log.toPlainText())


def test_verify_becomes_stop_and_the_address_has_half_the_toolbar(user, greeter):
    greeter.answer("skills/list", lambda _: SILENCE)
    [button] = [each for each in user.window.toolbar.findChildren(QToolButton) if each.text() == "Verify"]
    place = button.geometry()
    user.enter(greeter.http())
    user.until(lambda: greeter.asked("skills/list") and button.text() == "Stop")
    assert button.geometry() == place and user.window.address.width() > user.window.width() / 2
    user.click(button)
    user.settle()
    assert button.text() == "Verify" and verdict(user) == "incomplete"


def test_a_saved_server_that_cannot_be_opened_offers_its_form(user):
    save_server(ServerTarget("billing", url="http://127.0.0.1:1/mcp", headers={"X-Team": "${NOT_SET}"}))
    user.quit()
    user.launch()
    user.until(lambda: user.window.address.findText("billing") >= 0)
    user.enter("billing")
    user.until(user.window.notice.isVisible)
    user.button(user.window.notice, "Edit the connection…")
    form = user.dialog(ServerForm)
    assert "${NOT_SET}" in form.fields["headers"].toPlainText()
    user.button(form, "Cancel")


@pytest.mark.parametrize(
    ("response", "word"),
    [(Http(404), "HTTP 404"), (Http(200, b"<html>"), "Bad reply"), (Http(401), "No access")],
)
def test_a_server_that_answered_is_not_called_unreachable(user, greeter, response, word):
    greeter.on_http = lambda request, _: response if request.path == "/mcp" else Http(404)
    user.open(greeter.http())
    assert user.verdict.startswith(word) and len(user.banner.splitlines()) <= 4


def test_a_wide_overview_has_no_empty_column_and_no_stretched_finding(user, greeter):
    user.do(lambda: user.window.resize(1920, 1080))
    user.open(greeter.http())
    assert user.detail.overview.about.x() < 50
    user.open("demo")
    findings = user.detail.findings
    assert user.detail.overview.about.x() > findings.width()
    assert findings.card.height() == findings.card.sizeHint().height()
