"""The HTTP relay changes nothing but the hop-by-hop headers."""

import contextlib
import hashlib
import importlib.util
import sys

import pytest

from inspector.model import limits
from tests.relay.host import lines_of
from tests.relay.http.relays import HttpHost, relay_thread
from tests.relay.http.sockets import LIST, LISTED, STREAM, End, chunk, connect, with_body
from tests.support import needs


@pytest.fixture
def relay(wire, file):
    with relay_thread(wire.target(), file) as listener:
        yield listener


@pytest.mark.parametrize("verb", [b"POST", b"GET", b"DELETE"])
@pytest.mark.parametrize("status", [b"200 Fine", b"307 Elsewhere", b"401 No", b"404 Not Found", b"500 "])
def test_both_directions_are_the_same_bytes(wire, relay, verb, status):
    body = bytes(range(256))
    headers = 'x-Twice: 1\r\nMcp-Session-Id: s\r\nx-Twice: 2\r\nCookie: b=1;a="2"\r\nX-Name: é\r\nX-Empty: '
    head = verb + b" /mcp?a=%2f+b HTTP/1.1\r\n" + headers.encode()
    response = with_body(
        b"HTTP/1.1 %s\r\nSet-Cookie: a=1\r\nLocation: /mcp\r\nSet-Cookie: b=2\r\nwww-authenticate: X"
        % status,
        body,
    )
    with wire.exchange(relay, head, body) as (host, server, received):
        assert received == with_body(head.replace(b"\r\n", b"\r\nHost: %s\r\n" % wire.host, 1), body)
        server.send(response)
        assert host.message() == response


def test_nothing_is_added_and_no_cookie_is_kept(wire, relay):
    for _ in range(2):
        with wire.exchange(relay, b"GET /mcp HTTP/1.1", None) as (host, server, received):
            assert received == b"GET /mcp HTTP/1.1\r\nHost: %s\r\n\r\n" % wire.host
            server.send(b"HTTP/1.1 204 No Content\r\nSet-Cookie: a=1\r\nConnection: close\r\n\r\n")
            assert host.head() == b"HTTP/1.1 204 No Content\r\nSet-Cookie: a=1\r\n"


def test_hop_by_hop_headers_are_dropped(wire, relay):
    hops = b"\r\nConnection: keep-alive, X-Hop\r\nX-Hop: 1\r\nKeep-Alive: timeout=5\r\nProxy-Authorization: a"
    with wire.exchange(relay, b"POST /mcp HTTP/1.1" + hops) as (host, server, received):
        assert received == with_body(b"POST /mcp HTTP/1.1\r\nHost: " + wire.host, LIST)
        server.send(with_body(b"HTTP/1.1 200 OK" + hops, LISTED))
        assert host.message() == with_body(b"HTTP/1.1 200 OK", LISTED)


def test_a_header_that_is_repeated_in_another_case_keeps_both_values(wire, relay):
    with wire.exchange(relay, b"POST /mcp HTTP/1.1\r\nX-A: 1\r\nx-a: 2") as (_, _, received):
        assert b"x-a: 1\r\nx-a: 2" in received.lower()


def test_the_user_is_told_if_a_header_cannot_pass_whole(wire, relay):
    with wire.exchange(relay, b"POST /mcp HTTP/1.1\r\nX-Name: Ren\xe9e") as (host, server, received):
        assert b"X-Name: Rene\r\n" in received
        server.send(with_body(b"HTTP/1.1 200 OK\r\nX-Place: Z\xfcrich", LISTED))
        assert host.message() == with_body(b"HTTP/1.1 200 OK\r\nX-Place: Zrich", LISTED)
    assert [note.split("`")[1] for note in relay.notes] == ["X-Name", "X-Place"]


def test_a_host_that_expects_100_continue_gets_it(wire, relay):
    with contextlib.closing(connect(relay)) as host:
        head = b"POST /mcp HTTP/1.1\r\nHost: 127.0.0.1:%d\r\nExpect: 100-continue" % relay.port
        host.send(with_body(head, LIST).removesuffix(LIST))
        assert host.head() == b"HTTP/1.1 100 Continue\r\n"
        host.send(LIST)
        with contextlib.closing(End(wire.listening.accept()[0])) as server:
            assert server.message() == with_body(b"POST /mcp HTTP/1.1\r\nHost: " + wire.host, LIST)


ZSTD = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"


