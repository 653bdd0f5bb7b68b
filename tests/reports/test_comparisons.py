"""A reviewer sees every changed word in each format, or is told what is not shown."""

import json
import random
import re

import junitparser
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sarif_pydantic import Sarif

from inspector.diff.captures import compare
from inspector.diff.text import compare_content
from inspector.model import limits
from inspector.model.settings.target import PathTarget, demo_target
from inspector.reports import FORMATS
from inspector.reports.comparison import comparison_document
from inspector.reports.diffs.rows import RowBudget, diff_start
from inspector.reports.diffs.unified import unified_text
from inspector.reports.document import verification
from inspector.reports.formats.markdown import MAX_CHARACTERS
from tests.repositories import Repo
from tests.servers.scripted import skill_md
from tests.support import run_cli, verify, write_tree

MAIN = {"a/SKILL.md": skill_md("a")}


def between(folder, old, new):
    sides = (("old", old), ("new", new))
    return comparison_document(
        compare(*(verify(PathTarget(name, write_tree(folder / name, MAIN | files))) for name, files in sides))
    )


def words_in(text):
    return set(re.findall(r"[a-z]\d+z", text))


def edited_pair(seed):
    """Two texts of distinct words, in lines of any length."""
    chance = random.Random(seed)
    line_share = chance.choice([0, 0.002, 0.1])
    edit_share = chance.choice([0.001, 0.05, 0.9])
    old = []
    new = []
    for number in range(chance.choice([5, 300, 3000])):
        gap = "\n" if chance.random() < line_share else chance.choice([" ", ", ", '":"'])
        if chance.random() < edit_share:
            old.append(chance.choice(["", f"o{number}z{gap}"]))
            new.append(chance.choice(["", f"n{number}z{gap}"]))
        else:
            old.append(f"w{number}z{gap}")
            new.append(old[-1])
    return "".join(old) + "o0z", "".join(new) + "n0z"


@pytest.mark.parametrize("seed", range(16))
def test_every_changed_word_is_in_each_format(tmp_path, seed):
    old, new = edited_pair(seed)
    document = between(
        tmp_path,
        {"a/edited.txt": old.encode(), "a/gone.txt": b"g1z", "b/SKILL.md": skill_md("b", "g2z")},
        {"a/edited.txt": new.encode(), "a/come.sh": b"c1z", "c/SKILL.md": skill_md("c", "c2z")},
    )
    changed = words_in(old) ^ words_in(new) | {"g1z", "g2z", "c1z", "c2z"}
    for name, format in FORMATS.items():
        page = format.render(document)
        missing = changed - words_in(page)
        assert not missing or (name == "markdown" and re.search(r"Not shown: [\d,]+ more changed line", page))


@settings(max_examples=60, deadline=None)
@given(st.integers(0, 10**6), st.integers(1, 400))
def test_an_excerpt_is_complete_or_says_how_much_is_cut(seed, rows):
    old, new = edited_pair(seed)
    excerpt = diff_start(old.encode(), new.encode(), RowBudget(rows), context=2) | {"old": "a", "new": "b"}
    shown = unified_text(excerpt)
    assert len(shown) < 300 * rows + 5000
    assert bool(excerpt["cut"]) == bool(excerpt["more_changed_rows"])
    if (words_in(old) ^ words_in(new)) - words_in(shown):
        assert re.search(r"Not shown: [\d,]+ more changed lines? \([\d,]+ characters?\)\. The window", shown)


@pytest.mark.parametrize("seed", range(16))
def test_parts_of_long_lines_contain_all_of_both_texts(seed):
    old, new = edited_pair(seed)
    rows = compare_content(old.encode(), new.encode()).rows
    assert "".join(row.old.text for row in rows if row.old) == old
    assert "".join(row.new.text for row in rows if row.new) == new
    assert max(len(line.text) for row in rows for line in (row.old, row.new) if line) <= 2000


def test_two_edits_in_a_long_line_are_shown_without_the_rest():
    line = " ".join(f"w{number}z" for number in range(30_000))
    edited = line.replace("w9z", "w9z n1z") + " n2z"
    excerpt = diff_start(line.encode(), edited.encode(), RowBudget(5000), context=1) | {
        "old": "a",
        "new": "b",
    }
    shown = unified_text(excerpt)
    assert {"n1z", "n2z"} <= words_in(shown) and len(shown) < 8000
    assert "differs in 1 line" in shown and "unchanged characters" in shown


@pytest.mark.parametrize("start", [b"word " * limits.MIB, b"\n" * 300_000], ids=["one line", "many lines"])
def test_a_change_past_the_limits_of_a_diff_is_found(start):
    diff = compare_content(start + b"o1z", start + b"n1z")
    assert "n1z" in "".join(row.new.text for row in diff.rows if row.changed and row.new)
    assert diff.cut is None


def test_what_does_not_fit_in_a_diff_is_counted(monkeypatch):
    monkeypatch.setattr(limits, "DIFF_BYTES", 1000)
    assert "4,000 B more are not shown" in compare_content(None, b"line\n" * 1000).cut
    assert "3,616 B more are not shown" in compare_content(b"\0a" * 10_000, b"\0b" * 10_000).cut


