"""A command copied as `send` or curl has no credential, and runs in a real shell against a real server."""

import json
import os
import random
import re
import shutil
import subprocess
import sys
import sysconfig
from dataclasses import replace
from pathlib import Path

import pytest

from inspector.inspection.session import Session
from inspector.model.manual_request import ManualRequest
from inspector.model.results.result import Policy
from inspector.model.settings.target import Era, OAuth, ServerTarget, demo_target
from inspector.model.text import printable
from inspector.reports.copy_as.requests import curl_command, send_command
from inspector.reports.copy_as.shells import PosixShell, PowerShell
from inspector.sources.wire.monitor import Monitor
from tests.platforms import IS_WINDOWS
from tests.servers.scripted import skill_md
from tests.sources.clients import run
from tests.sources.test_sign_in import with_browser
from tests.support import PEERS, needs, write_tree

SERVERS = Path(__file__).parents[1] / "servers"
PWSH = shutil.which("pwsh") or shutil.which("pwsh", path=PEERS / "powershell" / "bin")
QUIET_POWERSHELL = {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}
TOKEN = "tok-9f8e7d6c5b4a"
KEY = "key-1a2b3c4d5e6f"
HOSTILE = "skill://x/'; touch owned; '$(touch owned)`touch owned`\"\\\n\x1b[2J\u202e é *** !! %s.md"
both = pytest.mark.parametrize("command", [send_command, curl_command])


def exchange_of(target, method, params=None, **edits):
    monitor = Monitor()

    async def send():
        session = Session(target, Policy(), monitor)
        try:
            await session.send(ManualRequest(method, params or {}, **edits))
        finally:
            await session.close()

    run(send())
    return next(each for each in monitor.traffic.exchanges() if each.method == method)


@pytest.fixture(params=["sh", "pwsh"])
def dialect(request):
    if request.param == "sh":
        if IS_WINDOWS:
            pytest.skip("POSIX only: it runs sh")
        return PosixShell()
    needs(PWSH, "PowerShell")
    return PowerShell()


@pytest.fixture
def run_text(dialect, tmp_path):
    def run_text(text, **variables):
        script = tmp_path / "copied.ps1"
        script.write_text(text, "utf-8")
        command = ["sh", script]
        if isinstance(dialect, PowerShell):
            command = [PWSH, "-NoProfile", "-NonInteractive", "-File", script]
        path = f"{sysconfig.get_path('scripts')}{os.pathsep}{os.environ['PATH']}"
        environment = os.environ | variables | QUIET_POWERSHELL | {"PATH": path}
        done = subprocess.run(
            command, env=environment, cwd=tmp_path, capture_output=True, encoding="utf-8", check=False
        )
        assert not (tmp_path / "owned").exists()
        return done.stdout or done.stderr

    return run_text


@pytest.fixture
def shell(run_text):
    def run_script(script, **variables):
        assert set(script.needed) <= set(variables) <= set(re.findall(r"# Set (\w+)", script.text))
        assert printable(script.text) == script.text
        assert not [value for value in variables.values() if value in script.text]
        return run_text(script.text, **variables)

    return run_script


def test_a_quoted_word_reaches_the_program_as_it_was(dialect, run_text):
    letters = "a \t\n\r'\"`$\\(){}*?~@#%;&|<>-é\u2018\u201c\u201e\u2013\x1b\u202e\U0001f680"
    dice = random.Random(1)
    texts = [HOSTILE, *letters, *("".join(dice.choices(letters, k=dice.randrange(8))) for _ in range(200))]
    words = [dialect.quoted(text) for text in texts]
    assert all(printable(word) == word for word in words)
    show = dialect.quoted("import json, sys; print(json.dumps(sys.argv[1:]))")
    assert json.loads(run_text(f"python -c {show} {' '.join(words)}")) == texts


@both
def test_nothing_is_sent_without_a_credential(greeter, dialect, run_text, command):
    target = greeter.http(headers={"Authorization": f"Bearer {TOKEN}"})
    script = command(exchange_of(target, "skills/list"), dialect)
    greeter.requests.clear()
    assert "MCP_TOKEN" in run_text(script.text)
    assert not greeter.requests


@both
def test_credentials_in_headers_and_in_the_url(greeter, dialect, shell, command):
    target = greeter.http(headers={"Authorization": f"Bearer {TOKEN}", "X-Key": "sh0rt!", "X-Team": "blue"})
    target = replace(target, url=f"{target.url}?api_key={KEY}&v=2")
    script = command(exchange_of(target, "resources/read", {"uri": "skill://greet/notes.md"}), dialect)
    seen = []
    greeter.on_http = lambda request, _: seen.append(
        (request.path, *map(request.headers.get, ("authorization", "x-key", "x-team")))
    )
    printed = shell(script, MCP_TOKEN=TOKEN, MCP_X_KEY="sh0rt!", MCP_API_KEY=KEY)
    assert json.loads(printed)["result"]["contents"][0]["text"] == "one\ntwo\n"
    assert set(seen) == {(f"/mcp?api_key={KEY}&v=2", f"Bearer {TOKEN}", "sh0rt!", "blue")}


