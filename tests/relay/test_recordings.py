"""A recording is judged by what the host received, and by nothing that it did not ask for."""

import json
import os
import time
from pathlib import Path

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from inspector.checks.judge import judge
from inspector.model import limits
from inspector.model.errors import InputError
from inspector.model.results.result import Policy, Verdict
from inspector.model.settings.target import PathTarget
from inspector.relay.events import Chunk, Ended
from inspector.relay.transcript import Transcript
from inspector.reports import FORMATS
from inspector.reports.document import verification
from inspector.sources.recording.reader import RecordingReader
from inspector.sources.wire.monitor import Monitor
from tests.relay.host import Host, lines_of, script, visit
from tests.reports.test_schema import SCHEMA
from tests.servers.scripted import SILENCE, Raw, RpcError, skill_md
from tests.support import arguments, preceded_by, rules, run_cli, statuses, verify, wait_for

SAMPLE = Path(__file__).parents[1] / "data" / "recording-v1.skillsrec"
BOTH = ("greet/SKILL.md", "greet/notes.md")
TOKEN = "tok-9fQ2xL7pZr41"


@pytest.fixture
def file(tmp_path):
    return tmp_path / "host.skillsrec"


def judged(file):
    return verify(PathTarget(file.name, file))


def causes(result):
    return [cause.name for cause in result.timelines[-1].causes]


def only_gaps(result):
    return result.verdict is Verdict.INCOMPLETE and all(finding.incomplete for finding in result.findings)


def test_what_the_host_did_not_read_is_not_checked(greeter, file):
    visit(greeter, file, "greet/SKILL.md")
    result = judged(file)
    assert statuses(result) == {"greet/SKILL.md": "verified", "greet/notes.md": "unchecked"}
    assert only_gaps(result) and rules(result) == ["host-never-asked"]
    assert not causes(result) and "Nothing that it received explains" in result.timelines[0].remark


@pytest.mark.parametrize("modern", [True, False])
def test_a_host_that_never_asks_a_conforming_server(greeter, file, modern):
    with Host(greeter.stdio().command, file, modern=modern) as host:
        host.open()
        host.ask("tools/list")
    result = judged(file)
    (story,) = result.timelines
    assert only_gaps(result) and not story.causes
    assert (story.connection.host, story.summary) == ("some-host 1.2", "never asked for skills")
    assert "declared skills correctly" in story.remark


def test_why_a_host_never_asks(serve, file):
    server = serve({"greet/SKILL.md": skill_md("greet")})
    del server.capabilities["extensions"]
    with Host(server.stdio().command, file) as host:
        host.open()
    assert causes(judged(file)) == ["not-declared"]

    legacy = serve({"greet/SKILL.md": skill_md("greet")}, modern=False)
    with Host(legacy.stdio().command, file, "claude-code") as host:
        host.open()
        host.modern = False
        host.open()
    result = judged(file)
    assert causes(result) == ["legacy-era-only"]
    assert "Claude Code asks" in result.timelines[-1].causes[0].proof


def test_a_listing_that_the_host_abandons_does_not_pass(serve, file):
    server = serve({f"{name}/SKILL.md": skill_md(name) for name in ("a", "b")}, page_size=1)
    visit(server, file, "a/SKILL.md")
    result = judged(file)
    assert only_gaps(result) and "page 2" in result.findings[0].message


def test_without_a_handshake_nothing_passes(greeter, file):
    with Host(greeter.stdio().command, file) as host:
        host.ask("skills/list")
        for path in BOTH:
            host.ask("resources/read", uri=f"skill://{path}")
    assert only_gaps(judged(file))


def test_the_hosts_own_mistakes_are_not_blamed_on_the_server(serve, file):
    server = serve({"greet/SKILL.md": skill_md("greet"), "greet/refs/a.md": b"a"})
    with Host(server.stdio().command, file) as host:
        host.load("greet/SKILL.md", "greet/refs/a.md", "greet/made-up.md")
        host.ask("skills/get", uri="skill://made-up/SKILL.md")
        host.ask("skills/list", cursor="made-up")
        for folder in ("greet", "greet/made-up", "greet/"):
            host.ask("resources/directory/read", uri=f"skill://{folder}")
        host.ask("skills/list")
    result = judged(file)
    assert (result.verdict, rules(result), causes(result)) == (Verdict.PASSED, [], [])


def test_a_directory_read_that_was_not_promised_may_be_refused(serve, file):
    server = serve({"greet/SKILL.md": skill_md("greet")}, directory_read=False)
    server.answer("resources/directory/read", lambda _: RpcError(-32601))
    with Host(server.stdio().command, file) as host:
        host.load("greet/SKILL.md")
        host.ask("resources/directory/read", uri="skill://greet")
    assert rules(judged(file)) == []


