"""Is it the server, or a proxy in front of it? Each cause, and a near miss of it."""

import asyncio
import itertools
import shlex
import sys
import time
from dataclasses import replace

import pytest

from inspector.inspection.session import inspect_once
from inspector.model.evidence.capture import Depth
from inspector.model.results.result import Policy
from inspector.model.settings.target import Era, ServerTarget
from inspector.sources.wire.monitor import Monitor
from tests.checks.causes.helpers import reopened
from tests.platforms import posix_only
from tests.servers.scripted import Http, RpcError
from tests.support import browse, cause, finding, rules, verify, write_tree

FAILED = "connection-failed"
PAGE = {"Content-Type": "text/html"}
NGINX = {"Server": "nginx/1.27"}
TOKEN = {"Authorization": "Bearer abcdefgh12345678"}
RENAMED = {"x-amzn-Remapped-WWW-Authenticate": "Bearer"}
ABSENT = "the body names method server/discover but the required Mcp-Method header is absent"


def rpc(status, code, words):
    return Http.error({"id": None}, status, code, words)


def behind(server, response, **options):
    server.on_http = lambda request, message: response
    return verify(server.http(**options))


@pytest.mark.parametrize(
    ("response", "expected"),
    [
        (Http(421, b"Invalid Host header"), ("host-not-allowed", True)),
        (Http(421), ("host-not-allowed", False)),
        (rpc(403, -32000, "Invalid Host: mcp.example"), ("host-not-allowed", False)),
        (Http(400, b"Invalid JSON from this host"), None),
        (Http(403, b"Invalid Origin header"), ("origin-refused", False)),
        (Http(403, b"", {"cf-mitigated": "challenge"}), ("firewall", True)),
        (Http(403, b"<title>Just a moment...</title>", PAGE), ("firewall", False)),
        (Http(403, b"<h1>Forbidden</h1>", PAGE | NGINX), ("firewall", False)),
        (Http(403, b'{"error": "forbidden"}', {"Server": "cloudflare"}), None),
        (Http(302, b"", {"Location": "https://sso.example/login?next=x"}), ("sign-in-page", False)),
        (Http(200, b"<title>Sign in</title>", PAGE), ("sign-in-page", False)),
        (Http(302, b"", {"Location": "https://new.example/mcp"}), None),
        (Http(307, b"", {"Location": "http://127.0.0.1:1/mcp/"}), ("redirect-to-inner-address", False)),
        (Http(307, b"", {"Location": "http://127.0.0.1:1/other"}), None),
        (rpc(400, -32020, ABSENT), ("headers-stripped", False)),
        (rpc(400, -32020, "Mcp-Method does not match"), None),
        (rpc(406, -32000, "Client must accept text/event-stream"), ("request-headers-rewritten", False)),
        (Http(406), None),
        (rpc(400, -32700, "Parse error"), ("body-lost", False)),
        (rpc(400, -32600, "Invalid request"), None),
        (Http(502, b"Bad Gateway", PAGE | NGINX), ("upstream-down", False)),
        (rpc(503, -32603, "The database is down"), None),
        (Http(500, b"boom", NGINX), None),
        (Http(404, b"<h1>Not Found</h1>", PAGE | NGINX), ("path-not-forwarded", False)),
        (Http(404, b"", {"Server": "cloudflare"}), ("path-not-forwarded", False)),
        (Http(403, b'{"message":"Missing Authentication Token"}'), ("path-not-forwarded", False)),
        (Http(404, b"<pre>Cannot POST /mcp</pre>", PAGE), None),
        (rpc(404, -32001, "Session not found"), None),
    ],
)
def test_a_refused_handshake(greeter, tmp_path, response, expected):
    result = behind(greeter, response)
    assert cause(result, FAILED) == cause(reopened(result, tmp_path), FAILED) == expected


