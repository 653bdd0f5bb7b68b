import contextlib
import shutil
import sqlite3
import zlib
from datetime import UTC, datetime
from pathlib import Path

import pytest

from inspector.checks.judge import judge
from inspector.inspection.run.summary import summary_of
from inspector.inspection.state import is_comparable
from inspector.model.results.result import Policy
from inspector.model.settings.target import ServerTarget
from inspector.reports.wording import history_summary
from inspector.store.history import MAX_RUNS, History, server_key
from inspector.store.standing import RunSummary
from tests.servers.scripted import RpcError, digest, skill_md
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


def record(history, target):
    result = verify(target)
    history.add(
        result.capture, history_summary(result), summary_of(result), is_complete=is_comparable(result)
    )
    return history.standing()


def test_a_change_stays_unseen_through_outages_and_eviction(greeter, monkeypatch):
    monkeypatch.setattr("inspector.store.history.MAX_RUNS", 1)
    history, target = History("key"), greeter.http()
    first = record(history, target)
    greeter.files["greet/notes.md"] = b"new\n"
    greeter.files["other/SKILL.md"] = skill_md("other")
    earlier, _, latest = (record(history, target) for _ in range(3))
    greeter.close()
    down = record(history, target)
    assert [run.outcome for run in down.runs] == ["Unreachable", *["Passed"] * 4]
    assert down.unseen == {"skill://greet/SKILL.md": "changed", "skill://other/SKILL.md": "added"}
    assert [past.started for past in history.past()] == [latest.complete, first.complete]
    assert len(history.load_at(down.seen).skills) == 1 and history.load_at(down.runs[0].started).failure

    history.mark_seen(earlier.complete)
    assert history.standing().unseen
    history.mark_seen(latest.complete)
    assert not history.standing().unseen


def test_a_change_since_a_run_of_version_1_is_unseen(greeter, data_home):
    (data_home / "history").mkdir()
    shutil.copy(DATA / "history-v1.sqlite", data_home / "history" / "key.sqlite")
    standing = record(History("key"), greeter.http())
    assert len(standing.runs) == 4 and standing.unseen == {"skill://greet/SKILL.md": "changed"}


def test_a_standing_of_version_1_opens(data_home):
    (data_home / "history").mkdir()
    shutil.copy(DATA / "history-with-standing-v1.sqlite", data_home / "history" / "key.sqlite")
    standing = History("key").standing()
    runs = [(run.outcome, run.skills) for run in standing.runs]
    assert runs == [("Unreachable", None), ("Passed", 1), ("Passed", 1)]
    assert standing.unseen == {"skill://greet/SKILL.md": "changed"}
    assert History("key").load_at(standing.seen).skills


def test_a_summary_of_version_1_gives_its_version_skills_and_losses():
    summary = "Passed, version 1.2, commit 3f2a1c9: 7 of 7 files verified in 1,200 skills"
    summary += " · FastMCP would lose 1 skill"
    run = RunSummary.parse(datetime.now(UTC), summary)
    assert (run.outcome, run.version, run.skills, run.host_loses) == ("Passed", "1.2", 1200, True)


def test_amending_a_run_leaves_a_later_one_of_another_window(greeter):
    history, target = History("key"), greeter.http()
    mine = verify(target)
    history.add(mine.capture, "mine", summary_of(mine))
    later = record(history, target).complete
    history.amend(mine.capture, "amended", summary_of(mine))
    assert "mine" not in summaries(history) and len(history.past()) == 2 and history.load_at(later).skills


def test_a_failed_run_of_a_selection_removes_no_skill(greeter):
    greeter.files["other/SKILL.md"] = skill_md("other")
    history, target = History("key"), greeter.http()
    record(history, target)
    greeter.served["greet/notes.md"] = b"other\n"
    result = verify(target, only=("greet",))
    history.add(result.capture, "", summary_of(result))
    assert history.standing().runs[0].outcome == "Failed" and not history.standing().unseen
