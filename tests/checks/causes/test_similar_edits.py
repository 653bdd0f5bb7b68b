"""Edits and rewrites in the less usual forms, and ones that resemble each other."""

import pytest
import yaml

from inspector.checks.causes.drift.lossy import replay
from inspector.checks.judge import judge
from inspector.model.results.result import Policy
from tests.checks.causes.helpers import reopened, with_edits, with_source
from tests.repositories import Repo, verify_against
from tests.support import cause, one_file_capture, write_tree

MAIN = "greet/SKILL.md"
NOTES = "greet/notes.md"
PROSE = b"".join(b"Line %d of a long and plain text.\n" % number for number in range(200))
HEAD = b'---\nname: greet\ndescription: "Greets."\n---\n'
PLAIN_HEAD = HEAD.replace(b'"', b"")
BODY = b"\n# Title\n\nSee [a](a.md), of {{VERSION}}.\n\nThe end.\n"
FILLED = BODY.replace(b"{{VERSION}}", b"2.0")
BANNER = b"<!-- From [us](https://x.test) -->\n"


def linked(text):
    return text.replace(b"(a.md", b"(skill://greet/a.md")


def found_edit(listed, served):
    result = judge(with_edits(one_file_capture(listed, served)), Policy())
    file = result.skills[0].file("skill://a/file.txt")
    assert file.content(file.listed, result.capture.blobs) == listed
    return cause(result)


def served_from(server, folder, listed, served):
    server.files |= listed
    server.served |= served
    return with_source(server, write_tree(folder / "source", server.files))


def causes(result):
    return {
        (each.cause.name, each.cause.proven) for each in result.findings if each.rule == "digest-mismatch"
    }


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("v1.2.3-beta.9", "v1.2.3-beta.10"),
        ("v1.2.3-alpha.4", "v1.2.3-beta.1"),
        ("v1.2.3-rc.2", "v1.2.3"),
        ("v1.2.2", "v1.2.3-beta.1"),
        ("v1.2.9-beta.1", "v1.3.0-beta.1"),
        ("2025/11/30", "2026/03/01"),
        ("2025.11.30", "2026.03.01"),
        ("30.11.2025", "01.03.2026"),
        ("11/30/2025", "3/1/2026"),
        ("November 30, 2025", "May 1, 2026"),
        ("30 Nov 2025", "1 Mar 2026"),
        ("November 2025", "March 2026"),
    ],
)
def test_versions_and_dates_in_other_forms(old, new):
    text = "# Guide\r\n\r\nAs of {}.\r\nNot 0000-00-00, 99/99/2026 or 9999-12-31.\r\n"
    assert found_edit(text.format(old).encode(), text.format(new).encode()) == ("text-changed", True)


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_two_blocks_in_a_file_without_a_final_newline(line_end):
    listed = line_end.join([b"one", b"two", b"three"])
    served = line_end.join([b"one", b"and a half", b"two", b"three", b"four"])
    assert found_edit(listed, served) == ("text-added", True)


def test_text_added_to_a_file_that_had_the_size_of_a_buffer():
    assert found_edit(PROSE[:1024], PROSE) == ("text-added", True)


@pytest.mark.parametrize(
    ("served", "expected"),
    [
        (PLAIN_HEAD + FILLED, "frontmatter-rewritten+template-filled"),
        (PLAIN_HEAD + linked(BODY).rstrip(), "frontmatter-rewritten+links-rewritten"),
        (FILLED, "frontmatter-removed+template-filled"),
        (linked(FILLED).strip(), "frontmatter-removed+links-rewritten+template-filled"),
        (HEAD + linked(FILLED), "links-rewritten+template-filled"),
        (HEAD + BANNER + FILLED, "banner-added+template-filled"),
        (HEAD + FILLED + b"\n" + BANNER, "banner-added+template-filled"),
        (HEAD + BANNER + linked(BODY), "banner-added+links-rewritten"),
    ],
)
def test_several_patterns_in_one_file(greeter, tmp_path, served, expected):
    result = served_from(greeter, tmp_path, {MAIN: HEAD + BODY}, {MAIN: served})
    assert cause(result) == (expected, True)
    assert cause(reopened(result, tmp_path)) == (expected, True)


def test_frontmatter_whose_values_change_when_it_is_written_out_again(greeter, tmp_path):
    fields = "name: greet\ndescription: Greets.\nmetadata:\n  updated: 2026-05-06\n  beta: yes\n"
    by_gray_matter = fields.replace("-06", "-06T00:00:00.000Z").replace("yes", "'yes'")
    edited = fields.replace("-06", "-07")
    for written, expected in (
        (by_gray_matter, "frontmatter-rewritten"),
        (yaml.safe_dump(yaml.safe_load(fields)), "frontmatter-rewritten"),
        (edited, "served-copy-differs"),
    ):
        listed = {MAIN: f"---\n{fields}---\nText\n".encode()}
        served = {MAIN: f"---\n{written}---\nText\n".encode()}
        assert cause(served_from(greeter, tmp_path, listed, served)) == (expected, True)


def test_a_section_that_two_old_revisions_share_is_no_banner(greeter, tmp_path):
    listed = {f"greet/{name}.md": b"About %s.\n" % name.encode() for name in "ab"}
    served = {path: text + b"\n## Troubleshooting\n\nAsk us.\n" for path, text in listed.items()}
    assert causes(served_from(greeter, tmp_path, listed, served)) == {("served-copy-differs", True)}


@pytest.mark.parametrize(("lines", "expected"), [(7, "served-copy-differs"), (100, "truncated")])
def test_two_files_that_end_after_as_many_lines(greeter, tmp_path, lines, expected):
    listed = {"greet/a.md": PROSE, "greet/b.md": PROSE.upper()}
    served = {path: b"".join(text.splitlines(keepends=True)[:lines]) for path, text in listed.items()}
    assert causes(served_from(greeter, tmp_path, listed, served)) == {(expected, True)}


@pytest.mark.parametrize("served", [b"Open the lid.", b"x" * 499 + b"\n"])
def test_an_old_revision_that_was_continued_is_not_proven_to_be_cut(greeter, tmp_path, served):
    result = served_from(greeter, tmp_path, {NOTES: served + b" Then wait.\n"}, {NOTES: served})
    assert cause(result) == ("truncated", False)


def test_rewrites_that_the_served_bytes_rule_out_are_not_combined(monkeypatch):
    tried = []
    watcher = replay.Pattern(lambda content, _: tried.append(content), "watcher", "", "")
    monkeypatch.setattr(replay, "PATTERNS", (watcher,))
    listed = "<!-- a -->\n\n\n\n  One\t\u2026 two  \r\nThree\r\n\n".encode()
    assert replay.replay(listed, listed.replace(b"two", b"2")) is None
    assert len(tried) < 30


def test_the_order_of_commits_says_which_side_is_behind_whatever_their_dates(greeter, tmp_path):
    repo = Repo(tmp_path / "repo")
    greeter.served[NOTES] = b"The first words.\n"
    repo.commit(greeter.files | greeter.served)
    with_an_earlier_clock = Repo(repo.top)
    with_an_earlier_clock.commit(greeter.files)
    repo.commit({NOTES: b"The third words.\n"})
    assert cause(verify_against(greeter, repo.skills)) == ("served-copy-differs", True)
