"""What the HTTP relay records, and how it tells connections apart."""

import base64
import json
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from inspector.model import limits
from inspector.model.settings.target import PathTarget, ServerTarget
from inspector.relay.http import listener
from inspector.relay.http.bodies import EventParser
from tests.relay.host import lines_of
from tests.relay.http.relays import HttpHost, relay_process, relay_thread, request
from tests.relay.http.sockets import LISTED, STREAM, chunk, with_body
from tests.servers.scripted import Http, Raw, RpcError
from tests.support import free_port, rules, verify

SAMPLE = Path(__file__).parents[2] / "data" / "recording-v2.skillsrec"
BOTH_FILES = ("greet/SKILL.md", "greet/notes.md")


def result_of(file):
    return verify(PathTarget("recording", file))


def methods(file):
    return [[each.method for each in one.connection.requests] for one in result_of(file).timelines]


def causes(file):
    return [cause for timeline in result_of(file).timelines for cause in timeline.causes]


def with_sessions(server):
    issued = []

    def on_http(_, message):
        if message and message["method"] == "initialize":
            issued.append(f"session-{len(issued)}-k2Jd8")
            return Http(200, server.respond(message), {"Mcp-Session-Id": issued[-1]})
        return None if message else Http(200)

    server.on_http = on_http


def test_the_first_reply_is_on_disk_before_the_host_has_it(greeter, file):
    with relay_process("--record", file, greeter.http().url) as relay:
        HttpHost(relay.url).open()
        relay.kill()
    assert [line["event"] for line in lines_of(file)] == ["start", "request", "response"]


def test_stateless_hosts_are_told_apart_by_name_user_agent_and_credentials(greeter, file):
    with relay_thread(greeter.http(), file) as relay:
        hosts = [
            HttpHost(relay.url),
            HttpHost(relay.url, "other"),
            HttpHost(relay.url, headers={"User-Agent": "other"}),
            HttpHost(relay.url, headers={"Authorization": "Bearer other-tenant"}),
        ]
        for method in ("server/discover", "skills/list"):
            for host in hosts:
                host.ask(method)
        hosts[0].open()
    assert methods(file) == [["server/discover", "skills/list"]] * 4 + [["server/discover"]]
    assert result_of(file).timelines[0].connection.ending.startswith("The host connected again")


def test_each_session_is_a_connection(greeter, file):
    with_sessions(greeter)
    with relay_thread(greeter.http(), file) as relay:
        first, second = (HttpHost(relay.url, modern=False) for _ in range(2))
        first.open()
        second.open()
        first.ask("skills/list")
        second.ask("ping")
        request(relay.url, "DELETE", headers=first.headers)
    assert methods(file) == [["initialize", "skills/list"], ["initialize", "ping"]]
    endings = [each.connection.ending.partition(" after")[0] for each in result_of(file).timelines]
    assert endings == ["The host ended the session", "The relay was stopped"]


def test_a_refreshed_token_does_not_start_a_connection(greeter, file):
    with relay_thread(greeter.http(), file) as relay:
        host = HttpHost(relay.url, headers={"Authorization": "Bearer first-token"})
        host.load("greet/SKILL.md")
        host.headers["Authorization"] = "Bearer second-token"
        host.ask("tools/call", name="x")
        host.ask("resources/read", uri="skill://greet/notes.md")
        host.ask("skills/list")  # another user may be shown other skills
    assert [len(each) for each in methods(file)] == [5, 1]


@pytest.mark.parametrize(("pause", "verdict"), [(0, "incomplete"), (3600, "failed")])
def test_a_session_that_ends_after_a_pause_is_not_a_fault(greeter, file, monkeypatch, pause, verdict):
    monkeypatch.setattr(listener, "_SESSION_PAUSE_SECONDS", pause)
    with_sessions(greeter)
    with relay_thread(greeter.http(), file) as relay:
        host = HttpHost(relay.url, modern=False)
        host.load("greet/SKILL.md")
        error = {"jsonrpc": "2.0", "id": None, "error": {"code": -32001, "message": "Session not found"}}
        greeter.on_http = lambda *_: Http(404, json.dumps(error).encode())
        assert host.ask("resources/read", uri="skill://greet/notes.md").status == 404
    assert (result_of(file).verdict, bool(causes(file))) == (verdict, verdict == "failed")


def test_sessions_that_never_end_are_not_followed_for_ever(greeter, file, monkeypatch):
    monkeypatch.setattr(limits, "RECORDED_CONNECTIONS", 2)
    with_sessions(greeter)
    with relay_thread(greeter.http(), file) as relay:
        for _ in range(3):
            HttpHost(relay.url, modern=False).open()
    assert ["oldest" in line["reason"] for line in lines_of(file) if "reason" in line] == [True, False, False]


