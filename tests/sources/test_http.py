"""What is particular to HTTP: sessions, event streams, resumption, redirects, cookies and proxies."""

import asyncio
import base64
import contextlib
import gzip
import select
import socket
import ssl
import subprocess
import sys
import threading
import time
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import trustme

from inspector.model.settings.target import Era, ServerTarget
from inspector.reports.traffic import json_line
from inspector.sources.wire.identity import Identity
from inspector.sources.wire.monitor import Monitor
from tests.servers.scripted import Http, skill_md
from tests.sources.clients import opened, run, until
from tests.support import finding, rules, verify

EVENTS = {"Content-Type": "text/event-stream"}
LEGACY = Identity(Era.LEGACY)


class Sessions:
    """Add sessions to a scripted server, which a test can make it forget."""

    def __init__(self, server):
        self.server = server
        self.live = set()
        self.issued = 0
        server.modern = False
        server.on_http = self.on_http

    def on_http(self, request, message):
        session = request.headers["mcp-session-id"]
        method = message and message.get("method")
        if method == "initialize" and session is None:
            self.issued += 1
            self.live.add(f"session-{self.issued}")
            return Http(200, self.server.respond(message), {"Mcp-Session-Id": f"session-{self.issued}"})
        if session not in self.live:
            return Http(404 if session else 400)
        if request.command == "DELETE":
            self.live.remove(session)
        return None


def test_expired_session_is_opened_again_once_for_all_requests(serve):
    server = serve({"a/SKILL.md": skill_md("a"), **{f"a/{n}.txt": b"x" for n in range(40)}})
    sessions = Sessions(server)
    server.answer("resources/read", lambda _: sessions.live.discard("session-1"))
    result = verify(server.http(looks_again=False, samples=0))
    assert (result.verdict, rules(result)) == ("passed", ["legacy-era-only"])
    assert (sessions.issued, len(server.asked("notifications/initialized")), sessions.live) == (2, 2, set())


def test_session_that_cannot_be_renewed_is_not_blamed_on_a_file(greeter):
    sessions = Sessions(greeter)

    def expire(_):
        sessions.live.clear()
        greeter.on_http = lambda *_: Http(404)

    greeter.answer("skills/list", expire)
    result = verify(greeter.http())
    assert result.verdict == "incomplete" and "session expired" in result.capture.failure.message


def test_session_ends_though_close_is_cancelled(greeter):
    sessions = Sessions(greeter)

    async def scenario():
        async with opened(greeter.http()) as client:
            closing = asyncio.create_task(client.close())
            await asyncio.sleep(0)
            closing.cancel()
            await asyncio.wait([closing])
            assert closing.cancelled() and (sessions.issued, sessions.live) == (1, set())

    run(scenario())


@pytest.fixture
def sdk(listening):
    url = listening(sys.executable, Path(__file__).parents[1] / "servers" / "sdk_sessions.py")
    return ServerTarget("sdk", url=f"{url}/mcp")


def gets(monitor):
    return [each for each in monitor.traffic.exchanges() if each.method == "GET"]


def test_sdk_session_with_a_notification_and_a_resumed_response(sdk):
    monitor = Monitor()

    async def scenario():
        async with opened(sdk, LEGACY, monitor) as client:
            await until(lambda: gets(monitor))
            await client.request("resources/read", {"uri": "act://announce-legacy"})
            await client.wait_for_change()
            return await client.request("resources/read", {"uri": "act://break"})

    reply = run(scenario())
    assert reply.result["contents"][0]["text"] == "did break"
    resumed = gets(monitor)[-1]
    assert "last-event-id" in dict(resumed.http.request_headers)
    assert resumed.started - monitor.traffic.get(reply.exchange).started >= 0.4  # the server's `retry`
    goodbye = monitor.traffic.exchanges()[-1]
    assert (goodbye.method, goodbye.http.status) == ("DELETE", 200)
    assert dict(goodbye.http.request_headers)["mcp-session-id"] == "***"


