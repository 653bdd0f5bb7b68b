"""The real Copilot runtime goes through both relays, and the recording says why it lost what it lost."""

import threading

import pytest

from tests.hosts.processes import RealHosts, are_installed
from tests.relay.copilot import loaded_in_full, through_relay
from tests.servers.scripted import Http, RpcError, skill_md
from tests.support import needs

FILES = {
    "greet/SKILL.md": skill_md("greet"),
    "greet/notes.md": b"one\ntwo\n",
    "wave/SKILL.md": skill_md("wave"),
}
WAVE = {"skill://wave/SKILL.md"}
NOTHING = set()


@pytest.fixture(scope="module")
def hosts():
    needs(are_installed(), "A host")
    with RealHosts(["copilot"]) as hosts:
        yield hosts


@pytest.fixture
def file(tmp_path):
    return tmp_path / "copilot.skillsrec"


def refusing(method):
    return lambda server: server.answer(method, lambda _: RpcError(-32601, "Method not found"))


def without_hints(method):
    return lambda server: server.edit(
        method, lambda result, _: [result.pop("ttlMs"), result.pop("cacheScope")]
    )


def with_files(count):
    return lambda server: server.files.update({f"greet/{number}.md": b"a" for number in range(count - 2)})


def with_skill_file(**options):
    return lambda server: server.files.update({"greet/SKILL.md": skill_md("greet", **options)})


def serving(path, content):
    return lambda server: server.served.update({path: content})


# The mistake, the skills that still load, the cause, and some words of its summary.
FAILURES = {
    "no-tools": (refusing("tools/list"), NOTHING, "server-dropped", "tools/list"),
    "dynamic": (lambda server: server.dynamic.add("greet"), WAVE, "skill-refused", "dynamic"),
    "get-hints": (without_hints("skills/get"), NOTHING, "skill-refused", "ttlMs"),
    "no-get": (refusing("skills/get"), NOTHING, "skill-refused", "skills/get"),
    "513-files": (with_files(513), WAVE, "skill-refused", "512 files"),
    "list-hints": (without_hints("skills/list"), NOTHING, "listing-rejected", "ttlMs"),
    "legacy": (lambda server: setattr(server, "modern", False), NOTHING, "legacy-era-only", "2025-11-25"),
    "stale-skill": (serving("greet/SKILL.md", skill_md("greet", "New\n")), WAVE, "skill-refused", "digest"),
    "stale-file": (serving("greet/notes.md", b"one\nten\n"), WAVE, "skill-refused", "`notes.md` does not"),
    "no-resources": (
        lambda server: server.capabilities.pop("resources"),
        NOTHING,
        "opening-unusable",
        "`resources`",
    ),
    "undeclared": (lambda server: server.capabilities.pop("extensions"), NOTHING, "not-declared", "declare"),
    "bad-discovery": (
        lambda server: server.edit("server/discover", lambda result, _: result.update(supportedVersions=7)),
        NOTHING,
        "opening-unusable",
        "`supportedVersions`",
    ),
    "too-long": (with_skill_file(body="word other thing\n" * 40_000), WAVE, "skill-refused", "context"),
    "long-description": (with_skill_file(description="a" * 1025), WAVE, "skill-refused", "1,024"),
}


@pytest.mark.parametrize("transport", ["stdio", "http"])
@pytest.mark.parametrize("failure", FAILURES)
def test_the_cause_is_named(hosts, serve, file, transport, failure):
    mistake, loaded, name, words = FAILURES[failure]
    server = serve(FILES)
    mistake(server)
    outcome, timelines = through_relay(hosts, getattr(server, transport)(), file)
    assert loaded_in_full(outcome) == loaded
    assert timelines[-1].mark == "faulty"
    causes = [cause for timeline in timelines for cause in timeline.causes]
    assert {cause.name for cause in causes} == {name}
    assert all(words in cause.summary for cause in causes), causes
    assert not loaded or not any("wave" in cause.summary for cause in causes)


def test_a_gateway_that_blocks_the_subscription_is_named(hosts, serve, file):
    server = serve(FILES)
    server.answer("subscriptions/listen", lambda _: Http(502))
    outcome, timelines = through_relay(hosts, server.http(), file)
    assert not outcome["loaded"]
    assert "subscriptions/listen fails with HTTP 502" in timelines[0].causes[0].summary


def test_a_slow_start_is_named(hosts, serve, file):
    server = serve(FILES)
    has_fallen_back = threading.Event()  # the runtime does so after 10 s
    server.edit("initialize", lambda *_: has_fallen_back.set())
    server.edit("server/discover", lambda *_: has_fallen_back.wait(60))
    outcome, (timeline,) = through_relay(hosts, server.stdio(), file)
    assert not outcome["loaded"]
    assert [cause.name for cause in timeline.causes] == ["discovery-timed-out"]


@pytest.mark.parametrize("transport", ["stdio", "http"])
@pytest.mark.parametrize(("use_skills", "mark"), [(True, "fine"), (False, "neutral")])
def test_nothing_is_blamed_on_a_healthy_server(hosts, serve, file, transport, use_skills, mark):
    outcome, timelines = through_relay(hosts, getattr(serve(FILES), transport)(), file, use_skills=use_skills)
    assert len(loaded_in_full(outcome)) == (2 if use_skills else 0) and not outcome["errors"]
    assert [(timeline.mark, timeline.causes) for timeline in timelines] == [(mark, ())]
    assert timelines[0].summary.startswith("listed 2 skills")
    assert timelines[0].connection.host == "sdk (probably Copilot runtime)"
    assert all(
        step.got.startswith("2 entries on 1 page")
        for step in timelines[0].steps
        if step.asked == "`skills/list`"
    )
