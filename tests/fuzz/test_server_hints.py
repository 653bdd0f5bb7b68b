"""Damaged text in which we look for hints: addresses in a log, delays, tool calls and ignore files."""

import contextlib
import json
from urllib.parse import urlsplit

import pytest

from inspector.content.tool_mentions import shown_arguments, tool_mentions
from inspector.inspection.run.project_files import shipping_obstacles
from inspector.inspection.watch.ignoring import IgnoreRules
from inspector.model.announcements import announcements_in, serves_only_http
from inspector.model.evidence.replies import Failure, FailureKind
from inspector.model.secrets.files import credentials_in
from inspector.sources.wire.throttling import recognize, requested_delay
from tests.fuzz.damage import chances, damaged_text, spoil_document, spoil_text, utf8
from tests.fuzz.properties import SECRET, share_of
from tests.support import write_tree

LOGS = [
    "INFO: Uvicorn running on http://0.0.0.0:8000 (Press CTRL+C to quit)\n",
    "MCP Streamable HTTP Server listening on port 3000\n",
    "Now listening on: https://[::1]:5001\nEndpoint: http://localhost:5001/api/mcp\n",
]


def test_an_announced_address_is_a_url():
    def has_address(log):
        found = announcements_in(log)
        for each in found:
            assert each.line in log and urlsplit(each.url).port == each.port
        assert found or not serves_only_http(log)
        return found

    assert share_of(has_address, damaged_text(LOGS, [*"0123456789:.[]"]), 300) > 0.4


def test_brackets_without_an_ipv6_address_announce_nothing():
    assert not announcements_in("Now listening on: https://[:::1]:5001")


def test_a_requested_delay_is_a_number_of_seconds():
    def has_delay(chance):
        header = spoil_text(chance.choice(["1.5", "Wed, 21 Oct 2099 07:28:00 GMT"]), chance, ["9" * 400])
        data = None
        with contextlib.suppress(ValueError, RecursionError):
            data = json.loads(spoil_document({"retryAfterMs": 20}, chance))
        failure = Failure(
            FailureKind.ERROR, "No", http_status=429, data=data, headers={"retry-after": header}
        )
        assert recognize(failure).kind is FailureKind.THROTTLED
        delay = requested_delay(failure)
        assert delay >= 0
        return delay

    assert share_of(has_delay, chances, 300) > 0.3


def test_tools_and_their_arguments_lie_in_the_text():
    def has_argument(text):
        arguments = []
        for mention in tool_mentions(text):
            assert text[mention.start : mention.end].endswith(mention.name)
            arguments += shown_arguments(mention, text)
        assert all(text[start:].lstrip("\"'").startswith(name) for start, name in arguments)
        return arguments

    samples = [
        'allowed-tools: search\n---\nCall `mcp__shop__get_order(id="1", # which\n  fields=[a, b])`.',
        '{"name": "get_order", "arguments": {"id": "a\\"b", "page": {"size": 2}}}',
    ]
    assert share_of(has_argument, damaged_text(samples), 200) > 0.4


def test_the_credentials_of_a_file_are_in_it():
    def has_credential(text):
        found = credentials_in(utf8(text))
        assert all(each in utf8(text).decode(errors="replace") for each in found)
        return found

    samples = [f"API_TOKEN={SECRET}\nMODE=dev\n", f'{{"url": "postgres://a:{SECRET}@b/c"}}']
    assert share_of(has_credential, damaged_text(samples), 200) > 0.3


@pytest.mark.filterwarnings("ignore:Possible:FutureWarning")  # from `re`, about a pattern such as `[[a]`
def test_damaged_ignore_files_never_hide_a_skill_from_the_watch(tmp_path):
    write_tree(tmp_path, {".git/HEAD": b""})
    skill = tmp_path / "skills" / "a"

    def has_obstacle(chance):
        patterns = utf8(
            spoil_text("# built\n*.md\n!READ[A-Z]E.md\n/skills/**\n", chance, ["**", "[!", "\\ "])
        )
        files = dict.fromkeys((".gitignore", ".dockerignore"), patterns)
        files["package.json"] = utf8(spoil_document({"files": ["dist", "./skills/*"]}, chance))
        files[".gitmodules"] = utf8(spoil_text("[submodule]\n\tpath = skills\n", chance))
        write_tree(tmp_path, files)
        rules = IgnoreRules(str(tmp_path)).inside(str(tmp_path), files)
        is_ignored = rules.ignores(str(skill / "b.md"), "b.md", is_folder=False)
        assert not rules.inside(str(skill), ["SKILL.md"]).ignores(
            str(skill / "b.md"), "b.md", is_folder=False
        )
        return shipping_obstacles(skill.parent, ["a/SKILL.md"]) and is_ignored

    assert share_of(has_obstacle, chances, 100) > 0.5
