"""The HTTP relay serves only local programs, and only its one URL."""

import contextlib
import socket
from dataclasses import replace
from urllib.parse import urlsplit

import pytest

from inspector.cli.program import run
from inspector.config.servers.saved_servers import save_server
from tests.relay.http.relays import HttpHost, relay_process, relay_thread, request
from tests.relay.http.sockets import connect
from tests.servers.mutual_tls import Certificates
from tests.support import free_port

OWN = "Host: 127.0.0.1:{port}"
REFUSED = [
    ("GET /mcp", "Host: rebound.example:{port}", 403),
    ("GET /mcp", "Host: localhost.example:{port}", 403),
    ("GET /mcp", "Host: 127.0.0.1:1", 403),
    ("GET /mcp", f"{OWN}\r\nOrigin: https://example.com", 403),
    ("GET /mcp", f"{OWN}\r\nOrigin: http://127.0.0.1:1", 403),
    ("GET /mcp", f"{OWN}\r\nOrigin: null", 403),
    ("GET /mcp", f"{OWN}\r\nSec-Fetch-Site: cross-site", 403),  # an image or a script has no Origin
    ("GET /", OWN, 404),
    ("GET /mcp/", OWN, 404),
    ("GET /mcp/../admin", OWN, 404),
    ("GET /admin/../mcp", OWN, 404),
    ("GET //{server}/mcp", OWN, 404),
    ("GET http://{server}/mcp", OWN, 400),
    ("GET http://127.0.0.1:{port}/mcp", OWN, 400),
    ("CONNECT {server}", OWN, 400),
    ("OPTIONS /mcp", OWN, 405),
    ("PUT /mcp", OWN, 405),
]


@pytest.mark.parametrize(("line", "headers", "status"), REFUSED)
def test_other_requests_reach_neither_the_server_nor_the_recording(greeter, file, line, headers, status):
    target = greeter.http()
    with relay_thread(target, file) as relay, contextlib.closing(connect(relay)) as host:
        text = f"{line} HTTP/1.1\r\n{headers}\r\n\r\n"
        host.send(text.format(port=relay.port, server=urlsplit(target.url).netloc).encode())
        assert int(host.head().split()[1]) == status
    assert not greeter.http_headers and not file.exists()


def test_localhost_and_its_own_origin_are_accepted(greeter, file):
    with relay_thread(greeter.http(), file) as relay:
        own = f"localhost:{relay.port}"
        assert HttpHost(relay.url, headers={"Host": own, "Origin": f"http://{own}"}).open().status == 200
    assert relay.url == f"http://127.0.0.1:{relay.port}/mcp"


@pytest.mark.parametrize("kind", ["header", "query", "password", "certificate"])
def test_a_relay_that_adds_a_credential_has_a_new_secret_path_each_time(greeter, file, tmp_path, kind):
    target = greeter.http()
    if kind == "certificate":
        certificates = Certificates(tmp_path)
        target = certificates.target(greeter.http(certificates.server_context()).url, "alice")
    changes = {
        "header": {"headers": {"X-Team": "blue"}},
        "query": {"url": f"{target.url}?key=hunter2hunter2"},
        "password": {"url": target.url.replace("//", "//me:hunter2hunter2@")},
    }
    paths = set()
    for _ in range(2):
        with relay_thread(replace(target, **changes.get(kind, {})), file) as relay:
            assert request(f"http://127.0.0.1:{relay.port}/mcp").status == 404
            assert HttpHost(relay.url).open().status == 200
        paths.add(urlsplit(relay.url).path)
        assert len(relay.secret) >= 32 and relay.secret not in file.read_text() and "hunter" not in relay.url
    assert len(paths) == 2


def test_the_command_takes_a_saved_server_a_header_and_a_port(greeter, data_home):
    save_server(replace(greeter.http(headers={"X-Team": "blue"}), name="team"))
    port = free_port()
    with relay_process("team", "--header", "X-Other: 1", port=port) as relay:
        assert relay.url.startswith(f"http://127.0.0.1:{port}/")
        HttpHost(relay.url, headers={"x-team": "red"}).open()
    assert {"X-Team": "blue", "X-Other": "1"}.items() <= greeter.http_headers[0].items()
    assert [path.name[:5] for path in (data_home / "recordings").iterdir()] == ["team-"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--listen 0", "needs an HTTP server"),
        ("--listen 0 -- server", "needs an HTTP server"),
        ("--listen 0 demo", "needs an HTTP server"),
        ("--listen 70000 URL", "not in the range"),
        ("--listen PORT URL", "cannot listen on port"),
        ("URL", "add --listen PORT"),
        ("--header A:b -- server", "add --listen PORT"),
    ],
)
def test_usage_errors(words, message, capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        words = words.replace("PORT", port).replace("URL", f"http://127.0.0.1:{port}/mcp")
        assert run(["relay", *words.split()]) == 2
    assert message in capsys.readouterr().err
