import asyncio
import json
import sys
import threading
from pathlib import Path

import httpx2
import pytest

from inspector.inspection.session import inspect_once
from inspector.model.evidence.capture import Depth
from inspector.model.results.result import Policy
from inspector.model.settings.target import ServerTarget
from inspector.reports.traffic import json_line
from inspector.sources.wire.client import sign_out
from inspector.sources.wire.monitor import Monitor
from tests.servers.scripted import skill_md
from tests.support import finding, run_cli, verify, write_tree


@pytest.fixture
def guarded(listening, tmp_path):
    folder = write_tree(tmp_path / "skills", {"greet/SKILL.md": skill_md("greet")})
    url = listening(sys.executable, Path(__file__).parents[1] / "servers" / "oauth_server.py", folder)
    return ServerTarget("guarded", url=f"{url}/mcp")


def with_browser(target, told=None):
    def browse(url):
        threading.Thread(
            target=httpx2.get, args=(url,), kwargs={"follow_redirects": True, "trust_env": False}
        ).start()

    monitor = Monitor(open_browser=browse, notify=(told if told is not None else []).append)
    return asyncio.run(inspect_once(target, Depth.FULL, Policy(), monitor=monitor)), monitor.traffic


def stored(home):
    return b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())


def test_sign_in_refresh_and_sign_out(guarded, tmp_path, data_home, system_keyring):
    result, traffic = with_browser(guarded)
    token = (tmp_path / "valid").read_text().strip()
    assert result.verdict == "passed" and result.capture.secrets.mask(token) == "***"
    assert token not in "".join(map(json_line, traffic.exchanges()))
    assert (
        stored(data_home)
        and token.encode() not in stored(data_home)
        and list(system_keyring) == ["sign-in key"]
    )

    (tmp_path / "valid").unlink()
    assert verify(guarded).verdict == "passed"
    assert (tmp_path / "grants").read_text().split() == ["code", "refresh"]

    assert asyncio.run(sign_out(guarded))
    assert "needs a sign-in" in finding(verify(guarded), "connection-failed").message
    assert not stored(data_home).count(b"tokens/")


def test_without_a_keyring_tokens_stay_in_memory(guarded, data_home):
    told = []
    assert with_browser(guarded, told)[0].verdict == verify(guarded).verdict == "passed"
    assert "keyring" in told[0] and not stored(data_home)


def test_run_without_a_terminal_never_waits_for_a_browser(guarded):
    done = run_cli("verify", guarded.url, timeout=60)
    assert done.returncode == 3 and "needs a sign-in" in done.stdout


def test_bearer_token(guarded, tmp_path):
    (tmp_path / "valid").write_text("right-token-1")
    assert run_cli("verify", guarded.url, "--header", "Authorization: Bearer right-token-1").returncode == 0
    refused = run_cli("verify", guarded.url, "--header", "Authorization: Bearer wrong-token-1")
    assert refused.returncode == 3 and "HTTP 401" in refused.stdout


def test_client_credentials_go_only_to_a_named_issuer(guarded, tmp_path, monkeypatch):
    (tmp_path / "machine").touch()
    monkeypatch.setenv("SKILLS_INSPECTOR_CLIENT_SECRET", "ci-secret-1")
    command = ("verify", guarded.url, "--format=json", "--client-credentials", "--client-id", "ci")
    issuer = guarded.url.removesuffix("/mcp")
    assert issuer in json.loads(run_cli(*command).stdout)["findings"][0]["message"]
    assert not (tmp_path / "grants").exists()
    assert run_cli(*command, "--issuer", issuer, "--protocol=modern").returncode == 0
    assert (tmp_path / "grants").read_text().split() == ["client_credentials"]
