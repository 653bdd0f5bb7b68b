"""In a recording, a notification excuses only the change that it announces."""

import json

import pytest

from inspector.model.settings.target import PathTarget
from tests.relay.host import Host
from tests.support import rules, statuses, verify

NOTES = "skill://greet/notes.md"
LIST_CHANGED = {"method": "notifications/resources/list_changed"}


def updated(uri):
    return {"method": "notifications/resources/updated", "params": {"uri": uri}}


@pytest.fixture
def record(greeter, tmp_path):
    """Record a host that loads the skill, gets a notification after `change`, and sends one more request."""

    def run(change, notification, method="resources/read", uri=NOTES):
        file = tmp_path / "host.skillsrec"
        with Host(greeter.stdio().command, file) as host:
            host.load("greet/SKILL.md", "greet/notes.md")
            greeter.files.update(change)
            for write in greeter._writers:
                write(json.dumps({"jsonrpc": "2.0", **notification}).encode())
            host.process.stdout.readline()
            host.ask(method, uri=uri)
        return verify(PathTarget(file.name, file))

    return run


@pytest.mark.parametrize(
    "notification",
    [LIST_CHANGED, updated("file:///a.txt"), updated("skill://greet/SKILL.md"), updated("skill://gree")],
)
def test_another_change_does_not_excuse_a_wrong_digest(record, notification):
    result = record({"greet/notes.md": b"new\n"}, notification)
    assert (result.verdict, rules(result)) == ("failed", ["digest-mismatch"])


def test_another_change_does_not_excuse_a_different_entry(record):
    result = record(
        {"greet/notes.md": b"new\n"}, updated("file:///a"), "skills/get", "skill://greet/SKILL.md"
    )
    assert "get-differs" in rules(result)


def test_a_file_may_be_gone_after_the_list_changed(record):
    result = record({"greet/notes.md": None}, LIST_CHANGED)
    assert (result.verdict, statuses(result)["greet/notes.md"]) == ("incomplete", "unchecked")


@pytest.mark.parametrize("uri", [NOTES, "skill://greet"])
def test_an_announced_change_neither_fails_nor_passes(record, uri):
    result = record({"greet/notes.md": b"new\n"}, updated(uri))
    assert (result.verdict, statuses(result)["greet/notes.md"]) == ("incomplete", "unchecked")


def test_an_entry_may_differ_after_one_of_its_files_was_updated(record):
    result = record({"greet/notes.md": b"new\n"}, updated(NOTES), "skills/get", "skill://greet/SKILL.md")
    assert result.verdict == "incomplete" and "get-differs" not in rules(result)


def test_the_uri_of_another_resource_is_not_recorded(record, tmp_path):
    record({}, updated("file:///private/diary.txt"))
    assert b"diary" not in (tmp_path / "host.skillsrec").read_bytes()