@pytest.mark.parametrize(("paths", "expected"), [(BOTH, []), (BOTH[:1], ["skill-refused"])])
def test_what_only_some_hosts_reject_is_a_cause_only_if_the_host_stopped(greeter, file, paths, expected):
    def repeat_item(result, params):
        if params["uri"].endswith("SKILL.md"):
            result["contents"] *= 2

    greeter.edit("resources/read", repeat_item)
    visit(greeter, file, *paths)
    assert causes(judged(file)) == expected


def test_a_skill_may_change_after_a_notification(greeter, file):
    with Host(greeter.stdio().command, file) as host:
        host.load(*BOTH)
        greeter.files["greet/notes.md"] = b"new\n"
        greeter.notify("notifications/resources/list_changed")
        host.process.stdout.readline()
        host.ask("skills/get", uri="skill://greet/SKILL.md")
        for path in BOTH:
            host.ask("resources/read", uri=f"skill://{path}")
    result = judged(file)
    assert (result.verdict, rules(result)) == (Verdict.PASSED, [])


def test_a_later_bad_read_is_not_hidden_by_a_good_one(greeter, file):
    with Host(greeter.stdio().command, file) as host:
        host.load(*BOTH)
        greeter.served["greet/notes.md"] = b"other\n"
        host.ask("resources/read", uri="skill://greet/notes.md")
        host.ask("skills/list")
    result = judged(file)
    assert (rules(result), causes(result)) == (["digest-mismatch"], ["skill-refused"])


@pytest.mark.parametrize(
    "answer",
    [RpcError(-32603), Raw(b'{"jsonrpc":"2.0","id":{id},"result":{"skills":["\xff"]}}'), {"skills": None}],
)
def test_a_broken_listing_has_the_findings_of_a_live_run(greeter, file, answer):
    greeter.answer("skills/list", lambda _: answer)
    visit(greeter, file)
    result = judged(file)
    assert result.verdict is Verdict.FAILED and set(rules(result)) <= set(rules(verify(greeter.stdio())))
    assert causes(result)[0] in ("listing-failed", "listing-rejected")


def test_a_server_that_does_not_answer(greeter, file):
    greeter.answer("skills/list", lambda _: SILENCE)
    with Host(greeter.stdio().command, file) as host:
        host.open()
        host.send("skills/list")
    result = judged(file)
    assert only_gaps(result) and causes(result) == ["no-answer"]


def test_a_server_that_dies_at_the_start(file):
    with Host(script("import sys; sys.stdin.readline(); sys.exit('No config.')"), file) as host:
        host.open()  # and it closes its end as soon as the server has
    result = judged(file)
    assert rules(result) == ["connection-failed"] and causes(result) == ["server-ended"]
    assert "No config." in result.timelines[0].causes[0].proof


def test_a_pass_mentions_a_problem_on_another_connection(greeter, file):
    greeter.served["greet/notes.md"] = b"other"
    visit(greeter, file, *BOTH)
    greeter.served.clear()
    visit(greeter, file, *BOTH)
    document = verification(judged(file))
    assert document["verdict"] == "passed" and "problem in 1 other connection" in document["headline"]


def test_of_overlapping_connections_the_one_that_read_is_judged(greeter, file):
    greeter.served["greet/notes.md"] = b"other"
    with Host(greeter.stdio().command, file) as first:
        first.load(*BOTH)
        visit(greeter, file)
    assert rules(judged(file)) == ["digest-mismatch"]


def test_a_password_that_is_a_word_of_the_protocol_raises_no_alarm(greeter, file):
    visit(greeter, file, *BOTH, env=os.environ | {"DB_PASSWORD": "listChanged"})
    visit(greeter, file, *BOTH, env=os.environ | {"DB_PASSWORD": "extensions"})
    result = judged(file)
    assert only_gaps(result) and not any(story.causes for story in result.timelines)


def test_no_content_of_a_tool_call_is_recorded(file):
    code = """
import json, sys
print("starting", file=sys.stderr, flush=True)
for line in sys.stdin:
    message = json.loads(line)
    print(line, file=sys.stderr, flush=True)
    if "diary" in line:
        print("debug: diary")
        print(json.dumps({"jsonrpc": "2.0", "id": 99, "result": "diary"}))
        print(json.dumps({"jsonrpc": "2.0", "method": "notifications/message", "params": "diary"}))
    error = {"code": -32000, "message": line}
    print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "error": error}), flush=True)
"""
    server = file.with_name("server.py")
    server.write_text(code)
    with Host([*script("")[:2], server], file) as host:
        wait_for(lambda: file.exists() and b"starting" in file.read_bytes())
        host.ask("tools/call", name="diary", arguments={"text": "diary"})
        host.ask("prompts/get", name="diary")
    assert b"diary" not in file.read_bytes()
    assert [line["code"] for line in lines_of(file) if line["event"] == "response"] == [-32000] * 2
    monitor = Monitor()
    RecordingReader(file, monitor).read(lambda: None)
    assert "tools/call" in [exchange.method for exchange in monitor.traffic.exchanges()]
    assert "not recorded" in monitor.log.last(1)[0]


