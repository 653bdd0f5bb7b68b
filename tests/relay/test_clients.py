"""The timeline uses what is known of a host and its version, and concludes no more than that."""

import subprocess
import sys
import time
from pathlib import Path

import pytest

from inspector.checks.connections.clients import CLIENTS
from inspector.checks.hosts import HOSTS
from inspector.model.settings.target import PathTarget
from tests.relay.host import Host
from tests.servers.scripted import EXTENSION, SILENCE, RpcError, skill_md
from tests.support import verify, wait_for

ROOT = Path(__file__).parents[2]
SKILLS = {"extensions": {EXTENSION: {}}}
COPILOT = {"sampling": {}} | SKILLS


@pytest.fixture
def file(tmp_path):
    return tmp_path / "host.skillsrec"


def timeline_of(file):
    return verify(PathTarget(file.name, file)).timelines[-1]


def names(timeline):
    return [cause.name for cause in timeline.causes]


def test_the_manual_has_the_table_of_the_code(tmp_path):
    page = (ROOT / "docs/no-skills.md").read_text("utf-8")
    subprocess.run([sys.executable, ROOT / "packaging/client_table.py", tmp_path / "page"], check=True)
    assert (tmp_path / "page").read_text("utf-8") == page, "run packaging/client_table.py"
    assert all(f"`{name}`" in page for client in CLIENTS for name in client.names)


def test_a_subscription_that_the_host_cancels_is_no_failure(greeter, file):
    greeter.answer("subscriptions/listen", lambda _: SILENCE)
    with Host(greeter.stdio().command, file, "my-agent") as host:
        host.open()
        host.send("subscriptions/listen")
        host.process.stdin.write(b'{"method": "notifications/cancelled", "params": {"requestId": 2}}\n')
        host.ask("skills/list")
    steps = {step.asked: step.got for step in timeline_of(file).steps}
    assert steps["`subscriptions/listen`"] == "ended by the host"


def test_the_table_has_every_host_profile():
    assert {client.profile for client in CLIENTS} - {None} == set(HOSTS.values()), "add it to CLIENTS"


@pytest.mark.parametrize(
    ("name", "version", "expected"),
    [
        ("codex-mcp-client", "0.177.4", "Codex 0.177.4 does not ask any server for skills"),
        ("gemini-cli-mcp-client", "0.72.0", "Gemini CLI 0.72.0 does not ask"),
        ("codex-mcp-client", "0.200.0", "Codex did not ask for skills as of version 0.177.4"),
        ("opencode", "", "OpenCode did not ask for skills as of version 1.19.5"),
        ("copilot-cli", "1.0.102", "does not ask any server for skills (tested 2027-01). It is reported to"),
        ("copilot-cli", "1.0.99", "This version was not tested"),
        ("copilot-cli", "1.1.0", "but is reported to from 1.0.115"),
        ("claude-code", "2.1.358", "`disableDirectMcpSkills`"),
        ("sdk", "3.0", "It may not support skills"),
    ],
)
def test_what_is_said_of_a_host_that_never_asks(greeter, file, name, version, expected):
    with Host(greeter.stdio().command, file, name, version=version) as host:
        host.open()
    timeline = timeline_of(file)
    assert not timeline.causes and expected in timeline.remark
    assert ("does not ask" in timeline.remark) == ("does not ask" in expected)


@pytest.mark.parametrize(("uri", "is_recognised"), [("skill://index.json", True), ("skill://other", False)])
def test_a_shared_name_is_told_apart_by_its_requests(greeter, file, uri, is_recognised):
    with Host(greeter.stdio().command, file, "mcp") as host:
        host.open()
        host.ask("resources/read", uri=uri)
    timeline = timeline_of(file)
    assert ("Agent Framework" in timeline.connection.host) == is_recognised
    assert ("finds skills only in" in timeline.remark) == is_recognised
    assert not timeline.causes


def test_the_copilot_runtime_with_skills_off_gets_its_switch(greeter, file):
    greeter.answer("tools/list", lambda _: RpcError(-32601))
    with Host(greeter.stdio().command, file, "sdk", version="", capabilities={"sampling": {}}) as host:
        host.open()
        host.ask("tools/list")
    timeline = timeline_of(file)
    assert not timeline.causes and "`MCP_SKILLS=true`" in timeline.remark


@pytest.mark.parametrize(("version", "expected"), [("0.177.4", []), ("0.200.0", ["legacy-era-only"])])
def test_the_older_protocol_is_not_blamed_if_the_host_would_not_ask_anyway(serve, file, version, expected):
    server = serve({"greet/SKILL.md": skill_md("greet")}, modern=False)
    with Host(server.stdio().command, file, "codex-mcp-client", version=version) as host:
        host.open()
        host.modern = False
        host.open()
    timeline = timeline_of(file)
    assert names(timeline) == expected and "0.177.4" in timeline.remark


