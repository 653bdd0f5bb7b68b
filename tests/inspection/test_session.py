"""One owner for a target's state: operations take turns, and Stop leaves the state true."""

import asyncio
import contextlib
import threading
import time
from dataclasses import replace

import psutil
import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from inspector.checks.judge import judge
from inspector.inspection.queue import Stopped
from inspector.inspection.session import Session
from inspector.inspection.state import Selection, Trigger, is_comparable
from inspector.model.errors import InputError
from inspector.model.evidence.capture import Depth
from inspector.model.results.result import Policy
from inspector.reports.document import verification
from inspector.store.history import History
from tests.servers.scripted import SILENCE, Http, skill_md
from tests.support import gated, statuses, write_tree

NOTES = Selection("skill://greet/SKILL.md", "skill://greet/notes.md")
CHANGED = "notifications/resources/list_changed"


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.01)


def on_session(target, scenario, **options):
    async def run():
        session = Session(target, Policy(), **options)
        try:
            return await scenario(session)
        finally:
            await session.close()

    return asyncio.run(run())


@contextlib.asynccontextmanager
async def watching(session, interval=600):
    task = asyncio.create_task(session.watch(interval))
    try:
        await until(lambda: session.state.is_watching and not session.state.is_busy)
        yield
    finally:
        task.cancel()
        with contextlib.suppress(asyncio.CancelledError):
            await task


async def stop_a_round(session, greeter):
    greeter.answer("skills/list", lambda _: SILENCE)
    greeter.requests.clear()
    greeter.notify(CHANGED)
    await until(lambda: greeter.asked("skills/list"))
    session.stop()


def test_stop_ends_a_read_that_hangs_and_the_run_that_waits_for_it(greeter):
    async def scenario(session):
        listed = await session.verify(Depth.LISTING)
        greeter.answer("resources/read", lambda _: SILENCE)
        operations = asyncio.gather(session.fetch(NOTES), session.verify(), return_exceptions=True)
        await until(lambda: greeter.asked("resources/read"))
        session.stop()
        assert [type(outcome) for outcome in await operations] == [Stopped, Stopped]
        assert session.state.result is listed and not session.state.is_busy
        assert len(greeter.asked("skills/list")) == 1

    on_session(greeter.stdio(), scenario)


def test_a_stopped_round_and_a_new_policy_keep_the_skills(greeter):
    async def scenario(session):
        await session.verify()
        async with watching(session):
            await stop_a_round(session, greeter)
            await session.set_policy(Policy(ignore=frozenset({"broken-link"})))
            assert session.state.is_watching and session.state.problem is None
        assert session.state.result.policy.ignore and session.state.result is session.state.last_complete
        assert set(statuses(session.state.result).values()) == {"verified"}

    on_session(greeter.stdio(), scenario)


def test_a_round_waits_for_a_pull(greeter, tmp_path):
    gate = threading.Event()

    async def scenario(session):
        first = await session.verify(Depth.LISTING)
        pulled = []
        async with watching(session):
            greeter.edit("resources/read", lambda *_: gate.wait(30))
            pulling = asyncio.create_task(session.pull(tmp_path, None, pulled.append))
            await until(lambda: greeter.asked("resources/read"))
            greeter.notify(CHANGED)
            await until(lambda: len(session._queue._tasks) == 2)
            gate.set()
            await pulling
            await until(lambda: session.state.result is not first and not session.state.is_pending)
        assert [each.verdict for each in pulled] == [session.state.result.verdict] == ["passed"]

    on_session(greeter.stdio(), scenario)


def test_a_watch_hears_the_connection_of_a_later_run(greeter):
    async def scenario(session):
        async with watching(session):
            await session.verify()
            await session.verify()
            greeter.files["greet/notes.md"] = b"edited"
            greeter.notify(CHANGED)
            await until(lambda: session.state.changes)
        assert session.state.last_run.trigger is Trigger.NOTIFICATION

    on_session(greeter.stdio(), scenario)


