"""A wait retries what time can cure, and nothing else."""

import asyncio
import itertools
import json
import socket
import sys
import time
from dataclasses import replace
from pathlib import Path

import pytest

from inspector.inspection.run.wait import CONFIRMATION_FACTOR
from inspector.inspection.session import Session
from inspector.inspection.side_by_side import MAX_AT_ONCE, verify_side_by_side
from inspector.model.evidence.waited import Awaited
from inspector.model.results.result import Policy
from inspector.model.settings.target import ServerTarget
from inspector.store.history import History
from tests.platforms import needs_certificate_checks
from tests.servers.balancer import Balancer
from tests.servers.mutual_tls import Certificates
from tests.servers.scripted import SILENCE, Http, python, skill_md
from tests.sources.clients import run, until
from tests.support import finding, free_port, preceded_by, rules, run_cli, verify, write_tree

LONG = 90  # never reached
OLD = {"greet/SKILL.md": skill_md("greet", "Old\n")}
NEW = {"greet/SKILL.md": skill_md("greet", "New\n")}


def verify_with_cure(target, cure, **settings):
    """Call `cure` once the wait has a reason. Return the result, and the reasons that were shown."""
    reasons = []

    def on_state(state):
        if state.progress and state.progress.awaited:
            if not reasons:
                cure()
            reasons.append(state.progress.awaited)

    async def verified():
        session = Session(replace(target, wait=LONG), Policy(), on_state=on_state, **settings)
        try:
            return await session.verify()
        finally:
            await session.close()

    return run(verified()), list(dict.fromkeys(reasons))


def balanced(front, pick):
    """Make `front` pass each request to the server that `pick` returns."""
    front.on_http = lambda _, message: message and pick().respond(message)
    return front.http()


def down(**settings):
    return ServerTarget("down", url=f"http://127.0.0.1:{free_port()}/mcp", **settings)


def test_a_healthy_server_passes_at_once_with_more_samples(greeter):
    target = greeter.http(wait=LONG)
    capture = verify(target).capture
    assert (capture.waited.attempts, capture.waited.still_awaited) == (1, None)
    assert len(capture.sampling.samples) == CONFIRMATION_FACTOR * target.samples


@pytest.mark.parametrize("status", [502, 503, 504])
def test_it_waits_for_a_server_behind_a_gateway(greeter, tmp_path, status):
    greeter.on_http = lambda *_: Http(status)
    build = python("open('builds', 'a').write('x')")
    target = greeter.http(build=build, cwd=tmp_path, samples=2)
    history = History("a")
    result, reasons = verify_with_cure(
        target, lambda: setattr(greeter, "on_http", lambda *_: None), history=history
    )
    assert result.verdict == "passed" and reasons == [Awaited.SERVER, Awaited.CONFIRMATION]
    assert (tmp_path / "builds").read_text() == "x" and len(history.past()) == 1


def test_it_waits_for_a_host_name(greeter, monkeypatch):
    def unknown(*_, **__):
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")

    target = greeter.http(samples=0)
    target = replace(target, url=target.url.replace("127.0.0.1", "localhost"))
    real = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", unknown)
    result, reasons = verify_with_cure(target, lambda: monkeypatch.setattr(socket, "getaddrinfo", real))
    assert (result.verdict, reasons) == ("passed", [Awaited.SERVER])


def test_a_lucky_attempt_does_not_pass(serve):
    old, new = serve(OLD), serve(NEW)
    turns = itertools.cycle([old, new])
    shown = []

    async def verified():
        # The stale replica hides from each attempt that follows a disagreement.
        target = balanced(serve({}), lambda: new if shown[-1:] == [Awaited.REPLICAS] else next(turns))
        session = Session(replace(target, wait=LONG, samples=8), Policy(), on_state=on_state)
        verifying = asyncio.create_task(session.verify())
        await until(lambda: len(shown) == 3 or verifying.done())
        session.stop()
        try:
            return await verifying
        finally:
            await session.close()

    def on_state(state):
        if state.progress and state.progress.awaited and shown[-1:] != [state.progress.awaited]:
            shown.append(state.progress.awaited)

    result = run(verified())
    assert shown[:3] == [Awaited.REPLICAS, Awaited.CONFIRMATION, Awaited.REPLICAS]
    assert result.verdict == "failed" and rules(result) == ["replicas-differ"]


def test_it_waits_for_the_replicas_to_agree(serve):
    replicas = [serve(OLD), serve(NEW), serve(NEW)]
    turns = itertools.cycle(replicas)
    target = balanced(serve({}), lambda: next(turns))
    result, reasons = verify_with_cure(replace(target, samples=8), lambda: replicas[0].files.update(NEW))
    assert result.verdict == "passed" and reasons == [Awaited.REPLICAS, Awaited.CONFIRMATION]


def test_it_waits_for_the_version_in_the_source_folder(serve, tmp_path):
    server = serve(OLD)
    target = server.http(source=write_tree(tmp_path, NEW), samples=0)
    result, reasons = verify_with_cure(target, lambda: server.files.update(NEW))
    assert result.verdict == "passed" and reasons == [Awaited.SOURCE]


def test_a_server_is_started_once(tmp_path):
    port = str(free_port())
    script = Path(__file__).parents[1] / "servers" / "sdk_server.py"
    server = (sys.executable, str(script), str(write_tree(tmp_path / "served", NEW)), "streamable-http", port)
    start = preceded_by("open('starts', 'a').write('x')", server)
    source = write_tree(tmp_path / "source", OLD)
    target = ServerTarget(
        "a", url=f"http://127.0.0.1:{port}/mcp", start=start, cwd=tmp_path, source=source, samples=0
    )
    result, reasons = verify_with_cure(target, lambda: write_tree(source, NEW))
    assert (result.verdict, reasons) == ("passed", [Awaited.SOURCE])
    assert (tmp_path / "starts").read_text() == "x"


