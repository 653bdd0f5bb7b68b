import contextlib
import shutil
import sqlite3
import zlib
from pathlib import Path

import pytest

from inspector.checks.judge import judge
from inspector.model.results.result import Policy
from inspector.model.settings.target import ServerTarget
from inspector.reports.wording import history_summary
from inspector.store.history import MAX_RUNS, History, server_key
from tests.servers.scripted import RpcError, digest
from tests.support import verify

DATA = Path(__file__).parents[1] / "data"
NOTES = "skill://greet/notes.md"
SECRET = "tok-9f8e7d6c5b4a"


def summaries(history):
    return [past.summary for past in history.past()]


def test_manual_and_watch_runs_push_out_only_their_own_kind(greeter):
    history, capture = History("key"), verify(greeter.stdio()).capture
    history.add(capture, "first round", from_watch=True)
    for number in range(MAX_RUNS + 1):
        history.add(capture, f"run {number}")
    runs = [f"run {number}" for number in range(MAX_RUNS, 0, -1)]
    assert summaries(history) == [*runs, "first round"]
    for number in range(MAX_RUNS + 1):
        history.add(capture, f"round {number}", from_watch=True)
    assert summaries(history) == [*(f"round {number}" for number in range(MAX_RUNS, 0, -1)), *runs]


def test_history_of_version_1_opens_and_survives_a_watch(greeter, data_home):
    (data_home / "history").mkdir()
    shutil.copy(DATA / "history-v1.sqlite", data_home / "history" / "key.sqlite")
    history = History("key")
    stored = history.past()
    assert summaries(history) == ["Passed: run 2", "Passed: run 1", "Passed: run 0"]
    assert [past.title for past in stored] == ["Passed"] * 3

    capture = verify(greeter.stdio()).capture
    for _ in range(MAX_RUNS + 1):
        history.add(capture, "round", from_watch=True)
    assert history.past()[MAX_RUNS:] == stored
    for number, past in enumerate(reversed(stored)):
        result = judge(history.load(past), Policy())
        assert (result.verdict, result.file_counts["verified"]) == ("passed", 2)
        content = b"version %d\n" % number
        assert history.find(NOTES, digest(content)) == (content, past.started)


def test_history_is_found_under_the_name_that_version_1_gave_it():
    headers = {"X-Team": "red", "X-Skill": "k8s-deploy", "X-Auth": "verified", "Authorization": SECRET}
    target = ServerTarget("a", url="https://example.com/mcp", headers=headers)
    assert server_key(target) == "e953089ff9de3d9e4cd18bb4ad2866bb"


def test_history_contains_no_credential(greeter, data_home):
    greeter.files["greet/notes.md"] = f"key: {SECRET}".encode()
    greeter.answer("skills/get", lambda _: RpcError(-32603, f"bad {SECRET}"))
    History("key").add(verify(greeter.stdio(env={"API_TOKEN": SECRET})).capture, "", from_watch=True)
    path = data_home / "history" / "key.sqlite"
    with contextlib.closing(sqlite3.connect(path)) as database:
        (packed,) = database.execute("SELECT evidence FROM captures").fetchone()
    evidence = zlib.decompress(packed)
    assert b"bad ***" in evidence and SECRET.encode() not in evidence + path.read_bytes()


@pytest.mark.parametrize("start", ["1.0-", "1.0-" + "x" * 25])
def test_summary_contains_no_credential_from_the_servers_version(greeter, start):
    info = {"io.modelcontextprotocol/serverInfo": {"name": "a", "version": start + SECRET}}
    greeter.edit("server/discover", lambda result, _: result["_meta"].update(info))
    summary = history_summary(verify(greeter.stdio(env={"API_TOKEN": SECRET})))
    assert summary.startswith(f"Passed, version {start}***") and "tok-" not in summary
