"""A run shows its result after one start of the server. The search for edits and the client checks follow."""

import asyncio
import json

import psutil
import pytest

from inspector.inspection.run.capture import Capturer
from inspector.inspection.state import Trigger
from inspector.inspection.watch import triggers
from inspector.inspection.watch.files import WatchedFiles
from inspector.model.evidence.edits import Budget
from inspector.store.history import History
from tests.inspection.test_session import CHANGED, on_session, until, watching
from tests.pending import hide_skills_from_older_clients, hold_client_check, hold_search
from tests.support import arguments, rules, run_cli, wait_for, write_tree
from tests.terminals import running


@pytest.fixture
def saved(tmp_path):
    """A watched file that no server reads."""
    return write_tree(tmp_path / "app", {"code": b"0"}) / "code"


@pytest.fixture
def target(greeter, saved):
    return greeter.stdio(timeout=120, watched=(saved,))


def append_to(path):
    """Change a file in one step, so that a watch in another process cannot see it empty."""
    with path.open("ab") as file:
        file.write(b"1")


def runs_in(states):
    return list(dict.fromkeys(state.last_run for state in states if state.last_run))


def test_the_first_result_takes_one_start_and_is_no_pass(greeter, target):
    hold = hold_client_check(greeter)
    older_clients = []

    def note(state):
        if state.is_pending:
            older_clients.append(len(greeter.asked("initialize")))

    async def scenario(session):
        run = asyncio.create_task(session.verify())
        await until(lambda: hold.arrivals)
        assert older_clients[0] == 0
        assert session.state.result.verdict == "incomplete" and not session.state.history
        hold.set()
        assert (await run).verdict == "passed" and len(session.state.result.capture.looks) == 2
        assert [each.outcome for each in session.state.standing.runs] == ["Passed"]
        assert not session.state.is_pending

    on_session(target, scenario, makes_previews=True, history=History("a"), on_state=note)


def test_stopped_client_checks_leave_an_incomplete_result_that_is_not_stored(greeter, target):
    hold = hold_client_check(greeter)

    async def scenario(session):
        run = asyncio.create_task(session.verify())
        await until(lambda: hold.arrivals)
        session.stop()
        result = await run
        assert result.verdict == "incomplete" and "client checks are pending" in result.not_checked[0]
        assert not (session.state.is_pending or session.state.progress or session.state.standing.runs)

    on_session(target, scenario, makes_previews=True, history=History("a"))
    hold.set()


@pytest.mark.parametrize("by_saving", [True, False])
def test_a_newer_run_cancels_the_client_checks_and_no_two_copies_run(greeter, target, saved, by_saving):
    hold = hold_client_check(greeter)
    copies = []

    def count_copies(*_):
        children = [each for each in psutil.Process().children() if each.status() != psutil.STATUS_ZOMBIE]
        copies.append(sum(target.command[-1] in each.cmdline() for each in children))

    greeter.edit("resources/read", count_copies)

    async def scenario(session):
        async with watching(session):
            first = asyncio.create_task(session.verify())
            await until(lambda: hold.arrivals)
            if by_saving:
                saved.write_text("1")
            else:
                second = asyncio.create_task(session.verify())
            await until(lambda: hold.arrivals == 2)
            assert session.state.result.capture.started > (await first).capture.started
            hold.set()
            await until(lambda: session.state.result.verdict == "passed")
            assert by_saving or await second

    on_session(target, scenario)
    assert set(copies) == {1}


@pytest.mark.parametrize("has_finding", [True, False])
def test_a_round_is_compared_once_and_its_client_findings_do_not_flicker(greeter, target, saved, has_finding):
    states = []
    if has_finding:
        hide_skills_from_older_clients(greeter)

    async def scenario(session):
        async with watching(session):
            known = rules(await session.verify())
            assert ("eras-differ" in known) is has_finding
            states.clear()
            greeter.files["greet/more.md"] = b"more\n"
            saved.write_text("1")
            await until(lambda: any(run.trigger and run.is_follow_up for run in runs_in(states)))
        first, last = [run for run in runs_in(states) if run.trigger][:2]
        assert rules(first.result) == rules(last.result) == known
        changes = first.comparison
        assert changes.differs and not (changes.new_findings or changes.fixed_findings)
        assert {state.changes for state in states} == {None, changes}

    on_session(target, scenario, on_state=states.append)