def test_a_watch_takes_up_a_new_source_folder(greeter, tmp_path):
    async def scenario(session):
        async with watching(session):
            await session.set_source(write_tree(tmp_path, greeter.files))
            write_tree(tmp_path, {"greet/notes.md": b"edited"})
            await until(lambda: session.state.result.verdict != "passed")
        assert session.state.last_run.trigger is Trigger.SAVE

    on_session(greeter.http(), scenario)


def test_an_outage_under_a_watch_keeps_the_result_and_reads_nothing(greeter, tmp_path):
    down = tmp_path / "down"

    async def scenario(session):
        listed = await session.verify(Depth.LISTING)
        async with watching(session):
            down.touch()
            greeter.notify(CHANGED)
            await until(lambda: session.state.problem)
            await session.fetch(NOTES)
            assert session.state.result is listed and session.state.last_run.result.verdict == "incomplete"
            down.unlink()
            await until(lambda: not (session.state.is_outdated or session.state.is_pending))
        assert session.state.result.verdict == "passed" and session.state.last_run.trigger is Trigger.RETRY

    on_session(gated(greeter, down), scenario)


def test_a_watch_does_not_push_a_run_out_of_the_history(greeter, monkeypatch):
    monkeypatch.setattr("inspector.store.history.MAX_RUNS", 2)
    greeter.dynamic = {"greet"}
    greeter.edit("resources/read", lambda result, _: result["contents"][0].update(text=str(time.time())))

    async def scenario(session):
        await session.verify()
        (deliberate,) = session.state.history
        async with watching(session, interval=0.01):
            await until(lambda: session.state.history[0].number > 4)
        assert session.state.history[2:] == (deliberate,)

    on_session(greeter.http(), scenario, history=History("key"))


def test_a_second_stop_gives_up_the_judging_and_keeps_the_listing(greeter, monkeypatch):
    def judge_for_ever(capture, policy, checkpoint, cache):
        while any(skill.reads for skill in capture.skills):
            checkpoint()
        return judge(capture, policy)

    monkeypatch.setattr("inspector.inspection.run.finish.judge", judge_for_ever)

    async def scenario(session):
        run = asyncio.create_task(session.verify())
        await until(lambda: session.state.progress and session.state.progress.phase == "Checking")
        session.stop()
        result = await run
        assert result.verdict == "incomplete" and set(statuses(result).values()) == {"unchecked"}

    on_session(greeter.http(), scenario)


def test_a_gateways_error_is_an_outage_and_no_whole_result(greeter):
    async def scenario(session):
        good = await session.verify()
        greeter.answer("resources/read", lambda _: Http(502))
        await session.verify()
        assert session.state.last_complete is good
        greeter.answer("skills/list", lambda _: Http(502))
        async with watching(session, interval=0.01):
            await until(lambda: session.state.problem)
        assert session.state.result.skills and "502" in session.state.problem

    on_session(greeter.http(), scenario)


def test_a_source_folder_that_was_stopped_before_its_turn_is_not_set(greeter, tmp_path):
    async def scenario(session):
        await session.verify(Depth.LISTING)
        greeter.answer("resources/read", lambda _: SILENCE)
        operations = asyncio.gather(
            session.fetch(NOTES), session.set_source(tmp_path), return_exceptions=True
        )
        await until(lambda: greeter.asked("resources/read"))
        session.stop()
        await operations
        assert session.state.source_folder is None

    on_session(greeter.http(), scenario)


def test_a_watch_still_hears_notices_after_a_stopped_round(greeter):
    async def scenario(session):
        await session.verify()
        async with watching(session):
            await stop_a_round(session, greeter)
            greeter.answer("skills/list", lambda _: None)
            await until(lambda: len(greeter.asked("server/discover")) == 2 and not session.state.is_busy)
            greeter.files["greet/notes.md"] = b"edited"
            greeter.notify(CHANGED)
            await until(lambda: session.state.changes)

    on_session(greeter.stdio(), scenario)


def test_a_closed_session_starts_nothing(greeter):
    async def scenario(session):
        await session.close()
        with pytest.raises(Stopped):
            await session.verify()

    on_session(greeter.stdio(), scenario)
    assert not greeter.requests