def test_a_start_command_that_fails_is_not_tried_again():
    assert verify(down(start=python("sys.exit(1)"), wait=LONG)).capture.waited.attempts == 1


def test_it_waits_for_a_replica_that_is_down(serve):
    replica = serve(NEW).http().url
    with Balancer([replica, replica, None], by="connection") as balancer:
        target = balancer.target(samples=4, concurrency=1, looks_again=False)
        result, reasons = verify_with_cure(target, lambda: balancer.replicas.__setitem__(2, replica))
    assert (result.verdict, reasons[0]) == ("passed", Awaited.SERVER)
    assert not any(sample.failure for sample in result.capture.sampling.samples)


@pytest.mark.parametrize("status", [500, 502])
def test_a_wait_that_gives_up_does_not_pass(greeter, status):
    def fail_some_samples(request, message):
        if message and message["method"] == "skills/list" and next(listings) in (10, 12):
            return Http(status)
        return None

    listings = itertools.count()
    greeter.on_http = fail_some_samples
    result = verify(greeter.http(wait=0.1, samples=4))
    assert (result.verdict, rules(result)) == ("incomplete", ["run-cut-short"])
    assert result.findings[0].message == "The wait ended while still waiting for the server to answer."


@pytest.mark.parametrize("samples", [0, 4])
def test_a_deploy_in_mid_run_is_tried_again(serve, samples):
    server = serve(OLD)
    server.answer("resources/read", lambda _: server.files.update(NEW))
    result = verify(server.http(wait=LONG, samples=samples))
    assert result.verdict == "passed" and result.capture.waited.attempts > 1


@pytest.mark.parametrize("status", [None, 401, 403, 404, 500])
def test_a_real_fault_fails_at_once(greeter, status):
    greeter.served["greet/notes.md"] = b"other\n"
    greeter.on_http = lambda *_: status and Http(status)
    result = verify(greeter.http(wait=LONG, samples=2, headers={"Authorization": "Bearer wrong-token"}))
    assert result.verdict != "passed"
    assert (result.capture.waited.attempts, result.capture.waited.still_awaited) == (1, None)


@needs_certificate_checks
def test_a_certificate_problem_fails_at_once(greeter, tmp_path):
    certificates = Certificates(tmp_path)
    target = certificates.target(greeter.http(certificates.server_context()).url, wait=LONG)
    expired = replace(target, client_cert=tmp_path / "expired.pem")
    for each in (
        target,
        expired,
        replace(target, ca_file=None),
        replace(target, client_cert=tmp_path / "gone"),
    ):
        result = verify(each)
        assert (rules(result), result.capture.waited.attempts) == (["connection-failed"], 1)


def test_a_pause_is_as_long_as_the_server_demands(greeter):
    times = []

    def unavailable(*_):
        times.append(time.monotonic())
        return (
            Http(502, headers={"Retry-After": "2"}) if len(times) <= 3 else None
        )  # a handshake's three tries

    greeter.on_http = unavailable
    assert verify(greeter.http(wait=LONG, samples=0)).verdict == "passed"
    assert times[3] - times[2] >= 2


@pytest.mark.parametrize("seconds", ["1", "3600"])
def test_a_server_that_throttles_past_the_deadline_is_reported_as_such(greeter, seconds):
    greeter.on_http = lambda *_: Http(503, headers={"Retry-After": seconds})
    result = verify(greeter.http(wait=1))
    assert rules(result) == ["throttled"] and result.capture.waited.still_awaited is Awaited.RATE_LIMIT


def test_the_deadline_ends_a_request_that_gets_no_answer(greeter):
    greeter.on_http = lambda *_: SILENCE
    result = verify(greeter.http(wait=0.5, timeout=3600))
    assert "when the wait ended" in finding(result, "connection-failed").message


def test_a_slow_server_may_finish_its_first_attempt(greeter, monkeypatch):
    # Each request has ample time, but the samples together take longer.
    monkeypatch.setattr("inspector.inspection.run.wait._STALL_SECONDS", 4)
    greeter.on_http = lambda *_: time.sleep(0.1)
    result = verify(greeter.http(wait=0.1, samples=2, concurrency=1))
    assert (result.verdict, result.capture.waited.attempts) == ("passed", 1)


def test_each_target_waits_on_its_own(greeter):
    async def verified():
        targets = [*(down(wait=LONG) for _ in range(MAX_AT_ONCE)), greeter.http(wait=LONG, samples=0)]
        sessions = [Session(target, Policy()) for target in targets]
        stopping = asyncio.Event()
        verifying = asyncio.create_task(verify_side_by_side(sessions, stopping))
        await until(
            lambda: all(s.state.result or (s.state.progress and s.state.progress.awaited) for s in sessions)
        )
        stopping.set()
        for session in sessions:
            session.stop()
        results = await verifying
        await asyncio.gather(*(session.close() for session in sessions))
        return results

    *stopped, healthy = run(verified())
    assert healthy.verdict == "passed"
    assert all("refused" in finding(each, "connection-failed").message for each in stopped)


def test_the_report_and_its_snapshot_say_how_long_it_waited(tmp_path):
    done = run_cli("verify", down().url, "--wait", "2", "--save", "a.skillsnap", cwd=tmp_path)
    assert done.returncode == 3
    assert done.stderr.count("Waiting for the server to answer") == 1
    assert "gave up waiting for the server to answer" in " ".join(done.stdout.split())
    waited = json.loads(run_cli("verify", "a.skillsnap", "--format=json", cwd=tmp_path).stdout)["server"][
        "waited"
    ]
    assert waited["seconds"] >= 2 and waited["attempts"] >= 1