def test_a_notification_just_before_the_client_checks_starts_a_round(greeter, target):
    def notify_once(*_):
        if not greeter.asked("initialize"):
            greeter.notify(CHANGED)

    greeter.edit("resources/read", notify_once)

    async def scenario(session):
        async with watching(session):
            await session.verify()
            await until(lambda: session.state.last_run.trigger is Trigger.NOTIFICATION)

    on_session(target, scenario)


def test_findings_come_before_their_causes_and_a_new_file_cancels_the_search(greeter, saved, monkeypatch):
    hold = hold_search(monkeypatch)
    greeter.served["greet/notes.md"] = greeter.files["greet/notes.md"] + b"added\n"

    async def scenario(session):
        async with watching(session):
            first = asyncio.create_task(session.verify())
            await until(lambda: session.state.is_pending)
            assert session.state.result.verdict == "failed" and not session.state.result.findings[0].cause
            saved.with_name("new").write_text("1")
            await until(lambda: session.state.last_run.trigger is Trigger.SAVE)
            await first
            hold.set()
            await until(lambda: not session.state.is_pending)
            assert session.state.result.findings[0].cause.proven

    on_session(greeter.http(watched=(saved.parent,)), scenario)


def test_stop_ends_the_search_and_keeps_the_verdict(greeter, monkeypatch):
    hold_search(monkeypatch)
    greeter.served["greet/notes.md"] = b"other\n"

    async def scenario(session):
        run = asyncio.create_task(session.verify())
        await until(lambda: session.state.is_pending)
        session.stop()
        result = await run
        assert result.verdict == "failed" and not (result.capture.failure or session.state.is_pending)
        assert Budget.PENDING not in {each.ended_by for each in result.capture.edit_searches.values()}

    on_session(greeter.stdio(), scenario)


def test_a_single_run_names_the_mismatches_before_the_search(greeter):
    greeter.files["greet/notes.md"] = b"".join(b"old line %d\n" % number for number in range(700))
    greeter.served["greet/notes.md"] = b"".join(b"a new line %d\n" % number for number in range(700))
    run = run_cli("verify", "--format=json", *arguments(greeter.stdio()))
    assert run.stderr == "Mismatch in 1 file: greet/notes.md. Searching for edits; Ctrl-C skips that.\n"
    assert run.returncode == 1 and json.loads(run.stdout)["complete"] and "pending" not in run.stdout


@pytest.mark.parametrize(("fails", "last_line"), [(False, "PASSED"), (True, "FAILED")])
def test_the_terminal_shows_a_pending_result_and_writes_only_the_final(greeter, tmp_path, fails, last_line):
    hold = hold_client_check(greeter)
    if fails:
        hide_skills_from_older_clients(greeter)
    report = tmp_path / "report.json"
    words = ["--watch", "--strict", "--timeout=120", "-o", "-", "-o", report, *arguments(greeter.stdio())]
    with running(tmp_path / "log", "verify", *words) as terminal:
        terminal.wait_for("PENDING")
        assert "client checks pending" in terminal.text and not report.exists()
        hold.set()
        terminal.wait_for("Watching")
    assert last_line in terminal.text
    assert ("changed the result" in terminal.text) is fails
    assert json.loads(report.read_text("utf-8"))["verdict"] == ("failed" if fails else "passed")
    assert terminal.process.returncode == int(fails)


def test_a_watch_that_ends_during_the_client_checks_does_not_exit_0(greeter, tmp_path, saved):
    hold = hold_client_check(greeter)
    hold.set()
    words = ["--watch", "--watch-path", saved, "--timeout=120", *arguments(greeter.stdio())]
    with running(tmp_path / "log", "verify", *words) as terminal:
        terminal.wait_for("Watching")
        hold.clear()
        append_to(saved)
        terminal.wait_for("no change so far")
        wait_for(lambda: hold.arrivals == 2)
    hold.set()
    assert terminal.process.returncode == 3


def test_many_saves_during_client_checks_do_not_pause_the_watch(greeter, target, saved):
    hold = hold_client_check(greeter)

    async def scenario(session):
        async with watching(session):
            first = asyncio.create_task(session.verify())
            for number in range(1, 8):
                await until(lambda: hold.arrivals == number or session.state.is_paused)  # noqa: B023
                assert not session.state.is_paused
                if number < 7:
                    saved.write_text(str(number))
            hold.set()
            await first
            await until(lambda: session.state.result.verdict == "passed")

    on_session(target, scenario)


