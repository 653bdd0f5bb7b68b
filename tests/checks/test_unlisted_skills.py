"""A skill that only skills/get knows is marked as not listed, and is not counted in what hosts load."""

import json

import pytest

from tests.checks.causes.helpers import reopened
from tests.servers.scripted import RpcError, skill_md
from tests.support import run_cli, verify

GREET = "skill://greet/SKILL.md"
HIDDEN = "skill://hidden/SKILL.md"


@pytest.fixture
def server(greeter):
    greeter.files["hidden/SKILL.md"] = skill_md("hidden")
    greeter.hidden = {"hidden"}
    return greeter


def summaries(result):
    return {host.summary(result.by_key) for host in result.hosts}


def test_a_skill_from_the_instructions_is_not_counted(server, tmp_path):
    server.instructions = f"See {HIDDEN}"
    result = verify(server.http())
    assert summaries(result) == summaries(reopened(result, tmp_path)) == {"loads 1 of 1 (1 more not listed)"}


@pytest.mark.parametrize(
    ("only", "summary"),
    [
        ([GREET, HIDDEN], "loads 1 of 1 (1 more not listed)"),
        ([HIDDEN], "does not find 1 unlisted skill"),
        ([GREET], "loads 1 of 1"),
    ],
)
def test_a_skill_that_the_user_named_is_not_counted(server, only, summary):
    assert summaries(verify(server.http(), only=only)) == {summary}


def test_its_errors_do_not_make_a_host_lose_listed_skills(server):
    server.instructions = f"See {HIDDEN}"
    server.served["hidden/SKILL.md"] = skill_md("hidden", "Edited.\n")
    result = verify(server.http())
    assert result.verdict == "failed" and summaries(result) == {"loads 1 of 1 (1 more not listed)"}


def test_it_takes_no_room_in_a_host_that_keeps_one_skill_of_a_name(server):
    server.files["team/greet/SKILL.md"] = skill_md("greet")
    server.hidden = {"hidden", "team/greet"}
    server.instructions = "See skill://team/greet/SKILL.md"
    result = verify(server.http())
    assert len(result.skills) == 2 and not any(host.refusals for host in result.hosts)


def test_an_incomplete_listing_marks_no_skill_as_unlisted(server):
    server.edit("skills/list", lambda result, _: result.update(nextCursor="more"))
    server.answer("skills/list", lambda params: RpcError(-32603) if params.get("cursor") else None)
    result = verify(server.http(), only=[HIDDEN])
    assert HIDDEN in result.by_key and not result.unlisted


def test_the_reports_mark_it(server, tmp_path):
    server.instructions = f"See {HIDDEN}"
    outputs = [word for suffix in ("txt", "md", "html", "json") for word in ("-o", tmp_path / f"a.{suffix}")]
    assert run_cli("verify", server.http().url, "--verbose", *outputs).returncode == 0
    for suffix in ("txt", "md"):
        lines = (tmp_path / f"a.{suffix}").read_text("utf-8").splitlines()
        (marked,) = [line for line in lines if line.endswith(", not listed")]
        assert "hidden" in marked
    assert (tmp_path / "a.html").read_text("utf-8").count(">not listed</span>") == 1
    report = json.loads((tmp_path / "a.json").read_text("utf-8"))
    assert {skill["name"]: skill["unlisted"] for skill in report["skills"]} == {
        "greet": False,
        "hidden": True,
    }
    assert "2 skills (1 not listed)" in report["headline"]
