"""A timeline claims nothing about a response that it does not have, and a refusal gets a fix that fits."""

import importlib
import json
import tracemalloc

import pytest

from inspector.model import limits
from inspector.model.settings.target import PathTarget
from inspector.relay.http import listener
from tests.relay.host import lines_of
from tests.relay.http.relays import HttpHost, relay_thread, request
from tests.relay.http.test_pass_through import ZSTD
from tests.relay.http.test_recordings import BOTH_FILES, causes, with_sessions
from tests.servers.scripted import Http, RpcError
from tests.support import verify

UNREADABLE = Http(200, b"?", {"Content-Type": "application/json", "Content-Encoding": "other"})


def timeline_of(file):
    (timeline,) = verify(PathTarget("recording", file)).timelines
    return timeline


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (Http(404, b"Not Found"), "/mcp"),
        (Http(405), "/mcp"),
        (Http(200, b"<html>", {"Content-Type": "text/html"}), "web page"),
        (Http(500, b"Oops"), "log"),
    ],
)
@pytest.mark.parametrize("method", ["server/discover", "initialize", "skills/list"])
def test_a_first_request_that_gets_no_json_rpc_has_the_fix_for_its_status(
    greeter, file, answer, words, method
):
    greeter.on_http = lambda *_: answer
    with relay_thread(greeter.http(), file) as relay:
        HttpHost(relay.url, modern=method != "initialize").ask(method)
    (cause,) = causes(file)
    assert words in cause.fix and "Answer" not in cause.fix


@pytest.mark.parametrize(("code", "words"), [(-32601, "Answer both"), (-32603, "log")])
def test_only_a_missing_handshake_must_be_answered(greeter, file, code, words):
    greeter.answer("server/discover", lambda _: RpcError(code))
    with relay_thread(greeter.http(), file) as relay:
        HttpHost(relay.url).open()
    assert words in causes(file)[0].fix


def test_a_refused_notification_is_not_blamed_on_the_url(greeter, file):
    greeter.on_http = lambda _, message: None if "id" in message else Http(400)
    with relay_thread(greeter.http(), file) as relay:
        HttpHost(relay.url, modern=False).open()
        request(relay.url, body='{"jsonrpc": "2.0", "method": "notifications/initialized"}')
    assert "Accept notifications" in causes(file)[0].fix


@pytest.mark.parametrize("is_retried", [False, True])
def test_a_read_in_an_ended_session_is_not_counted_as_read(greeter, file, monkeypatch, is_retried):
    monkeypatch.setattr(listener, "_SESSION_PAUSE_SECONDS", 0)
    with_sessions(greeter)
    with relay_thread(greeter.http(), file) as relay:
        host = HttpHost(relay.url, modern=False)
        host.load("greet/SKILL.md")
        error = {"jsonrpc": "2.0", "id": None, "error": {"code": -32001, "message": "Session not found"}}
        greeter.on_http = lambda *_: Http(404, json.dumps(error).encode())
        host.ask("resources/read", uri="skill://greet/notes.md")
        if is_retried:
            with_sessions(greeter)
            host.ask("resources/read", uri="skill://greet/notes.md")
    timeline = timeline_of(file)
    if is_retried:
        assert timeline.mark == "fine" and "It read every listed file" in timeline.remark
    else:
        assert (timeline.mark, timeline.summary) == ("neutral", "listed 1 skill and requested 2 of 2 files")
        assert "no result for 1 request" in timeline.remark


@pytest.mark.parametrize("method", ["server/discover", "skills/list", "resources/read"])
def test_a_body_that_was_not_recorded_gets_no_tick_and_no_blame(greeter, file, method):
    greeter.answer(method, lambda _: UNREADABLE)
    with relay_thread(greeter.http(), file) as relay:
        HttpHost(relay.url).load(*BOTH_FILES)
    timeline = timeline_of(file)
    assert (timeline.mark, timeline.causes) == ("neutral", ())
    assert "got none" not in timeline.summary and "The recording has no result" in timeline.remark


@pytest.mark.parametrize(("name", "module"), [("gzip", "gzip"), ("br", "brotli"), ("zstd", ZSTD)])
def test_a_small_body_that_expands_past_the_limit_is_never_held_whole(
    greeter, file, monkeypatch, name, module
):
    size = 128 * limits.MIB
    level = {"gzip": {"compresslevel": 1}, "br": {"quality": 4}, "zstd": {}}[name]
    body = importlib.import_module(module).compress(b"x" * size, **level)
    headers = {"Content-Type": "application/json", "Content-Encoding": name}
    greeter.answer("skills/list", lambda _: Http(200, body, headers))
    monkeypatch.setattr(limits, "MESSAGE_BYTES", limits.MIB)
    tracemalloc.start()
    try:
        result = verify(greeter.http())
        with relay_thread(greeter.http(), file) as relay:
            HttpHost(relay.url).load()
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < size
    assert result.verdict == "incomplete" and "larger than the limit" in result.findings[0].message
    assert [line["to"] for line in lines_of(file) if "withheld" in line] == [4]
