"""Edits that are found from the listed size and digest alone."""

import asyncio
import random
from dataclasses import replace

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from inspector.checks.causes.drift.edits import search
from inspector.checks.judge import judge
from inspector.inspection.session import Session
from inspector.inspection.state import Selection
from inspector.model import limits
from inspector.model.evidence.capture import Depth
from inspector.model.evidence.edits import Budget, Splice
from inspector.model.results.result import Policy
from inspector.model.settings.target import PathTarget
from inspector.store.snapshots import save_snapshot
from tests.checks.causes.helpers import reopened, with_edits
from tests.servers.scripted import digest, skill_md
from tests.support import cause, finding, one_file_capture, run_cli, verify

MAIN = "greet/SKILL.md"
NOTES = "greet/notes.md"
GUIDE = (
    "# Guide\n\nVersion 1.4.2, of 2026-03-01.\n\n- Open the lid.\n- Wait 30 seconds.\n"
    "- Close the lid — gently.\n\nSee [codes](codes.md) and [parts](parts.md) for 1.4.2.\n"
)
# Nothing short of a longer search finds this one.
THREE_BLOCKS = GUIDE.replace("# Guide\n", "# Guide\nA\n").replace("lid.\n", "lid.\nBB\n") + "CCC\n"


def listed_bytes(result, uri):
    file = result.skills[0].file(uri)
    return file.content(file.listed, result.capture.blobs)


def searched(listed, served):
    return judge(with_edits(one_file_capture(listed, served)), Policy())


def edited(old, new):
    assert old in GUIDE
    return GUIDE.replace(old, new)


@pytest.mark.parametrize(
    ("served", "expected", "where"),
    [
        (GUIDE + "More.\n", "text-added", "6 bytes in line 10"),
        ("Draft\n\n" + GUIDE, "text-added", "7 bytes in lines 1 to 2"),
        (edited("- Wait", "- Look inside.\n- Wait"), "text-added", "15 bytes in line 6"),
        (edited("Open the", "Open only the"), "text-added", "5 bytes in line 5"),
        (edited("gently", "genXYtly"), "text-added", "2 bytes in line 7"),
        (edited("- Open", "- Sit.\n- Open") + "End.\n", "text-added", "in line 5 and line 11"),
        (
            edited("the lid", "the big lid").replace("big lid —", "lid now —"),
            "text-added",
            "in line 5 and line 7",
        ),
        (edited("](", "](docs/"), "text-added", "10 bytes in line 9"),
        (edited("1.4.2", "1.5.0"), "text-changed", "in line 3 and line 9"),
        (edited("Version 1.4.2", "Version 2.0.0"), "text-changed", "in line 3,"),
        (edited("1.4.2", "1.4.10"), "text-changed", "in line 3 and line 9"),
        (edited("2026-03-01", "2026-11-20"), "text-changed", "in line 3"),
        (edited("30 seconds", "5 seconds"), "text-changed", "in line 6"),
        (edited("Close", "Colse"), "text-changed", "in line 7"),
        (edited("Close", "close"), "text-changed", "in line 7"),
        (edited("Close", "Clase"), "text-changed", "in line 7"),
        (edited("Close", "Clse"), "text-changed", "in line 7"),
        (edited("—", "-"), "text-changed", "in line 7"),
    ],
)
def test_edit_is_found_and_shown(greeter, served, expected, where):
    greeter.files[NOTES] = GUIDE.encode()
    greeter.served[NOTES] = served.encode()
    result = verify(greeter.http(looks_again=False))
    assert cause(result) == (expected, True)
    assert where in finding(result, "digest-mismatch").cause.proof
    assert listed_bytes(result, f"skill://{NOTES}") == GUIDE.encode()
    assert result.verdict == "failed"


LONG = (
    "Use it to greet a person whom you have not met, by name, in the language that they wrote in, and warmly."
)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("description: Old words.\n", "description: Quite other words, and more.\n"),
        ('description: "Old: words."\n', "description: New\n"),
        ("description: 'It''s old'  # keep\n", "description: New  # keep\n"),
        ("description: >\n  " + LONG[:76] + "\n  " + LONG[77:] + "\n", "description: New\n"),
        ("description: |-\n  One\n  Two\n", "description: >\n  New\n  words\n"),
        ("description: d\n", "description: d\nmodel: large\n"),
        ("model: large\ndescription: d\n", "description: d\n"),
        ("description: d\ntags:\n  - a\n  - b\n", "description: d\ntags: [c]\n"),
        (
            'description: d\nmetadata:\n  version: "7"\n  by: us\n',
            'description: e\nmetadata:\n  by: "us all"\n',
        ),
        ('description: d\nmetadata: {version: "alpha"}\n', 'description: d\nmetadata: {version: "b"}\n'),
    ],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("more", ["", "A new line.\n"])
