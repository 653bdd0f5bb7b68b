"""Our verdicts for Agent Framework against the real program. The sweep's servers have no index for it."""

import base64
import json

import pytest

from inspector.model.results.result import Extent
from tests.hosts.processes import ON_REQUEST, RealHosts
from tests.servers.scripted import RpcError, skill_md
from tests.support import finding, needs, run_cli, verify, write_tree

NAME = "agent-framework"
INDEX = "skill://index.json"
BOTH = {"a": "whole", "b": "whole"}
ONLY_A = {"a": "whole"}
FILES = {f"{name}/SKILL.md": skill_md(name) for name in BOTH} | {
    f"{name}/notes.md": b"Notes" for name in BOTH
}


@pytest.fixture(scope="module")
def real():
    needs(ON_REQUEST[NAME][0].exists(), "Agent Framework")
    with RealHosts([NAME]) as hosts:
        yield lambda url: hosts.load(f"{url} notes.md")[NAME]


def row(skill, **changes):
    return {
        "type": "skill-md",
        "name": skill,
        "description": "D",
        "url": f"skill://{skill}/SKILL.md",
    } | changes


def serve_index(server, *rows, text=None):
    item = {"uri": INDEX, "text": text or json.dumps({"skills": rows or [row("a"), row("b")]})}
    result = {"resultType": "complete", "ttlMs": 0, "cacheScope": "public", "contents": [item]}
    server.answer("resources/read", lambda params: result if params["uri"] == INDEX else None)


def with_b(**changes):
    return lambda server: serve_index(server, row("a"), row("b", **changes))


def with_index(change):
    return lambda server: (serve_index(server), change(server))


def as_blob(result, params):
    if params["uri"] == "skill://b/SKILL.md":
        item = result["contents"][0]
        item["blob"] = base64.b64encode(item.pop("text").encode()).decode()


def as_draft(server):
    del server.capabilities["extensions"]
    server.answer("skills/list", lambda _: RpcError(-32601))


CASES = {
    "no index": (lambda server: None, {}),
    "the index that the fix describes": (serve_index, BOTH),
    "a draft server": (with_index(as_draft), BOTH),
    "not JSON": (lambda server: serve_index(server, text="skills: []"), {}),
    "a missing row": (lambda server: serve_index(server, row("a")), ONLY_A),
    "no type": (with_b(type=None), ONLY_A),
    "a type in capitals": (with_b(type="Skill-MD"), BOTH),
    "an invalid name": (with_b(name="B"), ONLY_A),
    "a long description": (with_b(description="x" * 1025), ONLY_A),
    "a number for a description": (with_b(description=7), {}),
    "a stale digest": (with_index(lambda server: server.served.update({"b/SKILL.md": b"Other"})), BOTH),
    "SKILL.md as a blob": (with_index(lambda server: server.edit("resources/read", as_blob)), ONLY_A),
    "SKILL.md refused": (with_index(lambda server: server.served.update({"b/SKILL.md": None})), ONLY_A),
    "a file refused": (
        with_index(lambda server: server.served.update({"b/notes.md": None})),
        ONLY_A | {"b": "in part"},
    ),
}


def verdict_of(result):
    return next(host for host in result.hosts if host.name == NAME)


@pytest.mark.parametrize("modern", [True, False])
@pytest.mark.parametrize("case", CASES)
def test_the_verdict_matches_the_real_program(real, serve, case, modern):
    change, expected = CASES[case]
    server = serve(FILES, modern=modern)
    change(server)
    target = server.http()
    result = verify(target, hosts=(NAME,))
    words = {None: "whole", Extent.FILE: "in part"}
    extents = {skill.label: verdict_of(result).extent(skill.key) for skill in result.skills}
    predicted = {name: words[extent] for name, extent in extents.items() if extent in words}
    assert real(target.url)["loaded"] == predicted == expected
    assert expected == BOTH or result.verdict == "failed"


def test_the_index_is_read_only_on_request_and_is_kept_in_a_snapshot(serve, tmp_path):
    server = serve(FILES)
    serve_index(server, row("a"))
    url = server.http().url
    assert NAME not in run_cli("verify", url, "--format", "json").stdout
    assert {"uri": INDEX} not in [{"uri": params["uri"]} for params in server.asked("resources/read")]

    snapshot = tmp_path / "a.skillsnap"
    options = ("--host", NAME, "--host", "python-sdk", "--format", "json")
    live = json.loads(run_cli("verify", url, "--save", snapshot, *options).stdout)["hosts"]
    summaries = {host["name"]: host["summary"] for host in live}
    assert (summaries[NAME], summaries["python-sdk"]) == ("loads 1 of 2", "loads 2 of 2")
    assert json.loads(run_cli("verify", snapshot, *options).stdout)["hosts"] == live


def test_a_server_without_an_index_fails_with_the_fix(serve):
    error = finding(verify(serve(FILES).http(), hosts=(NAME,)), "host-refuses")
    assert error.message.endswith("it reads only skill://index.json, which the server does not serve.")
    assert '"type": "skill-md"' in error.fix


def test_without_evidence_of_an_index_the_verdict_says_may(tmp_path):
    run = run_cli("verify", write_tree(tmp_path, FILES), "--host", NAME)
    assert run.returncode == 0 and "may load no skill: it reads only skill://index.json" in run.stdout
