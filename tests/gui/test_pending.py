"""The window shows a result while its client checks and its search for edits are pending."""

from dataclasses import replace

from inspector.gui.application import StartupOptions
from tests.pending import hide_skills_from_older_clients, hold_client_check, hold_search
from tests.servers.scripted import skill_md


def start(user, server):
    user.quit()
    user.launch(StartupOptions(replace(server.stdio(), timeout=120)))


def test_a_pending_result_is_no_pass_and_f5_does_not_wait_for_it(user, greeter):
    hold = hold_client_check(greeter)
    start(user, greeter)
    user.until(lambda: hold.arrivals and user.verdict.startswith("Pending"))
    assert user.rows()[0][1] == "Pending" and "client checks pending" in user.verdict
    assert not any(user.window.commands[name].isEnabled() for name in ("export", "snapshot"))
    user.press("again")
    user.until(lambda: hold.arrivals == 2)
    user.press("stop")
    user.settle()
    assert user.verdict.startswith("Incomplete")
    hold.set()
    user.press("again")
    user.until(lambda: user.verdict.startswith("Passed"))


def test_the_client_checks_add_their_finding_and_move_nothing(user, greeter):
    greeter.files["greet/SKILL.md"] = skill_md("greet", "A paragraph.\n\n" * 200)
    hold = hold_client_check(greeter)
    hide_skills_from_older_clients(greeter)
    start(user, greeter)
    user.until(lambda: hold.arrivals and user.verdict.startswith("Pending"))
    user.pick("greet")
    bar = user.detail.preview.page.verticalScrollBar()
    user.until(lambda: bar.maximum() > 500)
    user.do(lambda: bar.setValue(500))
    place = user.space.place
    hold.set()
    user.settle()
    assert (user.space.place, user.detail.tabs.front, bar.value()) == (place, "Preview", 500)
    assert "Older clients" in str(user.findings())


def test_a_mismatch_is_shown_and_then_gains_its_cause(user, greeter, monkeypatch):
    hold = hold_search(monkeypatch)
    greeter.served["greet/notes.md"] = greeter.files["greet/notes.md"] + b"added\n"
    start(user, greeter)
    user.until(lambda: "1 of 1 skill fails" in user.verdict)
    user.pick("greet", "notes.md")
    assert user.detail.drift.known.isVisible() and "search for an edit is pending" in user.banner
    hold.set()
    user.settle()
    assert user.detail.drift.diff.isVisible()
