import json

import pytest

from tests.servers.scripted import SILENCE, Http, Raw, RpcError, python, skill_md
from tests.support import arguments, run_cli

NOTES = "skill://greet/notes.md"
TOKEN = "tok_8f3a9c2e71b64d05a1"


def send(target, method, params=None, *options):
    if params is not None:
        options = ("--params", json.dumps(params), *options)
    return run_cli("send", "--method", method, *options, *arguments(target))


@pytest.mark.parametrize("era", ["modern", "legacy"])
@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_a_read_is_printed_and_checked_against_the_manifest(greeter, transport, era):
    target = getattr(greeter, transport)()
    ran = send(target, "resources/read", {"uri": NOTES}, "--protocol", era)
    assert json.loads(ran.stdout)["result"]["contents"][0]["text"] == "one\ntwo\n"
    assert (ran.returncode, ran.stderr) == (0, "Verified: The 8 bytes read match the manifest row.\n")
    assert len(greeter.asked("resources/read")) == 1


def test_a_result_that_breaks_a_rule_is_still_a_result(greeter):
    greeter.served["greet/notes.md"] = b"one\r\ntwo\r\n"
    ran = send(greeter.stdio(), "resources/read", {"uri": NOTES})
    assert ran.returncode == 0
    assert "Proven: The listing hashed LF" in ran.stderr and "Failed:" in ran.stderr


@pytest.mark.parametrize(
    ("answer", "status", "printed"),
    [
        (RpcError(-32602, "No"), 1, '"code": -32602'),
        (Http(502, b"<html>\x1b[2J"), 1, "<html>\\x1b[2J"),
        (Raw(b'{"jsonrpc":"2.0","id":{id}}'), 1, '"jsonrpc"'),
    ],
)
def test_exit_status(greeter, answer, status, printed):
    greeter.answer("ping", lambda _: answer)
    ran = send(greeter.http(), "ping")
    assert ran.returncode == status and printed in ran.stdout
    assert len(greeter.asked("ping")) == 1


def test_silence_exits_3(greeter):
    greeter.answer("ping", lambda _: SILENCE)
    ran = greeter.until_silence(lambda timeout: send(greeter.http(), "ping", None, "--timeout", timeout))
    assert (ran.returncode, len(greeter.asked("ping"))) == (3, 1)


def test_a_server_that_does_not_start_gives_no_reply():
    ran = run_cli("send", "--method", "skills/list", "--", *python("sys.exit('broken')"))
    assert (ran.returncode, ran.stdout) == (3, "")
    assert "broken" in ran.stderr and "Not sent" in ran.stderr


@pytest.mark.parametrize(
    "words",
    [
        ["--method", "tools/call"],
        ["--method", " Tools/Call "],
        ["--method", "tools.call"],
        ["--method", "ping", "--header", "Mcp-Method: tools/call"],
    ],
)
def test_a_tool_is_never_called(greeter, words):
    ran = run_cli("send", *words, greeter.http().url)
    assert (ran.returncode, greeter.requests) == (2, [])
    assert "never calls a server's tools" in ran.stderr


@pytest.mark.parametrize(
    ("params", "words"),
    [
        ("{'uri': 1}", "column 2: JSON needs double quotes"),
        ('{"a": 1,}', "no comma after the last item"),
        ("[]", "must be an object"),
        ('{"a": NaN}', "NaN is not a JSON number"),
    ],
)
def test_parameters_that_are_not_an_object(params, words):
    ran = run_cli("send", "demo", "--method", "ping", "--params", params)
    assert ran.returncode == 2 and words in ran.stderr


def test_the_client_and_its_meta_can_be_changed(greeter):
    meta = {"io.modelcontextprotocol/protocolVersion": None, "mine": 1}
    options = (
        "--client-name",
        "other",
        "--capabilities",
        "{}",
        "--header",
        "Mcp-Method:",
        "--header",
        "X-A: b",
    )
    send(greeter.http(), "skills/list", {"_meta": meta}, *options)
    (asked,) = greeter.asked("skills/list")
    assert asked["_meta"].pop("io.modelcontextprotocol/clientInfo")["name"] == "other"
    assert asked["_meta"] == {"io.modelcontextprotocol/clientCapabilities": {}, "mine": 1}
    opening, request = (
        {name.lower(): value for name, value in each.items()} for each in greeter.http_headers
    )
    assert (opening["x-a"], opening["mcp-method"]) == ("b", "server/discover")
    assert request["x-a"] == "b" and "mcp-method" not in request


def test_a_handshake_is_sent_alone_and_checked(greeter):
    greeter.capabilities["extensions"] = {"io.modelcontextprotocol/skills": True}
    ran = send(greeter.stdio(), "server/discover")
    assert [method for method, _ in greeter.requests] == ["server/discover"]
    assert "declaration-malformed" in ran.stderr


def test_a_credential_that_is_echoed_is_masked_and_the_output_stays_json(greeter):
    greeter.answer("ping", lambda _: {"echo": f"{TOKEN} \x9b\u202e"})
    ran = send(greeter.http(), "ping", None, "--header", f"Authorization: Bearer {TOKEN}")
    assert json.loads(ran.stdout)["result"] == {"echo": "*** \x9b\u202e"}
    assert ran.stdout.isascii()


def test_no_request_to_a_conforming_server_raises_an_alarm(serve):
    files = {
        "a/SKILL.md": skill_md("a", "[b](../b/SKILL.md)"),
        "a/sub/x.md": b"x",
        "b/SKILL.md": skill_md("b"),
    }
    server = serve({**files, "b/data.txt": b"1", "c/SKILL.md": skill_md("c"), "loose.txt": b"1"}, page_size=1)
    server.dynamic = {"b"}
    server.hidden = {"c"}
    requests = [
        ("skills/list", {}),
        ("skills/list", {"cursor": "nonsense"}),
        ("resources/list", {}),
        ("skills/get", {}),
        *(("skills/get", {"uri": f"skill://{name}/SKILL.md"}) for name in "acz"),
        *(
            ("resources/read", {"uri": f"skill://{path}"})
            for path in (*files, "b/data.txt", "loose.txt", "z")
        ),
        *(("resources/directory/read", {"uri": f"skill://{path}"}) for path in ("a", "a/sub", "b", "c", "z")),
    ]
    server.answer("skills/get", lambda params: None if "uri" in params else RpcError(-32602))
    target = server.http()
    for method, params in requests:
        ran = send(target, method, params)
        assert ran.returncode in (0, 1), ran.stderr
        assert not any(line.startswith("error ") for line in ran.stderr.splitlines()), (params, ran.stderr)
