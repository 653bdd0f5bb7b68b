"""A server's rate limit slows a run down, and is never blamed on anything else."""

import asyncio
import itertools
import json
import queue
import time
from pathlib import Path

import pytest

from inspector.inspection.session import Session, inspect_once
from inspector.model.evidence.capture import Depth
from inspector.model.evidence.replies import FailureKind
from inspector.model.manual_request import ManualRequest, Outcome
from inspector.model.results.result import Policy
from inspector.model.settings.target import Era, PathTarget, ServerTarget, Transport
from inspector.sources.wire import messages
from inspector.sources.wire.monitor import Monitor
from tests.relay.host import Host
from tests.servers.scripted import Http, RpcError, skill_md
from tests.sources.clients import opened, run
from tests.support import finding, needs, peer_python, rules, statuses, verify, write_tree

LIMITED = RpcError(-32000, "Rate limit exceeded for client: global")
METHODS = (
    "server/discover",
    "initialize",
    "skills/list",
    "skills/get",
    "resources/list",
    "resources/read",
    "resources/directory/read",
    "tools/list",
)
NOTES = "skill://greet/notes.md"


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr("inspector.sources.wire.pacing._GIVE_UP_SECONDS", 0.5)


def refuse_first(server, method, times, refusal=LIMITED):
    """Return the list that collects the time of each request."""
    asked = []

    def answer(_):
        asked.append(time.monotonic())
        return refusal if len(asked) <= times else None

    server.answer(method, answer)
    return asked


def assert_only_throttled(result):
    assert (result.verdict, [each.rule for each in result.findings]) == ("incomplete", ["throttled"])
    assert not [host for host in result.hosts if host.server_refusals or host.refusals]


@pytest.mark.parametrize("limiter", ["bucket", "window"])
@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_real_fastmcp_with_a_rate_limiter_passes(tmp_path, listening, monkeypatch, transport, limiter):
    python = peer_python("fastmcp4")
    needs(python.exists(), "FastMCP 4")
    files = {f"s{n}/SKILL.md": skill_md(f"s{n}") for n in range(12)}
    files |= {f"s{n}/{name}.md": b"x" for n in range(12) for name in "ab"}
    script = Path(__file__).parents[1] / "servers" / "fastmcp_limited_server.py"
    command = tuple(map(str, (python, script, write_tree(tmp_path / "skills", files), limiter)))
    monkeypatch.setenv("FASTMCP_CHECK_FOR_UPDATES", "off")
    if transport == "stdio":
        target = ServerTarget("fastmcp", command=command, env={"FASTMCP_CHECK_FOR_UPDATES": "off"})
    else:
        target = ServerTarget("fastmcp", url=listening(*command) + "/mcp")
    monitor = Monitor()
    result = asyncio.run(inspect_once(target, Depth.FULL, Policy(), monitor=monitor))
    assert (result.verdict, result.skill_counts["verified"]) == ("passed", 12)
    # It gets the same three without a limiter.
    assert rules(result) == ["cursor-ignored", "eras-differ", "resource-metadata"]
    assert any(exchange.code == -32000 for exchange in monitor.traffic.exchanges())


@pytest.mark.parametrize(
    ("code", "message", "data", "expected"),
    [
        (-32000, "Global rate limit exceeded", None, True),
        (-32000, "Rate limit exceeded: 100 requests per 1 minutes for client: global", None, True),
        (-32023, "No", None, True),
        (429, "No", None, True),
        (-32029, "RATE_LIMIT_EXCEEDED", None, True),
        (-32603, "Too Many Requests.", None, True),
        (-32001, "Too many concurrent requests", None, True),
        (-32001, "You have exceeded a secondary rate limit", None, True),
        (-32003, "Busy", {"retryAfter": 2}, True),
        (-32003, "Busy", {"retryAfterMs": 10**400}, True),
        (-32000, "Server error", None, False),
        (-32000, "Connection closed", {"retryAfter": None}, False),
        (-32000, "Disk quota exceeded", None, False),
        (-32000, "Too many open files", None, False),
        (-32000, "Cannot read skill://rate-limit-exceeded/throttled.md", None, False),
        (-32000, "No skill is named rate-limited", None, False),
        (-32603, "ENOENT: docs/too many requests.md", None, False),
        (-32603, "KeyError: 'rate_limit'", None, False),
        (-32602, "Unknown resource: rate limit exceeded", None, False),
    ],
)
def test_which_errors_are_throttling(code, message, data, expected):
    failure = messages.error_in({"error": {"code": code, "message": message, "data": data}})
    assert failure.kind is (FailureKind.THROTTLED if expected else FailureKind.ERROR)


