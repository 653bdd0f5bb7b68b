"""With a failed handshake or no skills, the cause is on the screen before anything is clicked."""

from tests.servers.scripted import Http, RpcError


def test_the_cause_of_a_failed_handshake(user, greeter):
    greeter.on_http = lambda *_: Http(421, b"Invalid Host header")
    user.open(greeter.http())
    assert "does not accept the Host header" in user.banner and "allowed hosts" in user.banner


def test_the_cause_of_no_skills(user, greeter):
    del greeter.capabilities["extensions"]
    greeter.answer("skills/list", lambda _: RpcError(-32601))
    user.open(greeter.http())
    assert "not where hosts look" in user.banner and "skill://greet/SKILL.md" in user.banner


def test_the_cause_of_a_listing_that_fails(user, greeter):
    greeter.answer("skills/list", lambda _: RpcError(-32601))
    user.open(greeter.http())
    assert "reaches no handler" in user.banner
