"""Several sessions are verified side by side."""

import asyncio
import sys
import threading
from dataclasses import replace
from pathlib import Path

import httpx2

from inspector.inspection import side_by_side
from inspector.inspection.session import Session
from inspector.model.results.result import Policy
from inspector.model.settings.target import OAuth, PathTarget, ServerTarget
from inspector.sources.wire.monitor import Monitor
from tests.inspection.test_session import until
from tests.servers.scripted import SILENCE, python, skill_md
from tests.support import free_port, rules, verify_together, write_tree


def test_targets_run_at_the_same_time(serve):
    servers = [serve({"a/SKILL.md": skill_md("a")}) for _ in range(3)]
    everyone = threading.Barrier(len(servers), timeout=20)

    def wait_for_the_others(params):
        if params["uri"].endswith("a/SKILL.md"):
            everyone.wait()

    for server in servers:
        server.answer("resources/read", wait_for_the_others)
    results = verify_together(*(server.http() for server in servers))
    assert [result.verdict for result in results] == ["passed"] * 3


def test_a_target_that_is_down_or_missing_hides_no_other(greeter, tmp_path):
    down = ServerTarget("down", url=f"http://127.0.0.1:{free_port()}/mcp")
    results = verify_together(down, PathTarget("gone", tmp_path / "gone"), greeter.stdio())
    assert list(map(rules, results)) == [["connection-failed"], ["cannot-open"], []]


def test_one_command_or_build_never_runs_twice_at_once(greeter, tmp_path):
    take_port = f"import socket; held = socket.create_server(('127.0.0.1', {free_port()}))"
    server = greeter.stdio_after(take_port, cwd=tmp_path)
    build = python("os.mkdir('building'); time.sleep(0.2); os.rmdir('building')")
    built = replace(greeter.http(), build=build, cwd=tmp_path)
    results = verify_together(server, built, replace(server, build=build), built, server)
    assert list(map(rules, results)) == [[]] * 5


def test_targets_that_wait_for_their_turn_do_not_start_after_a_stop(serve, greeter, monkeypatch):
    monkeypatch.setattr(side_by_side, "MAX_AT_ONCE", 1)
    slow = serve({"a/SKILL.md": skill_md("a")})
    slow.answer("resources/read", lambda _: SILENCE)

    async def run():
        stopping = asyncio.Event()
        sessions = [Session(server.http(), Policy()) for server in (slow, greeter)]
        running = asyncio.create_task(side_by_side.verify_side_by_side(sessions, stopping))
        await until(lambda: slow.asked("resources/read"))
        stopping.set()
        for session in sessions:
            session.stop()
        return await running

    first, second = asyncio.run(run())
    assert len(first.skills) == 1 and first.verdict == "incomplete"
    assert rules(second) == ["run-cut-short"] and not greeter.requests


def test_an_internal_error_in_one_run_hides_no_other(greeter, tmp_path, monkeypatch):
    monkeypatch.setattr("inspector.inspection.run.capture.open_path", lambda *_: 1 / 0)
    broken, good = verify_together(PathTarget("a", tmp_path), greeter.http())
    assert "internal error" in broken.findings[0].message and good.verdict == "passed"


def test_sign_ins_that_share_a_redirect_port_take_turns(listening, tmp_path):
    def browse(url):
        options = {"follow_redirects": True, "trust_env": False}
        threading.Timer(0.5, httpx2.get, (url,), options).start()

    async def run(urls):
        monitor = Monitor(open_browser=browse)
        oauth = OAuth(redirect_uri=f"http://127.0.0.1:{free_port()}/callback")
        sessions = [Session(ServerTarget("a", url=url, oauth=oauth), Policy(), monitor) for url in urls]
        results = await side_by_side.verify_side_by_side(sessions, asyncio.Event())
        await asyncio.gather(*(session.close() for session in sessions))
        return results

    script = Path(__file__).parents[1] / "servers" / "oauth_server.py"
    folders = [write_tree(tmp_path / name / "skills", {"a/SKILL.md": skill_md("a")}) for name in "xy"]
    urls = [listening(sys.executable, script, folder) + "/mcp" for folder in folders]
    assert [result.verdict for result in asyncio.run(run(urls))] == ["passed"] * 2