def test_sdk_subscription_delivers_each_notification(sdk):
    monitor = Monitor()

    async def scenario():
        async with opened(sdk, monitor=monitor) as client:
            client.listen()
            await until(lambda: any("acknowledged" in each.method for each in monitor.traffic.exchanges()))
            for _ in range(2):
                await client.request("resources/read", {"uri": "act://announce"})
                await client.wait_for_change()
            return client.handshake.era, client.failure

    assert run(scenario()) == (Era.MODERN, None)


def test_notification_stream_is_resumed(greeter):
    notice = b'data: {"jsonrpc":"2.0","method":"notifications/resources/list_changed"}\n\n'
    streams = {None: [b"id: 7\nretry: 10\ndata:\n\n"], "7": [notice]}

    def on_http(request, _):
        if request.command == "GET":
            return Http(200, streams[request.headers["last-event-id"]], EVENTS)
        return None

    async def scenario():
        async with opened(greeter.http(), LEGACY) as client:
            await client.wait_for_change()
            assert client.failure is None

    greeter.on_http = on_http
    run(scenario())


@pytest.mark.parametrize("start", [[b"\xef\xbb\xbfdata: "], [b"\xef", b"\xbb\xbf", b"data: "]])
def test_event_stream_with_a_bom(greeter, start):
    def chunks(message):
        for chunk in [*start, greeter.respond(message), b"\r\n\r\n"]:
            time.sleep(0.01)
            yield chunk

    greeter.files["greet/notes.md"] = "é\u2028\x85".encode()
    greeter.on_http = lambda _, message: Http(200, chunks(message), EVENTS)
    assert verify(greeter.http()).verdict == "passed"


def test_compressed_replies(greeter):
    packed = {"Content-Encoding": "gzip"}
    greeter.on_http = lambda _, message: Http(200, gzip.compress(greeter.respond(message)), packed)
    assert verify(greeter.http()).verdict == "passed"
    greeter.on_http = lambda *_: Http(200, b"not gzip at all", packed)
    assert "damaged" in finding(verify(greeter.http()), "connection-failed").message


def test_userinfo_cookies_and_escapes_survive_a_redirect(greeter):
    seen = []

    def on_http(request, _):
        seen.append((request.path, request.headers["authorization"], request.headers["cookie"]))
        if request.path.startswith("/mcp?"):
            return Http(307, headers={"Location": "/mcp/?to=a%2Fb", "Set-Cookie": "route=a/b=; Path=/"})
        return None

    async def scenario():
        async with opened(ServerTarget("a", url=url), monitor=monitor):
            pass

    greeter.on_http = on_http
    url = greeter.http().url.replace("//", "//me:pass%40word-91x@") + "?at=%7E%2F"
    monitor = Monitor()
    run(scenario())
    basic = base64.b64encode(b"me:pass@word-91x").decode()
    assert seen == [
        ("/mcp?at=%7E%2F", f"Basic {basic}", None),
        ("/mcp/?to=a%2Fb", f"Basic {basic}", "route=a/b="),
    ]
    logged = "".join(map(json_line, monitor.traffic.exchanges()))
    assert basic not in logged and "word-91x" not in logged


@pytest.fixture
def named_host(monkeypatch):
    """A name that is not loopback's, though it leads there."""
    look_up = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda _, *rest, **more: look_up("127.0.0.1", *rest, **more))
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)
    return "skills.test"


def test_proxy_from_the_environment(greeter, serve, named_host, monkeypatch):
    proxy = serve(greeter.files)
    monkeypatch.setenv("HTTP_PROXY", proxy.http().url.removesuffix("/mcp").replace("//", "//me:pw@"))
    local = greeter.http()
    named = replace(local, url=local.url.replace("127.0.0.1", named_host))
    assert verify(named).verdict == "passed" and not greeter.requests
    assert proxy.http_headers[0]["Proxy-Authorization"] == "Basic bWU6cHc="

    proxy.requests.clear()
    assert verify(local).verdict == "passed"
    monkeypatch.setenv("NO_PROXY", "other.test, .test")
    assert verify(named).verdict == "passed" and not proxy.requests


