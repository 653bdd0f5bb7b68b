"""Event streams and JSON-RPC messages, cut anywhere and damaged anywhere."""

import asyncio
import contextlib
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from yarl import URL

from inspector.inspection.manual.templates import from_exchange
from inspector.inspection.session import inspect_once
from inspector.model.errors import InputError
from inspector.model.evidence.capture import Depth
from inspector.model.results.result import Policy
from inspector.model.secrets.known_secrets import Secrets
from inspector.model.settings.target import ServerTarget
from inspector.reports.copy_as.requests import curl_command, send_command
from inspector.reports.traffic import json_line, status_of
from inspector.sources.wire.http.event_stream import EventReader
from inspector.sources.wire.http.urls import within_origin
from inspector.sources.wire.identity import DEFAULT_IDENTITY
from inspector.sources.wire.json_rpc import JsonRpc
from inspector.sources.wire.monitor import Monitor
from inspector.sources.wire.recorder import Recorder
from inspector.sources.wire.session_headers import MODERN
from inspector.sources.wire.transport import CLOSED
from tests.fuzz.damage import chances, damaged_text, in_chunks, joined, spoil_document, spoil_text, utf8
from tests.fuzz.properties import SECRET, check_reports, examples, share_of
from tests.servers.scripted import Http, skill_md
from tests.support import verify


class Arriving:
    """A response whose body comes in exactly these chunks, which no socket can promise."""

    def __init__(self, chunks):
        self.content = self
        self._chunks = list(reversed(chunks))

    def at_eof(self):
        return not self._chunks

    async def readany(self):
        return self._chunks.pop()

    def close(self):
        self._chunks.clear()


def read_events(chunks):
    events = []
    reader = EventReader(lambda *event: events.append(event), lambda: False)
    asyncio.run(reader.read(Arriving(chunks)))
    return events, reader.last_id, reader.retry_seconds


# Python takes several of these bytes for line breaks or white space, and an event stream does not.
data_lines = joined([*'{"a: \t\0\x0b\x0c\x1c\x85\xa0\xc3\xff', "data:", "\xef\xbb\xbf"], 6).map(
    lambda text: text.encode("latin-1")
)


@examples(150)
@given(
    st.lists(st.lists(data_lines, min_size=1, max_size=3).filter(any), min_size=1, max_size=3),
    st.sampled_from([b"\n", b"\r\n", b"\r"]),
    st.sampled_from([b"", b"\xef\xbb\xbf"]),
    chances,
)
def test_the_bytes_of_each_event_arrive_as_they_were_sent(events, end, start, chance):
    stream = start
    for lines in events:
        stream += b"".join(b"data: " + line + end for line in lines)
        stream += chance.choice([b"", b": a comment" + end, b"event:message" + end]) + end
    received, _, _ = read_events(in_chunks(stream, chance))
    assert received == [("message", b"\n".join(lines)) for lines in events]


STREAM = "\ufeffid: 1\r\nretry: 20\r\ndata:\r\n\r\nevent: endpoint\ndata: /é\n\n: ping\n\nid: 2\rdata: {}\r\r"


def test_chunks_do_not_change_what_a_damaged_stream_says():
    def has_events(case):
        text, chance = case
        events, last_id, retry_seconds = whole = read_events([utf8(text)])
        assert read_events(in_chunks(utf8(text), chance)) == whole
        assert last_id.isprintable() and 0 <= retry_seconds <= 3600
        return events

    streams = damaged_text([STREAM], ["\nretry: ", "\nid:", "\ndata", "9" * 5000, "-", "_"]).filter(bool)
    assert share_of(has_events, st.tuples(streams, chances), 200) > 0.5


class Answering:
    """A transport that answers a request with these bytes, and then ends."""

    def __init__(self, receiver, raw, is_http):
        self._receiver = receiver
        self._raw = raw
        self._is_http = is_http

    async def send(self, call):
        self._receiver.receive(self._raw, call if self._is_http else None)
        self._receiver.end(CLOSED)

    async def close(self, session_headers):
        pass


async def answered_with(raw, is_http, monitor):
    recorder = Recorder(monitor, Secrets([SECRET]))
    rpc = JsonRpc(
        ServerTarget("a"), DEFAULT_IDENTITY, recorder, lambda receiver: Answering(receiver, raw, is_http)
    )
    call = await rpc.ask("skills/list", {}, MODERN)
    await rpc.close()
    return call, rpc.strays


MESSAGES = [
    {"jsonrpc": "2.0", "id": 1, "result": {"skills": [], "nextCursor": SECRET}},
    {"jsonrpc": "2.0", "id": "1", "error": {"code": -32602, "message": f"Not {SECRET}", "data": {"a": 1}}},
    {"jsonrpc": "2.0", "id": 1, "method": "ping", "params": {"note": SECRET}},
]