def test_the_fix_names_the_host_to_allow(greeter):
    result = behind(greeter, Http(421, b"Invalid Host header"))
    host = result.capture.origin.address.split("/")[2]
    assert finding(result, FAILED).fix.startswith(f"Add {host} to the server's allowed hosts.")


@pytest.mark.parametrize("legacy_works", [True, False])
def test_a_bridge_that_omits_the_headers(greeter, tmp_path, legacy_works):
    greeter.answer("server/discover", lambda _: RpcError(-32020, ABSENT))
    if not legacy_works:
        greeter.answer("initialize", lambda _: RpcError(-32022))
    found = finding(reopened(verify(greeter.stdio()), tmp_path), FAILED)
    assert (found.cause.name, found.cause.proven) == ("bridge-omits-headers", False)
    assert ("older protocol" in found.cause.proof) == ("--protocol legacy" in found.fix) == legacy_works


def test_a_protocol_that_was_chosen_is_the_only_one_tried(greeter):
    greeter.answer("server/discover", lambda _: RpcError(-32020, ABSENT))
    assert cause(verify(greeter.stdio(era=Era.MODERN)), FAILED) == ("bridge-omits-headers", False)
    assert not greeter.asked("initialize")


@pytest.mark.parametrize(
    ("status", "words", "expected"),
    [
        (400, "Bad Request: Missing session ID", ("session-header-stripped", False)),
        (400, "Bad Request: No valid session ID provided", ("sessions-not-shared", False)),
        (404, "Session not found", ("sessions-not-shared", False)),
        (400, "Bad Request", None),
    ],
)
def test_a_session_that_is_lost_at_once(greeter, status, words, expected):
    def lose(request, message):
        if message and message.get("method") == "initialize":
            return Http(200, greeter.respond(message), {"Mcp-Session-Id": "one"})
        return rpc(status, -32000, words)

    greeter.on_http = lose
    assert cause(verify(greeter.http()), "listing-failed") == expected


def test_a_lost_session_that_is_answered_with_401_starts_no_sign_in(greeter):
    def lose(request, message):
        if message and message.get("method") == "initialize":
            return Http(200, greeter.respond(message), {"Mcp-Session-Id": "one"})
        return Http(401, b"Unauthorized: Session not found")

    greeter.on_http = lose
    assert cause(browse(greeter.http(era=Era.LEGACY)), "no-answer") == ("sessions-not-shared", False)


def stream(*chunks):
    yield from chunks
    while True:
        time.sleep(0.05)
        yield b":\n"


@pytest.mark.parametrize(("headers", "expected"), [(NGINX, ("stream-buffered", False)), ({}, None)])
def test_an_event_stream_that_stays_empty(greeter, headers, expected):
    greeter.on_http = lambda *_: Http(200, stream(), {"Content-Type": "text/event-stream"} | headers)
    assert cause(verify(greeter.http(timeout=2)), FAILED) == expected


@pytest.mark.parametrize("endpoint", [b"http://127.0.0.1:1/messages", b"/messages"])
def test_an_event_stream_that_names_an_inner_endpoint(greeter, endpoint):
    def respond(request, message):
        if message is None:
            event = b"event: endpoint\ndata: " + endpoint + b"\n\n"
            return Http(200, stream(event), {"Content-Type": "text/event-stream"})
        return Http(405 if request.path == "/mcp" else 404)

    greeter.on_http = respond
    assert cause(verify(greeter.http()), FAILED) == ("sse-endpoint-wrong", False)


def test_a_path_that_is_simply_wrong_has_no_endpoint_to_blame(greeter):
    greeter.on_http = lambda request, message: Http(405 if message else 404)
    assert cause(verify(greeter.http()), FAILED) is None


def challenge(status, value, body=b""):
    return Http(status, body, {"WWW-Authenticate": value})