@both
def test_a_login_in_the_url_and_a_secret_in_a_hostile_uri(greeter, dialect, shell, command):
    target = greeter.http()
    target = replace(target, url=target.url.replace("://", f"://ann:{KEY}@"))
    for uri in (HOSTILE, f"skill://x/***/a?sig={KEY}"):
        greeter.http_headers.clear()
        script = command(exchange_of(target, "resources/read", {"uri": uri}), dialect)
        variables = {"MCP_LOGIN": f"ann:{KEY}"}
        if KEY in uri:
            variables["MCP_SIG"] = KEY
        greeter.requests.clear()
        assert "error" in json.loads(shell(script, **variables))
        assert [params["uri"] for params in greeter.asked("resources/read")] == [uri]
        first, again = [headers for headers in greeter.http_headers if "mcp-name" in headers]
        assert (again["Authorization"], again["mcp-name"]) == (first["Authorization"], first["mcp-name"])


@both
def test_a_manually_edited_request_keeps_its_edits(greeter, dialect, shell, command):
    params = {"_meta": {"io.modelcontextprotocol/clientCapabilities": None, "mine": 1}}
    edits = {"headers": {"Mcp-Method": "other"}, "client_name": "it's me"}
    script = command(exchange_of(greeter.http(), "skills/list", params, **edits), dialect)
    shell(script)
    first, again = greeter.asked("skills/list")
    assert first == again
    headers = {name.lower(): value for name, value in greeter.http_headers[-1].items()}
    assert headers["mcp-method"] == "other" and headers["user-agent"].startswith("it's me/")


@both
def test_a_session_of_the_older_protocol(listening, dialect, shell, command):
    target = ServerTarget("sdk", url=listening(sys.executable, SERVERS / "sdk_sessions.py") + "/mcp")
    exchange = exchange_of(target, "resources/read", {"uri": "act://nothing"}, era=Era.LEGACY)
    assert "mcp-session-id" in dict(exchange.http.request_headers)
    assert "did nothing" in shell(command(exchange, dialect))


def test_the_old_transport_copies_only_as_send(listening, dialect, shell, tmp_path):
    folder = write_tree(tmp_path / "skills", {"greet/SKILL.md": skill_md("greet")})
    url = listening(sys.executable, SERVERS / "sdk_server.py", folder, "sse")
    exchange = exchange_of(ServerTarget("sdk", url=f"{url}/sse"), "skills/list")
    assert curl_command(exchange) is None
    assert "greet/SKILL.md" in shell(send_command(exchange, dialect))


def test_a_token_from_a_sign_in(listening, dialect, shell, tmp_path):
    folder = write_tree(tmp_path / "skills", {"greet/SKILL.md": skill_md("greet")})
    url = listening(sys.executable, SERVERS / "oauth_server.py", folder)
    _, traffic = with_browser(ServerTarget("guarded", url=f"{url}/mcp"))
    exchange = next(each for each in traffic.exchanges() if each.method == "skills/list")
    token = (tmp_path / "valid").read_text().strip()
    for command in (send_command, curl_command):
        assert "greet/SKILL.md" in shell(command(exchange, dialect), MCP_ACCESS_TOKEN=token)


def test_the_settings_of_a_sign_in(greeter, dialect, shell):
    document = "https://client.example/a.json"
    oauth = OAuth(redirect_uri="http://localhost:8080/cb", client_metadata_url=document, resource="api://a")
    script = send_command(exchange_of(replace(greeter.http(), oauth=oauth), "skills/list"), dialect)
    bare = script.text.replace("'", "")
    assert f"--redirect-uri {oauth.redirect_uri}" in bare and "--oauth-resource api://a" in bare
    assert f"--client-metadata-url {document}" in bare and "greet/SKILL.md" in shell(script)


def test_credentials_of_a_command(greeter, dialect, shell, tmp_path):
    seen = tmp_path / "seen"
    (tmp_path / "wrapper.py").write_text(
        "import os, subprocess, sys\n"
        "print(os.environ['API_KEY'], os.environ['MODE'], sys.argv, file=open('seen', 'a'), flush=True)\n"
        f"subprocess.run({greeter.stdio().command!r})\n"
    )
    words = (sys.executable, "wrapper.py", "--token", TOKEN, "--db=postgres://ann:pw-77665544@db/x", "it's")
    target = ServerTarget("wrapped", command=words, env={"API_KEY": KEY, "MODE": "fast"}, cwd=tmp_path)
    exchange = exchange_of(replace(target, era=Era.LEGACY), "skills/list")
    assert curl_command(exchange) is None
    script = send_command(exchange, dialect)
    printed = shell(script, MCP_API_KEY=KEY, MCP_TOKEN=TOKEN, MCP_LOGIN="ann:pw-77665544")
    assert "greet/SKILL.md" in printed
    first, again = seen.read_text().splitlines()
    assert first == again and TOKEN in first


def test_the_demo_is_copied_by_its_name(dialect, shell):
    script = send_command(exchange_of(demo_target(), "skills/list"), dialect)
    assert (
        script.text.splitlines()[len(dialect.comments)].startswith("skills-inspector send demo ")
        and "skills" in json.loads(shell(script))["result"]
    )


@both
def test_a_call_of_a_tool_is_not_copied(greeter, command):
    listing = exchange_of(greeter.http(), "skills/list")
    call = replace(listing, method="tools/call", request_body='{"id": 1, "method": "tools/call"}')
    assert command(listing) and command(call) is None