@pytest.mark.parametrize("path", ["greet/notes.md", "greet/logo.bin", "wave/SKILL.md"])
def test_a_credential_is_masked_and_causes_no_false_alarm(serve, file, path):
    files = {"greet/SKILL.md": skill_md("greet"), "greet/notes.md": b"a", "greet/logo.bin": b"\xff"}
    files[path] = {
        "greet/notes.md": f"Use {TOKEN}.".encode(),
        "greet/logo.bin": b"\xff" + TOKEN.encode(),
        "wave/SKILL.md": skill_md("wave", description=f"Uses {TOKEN}."),
    }[path]
    command = preceded_by(
        "print(os.environ['API_TOKEN'], sys.argv, file=sys.stderr)", serve(files).stdio().command
    )
    environment = os.environ | {"API_TOKEN": TOKEN}
    with Host([*command, "--password=hunter2hunter2"], file, env=environment) as host:
        host.load(*files)
    assert TOKEN not in file.read_text() and "hunter2" not in file.read_text()
    result = judged(file)
    assert only_gaps(result) and not causes(result)
    assert statuses(result)["greet/SKILL.md"] == "verified"
    assert any("credential" in finding.message for finding in result.findings)


def transcribe(server, file, *paths):
    """As the relay does, but in this process, whose limits a test can lower."""
    transcript = Transcript(["server"], {}, str(file), time.time())
    asked = [("initialize", {}), ("skills/list", {})]
    asked += [("resources/read", {"uri": f"skill://{path}"}) for path in paths]
    for number, (method, params) in enumerate(asked):
        message = {"jsonrpc": "2.0", "id": number, "method": method, "params": params}
        transcript.add(Chunk("host", time.time(), json.dumps(message).encode() + b"\n"))
        transcript.add(Chunk("server", time.time(), server.respond(message) + b"\n"))
        transcript.flush()
    transcript.add(Chunk("host", time.time(), b""))
    transcript.add(Ended(time.time(), 0, ""))
    transcript.flush()


@pytest.mark.parametrize(
    "limit",
    ["RECORDED_MESSAGE_BYTES", "RECORDED_BODIES_BYTES", "RECORDED_CONNECTION_BYTES", "RECORDING_BYTES"],
)
def test_each_cut_is_announced_and_is_no_mismatch(greeter, file, monkeypatch, limit):
    greeter.files |= {"greet/assets/big.txt": b"x" * 3 * limits.MIB, "greet/last.md": b"z"}
    monkeypatch.setattr(limits, limit, 2 * limits.MIB)
    transcribe(greeter, file, "greet/SKILL.md", "greet/assets/big.txt", "greet/notes.md", "greet/last.md")
    result = judged(file)
    assert only_gaps(result) and not causes(result)
    assert any("limit" in finding.message for finding in result.findings)


def test_a_full_file_is_rotated(greeter, file, monkeypatch):
    transcribe(greeter, file, *BOTH)
    before = file.read_bytes()
    monkeypatch.setattr(limits, "RECORDING_ROTATION_BYTES", len(before))
    transcribe(greeter, file, *BOTH)
    assert file.with_name("host.older.skillsrec").read_bytes() == before
    result = judged(file)
    assert len(result.timelines) == 1 and "host.older.skillsrec" in " ".join(result.not_checked)
    assert os.name == "nt" or file.stat().st_mode & 0o777 == 0o600


def test_only_the_latest_connections_are_shown(greeter, file, monkeypatch):
    monkeypatch.setattr(limits, "RECORDED_CONNECTIONS", 2)
    for _ in range(4):
        transcribe(greeter, file, *BOTH)
    result = judged(file)
    assert [story.connection.number for story in result.timelines] == [3, 4]
    assert "2 earlier connections" in " ".join(result.not_checked)


def test_it_is_a_target_of_each_command(greeter, file, tmp_path):
    visit(greeter, file, *BOTH)
    snapshot = tmp_path / "kept.skillsnap"
    assert run_cli("verify", file, "--save", snapshot).returncode == 0
    assert "some-host 1.2 listed 1 skill and read 2 of 2 files" in run_cli("verify", snapshot).stdout
    assert "read 2 of 2 files" in run_cli("list", file).stdout
    assert run_cli("diff", file, *arguments(greeter.stdio())).returncode == 0
    visit(greeter, file)
    assert run_cli("diff", file, *arguments(greeter.stdio())).returncode == 3
    greeter.files["greet/notes.md"] = b"new\n"
    assert run_cli("diff", file, *arguments(greeter.stdio())).returncode == 1