def test_old_frontmatter_comes_from_the_listing(old, new, line_end, more, greeter):
    listed = f"---\nname: greet\n{old}---\nOne\nTwo\n".replace("\n", line_end).encode()
    greeter.files[MAIN] = listed
    greeter.served[MAIN] = f"---\nname: greet\n{new}---\nOne\n{more}Two\n".replace("\n", line_end).encode()
    result = verify(greeter.http(looks_again=False))
    assert listed_bytes(result, f"skill://{MAIN}") == listed
    edit = finding(result, "digest-mismatch").cause
    assert edit.proven
    # The fields were edited, so no parser dropped or invented any.
    assert {drift.cause for drift in result.skills[0].drift} == {edit}


def test_a_version_that_the_body_repeats(greeter):
    greeter.files[MAIN] = skill_md("greet", "This is spring.\n", extra="metadata:\n  version: spring\n")
    greeter.served[MAIN] = greeter.files[MAIN].replace(b"spring", b"midsummer")
    assert listed_bytes(verify(greeter.stdio()), f"skill://{MAIN}") == greeter.files[MAIN]


def test_a_field_of_a_file_that_was_edited_in_unknown_ways_is_not_proven_to_be_dropped(greeter):
    greeter.served[MAIN] = skill_md("greet", "Rewritten from the ground up.\n", extra="license: MIT\n")
    assert cause(verify(greeter.stdio()), "frontmatter-mismatch") == ("field-dropped", False)


def test_a_misreading_stays_proven_beside_other_line_endings(greeter):
    greeter.files[MAIN] = skill_md("greet", description="d", extra="x: yes\n")
    greeter.served[MAIN] = greeter.files[MAIN].replace(b"\n", b"\r\n")
    greeter.frontmatter["greet"] = {"name": "greet", "description": "d", "x": True}
    assert cause(verify(greeter.stdio()), "frontmatter-mismatch") == ("yaml-1.1", True)


def test_an_insertion_at_the_costliest_place_of_64_kib_is_found():
    served = random.Random(1).randbytes(64 * 1024)
    place = len(served) - 3
    listed = served[:place] + served[place + 1 :]
    assert listed_bytes(searched(listed, served), "skill://a/file.txt") == listed


@settings(max_examples=200)
@given(st.binary(min_size=1, max_size=300), st.binary(min_size=1, max_size=40), st.integers(0, 300))
def test_every_single_insertion_is_recovered(listed, added, place):
    served = listed[:place] + added + listed[place:]
    assume(listed not in (b"null", b"None"))
    assert listed_bytes(searched(listed, served), "skill://a/file.txt") == listed


PIECES = st.sampled_from(["a", "b c", "\n", "é", "1.2.0", "2026-01-05", " ", "7", "- item\n", "\r\n"])
TEXTS = st.lists(PIECES, max_size=4).map("".join)


@settings(max_examples=300)
@given(st.lists(st.tuples(TEXTS, TEXTS, st.booleans()), min_size=1, max_size=4))
def test_recovered_bytes_always_have_the_listed_digest(parts):
    listed = "".join(old for old, _, _ in parts).encode()
    served = "".join(new if is_edited else old for old, new, is_edited in parts).encode()
    assume(listed != served)
    result = searched(listed, served)
    file = result.skills[0].file("skill://a/file.txt")
    recovered = file.content(file.listed, result.capture.blobs)
    assert recovered is None or digest(recovered) == file.listed.digest
    if file.cause and file.cause.name.startswith("text-"):
        assert recovered == listed


def test_a_stored_edit_that_does_not_match_the_digest_proves_nothing():
    capture = with_edits(one_file_capture(b"one\ntwo\n", b"one\nmore\ntwo\n"))
    ((key, found),) = capture.edit_searches.items()
    forged = replace(capture, edit_searches={key: replace(found, splices=(Splice(0, 5),))})
    assert cause(judge(capture, Policy())) == ("text-added", True)
    assert cause(judge(forged, Policy())) is None


