"""Estimated tokens, from a real server to the report."""

import json

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from inspector.content.tokens import estimate, estimate_by_size
from inspector.reports import FORMATS
from inspector.reports.cost import rounded
from inspector.reports.document import verification
from tests.servers.scripted import skill_md
from tests.support import arguments, browse, run_cli, verify

PROSE = b"Read the report first, and then write a short summary of what the customer asked for.\n"
CODE = b"def total(rows):\n    return sum(row['price'] * 1.19 for row in rows if row.get('id') != 0)\n"
CHINESE = "请先阅读报告，然后简要总结客户提出的要求。\n".encode()  # noqa: RUF001
PICTURE = b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 40


def skills_of(document):
    return {skill["label"]: skill for skill in document["skills"]}


@pytest.mark.parametrize(("line", "real"), [(PROSE, 1800), (CODE, 3000), (CHINESE, 1400)])
def test_the_estimate_is_near_a_real_tokenizer(line, real):
    """The counts are those of SmolLM3's, for 100 lines."""
    assert estimate(line * 100) == pytest.approx(real, rel=0.25)


def test_a_long_text_is_sampled_throughout():
    halves = (PROSE * 20_000, CHINESE * 27_000)
    assert estimate(b"".join(halves)) == pytest.approx(sum(map(estimate, halves)), rel=0.03)


@seed(1)
@settings(max_examples=100)
@given(st.binary(min_size=1), st.binary())
def test_more_text_never_costs_less(start, more):
    assert 1 <= estimate(start) <= estimate(start + more)


def test_each_file_counts_under_its_figure(serve):
    own = skill_md("a", PROSE.decode() * 9, description="Sums up.")
    server = serve({"a/SKILL.md": own, "a/run.py": CODE, "a/zh.md": CHINESE, "a/logo.dat": PICTURE})
    document = verification(verify(server.http()))
    expected = {
        "listed": estimate(b"a: Sums up."),
        "loaded": estimate(own),
        "on_demand": estimate(CODE) + estimate(CHINESE),
    }
    assert document["tokens"] == document["skills"][0]["tokens"] == expected
    assert document["token_basis"]["files_binary"] == 1
    assert document["token_basis"]["files_by_size"] == 0


@pytest.mark.parametrize("is_reversed", [False, True])
def test_a_nested_skill_counts_once_for_the_server(serve, is_reversed):
    outer = skill_md("a")
    inner = skill_md("b", PROSE.decode())
    server = serve({"a/SKILL.md": outer, "a/b/SKILL.md": inner, "a/b/run.py": CODE})
    if is_reversed:
        server.edit("skills/list", lambda result, _: result["skills"].reverse())
    document = verification(verify(server.http()))
    assert skills_of(document)["a"]["tokens"]["on_demand"] == estimate(inner) + estimate(CODE)
    assert document["tokens"]["loaded"] == estimate(outer) + estimate(inner)
    assert document["tokens"]["on_demand"] == estimate(CODE)


def test_a_listing_is_estimated_by_size_and_says_so(serve):
    server = serve({"a/SKILL.md": skill_md("a"), "a/notes.md": PROSE * 50, "a/logo.png": PICTURE})
    server.files["live/SKILL.md"] = skill_md("live")
    server.dynamic.add("live")
    document = verification(browse(server.http()))
    assert document["tokens"]["on_demand"] == estimate_by_size(len(PROSE) * 50)
    assert document["token_basis"] == {
        "files_by_size": 2,
        "files_binary": 1,
        "files_unknown": 1,
        "dynamic_skills": 1,
    }
    assert "Uses the listed size for 2 unread files." in FORMATS["html"].render(document)


def test_a_size_that_no_file_can_have_is_left_out(serve):
    server = serve({"a/SKILL.md": skill_md("a")})
    server.edit_entries(lambda entry: entry["resources"][0].update(size=10**18))
    document = verification(browse(server.http()))
    assert document["tokens"]["loaded"] == 0
    assert document["token_basis"]["files_unknown"] == 1


def test_a_skill_outside_the_listing_is_not_always_in_context(serve):
    server = serve({"a/SKILL.md": skill_md("a"), "b/SKILL.md": skill_md("b")})
    server.hidden.add("b")
    server.instructions = "Use skill://b/SKILL.md"
    tokens = skills_of(verification(verify(server.http())))["b"]["tokens"]
    assert tokens["listed"] == 0
    assert tokens["loaded"] > 0


def test_the_command_line_puts_tokens_in_json_and_html(serve, tmp_path):
    target = arguments(serve({"a/SKILL.md": skill_md("a")}).http())
    for name in ("r.json", "r.html"):
        assert run_cli("verify", "-o", tmp_path / name, *target).returncode == 0
    assert json.loads((tmp_path / "r.json").read_text("utf-8"))["tokens"]["loaded"] == estimate(skill_md("a"))
    assert "Estimated tokens" in (tmp_path / "r.html").read_text("utf-8")


def test_a_figure_is_shown_with_three_digits():
    assert [rounded(number) for number in (0, 987, 1234, 999_999)] == ["0", "987", "1,230", "1,000,000"]
