"""A watch subscribes to the skills' files, and notices that a local server has restarted."""

import asyncio
import contextlib
import subprocess

import pytest

from inspector.inspection.state import Trigger
from inspector.model.evidence.capture import Depth
from inspector.model.manual_request import ManualRequest
from inspector.model.settings.target import Era, ServerTarget
from inspector.sources.wire.monitor import Monitor
from inspector.sources.wire.port import Port
from tests.inspection.test_session import on_session, until, watching
from tests.inspection.test_start import App
from tests.servers.scripted import skill_md
from tests.support import is_listening, wait_for


def test_the_sdk_reports_a_changed_file_without_a_restart(tmp_path):
    app, monitor = App(tmp_path), Monitor()

    def acknowledged():
        return sum("acknowledged" in each.method for each in monitor.traffic.exchanges())

    async def scenario(session):
        async with watching(session):
            await session.verify()
            await until(lambda: acknowledged() == 2)
            await session.send(ManualRequest("resources/read", {"uri": "act://update"}))
            await until(lambda: session.state.last_run.trigger is Trigger.NOTIFICATION)

    on_session(app.target(app.sdk), scenario, monitor=monitor)
    assert len(app.pids) == 1


@pytest.mark.parametrize(("era", "limit"), [(Era.MODERN, 1000), (Era.LEGACY, 100)])
def test_subscriptions_are_limited_and_start_with_each_skill_file(serve, era, limit):
    files = {f"{name}/{number}.md": b"" for name in "abc" for number in range(limit // 2)}
    server = serve(files | {f"{name}/SKILL.md": skill_md(name) for name in "abc"})
    server.capabilities["resources"]["subscribe"] = True
    server.answer("resources/subscribe", lambda _: {})

    def subscribed():
        filters = [params["notifications"] for params in server.asked("subscriptions/listen")]
        uris = [uri for each in filters for uri in each.get("resourceSubscriptions", ())]
        return uris + [params["uri"] for params in server.asked("resources/subscribe")]

    async def scenario(session):
        async with watching(session):
            await session.verify(Depth.LISTING)
            await until(lambda: len(subscribed()) >= limit)
            server.notify("notifications/resources/updated")
            uris = subscribed()
            await until(lambda: session.state.last_run.trigger or session.state.progress)
            return uris

    uris = on_session(server.stdio(era=era, looks_again=False), scenario)
    assert len(uris) == limit and uris[:3] == [f"skill://{name}/SKILL.md" for name in "abc"]


def test_a_server_that_offers_no_subscriptions_is_asked_for_none(greeter):
    async def scenario(session):
        async with watching(session):
            await session.verify()
            await session.send(ManualRequest("skills/list"))

    on_session(greeter.http(era=Era.LEGACY), scenario)
    assert not greeter.asked("resources/subscribe")


@contextlib.contextmanager
def serving(app, server):
    with subprocess.Popen(app.forwarding_to(server), cwd=app.folder) as process:
        try:
            wait_for(lambda: is_listening(app.port))
            yield
        finally:
            process.kill()


def test_a_restart_of_a_local_server_without_subscriptions_is_noticed(greeter, tmp_path):
    app = App(tmp_path)

    async def scenario(session):
        async with watching(session):
            with serving(app, greeter):
                await session.verify()
                await asyncio.sleep(0.2)
            greeter.files["greet/notes.md"] = b"edited\n"
            with serving(app, greeter):
                await until(lambda: session.state.changes)
                return session.state.last_run.trigger

    assert on_session(ServerTarget("a", url=app.url), scenario) is Trigger.RESTART


@pytest.mark.parametrize("keeps_connections", [True, False])
def test_a_server_that_stays_up_is_sent_nothing_and_is_no_restart(keeps_connections, monkeypatch):
    monkeypatch.setattr("inspector.sources.wire.port._HOLD_SECONDS", 0.02 if keeps_connections else 60)
    received = []

    async def handle(reader, writer):
        received.append(await reader.read() if keeps_connections else b"")
        writer.close()

    async def scenario():
        async with await asyncio.start_server(handle, "127.0.0.1", 0) as server:
            port = Port(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}")
            waiting = asyncio.create_task(port.wait_until_dropped())
            await until(lambda: waiting.done() or len(received) > 5)
            return waiting.done() and waiting.result()

    assert not asyncio.run(scenario()) and not any(received)