@pytest.mark.parametrize("is_answered", [True, False])
def test_a_discovery_that_timed_out_is_not_the_hosts_choice(greeter, file, is_answered):
    greeter.answer("server/discover", lambda _: SILENCE)
    if not is_answered:
        greeter.answer("initialize", lambda _: SILENCE)
    with Host(greeter.stdio().command, file) as host:
        host.send("server/discover")
        wait_for(lambda: greeter.asked("server/discover"))
        time.sleep(0.6)
        host.modern = False
        host.send("initialize", protocolVersion="2025-11-25")
        wait_for(lambda: greeter.asked("initialize"))
    timeline = timeline_of(file)
    assert names(timeline)[0] == "discovery-timed-out" and not timeline.remark
    assert timeline.steps[0].got.startswith("timed out")


@pytest.mark.parametrize(
    ("name", "version", "capabilities", "expected"),
    [
        ("sdk", "", COPILOT, "refuses that in tests."),
        ("my-editor", "", COPILOT, "its requests look the same."),
        ("vscode-agent-host", "", COPILOT, "is reported to be built on it."),
        ("sdk", "1.2", SKILLS, None),
        ("my-editor", "1.2", COPILOT, None),
    ],
)
def test_copilots_rules_apply_only_to_what_behaves_like_it(
    greeter, file, name, version, capabilities, expected
):
    greeter.answer("tools/list", lambda _: RpcError(-32601))
    with Host(greeter.stdio().command, file, name, version=version, capabilities=capabilities) as host:
        host.load()
        host.ask("tools/list")
    timeline = timeline_of(file)
    if expected is None:
        assert not timeline.causes
    else:
        assert names(timeline) == ["server-dropped"] and timeline.causes[0].proof.endswith(expected)
        assert (timeline.steps[-1].asked, timeline.steps[-1].mark) == ("`tools/list`", "faulty")


def test_copilot_waits_in_vain_for_the_tools(greeter, file):
    greeter.answer("tools/list", lambda _: SILENCE)
    with Host(greeter.stdio().command, file, "sdk", version="", capabilities=COPILOT) as host:
        host.open()
        host.send("tools/list")
        host.ask("skills/list")
    assert [cause.summary for cause in timeline_of(file).causes] == ["The server did not answer `tools/list`"]


@pytest.mark.parametrize(("read", "mark"), [(["a"], "neutral"), (["a", "b"], "fine")])
def test_a_tick_needs_a_read_from_every_skill(serve, file, read, mark):
    server = serve({f"{name}/SKILL.md": skill_md(name) for name in "ab"})
    with Host(server.stdio().command, file) as host:
        host.load(*(f"{name}/SKILL.md" for name in read))
    assert timeline_of(file).mark == mark


def test_a_read_with_no_answer_is_not_hidden_by_later_requests(greeter, file):
    greeter.answer("resources/read", lambda params: SILENCE if "notes" in params["uri"] else None)
    with Host(greeter.stdio().command, file) as host:
        host.load()
        host.send("resources/read", uri="skill://greet/notes.md")
        host.ask("resources/read", uri="skill://greet/SKILL.md")
    assert names(timeline_of(file)) == ["no-answer"]


def test_a_repeated_listing_that_is_still_running_hides_no_skill(greeter, file):
    with Host(greeter.stdio().command, file) as host:
        host.load()
        greeter.answer("skills/list", lambda _: SILENCE)
        host.send("skills/list")
        wait_for(lambda: len(greeter.asked("skills/list")) == 2)
        assert timeline_of(file).summary == "listed 1 skill and read no file"


def test_only_the_outline_of_the_tools_is_recorded(greeter, file):
    schema = {"type": "object", "properties": {"day": {"enum": ["diary"]}}}
    tools = [{"name": "search", "description": "diary", "inputSchema": schema}]
    greeter.tools = []
    greeter.edit("tools/list", lambda result, _: result.update(tools=tools))
    with Host(greeter.stdio().command, file) as host:
        host.load()
        assert b"diary" in host.ask("tools/list")
        host.ask("tools/call")
        tools[0]["name"] = "diary"
        host.ask("tools/list")
    assert b"diary" not in file.read_bytes()
    (page,) = verify(PathTarget(file.name, file)).capture.tool_pages
    (tool,) = page.result["tools"]
    assert (tool["name"], tool["inputSchema"]["type"]) == ("search", "object")
