"""Eras, transports, and each way in which connecting fails."""

import socket
import ssl
import sys
import time
from dataclasses import replace
from pathlib import Path

import pytest
import trustme

from inspector.model.settings.target import Era, PathTarget, ServerTarget, Transport
from tests.platforms import needs_certificate_checks, posix_only
from tests.relay.host import Host
from tests.servers.scripted import EXTENSION, LEGACY, MODERN, RELAY, SILENCE, Http, RpcError, skill_md
from tests.support import (
    browse,
    finding,
    free_port,
    preceded_by,
    rules,
    statuses,
    verify,
    wait_for,
    write_tree,
)

SDK_SERVER = (sys.executable, str(Path(__file__).parents[1] / "servers" / "sdk_server.py"))
MIB = 1024 * 1024


@pytest.fixture
def folder(tmp_path):
    files = {
        "acme/refunds/SKILL.md": b"\xef\xbb\xbf" + skill_md("refunds").replace(b"\n", b"\r\n"),
        "acme/refunds/inner/SKILL.md": skill_md("inner"),
        "acme/refunds/my notes/é.md": "é\r\n".encode(),
        "acme/refunds/empty.txt": b"",
        "acme/refunds/large.bin": bytes(range(256)) * 8192,
    }
    return write_tree(tmp_path / "skills", files)


@pytest.mark.parametrize(
    ("transport", "era", "revision"),
    [
        ("stdio", Era.AUTO, "2026-07-28"),
        ("stdio", Era.LEGACY, "2025-11-25"),
        ("http", Era.AUTO, "2026-07-28"),
        ("http", Era.LEGACY, "2025-11-25"),
        ("sse", Era.AUTO, "2025-11-25"),
    ],
)
def test_official_python_sdk_passes(folder, listening, transport, era, revision):
    if transport == "stdio":
        target = ServerTarget("sdk", command=(*SDK_SERVER, str(folder)), era=era)
    else:
        url = listening(*SDK_SERVER, folder, "sse" if transport == "sse" else "streamable-http")
        target = ServerTarget("sdk", url=url + ("/sse" if transport == "sse" else "/mcp"), era=era)
    result = verify(target)
    assert (result.capture.handshake.revision, result.capture.origin.transport) == (revision, transport)
    assert (result.verdict, set(statuses(result).values()), len(statuses(result))) == (
        "passed",
        {"verified"},
        5,
    )
    assert set(rules(result)) <= {"cursor-ignored", "legacy-era-only", "yaml-feature"}
    assert "byte order mark" in finding(result, "yaml-feature").message  # which a host does not accept


def test_skill_at_exactly_the_limits(tmp_path):
    main = skill_md("full")
    files = {f"full/{n}.txt": b"" for n in range(510)} | {
        "full/SKILL.md": main,
        "full/big.bin": b"\xff" * (16 * MIB - len(main)),
    }
    result = verify(ServerTarget("sdk", command=(*SDK_SERVER, str(write_tree(tmp_path, files)))), strict=True)
    assert (result.verdict, result.file_counts["verified"]) == ("passed", 512)


def test_slow_sdk_server_is_still_modern(folder):
    result = browse(ServerTarget("slow", command=preceded_by("time.sleep(3)", (*SDK_SERVER, str(folder)))))
    assert result.capture.handshake.era == "modern"
    host = next(host for host in result.hosts if host.name == "claude-code")
    assert "may miss" in host.summary(result.by_key) and "only 3 s" in host.risks[0]
    assert not host.server_refusals


@pytest.mark.parametrize(
    "refusal",
    [
        RpcError(-32601),
        RpcError(-32602),
        Http(404),
        Http(400, b'{"jsonrpc":"2.0","id":null,"error":{"code":-32600,"message":"No"}}'),
        SILENCE,
        {"supportedVersions": ["2025-11-25"]},
        {},
    ],
    ids=["-32601", "-32602", "404", "400", "silence", "legacy-offer", "empty"],
)
def test_every_refusal_of_discover_leads_to_initialize(greeter, refusal):
    greeter.answer("server/discover", lambda _: refusal)
    result = verify(greeter.http())
    assert (result.capture.handshake.era, rules(result)) == ("legacy", ["legacy-era-only"])
    assert EXTENSION in greeter.asked("initialize")[0]["capabilities"]["extensions"]


