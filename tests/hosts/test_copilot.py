"""The real Copilot runtime: each loss is reported, and following the fix makes the runtime load the skill."""

import json
import sys
from pathlib import Path
from random import Random

import pytest

from inspector.model.settings.target import ServerTarget
from inspector.reports.document import verification
from tests.hosts.mutations.exchanges import as_blob, paged
from tests.hosts.mutations.frontmatter import USUAL
from tests.hosts.processes import FASTMCP_PYTHON, RealHosts, are_installed
from tests.hosts.server import MutatedServer
from tests.hosts.trial import Trial
from tests.servers.scripted import Http, RpcError, skill_md
from tests.support import PEERS, arguments, finding, needs, rules, run_cli, verify, write_tree

pytestmark = pytest.mark.timeout(300)

SERVERS = Path(__file__).parents[1] / "servers"
GREET = "skill://greet/SKILL.md"
HINTS = {"ttlMs": 0, "cacheScope": "private"}


@pytest.fixture(scope="module")
def load():
    """Return a function that has the runtime load every skill of a target."""
    needs(are_installed(), "A host")

    def load(target):
        if target.url:
            return hosts.load_from(target.url, 60)["copilot"]
        command, *words = map(str, target.command)
        return hosts.load(json.dumps({"command": command, "args": words}))["copilot"]

    with RealHosts(["copilot"]) as hosts:
        yield load


@pytest.fixture
def folder(tmp_path):
    return write_tree(tmp_path / "skills", {"greet/SKILL.md": skill_md("greet"), "greet/notes.md": b"one\n"})


@pytest.fixture
def server():
    server = MutatedServer(Random(0), modern=True)
    server.page_size = 100
    yield server
    server.close()


def summary(result):
    return next(row["summary"] for row in verification(result)["hosts"] if row["name"] == "copilot")


def test_a_skills_only_server_on_the_typescript_sdk_loads_only_with_the_fix(load, folder, listening):
    fix = "capabilities: { tools: {} }"
    fixed = (SERVERS / "typescript_server.mjs").read_text()
    assert f"{fix}, " in fixed

    def start(name, source):
        (PEERS / name).write_text(source)
        return ServerTarget("typescript", url=listening("node", str(PEERS / name), str(folder)))

    target = start("skills-only.mjs", fixed.replace(f"{fix}, ", ""))
    outcome = load(target)
    assert outcome["loaded"] == {} and "-32601" in outcome["errors"][0]
    result = verify(target)
    assert (result.verdict, rules(result)) == ("passed", ["host-loses"])
    assert summary(result).startswith("loads none: ") and f"`{fix}`" in finding(result, "host-loses").fix
    assert run_cli("verify", "--strict", *arguments(target)).returncode == 1

    target = start("with-tools.mjs", fixed)
    assert load(target)["loaded"] == {GREET: {}}
    result = verify(target, strict=True)
    assert (result.verdict, summary(result)) == ("passed", "loads 1 of 1")


FASTMCP_SERVER = """
import sys
from fastmcp import FastMCP
from fastmcp.skills.provider import SkillsDirectoryProvider

server = FastMCP("fastmcp", providers=[SkillsDirectoryProvider(sys.argv[1])])
server.run(sys.argv[2], host="127.0.0.1", port=int(sys.argv[3]), show_banner=False)
"""


@pytest.mark.parametrize(
    "program",
    [(sys.executable, SERVERS / "sdk_server.py"), (FASTMCP_PYTHON, "-c", FASTMCP_SERVER)],
    ids=["python-sdk", "fastmcp"],
)
def test_a_skills_only_server_in_python_loads_as_it_is(load, folder, listening, program):
    target = ServerTarget("python", url=listening(*program, folder, "streamable-http") + "/mcp")
    assert load(target)["loaded"] == {GREET: {}}
    result = verify(target)
    assert (result.verdict, summary(result)) == ("passed", "loads 1 of 1")
    assert "host-loses" not in rules(result)


def test_the_verdict_on_the_demo_is_right(load):
    target = ServerTarget("demo", command=(sys.executable, "-m", "inspector.demo"))
    trial = Trial(None, 0, {"copilot": load(target)}, verify(target))
    assert trial.really_loaded("copilot") == trial.predicted("copilot") != {}


def test_skills_hidden_from_the_generic_client_name_are_only_a_possible_loss(server):
    def hide(result, params):
        if params["_meta"]["io.modelcontextprotocol/clientInfo"]["name"] == "sdk":
            result["skills"].clear()

    server.edit("skills/list", hide)
    result = verify(server.http(), hosts=("copilot",))
    assert summary(result).startswith("may load none: ") and result.verdict == "passed"
    assert "not confirmed that it sends this name" in finding(result, "host-loses").message


def answer(method, outcome):
    return lambda server: server.answer(method, lambda _: outcome)


def edit(method, change):
    return lambda server: server.edit(method, lambda result, _: change(result))


def drop_hints(result):
    for key in HINTS:
        del result[key]


def field(key, written, listed):
    return lambda server: server.write_skill_file(f"---\n{USUAL}{key}: {written}\n---\n", {key: listed})


def description(text):
    source = f"---\nname: NAME\ndescription: {text}\n---\n"
    return lambda server: server.write_skill_file(source, {"description": text})


def file_named(path, spelled):
    return lambda server: server.add_file(path, spelled=spelled)


def read(change):
    return lambda server: server.edit_read("notes.md", change)


def add_parts(server):
    for number in range(510):
        server.add_file(f"parts/{number}.md")


def move_parts_out(server):
    server.files = {path: content for path, content in server.files.items() if "/parts/" not in path}


