"""What is copied as `send` or as curl holds no credential, and runs in a real shell against a real server."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from inspector.inspection.session import Session
from inspector.model.by_hand import Request
from inspector.model.results import Policy
from inspector.model.target import Era, OAuth, ServerTarget
from inspector.model.text import printable
from inspector.reports.commands import curl_command, send_command
from inspector.reports.shell import quoted
from inspector.sources.targets import demo_target
from inspector.sources.wire.monitor import Monitor
from tests.servers.scripted import skill_md
from tests.sources.clients import run
from tests.sources.test_sign_in import with_browser
from tests.support import write_tree

pytestmark = pytest.mark.skipif(
    sys.platform == "win32" or not shutil.which("curl"), reason="needs a POSIX shell and curl"
)
SERVERS = Path(__file__).parents[1] / "servers"
TOKEN = "tok-9f8e7d6c5b4a"
KEY = "key-1a2b3c4d5e6f"
HOSTILE = "skill://x/'; touch owned; '$(touch owned)`touch owned`\"\\\n\x1b[2J\u202e é *** !! %s.md"
both = pytest.mark.parametrize("command", [send_command, curl_command])


def exchange_of(target, method, params=None, **edits):
    monitor = Monitor()

    async def send():
        session = Session(target, Policy(), monitor)
        try:
            await session.send(Request(method, params or {}, **edits))
        finally:
            await session.close()

    run(send())
    return next(each for each in monitor.traffic.exchanges() if each.method == method)


@pytest.fixture
def shell(tmp_path):
    def run_script(script, **variables):
        assert set(script.needed) <= set(variables) <= set(re.findall(r"# Set (\w+)", script.text))
        assert printable(script.text) == script.text
        assert not [value for value in variables.values() if value in script.text]
        program = tmp_path / "skills-inspector"
        program.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -m inspector "$@"\n')
        program.chmod(0o700)
        environment = {**os.environ, **variables, "PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"}
        done = subprocess.run(
            ["sh", "-c", script.text],
            env=environment,
            cwd=tmp_path,
            capture_output=True,
            encoding="utf-8",
            timeout=60,
            check=False,
        )
        assert not (tmp_path / "owned").exists()
        return done.stdout or done.stderr

    return run_script


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.text(st.characters(exclude_characters="\0", exclude_categories=["Cs"])) | st.just(HOSTILE))
def test_a_quoted_word_reaches_the_program_as_it_was(text):
    word = quoted(text)
    assert printable(word) == word
    assert subprocess.check_output(["sh", "-c", f"printf %s {word}"]).decode() == text


@both
def test_credentials_in_headers_and_in_the_url(greeter, shell, command):
    target = greeter.http(headers={"Authorization": f"Bearer {TOKEN}", "X-Key": "sh0rt!", "X-Team": "blue"})
    target = replace(target, url=f"{target.url}?api_key={KEY}&v=2")
    script = command(exchange_of(target, "resources/read", {"uri": "skill://greet/notes.md"}))
    seen = []
    greeter.on_http = lambda request, _: seen.append(
        (request.path, *map(request.headers.get, ("authorization", "x-key", "x-team")))
    )
    printed = shell(script, MCP_TOKEN=TOKEN, MCP_X_KEY="sh0rt!", MCP_API_KEY=KEY)
    assert json.loads(printed)["result"]["contents"][0]["text"] == "one\ntwo\n"
    assert set(seen) == {(f"/mcp?api_key={KEY}&v=2", f"Bearer {TOKEN}", "sh0rt!", "blue")}


@both
def test_a_login_in_the_url_and_a_secret_in_a_hostile_uri(greeter, shell, command):
    target = greeter.http()
    target = replace(target, url=target.url.replace("://", f"://ann:{KEY}@"))
    for uri in (HOSTILE, f"skill://x/***/a?sig={KEY}"):
        greeter.http_headers.clear()
        script = command(exchange_of(target, "resources/read", {"uri": uri}))
        variables = {"MCP_LOGIN": f"ann:{KEY}"}
        if KEY in uri:
            variables["MCP_SIG"] = KEY
        greeter.requests.clear()
        assert "error" in json.loads(shell(script, **variables))
        assert [params["uri"] for params in greeter.asked("resources/read")] == [uri]
        first, again = [headers for headers in greeter.http_headers if "mcp-name" in headers]
        assert (again["Authorization"], again["mcp-name"]) == (first["Authorization"], first["mcp-name"])


@both
def test_a_request_that_was_bent_by_hand_stays_bent(greeter, shell, command):
    params = {"_meta": {"io.modelcontextprotocol/clientCapabilities": None, "mine": 1}}
    edits = {"headers": {"Mcp-Method": "other"}, "client_name": "it's me"}
    script = command(exchange_of(greeter.http(), "skills/list", params, **edits))
    shell(script)
    first, again = greeter.asked("skills/list")
    assert first == again
    headers = {name.lower(): value for name, value in greeter.http_headers[-1].items()}
    assert headers["mcp-method"] == "other" and headers["user-agent"].startswith("it's me/")


@both
def test_a_session_of_the_legacy_era(listening, shell, command):
    target = ServerTarget("sdk", url=listening(sys.executable, SERVERS / "sdk_sessions.py") + "/mcp")
    exchange = exchange_of(target, "resources/read", {"uri": "act://nothing"}, era=Era.LEGACY)
    assert "mcp-session-id" in dict(exchange.http.request_headers)
    assert "did nothing" in shell(command(exchange))


def test_the_old_transport_copies_only_as_send(listening, shell, tmp_path):
    folder = write_tree(tmp_path / "skills", {"greet/SKILL.md": skill_md("greet")})
    url = listening(sys.executable, SERVERS / "sdk_server.py", folder, "sse")
    exchange = exchange_of(ServerTarget("sdk", url=f"{url}/sse"), "skills/list")
    assert curl_command(exchange) is None
    assert "greet/SKILL.md" in shell(send_command(exchange))


def test_a_token_from_a_sign_in(listening, shell, tmp_path):
    folder = write_tree(tmp_path / "skills", {"greet/SKILL.md": skill_md("greet")})
    url = listening(sys.executable, SERVERS / "oauth_server.py", folder)
    _, traffic = with_browser(ServerTarget("guarded", url=f"{url}/mcp"))
    exchange = next(each for each in traffic.exchanges() if each.method == "skills/list")
    token = (tmp_path / "valid").read_text().strip()
    for command in (send_command, curl_command):
        assert "greet/SKILL.md" in shell(command(exchange), MCP_ACCESS_TOKEN=token)


def test_the_settings_of_a_sign_in(greeter, shell):
    document = "https://client.example/a.json"
    oauth = OAuth(redirect_uri="http://localhost:8080/cb", client_metadata_url=document, resource="api://a")
    script = send_command(exchange_of(replace(greeter.http(), oauth=oauth), "skills/list"))
    assert f"--redirect-uri {oauth.redirect_uri}" in script.text and "--oauth-resource api://a" in script.text
    assert f"--client-metadata-url {document}" in script.text and "greet/SKILL.md" in shell(script)


def test_credentials_of_a_command(greeter, shell, tmp_path):
    seen = tmp_path / "seen"
    wrapper = tmp_path / "wrapper.sh"
    wrapper.write_text(f'echo "$API_KEY $MODE $*" >> {seen}; exec {shlex.join(greeter.stdio().command)}\n')
    words = ("sh", "wrapper.sh", "--token", TOKEN, "--db=postgres://ann:pw-77665544@db/x", "it's")
    target = ServerTarget("wrapped", command=words, env={"API_KEY": KEY, "MODE": "fast"}, cwd=tmp_path)
    exchange = exchange_of(replace(target, era=Era.LEGACY), "skills/list")
    assert curl_command(exchange) is None
    script = send_command(exchange)
    printed = shell(script, MCP_API_KEY=KEY, MCP_TOKEN=TOKEN, MCP_LOGIN="ann:pw-77665544")
    assert "greet/SKILL.md" in printed
    first, again = seen.read_text().splitlines()
    assert first == again and TOKEN in first


def test_the_demo_is_copied_by_its_name(shell):
    script = send_command(exchange_of(demo_target(), "skills/list"))
    assert (
        script.text.startswith("skills-inspector send demo ")
        and "skills" in json.loads(shell(script))["result"]
    )


@both
def test_a_call_of_a_tool_is_not_copied(greeter, command):
    listing = exchange_of(greeter.http(), "skills/list")
    call = replace(listing, method="tools/call", request_body='{"id": 1, "method": "tools/call"}')
    assert command(listing) and command(call) is None