def test_a_server_that_writes_only_in_client_checks_pauses_the_watch(greeter, target, saved, monkeypatch):
    monkeypatch.setattr(triggers, "_MAX_LATE_RERUNS", 2)

    def write(_, params):
        if "_meta" not in params:
            append_to(saved)

    greeter.edit("skills/list", write)

    async def scenario(session):
        async with watching(session):
            await session.verify()
            await until(lambda: session.state.is_paused)
            assert not session.state.is_pending

    on_session(target, scenario)


def test_a_change_reaches_the_history_although_its_run_gave_way(greeter, target, saved):
    hold = hold_client_check(greeter)
    hold.set()

    async def scenario(session):
        async with watching(session):
            await session.verify()
            hold.clear()
            greeter.files["greet/more.md"] = b"more\n"
            saved.write_text("1")
            await until(lambda: hold.arrivals == 2)
            saved.write_text("2")
            await until(lambda: hold.arrivals == 3)
            hold.set()
            await until(lambda: session.state.standing.complete == session.state.result.capture.started)
            assert len(session.state.history) == 2

    on_session(target, scenario, history=History("a"))


def test_a_save_that_only_the_last_scan_finds_does_not_stop_the_run(greeter, target, saved, monkeypatch):
    async def no_events(files):
        pass

    monkeypatch.setattr(WatchedFiles, "follow", no_events)
    hold = hold_client_check(greeter)

    async def scenario(session):
        async with watching(session):
            first = asyncio.create_task(session.verify())
            await until(lambda: hold.arrivals)
            saved.write_text("1")
            hold.set()
            assert not (await first).capture.pending_clients

    on_session(target, scenario)


def test_nothing_stays_pending_if_the_newer_run_is_stopped_before_it_begins(greeter, target):
    hold = hold_client_check(greeter)

    async def scenario(session):
        first = asyncio.create_task(session.verify())
        await until(lambda: hold.arrivals)
        second = asyncio.create_task(session.verify())
        await asyncio.sleep(0)
        session.stop()
        await asyncio.gather(first, second, return_exceptions=True)
        assert session.state.result.verdict == "incomplete"
        assert not (session.state.is_pending or session.state.is_busy)

    on_session(target, scenario, makes_previews=True)
    hold.set()


def test_a_stopped_run_keeps_no_client_check_of_an_earlier_run(greeter, target):
    hold = hold_client_check(greeter)
    hold.set()
    hide_skills_from_older_clients(greeter)

    async def scenario(session):
        await session.verify()
        hold.clear()
        second = asyncio.create_task(session.verify())
        await until(lambda: hold.arrivals == 2)
        assert "eras-differ" in rules(session.state.result)
        session.stop()
        assert "eras-differ" not in rules(await second)

    on_session(target, scenario, makes_previews=True)
    hold.set()


def test_an_internal_error_in_the_client_checks_is_shown(target, monkeypatch):
    monkeypatch.setattr(Capturer, "with_pending_clients", lambda *_: 1 / 0)

    async def scenario(session):
        with pytest.raises(ZeroDivisionError):
            await session.verify()
        assert "internal error" in session.state.problem
        assert not (session.state.is_pending or session.state.progress)

    on_session(target, scenario, makes_previews=True)


def test_a_watch_that_ends_during_the_search_writes_a_final_report(greeter, tmp_path, saved):
    report = tmp_path / "report.json"
    words = ["--watch", "--watch-path", saved, "-o", "-", "-o", report, *arguments(greeter.stdio())]
    with running(tmp_path / "log", "verify", *words) as terminal:
        terminal.wait_for("Watching")
        greeter.served["greet/notes.md"] = b"".join(b"a new line %d\n" % number for number in range(700))
        greeter.files["greet/notes.md"] = b"".join(b"old line %d\n" % number for number in range(700))
        append_to(saved)
        terminal.wait_for("FAILED")
    written = max(tmp_path.glob("report*.json"), key=lambda path: len(path.name)).read_text("utf-8")
    assert terminal.process.returncode == 1 and json.loads(written)["verdict"] == "failed"
    assert "search for an edit is pending" not in written


def test_the_client_checks_do_not_bring_a_result_up_to_date(greeter, saved):
    hold = hold_client_check(greeter)

    async def scenario(session):
        async with watching(session):
            run = asyncio.create_task(session.verify())
            await until(lambda: hold.arrivals)
            saved.with_name("new").touch()
            await until(lambda: session._runner.triggers.unverified_files)
        hold.set()
        await run
        assert "out of date: new changed" in session.state.problem

    on_session(greeter.stdio(timeout=120, watched=(saved.parent,)), scenario)