def test_an_ordinary_server_error_is_still_a_failed_read(greeter):
    greeter.answer("resources/read", lambda params: RpcError(-32000) if params["uri"] == NOTES else None)
    result = verify(greeter.stdio())
    assert (result.verdict, rules(result)) == ("failed", ["file-unreadable"])


@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_every_method_is_retried(greeter, transport):
    for method in METHODS:
        refuse_first(greeter, method, 1)
    result = verify(getattr(greeter, transport)())
    assert (result.verdict, rules(result)) == ("passed", [])
    assert [bool(look.handshake) for look in result.capture.looks] == [True, True]


@pytest.mark.parametrize(
    ("refusal", "seconds"),
    [
        (Http(429, headers={"Retry-After": "1"}), 1),
        (Http(503, headers={"Retry-After": "0.5"}), 0.5),
        (Http(403, b"API rate limit exceeded"), 0.1),
        (RpcError(-32023, "No", {"retryAfterMs": 500}), 0.5),
        (Http(429, b'{"id":null,"error":{"code":-32023,"message":"","data":{"retryAfterMs":500}}}'), 0.5),
    ],
)
def test_the_requested_delay_is_kept(greeter, refusal, seconds):
    asked = refuse_first(greeter, "skills/list", 1, refusal)
    assert rules(verify(greeter.http(looks_again=False))) == []
    assert asked[1] - asked[0] >= 0.9 * seconds


def test_a_delay_of_hundreds_of_digits_is_shown_as_a_number(greeter):
    greeter.answer("skills/list", lambda _: Http(429, headers={"Retry-After": "9" * 400}))
    assert "wait 1,000,000,000 s" in str(verify(greeter.http()).capture.pages[0].failure)


def test_the_rate_falls_and_recovers(greeter):
    async def read_often():
        async with opened(greeter.stdio()) as client:
            waits = []
            for _ in range(80):
                assert not (await client.request("resources/read", {"uri": NOTES})).failure
                waits.append(client.pacing.seconds_waited)
            return waits

    asked = refuse_first(greeter, "resources/read", 1)
    waits = run(read_often())
    assert asked[10] - asked[0] > 0.3  # though only one request is ever in flight
    assert waits[-1] == waits[-30]


def test_throttled_handshake_is_not_silence_or_a_slow_start(greeter):
    refuse_first(greeter, "server/discover", 1, RpcError(-32023, "No", {"retryAfterMs": 3500}))
    started = time.monotonic()
    result = verify(greeter.http(looks_again=False))
    assert (result.capture.handshake.era, rules(result), greeter.asked("initialize")) == ("modern", [], [])
    assert result.capture.handshake.startup_seconds < time.monotonic() - started - 3


def test_a_client_check_waits_for_the_limit(greeter, monkeypatch):
    monkeypatch.setattr("inspector.inspection.run.capture._MIN_HANDSHAKE_SECONDS", 1.5)
    refuse_first(greeter, "initialize", 1, RpcError(-32023, "No", {"retryAfterMs": 2500}))
    assert verify(greeter.http()).capture.looks[-1].handshake.era == "legacy"


def test_a_throttled_notification_is_sent_again(greeter):
    refusals = iter([Http(429)])
    greeter.on_http = lambda _, message: message and "id" not in message and next(refusals, None)
    assert verify(greeter.http(era=Era.LEGACY, looks_again=False, samples=0)).verdict == "passed"
    assert len(greeter.asked("notifications/initialized")) == 1