@pytest.mark.parametrize("code", [-32020, -32021, -32022])
def test_modern_errors_never_fall_back(greeter, code, monkeypatch):
    # A slow start would look like silence, after which both eras are tried.
    monkeypatch.setattr("inspector.sources.wire.negotiation._DISCOVERY_SECONDS", 60)
    greeter.answer("server/discover", lambda _: RpcError(code, "No", {"supported": ["2031-01-01"]}))
    assert rules(verify(greeter.stdio())) == ["connection-failed"]
    assert not greeter.asked("skills/list")
    assert bool(greeter.asked("initialize")) == (code == -32020)  # only as evidence of the cause


def test_recorded_fallback_after_an_empty_discover_result(greeter, tmp_path):
    greeter.answer("server/discover", lambda _: {})
    with Host(greeter.stdio().command, tmp_path / "recording") as host:
        host.open()
        host.modern = False
        host.load("greet/SKILL.md", "greet/notes.md")
    assert rules(verify(PathTarget("recording", tmp_path / "recording"))) == ["legacy-era-only"]


def test_empty_discover_result_is_reported_if_there_is_no_legacy_era(greeter):
    greeter.answer("server/discover", lambda _: {})
    greeter.answer("initialize", lambda _: RpcError(-32601))
    assert "discovery-malformed" in rules(verify(greeter.http()))


@pytest.mark.parametrize(
    ("method", "era", "revision"), [("server/discover", Era.AUTO, MODERN), ("initialize", Era.LEGACY, LEGACY)]
)
def test_refusal_that_names_our_own_revision_is_retried_once(greeter, method, era, revision):
    refusal = RpcError(-32022, "No", {"supported": [revision]})
    target = greeter.http(era=era, looks_again=False)
    greeter.answer(method, lambda _: refusal if len(greeter.asked(method)) == 1 else None)
    result = verify(target)
    assert (result.capture.handshake.revision, rules(result)) == (revision, [])

    greeter.requests.clear()
    greeter.answer(method, lambda _: refusal)
    assert f"rejects protocol {revision}" in finding(verify(target), "connection-failed").message
    assert len(greeter.asked(method)) == 2


def test_late_discover_result_means_modern(greeter):
    def once_initialize_has_come(_):
        wait_for(lambda: greeter.asked("initialize"))

    greeter.answer("server/discover", once_initialize_has_come)
    greeter.answer("initialize", lambda _: RpcError(-32022))
    result = verify(greeter.stdio())
    assert (result.capture.handshake.era, rules(result)) == ("modern", [])


def test_server_that_exits_on_discover_is_started_again(greeter):
    target = greeter.stdio()
    wrapper = (
        "import os, sys\nfirst = os.read(0, 65536)\nif b'discover' in first: sys.exit(1)\n"
    ) + RELAY.read_text().replace("\n\ndef forward", "connection.sendall(first)\n\ndef forward")
    result = browse(replace(target, command=(sys.executable, "-c", wrapper, target.command[-1])))
    assert result.capture.handshake.era == "legacy"


def test_modern_headers_and_lazy_listing(greeter):
    target = greeter.http(headers={"X-Team": "blue"}, era=Era.MODERN)
    browse(target)
    as_a_host_starts = ["server/discover", "skills/list", "tools/list", "subscriptions/listen"]
    assert [method for method, _ in greeter.requests] == as_a_host_starts
    verify(target)
    for headers in ({name.lower(): value for name, value in each.items()} for each in greeter.http_headers):
        assert (headers["mcp-protocol-version"], headers["x-team"]) == ("2026-07-28", "blue")
        assert ("mcp-name" in headers) == (headers["mcp-method"] == "resources/read")


def test_requests_in_flight_are_bounded(serve):
    server = serve({"a/SKILL.md": skill_md("a"), **{f"a/{n}.txt": b"x" for n in range(40)}})
    active, peaks = set(), []

    def slowly(params):
        active.add(params["uri"])
        peaks.append(len(active))
        if params["uri"].endswith(".txt"):
            wait_for(lambda: max(peaks) >= 5)
        time.sleep(0.05)  # in which a sixth could come
        active.remove(params["uri"])

    server.answer("resources/read", slowly)
    assert verify(server.stdio(concurrency=5)).verdict == "passed"
    assert max(peaks) == 5