@pytest.mark.parametrize(
    ("response", "expected"),
    [
        (challenge(403, 'Bearer error="insufficient_scope", scope="skills:read"'), ("scope-missing", True)),
        (Http(403, b"Missing scope: skills"), ("scope-missing", False)),
        (challenge(401, 'Bearer scope="skills:read"'), None),
        (challenge(401, 'Basic realm="staging"'), ("password-wanted", False)),
        (challenge(401, 'Basic realm="a", Bearer realm="a"'), None),
        (Http(401, b"Missing Authorization header"), ("token-lost", False)),
        (Http(401, b"Authorization is missing or invalid"), None),
        (challenge(401, 'Bearer error_description="Token expired"'), ("token-refused", False)),
        (challenge(401, 'Bearer error="invalid_token"'), ("token-refused", False)),
        (Http(401, b"", RENAMED), ("challenge-renamed", True)),
        (Http(401, b"", RENAMED | {"WWW-Authenticate": "Bearer"}), None),
        (Http(401, b"Unauthorized"), None),
    ],
)
def test_a_token_that_is_rejected(greeter, response, expected):
    assert cause(behind(greeter, response, headers=TOKEN), FAILED) == expected


def test_a_saved_header_contains_no_secret(greeter):
    headers = {
        "Server": "echo abcdefgh12345678",
        "Location": "/login?token=0123456789abcdef",
        "Set-Cookie": "a=b",
    }
    kept = behind(greeter, Http(302, b"", headers), headers=TOKEN).capture.failure.headers
    assert "set-cookie" not in kept and "echo" in kept["server"]
    assert "abcdefgh12345678" not in kept["server"] and "0123456789abcdef" not in kept["location"]


def guarded(server, documents, otherwise, open_browser=None):
    def respond(request, message):
        if request.path == "/mcp":
            return challenge(401, "Bearer")
        origin = f"http://{request.headers['Host']}".encode()
        if request.path in documents:
            return Http(200, documents[request.path].replace(b"ORIGIN", origin))
        return otherwise

    server.on_http = respond
    monitor = Monitor(open_browser=open_browser)
    return asyncio.run(inspect_once(server.http(), Depth.FULL, Policy(), monitor=monitor))


@pytest.mark.parametrize(
    ("response", "expected"),
    [
        (Http(404), ("no-oauth-metadata", True)),
        (Http(200, b"<html>", PAGE), ("no-oauth-metadata", False)),
        (Http(401), ("oauth-metadata-guarded", False)),
    ],
)
@pytest.mark.parametrize("open_browser", [None, pytest.fail], ids=["in CI", "at a desk"])
def test_oauth_without_metadata_names_the_urls(greeter, tmp_path, response, expected, open_browser):
    result = reopened(guarded(greeter, {}, response, open_browser), tmp_path)
    found = finding(result, FAILED)
    assert cause(result, FAILED) == expected and "client registration" not in found.message
    for path in (
        "protected-resource/mcp, ",
        "protected-resource, ",
        "authorization-server returned",
    ):
        assert f"/.well-known/oauth-{path}" in found.cause.proof


def test_both_handshakes_wait_for_a_slow_search_for_metadata(greeter):
    def respond(request, message):
        if request.path == "/mcp":
            return challenge(401, "Bearer")
        time.sleep(0.8)
        return Http(404)

    greeter.on_http = respond
    assert cause(verify(greeter.http()), FAILED) == ("no-oauth-metadata", True)


WELL_KNOWN = "/.well-known/oauth-protected-resource"
RESOURCE = {WELL_KNOWN: b'{"resource": "ORIGIN/mcp", "authorization_servers": ["ORIGIN"]}'}
INNER_RESOURCE = {WELL_KNOWN: b'{"resource": "http://127.0.0.1:1/mcp", "authorization_servers": ["ORIGIN"]}'}
ISSUER = {
    "/.well-known/oauth-authorization-server": b'{"issuer": "ORIGIN", "token_endpoint": "ORIGIN/token",'
    b' "authorization_endpoint": "ORIGIN/authorize", "code_challenge_methods_supported": ["S256"]}'
}