def test_the_old_transport_is_retried(greeter):
    events = queue.Queue()
    turns = itertools.count()

    def on_http(request, message):
        if next(turns) in (0, 2, 6):
            return Http(429)
        if message is None:
            events.put(b"event: endpoint\ndata: /mcp\n\n")
            return Http(200, iter(events.get, None), {"Content-Type": "text/event-stream"})
        if body := greeter.respond(message):
            events.put(b"data: %s\n\n" % body)
        return Http(202)

    refuse_first(greeter, "resources/read", 1)
    greeter.on_http = on_http
    # All streams share one queue, so this server can serve only one connection.
    result = verify(greeter.http(transport=Transport.SSE, looks_again=False, samples=0))
    events.put(None)
    assert result.verdict == "passed"


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_endless_throttling_is_one_finding(greeter, impatient, transport, method):
    greeter.answer(method, lambda _: LIMITED)
    result = verify(getattr(greeter, transport)())
    assert_only_throttled(result)
    assert LIMITED.message in finding(result, "throttled").message


@pytest.mark.parametrize("transport", [Transport.AUTO, Transport.SSE])
def test_a_delay_past_the_limit_is_not_waited_for(greeter, transport):
    greeter.on_http = lambda *_: Http(429, headers={"Retry-After": "9999"})
    result = verify(greeter.http(transport=transport))
    assert_only_throttled(result)
    assert "9,999 s" in finding(result, "throttled").message


def test_one_throttled_file_leaves_the_others_checked(greeter, impatient):
    greeter.answer("resources/read", lambda params: LIMITED if params["uri"] == NOTES else None)
    result = verify(greeter.stdio())
    assert_only_throttled(result)
    assert (statuses(result)["greet/notes.md"], statuses(result)["greet/SKILL.md"]) == (
        "unchecked",
        "verified",
    )


@pytest.mark.parametrize(
    ("method", "outcome"),
    [("resources/read", Outcome.ERROR), ("skills/list", Outcome.RESULT)],
)
def test_a_manual_request_is_not_judged(greeter, impatient, method, outcome):
    async def send():
        session = Session(greeter.stdio(), Policy())
        try:
            return await session.send(ManualRequest("resources/read", {"uri": NOTES}))
        finally:
            await session.close()

    greeter.answer(method, lambda _: LIMITED)
    answer = run(send())
    assert (answer.outcome, answer.findings, answer.is_unlisted) == (outcome, (), False)
    assert len(greeter.asked("resources/read")) == 1


@pytest.mark.parametrize("method", ["server/discover", "skills/list", "resources/read"])
def test_a_recording_names_the_limit(greeter, tmp_path, method):
    greeter.answer(method, lambda _: LIMITED)
    with Host(greeter.stdio().command, tmp_path / "recording") as host:
        if b"result" in host.open() and b"result" in host.ask("skills/list"):
            host.ask("resources/read", uri="skill://greet/SKILL.md")
            host.ask("resources/read", uri=NOTES)
    result = verify(PathTarget("recording", tmp_path / "recording"))
    assert_only_throttled(result)
    assert [cause.name for cause in result.timelines[0].causes] == ["throttled"]


def test_a_recorded_host_that_retries_passes(serve, tmp_path):
    server = serve({f"{name}/SKILL.md": skill_md(name) for name in "ab"}, page_size=1)
    with Host(server.stdio().command, tmp_path / "recording") as host:
        for method, params in (
            ("server/discover", {}),
            ("skills/list", {}),
            ("skills/list", {"cursor": "1"}),
            ("resources/read", {"uri": "skill://a/SKILL.md"}),
            ("resources/read", {"uri": "skill://b/SKILL.md"}),
        ):
            refuse_first(server, method, 1)
            assert "error" in json.loads(host.ask(method, **params))
            host.ask(method, **params)
    result = verify(PathTarget("recording", tmp_path / "recording"))
    assert (result.verdict, rules(result)) == ("passed", [])