def test_parallel_requests_with_one_id_get_their_own_responses(greeter, file):
    greeter.answer("tools/call", lambda _: {"content": [{"type": "text", "text": "private words"}]})
    with relay_thread(greeter.http(), file) as relay, ThreadPoolExecutor(9) as pool:
        host = HttpHost(relay.url)
        host.load()
        for _ in range(10):
            pool.submit(host.ask, "tools/call", name="x", arguments={"a": "private words"})
            for path in BOTH_FILES:
                pool.submit(host.ask, "resources/read", uri=f"skill://{path}")
    result = result_of(file)
    assert (result.verdict, rules(result)) == ("passed", []) and "private words" not in file.read_text()


@pytest.mark.parametrize("status", [200, 400, 500])
def test_no_credential_is_recorded_even_if_the_server_echoes_it(greeter, file, status):
    words = [f"{name}Zq81xKw0pLm" for name in ("url", "own", "query", "key", "basic", "cookie", "set", "id")]
    url, own, query, key, basic, cookie, set_cookie, session = words

    def echo(_, message):
        text = " and ".join(words)
        body = json.dumps({"jsonrpc": "2.0", "id": 1, "result": {"instructions": text}})
        if status == 400:
            body = json.dumps({"jsonrpc": "2.0", "id": 1, "error": {"code": -1, "message": text}})
        headers = {"Set-Cookie": f"a={set_cookie}; Path=/", "Mcp-Session-Id": session, "Server": text}
        return Http(status, body.encode(), headers)

    greeter.on_http = echo
    target = ServerTarget("docs", url=f"{greeter.http().url}?token={url}", headers={"X-Api-Key": own})
    pair = base64.b64encode(f"me:{basic}".encode()).decode()
    headers = {"Authorization": f"Basic {pair}", "X-Token": key, "Cookie": f"a=1; b={cookie}"}
    with relay_thread(target, file) as relay:
        assert url.encode() in HttpHost(f"{relay.url}?auth={query}", headers=headers).open().content
    text = file.read_text()
    assert "*** and ***" in text and "Zq81" not in text and pair not in text


@pytest.mark.parametrize(
    "head",
    [b"401 Not %s", b"307 Moved\r\nLocation: /login/%s", b"405 Not %s"],
    ids=["401", "307", "405"],
)
def test_no_credential_is_in_a_message_even_if_the_server_echoes_it(wire, file, head):
    words = [name + b"-wordwordword" for name in (b"one", b"two", b"three", b"four")]
    sent = b"POST /mcp?api_key=%s HTTP/1.1\r\nX-Api-Key: %s\r\nCookie: a=%s" % tuple(words[:3])
    head = b"HTTP/1.1 " + head % b"/".join(words) + b"\r\nSet-Cookie: b=" + words[3]
    with (
        relay_thread(wire.target(), file) as relay,
        wire.exchange(relay, sent, b'{"id": 1, "method": "initialize"}') as (host, server, _),
    ):
        server.send(with_body(head, b""))
        assert host.message() == with_body(head, b"")
    (note,) = relay.notes
    assert "***" in note and "wordword" not in note + file.read_text()


@pytest.mark.parametrize("status", [None, b"404", b"405", b"200"])
def test_the_legacy_sse_transport_is_named_unless_posting_works(wire, file, status):
    with relay_thread(wire.target(), file) as relay:
        if status:
            with wire.exchange(relay, body=b'{"id": 1, "method": "initialize"}') as (host, server, _):
                head = b"HTTP/1.1 %s X\r\nConnection: close\r\nContent-Type: application/json" % status
                server.send(with_body(head, b'{"jsonrpc": "2.0", "id": 1, "result": {}}'))
                host.message()
        with wire.exchange(relay, b"GET /mcp HTTP/1.1", None) as (host, server, _):
            server.send(STREAM)
            host.head()
            for piece in (b": hello\r\n\r\nevent: end", b"point\r\ndata: /messages?id=private\r\n\r\n"):
                server.send(chunk(piece))
                assert host.chunk() == piece
            refused = request(f"http://127.0.0.1:{relay.port}/messages?id=private").content.decode()
    texts = (relay.notes[-1], refused, " ".join(cause.summary for cause in causes(file)))
    assert ["URL uses the legacy SSE transport" in text for text in texts] == [status != b"200"] * 3
    assert "private" not in file.read_text()


def test_an_error_page_is_not_recorded_after_a_tool_call(greeter, file):
    greeter.answer("tools/call", lambda _: Http(500, b"Cannot handle private words"))
    with relay_thread(greeter.http(), file) as relay:
        HttpHost(relay.url).ask("tools/call", name="x")
    assert "private words" not in file.read_text() and "HTTP 500" in file.read_text()


