"""What the window shows once a result is out of date, partly from an earlier run, or filtered."""

import gc
import weakref

from inspector.inspection.run import capture
from inspector.inspection.state import Selection
from tests.servers.scripted import SILENCE, digest, skill_md
from tests.support import gated, write_tree


def with_wrong_digests(server):
    def spoil(entry):
        for row in entry["resources"]:
            row["digest"] = digest(b"something else")

    server.edit_entries(spoil)
    return server


def test_reading_a_selection_again_does_not_claim_to_verify_the_rest(user, greeter):
    greeter.files["other/SKILL.md"] = skill_md("other")
    user.open(greeter.stdio())
    user.pick("greet")
    user.press("again-selected")
    user.settle()
    user.show_target()
    assert "partly in an earlier run" in user.verdict
    assert any("were read again" in line for line in user.space.current.result.not_checked)
    assert len(user.space.current.state.history) == 1
    user.press("again")
    user.settle()
    assert user.verdict and "earlier run" not in user.verdict


def test_hiding_a_rule_does_not_turn_failed_skills_green(user, greeter):
    user.open(with_wrong_digests(greeter).http())
    user.do(user.space.findings.hide_rule.trigger)
    user.settle()
    assert user.rows()[0][1] == "1 failed" and "2 hidden" in user.verdict


def test_the_last_verdict_is_gone_while_a_new_run_is_under_way(user, greeter, gate):
    user.open(greeter.stdio())
    greeter.edit("skills/list", lambda *_: gate.wait())
    user.press("again")
    user.until(lambda: "as they arrive" in user.banner)
    assert not user.window.commands["export"].isEnabled()


def test_the_selected_finding_stays_over_a_run(user, greeter):
    user.open(with_wrong_digests(greeter).stdio())
    user.press("next")
    user.press("next")
    chosen = user.space.findings.finding
    user.press("again")
    user.settle()
    assert chosen.file.endswith("notes.md") and user.space.findings.finding.file == chosen.file


def test_a_file_that_cannot_be_fetched_says_so(user, greeter, tmp_path):
    down = tmp_path / "down"
    user.open(gated(greeter, down), "browse")
    down.touch()
    user.press("sign-out")  # which ends the connection
    user.settle()
    user.pick("greet")
    user.until(lambda: "could not be read" in user.preview)


def test_an_expected_error_is_not_a_failure_in_the_traffic(user, greeter):
    user.open(greeter.stdio())
    user.tab("Traffic", user.space.panes)
    model = user.space.traffic.table.model()
    assert {model.index(row, 5).data() for row in range(1, model.rowCount())} == {"OK", "Expected error"}
    user.click(user.space.traffic.errors)
    assert model.rowCount() == 0


def test_stop_ends_the_scan_of_a_folder(user, tmp_path, monkeypatch, gate):
    open_path = capture.open_path
    monkeypatch.setattr(capture, "open_path", lambda *given: gate.wait() and open_path(*given))
    user.enter(str(write_tree(tmp_path, {"greet/SKILL.md": skill_md("greet")})))
    user.until(user.window.commands["stop"].isEnabled)
    user.press("stop")
    user.settle()
    assert user.rows() == [(tmp_path.name, "Incomplete")] and "stopped" in user.banner


def test_a_closed_target_is_freed(user, greeter):
    user.open(greeter.stdio())
    user.pick("greet")
    closed = weakref.ref(user.space.current)
    user.press("close")
    user.open("demo")
    user.pick("daily-report")
    assert user.until(lambda: gc.collect() >= 0 and closed() is None)


def test_a_read_on_demand_keeps_the_result_of_a_server_that_is_down(user, greeter, tmp_path, apart):
    down = tmp_path / "down"
    user.open(apart(gated(greeter, down)), "browse")
    opened = user.space.current
    user.watch()
    down.touch()
    greeter.notify("notifications/resources/list_changed")
    user.until(lambda: opened.problem)
    user.press("watch")
    user.do(lambda: user.window.worker.start(opened.fetch(Selection("skill://greet/SKILL.md"))))
    user.settle()
    assert [status for _, status in user.rows()] == ["Out of date", "Not checked"]


def test_stop_ends_a_read_that_hangs_and_the_run_behind_it(user, greeter):
    user.open(greeter.stdio(), "browse")
    greeter.answer("resources/read", lambda _: SILENCE)
    user.pick("greet")
    user.until(lambda: greeter.asked("resources/read"))
    user.press("again")
    user.until(lambda: user.window.status_bar.summary.text() == "Waiting…")
    user.press("stop")
    user.settle()
    assert "The read was stopped" in user.preview and user.rows()[0][1] == "Listed"
    assert len(greeter.asked("skills/list")) == len(greeter.asked("resources/read")) == 1

    greeter.answer("resources/read", lambda _: None)
    user.pick("greet", "SKILL.md")
    user.until(lambda: "Title" in user.preview)


def test_redrawing_does_not_retry_a_stopped_read(user, greeter):
    user.open(greeter.stdio(), "browse")
    greeter.answer("resources/read", lambda _: SILENCE)
    user.pick("greet")
    user.until(lambda: greeter.asked("resources/read") and user.window.commands["stop"].isEnabled())
    user.press("stop")
    user.settle()
    user.press("scheme-dark")
    user.settle()
    assert "The read was stopped" in user.preview and len(greeter.asked("resources/read")) == 1


def test_the_selected_file_is_read_again_after_a_new_listing(user, greeter):
    user.open(greeter.stdio(), "browse")
    user.pick("greet")
    user.until(lambda: "Title" in user.preview)
    greeter.files["greet/SKILL.md"] = skill_md("greet", "Second version")
    user.press("browse")
    user.until(lambda: "Second version" in user.preview)


def test_hiding_a_rule_after_a_stopped_rerun_keeps_the_tree(user, greeter, apart):
    user.open(apart(with_wrong_digests(greeter).stdio()))
    rows = user.rows()
    user.watch()
    greeter.answer("skills/list", lambda _: SILENCE)
    greeter.requests.clear()
    greeter.notify("notifications/resources/list_changed")
    user.until(lambda: greeter.asked("skills/list") and user.window.commands["stop"].isEnabled())
    user.press("stop")
    user.do(user.space.findings.hide_rule.trigger)
    user.until(lambda: "hidden" in user.verdict)
    assert [name for name, _ in user.rows()] == [name for name, _ in rows]


def test_an_internal_error_is_reported_and_the_window_keeps_working(user, greeter, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("inspector.inspection.run.finish.judge", lambda *_: 1 / 0)
        user.open(greeter.stdio())
    assert "an internal error (ZeroDivisionError)" in user.window.notice.text.text()
    assert user.rows() == [("relay.py", "Not opened")]
    user.do(user.window.notice.text.clear)
    user.press("again")
    user.settle()
    assert user.rows()[0][1] == "Passed"