class Tunnel(BaseHTTPRequestHandler):
    """A proxy that leads to loopback, for the user `me` with the password `pw`."""

    def do_CONNECT(self):
        is_known = self.headers["Proxy-Authorization"] == "Basic bWU6cHc="
        self.send_response_only(200 if is_known else 407)
        self.end_headers()
        if not is_known:
            return
        with socket.create_connection(("127.0.0.1", int(self.path.rpartition(":")[2]))) as server:
            other = {server: self.connection, self.connection: server}
            with contextlib.suppress(OSError):
                while True:
                    ready = select.select(list(other), [], [])[0][0]
                    chunk = ready.recv(65536)
                    if not chunk:
                        return
                    other[ready].sendall(chunk)


def test_tls_through_a_proxy_with_credentials(greeter, tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("localhost").configure_cert(tls)  # Wine matches no IP address
    target = greeter.http(tls, ca_file=tmp_path / "ca.pem")
    target = replace(target, url=target.url.replace("127.0.0.1", "localhost"))
    with ThreadingHTTPServer(("127.0.0.1", 0), Tunnel) as proxy:
        threading.Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        passed = verify(replace(target, proxy=f"http://me:pw@127.0.0.1:{proxy.server_port}"))
        refused = verify(replace(target, proxy=f"http://me:other@127.0.0.1:{proxy.server_port}"))
        proxy.shutdown()
    assert passed.verdict == "passed" and "bWU6cHc=" not in str(greeter.http_headers)
    found = finding(refused, "connection-failed")
    assert "proxy refused to connect" in found.message and found.evidence.startswith("407")


@pytest.mark.parametrize(
    ("headers", "words"),
    [
        ({"content-length": "2"}, "Duplicate Content-Length"),
        ({"Transfer-Encoding": "chunked"}, "Transfer-Encoding can't be present with Content-Length"),
        ({f"X-{n}": "a" for n in range(1100)}, "Too many headers"),
    ],
    ids=["repeated", "chunked", "too-many"],
)
def test_invalid_headers_are_named(greeter, headers, words):
    greeter.on_http = lambda *_: Http(200, b"{}", headers)
    assert words in finding(verify(greeter.http()), "connection-failed").message


def test_many_headers_are_accepted(greeter):
    headers = {f"X-{n}": "a" for n in range(140)}
    greeter.on_http = lambda _, message: message and Http(200, greeter.respond(message) or b"", headers)
    assert verify(greeter.http()).verdict == "passed"


def test_https_to_a_plain_server_is_named(greeter):
    target = greeter.http()
    result = verify(replace(target, url=target.url.replace("http:", "https:"), timeout=2))
    assert finding(result, "connection-failed").message.startswith(("The TLS handshake", "Could not connect"))


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"proxy": "socks5://127.0.0.1:1"}, "proxy cannot be used"),
        ({"headers": {"X-A": "one\ntwo"}}, "cannot be sent"),
        ({"url": "http://127.0.0.1:port/mcp"}, "URL cannot be used"),
        ({"proxy": "http://127.0.0.1:port"}, "proxy cannot be used"),
        ({"ca_file": Path("no-such.pem")}, "CA file"),
    ],
)
def test_unusable_setting_is_named(greeter, settings, words):
    target = replace(greeter.http(), **settings)
    assert words in finding(verify(target), "connection-failed").message


def test_plain_http_never_loads_the_sdk(greeter):
    command = [sys.executable, "-X", "importtime", "-m", "inspector", "verify", greeter.http().url]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    packages = {line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.splitlines()}
    assert "aiohttp" in packages and not packages & {"mcp", "mcp_types", "httpx2"}
