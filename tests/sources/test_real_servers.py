"""Against the servers that `packaging/bootstrap.py peers` installs."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from inspector.model.settings.target import Era, ServerTarget
from tests.servers.scripted import skill_md
from tests.support import PEERS, cause, finding, needs, peer_python, statuses, verify, write_tree

SERVERS = Path(__file__).parents[1] / "servers"


@pytest.fixture
def folder(tmp_path):
    return write_tree(
        tmp_path,
        {
            "greet/SKILL.md": skill_md("greet").replace(b"\n", b"\r\n"),
            "greet/my notes.md": b"x",
            "greet/a.bin": b"\xff\0",
        },
    )


@pytest.mark.parametrize("era", [Era.MODERN, Era.LEGACY])
@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_official_typescript_sdk_passes(folder, listening, transport, era):
    needs((PEERS / "node_modules").exists(), "the TypeScript SDK")
    script = shutil.copy(SERVERS / "typescript_server.mjs", PEERS / f"{transport}-{era}.mjs")
    command = ("node", str(script), str(folder))
    where = {"command": command} if transport == "stdio" else {"url": listening(*command)}
    result = verify(
        ServerTarget("typescript", era=Era.AUTO if era is Era.MODERN else era, **where), strict=True
    )
    assert (result.verdict, result.capture.handshake.era, result.file_counts["verified"]) == (
        "passed",
        era,
        3,
    )


def test_fastmcp_3_is_recognised_browsed_and_explained(folder):
    python = peer_python("fastmcp")
    needs(python.exists(), "FastMCP 3")
    command = (str(python), str(SERVERS / "fastmcp_server.py"), str(folder))
    result = verify(ServerTarget("fastmcp", command=command, env={"FASTMCP_CHECK_FOR_UPDATES": "off"}))
    assert "FastMCP 3" in finding(result, "draft-server").message and cause(result) == ("line-endings", True)
    assert statuses(result) == {
        "greet/SKILL.md": "mismatch",
        "greet/a.bin": "verified",
        "greet/my%20notes.md": "verified",
    }


def fastmcp_4(script, *words):
    python = peer_python("fastmcp4")
    needs(python.exists(), "FastMCP 4")
    command = (str(python), str(SERVERS / script), *map(str, words))
    target = ServerTarget("fastmcp", command=command, env={"FASTMCP_CHECK_FOR_UPDATES": "off"})
    return verify(replace(target, looks_again=False))


def test_the_old_provider_of_fastmcp_is_told_its_replacement(tmp_path):
    result = fastmcp_4("fastmcp_server.py", write_tree(tmp_path, {"greet/SKILL.md": skill_md("greet")}))
    found = finding(result, "draft-server")
    assert found.cause is None and "`fastmcp.skills.provider`" in found.fix
    # A draft lists no frontmatter, so none can differ.
    assert not any(host.refusals or host.doubts for host in result.hosts) and not result.skills[0].losses


@pytest.mark.parametrize("name", [(), ("shop",)])
def test_a_fastmcp_proxy_is_told_its_switch(tmp_path, name):
    write_tree(tmp_path, {"greet/SKILL.md": skill_md("greet")})
    found = finding(fastmcp_4("fastmcp_proxy_server.py", tmp_path, "off", *name), "draft-server")
    assert found.cause.name == "extension-dropped" and found.fix.startswith("Pass `skills=True`")
    assert "fastmcp.skills.provider" not in found.fix


def test_the_switch_and_the_new_provider_of_fastmcp_work(tmp_path):
    write_tree(tmp_path, {"greet/SKILL.md": skill_md("greet")})
    result = fastmcp_4("fastmcp_proxy_server.py", tmp_path, "on")
    assert (result.verdict, statuses(result)) == ("passed", {"greet/SKILL.md": "verified"})