@pytest.mark.parametrize(
    ("name", "module"), [(b"gzip", "gzip"), (b"deflate", "zlib"), (b"br", "brotli"), (b"zstd", ZSTD)]
)
def test_compressed_bodies_pass_as_they_are_and_are_recorded(wire, file, name, module):
    needs(importlib.util.find_spec(module), module)
    compress = importlib.import_module(module).compress
    encoding = b"\r\nContent-Type: application/json\r\nContent-Encoding: " + name
    sent = compress(LIST)
    response = with_body(b"HTTP/1.1 200 OK" + encoding, compress(LISTED))
    with (
        relay_thread(wire.target(), file) as relay,
        wire.exchange(relay, b"POST /mcp HTTP/1.1" + encoding, sent) as (host, server, received),
    ):
        assert received.endswith(sent)
        server.send(response)
        assert host.message() == response
    assert [line["body"].encode() for line in lines_of(file) if "body" in line] == [LIST, LISTED]


@pytest.mark.parametrize(
    ("name", "reason"), [(b"gzip", "is damaged"), (b"other", "cannot read the encoding")]
)
def test_a_body_that_cannot_be_decompressed_still_passes(wire, relay, file, name, reason):
    head = b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Encoding: " + name
    with wire.exchange(relay) as (host, server, _):
        server.send(with_body(head, LISTED))
        assert host.message() == with_body(head, LISTED)
    assert reason in lines_of(file)[-1]["withheld"]


def test_a_stream_passes_piece_by_piece_and_the_host_can_cancel_it(wire, relay):
    with wire.exchange(relay, b"GET /mcp HTTP/1.1", None) as (host, server, _):
        server.send(STREAM)
        assert host.head() + b"\r\n" == STREAM
        for piece in (b": ping\n\n", b"data: {", b"\xff}\r\n\r\n"):
            server.send(chunk(piece))
            assert host.chunk() == piece
        host.close()
        assert server.file.read() == b""


def test_the_host_can_cancel_before_the_response(wire, relay):
    with wire.exchange(relay) as (host, server, _):
        host.close()
        assert server.file.read() == b""


def test_a_stream_that_breaks_off_breaks_off_for_the_host(wire, relay):
    with wire.exchange(relay) as (host, server, _):
        server.send(STREAM + chunk(b"data: 1\n\n"))
        server.close()
        host.head()
        assert host.file.read() == chunk(b"data: 1\n\n")  # with no final chunk


def test_a_host_that_does_not_read_slows_the_server(wire, relay):
    piece = chunk(b":" + bytes(64 * limits.KIB) + b"\n")
    with wire.exchange(relay, b"GET /mcp HTTP/1.1", None) as (host, server, _):
        server.send(STREAM)
        host.head()
        server.socket.settimeout(1)
        with pytest.raises(TimeoutError):
            for _ in range(2000):
                server.send(piece)


def test_a_request_too_long_to_keep_is_streamed(wire, relay, monkeypatch):
    monkeypatch.setattr(limits, "RECORDED_MESSAGE_BYTES", limits.KIB)
    body = hashlib.shake_128().digest(8 * limits.KIB)
    with contextlib.closing(connect(relay)) as host:
        request = with_body(b"POST /mcp HTTP/1.1\r\nHost: 127.0.0.1:%d" % relay.port, body)
        host.send(request[:-1])
        with contextlib.closing(End(wire.listening.accept()[0])) as server:
            host.send(request[-1:])
            assert server.message().endswith(b"Content-Length: 8192\r\n\r\n" + body)


def test_requests_go_through_the_targets_proxy(wire, file):
    target = wire.target(proxy=f"http://me:hunter2hunter2@{wire.host.decode()}")
    with relay_thread(target, file) as relay:
        line = f"POST /{relay.secret}/mcp HTTP/1.1".encode()
        with wire.exchange(relay, line) as (_, _, received):
            assert (
                received.startswith(b"POST http://%s/mcp " % wire.host) and b"Proxy-Authorization" in received
            )


def test_traffic_flows_if_nothing_can_be_recorded(greeter, file):
    file.write_text("print('my server')")
    with relay_thread(greeter.http(), file) as relay:
        assert [HttpHost(relay.url, name).open().status for name in "ab"] == [200, 200]
    assert file.read_text() == "print('my server')"
    (note,) = relay.notes
    assert "something other than a recording" in note