@pytest.mark.parametrize("name", FORMATS)
def test_end_of_a_long_frontmatter_value_is_shown_without_the_file(tmp_path, name):
    old, new = (
        {"a/SKILL.md": skill_md("a", extra=f"note: {'word ' * 900}{end}\n")} for end in ("o1z", "n1z")
    )
    document = between(tmp_path, old, new)
    document["skills"][0]["files"] = []
    assert words_in(FORMATS[name].render(document)) == {"o1z", "n1z"}


@pytest.mark.parametrize("name", ["text", "markdown", "html", "json"])
def test_excerpt_of_a_finding_has_every_changed_word(greeter, tmp_path, name):
    def text(letter):
        lines = [f"{letter}{number}z\n" for number in range(20)]
        return f"{''.join(lines)}{letter}20z {'word ' * 900}{letter}21z\n".encode()

    greeter.files["greet/notes.md"] = text("o")
    source = write_tree(tmp_path, greeter.files)
    greeter.served["greet/notes.md"] = text("n")
    page = FORMATS[name].render(verification(verify(greeter.stdio(source=source))))
    assert len(words_in(page)) == 44


def test_scripts_get_their_diffs_first_and_the_cut_is_stated(tmp_path, monkeypatch):
    monkeypatch.setattr("inspector.reports.comparison._MAX_ROWS_PER_REPORT", 50)
    files = {"a/big.md": b"w1z\n" * 500, "a/more.md": b"m1z\n", "z/SKILL.md": skill_md("z"), "z/z.sh": b"s1z"}
    document = between(tmp_path, {}, files)
    for name, format in FORMATS.items():
        page = " ".join(format.render(document).split())
        assert words_in(page) == {"w1z", "s1z"}, name
        assert "Not shown: 451 more changed lines" in page and "Not shown: a text of 4 B" in page


def test_markdown_keeps_its_size_and_its_lead(tmp_path):
    files = {f"a/{number}.md": b"some words\n" * 2000 for number in range(8)} | {"a/z.sh": b"s1z"}
    page = FORMATS["markdown"].render(between(tmp_path, {}, files))
    assert len(page) < MAX_CHARACTERS and page.index("**New script**") < page.index("s1z") < page.index(
        "some words"
    )
    assert re.search(r"Cut to fit.* \d changed fields or files", page)


def test_invisible_characters_of_an_added_file_are_drawn(tmp_path):
    page = FORMATS["text"].render(between(tmp_path, {}, {"a/new.md": "a\u200bb\u034fc".encode()}))
    assert "a[ZWSP]b[" in page


@pytest.fixture(scope="module")
def releases():
    return comparison_document(compare(verify(demo_target()), verify(demo_target("demo-next"))))


@pytest.mark.parametrize("name", ["text", "markdown", "html"])
def test_reports_lead_with_what_matters_and_name_versions(releases, name):
    page = FORMATS[name].render(releases)
    order = ["version 1.1.0", "Review first", "Bash(billing:refund)", "scripts/next_stage.sh", "2.3 → 2.4"]
    places = [page.index(words) for words in (*order, "incident-review")]
    assert places == sorted(places)


def test_html_summary_has_a_linked_row_for_each_skill(releases):
    page = FORMATS["html"].render(releases)
    summary = page[page.index("<h2>Summary") : page.index("<h2>What changed")]
    anchors = re.findall('href="#(.*?)"', summary)
    assert anchors == re.findall('<details[^>]* id="(.*?)"', page) and len(anchors) == len(releases["skills"])


def test_junit_and_sarif_have_concerns_and_findings(releases, tmp_path):
    suites = junitparser.JUnitXml.fromstring(FORMATS["junit"].render(releases).encode())
    cases = {suite.name: list(suite) for suite in suites}
    assert cases["skill://firmware-rollout/SKILL.md"][0].result[0].message == "added: new script"
    assert [case.is_skipped for case in cases["new findings"]] == [True]
    assert [case.is_passed for case in cases["fixed findings"]] == [True] * len(releases["findings"]["fixed"])

    page = FORMATS["sarif"].render(releases)
    (run,) = Sarif.model_validate_json(page).runs
    rules = [result.rule_id for result in run.results]
    assert rules[:2] == ["new-permissions", "new-script"] and rules[-1] == "requests-permissions"
    assert {*rules} <= {rule.id for rule in run.tool.driver.rules}
    assert json.loads(page)["runs"][0]["properties"]["fixedFindings"] == releases["findings"]["fixed"]

    broken = between(tmp_path, {}, {"a/SKILL.md": skill_md("Bad")})
    suites = junitparser.JUnitXml.fromstring(FORMATS["junit"].render(broken).encode())
    assert next(suite for suite in suites if suite.name == "new findings").failures


def test_two_commits_are_named(tmp_path):
    repo = Repo(tmp_path / "repo")
    old = repo.commit(MAIN)
    new = repo.commit({"a/run.sh": b"true\n"})
    done = run_cli("diff", f"git:HEAD~1:{repo.skills}", f"git:HEAD:{repo.skills}", "--format", "html")
    title = re.search("<h1>.*</h1>", done.stdout)[0]
    assert done.returncode == 1 and re.findall(r"commit (\w+)", title) == [old[:7], new[:7]]
