"""A wait for a deploy and a client certificate, set in the connection's form."""

from PySide6.QtWidgets import QFileDialog, QPushButton

from inspector.gui.dialogs.server_form import ServerForm
from tests.platforms import needs_certificate_checks
from tests.servers.mutual_tls import Certificates
from tests.support import free_port, rules


def form_for(user, url):
    user.press("connection")
    form = user.dialog(ServerForm)
    user.type(form.address, url)
    return form


def test_the_status_bar_says_what_it_waits_for_and_stop_shows_the_last_attempt(user):
    form = form_for(user, f"http://127.0.0.1:{free_port()}/mcp")
    form.fields["wait"].setValue(3600)
    user.click(form.connect_now)
    user.until(lambda: "Waiting for the server to answer" in user.window.status_bar.summary.text())
    user.until(lambda: "Waiting for the server to answer" in user.banner)
    user.press("stop")
    user.settle()
    assert rules(user.space.current.result) == ["connection-failed"]


@needs_certificate_checks
def test_a_certificate_and_its_key_are_chosen_in_the_form(user, greeter, tmp_path):
    form = form_for(user, greeter.http(Certificates(tmp_path).server_context()).url)
    choosers = {each.accessibleName(): each for each in form.findChildren(QPushButton)}
    for noun, name in (
        ("CA file", "ca.pem"),
        ("client certificate", "alice.crt"),
        ("client key", "alice.key"),
    ):
        user.do(choosers[f"Choose the {noun}"].click)
        assert f"*.{name[-3:]}" in user.dialog(QFileDialog).selectedNameFilter()
        user.choose_path(tmp_path / name)
    user.until(form.fields["client_key"].text)
    user.click(form.connect_now)
    assert user.until(lambda: user.space.current and user.space.current.result).verdict == "passed"
