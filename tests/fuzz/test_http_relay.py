"""From the bodies that cross the HTTP relay, through its transcript and the recording, to every report."""

import gzip
import zlib

import pytest

from inspector.model.evidence.replies import Failure, FailureKind
from inspector.model.secrets.known_secrets import Secrets
from inspector.relay.http.bodies import EventParser
from inspector.relay.http.transcript import HttpExchange, HttpTranscript
from inspector.relay.lines import StreamLine
from tests.fuzz.damage import chances, in_chunks, spoil_bytes, spoil_document, spoil_text, utf8, written
from tests.fuzz.properties import SECRET, share_of
from tests.fuzz.test_recordings import BEGAN, checked_result, conversation

ENCODINGS = {"": bytes, "gzip": gzip.compress, "deflate": zlib.compress}
STREAM = "\ufeff: a\r\nid: 1\r\ndata: {\r\ndata: }\r\n\r\nevent: b\rdata: a\r\revent: message\ndata:b\n\n"


def test_chunks_do_not_change_the_events_of_a_damaged_stream():
    def events_in(chunks):
        parser = EventParser()
        return [line for chunk in chunks for line in parser.add(chunk)], parser.last_id

    def has_events(chance):
        stream = utf8(spoil_text(STREAM, chance, ["data:", "id:", "event:", "\n\n"]))
        assert events_in(in_chunks(stream, chance)) == events_in([stream])
        return events_in([stream])[0]

    assert share_of(has_events, chances, 200) > 0.7


def add_exchange(transcript, exchange, request, response, chance, *, is_damaged):
    status = 200
    kind = chance.choice(["application/json", "text/event-stream"])
    encoding = chance.choice(list(ENCODINGS))
    sent, answered = written(request), written(response)
    part = is_damaged and chance.choice(["request", "response", "status", "bytes"])
    if part == "request":
        sent = spoil_document(request, chance, pieces=[SECRET])
    elif part == "response":
        answered = spoil_document(response, chance, pieces=[SECRET])
    elif part == "status":
        status = chance.choice([202, 307, 401, 404, 429, 500])
    if kind == "text/event-stream":
        answered = f"data: {answered}\n\n"
    body = ENCODINGS[encoding](utf8(answered))
    if part == "bytes":
        body = spoil_bytes(body, chance)
    transcript.add_request(exchange, {}, StreamLine(utf8(sent), len(utf8(sent))))
    headers = {"content-type": kind, "content-encoding": encoding}
    transcript.add_head(exchange, status, headers, Failure(FailureKind.HTTP, f"HTTP {status}"))
    for chunk in in_chunks(body, chance):
        transcript.add_chunk(exchange, chunk)
    transcript.finish(exchange)


@pytest.mark.parametrize("modern", [True, False])
def test_damaged_exchanges_are_recorded_and_reported(tmp_path, modern):
    messages = [message for _, message in conversation(modern)]
    pairs = list(zip(messages[::2], messages[1::2], strict=True))
    file = tmp_path / "a.skillsrec"

    def has_skills(chance):
        file.unlink(missing_ok=True)
        transcript = HttpTranscript(Secrets([SECRET]), BEGAN)
        transcript.start(file, "a", "http://127.0.0.1:1/mcp")
        damaged = chance.sample(range(len(pairs)), 3)
        for channel, pair in enumerate(pairs):
            exchange = HttpExchange(channel, "POST")
            add_exchange(transcript, exchange, *pair, chance, is_damaged=channel in damaged)
        transcript.end("The relay was stopped")
        assert SECRET not in file.read_text()
        return checked_result(file).skills

    assert share_of(has_skills, chances, 20) > 0.6
