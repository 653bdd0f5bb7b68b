import asyncio
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from inspector.inspection.manual.templates import from_template
from inspector.inspection.queue import Stopped
from inspector.inspection.session import Session
from inspector.model.errors import InputError
from inspector.model.manual_request import ManualRequest
from inspector.model.results.result import Policy
from inspector.model.settings.target import ServerTarget
from inspector.store.history import History
from tests.servers.scripted import SILENCE, skill_md
from tests.support import write_tree

READ = ManualRequest("resources/read", {"uri": "skill://greet/notes.md"})
TOKEN = "tok_8f3a9c2e71b64d05a1"
SDK_SERVER = Path(__file__).parents[1] / "servers" / "sdk_server.py"


def drive(target, steps, **options):
    async def run():
        session = Session(target, Policy(), **options)
        try:
            return await steps(session)
        finally:
            await session.close()

    return asyncio.run(run())


def test_a_request_changes_neither_the_result_nor_the_history(greeter):
    greeter.served["greet/notes.md"] = b"Quite other words."
    history = History("greeter")

    async def steps(session):
        result = await session.verify()
        greeter.served.clear()
        answer = await session.send(READ)
        await session.set_policy(Policy(strict=True))
        return result, answer, session.state.result

    before, answer, after = drive(greeter.stdio(), steps, history=history)
    assert (answer.file.status, after.verdict, len(history.past())) == ("verified", "failed", 1)
    assert after.capture is before.capture
    file = after.skills[0].file(READ.params["uri"])
    assert not file.has_content(file.listed, after.capture.blobs)


def test_a_manifest_that_was_mended_since_the_run_counts(greeter):
    greeter.served["greet/notes.md"] = b"new"

    async def steps(session):
        await session.verify()
        greeter.files["greet/notes.md"] = b"new"
        return await session.send(READ)

    assert drive(greeter.http(), steps).file.status == "verified"


def test_a_command_is_started_anew_unless_the_connection_is_kept(greeter):
    async def steps(session):
        openings = []
        for keeps in (False, False, True, True, False):
            await session.send(ManualRequest("skills/list", keeps_connection=keeps))
            openings.append(len(greeter.asked("server/discover")))
        return openings

    assert drive(greeter.stdio(), steps) == [1, 2, 3, 3, 4]


def test_masks_are_filled_in_at_sending_and_stay_masks(serve):
    server = serve({f"{TOKEN}/greet/SKILL.md": skill_md("greet"), f"{TOKEN}/greet/a.md": b"a"})
    other = "tok_00112233445566778899"

    async def steps(session):
        await session.verify()
        edited = ManualRequest("resources/read", {"uri": "skill://***/greet/b.md"}, {"Authorization": "***"})
        first = await session.send(edited)
        typed = await session.send(ManualRequest("skills/list", headers={"Authorization": f"Bearer {other}"}))
        await session.send(typed.request)
        await session.send(first.request)
        with pytest.raises(InputError, match="Type it in full"):
            await session.send(ManualRequest("ping", headers={"X-Key": "***"}))
        return first, typed

    first, typed = drive(server.http(headers={"Authorization": f"Bearer {TOKEN}"}), steps)
    assert server.asked("resources/read")[-1]["uri"] == f"skill://{TOKEN}/greet/b.md"
    sent = [headers["Authorization"] for headers in server.http_headers]
    assert sent.count(f"Bearer {other}") == 4 and sent[-1] == f"Bearer {TOKEN}"
    assert (first.request.headers, typed.request.headers) == (
        {"Authorization": "***"},
        {"Authorization": "*** (1)"},
    )
    assert first.reply.params == {"uri": "skill://***/greet/b.md"} and TOKEN.encode() not in typed.raw


@pytest.mark.parametrize("transport", ["stdio", "streamable-http", "sse"])
def test_each_template_gets_a_sound_result_from_the_official_sdk(listening, tmp_path, transport):
    command = (
        sys.executable,
        str(SDK_SERVER),
        str(write_tree(tmp_path, {"greet/SKILL.md": skill_md("greet")})),
    )
    target = ServerTarget("sdk", command=command)
    methods = ["skills/list", "skills/get", "resources/read", "resources/list"]
    if transport == "sse":
        target = ServerTarget("sdk", url=listening(*command, transport) + "/sse")
    elif transport == "streamable-http":
        target = ServerTarget("sdk", url=listening(*command, transport) + "/mcp")

    async def steps(session):
        capture = (await session.verify()).capture
        drafts = [replace(from_template(method, capture), keeps_connection=True) for method in methods]
        return [await session.send(each) for each in (*drafts, from_template("initialize", None))]

    answers = drive(replace(target, looks_again=False), steps)
    assert [(answer.outcome, answer.errors) for answer in answers] == [("result", [])] * 5


def test_stop_ends_a_request_that_hangs(greeter):
    async def steps(session):
        loop = asyncio.get_running_loop()

        def hang(_):
            loop.call_soon_threadsafe(session.stop)
            return SILENCE

        greeter.answer("ping", hang)
        with pytest.raises(Stopped):
            await session.send(ManualRequest("ping"))
        return session.state

    assert drive(greeter.stdio(), steps).progress is None