def test_environment_and_directory_reach_the_command(tmp_path):
    script = "import os, sys; print(os.environ['WHO'], 'in', os.getcwd(), file=sys.stderr); sys.exit(7)"
    result = verify(
        ServerTarget("a", command=(sys.executable, "-c", script), env={"WHO": "me"}, cwd=tmp_path)
    )
    found = finding(result, "connection-failed")
    assert (found.message, found.evidence, result.verdict) == (
        "The server exited with code 7.",
        f"me in {tmp_path}",
        "incomplete",
    )


@posix_only("it has login shells")
def test_command_is_found_on_the_login_shells_path(greeter, tmp_path, monkeypatch):
    target = greeter.stdio()
    write_tree(
        tmp_path,
        {
            "bin/only-there": f"#!/bin/sh\nexec {' '.join(target.command)}\n".encode(),
            "shell": f"#!/bin/sh\necho hi; echo PATH={tmp_path}/bin\n".encode(),
        },
    )
    for name in ("bin/only-there", "shell"):
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("SHELL", str(tmp_path / "shell"))
    assert browse(replace(target, command=("only-there",))).verdict == "passed"
    assert (
        "was not found" in finding(browse(replace(target, command=("nowhere",))), "connection-failed").message
    )


@pytest.mark.parametrize(
    ("response", "words"),
    [
        (Http(404), "HTTP 404"),
        (Http(500, b"boom"), "HTTP 500"),
        (Http(401, headers={"WWW-Authenticate": "Bearer"}), "HTTP 401"),
        (Http(403), "HTTP 403"),
        (Http(200, b"<html>Sign in</html>", {"Content-Type": "text/html"}), "HTML page"),
        (RpcError(-32603, "Broken"), "Broken"),
        (SILENCE, "Timed out"),
        ({"protocolVersion": "2031-01-01", "supportedVersions": ["2031-01-01"]}, "2031-01-01"),
    ],
)
def test_failure_names_its_step(greeter, response, words):
    for method in ("server/discover", "initialize"):
        greeter.answer(method, lambda _: response)
    target = greeter.http()
    if response is SILENCE:
        target = replace(target, timeout=2)
    result = verify(target)
    assert words in finding(result, "connection-failed").message and result.verdict == "incomplete"


def test_refused_connection():
    result = verify(ServerTarget("a", url=f"http://127.0.0.1:{free_port()}/mcp"))
    assert "was refused" in finding(result, "connection-failed").message


def test_failed_name_lookup(monkeypatch):
    def unknown(*_, **__):
        raise socket.gaierror(-2, "Name or service not known")

    monkeypatch.setattr(socket, "getaddrinfo", unknown)
    assert (
        "could not be resolved"
        in finding(verify(ServerTarget("a", url="http://localhost/mcp")), "connection-failed").message
    )


def test_credentials_do_not_follow_a_redirect_to_another_origin(greeter, serve):
    other = serve({})
    elsewhere = other.http().url
    for method in ("server/discover", "initialize"):
        greeter.answer(method, lambda _: Http(307, headers={"Location": elsewhere}))
    result = verify(greeter.http(headers={"X-Key": "secret-value-1"}))
    assert elsewhere in finding(result, "connection-failed").message and not other.requests


@needs_certificate_checks
def test_private_ca(greeter, tmp_path):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    target = greeter.http(tls)
    assert "not trusted" in finding(verify(target), "connection-failed").message
    for saved_as in (bytes, lambda pem: b"\xef\xbb\xbf" + pem.replace(b"\n", b"\r\n")):
        (tmp_path / "ca.pem").write_bytes(saved_as(authority.cert_pem.bytes()))
        assert verify(replace(target, ca_file=tmp_path / "ca.pem")).verdict == "passed"


def test_proxy_is_used(greeter):
    proxy = greeter.http().url.removesuffix("/mcp")
    assert (
        verify(
            ServerTarget(
                "a", url=f"http://127.0.0.1:{free_port()}/mcp", proxy=proxy, transport=Transport.HTTP
            )
        ).verdict
        == "passed"
    )


@pytest.mark.parametrize("response", [Http(502), Http(403)])
def test_read_that_never_reaches_the_server_is_unchecked(greeter, response):
    greeter.answer("resources/read", lambda params: response if "notes" in params["uri"] else None)
    result = verify(greeter.http())
    assert (result.verdict, statuses(result)["greet/notes.md"], rules(result)) == (
        "incomplete",
        "unchecked",
        ["no-answer"],
    )
