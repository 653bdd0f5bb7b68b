"""The client: its identity, retries, closing, and internal errors."""

import asyncio
import json
import sys
import threading

import pytest

from inspector.model.errors import InputError
from inspector.model.evidence.replies import Failure, FailureKind
from inspector.model.secrets.known_secrets import Secrets
from inspector.model.settings.target import Era, ServerTarget
from inspector.sources.wire.client import Client
from inspector.sources.wire.identity import Identity
from inspector.sources.wire.monitor import Monitor
from tests.servers.scripted import SILENCE, Http, RpcError, skill_md
from tests.sources.clients import opened, run, until
from tests.support import finding, is_alive, rules, statuses, verify

NOTES = {"uri": "skill://greet/notes.md"}
CHANGED = "notifications/resources/list_changed"
both_transports = pytest.mark.parametrize("transport", ["stdio", "http"])


async def is_pending(coroutine):
    try:
        await asyncio.wait_for(coroutine, 0.2)
    except TimeoutError:
        return True
    return False


def on_notes(answer):
    return lambda params: answer if params["uri"] == NOTES["uri"] else None


# Who it is


@pytest.mark.parametrize("era", [Era.MODERN, Era.LEGACY])
def test_identity_is_an_argument(greeter, era):
    async def scenario():
        async with opened(greeter.http(), Identity(era, "cursor", "9", {"roots": {}}, {"x/y": 1})) as client:
            assert (await client.request("made/up", {"_meta": {"mine": 2}})).error_code == -32601
            with pytest.raises(InputError):
                await client.request("tools/call", {"name": "a"})
            return client.handshake.era

    assert run(scenario()) is era
    opening = json.dumps(greeter.requests[0][1])
    assert '{"name": "cursor", "version": "9"}' in opening and '{"roots": {}}' in opening
    assert "skills" not in opening and not greeter.asked("tools/call")
    assert greeter.asked("made/up")[0]["_meta"].items() >= {"x/y": 1, "mine": 2}.items()
    assert {headers["User-Agent"] for headers in greeter.http_headers} == {"cursor/9"}


# Opening


def test_one_502_on_discover_is_tried_again(greeter):
    answers = iter([Http(502)])
    greeter.answer("server/discover", lambda _: next(answers, None))
    result = verify(greeter.http())
    assert (result.capture.handshake.era, rules(result)) == ("modern", [])


def test_5xx_on_discover_never_leads_to_the_legacy_era(greeter):
    greeter.answer("server/discover", lambda _: Http(502))
    assert "HTTP 502" in finding(verify(greeter.http()), "connection-failed").message
    assert not greeter.asked("initialize")


@both_transports
def test_refusal_that_offers_only_legacy_versions_leads_to_one_of_them(greeter, transport):
    greeter.answer("server/discover", lambda _: RpcError(-32022, "No", {"supported": ["2025-06-18"]}))
    greeter.edit(
        "initialize", lambda result, params: result.update(protocolVersion=params["protocolVersion"])
    )
    result = verify(getattr(greeter, transport)())
    assert (result.capture.handshake.revision, rules(result)) == ("2025-06-18", ["legacy-era-only"])


@pytest.mark.parametrize(("modern", "era"), [(False, "legacy"), (True, "modern")])
def test_bridge_that_refuses_a_second_request_while_it_connects(greeter, modern, era):
    refused = threading.Event()

    def slowly(_):
        assert refused.wait(100)

    def refuse_the_first(_):
        if refused.is_set():
            return None
        refused.set()
        return RpcError(-32000, "Not connected")

    greeter.modern = modern
    greeter.answer("server/discover", slowly)
    greeter.answer("initialize", refuse_the_first)
    result = verify(greeter.stdio())
    assert (result.verdict, result.capture.handshake.era) == ("passed", era)


# Reads that need a second look


@both_transports
def test_request_state_is_sent_back(greeter, transport):
    def in_two_steps(params):
        step = {None: "one", "one": "two"}.get(params.get("requestState"))
        if step and params["uri"] == NOTES["uri"]:
            return {"resultType": "input_required", "requestState": step}
        return None

    greeter.answer("resources/read", in_two_steps)
    result = verify(getattr(greeter, transport)())
    assert (result.verdict, rules(result)) == ("passed", [])


@pytest.mark.parametrize(
    ("more", "times"), [({}, 9), ({"inputRequests": {"a": {"method": "roots/list"}}}, 1)]
)
def test_input_that_we_cannot_give_leaves_a_file_unchecked(greeter, more, times):
    greeter.answer("resources/read", on_notes({"resultType": "input_required", "requestState": "s", **more}))
    result = verify(greeter.stdio())
    assert (result.verdict, statuses(result)["greet/notes.md"]) == ("incomplete", "unchecked")
    assert [params["uri"] for params in greeter.asked("resources/read")].count(NOTES["uri"]) == times