@pytest.mark.parametrize(
    ("documents", "expected"),
    [
        (RESOURCE, ("no-issuer-metadata", False)),
        (INNER_RESOURCE | ISSUER, ("oauth-url-mismatch", False)),
        (ISSUER, None),
        (RESOURCE | ISSUER, None),
    ],
)
def test_oauth_with_some_metadata(greeter, documents, expected):
    assert cause(guarded(greeter, documents, Http(404)), FAILED) == expected


@pytest.mark.parametrize(("headers", "expected"), [({}, ("credentials-needed", False)), (TOKEN, None)])
def test_reads_that_need_credentials(greeter, headers, expected):
    refusal = RpcError(-32001, "Authentication required")
    greeter.answer("resources/read", lambda params: refusal if params["uri"].endswith("notes.md") else None)
    assert cause(verify(greeter.http(headers=headers)), "file-unreadable") == expected


def command(words, ending, **options):
    script = f"import sys, time; print({words!r}, file=sys.stderr, flush=True); {ending}"
    return ServerTarget("command", command=(sys.executable, "-S", "-c", script), **options)


LAST_WORDS = {
    "decoding-crash": "UnicodeDecodeError: 'charmap' codec can't decode byte 0x9d",
    "module-missing": "Error: Cannot find module '/app/dist/index.js'",
    "path-missing": "Error: ENOENT: no such file or directory, scandir 'skills'",
    "bridge-cannot-connect": "httpx.ConnectError: All connection attempts failed",
}


@pytest.mark.parametrize(("name", "code"), list(itertools.product(LAST_WORDS, [1, 0])))
def test_stderr_explains_only_a_crash(name, code):
    expected = (name, False) if code else None
    assert cause(browse(command(LAST_WORDS[name], f"sys.exit({code})")), FAILED) == expected


@pytest.mark.parametrize(
    ("words", "expected"),
    [("Uvicorn running on http://127.0.0.1:8000", ("serves-http", False)), ("Server running on stdio", None)],
)
def test_a_command_that_does_not_respond(words, expected):
    for timeout in (1, 4, 16):  # until it has had the time to start
        result = browse(command(words, "time.sleep(100)", timeout=timeout))
        if words in finding(result, FAILED).evidence:
            break
    assert words in finding(result, FAILED).evidence and cause(result, FAILED) == expected


@pytest.fixture
def npx(greeter, tmp_path, monkeypatch):
    """As a version manager installs it: a script whose interpreter only the login shell's PATH has."""
    target = greeter.stdio()
    scripts = {
        "nvm/npx": b"#!/usr/bin/env the-node\n",
        "nvm/the-node": f"#!/bin/sh\nexec {shlex.join(target.command)}\n".encode(),
        "good-shell": f"#!/bin/sh\necho PATH={tmp_path}/nvm\n".encode(),
        "poor-shell": f"#!/bin/sh\necho PATH={tmp_path}/other\n".encode(),
    }
    write_tree(tmp_path, scripts)
    for name in scripts:
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", "/usr/bin:/bin")
    return replace(target, command=(str(tmp_path / "nvm/npx"),))


@posix_only("it needs `#!` and a login shell")
def test_npx_by_its_full_path_starts_with_the_login_shells_path(npx, tmp_path, monkeypatch):
    monkeypatch.setenv("SHELL", str(tmp_path / "good-shell"))
    result = verify(npx)
    assert (rules(result), result.capture.handshake.era) == ([], "modern")


@posix_only("it needs `#!` and a login shell")
def test_a_program_that_no_path_has_is_named(npx, tmp_path, monkeypatch):
    monkeypatch.setenv("SHELL", str(tmp_path / "poor-shell"))
    found = finding(verify(npx), FAILED).cause
    assert found.name == "program-missing" and "the-node" in found.proof
