"""What a user types or pastes: JSON, URIs, command lines, `git:` addresses and search patterns."""

import json
import re
import shlex

import mslex
import pytest
import re2
from hypothesis import given
from hypothesis import strategies as st

from inspector.content.typed_json import InvalidJson, parse_object
from inspector.gui.targets.pasted_uri import pasted_uri, skill_files_for
from inspector.inspection.manual.templates import TEMPLATES
from inspector.inspection.text_search import Query, TextSearch
from inspector.model import uris
from inspector.model.command_lines import split_command
from inspector.model.errors import InputError
from inspector.model.settings.target import PathTarget
from inspector.sources.git.parse_target import git_target
from inspector.sources.wire import messages
from tests.fuzz.damage import ODD_PIECES, damaged, damaged_text, joined
from tests.fuzz.properties import examples, share_of
from tests.platforms import windows_only
from tests.servers.scripted import skill_md
from tests.support import verify, write_tree


def test_typed_json_is_sent_as_it_was_meant_or_the_slip_is_pointed_at():
    def is_taken(text):
        try:
            params = parse_object(text)
        except InvalidJson as error:
            assert 0 <= error.position <= len(text)
            place = re.match(r"Line (\d+),", str(error))
            if place:
                assert int(place[1]) == text.removeprefix("\ufeff").count("\n", 0, error.position) + 1
            return False
        sent = json.loads(messages.encode({"params": params}))["params"]
        assert sent == json.loads(text.removeprefix("\ufeff").strip() or "{}")
        return True

    sample = TEMPLATES["initialize"]
    texts = damaged(sample) | damaged_text([json.dumps(sample, indent=2)])
    assert share_of(is_taken, texts, 200) > 0.3


def test_a_pasted_uri_leads_to_the_skills_that_it_may_lie_in():
    def is_taken(text):
        try:
            uri = pasted_uri(text)
        except InputError:
            return False
        files = skill_files_for(uri)
        assert files
        for file in files:
            assert uris.segments(file)[-1] == uris.SKILL_FILE
            assert file == uri or uri.startswith(file.removesuffix("/SKILL.md"))
        return True

    samples = ["skill://a/SKILL.md", " `skill://a/b/c.md`,", "a/", "skill://<docs://a/b>", "skill://"]
    assert share_of(is_taken, damaged_text(samples), 200) > 0.6


@examples(150)
@given(st.lists(joined([*ODD_PIECES, "^", "!", "("], 5).map("a{}".format), min_size=1, max_size=4))
def test_a_command_line_gives_back_the_words_that_it_was_made_of(words):
    assert split_command(shlex.join(words), windows=False) == words
    assert split_command(mslex.join(words, for_cmd=False), windows=True) == words


@pytest.mark.parametrize("windows", [True, False])
def test_a_pasted_no_break_space_separates_words_unless_it_is_quoted(windows):
    assert split_command('npm\xa0run "a\xa0b" #c', windows=windows) == ["npm", "run", "a\xa0b", "#c"]


def test_a_git_address_stays_in_its_repository_and_opens_again(tmp_path):
    write_tree(tmp_path, {".git/HEAD": b""})

    def is_taken(address):
        try:
            target = git_target(address)
        except InputError:
            return False
        assert target.absolute_path.is_relative_to(target.repository)
        again = git_target(target.address)
        assert (again.ref, again.absolute_path) == (target.ref, target.absolute_path)
        return True

    samples = ["git:main:skills", "git:HEAD~1:./skills/../a", "git:v1.0:~/skills/a/SKILL.md", "git:main"]
    assert share_of(is_taken, damaged_text(samples), 200) > 0.4


def test_a_git_address_with_half_a_character():
    with pytest.raises(InputError, match="is written as"):
        git_target("git:main:~\ud800")


@windows_only("other systems have no drives")
def test_a_git_address_on_another_drive(tmp_path):
    write_tree(tmp_path, {".git/HEAD": b""})
    with pytest.raises(InputError, match="outside the repository"):
        git_target("git:main:Q:skills")


def test_an_expression_finds_the_lines_that_it_matches_one_by_one(tmp_path):
    content = skill_md("a", "One (two)\r\n\r\n[x]* é\U0001f680 a.b\n\n\n$ one\\two ^\nlast")
    result = verify(PathTarget("a", write_tree(tmp_path / "a", {"SKILL.md": content})))

    def finds_something(text):
        query = Query(text, matches_case=True, is_expression=True)
        try:
            search = TextSearch(query, [(result.skills[0], result.capture.blobs)])
        except InputError as error:
            assert str(error).startswith("The expression cannot be used")
            return False
        while not search.is_done:
            search.advance()
        found = [match.line for file in search.found for match in file.lines]
        pattern = re2.compile(text.encode(errors="replace"))
        lines = content.splitlines()
        if r"\r" in text:
            lines = content.split(b"\n")
        assert found == [number for number, line in enumerate(lines, 1) if pattern.search(line)]
        return found

    samples = [r"^\w+: .*$", r"(?i)one|two\b", r"[^a-z]{2}\s*", r"\pL\.?b", r"(?s)e.+t", "^$", r"é.\W"]
    assert share_of(finds_something, damaged_text(samples, [*".*+?|()[]^$", "{1001}"], 2), 200) > 0.15
