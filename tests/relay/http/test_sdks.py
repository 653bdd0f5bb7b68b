"""The official SDKs' clients and servers talk through the HTTP relay."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.hosts.processes import PEERS
from tests.relay.http.relays import relay_process, relay_thread, report_on
from tests.servers.scripted import skill_md
from tests.support import needs

DRIVERS = Path(__file__).parents[1] / "drivers"
SERVERS = Path(__file__).parents[2] / "servers"
FILES = {"greet/SKILL.md": skill_md("greet"), "greet/notes.md": b"one\ntwo\n"}
TYPESCRIPT = "my-editor"  # that SDK has no name of its own
PYTHON = "mcp"


def load(client, url):
    driver = [sys.executable, DRIVERS / "python_sdk.py"]
    if client == TYPESCRIPT:
        needs(shutil.which("node") and (PEERS / "node_modules").is_dir(), "The TypeScript SDK")
        driver = ["node", DRIVERS / "typescript_sdk.mjs", PEERS, client]
    return json.loads(subprocess.run([*driver, url], stdout=subprocess.PIPE, check=True, timeout=90).stdout)


@pytest.fixture
def folder(tmp_path):
    for path, content in FILES.items():
        (tmp_path / "skills" / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "skills" / path).write_bytes(content)
    return tmp_path / "skills"


def test_both_clients_load_from_the_python_server(listening, folder, file):
    url = listening(sys.executable, SERVERS / "sdk_http.py", folder) + "/mcp"
    with relay_process("--record", file, url) as relay:
        outcomes = [load(client, relay.url) for client in (TYPESCRIPT, PYTHON)]
    assert [(each["error"], len(each["loaded"])) for each in outcomes] == [(None, 2)] * 2
    report = report_on(file)
    assert (report["verdict"], report["findings"], report["server"]["transport"]) == ("passed", [], "http")
    assert [(each["client_name"], each["era"], each["causes"]) for each in report["connections"]] == [
        (TYPESCRIPT, "modern", []),
        (PYTHON, "modern", []),
    ]


@pytest.mark.parametrize("client", [TYPESCRIPT, PYTHON])
def test_a_fallback_to_the_legacy_era_is_one_connection(serve, file, client):
    with relay_thread(serve(FILES, modern=False).http(), file) as relay:
        assert len(load(client, relay.url)["loaded"]) == 2
    report = report_on(file)
    (connection,) = report["connections"]
    assert (report["verdict"], connection["era"], connection["causes"]) == ("passed", "legacy", [])
    assert [finding["rule"] for finding in report["findings"]] == ["legacy-era-only"]
