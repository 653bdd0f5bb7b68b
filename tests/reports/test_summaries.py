"""The headline, the host lines, and the summary that opens a report."""

import re

import pytest

from inspector.model.settings.target import PathTarget
from inspector.reports import FORMATS
from inspector.reports.combined import combined
from inspector.reports.document import describe_hosts, verification
from inspector.reports.wording import headline, host_lines
from tests.servers.scripted import skill_md
from tests.support import verify, write_tree


def test_the_headline_leads_with_the_problem(greeter):
    greeter.files["other/SKILL.md"] = skill_md("other")
    greeter.served["greet/notes.md"] = b"edited"
    assert headline(verify(greeter.http())) == "1 of 2 skills fails · 1 error"


def test_a_folder_is_valid_and_a_host_that_loads_nothing_is_in_the_headline(tmp_path):
    write_tree(tmp_path, {"a/SKILL.md": skill_md("a")})
    assert headline(verify(PathTarget("skills", tmp_path))) == "1 skill valid · holds if served over MCP"
    write_tree(tmp_path, {"b/SKILL.md": f"---\nname: b\ndescription: {'x' * 1100}\n---\nText\n".encode()})
    result = verify(PathTarget("skills", tmp_path))
    assert headline(result) == "1 of 2 skills fails · 1 error · 2 hosts would load no skill"
    worst = host_lines(describe_hosts(result))[0]
    assert (worst.text, worst.loses) == ("FastMCP and TypeScript SDK load no skills", "all")
    assert worst.reason.startswith("each rejects") and "1,100 characters" in worst.reason


def test_hosts_that_agree_share_a_line(greeter):
    [line] = host_lines(describe_hosts(verify(greeter.http())))
    assert (line.text, line.loses) == ("All 6 hosts load 1 of 1", "nothing")
    del greeter.capabilities["extensions"]
    [line] = host_lines(describe_hosts(verify(greeter.http())))
    assert (line.text, line.loses) == ("None of the 6 hosts loads any skill", "all")


def pages(document):
    return FORMATS["html"].render(document), FORMATS["markdown"].render(document)


def test_reports_open_with_a_summary_whose_links_lead_to_the_findings(greeter):
    clean = verify(greeter.http())
    greeter.files["other/SKILL.md"] = skill_md("other", "[a](gone.md)")
    greeter.served["greet/notes.md"] = b"edited"
    failed = verify(greeter.http())
    for document, skills in ((verification(failed), 2), (combined(["a", "b"], [clean, failed]), 3)):
        page, markdown = pages(document)
        for opening in (page.partition("<h2>")[0], markdown.partition("###")[0]):
            assert f"Of {skills} skills, 1 has errors, and 1 more has warnings." in opening
            assert (
                re.search(r"No, it failed\.|No\. Failed: b\.", opening)
                and "lose some skills or files" in opening
            )
            assert re.search(r"on \d{4}-\d\d-\d\d at \d\d:\d\d UTC", opening) and "greet/notes.md" in opening
        anchors = re.findall(r'href="#([\w-]*problem-\d+)"', page)
        rules = [re.search(rf'id="{anchor}">.*?noreferrer">(.*?)<', page, re.DOTALL)[1] for anchor in anchors]
        assert rules == ["digest-mismatch", "broken-link"]


def test_a_pass_is_not_green_if_a_host_loses_a_skill(tmp_path):
    write_tree(tmp_path, {"a/one/SKILL.md": skill_md("one")})
    clean = verify(PathTarget("skills", tmp_path))
    write_tree(tmp_path, {"b/one/SKILL.md": skill_md("one", "Other")})
    losing = verify(PathTarget("skills", tmp_path))
    page, markdown = pages(verification(clean))
    assert '<header class="verdict passed">' in page and markdown.startswith("## ✅ Passed")
    for document in (verification(losing), combined(["a", "b"], [clean, losing])):
        page, markdown = pages(document)
        assert '<header class="verdict warning">' in page and markdown.startswith("## 🟡 Passed")
        assert "fast-agent loses some skills or files" in page


@pytest.mark.parametrize("name", ["html", "markdown", "text"])
def test_places_with_different_fixes_each_show_their_own(tmp_path, name):
    write_tree(tmp_path, {"a/SKILL.md": skill_md("x"), "b/SKILL.md": skill_md("y")})
    page = FORMATS[name].render(verification(verify(PathTarget("skills", tmp_path))))
    assert page.count("name: a") == page.count("name: b") == 1