def check_traffic(monitor):
    for exchange in monitor.traffic.exchanges():
        assert SECRET not in json_line(exchange) + status_of(exchange)


@pytest.mark.parametrize("is_http", [True, False])
def test_only_a_proper_response_is_taken_for_a_result(is_http):
    def is_answer(raw):
        monitor = Monitor()
        call, strays = asyncio.run(answered_with(raw, is_http, monitor))
        check_traffic(monitor)
        assert SECRET not in repr(strays)
        if call.failure is None:
            message = json.loads(raw)
            assert message["jsonrpc"] == "2.0" and int(message["id"]) == call.number
            assert message.get("error") is None
            assert json.dumps(call.result, allow_nan=False) == json.dumps(message["result"])
        return call.response == raw

    messages = chances.map(lambda chance: utf8(spoil_document(chance.choice(MESSAGES), chance)))
    assert share_of(is_answer, messages, 200) > 0.25


@pytest.mark.parametrize("modern", [True, False])
def test_a_run_with_damaged_replies_ends_in_reports_and_traffic_to_repeat(serve, modern):
    server = serve({"a/SKILL.md": skill_md("a", "[b](b.md)\n"), "a/b.md": b"\xff"}, modern=modern)
    server.instructions = f"You sent {SECRET}."
    target = server.http(headers={"Authorization": f"Bearer {SECRET}"}, looks_again=False, concurrency=1)
    opening = "server/discover" if modern else "initialize"

    def finds_the_skill(chance):
        method = chance.choice([opening, opening, "skills/list", "skills/get", "resources/read"])
        status = chance.choice([200, 200, 200, 200, 400, 404, 500])
        is_stream = chance.random() < 0.3

        def on_http(_, message):
            if message is None or message.get("method") != method:
                return None
            body = utf8(spoil_document(json.loads(server.respond(message)), chance, pieces=[SECRET]))
            if is_stream:
                return Http(status, b"data: " + body + b"\n\n", {"Content-Type": "text/event-stream"})
            return Http(status, body)

        server.on_http = on_http
        monitor = Monitor()
        result = asyncio.run(inspect_once(target, Depth.FULL, Policy(), monitor=monitor))
        check_reports(result)
        check_traffic(monitor)
        for exchange in monitor.traffic.exchanges():
            assert SECRET not in f"{curl_command(exchange)} {send_command(exchange)}"
            with contextlib.suppress(InputError):
                assert from_exchange(exchange, None).method == exchange.method
        return result.skills

    assert share_of(finds_the_skill, chances, 20) > 0.2


REFUSALS = [
    (401, {"WWW-Authenticate": 'Bearer error="invalid_token", error_description="The token expired"'}, ""),
    (403, {"WWW-Authenticate": 'Bearer error="insufficient_scope", scope="skills:read"'}, "Forbidden"),
    (403, {"Server": "cloudflare", "cf-mitigated": "challenge", "Content-Type": "text/html"}, "<title>Wait"),
    (421, {"Content-Type": "text/plain; charset=utf-8", "Location": "/mcp/?a=b"}, "Invalid Host header"),
    (502, {"Server": "nginx/1.25", "Via": "1.1 edge", "Content-Type": "text/html"}, "<h1>Bad Gateway</h1>"),
]


def test_a_refusal_with_damaged_headers_is_reported(greeter):
    # With a token of its own, the client starts no sign-in.
    target = greeter.http(headers={"Authorization": f"Bearer {SECRET}"}, looks_again=False)

    def has_cause(chance):
        status, headers, body = chance.choice(REFUSALS)
        spoilt = {
            name: utf8(spoil_text(value, chance, [SECRET])).translate(None, b"\r\n").decode("latin-1")
            for name, value in headers.items()
        }
        refusal = Http(status, utf8(spoil_text(body, chance, [SECRET])), spoilt)
        greeter.on_http = lambda *_: refusal
        result = verify(target)
        assert check_reports(result)["verdict"] != "passed"
        return any(finding.cause for finding in result.findings)

    assert share_of(has_cause, chances, 25) > 0.3


def test_an_endpoint_or_a_redirect_never_leaves_the_origin():
    base = URL("http://127.0.0.1:1/sse")

    def is_followed(reference):
        url = within_origin(base, reference)
        if url is not None:
            assert str(url).startswith("http://127.0.0.1:1/") and str(url).isprintable()
        return url is not None

    samples = ["/messages?session=a%20b", "../mcp/", "http://127.0.0.1:1/mcp", "http://a@127.0.0.1:2"]
    assert share_of(is_followed, damaged_text(samples, ["//", "[::1]", ":99999", "xn--"]), 200) > 0.3
