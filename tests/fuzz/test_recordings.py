"""From the bytes that cross a relay, through its transcript and the recording, to every report."""

import contextlib
import json
import os
from pathlib import Path

import pytest

from inspector.checks.judge import judge
from inspector.inspection.manual.templates import from_exchange
from inspector.model.errors import InputError
from inspector.model.results.result import Policy
from inspector.relay.events import Chunk, Ended
from inspector.relay.transcript import Transcript
from inspector.reports.traffic import json_line, run_heading, show_duration, status_of
from inspector.sources.recording.reader import RecordingReader
from inspector.sources.wire.monitor import Monitor
from tests.fuzz.damage import chances, damaged_text, in_chunks, spoil_document, utf8, written
from tests.fuzz.properties import SECRET, check_reports, share_of
from tests.relay.host import lines_of
from tests.servers.scripted import LEGACY, MODERN, ScriptedServer, skill_md

DATA = Path(__file__).parents[1] / "data"
BEGAN = 1_800_000_000.0
PRIVATE = "what-the-user-typed"
HOST = {"name": "some-host", "version": "1.2"}
META = {
    "io.modelcontextprotocol/protocolVersion": MODERN,
    "io.modelcontextprotocol/clientInfo": HOST,
    "io.modelcontextprotocol/clientCapabilities": {},
}
REQUESTS = [
    ("skills/list", {}),
    ("skills/list", {"cursor": "1"}),
    ("skills/get", {"uri": "skill://a/SKILL.md"}),
    ("resources/list", {}),
    ("resources/directory/read", {"uri": "skill://a"}),
    ("resources/read", {"uri": "skill://a/SKILL.md"}),
    ("resources/read", {"uri": "skill://a/b.md"}),
    ("resources/read", {"uri": "skill://a/missing.md"}),
]


def conversation(modern):
    """Each message, with the side that sent it."""
    files = {"a/SKILL.md": skill_md("a", "[b](b.md)\n"), "a/b.md": b"\xff", "c/SKILL.md": skill_md("c")}
    server = ScriptedServer(files, modern=modern, page_size=1)
    server.instructions = f"Your key is {SECRET}."
    opening = ("initialize", {"protocolVersion": LEGACY, "clientInfo": HOST, "capabilities": {}})
    meta = {}
    if modern:
        opening = ("server/discover", {})
        meta = {"_meta": META}
    messages = []
    for number, (method, params) in enumerate([opening, *REQUESTS]):
        request = {"jsonrpc": "2.0", "id": number, "method": method, "params": params | meta}
        messages += [("host", request), ("server", json.loads(server.respond(request)))]
    return [
        *messages,
        ("host", {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}}),
        ("server", {"jsonrpc": "2.0", "method": "notifications/resources/list_changed"}),
    ]


@pytest.fixture
def record(tmp_path):
    """Return a function that records chunks, each with its stream."""

    def recorded(chunks, status=0):
        file = tmp_path / "a.skillsrec"
        file.unlink(missing_ok=True)
        transcript = Transcript(["server"], {"API_TOKEN": SECRET}, str(file), BEGAN)
        for stream, content in chunks:
            transcript.add(Chunk(stream, BEGAN, content))
        transcript.add(Ended(BEGAN + 1, status, ""))
        transcript.flush()
        os.close(transcript._journal._file)  # a relay leaves that to the end of its process
        return file

    return recorded


def without_connection(file):
    return [line | {"connection": ""} for line in lines_of(file)]


def checked_result(file):
    monitor = Monitor()
    result = judge(RecordingReader(file, monitor).read(lambda: None), Policy())
    check_reports(result)
    for exchange in monitor.traffic.exchanges():
        assert json.loads(json_line(exchange))["method"] == exchange.method
        assert status_of(exchange) and show_duration(exchange.seconds) and run_heading(exchange.run)
        with contextlib.suppress(InputError):
            assert isinstance(from_exchange(exchange, None).params, dict)
    return result


@pytest.mark.parametrize("modern", [True, False])
def test_a_damaged_conversation_is_recorded_alike_in_any_chunks_and_reported(record, modern):
    messages = conversation(modern)
    call = {"jsonrpc": "2.0", "id": 99, "method": "tools/call", "params": {"arguments": {"a": PRIVATE}}}

    def has_skills(chance):
        lines = [(stream, written(message)) for stream, message in messages]
        for place in chance.sample(range(len(messages)), 2):
            stream, message = messages[place]
            lines[place] = (stream, spoil_document(message, chance, pieces=[SECRET]))
        lines.insert(chance.randrange(len(lines)), ("log", f"Signed in with {SECRET}"))
        lines += [("host", written(call)), ("log", PRIVATE), ("server", PRIVATE)]
        whole = [(stream, utf8(f"{line}\n")) for stream, line in lines]
        expected = without_connection(record([*whole, ("host", b"")]))
        chunks = [(stream, chunk) for stream, line in whole for chunk in in_chunks(line, chance)]
        file = record([*chunks, ("host", b"")])
        assert without_connection(file) == expected
        assert SECRET not in str(expected) and PRIVATE not in str(expected)
        result = checked_result(file)
        assert not result.capture.visit.gaps
        return result.skills

    assert share_of(has_skills, chances, 40) > 0.7


@pytest.mark.parametrize("name", ["recording-v1.skillsrec", "recording-v2.skillsrec"])
def test_a_damaged_recording_is_reported_or_refused(tmp_path, name):
    sample = lines_of(DATA / name)
    file = tmp_path / "a.skillsrec"

    def has_skills(chance):
        lines = list(map(written, sample))
        for place in chance.sample(range(len(lines)), 4):
            lines[place] = spoil_document(sample[place], chance)
        if chance.random() < 0.3:
            lines.insert(chance.randrange(len(lines)), lines.pop(chance.randrange(len(lines))))
        file.write_bytes(utf8("\n".join(lines)))
        try:
            return checked_result(file).skills
        except InputError as error:
            assert "format" in str(error)
            return False

    assert share_of(has_skills, chances, 60) > 0.5


CRASHES = [
    'Traceback (most recent call last):\n  File "a.py", line 1, in f\nImportError: No module named a\n',
    "Error: Cannot find module 'a'\n    at f (a.js:1:2) {\n  code: 'NOT_FOUND'\n}\n\nNode.js v22\n",
    f"\x1b[31mthread 'main' panicked at a.rs:1:2:\x1b[0m\nconnection refused for {SECRET}\nnote: a\n",
    "  + Exception Group Traceback (most recent call last):\n  | UnicodeDecodeError: codec can't decode\n",
    "npm error code ENOENT\nnpm error enoent no such file\nnpm error A complete log is in a.log\n",
]


def test_a_damaged_crash_log_is_quoted_and_explained(record):
    def has_cause(log):
        _, opening = conversation(modern=True)[0]
        result = checked_result(record([("host", utf8(written(opening) + "\n")), ("log", utf8(log))], 1))
        assert result.capture.failure.exit_code == 1
        assert set(result.capture.failure.evidence.split("\n")) <= {"…", *result.capture.stderr.split("\n")}
        return any(finding.cause for finding in result.findings)

    assert share_of(has_cause, damaged_text(CRASHES, [*CRASHES, SECRET, "\n" * 20], 5), 50) > 0.4
