"""Client checks: what an older client, a client that declares nothing, and a named client see."""

import asyncio
import json
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from inspector.checks.judge import judge
from inspector.inspection.session import Session
from inspector.inspection.state import Selection
from inspector.model.results.result import Policy
from inspector.model.settings.target import Era, ServerTarget
from inspector.reports import FORMATS
from inspector.reports.document import verification
from inspector.store.snapshots import open_snapshot, save_snapshot
from tests.servers.scripted import EXTENSION, SILENCE, Http, RpcError, python, skill_md
from tests.support import arguments, browse, finding, rules, run_cli, verify, write_tree

CAPABILITIES = "io.modelcontextprotocol/clientCapabilities"
CLIENT_INFO = "io.modelcontextprotocol/clientInfo"
SDK_SERVER = Path(__file__).parents[1] / "servers" / "sdk_server.py"
over_each = pytest.mark.parametrize("transport", ["stdio", "http"])


def declares(params):
    capabilities = params.get("capabilities") or params.get("_meta", {}).get(CAPABILITIES, {})
    return EXTENSION in capabilities.get("extensions", {})


def name_in(params):
    return (params.get("clientInfo") or params.get("_meta", {}).get(CLIENT_INFO, {})).get("name")


def hide_declaration(server, method, when):
    server.edit(method, lambda result, params: when(params) and result["capabilities"].pop("extensions"))


def callers(result):
    return [(look.caller.era, look.caller.declares_extension) for look in result.capture.looks]


@over_each
def test_a_server_that_treats_all_clients_the_same_has_no_finding(greeter, transport):
    result = verify(getattr(greeter, transport)())
    assert callers(result) == [("modern", False), ("legacy", False)]
    assert all(look.pages[0].result["skills"] for look in result.capture.looks)
    assert (result.verdict, rules(result)) == ("passed", [])


def test_the_python_sdks_server_has_no_finding(tmp_path):
    folder = write_tree(tmp_path, {"greet/SKILL.md": skill_md("greet")})
    result = verify(ServerTarget("sdk", command=(sys.executable, str(SDK_SERVER), str(folder))))
    assert all(look.handshake for look in result.capture.looks) and len(result.capture.looks) == 2
    assert not {"eras-differ", "client-must-declare", "entries-vary"} & set(rules(result))


@over_each
@pytest.mark.parametrize("refusal", [RpcError(-32601), RpcError(-32022, data={"supported": []}), SILENCE])
def test_an_unsupported_protocol_version_is_not_a_finding(greeter, transport, refusal, monkeypatch):
    monkeypatch.setattr("inspector.inspection.run.capture._MIN_HANDSHAKE_SECONDS", 0.3)
    greeter.answer("initialize", lambda _: refusal)
    result = verify(getattr(greeter, transport)())
    assert result.capture.looks[1].handshake is None and (result.verdict, rules(result)) == ("passed", [])


@over_each
def test_declared_in_discover_but_not_in_initialize(greeter, transport):
    hide_declaration(greeter, "initialize", lambda _: True)
    result = verify(getattr(greeter, transport)())
    assert rules(result) == ["eras-differ"]
    assert "Older clients see no skills extension" in finding(result, "eras-differ").message


@over_each
@pytest.mark.parametrize("is_modern", [True, False])
def test_skills_only_for_a_client_that_declares_them(greeter, transport, is_modern):
    greeter.modern = is_modern
    for method in ("server/discover", "initialize"):
        hide_declaration(greeter, method, lambda params: not declares(params))
    result = verify(getattr(greeter, transport)())
    assert "eras-differ" not in rules(result)
    message = finding(result, "client-must-declare").message
    assert "TypeScript SDK" in message and "Python SDK" not in message


def test_a_listing_that_needs_the_declaration(greeter):
    def refuse(params):
        return RpcError(-32021) if "_meta" in params and not declares(params) else None

    greeter.answer("skills/list", refuse)
    assert "-32021" in finding(verify(greeter.http()), "client-must-declare").message


def test_a_skill_that_older_clients_miss(greeter):
    greeter.files["other/SKILL.md"] = skill_md("other")
    greeter.edit("skills/list", lambda result, params: "_meta" in params or result["skills"].pop())
    assert "1 skill, such as skill://other/SKILL.md" in finding(verify(greeter.http()), "eras-differ").message


