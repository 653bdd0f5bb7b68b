"""With a failed handshake or no skills, the cause is on the screen before anything is clicked."""

from PySide6.QtWidgets import QLabel

from tests.servers.scripted import Http, RpcError


def banner_of(user):
    return " ".join(label.text() for label in user.detail.banner.findChildren(QLabel) if label.isVisible())


def test_the_cause_of_a_failed_handshake(user, greeter):
    greeter.on_http = lambda *_: Http(421, b"Invalid Host header")
    user.open(greeter.http())
    assert "does not accept the Host header" in banner_of(user) and "allowed hosts" in banner_of(user)


def test_the_cause_of_no_skills(user, greeter):
    del greeter.capabilities["extensions"]
    greeter.answer("skills/list", lambda _: RpcError(-32601))
    user.open(greeter.http())
    assert "not where hosts look" in banner_of(user) and "skill://greet/SKILL.md" in banner_of(user)


def test_the_cause_of_a_listing_that_fails(user, greeter):
    greeter.answer("skills/list", lambda _: RpcError(-32601))
    user.open(greeter.http())
    assert "reaches no handler" in banner_of(user)