def test_a_server_that_is_down_gives_a_502_and_a_cause(file):
    with relay_thread(ServerTarget("down", url=f"http://127.0.0.1:{free_port()}/mcp"), file) as relay:
        response = HttpHost(relay.url).open()
    assert response.status == 502 and "was refused" in json.loads(response.content)["error"]["message"]
    (cause,) = causes(file)
    assert "was refused" in cause.summary and "Start the server" in cause.fix


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (Http(504, b"Gateway Timeout"), "504"),
        (Http(500, b"Oops"), "500"),
        (Http(403, b"Blocked"), "403"),
        (Http(429, b"Slow down"), "throttled"),
        (Http(200, b"<html>", {"Content-Type": "text/html"}), "HTML"),
        (Http(200, [b": nothing\n\n"], {"Content-Type": "text/event-stream"}), "closed the connection"),
        (Raw(b'{"jsonrpc":"2.0","id":99,"result":{}}'), "id of the request"),
        (Raw(b"not JSON"), "not JSON"),
        ({"resultType": "complete", "skills": [], "ttlMs": 0, "cacheScope": "public"}, "is empty"),
        (RpcError(-32603, "Broken"), "Broken"),
    ],
)
def test_a_failed_listing_has_a_cause_and_nothing_about_stdio(greeter, file, answer, words):
    greeter.answer("skills/list", lambda _: answer)
    with relay_thread(greeter.http(), file) as relay:
        HttpHost(relay.url).load()
    result = result_of(file)
    (cause,) = result.timelines[0].causes
    assert words in cause.summary + cause.proof
    assert "stdout" not in repr((cause, result.findings)) and "working directory" not in cause.fix
    assert result.verdict != "passed" or words == "is empty"


def test_a_failure_is_forgotten_once_the_server_answers_again(greeter, file):
    answers = [Http(502, b"Bad Gateway")]
    greeter.answer("skills/list", lambda _: answers.pop() if answers else None)
    with relay_thread(greeter.http(), file) as relay:
        host = HttpHost(relay.url)
        host.load()
        host.ask("skills/list")
        for path in BOTH_FILES:
            host.ask("resources/read", uri=f"skill://{path}")
    assert result_of(file).verdict == "passed" and not causes(file)


@pytest.mark.parametrize(
    ("before", "after", "is_blamed"), [("", "", True), ("", "ping", False), ("ping", "", False)]
)
def test_a_refused_notification_is_a_cause_only_if_it_ends_the_opening(
    greeter, file, before, after, is_blamed
):
    greeter.on_http = lambda _, message: None if "id" in message else Http(404, b"Unknown session")
    with relay_thread(greeter.http(), file) as relay:
        host = HttpHost(relay.url, modern=False)
        host.open()
        if before:
            host.ask(before)
        request(relay.url, body='{"jsonrpc": "2.0", "method": "notifications/initialized"}')
        if after:
            host.ask(after)
    assert bool(causes(file)) is is_blamed


def test_other_text_in_an_event_stream_is_not_taken_for_stdout(greeter, file):
    def on_http(_, message):
        events = b"data: keep-alive\n\nevent: ping\ndata: {}\n\ndata: %s\n\n" % greeter.respond(message)
        return Http(200, events, {"Content-Type": "text/event-stream"})

    greeter.on_http = on_http
    with relay_thread(greeter.http(), file) as relay:
        HttpHost(relay.url).load(*BOTH_FILES)
    result = result_of(file)
    assert "stdout" not in repr((result.findings, result.timelines)) and result.verdict == "passed"


def test_a_response_may_arrive_on_a_resumed_stream(wire, file):
    with relay_thread(wire.target(), file) as relay:
        for head, event in (
            (b"POST /mcp HTTP/1.1", b"id: 7\ndata:\n\n"),
            (b"GET /mcp HTTP/1.1\r\nLast-Event-ID: 7", b"id: 8\ndata: %s\n\n" % LISTED),
        ):
            with wire.exchange(relay, head) as (host, server, _):
                server.send(
                    with_body(
                        b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Type: text/event-stream", event
                    )
                )
                host.message()
    (response,) = (line for line in lines_of(file) if line["event"] == "response")
    assert response["body"].encode() == LISTED


def test_a_host_that_stops_waiting_is_recorded(wire, file):
    with relay_thread(wire.target(), file) as relay, wire.exchange(relay) as (host, server, _):
        server.send(STREAM + chunk(b": wait\n\n"))
        host.head()
        time.sleep(1.1)  # a host that leaves sooner gave the server no chance
        host.close()
        server.file.read()
    (cause,) = causes(file)
    assert (
        cause.name == "no-answer"
        and "The host closed the request" in cause.proof
        and "stdout" not in cause.fix
    )


@pytest.mark.parametrize("ending", [b"\n", b"\r", b"\r\n"])
@pytest.mark.parametrize("size", [1, 2, 1000])
def test_events_are_found_wherever_a_chunk_ends(ending, size):
    stream = b"\xef\xbb\xbfdata:a\ndata:  b\n\n: note\nevent: other\ndata: c\n\nid: 4\ndata: d\n\ndata: cut"
    stream = stream.replace(b"\n", ending)
    parser = EventParser()
    found = [
        line.content for at in range(0, len(stream), size) for line in parser.add(stream[at : at + size])
    ]
    assert (found, parser.last_id) == ([b"a\n b", b"d"], b"4")


def test_the_sample_of_format_2_opens():
    result = result_of(SAMPLE)
    assert result.capture.origin.transport == "http"
    assert [(each.connection.era, bool(each.causes)) for each in result.timelines] == [
        ("modern", True),
        ("legacy", False),
        ("modern", False),
    ]
    assert result.verdict == "passed"