def test_different_entries_for_older_clients(greeter):
    def drop_size(result, params):
        if "_meta" not in params:
            del result["skills"][0]["resources"][0]["size"]

    greeter.edit("skills/list", drop_size)
    assert "size" in finding(verify(greeter.http()), "entries-vary").message


def test_another_order_and_a_long_listing_are_no_difference(serve):
    server = serve({f"s{number}/SKILL.md": skill_md(f"s{number}") for number in range(9)}, page_size=1)
    server.edit("skills/list", lambda result, params: "_meta" in params or result.update(_meta={"a/b": 1}))
    server.edit("initialize", lambda *_: setattr(server, "files", dict(reversed(server.files.items()))))
    result = verify(server.stdio())
    assert [len(look.pages) for look in result.capture.looks] == [5, 5] and rules(result) == []


def test_a_client_check_without_a_reply_is_not_a_pass(greeter):
    greeter.answer("skills/list", lambda params: None if "_meta" in params else SILENCE)
    result = greeter.until_silence(lambda timeout: verify(greeter.http(timeout=timeout)))
    assert (result.verdict, rules(result)) == ("incomplete", ["look-unanswered"])
    assert verify(greeter.http(looks_again=False)).verdict == "passed"


def test_a_server_with_room_for_one_session_has_no_finding(greeter):
    greeter.modern = False
    taken = Http(400, b'{"jsonrpc": "2.0", "error": {"code": -32600, "message": "Already initialized"}}')
    greeter.answer("initialize", lambda _: taken if len(greeter.asked("initialize")) > 1 else None)
    result = verify(greeter.http())
    assert (result.verdict, rules(result)) == ("passed", ["legacy-era-only"])


def test_no_skills_for_one_client_name(greeter):
    greeter.edit(
        "skills/list",
        lambda result, params: name_in(params) == "skills-inspector" or result["skills"].clear(),
    )
    done = run_cli("verify", "--format=json", "--client-name", "cursor-vscode", greeter.http().url)
    messages = {each["rule"]: each["message"] for each in json.loads(done.stdout)["findings"]}
    assert done.returncode == 3 and set(messages) == {"nothing-listed", "client-names-differ"}
    assert "skills-inspector see 1 skill" in messages["client-names-differ"]
    assert greeter.http_headers[0]["User-Agent"].startswith("cursor-vscode/")


def test_a_client_name_that_cannot_be_a_header_is_refused():
    assert run_cli("verify", "--client-name", "a\nb", "demo").returncode == 2


def test_a_host_that_is_named_is_connected_as(greeter):
    done = run_cli("list", "--host", "fast-agent", *arguments(greeter.stdio()))
    openings = greeter.asked("server/discover") + greeter.asked("initialize")
    (opening,) = [params for params in openings if name_in(params) == "fast-agent-mcp"]
    assert done.returncode == 0 and not declares(opening)


@pytest.mark.parametrize(
    ("settings", "looks"),
    [
        ({"era": Era.MODERN}, [("modern", False)]),
        ({"era": Era.LEGACY}, [("legacy", False)]),
        ({"looks_again": False}, []),
    ],
)
def test_the_settings_choose_the_client_checks(greeter, settings, looks):
    assert callers(verify(greeter.http(**settings))) == looks


def test_browsing_and_a_narrowed_run_have_no_client_check(greeter):
    assert not callers(browse(greeter.http()))
    assert not callers(verify(greeter.http(), only=["skill://greet/SKILL.md"]))


def alone(server, folder):
    """Each start is noted, and a start while another copy runs is noted as a clash."""
    first = f"""import sqlite3
os.chdir({str(folder)!r})
with open("starts", "a") as starts:
    print("start", file=starts)
lock = sqlite3.connect("lock", timeout=0)  # held for as long as this process lives
try:
    lock.execute("BEGIN EXCLUSIVE")
except sqlite3.OperationalError:
    Path("clash").touch()"""
    return server.stdio_after(first)