OPERATIONS = {
    "verify": lambda session, _: session.verify(),
    "browse": lambda session, _: session.verify(Depth.LISTING),
    "again": lambda session, _: session.verify(again=NOTES),
    "fetch": lambda session, _: session.fetch(NOTES),
    "open": lambda session, _: session.open_skill("skill://secret/SKILL.md"),
    "pull": lambda session, folder: session.pull(folder / "copies", None, lambda _: None),
    "hide": lambda session, _: session.set_policy(Policy(ignore=frozenset({"digest-mismatch"}))),
    "strict": lambda session, _: session.set_policy(Policy(strict=True)),
    "source": lambda session, folder: session.set_source(folder / "source"),
    "lost source": lambda session, folder: session.set_source(folder / "missing"),
    "no source": lambda session, _: session.set_source(None),
}
STEPS = st.tuples(
    st.sampled_from([*OPERATIONS, "stop", "stop", "stop", "edit"]), st.sampled_from([0, 0, 0.003, 0.02, 0.08])
)


def assert_true(state):
    if state.result:
        assert verification(state.result) == verification(judge(state.result.capture, state.result.policy))
        assert verification(state.shown) == verification(state.result)
        assert state.result.verdict != "passed" or not state.result.capture.failure
    if state.result and is_comparable(state.result):
        assert state.last_complete is state.result
    assert state.last_complete is None or is_comparable(state.last_complete)
    if state.is_in_history:
        assert is_comparable(state.result) and state.history
    if not state.is_busy:
        assert (state.progress, state.preview, state.is_being_replaced) == (None, None, False)


def is_running(target):
    """By its command, since Windows soon gives the id of a process that has ended to another."""
    return any(
        target.command[-1] in (each.info["cmdline"] or ()) for each in psutil.process_iter(["cmdline"])
    )


def test_a_command_runs_until_its_session_is_closed(greeter, tmp_path):
    target = gated(greeter, tmp_path / "down")

    async def scenario(session):
        await session.verify(Depth.LISTING)
        assert is_running(target)

    on_session(target, scenario)
    assert not is_running(target)


@pytest.mark.parametrize("transport", ["stdio", "http"])
@settings(max_examples=20, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
@given(steps=st.lists(STEPS, min_size=4, max_size=12))
def test_any_overlap_of_operations_and_stop_ends_in_a_true_state(serve, tmp_path_factory, transport, steps):
    folder = tmp_path_factory.mktemp("session")
    files = {f"{name}/SKILL.md": skill_md(name) for name in ("greet", "other", "secret")}
    server = serve(files | {"greet/notes.md": b"one\n"})
    server.hidden = {"secret"}
    server.served["other/SKILL.md"] = skill_md("other").replace(b"\n", b"\r\n")
    server.edit("resources/read", lambda *_: time.sleep(0.01))
    write_tree(folder / "source", server.files)
    target = server.http()
    if transport == "stdio":
        target = replace(gated(server, folder / "down"), env={"TOKEN": "q7Z2hunter81Qq7xYw"})
    states = []

    async def scenario(session):
        started = []
        async with watching(session, interval=0.01):
            for name, pause in steps:
                if name == "stop":
                    session.stop()
                elif name == "edit":
                    server.files["greet/notes.md"] += b"more\n"
                else:
                    started.append(asyncio.create_task(OPERATIONS[name](session, folder)))
                await asyncio.sleep(pause)
        await asyncio.sleep(0)
        session.stop()
        for outcome in await asyncio.gather(*started, return_exceptions=True):
            assert not isinstance(outcome, BaseException) or isinstance(outcome, Stopped | InputError)
        await until(lambda: not session.state.is_busy)

        # Whatever happened, the next run is as good as a first one.
        final = await session.set_source(None)
        assert session.state.result is final and final.policy == session.state.policy
        assert not session.state.is_outdated
        assert statuses(final)["greet/notes.md"] == "verified"
        assert statuses(final)["other/SKILL.md"] == "mismatch"

    on_session(target, scenario, on_state=states.append, history=History(folder.name), makes_previews=True)
    for state in {(id(state.result), state.is_busy, state.is_in_history): state for state in states}.values():
        assert_true(state)
    assert not list(folder.glob("copies/.pull*"))
    if transport == "stdio":
        assert not is_running(target)
