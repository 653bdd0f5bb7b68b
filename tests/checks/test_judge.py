import asyncio
import gc
import tracemalloc
import weakref
from dataclasses import replace
from pathlib import Path
from unittest import mock

import pytest

from inspector.checks.cache import JudgeCache
from inspector.checks.causes.drift.reversible import choice
from inspector.checks.judge import judge
from inspector.checks.rules import SKILL_CHECKS
from inspector.checks.rules.entries import DYNAMIC_SKILL
from inspector.inspection.session import Session
from inspector.inspection.state import Selection
from inspector.model.evidence.capture import Depth
from inspector.model.evidence.replies import Failure, FailureKind, Read, Reply
from inspector.model.masker import masked_result
from inspector.model.results.result import Policy
from inspector.store.snapshots import open_snapshot
from tests.checks.causes.helpers import with_edits
from tests.servers.scripted import digest, skill_md
from tests.support import one_file_capture, rules, verify, write_tree

TEXT = b"one\ntwo\n"


def listed_bytes(result):
    file = result.skills[0].file("skill://a/file.txt")
    assert file.has_content(file.listed, result.capture.blobs)
    return file.content(file.listed, result.capture.blobs)


@pytest.mark.parametrize(
    "served", [b"one\r\ntwo\r\n", b"\xef\xbb\xbfone\r\ntwo", TEXT + b"more", b"more" + TEXT]
)
def test_listed_bytes_are_recovered_and_the_blobs_stay_as_they_were(served):
    capture = with_edits(one_file_capture(TEXT, served))
    assert listed_bytes(judge(capture, Policy())) == TEXT
    assert digest(TEXT) not in capture.blobs


def test_recovered_bytes_are_masked():
    capture = one_file_capture(b"key: s3cr3t-0123456789\n", b"key: s3cr3t-0123456789\r\n")
    capture.secrets.add("s3cr3t-0123456789")
    assert listed_bytes(masked_result(judge(capture, Policy()))) == b"key: ***\n"


def test_a_result_holds_neither_served_nor_recovered_bytes():
    listed = b"a line of some length\n" * 200_000
    capture = one_file_capture(listed, listed.replace(b"\n", b"\r\n"))
    tracemalloc.start()
    try:
        result = judge(capture, Policy())
        gc.collect()
        held, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert held < len(listed) / 4
    assert listed_bytes(result) == listed


def test_a_checkpoint_stops_judging_between_skills(serve):
    capture = verify(serve({f"{name}/SKILL.md": skill_md(name) for name in "abc"}).stdio()).capture
    calls = []

    def stop_at_second():
        calls.append(None)
        if len(calls) == 2:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        judge(capture, Policy(), checkpoint=stop_at_second)
    assert len(calls) == 2


@pytest.fixture
def demo():
    return open_snapshot(Path(__file__).parents[1] / "data" / "demo-v1.skillsnap")


def rules_of(capture, cache):
    skills = judge(capture, Policy(), cache=cache).skills
    return [finding.rule for skill in skills for finding in skill.findings]


def test_a_session_judges_a_skill_once_after_reading_it(serve, monkeypatch):
    server = serve({f"{name}/SKILL.md": skill_md(name, "See [this](gone.md).\n") for name in "ab"})
    judged = []

    def count_call(context):
        judged.append((context.entry.name, bool(context.skill.reads)))
        return ()

    monkeypatch.setattr("inspector.checks.judge.SKILL_CHECKS", [*SKILL_CHECKS, count_call])

    async def scenario():
        session = Session(server.stdio(), Policy(), makes_previews=True)
        try:
            await session.verify()
            await session.set_policy(Policy(strict=True))
            assert sorted(judged) == [("a", False), ("a", True), ("b", False), ("b", True)]
            listing = await session.verify(Depth.LISTING)
            judged.clear()
            await session.fetch(Selection(listing.skills[0].key))
            assert judged == [("a", True)]
        finally:
            await session.close()

    asyncio.run(scenario())


def test_a_skill_is_judged_once_with_a_source_folder(serve, tmp_path, monkeypatch):
    files = {"a/SKILL.md": skill_md("a")}
    write_tree(tmp_path / "source", files)
    check = mock.Mock(return_value=())
    monkeypatch.setattr("inspector.checks.judge.SKILL_CHECKS", [check])
    result = verify(replace(serve(files).stdio(), source=tmp_path / "source"))
    assert result.skills[0].files[0].disk
    assert check.call_count == 1


def test_a_skill_is_judged_again_when_it_or_the_shared_evidence_changes(serve):
    body = "Call `get_tree_states`, then see [that](../other/SKILL.md).\n"
    server = serve({"greet/SKILL.md": skill_md("greet", body), "other/SKILL.md": skill_md("other")})
    server.tools = ["get_tree_state"]
    capture = verify(server.stdio()).capture
    greet, other = capture.skills
    cache = JudgeCache()
    for changed, expected in [
        (replace(capture, tool_pages=()), []),
        (replace(capture, skills=(greet,)), ["broken-link", "tool-nearly-exists"]),
        (replace(capture, skills=(replace(greet, reads={}), other)), []),
    ]:
        assert rules_of(capture, cache) == ["tool-nearly-exists"]
        assert rules_of(changed, cache) == expected


def test_a_result_that_used_the_whole_capture_is_not_cached(demo, monkeypatch):
    def check_log(context):
        if context.capture.stderr == "changed":
            yield DYNAMIC_SKILL.finding("The log changed.", skill=context.skill)

    monkeypatch.setattr("inspector.checks.judge.SKILL_CHECKS", [check_log])
    cache = JudgeCache()
    assert "dynamic-skill" not in rules_of(demo, cache)
    assert rules_of(replace(demo, stderr="changed"), cache).count("dynamic-skill") == len(demo.skills)


def test_the_cache_releases_an_earlier_capture():
    capture = open_snapshot(Path(__file__).parents[1] / "data" / "demo-v1.skillsnap")
    cache = JudgeCache()
    judge(capture, Policy(), cache=cache)
    gone = [weakref.ref(capture.blobs), *map(weakref.ref, capture.skills)]
    del capture
    judge(one_file_capture(TEXT, TEXT), Policy(), cache=cache)
    gc.collect()
    assert not any(reference() for reference in gone)


def test_listed_bytes_are_searched_for_once():
    capture = one_file_capture(TEXT, b"one\r\ntwo\r\n")
    cache = JudgeCache()
    with mock.patch.object(choice, "search", wraps=choice.search) as search:
        for each in (capture, replace(capture, depth=Depth.LISTING)):
            assert listed_bytes(judge(each, Policy(), cache=cache)) == TEXT
    assert search.call_count == 1


def test_when_a_run_ends_early_only_the_skills_that_it_cut_off_are_judged_again(serve):
    capture = verify(serve({f"{name}/SKILL.md": skill_md(name) for name in "ab"}).stdio()).capture
    whole, other = capture.skills
    closed = Failure(FailureKind.CLOSED, "The server closed the connection.")
    unanswered = Read(Reply("resources/read", {"uri": other.key}, failure=closed))
    running = replace(capture, skills=(whole, replace(other, reads={other.key: unanswered})))
    cache = JudgeCache()
    before = judge(running, Policy(), cache=cache)
    after = judge(replace(running, failure=closed), Policy(), cache=cache)
    assert after.skills[0] is before.skills[0]
    assert (rules(before), rules(after)) == (["no-answer"], ["run-cut-short"])