def test_two_copies_of_a_command_never_run_at_once(greeter, tmp_path):
    verify(replace(alone(greeter, tmp_path), client_name="mine"), hosts=("fast-agent", "python-sdk"))
    assert len((tmp_path / "starts").read_text("utf-8").split()) == 5 and not (tmp_path / "clash").exists()


def test_a_rerun_and_a_selection_also_check_other_clients(greeter):
    hide_declaration(greeter, "initialize", lambda _: True)

    async def later_runs():
        session = Session(greeter.stdio(), Policy())
        await session.verify()
        again = await session.verify(again=Selection("skill://greet/SKILL.md"))
        watch = asyncio.create_task(session.watch(interval=0.01))
        while session.state.last_run.trigger is None:
            await asyncio.sleep(0.01)
        watch.cancel()
        await session.close()
        return again, session.state.last_run.result

    assert [rules(result) for result in asyncio.run(later_runs())] == [["eras-differ"]] * 2


def test_a_command_gets_time_to_free_its_lock(greeter, tmp_path):
    code = (
        "import subprocess; os.mkdir('lock'); subprocess.run(sys.argv[1:]); time.sleep(0.5); os.rmdir('lock')"
    )
    greeter.modern = False
    result = verify(ServerTarget("locking", command=python(code, *greeter.stdio().command), cwd=tmp_path))
    assert result.verdict == "passed" and result.capture.looks[0].handshake


@over_each
@pytest.mark.parametrize("is_modern", [True, False])
def test_a_server_that_rejects_a_client_that_declares_nothing(greeter, transport, is_modern):
    greeter.modern = is_modern
    for method in ("server/discover", "initialize")[not is_modern :]:
        greeter.answer(method, lambda params: None if declares(params) else RpcError(-32602))
    result = verify(getattr(greeter, transport)())
    assert "cannot connect" in finding(result, "client-must-declare").message
    losers = {host.name for host in result.hosts if host.server_refusals}
    assert "fast-agent" in losers and "python-sdk" not in losers


def test_a_rejected_host_may_connect_with_the_other_protocol_version(greeter):
    greeter.answer("server/discover", lambda params: None if declares(params) else RpcError(-32021))
    result = verify(greeter.http())
    assert {host.name for host in result.hosts if host.server_doubts} == {"claude-code"}
    assert not any(host.server_refusals for host in result.hosts)


def test_a_gateway_error_is_not_an_unsupported_protocol_version(greeter):
    greeter.answer("initialize", lambda _: Http(502))
    result = verify(greeter.http())
    assert rules(result) == ["look-unanswered"] and "not supported" not in str(verification(result))


def test_one_server_error_is_not_blamed_on_the_client(greeter):
    breakdowns = [Http(500)]
    greeter.answer(
        "skills/list", lambda params: breakdowns.pop() if breakdowns and not declares(params) else None
    )
    assert rules(verify(greeter.http())) == [] and not breakdowns


def test_every_report_shows_the_client_checks(greeter):
    greeter.answer("initialize", lambda _: RpcError(-32601))
    document = verification(verify(greeter.http()))
    for format in FORMATS.values():
        text = format.render(document)
        assert "does not declare the extension" in text and "protocol 2026-07-28" in text
        assert "the same skills" in text
        assert "protocol version not supported" in text, format.name


def test_a_report_says_that_other_clients_see_the_same_only_if_they_do(greeter):
    document = verification(verify(greeter.http()))
    modern, older = document["server"]["looks"]
    assert "2026-07-28" in modern["client"] and "2025-11-25" in older["client"]
    assert "Other clients see the same skills\n" in FORMATS["text"].render(document)
    greeter.edit(
        "skills/list",
        lambda result, params: declares(params) or result["skills"][0].update(resources="dynamic"),
    )
    text = FORMATS["text"].render(verification(verify(greeter.http())))
    assert "the same skills" not in text and "extension: 1 skill, protocol 2026-07-28" in text


def test_a_snapshot_keeps_the_client_checks(greeter, tmp_path):
    hide_declaration(greeter, "initialize", lambda _: True)
    live = verify(greeter.http())
    save_snapshot(live.capture, tmp_path / "a.skillsnap")
    reopened = judge(open_snapshot(tmp_path / "a.skillsnap"), Policy())
    assert finding(reopened, "eras-differ").message == finding(live, "eras-differ").message
