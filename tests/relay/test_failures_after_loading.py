"""A failure after the host has loaded everything prevents a pass, and gets a cause."""

import pytest

from inspector.model.settings.target import PathTarget
from tests.relay.host import Host
from tests.servers.scripted import SILENCE, RpcError
from tests.support import verify, wait_for

FILES = ("greet/SKILL.md", "greet/notes.md")


def told(file):
    result = verify(PathTarget("recording", file))
    return result.verdict, [cause.name for cause in result.timelines[0].causes]


@pytest.mark.parametrize(
    ("tries_again", "expected"), [(False, ("incomplete", ["no-answer"])), (True, ("passed", []))]
)
def test_a_second_read_that_gets_no_answer(greeter, tmp_path, tries_again, expected):
    with Host(greeter.stdio().command, tmp_path / "recording") as host:
        host.load(*FILES)
        greeter.answer("resources/read", lambda params: SILENCE if "hangs" in params else None)
        host.send("resources/read", uri="skill://greet/notes.md", hangs=True)
        wait_for(lambda: len(greeter.asked("resources/read")) == 3)
        if tries_again:
            host.ask("resources/read", uri="skill://greet/notes.md")
    assert told(tmp_path / "recording") == expected


@pytest.mark.parametrize(
    ("answer", "cause"), [(RpcError(-32603), "listing-failed"), ({"skills": []}, "nothing-listed")]
)
def test_a_second_listing_that_gives_nothing(greeter, tmp_path, answer, cause):
    with Host(greeter.stdio().command, tmp_path / "recording") as host:
        host.load(*FILES)
        greeter.answer("skills/list", lambda _: answer)
        host.ask("skills/list")
    verdict, causes = told(tmp_path / "recording")
    assert verdict != "passed" and causes == [cause]