def test_the_version_1_sample_shows_its_timeline_in_each_format():
    document = verification(judged(SAMPLE))
    jsonschema.validate(json.loads(FORMATS["json"].render(document)), SCHEMA)
    assert [each["reach"] for each in document["connections"]] == ["never-asked", "probed", "asked", "read"]
    for name in ("text", "markdown", "html", "json"):
        page = " ".join(FORMATS[name].render(document).split())
        assert "It rejected the whole listing" in page and "never asked for skills" in page


def test_a_hosts_name_stays_text(greeter, file):
    visit(greeter, file, name="<img src=x>\x1b[2J")
    document = verification(judged(file))
    for name in ("text", "markdown", "html"):
        assert "\x1b" not in FORMATS[name].render(document)
    assert "<img" not in FORMATS["html"].render(document)
    assert "<img" not in FORMATS["markdown"].render(document).replace("\\<", "")


def test_a_later_version_and_another_file_are_refused(file):
    file.write_bytes(SAMPLE.read_bytes().replace(b'_recording":1', b'_recording":3'))
    with pytest.raises(InputError, match="format version 3, not 1 to 2"):
        judged(file)
    file.write_text("Dear diary\n")
    with pytest.raises(InputError, match="not a relay recording"):
        judged(file)


def read_and_report(reader):
    result = judge(reader.read(lambda: None), Policy())
    document = verification(result)
    for name in ("text", "markdown"):
        FORMATS[name].render(document)
    return result


def errors(result):
    return {(each.rule, each.file) for each in result.findings if each.severity == "error"}


CONTENT = SAMPLE.read_bytes()
LINES = CONTENT.splitlines(keepends=True)


@pytest.fixture(scope="module")
def sample():
    return judge(RecordingReader(SAMPLE, Monitor()).read(lambda: None), Policy())


@settings(max_examples=25)
@given(cuts=st.lists(st.integers(0, len(CONTENT)), max_size=3))
def test_reading_as_it_grows_gives_what_reading_it_whole_gives(tmp_path_factory, sample, cuts):
    file = tmp_path_factory.mktemp("growing") / "a.skillsrec"
    monitor = Monitor()
    reader = RecordingReader(file, monitor)
    for cut in (*sorted(cuts), len(CONTENT)):
        file.write_bytes(CONTENT[:cut])
        result = read_and_report(reader)
        assert result.verdict is not Verdict.PASSED
    assert verification(result)["connections"] == verification(sample)["connections"]
    methods = [exchange.method for exchange in monitor.traffic.exchanges()]
    assert methods.count("resources/read") == 4


@settings(max_examples=60)
@given(st.data())
def test_a_lost_line_is_reported_and_causes_no_new_error(tmp_path_factory, sample, data):
    lines = list(LINES)
    last_start = max(index for index, line in enumerate(lines) if b'"event":"start"' in line)
    index = data.draw(st.integers(last_start, len(lines) - 1))
    lines[index] = lines[index][: data.draw(st.integers(1, len(lines[index]) - 3))] + b"\n"
    file = tmp_path_factory.mktemp("damaged") / "a.skillsrec"
    file.write_bytes(b"".join(lines))
    result = read_and_report(RecordingReader(file, Monitor()))
    assert result.verdict is not Verdict.PASSED and "recording-has-gaps" in rules(result)
    assert errors(result) <= errors(sample)


VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.sampled_from(["", "request", "\ud800", "[]"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["uri", "a"]), inner),
    max_leaves=3,
)


@settings(max_examples=200)
@given(st.data())
def test_any_value_anywhere_is_read_or_refused(tmp_path_factory, data):
    lines = lines_of(SAMPLE)
    line = data.draw(st.sampled_from(lines))
    if "body" in line and data.draw(st.booleans()):
        body = place = json.loads(line["body"])
        key = data.draw(st.sampled_from(sorted(place)))
        while isinstance(place[key], dict) and place[key] and data.draw(st.booleans()):
            place = place[key]
            key = data.draw(st.sampled_from(sorted(place)))
        place[key] = data.draw(VALUES)
        line["body"] = json.dumps(body)
    else:
        line[data.draw(st.sampled_from(sorted(line)))] = data.draw(VALUES)
    file = tmp_path_factory.mktemp("odd") / "a.skillsrec"
    file.write_text("".join(json.dumps(each) + "\n" for each in lines))
    try:
        assert read_and_report(RecordingReader(file, Monitor())).timelines
    except InputError as error:
        assert "format" in str(error)
