"""Every format names what a run left out, and says what it cuts."""

import pytest

from inspector.diff.captures import compare
from inspector.model.settings.target import PathTarget, demo_target
from inspector.reports import FORMATS
from inspector.reports.comparison import comparison_document
from inspector.reports.document import verification
from tests.platforms import needs_links
from tests.servers.scripted import skill_md
from tests.support import verify, write_tree


def verified(folder, files):
    return verify(PathTarget(folder.name, write_tree(folder, files)))


@pytest.fixture
def linked(tmp_path):
    folder = write_tree(tmp_path / "linked", {"a/.env": b"x", "../outside.md": b"x"})
    (folder / "a/guide.md").symlink_to(tmp_path / "outside.md")
    return verified(folder, {"a/SKILL.md": skill_md("a")})


@needs_links
@pytest.mark.parametrize("name", FORMATS)
def test_links_and_hidden_files_are_named(linked, name):
    page = FORMATS[name].render(verification(linked))
    assert "a/guide.md" in page and "a/.env" in page


@needs_links
def test_headlines_say_that_something_was_not_checked(linked, tmp_path):
    assert verification(linked)["headline"].endswith("· 1 note · 1 part not checked")
    other = verified(tmp_path / "other", {"a/SKILL.md": skill_md("a", "Other words")})
    document = comparison_document(compare(linked, other))
    assert document["verdict"] == "different"
    assert document["headline"].endswith("not everything was compared")
    page = FORMATS["html"].render(document)
    assert page.index("<h2>Not checked") < page.index("<h2>What changed")
    assert comparison_document(compare(other, other))["headline"] == "1 skill: 1 the same"


def test_new_findings_say_what_they_are_and_a_cut_is_announced(tmp_path):
    links = "\n".join(f"[a](gone-{number}.md)" for number in range(300))
    old = verified(tmp_path / "old", {"a/SKILL.md": skill_md("a"), "a/b.md": b""})
    new = verified(tmp_path / "new", {"a/SKILL.md": skill_md("a", links), "a/b.md": b""})
    document = comparison_document(compare(old, new))
    text = FORMATS["text"].render(document)
    assert text.count("matches no file") == 40 and "… and 260 more" in text
    for name in ("markdown", "html"):
        page = FORMATS[name].render(document)
        assert page.count("matches no file") == page.count("broken-link") == 300


@pytest.mark.parametrize("name", ["text", "markdown", "html", "json"])
def test_diffs_past_the_limit_are_announced(monkeypatch, name):
    monkeypatch.setattr("inspector.reports.document._MAX_EXCERPTS", 1)
    monkeypatch.setattr("inspector.reports.comparison._MAX_ROWS_PER_REPORT", 1)
    demo = verify(demo_target())
    releases = compare(demo, verify(demo_target("demo-next")))
    assert "No diff: a report shows the first 1." in FORMATS[name].render(verification(demo))
    assert "No diff: a report shows 1 line." in FORMATS[name].render(comparison_document(releases))


@needs_links
def test_markdown_shows_the_evidence_of_each_place(linked):
    document = verification(linked)
    (problem,) = [problem for problem in document["problems"] if problem["rule"] == "files-left-out"]
    document["findings"].append(document["findings"][problem["findings"][0]] | {"evidence": "b/.second"})
    problem["findings"].append(len(document["findings"]) - 1)
    page = FORMATS["markdown"].render(document)
    assert "a/.env" in page and "b/.second" in page
