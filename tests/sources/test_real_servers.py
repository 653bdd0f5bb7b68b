"""Against the servers that `packaging/bootstrap.py peers` installs."""

import shutil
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
