"""The official SDKs' clients and servers talk through the HTTP relay."""

import contextlib
import json
import shutil
import subprocess
import sys
import threading
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

import httpx2
import pytest

from inspector.model.settings.target import Era, PathTarget, ServerTarget
from tests.hosts.processes import PEERS
from tests.relay.http.relays import HttpHost, relay_process, relay_thread, report_on, request
from tests.relay.http.sockets import LIST, connect, with_body
from tests.servers.scripted import skill_md
from tests.support import needs, rules, verify, wait_for, write_tree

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
    return write_tree(tmp_path / "skills", FILES)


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


@pytest.mark.parametrize("era", [Era.MODERN, Era.LEGACY])
def test_a_server_has_the_same_findings_through_the_relay(listening, folder, file, era):
    url = listening(sys.executable, SERVERS / "sdk_http.py", folder) + "/mcp"
    target = ServerTarget("python", url=url, era=era, samples=0, looks_again=False)
    with relay_thread(target, file) as relay:
        relayed = verify(replace(target, url=relay.url))
    assert relayed.verdict == "passed" and rules(relayed) == rules(verify(target))
    recorded = verify(PathTarget("recording", file))
    assert (recorded.verdict, recorded.capture.handshake.era) == ("passed", era)


def test_the_typescript_server(listening, folder, file):
    needs(shutil.which("node") and (PEERS / "node_modules").is_dir(), "The TypeScript SDK")
    script = shutil.copy(SERVERS / "typescript_server.mjs", PEERS / "relayed.mjs")
    url = listening("node", script, folder)
    with relay_thread(ServerTarget("typescript", url=f"{url}/mcp"), file) as relay:
        assert len(load(PYTHON, relay.url)["loaded"]) == 2
    assert report_on(file)["verdict"] == "passed"


def browse(url):
    options = {"follow_redirects": True, "trust_env": False}
    threading.Thread(target=httpx2.get, args=(url,), kwargs=options).start()


@pytest.fixture
def guarded(listening, folder):
    return ServerTarget(
        "guarded", url=listening(sys.executable, SERVERS / "oauth_server.py", folder) + "/mcp"
    )


def test_the_relay_signs_in_first_and_refreshes_its_token(guarded, file, tmp_path):
    grants, valid = tmp_path / "grants", tmp_path / "valid"
    with relay_thread(guarded, file, browse) as relay:
        assert grants.read_text().split() == ["code"] and relay.secret in relay.url
        tokens = valid.read_text().split()
        valid.write_text("")
        assert len(load(PYTHON, relay.url)["loaded"]) == 2
    assert grants.read_text().split() == ["code", "refresh"]
    assert not any(token in file.read_text() for token in tokens + valid.read_text().split())
    assert report_on(file)["verdict"] == "passed"

    with relay_thread(guarded, file) as relay:  # with no browser, it uses the saved sign-in
        assert relay.secret and HttpHost(relay.url).open().status == 200
        assert HttpHost(relay.url, headers={"Authorization": "Bearer of-the-host"}).open().status == 401


def test_a_new_sign_in_outlasts_the_request_that_caused_it(guarded, file, tmp_path):
    pages = []
    with relay_thread(guarded, file, lambda url: pages.append(url) or len(pages) > 1 or browse(url)) as relay:
        (tmp_path / "no-refresh").touch()
        (tmp_path / "valid").write_text("")
        with contextlib.closing(connect(relay)) as host:
            head = f"POST {urlsplit(relay.url).path} HTTP/1.1\r\nHost: 127.0.0.1:{relay.port}"
            host.send(with_body(head.encode(), LIST))
            wait_for(lambda: len(pages) == 2)
        wait_for(lambda: "abandoned" in file.read_text())
        browse(pages[1])
        assert HttpHost(relay.url).open().status == 200 and len(pages) == 2


def test_without_a_sign_in_the_401_passes_and_everyone_is_told_what_to_do(guarded, file, tmp_path):
    with relay_thread(guarded, file) as relay:
        response = HttpHost(relay.url).open()
        assert response.status == 401 and "resource_metadata" in response.getheader("WWW-Authenticate")
        page = request(f"http://127.0.0.1:{relay.port}/authorize?client_id=host", "GET").content.decode()
        (cause,) = report_on(file)["connections"][0]["causes"]
        assert all(
            "cannot sign in through the relay" in text for text in (page, relay.notes[0], cause["fix"])
        )

        (tmp_path / "valid").write_text("of-the-host")
        assert HttpHost(relay.url, headers={"Authorization": "Bearer of-the-host"}).open().status == 200
    assert relay.secret is None


def test_a_host_is_not_asked_to_sign_in_if_the_relays_token_is_refused(guarded, file):
    with relay_thread(replace(guarded, headers={"Authorization": "Bearer wrong-token"}), file) as relay:
        response = HttpHost(relay.url).open()
    assert response.status == 502 and response.getheader("WWW-Authenticate") is None
    assert b"refused the relay's credentials" in response.content
    assert "401" in json.dumps(report_on(file)["connections"][0]["causes"])
