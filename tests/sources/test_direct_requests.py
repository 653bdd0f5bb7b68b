"""Asking a server for items that it does not list, and finding them in its log."""

import asyncio

import pytest

from inspector.checks.causes.server_log import log_lines_naming
from inspector.model import limits
from inspector.model.evidence.capture import Capture, Kind, Origin
from inspector.model.secrets.known_secrets import Secrets
from inspector.sources.server import ServerSource
from inspector.sources.wire.client import Client
from inspector.sources.wire.identity import Identity
from inspector.sources.wire.monitor import Monitor
from inspector.store.blobs import TemporaryBlobs
from inspector.store.snapshots import open_snapshot, save_snapshot
from tests.servers.scripted import skill_md

ORIGIN = Origin(Kind.SERVER, "server", "server")


def asked(target, wanted):
    async def ask():
        client = Client(target, Monitor(), Secrets(), Identity())
        capture = Capture(ORIGIN, TemporaryBlobs())
        try:
            assert await client.open() is None
            source = ServerSource(client, capture.blobs)
            await source.list_skills(lambda skills: None)
            await source.ask_directly(wanted)
            return source.fill(capture)
        finally:
            await client.close()

    return asyncio.run(ask())


def test_a_snapshot_keeps_the_answers_and_the_start_of_the_log(serve, tmp_path):
    server = serve({"a/SKILL.md": skill_md("a"), "b/SKILL.md": skill_md("b")})
    server.hidden.add("b")
    target = server.stdio_after("print('skipped c: no name', *range(200), sep='\\n', file=sys.stderr)")
    save_snapshot(asked(target, ["skill://b/SKILL.md", "skill://a/x.md"]), tmp_path / "s.skillsnap")

    capture = open_snapshot(tmp_path / "s.skillsnap")

    assert list(capture.direct_gets) == ["skill://b/SKILL.md"]
    assert capture.blobs.get(capture.direct_reads["skill://b/SKILL.md"].digest) == skill_md("b")
    assert capture.direct_reads["skill://a/x.md"].reply.error_code == -32602
    assert log_lines_naming(capture, ["c"]) == ["skipped c: no name"]


def test_only_the_first_items_are_requested(serve):
    server = serve({"a/SKILL.md": skill_md("a")})
    asked(server.http(), (f"skill://a/{number}.md" for number in range(10_000)))
    assert len(server.asked("resources/read")) == limits.DIRECT_REQUESTS


@pytest.mark.parametrize(
    ("line", "is_found"),
    [
        ("WARN skipping /srv/skills/error-log/SKILL.md: bad YAML", True),
        ("Skill 'error-log' was not loaded.", True),
        ("loaded error-log", False),
        ("skipping error-log-two", False),
        ("skipping error-log.md", False),
    ],
)
def test_a_log_line_must_name_the_item_and_a_problem(line, is_found):
    capture = Capture(ORIGIN, TemporaryBlobs(), stderr=line)
    assert log_lines_naming(capture, ["error-log"]) == [line] * is_found