def test_one_text_added_to_every_file_is_one_cause(serve):
    server = serve({f"{name}/SKILL.md": skill_md(name) for name in "abc"})
    server.served = {path: content + b"\nServed by us.\n" for path, content in server.files.items()}
    causes = {each.cause.summary: each.cause for each in verify(server.stdio()).findings}
    (only,) = causes.values()
    assert "The same text was added to 2 other files." in only.proof


@pytest.fixture
def many_edits(serve, monkeypatch):
    """More than a run's budget can finish."""
    monkeypatch.setattr(limits, "EDIT_SEARCH_RUN", 8 * limits.MIB)
    chance = random.Random(2)
    files = {f"greet/{number}.txt": chance.randbytes(1000).hex().encode() for number in range(20)}
    server = serve({MAIN: skill_md("greet"), NOTES: b"one\n", **files})
    server.served = {path: content[:1900] + b"XY" + content[1900:] for path, content in files.items()}
    server.served[NOTES] = b"one\ntwo\n"
    return server


def test_a_run_has_a_budget_and_says_where_it_stopped(many_edits, tmp_path):
    result = verify(many_edits.http(looks_again=False))
    assert result.skills[0].file(f"skill://{NOTES}").cause.name == "text-added"
    assert any("stopped early in 20 files" in sentence for sentence in result.not_checked)
    stopped = [each for each in result.findings if "share of the run's budget" in each.message]
    assert len(stopped) == 20
    assert "an insertion anywhere" in stopped[0].message
    assert verify(many_edits.http(looks_again=False)).capture.edit_searches == result.capture.edit_searches
    assert reopened(result, tmp_path).not_checked == result.not_checked


def drive(target, steps):
    async def run():
        session = Session(target, Policy())
        try:
            return await steps(session)
        finally:
            await session.close()

    return asyncio.run(run())


def test_a_longer_search_finds_more_and_its_result_is_saved(greeter, tmp_path):
    greeter.files[NOTES] = GUIDE.encode()
    greeter.served[NOTES] = THREE_BLOCKS.encode()

    async def steps(session):
        first = await session.verify()
        assert cause(first) is None
        await session.search_longer(*first.capture.edit_searches)
        return session.state.result, await session.verify()

    longer, next_run = drive(greeter.http(), steps)
    for result in (longer, next_run, reopened(longer, tmp_path)):
        assert listed_bytes(result, f"skill://{NOTES}") == GUIDE.encode()


def test_stop_ends_the_search_and_keeps_the_run(greeter, monkeypatch):
    greeter.served[NOTES] = b"Quite another text.\n"

    async def steps(session):
        loop = asyncio.get_running_loop()

        def endless(puzzle):
            loop.call_soon_threadsafe(session.stop)
            while True:
                yield [(0, 1, b"")]

        monkeypatch.setattr(search, "KINDS", (search.KINDS[0], search.EditKind("every guess", endless)))
        return await session.verify()

    result = drive(greeter.http(), steps)
    assert [each.ended_by for each in result.capture.edit_searches.values()] == [Budget.PATIENCE]
    assert result.capture.failure is None
    assert "was stopped" in finding(result, "digest-mismatch").message


def test_a_file_that_is_read_while_browsing_is_searched(greeter):
    greeter.served[NOTES] = b"one\nand a half\ntwo\n"

    async def steps(session):
        await session.verify(Depth.LISTING)
        await session.fetch(Selection(f"skill://{MAIN}", f"skill://{NOTES}"))
        return session.state

    state = drive(greeter.http(), steps)
    assert cause(state.result) == ("text-added", True)
    assert state.progress is None


def test_a_snapshot_without_searches_is_searched_when_it_is_opened(greeter, tmp_path):
    greeter.served[NOTES] = b"one\nand a half\ntwo\n"
    save_snapshot(replace(verify(greeter.stdio()).capture, edit_searches={}), tmp_path / "old.skillsnap")
    assert cause(verify(PathTarget("old", tmp_path / "old.skillsnap"))) == ("text-added", True)


def test_the_demo_has_a_stale_edit_that_is_explained():
    output = run_cli("verify", "demo").stdout
    assert "Text was added after the digest was computed" in output
    assert "+ served   4  - Below -20 °C" in output


def test_no_edit_is_looked_for_in_a_picture_that_was_sent_as_text(greeter):
    picture = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256))
    greeter.files["greet/flow.png"] = picture
    greeter.served["greet/flow.png"] = picture.decode(errors="replace").encode()
    result = verify(greeter.http())
    assert cause(result) == ("lossy-decoding", False) and not result.capture.edit_searches
