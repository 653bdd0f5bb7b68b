"""The official SDKs load skills through the relay, and the recording shows what they did."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.hosts.processes import PEERS
from tests.relay.host import relayed
from tests.servers.scripted import skill_md
from tests.support import needs, run_cli

DRIVERS = Path(__file__).with_name("drivers")
FILES = {
    "greet/SKILL.md": skill_md("greet"),
    "greet/notes.md": b"one\ntwo\n",
    "wave/SKILL.md": skill_md("wave"),
}
TYPESCRIPT = "my-editor"  # that SDK has no name of its own
PYTHON = "mcp"


@pytest.fixture
def through_relay(tmp_path):
    """Return what the client made of a server, and the report on the recording with its judged timeline."""

    def load(client, server):
        driver = [sys.executable, DRIVERS / "python_sdk.py"]
        if client == TYPESCRIPT:
            needs(shutil.which("node") and (PEERS / "node_modules").is_dir(), "The TypeScript SDK")
            driver = ["node", DRIVERS / "typescript_sdk.mjs", PEERS, client]
        file = tmp_path / "host.skillsrec"
        command = [*driver, *relayed(server.stdio().command, file)]
        outcome = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True, timeout=60).stdout)
        report = json.loads(run_cli("verify", file, "--format", "json").stdout)
        (story,) = (each for each in report["connections"] if each["judged"])
        assert story["client_name"] == client
        return outcome, report, story

    return load


@pytest.mark.parametrize("modern", [True, False])
@pytest.mark.parametrize("client", [TYPESCRIPT, PYTHON])
def test_a_conforming_server(serve, through_relay, client, modern):
    outcome, report, story = through_relay(client, serve(FILES, page_size=1, modern=modern))
    assert outcome["error"] is None and len(outcome["loaded"]) == 3
    assert report["verdict"] == "passed"
    assert [finding["rule"] for finding in report["findings"]] == ([] if modern else ["legacy-era-only"])
    assert story["files"] == outcome["loaded"]
    assert (story["era"], story["pages"]) == ("modern" if modern else "legacy", 2)
    assert story["summary"] == "listed 2 skills and read 3 of 3 files"
    assert ("skills extension" in story["declared"]) == (client == PYTHON)
    assert not any(each["causes"] for each in report["connections"])


def test_typescript_rejects_the_listing_because_of_one_entry(serve, through_relay):
    server = serve(FILES | {"wave/SKILL.md": skill_md("wave", extra="metadata:\n  version: 1.5\n")})
    outcome, report, story = through_relay(TYPESCRIPT, server)
    assert outcome["error"] and not outcome["loaded"]
    assert report["verdict"] != "passed"
    (cause,) = story["causes"]
    assert (story["reach"], cause["name"], cause["proven"]) == ("asked", "listing-rejected", False)
    assert "because of wave" in cause["summary"] and "metadata" in cause["summary"]
    assert "TypeScript SDK" in cause["proof"]


def test_python_rejects_a_skill_because_of_a_second_item(serve, through_relay):
    server = serve(FILES)
    server.edit("resources/read", lambda result, _: result["contents"].append(result["contents"][0]))
    outcome, _, story = through_relay(PYTHON, server)
    assert outcome["error"] and not outcome["loaded"]
    (cause,) = story["causes"]
    assert "cannot use greet" in cause["summary"] and "has the file twice" in cause["summary"]
    assert "Python SDK" in cause["proof"]


@pytest.mark.parametrize("client", [TYPESCRIPT, PYTHON])
def test_both_give_up_at_a_file_that_is_not_as_listed(serve, through_relay, client):
    server = serve(FILES)
    server.served["greet/notes.md"] = b"one\r\ntwo\r\n"
    outcome, report, story = through_relay(client, server)
    assert outcome["error"] and outcome["loaded"] == ["skill://greet/SKILL.md"]
    assert report["verdict"] == "failed"
    assert report["summary"]["files"]["unchecked"] == 1
    (cause,) = story["causes"]
    assert "`notes.md` does not match its listed digest" in cause["summary"]
    assert "Proven cause for the file" in cause["proof"]
    assert "skill://greet/notes.md" in story["stopped"]