@pytest.mark.parametrize("answer", [RpcError(-32021), Http(408)], ids=["-32021", "408"])
def test_refusal_that_is_not_about_the_file_leaves_it_unchecked(greeter, answer):
    greeter.answer("resources/read", on_notes(answer))
    result = verify(greeter.http())
    assert (result.verdict, statuses(result)["greet/notes.md"]) == ("incomplete", "unchecked")
    assert rules(result) == ["no-answer"]


def test_many_files_that_need_a_capability_do_not_end_the_run(serve):
    server = serve({"a/SKILL.md": skill_md("a"), **{f"a/{n}.txt": b"x" for n in range(20)}, "a/z.md": b"z"})
    server.answer("resources/read", lambda params: RpcError(-32021) if ".txt" in params["uri"] else None)
    assert statuses(verify(server.stdio(concurrency=1)))["a/z.md"] == "verified"


# Change notices


def test_notification_is_kept_until_it_is_waited_for_and_counts_once(greeter):
    async def scenario():
        monitor = Monitor()
        async with opened(greeter.stdio(), monitor=monitor) as client:
            greeter.notify(CHANGED)
            await until(lambda: any(each.method == CHANGED for each in monitor.traffic.exchanges()))
            await client.wait_for_change()
            assert await is_pending(client.wait_for_change())
            client.end(Failure(FailureKind.CLOSED, "Gone."))
            await client.wait_for_change()

    run(scenario())
    assert len(greeter.asked("subscriptions/listen")) == 1


# Ending


@both_transports
@pytest.mark.parametrize("ending", ["cancel", "end", "close"])
def test_request_that_hangs_can_be_ended(greeter, transport, ending):
    greeter.answer("resources/read", lambda _: SILENCE)

    async def scenario():
        before = asyncio.all_tasks()
        target = getattr(greeter, transport)(concurrency=1, timeout=600)
        async with opened(target, Identity(Era.LEGACY)) as client:
            asking = asyncio.create_task(client.request("resources/read", NOTES))
            await until(lambda: greeter.asked("resources/read"))
            if ending == "cancel":
                asking.cancel()
                assert not (await client.request("skills/list", {})).failure
                await until(lambda: greeter.asked("notifications/cancelled"))
                assert asking.cancelled()
            elif ending == "end":
                client.end(Failure(FailureKind.LIMIT, "Full."))
                assert (await asking).failure.message == "Full."
            else:
                await client.close()
                assert (await asking).failure.kind is FailureKind.STOPPED and client.failure is None
        await asyncio.sleep(0)
        return asyncio.all_tasks() - before

    assert not run(scenario())


def test_child_ends_though_open_and_close_are_both_cancelled(tmp_path):
    marker = tmp_path / "pid"
    script = (
        "import os, pathlib, signal, time; signal.signal(signal.SIGTERM, signal.SIG_IGN)\n"
        "pathlib.Path('pid').write_text(str(os.getpid())); time.sleep(600)"
    )
    target = ServerTarget("deaf", command=(sys.executable, "-c", script), cwd=tmp_path)

    async def scenario():
        client = Client(target, Monitor(), Secrets())
        opening = asyncio.create_task(client.open())
        await until(lambda: marker.exists() and marker.read_text())
        opening.cancel()
        closing = asyncio.create_task(client.close())
        while not closing.done():
            await asyncio.sleep(0.05)
            closing.cancel()
        assert opening.cancelled() and closing.cancelled()
        await until(lambda: not is_alive(marker.read_text()))
        await client.close()

    run(scenario())


# Internal errors


def trip(*_, **__):
    raise TimeoutError("ours")  # also an OSError, as the network's are


@both_transports
@pytest.mark.parametrize("broken", ["messages.has_result", "messages.encode", "recorder.Recorder.record"])
@pytest.mark.parametrize("step", ["open", "request"])
def test_internal_error_is_raised_and_is_not_a_failure(greeter, monkeypatch, transport, broken, step):
    async def scenario():
        client = Client(getattr(greeter, transport)(), Monitor(), Secrets())
        if step == "request":
            await client.open()
        monkeypatch.setattr(f"inspector.sources.wire.{broken}", trip)
        with pytest.raises(TimeoutError, match="ours"):
            await (client.open() if step == "open" else client.request("skills/list", {}))
        await client.close()
        assert client.failure is None

    run(scenario())


@both_transports
def test_internal_error_in_the_background_reaches_the_waiter(greeter, monkeypatch, transport):
    async def scenario():
        async with opened(getattr(greeter, transport)()) as client:
            monkeypatch.setattr("inspector.sources.wire.messages.has_result", trip)
            with pytest.raises(TimeoutError, match="ours"):
                await client.wait_for_change()
            assert client.failure is None

    run(scenario())