def declare_no_tools(server):
    server.tools = []
    server.answer("tools/list", lambda _: None)


def repeat_tools_cursor(server):
    server.tools = []
    server.answer("tools/list", lambda _: {"resultType": "complete", "tools": [], "nextCursor": "x", **HINTS})


def set_scopes(scope_of):
    def apply(server):
        server.page_size = 1
        server.edit("skills/list", lambda result, params: result.update(cacheScope=scope_of(params)))

    return apply


def unwrap(result):
    item = result["contents"][0]
    item["blob"] = item["blob"].replace("\n", "")


# What breaks the server, words of the fix that we suggest, and that fix applied to the broken server.
LOSSES = {
    "no tools/list": (answer("tools/list", RpcError(-32601)), '`{"tools": []}`', declare_no_tools),
    "tools/list blocked by a gateway": (answer("tools/list", Http(403)), '`{"tools": []}`', declare_no_tools),
    "a repeated cursor in tools/list": (repeat_tools_cursor, "`nextCursor`", declare_no_tools),
    "the legacy era": (
        lambda server: setattr(server, "modern", False),
        "supports protocol 2026-07-28",
        lambda server: setattr(server, "modern", True),
    ),
    "no resources capability": (
        lambda server: server.capabilities.pop("resources"),
        "resources",
        lambda server: server.capabilities.update(resources={}),
    ),
    "no skills/get": (answer("skills/get", RpcError(-32601)), "Implement", answer("skills/get", None)),
    **{
        f"no cache hints in {method}": (
            edit(method, drop_hints),
            "ttlMs",
            edit(method, lambda result: result.update(HINTS)),
        )
        for method in ("skills/list", "skills/get")
    },
    "a null cursor": (
        edit("skills/list", lambda result: result.update(nextCursor=None)),
        "eave out",
        edit("skills/list", lambda result: result.pop("nextCursor")),
    ),
    "an empty cursor": (
        lambda server: paged(server, [[0], [1]], ["", None]),
        "non-empty",
        lambda server: paged(server, [[0], [1]], ["next", None]),
    ),
    "scopes that differ": (
        set_scopes(lambda params: "public" if "cursor" in params else "private"),
        "cacheScope",
        set_scopes(lambda params: "private"),
    ),
    "a failed subscription": (
        answer("subscriptions/listen", Http(500)),
        "-32601",
        answer("subscriptions/listen", RpcError(-32601)),
    ),
    "a subscription with no stream": (
        answer("subscriptions/listen", {}),
        "declare no `listChanged`",
        lambda server: server.capabilities.update(resources={}),
    ),
    "a dynamic skill": (
        lambda server: server.dynamic.add(server.root),
        "digests",
        lambda server: server.dynamic.clear(),
    ),
    "513 files": (add_parts, "Split", move_parts_out),
    "a long description": (description("x" * 1025), "move the rest", description("x" * 1024)),
    "a numeric license": (field("license", "7", 7), "string", field("license", '"7"', "7")),
    "a list of allowed tools": (
        field("allowed-tools", "[Read, Grep]", ["Read", "Grep"]),
        "`allowed-tools: Read Grep`",
        field("allowed-tools", "Read Grep", "Read Grep"),
    ),
    "numeric metadata": (
        field("metadata", "{version: 1.5}", {"version": 1.5}),
        "uote",
        field("metadata", '{version: "1.5"}', {"version": "1.5"}),
    ),
    "a number with a leading zero": (field("x", "007", 7), '`key: "value"`', field("x", '"007"', "007")),
    "a raw space": (file_named("a b.md", "a b.md"), "ercent-encode", file_named("a b.md", "a%20b.md")),
    "a raw percent sign": (file_named("5%.md", "5%.md"), "ercent-encode", file_named("5%.md", "5%25.md")),
    "a null in a read": (
        read(lambda result: result["contents"][0].update(mimeType=None)),
        "eave out",
        read(lambda result: result["contents"][0].pop("mimeType")),
    ),
    "two items in a read": (
        read(lambda result: result["contents"].append({"uri": "x://y/z", "text": ""})),
        "only the requested file",
        read(lambda result: result["contents"].pop()),
    ),
    "wrapped base64": (
        read(lambda result: as_blob(result, lambda blob: blob + "\n")),
        "line breaks",
        read(unwrap),
    ),
}


@pytest.mark.parametrize(("break_it", "words", "fix_it"), LOSSES.values(), ids=LOSSES)
def test_a_loss_is_reported_and_its_fix_works(load, server, break_it, words, fix_it):
    target = server.http()

    def trial():
        return Trial(None, server.skill_count, {"copilot": load(target)}, verify(target, strict=True))

    break_it(server)
    before = trial()
    assert before.has_loss and before.really_loaded("copilot") == before.predicted("copilot")
    fixes = [each.fix for each in before.result.findings if each.severity != "note"]
    assert before.result.verdict == "failed" and any(words in fix for fix in fixes), fixes

    fix_it(server)
    after = trial()
    assert not after.has_loss, after.outcomes
    assert (after.result.verdict, summary(after.result)) == ("passed", "loads 2 of 2"), rules(after.result)


def test_a_start_of_over_ten_seconds_is_reported_and_its_fix_works(load, server):
    target = server.stdio_after("time.sleep(11)", looks_again=False)
    assert load(target)["loaded"] == {}
    result = verify(target)
    assert "but may miss them" in summary(result) and "sooner" in finding(result, "host-loses").fix

    target = server.stdio()
    assert len(load(target)["loaded"]) == 2
    assert rules(verify(target)) == []
